"""What shows that a failure is not the doing of the change under test."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from bot.facts import DAY
from bot.policy.case import Case

SHARED_WITHIN = 14 * DAY

_PROSE = re.compile(
    r"\.(md|markdown|rst|adoc|asciidoc)$|(^|/)(readme|licen[cs]e|notice|authors|changelog)(\.txt)?$", re.I
)
_ILLUSTRATION = re.compile(r"(^|/)(docs?|documentation)/.*\.(png|jpe?g|gif|svg|webp|pdf)$", re.I)
_TEST_INPUT = re.compile(r"(^|/)(tests?|__tests__|spec|fixtures|testdata|__snapshots__)/", re.I)


@dataclass(frozen=True, slots=True)
class Evidence:
    kind: Literal["trusted", "shared", "flagged", "retried", "rerun", "documentation", "configured"]
    independent: bool = False
    """The pull request's author could not have staged it."""
    other_pull: int | None = None


def is_documentation(paths: Iterable[str]) -> bool:
    verdicts = [(_PROSE.search(path) or _ILLUSTRATION.search(path)) and not _TEST_INPUT.search(path) for path in paths]
    return bool(verdicts) and all(verdicts)


def evidence_for(case: Case, open_always: bool) -> Evidence | None:
    """The strongest evidence. A run that is neither trusted nor a pull request's has none."""
    job, occurrence, pull = case.job, case.occurrence, case.pull
    if job.trusted:
        return Evidence("retried" if occurrence.is_retried_away else "trusted", independent=True)
    if pull is None:
        return None
    # A failure in a merge queue may come from the pull request that is ahead in it.
    for other in (each for each in case.alike if not each.queued):
        is_recent = abs(other.at - occurrence.at) <= SHARED_WITHIN
        if other.pull and other.author != job.author and is_recent:
            return Evidence("shared", independent=True, other_pull=other.pull)
    if occurrence.flagged_by:
        return Evidence("flagged", independent=occurrence.flagged_by != job.author)
    if occurrence.is_retried_away:
        return Evidence("retried")
    if case.passed_again:
        return Evidence("rerun")
    is_doctest = occurrence.failure is not None and is_documentation([occurrence.failure.file or ""])
    if pull.docs_only and pull.listed_sha == job.sha and not is_doctest:
        return Evidence("documentation")
    return Evidence("configured") if open_always else None
