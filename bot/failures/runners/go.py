"""`go test`, plain and verbose, and gotestsum with its reruns."""

from collections.abc import Mapping, Sequence
from itertools import islice, takewhile

from bot.failures.drafts import MAX_FAILURES
from bot.failures.golang import BUILD_ERROR, FATAL, LOGGED, STOPPED_PARENT, GoRunner, error_in, file_in, tests_in_dump
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.roster import Result, note_result
from bot.failures.runner import Groups, Runner, on, on_pass
from bot.failures.runners.blocks import count, gist, until
from bot.failures.runners.gotestsum_reruns import Reruns

TEST = r"(?P<test>(?:Test|Example|Benchmark|Fuzz)\S*)"
RERUN = r"(?: \(re-run (?P<rerun>\d{1,4})\))?"

# === PAUSE TestDiscount/TEN
_MARK = regex(r"(?:=== (?P<event>RUN|CONT|NAME|PAUSE) +|.*?--- (?:PASS|FAIL|SKIP): )(?P<test>\S+)")
_PACKAGE_END = regex(r"(?:ok|FAIL)\s+\S+\s+[\d(\[]|=== (?:FAIL|SKIP|Errors)|DONE \d")
_SIGNALS = ("SIGQUIT", "SIGSEGV", "SIGABRT", "SIGILL", "SIGBUS", "SIGFPE", "SIGTRAP", "SIGSYS")
_STACK_START = regex(r"goroutine \d|$")
# fixedbugs/issue12.go, but not a package such as github.com/nats-io/nats.go
_PROGRAM = regex(r"[\w/\\-]+\.go$")
_PROGRAM_START = regex(r"# go run run\.go|(?:ok|FAIL)\s|#####")
_UNPLACED = "?."


