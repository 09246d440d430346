"""The results so far, and the comparison of an experiment with its control."""

from collections.abc import Generator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from bot.history.chance import DOUBTFUL, chance_all_among
from bot.local.reproducing.experiments import Experiment, Outcome, Result, Seed

Answer = TypeVar("Answer")
Steps = Generator[Experiment, Result, Answer]
"""A generator that yields each experiment that it needs, is sent the result, and returns its answer."""

_ROUNDS = 3
_ROUNDS_AFTER_LUCK = 8
"""The rounds that confirm a finding once luck has been seen.

A test that fails half of the time passes for a finding once in 64 times with 3 rounds, and once in 65,536 with 8.
"""
_MOST_ROUNDS = 60


class Tally(NamedTuple):
    failed: int
    runs: int

    def plus(self, other: "Tally") -> "Tally":
        return Tally(self.failed + other.failed, self.runs + other.runs)


_NO_RUNS = Tally(0, 0)


@dataclass
class Evidence:
    results: list[tuple[Experiment, Result]] = field(default_factory=list)
    seconds: float = 0.0
    has_seen_luck: bool = False
    """The test has both passed and failed where nothing that is known differed."""
    all: Tally = _NO_RUNS
    alone: Tally = _NO_RUNS
    """The runs of the test alone, each in a process of its own, one at a time."""
    hurried: Tally = _NO_RUNS
    """The runs of the test alone, in a fork or beside copies of itself."""
    _drawn: set[tuple[Seed, ...]] = field(default_factory=set)

    def run(self, experiment: Experiment) -> Steps[Result]:
        result = yield experiment
        self.results.append((experiment, result))
        self.seconds += result.seconds
        self._count(experiment, result)
        return result

    def outcome(self, experiment: Experiment) -> Steps[Outcome]:
        return (yield from self.run(experiment)).outcome

    def ever(self, outcome: Outcome, experiment: Experiment, tries: int) -> Steps[bool]:
        """Whether one of this many runs has the outcome."""
        for _ in range(tries):
            if (yield from self.outcome(experiment)) == outcome:
                return True
        return False

    def _count(self, experiment: Experiment, result: Result) -> None:
        """Add a result to the tallies. A seed counts once, since its second run is no new draw."""
        if result.outcome not in ("passed", "failed"):
            return
        run = Tally(int(result.outcome == "failed"), experiment.count * experiment.copies)
        self.all = self.all.plus(run)
        if not experiment.is_alone or experiment.seeds in self._drawn:
            return
        if experiment.seeds:
            self._drawn.add(experiment.seeds)
        if experiment.is_hurried:
            self.hurried = self.hurried.plus(run)
        else:
            self.alone = self.alone.plus(run)

    def confirm(self, failing: Experiment, control: Experiment, *, every_time: bool = False) -> Steps[Tally | None]:
        """Run an experiment and its control by turns, until luck cannot explain that only the first fails.

        Returns None if that is not so.
        """
        failed, has_run = 0, any(tried == control and result.outcome == "passed" for tried, result in self.results)
        for rounds in range(1, _MOST_ROUNDS + 1):
            if (outcome := (yield from self.outcome(failing))) == "unknown":
                return None
            failed += outcome == "failed"
            if failed < rounds and (every_time or rounds >= (failed + 1) * self._rounds):
                self.has_seen_luck |= every_time or failed > 0
                return None
            # An earlier pass of the control serves for the first round.
            if (rounds > 1 or not has_run) and (yield from self.outcome(control)) in ("failed", "unknown"):
                self.has_seen_luck = True
                return None
            if failed == rounds:
                if rounds >= self._rounds:
                    return Tally(failed, rounds)
            elif chance_all_among(failed, rounds, 2 * rounds) < DOUBTFUL / 2:
                return Tally(failed, rounds)
        return None

    @property
    def _rounds(self) -> int:
        return _ROUNDS_AFTER_LUCK if self.has_seen_luck else _ROUNDS
