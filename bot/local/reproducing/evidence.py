"""The results so far, and the comparison of an experiment with its control."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from bot.history.chance import DOUBTFUL, chance_all_among
from bot.local.reproducing.experiments import Experiment, Outcome, Result

Answer = TypeVar("Answer")
Steps = Generator[Experiment, Result, Answer]
"""Yields each experiment that it needs, is sent the result, and returns its answer."""

_ROUNDS = 3
_ROUNDS_AFTER_LUCK = 8
"""A test that fails half of the time passes for a finding once in 64 times with 3 rounds, and once in 65,536 with 8."""
_MOST_ROUNDS = 60


class Tally(NamedTuple):
    failed: int
    runs: int


@dataclass
class Evidence:
    results: list[tuple[Experiment, Result]] = field(default_factory=list)
    seconds: float = 0.0
    has_seen_luck: bool = False
    """The test has both passed and failed where nothing that is known differed."""

    def run(self, experiment: Experiment) -> Steps[Result]:
        result = yield experiment
        self.results.append((experiment, result))
        self.seconds += result.seconds
        return result

    def outcome(self, experiment: Experiment) -> Steps[Outcome]:
        return (yield from self.run(experiment)).outcome

    def ever(self, outcome: Outcome, experiment: Experiment, tries: int) -> Steps[bool]:
        """Whether one of this many runs has the outcome."""
        for _ in range(tries):
            if (yield from self.outcome(experiment)) == outcome:
                return True
        return False

    def tally(self, counts: Callable[[Experiment], bool]) -> Tally:
        """How the test did in these experiments. A seed counts once, since its second run is no new draw."""
        failed, runs, seeded = 0, 0, set()
        for experiment, result in self.results:
            if counts(experiment) and result.outcome in ("passed", "failed") and experiment.seeds not in seeded:
                failed += result.outcome == "failed"
                runs += experiment.count * experiment.copies
                seeded |= {experiment.seeds} - {()}
        return Tally(failed, runs)

    def confirm(self, failing: Experiment, control: Experiment, *, every_time: bool = False) -> Steps[Tally | None]:
        """Run both by turns, until luck cannot explain that only the first fails. None if that is not so."""
        failed = 0
        for rounds in range(1, _MOST_ROUNDS + 1):
            if (outcome := (yield from self.outcome(failing))) == "unknown":
                return None
            failed += outcome == "failed"
            if failed < rounds and (every_time or rounds >= (failed + 1) * self._rounds):
                self.has_seen_luck |= every_time or failed > 0
                return None
            if (yield from self.outcome(control)) in ("failed", "unknown"):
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
