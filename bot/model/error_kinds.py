"""Kinds of error. One test can be flaky with one kind and have a real bug with another."""

import re
from dataclasses import dataclass
from functools import lru_cache

from bot.failures import Cause, Failure
from bot.failures.error_signatures import error_kind, is_distinctive, signature
from bot.model.fingerprints import digest

ERROR_LENGTH = 200
"""Only the start of an error is compared, since a hit keeps no more of it."""
LINES_MOVED = 5
"""An edit above a test moves its lines, mostly by no more than this."""

# Almost any bug can end in one of these, so the name alone says little. The empty name is an error of no known type.
_COMMON = re.compile(r"|assertion|panic|NullPointerException|Runtime(?:Error|Exception)|(?:IO|Execution)Exception")
# java.lang.AssertionError: , which a log prints and a report may leave out
_TYPE_PREFIX = re.compile(r"^(?:\w+(?:[.$]|::))*\w*(?:Error|Exception|Failure)\b:? *")
# ">       assert total == 42" of pytest, or "> 12 |   expect(total).toBe(42)" of Jest
_QUOTED_SOURCE = re.compile(r"^ *> +(?:\d+ \|)? *(\S.*)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class ErrorKind:
    """What tells one way of failing from another. A part that is None was not compared, or is not known."""

    name: str = ""
    """`assertion`, `timeout`, `crash`, an exception's type, or nothing."""
    message: str | None = None
    """For a common name: a digest of the message, with numbers, paths and ids masked."""
    place: str | None = None
    """For a message without words of its own, such as `expected 1 but was 2`: the line that failed.

    That is `line N`, or a digest of its source where the runner quotes it.
    """

    def has_message_of(self, other: "ErrorKind") -> bool:
        return self.name == other.name and _are_equal_or_unknown(self.message, other.message)

    def is_same_as(self, other: "ErrorKind") -> bool:
        return self.has_message_of(other) and (
            _are_equal_or_unknown(self.place, other.place) or _are_close(self.place, other.place)
        )


def kind_of(failure: Failure | Cause) -> ErrorKind:
    """The kind of a test's error. An error outside tests has its message in its fingerprint already."""
    if isinstance(failure, Cause):
        return ErrorKind(error_kind(failure.error))
    kind, needs_place = _parse_kind(failure.error)
    place = _failing_line(failure) if needs_place else None
    return ErrorKind(kind.name, kind.message, place) if place else kind


def kind_of_error(error: str) -> ErrorKind:
    """The kind of an error that is known without its traceback."""
    return _parse_kind(error)[0]


def kind_of_quote(error: str) -> ErrorKind:
    """The kind of an error that a person has quoted. People cut errors short, so a bare type stands for any message."""
    return kind_of_error(error) if _TYPE_PREFIX.sub("", error).strip() else ErrorKind(error_kind(error))


@lru_cache(maxsize=4096)  # A timeline asks this of each of a test's failures, and most have the same error.
def _parse_kind(error: str) -> tuple[ErrorKind, bool]:
    """The kind of an error, and whether the failing line is needed to tell the error from others."""
    name, first_line = error_kind(error), error[:ERROR_LENGTH].strip().partition("\n")[0]
    if not first_line or not _COMMON.fullmatch(name):
        return ErrorKind(name), False
    message = signature(_TYPE_PREFIX.sub("", first_line))[:80]
    return ErrorKind(name, digest(message)[:8]), not is_distinctive(first_line)


def _failing_line(failure: Failure) -> str | None:
    """The source of the line that failed, which outlasts edits above it, or else its number in the test's file."""
    if source := _QUOTED_SOURCE.search(failure.excerpt):
        return digest(source[1].strip())[:8]
    _, named, rest = failure.excerpt.partition(f"{failure.file.rpartition('/')[2]}:") if failure.file else ("", "", "")
    return f"line {number[0]}" if named and (number := re.match(r"\d{1,7}", rest)) else None


def _are_equal_or_unknown(one: str | None, other: str | None) -> bool:
    return one is None or other is None or one == other


def _are_close(one: str | None, other: str | None) -> bool:
    numbers = [int(found[1]) for place in (one, other) if (found := re.fullmatch(r"line (\d{1,7})", place or ""))]
    return len(numbers) == 2 and abs(numbers[0] - numbers[1]) <= LINES_MOVED
