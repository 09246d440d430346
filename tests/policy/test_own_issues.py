"""What becomes of a failure, and how the bot's own issues follow their test."""

from dataclasses import replace

import pytest

from bot.config import Config
from bot.model.fingerprints import fingerprint_of
from bot.model.issues import Issue
from bot.model.times import DAY
from bot.policy.own_issues import WantedIssue, corrected_labels, issue_update, may_close_as_fixed, original_of
from bot.policy.triage import Count, Leave, Open, triage
from tests.policy.facts import BUILD_ERROR, NO_NETWORK, NOON, REPO, Results, failure, matched, sha_of

CONFIG = Config()
FOURTH = sha_of(4)


def own(topic, **more):
    fields = {"number": 9, "title": "", "own": True, "fingerprint": fingerprint_of(failure()), "state_since": NOON}
    return Issue(topic=topic, **fields | more)


def closed(**more):
    return matched(**{"is_open": False, "state_reason": "completed"} | more)


@pytest.mark.parametrize(
    ("results", "decision"),
    [
        (Results().main("x"), Open),
        (Results().pull(), Leave),
        (Results().pull("x."), Open),
        (Results().pull(flagged_by="author-801"), Open),
        (Results(BUILD_ERROR).main("x"), Leave),
        (Results(BUILD_ERROR).main("xx"), Open),
        (Results(NO_NETWORK).pull().pull(), Open),
        (Results().main("xx").pull().main("."), Leave),
        (Results(failure(), matched()).pull(), Count(17)),
        (Results(issue=closed()).main("x", committed_at=NOON + 1), Count(17, reopens=True)),
        (Results(issue=closed()).main("x", committed_at=NOON - 1), Leave),
        (Results(issue=closed()).main("x", committed_at=NOON + 1, branch="release"), Leave),
        (Results(issue=closed(locked=True)).main("x", committed_at=NOON + 1), Open),
        (Results(issue=closed(state_since=NOON - 31 * DAY)).main("x", committed_at=NOON), Open),
        (Results(issue=closed(state_reason="not_planned")).main("x", committed_at=NOON + 1), Leave),
        (
            Results(issue=closed(state_reason="not_planned", closed_by="stale[bot]")).main("x", committed_at=NOON + 1),
            Count(17, reopens=True),
        ),
        (Results(issue=closed()).pull("x.", compared_sha=sha_of(801), based_at=NOON), Count(17, reopens=True)),
        (Results(issue=closed()).pull("x.", compared_sha=sha_of(801), based_at=NOON - 1), Leave),
        (Results(issue=closed()).pull("x", compared_sha=sha_of(801), based_at=NOON), Leave),
    ],
)
def test_what_becomes_of_a_failure(results, decision):
    decided = triage(results.case(), REPO, CONFIG, results.now)
    assert decision in (decided, type(decided))


@pytest.mark.parametrize(
    ("issue", "outcomes", "standing"),
    [
        (own("flaky"), ".x", None),
        (own("flaky"), ".x.", None),
        (own("flaky"), ".xx", WantedIssue("broken")),
        (own("flaky"), ".xx.", WantedIssue("broken", FOURTH)),
        (own("broken"), ".xx", None),
        (own("broken"), ".xx.", WantedIssue("broken", FOURTH)),
        (own("broken"), ".xx.x.", WantedIssue("flaky")),
        (own("broken", is_open=False, closed_for=FOURTH), ".xx.", None),
        (own("broken", is_open=False, closed_for=FOURTH), ".xx.x.", WantedIssue("flaky")),
        (own("broken", is_open=False, closed_for=FOURTH, closed_by="maintainer"), ".xx.x.", None),
        (own("broken", is_open=False), ".xx.x.", None),
        (own("broken", closed_for=FOURTH), ".xx.", None),
        (own("flaky"), ".xx.xx", None),
        (own("flaky"), ".xx.xxx.x.xx", None),
        (own("flaky"), ".xx.xxxxxxxx", WantedIssue("broken")),
        (own("flaky"), ".xxs", WantedIssue("broken", FOURTH)),
    ],
)
def test_the_bots_issue_follows_its_test(issue, outcomes, standing):
    results = Results().main(outcomes)
    assert issue_update(issue, results.statuses, None, CONFIG, results.now) == standing


def test_a_breakages_issue_stays_open_while_any_of_its_tests_fails():
    mended, failing = Results().main(".xx.").status, Results().main(".xxx").status
    issue = own("broken", breakage=failing.breakage.key)
    assert issue_update(issue, [mended, failing], None, CONFIG, NOON) is None


def test_an_issue_for_one_victim_is_merged_into_the_breakages():
    broken = Results().main(".xx").status
    assert issue_update(own("flaky"), [broken], own("broken", number=4), CONFIG, NOON) == WantedIssue("broken", "#4")


def test_labels_are_corrected_only_as_the_bot_left_them():
    issue = own("flaky", labels=("test", "Flaky", "P1"))
    assert corrected_labels(issue, ["Test", "Flaky"], ["Bug"]) == ["P1", "Bug"]
    assert corrected_labels(replace(issue, labels=("Flaky",)), ["Test", "Flaky"], ["Bug"]) is None


def test_only_an_untouched_issue_of_the_same_hour_is_a_twin():
    first, second = own("flaky", number=4, created_at=NOON), own("flaky", created_at=NOON + 30)
    assert original_of(second, [first, second]) == first
    assert original_of(first, [first, second]) is None
    assert original_of(replace(second, touched=True), [first]) is None
    assert original_of(replace(second, created_at=NOON + DAY), [first]) is None


@pytest.mark.parametrize(
    ("issue", "passes", "looks_fixed"),
    [
        (own("flaky"), "v" * 14, True),
        (own("flaky"), "v" * 13, False),
        (own("flaky"), "." * 99, False),
        (own("flaky"), "s" * 99, False),
        (own("flaky"), "v" * 13 + "g" + "v" * 5, False),
        (own(None, own=False), "v" * 99, False),
    ],
)
def test_only_seen_passes_make_a_flake_look_fixed(issue, passes, looks_fixed):
    closing = Config.model_validate({"issues": {"close_when_fixed": True}})
    on_issue, outcomes = replace(matched(), issue=issue), "x..x..x..x" + passes
    assert Results(issue=on_issue, config=closing).main(outcomes).status.looks_fixed is looks_fixed
    assert not Results(issue=on_issue).main(outcomes).status.looks_fixed


def test_a_quarantined_flake_can_look_fixed_but_its_issue_is_not_closed():
    issue, closing = (
        own("flaky", labels=("quarantined",)),
        Config.model_validate({"issues": {"close_when_fixed": True}}),
    )
    assert Results(issue=replace(matched(), issue=issue)).main("x..x..x..x" + "v" * 14).status.looks_fixed
    assert not may_close_as_fixed(issue, closing)


def test_an_issue_whose_evidence_is_refuted_is_closed_unless_a_person_has_touched_it():
    results = Results().pull().push("xx").pull().push("xx")
    assert issue_update(own("flaky"), results.statuses, None, CONFIG, NOON) == WantedIssue("flaky", "refuted")
    assert issue_update(own("flaky", touched=True), results.statuses, None, CONFIG, NOON) is None


def test_a_failure_that_was_left_is_not_posted_on_a_persons_later_issue():
    case = Results(issue=matched()).pull().case()
    left = replace(case, occurrence=replace(case.occurrence, note="nothing shows yet"))
    assert triage(case, REPO, CONFIG, NOON) == Count(17)
    assert triage(left, REPO, CONFIG, NOON) == Leave("its issue came after it")
