"""The reports of .NET: Visual Studio's TRX, NUnit 2 and 3, and xUnit 1 and 2."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from bot.failures.drafts import MAX_FAILURES, MAX_ID, TOO_MANY
from bot.failures.reports.dialect import Dialect, count
from bot.failures.reports.reported_failures import MAX_RESULTS
from bot.failures.roster import Result

_MAX_DEFINITIONS = 100_000


class TrxReport(Dialect):
    """Reads Visual Studio's TRX reports.

    A result may lack its class, which is in the test's definition, before or after it.
    """

    name = "trx"
    roots = ("TestRun",)
    wanted = ("UnitTestResult", "UnitTest", "ResultSummary")

    def __init__(self) -> None:
        super().__init__()
        self._methods: dict[str, tuple[str, str]] = {}
        self._others: list[tuple[str, str, Result]] = []
        self._failed: list[tuple[str, bool, str, str, str]] = []

    def take(self, element: Element, ancestors: Sequence[Element]) -> None:
        if element.tag == "ResultSummary":
            aborted = any(re.search("aborted|crashed", text.text or "") for text in element.iter("Text"))
            if aborted or element.get("outcome") in ("Aborted", "Timeout", "Error"):
                self.reported.unexplained = "the report says that the test run was aborted"
        elif element.tag == "UnitTest":
            if (method := element.find("TestMethod")) is not None and len(self._methods) < _MAX_DEFINITIONS:
                owner = method.get("className", "").partition(",")[0][:300]
                self._methods[element.get("id", "")[:50]] = owner, method.get("name", "")[:300]
        else:
            self._note_others(element)
            rows = [row for row in element.iterfind("InnerResults/UnitTestResult") if _failed(row)]
            for result in rows or filter(_failed, [element]):
                said, trace = (result.findtext(f"Output/ErrorInfo/{tag}", "") for tag in ("Message", "StackTrace"))
                if len(self._failed) <= MAX_FAILURES:
                    self._failed.append(
                        (element.get("testId", ""), bool(rows), result.get("testName", ""), said[:4000], trace[:4000])
                    )
                else:
                    self.reported.unexplained = TOO_MANY

    def _note_others(self, element: Element) -> None:
        for result in element.findall("InnerResults/UnitTestResult") or [element]:
            if not _failed(result) and len(self._others) < MAX_RESULTS:
                has_passed = result.get("outcome") == "Passed"
                name = result.get("testName", "")[:MAX_ID]
                self._others.append((element.get("testId", ""), name, "passed" if has_passed else "skipped"))

    def close(self, root: Element) -> None:
        for test_id, name, result in self._others:
            self.reported.saw(self._methods.get(test_id, ("", ""))[0], name, result)
        for test_id, is_row, name, said, trace in self._failed:
            owner, method = self._methods.get(test_id, ("", ""))
            # A data row's name has its arguments, which may be cut off, or be a title of the row's own.
            stem = re.split(r" ?[(<]", name.removeprefix(f"{owner}."))[0] if re.search(r"\(.", name) else ""
            method = re.split(r" ?[(<]", method.removeprefix(f"{owner}."))[0]
            stem = method if method and (is_row or stem) else stem
            self.reported.fail(owner, name, said=said, trace=trace, file=_source_file(trace), stem=stem)


class NUnitReport(Dialect):
    name = "nunit"
    roots = ("test-run", "test-results", "test-suite")
    wanted = ("test-case", "failure")

    def take(self, element: Element, ancestors: Sequence[Element]) -> None:
        if element.tag == "failure":
            if ancestors[-1].get("site") in ("SetUp", "TearDown"):
                said, trace = element.findtext("message", ""), element.findtext("stack-trace", "")
                self.reported.fail_outside_tests(said, trace, ancestors[-1].get("fullname", ""))
            return
        result = element.get("result") or ("Failure" if element.get("success") == "False" else "")
        name = element.get("fullname") or element.get("name", "")
        if result in ("Failed", "Failure", "Error", "Cancelled"):
            _record(self, element, name)
        else:
            has_passed = result in ("Passed", "Success") or (not result and element.get("success") == "True")
            self.reported.saw("", name, "passed" if has_passed else "skipped")

    def close(self, root: Element) -> None:
        self.reported.compare_counts(count(root, "failed", "failures", "errors"), len(self.reported.drafts))


class XUnitReport(Dialect):
    name = "xunit"
    roots = ("assemblies", "assembly")
    wanted = ("test", "error")

    def take(self, element: Element, ancestors: Sequence[Element]) -> None:
        if element.tag == "error":
            self.reported.fail_outside_tests(*_complaint(element))
        elif element.get("result") == "Fail":
            _record(self, element, element.get("name", ""))
        else:
            self.reported.saw("", element.get("name", ""), "passed" if element.get("result") == "Pass" else "skipped")


def _failed(result: Element) -> bool:
    return result.get("outcome") in ("Failed", "Error", "Timeout", "Aborted")


def _complaint(element: Element) -> tuple[str, str]:
    return element.findtext("failure/message", ""), element.findtext("failure/stack-trace", "")


def _record(report: Dialect, case: Element, name: str) -> None:
    said, trace = _complaint(case)
    report.reported.fail("", name, said=said, trace=trace, file=_source_file(trace))


def _source_file(trace: str) -> str | None:
    places = re.findall(r"\) in (.{1,300}?):line \d", trace[:4000])
    return places[-1] if places else None
