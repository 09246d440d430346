"""The search for a flake's cause: results in, the next experiment out. It runs nothing and reads no clock."""

from dataclasses import replace
from itertools import islice

from bot.local.reproducing.evidence import Evidence, Steps, Tally
from bot.local.reproducing.experiments import (
    RANDOM_SEED,
    Experiment,
    Finding,
    Outcome,
    Result,
    Suite,
    Way,
)
from bot.local.reproducing.luck import UNUSED_SEED, Luck, confirm_seeds
from bot.local.reproducing.narrowing import Narrowing, Tests
from bot.local.reproducing.series import Series, seeded, series_for

_SLICES = 6
"""Other tests run for this part of the budget at a time, so that there is time left to halve them."""


class Search:
    def __init__(self, suite: Suite, budget: float) -> None:
        self.suite, self.evidence = suite, Evidence()
        self.best: Finding | None = None
        """The answer, if the search ended now."""
        self.doing = "alone"
        self.series: list[Series] = []
        self._budget = budget
        self._exact: Way = "plain"
        self._way: Way = "quick" if suite.takes_any_order else "plain"
        self._unusual: Outcome = "failed"
        """The outcome that the test does not have alone."""
        self._steps = self._search()

    def next_experiment(self, last_result: Result | None = None) -> Experiment | None:
        """The next experiment to run, given the result of the last one. None once `best` is final."""
        try:
            return self._steps.send(last_result) if last_result else next(self._steps)
        except StopIteration as end:
            self.best = end.value
            return None

    @property
    def _alone(self) -> Experiment:
        return Experiment(way=self._exact)

    def _note(self, doing: str, best: Finding | None) -> None:
        self.doing, self.best = doing, best

    def _search(self) -> Steps[Finding | None]:
        yield from self._run_alone()
        if not any(result.may_have_drawn for _, result in self.evidence.results):
            names = tuple(name for name in self.suite.seed_names if name != RANDOM_SEED)
            self.suite = replace(self.suite, seed_names=names)
        copies = self.suite.processors if self._way == "quick" and self.evidence.results[0][1].is_isolated else 1
        fails_alone = self._unusual == "passed"
        self.series = series_for(self.suite, self._way, self._exact, fails_alone=fails_alone, copies=copies)
        waiting = list(self.series)
        while waiting and not self._varies_alone():
            series = min(waiting, key=Series.turn)
            if (experiment := next(series.experiments, None)) is None:
                series.is_exhausted = True
                waiting.remove(series)
                continue
            self.doing = series.name
            result = yield from self.evidence.run(replace(experiment, seconds_before=self._budget / _SLICES))
            series.note(experiment, result)
            if result.outcome == self._unusual:
                began, earlier_best = self.evidence.seconds, self.best
                ran = experiment.before[: len(experiment.before) - result.left_out]
                if finding := (yield from self._explain(replace(experiment, before=ran))):
                    return finding
                self.best = earlier_best
                series.seconds += self.evidence.seconds - began
        if self._varies_alone():
            luck = Luck(self.evidence, self.suite, self._budget, self._alone, self._way, self._note)
            return (yield from luck.explain(self._unusual))
        return Finding("always", self._alone, *self.evidence.alone) if fails_alone else None

    def _run_alone(self) -> Steps[None]:
        """Learn what the test does alone, and in which ways it can be run."""
        evidence = self.evidence
        outcome = yield from evidence.outcome(self._alone)
        if outcome == "unknown" and self.suite.takes_any_order:
            self._exact = "scripted"
            outcome = yield from evidence.outcome(self._alone)
        if outcome == "failed":
            self.best = Finding("always", self._alone, 1, 1, is_confirmed=False)
            if (yield from evidence.ever("passed", self._alone, 2)):
                return
            self._unusual, self.best = "passed", Finding("always", self._alone, *self.evidence.alone, (), False)
        if self._way == "quick" and (yield from evidence.outcome(Experiment(way="quick"))) != outcome:
            # Luck, or else it matters that the other files were imported, or that the process is a fork.
            evidence.has_seen_luck = True
            if not (yield from evidence.ever(outcome, Experiment(way="quick"), 3)):
                self._way = self._exact
            yield from evidence.ever(self._unusual, self._alone, 3)

    def _varies_alone(self) -> bool:
        """Whether the test has passed and failed alone. One hurried failure is not enough to say so."""
        exact, hurried = self.evidence.alone, self.evidence.hurried
        if 0 < exact.failed < exact.runs:
            return True
        return self._way == "quick" and self._unusual == "failed" and 1 < hurried.failed < hurried.runs

    def _explain(self, experiment: Experiment) -> Steps[Finding | None]:
        """The cause of this experiment's unusual outcome, if a control bears it out."""
        if experiment.before:
            return (yield from self._explain_order(experiment))
        if experiment.seeds:
            return (yield from confirm_seeds(self.evidence, experiment, self._exact, self._note))
        if experiment.is_alone and experiment.copies == 1:
            return None
        self.doing = "against a control"
        if experiment.detects_races:
            tally = yield from self.evidence.confirm(experiment, self._alone)
            return tally and Finding("chance", experiment, *tally)
        # Copies that ran at once were a load on each other.
        self.evidence.has_seen_luck = True
        loaded = Experiment(way=self._way if self.suite.can_fork else self._exact, under_load=True)
        tally = yield from self.evidence.confirm(loaded, replace(loaded, under_load=False))
        return tally and Finding("load", replace(loaded, way=self._exact), *tally)

    def _explain_order(self, experiment: Experiment) -> Steps[Finding | None]:
        evidence = self.evidence
        if (yield from evidence.outcome(replace(experiment, before=()))) == self._unusual:
            evidence.has_seen_luck = True
            yield from evidence.ever(self._unusual, self._alone, 2)
            return None

        def on_fewer(tests: Tests) -> None:
            self.doing = f"halving {len(tests):,} tests"
            way = self._exact if len(tests) <= 10 or experiment.way != "quick" else "scripted"
            self.best = self._order_finding(replace(experiment, before=tests, way=way), Tally(1, 1), is_confirmed=False)

        on_fewer(experiment.before)
        if self.suite.can_bisect and self._unusual == "failed" and len(experiment.before) > 1:
            # The runner keeps what any failure needs, so its answer is checked, and halved further.
            bisection = replace(experiment, bisects=True, seconds_before=self._budget / 3)
            kept = replace(experiment, before=(yield from evidence.run(bisection)).bisected)
            if kept.before and (yield from evidence.outcome(kept)) == "failed":
                experiment = kept
                on_fewer(kept.before)
        if not (culprits := (yield from Narrowing(evidence, experiment, self._unusual, on_fewer).fewest())):
            return None
        self.doing, found = "against a control", replace(experiment, before=culprits)
        unseeded = replace(found, seeds=())
        if found.seeds and self.suite.takes_any_order and (yield from evidence.outcome(unseeded)) == self._unusual:
            found = unseeded
        if self.suite.can_fork and self._way == "quick" and RANDOM_SEED in self.suite.seed_names:
            # Forks start from one random state, which other tests move on. That would pass for pollution.
            for reseeded in islice(seeded(RANDOM_SEED, "quick", self._exact, UNUSED_SEED), 4):
                evidence.has_seen_luck |= (yield from evidence.outcome(reseeded)) == self._unusual
        for way in experiment.pasteable_ways(self._exact):
            after, alone = replace(found, way=way), replace(found, way=way, before=())
            failing, control = (after, alone) if self._unusual == "failed" else (alone, after)
            if tally := (yield from evidence.confirm(failing, control)):
                return self._order_finding(after, tally)
        return None

    def _order_finding(self, after: Experiment, tally: Tally, *, is_confirmed: bool = True) -> Finding:
        if self._unusual == "passed":
            return Finding("needs-setup", replace(after, before=()), *tally, after.before, is_confirmed)
        culprits = tuple(test for test in after.before if test != self.suite.test)
        return Finding("polluter" if culprits else "repeat", after, *tally, culprits, is_confirmed)
