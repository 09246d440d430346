"""Every fixture reads as expected, however it is saved and whatever wraps its lines."""

import io
import random
import re

import pytest

from bot.failures import read_stream
from tests.failures.expected import FIXTURES, case_name, expected, fixtures, outline, read

PREFIXES = {
    "actions": "2026-03-02T10:15:42.1234567Z ",
    "gh": "test (3.12)\tRun tests\t2026-03-02T10:15:42.1234567Z ",
    "jenkins": "[2020-05-13T06:46:07.563Z] ",
    "buildkite": "\x1b_bk;t=1700000000000\x07",
    "syslog": "Mar  4 08:02:11 ci-7 make[412]: ",
    "teamcity": "[10:15:42]W:\t [Step 2/3] ",
    "branch": "[Python3: GPU] ",
    "turbo": "@acme/web:test: ",
    "compose": "tests-1  | ",
    "lerna": "web: ",
    "yarn": "➤ YN0000: [web]: ",
}
LOGS = fixtures(".log")


def turn_of(path, choices, count):
    """A few of the choices, others for each log, since trying all on all takes long."""
    return random.Random(case_name(path)).sample(choices, count)


def verdicts(data):
    return [(failure.test, failure.outcome) for failure in read_stream(io.BytesIO(data)).failures]


@pytest.mark.parametrize("path", fixtures(".log", ".xml", ".trx", ".ctrf"), ids=case_name)
def test_reads_as_expected(path):
    assert outline(read(path)) == expected(path)


@pytest.mark.parametrize(
    ("log", "report"),
    [
        ("pytest/plain.log", "pytest/report.xml"),
        ("unittest/plain.log", "unittest/report.xml"),
        ("nose/plain.log", "nose/report.xml"),
        ("go/json-reruns.log", "go/gotestsum-report.xml"),
        ("maven/plain.log", "maven/reruns-report.xml"),
        ("maven-jupiter/plain.log", "maven-jupiter/report.xml"),
        ("gradle/plain.log", "gradle/report.xml"),
        ("jest/verbose-colour.log", "jest/report.xml"),
        ("mocha/spec-colour.log", "mocha/report.xml"),
    ],
)
def test_a_report_gives_the_ids_of_its_log(log, report):
    logged, reported = ({failure.id for failure in read(FIXTURES / name).failures} for name in (log, report))
    assert reported
    assert reported <= logged


@pytest.mark.parametrize("path", LOGS, ids=case_name)
def test_encodings_and_line_ends_change_nothing(path):
    text = path.read_bytes().decode(errors="replace").replace("\r\n", "\n")
    (encoding,) = turn_of(path, ["utf-8-sig", "utf-16", "utf-32"], 1)
    assert outline(read_stream(io.BytesIO(text.replace("\n", "\r\n").encode(encoding)))) == expected(path)


@pytest.mark.parametrize("path", LOGS, ids=case_name)
def test_prefixes_change_no_verdict(path):
    due = [(failure["test"], failure["outcome"]) for failure in expected(path)["failures"]]
    for name in turn_of(path, list(PREFIXES), 3):
        assert verdicts(re.sub(rb"(?m)^(?=.|\n)", PREFIXES[name].encode(), path.read_bytes())) == due, name