class Go(GoRunner):
    name = "go"

    def __init__(self) -> None:
        super().__init__()
        self._in_package: dict[str, str] = {}
        """The failures of the package whose name is yet to come, and the key that each has meanwhile."""
        self._results: dict[str, Result] = {}
        """The tests that passed or were skipped in the package whose name is yet to come."""
        self._build_errors: dict[str, list[tuple[Line, str]]] = {}
        """The compiler's errors, by package. They may come long before the verdict."""
        self._failed_packages: set[str] = set()
        self._reruns = Reruns()
        self._stopped = False
        """Whether this package's process died, so that its later tests did not run."""
        self._unlisted: Line | None = None
        """gotestsum's count of failures, if it came before any was named."""
        self._report: tuple[Line, list[str]] | None = None
        """The first line and the start of a crash's or a race's report in this package, which has blamed no test."""
        self._in_stack: tuple[str, list[str]] | None = None
        """The first test in this package's stack dumps that was not waiting for its turn, and its stack."""

    # --- FAIL: TestRaces (0.00s)
    @on(rf".*?--- FAIL: {TEST}{RERUN}(?: \(.*\))?$", hint="--- FAIL")
    def failure(self, line: Line, match: Groups) -> None:
        if self._reruns.last_failed_in:
            return  # This is inside an entry of gotestsum's list.
        line = line.untagged() or line
        if "/" not in match["test"] and _is_logged(line):
            self.account_for_line()
            return
        below = list(takewhile(lambda output_line: _is_message(output_line, line, match["test"]), line.after(500)))
        output = [*_streamed_output(line, match["test"]), line, *below]
        self._record(line, match["test"], error_in([output_line.text for output_line in output]), output)
        if any(STOPPED_PARENT in message.bare for message in output):
            self.cut_short()
        self.quote(below if line.indent == 0 or "/" in match["test"] else ())

    # --- PASS: TestTotal (0.00s)
    @on_pass(rf'(?!\{{").*?--- (?P<word>PASS|SKIP): {TEST}{RERUN} \(\d[^)]*\)$', hint=["--- PASS: ", "--- SKIP: "])
    def pass_or_skip(self, line: Line, match: Groups) -> None:
        if "/" in match["test"] or not _is_logged(line):
            note_result(self._results, match["test"], "passed" if match["word"] == "PASS" else "skipped")

    # PASS stock.TestTotal (0.00s)      === SKIP: stock TestTotal (0.00s)
    @on_pass(
        rf"(?:=== )?(?P<word>PASS|SKIP):? (?P<package>\S{{1,300}}?)[. ]{TEST}{RERUN} \(\S+\)$",
        hint=["PASS ", r"PASS\x1b", "SKIP ", r"SKIP\x1b", "=== SKIP"],
    )
    def gotestsum_pass_or_skip(self, line: Line, match: Groups) -> None:
        self.list_package(match["package"], {match["test"]: "passed" if match["word"] == "PASS" else "skipped"})
        self.listing.leave_gap()

    # cart/cart.go:3:5: undefined: total
    @on(BUILD_ERROR.pattern, hint=r"\.go:\d+:\d+: ")
    def build_error(self, line: Line, match: Groups) -> bool:
        heading = next(line.before(1), line).bare
        if not heading.startswith("# ") or len(self._build_errors) > MAX_FAILURES:
            return False
        errors = [line, *takewhile(lambda below: BUILD_ERROR.match(below.bare) or below.indent, line.after(20))]
        package = heading.split()[1].strip("[]").removesuffix("_test")
        self._build_errors[package] = [(error, error.bare) for error in errors]
        return True

    @on(FATAL.pattern, hint=["panic: ", "fatal error: ", "throw: ", *_SIGNALS, "unexpected fault", "Exception 0x"])
    def panic(self, line: Line, match: Groups) -> None:
        if self._report and line.number - self._report[0].number < 5:
            return  # A recovered panic is told twice.
        dump = [below.text for below in until(_PACKAGE_END, line.after(1000))]
        if not any(text.lstrip().startswith(("goroutine ", "running tests:")) for text in dump) or _is_logged(line):
            return
        self.cut_short()
        self._stopped = True
        self.failures_follow()
        self._report = self._report or (line, dump[:100])
        marks = (_MARK.match(above.bare) for above in line.before(1))
        just_failed = [mark["test"] for mark in marks if mark and "--- FAIL" in mark[0]]
        if "[recovered" in line.bare and not just_failed:
            just_failed = list(self._in_package)[-1:]
        for test in just_failed or tests_in_dump(dump) or _unfinished(line)[-1:]:
            if draft := self.drafts.get(self._in_package.get(test, "")):
                draft.error = draft.excerpt = ""
            self._record(line, test, error_in([line.bare]), [line.text, *dump], doubtful=not just_failed)
            self.blamed = True

    @on(r"WARNING: DATA RACE$", hint="WARNING: DATA RACE")
    def race(self, line: Line, match: Groups) -> None:
        """Keep the package's first race report, and the test in its stacks.

        Since Go 1.8 the test is failed too, unless the race comes after its end.
        """
        if not self._report:
            report = [
                below.text
                for below in takewhile(lambda report_line: not report_line.bare.startswith("====="), line.after(300))
            ]
            self._report = line, report[:100]
            self._in_stack = next(((test, report[:100]) for test in tests_in_dump(report)), self._in_stack)

    @on(r"testing\.tRunner\(", hint=r"testing\.tRunner\(")
    def stack(self, line: Line, match: Groups) -> None:
        """Keep the first test that a goroutine's stack names.

        A dump can be far longer than a rule may look ahead, so each test's stack is read as it comes.
        """
        if not (self._in_stack or self._in_package):
            stack = [above.text for above in until(_STACK_START, line.before(200))][::-1]
            self._in_stack = next(((test, stack[:100]) for test in tests_in_dump(stack)), None)

    @on(r"✖  \S+(?: \(.*\))?$", hint="✖")
    def gotestsum_package(self, line: Line, match: Groups) -> None:
        self.failures_follow()

    # FAIL example.org/shop/cart 0.1s      FAIL example.org/shop/till [build failed]
    @on(r"FAIL\s+(?P<package>\S+)\s+(?:\d[\d.]*s(?:$|\t)|\[(?P<unbuilt>\w+) failed\]$)", hint="FAIL")
    def failed_package(self, line: Line, match: Groups) -> None:
        if _is_logged(line):
            self.account_for_line()
            return
        package = match["package"]
        if _PROGRAM.match(package) and not self._in_package:
            self._record_program(line, package)
        elif not match["unbuilt"] and not self._in_package:
            self._blame_unfinished(line)
        if match["unbuilt"]:
            # A package also fails to build when one that it imports does.
            self.build_failed(package, self._build_errors.get(package) or next(iter(self._build_errors.values()), []))
        elif not self._in_package and package not in self._failed_packages:
            self.failed_unnamed()
        self._note_passes(package)
        if not match["unbuilt"]:
            self.list_package(package, self._results, has_ended=bool(self._in_package) and not self._stopped)
        self._place(line, "." if package in self._in_package else package)
        self._end_package()

    def _record_program(self, line: Line, file: str) -> None:
        """Record a failed test program.

        Go's own `test/run.go` prints a program's output, and then its name in the place of a package.
        """
        output = [above.text for above in until(_PROGRAM_START, line.before(100))][::-1]
        self._record(line, file, error_in(output) or gist(text for text in output if "exit status" not in text), output)

    def _blame_unfinished(self, line: Line) -> None:
        """Blame a failed package on the test in a stack dump, or else on the last test without a result."""
        if self._in_stack:
            test, stack = self._in_stack
            first, report = self._report or (line, [])
            self._record(first, test, first.bare if self._report else "", [first.text, *report[:8], "…", *stack])
        elif running := _unfinished(line):
            last_words = [above.text for above in line.before(10) if not _MARK.match(above.bare)]
            said = next((text for text in last_words if text and not text.startswith(("exit status", "FAIL"))), "")
            self._record(line, running[-1], said, last_words[::-1])
        if self._in_package:
            self.cut_short()
            self._stopped = True

    def _note_passes(self, package: str) -> None:
        if self.drafts:
            passes = (test for test, result in self._results.items() if result == "passed")
            self._reruns.note_passes(self.key(package, test) for test in passes if test in self.drafts)

    def _end_package(self) -> None:
        self.summarize()
        self._report = self._in_stack = None
        self._results, self._stopped = {}, False

    @on(r"ok\s+(?P<package>\S+)\s+(?:\d[\d.]*s|(?P<cached>\(cached\)))", hint=r"ok  \t")
    def passed_package(self, line: Line, match: Groups) -> None:
        """Record a package that passed. A cached result is that of an earlier run, so it shows no pass."""
        self._note_passes(match["package"])
        if match["cached"] or "[no tests to run]" in line.bare:
            self.listing.end_run()
        elif not _is_logged(line):
            self.list_package(match["package"], self._results)
        self._end_package()
        self._in_package = {test: key for test, key in self._in_package.items() if key in self.drafts}

    @on(r"-test\.shuffle (?P<seed>\d+)$", hint=r"-test\.shuffle")
    def shuffled(self, line: Line, match: Groups) -> None:
        self.seed = match["seed"]

    # FAIL stock.TestTotal (0.00s)
    @on(rf"(?P<word>FAIL|PASS) (?P<package>\S{{1,300}}?)\.{TEST}{RERUN}(?: \(\S+\))?$", hint=["FAIL", r"\(re-run "])
    def gotestsum_result(self, line: Line, match: Groups) -> None:
        if match["word"] == "PASS":
            self.passed(self.key(match["package"], match["test"]))
            self._reruns.note_passes([self.key(match["package"], match["test"])])
        else:
            self._in_package.setdefault(match["test"], self.key(match["package"], match["test"]))
            self._place(line, match["package"])

    # === FAIL: flaky TestNeverLucky (0.00s)
    @on(rf"=== FAIL: (?P<package>\S+) +(?:{TEST}{RERUN})?(?: ?\((?P<time>\S+)\))?$", hint="=== FAIL")
    def gotestsum_entry(self, line: Line, match: Groups) -> None:
        if not match["test"] and not any(draft.target == match["package"] for draft in self.drafts.values()):
            self.failed_unnamed()
        elif not match["test"] or match["time"] == "unknown":
            self.cut_short()
        if match["test"]:
            output = [below.text for below in until(_PACKAGE_END, line.after(500))]
            key = self.key(match["package"], match["test"])
            draft = self.fail(line, key, error=error_in(output), excerpt=[line, *output], file=file_in(output))
            draft.target = draft.target or match["package"]
            if key in self.drafts:
                self._reruns.last_failed_in[key] = int(match["rerun"] or 0)

    # DONE 7 tests, 4 failures in 0.334s
    @on(r"DONE (?:(?P<runs>\d{1,4}) runs, )?(?P<tests>\d{1,9}) tests?(?P<counts>.*)", hint="DONE ")
    def gotestsum_summary(self, line: Line, match: Groups) -> None:
        for key in self._reruns.end_run(
            int(match["runs"] or 1), int(match["tests"]), count("skipped", match["counts"])
        ):
            self.passed(key)
        if " error" in match["counts"]:
            for package, errors in self._build_errors.items() or [("", [])]:
                self.build_failed(package, errors)
        self.listing.leave_gap()
        self._unlisted = line if " failure" in match["counts"] and not self.drafts else None
        self._in_package.clear()
        self.summarize()

    def died(self, line: Line) -> None:
        for test in _unfinished(line)[-1:]:
            self._record(line, test, line.bare, [line.text], doubtful=True)
            self.blamed = True

    def ended(self, last: Line) -> None:
        if self._report and self._in_stack and not self._in_package:
            self._blame_unfinished(last)
        if self.summaries and _MARK.match(last.bare) and not self.blamed:
            self.failed_outside_tests()  # The log stops within a package.

    def reconcile(self, runners: Mapping[str, Runner]) -> None:
        for test, key in self._in_package.items():
            self.rename(key, test)
        if self._unlisted:
            self.line = self._unlisted
            self.failed_unnamed()
        self.drop_silent_parents()

    def _record(
        self, line: Line, test: str, error: str, output: Sequence[Line | str], *, doubtful: bool = False
    ) -> None:
        taken = test in self.drafts and self.drafts[test].target
        key = self._in_package.get(test) or (_UNPLACED + test if taken else test)
        draft = (self.suspect if doubtful else self.fail)(line, key, error=error, excerpt=output)
        draft.file = draft.file or file_in(
            [output_line if isinstance(output_line, str) else output_line.text for output_line in output]
        )
        if key in self.drafts:
            self._in_package[test] = key

    def _place(self, line: Line, package: str) -> None:
        for test, key in self._in_package.items():
            placed = self.key(package, test)
            self.rename(key, placed)
            self.fail(line, placed).target = package
        if self._in_package and len(self._failed_packages) < MAX_FAILURES:
            self._failed_packages.add(package)
        self._in_package.clear()


