"""What helps to fix a flake: where it fails, since when, with what else, and what it has cost.

Each answer is given only where chance explains it less than once in 1,000. docs/fixing.md has the methods.
"""

import bisect
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from bot.history.attempts import later_attempts
from bot.history.chance import UNLIKELY, chance_all_among, chance_of_at_least, log_beta, passes_needed
from bot.history.state import Findings
from bot.history.timeline import FailedJob, Timeline
from bot.model.jobs import Attempt
from bot.model.statuses import Assessment, CoFailure, JobRate, Onset, Statistics
from bot.model.times import DAY, day_of

FEWEST_FAILURES = 3
"""The fewest failures in which a pattern can be told from chance."""
SEEDS_KEPT = 50
# The prior and the threshold of LUCI Analysis' change points.
_PRIOR_FAILURES, _PRIOR_PASSES = 0.3, 0.5
_LIKELIHOOD_RATIO = 10_000
_ONSET_CERTAINTY = 0.99


@dataclass(frozen=True, slots=True)
class Neighbour:
    """Another test that has failed in some of the same job attempts."""

    fingerprint: str
    jobs: frozenset[str]
    """The keys of those attempts."""
    failures_by_job: Mapping[str, int]
    """All of its failures between the first and the last of the flake at hand, by job identity."""


def shows_patterns(findings: Findings) -> bool:
    """Whether patterns are looked for. Only a flake has them, since a breakage has its own range and jobs."""
    return bool(findings.assessment.evidence) and len(findings.usual) >= FEWEST_FAILURES


def statistics_of(
    timeline: Timeline, findings: Findings, default_branch: str, neighbours: Sequence[Neighbour] = ()
) -> Statistics:
    patterned = findings.usual if shows_patterns(findings) else []
    counted = findings.usual if findings.assessment.is_flaky else timeline.failures
    red = [failure.job for failure in counted if not failure.job.passed]
    runs = _runs_while_failing(timeline) if patterned else {}
    return Statistics(
        by_job=_by_job(timeline, counted),
        only_on=_only_on(timeline, patterned, runs) if patterned else None,
        began=_onset(timeline, patterned, default_branch) if patterned else None,
        fails_with=_fails_with(patterned, neighbours, runs),
        seeds=tuple(dict.fromkeys(failure.seed for failure in reversed(timeline.failures) if failure.seed))[
            :SEEDS_KEPT
        ],
        runs_since_first=len(findings.usual)
        + timeline.count_passes(timeline.failed_in, timeline.failures[0].job.ended),
        passes_since=timeline.passes_since,
        seen_passes_since=timeline.count_passes(timeline.failed_in, timeline.failures[-1].job.ended, seen_only=True),
        is_skipped=timeline.is_skipped,
        pulls=len({job.pull for job in red if job.pull}),
        pulls_left_out=_pulls_left_out(timeline, counted),
        reruns=sum(bool(later_attempts(job, timeline.attempts_on(job.sha))) for job in red),
        minutes=round(sum(job.seconds for job in red) / 60),
    )


def quiet_since(timeline: Timeline, assessment: Assessment) -> float:
    """The start of the day on which a quiet flake had passed often enough to be called so."""
    passes, last = timeline.passes_since, timeline.failures[-1].job.finished_at
    to_spare = passes - passes_needed(assessment.failures, assessment.runs - passes, UNLIKELY)

    def was_quiet_after(day: int) -> bool:
        return timeline.count_passes(timeline.failed_in, ((day + 1) * DAY - 1, 0)) <= to_spare

    days = range(day_of(last), day_of(timeline.latest_at) + 1)
    return (days.start + bisect.bisect(days, False, key=was_quiet_after)) * DAY


def _pulls_left_out(timeline: Timeline, counted: Sequence[FailedJob]) -> tuple[float, ...]:
    last_failed = {failure.job.pull: failure.job.finished_at for failure in timeline.failures if not failure.is_pruned}
    hit = {failure.job.pull for failure in counted}
    return tuple(at for pull, at in last_failed.items() if pull and pull not in hit)


def _by_job(timeline: Timeline, failures: Sequence[FailedJob]) -> tuple[JobRate, ...]:
    failed = Counter(failure.job.identity for failure in failures)
    rates = (
        JobRate(_name_of(identity, timeline), failed[identity], failed[identity] + timeline.count_passes([identity]))
        for identity in timeline.runs_in
    )
    return tuple(sorted((rate for rate in rates if rate.runs), key=lambda rate: (-rate.failures, rate.name)))


def _name_of(identity: str, timeline: Timeline) -> str:
    if job := timeline.jobs.get(identity):
        return job.name
    return next(
        failure.job.name
        for failure in (*timeline.failures, *timeline.other_failures)
        if failure.job.identity == identity
    )


def _vote(attempt: Attempt) -> tuple[int | str, str]:
    """The key under which attempts count once: a pull request or a commit, in one job.

    Otherwise one change's own bug would pass for a pattern.
    """
    return attempt.pull or attempt.sha, attempt.identity


def _runs_while_failing(timeline: Timeline) -> dict[str, int]:
    """Each job's runs of the test on the days from its first failure to its last.

    A job that did not run then could not have failed.
    """
    failed = Counter(failure.job.identity for failure in timeline.failures)
    first, last = (day_of(timeline.failures[index].job.finished_at) for index in (0, -1))
    before, after = (first * DAY - 1, 0), ((last + 1) * DAY - 1, 0)
    return {
        identity: failed[identity]
        + timeline.count_passes([identity], before)
        - timeline.count_passes([identity], after)
        for identity in timeline.runs_in
    }


