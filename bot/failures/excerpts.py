"""Make log text fit to keep: printable, redacted and short."""

import textwrap
from collections.abc import Sequence
from functools import lru_cache

from bot.failures.framing import printable
from bot.failures.lazy_regex import regex
from bot.failures.redaction import redact

MAX_ERROR = 500
MAX_EXCERPT = 3000
MAX_EXCERPT_LINES = 30
_MAX_LINE = 300
_OPENING_LINES = 3
_LINES_AFTER_ERROR = 12
# Text is redacted before its last cut, with this much to spare, so that no cut leaves half of a secret.
_SPARE = 1000
_LINE_BREAK = regex(r"[\n\u2028\u2029]\s*")


def one_line(text: str, limit: int) -> str:
    return _clip(_safe_line(text[: limit + _SPARE]), limit)


@lru_cache(maxsize=64)  # A failure's fields repeat each other, and the words of its command those of the last.
def _safe_line(text: str) -> str:
    return _LINE_BREAK.sub(" ", redact(printable(text))).strip()


def excerpt_of(lines: Sequence[str], error: str = "") -> str:
    """The lines that show a failure: all if they are few, else the first ones and those around the error."""
    kept = [text for index, text in enumerate(lines) if text.strip() or (index and lines[index - 1].strip())]
    focus = _index_of(error, kept)
    if len(kept) > MAX_EXCERPT_LINES:
        end = min(len(kept), max(focus + _LINES_AFTER_ERROR, MAX_EXCERPT_LINES))
        start = end - MAX_EXCERPT_LINES
        kept = [*kept[:_OPENING_LINES], "…", *kept[start + _OPENING_LINES + 1 : end]] if start else kept[:end]
        focus -= start
    safe = redact(printable("\n".join(text[: _MAX_LINE + _SPARE] for text in kept)))
    kept = [_clip(text.rstrip(), _MAX_LINE) for text in textwrap.dedent(safe).split("\n")]
    while len(kept) > MAX_EXCERPT_LINES or sum(len(text) + 1 for text in kept) > MAX_EXCERPT:
        if len(kept) - 1 - focus >= focus:
            kept.pop()
        else:
            del kept[0]
            focus -= 1
    return "\n".join(kept).strip("\n")


def _index_of(error: str, lines: Sequence[str]) -> int:
    opening = error.strip().partition("\n")[0][:60].strip()
    return next((index for index, text in enumerate(lines) if opening in text), 0)


def _clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
