"""Tests that only a stack names: Go's crashes and races, and a JUnit trace by itself."""

import pytest

from bot.failures import failures_in, read_text

PACKAGE_FAILED = "FAIL\texample.org/shop\t600.1s\n"


def goroutine(*functions):
    frames = "".join(f"{function}(0xc01)\n\t/src/shop/a.go:1 +0x1\n" for function in (*functions, "testing.tRunner"))
    return f"goroutine 7 [select]:\n{frames}\n"


HANGS = goroutine("example.org/shop.Drain", "example.org/shop.TestDrains.func1")
PARKED = goroutine("testing.(*T).Parallel", "example.org/shop.TestWaits")
RACE = "WARNING: DATA RACE\nWrite by goroutine 5:\n  shop.TestDrains()\n      /a_test.go:1\n  testing.tRunner()\n"


@pytest.mark.parametrize(
    ("log", "error"),
    [
        (f"SIGQUIT: quit\nPC=0x8\n\n{HANGS}*** Test killed: ran too long\n{PACKAGE_FAILED}", "SIGQUIT: quit"),
        (f"panic: test timed out after 10m0s\n\n{PARKED * 3000}{HANGS}{PACKAGE_FAILED}", "panic: test timed out"),
        (f"panic: test timed out after 10m0s\n\n{PARKED * 200}{HANGS}", "panic: test timed out"),
        (f"SIGSEGV: segmentation violation\n\n{HANGS}".replace("\n", "\n    "), "SIGSEGV"),
        (f"{RACE}==================\n--- PASS: TestDrains (1s)\n{PACKAGE_FAILED}", "WARNING: DATA RACE"),
        (RACE, "WARNING: DATA RACE"),
        (HANGS + PACKAGE_FAILED, ""),
    ],
    ids=range(7),
)
def test_go_blames_the_test_in_the_stack(log, error):
    (failure,) = failures_in(log)
    assert failure.name == "TestDrains"
    assert failure.error.startswith(error)


def test_a_stack_that_a_passing_package_printed_blames_nothing():
    assert failures_in(f"{HANGS}ok  \texample.org/cart\t0.1s\n{PACKAGE_FAILED}") == ()


TRACE = (
    "java.io.IOException: the till is shut\n\tat shop.Till.open(Till.java:3)\n"
    "\tat shop.TillTest.openTill(TillTest.java:40)\n\tat shop.TillTest.opensAtNine(TillTest.java:12)\n"
    "\tat java.base/java.lang.reflect.Method.invoke(Method.java:568)\n\tat shop.SlowTest.evaluate(SlowTest.java:9)\n"
)


@pytest.mark.parametrize("text", [TRACE, "".join(f"|{line.strip()}|\n" for line in TRACE.splitlines())])
def test_a_bare_junit_trace_names_its_test(text):
    (failure,) = failures_in(text)
    assert failure.family == "shop.TillTest.opensAtNine"
    assert failure.error == "java.io.IOException: the till is shut"


@pytest.mark.parametrize(
    "log", [f"{TRACE}Tests run: 1, Failures: 0, Errors: 0, Skipped: 0", f"##[group]Run ./build\n{TRACE}"]
)
def test_a_trace_in_a_jobs_log_may_be_a_passing_tests(log):
    assert read_text(log).failures == ()
