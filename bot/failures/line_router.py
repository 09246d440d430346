"""Take each interesting line of a block to the rules that asked for it."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache
from itertools import groupby
from operator import itemgetter

from bot.failures.drafts import TOO_MANY
from bot.failures.job_log import JobLog
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line, Window
from bot.failures.pass_lines import PassHints, PassLines
from bot.failures.patterns import Pattern
from bot.failures.runner import WATCHED, LineRule, Runner
from bot.failures.runners import discover
from bot.failures.runners.own_harness import OwnHarness
from bot.failures.scanner import HintHit, Scanner
from bot.failures.signs import Signs

MAX_EFFORT = 1_000_000
"""Roughly the number of lines that one log may have Python look at."""
TOO_BUSY = "the log has too many lines that look like failures; only its start and its end were read"
_RULES_PER_EFFORT = 8
_MAX_SHAPES, _MAX_SHAPE = 20_000, 500
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789abcdef", b"0" * 15)
# A rule may pass over `exit code 0` and take `exit code 1`, so a line with a zero does not stand for others.
_ZERO = regex(r"(?<![\w.:-])0(?![\w:]|\.\d)")

Route = tuple[int, int, LineRule]
"""A runner's place in the list of runners, a rule's place in that runner, and the rule."""


class Rulebook:
    """Every runner's rules, by the index of their hint. The index `~n` stands for what runner `n` watches."""

    def __init__(self, classes: Sequence[type[Runner]]) -> None:
        self.classes = classes
        self.places = {runner.name: place for place, runner in enumerate(classes)}
        self.notice_deaths = [runner.name for runner in classes if runner.notices_deaths()]
        self.read_pastes = [runner for runner in classes if runner.in_pastes]
        self.routes: dict[int, list[Route]] = defaultdict(list)
        self.pass_rules = [(runner.name, rule) for runner in classes for rule in runner.rules() if rule.reads_passes]
        hints: dict[str, int] = {}
        for owner, runner in enumerate(classes):
            for place, rule in enumerate(rule for rule in runner.rules() if not rule.reads_passes):
                for hint in (lengthened for own in rule.hints for lengthened in _lengthened(own)):
                    index = ~owner if hint == WATCHED else hints.setdefault(hint, len(hints))
                    self.routes[index].append((owner, place, rule))
        self.scanner = Scanner([hint.encode() for hint in hints])
        self.rules_for = lru_cache(1024)(self._rules_for)

    def _rules_for(self, indexes: frozenset[int]) -> tuple[list[tuple[int, list[LineRule]]], int]:
        """Each runner's rules for a line with these hints, and the number of all of them."""
        routes = sorted({route for index in indexes for route in self.routes.get(index, ())})
        by_owner = [(owner, [rule for _, _, rule in own]) for owner, own in groupby(routes, key=itemgetter(0))]
        return by_owner, len(routes)

    @cached_property
    def pass_hints(self) -> PassHints:
        return PassHints(self.pass_rules)


def _lengthened(hint: str) -> list[str]:
    """The hints to scan for: a one-character hint is extended by the space or colour code that follows a symbol.

    One hint of three bytes would double the time of every scan.
    """
    return [f"{hint} ", f"{hint}\x1b"] if len(hint) == 1 else [hint]


@cache
def rulebook() -> Rulebook:
    return Rulebook([*discover(), JobLog, Signs])


class LogRunners(dict[str, Runner]):
    """The test runners of one log, by name. Each is made when it is first asked for, since most logs need one."""

    def __init__(self) -> None:
        super().__init__()
        self.job = JobLog(self, rulebook().notice_deaths)
        self.signs = Signs(self, self.job)

    def __missing__(self, name: str) -> Runner:
        if name in (self.job.name, self.signs.name):
            return self.job if name == self.job.name else self.signs
        runner = self[name] = rulebook().classes[rulebook().places[name]]()
        runner.folders = self.job.folders
        return runner

    def in_order(self) -> list[Runner]:
        return [self[name] for name in sorted(self, key=rulebook().places.__getitem__)]


