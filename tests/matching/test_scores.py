"""How a thread's evidence adds up: what it is about, its error, its platform, and what just falls short."""

import pytest

from bot.failures import Cause
from bot.matching import Candidate, best_match, near_misses, profile_for
from tests.matching.examples import candidates, failure, fenced, fetched, issue_of, match, pytest_run, thread

ERROR = "OSError: the ledger is locked by another process"
OTHER = "KeyError: 'currency'"
TEST = failure("tests/test_ledger.py::test_rounds_half_up", error=ERROR)
SIBLINGS = [f"tests/test_ledger.py::test_case_{letter}" for letter in "abcd"]


def log(*others, error=ERROR):
    return fenced(pytest_run(TEST.test, *others, error=error))


def misses(subject, *threads, closed=(), job=""):
    return [
        near_miss.issue
        for near_miss in near_misses(subject, fetched(subject, candidates(*threads, closed=closed)), job)
    ]


@pytest.mark.parametrize(
    ("issue", "states"),
    [
        (thread("test_rounds_half_up fails", log(error=OTHER)), "open closed"),
        (thread("A ledger test fails", log()), "open closed"),
        (thread("A ledger test fails", "It is test_rounds_half_up."), "open closed"),
        (thread("A ledger test fails", log(error=OTHER)), "open"),
        (thread("Ledger tests fail", log(SIBLINGS[0])), "open closed"),
        (thread("Ledger tests fail", "- test_rounds_half_up\n- test_opens"), "open"),
        (thread("Ledger tests fail", log(SIBLINGS[0], error=OTHER)), "open"),
        (thread("Ledger tests fail", log(*SIBLINGS)), "open"),
        (thread("Ledger tests fail", log(*SIBLINGS, error=OTHER)), ""),
        (thread("test_opens is flaky", "", log()), "open"),
        (thread("test_opens is flaky", "", log(error=OTHER)), ""),
        (thread("Money is off by a cent", log()), "open"),
        (thread("Money is off by a cent", log(error=OTHER)), ""),
        (thread("Cannot build the image", f"FAILED {TEST.test}\nFAILED tests/test_b.py::test_other"), ""),
        (thread("Tests fail on s390x", "\n".join(f"FAILED {TEST.test}{end}" for end in ("", "_a", "_b", "_c"))), ""),
        (thread("Money is off by a cent", "And so test_rounds_half_up fails."), "open"),
        (thread("Money is off by a cent", f"And so test_rounds_half_up fails.\n{fenced(OTHER)}"), ""),
        (thread("Money is off by a cent", "See test_rounds_half_up."), ""),
        (thread("Money is off by a cent", "My test_ledger.py fails."), ""),
        (thread("Cannot build the image", log(*SIBLINGS)), ""),
        (thread("test_ledger.py is flaky"), "open"),
        (thread("test_ledger.py is flaky", fenced(ERROR)), "open closed"),
        (thread("A ledger test fails", "It is test_rounds_half_up.", "And test_opens."), "open closed"),
        (thread("A ledger test fails", "It is test_opens.", "And test_rounds_half_up."), "open"),
        (thread("Nightly", log()), "open closed"),
        (thread("Jenkins is broken", "It is test_rounds_half_up."), "open closed"),
        (thread("CI: the ledger is locked", log()), "open closed"),
        (thread("CI is flaky", fenced(ERROR)), "open"),
        (thread("CI: the ledger is locked by another process"), "open closed"),
        (thread("Tests fail: the ledger is locked by another process"), "open"),
    ],
)
def test_the_less_a_thread_is_about_a_failure_the_more_must_agree(issue, states):
    matched = [state for state, closed in (("open", ()), ("closed", [1])) if match(TEST, issue, closed=closed)]
    assert matched == states.split()


def test_a_closed_issue_about_the_test_beats_an_open_one_that_only_showed_it():
    threads = [thread("Money is off by a cent", log()), thread("Flaky test_rounds_half_up", log())]
    assert issue_of(TEST, *threads, closed=[2]) == 2


def test_the_issue_about_the_test_beats_a_list_that_has_its_error():
    threads = [thread("Ledger tests fail", log(SIBLINGS[0])), thread("Flaky test_rounds_half_up", log(error=OTHER))]
    assert issue_of(TEST, *threads) == 2


def test_a_test_written_with_its_module_beats_a_bare_name():
    assert issue_of(TEST, thread("Flaky test_rounds_half_up"), thread("Flaky test_ledger.test_rounds_half_up")) == 2


def test_the_reason_gives_the_error_where_it_tipped_the_scale():
    listed = thread("Ledger tests fail", log(SIBLINGS[0]))
    assert "same error" not in match(TEST, listed).reason
    assert "same error" in match(TEST, listed, closed=[1]).reason


