"""What the labs of all runners share: the deadline, the limit on a test that hangs, and which errors count."""

import contextlib
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.failures.error_signatures import error_kind
from bot.local.command_lines import RunnerCommand
from bot.local.reproducing.clues import Clues
from bot.local.reproducing.experiments import RANDOM_SEED, RUNNER_SEED, Experiment, Result, Suite
from bot.local.reproducing.load import busy_processors
from bot.local.reproducing.shell_lines import Command

_HANG_SECONDS = 10.0
_HANG_FACTOR = 20
"""A test hangs once it has taken this many times as long as its slowest pass, and `_HANG_SECONDS` at least."""


class OutOfTime(Exception):
    pass


@dataclass
class Lab:
    """Runs experiments on one test, with the user's own command."""

    command: RunnerCommand
    environment: dict[str, str]
    clues: Clues
    scratch: Path
    deadline: float
    _slowest_pass: float | None = field(default=None, init=False)

    def find_test(self) -> Suite:
        """List the command's tests, and pick the one that the clues name. Call it first."""
        raise NotImplementedError

    def command_for(self, experiment: Experiment) -> Command:
        raise NotImplementedError

    def run(self, experiment: Experiment) -> Result:
        began = time.monotonic()
        self.seconds_left()
        with busy_processors() if experiment.under_load else contextlib.nullcontext():
            result = self._run(experiment)
        if result.outcome == "failed" and self.clues.kinds and error_kind(result.error) not in self.clues.kinds:
            result = replace(result, outcome="other error")
        return replace(result, seconds=time.monotonic() - began)

    def close(self) -> None:
        """End the lab's processes, and remove what they have left."""

    def seconds_left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise OutOfTime
        return left

    def _run(self, experiment: Experiment) -> Result:
        raise NotImplementedError

    def _variables(self, experiment: Experiment) -> tuple[tuple[str, str], ...]:
        seeds = {seed.name: str(seed.value) for seed in experiment.seeds if seed.name not in (RANDOM_SEED, RUNNER_SEED)}
        return tuple((self.environment | seeds).items())

    def _note_pass(self, seconds: float) -> None:
        self._slowest_pass = max(self._slowest_pass or 0, seconds)

    def _seconds_to_hang(self) -> float:
        if self._slowest_pass is None:
            return max(_HANG_SECONDS, self.seconds_left() / 2)
        return max(_HANG_SECONDS, _HANG_FACTOR * self._slowest_pass)

    def _hung(self, seconds: float) -> Result:
        """The result of a run that timed out. Until the test has passed once, it may only be slow."""
        error = f"timed out: it was still running after {seconds:.0f} s"
        return Result("unknown" if self._slowest_pass is None else "failed", error=error)
