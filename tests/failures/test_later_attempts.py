"""A later run or attempt shows a flake only if the very test that failed has passed in it."""

import subprocess
from shutil import which

import pytest

from bot.failures import read_text
from tests.failures.expected import FIXTURES

CTEST = """add_test(steady sh -c true)
add_test(lucky sh -c "test -e tried || ! touch tried")
add_test(broken sh -c false)
add_test(gives_up sh -c "test -e skips && exit 7; touch skips; false")
set_tests_properties(gives_up PROPERTIES SKIP_RETURN_CODE 7)
"""


def outcomes(log):
    return {failure.name: failure.outcome for failure in read_text(log).failures}


@pytest.mark.parametrize(
    ("script", "lucky"),
    [
        ("ctest; ctest --rerun-failed", "flaky"),
        ("ctest -j2 -V; ctest --rerun-failed; ctest --rerun-failed", "flaky"),
        ("set -x; ctest -R lucky; ctest --rerun-failed; ctest -E lucky", "flaky"),
        ("ctest; ctest -C Release", "failed"),
        ("ctest -R lucky; ctest -R lucky -C Release; ctest -E lucky", "failed"),
        ("ctest; mkdir other; cp CTest* tried skips other; cd other; ctest -E steady", "failed"),
    ],
)
def test_ctest_runs_the_failed_tests_again(tmp_path, script, lucky):
    if not which("ctest"):
        pytest.skip("ctest is not installed")
    (tmp_path / "CTestTestfile.cmake").write_text(CTEST)
    log = subprocess.run(f"exec 2>&1; {script}", shell=True, cwd=tmp_path, capture_output=True, text=True).stdout
    assert outcomes(log) == {"lucky": lucky, "broken": "failed", "gives_up": "failed"}


def test_ctest_names_its_passes():
    (failure,) = read_text("1/1 Test #1: lucky ....***Failed    0.01 sec").failures
    assert read_text("1/1 Test #1: lucky ....   Passed    0.01 sec").roster.sighting_of(failure) == "passed"
    assert read_text("1/1 Test #1: lucky ....***Skipped   0.01 sec").roster.sighting_of(failure) == "skipped"


def result(name, verdict="failed", framework="net9.0"):
    lines = [f"{verdict} {name} (4ms)", f"  from Shop.dll ({framework}|x64)"]
    return "\n".join(
        [*lines, "  Not yet", "    at Shop.CartTests.Run()", "", ""] if "failed" in verdict else [*lines, ""]
    )


def summary(heading, failed, succeeded, skipped=0, more=""):
    counts = f"  total: {failed + succeeded + skipped}\n  failed: {failed}\n  succeeded: {succeeded}\n"
    return f"{heading}\n{counts}  skipped: {skipped}\n{more}  duration: 90ms\n\n"


FAILED, PASSED = "Test run summary: Failed! - Shop.dll", "Test run summary: Passed! - Shop.dll"
FIRST = result("Adds") + result("Pays") + summary(FAILED, 2, 5, 1)
RETRY = "Retry: attempt 1/2 failed - 2 failing test(s), retrying\n\n"
OLD_RETRY = "=====\nTests suite failed, total failed tests: 2, exit code: 2, attempt: 1/2\n=====\n\n"
RETRIES_PASSED, RETRIES_FAILED = (
    "Retry summary: Passed! after 2/2 attempts",
    "Retry summary: Failed! after 2/2 attempts",
)
TRIES = result("Adds", "failed (try 1)") + result("Pays", "failed (try 1)")
DOTNET = {
    "by the count of flakes": (
        FIRST + RETRY + summary(RETRIES_PASSED, 0, 7, 1, "  flaky: 2 (passed after retry)\n"),
        "flaky flaky",
    ),
    "by the list, one skipped": (
        FIRST + RETRY + summary(RETRIES_PASSED, 0, 6, 2, "  flaky: 1\n") + "Flaky tests:\n  Pays (failed -> passed)\n",
        "failed flaky",
    ),
    "one fails again": (
        FIRST + RETRY + result("Adds") + summary(RETRIES_FAILED, 1, 6, 1, "  flaky: 1 (passed after retry)\n"),
        "failed flaky",
    ),
    "older wording": (
        FIRST + OLD_RETRY + summary(PASSED, 0, 2) + "Tests suite completed successfully in 2 attempts\n",
        "flaky flaky",
    ),
    "older wording, one skipped": (FIRST + OLD_RETRY + summary(PASSED, 0, 1, 1), "failed failed"),
    "older wording, one fails again": (
        FIRST + OLD_RETRY + result("Pays") + summary(FAILED, 1, 1) + "Tests suite failed in all 2 attempts\n",
        "flaky failed",
    ),
    "another project passes": (FIRST + summary(PASSED, 0, 9), "failed failed"),
    "numbered tries": (TRIES + summary(PASSED, 0, 7), "flaky flaky"),
    "numbered tries, one passes only in another framework": (
        TRIES
        + result("Adds", "passed (try 2)")
        + result("Pays", "passed (try 2)", "net8.0")
        + result("Pays", "failed (try 2)")
        + summary(FAILED, 1, 6),
        "flaky failed",
    ),
}


@pytest.mark.parametrize(("log", "expected"), DOTNET.values(), ids=list(DOTNET))
def test_dotnet_retries_the_failed_tests(log, expected):
    assert outcomes(log) == dict(zip(["Adds", "Pays"], expected.split(), strict=True))
    assert read_text(log).unexplained is None


def test_a_pass_in_another_browser_is_no_retry():
    head, divider, retry = (FIXTURES / "wdio/file-retry-colour.log").read_text(encoding="utf-8").rpartition("-" * 66)
    assert outcomes(head + divider + retry) == {"opens": "flaky"}
    assert outcomes(head + divider + retry.replace("#0-0", "#1-0")) == {"opens": "failed"}


def test_a_browser_that_did_not_start_is_left_unexplained():
    log = (FIXTURES / "wdio/plain.log").read_text(encoding="utf-8").replace("2 failed, 2 total", "3 failed, 3 total")
    assert "3 failed" in read_text(log).unexplained
