"""What the bot learns from the lines of `samehere test`."""

import pytest

from bot.failures import read_text
from tests.harness.logs import ERROR, TEST, pytest_log

PASSED = f"samehere: retrying {TEST}, after: {ERROR}\nsamehere: {TEST} passed on retry 2; it is the known flake #1\n"
FAILED = f"samehere: {TEST} did not pass in 3 tries; it is quarantined by #1\n"


@pytest.mark.parametrize(
    ("log", "outcome"),
    [
        (pytest_log() + PASSED, "flaky"),
        (pytest_log() + FAILED, "failed"),
        (pytest_log() + PASSED.replace(TEST, f"{TEST}[2]"), "failed"),
        (pytest_log() + PASSED + pytest_log(), "failed"),
        (pytest_log() + FAILED + pytest_log() + PASSED, "failed"),
    ],
)
def test_a_test_is_flaky_only_if_each_of_its_failures_was_followed_by_a_pass(log, outcome):
    reading = read_text(log)

    (failure,) = reading.failures
    assert failure.outcome == outcome
    assert failure.error == ERROR
    assert reading.unexplained is None
