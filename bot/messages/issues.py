"""The issues that the bot opens, and the hits that it adds to any issue."""

import re
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from bot.facts import Hit, digest
from bot.failures import Cause, Failure
from bot.messages.markdown import TEXT_LIMIT, render, shortened
from bot.messages.markers import Marker, continued, marked, marker_in, remembered
from bot.policy.threads import Record, record_of
from bot.policy.triage import Open

TITLE_LIMIT = 250
HITS_PER_WRITE = 25
EXCERPTS_PER_WRITE = 3
_RECORD = re.compile(r"(?<=<!-- samehere:record -->)(.*?)(?=<!-- /samehere:record -->)", re.DOTALL)


def new_issue(action: Open, hits: Sequence[Hit], quote: bool, owners: Sequence[str]) -> tuple[str, str]:
    """The title and the body. The first hit is the action's own, and the others are earlier ones."""
    case = action.cases[0]
    failure, cause = case.occurrence.failure, case.occurrence.cause
    if failure:
        title = f"Flaky test: {failure.family}"
    else:
        title = case.occurrence.found.error if quote else f"Many tests fail with one error in {case.job.name}"
    title = shortened(" ".join(title.split()), TITLE_LIMIT)
    record = _record_text(record_of(sorted(hits, key=lambda hit: hit.at), None))
    body = render("issue", action=action, case=case, hits=hits, quote=quote, owners=owners, record=record)
    error = case.occurrence.found.error if quote else ""
    marker = Marker(
        "issue",
        subject=case.occurrence.subject,
        failure=_essentials(failure, error) if failure else None,
        cause=Cause(error) if cause and error else None,
        title=digest(title),
        record=_record_digest(record),
        hits=tuple(map(remembered, hits)),
    )
    return title, marked(body, marker)


def same_here(hits: Sequence[Hit]) -> str:
    text = render("same_here", hits=_with_few_excerpts(hits))
    return marked(text, Marker("hits", hits=tuple(map(remembered, hits))))


def with_hits(text: str, hits: Sequence[Hit]) -> str | None:
    """One of the bot's texts with more hits in it; None if it is full, or a person has removed its marker."""
    marker = marker_in(text)
    if marker is None:
        return None
    lines = render("more_hits", hits=_with_few_excerpts(hits))
    last_line = text[: text.rindex("<!-- samehere:")].rstrip().rpartition("\n")[2]
    longer = msgspec.structs.replace(marker, hits=(*marker.hits, *map(remembered, hits)))
    text = continued(text, ("\n" if last_line.startswith("- ") else "\n\n") + lines, longer)
    return text if len(text) <= TEXT_LIMIT else None


def with_record(body: str, record: Record | None) -> str:
    """The body with its record brought up to date, unless a person has changed or removed that."""
    marker, found = marker_in(body), _RECORD.search(body)
    if record is None or marker is None or found is None or _record_digest(found[0]) != marker.record:
        return body
    text = _record_text(record)
    if _record_digest(text) == marker.record:
        return body
    body = f"{body[: found.start()]}\n{text}\n{body[found.end() :]}"
    return continued(body, "", msgspec.structs.replace(marker, record=_record_digest(text)))


def closing_as_fixed(failures: int, runs: int, passes: int, answers: str) -> str:
    return marked(render("fixed", failures=failures, runs=runs, passes=passes), Marker("reply", answers=answers))


def _essentials(failure: Failure, error: str) -> Failure:
    return Failure(failure.test, failure.name, failure.family, failure.runner, error=error, file=failure.file)


def _record_text(record: Record) -> str:
    return render("record", record=record)


def _record_digest(text: str) -> str:
    # GitHub's editor saves with other line ends.
    return digest(" ".join(text.split()))


def _with_few_excerpts(hits: Sequence[Hit]) -> list[Hit]:
    shown = [hit.job for hit in hits if hit.excerpt][:EXCERPTS_PER_WRITE]
    return [hit if hit.job in shown else replace(hit, excerpt="") for hit in hits]
