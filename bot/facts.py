"""What the bot knows. The store keeps these, policy judges them, and times are seconds since the epoch."""

import hashlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from bot.failures import Cause, Failure
from bot.failures.errors import signature
from bot.matching import Profile

HOUR = 3600.0
DAY = 24 * HOUR


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def is_pretended(number: int | None) -> bool:
    """Whether this is the number of an issue that a dry run would have opened."""
    return number is not None and number < 0


def real_number(number: int | None) -> int | None:
    return None if is_pretended(number) else number


def subject_of(found: Failure | Cause) -> str:
    """What failures that belong in one issue have in common. It gives no log text away, so markers may hold it."""
    return digest(f"test {found.family}" if isinstance(found, Failure) else f"error {signature(found.error)}")


@dataclass(frozen=True, slots=True, kw_only=True)
class Repo:
    id: int
    installation: int
    name: str
    private: bool = True
    default_branch: str = "main"
    has_issues: bool = True
    archived: bool = False
    layers: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The last good version of each configuration file: the owner's and the repository's own."""
    config_problems: tuple[str, ...] = ()
    config_stale: int = 1
    """Every `stale` counts changes, so that finishing with one change cannot clear the mark of the next."""
    issues_cursor: float = 0.0
    comments_cursor: float = 0.0
    indexed: bool = False
    recalled: bool = False
    """Standing commands from before this database have been read back."""
    profile_version: int = 0
    unclear_until: float | None = None
    """Set while an issue or a comment may exist on GitHub that is not recorded here: until when it may appear."""
    pretended: bool = False
    """A dry run has left made-up issues and hits."""
    swept_at: float = 0.0

    @property
    def layers_in_order(self) -> list[dict[str, Any]]:
        return [self.layers.get(name, {}) for name in ("owner", "own")]


@dataclass(frozen=True, slots=True, kw_only=True)
class Issue:
    number: int
    """Negative for an issue that a dry run would have opened."""
    title: str
    body: str = ""
    author: str = ""
    labels: tuple[str, ...] = ()
    is_open: bool = True
    state_reason: str | None = None
    locked: bool = False
    created_at: float = 0.0
    updated_at: float = 0.0
    state_since: float = 0.0
    """When it was closed, or last opened."""
    acknowledged: bool = False
    """It has a 👍, so a command in it may have been obeyed."""
    labelled_by: dict[str, str] = field(default_factory=dict)
    """Who set a label, where that was seen. Any other label counts as the author's."""
    endorsed: bool = False
    """Someone else labelled it after its author last wrote in it."""
    own: bool = False
    subject: str | None = None
    """What the bot opened it for; `failure` or `cause` gives the details."""
    failure: Failure | None = None
    cause: Cause | None = None
    first_job: str | None = None
    retitled: bool = False
    touched: bool = False
    """A person has commented on it or changed it."""
    profile: Profile = field(default_factory=Profile)
    stale: int = 1
    """The profile has to be read again."""
    record_due: bool = False
    full: bool = False
    muted: bool = False
    same_as: int | None = None
    duplicate_of: int | None = None
    """What GitHub says it was closed as a duplicate of, once the bot has had reason to ask."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Comment:
    """A person's comment on an issue, or the bot's own on an issue or a pull request."""

    id: int
    thread: int
    author: str
    body: str
    trusted: bool = False
    acknowledged: bool = False
    role: str | None = None
    """The kind of its marker, if the bot wrote it."""
    created_at: float = 0.0
    updated_at: float = 0.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Pull:
    number: int
    author: str
    head_sha: str
    head_label: str = ""
    base: str = "main"
    fork: bool = False
    is_open: bool = True
    fixes: tuple[int, ...] = ()
    updated_at: float = 0.0
    listed_sha: str = ""
    """The head for which `docs_only` was worked out."""
    docs_only: bool = False
    shown: str = ""
    """A digest of the comment that a dry run last would have written."""
    stale: int = 1


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    """A GitHub Actions workflow run."""

    id: int
    sha: str
    workflow: int
    event: str
    branch: str
    head_label: str
    from_fork: bool
    committed_at: float | None
    done: bool
    seen_at: float
    scanned: int = 0
    """The attempt up to which `samehere scan` has recorded all of its jobs."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """One attempt of one CI job, passed or failed."""

    key: str
    name: str
    slot: str
    """The same for every run of this job, on any commit."""
    series: str = ""
    """The same for its attempts on one commit. A push and a pull request report on one commit but test other trees."""
    sha: str
    url: str
    passed: bool
    finished_at: float
    sequence: int = 0
    """GitHub's id for the result, which orders results of the same second."""
    run: int | None = None
    attempt: int = 1
    """0 for a pass on Actions, until a failure of the same name makes it worth asking."""
    step: int | None = None
    build: str | None = None
    """The Jenkins build's address."""
    branch: str | None = None
    trusted: bool = False
    pull: int | None = None
    pull_head: str | None = None
    """The commit of the pull request that this is about. It differs from `sha` in a merge queue."""
    author: str | None = None
    committed_at: float | None = None
    quotable: bool = True
    """False if its log needed a login, and may be quoted only while the repository is private."""
    problem: str | None = None
    complete: bool = True
    stale: int = 0

    @property
    def queued(self) -> bool:
        return self.pull is not None and self.pull_head != self.sha

    def is_beside(self, other: "Job") -> bool:
        """Whether two jobs of one name may be of the same attempt, as a matrix can make them."""
        same_attempt = self.attempt == other.attempt or 0 in (self.attempt, other.attempt)
        return self.run is not None and self.run == other.run and same_attempt

    def link(self, step_line: int | None) -> str:
        return f"{self.url}#step:{self.step}:{step_line}" if self.step and step_line else self.url


