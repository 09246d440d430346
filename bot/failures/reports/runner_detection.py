"""Tell which runner wrote a report's case, so that it gets the family and the selection that it has in a log."""

import re
from dataclasses import replace
from typing import NamedTuple

from bot.failures.drafts import DraftFailure
from bot.failures.golang import family_in
from bot.failures.java import JavaRunner
from bot.failures.paths import repository_path
from bot.failures.runner import Runner
from bot.failures.runners.dotnet import Dotnet
from bot.failures.runners.go import Go
from bot.failures.runners.gradle import Gradle
from bot.failures.runners.gtest import GoogleTest
from bot.failures.runners.jest import Jest
from bot.failures.runners.maven import Maven
from bot.failures.runners.minitest import Minitest
from bot.failures.runners.mocha import Mocha
from bot.failures.runners.nextest import Nextest
from bot.failures.runners.phpunit import PhpUnit
from bot.failures.runners.playwright import Playwright
from bot.failures.runners.pytest import Pytest
from bot.failures.runners.rspec import RSpec
from bot.failures.runners.unittest import Unittest
from bot.failures.runners.vitest import Vitest

Origin = tuple[Runner, str]
"""A runner, and the id that it prints for the test."""

_DOTTED = r"[\w$-]++(?:\.[\w$-]++)*+"


class ReportedCase(NamedTuple):
    owner: str
    name: str
    trace: str
    suites: tuple[str, ...]
    """The names of the report's format and of the elements around the case, outermost first."""


def origin_of(case: ReportedCase) -> Origin | None:
    return next(filter(None, (tell(case) for tell in (_python, _go, _java, _javascript, _ruby, _others))), None)


def repeats_cases_for_retries(case: ReportedCase) -> bool:
    """Whether a later case with this id is the same test again. Elsewhere it is a namesake, or another row of data."""
    origin = origin_of(case)
    if origin is None or isinstance(origin[0], Maven) or "org.testng." in case.trace:
        return False
    return isinstance(origin[0], Go) or (
        isinstance(origin[0], (Gradle, JavaRunner)) and bool(re.fullmatch(r"[\w$]+(?:\(\)|\[\d+\b.*\])?", case.name))
    )


def logged_id(case: ReportedCase) -> tuple[str, str, str] | None:
    """The family, name and id that a case which did not fail has in its runner's log, if it shows its runner."""
    if not (origin := origin_of(case)):
        return None
    runner, test = origin
    name, family = runner.identify(test)
    return family_in(_package(case), name) if isinstance(runner, Go) else family, name, test


def adopt(draft: DraftFailure, case: ReportedCase) -> None:
    """Fill in the family, selection and file that the case's runner would give. Does nothing if no runner shows."""
    is_dotnet = case.suites[0] in ("trx", "nunit", "xunit")
    if origin := (Dotnet(), draft.family or "") if is_dotnet else origin_of(case):
        runner, test = origin
        if isinstance(runner, Pytest):
            draft.file = draft.file or test.partition("::")[0]
        package = _package(case) if isinstance(runner, Go) else None
        file = repository_path(draft.file or "")
        as_logged = runner.to_failure(replace(draft, test=test, name=None, family=None, file=file, target=package))
        draft.family, draft.selection = as_logged.family, as_logged.selection
        if isinstance(runner, (Go, Gradle, JavaRunner)):
            draft.file = draft.file or as_logged.file


def is_javascript(case: ReportedCase) -> bool:
    return bool(re.search(r"\.[cm]?[jt]sx?:\d+:\d", case.trace))


def _python(case: ReportedCase) -> Origin | None:
    owner, name = case.owner, case.name
    if not re.fullmatch(_DOTTED, owner) or re.search(r"\.(?:rst|txt|md)$", name):
        return None
    if "pytest" in case.suites or ("\nE   " in case.trace and re.search(r"\.py:\d+: \w", case.trace)):
        module, *classes = re.split(r"\.(?=[A-Z][\w$]*+(?:\.[A-Z]|$))", owner)
        return Pytest(), "::".join([f"{module.replace('.', '/')}.py", *classes, name])
    if "nosetests" in case.suites:
        return Unittest(), f"{owner}.{name}"
    if '.py", line ' in case.trace and (method := re.match(r"\w+", name)):
        return Unittest(), f"{method[0]} ({owner})"
    return None


def _go(case: ReportedCase) -> Origin | None:
    is_go = re.search(r"\.go:\d|--- FAIL|=== RUN", case.trace) or re.match(r"[\w.-]+\.\w+/", _package(case))
    return (Go(), case.name) if is_go and re.match(r"Test|Example|Benchmark|Fuzz", case.name) else None


def _package(case: ReportedCase) -> str:
    """The Go package of a case. The class may be only the last part of the package, which the suite has whole."""
    return case.suites[-1] if case.suites[-1].endswith(f"/{case.owner}") else case.owner


def _java(case: ReportedCase) -> Origin | None:
    if not re.fullmatch(_DOTTED, case.owner) or case.name.startswith(case.owner) or not case.name[:1].isalpha():
        return None
    test = f"{case.owner}.{case.name}"
    if "surefire" in case.suites or "org.apache.maven.surefire" in case.trace:
        return Maven(), test
    if "org.gradle." in case.trace:
        return Gradle(), f"{case.owner} > {case.name}"
    return (JavaRunner(), test) if re.search(r"\.(?:java|kt|groovy):\d+\)", case.trace) else None


def _javascript(case: ReportedCase) -> Origin | None:
    owner, name = case.owner, case.name
    is_file = re.search(r"\.[cm]?[jt]sx?$", owner)
    full_name = name if is_file or name.startswith(owner) or name.endswith(owner) else f"{owner} {name}"
    if "vitest tests" in case.suites:
        return Vitest(), f"{owner} > {name}"
    if is_file and (heading := re.match(rf"\s*((?:\[[^\]]+\] › )?{re.escape(owner)}:\d+:\d+) › ", case.trace)):
        return Playwright(), f"{heading[1]} › {name}"
    if "jest tests" in case.suites or re.search(r"node_modules[/\\]jest-", case.trace):
        return Jest(), full_name
    if "Mocha Tests" in case.suites or "at Context.<anonymous>" in case.trace:
        return Mocha(), full_name
    return None


def _ruby(case: ReportedCase) -> Origin | None:
    if case.suites[-1].startswith("rspec"):
        return RSpec(), case.name
    is_minitest = case.name.startswith("test_") and re.search(r"\.rb:\d", case.trace)
    return (Minitest(), f"{case.owner}#{case.name}") if is_minitest else None


def _others(case: ReportedCase) -> Origin | None:
    if "nextest-run" in case.suites:
        return Nextest(), f"{case.owner} {case.name}"
    if "AllTests" in case.suites and re.search(r"\.(?:cc|cpp|cxx|h):\d|unknown file", case.trace):
        return GoogleTest(), f"{case.owner}.{case.name}"
    if re.search(r"\.php:\d", case.trace) and (heading := re.match(r"\s*([\w\\]+)::", case.trace)):
        return PhpUnit(), f"{heading[1]}::{case.name}"
    return None
