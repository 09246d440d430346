"""The signs in a timeline that a test is flaky. docs/states.md lists them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bot.failures import Cause, Failure
from bot.failures.error_signatures import error_kind, is_about_infrastructure, is_distinctive
from bot.history.attempts import later_attempts
from bot.history.chance import UNLIKELY
from bot.history.changed_files import changes_its_file, is_documentation
from bot.history.episodes import EVERY_ONE_OF, FailedStretch, are_stacked, base_of, episode_of, is_after_last_pass
from bot.history.timeline import FailedJob, Timeline
from bot.model.error_kinds import ErrorKind
from bot.model.jobs import Job, is_outside_tests
from bot.model.pulls import Pull
from bot.model.statuses import Evidence
from bot.model.times import DAY

SHARED_WITHIN = 14 * DAY
EVIDENCE_KEPT = 4
BROKEN_STREAK = 2
LASTING_STREAK = 4
"""A test that failed this often in a row has not merely come and gone."""


@dataclass(frozen=True, slots=True)
class CalledFlaky:
    """People's word that a test is flaky, by an issue's text or labels."""

    evidence: Evidence
    kinds: Sequence[ErrorKind] = ()
    """The kinds of error that they mean; empty for any."""
    likely_kinds: Sequence[ErrorKind] = ()
    """Kinds that they may mean too, unless such an error turns out to fail in a row."""
    closed_at: float | None = None


@dataclass(frozen=True, slots=True)
class Signs:
    evidence: tuple[Evidence, ...]
    is_refuted: bool
    """Two pull requests were a sign once, and later results explain their failures otherwise."""


def signs_in(
    timeline: Timeline, stretches: Sequence[FailedStretch], always: set[str], called_flaky: CalledFlaky | None
) -> Signs:
    """Collect the signs that a test is flaky. `always` has the keys of the failures on code that failed every time."""
    failures, found = [failure for failure in timeline.failures if not failure.is_disregarded], timeline.found
    signs = [
        Evidence("flagged", (flagged.flagged_by,), _pull_of(flagged.job)) for flagged in failures if flagged.flagged_by
    ]
    word = _evidence_from_issue(timeline, stretches, called_flaky)
    # "exit code 1" passes on a re-run for many reasons, and the next one has nothing to do with it.
    if is_outside_tests(found) and not (_may_come_by_chance(found) or is_distinctive(found.error)):
        return Signs(_strongest([*signs, *word]), is_refuted=False)
    episodes, in_pulls, unexplained = [stretch.episode for stretch in stretches], [], []
    for failure in failures:
        job, base = failure.job, base_of(failure.job, timeline.pulls)
        base_had_it = not job.trusted and episode_of(job, base, episodes, any_job=True) is not None
        is_polluted = failure.retried and job.key in always
        if not is_polluted and (sign := _passed_on_same_code(failure, timeline, may_have_changed=base_had_it)):
            signs.append(sign)
        # A base that is not trusted, such as another pull request's branch, may have had it unseen.
        if job.trusted or base_had_it or base in timeline.untrusted_bases or _is_behind_a_failure(job, timeline):
            continue
        in_pulls.append(failure)
        if job.key not in always and not gap_of(job, base, stretches):
            unexplained.append(failure)
            if job.docs_only and not _is_doctest(found) and not is_outside_tests(found):
                signs.append(Evidence("documentation", _author_of(job), _pull_of(job)))
    if _may_come_by_chance(found) or not is_outside_tests(found):
        signs += _came_and_went(stretches, always)
    pair = two_unrelated_pulls(unexplained, timeline)
    if pair and not _came_in_one_burst(timeline):
        signs.append(Evidence("two pulls", pulls=pair))
    evidence = _strongest([*signs, *word])
    return Signs(evidence, is_refuted=not evidence and two_unrelated_pulls(in_pulls, timeline) is not None)


def is_infrastructure(failure: Failure | Cause) -> bool:
    """Whether the failure is an error about the machine or the network, outside any test or behind ten of them."""
    return isinstance(failure, Cause) and is_about_infrastructure(failure.error)


def _may_come_by_chance(failure: Failure | Cause) -> bool:
    """Whether the failure is a test's, an error about the machine, or a hang or a crash of the module that it names.

    People make and mend any other error all the time, with the same message, so only a pass on the same code counts.
    """
    is_hang_or_crash = bool(failure.scope) and error_kind(failure.error) in ("timeout", "crash")
    return isinstance(failure, Failure) or is_infrastructure(failure) or is_hang_or_crash


def gap_of(job: Job, base: str | None, stretches: Iterable[FailedStretch]) -> FailedStretch | None:
    """The streak on its base that a pull request's run fell just before: after the last pass, before the first failure.

    A base that runs once a night can be broken for a day before its own results show it.
    """
    for stretch in stretches:
        is_lasting = stretch.longest_streak >= BROKEN_STREAK and not stretch.has_passed_unchanged
        streaks = stretch.episode.streaks if is_lasting and stretch.episode.branch == base else ()
        if any(is_after_last_pass(job, streak) and job.order[1:] < streak.first[1:] for streak in streaks):
            return stretch
    return None


def _passed_on_same_code(failure: FailedJob, timeline: Timeline, may_have_changed: bool) -> Evidence | None:
    """The sign that the test passed on the code that it failed on, in a retry or a re-run.

    `may_have_changed`: a new run on this commit is merged with a base that may have been mended meanwhile.
    """
    job = failure.job
    passes = [] if failure.retried else later_attempts(job, timeline.passes_on(job.sha))
    passes = [other for other in passes if len({job.merged_with, other.merged_with} - {None}) < 2]
    has_passed = any(not may_have_changed or (job.run and other.run == job.run) for other in passes)
    if not (failure.retried or has_passed or failure.was_flaky):
        return None
    if changes_its_file(timeline.pulls.get(job.pull or 0), timeline.found):
        return None  # that shows only that this pull request's version of the test is flaky
    where = Evidence("retried", _author_of(job), _pull_of(job), job.branch, (job.sha,))
    return where if failure.retried else replace(where, sign="rerun" if has_passed else "earlier")


def _came_and_went(stretches: Sequence[FailedStretch], always: set[str]) -> Iterator[Evidence]:
    """A sign for each trusted branch on which the test has twice failed briefly and then passed."""
    by_branch = defaultdict(list)
    for stretch in stretches:
        was_broken = stretch.was_reverted or any(job.key in always for job in stretch.failed)
        if stretch.has_passed_again and not was_broken and stretch.longest_streak < LASTING_STREAK:
            by_branch[stretch.episode.branch].append(stretch.episode.by)
    for branch, commits in by_branch.items():
        if len(commits) >= 2:
            yield Evidence("came and went", branch=branch, commits=tuple(commits[:2]))


def _is_behind_a_failure(job: Job, timeline: Timeline) -> bool:
    """Whether a merge queue's run holds another entry's commit, which is not known to have passed the test."""
    ahead = job.queued_behind
    return job.queued and not (ahead and (ahead in timeline.merged_commits or timeline.passes_on(ahead)))


def two_unrelated_pulls(failed: Sequence[FailedJob], timeline: Timeline) -> tuple[int, int] | None:
    """The first two unrelated pull requests that had the failure.

    An error behind many tests has to strike the same ones.
    """
    found = timeline.found
    victims = defaultdict[int | None, set[str]](set)
    for failure in failed:
        victims[failure.job.pull] |= failure.tests
    for one, other in pairs_of_pulls([failure.job for failure in failed], timeline.pulls):
        is_alike = _may_come_by_chance(found) or victims[one.number] & victims[other.number]
        is_theirs = changes_its_file(one, found) or changes_its_file(other, found)
        if is_alike and not is_theirs and _have_nothing_in_common(one.commits, other.commits):
            return one.number, other.number
    return None


def pairs_of_pulls(failed: Sequence[Job], pulls: Mapping[int, Pull]) -> Iterator[tuple[Pull, Pull]]:
    """The pull requests that failed within 14 days and are unrelated, unless they turn out to share a commit."""
    last_failed: dict[int, float] = {}
    for job in failed:
        if (pull := pulls.get(job.pull or 0)) is None:
            continue
        for number, at in last_failed.items():
            other = pulls[number]
            is_close = (
                job.finished_at - at <= SHARED_WITHIN and other.author != pull.author and not are_stacked(pull, other)
            )
            if is_close and _have_nothing_in_common(other.files, pull.files):
                yield other, pull
        last_failed[pull.number] = job.finished_at


def _came_in_one_burst(timeline: Timeline) -> bool:
    """Whether all its failures came in one row, with passes since, more tightly than chance would bunch them.

    Then the base was broken and mended between two of its own runs.
    """
    failures = timeline.failures
    commits, after = len({failure.job.sha for failure in failures}), timeline.passes_since
    if commits < EVERY_ONE_OF or after < EVERY_ONE_OF:
        return False
    if timeline.count_passes(timeline.failed_in, failures[0].job.ended) > after:
        return False
    runs = commits + timeline.count_passes(timeline.failed_in)
    return (runs - commits + 1) / math.comb(runs, commits) < UNLIKELY


def _have_nothing_in_common(one: Sequence[str] | None, other: Sequence[str] | None) -> bool:
    """Whether two lists share no item. What GitHub has not listed may be anything."""
    return one is not None and other is not None and set(one).isdisjoint(other)


def _evidence_from_issue(
    timeline: Timeline, stretches: Sequence[FailedStretch], called_flaky: CalledFlaky | None
) -> list[Evidence]:
    """The sign that an issue calls the test flaky.

    It does not cover other errors, nor failures after the issue was closed.
    """
    if called_flaky is None:
        return []
    kinds, closed_at = called_flaky.kinds, called_flaky.closed_at
    if all(stretch.longest_streak < BROKEN_STREAK for stretch in stretches):
        kinds = [*kinds, *called_flaky.likely_kinds]
    if kinds and timeline.kind.name and not any(map(timeline.kind.is_same_as, kinds)):
        return []
    has_failed_since = closed_at is not None and timeline.failures[-1].job.finished_at >= closed_at
    return [] if has_failed_since else [called_flaky.evidence]


def _strongest(signs: Iterable[Evidence]) -> tuple[Evidence, ...]:
    """The first sign that rests on each set of people, so that a later failure does not change what is said."""
    first: dict[tuple[bool, tuple[str, ...]], Evidence] = {}
    for sign in signs:
        first.setdefault((sign.is_someones_word, sign.rests_on), sign)
    return tuple(sorted(first.values(), key=lambda sign: (bool(sign.rests_on), sign.is_someones_word)))[:EVIDENCE_KEPT]


def _author_of(job: Job) -> tuple[str, ...]:
    return (job.author,) if job.author else ()


def _pull_of(job: Job) -> tuple[int, ...]:
    return (job.pull,) if job.pull else ()


def _is_doctest(failure: Failure | Cause) -> bool:
    return isinstance(failure, Failure) and is_documentation([failure.file or ""])