def test_an_error_that_other_issues_quote_too_is_not_distinctive():
    about_it = thread("CI is flaky", fenced(ERROR))
    reports = [thread(f"Saving fails in version {n}", fenced(ERROR)) for n in range(3)]
    assert issue_of(TEST, about_it, *reports[:2]) == 1
    assert issue_of(TEST, about_it, *reports) is None
    assert issue_of(TEST, about_it, about_it, about_it, about_it) == 1
    assert misses(TEST, about_it, *reports) == [1]
    assert best_match(Cause(ERROR), [*candidates(*reports), Candidate(4, False, profile_for(Cause(ERROR)))]).issue == 4


def test_only_those_who_name_the_test_are_its_matchs_authors():
    issue = thread("CI is flaky", fenced(ERROR), "test_rounds_half_up fails too.")
    assert match(TEST, issue).authors == ("maintainer",)


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        ("test (windows-2022)", 2),
        ("unit_macos", 1),
        ("test (ubuntu-24.04, arm64)", 4),
        ("test (ubuntu, x64)", 3),
        ("", 1),
    ],
)
def test_the_jobs_platform_chooses_among_issues(job, expected):
    places = ("on OS X", "on Windows", "", "on Linux aarch64")
    assert (
        best_match(TEST, candidates(*(thread(f"test_rounds_half_up fails {on}") for on in places)), job).issue
        == expected
    )


def test_another_platform_rules_out_all_but_an_issue_about_the_very_test():
    on_windows = candidates(thread("CI is flaky on Windows", fenced(ERROR)))
    assert best_match(TEST, on_windows, "win64")
    assert best_match(TEST, on_windows, "arm64")
    assert best_match(TEST, on_windows, "linux") is None
    assert best_match(
        TEST, candidates(thread("test_rounds_half_up fails on Windows", fenced(OTHER)), closed=[1]), "linux"
    )


def test_near_misses_are_the_best_three_that_fell_short():
    threads = [thread("Money is off", log(error=OTHER))] * 4 + [
        thread("Flaky test_rounds_half_up"),
        thread("Flaky test_x"),
    ]
    assert misses(TEST, *threads, closed=[1]) == [2, 3, 4]
    assert misses(TEST, *threads[4:]) == misses(Cause(ERROR), *threads) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (failure("tests/test_a.py::test_reads"), failure("tests/net/test_a.py::test_reads")),
        (failure("tests/test_a.py::TestIo::test_reads"), failure("tests/test_b.py::TestIo::test_reads")),
        (failure("org.acme.BrokerTest.wraps_test"), failure("org.acme.queue.BrokerTest.wraps_test")),
        (failure("org.acme.BrokerTest.stops"), failure("org.acme.queue.BrokerTest.stops")),
        (failure("tests::roundtrip", scope="store"), failure("tests::roundtrip", scope="net")),
        (failure("renders well", scope="src/A.test.js"), failure("renders well", scope="src/B.test.js")),
    ],
)
def test_the_bots_issue_about_a_moved_test_is_a_near_miss(old, new):
    issues = fetched(new, [Candidate(1, True, profile_for(old))])
    assert best_match(new, issues) is None
    assert [(near_miss.issue, "may have moved" in near_miss.reason) for near_miss in near_misses(new, issues)] == [
        (1, True)
    ]


def test_so_is_a_persons_but_not_one_about_another_class():
    assert misses(TEST, thread("Money is off", log(error=OTHER)), thread("Flaky test_tax.test_rounds_half_up")) == [
        2,
        1,
    ]
    assert near_misses(failure("BrokerTest.setup"), candidates(thread("Flaky ProxyTest.setup"))) == []


def test_the_only_method_shown_under_a_class_in_the_title_is_the_subject():
    issue = thread("TestProxy fails", "It is TestProxy.testStops.")
    assert match(failure("org.acme.TestProxy.testStops"), issue, closed=[1])


def test_an_open_list_beats_a_closed_issue_about_the_test_even_with_its_error():
    threads = [thread("Flaky test_rounds_half_up", log()), thread("Ledger tests fail", log(SIBLINGS[0], error=OTHER))]
    assert issue_of(TEST, *threads, closed=[1]) == 2


def test_unrelated_candidates_do_not_make_an_error_common():
    assert best_match(TEST, candidates(thread("CI is flaky", fenced(ERROR)), *[thread("Flaky test_opens")] * 3))


def test_a_near_miss_does_not_claim_an_error_that_it_lacks():
    [miss] = near_misses(TEST, candidates(thread("test_ledger.py is flaky"), closed=[1]))
    assert "error" not in miss.reason
    assert near_misses(Cause(ERROR), candidates(thread("CI is flaky", fenced(ERROR)), closed=[1]))[0].issue == 1


def test_a_long_log_under_a_report_of_failing_tests_still_names_them():
    assert match(failure(TEST.test), thread("Ledger tests fail", log(*SIBLINGS))).basis == "test"
