"""JUnit XML in its many dialects, and TestNG's own report."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from bot.failures.drafts import MAX_ID
from bot.failures.golang import BUILD_ERROR
from bot.failures.reports.dialect import Dialect, count
from bot.failures.reports.reported_failures import MAX_RESULTS, case_id

_FAILURES = ("failure", "error")
_FLAKES = ("flakyFailure", "flakyError")
_RETRIES = ("rerunFailure", "rerunError")
_NOT_RUN = ("notrun", "disabled", "skipped", "skip", "suppressed", "pending", "ignored", "untested", "undefined")


class JUnitReport(Dialect):
    name = "junit"
    roots = ("testsuites", "testsuite")
    wanted = ("testcase", *_FAILURES)

    def __init__(self) -> None:
        super().__init__()
        self._suites: dict[str, Element] = {}
        """The suite of each failure. Only a later pass in the same suite is a retry."""
        self._failures_seen = 0
        self._failures_claimed = 0

    def take(self, element: Element, ancestors: Sequence[Element]) -> None:
        suite = ancestors[-1]
        self._failures_claimed = max(self._failures_claimed, count(suite, "failures", "errors"))
        if element.tag in _FAILURES:
            self.reported.fail_outside_tests(element.get("message", ""), _text(element))
            return
        owner, name = element.get("classname", ""), element.get("name", "")
        test = case_id(owner, name)
        problems = [child for tags in (_FAILURES, _FLAKES, _RETRIES) for child in element if child.tag in tags]
        self._failures_seen += len(problems)
        # nextest can be told to fail a test that passed on a retry, and then adds a failure with no error of its own.
        problems = [problem for problem in problems if problem.get("type") != "flaky failure"] or problems
        status = element.get("status", "").lower()
        if problems and (scope := _scope_of_error(element, problems[0], suite)) is not None:
            self.reported.fail_outside_tests(_build_error(_text(problems[0])), _text(problems[0]), scope)
        elif problems or status in ("fail", "failed", "error"):
            self._fail(element, next(iter(problems), element), ancestors)
        elif element.find("skipped") is not None or status in _NOT_RUN or element.get("result") in _NOT_RUN:
            self.reported.saw(owner, name, "skipped", [_suite_name(ancestor) for ancestor in ancestors])
        else:
            self.reported.saw(owner, name, "passed", [_suite_name(ancestor) for ancestor in ancestors])
            if self._suites.get(test) is suite and self.reported.is_retried(test):
                self.reported.drafts[test].outcome = "flaky"

    def close(self, root: Element) -> None:
        claimed = max(self._failures_claimed, count(root, "failures", "errors"))
        self.reported.compare_counts(claimed, self._failures_seen)

    def _fail(self, case: Element, problem: Element, ancestors: Sequence[Element]) -> None:
        suite = ancestors[-1]
        owner, name, said = case.get("classname", ""), case.get("name", ""), problem.get("message", "")
        known = self.reported.drafts.get(case_id(owner, name))
        failed_elsewhere = known and known.outcome == "failed" and self._suites.get(known.test) is not suite
        kind, file = problem.get("type", ""), case.get("file") or suite.get("file")
        suites = [_suite_name(ancestor) for ancestor in ancestors]
        draft = self.reported.fail(owner, name, said=said, kind=kind, trace=_text(problem), file=file, suites=suites)
        draft.take_seed(case.findtext("system-out", "").splitlines() + case.findtext("system-err", "").splitlines())
        if "crashed while running" in said:
            self.reported.complete = False
        if failed_elsewhere:
            self._suites.pop(draft.test, None)
        elif problem.tag in _FLAKES:
            draft.outcome = "flaky"
        elif draft.test in self.reported.drafts:
            self._suites[draft.test] = suite


class TestNgReport(Dialect):
    name = "testng"
    roots = ("testng-results",)
    wanted = ("test-method",)

    def __init__(self) -> None:
        super().__init__()
        self._unsettled: dict[tuple[str, str], dict[object, bool]] = {}
        """The parameters with which each method failed, and whether each such attempt was retried."""
        self._passed: set[object] = set()

    def take(self, element: Element, ancestors: Sequence[Element]) -> None:
        owner, name = ancestors[-1].get("name", ""), element.get("name", "")
        status = element.get("status")
        # An attempt that is retried is a skip, so only a later pass with the same parameters shows a flake.
        attempt = (owner, name, *(value.text for value in element.iterfind("params/param/value")))
        if status == "FAIL" or element.get("retried") == "true":
            self.reported.fail(owner, name, trace=element.findtext("exception/full-stacktrace", "").strip())
            self.reported.complete &= element.get("is-config") != "true"
            attempts = self._unsettled.setdefault((owner, name), {})
            attempts[attempt] = attempts.get(attempt, True) and status != "FAIL"
        elif element.get("is-config") != "true":
            self.reported.saw(owner, name, "passed" if status == "PASS" else "skipped")
            if status == "PASS" and len(self._passed) < MAX_RESULTS:
                self._passed.add(attempt)

    def close(self, root: Element) -> None:
        for (owner, name), attempts in self._unsettled.items():
            draft = self.reported.drafts.get(case_id(owner, name))
            if draft and all(was_retried and attempt in self._passed for attempt, was_retried in attempts.items()):
                draft.outcome = "flaky"


def _scope_of_error(case: Element, problem: Element, suite: Element) -> str | None:
    """The file or package of a case that stands for an error outside any test. None if the case is a test."""
    owner, name = case.get("classname", ""), case.get("name", "")
    if problem.get("message") == "collection failure":
        return f"{'.'.join(filter(None, (owner, name))).replace('.', '/')}.py"
    if (owner, name) == ("pytest", "internal"):
        return ""
    # gotestsum and go-junit-report make a case of a package that failed although none of its tests did.
    return (
        (owner or suite.get("name", ""))
        if name in ("TestMain", "[build failed]", "[setup failed]") and _is_go(owner, problem)
        else None
    )


def _is_go(owner: str, problem: Element) -> bool:
    return not owner or "/" in owner or "FAIL\t" in _text(problem)


def _build_error(output: str) -> str:
    return next((line for line in output.splitlines() if BUILD_ERROR.match(line)), "")


def _suite_name(suite: Element) -> str:
    """A suite's name, or `surefire` for a suite of Surefire's.

    Surefire names a suite after its class, and shows itself only in the schema's address.
    """
    is_surefire = any("/surefire/maven-" in value for value in suite.attrib.values())
    return "surefire" if is_surefire else suite.get("name", "")[:MAX_ID]


def _text(problem: Element) -> str:
    return problem.findtext("stackTrace") or problem.text or ""