@dataclass(frozen=True, slots=True, kw_only=True)
class Occurrence:
    """One test, or one error, in one job attempt."""

    job: str
    id: str
    subject: str
    at: float
    failure: Failure | None = None
    cause: Cause | None = None
    kind: str = ""
    """The kind of its error; empty if unknown."""
    issue: int | None = None
    counted: bool = False
    note: str = ""
    """Why it went where it went."""
    verdict: str | None = None
    flagged_by: str | None = None
    """Who said `@bot flaky`."""
    corrected: bool = False

    @property
    def found(self) -> Failure | Cause:
        found = self.failure or self.cause
        assert found is not None
        return found

    @property
    def is_retried_away(self) -> bool:
        return self.failure is not None and self.failure.outcome == "flaky"

    @property
    def is_outside_tests(self) -> bool:
        return self.cause is not None and not self.cause.victims


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit:
    """One job attempt counted on one issue."""

    issue: int
    job: str
    sha: str
    at: float
    job_name: str = ""
    slot: str = ""
    subjects: tuple[str, ...] = ()
    pull: int | None = None
    branch: str | None = None
    trusted: bool = False
    witnesses: tuple[str, ...] = ()
    """The people on whose word, or pull request, it rests."""
    kind: str = ""
    error: str = ""
    """Empty where the log may not be quoted."""
    teaches: bool = False
    """Its error counts as one that the issue records."""
    streak: int = 0
    url: str = ""
    excerpt: str = ""
    reason: str = ""
    retried: bool = False
    reopened: bool = False
    state: Literal["due", "settled", "pretended"] = "settled"


@dataclass(frozen=True, slots=True, kw_only=True)
class Correction:
    subject: str
    issue: int
    same: bool
    by: str
    at: float
    pull: int
    test: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Watch:
    issue: int
    id: str
    text: str
    by: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Rerun:
    request: str
    """The command that asked for it; empty for an automatic one."""
    target: str
    """A workflow run's id, or what names a Jenkins job or build."""
    pull: int
    sha: str
    at: float
    run: int | None = None
    attempt: int = 1
    jobs: tuple[int, ...] = ()
    """The Actions jobs asked for by name; empty for all that failed."""
    only_failed: bool = True
    build: str | None = None
    state: Literal["waiting", "sent", "dropped"] = "waiting"


@dataclass(frozen=True, slots=True, kw_only=True)
class Obeyed:
    """A text with commands, from when they are queued."""

    key: str
    user: str
    thread: int
    at: float
    done: bool = False
    replied: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Activity:
    """Something that the bot did on GitHub, would have done, or was refused."""

    id: str
    at: float
    action: str
    thread: int | None = None
    why: str = ""
    text: str = ""
    outcome: Literal["done", "pretended", "refused"] = "done"
