"""What `samehere test` does to its command's output, status and processes."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from bot.local import processes

TEST = [sys.executable, "-m", "bot", "test"]


def samehere(*arguments, **options):
    return subprocess.run([*TEST, *arguments], capture_output=True, env={"PATH": os.environ["PATH"]}, **options)


def has_ended(pid):
    """A process that nobody has waited for yet is listed as a zombie."""
    if not shutil.which("ps"):
        pytest.skip("ps is not installed")
    for _ in range(100):
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
        if state.strip()[:1] in ("", "Z"):
            return True
        time.sleep(0.05)
    return False


def test_each_stream_passes_byte_for_byte_and_a_daemon_is_not_waited_for():
    result = samehere("sh", "-c", r"cat; printf 'b\377' >&2; sleep 20 &", input=b"a\r\0", timeout=15)

    assert result.returncode == 0
    assert result.stdout == b"a\r\0"
    assert result.stderr == b"b\xff"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_whole_group_even_if_the_command_then_exits_0(number):
    script = "trap 'exit 0' INT TERM; sleep 60 & echo $!; wait"
    heed = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731 (a background job inherits SIG_IGN)
    with subprocess.Popen([*TEST, "sh", "-c", script], stdout=subprocess.PIPE, preexec_fn=heed) as process:
        child = int(process.stdout.readline())

        process.send_signal(number)

        assert process.wait(20) == 128 + number
    assert has_ended(child)


def test_a_timeout_ends_a_group_that_ignores_signals():
    output = []

    ended = processes.run(["sh", "-c", "trap '' TERM; sleep 60 & echo $!; wait"], output.append, timeout=1)

    assert ended.timed_out
    assert has_ended(int(b"".join(output)))


@pytest.mark.parametrize(
    ("arguments", "status", "cure"),
    [
        (["--retires", "3", "--", "true"], 2, "Did you mean --retries?"),
        ([], 2, "samehere test -- pytest"),
        (["--", "pytset"], 127, "Install it"),
        (["--", "pytest -q"], 127, "sh -c"),
        (["--retry-with", "run-one", "true"], 2, "{test}"),
        (["--retry-with", "sh -c 'run-one {test}'", "true"], 2, "as code"),
        (["--repeat-changed", "3", "true"], 2, "needs pytest"),
    ],
)
def test_a_mistake_gets_one_line_with_the_cure(arguments, status, cure):
    result = samehere(*arguments, text=True)

    assert result.returncode == status
    assert result.stderr.count("\n") == 1
    assert cure in result.stderr
