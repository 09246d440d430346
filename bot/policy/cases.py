"""One occurrence with all the facts that bear on it."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.history.attempts import later_attempts
from bot.history.episodes import episode_of
from bot.history.timeline import Timeline
from bot.model.issues import Hit, Issue
from bot.model.jobs import Attempt, Job, Occurrence, Run
from bot.model.pulls import Pull
from bot.model.statuses import Assessment, Episode, Evidence, FailedTest, Status
from bot.policy.claims import is_other_kind
from bot.policy.matches import MatchedIssue

_UNPROVEN = Assessment()


@dataclass(frozen=True, slots=True, kw_only=True)
class Case:
    job: Job
    occurrence: Occurrence
    timeline: Timeline
    """The test's results with this kind of error, on this commit at least."""
    test: FailedTest | None = None
    status: Status | None = None
    pull: Pull | None = None
    run: Run | None = None
    matched: MatchedIssue | None = None
    hits: Sequence[Hit] = ()
    """The hits on the matched issue."""

    @property
    def issue(self) -> Issue | None:
        return self.matched.issue if self.matched else None

    @property
    def open_issue(self) -> Issue | None:
        return self.issue if self.issue and self.issue.is_open else None

    @property
    def assessment(self) -> Assessment:
        return self.status or _UNPROVEN

    @property
    def has_stale_status(self) -> bool:
        return self.test is not None and self.test.stale > 0

    @property
    def base(self) -> str | None:
        return self.pull.base if self.pull else self.job.branch if self.job.trusted else None

    @property
    def episode(self) -> Episode | None:
        """The episode on a trusted branch that this failure is part of, or that its base was in."""
        return episode_of(self.job, self.base, self.assessment.episodes)

    @property
    def breakage(self) -> Episode | None:
        return episode if (episode := self.episode) and episode.is_breakage else None

    @property
    def evidence(self) -> list[Evidence]:
        """The signs that the test is flaky. An issue's word counts only if this very failure matches that issue."""
        number = self.issue.number if self.issue else None
        return [sign for sign in self.assessment.evidence if sign.sign != "issue" or sign.issue == number]

    @property
    def independent_evidence(self) -> list[Evidence]:
        """The signs that the pull request's author cannot have staged."""
        return [sign for sign in self.evidence if self.job.author not in sign.rests_on]

    @property
    def shown_flaky(self) -> list[Evidence]:
        """The signs in the results, without anyone's word."""
        return [sign for sign in self.assessment.evidence if not sign.is_someones_word]

    @property
    def times_failed(self) -> int:
        """In how many jobs and attempts of this commit its first try failed with this kind of error."""
        return sum(failure.job.sha == self.job.sha for failure in self.timeline.failures)

    @property
    def passes_on_commit(self) -> list[Attempt]:
        return self.timeline.passes_on(self.job.sha)

    @property
    def passes_at_first_try(self) -> list[Attempt]:
        failed = {failure.job.key for failure in self.timeline.failures}
        return [attempt for attempt in self.passes_on_commit if attempt.key not in failed]

    @property
    def passed_again(self) -> bool:
        return self.occurrence.passed_on_retry or bool(later_attempts(self.job, self.passes_on_commit))

    @property
    def was_left_out_later(self) -> bool:
        """Whether the job was run again, and each later attempt stopped before this test."""
        later = later_attempts(self.job, self.timeline.attempts_on(self.job.sha))
        has_run = any(attempt.passed or self.timeline.outcome_in(attempt) != "not run" for attempt in later)
        return self.occurrence.failure is not None and bool(later) and not (has_run or self.occurrence.passed_on_retry)

    @property
    def was_placed_by_hand(self) -> bool:
        """Whether a triager has looked at this very failure. The test's later ones may have any error."""
        return self.matched is not None and self.matched.by_hand and self.occurrence.corrected

    @property
    def has_different_error(self) -> bool:
        """Whether its issue records errors, and this one is of another kind than any."""
        matched, occurrence = self.matched, self.occurrence
        if not matched or self.was_placed_by_hand or matched.match.basis == "error":
            return False
        if any(not sign.is_someones_word for sign in self.independent_evidence) or (
            self.breakage and matched.issue.own
        ):
            return False
        return is_other_kind(occurrence.error_kind, occurrence.found.error, matched.issue, self.hits, self.job.author)
