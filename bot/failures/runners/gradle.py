"""Gradle's test task, with JUnit, TestNG or Spock, and its retry and test-logger plugins."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile, takewhile

from bot.failures.causes import first_compiler_error, stated_on
from bot.failures.drafts import DraftFailure
from bot.failures.java import CLASS, EXCEPTION, source_file, split_id, stack_trace, thrown, without_parameters
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.model import Failure
from bot.failures.runner import WATCHED, Groups, Runner, on, on_pass, prefer_untagged
from bot.failures.runners.blocks import FAR, UNFINISHED, first_match

TEST = rf"(?P<test>(?![>$+\[]|\S*::)(?=.* > ).+?(?<!\.\.\.)|(?=[a-z]){CLASS}\.[\w$]+(?:[(\[].*)?)"
# Another stream's text may be glued on: FAILEDWARNING: …
FAILED = r"FAILED(?: \([\dm. ]+s\))?(?:$|(?=[^\s_,.:;)\]'\"]))"

_SEPARATOR = regex(r" > (?![^\[(]{0,200}[\])])")
_SIGNATURE = regex(r"[\w$.]+\([\w$., \[\]<>?]*\)")
_CLASS = regex(CLASS)
_FRAMEWORK = regex(r"^(?:Gradle (?:Test (?:Run|Executor) \S+|suite|test) > )+")
_INVOCATION = regex(r"\[|repetition \d|\d+[:.] ")
_TRACE_END = regex(r" (?:FAILED|PASSED|SKIPPED|STARTED|STANDARD_OUT|STANDARD_ERROR)$|^\d+ tests? completed")
_HEADING = regex(r"> Task (?P<task>:[\w:.-]+)(?: FAILED)?$|BUILD (?:FAILED|SUCCESSFUL)")
_WHOLE_CLASS = ("classMethod", "initializationError", "executionError")


class Gradle(Runner):
    name = "gradle"

    def __init__(self) -> None:
        super().__init__()
        self._in_task: set[str] = set()
        self._continues = False
        self._repeats = 0
        self._last_heading: tuple[int, str | None] = 0, None
        self._by_plugin: dict[str, str] = {}
        """The plugin's ids, and what Gradle would print for each, should both report it."""

    def identify(self, test: str) -> tuple[str, str]:
        """The name and family of a Gradle test.

        The family is spelt as in the XML report, unless a container has a display name.
        """
        *containers, last = _up_to_method(_FRAMEWORK.sub("", test))
        owner, method = split_id(last)
        if owner and method and ("." in owner or not containers):
            return method, f"{owner}.{method}"
        method = without_parameters(last)
        # What stands before a class with its package is a suite that ran it.
        qualified = [index for index, part in enumerate(containers) if "." in part and _CLASS.fullmatch(part)]
        containers = containers[max(qualified, default=0) :]
        if containers and all(map(_CLASS.fullmatch, containers)):
            return method, f"{'$'.join(containers)}.{method}"
        return method, " > ".join([*containers, method])

    def command(self, draft: DraftFailure) -> Sequence[str]:
        name, family = self.identify(draft.test)
        owner = "$".join(filter(_CLASS.fullmatch, family.removesuffix(name).rstrip(".").split(" > ")))
        tests = owner if owner and name in _WHOLE_CLASS else f"{owner or '*'}.{name}"
        return ["./gradlew", draft.target or "test", "--tests", tests]

    # > Task :shop:integrationTest FAILED
    @on(r"(?:> Task )?(?P<task>:[\w:.-]+) FAILED$", hint="FAILED")
    def task_of_failures(self, line: Line, match: Groups) -> None:
        if any(" completed, " in above.bare for above in line.before(3)):
            self._assign(match["task"])

    @on(r"> There were failing tests", hint="There were failing tests")
    def task_in_closing_error(self, line: Line, match: Groups) -> None:
        if heading := first_match(re.compile(r"Execution failed for task '(?P<task>:[\w:.-]+)'"), line.before(1)):
            self._assign(heading["task"])

    def _assign(self, task: str) -> None:
        """Give this task to the failures without one. A bare `test` fails in each project that lacks the test."""
        for draft in self.drafts.values():
            draft.target = draft.target or task

    # shop.CartTest > secondTimeLucky FAILED
    @on(rf"{TEST} {FAILED}", hint="FAILED")
    def failure(self, line: Line, match: Groups) -> None:
        line, match = prefer_untagged(line, match)
        test = re.sub(r"^(?:Gradle Test (?:Run|Executor) \S+ > )+", "", match["test"])
        # Where text is glued on, more of it may stand before the stack trace.
        glued_to = line.number + 6 * (match.end() < len(line.bare))
        rest = dropwhile(
            lambda next_line: next_line.number < glued_to and next_line.indent <= line.indent, line.after(300)
        )
        below = takewhile(lambda next_line: next_line.indent > line.indent or not next_line.bare, rest)
        trace = stack_trace(below, _TRACE_END)
        if test.startswith("com.android.builder.testing."):  # a device's trouble, in the shape of a test
            self.failed_outside_tests()
        elif any(trace) or re.match(rf"{CLASS}(?: > |\.)", test):
            self._record(line, test, trace)

    # shop.CartTest adds() FAILED (1.2s)
    @on(rf"(?:(?P<owner>(?=[a-z]\w*+\.){CLASS})\.?|Test) (?P<method>\S.*) {FAILED}", hint="FAILED")
    def plugin_failure(self, line: Line, match: Groups) -> None:
        """Record a failure that the test-logger plugin prints.

        The test-logger plugin names the class on the same line, or in a heading above.
        """
        trace = stack_trace(dropwhile(lambda below: not below.bare, line.after(300)), _TRACE_END)
        if not (trace and EXCEPTION.match(trace[0].lstrip())):
            return
        headings = (above.bare for above in line.before() if above.indent < line.indent and "." in above.bare)
        if owner := match["owner"] or next(filter(_CLASS.fullmatch, headings), None):
            self._record(line, f"{owner} > {match['method']}", trace)
            self._by_plugin[f"{owner} > {match['method']}"] = f"{owner.rpartition('.')[2]} > {match['method']}"

    # TillTest > opens() PASSED
    @on(rf"{TEST} PASSED$", hint=WATCHED)
    def retry_passed(self, line: Line, match: Groups) -> None:
        """Mark a failed test as flaky if it passes in the same task. Another task runs it under other conditions."""
        if (test := prefer_untagged(line, match)[1]["test"]) in self._in_task:
            self.passed(test)

    # TillTest > opens() PASSED      shop.TillTest opens() SKIPPED
    @on_pass(rf"{TEST} (?P<word>PASSED|SKIPPED)$", hint=["PASSED", "SKIPPED"])
    def pass_or_skip(self, line: Line, match: Groups) -> None:
        """List a passed or skipped test.

        Gradle counts its tests only when one fails, so its list is never known to be complete.
        """
        line, match = prefer_untagged(line, match)
        self.saw(line, match["test"], "passed" if match["word"] == "PASSED" else "skipped")

    @on_pass(
        rf"(?P<owner>(?=[a-z]\w*+\.){CLASS}) (?P<method>\S.*) (?P<word>PASSED|SKIPPED)(?: \(.*\))?$",
        hint=["PASSED", "SKIPPED"],
    )
    def plugin_pass_or_skip(self, line: Line, match: Groups) -> None:
        self.saw(line, f"{match['owner']} > {match['method']}", "passed" if match["word"] == "PASSED" else "skipped")

    # 6 tests completed, 4 failed
    @on(r"\d+ tests? completed, (?P<failed>\d{1,9}) failed", hint=" completed, ")
    def summary(self, line: Line, match: Groups) -> None:
        for test, own in self._by_plugin.items():
            if own != test and own in self.drafts:
                self.forget(test)
        self.summarize(int(match["failed"]) - self._repeats)
        self._in_task, self._repeats, self._by_plugin = set(), 0, {}
        self.building = True

    @on(r"BUILD (?:FAILED|SUCCESSFUL)", hint=["BUILD FAILED", "BUILD SUCC"])
    def built(self, line: Line, match: Groups) -> None:
        self.building = False
        if self.drafts and match[0] == "BUILD FAILED" and not self._continues:
            self.doubt = "Gradle leaves out later tasks without a word; run it with --continue, and echo that command"

    @on(
        r".*(?:gradle\S* (?:.* )?--continue(?: |$)|org\.gradle\.continue=true)|FAILURE: Build completed with \d+ fail",
        hint=["--continue", r"gradle\.continue", "Build completed with"],
    )
    def keeps_going(self, line: Line, match: Groups) -> None:
        """Note that the build goes on after a failed task.

        Only an echoed command, or more than one failed task, shows `--continue`.
        """
        self._continues = True

    @on(r"Execution failed for task (?:'(?P<task>[^']+)')?", hint="Execution failed for task")
    def failed_task(self, line: Line, match: Groups) -> None:
        reasons = list(takewhile(lambda below: below.bare, line.after(20)))
        if any("There were failing tests" in below.bare for below in reasons[:3]):
            self.listing.ended_scopes.add(match["task"] or "")
            return
        innermost = next((below for below in reversed(reasons) if below.bare.startswith("> ")), None)
        if innermost and "ompilation " in innermost.bare:
            innermost = first_compiler_error(line)
        if re.search(r"(?i)compile|test", match["task"] or ""):
            self.cut_short()
        error = stated_on(innermost) if innermost else ""
        self.failed_outside_tests(error, scope=match["task"] or "", line=innermost, excerpt=[line, *reasons])

    def to_failure(self, draft: DraftFailure) -> Failure:
        """Build the failure, with its source file.

        By default Gradle prints no stack, but the exception's place in the test's own file.
        """
        failure = super().to_failure(draft)
        file = source_file(failure.family, failure.excerpt)
        if not file and (place := re.search(r" at ([\w$]+\.(?:java|kt|groovy|scala)):\d", failure.excerpt)):
            package = takewhile(str.islower, failure.family.split(".")[:-2])
            file = "/".join([*package, place[1]])
        return replace(failure, file=failure.file or file)

    def died(self, line: Line) -> None:
        """Blame the test that was running. Only a build that logs the event `started` shows which test was running."""
        settled = set()
        for above in line.before(300):
            if event := re.match(rf"{TEST} (?P<word>STARTED|PASSED|FAILED|SKIPPED)$", above.bare):
                if event["word"] == "STARTED" and event["test"] not in settled:
                    self.blame(above, event["test"], error=UNFINISHED, excerpt=[above, line])
                    return
                settled.add(event["test"])
            elif above.bare.startswith("BUILD "):
                return

    def _task_above(self, line: Line) -> str | None:
        """The task whose heading this line stands under. Each search goes back only as far as the last one."""
        searched_to, task = self._last_heading
        lines = takewhile(lambda above: above.number >= searched_to, line.before(FAR))
        if heading := first_match(_HEADING, lines):
            task = heading["task"]
        elif line.number - searched_to > FAR:
            task = None
        self._last_heading = line.number, task
        return task

    def _record(self, line: Line, test: str, trace: Sequence[str]) -> None:
        draft = self.fail(line, test, error=thrown(trace), excerpt=[line, *trace])
        draft.target = draft.target or self._task_above(line)
        if test.endswith(_WHOLE_CLASS):
            self.cut_short()
        if test in self.drafts:
            self._repeats += test in self._in_task
            self._in_task.add(test)
            self.watch(test)


def _up_to_method(test: str) -> list[str]:
    """The id's parts without those for one invocation, which follow the method of a parameterized test."""
    parts = _SEPARATOR.split(test)
    for index, part in enumerate(parts[1:], 2):
        if _SIGNATURE.fullmatch(part):
            return parts[:index]
    while len(parts) > 2 and (_INVOCATION.match(parts[-1]) or without_parameters(parts[-1]) == parts[-2]):
        parts.pop()
    return parts
