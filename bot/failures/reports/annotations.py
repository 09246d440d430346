"""A check run's annotations. Test reporters and linters both make them, and only the former name tests."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

from bot.failures.drafts import MAX_FAILURES
from bot.failures.log import read_text
from bot.failures.model import Reading
from bot.failures.readings import combine
from bot.failures.reports.reported_failures import MAX_TEXT, ReportedFailures

_CASE = r"(?P<name>.+?)(?: \((?P<owner>[^\s()]+)\))?"
# Reporters that say in the title that a test failed, some of them at the level of a warning.
_VERDICTS = (
    rf"(?:All \d+|\d+ out of \d+) runs (?:failed|with error): {_CASE}",
    r"(?P<name>\S+) \((?P<owner>[^\s()]+)\) (?:failed|with error)",
    rf"(?:Test failed|Failed test): {_CASE}",
)
_TEST_ID = (
    r"(?!clippy::|com\.puppycrawl\.)(?:.+ [›►] .+|\S*(?:test|spec)\S* > .+|\S+::.+"
    r"|[\w$./]*?(?:[Tt]est|Spec|IT)[\w$]*[.#]\S.*|(?:[\w$./]+\.)?(?:test_?|Test)\w+(?:[\[(/].*)?)"
)
_TEST_FILE = r"(?i)(?:^|[/_.-])(?:tests?|specs?)[/_.-]|Tests?\.\w+$"
_TEST_MESSAGE = r"AssertionError|AssertionFailed|(?m:^\s+at \S.*:\d+|^E   )|Traceback \(most"


def read_annotations(annotations: Iterable[Mapping[str, Any]]) -> Reading:
    """The failed tests among annotations as GitHub's REST API gives them. Such a list is never known to be whole."""
    cases = ReportedFailures("annotation")
    cases.complete = False
    quoted = []
    for annotation in islice(annotations, 5 * MAX_FAILURES):
        level, path, title, said, details = (
            str(annotation.get(field) or "")[:MAX_TEXT].strip()
            for field in ("annotation_level", "path", "title", "message", "raw_details")
        )
        if case := _case(level, path, title[:1000], said, details):
            # A reporter that puts the failure into the details uses the message for the report's file name.
            said = "" if details and re.match(r"Failed test found in|\S+\.(?:xml|trx|json)\b", said) else said
            cases.fail(*case, said=said, trace=details or said, file=None if path == ".github" else path)
        elif level == "failure":
            quoted.append(read_text(f"{said}\n{details}"))
    return combine([cases.reading(), *(_without_lines(reading) for reading in quoted)])


def _case(level: str, path: str, title: str, said: str, details: str) -> tuple[str, str] | None:
    """The owner and the name of the test that an annotation is about."""
    for verdict in _VERDICTS:
        if level != "notice" and (found := re.fullmatch(verdict, title)):
            return found["owner"] or "", found["name"]
    if level != "failure":
        return None
    if re.fullmatch(_TEST_ID, title):
        return "", title
    if not (re.search(_TEST_FILE, path[:1000]) and re.search(_TEST_MESSAGE, f"{said[:4000]}\n{details[:4000]}")):
        return None
    name = title or said.partition("\n")[0]
    return (path, name) if title or re.fullmatch(_TEST_ID, name[:1000]) else None


def _without_lines(reading: Reading) -> Reading:
    """The reading's failures without line numbers, which count the lines of an annotation and not of the log."""
    return Reading(tuple(replace(failure, line=None, step_line=None) for failure in reading.failures))
