"""Ant's `junit` task with the brief or plain formatter, and its `junitlauncher` task."""

import re

from bot.failures.java import JavaRunner, split_id, stack_trace, thrown
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.runner import Groups, on
from bot.failures.runners.blocks import first_match, until

VERDICT = r"(?:FAILED|Caused an ERROR)"

# Tests run: 2, Failures: 1, Errors: 0, Skipped: 0, Time elapsed: 0.02 sec
_COUNTS = regex(r"Tests run: \d+, Failures: (?P<failures>\d{1,9}), Errors: (?P<errors>\d{1,9})")
_TRACE_END = regex(r"^(?:Testcase|Testsuite|Test): |^BUILD ")


class Ant(JavaRunner):
    name = "ant"

    def __init__(self) -> None:
        super().__init__()
        self._class = ""
        self._counted = 0

    @on(r"Testsuite: (?P<owner>[\w$.]+)$", hint="Testsuite: ")
    def suite(self, line: Line, match: Groups) -> None:
        self._class = match["owner"]
        if counts := first_match(_COUNTS, until(_TRACE_END, line.after(50))):
            self._counted += int(counts["failures"]) + int(counts["errors"])
            self.failures_follow()

    # Testcase: addsUp(shop.CartTest): FAILED
    @on(rf"Testcase: (?P<test>.+):\s+{VERDICT}$", hint=["FAILED", "Caused an ERROR"])
    def brief(self, line: Line, match: Groups) -> None:
        self._record(line, match["test"])

    @on(rf"{VERDICT}$", hint=["FAILED", "Caused an ERROR"])
    def plain(self, line: Line, match: Groups) -> None:
        for above in line.before(2):
            if started := re.match(r"Testcase: (?P<test>.+) took [\d.,]+ sec$", above.bare):
                self._record(line, started["test"])
                return

    # Test: addsUp() took 5 milli sec(s) FAILED: expected: <4> but was: <3>
    @on(r"Test: (?P<test>.+) took \d+ .*?\(s\) FAILED(?::|$)", hint="FAILED")
    def launcher(self, line: Line, match: Groups) -> None:
        owners = (re.fullmatch(r"Testcase: ([\w$.]+)", above.bare) for above in line.before(1000))
        self._class = next((owner[1] for owner in owners if owner), "")
        self._record(line, match["test"])

    # Tests run: 2, Failures: 1, Skipped: 0, Aborted: 0, Time elapsed: 31 milli sec(s)
    @on(r"Tests run: \d+, Failures: (?P<failed>\d{1,9}), .*Aborted: ", hint="Aborted")
    def launcher_count(self, line: Line, match: Groups) -> None:
        self._counted += int(match["failed"])
        self.failures_follow()

    @on(r"\S+\.xml:\d+: Test \S+ failed|Test \S+ FAILED \((?:crashed|timeout)\)", hint=[": Test ", "FAILED"])
    def halted(self, line: Line, match: Groups) -> None:
        self.cut_short()
        if self.drafts:
            self.account_for_line()

    # Test shop.CartTest FAILED
    @on(r"Test (?P<owner>[\w$]++(?:\.[\w$]++)++) FAILED$", hint="FAILED")
    def failed_class(self, line: Line, match: Groups) -> None:
        """Record an unnamed failure: with a formatter that writes to files, the log names only the failed class."""
        if match["owner"] != self._class:
            self.failed_unnamed()

    @on(r"BUILD (?:FAILED|SUCCESSFUL)$", hint=["BUILD FAILED", "BUILD SUCCESSFUL"])
    def summary(self, line: Line, match: Groups) -> None:
        if self._class:
            self.summarize(self._counted)
        self._class, self._counted = "", 0

    def _record(self, line: Line, test: str) -> None:
        test = re.sub(r"^([\w$.]+):(?=\w)", r"\1.", test.removesuffix(":null"))  # as after a crash
        if self._class and not split_id(test)[0]:
            test = f"{self._class}.{test}"
        trace = stack_trace(line.after(300), _TRACE_END)
        # The message comes first by itself, and then again behind the exception's name.
        named = next((index for index, text in enumerate(trace) if re.match(r"(?:[\w$]++\.)++[A-Z]", text)), 0)
        self.fail(line, test, error=thrown(trace[named:]), excerpt=[line, *trace])
        fork_died = any("Forked Java VM exited" in text or "Timeout occurred" in text for text in trace)
        if fork_died or not split_id(test)[1]:
            self.cut_short()
