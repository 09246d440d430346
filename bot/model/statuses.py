"""What the history of a test or an error shows. `bot.history` works it out, and everything else reads it from here."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from bot.failures import Cause, Failure
from bot.model.error_kinds import ErrorKind
from bot.model.jobs import Job, Order

State = Literal["outage", "broken", "flaky", "quiet", "unproven"]
MOST_PRESSING_FIRST: tuple[State, ...] = get_args(State)
Sign = Literal["retried", "rerun", "documentation", "came and went", "two pulls", "earlier", "flagged", "issue"]


def name_of(failure: Failure | Cause) -> str:
    """A test's id, or an error with the module that it names."""
    if isinstance(failure, Failure):
        return str(failure.id)
    return f"{failure.error} ({failure.scope})" if failure.scope else failure.error


@dataclass(frozen=True, slots=True)
class Evidence:
    """One sign that something is flaky."""

    sign: Sign
    rests_on: tuple[str, ...] = ()
    """The people who reported the sign, and could have staged it. It excuses none of their own failures."""
    pulls: tuple[int, ...] = ()
    branch: str | None = None
    commits: tuple[str, ...] = ()
    issue: int | None = None

    @property
    def is_someones_word(self) -> bool:
        return self.sign in ("flagged", "issue")


@dataclass(frozen=True, slots=True)
class Streak:
    """Failures in a row in one job of a trusted branch."""

    job: str
    """The `Job.identity` of the job."""
    first: Order
    end: Order | None = None
    """The result that ended it."""
    after: Order | None = None
    """The pass before it. The branch may have had the failure unseen from then on."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Episode:
    """A stretch of commits over which a test failed on a trusted branch: streaks that overlap."""

    branch: str
    after: str | None
    """The last commit that passed."""
    by: str
    """The first commit that failed."""
    url: str
    streaks: tuple[Streak, ...]
    mended_by: str | None = None
    is_breakage: bool = False
    is_beyond_chance: bool = False
    """It is a breakage even if the test turns out to be flaky."""
    earlier_pulls: tuple[int, ...] = ()
    """Unrelated pull requests that had the failure between the branch's last pass and its first failure."""
    tests: tuple[str, ...] = ()
    """Short digests of the ids that failed in it, with their parameters. Empty if only its hits are left."""

    @property
    def key(self) -> str:
        """The branch and the first failing commit, which all tests that one commit broke share."""
        return f"{self.branch} {self.by}"

    @property
    def is_over(self) -> bool:
        return all(streak.end for streak in self.streaks)


