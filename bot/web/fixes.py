"""What became of the fix for a flake, and what that means for its place in a list."""

from typing import Literal, get_args

from bot.model.statuses import Status
from bot.policy.own_issues import passes_to_show_a_fix
from bot.store.failure_counts import FlakeSummary

Fix = Literal["closed", "failed"]
FIXES: tuple[Fix, ...] = get_args(Fix)


def fix_of(flake: FlakeSummary) -> Fix | None:
    """`closed` while nothing speaks against the closing of its issue, and `failed` once it has come back."""
    closing, came_back_at = flake.closing, flake.came_back_at
    if closing is None:
        return "failed" if came_back_at else None
    if came_back_at and came_back_at >= closing.at:
        return "failed"
    # A branch that lacks the fix goes on failing, which says nothing against the fix.
    is_fixed = closing.reason in (None, "completed")
    return "closed" if is_fixed or flake.last_failed_at <= closing.at else None


def tier_of(flake: FlakeSummary) -> int:
    """0 for what is left to fix, 1 for a closed flake that has failed since on older code, 2 for one that has not."""
    if flake.closing is None or fix_of(flake) != "closed":
        return 0
    return 1 if flake.last_failed_at > flake.closing.at else 2


def passes_still_needed(status: Status) -> int | None:
    """How many more passes a log has to name to show a fix. None for what does not fail at a rate."""
    counts = status.statistics
    has_rate = status.listed and status.state not in ("broken", "outage")
    needed = passes_to_show_a_fix(status, counts.passes_since) if has_rate else None
    return None if needed is None else max(0, needed - counts.seen_passes_since)
