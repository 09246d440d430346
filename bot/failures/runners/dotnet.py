"""`dotnet test`: VSTest with xUnit, NUnit or MSTest, MSBuild's terminal logger, and Microsoft.Testing.Platform.

The platform's `--retry-failed-tests` names a test that then passes only in its latest versions. Else the counts tell.
"""

import re
from collections.abc import Sequence

from bot.failures.drafts import DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.runner import WATCHED, Groups, Runner, on, prefer_untagged
from bot.failures.runners.blocks import first_match, first_text, gist, indented, until

TIME = r"(?:< )?\d+ ?(?:ms|[smh])(?: \d+ ?(?:ms|[smh]))*"
_TRY = r"\(try \d+\) "
XUNIT = r"\[xUnit\.net [\d:.]+\] *+"

# Failed Answers ("busy") [1 m 2 s]
_RESULT = regex(rf"(?:Failed   |(?:Failed|X) (?=.*\]$|\S+$))(?P<test>.+?)(?: \[{TIME}\])?$")
_END_OF_RESULT = regex(
    rf"(?:Failed|Passed|Skipped|[X√!])[ !]|{XUNIT}|Standard Output Messages:|Test Run |Total tests:|Results File:"
    r"|Test summary:|\S+ error TESTERROR"
)
# Shop.CartTests.Holds<Int32>(size: 2)
_METHOD = regex(r"(?P<owner>(?:[\w`+]++\.)*+)(?P<method>\w++)(?:<[^(]*>)?(?: ?\(.*)?$")
# at Shop.Tests.CartTests.TakesTenOff() in C:\projects\shop\Shop.Tests\CartTests.cs:line 14
_SOURCE = regex(r"at (?>.*? in )(?P<file>.+?\.(?:cs|fs|vb)):(?:line )?\d+$")
_PLATFORM_DETAIL = regex(r"at \S+\(|from .+\.(?:dll|exe) ")
_FAILED_COUNT = regex(r"\b[Ff]ailed: +(?P<count>\d{1,9})")


