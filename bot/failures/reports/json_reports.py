"""Reports in JSON: Jenkins' `testReport/api/json`, CTRF, and Allure's results, a file for each attempt of a test."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import msgspec

from bot.failures.model import Reading
from bot.failures.reports.reported_failures import CaseOutcome, TestCaseResult, read_cases
from bot.failures.runners.javascript import SCRIPT
from bot.runtime.text import decode

MAX_BYTES = 64 * 1024 * 1024
_MAX_OBJECTS = 1_000_000

Report = TypeVar("Report")


def parse(data: bytes, shape: type[Report]) -> Report:
    """This JSON in this shape. Raises `ValueError` with a message that follows "this is not a … report: "."""
    if len(data) > MAX_BYTES or data.count(b"{") > _MAX_OBJECTS:
        raise ValueError(f"it has over {MAX_BYTES >> 20} MiB or {_MAX_OBJECTS:,} entries")
    try:
        # msgspec's own parser refuses half a surrogate pair, which a message that was cut may end with.
        return msgspec.convert(json.loads(decode(data), strict=False), shape, strict=False)
    except (msgspec.ValidationError, RecursionError) as error:
        raise ValueError(str(error)) from None


def reader_for(head: str) -> Callable[[bytes], Reading] | None:
    """The reader for JSON that starts like this. None for other JSON, such as a log with an object on each line."""
    if re.match(r'\{\s*"(?:Time|Action|ImportPath)"', head):
        return None
    if re.search(r'"reportFormat"\s*:\s*"CTRF"|"results"\s*:\s*\{\s*"(?:tool|summary|tests)"', head):
        return read_ctrf
    if re.search(r'"(?:suites|childReports)"\s*:', head):
        return read_jenkins_report
    return _read_one_allure if re.search(r'"(?:historyId|testCaseId|statusDetails)"\s*:', head) else None


class _JenkinsAttempt(msgspec.Struct, rename="camel"):
    message: str | None = None
    stack_trace: str | None = None


class _JenkinsCase(msgspec.Struct, rename="camel"):
    class_name: str | None = None
    name: str | None = None
    status: str | None = None
    error_details: str | None = None
    error_stack_trace: str | None = None
    flaky_failures: list[_JenkinsAttempt] | None = None


class _JenkinsSuite(msgspec.Struct):
    cases: tuple[_JenkinsCase, ...] = ()


class _JenkinsReport(msgspec.Struct, rename="camel"):
    """A build's report, or one of the `childReports` of an aggregated one, which has its own under `result`."""

    fail_count: int = 0
    suites: list[_JenkinsSuite] | None = None
    child_reports: "list[_JenkinsReport] | None" = None
    result: "_JenkinsReport | None" = None

    def cases(self) -> Iterator[_JenkinsCase]:
        for suite in self.suites or ():
            yield from suite.cases
        for child in filter(None, [*(self.child_reports or ()), self.result]):
            yield from child.cases()


def read_jenkins_report(data: bytes) -> Reading:
    try:
        report = parse(data, _JenkinsReport)
        listed = list(report.cases())
    except (ValueError, RecursionError) as error:
        return Reading(problem=f"this is not a Jenkins test report: {error}")
    if report.suites is None and report.child_reports is None:
        return Reading(problem="this is not a Jenkins test report: it has no suites")
    return read_cases(filter(None, map(_jenkins_case, listed)), "jenkins", counted=report.fail_count)


def _jenkins_case(case: _JenkinsCase) -> TestCaseResult | None:
    name, owner = case.name or "", case.class_name or ""
    if case.status in ("FAILED", "REGRESSION"):
        return TestCaseResult(name, owner, None, case.error_details or "", case.error_stack_trace or "")
    for attempt in case.flaky_failures or ():
        return TestCaseResult(name, owner, None, attempt.message or "", attempt.stack_trace or "", "flaky")
    if case.status is None:
        return None
    return TestCaseResult(name, owner, outcome="passed" if case.status in ("PASSED", "FIXED") else "skipped")


class _Message(msgspec.Struct):
    message: str | None = None
    trace: str | None = None


class _CtrfTest(_Message, rename="camel"):
    name: str = ""
    status: str = ""
    suite: list[str] | str | None = None
    file_path: str | None = None
    flaky: bool | None = None
    retries: int | None = None
    retry_attempts: list[_Message] | None = None


