"""Java's test frameworks on their own: JUnit's two consoles, TestNG's, and sbt's JUnit bridge."""

import re
from collections.abc import Mapping

from bot.failures.java import CLASS, EXCEPTION, JavaRunner, stack_trace, thrown
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.runner import Groups, Runner, on
from bot.failures.runners.blocks import CI_LINE, FAR, MAX_PASTE

_TRACE_END = regex(r"^\d+\) |^FAILURES!!!|^(?:FAILED|PASSED|SKIPPED)[ :]|^={20}|^JUnit \w+:|^Test run finished")
# at shop.CartTest.addsUp(CartTest.java:12)
_TEST_FRAME = regex(
    r"\bat (?:[\w.@-]*+/++)?(?!org\.(?:junit|testng|gradle)\.|junit\.)(?P<owner>(?:[a-z]\w*+\.)*+"
    r"(?:I?Test(?!Utils?\b|Base\b|Helpers?\b)[A-Z]\w*+|[A-Z]\w*(?:Tests?|IT|ITCase|TestCase)))\.(?P<method>\w++)\(\w+\.java:"
)
_TEST_FRAME_IN_BYTES = re.compile(rb"\((?:I?Test\w+|\w+(?:Tests?|IT|Case))\.java:")
_FRAME = regex(r"\W*at |\W*$")
_CALLS_A_TEST = regex(r"reflect\.\w+\.invoke|^\W*Caused by")
_HOOK = regex(r"(?i:set_?up|tear_?down|before|after|init|main$|run$|intercept)")


class JUnit(JavaRunner):
    name = "junit"
    in_pastes = b".java:"

    @on(r"There (?:was|were) \d+ (?:failure|error)s?:$", hint=["There was 1 ", "There were "])
    def junit4_failures(self, line: Line, match: Groups) -> None:
        for below in line.after(FAR):
            if below.bare.startswith(("FAILURES!", "ERRORS!", "There w")):
                return
            if entry := re.match(rf"\d+\) (?P<test>.+\({CLASS}\))(?P<error>\S.*)?$", below.bare):
                self._record(below, entry["test"], entry["error"] or "")

    # ├─ addsUp() ✘ expected: <4> but was: <3>
    @on(r"[│├└].* ✘ ", hint="✘")
    def junit5_tree(self, line: Line, match: Groups) -> None:
        self.failures_follow()

    # MethodSource [className = 'shop.CartTest', methodName = 'addsUp', methodParameterTypes = '']
    @on(
        r"(?:Method|Class)Source \[className = '(?P<owner>[^']+)'(?:, methodName = '(?P<method>[^']+)')?",
        hint=r"Source \[className",
    )
    def junit5_failure(self, line: Line, match: Groups) -> None:
        if any(below.bare.startswith("=> ") for below in line.after(1)):
            self._record(line, ".".join(filter(None, (match["owner"], match["method"]))))

    # FAILED: counts
    @on(r"FAILED(?: CONFIGURATION)?: (?:@\w+ )?(?P<test>[\w$.]+(?:\(.*\))?)(?: on \S+)?$", hint="FAILED")
    def testng_failure(self, line: Line, match: Groups) -> None:
        if any(EXCEPTION.match(below.bare) for below in line.after(2)):
            self._record(line, match["test"])

    # Test shop.CartTest.addsUp failed: expected 4, took 0.01 sec
    @on(rf"Test (?P<test>{CLASS}\.\S+) failed: (?P<error>.*?)(?:, took [\d.]+ ?s(?:ec)?)?$", hint=" failed: ")
    def sbt_failure(self, line: Line, match: Groups) -> None:
        self._record(line, match["test"], match["error"])

    # [   3 tests failed   ]
    @on(
        r"(?:Tests run: \d+,  Failures: |Total tests run: \d+, (?:Passes: \d+, )?Failures: |Failed: Total \d+, Failed "
        r"|\[ +(?=\d+ tests failed))(?P<failed>\d{1,9})",
        hint=[",  Failures: ", "Total tests run: ", "Failed: Total", "tests failed  "],
    )
    def summary(self, line: Line, match: Groups) -> None:
        self.summarize(int(match["failed"]))

    def reconcile(self, runners: Mapping[str, Runner]) -> None:
        """Forget the failures that a build tool printed too, under a fuller id.

        If no runner spoke, read a bare trace.
        """
        tools = [runners[name] for name in ("maven", "gradle", "ant") if name in runners]
        told = {tool.identify(test)[0] for tool in tools for test in tool.drafts}
        for test in [test for test in self.drafts if self.identify(test)[0] in told]:
            self.forget(test)
        if not any(runner.drafts or runner.summaries or not runner.complete for runner in runners.values()):
            self._read_bare_trace()

    def _read_bare_trace(self) -> None:
        """Find the failed test in a stack trace without any runner's output.

        People paste a stack trace alone. A job's log has passing tests' too, so there only an assertion counts.
        """
        if len(self.line.window.data) > MAX_PASTE or not _TEST_FRAME_IN_BYTES.search(self.line.window.data):
            return
        lines = [self.line, *self.line.before(FAR)][::-1]
        frames: list[tuple[int, Groups]] = []
        for index, line in enumerate(lines):
            if frames and _CALLS_A_TEST.search(line.bare):
                break
            frames += [(index, frame) for frame in _TEST_FRAME.finditer(line.bare) if not _HOOK.match(frame["method"])]
        # A class such as TestSupport holds no tests, unless JUnit called it.
        is_called = any("org.junit." in line.bare for line in lines)
        frames = [
            stack_frame
            for stack_frame in frames
            if is_called or re.search(r"[a-z](?:Tests?|IT|Case)\.\w+\(|\.test\w*\(", stack_frame[1][0])
        ]
        if not frames:
            return
        index, frame = next(
            (stack_frame for stack_frame in frames if stack_frame[1]["method"].startswith("test")), frames[-1]
        )
        heading = next((at for at in range(index, -1, -1) if not _FRAME.match(lines[at].bare)), None)
        if heading is None:
            return
        trace = [line.text for line in lines[heading : index + 2]]
        if not CI_LINE.search(self.line.window.data) or re.search("Assert|Comparison", trace[0]):
            error = trace[0].strip("|{} ").partition(" at ")[0]
            self.fail(lines[heading], f"{frame['owner']}.{frame['method']}", error=error, excerpt=trace)

    def _record(self, line: Line, test: str, error: str = "") -> None:
        trace = stack_trace(line.after(300), _TRACE_END)
        self.fail(line, test, error=error or thrown(trace).removeprefix("=> "), excerpt=[line, *trace])
