"""What one visitor may see. Pages show these, and the JSON routes and `scan` encode them, so no field is renamed."""

from datetime import date, datetime
from typing import Literal

from msgspec import Struct

from bot.model.statuses import State
from bot.store.failure_counts import Score
from bot.web.fixes import Fix


class JobView(Struct, kw_only=True):
    name: str
    url: str | None
    commit: str
    pull: int | None
    branch: str | None
    finished_at: datetime


class JobRateView(Struct, kw_only=True):
    name: str
    failures: int
    runs: int


class CoFailureView(Struct, kw_only=True):
    id: str
    test: str
    issue: int | None
    times: int


class IssueView(Struct, kw_only=True):
    issue: int
    issue_state: Literal["open", "closed"]
    title: str


class CommitView(Struct, kw_only=True):
    sha: str
    failures: int
    runs: int


class FlakeRow(Struct, kw_only=True):
    id: str
    repository: str
    kind: Literal["test", "error"]
    test: str
    error: str | None
    """None where it is withheld, here and below."""
    issue: int | None
    issue_state: Literal["open", "closed"] | None
    would_open_issue: bool
    other_issues: list[IssueView]
    closed_at: datetime | None
    came_back_at: datetime | None
    fix: Fix | None

    # Counted over the period.
    occurrences: int
    pull_requests: int
    runs: int
    rate: float
    first_seen: datetime
    last_seen: datetime
    daily: list[int]

    # From the stored status, whatever the period.
    state: State
    evidence: str
    owners: tuple[str, ...]
    passes_since: int
    seen_passes_since: int
    passes_still_needed: int | None
    is_skipped: bool
    flake_rate: dict[str, int] | None
    """None unless it is flaky or quiet: nothing else fails at a rate."""
    by_job: list[JobRateView]
    only_on: tuple[str, ...] | None
    began: dict[str, str] | None
    began_dates: dict[str, datetime] | None
    began_counts: dict[str, int] | None
    fails_with: list[CoFailureView]
    cost: dict[str, int]
    reproduce: str | None
    repeat: str | None
    find_cause: str | None


class HitView(Struct, kw_only=True):
    job: JobView
    test: str | None
    error: str | None
    seed: str | None
    verdict: str | None
    retried: bool
    why: str | None


class ErrorView(Struct, kw_only=True):
    """The latest of a group of errors that differ only in times, paths and numbers."""

    text: str | None
    excerpt: str | None
    occurrences: int
    job: JobView


class OtherRowView(Struct, kw_only=True):
    """The same test's row for another kind of error."""

    id: str
    state: State
    issue: int | None
    error: str | None


class FlakeReport(FlakeRow, kw_only=True):
    since: date
    days: int
    issue_title: str | None
    seeds: list[str]
    branch: str
    commits: list[CommitView]
    errors: list[ErrorView]
    other_rows: list[OtherRowView]
    hits: list[HitView]
    totals: dict[str, int]
    truncated: list[str]


class UnmatchedView(Struct, kw_only=True):
    id: str
    test: str | None
    error: str | None
    why: str | None
    occurrences: int
    job: JobView


class QuarantineView(Struct, kw_only=True):
    issue: int
    tests: tuple[str, ...]
    since: date
    days: int
    until: date | None


class UnreadLog(Struct, kw_only=True):
    why: str | None
    job: JobView


class UnreadReason(UnreadLog, kw_only=True):
    """One reason why logs could not be read, with the last job that had it."""

    jobs: int


class ActivityView(Struct, kw_only=True):
    at: datetime
    action: str
    outcome: str
    thread: int | None
    would_open_issue: bool
    flake: str | None
    why: str | None
    text: str | None


class StuckView(Struct, kw_only=True):
    id: str
    kind: str
    at: datetime
    error: str | None


class CapView(Struct, kw_only=True):
    """A cap on new issues that is reached now, or has left flakes without an issue."""

    cap: str
    limit: int
    is_reached: bool
    flakes: int


class RepositoryView(Struct, kw_only=True):
    name: str
    private: bool
    dry_run: bool
    misconfigured: bool
    jobs: int
    failed_jobs: int
    stuck: int


class FlakeList(Struct, kw_only=True):
    since: date
    days: int
    total: int
    states: dict[str, int]
    """How many flakes are in each state, whichever state was asked for."""
    fixes: dict[str, int]
    left_to_fix: int
    flakes: list[FlakeRow]
    totals: dict[str, int]
    """The whole length of each list."""
    truncated: list[str]
    """The names of the lists that go on after this page."""


class RepositoryReport(FlakeList, kw_only=True):
    repository: str
    private: bool
    dry_run: bool
    jobs: int
    failed_jobs: int
    caps: list[CapView]
    quarantines: list[QuarantineView]
    unmatched: list[UnmatchedView]
    unread_logs: list[UnreadLog]
    unread_reasons: list[UnreadReason]
    activity: list[ActivityView]
    score: Score | None
    """None on the pages that do not show it."""
    configuration_errors: list[str]
    stuck: list[StuckView]


class IndexReport(FlakeList, kw_only=True):
    repositories: list[RepositoryView]
    stuck: list[StuckView]
