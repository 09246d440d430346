"""The line to point at when a job fails outside any test."""

import pytest

from bot.failures import read_text

EXIT = "##[error]Process completed with exit code 1."


@pytest.mark.parametrize(
    ("before", "error", "after"),
    [
        ("", "src/io.c:12:5: error: 'fd' undeclared", "src/io.c:14:1: error: no return\nmake: *** [io.o] Error 1"),
        ("Pulling db", "Error response from daemon: manifest unknown", ""),
        ("+ apt-get update", "E: Failed to fetch the index  Hash Sum mismatch", "E: Some index files failed"),
        ('Traceback (most recent call last):\n  File "a.py", line 1, in b', "KeyError: 'HOME'", "cleaning up"),
        ("npm ERR! code ECONNRESET", "npm ERR! network aborted", "npm ERR! A complete log of this run is in:"),
        ("", "2026/03/02 08:37:02 could not download the tool: i/o timeout", ""),
        ("", "build.sh: line 4:    71 Killed                  cc big.c", ""),
    ],
)
def test_the_telling_line_beats_the_exit_code(before, error, after):
    cause = read_text(f"{before}\n{error}\n{after}\n{EXIT}\nPost job cleanup.").cause
    assert (cause.error, cause.line, cause.victims) == (error, before.count("\n") + 2, ())
    assert error in cause.excerpt


def test_maven_advice_is_passed_over():
    log = "[ERROR] Failed to execute goal on project shop: no such artifact -> [Help 1]\n[ERROR] \n[ERROR] [Help 1] x"
    assert read_text(f"{log}\n{EXIT}").cause.error == "Failed to execute goal on project shop: no such artifact"


def test_gradle_gives_its_innermost_reason():
    log = (
        "* What went wrong:\nExecution failed for task ':a'.\n> Could not resolve\n   > Read timed out\n\nBUILD FAILED"
    )
    assert read_text(log).cause.error == "Read timed out"


def test_an_earlier_step_is_not_blamed():
    log = f"error: an optional part is missing\n##[group]Run make\nshell: bash\n##[endgroup]\nworking\n{EXIT}"
    assert read_text(log).cause.error == "Process completed with exit code 1."


@pytest.mark.parametrize(
    "log", ["all is well", "error: retrying\nFinished: SUCCESS", "ERROR: a test logs this\n=== 3 passed in 1s ==="]
)
def test_a_passing_job_has_no_cause(log):
    assert read_text(log).cause is None