class Dotnet(Runner):
    name = "dotnet"

    def __init__(self) -> None:
        super().__init__()
        self._last_summary: Line | None = None
        self._unexplained = 0
        """Failures counted less failures read. Projects run side by side, so this evens out only at the end."""
        self._in_attempt: set[str] = set()
        """The tests that failed in the latest run, or in its latest attempt."""
        self._attempt_has_ended = False
        self._retried: set[str] = set()
        """The tests that failed in this run's earlier attempts."""
        self._tried: dict[str, set[str]] = {}
        """The assemblies in which each test failed, where the output numbers its tries and does not part them."""

    def identify(self, test: str) -> tuple[str, str]:
        if parts := _METHOD.match(test):
            return parts["method"], parts["owner"] + parts["method"]
        return re.sub(r"^(?:[A-Z][\w+]*\.)+(?=\S)", "", test), test

    def command(self, draft: DraftFailure) -> Sequence[str]:
        if not _METHOD.match(draft.test):
            return []
        return ["dotnet", "test", "--filter", f"FullyQualifiedName~{self.identify(draft.test)[1]}"]

    @on(r"Test run for .+\.dll ?\(", hint="Test run for ")
    def header(self, line: Line, match: Groups) -> None:
        self.begin()

    @on(
        r"(?:Failed|Passed)! +- Failed: |Total tests: \d|(?:Test|Test run|Retry) summary: "
        r"|\S+ +Total: \d+, Errors: \d+, Failed",
        hint=[
            "- Failed: ",
            "Total tests: ",
            "Test summary: ",
            "Test run summary: ",
            "Retry summary: ",
            "Errors: ",
            "Errors:\n",
            "Errors:\r",
        ],
    )
    def summary(self, line: Line, match: Groups) -> None:
        texts = [line.bare, *(below.bare for below in indented(line, 9))]
        counted = next(filter(None, map(_FAILED_COUNT.search, texts)), None)
        self._unexplained += int(counted["count"]) if counted else 0
        if any(re.search(r"^error: [1-9]|Errors: [1-9]|summary: (?:Aborted|Zero)", text) for text in texts):
            self.failed_outside_tests()
        self.summarize(more_lines=len(texts) - 1)
        self._last_summary = line
        self._attempt_has_ended = True
        self._note_passed_retries("\n".join(texts))
        if line.bare.startswith("Retry") or self._tried:
            self._end_retries()

    def _note_passed_retries(self, summary: str) -> None:
        """Mark as flaky the retried tests that did not fail again, if the summary's counts leave no room for a skip."""
        counts = {word: int(number) for word, number in re.findall(r"(?m)^(\w+): (\d{1,9})", summary)}
        if self._tried and counts.get("failed") == 0:
            self._retried, self._in_attempt = set(self._tried), set()
        recovered = self._retried - self._in_attempt
        still_failed = [test for test in recovered if test in self.drafts and self.drafts[test].outcome == "failed"]
        if "flaky" in counts:
            have_passed = counts["flaky"] >= len(recovered)
        else:
            have_passed = counts.get("skipped") == 0 and counts.get("succeeded", 0) >= len(still_failed)
        if have_passed and counts.get("failed", 0) <= len(self._in_attempt):
            for test in still_failed:
                self.passed(test)

    # Retry: attempt 1/3 failed - 1 failing test(s), retrying
    @on(
        r"Retry: attempt \d+/\d+ failed.* retrying|Tests suite failed, total failed tests: .* attempt: \d",
        hint=["Retry: attempt ", "Tests suite failed, "],
    )
    def attempt_failed(self, line: Line, match: Groups) -> None:
        self.account_for_line()
        self._retried |= self._in_attempt
        self._in_attempt = set()

    @on(r"Tests suite (?:completed successfully in|failed in all) \d+ attempts", hint="Tests suite ")
    def last_attempt_ended(self, line: Line, match: Groups) -> None:
        self.account_for_line()
        self._end_retries()

    def _end_retries(self) -> None:
        """Reset the state of the retries.

        Some attempts print failures and no count, which must not make up for another project's unnamed ones.
        """
        self._retried, self._tried, self._unexplained = set(), {}, max(self._unexplained, 0)

    # KeepsStock (failed -> passed)
    @on(r"(?P<test>.+) \((?:\w+ -> )+passed\)$", hint="-> passed")
    def listed_as_flaky(self, line: Line, match: Groups) -> None:
        """Mark a test in the list of flaky tests as passed.

        A test that failed to the end under the same name is a namesake, which the list does not tell apart.
        """
        if match["test"] in self.drafts and match["test"] not in self._in_attempt:
            self.account_for_line()
            self.passed(match["test"])

    @on(r"\S+(?: net\S+)? test failed with \d+ error", hint="test failed with ")
    def terminal_logger_heading(self, line: Line, match: Groups) -> None:
        self.failures_follow()

    # Failed Answers ("busy") [1 m 2 s]
    @on(rf"Failed (?P<test>.+) \[{TIME}\]$", hint="Failed ")
    def result(self, line: Line, match: Groups) -> None:
        if first_text(line.after(1)) != "Error Message:" and _METHOD.match(match["test"]):
            self._record(line, match["test"], [])

    @on(r"Error Message:$", hint="Error Message:")
    def result_with_message(self, line: Line, match: Groups) -> None:
        for above in line.before(1):
            if result := _RESULT.match(above.bare):
                self._record(above, result["test"], until(_END_OF_RESULT, line.after()))

    # Shop.Tests.CartTests.CountsStock (2ms):
    @on(rf"(?P<test>.+?) \({TIME}\):(?: Error Message:(?P<message>.*))?$", hint=r"\dm?s\):")
    def terminal_logger_result(self, line: Line, match: Groups) -> None:
        line, match = prefer_untagged(line, match)
        if "error TESTERROR" in first_text(line.before(1)) or match["message"] is not None:
            body = until(_END_OF_RESULT, line.after())
            error = gist([match["message"] or "", *body]).removeprefix("Error Message:")
            self._record(line, match["test"].rpartition("TESTERROR: ")[2], body, error)

    # failed Holds (2) (1s 013ms)
    @on(rf"failed (?:\(canceled\) )?(?P<try>{_TRY})?(?!to )(?P<test>.+) \({TIME}\)$", hint="ailed")
    def platform_result(self, line: Line, match: Groups) -> None:
        body = indented(line)
        if first_match(_PLATFORM_DETAIL, body) or (match["test"][0].isupper() and _METHOD.match(match["test"])):
            self._record(line, match["test"], [below for below in body if not below.bare.startswith("from ")])
            if match["try"] and not self.overflowed:
                self._tried.setdefault(match["test"], set()).add(_assembly(line))
                self.watch(match["test"])

    # passed (try 2) Holds (2) (4ms)
    @on(rf"passed {_TRY}(?P<test>.+) \({TIME}\)$", hint=WATCHED)
    def later_try_passed(self, line: Line, match: Groups) -> None:
        """Mark a test as flaky once it has passed in every assembly in which it failed.

        `dotnet test` runs each framework's assembly side by side, and a test has to pass wherever it failed.
        """
        if failed_in := self._tried.get(match["test"]):
            failed_in.discard(_assembly(line))
            if not failed_in:
                self.passed(match["test"])

    # Shop.CartTests.Adds [FAIL]
    @on(rf"(?:(?P<adapter>{XUNIT})|(?=\w+\.\w))(?P<test>.+) \[FAIL\]$", hint=r"\[FAIL\]")
    def xunit_notice(self, line: Line, match: Groups) -> None:
        """Record a test that xUnit announces as failed.

        Under VSTest details follow later; xUnit's own console has them here.
        """
        if match["adapter"]:
            self.fail(line, match["test"])
        elif line.indent and (match["test"][0].isupper() or any(below.bare for below in indented(line, 2))):
            self._record(line, match["test"], indented(line))

    @on(r"The active [Tt]est [Rr]un was aborted|Test Run (?:Aborted|Canceled)", hint=["un was aborted", "Test Run "])
    def aborted(self, line: Line, match: Groups) -> None:
        self.cut_short()

    @on(r"The tests? running when the crash occurred:", hint="when the crash occurred")
    def crash(self, line: Line, match: Groups) -> None:
        self.cut_short()
        for below in until(re.compile("$|Th(?:is|ese) test"), line.after(50)):
            self.fail(below, below.bare, error="Test host process crashed", excerpt=[line, below])

    def ended(self, last: Line) -> None:
        if self._unexplained > 0 and self._last_summary:
            self.line = self._last_summary
            self.failed_unnamed()

    def _record(self, line: Line, test: str, body: Sequence[Line], error: str = "") -> None:
        sources = [source["file"] for below in body if (source := _SOURCE.match(below.bare))]
        file = next((source for source in reversed(sources) if "test" in source.lower()), None)
        self.fail(line, test, error=error or gist(body), excerpt=[line, *body], file=file)
        self._unexplained -= 1
        if self._attempt_has_ended:
            self._in_attempt, self._attempt_has_ended = set(), False
        if not self.overflowed:
            self._in_attempt.add(test)


def _assembly(result: Line) -> str:
    """The line under a result that names its assembly and framework, if there is one."""
    return next((below.bare for below in result.after(1) if below.bare.startswith("from ")), "")
