"""The cause of a job whose tool prints no usual word of error, or whose last error is only a wrapper's."""

import pytest

from bot.failures import read_text
from bot.failures.error_signatures import REMARK
from tests.behaviour.threads import fail

HEADING = "##[group]Run make check\nmake check\nshell: /usr/bin/bash -e {0}\nenv:\n  ON_ERROR: fatal\n##[endgroup]"
EXIT = "##[error]Process completed with exit code 1."

# In each output, the line to point at starts with an arrow.
FINDINGS = {
    "prettier": "Checking formatting...\n[warn] src/a.ts\n→[warn] Code style issues found in the above file.",
    "black": "→would reformat cart.py\nwould reformat till.py\n\nOh no! 💥 💔 💥\n2 files would be reformatted.",
    "ruff format": "→Would reformat: cart.py\n1 file would be reformatted, 9 files already formatted",
    "ruff": "→F401 [*] `os` imported but unused\n --> cart.py:1:8\n  |\n1 | import os\n  |\n\nFound 1 error.",
    "rustfmt": "→Diff in /src/cart.rs:3:\n fn total() {\n-  Err(failed)\n+    Err(failed)\n }",
    "git diff": "→diff --git a/go.sum b/go.sum\nindex 1f..2e\n@@ -1 +1 @@\n error: x\n-a\n+b",
    "rubocop": "→cart.rb:3:1: C: Layout/EmptyLines: Extra blank line detected.\n\n1 offense detected",
    "codespell": "→./README.md:4: adress ==> address",
    "shellcheck": "In run.sh line 3:\necho $1\n→^-- SC2086 (info): Double quote to prevent globbing.\n\nFor more:\n  x",
    "stale file": "Generating…\n→The lock file is out of date\nRun make lock and commit the result",
    "audit": "→3 high severity vulnerabilities\n\nTo address all issues, run:\n  npm audit fix",
    "coverage": "→Coverage for lines (71%) does not meet global threshold (80%)\nDone in 4.1s.",
    "clippy": "→error: unused variable: `x`\n --> src/a.rs:2:9\n\nerror: could not compile `a` due to 1 previous error",
    "last words": "Reading the changelog\n→This pull request needs an entry in CHANGES.md",
}
WRAPPERS = [
    "make: *** [Makefile:4: check] Error 1",
    "error Command failed with exit code 1.\ninfo Visit https://example.org/run for documentation about this command.",
    " ELIFECYCLE  Command failed.",
    "npm error Lifecycle script `lint` failed with error:\nnpm error code 1",
    'error: script "lint" exited with code 1',
    "error: Recipe `check` failed on line 4",
    "ERROR  run failed: command  exited (1)",
    " NX   Running target lint for project shop failed\n\nFailed tasks:\n\n- shop:lint",
    "Script php-cs-fixer handling the lint event returned with error code 8",
    "nox > Session lint failed.",
    "lint: FAIL code 1 (2.1=setup[1.0]+cmd[1.1] seconds)\n  evaluation failed :( (2.2 seconds)",
    "##[error]Final attempt failed. Child_process exited with error code 1",
    "##[error]The process '/usr/bin/npm' failed with exit code 1",
    "* What went wrong:\nExecution failed for task ':lint'.\n> Process 'npm' finished with non-zero exit value 1"
    "\n\nBUILD FAILED in 4s",
    "[ERROR] Failed to execute goal exec-maven-plugin:exec on project shop: Command execution failed."
    " Process exited with an error: 1 (Exit value: 1) -> [Help 1]",
]


def cause_of(output):
    return read_text(f"{HEADING}\n{output.replace('→', '')}\n{EXIT}\nPost job cleanup.").cause.error.removeprefix(
        REMARK
    )


def marked_line(output):
    return output.partition("→")[2].partition("\n")[0].removeprefix("[warn] ")


@pytest.mark.parametrize("output", FINDINGS.values(), ids=list(FINDINGS))
def test_a_checkers_finding_is_the_cause(output):
    assert cause_of(output).startswith(marked_line(output))


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("output", ["→KeyError: 'HOME'\ncleaning up", FINDINGS["black"], FINDINGS["last words"]])
def test_a_wrappers_line_is_passed_over(output, wrapper):
    assert cause_of(f"{output}\n{wrapper}") == marked_line(output)


@pytest.mark.parametrize("output", ["", "Building the docs", "Wait for the database...", "All checks passed!", "}"])
def test_a_step_that_says_nothing_of_its_failure_has_only_its_exit_code(output):
    assert cause_of(output) == "Process completed with exit code 1."


def test_the_status_of_a_kill_beats_the_last_words():
    log = f"{HEADING}\nThe index has 9 million rows\n{EXIT.replace('1.', '137.')}"
    assert read_text(log).cause.error == "Process completed with exit code 137."


def test_a_wrappers_line_beats_the_exit_code():
    assert cause_of("nox > Session lint failed.") == "nox > Session lint failed."


def test_an_installers_remark_does_not_beat_a_later_complaint():
    assert cause_of("3 high severity vulnerabilities\na\nb\ncould not reach the host") == "could not reach the host"


def test_an_action_is_blamed_neither_for_its_inputs_nor_for_the_step_before():
    log = f"error: optional\n##[group]Run acme/upload@v4\nwith:\n  if-no-files-found: error\n##[endgroup]\n{EXIT}"
    assert read_text(log).cause.error == "Process completed with exit code 1."


@pytest.mark.parametrize("checker", ["prettier", "last words"])
async def test_a_mistake_that_was_made_and_mended_twice_is_no_flake(world, checker):
    log = FINDINGS[checker].replace("→", "")
    await world.start()
    for _ in range(2):
        await fail(world, log)
        await fail(world, "All is well", conclusion="success")
    await fail(world, log, on=(pull := world.repo.open_pull()))
    assert "Known flaky" not in pull.bot_text
