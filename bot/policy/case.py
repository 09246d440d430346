"""One occurrence with all the facts that bear on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from bot.facts import Hit, Issue, Job, Occurrence, Pull
from bot.failures.errors import error_kind
from bot.matching import Match

BROKEN_STREAK = 2


@dataclass(frozen=True, slots=True)
class Home:
    """The issue that an occurrence belongs to, after duplicates and corrections."""

    issue: Issue
    match: Match
    by_hand: bool = False
    """A triager said so, with `same as` or `watch`."""


@dataclass(frozen=True, slots=True)
class Sighting:
    """An occurrence of the same subject, in any job."""

    job: str
    at: float
    kind: str
    pull: int | None
    author: str | None
    queued: bool = False


@dataclass(frozen=True, slots=True)
class BranchRun:
    job: str
    url: str
    passed: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Case:
    job: Job
    occurrence: Occurrence
    pull: Pull | None = None
    home: Home | None = None
    hits: Sequence[Hit] = ()
    """On the home issue."""
    sightings: Sequence[Sighting] = ()
    passed_again: bool = False
    base_runs: Sequence[BranchRun] = ()
    """This job's runs on the pull request's base branch, or on the job's own branch. Newest first."""

    @property
    def open_home(self) -> Home | None:
        return self.home if self.home and self.home.issue.is_open else None

    @property
    def alike(self) -> list[Sighting]:
        """The sightings that failed the same way."""
        return [sighting for sighting in self.sightings if sighting.kind == self.occurrence.kind]

    @property
    def failed_base_runs(self) -> list[BranchRun]:
        failed = {sighting.job for sighting in self.sightings}
        return [run for run in self.base_runs if run.job in failed]

    @property
    def streak(self) -> int:
        """How many of the latest runs on the base branch failed this way, in a row."""
        failed = {sighting.job for sighting in self.alike}
        return len(list(takewhile(lambda run: run.job in failed and not run.passed, self.base_runs)))

    @property
    def was_placed_by_hand(self) -> bool:
        """A triager has looked at this very failure. The test's later ones may have any error."""
        return self.home is not None and self.home.by_hand and self.occurrence.corrected

    @property
    def has_different_error(self) -> bool:
        home, kind = self.home, self.occurrence.kind
        if not home or self.was_placed_by_hand or home.match.basis == "error" or not kind:
            return False
        recorded = recorded_kinds(home.issue, self.hits, distrusting=self.job.author)
        return bool(recorded) and kind not in recorded


def recorded_kinds(issue: Issue, hits: Sequence[Hit], distrusting: str | None = None) -> set[str]:
    """The kinds of error that an issue is about. One person's own words count only where there are no others."""
    quoted = [(error_kind(recorded.error), recorded.author) for recorded in issue.profile.errors]
    independent = {kind for kind, author in quoted if author != distrusting} | {hit.kind for hit in hits if hit.teaches}
    return independent - {""} or {kind for kind, _ in quoted} - {""}
