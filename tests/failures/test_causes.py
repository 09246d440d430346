"""The line to point at when a job fails outside any test."""

import pytest

from bot.failures import read_text
from bot.failures.error_signatures import is_about_infrastructure, signature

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
    assert cause.error == error
    assert cause.line == before.count("\n") + 2
    assert cause.victims == ()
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


OUTAGES = [
    "Error response from daemon: received unexpected HTTP status: 503 Service Unavailable",
    "fatal: unable to access 'https://example.org/shop/': Could not resolve host: example.org",
    "npm error code ECONNRESET\nnpm error network request to https://example.org/a failed, reason: socket hang up",
    " ERR_PNPM_FETCH_503  GET https://example.org/a: Service Unavailable - 503",
    "WARNING: Retrying (Retry(total=0)) after: [Errno -3] Temporary failure in name resolution\n"
    "ERROR: No matching distribution found for six",
    "error: failed to get `serde` as a dependency\n\nCaused by:\n  [6] Couldn't resolve host name",
    'go: example.org/a@v1.2.3: Get "https://example.org/a.mod": dial tcp 192.0.2.17:443: i/o timeout',
    "W: Failed to fetch the index  Temporary failure resolving 'example.org'\nE: Unable to locate package cowsay",
    "toomanyrequests: You have reached your pull rate limit.",
    "write /var/lib/docker/tmp/GetImageBlob170017: no space left on device",
    "##[error]The runner has received a shutdown signal.",
    "RuntimeError: CUDA error: uncorrectable ECC error encountered",
]
BROKEN_BUILDS = [
    "E   ModuleNotFoundError: No module named 'connection_reset'",
    "AttributeError: 'Pool' object has no attribute 'connection refused'",
    "AssertionError: expected 200, got 503 Service Unavailable",
    "src/net.c:12:5: error: 'ECONNRESET' undeclared",
    "WARNING: Retrying (Retry(total=4)) after: Connection reset by peer\nERROR: No matching distribution found for sx",
    "npm ERR! 404 Not Found - GET https://example.org/leftpad",
    "  ● Test suite failed to run\n\n    Cannot find module './cart' from 'a.js'\n\nTest Suites: 1 failed, 1 total",
    "RuntimeError: CUDA out of memory. Tried to allocate 503 MiB",
]


@pytest.mark.parametrize("output", OUTAGES + BROKEN_BUILDS)
def test_an_outage_is_told_from_a_broken_build(output):
    first, second = (read_text(f"{text}\n{EXIT}").cause.error for text in (output, output.replace("17", "230")))
    assert is_about_infrastructure(first) == (output in OUTAGES)
    assert signature(first) == signature(second)
    assert not any(words in first for words in ("exit code", "1 total"))
