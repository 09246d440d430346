"""What CI ran, on which commits, and what failed there."""

from dataclasses import dataclass
from typing import NamedTuple

from bot.failures import Cause, Failure, MarkedLine
from bot.model.error_kinds import ErrorKind, kind_of

Order = tuple[float, float, int, float, int]
"""Sorts the results of a branch: by commit, then by the start of the run, then by the end of the attempt."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Commit:
    """A commit of a trusted branch."""

    sha: str
    committed_at: float
    position: float
    """The commit's date, moved forward where needed to lie after its parent's."""
    reverts: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    """A workflow run on GitHub."""

    id: int
    sha: str
    workflow: int
    path: str = ""
    event: str
    branch: str
    head_label: str
    from_fork: bool
    committed_at: float | None
    started_at: float = 0.0
    attempt: int = 1
    done: bool
    delivered: bool = False
    """The run's end has been reported, and so have the results of its jobs, which GitHub sends first."""
    seen_at: float
    scanned: int = 0
    """The attempt up to which its jobs have been listed and recorded."""


@dataclass(frozen=True, slots=True, kw_only=True)
class UnreadResult:
    """A result of a workflow run that has arrived and is not recorded yet. Its commit is judged once it is."""

    id: int
    sha: str
    at: float


class Coverage(NamedTuple):
    """How far a job attempt got. Attempts with the same coverage ran the same tests, so they are counted together."""

    identity: str
    roster: str
    ran_all_tests: bool
    failed_step: int
    """The number of the step that failed, or 0 if none did or the step is unknown."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Attempt:
    """One attempt of one CI job, with only what a timeline needs. A timeline loads thousands of these."""

    key: str
    identity: str
    """The job's workflow and name, which are the same for every run on any commit."""
    series: str = ""
    """A key that the job's attempts on one commit share.

    A push and a pull request test other trees, so theirs differ.
    """
    sha: str
    passed: bool
    finished_at: float
    started_at: float = 0.0
    """When its run first started, which is when the code under test was chosen."""
    sequence: int = 0
    """GitHub's id for the result, which orders results of the same second."""
    run: int | None = None
    attempt: int = 1
    """The attempt's number, or 0 if nothing made it worth a request."""
    step: int | None = None
    """The step that failed."""

    # Whose run it is.
    branch: str | None = None
    trusted: bool = False
    pull: int | None = None
    merged_with: str | None = None
    """The commit of its base that a pull request's run was merged with, where its CI service says."""
    position: float = 0.0
    reverts: str | None = None

    # What reading it gave.
    ran_all_tests: bool = False
    """It passed, or each test runner in its log reached its own summary."""
    roster: str = ""
    """The digest of the set of tests that its log shows to have passed or been skipped. Empty if it shows none."""

    @property
    def order(self) -> Order:
        return self.position, self.started_at, self.run or 0, self.finished_at, self.sequence

    @property
    def ended(self) -> tuple[float, int]:
        return self.finished_at, self.sequence

    @property
    def coverage(self) -> Coverage:
        return Coverage(self.identity, self.roster, self.ran_all_tests, 0 if self.passed else self.step or 0)

    @property
    def is_evidence(self) -> bool:
        """Whether the attempt's results count.

        A run that is neither trusted nor a pull request's may have tested anything.
        """
        return self.trusted or self.pull is not None


@dataclass(frozen=True, slots=True, kw_only=True)
class Job(Attempt):
    """One attempt of one CI job, passed or failed, with all that is stored of it."""

    name: str
    url: str
    seconds: float = 0.0
    build: str | None = None
    """Outside a workflow run: what its CI service would run again, in that service's own form."""
    needs: tuple[str, ...] = ()
    """Globs on the names of other jobs, if this job failed only to sum them up or to repeat their failures."""
    is_report: bool = False
    """It is a check that a step of some other job made, to show that job's test report."""
    quotable: bool = True
    """False if its log needed a login, and may be quoted only while the repository is private."""

    # Whose run it is.
    pull_head: str | None = None
    """The commit of the pull request that this is about. It differs from `sha` in a merge queue."""
    queued_behind: str | None = None
    """In a merge queue: the commit that it was merged with, which is the base's or that of the entry ahead."""
    author: str | None = None
    docs_only: bool = False
    committed_at: float | None = None

    # What reading it gave.
    left_out_tests: bool = False
    """Its log shows that some tests did not run."""
    problem: str | None = None
    """Why its log could not be read, or not wholly."""
    unexplained: str | None = None
    """A sign that more failed than its occurrences account for."""
    marked: tuple[MarkedLine, ...] = ()
    """Lines of its log that may name a test, until they have been compared with what the issues claim."""
    complete: bool = True
    """False if reading it again may give more."""
    silent: bool = False
    """The job is a backfill from history. It counts as evidence, and is reported nowhere."""
    recorded_at: float = 0.0
    stale: int = 0
    """Its failures have to be triaged again."""

    @property
    def queued(self) -> bool:
        """Whether the job ran in a merge queue."""
        return self.pull is not None and self.pull_head != self.sha

    @property
    def run_key(self) -> str:
        """A key that all jobs and attempts of one workflow run or build share."""
        return str(self.run or self.build or self.key)

    def link(self, step_line: int | None) -> str:
        return f"{self.url}#step:{self.step}:{step_line}" if self.step and step_line else self.url


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredRoster:
    """One set of passed and skipped tests, which all job attempts with those results share."""

    digest: str
    content: bytes
    last_seen: float


@dataclass(frozen=True, slots=True, kw_only=True)
class RunCount:
    """One job's attempts with one coverage on one day. They are never pruned, so a rate keeps its denominator."""

    identity: str
    day: int
    roster: str = ""
    ran_all_tests: bool = True
    failed_step: int = 0
    name: str
    attempts: int = 0
    failed: int = 0
    runs: int = 0
    """The attempts on a trusted branch or for a pull request."""
    trusted_runs: int = 0

    @property
    def coverage(self) -> Coverage:
        return Coverage(self.identity, self.roster, self.ran_all_tests, self.failed_step)


@dataclass(frozen=True, slots=True, kw_only=True)
class Occurrence:
    """One test, or one error, in one job attempt."""

    job: str
    id: str
    fingerprint: str
    at: float
    pull: int | None = None
    """The job's pull request, repeated here so that the pull requests of a period can be counted from one index."""
    failure: Failure | None = None
    cause: Cause | None = None
    kind: str = ""
    """The name of its kind of error; empty if unknown."""
    status: str = ""
    """The id of the status that it is part of. Like that status it is a cache, and empty until first worked out."""
    issue: int | None = None
    counted: bool = False
    """It is a hit on that issue."""
    note: str = ""
    """Why the failure was counted on its issue, or left."""
    verdict: str | None = None
    flagged_by: str | None = None
    """Who said `@bot flaky`."""
    corrected: bool = False

    @property
    def found(self) -> Failure | Cause:
        """What failed: the test, or else the error outside tests."""
        found = self.failure or self.cause
        assert found is not None
        return found

    @property
    def error_kind(self) -> ErrorKind:
        """The kind of the error. A workflow's state keeps only the kind's name if the log needed a login."""
        return kind_of(self.found) if self.found.error else ErrorKind(self.kind)

    @property
    def passed_on_retry(self) -> bool:
        return self.failure is not None and self.failure.outcome == "flaky"


def is_outside_tests(found: Failure | Cause) -> bool:
    return isinstance(found, Cause) and not found.victims
