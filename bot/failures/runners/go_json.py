"""`go test -json`: an event a line."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice, takewhile
from typing import NamedTuple

from bot.failures.golang import BUILD_ERROR, FATAL, STOPPED_PARENT, GoRunner, error_in, file_in, tests_in_dump
from bot.failures.lines import Line
from bot.failures.roster import Result, note_result
from bot.failures.runner import WATCHED, Groups, Runner, on, on_pass

EVENT = r'\{"(?:Time|Action|ImportPath)":'


class Event(NamedTuple):
    action: str
    package: str
    test: str
    output: str


class GoJson(GoRunner):
    name = "go-json"

    def __init__(self) -> None:
        super().__init__()
        self._awaiting_package: dict[str, str] = {}
        """The failures whose package has not ended. A pass among them comes from -count, not from a retry."""
        self._results: dict[str, dict[str, Result]] = {}
        """The tests that passed or were skipped, by their package, until that ends."""

    @on_pass(EVENT, hint=['"Action":"pass"', '"Action":"skip"'])
    def pass_or_skip(self, line: Line, match: Groups) -> None:
        event = _parse(line)
        if event.test:
            result: Result = "passed" if event.action == "pass" else "skipped"
            note_result(self._results.setdefault(event.package, {}), event.test, result)

    @on(EVENT, hint=['"Action":"fail"', '"Action":"build-fail"', r'"Output":"ok  \\t', WATCHED])
    def event(self, line: Line, match: Groups) -> None:
        event = _parse(line)
        key = self.key(event.package, event.test)
        if event.action == "fail" and event.test:
            self._record(line, event.package, event.test, _output(line, event.package, event.test))
        elif event.action == "fail":
            self._failed_package(line, event.package)
        elif event.action == "pass" and event.test and key not in self._awaiting_package:
            self.passed(key)
        elif event.action == "build-fail":
            self._failed_build(line)
        elif event.output.startswith("ok  \t"):
            results = self._results.pop(event.package, {})
            if results and "(cached)" not in event.output:
                self.list_package(event.package, results)
            if not self._awaiting_package:
                self.summarize()

    def _failed_build(self, line: Line) -> None:
        said = [(above, _parse(above).output) for above in line.before(50) if '"build-output"' in above.bare]
        errors = list(takewhile(lambda pair: not pair[1].startswith("# "), said))[::-1]
        package = _parse(line).package.partition(" ")[0].removesuffix("_test")
        self.build_failed(package, [(above, text) for above, text in errors if BUILD_ERROR.match(text)])

    def reconcile(self, runners: Mapping[str, Runner]) -> None:
        self.drop_silent_parents()

    def _failed_package(self, line: Line, package: str) -> None:
        events = list(_events_before(line, package))[::-1]
        output = [event.output for event in events if event.output]
        fatal = next((index for index, text in enumerate(output) if FATAL.match(text)), None)
        ended = {event.test for event in events if event.action in ("pass", "fail", "skip")}
        running = [event.test for event in events if event.action in ("run", "cont") and event.test not in ended]
        explained = package in self._awaiting_package.values()
        if results := self._results.pop(package, {}):
            self.list_package(package, results, has_ended=fatal is None and not running)
        if '"FailedBuild"' in line.bare and self.errors:
            self.account_for_line()
        elif not (running or explained):
            self.failed_unnamed()
        elif fatal is not None or running:
            self.cut_short()
        if running:
            last_words = output[-20:] if fatal is None else output[fatal:]
            for test in [test for test in tests_in_dump(last_words) if test in running] or running[-1:]:
                self._record(line, package, test, last_words)
        self._awaiting_package = {key: other for key, other in self._awaiting_package.items() if other != package}
        if not self._awaiting_package:
            self.summarize()

    def _record(self, line: Line, package: str, test: str, output: list[str]) -> None:
        key = self.key(package, test)
        draft = self.fail(line, key, error=error_in(output), excerpt=output, file=file_in(output))
        draft.target, draft.runner = package, "go"
        if any(STOPPED_PARENT in text for text in output):
            self.cut_short()
        if key in self.drafts:
            self._awaiting_package[key] = package
            self.watch(f'{_field_of(test)},"Elapsed"')


def _parse(line: Line) -> Event:
    try:
        fields = json.loads(line.bare) if line.bare.startswith('{"') else {}
    except (ValueError, RecursionError):
        fields = {}
    fields.setdefault("Package", fields.get("ImportPath", ""))
    return Event(*(str(fields.get(name, "")).rstrip() for name in ("Action", "Package", "Test", "Output")))


def _field_of(test: str) -> str:
    """A test's name as it stands in an event. Go escapes the characters of HTML."""
    return re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", f'"Test":{json.dumps(test, ensure_ascii=False)}')


def _events_before(line: Line, package: str) -> Iterator[Event]:
    """The events of this run of the package, from this line backwards."""
    for above in line.before(2000):
        if package in above.bare and (event := _parse(above)).package == package:
            if not event.test and event.action in ("start", "pass", "fail"):
                return
            yield event


def _output(line: Line, package: str, test: str) -> list[str]:
    output = []
    for above in islice(line.before_with(_field_of(test)), 2000):
        event = _parse(list(above.forms())[-1])
        if (event.package, event.test) == (package, test):
            if event.action in ("run", "pass", "fail"):
                break
            output.append(event.output)
    return [text for text in reversed(output) if text and not text.startswith("=== ")]
