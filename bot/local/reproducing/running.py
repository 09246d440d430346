"""Joins the search to a lab, for `samehere reproduce`, and repeats a finding, for `samehere verify`."""

import contextlib
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from bot.history.chance import DOUBTFUL, passes_needed
from bot.local import checkout
from bot.local.command_lines import recognise
from bot.local.processes import Interrupted
from bot.local.reproducing.answers import Answer, Verification, answer_of
from bot.local.reproducing.clues import Clues, Mistake, listed
from bot.local.reproducing.experiments import Finding, Result
from bot.local.reproducing.lab import Lab, OutOfTime
from bot.local.reproducing.pytest_lab import PytestLab
from bot.local.reproducing.runner_lab import RunnerLab
from bot.local.reproducing.search import Search
from bot.local.reproducing.shell_lines import shell_line

_LONGEST_VERIFICATION_SECONDS = 24 * 3600.0
_FIRST_RUN_SECONDS = 600.0
"""The time limit of `verify` until the test has passed once, and a hang can be told by that."""


def reproduce(
    words: Sequence[str], clues: Clues, deadline: float, on_step: Callable[[str], None]
) -> tuple[Answer, Finding | None]:
    """Search for a way to make the test fail. At the deadline, or on a signal, the answer is the best so far."""
    untracked, search = _untracked_files(), None
    with _lab_for(words, clues, deadline) as lab, contextlib.suppress(OutOfTime, Interrupted):
        on_step("listing the tests")
        search, result = Search(lab.find_test(), deadline - time.monotonic()), None
        while experiment := search.next_experiment(result):
            on_step(search.doing)
            result = lab.run(experiment)
    if search is None:
        summary = f"{clues.names[0]} was not reproduced: the search ended before the command had listed its tests."
        return Answer(clues.names[0], summary=summary), None
    answer = answer_of(search, _line(lab, search.best) if search.best else None, lab.command.runner.name)
    if left := sorted(_untracked_files() - untracked):
        answer = replace(answer, notes=(*answer.notes, f"These files are new since the start: {listed(left)}"))
    return answer, search.best


def verify(words: Sequence[str], test: str, finding: Finding, on_pass: Callable[[int, int], None]) -> Verification:
    """Repeat the finding until a test that still failed at its rate would have done so. Any error counts."""
    needed, passes, last = runs_needed(finding), 0, Result("unknown")
    with _lab_for(words, Clues((test,)), time.monotonic() + _FIRST_RUN_SECONDS) as lab:
        on_pass(0, needed)
        try:
            lab.find_test()
            while passes < needed and (last := lab.run(finding.experiment)).outcome == "passed":
                passes += finding.experiment.count
                lab.deadline = time.monotonic() + _LONGEST_VERIFICATION_SECONDS
                on_pass(passes, needed)
        except OutOfTime:
            last = Result("unknown", error="it did not end")
        except Mistake as mistake:  # A test that is gone, or a suite that does not load, is no fix.
            last = Result("unknown", error=str(mistake))
    return Verification(passes, needed, last)


def runs_needed(finding: Finding) -> int:
    return passes_needed(finding.failed, finding.runs, DOUBTFUL)


def _line(lab: Lab, finding: Finding) -> str:
    experiment, times = finding.experiment, 1 if finding.failed == finding.runs else runs_needed(finding)
    if experiment.count > 1:
        experiment, times = replace(experiment, count=times), 1
    return shell_line(lab.command_for(experiment), times=times, under_load=experiment.under_load)


@contextlib.contextmanager
def _lab_for(words: Sequence[str], clues: Clues, deadline: float) -> Iterator[Lab]:
    # Variables are taken out of the command, so that an experiment's own can go on top.
    rest = words[1:] if words[0] == "env" and not "".join(words[1:2]).startswith("-") else words
    assignments = list(takewhile(re.compile(r"\w+=").match, rest))
    if (command := recognise(rest[len(assignments) :])) is None:
        runners = "pytest, unittest, go test, cargo test, Jest, Vitest or RSpec"
        raise Mistake(f"The command has to start {runners}, as in: samehere reproduce 17 -- pytest")
    environment = {name: value for name, _, value in (word.partition("=") for word in assignments)}
    if command.runner.name in ("pytest", "unittest"):
        environment = _python_switches() | environment
    kind = PytestLab if command.runner.name == "pytest" else RunnerLab
    with (
        tempfile.TemporaryDirectory(prefix="samehere-", ignore_cleanup_errors=True) as scratch,
        contextlib.closing(kind(command, environment, clues, Path(scratch).resolve(), deadline)) as lab,
    ):
        yield lab


def _python_switches() -> dict[str, str]:
    """Those of Python's own variables that are set here, such as PYTHONHASHSEED. Another shell would lack them.

    A path would not hold on another machine, so variables with one are left out.
    """
    return {
        name: value
        for name, value in sorted(os.environ.items())
        if re.fullmatch(r"PYTHON(?!PATH|HOME|STARTUP|UNBUFFERED)[A-Z\d]+", name) and re.fullmatch(r"[\w:,.-]+", value)
    }


def _untracked_files() -> set[str]:
    return set((checkout.git("ls-files", "-z", "--others", "--exclude-standard") or "").split("\0")) - {""}
