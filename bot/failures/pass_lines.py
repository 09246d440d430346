"""Take the lines of passed and skipped tests to their runners, by a shorter way than other lines go."""

from collections.abc import Mapping, Sequence

from bot.failures.lines import Line, Window
from bot.failures.runner import LineRule, Runner
from bot.failures.scanner import HintHit, Scanner

MAX_PASS_LINES = 20_000
"""How many lines of passed and skipped tests are read from one log. Of later tests the roster says nothing."""

NamedRule = tuple[str, LineRule]
"""A runner's name, and one of its rules."""


class PassHints:
    def __init__(self, rules: Sequence[NamedRule]) -> None:
        by_hint: dict[str, list[NamedRule]] = {}
        for name, rule in rules:
            for hint in rule.hints:
                by_hint.setdefault(hint, []).append((name, rule))
        self.rules = list(by_hint.values())
        """The rules, by the index of their hint."""
        self.scanner = Scanner([hint.encode() for hint in by_hint], by_ends=False)


class PassLines:
    """Reads such lines in the log's order, between the other lines, so that a runner knows its current file."""

    def __init__(self, window: Window, runners: Mapping[str, Runner], hints: PassHints | None) -> None:
        self._window, self._runners, self._hints = window, runners, hints
        self._hits: list[HintHit] = []
        """The hits in this block that are not read yet, the last first."""
        self._block = 0, 0
        self._lines_left = MAX_PASS_LINES

    @property
    def has_read_all(self) -> bool:
        return self._lines_left > 0

    def scan(self, start: int, end: int) -> None:
        self._block = start, end
        if self._hints and self.has_read_all:
            self._hits = sorted(self._hints.scanner.scan(self._window.data, start, end), reverse=True)

    def read_up_to(self, offset: int) -> None:
        """Read the lines of this block that end at or before this offset."""
        window, hits, (start, end) = self._window, self._hits, self._block
        if not (hits and self._hints):
            return
        effort, rules_by_hint = window.effort, self._hints.rules
        quoted_to = max(window.quoted_to.values(), default=0)
        while hits and hits[-1][0] <= offset + 1 and self._lines_left > 0:
            position, index = hits.pop()
            line_start = window.line_start(position - 1, start)
            start = window.line_end(position - 1, end)
            rules = rules_by_hint[index]
            while hits and hits[-1][0] <= start + 1:
                rules = rules + rules_by_hint[hits.pop()[1]]
            line = window.line(line_start, start, 0)
            window.effort = effort
            if (line.start >= quoted_to or not _is_quoted(line)) and not self._take(line, rules):
                untagged = line.untagged()
                if untagged and not self._take(untagged, rules) and (untagged := untagged.untagged()):
                    self._take(untagged, rules)
            # Passes have their own budget, which the lines around them count against, so that they hide no failure.
            self._lines_left -= 1 + (window.effort - effort) // 2
        window.effort = effort
        self._block = start, end

    def _take(self, line: Line, rules: Sequence[NamedRule]) -> bool:
        for name, rule in rules:
            if (match := rule.pattern.match(line.bare)) and rule.handler(self._runners[name], line, match) is not False:
                return True
        return False


def _is_quoted(line: Line) -> bool:
    return any(form.start < line.window.quoted_to.get(form.tags, 0) for form in line.forms())
