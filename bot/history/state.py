"""What kind of trouble it is: an outage, a breakage, a flake, or none of them yet. docs/states.md has the rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.history.chance import UNLIKELY, chance_of_passes, failure_rate
from bot.history.episodes import FailedStretch, always_failing, base_of, episode_of, failed_stretches, outages_in
from bot.history.signs import BROKEN_STREAK, CalledFlaky, gap_of, is_infrastructure, pairs_of_pulls, signs_in
from bot.history.timeline import FailedJob, Timeline
from bot.model.statuses import Assessment, Episode, Outage, State

EPISODES_KEPT = 20
LONGEST_FLAKY_STREAK = 7
"""A test that fails more often than this in a row is broken, whatever its rate."""
# How many earlier failures its overall rate is worth, when asking how often one failure brings the next.
_WEIGHT_OF_RATE = 2


@dataclass(frozen=True, slots=True)
class Findings:
    """An assessment, with the failures behind it that the statistics need too."""

    assessment: Assessment
    usual: Sequence[FailedJob]
    """The failures that tell how often the test flakes."""
    always: set[str]
    """The keys of the failures on code that failed every time."""


def assess(timeline: Timeline, called_flaky: CalledFlaky | None = None) -> Findings:
    """The state of one timeline. `called_flaky` is what its issue says. No clock is involved."""
    stretches, always = failed_stretches(timeline), always_failing(timeline)
    signs = signs_in(timeline, stretches, always, called_flaky)
    outages = outages_in(timeline, stretches) if is_infrastructure(timeline.found) else []
    episodes = [
        stretch.episode
        if _was_an_outage(stretch, outages)
        else _judge_breakage(stretch, stretches, timeline, always, is_flaky=bool(signs.evidence))
        for stretch in stretches
    ]
    usual = _usual_failures(timeline, [episode for episode in episodes if episode.is_breakage], always)
    is_outage = bool(outages) and outages[-1].mended_by is None
    assessment = Assessment(
        kind=timeline.kind,
        evidence=signs.evidence,
        episodes=tuple(episodes[-EPISODES_KEPT:]),
        outages=tuple(outages[-EPISODES_KEPT:]),
        failures=len(usual),
        runs=len(usual) + timeline.count_passes(timeline.failed_in),
        is_refuted=signs.is_refuted,
        is_failing=is_outage or any(not episode.is_over for episode in episodes),
    )
    return Findings(replace(assessment, state="outage" if is_outage else _state(assessment, timeline)), usual, always)


def _state(assessment: Assessment, timeline: Timeline) -> State:
    if assessment.breakage:
        return "broken"
    if not assessment.evidence:
        return "unproven"
    failures, passes = assessment.failures, timeline.passes_since
    return "quiet" if failures and chance_of_passes(failures, assessment.runs - passes, passes) < UNLIKELY else "flaky"


def _was_an_outage(stretch: FailedStretch, outages: Sequence[Outage]) -> bool:
    """Whether an outage that is over explains the stretch. Then no commit is to blame for it."""
    ended = [outage for outage in outages if outage.mended_by]
    is_within = all(any(outage.first <= job.finished_at <= outage.last for outage in ended) for job in stretch.failed)
    return is_within and not stretch.was_reverted


def _judge_breakage(
    stretch: FailedStretch, stretches: Sequence[FailedStretch], timeline: Timeline, always: set[str], is_flaky: bool
) -> Episode:
    """The stretch's episode, with `is_breakage` and `is_beyond_chance` filled in."""
    in_every_job = sum(job.key in always for job in stretch.failed)
    is_streak = stretch.longest_streak >= BROKEN_STREAK and not stretch.has_passed_unchanged
    if not (stretch.was_reverted or in_every_job or is_streak):
        return stretch.episode
    episode = replace(stretch.episode, earlier_pulls=_earlier_pulls(stretch, timeline))
    is_beyond_chance = stretch.was_reverted or stretch.longest_streak > LONGEST_FLAKY_STREAK
    if not is_beyond_chance:
        rate = _rate_apart_from(episode, timeline, always)
        again = max(rate, _rate_after_a_failure([other for other in stretches if other is not stretch], always, rate))
        is_beyond_chance = min(rate**in_every_job, rate * again ** (stretch.longest_streak - 1)) < UNLIKELY
    return replace(episode, is_breakage=is_beyond_chance or not is_flaky, is_beyond_chance=is_beyond_chance)


def _earlier_pulls(stretch: FailedStretch, timeline: Timeline) -> tuple[int, ...]:
    """The pull requests that failed just before the streak, if unrelated ones among them show that the base had it."""
    jobs = [failure.job for failure in timeline.standing if failure.job.pull]
    in_gap = [job for job in jobs if gap_of(job, base_of(job, timeline.pulls), [stretch])]
    is_shared = next(pairs_of_pulls(in_gap, timeline.pulls), None) is not None
    return tuple(sorted({job.pull for job in in_gap if job.pull})) if is_shared else ()


def _rate_apart_from(episode: Episode, timeline: Timeline, always: set[str]) -> float:
    others = _usual_failures(timeline, [episode], always)
    # It may have begun lately, and the passes from before that would make it seem too rare.
    since = timeline.failures[0].job.ended if len(others) > 1 else None
    return failure_rate(len(others), len(others) + timeline.count_passes(timeline.failed_in, since))


def _rate_after_a_failure(stretches: Sequence[FailedStretch], always: set[str], rate: float) -> float:
    """How often a failure on a trusted branch was followed by another. Many flakes come in bursts."""
    lengths = [
        stretch.longest_streak
        for stretch in stretches
        if stretch.has_passed_again and stretch.longest_streak <= LONGEST_FLAKY_STREAK
        if not (stretch.was_reverted or any(job.key in always for job in stretch.failed))
    ]
    return (sum(lengths) - len(lengths) + _WEIGHT_OF_RATE * rate) / (sum(lengths) + _WEIGHT_OF_RATE)


def _usual_failures(timeline: Timeline, breakages: Sequence[Episode], always: set[str]) -> list[FailedJob]:
    """The failures that tell how often a test flakes: none of a breakage, and none from before runs were counted."""
    return [
        failure
        for failure in timeline.failures
        if (job := failure.job).key not in always
        and not failure.was_broken
        and job.finished_at >= timeline.history_of(job.identity).counted_from
        and not (breakages and episode_of(job, base_of(job, timeline.pulls), breakages, any_job=True))
    ]
