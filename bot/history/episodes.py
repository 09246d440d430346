"""Stretches of a timeline: failures in a row on a trusted branch or in a pull request, and outages."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, groupby

from bot.failures import Cause, Failure
from bot.history.timeline import PASSES, FailedJob, Timeline
from bot.model.fingerprints import digest
from bot.model.jobs import Attempt, Job, Order
from bot.model.pulls import Pull
from bot.model.statuses import Episode, Outage, Streak
from bot.model.times import DAY, HOUR

EVERY_ONE_OF = 3
OUTAGE_WITHIN = 6 * HOUR
# A job that has not run for this long while others have was renamed or removed, and holds no branch broken.
JOB_GONE_AFTER = 14 * DAY


def always_failing(timeline: Timeline) -> set[str]:
    """The keys of the failures on code that failed every time, in three or more jobs and attempts.

    That code is one commit, or commits of one pull request that follow each other. A test that failed at its first
    try in each of three jobs is among them although it then passed alone, since another test may pollute it.
    """
    by_commit = defaultdict(list)
    for failure in timeline.failures:
        if not failure.is_disregarded:
            by_commit[failure.job.sha].append(failure)
    keys, commits_of_pull = set[str](), defaultdict[int, dict[str, None]](dict)
    for attempt in sorted(
        (*timeline.nearby, *(failed.job for failed in timeline.failures)), key=lambda result: result.ended
    ):
        if attempt.pull and timeline.outcome_in(attempt) in ("failed", *PASSES):
            commits_of_pull[attempt.pull][attempt.sha] = None
    without_pass = {sha for sha, failures in by_commit.items() if _fails_each_try(failures, timeline)}
    stretches = [[sha] for sha in without_pass]
    for commits in commits_of_pull.values():
        stretches += [list(shas) for fails, shas in groupby(commits, without_pass.__contains__) if fails]
    for shas in stretches:
        if len(failures := [failure for sha in shas for failure in by_commit[sha]]) >= EVERY_ONE_OF:
            keys |= {failure.job.key for failure in failures}
    return keys


def _fails_each_try(on_commit: Sequence[FailedJob], timeline: Timeline) -> bool:
    job = on_commit[0].job
    may_be_polluted = job.pull is not None and len(on_commit) >= EVERY_ONE_OF
    first_tries = {failure.job.key for failure in on_commit} if may_be_polluted else set()
    return all(attempt.key in first_tries for attempt in timeline.passes_on(job.sha))


@dataclass(frozen=True, slots=True)
class FailedStretch:
    """An episode with the results that make it up."""

    episode: Episode
    failed: Sequence[Job]
    longest_streak: int
    was_reverted: bool
    has_passed_again: bool
    """Each streak ended with a pass, and not because the test was skipped or removed."""
    has_passed_unchanged: bool
    """The job passed on one of the very commits that it failed on."""


@dataclass(frozen=True, slots=True)
class _JobStreak:
    """One job's failures in a row, with the results before and after them."""

    last_pass: Attempt | None
    failed: Sequence[Job]
    ended_by: Attempt | None
    end: Order | None


def failed_stretches(timeline: Timeline) -> list[FailedStretch]:
    """The episodes on every trusted branch, the oldest first."""
    by_branch, stretches = defaultdict(list), []
    for failure in timeline.standing:
        job = failure.job
        if job.trusted and job.finished_at >= timeline.history_of(job.identity).whole_since:
            by_branch[job.branch or ""].append(job)
    for branch, failed in by_branch.items():
        overlapping: list[list[_JobStreak]] = []
        for streak in sorted(_streaks(branch, failed, timeline), key=lambda streak: streak.failed[0].order):
            if overlapping and any(_overlaps(earlier, streak) for earlier in overlapping[-1]):
                overlapping[-1].append(streak)
            else:
                overlapping.append([streak])
        stretches += [_stretch(branch, streaks, timeline) for streaks in overlapping]
    return sorted(stretches, key=lambda stretch: stretch.failed[0].order)


def _streaks(branch: str, failed: Sequence[Job], timeline: Timeline) -> Iterator[_JobStreak]:
    by_key = {job.key: job for job in failed}
    for identity in {job.identity for job in failed}:
        attempts = timeline.history_of(identity).by_branch.get(branch, ())
        results = [attempt for attempt in attempts if timeline.outcome_in(attempt) not in ("failed", "not run")]
        results = sorted([*results, *(job for job in failed if job.identity == identity)], key=lambda one: one.order)
        groups = [list(group) for _, group in groupby(results, lambda attempt: attempt.key in by_key)]
        for before, group, after in zip([[], *groups], groups, [*groups[1:], []], strict=False):
            if group[0].key in by_key:
                is_gone = timeline.latest_at - group[-1].finished_at > JOB_GONE_AFTER
                end = after[0].order if after else group[-1].order if is_gone else None
                jobs = [by_key[attempt.key] for attempt in group]
                yield _JobStreak(before[-1] if before else None, jobs, after[0] if after else None, end)


def _overlaps(earlier: _JobStreak, later: _JobStreak) -> bool:
    """Whether the later streak began on a commit on which the earlier one had not ended yet."""
    start = later.failed[0]
    if earlier.end is None or start.sha in {job.sha for job in earlier.failed}:
        return earlier.failed[0].identity != start.identity
    return start.order < earlier.end and (earlier.ended_by is None or earlier.ended_by.sha != start.sha)


