"""What all report formats share: collecting test cases, and naming them without knowing their runner."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from bot.failures.drafts import MAX_FAILURES, MAX_ID, TOO_MANY, DraftFailure
from bot.failures.excerpts import MAX_ERROR, excerpt_of, one_line
from bot.failures.golang import error_in
from bot.failures.lazy_regex import regex
from bot.failures.listing import may_hold_secret
from bot.failures.model import Cause, Outcome, Reading
from bot.failures.outside_errors import MAX_ERRORS
from bot.failures.readings import assemble, namesakes_in
from bot.failures.reports.runner_detection import (
    ReportedCase,
    adopt,
    is_javascript,
    logged_id,
    repeats_cases_for_retries,
)
from bot.failures.roster import Result, RosterDraft, note_result
from bot.failures.runners.javascript import SCRIPT, stack_file
from bot.failures.scopes import file_scope
from bot.failures.tracebacks import failure_in, message

CaseOutcome = Literal[Outcome, "passed", "skipped"]

MAX_TEXT = 64 * 1024
"""How much of a message or a stack trace is looked at."""
MAX_RESULTS = 100_000
"""How many passed and skipped cases are kept of one report."""

_PARAMETERS = regex(r"(?s)^(?P<kept>[\w$.:+<>/-]++|[^\[]++(?<! )(?=\[\d))(?: ?[(\[{].*[)\]}]| with data set .*)$")
_FIXTURE_ARGUMENTS = regex(r'^(?P<kept>[\w.+]++)(?:<[^<>()]*+>)?(?:\((?:"[^"]*+"|[^()"])*+\))?(?=\.[^\W\d]|\()')
_SUBTEST = regex(r"(?s)^(?P<kept>(?:Test|Example|Fuzz)\w*+(?=/)|\w++(?=/\d+$)).*")
_TRACE_END = 2000
_EMPTY_MESSAGES = ("", "failed", "failure", "error", "test failure", "null")


@dataclass(frozen=True, slots=True)
class TestCaseResult:
    """A test's result, as a CI service's API or a JSON report gives it."""

    __test__ = False  # pytest would take it for a class of tests

    name: str
    suite: str = ""
    """Its class, or whatever the service has in that place."""
    file: str | None = None
    message: str = ""
    trace: str = ""
    outcome: CaseOutcome = "failed"


def read_cases(cases: Iterable[TestCaseResult], runner: str = "report", *, counted: int = 0) -> Reading:
    """The reading of these tests. `counted` is how many the service says have failed."""
    reported, failed = ReportedFailures(runner), 0
    for case in sorted(cases, key=lambda case: case.outcome == "failed"):
        if case.outcome == "passed" or case.outcome == "skipped":
            reported.saw(case.suite, case.name, case.outcome)
            continue
        kind = case.trace.partition(":")[0]
        draft = reported.fail(case.suite, case.name, said=case.message, kind=kind, trace=case.trace, file=case.file)
        draft.outcome = case.outcome
        failed += case.outcome == "failed"
    reported.compare_counts(counted, failed)
    return reported.reading()


class ReportedFailures:
    """The failures of one report."""

    def __init__(self, runner: str) -> None:
        self.runner = runner
        self.drafts: dict[str, DraftFailure] = {}
        self.complete = True
        self.unexplained: str | None = None
        self._cases: dict[str, ReportedCase] = {}
        self._results: dict[ReportedCase, Result] = {}
        self._errors: list[Cause] = []
        self._overflowed = False

    def fail(
        self,
        owner: str,
        name: str,
        *,
        said: str = "",
        kind: str = "",
        trace: str = "",
        file: str | None = None,
        suites: Sequence[str] = (),
        stem: str = "",
    ) -> DraftFailure:
        """Record a failed case, given its class, its message, its exception's type and its stack trace.

        `stem` is its name without parameters, where the report says that.
        """
        test = case_id(owner, name)
        said, trace = said[:MAX_TEXT].strip(), trace[:MAX_TEXT]
        file = file or (None if SCRIPT.match(owner) else stack_file(_ends(trace).splitlines()))
        known = self.drafts.get(test)
        if known and file and file_scope("", test, known.file) not in ("", file):
            # This is a namesake from another file, so the earlier failure moves to another key.
            key = f"{test}\0{len(self.drafts)}"
            self.drafts[key], self._cases[key] = self.drafts.pop(test), self._cases.pop(test)
        if test not in self.drafts and len(self.drafts) >= MAX_FAILURES:
            self._overflowed = True
            return DraftFailure(test)
        draft = self.drafts.setdefault(test, DraftFailure(test))
        case = ReportedCase(owner.strip()[:MAX_ID], name.strip()[:MAX_ID], _ends(trace or said), (self.runner, *suites))
        stem = stem or (name.strip() if is_javascript(case) else _stem(owner, name.strip()))
        draft.name, draft.family, draft.outcome = _leaf(owner, stem), case_id(owner, stem), "failed"
        draft.file = draft.file or file
        shown = trace if said.partition("\n")[0] in trace else f"{said}\n{trace}"
        draft.describe(_error(said, kind, trace), shown.splitlines())
        self._cases.setdefault(test, case)
        return draft

    def saw(self, owner: str, name: str, result: Result, suites: Sequence[str] = ()) -> None:
        """Record a case that passed or was skipped."""
        if len(self._results) < MAX_RESULTS:
            case = ReportedCase(owner.strip()[:MAX_ID], name.strip()[:MAX_ID], "", (self.runner, *suites))
            note_result(self._results, case, result)

    def is_retried(self, test: str) -> bool:
        """Whether this failed test's runner writes a further case for a retry."""
        return repeats_cases_for_retries(self._cases[test])

    def fail_outside_tests(self, said: str, trace: str, scope: str = "") -> None:
        self.complete = False
        error = _error(said, "", trace)
        if len(self._errors) <= 2 * MAX_ERRORS:
            excerpt = excerpt_of(trace.splitlines() or [said], error)
            self._errors.append(Cause(one_line(error, MAX_ERROR), excerpt, scope=one_line(scope, MAX_ID)))

    def compare_counts(self, claimed: int, listed: int) -> None:
        if claimed > listed:
            self.unexplained = f"the report counts {claimed} failures and lists {listed}"

    def reading(self, problem: str | None = None) -> Reading:
        for test, draft in self.drafts.items():
            adopt(draft, self._cases[test])
        failures = tuple(draft.to_failure(self.runner, "", "") for draft in self.drafts.values())
        problem = problem or (TOO_MANY if self._overflowed else None)
        errors = tuple(error for error in self._errors if error.error)
        unexplained = self.unexplained or ("an error outside any test" if len(errors) < len(self._errors) else None)
        roster = RosterDraft(failure.name for failure in failures)
        for case, result in () if self._overflowed else self._results.items():
            _add_case(roster, case, result)
        raw = Reading(
            failures,
            finished=self.complete,
            problem=problem,
            unexplained=unexplained,
            roster=roster.finish(failures, errors),
            errors=errors,
            passed_namesakes=namesakes_in(roster, failures),
        )
        return assemble(raw)


