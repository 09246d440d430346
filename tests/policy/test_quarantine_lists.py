"""Whose list of quarantined tests the gate trusts."""

from datetime import UTC, datetime, timedelta

import pytest

from bot.failures import Failure, Reading
from bot.policy.gate import gate_findings
from bot.policy.quarantine import PostedList, Quarantine, last_day, list_in_force

WORKFLOW, APP, PARROT = "github-actions[bot]", "same-here[bot]", "parrot[bot]"
NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
TODAY = NOON.date()
OWN_ROCKET = ("rocket", APP, NOON)
ROCKET = ("rocket", WORKFLOW, NOON)


def posted(author, *reactions, edited_at=None):
    return PostedList(Quarantine((author,)), author, edited_at, reactions)


def trusted_author(*lists, app=None):
    found = list_in_force(lists, app)
    return found and found.tests[0]


@pytest.mark.parametrize("app", [None, "github-actions", "same-here"])
@pytest.mark.parametrize(
    ("reactions", "edited_after", "is_trusted"),
    [
        ([ROCKET], None, True),
        ([("rocket", "passerby", NOON), ("rocket", APP, NOON)], None, True),
        ([], None, False),
        ([("+1", WORKFLOW, NOON)], None, False),
        ([("rocket", "passerby", NOON)], None, False),
        ([ROCKET], -60, True),
        ([ROCKET], 2, True),
        ([ROCKET], 3, False),
        ([ROCKET, ("rocket", "passerby", NOON + timedelta(hours=1))], 60, False),
    ],
)
def test_a_workflows_list_needs_a_bots_rocket_that_is_no_older_than_its_text(app, reactions, edited_after, is_trusted):
    edited_at = edited_after and NOON + timedelta(seconds=edited_after)

    assert (trusted_author(posted(WORKFLOW, *reactions, edited_at=edited_at), app=app) == WORKFLOW) == is_trusted


@pytest.mark.parametrize("app", [None, "same-here", "@Same-Here[bot]"])
def test_the_latest_wins_so_a_repository_can_move_either_way(app):
    assert trusted_author(posted(APP), posted(WORKFLOW, ROCKET), app=app) == WORKFLOW
    assert trusted_author(posted(WORKFLOW, ROCKET), posted(APP, OWN_ROCKET), app=app) == APP


def test_an_echo_replaces_nothing():
    echoes = [posted(WORKFLOW), posted(PARROT), posted(PARROT, OWN_ROCKET), posted("passerby", ROCKET)]
    assert trusted_author(*echoes, posted(APP, OWN_ROCKET), *echoes) == APP
    assert trusted_author(*echoes) is None
    assert trusted_author(posted("passerby", ROCKET)) is None


def test_a_named_app_shuts_out_all_others():
    assert trusted_author(posted(PARROT), posted(APP), app="same-here") == APP
    assert trusted_author(posted(WORKFLOW, ROCKET), posted(PARROT, ROCKET), app="github-actions") == WORKFLOW


@pytest.mark.parametrize("unexplained", [None, "2 specs, 1 failure"])
def test_a_sign_that_more_failed_keeps_the_gate_shut(unexplained):
    failure = Failure("t.py::test_total", "test_total", "t.py::test_total", "pytest")
    reading = Reading((failure,), finished=True, unexplained=unexplained)

    findings = gate_findings({"test.log": reading}, {1: Quarantine((failure.test,))}, TODAY)

    assert [finding.passes for finding in findings] == ([True, False] if unexplained else [True])


def passing(quarantine, *tests):
    failures = tuple(
        Failure(test, test.rpartition("::")[2].partition("[")[0], test.partition("[")[0], "pytest") for test in tests
    )
    findings = gate_findings({"test.log": Reading(failures, finished=True)}, {1: quarantine}, TODAY)
    return [finding.what for finding in findings if finding.passes]


def test_a_bare_name_covers_one_test_and_never_two():
    bare = Quarantine(("test_total",))

    assert passing(bare, "a.py::test_total[1]", "a.py::test_total[2]") == ["a.py::test_total[1]", "a.py::test_total[2]"]
    assert passing(bare, "a.py::test_total", "b.py::test_total") == []
    assert len(passing(Quarantine(("test_a.py::*",)), "test_a.py::test_total", "test_a.py::test_tax")) == 2


def test_a_quarantine_holds_through_its_last_day():
    assert passing(Quarantine(("test_total",), until=TODAY), "a.py::test_total")
    assert not passing(Quarantine(("test_total",), until=TODAY - timedelta(days=1)), "a.py::test_total")


@pytest.mark.parametrize("end", ["2026-02-28", "2026-13-01", "2126-01-01", "999999999 weeks"])
def test_an_end_that_is_past_or_out_of_reach_is_refused(end):
    assert last_day(end, TODAY) is None
