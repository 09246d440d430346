"""Whether a pull request's failure is its own. When in doubt, it is."""

import enum
import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.config import Config
from bot.history.chance import DOUBTFUL, failure_rate
from bot.history.changed_files import changes_its_file
from bot.history.episodes import EVERY_ONE_OF, is_part_of
from bot.history.timeline import PASSES, Timeline
from bot.model.fingerprints import digest
from bot.model.issues import Correction
from bot.model.jobs import Job, is_outside_tests
from bot.model.pulls import Pull, Rerun
from bot.model.statuses import Episode, Status
from bot.policy.attempts import only_repeats_others
from bot.policy.cases import Case
from bot.policy.claims import claimed_by
from bot.policy.own_issues import passes_to_show_a_fix
from bot.policy.triage import UNKNOWN_RUNNER

FAILURES_FOR_A_RECENT_RATE = 10
"""With this many failures, a flake's rate is taken from its first failure on, since it may have begun lately."""


class Verdict(enum.StrEnum):
    """What a pull request's author is told of a failure, in the order in which the comment lists them.

    The values are stored.
    """

    NEW = "new"
    EVERY_TIME = "every time"
    DIFFERENT = "different"
    REPORTED = "reported"
    BROKEN = "broken"
    ALSO_ON_BASE = "also on base"
    INFRASTRUCTURE = "infrastructure"
    KNOWN = "known"

    @property
    def needs_a_look(self) -> bool:
        return self in (Verdict.NEW, Verdict.EVERY_TIME, Verdict.DIFFERENT, Verdict.REPORTED)

    @property
    def may_pass_on_rerun(self) -> bool:
        return self in (Verdict.INFRASTRUCTURE, Verdict.KNOWN)


def verdict_of(case: Case) -> Verdict:
    """The first verdict that fits a pull request's failure."""
    state, found = case.assessment, case.occurrence.found
    is_flaky = state.is_flaky and bool(case.evidence)
    if case.breakage and is_part_of(case.breakage, found):
        return Verdict.BROKEN
    if state.outage_of(case.job) or _has_anothers_error(case):
        return Verdict.INFRASTRUCTURE
    if is_flaky and fails_every_time(case):
        return Verdict.EVERY_TIME
    if state.state == "unproven" and any(is_part_of(episode, found) for episode in _episodes_on_base(case)):
        return Verdict.ALSO_ON_BASE
    is_flaky = is_flaky and not is_unproven_change(case)
    if claims_to_fix(case) or not (case.open_issue or is_flaky):
        return Verdict.NEW
    if case.open_issue and case.has_different_error:
        return Verdict.DIFFERENT
    return Verdict.KNOWN if is_flaky and case.independent_evidence else Verdict.REPORTED


def _has_anothers_error(case: Case) -> bool:
    """Whether the failure matches an open issue by its error alone, on the word of someone other than its author."""
    matched = case.matched
    if matched is None or not matched.issue.is_open or matched.match.basis != "error":
        return False
    return bool(claimed_by(matched) - {case.job.author})


def is_unproven_change(case: Case) -> bool:
    """Whether the pull request changes the test's file, and the test has not passed on this commit yet."""
    return changes_its_file(case.pull, case.occurrence.found) and not case.passes_on_commit


def fails_every_time(case: Case) -> bool:
    """Whether it failed in every job and attempt of this commit that ran it, more often than chance explains.

    A test that then passed alone in each of them is among these, since the pull request may have polluted it.
    """
    if case.times_failed < EVERY_ONE_OF or case.passes_at_first_try:
        return False
    failures, runs = case.assessment.failures, case.assessment.runs
    if case.status and failures >= FAILURES_FOR_A_RECENT_RATE:
        runs = case.status.statistics.runs_since_first
    return failure_rate(failures, runs) ** case.times_failed < DOUBTFUL


def _episodes_on_base(case: Case) -> list[Episode]:
    """The episode that the base was in, in this job, when the run began, and the one that it is in now."""
    return [
        episode
        for episode in case.assessment.episodes
        if episode is case.episode
        or (
            episode.branch == case.base
            and any(streak.job == case.job.identity and not streak.end for streak in episode.streaks)
        )
    ]


def fixed_issues(text: str, repository: str) -> tuple[int, ...]:
    """The issues that a pull request's title or body says it fixes."""
    text = re.sub(r"<!--.*?(?:-->|$)", "", text, flags=re.DOTALL)  # a template's example
    here = re.escape(repository)
    # Fixes #12, closes acme/widgets#12, or resolves https://github.com/acme/widgets/issues/12
    reference = rf"(?:(?:{here})?#|GH-|https?://[^\s/]+/{here}/issues/)(\d{{1,10}})\b"
    found = re.findall(rf"\b(?:close[sd]?|fix(?:e[sd]|ing)?|resolve[sd]?):?[ \t]+{reference}", text, re.IGNORECASE)
    return tuple(sorted({int(number) for number in found}))


def claims_to_fix(case: Case) -> bool:
    matched, pull = case.matched, case.pull
    return bool(matched and case.open_issue and pull and {matched.issue.number, matched.match.issue} & set(pull.fixes))


@dataclass(frozen=True, slots=True)
class Judged:
    case: Case
    verdict: Verdict


