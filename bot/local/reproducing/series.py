"""The kinds of experiment, and how they share the time."""

import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, count, islice, repeat

from bot.local.reproducing.experiments import RANDOM_SEED, RUNNER_SEED, Experiment, Result, Seed, Suite, Way

MOST_RUNS = 500
"""The most runs of one kind. They show a failure that comes once in 100 runs, 99 times in 100."""
_RUNS_OF_A_FAILING_TEST = 10
_RUNS_UNDER_LOAD = 20
_RUNS_WITH_RACE_DETECTOR = 10
_SHUFFLES = 30


@dataclass
class Series:
    """Experiments of one kind. Each kind waits for the cheaper ones at first, and then gets its share of the time."""

    name: str
    experiments: Iterator[Experiment]
    wait: float
    share: float
    like: "Series | None" = None
    """A series whose runs take as long as this one's, and which goes first."""
    seconds: float = 0.0
    runs: int = 0
    is_exhausted: bool = False

    def turn(self) -> float:
        """The series with the lowest goes next."""
        return self.wait + (self.seconds + (self.like.seconds if self.like else 0)) / self.share

    def note(self, experiment: Experiment, result: Result) -> None:
        """Count a run, and queue the tests that it did not get to."""
        self.seconds += result.seconds
        if result.outcome != "unknown":
            self.runs += experiment.count * experiment.copies
        if result.stuck_in:
            rest = tuple(test for test in experiment.before if test != result.stuck_in)
        else:
            rest = experiment.before[len(experiment.before) - result.left_out :]
        if 0 < len(rest) < len(experiment.before):
            self.experiments = chain([replace(experiment, before=rest)], self.experiments)


def series_for(suite: Suite, way: Way, exact: Way, *, fails_alone: bool, copies: int) -> list[Series]:
    """The series of experiments for a suite, the cheapest first.

    `way` is the fastest that agrees with `exact`, which a person can paste.
    """
    most = _RUNS_OF_A_FAILING_TEST if fails_alone else MOST_RUNS
    series = []

    def add(
        name: str, experiments: Iterable[Experiment], *, wait: float, share: float, like: Series | None = None
    ) -> Series:
        series.append(Series(name, iter(experiments), wait, share, like))
        return series[-1]

    add("as in CI's log", _as_logged(suite, way, exact), wait=-100, share=4)
    if suite.can_repeat and not fails_alone:
        add("twice", [Experiment((suite.test,), way=way)], wait=-1, share=1)
    orders = (Experiment(order, way=way) for order in _neighbours_then_all(suite))
    after_all = add("after other tests", orders, wait=0, share=16)
    if suite.takes_any_order:
        # Among all the others, a later test may clean up what the culprit left.
        add("after one other test", (Experiment((test,), way=way) for test in _nearest_first(suite)), wait=1, share=3)
    for name in suite.seed_names:
        # `RANDOM_SEED` is only here for a test that draws random numbers, and then it is the likeliest cause.
        wait, share = (1.0, 24.0) if name == RANDOM_SEED else (1.5, 1.5)
        add(_with_seeds(name), islice(seeded(name, way, exact), most), wait=wait, share=share)
    shuffles = islice(_shuffles(suite, way), min(most, _SHUFFLES))
    add("in other orders", shuffles, wait=1, share=1.5 if suite.takes_any_order else 4, like=after_all)
    if not fails_alone:
        if suite.can_detect_races:
            racing = repeat(Experiment(detects_races=True), _RUNS_WITH_RACE_DETECTOR)
            add("with the race detector", racing, wait=3, share=2)
        add("under load", repeat(Experiment(way=way, under_load=True), _RUNS_UNDER_LOAD), wait=3, share=1)
    many = Experiment(way=exact) if fails_alone else Experiment(way=exact, count=suite.count, copies=copies)
    # The runner's own repeats cost hardly more than one run.
    wait, share = (0.5, 6.0) if many.count > 1 else (3.0, 1.0)
    add("alone", repeat(many, most // many.copies), wait=wait, share=share)
    return series


def seeded(name: str, way: Way, exact: Way, first: int = 1) -> Iterator[Experiment]:
    """Experiments with one seed after another.

    Only `RANDOM_SEED` can use a fork, which has its parent's hash seed, and has read its variables already.
    """
    return (Experiment(seeds=(Seed(name, n),), way=way if name == RANDOM_SEED else exact) for n in count(first))


def _with_seeds(name: str) -> str:
    return {RANDOM_SEED: "with random seeds", RUNNER_SEED: "with the runner's seeds"}.get(name, f"with {name} set")


def _as_logged(suite: Suite, way: Way, exact: Way) -> Iterator[Experiment]:
    yield from (Experiment(seeds=seeds, way=exact) for seeds in suite.logged_seeds)
    order = suite.logged_order or (suite.earlier if suite.takes_any_order else suite.others)
    if order and (suite.logged_order or suite.logged_seeds):
        # Where the order is ours to choose, only the first failure's is known.
        for seeds in suite.logged_seeds[: 1 if suite.takes_any_order else None] or [()]:
            yield Experiment(order, seeds, way)


def _neighbours_then_all(suite: Suite) -> list[tuple[str, ...]]:
    file = suite.test.partition("::")[0]
    neighbours = tuple(test for test in suite.others if suite.takes_any_order and test.partition("::")[0] == file)
    return list(filter(None, dict.fromkeys([neighbours, suite.others])))


def _nearest_first(suite: Suite) -> list[str]:
    """The other tests, the nearest first by folder, file and class.

    A test's second set of parameters seldom does more than its first, so it waits.
    """
    own = set(re.split("/|::", suite.test))
    nearest = sorted(suite.others, key=lambda test: -len(own.intersection(re.split("/|::", test))))
    firsts = {test.partition("[")[0]: test for test in reversed(nearest)}
    return sorted(nearest, key=lambda test: firsts[test.partition("[")[0]] != test)


def _shuffles(suite: Suite, way: Way) -> Iterator[Experiment]:
    others = suite.others
    if suite.takes_any_order and len(others) > 1:
        yield from (Experiment(order, way=way) for order in (suite.earlier, others[::-1]) if order)
        for number in count(1):
            shuffler = random.Random(number)
            yield Experiment(tuple(shuffler.sample(others, shuffler.randint(2, len(others)))), way=way)
    elif not suite.takes_any_order and others and RUNNER_SEED in suite.seed_names:
        # Jest keeps a file's first test first with any small seed, so these are spread over the whole range.
        seeds = random.Random(0).sample(range(2**31), _SHUFFLES)
        yield from (Experiment(others, (Seed(RUNNER_SEED, seed),)) for seed in seeds)
