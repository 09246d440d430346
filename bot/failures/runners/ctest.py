"""CTest, with `--output-on-failure`, `--verbose`, `--repeat until-pass` and `--rerun-failed`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.failures.drafts import DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.runner import WATCHED, Groups, on, on_pass
from bot.failures.runners.blocks import FAR, TIME_LIMIT, UNFINISHED, exact_pattern, until
from bot.failures.runners.gtest import name_and_family
from bot.failures.runners.wrapper import CTEST_OWN_LINE, CTEST_RESULT, Wrapper, last_words

RESULT = rf"{CTEST_RESULT}(?P<test>.*?\S) \.*+"

_NEXT = regex(rf"{CTEST_OWN_LINE}|test \d+$")
_PREAMBLE = regex("Test command: |Working Directory: |Test timeout computed")
# 2 - till_tests (Failed)
_LISTED = regex(r"\d+ - (?P<test>.+) \((?P<verdict>[A-Za-z][^()]*)\)(?: +\S[^()]*)?$")
_GOOGLE_TEST = regex(r"(?:\w+/)?[A-Z]\w*(?:/\d+)?\.[A-Z]\w*[a-z]\w*(?:/.*)?$")


@dataclass(slots=True)
class _Run:
    project: str = ""
    total: int = 0
    failed: set[str] = field(default_factory=set)
    passed_later: set[str] = field(default_factory=set)
    """The tests that had failed in this log, and passed in this run."""


class CTest(Wrapper):
    name = "ctest"

    def __init__(self) -> None:
        super().__init__()
        self._by_channel: dict[str | None, str] = {}
        self._last_summary = 0
        self._run, self._earlier_run = _Run(), _Run()
        self._retry_was_asked = False

    def identify(self, test: str) -> tuple[str, str]:
        return name_and_family(test) if _GOOGLE_TEST.match(test) else (test, test)

    def command(self, draft: DraftFailure) -> Sequence[str]:
        return ["ctest", "--output-on-failure", "-R", f"^{exact_pattern(draft.test)}$"]

    def owner(self, inner: DraftFailure) -> str | None:
        if inner.test in self.drafts:
            return inner.test
        return self._by_channel.get(inner.target or f"{dict(inner.tags).get('channel')} ") or super().owner(inner)

    def adopt(self, outer: DraftFailure, inner: DraftFailure) -> None:
        super().adopt(outer, inner)
        inner.error = outer.error if inner.error in ("", UNFINISHED) else inner.error

    @on(r".*\bctest\b.* --rerun-failed", hint="--rerun-failed")
    def retry_option(self, line: Line, match: Groups) -> None:
        self._retry_was_asked = True

    @on(r"Test project (?P<project>\S.*)", hint="Test project ")
    def header(self, line: Line, match: Groups) -> None:
        self._run = _Run(match["project"])
        self.begin()

    # 2/3 Test #4: Cart_suite .......................***Failed   0.00 sec
    @on(
        rf"{RESULT}(?P<signal>[A-Za-z ]*+)\*\*\*(?P<verdict>(?:Failed|Timeout|Exception|Not Run(?! \(Dis)).*?)"
        r"(?:(?<! ) ++[\d.]+ sec)?$",
        hint=[r"\*\*\*Exc", r"\*\*\*Timeout", r"\*\*\*Failed", r"\*\*\*Not Run"],
    )
    def failure(self, line: Line, match: Groups) -> None:
        test, channel = match["test"], f"{match['number']}: "
        output = [below.text for below in until(_NEXT, line.after())]
        verbose = [above.bare.removeprefix(channel) for above in line.before() if above.bare.startswith(channel)]
        output = [text for text in reversed(verbose) if not _PREAMBLE.match(text)] if verbose else output
        verdict = match["signal"].strip() or match["verdict"].removeprefix("Exception: ").replace("SegF", "Segf")
        error = (verdict.startswith("Failed") and last_words(output)) or verdict
        self.fail(line, test, error=error, excerpt=[line.bare, *output])
        self.output_of(None if verbose else test, line)
        self.watch(f"{channel}{test} ")
        if "***Exception" in line.bare:
            self.cut_short()
        if test in self.drafts:
            self._by_channel[channel] = test
            self._run.failed.add(test)

    # Test #5: Bank_suite .......................   Passed   0.00 sec
    @on(rf"{RESULT} +Passed ", hint=WATCHED)
    def later_pass(self, line: Line, match: Groups) -> None:
        """Note a pass of a test that failed earlier.

        A pass in another run may be that of another build, which only that run's summary tells.
        """
        if draft := self.drafts.get(match["test"]):
            self._run.failed.discard(draft.test)
            self._run.passed_later.add(draft.test)
            if (draft.line or 0) > self._last_summary:
                self.passed(draft.test)

    @on_pass(
        rf"{RESULT}(?: +Passed |(?P<skipped>\*\*\*(?:Skipped|Not Run \(Dis)))",
        hint=["  Passed ", r"\*\*\*Skipped", r"Run \(Disabled"],
    )
    def pass_or_skip(self, line: Line, match: Groups) -> None:
        self.saw(line, match["test"], "skipped" if match["skipped"] else "passed")

    def died(self, line: Line) -> None:
        """Blame the tests without a result when the job runs out of time.

        CTest reports a test's own crash, so a test without a result was running when CTest was stopped.
        """
        if self.open_runs and re.search(TIME_LIMIT, line.bare):
            settled = set()
            for above in line.before(FAR):
                if result := re.match(CTEST_RESULT, above.bare):
                    settled.add(result["number"])
                elif (started := re.match(r"Start +(\d+): (.+)", above.bare)) and started[1] not in settled:
                    self.blame(above, started[2], error=UNFINISHED, excerpt=[above, line])
                elif above.bare.startswith("Test project "):
                    return

    # 29% tests passed, 5 tests failed out of 7
    @on(r"\d+% tests passed(?:, (?P<count>\d{1,9}) tests? failed)? out of (?P<total>\d{1,9})?", hint="% tests passed")
    def summary(self, line: Line, match: Groups) -> None:
        self.output_of(None, line)
        self._last_summary = line.number
        self._run.total = int(match["total"] or 0)
        if self._is_retry():
            for test in self._run.passed_later & self._earlier_run.failed:
                self.passed(test)
        self._run, self._earlier_run = _Run(), self._run
        self.summarize(int(match["count"] or 0))

    def _is_retry(self) -> bool:
        """Whether this run had just the tests that failed in the one before, in the same build.

        Where all had failed, that also describes a run of another configuration, unless the log shows the option.
        """
        run, earlier = self._run, self._earlier_run
        is_narrower = run.total < earlier.total or self._retry_was_asked
        return run.project == earlier.project and run.total == len(earlier.failed) and is_narrower

    @on(r"The following tests FAILED:", hint="following tests FAILED")
    def failed_list(self, line: Line, match: Groups) -> None:
        for below in line.after(2000):
            if not (listed := _LISTED.match(below.bare)):
                break
            self.account_for(line.number, below.number)
            if listed["test"] not in self.drafts:
                self.fail(below, listed["test"], error=listed["verdict"], excerpt=[below])
