"""Errors outside any test, such as a dead fork or a package that does not build."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from bot.failures.drafts import MAX_ID
from bot.failures.error_signatures import signature
from bot.failures.excerpts import MAX_ERROR, excerpt_of, one_line
from bot.failures.lines import Line
from bot.failures.model import Cause

MAX_ERRORS = 50
TOO_MANY_ERRORS = f"more than {MAX_ERRORS} errors stand outside the tests; the rest are not listed"


class OutsideError(NamedTuple):
    line: Line
    error: str
    """What went wrong, in words that another error would not have. Empty if the output says only that something did."""
    scope: str = ""
    excerpt: Sequence[str] = ()

    def to_cause(self, step_line: Callable[[int], int | None]) -> Cause:
        error, number = one_line(self.error, MAX_ERROR), self.line.number
        excerpt = excerpt_of(self.excerpt or [self.line.text], error)
        return Cause(error, excerpt, number, step_line(number), scope=one_line(self.scope, MAX_ID))


def distinct_errors(errors: Iterable[Cause]) -> list[Cause]:
    """Each error once for each scope. One without a scope gives way to the same error with one."""
    by_signature: dict[str, dict[str, Cause]] = {}
    for error in errors:
        by_signature.setdefault(signature(error.error), {}).setdefault(error.scope, error)
    return [
        error for by_scope in by_signature.values() for scope, error in by_scope.items() if scope or len(by_scope) == 1
    ]
