"""A script or a program fails in many ways under one name, so how it failed decides the match."""

import pytest

from bot.failures import Failure, read_text
from bot.matching import Candidate, Remark, claimed_on_line, claimed_tests, covers, near_misses, read_thread
from bot.model.issues import Issue
from bot.model.times import DAY
from bot.policy.matches import find_issue
from tests.matching.examples import candidates, failure, fenced, issue_of, match, match_among, thread

CHECK = "assert_equal(till.balance(), 4)"
OTHER_CHECK = "assert_equal(len(till.receipts), 4)"
GENERIC = "AssertionError: not(3 == 4)"
DISTINCTIVE = "RpcError: the drawer is jammed by another cashier"


def traceback(statement=CHECK, error=GENERIC, line=88, script="till_refund.py"):
    return (
        "Traceback (most recent call last):\n"
        '  File "/ci/test/functional/test_framework/base.py", line 130, in main\n    self.run_test()\n'
        f'  File "/ci/test/functional/{script}", line {line}, in run_test\n    {statement}\n'
        f'  File "/ci/test/functional/test_framework/util.py", line 50, in check\n    raise error\n{error}\n'
    )


def failed(**how):
    return read_text(f"4/9 - till_refund.py --legacy failed, Duration: 3 s\n{traceback(**how)}").failures[0]


def report(**how):
    return thread("Intermittent failure in till_refund.py", fenced(traceback(**how)))


def states_that_match(subject, issue):
    profile = read_thread(issue)
    states = {
        "open": Candidate(1, True, profile),
        "recent": Candidate(1, False, profile, days_closed=30),
        "old": Candidate(1, False, profile, days_closed=31),
    }
    return " ".join(state for state, candidate in states.items() if match_among(subject, [candidate]))


@pytest.mark.parametrize(
    ("subject", "issue", "states"),
    [
        (failed(), report(), "open recent old"),
        (
            failed(),
            report(statement=CHECK.replace("4", "7"), error="AssertionError: not(1 == 7)", line=9),
            "open recent old",
        ),
        (failed(error=""), report(), "open recent"),
        (failed(error=DISTINCTIVE), report(statement=OTHER_CHECK, error=DISTINCTIVE), "open recent old"),
        (failed(), report(error=DISTINCTIVE), "open recent"),
        (failed(), report(statement=OTHER_CHECK), ""),
        (failed(error=""), report(statement=OTHER_CHECK), ""),
        (failed(), thread("Flaky till_refund.py"), "open recent"),
        (failed(), thread("Flaky till_refund.py", fenced(GENERIC)), "open recent"),
        (failed(), thread("Flaky till_refund.py", fenced(DISTINCTIVE)), ""),
        (failed(), thread('Flaky till_refund.py: "the drawer is jammed"'), ""),
        (failed(error=DISTINCTIVE), thread('Flaky till_refund.py: "the drawer is jammed"'), "open recent old"),
        (failed(), thread(f"Flaky till_refund.py at {CHECK}"), "open recent old"),
        (failed(), thread("Refunds are off by a cent", fenced(traceback())), "open recent"),
        (failed(), thread("Refunds are off by a cent", "And so till_refund.py fails."), ""),
        (failed(), thread("Flaky till_open.py", fenced(traceback(script="till_open.py"))), ""),
    ],
)
def test_the_error_or_the_failing_line_decides(subject, issue, states):
    assert states_that_match(subject, issue) == states


def test_an_issue_whose_closing_time_is_unknown_counts_as_old():
    assert match(failed(), thread("Flaky till_refund.py"), closed=[1]) is None


def test_the_issue_that_shows_this_failure_beats_one_that_only_names_the_script():
    assert issue_of(failed(), thread("Flaky till_refund.py"), report()) == 2


def test_an_open_bug_that_shows_this_failure_beats_a_closed_report_of_it():
    assert issue_of(failed(), report(), thread("Refunds are off by a cent", fenced(traceback())), closed=[1]) == 2


def test_a_members_comment_adds_a_failure_and_a_strangers_does_not():
    title, body, log = "Flaky till_refund.py", fenced(traceback(statement=OTHER_CHECK)), fenced(traceback())
    assert match(failed(), thread(title, body, log))
    assert not match(failed(), thread(title, body, Remark(log, "stranger", trusted=False)))


def test_an_issue_about_another_failure_of_the_script_is_a_near_miss():
    [miss] = near_misses(failed(), candidates(report(statement=OTHER_CHECK)))
    assert miss.reason == "the title names `till_refund`"


def test_the_reason_says_what_agrees():
    assert (
        match(failed(), report()).reason == "the title names `till_refund`, and the thread shows the same failing line"
    )


def test_a_profile_does_not_hold_the_failing_line():
    assert "balance" not in repr(read_thread(report()))


def test_a_whole_program_is_matched_like_a_script():
    program = Failure("till_tests", "till_tests", "till_tests", "ctest", error=DISTINCTIVE)
    assert states_that_match(program, thread("till_tests is flaky")) == "open recent"
    assert states_that_match(program, thread("till_tests is flaky", fenced("KeyError: 'float'"))) == ""


@pytest.mark.parametrize(
    "title",
    [
        "failure in till_refund.py",
        "qa: failure in till_refund",
        "qa: AssertionError in till_refund.py",
        "till_refund.py issue",
        "random till_refund failure",
        "CI timeout in test/functional/till_refund.py",
        "Issue with `till_refund.py --legacy` under valgrind",
    ],
)
def test_an_ordinary_title_claims_its_script(title):
    issues = candidates(thread(title))
    assert match_among(failed(), issues)
    assert covers(claimed_tests(issues[0].profile), failed())


@pytest.mark.parametrize(
    "title",
    [
        "Use the small wallet in till_refund.py",
        "Add a failure case to till_refund.py",
        "failure in till_refund_all.py",
        "till_refund.py might result in a wrong count of receipts and an error",
    ],
)
def test_other_titles_do_not(title):
    assert match(failed(), thread(title)) is None


def test_a_bug_report_about_a_function_does_not_claim_a_test_of_that_name():
    namesake, issues = failure("config::tests::parse_limits"), candidates(thread("Crash in parse_limits"))
    assert match_among(namesake, issues) is None
    assert not covers(claimed_tests(issues[0].profile), namesake)


@pytest.mark.parametrize(
    "line", ["TestRig (ERROR): check FAILED", "TestRig - ERROR - check FAILED", "ERROR:TestRig:check FAILED"]
)
def test_a_logger_is_no_test(line):
    [marked] = read_text(line).marked
    assert claimed_on_line(marked, candidates(thread("TestRig is flaky"))) == []
    assert match(failure("TestRig"), thread("A test is flaky", fenced(line))) is None


def test_the_days_closed_are_counted_to_the_time_of_the_failure():
    profile = read_thread(thread("Flaky till_refund.py"))
    issues = {1: Issue(number=1, title="", is_open=False, state_since=100 * DAY, profile=profile)}
    assert find_issue(failed(), issues, [1], (), (), at=129 * DAY)
    assert not find_issue(failed(), issues, [1], (), (), at=131 * DAY)
