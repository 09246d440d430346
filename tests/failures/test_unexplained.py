"""Known failures account for a job only if nothing else in its log looks like one."""

import io

import pytest

from bot.failures import Reading, combine, line_router, read_stream, read_text
from tests.failures.expected import FIXTURES

EXIT = "##[error]Process completed with exit code 1.\n"
HARNESS = "[rig] ok      pump_primes (2s)\n[rig] FAILED  valve_holds (41s): gauge read 0\n[rig] 1 ok, 1 failed\n"
KNOWN = {
    name: (FIXTURES / f"{name}.log").read_text()
    for name in ("pytest/plain", "go/verbose", "jest/verbose-colour", "mocha/dot", "karma/mocha", "maven/plain")
}
FLAKE = KNOWN["pytest/plain"]
SIGNS = [
    "[rig] BROKEN  valve_holds (41s): gauge read 0",
    "valve_holds ... failed (2s)",
    "valve_holds:   ERROR",
    "✗ the valve holds",
    "✗ stops retrying after three attempts",
    "FAIL valve_holds: output not as expected",
    "FAILED login: expected PASS, got DENIED",
    "FAILED shows an alert when the build failed (2s)",
    "[rig] FAILED e2e/test_total (41s): gauge read 0",
    "Test 'valve holds' failed: gauge read 0",
    "valve_holds failed after 3s",
    "valve_holds | TIMEOUT | 60s",
    "12 checks, 2 failures",
    "Passed: 11, Failed: 1",
    "1 of 12 scenarios failed.",
    "11/12 tests passed",
    "=== test session starts ===",
]


def step(command, output, *, failed=True):
    return f"##[group]Run {command}\nshell: bash\n##[endgroup]\n{output}{EXIT if failed else ''}"


def report(*names):
    cases = "".join(f'<testcase classname="a.B" name="{name}"><failure/></testcase>' for name in names)
    return read_stream(io.BytesIO(f"<testsuite>{cases}</testsuite>".encode()))


@pytest.mark.parametrize("sign", SIGNS)
def test_any_sign_of_more_is_unexplained(sign):
    for log in (f"{FLAKE}{sign}\n", step("make test", f"{FLAKE}{sign}\n")):
        reading = read_text(log)
        assert reading.unexplained == sign
        assert reading.finished is False
        assert reading.marked == ()


@pytest.mark.parametrize("known", KNOWN.values(), ids=list(KNOWN))
def test_no_runner_accounts_for_a_harness_before_or_after_it(known):
    assert read_text(step("make test", known)).unexplained is None
    for log in (known + HARNESS, HARNESS + known):
        assert "valve_holds" in read_text(step("make test", log)).unexplained


@pytest.mark.parametrize(
    "after",
    [
        "make: *** [Makefile:3: test] Error 1",
        "npm error Lifecycle script `test` failed with error:\nnpm error code 1",
        " ELIFECYCLE  Test failed. See above for more details.",
        "py311: exit 1 (3.10 seconds) /app> pytest\n  py311: FAIL code 1 (4.00 seconds)\n  evaluation failed :(",
        "Traceback (most recent call last):\nsubprocess.CalledProcessError: 'pytest' returned non-zero exit status 1.",
        "Tests FAILED",
        "test_total FAILED, see the report",
        "12 passed, 0 failed, 0 errors",
        "✓ shows FAILED jobs\nvalve_leaks: XFAIL",
        "attempt 1 failed to connect",
        "FAILED to connect, retrying\n✖ Build failed",
    ],
)
def test_lines_that_only_pass_a_failure_on_are_explained(after):
    reading = read_text(step("make test", f"{FLAKE}{after}\n"))
    assert reading.failures
    assert reading.unexplained is None


@pytest.mark.parametrize(
    "log",
    [
        FLAKE.replace("=== FAILURES ===", f"=== FAILURES ===\n{HARNESS}", 1),
        f"=== RUN   TestA\n{HARNESS}--- FAIL: TestA (0.1s)\nFAIL\nFAIL\tshop\t0.1s\n",
        *((FIXTURES / f"{name}.log").read_text() for name in ("pytest/segfault", "go/panic", "gtest/segfault")),
        (FIXTURES / "pytest/first-failure.log").read_text(),
        "=== test session starts ===\ntests/test_a.py::test_hangs \n##[error]The operation was canceled.\n",
    ],
    ids=range(7),
)
def test_a_named_tests_own_output_crash_or_stop_is_explained(log):
    reading = read_text(step("make test", log))
    assert reading.failures
    assert reading.unexplained is None


