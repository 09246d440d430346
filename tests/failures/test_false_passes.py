"""Only a pass of the very same test shows a flake, and only a run that left nothing out is finished."""

import io

import pytest

from bot.failures import read_stream, read_text
from tests.failures.expected import FIXTURES
from tests.failures.test_retries_and_quotes import session
from tests.failures.test_roster_properties import cargo_log, playwright_log
from tests.failures.test_unexplained import FLAKE, step


def outcomes(text):
    return [failure.outcome for failure in read_stream(io.BytesIO(text.encode())).failures]


@pytest.mark.parametrize(
    ("output", "counts", "due"),
    [
        ("a.py ..", "2 passed", "flaky flaky"),
        ("a.py .F\nFAILED a.py::test_b - KeyError", "1 failed, 1 passed", "flaky failed"),
        ("a.py .s", "1 passed, 1 skipped", "failed failed"),
        ("a.py .", "1 passed, 1 deselected", "failed failed"),
        ("a.py::test_a[2] PASSED\na.py::test_b PASSED", "2 passed", "failed flaky"),
        ("a.py::test_a[1] XFAIL\na.py::test_b PASSED", "1 passed, 1 xfailed", "failed flaky"),
    ],
)
def test_pytests_last_failed(output, counts, due):
    first = session("3.12", "FAILED a.py::test_a[1] - KeyError\nFAILED a.py::test_b - KeyError", "2 failed")
    second = session("3.12", f"run-last-failure: rerun previous 2 failures\n{output}", counts)
    assert outcomes(first + second) == due.split()


@pytest.mark.parametrize(
    ("output", "due"),
    [
        ("a.py::test_a RERUN\na.py::test_a PASSED", "flaky"),
        ("a.py::test_a RERUN\na.py::test_a SKIPPED (no beam)", "failed"),
        ("a.py Rs\n=== rerun test summary info ===\nRERUN a.py::test_a", "failed"),
        ("[gw0] SUBFAILED[x] a.py::test_a\n[gw0] RERUN a.py::test_a\n[gw0] PASSED a.py::test_a", "flaky"),
    ],
)
def test_pytests_own_retry(output, due):
    assert outcomes(session("3.12", output, "1 passed, 1 rerun")) == [due]


@pytest.mark.parametrize(
    ("rerun", "totals", "due"),
    [
        ("✓  cart", "6 tests", "flaky"),
        ("✓  cart", "5 tests", "failed"),  # Only the parent ran.
        ("✓  cart", "6 tests, 1 skipped", "failed"),
        ("✖  cart", "4 tests", "failed"),  # TestMain gave up.
        ("--- PASS: TestSized (0s)\n    --- PASS: TestSized/small (0s)\nok  \tshop/cart\t0.1s", "5 tests", "flaky"),
    ],
)
def test_gotestsums_rerun(rerun, totals, due):
    listed = "=== FAIL: cart TestSized/small (0.00s)\n    a_test.go:3: no\n\n=== FAIL: cart TestSized (0.00s)\n"
    named = "--- FAIL: TestSized/small (0.00s)\n--- FAIL: TestSized (0.00s)\nFAIL\tshop/cart\t0.1s\n"
    first = f"{named}DONE 4 tests, 2 failures in 1s"
    log = f"{first}\n{rerun}\n=== Failed\n{listed}\nDONE 2 runs, {totals}, 2 failures in 2s\n"
    assert outcomes(log) == [due]


@pytest.mark.parametrize(
    ("later", "due"),
    [
        (playwright_log({"pays": "passed"}).replace("9 tests", "1 test"), "flaky"),
        (playwright_log({"pays": "passed"}), "failed"),  # the whole suite again, perhaps against another server
        (playwright_log({"pays": "passed"}).replace("9 tests", "1 test").replace("webkit", "firefox"), "failed"),
        ("+ npx playwright test --last-failed\nRunning 1 test using 1 worker\n·\n  1 passed (1s)\n", "flaky"),
        ("+ npx playwright test --last-failed\nRunning 1 test using 1 worker\n°\n  1 skipped\n", "failed"),
        ("Running 1 test using 1 worker\n·\n  1 passed (1s)\n", "failed"),
    ],
)
def test_playwrights_last_failed(later, due):
    assert outcomes(playwright_log({"pays": "failed"}) + later) == [due]


@pytest.mark.parametrize(
    ("root", "owner", "name", "trace", "due"),
    [
        ("jest tests", "Cart adds", "Cart adds", "at Object.x (/app/a.test.js:2:38)", "failed"),
        ("vitest tests", "a.test.ts", "adds", "❯ a.test.ts:2:38", "failed"),
        ("Mocha Tests", "adds", "Cart adds", "at Context.x (test/a.js:2:38)", "failed"),
        ("", "shop.CartTest", "[1] small", "at shop.CartTest.adds(CartTest.java:3)\nat org.gradle.Run", "failed"),
        ("", "shop.CartTest", "adds", "at shop.CartTest.adds(CartTest.java:3)\nat org.testng.Run", "failed"),
        ("", "shop.CartTest", "adds()", "at shop.CartTest.adds(CartTest.java:3)\nat org.gradle.Run", "flaky"),
        ("", "example.org/shop", "TestAdds", "a_test.go:3: no", "flaky"),
    ],
)
def test_a_later_case_is_a_retry_only_where_ids_are_unique(root, owner, name, trace, due):
    case = f'<testcase classname="{owner}" name="{name}">'
    cases = f"{case}<failure>{trace}</failure></testcase>{case}</testcase>"
    assert outcomes(f'<testsuites name="{root}"><testsuite>{cases}</testsuite></testsuites>') == [due]