def _is_logged(line: Line) -> bool:
    """Whether this line is part of a test's message, such as the output of another `go test` that it ran."""
    if LOGGED.match(line.text):
        return True
    depth = _depth(line)
    less_deep = (above for above in line.before(100 if depth else 0) if above.bare and _depth(above) < depth)
    return any(LOGGED.match(above.text) for above in islice(less_deep, 1))


def _depth(line: Line) -> int:
    return len(line.text[: line.indent].expandtabs())


def _is_message(line: Line, result: Line, test: str) -> bool:
    """Whether a line is part of a result's message. The results of subtests stand under it too, and are not."""
    mark = _MARK.match(line.bare)
    is_quoted = mark and not mark["test"].startswith(test.partition("/")[0]) and _is_logged(line)
    return line.indent > result.indent and (not mark or bool(is_quoted))


def _streamed_output(result: Line, test: str) -> list[Line]:
    """The output that a test printed while it ran.

    With -v, a test's output comes before its result, in stretches that each start with the test's name.
    """
    output: list[Line] = []
    stretch: list[Line] = []
    is_verbose = any(result.before_with("=== "))
    for above in result.before(1000 if is_verbose else 0):
        if _PACKAGE_END.match(above.bare):
            break
        if not (mark := _MARK.match(above.bare)):
            stretch.append(above)
            continue
        if mark["test"] == test and mark["event"]:
            output += stretch
            if mark["event"] == "RUN":
                break
        stretch = []
    return output[::-1]


def _unfinished(line: Line) -> list[str]:
    """The tests of this package that started and have no result, in the order of their last sign of life."""
    running: list[str] = []
    settled = set()
    for above in until(_PACKAGE_END, line.before(1000)):
        if (mark := _MARK.match(above.bare)) and mark["test"] not in settled:
            settled.add(mark["test"])
            if mark["event"] not in (None, "PAUSE"):
                running.insert(0, mark["test"])
    return running
