import pytest

from bot.failures import read_text

FAILED, ERRED = "FAILED t.py::test_a - KeyError: 'a'", "ERROR t.py::test_a - OSError: busy"


@pytest.mark.parametrize(("listed", "finished"), [([FAILED, ERRED], True), ([FAILED], False)])
def test_a_run_is_finished_only_if_its_errors_are_named_too(listed, finished):
    lines = ["=== test session starts ===", "=== short test summary info ===", *listed]
    assert read_text("\n".join([*lines, "=== 1 failed, 1 error in 0.1s ===\n"])).finished is finished
