"""Where on an issue its new hits go, and what its record says."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bot.config import Config
from bot.facts import DAY, Comment, Hit, Issue
from bot.failures.errors import signature
from bot.policy.case import BROKEN_STREAK

CHANCE_TO_CLOSE = 0.01


@dataclass(frozen=True, slots=True)
class Record:
    hits: int
    pulls: Sequence[int]
    jobs: Sequence[tuple[str, int]]
    errors: Sequence[tuple[str, int]]
    first: float
    last: float
    broken: Hit | None
    """The latest trusted hit, while its streak is unbroken."""


def placement(
    issue: Issue, hits: Sequence[Hit], own_comments: Sequence[Comment], config: Config, now: float
) -> Literal["comment", "edit", "silent"]:
    """Whether the hits that are due get a new comment, join the bot's latest text, or are only counted."""
    if issue.muted or issue.locked:
        return "silent"
    due = [hit for hit in hits if hit.state == "due"]
    shown_commits = {hit.sha for hit in hits if hit.state != "due"}
    is_news = any(hit.reopened or hit.sha not in shown_commits for hit in due)
    today = sum(comment.created_at > now - DAY for comment in own_comments)
    may_comment = not issue.full and today < config.issues.comments_per_day
    has_text = issue.own or bool(own_comments)
    if may_comment and (is_news or not has_text):
        return "comment"
    return "edit" if has_text else "silent"


def streaks(hits: Sequence[Hit]) -> list[Hit]:
    """Each job's newest trusted hit, where that ends a run of failures long enough to tell. The longest first."""
    latest = {hit.slot: hit for hit in sorted(hits, key=lambda hit: (hit.at, hit.streak)) if hit.trusted}
    return sorted((hit for hit in latest.values() if hit.streak >= BROKEN_STREAK), key=lambda hit: -hit.streak)


def record_of(hits: Sequence[Hit], broken: Hit | None) -> Record:
    errors = Counter(hit.error for hit in hits if hit.error)
    examples: dict[str, str] = {}
    distinct: Counter[str] = Counter()
    for error, count in errors.items():
        distinct[examples.setdefault(signature(error), error)] += count
    return Record(
        hits=len(hits),
        pulls=list(dict.fromkeys(hit.pull for hit in reversed(hits) if hit.pull)),
        jobs=Counter(hit.job_name for hit in hits).most_common(),
        errors=distinct.most_common(),
        first=hits[0].at,
        last=hits[-1].at,
        broken=broken,
    )


def chance_of_passes(failures: int, runs: int, passes: int) -> float:
    """How likely this many passes in a row are if nothing was fixed, after `failures` in `runs`.

    It averages over every failure rate that the history allows (a Beta posterior from a flat prior), so a short
    history asks for more passes than its bare rate would.
    """
    runs = max(runs, failures)
    chance = 1.0
    for n in range(failures + 1):
        chance *= (runs - failures + 1 + n) / (runs - failures + 1 + n + passes)
    return chance


def looks_fixed(failures: int, runs: int, passes: int) -> bool:
    return passes > 1 and chance_of_passes(failures, runs, passes) < CHANCE_TO_CLOSE
