"""Explains a test that has both passed and failed alone: by a seed, by something that was left behind, or by chance."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import islice

from bot.history.chance import DOUBTFUL, chance_of_passes, runs_to_see_it_fail
from bot.local.reproducing.evidence import Evidence, Steps
from bot.local.reproducing.experiments import Experiment, Finding, Outcome, Seed, Suite, Way
from bot.local.reproducing.series import MOST_RUNS, seeded

OnStep = Callable[[str, Finding | None], None]
"""A callback that is told what is being done, and the best answer so far."""

UNUSED_SEED = 100_000
_SEEDS_FOR_A_CONTROL = 10
_FAILURES_FOR_A_RATE = 5
_RUNS_THAT_SHOW_A_LASTING_CHANGE = 12


def confirm_seeds(evidence: Evidence, experiment: Experiment, exact: Way, on_step: OnStep) -> Steps[Finding | None]:
    """Check whether the last experiment's seeds are the cause.

    They are if the test always fails with them, and never with others.
    """
    outcome = evidence.results[-1][1].outcome
    if (yield from evidence.outcome(experiment)) != outcome:
        evidence.has_seen_luck = True
        return None
    for value in range(UNUSED_SEED, UNUSED_SEED + _SEEDS_FOR_A_CONTROL):
        other = replace(experiment, seeds=tuple(Seed(seed.name, value) for seed in experiment.seeds))
        if (yield from evidence.outcome(other)) == _opposite(outcome):
            break
    else:
        return None
    failing, control = (experiment, other) if outcome == "failed" else (other, experiment)
    for way in experiment.pasteable_ways(exact):
        failing, control = replace(failing, way=way), replace(control, way=way)
        on_step("against a control", Finding("seed", failing, 1, 1, is_confirmed=False))
        if tally := (yield from evidence.confirm(failing, control, every_time=True)):
            return Finding("seed", failing, *tally)
    return None


@dataclass
class Luck:
    evidence: Evidence
    suite: Suite
    budget: float
    alone: Experiment
    fastest: Way
    on_step: OnStep
    _refuted: set[str] = field(default_factory=set)
    """The kinds of seed with which the test has both failed and passed."""

    def explain(self, unusual: Outcome) -> Steps[Finding | None]:
        self.evidence.has_seen_luck = True
        self.on_step("alone", self._by_chance())
        if not (yield from self.evidence.ever(_opposite(unusual), self.alone, _RUNS_THAT_SHOW_A_LASTING_CHANGE)):
            return self._lasting(unusual)
        if finding := (yield from self._look_for_seed()):
            return finding
        yield from self._measure_rate()
        # The rate may have turned out lower, so that too few seeds were tried.
        return (yield from self._look_for_seed()) or self._by_chance()

    def _look_for_seed(self) -> Steps[Finding | None]:
        for name in (name for name in self.suite.seed_names if name not in self._refuted):
            until, tries = self._after_part_of_the_rest(1 / 4), runs_to_see_it_fail(*self.evidence.alone)
            unused = MOST_RUNS + len(self.evidence.results)
            for experiment in islice(seeded(name, self.fastest, self.alone.way, unused), tries):
                self.on_step("looking for a seed", self._by_chance())
                if self.evidence.seconds > until:
                    break
                if (yield from self.evidence.outcome(experiment)) == "failed":
                    if finding := (yield from confirm_seeds(self.evidence, experiment, self.alone.way, self.on_step)):
                        return finding
                    self._refuted.add(name)
                    break
        return None

    def _measure_rate(self) -> Steps[None]:
        evidence, until = self.evidence, self._after_part_of_the_rest(1 / 2)
        for _ in range(MOST_RUNS):
            if evidence.seconds > until or evidence.alone.failed >= _FAILURES_FOR_A_RATE:
                return
            self.on_step("measuring its rate", self._by_chance())
            yield from evidence.run(self._repeated())

    def _after_part_of_the_rest(self, part: float) -> float:
        return self.evidence.seconds + part * (self.budget - self.evidence.seconds)

    def _repeated(self) -> Experiment:
        """The experiment that runs the test alone, with the runner's own repeats only for a rare flake.

        A run of those counts as one failure at most.
        """
        failed, runs = self.evidence.alone
        return replace(self.alone, count=self.suite.count if runs > failed * self.suite.count else 1)

    def _by_chance(self) -> Finding | None:
        """The finding that the test fails by chance, with its rate.

        Hurried runs tell the rate only where it is too low for the few others to have shown it.
        """
        alone, hurried = self.evidence.alone, self.evidence.hurried
        if alone.failed:
            return Finding("chance", self._repeated(), *alone)
        if chance_of_passes(*hurried, alone.runs) < DOUBTFUL:
            return None
        return Finding("chance", self.alone, *hurried.plus(alone))

    def _lasting(self, unusual: Outcome) -> Finding | None:
        """The finding for an outcome that changed once and for good.

        Whatever ran just before that left something behind.
        """
        changed = [experiment for experiment, result in self.evidence.results if result.outcome == unusual]
        if len(changed) < _RUNS_THAT_SHOW_A_LASTING_CHANGE:
            return self._by_chance()
        test, runs = self.suite.test, _RUNS_THAT_SHOW_A_LASTING_CHANGE
        culprits = tuple(other for other in changed[0].before if other != test)
        if unusual == "passed":
            failed = self.evidence.alone.failed
            finding = Finding("needs-setup", self.alone, failed, failed, culprits, is_confirmed=False, is_lasting=True)
            return finding if culprits else self._by_chance()
        before = culprits or ((test,) if self.suite.can_repeat else ())
        experiment = Experiment(before, way="scripted" if self.suite.takes_any_order else "plain")
        return Finding("polluter" if culprits else "repeat", experiment, runs, runs, culprits, False, is_lasting=True)


def _opposite(outcome: Outcome) -> Outcome:
    return "passed" if outcome == "failed" else "failed"
