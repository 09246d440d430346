"""Gradle's test task, with JUnit, TestNG or Spock, and its retry plugin."""

import re
from collections.abc import Sequence
from itertools import takewhile

from bot.failures.findings import Finding
from bot.failures.java import CLASS, split_id, stack_trace, thrown, without_parameters
from bot.failures.lines import Line
from bot.failures.runner import WATCHED, Match, Runner, on, prefer_untagged

TEST = rf"(?P<test>(?![>$+\[]|\S*::)(?=.* > ).+?(?<!\.\.\.)|(?=[a-z]){CLASS}\.[\w$]+(?:[(\[].*)?)"

_SEPARATOR = re.compile(r" > (?![^\[(]{0,200}[\])])")
_SIGNATURE = re.compile(r"[\w$.]+\([\w$., \[\]]*\)")
_INVOCATION = re.compile(r"\[|repetition \d|\d+[:.] ")
_TRACE_END = re.compile(r" (?:FAILED|PASSED|SKIPPED|STARTED|STANDARD_OUT|STANDARD_ERROR)$|^\d+ tests? completed")
_WHOLE_CLASS = ("classMethod", "initializationError", "executionError")


class Gradle(Runner):
    name = "gradle"

    def __init__(self) -> None:
        super().__init__()
        self._in_task: set[str] = set()
        self._repeats = 0

    def identify(self, test: str) -> tuple[str, str]:
        parts = _up_to_method(test)
        owner, method = split_id(parts[-1])
        if not (owner and method and ("." in owner or len(parts) == 1)):
            owner, method = "", without_parameters(parts[-1])
        return method, " > ".join([*parts[:-1], f"{owner}.{method}" if owner else method])

    def command(self, finding: Finding) -> Sequence[str]:
        name, family = self.identify(finding.test)
        *containers, last = family.split(" > ")
        owner = "$".join(part for part in containers if re.fullmatch(CLASS, part))
        selector = last if last != name else f"{owner or '*'}.{name}"
        return ["./gradlew", "test", "--tests", owner if owner and name in _WHOLE_CLASS else selector]

    @on(rf"{TEST} FAILED(?: \([\d.]+m?s\))?$", hint="FAILED")
    def failure(self, line: Line, match: Match) -> None:
        line, match = prefer_untagged(line, match)
        test = re.sub(r"^(?:Gradle Test (?:Run|Executor) \S+ > )+", "", match["test"])
        below = takewhile(lambda each: each.indent > line.indent or not each.bare, line.after(300))
        trace = stack_trace(below, _TRACE_END)
        if not any(trace) and not re.match(rf"{CLASS}(?: > |\.)", test):
            return
        self.fail(line, test, error=thrown(trace), excerpt=[line, *trace])
        if test.endswith(_WHOLE_CLASS):
            self.cut_short()
        if test in self.findings:
            self._repeats += test in self._in_task
            self._in_task.add(test)
            self.watch(test)

    @on(rf"{TEST} PASSED$", hint=WATCHED)
    def retry_passed(self, line: Line, match: Match) -> None:
        """In another task the same test runs under other conditions, so only a pass in this task is a retry."""
        if (test := prefer_untagged(line, match)[1]["test"]) in self._in_task:
            self.passed(test)

    @on(r"\d+ tests? completed, (?P<failed>\d{1,9}) failed", hint=" completed, ")
    def summary(self, line: Line, match: Match) -> None:
        self.summarize(int(match["failed"]) - self._repeats)
        self._in_task, self._repeats = set(), 0

    @on(r"Execution failed for task ", hint="Execution failed for task")
    def failed_task(self, line: Line, match: Match) -> None:
        if not any("There were failing tests" in below.bare for below in line.after(3)):
            self.cut_short()


def _up_to_method(test: str) -> list[str]:
    """The id's parts without those for one invocation, which follow the method of a parameterized test."""
    parts = _SEPARATOR.split(test)
    for index, part in enumerate(parts[1:], 2):
        if _SIGNATURE.fullmatch(part):
            return parts[:index]
    while len(parts) > 2 and _INVOCATION.match(parts[-1]):
        parts.pop()
    return parts