def _only_on(timeline: Timeline, failures: Sequence[FailedJob], runs: Mapping[str, int]) -> tuple[str, ...] | None:
    runs = {identity: count for identity, count in runs.items() if count > 0}
    failed_in = {failure.job.identity for failure in failures}
    if not failed_in < runs.keys():
        return None
    among = sum(runs[identity] for identity in failed_in)
    votes = min(among, len({_vote(failure.job) for failure in failures}))
    # Any other set of as many jobs would have looked just as striking.
    chance = chance_all_among(votes, among, sum(runs.values())) * math.comb(len(runs), len(failed_in))
    return tuple(sorted(_name_of(identity, timeline) for identity in failed_in)) if chance < UNLIKELY else None


def _fails_with(
    failures: Sequence[FailedJob], neighbours: Sequence[Neighbour], runs: Mapping[str, int]
) -> tuple[CoFailure, ...]:
    partners = []
    for other in neighbours:
        times = len({_vote(failure.job) for failure in failures if failure.job.key in other.jobs})
        rates = {job: count / max(count, runs.get(job, 0)) for job, count in other.failures_by_job.items()}
        expected = sum(rates.get(failure.job.identity, 0.0) for failure in failures)
        if times >= FEWEST_FAILURES and chance_of_at_least(times, expected) * len(neighbours) < UNLIKELY:
            partners.append(CoFailure(other.fingerprint, times))
    return tuple(sorted(partners, key=lambda other: (-other.times, other.fingerprint)))


@dataclass(slots=True)
class CommitCount:
    sha: str
    first_run_at: float
    failures: int = 0
    runs: int = 0


def along_commits(timeline: Timeline, failures: Sequence[FailedJob], branch: str) -> list[CommitCount]:
    """Failures and runs for each commit of the branch, in order.

    A pull request is tested merged with its base, so its run counts for the base's commit at that time.
    """
    failed = {failure.job.key for failure in failures}
    identities = {failure.job.identity for failure in failures}
    attempts = (attempt for identity in identities for attempt in timeline.history_of(identity).attempts)
    in_order = sorted(
        (result for result in attempts if result.key in failed or timeline.has_passed(result)),
        key=lambda result: result.order,
    )
    first_runs: dict[str, Attempt] = {}
    for attempt in in_order:
        if attempt.trusted and attempt.branch == branch:
            first_runs.setdefault(attempt.sha, attempt)
    counts = {sha: CommitCount(sha, first.started_at or first.finished_at) for sha, first in first_runs.items()}
    starts = sorted((attempt.order[1:3], sha) for sha, attempt in first_runs.items())
    votes: set[tuple[int | str, str]] = set()
    for attempt in in_order:
        sha = attempt.sha if attempt.trusted and attempt.branch == branch else None
        pull = timeline.pulls.get(attempt.pull or 0)
        if attempt.pull and (pull is None or pull.base == branch):
            before = bisect.bisect(starts, (attempt.order[1:3], ""))
            sha = starts[before - 1][1] if before else None
        if sha and _vote(attempt) not in votes:
            votes.add(_vote(attempt))
            counts[sha].failures += attempt.key in failed
            counts[sha].runs += 1
    return list(counts.values())


def _onset(timeline: Timeline, failures: Sequence[FailedJob], branch: str) -> Onset | None:
    """The narrowest range of commits that holds the rise of its rate with 99% probability."""
    commits = along_commits(timeline, failures, branch)
    all_runs = sum(commit.runs for commit in commits)
    # The passes after a fix would hide the rise, so the search ends at the last failure. The counts go on to today.
    while commits and not commits[-1].failures:
        commits.pop()
    failed = list(accumulate((commit.failures for commit in commits), initial=0))
    runs = list(accumulate((commit.runs for commit in commits), initial=0))
    unchanged = _log_likelihood(failed[-1], runs[-1])
    # For each commit but the first: how much likelier the results are if the rate rose there.
    ratios = [
        _log_likelihood(failed[n], runs[n]) + _log_likelihood(failed[-1] - failed[n], runs[-1] - runs[n]) - unchanged
        if failed[n] * runs[-1] < failed[-1] * runs[n]
        else -math.inf
        for n in range(1, len(commits))
    ]
    if not ratios or (best := max(ratios)) < math.log(_LIKELIHOOD_RATIO):
        return None
    first, last = _narrowest([math.exp(ratio - best) for ratio in ratios])
    split = ratios.index(best) + 1
    return Onset(
        after=commits[first].sha,
        by=commits[last + 1].sha,
        after_at=commits[first].first_run_at,
        by_at=commits[last + 1].first_run_at,
        failures_before=failed[split],
        runs_before=runs[split],
        failures_since=failed[-1] - failed[split],
        runs_since=all_runs - runs[split],
    )


def _log_likelihood(failures: int, runs: int) -> float:
    prior = log_beta(_PRIOR_FAILURES, _PRIOR_PASSES)
    return log_beta(_PRIOR_FAILURES + failures, _PRIOR_PASSES + runs - failures) - prior


def _narrowest(weights: Sequence[float]) -> tuple[int, int]:
    """The first and the last index of the shortest stretch that holds 99% of the weight."""
    sums = list(accumulate(weights, initial=0.0))
    ends = [(start, bisect.bisect_left(sums, at + _ONSET_CERTAINTY * sums[-1])) for start, at in enumerate(sums)]
    start, end = min((pair for pair in ends if pair[1] < len(sums)), key=lambda pair: pair[1] - pair[0])
    return start, end - 1