@pytest.mark.parametrize(("status", "due"), [("PASS", "flaky"), ("SKIP", "failed")])
def test_testngs_retry(status, due):
    attempts = f'<test-method name="adds" status="SKIP" retried="true"/><test-method name="adds" status="{status}"/>'
    assert outcomes(f'<testng-results><class name="shop.CartTest">{attempts}</class></testng-results>') == [due]


def test_a_flake_that_nextest_is_told_to_fail_keeps_its_own_error():
    attempts = '<failure type="flaky failure" message="configured to fail"/><flakyFailure message="too slow"/>'
    report = f'<testsuite failures="1"><testcase classname="shop" name="adds">{attempts}</testcase></testsuite>'
    (failure,) = read_stream(io.BytesIO(report.encode())).failures
    assert failure.outcome == "flaky"
    assert failure.error == "too slow"


def test_a_package_that_does_not_build_is_no_test():
    case = '<testcase classname="" name="TestMain"><failure>a.go:3:1: undefined: x\nFAIL\tshop [build failed]</failure>'
    reading = read_stream(io.BytesIO(f'<testsuite name="shop">{case}</testcase></testsuite>'.encode()))
    assert not reading.failures
    assert reading.cause.scope == "shop"
    assert reading.cause.error == "a.go:3:1: undefined: x"


@pytest.mark.parametrize(
    ("message", "errors"), [("3 pages are stale", ["3 pages are stale"]), ("Failed tests were found", [])]
)
@pytest.mark.parametrize("order", [1, -1])
def test_an_action_that_fails_without_an_exit_code_is_an_error_unless_it_reports_the_tests(message, errors, order):
    steps = [f"##[group]Run acme/action@v1\n##[endgroup]\n##[error]{message}\n", step("pytest", FLAKE)]
    reading = read_text("".join(steps[::order]))
    assert [error.error for error in reading.errors] == errors
    assert reading.finished == (not errors)


@pytest.mark.parametrize(
    ("echo", "is_finished"),
    [
        ("> shop@1.0.0 test\n> pytest && mypy .", False),
        ("$ npm run test:unit && npm run test:e2e\n> shop@1.0.0 test:unit", False),
        ("+ sh -c 'python -m pytest -q && ruff check'", False),
        ("##[group]Run make test && make docs", False),
        ("$ npm run test:unit && npm run test:e2e\n> shop@1.0.0 test:unit\n> shop@1.0.0 test:e2e", True),
        ("> shop@1.0.0 test\n> mypy . && pytest", True),
        ("+ cd tests && pip install pytest && pytest", True),
    ],
)
def test_a_command_after_the_tests_in_a_chain_did_not_run(echo, is_finished):
    reading = read_text(f"{echo}\n{FLAKE}")
    assert reading.finished == is_finished
    assert ("&&" not in (reading.doubt or "")) == is_finished
    assert reading.unexplained is None


def test_gradle_is_finished_only_with_a_sign_that_it_kept_going():
    log = (FIXTURES / "gradle/plain.log").read_text()
    assert "--continue" in read_text(log).doubt
    assert not read_text(log).finished
    assert read_text(f"+ ./gradlew check --continue\n{log}").finished


def test_cargos_last_line_counts_among_a_tests_output():
    gave_up = "error: test failed, to rerun pass `-p store --test bank`\n"
    output = f"---- a::adds stdout ----\n{gave_up}no\n\nfailures:\n\ntest result"
    reading = read_text(cargo_log({"adds": "failed"}).replace(gave_up, "").replace("test result", output))
    assert "--no-fail-fast" in reading.doubt
    assert reading.failures[0].scope == "store::bank"


@pytest.mark.parametrize(("said", "due"), [("closing the door", 1), ("got 3 leaks, want 0", 2)])
def test_a_go_parent_has_failed_only_if_it_complains(said, due):
    log = f"--- FAIL: TestA (0s)\n    a_test.go:9: {said}\n    --- FAIL: TestA/b (0s)\n        a_test.go:4: no\n"
    assert len(read_text(log).failures) == due


def test_a_script_may_repeat_a_failed_subtest():
    log = "FAIL: drafts/twill (see below)\n--- FAIL: TestA/drafts/twill (0.20s)\nFAIL\tshop\t1s\n"
    assert read_text(log).unexplained is None


@pytest.mark.parametrize("table", ["---------- coverage: platform linux, python 3.11.7-final-0 -----------\n", ""])
def test_missed_coverage_is_no_part_of_the_last_failures_section(table):
    section = "=== FAILURES ===\n____ test_a ____\nE   KeyError\n"
    coverage = f"{table}FAIL Required test coverage of 90% not reached. Total coverage: 71.00%"
    assert not read_text(session("3.12", section + coverage, "1 failed")).finished


def test_a_subtest_that_stops_its_parent_leaves_tests_out():
    said = "testing.go:9: test executed panic(nil) or runtime.Goexit: subtest may have called FailNow on a parent test"
    reading = read_text(f"--- FAIL: TestA (0s)\n    --- FAIL: TestA/b (0s)\n        {said}\nFAIL\tshop\t1s\n")
    assert reading.left_out_tests
    assert not reading.finished
