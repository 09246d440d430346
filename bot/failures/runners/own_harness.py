"""A project's own harness, read by the patterns in its configuration."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from bot.failures.framing import without_stamps
from bot.failures.lines import Line, Window
from bot.failures.patterns import Pattern, compiled, pattern_problem
from bot.failures.runner import WATCHED, Groups, Runner, on
from bot.failures.runners.blocks import gist, indented


class _Verdict(NamedTuple):
    test: str
    error: str
    has_failed: bool


class OwnHarness(Runner):
    """Patterns have no hints, so it searches each block itself, and is then given the lines that it found."""

    name = "pattern"
    takes_any_count = True

    def __init__(self, patterns: Sequence[Pattern] = ()) -> None:
        super().__init__()
        sources = [(each.failed, True) for each in patterns] + [(each.passed, False) for each in patterns]
        self._expressions = [(_checked(source), has_failed) for source, has_failed in sources if source is not None]
        self._verdicts: dict[int, _Verdict] = {}
        """By the offset in the log at which their line starts."""

    def scan(self, window: Window, start: int, end: int) -> list[int]:
        """A position in each line of this block that a pattern matches. A line's first pattern decides."""
        raw = bytes(window.data[start:end]).replace(b"\r", b"\n")
        text = without_stamps(raw.decode(errors="replace")).encode()
        by_row: dict[int, _Verdict] = {}
        for expression, has_failed in self._expressions:
            row = counted = position = 0
            while position < len(text) and (match := expression.search(text, position)):
                row, counted = row + text.count(b"\n", counted, match.start()), match.start()
                groups = {name: (value or b"").decode(errors="replace") for name, value in match.groupdict().items()}
                if test := groups[b"test"].strip():
                    by_row.setdefault(row, _Verdict(test, groups.get(b"error", ""), has_failed))
                position = text.find(b"\n", match.end()) + 1 or len(text)
                window.effort += 1
        starts = list(accumulate((len(line) + 1 for line in raw.split(b"\n")), initial=start)) if by_row else []
        self._verdicts = {starts[row] + window.dropped: verdict for row, verdict in by_row.items()}
        return [starts[row] + 1 for row in by_row]

    @on("", hint=WATCHED)
    def verdict(self, line: Line, match: Groups) -> None:
        test, error, has_failed = self._verdicts[line.start]
        if has_failed:
            message = indented(line, 30)
            self.fail(line, test, error=error or gist(message), excerpt=[line, *message])
        else:
            self.saw(line, test, "passed")
            self.passed(test)


def _checked(source: str) -> Any:
    if problem := pattern_problem(source):
        raise ValueError(f"The pattern {source!r} {problem}.")
    return compiled(source)