def _add_case(roster: RosterDraft, case: ReportedCase, result: Result) -> None:
    test = case_id(case.owner, case.name)
    roster.add_case(one_line(test, MAX_ID) if may_hold_secret(test) else test, result)
    stem = _stem(case.owner, case.name)
    family, name, logged = logged_id(case) or (case_id(case.owner, stem), _leaf(case.owner, stem), test)
    roster.add_test("", family, name, logged, result)


def case_id(owner: str, name: str) -> str:
    owner, name = owner.strip()[:MAX_TEXT], name.strip()[:MAX_TEXT]
    if not owner or name == owner or name.startswith((f"{owner}.", f"{owner} ")) or name.endswith(f" {owner}"):
        return name
    return f"{owner}.{name}" if name else owner


def _ends(trace: str) -> str:
    """The start and the end of a trace, which show its runner: the test's frames come first, the build tool's last."""
    return trace[:_TRACE_END] + trace[_TRACE_END:][-_TRACE_END:]


def _stem(owner: str, name: str) -> str:
    """A case's name without parameters and subtests. Brackets in a sentence are part of it."""
    name = _SUBTEST.sub(r"\g<kept>", name[:2000] + name[2000:][-1:])
    if re.fullmatch(r"[A-Z]\w*/[A-Z]\w*", owner):  # GoogleTest's instance of a suite
        name = name.partition("/")[0]
    return _PARAMETERS.sub(r"\g<kept>", _FIXTURE_ARGUMENTS.sub(r"\g<kept>", name)).removesuffix("()")


def _leaf(owner: str, stem: str) -> str:
    if owner and stem.endswith(f" {owner}"):
        return owner  # Mocha's reporter puts the example's own title where the class belongs.
    if re.fullmatch(r"[\w$+<>]+(?:(?:\.|::)[\w$+<>]+)+", stem) and not re.search(r"\.(?:[jt]sx?|py|rst|txt)$", stem):
        return re.split(r"\.|::", stem)[-1]
    return re.split(r" [>›►] ", stem)[-1]


def _error(said: str, kind: str, trace: str) -> str:
    lines = trace.splitlines()
    if from_python := failure_in(lines) or failure_in(said.splitlines()):
        return from_python
    if said.lower() in _EMPTY_MESSAGES:
        said = error_in(lines) or "\n".join(text for text in lines if not text.lstrip().startswith("at ")) or said
    error = message(said.splitlines())
    is_type = re.fullmatch(r"[\w$.\\]*(?:\wError|Exception|Failure)\w*", kind[:200])
    kind = kind.removeprefix("builtins.")
    return f"{kind}: {error}".removesuffix(": ") if is_type and kind.rpartition(".")[2] not in error else error
