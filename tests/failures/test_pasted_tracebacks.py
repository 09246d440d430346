"""A Python traceback that someone pasted, with or without the runner's own lines."""

import re

import pytest

from bot.failures import read_text

SCRIPT = """\
Traceback (most recent call last):
  File "/ci/test/functional/framework/base.py", line 130, in main
    self.run_test()
  File "/ci/test/functional/till_refund.py", line 41, in run_test
    self.test_partial_refund()
  File "/ci/test/functional/till_refund.py", line 88, in test_partial_refund
    assert_equal(till.balance(), 4)
  File "/ci/test/functional/framework/util.py", line 50, in assert_equal
    raise AssertionError(message)
AssertionError: not(3 == 4)
"""
SHUTDOWN = """\
Traceback (most recent call last):
  File "/ci/test/functional/till_refund.py", line 99, in <module>
    RefundTest().main()
  File "/ci/test/functional/framework/base.py", line 160, in main
    self.stop_nodes()
ConnectionRefusedError: [Errno 111] Connection refused
"""
RESULT = "4/9 - till_refund.py --legacy failed, Duration: 3 s\n\nstdout:\n"
FOLDER = "TestFramework (ERROR): Test logging available at /tmp/test_runner_7/till_refund_12/test_framework.log\n"


def numbered(text, label):
    return "".join(label.format(number) + line for number, line in enumerate(text.splitlines(keepends=True), 98))


def failures(text):
    return [(failure.name, failure.error) for failure in read_text(text).failures]


@pytest.mark.parametrize("runner_line", ["", RESULT])
@pytest.mark.parametrize(
    "paste",
    [
        SCRIPT,
        SCRIPT + SHUTDOWN,
        SCRIPT + FOLDER,
        SCRIPT.partition("\n")[2],
        SCRIPT.replace("/", "\\"),
        numbered(SCRIPT, "{}"),
        numbered(SCRIPT, "L{}   "),
        numbered(SCRIPT, " " * 35),
        re.sub(r"(?m)^ +", "", SCRIPT),
        re.sub(r"\n {4}", " ", SCRIPT),
    ],
)
def test_a_script_is_read_however_its_traceback_was_copied(runner_line, paste):
    assert failures(runner_line + paste) == [("till_refund.py", "AssertionError: not(3 == 4)")]


def test_a_paste_gives_the_id_that_the_runner_gives():
    assert read_text(SCRIPT).failures[0].id == read_text(RESULT + SCRIPT).failures[0].id


def test_the_last_of_chained_exceptions_is_the_error():
    first = 'Traceback (most recent call last):\n  File "/lib/rpc.py", line 3, in call\n    send()\nOSError: closed\n'
    chained = f"{first}\nDuring handling of the above exception, another exception occurred:\n\n{SCRIPT}"
    assert failures(RESULT + chained) == [("till_refund.py", "AssertionError: not(3 == 4)")]


def test_a_deep_stack_leaves_the_failing_line_in_the_excerpt():
    deep = SCRIPT.replace("AssertionError: ", '  File "/lib/http.py", line 9, in send\n    send()\n' * 40 + "OSError: ")
    assert "assert_equal(till.balance(), 4)" in read_text(RESULT + deep).failures[0].excerpt


def test_a_script_does_not_take_the_traceback_of_the_next():
    log = f"3/9 - till_open.py failed, Duration: 1 s\n\nstdout:\n{RESULT}{SCRIPT}"
    assert failures(log) == [("till_open.py", ""), ("till_refund.py", "AssertionError: not(3 == 4)")]


def test_a_script_is_named_by_its_folder_and_once():
    assert failures(FOLDER) == [("till_refund.py", "")]
    assert len(failures(f"{FOLDER}till_refund.py --legacy | ✖ Failed  | 3 s\n")) == 1


def test_a_test_function_is_named_by_its_frame():
    paste = "File \"tests/test_till.py\", line 8, in test_opens\n    till.open()\nKeyError: 'float'\n"
    [failure] = read_text(paste).failures
    assert failure.name == "test_opens"
    assert failure.file == "tests/test_till.py"


@pytest.mark.parametrize(
    "text",
    [
        SHUTDOWN,
        SCRIPT.replace("/test/functional/", "/tools/"),
        f"##[group]Run make check\n{SCRIPT}",
        f"{SCRIPT}Ran 3 tests in 0.1s\n\nOK\n",
        f"{SCRIPT}===== 3 passed in 0.10s =====\n",
    ],
)
def test_other_tracebacks_name_no_test(text):
    assert failures(text) == []


def test_a_bare_traceback_is_no_finished_run():
    assert not read_text(SCRIPT).finished
