"""A project's own harness, read by the patterns in its configuration."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from bot.failures.framing import without_stamps
from bot.failures.lines import Line, Window
from bot.failures.patterns import Pattern, compiled, pattern_problem
from bot.failures.required_words import ignores_case, required_words
from bot.failures.runner import WATCHED, Groups, Runner, on
from bot.failures.runners.blocks import gist, indented
from bot.failures.scanner import Scanner

_SAMPLE = 16 * 1024


class _Verdict(NamedTuple):
    test: str
    error: str
    has_failed: bool


class _Expression(NamedTuple):
    compiled: Any
    has_failed: bool
    choices: list[frozenset[bytes]]
    """Sets of words, in lower case. A line that matches holds a word of each."""


class OwnHarness(Runner):
    """Reads a project's own harness by its configured patterns.

    Patterns have no hints, so this reader searches each block itself, and is then given the lines that it found.
    """

    name = "pattern"
    takes_any_count = True

    def __init__(self, patterns: Sequence[Pattern] = ()) -> None:
        super().__init__()
        sources = [(own_pattern.failed, True) for own_pattern in patterns] + [
            (own_pattern.passed, False) for own_pattern in patterns
        ]
        self._expressions = [_expression(source, has_failed) for source, has_failed in sources if source is not None]
        self._words = tuple(sorted({word for own in self._expressions for choice in own.choices for word in choice}))
        self._verdicts: dict[int, _Verdict] = {}
        """The verdicts, by the offset in the log at which their line starts."""

    def scan(self, window: Window, start: int, end: int) -> list[int]:
        """A position in each line of this block that a pattern matches. A line's first pattern decides."""
        hits = _scanner(self._words).scan(window.data, start, end) if self._words else []
        present = {self._words[index] for _, index in hits}
        self._verdicts = {}
        for expression in self._expressions:
            if all(choice & present for choice in expression.choices):
                choices = [choice & present for choice in expression.choices]
                self._search(expression, _lines_with(choices, bytes(window.data[start:end])), window, start)
        return [offset - window.dropped + 1 for offset in self._verdicts]

    def _search(self, expression: _Expression, lines: dict[int, bytes], window: Window, start: int) -> None:
        """Clean these lines of the block at `start`, which come by their offsets in it, and note those that match."""
        text, offsets = without_stamps(b"\n".join(lines.values()).decode(errors="replace")).encode(), list(lines)
        row = counted = position = 0
        while position < len(text) and (match := expression.compiled.search(text, position)):
            row, counted = row + text.count(b"\n", counted, match.start()), match.start()
            groups = {name: (value or b"").decode(errors="replace") for name, value in match.groupdict().items()}
            if test := groups[b"test"].strip():
                verdict = _Verdict(test, groups.get(b"error", ""), expression.has_failed)
                self._verdicts.setdefault(window.dropped + start + offsets[row], verdict)
            position = text.find(b"\n", match.end()) + 1 or len(text)
            window.effort += 1

    @on("", hint=WATCHED)
    def verdict(self, line: Line, match: Groups) -> None:
        test, error, has_failed = self._verdicts[line.start]
        if has_failed:
            message = indented(line, 30)
            self.fail(line, test, error=error or gist(message), excerpt=[line, *message])
        else:
            self.saw(line, test, "passed")
            self.passed(test)


def _expression(source: str, has_failed: bool) -> _Expression:
    if problem := pattern_problem(source):
        raise ValueError(f"The pattern {source!r} {problem}.")
    # Only ASCII is searched for in any case.
    choices = [choice for choice in required_words(source) if "".join(choice).isascii() or not ignores_case(source)]
    encoded = [frozenset(word.encode(errors="replace").lower() for word in choice) for choice in choices]
    return _Expression(compiled(source), has_failed, encoded)


@lru_cache(maxsize=64)
def _scanner(words: tuple[bytes, ...]) -> Scanner:
    return Scanner([re.escape(word) for word in words], by_ends=False, first_only=True)


def _lines_with(choices: Sequence[frozenset[bytes]], block: bytes) -> dict[int, bytes]:
    """The lines that hold a word of the rarest of these sets, by their offsets. Without a set, every line."""
    block = block.replace(b"\r", b"\n")
    lower, lines = block.lower(), {}
    sample = lower[:_SAMPLE]
    rarest = min(choices, key=lambda choice: (sum(map(sample.count, choice)), -min(map(len, choice))), default=[b""])
    for word in rarest:
        end = -1
        while (found := lower.find(word, end + 1)) >= 0:
            start = lower.rfind(b"\n", 0, found) + 1
            end = lower.find(b"\n", found) % (len(lower) + 1)
            lines[start] = block[start:end]
    return lines
