"""Maven's Surefire and Failsafe, from 2.4 on, with JUnit or TestNG.

New versions print each failure with its stack trace and list them again at the end. Old ones have only the list.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from bot.failures.causes import COMPILER_ERROR, error_on
from bot.failures.drafts import DraftFailure
from bot.failures.java import CLASS, JavaRunner, split_id, stack_trace, thrown
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.roster import Result, note_result
from bot.failures.runner import Groups, on, prefer_untagged
from bot.failures.runners.blocks import FAR, TIME_LIMIT, UNFINISHED, first_match, first_text, until

COUNTS = (
    r"Tests run: (?P<run>\d{1,9}), Failures: (?P<failures>\d{1,9}), Errors: (?P<errors>\d{1,9}), "
    r"Skipped: (?P<skipped>\d{1,9})"
)
HEADING = r"(?P<heading>Failed tests|Tests in error|Failures|Errors|Flakes|Flaked tests):(?: +(?P<first>\S.*))?$"

_TRACE_END = regex(r"<<< (?:FAILURE|ERROR)!|^(?:Running \S+$|Tests run: |Results ?:)")
_LIST_END = regex(rf"{HEADING}|Tests run: \d|BUILD |Failed to execute goal |-{{20}}")
_ATTEMPT = regex(r"Run \d+: ")
_ENTRIES = (
    # add[1](shop.CartTest): message
    regex(
        r"(?P<test>(?:[\w$]++\[.*?\]|[^\s:.(]++[^:]*?)\((?:(?:[\w$]++\.)++|(?=[A-Z]))[\w$]++\))(?:: ?(?P<error>.*))?$"
    ),
    # CartTest>BaseTest.add:12->check:40 message, where only a line number or » shows that a name goes on after a space
    regex(
        rf"(?P<owner>{CLASS})(?:>[\w$]++)?[.#](?P<method>[^:»]+?(?=:\d| » )|[\w$]++(?:[(\[{{]\S*)?)"
        r"(?::\d+)?(?:->\S+)?(?: (?:» )?(?P<error>.*))?$"
    ),
    re.compile(rf"(?P<test>{CLASS})(?: » |(?:(?<=Test)|(?<=Tests))(?:: |$))(?P<error>.*)$"),
)
# A message can go on for lines, so an entry must have more than the shape of one.
_ENTRY_SIGN = regex(r"[Tt]est|Spec|IT\b|\w:\d+(?: |->|$)| » |\((?:\w+\.)+[A-Z]")
# A suite's line stands for classes that it does not name.
_SUITE = regex(r".*(?:Suite|AllTests)")
# --- surefire:3.2.5:test (default-test) @ shop ---
_GOAL = regex(r"--- .* @ (?P<module>\S+) ---$")
_TIMEOUT = r"There was a timeout(?: or other error)? in the fork"
_FORK_DIED = "The forked VM terminated without properly saying goodbye"
_COMPILER_ERROR = regex(COMPILER_ERROR)


class Maven(JavaRunner):
    name = "maven"

    def __init__(self) -> None:
        super().__init__()
        self._class = ""
        self._announced = 0
        """The failures that this run's classes have counted, less those whose stack trace followed."""
        self._traced: dict[tuple[str, str], list[str]] = {}
        self._classes_with_failures: dict[str, Result] = {}
        """What this run's classes say of their other tests, once it is sure which ones failed."""
        self._tests_in_classes = 0
        self._module_in_test = ""
        self._module = ""
        """The module of the last goal that failed."""

    def command(self, draft: DraftFailure) -> Sequence[str]:
        owner, method = split_id(draft.test)
        selector = "#".join(filter(None, (owner, method)))
        if owner.endswith(("IT", "ITCase")):
            return ["mvn", "verify", f"-Dit.test={selector}", "-Dfailsafe.failIfNoSpecifiedTests=false"]
        return ["mvn", "test", f"-Dtest={selector}", "-Dsurefire.failIfNoSpecifiedTests=false"] if owner else ()

    @on(r"Scanning for projects|BUILD (?:SUCCESS|FAILURE)", hint=["Scanning for proj", "BUILD SUCC", "BUILD FAILURE"])
    def build(self, line: Line, match: Groups) -> None:
        self.building = match[0].startswith("Scanning")

    @on(r"T E S T S$", hint="T E S T S")
    def header(self, line: Line, match: Groups) -> None:
        self.begin()
        goal = first_match(_GOAL, line.before(10))
        self._module_in_test = goal["module"] if goal else ""

    # Tests run: 2, Failures: 1, Errors: 0, Skipped: 0, Time elapsed: 0.146 s <<< FAILURE! - in shop.SizeTest
    @on(
        rf".*?{COUNTS}(?:, Time elapsed: |(?=.*<<< ))[^<]*?"
        r"(?P<mark><<< (?:FAILURE|ERROR)!.*?)?(?: -+ in (?P<owner>.+))?$",
        hint=["<<< ", "Time elapsed: "],
    )
    def class_result(self, line: Line, match: Groups) -> None:
        run, skipped, failed = int(match["run"]), int(match["skipped"]), int(match["failures"]) + int(match["errors"])
        owner = match["owner"] or _class_started_above(line)
        if match["mark"]:
            self.failures_follow()
            self._class = owner
            self._announced += failed
        if run and re.fullmatch(CLASS, owner) and not _SUITE.match(owner):
            self._tests_in_classes += run
            self.listing.ended_scopes.add(owner)
            result: Result = "skipped" if skipped == run else "ran" if skipped or failed == run else "passed"
            if failed:
                note_result(self._classes_with_failures, owner, result)
            else:
                self._list_class(owner, result)

    def _list_class(self, owner: str, result: Result) -> None:
        """List a class's result, and list its name without the package too.

        Surefire's closing list has no packages, so a failure may be known by a name that other classes share.
        """
        self.listing.add_group(owner, result)
        if "." in owner:
            self.listing.add_group(owner.rpartition(".")[2], "skipped" if result == "skipped" else "ran")

    # prints{TestInfo}  Time elapsed: 0.151 s  <<< ERROR!
    @on(r"(?!Tests run: )(?P<test>\S.*?) (?:(?:--)? ?Time elapsed: [^<]*)?<<< (?:FAILURE|ERROR)!", hint="<<< ")
    def failure(self, line: Line, match: Groups) -> None:
        line, match = prefer_untagged(line, match)
        # A test's own output may have left the line open.
        test = match["test"].rpartition("[ERROR] ")[2].strip().removesuffix(".")
        owner, method = split_id(test)
        if not owner and re.fullmatch(CLASS, self._class):
            test = self._class if test == self._class else f"{self._class}.{test}"
        if not method:
            self.cut_short()
            note_result(self._classes_with_failures, owner, "ran")
        trace = stack_trace(line.after(300), _TRACE_END)
        self.fail(line, test, error=thrown(trace), excerpt=[line, *trace])
        self._announced -= 1
        if test not in self._traced.setdefault(_key(test), []):
            self._traced[_key(test)].append(test)

    # Failures:
    @on(
        HEADING,
        hint=[
            "Failed tests:",
            "Tests in error:",
            "Failures:",
            "Errors: ",
            "Errors:\n",
            "Errors:\r",
            "Flakes:",
            "Flaked tests:",
        ],
    )
    def closing_list(self, line: Line, match: Groups) -> None:
        heading = match["heading"]
        if heading in ("Failures", "Errors") and not (line.level or self.running or _follows_results(line)):
            return
        # An entry names the method that threw, which may be a helper or a hook, so the stack traces are preferred.
        all_traced = bool(self._traced) and self._announced <= 0
        for entry, test, error, attempts in _entries(line, match["first"]):
            known = self._traced.get(_key(test)) or self._nested(test)
            if not known and (heading.startswith("Flake") or not all_traced):
                self.fail(entry, test, error=error or "".join(attempts[:1]), excerpt=[entry, *attempts])
                known = [test]
            if heading.startswith("Flake"):
                for passed_test in [test] if test in known else known:
                    self.passed(passed_test)

    def _nested(self, listed: str) -> list[str]:
        """The traced tests that a listed test of a nested class stands for, with their families corrected.

        Surefire 2 puts the trace of a nested class's test under the outer class. Only its list tells.
        """
        owner, method = _key(listed)
        outer = owner.partition("$")[0]
        tests = self._traced.get((outer, method), [])
        for draft in filter(None, map(self.drafts.get, tests)):
            draft.family = self.identify(draft.test)[1].replace(f"{outer}.", f"{owner}.")
        return tests

    # Tests run: 4, Failures: 2, Errors: 1, Skipped: 0
    @on(rf"{COUNTS}(?:, Flakes: \d+)?$", hint=["Failures:", "Flakes:"])
    def summary(self, line: Line, match: Groups) -> None:
        self.summarize(int(match["failures"]) + int(match["errors"]))
        for owner, result in self._classes_with_failures.items():
            self._list_class(owner, "ran" if self._announced > 0 else result)
        if self._module_in_test:
            self.listing.ended_scopes.add(self._module_in_test)
        self.listing.end_run(int(match["run"]), in_groups=self._tests_in_classes)
        self._class, self._announced, self._traced = "", 0, {}
        self._classes_with_failures, self._tests_in_classes = {}, 0

    @on(r"Crashed tests:$", hint="Crashed tests:")
    def crashed_classes(self, line: Line, match: Groups) -> None:
        for below in takewhile(lambda below: re.fullmatch(CLASS, below.bare), line.after(50)):
            self.listing.add_group(below.bare, "failed")
            self._lose_fork()
            self.fail(below, below.bare, error="The forked VM crashed", excerpt=[*line.before(2), line, below])

    @on(r".*The forked VM terminated", hint="The forked VM")
    def dead_fork(self, line: Line, match: Groups) -> None:
        """Record a forked JVM's death, unless a list of crashed classes follows.

        Surefire tells of one death several times, and names the classes each time if it knows them.
        """
        goal = re.match(r"Failed to execute goal .*?on project ([^\s:]+)", line.bare)
        self._module = goal[1] if goal else self._module
        if any(below.bare == "Crashed tests:" for below in line.after(5)):
            self.account_for_line()
        elif self._module or not self.building:
            self._fork_died(line, _FORK_DIED, [line, *line.after(3)])

    def _fork_died(self, line: Line, error: str, excerpt: Sequence[Line]) -> None:
        self._lose_fork()
        self.failed_outside_tests(error, scope=self._module, line=line, excerpt=excerpt)

    def _lose_fork(self) -> None:
        self.cut_short()
        self.listing.leave_gap()
        self.listing.ended_scopes.discard(self._module)

    # Failed to execute goal org.apache.maven.plugins:maven-surefire-plugin:3.2.5:test (default-test) on project shop: …
    @on(r"Failed to execute goal (?:.*?on project (?P<module>[^\s:]+))?", hint="to execute goal")
    def failed_goal(self, line: Line, match: Groups) -> None:
        self._module = match["module"] or ""
        if timeout := re.search(_TIMEOUT, line.bare):
            self._fork_died(line, timeout[0], [line])
        elif "There are test failures" in line.bare or line.bare.endswith(f"on project {self._module}:"):
            self.account_for_line()
            self.listing.ended_scopes.add(self._module)
        else:
            self._build_failed(line, self._module)

    @on(rf".*?(?P<error>{_TIMEOUT})", hint="There was a timeout")
    def fork_timeout(self, line: Line, match: Groups) -> None:
        """Record a fork's timeout. With `-e`, the goal's error is repeated in a stack trace."""
        self._fork_died(line, match["error"], [line])

    @on(r".*There was an error in the forked process", hint="error in the forked process")
    def fork_error(self, line: Line, match: Groups) -> None:
        """Record an error in a fork, whose text is on the next line."""
        self._fork_died(line, first_text(line.after(1)), [line, *line.after(5)])

    @on(r".*COMPILATION ERROR", hint="COMPILATION ERROR")
    def compilation_error(self, line: Line, match: Groups) -> None:
        self._build_failed(line, "")

    def _build_failed(self, line: Line, module: str) -> None:
        """Record a module's failed build, with the compiler's first error if there is one."""
        details = [line, *takewhile(lambda below: not below.bare.startswith("Failed to execute"), line.after(30))]
        compiled = (below for below in details if below.level != "warning" and _COMPILER_ERROR.match(below.bare))
        first = next(compiled, line)
        if "ompil" in line.bare.lower():
            self.cut_short()
        error = "" if "COMPILATION ERROR" in first.bare else error_on(first)
        self.failed_outside_tests(error, scope=module, line=first, excerpt=details[: details.index(first) + 4])

    # Shop Tools ......... SKIPPED
    @on(r".*\. SKIPPED$", hint=[r"\. SKIPPED", "1;33mSKIPPED"])
    def skipped_module(self, line: Line, match: Groups) -> None:
        self.cut_short()

    def died(self, line: Line) -> None:
        """Blame the class that was running when the job ran out of time. Surefire does not name the test."""
        if self.open_runs and re.search(TIME_LIMIT, line.bare):
            settled = ""
            for above in line.before(FAR):
                if above.bare.startswith("Tests run: "):
                    settled += f"{above.bare}\n" if " in " in above.bare else "?"
                elif (started := re.fullmatch(rf"Running ({CLASS})", above.bare)) and f" {started[1]}\n" not in settled:
                    if "?" not in settled:
                        self.blame(above, started[1], error=UNFINISHED, excerpt=[above, line])
                    return