@dataclass(frozen=True, slots=True)
class Outage:
    """A period in which an error about the machine or the network struck unrelated runs."""

    first: float
    last: float
    mended_by: str | None = None
    """The commit on which the last of its jobs passed again."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Assessment:
    """The state of one test with one kind of error, or of one error."""

    kind: ErrorKind = field(default_factory=ErrorKind)
    state: State = "unproven"
    evidence: tuple[Evidence, ...] = ()
    """The signs that the test is flaky, the oldest first. A flaky test keeps them while it is broken."""
    episodes: tuple[Episode, ...] = ()
    outages: tuple[Outage, ...] = ()
    failures: int = 0
    runs: int = 0
    """With `failures`, its usual rate: breakages, and commits on which it always failed, are left out."""
    is_refuted: bool = False
    """Two pull requests made it look flaky, and later results have shown that it is not."""
    is_failing: bool = False
    """It is failing on a trusted branch, or is an outage, so the next pass of one of its jobs may change its state."""

    @property
    def is_flaky(self) -> bool:
        return self.state in ("flaky", "quiet")

    @property
    def breakage(self) -> Episode | None:
        """The breakage that has not ended yet, if any."""
        return next((episode for episode in self.episodes if episode.is_breakage and not episode.is_over), None)

    def outage_of(self, job: Job) -> Outage | None:
        return next((outage for outage in self.outages if outage.first <= job.finished_at <= outage.last), None)


@dataclass(frozen=True, slots=True)
class JobRate:
    name: str
    failures: int
    runs: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Onset:
    """The range of commits in which a flake began, with the counts on either side."""

    after: str
    by: str
    after_at: float = 0.0
    by_at: float = 0.0
    """When CI first ran on each of the two commits."""
    failures_before: int
    runs_before: int
    failures_since: int
    runs_since: int


@dataclass(frozen=True, slots=True)
class CoFailure:
    """Another test that fails in the same job attempts more often than chance explains."""

    fingerprint: str
    times: int
    name: str = ""
    issue: int | None = None
    """The name and the issue are added when it is shown, so that no stored status depends on another."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Statistics:
    by_job: tuple[JobRate, ...] = ()
    only_on: tuple[str, ...] | None = None
    began: Onset | None = None
    fails_with: tuple[CoFailure, ...] = ()
    seeds: tuple[str, ...] = ()
    runs_since_first: int = 0
    """Its runs from its first failure on. A flake that began lately fails in more of these than of all its runs."""
    passes_since: int = 0
    """The seen and assumed passes since the last failure, in the jobs that the test has failed in."""
    seen_passes_since: int = 0
    """Those of `passes_since` that a log or a report names."""
    is_skipped: bool = False
    """The newest log that names the test shows it as skipped."""
    pulls: int = 0
    pulls_left_out: tuple[float, ...] = ()
    """For each pull request that a flake failed in only through a breakage or an own bug: when it last did."""
    reruns: int = 0
    minutes: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class FailedTest:
    """A test, or an error outside tests, that has failed. It has a status for each kind of error."""

    fingerprint: str
    unscoped_fingerprint: str
    failure: Failure | None = None
    cause: Cause | None = None
    """The latest failure is in `failure` or here. It outlasts the occurrences while an open issue has its hits."""
    quotable: bool = False
    last_seen: float = 0.0
    owners: tuple[str, ...] | None = None
    """The test's owners, or None until CODEOWNERS has been read for it."""
    refused_sha: str | None = None
    refused_at: float = 0.0
    """When GitHub last refused to open its issue, and for which commit."""
    stale: int = 1
    """Its statuses have to be worked out again before anything else is decided."""
    behind: int = 0
    """Its statuses have to be worked out again, and that can wait for the next batch."""

    @property
    def found(self) -> Failure | Cause:
        """What failed: the test, or else the error outside tests."""
        found = self.failure or self.cause
        assert found is not None
        return found


@dataclass(frozen=True, slots=True, kw_only=True)
class Status(Assessment):
    """All that is known of one test with one kind of error, or of one error. It is stored only as a cache."""

    id: str
    fingerprint: str
    unscoped_fingerprint: str
    failure: Failure | None = None
    cause: Cause | None = None
    """The latest failure is in `failure` or here."""
    quotable: bool = False
    issue: int | None = None
    issue_facts: str = ""
    """A digest of what a verdict may read of its issue, so that a change there shows here."""
    statistics: Statistics = Statistics()
    jobs: tuple[str, ...] = ()
    """The identities of the jobs that it has failed in."""
    runs_in: dict[str, int] = field(default_factory=dict)
    """The identities of the jobs that run the test, each with the step that does so, or 0."""
    first_seen: float = 0.0
    last_seen: float = 0.0
    quiet_since: float | None = None
    came_back_at: float | None = None
    """Its first failure on code that is newer than the closing of its issue."""
    listed: bool = False
    """The failure is more than one pull request's own doing, so pages and records list it."""
    follows_passes: bool = False
    """A pass of one of the test's jobs may change this status. Otherwise the status holds no counts."""
    looks_fixed: bool = False
    owners: tuple[str, ...] = ()

    @property
    def found(self) -> Failure | Cause:
        """What failed: the test, or else the error outside tests."""
        found = self.failure or self.cause
        assert found is not None
        return found

    @property
    def name(self) -> str:
        return name_of(self.found)

    @property
    def fingerprints(self) -> tuple[str, str]:
        """The scoped and the unscoped key. An issue or a hit may hold either."""
        return self.fingerprint, self.unscoped_fingerprint

    @property
    def urgency(self) -> tuple[int, bool, int, str]:
        """Sorts the statuses of one test, the most pressing first."""
        return MOST_PRESSING_FIRST.index(self.state), not self.listed, -self.failures, self.id