def _stretch(branch: str, streaks: Sequence[_JobStreak], timeline: Timeline) -> FailedStretch:
    failed = sorted((job for streak in streaks for job in streak.failed), key=lambda job: job.order)
    first, keys = failed[0], {job.key for job in failed}
    before = [streak.last_pass for streak in streaks if streak.last_pass and streak.last_pass.order < first.order]
    last_pass = max(
        (attempt for attempt in before if attempt.sha != first.sha), key=lambda attempt: attempt.order, default=None
    )
    after = [streak.ended_by for streak in streaks if streak.ended_by]
    mend = (
        max(after, key=lambda attempt: attempt.order, default=None) if all(streak.end for streak in streaks) else None
    )
    tests = {test for failure in timeline.failures if failure.job.key in keys for test in failure.tests}
    episode = Episode(
        branch=branch,
        after=last_pass.sha if last_pass else None,
        by=first.sha,
        url=first.url,
        streaks=tuple(
            Streak(
                streak.failed[0].identity,
                streak.failed[0].order,
                streak.end,
                streak.last_pass.order if streak.last_pass else None,
            )
            for streak in sorted(streaks, key=lambda streak: (streak.failed[0].order, streak.failed[0].identity))
        ),
        mended_by=mend.sha if mend else None,
        tests=tuple(sorted(map(_test_digest, tests))),
    )
    return FailedStretch(
        episode,
        failed,
        longest_streak=max(len(streak.failed) for streak in streaks),
        was_reverted=mend is not None and mend.reverts == first.sha,
        has_passed_again=mend is not None and all(map(timeline.has_passed, after)),
        has_passed_unchanged=all(
            streak.ended_by and streak.ended_by.sha == streak.failed[-1].sha for streak in streaks
        ),
    )


def episode_of(job: Job, base: str | None, episodes: Iterable[Episode], *, any_job: bool = False) -> Episode | None:
    """The episode that a trusted failure is part of, or that a pull request's base was in when its run began."""
    # A pull request's run has no place among the commits, so it is compared by the rest of the order: its start.
    skip = 0 if job.trusted else 1
    for episode in episodes:
        for streak in episode.streaks if episode.branch == base else ():
            has_begun = streak.first[skip:] <= job.order[skip:]
            has_begun |= job.pull in episode.earlier_pulls and is_after_last_pass(job, streak)
            has_ended = streak.end is not None and streak.end[skip:] < job.order[skip:]
            if has_begun and not has_ended and (any_job or streak.job == job.identity):
                return episode
    return None


def is_after_last_pass(job: Job, streak: Streak) -> bool:
    """Whether a pull request's run began after the branch last passed before this streak."""
    return streak.after is None or streak.after[1:] < job.order[1:]


def is_part_of(episode: Episode, failure: Failure | Cause) -> bool:
    """Whether this very test failed in the episode. One parameter that fails on a branch does not excuse the others."""
    return not (episode.tests and isinstance(failure, Failure)) or _test_digest(failure.test) in episode.tests


def _test_digest(test: str) -> str:
    return digest(test)[:12]


def base_of(job: Job, pulls: Mapping[int, Pull]) -> str | None:
    pull = pulls.get(job.pull or 0)
    return pull.base if pull else job.branch


def outages_in(timeline: Timeline, stretches: Sequence[FailedStretch]) -> list[Outage]:
    """The times in which an error struck unrelated runs, each within six hours of the one before."""
    # What a revert cures was in the code, such as a mistyped host name.
    reverted = [stretch.episode for stretch in stretches if stretch.was_reverted]
    bursts: list[list[Job]] = []
    for job in (failure.job for failure in timeline.failures):
        if episode_of(job, base_of(job, timeline.pulls), reverted):
            continue
        if bursts and job.finished_at - bursts[-1][-1].finished_at <= OUTAGE_WITHIN:
            bursts[-1].append(job)
        else:
            bursts.append([job])
    return [
        Outage(burst[0].finished_at, burst[-1].finished_at, _end_of_outage(burst, timeline))
        for burst in bursts
        if any(_are_unrelated_runs(one, other, timeline.pulls) for one, other in combinations(burst, 2))
    ]


def _are_unrelated_runs(one: Job, other: Job, pulls: Mapping[int, Pull]) -> bool:
    if one.finished_at + OUTAGE_WITHIN < other.finished_at or one.run_key == other.run_key:
        return False
    if one.pull is None or other.pull is None:
        return one.sha != other.sha
    if one.queued and other.queued:  # One may hold the other's commit.
        return False
    if one.pull in pulls and other.pull in pulls and are_stacked(pulls[one.pull], pulls[other.pull]):
        return False
    files = [set(pulls[number].files or ()) if number in pulls else set() for number in (one.pull, other.pull)]
    return one.author != other.author and files[0].isdisjoint(files[1])


def are_stacked(one: Pull, other: Pull) -> bool:
    """Whether one pull request is for the other's branch."""
    return one.base == other.head_branch != other.base or other.base == one.head_branch != one.base


def _end_of_outage(burst: Sequence[Job], timeline: Timeline) -> str | None:
    """The commit on which all of an outage's jobs had passed again.

    After six hours one job is enough, as some run seldom.
    """
    last, struck = burst[-1], {job.identity for job in burst}
    later = (
        (later_attempt for later_attempt in timeline.history_of(identity).attempts if later_attempt.ended > last.ended)
        for identity in struck
    )
    firsts = (next(filter(timeline.has_passed, attempts), None) for attempts in later)
    passes = sorted((attempt for attempt in firsts if attempt), key=lambda attempt: attempt.ended)
    if len(passes) == len(struck):
        return passes[-1].sha
    return passes[0].sha if passes and timeline.latest_at > last.finished_at + OUTAGE_WITHIN else None