def _class_started_above(line: Line) -> str:
    """The class that the `Running` line above names.

    Before Surefire 2.16, a class's line of counts does not name it.
    """
    for above in line.before():
        if above.bare.startswith("Running "):
            return above.bare.removeprefix("Running ")
        if above.bare.startswith("Tests run: "):
            break
    return ""


def _key(test: str) -> tuple[str, str]:
    """A test's class without its package, and its method: what a trace's heading and a list's entry have in common."""
    owner, method = split_id(test)
    return owner.rpartition(".")[2], method


def _follows_results(line: Line) -> bool:
    return any(re.fullmatch("Results ?:", above.bare) for above in line.before(3))


def _entries(heading: Line, first: str | None) -> Iterator[tuple[Line, str, str, list[str]]]:
    """Each entry's line, test, message and failed attempts. Other lines continue a message."""
    lines = [heading, *until(_LIST_END, heading.after(FAR))]
    for index, line in enumerate(lines):
        text = line.bare if index else first or ""
        attempts = [
            attempt_line.bare
            for attempt_line in takewhile(lambda below: _ATTEMPT.match(below.bare), lines[index + 1 : index + 9])
        ]
        placed = not index or attempts or line.level or 1 <= line.indent - heading.indent <= 2
        found = next(filter(None, (pattern.match(text) for pattern in _ENTRIES)), None)
        if placed and found and (attempts or _ENTRY_SIGN.search(text)) and not text.startswith(("at ", "Run ")):
            parts = found.groupdict()
            test = text if attempts else parts.get("test") or f"{parts['owner']}.{parts['method']}"
            test = re.sub(r"lambda\$(\w+)\$\d+$", r"\1", test)
            failed = [_ATTEMPT.sub("", attempt) for attempt in attempts if not attempt.endswith(": PASS")]
            yield line, test, parts["error"] or "", failed