class LineRouter:
    """Routes the lines of one log to its runners' rules, and keeps the current line number."""

    def __init__(self, window: Window, patterns: Sequence[Pattern], *, reads_passes: bool = True) -> None:
        self._window = window
        self._rulebook = rulebook()
        self.runners = LogRunners()
        self.passes = PassLines(window, self.runners, self._rulebook.pass_hints if reads_passes else None)
        self.line_number = 1
        self._own_harness = OwnHarness(patterns) if patterns else None
        if self._own_harness:
            self.runners[OwnHarness.name] = self._own_harness
        self._overflowed = self._skipped = False
        self._watches: list[tuple[bytes, int]] = []
        self._watches_known: dict[int, int] = {}
        self._watch_scanner: Scanner | None = None
        self._idle_shapes: set[bytes] = set()
        """Lines that no rule took, with their hex digits as zeros. A program that logs errors repeats itself."""

    @property
    def problem(self) -> str | None:
        """Why the log was read only in part, if it was."""
        if self._overflowed:
            return TOO_MANY
        return TOO_BUSY if self._skipped else None

    def read_block(self, start: int, end: int) -> None:
        """Read whole lines between these offsets of the window."""
        window = self._window
        if start == end:
            return
        hits = [] if self._must_skip() else self._scan(start, end)
        window.effort += len(hits) // 20
        heapq.heapify(hits)
        if not self._must_skip():
            self.passes.scan(start, end)
        counted = start
        while hits and not self._must_skip():
            position, index = heapq.heappop(hits)
            line_start = window.line_start(position - 1, counted)
            line_end = window.line_end(position - 1, end)
            indexes = {index}
            while hits and hits[0][0] <= line_end + 1:
                indexes.add(heapq.heappop(hits)[1])
            self._count_lines(counted, line_start)
            counted = line_start
            self.passes.read_up_to(line_end)
            for owner, runner in self._read_line(line_start, line_end, indexes):
                self._overflowed |= runner.overflowed
                self._start_watching(owner, runner, line_end, end, hits)
        self.passes.read_up_to(0 if self._must_skip() else end)
        self._count_lines(counted, end)

    def end(self, last: Line) -> None:
        for runner_class in self._rulebook.read_pastes:
            if runner_class.in_pastes in self._window.data:
                self.runners[runner_class.name]
        for runner in self.runners.in_order():
            runner.line = last
            runner.ended(last)
        for runner in self.runners.in_order():
            runner.reconcile(self.runners)

    def _must_skip(self) -> bool:
        too_busy = self._window.effort > MAX_EFFORT
        self._skipped |= too_busy
        return too_busy or self._overflowed

    def _scan(self, start: int, end: int) -> list[HintHit]:
        data = self._window.data
        hits = self._rulebook.scanner.scan(data, start, end)
        if self._own_harness:
            index = ~self._rulebook.places[OwnHarness.name]
            hits += [(position, index) for position in self._own_harness.scan(self._window, start, end)]
        if self._watches:
            if self._watch_scanner is None:
                self._watch_scanner = Scanner([re.escape(text) for text, _ in self._watches], by_ends=False)
                self._window.effort += 5 * len(self._watches)
            hits += [(at, ~self._watches[index][1]) for at, index in self._watch_scanner.scan(data, start, end)]
        return hits

    def _count_lines(self, start: int, end: int) -> None:
        # Deleting newlines runs on memchr, and so is much faster than counting them.
        self.line_number += end - start - len(self._window.data[start:end].replace(b"\n", b""))

    def _read_line(self, start: int, end: int, indexes: set[int]) -> list[tuple[int, Runner]]:
        """Give the line to each runner's first rule that matches. Returns the runners that took it."""
        window = self._window
        shape = bytes(window.data[start:end].translate(_DIGITS_AS_ZERO)) if end - start < _MAX_SHAPE else None
        if shape in self._idle_shapes and min(indexes) >= 0:
            return []
        forms = list(window.line(start, end, self.line_number).forms())
        if any(form.start < window.quoted_to.get(form.tags, 0) for form in forms):
            return []
        by_owner, count = self._rulebook.rules_for(frozenset(indexes))
        window.effort += count * len(forms) // _RULES_PER_EFFORT
        takers = [(owner, runner) for owner, rules in by_owner if (runner := self._try_rules(owner, rules, forms))]
        if shape and not takers and len(self._idle_shapes) < _MAX_SHAPES and not _ZERO.search(forms[0].bare):
            self._idle_shapes.add(shape)
        return takers

    def _try_rules(self, owner: int, rules: Sequence[LineRule], forms: Iterable[Line]) -> Runner | None:
        for line in forms:
            for rule in rules:
                if match := rule.pattern.match(line.bare):
                    runner = self.runners[self._rulebook.classes[owner].name]
                    runner.line = line
                    return None if rule.handler(runner, line, match) is False else runner
        return None

    def _start_watching(self, owner: int, runner: Runner, start: int, end: int, hits: list[HintHit]) -> None:
        """Search the rest of this block for a runner's new texts; the scanner for later blocks is built once."""
        data = self._window.data
        for text in (text.encode(errors="replace") for text in runner.watched[self._watches_known.get(owner, 0) :]):
            self._watches.append((text, owner))
            self._watch_scanner = None
            position = start
            while (position := data.find(text, position, end)) >= 0 and not self._must_skip():
                heapq.heappush(hits, (position + len(text), ~owner))
                position = self._window.line_end(position + len(text), end)
                self._window.effort += 1
        self._watches_known[owner] = len(runner.watched)