def test_a_count_beyond_the_named_is_unexplained():
    assert read_text("FAILED a.py::test_a - KeyError\n=== 2 failed in 1s ===").unexplained == "=== 2 failed in 1s ==="


def test_parallel_runs_each_account_for_their_own_count():
    lines = ["{}: FAIL a.test.js", "{}:   ● Cart › adds", "{}: Tests:       1 failed, 1 total"]
    log = "\n".join(line.format(task) for line in lines for task in ("web:test", "api:test"))
    assert len(read_text(log).failures) == 2
    assert read_text(log).unexplained is None


def test_only_steps_that_failed_count():
    assert read_text(step("./try", HARNESS, failed=False) + step("pytest", FLAKE)).unexplained is None
    assert "exit code 1" in read_text(step("pytest", FLAKE) + step("./lint", "too long\n")).unexplained


def test_signs_are_redacted():
    reading = read_text("valve_holds FAILED password=hunter2pw\n  token=hunter2pw")
    assert "hunter2pw" not in repr(reading)


def test_marked_lines_are_those_of_failures_where_none_is_named():
    reading = read_text(step("./rig", HARNESS + "Failed tests:\n  tank_fills\n[rig] ok  reports FAILED jobs\n"))
    assert [(line.text, line.line, line.step_line) for line in reading.marked] == [
        ("[rig] FAILED  valve_holds (41s): gauge read 0", 5, 5),
        ("tank_fills", 8, 8),
    ]
    assert len(read_text("".join(f"case_{n} FAILED\n" for n in range(3000))).marked) == 50


def test_a_build_error_accounts_for_its_job():
    build = "FAILED: src/CMakeFiles/a.dir/a.cc.o\na.cc:3:1: error: no x\nninja: build stopped: subcommand failed.\n"
    for output in (build, *((FIXTURES / name).read_text() for name in ("jest/unloadable.log", "go/build-failure.log"))):
        reading = read_text(step("make", output))
        assert reading.cause
        assert reading.unexplained is None


def test_reports_explain_the_marks_of_a_log_that_names_no_test():
    log = read_text(HARNESS)
    assert combine([log]).unexplained == log.unexplained
    assert combine([log]).marked == log.marked
    assert combine([log, report("valve")]).unexplained is None
    assert combine([log, report("valve")]).marked == ()


@pytest.mark.parametrize(
    "other",
    [
        read_text("12 checks, 2 failures"),
        read_text("a.cc:3:1: error: no x"),
        read_text(FLAKE + HARNESS),
        read_stream(io.BytesIO(b"<testsuite><error message='no database'/></testsuite>")),
        read_stream(io.BytesIO(b"<testsuite failures='1'></testsuite>")),
        Reading(problem="the report is damaged"),
        read_text(step("./rig", "[rig] FAILED valve_one\n[rig] FAILED valve_two\n[rig] 8 ok, 2 failed\n")),
        read_text(step("./rig", "Segmentation fault (core dumped)\n")),
    ],
    ids=range(8),
)
def test_reports_explain_no_more_than_they_name(other):
    whole = combine([other, report("valve")])
    assert whole.unexplained or whole.errors
    assert not whole.finished


def test_a_repeated_error_line_costs_next_to_nothing(monkeypatch):
    monkeypatch.setattr(line_router, "MAX_EFFORT", 20_000)
    reading = read_text("".join(f"ERROR: order {n:x} failed to ship\n" for n in range(40_000)) + FLAKE)
    assert reading.failures != ()
    assert reading.finished is True


def test_a_log_that_is_too_busy_keeps_its_end(monkeypatch):
    monkeypatch.setattr(line_router, "MAX_EFFORT", 5000)
    monkeypatch.setattr("bot.failures.log._END", len(FLAKE) + 100)
    reading = read_text("".join(f"ERROR: shop.orders.order_{n}\n" for n in range(60_000)) + FLAKE)
    assert len(reading.failures) == len(read_text(FLAKE).failures)
    assert reading.finished is False
    assert reading.unexplained == reading.problem
