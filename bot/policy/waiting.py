"""Which changes to a thread can wait, so that a repository with much trouble gets few writes.

What waits is written a day later at the latest, together with whatever has come since.
"""

from collections.abc import Sequence

from bot.model.issues import Hit, Issue
from bot.model.times import DAY, HOUR
from bot.policy.verdicts import PullStatus

WAIT = DAY
FRESH_FOR = HOUR
"""People are likely to be looking at a thread for this long after its first result."""
FEW_HITS = 4
HITS_COUNTED_AT_ONCE = 10


def is_busy(hits: Sequence[Hit]) -> bool:
    """Whether an issue has had so many hits, for so long, that one more is no news."""
    return len(hits) > FEW_HITS and _span(hits) > FRESH_FOR


def are_routine(hits: Sequence[Hit]) -> bool:
    """Whether the hits that are due merely repeat an error that a busy issue has shown before."""
    shown = {hit.kind for hit in hits if hit.state != "due"}
    is_news = any(hit.excerpt or hit.reopens or hit.kind not in shown for hit in hits if hit.state == "due")
    return is_busy(hits) and not is_news


def belong_in_body(issue: Issue, due: Sequence[Hit]) -> bool:
    """Whether routine hits join the body of the bot's own issue, which notifies nobody. Each author has been told."""
    return issue.own and all(hit.pull for hit in due)


def have_waited_enough(due: Sequence[Hit]) -> bool:
    return _span(due) >= WAIT


def can_counts_wait(hits: Sequence[Hit]) -> bool:
    """Whether a record in which only the counts have changed is left as it is for now."""
    return is_busy(hits) or len(hits) > HITS_COUNTED_AT_ONCE


def can_comment_wait(status: PullStatus, advice_shown: str, latest_at: float) -> bool:
    """Whether a pull request's comment is about old results, and would give its author the same advice as before.

    `latest_at` is the end of the repository's newest job.
    """
    is_old = all(job.finished_at < latest_at - FRESH_FOR for job in status.failed)
    is_recent_text = latest_at - status.pull.told_at < WAIT
    return bool(status.failed) and is_old and is_recent_text and advice_shown == status.advice


def _span(hits: Sequence[Hit]) -> float:
    return max(hit.at for hit in hits) - min(hit.at for hit in hits)
