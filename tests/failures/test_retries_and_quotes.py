"""Runs within runs: retries in a new process, output that a test quotes, and jobs that run out of time."""

import pytest

from bot.failures import read_text

CANCELLED = "##[error]The operation was canceled."


def session(python, lines, counts):
    return f"=== test session starts ===\nplatform linux -- Python {python}\n{lines}\n=== {counts} in 1s ===\n"


FIRST = session("3.12", "FAILED a.py::test_a - KeyError", "1 failed, 5 passed")


@pytest.mark.parametrize(
    ("later", "outcome"),
    [
        (session("3.12", "a.py::test_a PASSED", "1 passed"), "flaky"),
        ("Retrying the failed test\n" + session("3.12", "a.py .", "1 passed"), "flaky"),
        (session("3.12", "b.py .", "1 passed"), "failed"),
        (session("3.13", "a.py::test_a PASSED", "1 passed"), "failed"),
        (session("3.12", "a.py::test_a PASSED", "6 passed"), "failed"),
    ],
)
def test_only_a_session_of_the_failed_tests_on_the_same_python_is_a_retry(later, outcome):
    assert [failure.outcome for failure in read_text(FIRST + later).failures] == [outcome]


INNER_GO = "--- FAIL: TestInner (0.00s)\nFAIL\nFAIL\texample.org/inner\t0.1s\n".replace("\n", "\n        ")
RESULT = "test result: FAILED. 0 passed; 1 failed\n"
INNER_RUST = f"running 1 test\ntest inner ... FAILED\n\nfailures:\n    inner\n\n{RESULT}"


@pytest.mark.parametrize(
    "log",
    [
        f"--- FAIL: TestOuter (0.1s)\n    a_test.go:3: go test said:\n        {INNER_GO}\nFAIL\tshop\t0.1s",
        f"=== RUN   TestOuter\n    a_test.go:3: {INNER_GO}\n--- FAIL: TestOuter (0.1s)\nFAIL\tshop\t0.1s",
        f"---- TestOuter stdout ----\n{INNER_RUST}\nfailures:\n    TestOuter\n\n{RESULT}",
        f"=== FAILURES ===\n___ TestOuter ___\nE   OSError\n{INNER_RUST}=== 1 failed in 1s ===",
        f"{'*' * 20} TEST 'Shop :: TestOuter' FAILED {'*' * 20}\n{INNER_RUST}{'*' * 20}\n",
    ],
    ids=range(5),
)
def test_a_run_in_a_tests_output_is_not_this_logs(log):
    reading = read_text(log)
    assert [failure.name for failure in reading.failures] == ["TestOuter"]
    assert reading.unexplained is None


@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("Test project /b\n  Start 1: bank\n  Start 2: cart\n1/2 Test #2: cart ....   Passed  0.1 sec", "bank"),
        (
            "T E S T S\nRunning a.CartTest\nTests run: 1, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 1 s - in "
            "a.CartTest\nRunning a.BankTest",
            "BankTest",
        ),
        ("BankTest > pays() STARTED\nCartTest > adds() STARTED\nCartTest > adds() PASSED", "pays"),
        ("1/2 cart.test.adds...OK\n2/2 cart.test.pays...", "pays"),
        ("=== RUN   TestPays", "TestPays"),
    ],
)
def test_the_test_that_was_running_at_the_time_limit_has_failed(log, name):
    reading = read_text(f"{log}\n{CANCELLED}")
    assert [failure.name for failure in reading.failures] == [name]
    assert reading.unexplained is None


@pytest.mark.parametrize(
    "lines",
    [
        ["[FAIL] Cart [It] adds", "[FAIL] Cart [BeforeEach] adds", "[FAIL] Cart [It] adds [slow, db]"],
        ["not ok 2 - adds   3908 ms", "not ok 7 + adds   12 ms", "not ok 2 adds (1.5s)", "not ok 2 adds in 3ms"],
        ["a.CartTest > adds FAILED\n  a.Boom", "a.CartTest > adds FAILEDWARNING: old\nWARNING: more\n  a.Boom"],
    ],
)
def test_what_varies_between_runs_is_no_part_of_an_id(lines):
    failures = [failure for line in lines for failure in read_text(line).failures]
    assert len(failures) == len(lines)
    assert len({(failure.id, failure.name, failure.error) for failure in failures}) == 1
