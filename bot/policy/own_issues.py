"""How the bot's own issues follow the state of their test: corrected, closed as mended or fixed, and reopened."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.config import Config
from bot.failures import Cause, Failure
from bot.history.chance import DOUBTFUL, passes_needed
from bot.history.signs import is_infrastructure
from bot.model.issues import Issue, Topic, is_dry_run_issue
from bot.model.jobs import is_outside_tests
from bot.model.statuses import Assessment, Episode, Status
from bot.model.times import DAY, HOUR
from bot.policy.labels import spelt_as
from bot.policy.matches import was_closed_by_the_bot

JOBS_GONE = "gone"
"""A reason for closing an issue: its jobs no longer run."""
REFUTED = "refuted"
"""A reason for closing an issue: later results have shown that its test is no flake."""
FEWEST_PASSES = 2
TWINS_WITHIN = HOUR


@dataclass(frozen=True, slots=True)
class WantedIssue:
    """What one of the bot's issues should say, and whether it should be open."""

    topic: Topic
    closed_for: str | None = None
    """Why the issue should be closed, or None if it should be open."""

    @property
    def is_merged(self) -> bool:
        """Whether it is closed in favour of its breakage's issue."""
        return (self.closed_for or "").startswith("#")


def is_quarantined(issue: Issue, config: Config) -> bool:
    return spelt_as(config.labels.quarantine, issue.labels) is not None


def closed_recently(issue: Issue, config: Config, now: float) -> bool:
    return now - issue.state_since <= config.issues.reopen_within_days * DAY


def can_reopen(issue: Issue, config: Config, now: float) -> bool:
    return closed_recently(issue, config, now) and not issue.locked


def labels_of(topic: Topic, failure: Failure | Cause, config: Config) -> tuple[str, ...]:
    if topic == "broken":
        return config.labels.broken
    return config.labels.infrastructure if is_infrastructure(failure) else config.labels.flaky


def corrected_labels(issue: Issue, given: Sequence[str], wanted: Sequence[str]) -> list[str] | None:
    """The issue's labels with `wanted` in place of those that the bot gave it.

    None if a person has removed one of those.
    """
    if not all(spelt_as(label, issue.labels) for label in given):
        return None
    kept = [label for label in issue.labels if not spelt_as(label, given)]
    return [*kept, *(label for label in wanted if not spelt_as(label, kept))]


def breakage_to_take(issue: Issue, status: Status) -> str | None:
    """The key of the status's breakage, if its issue can become the issue of all that this breakage strikes."""
    breakage = status.breakage if status.state == "broken" and not status.evidence else None
    is_for_it = issue.fingerprint in status.fingerprints
    return breakage.key if breakage and is_for_it and (issue.is_open or was_closed_by_the_bot(issue)) else None


def issue_update(
    issue: Issue, statuses: Sequence[Status], reported_in: Issue | None, config: Config, now: float
) -> WantedIssue | None:
    """What the issue should say instead, if anything.

    `statuses` are those on it, and the first is the most pressing one of the test that it was opened for.
    `reported_in` is the issue of that one's present breakage.
    """
    if issue.topic is None or not (issue.is_open or was_closed_by_the_bot(issue)):
        return None
    wanted = _wanted_issue(issue, statuses, reported_in)
    if wanted is None:
        return None
    if wanted.closed_for is None and not issue.is_open:
        return wanted if can_reopen(issue, config, now) and statuses[0].state != "quiet" else None
    # A person who reopens what the bot closed has the last word, until it breaks and is mended again.
    if wanted.closed_for is not None and (not issue.is_open or issue.closed_for == wanted.closed_for):
        return None
    return wanted if wanted.closed_for or wanted.topic != issue.topic else None


def _wanted_issue(issue: Issue, statuses: Sequence[Status], reported_in: Issue | None) -> WantedIssue | None:
    first = statuses[0]
    episodes = [
        episode for status in statuses if status.fingerprint == first.fingerprint for episode in status.episodes
    ]
    if first.state == "outage":
        return WantedIssue("outage")
    if reported_in and reported_in.number != issue.number and not first.evidence:
        return WantedIssue("broken", closed_for=f"#{reported_in.number}")
    if first.breakage and _may_be_a_burst(first, first.breakage) and not (issue.is_open and issue.topic == "broken"):
        return WantedIssue("flaky")
    its_breakage = [episode for status in statuses for episode in status.episodes if episode.key == issue.breakage]
    if first.breakage or any(episode.is_breakage and not episode.is_over for episode in its_breakage):
        return WantedIssue("broken")
    # A revert can show that what seemed an outage was a breakage.
    if issue.topic == "outage" and (first.outages or not any(episode.is_breakage for episode in first.episodes)):
        return WantedIssue("outage", first.outages[-1].mended_by) if first.outages else None
    last = max(episodes, key=lambda episode: episode.streaks[0].first, default=None)
    is_flake = first.is_flaky or (last and not last.is_breakage and not is_outside_tests(first.found))
    if is_flake or any(status.is_flaky for status in statuses if issue.topic == "flaky"):
        return WantedIssue("flaky")
    if last is None:
        is_refuted = first.is_refuted and not issue.touched and all(status.state == "unproven" for status in statuses)
        return WantedIssue("flaky", REFUTED) if is_refuted else None
    if not last.is_over:
        return None
    ended = [episode for episode in (last, *its_breakage) if episode.is_over]
    return WantedIssue("broken", max(ended, key=_end).mended_by or JOBS_GONE)


def _may_be_a_burst(status: Status, breakage: Episode) -> bool:
    """Whether a test that has come and gone before may merely have failed twice in a row.

    Its issue then keeps the title of a flake until the streak is beyond chance, so that the title does not flip.
    """
    return status.failure is not None and len(status.episodes) > 1 and not breakage.is_beyond_chance


def _end(episode: Episode) -> tuple[float, ...]:
    return max(streak.end or () for streak in episode.streaks)


def original_of(issue: Issue, same_test: Sequence[Issue]) -> Issue | None:
    """The older open issue that this one doubles, if the bot opened both at about the same time."""
    older = (other for other in same_test if other.is_open and 0 < other.number < issue.number)
    twins = (other for other in older if abs(other.created_at - issue.created_at) <= TWINS_WITHIN)
    return next(twins, None) if issue.is_open and not issue.touched and issue.state_reason is None else None


def may_close_as_fixed(issue: Issue | None, config: Config) -> bool:
    """Whether the bot may close this issue once its test has passed enough. A quarantine has to be lifted first."""
    if issue is None or not config.issues.close_when_fixed or is_dry_run_issue(issue.number):
        return False
    return issue.topic == "flaky" and issue.is_open and not is_quarantined(issue, config)


def passes_to_show_a_fix(state: Assessment, passes_since: int) -> int | None:
    """How many passes in a row are under 1% likely if it still flakes. None while its rate is unknown."""
    if not state.failures:
        return None
    return max(FEWEST_PASSES, passes_needed(state.failures, state.runs - passes_since, DOUBTFUL))
