"""The small judgements: documentation, artifacts, the gate, watched texts and near labels."""

from datetime import date

import pytest

from bot.failures import Cause, Reading
from bot.history.changed_files import is_documentation
from bot.policy.artifacts import Sibling, is_upload_of
from bot.policy.gate import gate_findings
from bot.policy.labels import nearest
from bot.policy.quarantine import Quarantine
from bot.policy.watches import is_generic
from tests.policy.facts import failure


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["README.md", "docs/guide/intro.rst", "docs/img/flow.PNG", "LICENSE"], True),
        ([], False),
        (["docs/conf.py"], False),
        (["requirements.txt"], False),
        (["docs/CMakeLists.txt"], False),
        (["tests/fixtures/input.md"], False),
        (["assets/logo.png"], False),
    ],
)
def test_what_counts_as_documentation(paths, expected):
    assert is_documentation(paths) is expected


@pytest.mark.parametrize(
    ("others", "name", "at", "expected"),
    [
        ([], "anything", 15, True),
        ([], "of an earlier attempt", 5, False),
        ([Sibling("lint", passed=True)], "results", 15, True),
        ([Sibling("lint", False, 10, 20)], "test-results", 15, True),
        ([Sibling("test (3.12)", False, 10, 20)], "results", 15, False),
        ([Sibling("test (3.12)", False, 10, 20)], "results-3.11", 15, True),
        ([Sibling("test (3.12)", True, 10, 20)], "results-3.12", 15, False),
        ([Sibling("test (3.12)", False, 1, 12)], "results", 15, True),
        ([Sibling("test (3.12)", False, 1, None)], "results", 15, False),
    ],
)
def test_an_artifact_is_tied_to_a_job_only_when_no_sibling_could_have_made_it(others, name, at, expected):
    assert is_upload_of(Sibling("test (3.11)", False, 10, 20), others, name, at) is expected


QUARANTINED = failure()


@pytest.mark.parametrize(
    ("readings", "opens"),
    [
        ([Reading((QUARANTINED,), finished=True)], True),
        ([Reading((QUARANTINED, failure("t.py::test_b", outcome="flaky")), finished=True)], True),
        ([Reading((QUARANTINED,), finished=True), Reading(finished=True)], True),
        ([Reading((QUARANTINED,), finished=True), Reading(finished=False)], False),
        ([Reading((QUARANTINED,), finished=True), Reading(cause=Cause("no disk"), finished=True)], False),
        ([Reading((QUARANTINED,), finished=False)], False),
        ([Reading((QUARANTINED,), finished=True, problem="cut short")], False),
        ([Reading((failure(error="NameError: x"),), finished=True)], False),
        ([Reading((failure(error=""),), finished=True)], False),
        ([Reading((failure(QUARANTINED.test + "_twice"),), finished=True)], False),
        ([Reading(finished=True)], False),
    ],
)
def test_the_gate_fails_closed(readings, opens):
    quarantines = {17: Quarantine(("test_resumes_after_reset",), ("ConnectionResetError",))}
    findings = gate_findings({str(n): reading for n, reading in enumerate(readings)}, quarantines, date(2026, 3, 1))
    assert all(finding.passes for finding in findings) is opens


@pytest.mark.parametrize(
    ("text", "generic"),
    [("FlexNet error -15", False), ("ECONNRESET", False), ("KeyError", True), ("Timed out", True), ("12345678", True)],
)
def test_a_watched_text_has_to_say_something(text, generic):
    assert is_generic(text) is generic


@pytest.mark.parametrize(("typed", "meant"), [("flakey", "Flaky"), ("net", "area/network"), ("zzz", None)])
def test_the_nearest_label(typed, meant):
    assert nearest(typed, ["Bug", "Flaky", "area/network"]) == meant