class _CtrfResults(msgspec.Struct):
    tests: list[_CtrfTest]
    summary: dict[str, Any] = {}


class _Ctrf(msgspec.Struct):
    results: _CtrfResults


def read_ctrf(data: bytes) -> Reading:
    try:
        results = parse(data, _Ctrf).results
    except ValueError as error:
        return Reading(problem=f"this is not a CTRF report: {error}")
    counted = results.summary.get("failed")
    cases = map(_ctrf_case, results.tests)
    return read_cases(cases, "ctrf", counted=counted if isinstance(counted, int) else 0)


def _ctrf_case(test: _CtrfTest) -> TestCaseResult:
    outcome: CaseOutcome = "failed" if test.status == "failed" else "skipped"
    if test.status == "passed":
        outcome = "flaky" if test.flaky or test.retries else "passed"
    said = test if outcome == "failed" else next(iter(test.retry_attempts or ()), test)
    suites = test.suite.split(" > ") if isinstance(test.suite, str) else test.suite or []
    # Reporters differ in whether the name has its suites already. A suite that is a file is told by `filePath`.
    suites = [part for part in suites if not SCRIPT.match(part)]
    groups = [part for part in suites if part not in test.name]
    if _is_pytest_id(test.name):
        suite, _, name = test.name.replace(".py::", "::", 1).partition("[")[0].rpartition("::")
        suite, name = re.sub("/|::", ".", suite), name + "".join(test.name.partition("[")[1:])
    elif SCRIPT.match(test.file_path or ""):
        suite, name = "", " › ".join([*suites, test.name.removeprefix(f"{' '.join(suites)} ")])
    else:
        suite, name = ".".join(groups), test.name
    return TestCaseResult(name, suite, test.file_path, said.message or "", said.trace or "", outcome)


def _is_pytest_id(name: str) -> bool:
    return ".py::" in name.partition("[")[0]


class _AllureLabel(msgspec.Struct):
    name: str | None = None
    value: str | None = None


class AllureResult(msgspec.Struct, rename="camel"):
    name: str
    status: str = "unknown"
    full_name: str | None = None
    history_id: str | None = None
    stop: float | None = None
    status_details: _Message | None = None
    labels: list[_AllureLabel] = []


def read_allure(results: Iterable[AllureResult]) -> Reading:
    """Read Allure's results. A test's attempts share a history id, and the last attempt decides."""
    attempts: dict[str, list[AllureResult]] = {}
    for result in sorted(results, key=lambda result: result.stop or 0):
        attempts.setdefault(result.history_id or f"{result.full_name} {result.name}", []).append(result)
    return read_cases(map(_allure_case, attempts.values()), "allure")


def _read_one_allure(data: bytes) -> Reading:
    try:
        return read_allure([parse(data, AllureResult)])
    except ValueError as error:
        return Reading(problem=f"this is not a result of Allure's: {error}")


def _allure_case(attempts: list[AllureResult]) -> TestCaseResult:
    has_passed = attempts[-1].status == "passed"
    outcome: CaseOutcome = "passed" if has_passed else "skipped"
    if failed := next((result for result in attempts if result.status in ("failed", "broken")), None):
        outcome = "flaky" if has_passed else "failed"
    return _allure_result(failed or attempts[-1], outcome)


def _allure_result(result: AllureResult, outcome: CaseOutcome) -> TestCaseResult:
    said, labels = result.status_details or _Message(), {label.name: label.value for label in result.labels}
    # `name` may be a title for people. `fullName` is tests.test_cart.TestCart#test_adds, or cart.test.js#Cart adds.
    suite, has_suite, name = (result.full_name or "").partition("#")
    if labels.get("language") == "java" and labels.get("testMethod"):
        suite, name = labels.get("testClass") or "", labels["testMethod"] or ""
    elif not has_suite:
        suite, name = suite.removesuffix(result.name).rstrip(". :") if suite.endswith(result.name) else "", result.name
    elif SCRIPT.match(suite):
        title = " › ".join(filter(None, (name.removesuffix(result.name).strip(), result.name)))
        return TestCaseResult(title, "", suite, said.message or "", said.trace or "", outcome)
    name = result.name if result.name.startswith(name) else name
    return TestCaseResult(name, suite, None, said.message or "", said.trace or "", outcome)
