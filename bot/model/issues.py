"""Issues, their comments, and what the bot and people have attached to them."""

from dataclasses import dataclass, field
from typing import Literal

from bot.failures import Cause, Failure
from bot.matching import Profile
from bot.model.error_kinds import ErrorKind

Topic = Literal["flaky", "broken", "outage", "overview"]
"""What one of the bot's own issues says that it is about."""


def is_dry_run_issue(number: int | None) -> bool:
    """Whether the number is that of an issue which a dry run would have opened. Such numbers are negative."""
    return number is not None and number < 0


def real_number(number: int | None) -> int | None:
    return None if is_dry_run_issue(number) else number


@dataclass(frozen=True, slots=True, kw_only=True)
class Issue:
    """A GitHub issue, with what the bot has learned about it."""

    number: int
    title: str
    body: str = ""
    author: str = ""
    labels: tuple[str, ...] = ()
    is_open: bool = True
    state_reason: str | None = None
    closed_by: str | None = None
    locked: bool = False
    created_at: float = 0.0
    updated_at: float = 0.0
    state_since: float = 0.0
    """When it was closed, or last opened."""
    has_thumbs_up: bool = False
    """The bot answers a command with a 👍, so a command in it may have been run."""
    labelled_by: dict[str, str] = field(default_factory=dict)
    """Who set a label, where that was seen, or nothing for a passer-by. Any other label counts as the author's."""
    endorsed: bool = False
    """Someone other than the author labelled the issue after the author last wrote in it."""
    touched: bool = False
    """A person has commented on it or changed it."""
    full: bool = False
    """It has reached GitHub's limit of comments."""
    muted: bool = False
    same_as: int | None = None
    duplicate_of: int | None = None
    """The issue that GitHub says it was closed as a duplicate of."""
    needs_inspection: bool = False
    """Before a failure is matched to it, GitHub has to be asked who closed it or who its commenters are."""
    text_dropped: bool = False
    """What people wrote in it was left out of a workflow's state, and has to be fetched to read it again."""
    text_digest: str = ""
    """A digest of the title and the body. With `comment_count`, it shows a change once the text is dropped."""
    comment_count: int = 0
    about_tests: bool = False
    """Its title or labels speak of failing tests or of CI, so its comments are likely to claim something."""
    scrambled: str = ""
    """What the label learner keeps of a dropped text: see `matching.scrambled`."""
    profile: Profile = field(default_factory=Profile)
    stale: int = 1
    """The profile has to be read again."""
    update_due: bool = False
    """It has hits to post, or its record, title or state may be out of date."""

    # The rest is for the bot's own issues, and comes from their markers.
    own: bool = False
    topic: Topic | None = None
    fingerprint: str | None = None
    failure: Failure | None = None
    cause: Cause | None = None
    siblings: tuple[Failure, ...] = ()
    """Further tests of the same class or file that it was opened for, since they failed for the same reason."""
    first_job: str | None = None
    breakage: str | None = None
    """The `Episode.key` of the breakage that it reports, for all the tests that this strikes."""
    closed_for: str | None = None
    """Why the bot closed it: the commit whose jobs passed again, `#N` for a duplicate, or a fixed word."""
    retitled: bool = False

    @property
    def standing(self) -> tuple[object, ...]:
        """The issue's state and labels, which triage and verdicts read besides its claims."""
        closing = None if self.is_open else (self.state_since, self.closed_by, self.closed_for, self.locked)
        return self.state_reason, closing, self.labels

    @property
    def found(self) -> Failure | Cause | None:
        """The test or the error that the bot opened this issue for."""
        return self.failure or self.cause

    @property
    def awaits_listing(self) -> bool:
        """Whether a workflow's index, which has been started again, has yet to reach this issue."""
        return not (self.title or self.text_dropped)


@dataclass(frozen=True, slots=True, kw_only=True)
class Comment:
    """A person's comment on an issue, or the bot's own on an issue or a pull request."""

    id: int
    thread: int
    author: str
    body: str
    """The comment's text, or nothing once a workflow's state has dropped it."""
    trusted: bool = False
    """Its author belongs to the project."""
    has_thumbs_up: bool = False
    role: str | None = None
    """The kind of its marker if the bot wrote it, `twin` if it repeats another, and `deleted` once that is queued."""
    created_at: float = 0.0
    updated_at: float = 0.0


HitState = Literal["due", "settled", "dry run"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit:
    """One job attempt counted on one issue. It outlasts the job's own record while the issue is open."""

    issue: int
    job: str
    sha: str
    at: float
    job_name: str = ""
    job_identity: str = ""
    fingerprints: tuple[str, ...] = ()
    pull: int | None = None
    branch: str | None = None
    trusted: bool = False
    witnesses: tuple[str, ...] = ()
    """Who reported the failure: the pull request's author, and anyone who said `@bot flaky`."""
    kind: str = ""
    error: str = ""
    """The start of the error, or nothing where the log may not be quoted."""
    message: str | None = None
    place: str | None = None
    """With `kind`, the parts of its `ErrorKind`."""
    teaches: bool = False
    """The error is trusted, and so counts as one that the issue records."""
    flaky: bool = False
    """The results had shown the test to be flaky by then."""
    broken: bool = False
    """It was part of a breakage."""
    url: str = ""
    excerpt: str = ""
    reason: str = ""
    retried: bool = False
    reopens: bool = False
    follows_fix: bool = False
    """It is the first hit of an issue that succeeds a closed one."""
    state: HitState = "settled"

    @property
    def error_kind(self) -> ErrorKind:
        return ErrorKind(self.kind, self.message, self.place)


@dataclass(frozen=True, slots=True, kw_only=True)
class Correction:
    """`@bot same as #N` or `@bot not #N` on a pull request."""

    fingerprint: str
    issue: int
    same: bool
    by: str
    at: float
    pull: int
    test: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Watch:
    """`@bot watch "TEXT"` on an issue."""

    issue: int
    id: str
    text: str
    by: str
