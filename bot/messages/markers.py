"""The hidden marker that ends each of the bot's texts. With them, GitHub holds what a lost database held.

This is a stored format: fields may be added, and none may change its meaning.
"""

import re
from dataclasses import replace
from typing import Literal

import msgspec

from bot.facts import Correction, Hit, Issue, digest
from bot.failures import Cause, Failure
from bot.policy.quarantine import Quarantine

VERSION = 1
_MARKER = re.compile(rf"<!-- samehere:{VERSION} (\{{[^<>\n]*\}}) -->")
_REQUIRED = {"issue", "at", "same", "error", "test", "name", "family", "runner", "tests"}


class Marker(msgspec.Struct, frozen=True, omit_defaults=True):
    kind: Literal["issue", "hits", "pull", "reply"]
    subject: str | None = None
    failure: Failure | None = None
    cause: Cause | None = None
    title: str = ""
    """Digests of the title and the record as the bot wrote them, which tell whether a person has changed them."""
    record: str = ""
    hits: tuple[Hit, ...] = ()
    corrections: tuple[Correction, ...] = ()
    answers: str = ""
    """What a reply is a reply to."""
    quarantine: Quarantine | None = None


def remembered(hit: Hit) -> Hit:
    """A hit as a marker keeps it: without what the visible text already says."""
    return replace(hit, issue=0, url="", excerpt="", reason="", error=hit.error if hit.excerpt else "", state="settled")


def marked(text: str, marker: Marker) -> str:
    return f"{text}\n\n{_spelt(marker)}"


def before_marker(text: str) -> str:
    return text.partition(f"<!-- samehere:{VERSION}")[0].rstrip()


def marker_in(text: str) -> Marker | None:
    """Only to be trusted in a text whose author is the bot."""
    found = _last_in(text)
    try:
        return msgspec.json.decode(found[1], type=Marker) if found else None
    except msgspec.DecodeError:
        return None


def as_own(issue: Issue, marker: Marker) -> Issue:
    """The issue with what its marker says of it."""
    retitled = digest(issue.title) != marker.title
    return replace(
        issue,
        own=True,
        subject=marker.subject,
        failure=marker.failure,
        cause=marker.cause,
        first_job=marker.hits[0].job if marker.hits else None,
        retitled=retitled,
        touched=issue.touched or retitled,
    )


def continued(text: str, addition: str, marker: Marker) -> str:
    """The text with more put before its marker, and that marker replaced."""
    found = _last_in(text)
    assert found is not None
    return marked(text[: found.start()].rstrip() + addition, marker) + text[found.end() :]


def _last_in(text: str) -> re.Match[str] | None:
    return next(reversed(list(_MARKER.finditer(text))), None)


def _spelt(marker: Marker) -> str:
    fields = _without_blanks(msgspec.to_builtins(marker))
    encoded = msgspec.json.encode(fields).decode().replace("<", r"\u003c").replace(">", r"\u003e")
    return f"<!-- samehere:{VERSION} {encoded} -->"


def _without_blanks(value: object) -> object:
    """Leaves out what decoding fills in again, since the marker counts towards GitHub's size limit."""
    if isinstance(value, dict):
        return {key: _without_blanks(item) for key, item in value.items() if item or key in _REQUIRED}
    if isinstance(value, list | tuple):
        return [_without_blanks(item) for item in value]
    return value
