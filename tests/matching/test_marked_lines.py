"""Names that open issues claim, on the lines of a harness that no reader knows."""

import pytest

from bot.failures import MarkedLine
from bot.matching import claimed_on_line
from tests.matching.examples import candidates, fetched, match_among, thread


def marked(text):
    return MarkedLine(f"[harness] FAILED  {text}", excerpt="the lines around", line=7, step_line=3)


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("valve_pressure_drop fails intermittently", "valve_pressure_drop"),
        ("valve_drop fails", "valve_drop"),
        ("Intermittent failure in store_compaction.py", "store_compaction.py"),
        ("store_compaction.py is flaky when the disk is slow", "suites/store_compaction.py"),
        ("Flaky: pump-priming", "pump-priming"),
        ("test-pump-priming hangs under load", "test-pump-priming"),
        ("opensValve is flaky", "opensValve"),
    ],
)
def test_a_claimed_name_has_failed(title, name):
    line = marked(f"{name} (41s): gauge read 0")
    issues = fetched(line, candidates(thread("The gauge is flaky"), thread(title)))
    [found] = claimed_on_line(line, issues)
    assert found.test == name
    assert found.runner == "unknown"
    assert found.error == line.text
    assert found.excerpt == "the lines around"
    assert found.line == 7
    assert found.step_line == 3
    assert match_among(found, issues).issue == 2


@pytest.mark.parametrize(
    ("issue", "text"),
    [
        (thread("valve_pressure_drop is flaky"), "valve_pressure_drop_twice"),
        (thread("Flaky test: gauge"), "tank_fill: gauge read 0"),
        (thread("Uploads are flaky on a read-only disk"), "tank_fill: the disk is read-only"),
        (thread("Flaky: ConnectionResetError"), "tank_fill: ConnectionResetError"),
        (thread("valve_drop is flaky"), "pump_start (4s): after valve_drop the gauge read 0"),
        (thread("Document valve_pressure_drop"), "valve_pressure_drop"),
        (thread("The valve leaks", "So test_valve_drop fails."), "test_valve_drop"),
    ],
)
def test_other_words_have_not(issue, text):
    assert claimed_on_line(marked(text), candidates(issue)) == []


def test_a_closed_issue_claims_no_name():
    assert claimed_on_line(marked("valve_drop"), candidates(thread("valve_drop is flaky"), closed=[1])) == []
