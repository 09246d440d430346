"""Which flakes a team should see first, and what has changed this week."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from bot.model.issues import Issue
from bot.model.statuses import Status
from bot.model.times import DAY, HOUR
from bot.policy.quarantine import Quarantine

WEEK = 7 * DAY
EDITED_EVERY = HOUR


@dataclass(frozen=True, slots=True)
class Overview:
    ranked: Sequence[Status]
    new: Sequence[Status]
    fixed: Sequence[Status]
    back: Sequence[Status]
    quarantines: Sequence[tuple[int, Quarantine]] = ()
    """The quarantines with their issues' numbers, the oldest first."""
    today: date = date.min


def by_cost(statuses: Iterable[Status]) -> list[Status]:
    """Sort flakes, the costliest first.

    People's time counts most: the pull requests hit, then re-runs, then minutes of CI.
    """

    def cost(status: Status) -> tuple[float, ...]:
        counts = status.statistics
        return counts.pulls, counts.reruns, counts.minutes, status.failures, status.last_seen

    return sorted(statuses, key=cost, reverse=True)


def overview_of(statuses: Iterable[Status], issues: Mapping[int, Issue], now: float) -> Overview:
    """Sort the flakes into active, new, fixed and back.

    A flake is fixed once it is quiet, or its issue was closed after its last failure.
    """
    since, active, fixed = now - WEEK, [], []
    for flake in by_cost(status for status in statuses if status.evidence):
        issue = issues.get(flake.issue or 0)
        is_closed = issue is not None and not issue.is_open and issue.state_since > flake.last_seen
        fixed_at = issue.state_since if issue and is_closed else flake.quiet_since
        if fixed_at is None:
            active.append(flake)
        elif fixed_at >= since:
            fixed.append(flake)
    return Overview(
        ranked=active,
        new=[flake for flake in active if flake.first_seen >= since],
        fixed=fixed,
        back=[flake for flake in active if (flake.came_back_at or 0.0) >= since],
    )