@dataclass(frozen=True, slots=True)
class FixProgress:
    """How far a pull request is from showing that it fixes a flake."""

    flake: Status
    needed: int
    passes: int
    """The passes that a log or a report names."""
    assumed_passes: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class PullStatus:
    pull: Pull
    failed: Sequence[Job] = ()
    judged: Sequence[Judged] = ()
    own_flakes: Sequence[Case] = ()
    """Tests in files that it changes, which failed and passed on its newest commit."""
    fixing: Sequence[FixProgress] = ()
    reruns: Sequence[Rerun] = ()
    corrections: Sequence[Correction] = ()

    @property
    def unexplained(self) -> list[Job]:
        """The failed jobs whose known failures do not account for all of them."""
        explained = {judged.case.job.key for judged in self.judged}
        return [
            job
            for job in self.failed
            if (job.unexplained or job.problem if job.key in explained else not only_repeats_others(job, self.failed))
        ]

    @property
    def advice(self) -> str:
        """A digest of what the author should do: look or not, update the branch or not, and what they asked for."""
        needs_a_look = bool(self.unexplained), sorted({one.verdict for one in self.judged if one.verdict.needs_a_look})
        is_mended = any(judged.case.breakage and judged.case.breakage.is_over for judged in self.judged)
        asked = (
            self.pull.fixes,
            self.reruns,
            self.corrections,
            [judged.case.occurrence.flagged_by for judged in self.judged],
        )
        return digest(
            repr((self.pull.head_sha, sorted(job.key for job in self.failed), needs_a_look, is_mended, asked))
        )

    @property
    def left_out_tests(self) -> list[Job]:
        """The failed jobs with a verdict in which some tests did not run."""
        with_verdict = {judged.case.job.key for judged in self.judged}
        return [job for job in self.failed if job.left_out_tests and job.key in with_verdict]


def pull_status_of(pull: Pull, standing: Sequence[Job], cases: Sequence[Case]) -> PullStatus:
    """Judge the failures of a pull request. `cases` are of every attempt on its newest commit."""
    failed = [job for job in standing if not job.passed]
    keys = {job.key for job in standing}
    stood = [case for case in cases if case.job.key in keys and _gets_a_verdict(case)]
    # A re-run that a flake has stopped early does not clear what the attempt before it found.
    left_out = {case.occurrence.id: case for case in cases if case.was_left_out_later}.values()
    stood += [case for case in left_out if verdict_of(case).needs_a_look]
    # `samehere test` leaves a job red for a flake that it does not know, although its retry passed.
    open_jobs = {job.key for job in failed} - {case.job.key for case in stood}
    stood += [case for case in cases if case.job.key in open_jobs and verdict_of(case).needs_a_look]
    own = [case for case in cases if changes_its_file(pull, case.occurrence.found) and case.passed_again]
    return PullStatus(
        pull=pull,
        failed=failed,
        judged=[Judged(case, verdict_of(case)) for case in stood],
        own_flakes=list({case.occurrence.fingerprint: case for case in own}.values()),
    )


def _gets_a_verdict(case: Case) -> bool:
    """Whether the failure turned its job red, or a retry or a quarantine hides what the author has to know."""
    if not (case.job.passed or case.occurrence.passed_on_retry) or claims_to_fix(case):
        return True
    return case.occurrence.counted and verdict_of(case) is Verdict.EVERY_TIME


def fix_progress(flake: Status, on_head: Timeline, repeats: int = 0) -> FixProgress | None:
    """Count a flake's passes on the commit that claims to fix it. None if it is no flake, or has failed there.

    `on_head` has that commit's attempts, in which `samehere test` saw the test pass `repeats` more times.
    """
    needed = passes_to_show_a_fix(flake, flake.statistics.passes_since)
    if not (flake.is_flaky and needed) or on_head.failures or on_head.other_failures:
        return None
    outcomes = [on_head.outcome_in(attempt) for attempt in on_head.nearby if attempt.identity in flake.jobs]
    seen, assumed = map(outcomes.count, PASSES)
    return FixProgress(flake, needed, seen + repeats, assumed)


def deserves_a_comment(status: PullStatus) -> bool:
    """Whether a pull request gets its first comment.

    It does if a test has failed, a job's error is known from elsewhere, or it fixes or adds a flake.
    """
    is_news = any(
        not judged.case.job.silent
        and (judged.verdict is not Verdict.NEW or not is_outside_tests(judged.case.occurrence.found))
        for judged in status.judged
    )
    return is_news or bool(status.fixing) or any(not case.job.silent for case in status.own_flakes)


def can_be_filed(judged: Judged, config: Config, has_issues: bool) -> bool:
    """Whether `@bot flaky` would do something for this failure."""
    case, failure = judged.case, judged.case.occurrence.failure
    if failure is None or case.occurrence.counted or judged.verdict not in (Verdict.NEW, Verdict.DIFFERENT):
        return False
    may_open = has_issues and config.issues.open != "never" and failure.runner != UNKNOWN_RUNNER
    return case.open_issue is not None or (case.issue is None and may_open)


def have_all_passed(states: Sequence[str | None]) -> bool:
    return all(state in ("success", "neutral", "skipped") for state in states)
