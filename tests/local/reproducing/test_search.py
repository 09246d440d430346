"""The search, on made-up suites whose faults are known."""

import math
import random
from dataclasses import dataclass, field

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.local.reproducing.experiments import HASH_SEED, RANDOM_SEED, RUNNER_SEED, Result, Seed, Suite
from bot.local.reproducing.search import Search

TEST = "test_victim.py::test_it"
properties = settings(max_examples=20, deadline=None, derandomize=True, database=None)


@dataclass
class Run:
    """What a made-up test can depend on."""

    before: tuple
    seeds: dict
    experiment: object
    luck: random.Random

    def draw(self, name):
        """A number below 1 that this seed decides. A fork has its parent's seeds."""
        inherited = self.experiment.way == "quick"
        seed = self.seeds.get(name, "parent" if inherited else self.luck.random())
        moved_on = len(self.before) if name == RANDOM_SEED and name not in self.seeds else 0
        return random.Random(f"{name} {seed} {moved_on}").random()


@dataclass
class MadeUp:
    fails: object
    size: int = 30
    luck: int = 0
    budget: float = 300
    seconds_a_test: float = 0.001
    hanging: str | None = None
    suite: dict = field(default_factory=dict)

    def search(self):
        others, luck = tuple(map(other, range(self.size))), random.Random(self.luck)
        kinds = {"seed_names": (RANDOM_SEED, HASH_SEED), "takes_any_order": True, "can_fork": True, "can_repeat": True}
        suite = Suite(TEST, others[: self.size // 2], others[self.size // 2 :], **kinds | self.suite)
        search, result = Search(suite, self.budget), None
        while (experiment := search.next_experiment(result)) and search.evidence.seconds < self.budget:
            result = self._run(experiment, luck)
        return search

    def _run(self, experiment, luck):
        before = experiment.before
        if experiment.way == "quick" and experiment.seconds_before:
            before = before[: math.ceil(experiment.seconds_before / self.seconds_a_test)]
        if self.hanging in before:
            return Result("unknown", 10, stuck_in=self.hanging)
        run = Run(before, {seed.name: seed.value for seed in experiment.seeds}, experiment, luck)
        outcome = "failed" if any(self.fails(run) for _ in range(experiment.count)) else "passed"
        seconds = (0.02 if experiment.way == "quick" else 0.4) + self.seconds_a_test * len(before)
        return Result(outcome, seconds, left_out=len(experiment.before) - len(before))


def other(number):
    return f"test_{number // 10}.py::test_{number}"


@st.composite
def sizes_and_tests(draw, count):
    size = draw(st.integers(count, 2000))
    return size, [
        other(n) for n in draw(st.lists(st.integers(0, size - 1), min_size=count, max_size=count, unique=True))
    ]


@properties
@given(sizes_and_tests(1))
def test_a_polluter_is_named_in_a_number_of_runs_that_grows_with_the_logarithm(case):
    size, (polluter,) = case
    search = MadeUp(lambda run: polluter in run.before, size).search()
    assert search.best.cause == "polluter"
    assert search.best.culprits == (polluter,)
    assert search.best.is_confirmed
    assert len(search.evidence.results) <= 17 + 2 * math.log2(size)


@properties
@given(st.integers(2, 3).flatmap(sizes_and_tests))
def test_culprits_that_only_pollute_together_are_all_named(case):
    size, culprits = case
    found = MadeUp(lambda run: set(culprits) <= set(run.before), size).search().best
    assert sorted(found.culprits) == sorted(culprits)


@properties
@given(sizes_and_tests(3))
def test_a_polluter_is_named_although_other_tests_clean_up_after_it(case):
    size, (polluter, *cleaners) = case

    def fails(run):
        return [test for test in run.before if test == polluter or test in cleaners][-1:] == [polluter]

    assert MadeUp(fails, size).search().best.culprits == (polluter,)


@properties
@given(sizes_and_tests(1))
def test_a_test_that_needs_another_is_told_from_one_that_always_fails(case):
    size, (setter,) = case
    found = MadeUp(lambda run: setter not in run.before, size).search().best
    assert found.cause == "needs-setup"
    assert found.culprits == (setter,)
    assert found.experiment.before == ()


@properties
@given(st.sampled_from([RANDOM_SEED, HASH_SEED]), st.floats(0.05, 0.7), st.integers(0, 1000))
def test_a_seed_is_named_and_never_taken_for_a_polluter(name, rate, luck):
    found = MadeUp(lambda run: run.draw(name) < rate, luck=luck).search().best
    assert found.cause == "seed"
    assert [seed.name for seed in found.experiment.seeds] == [name]


@properties
@given(st.floats(0.02, 0.7), st.integers(0, 1000))
def test_luck_is_not_taken_for_a_cause(rate, luck):
    found = MadeUp(lambda run: run.luck.random() < rate, luck=luck).search().best
    assert found.cause == "chance"
    assert found.failed < found.runs


@properties
@given(st.floats(0.5, 1), st.integers(0, 1000))
def test_a_failure_under_load_is_named(rate, luck):
    found = MadeUp(lambda run: run.experiment.under_load and run.luck.random() < rate, luck=luck).search().best
    assert found.cause == "load"


@properties
@given(st.integers(0, 29), st.integers(0, 1000))
def test_a_polluter_that_only_makes_the_failure_likely_is_named(number, luck):
    found = MadeUp(lambda run: other(number) in run.before and run.luck.random() < 0.7, luck=luck).search().best
    assert found.culprits == (other(number),)


@pytest.mark.parametrize(
    ("fails", "cause"),
    [
        (lambda run: TEST in run.before, "repeat"),
        (lambda run: True, "always"),
        (lambda run: False, None),
        (lambda run: run.experiment.way == "quick", None),
    ],
    ids=["second run", "always", "stable", "only in a fork"],
)
def test_the_cause_without_culprits(fails, cause):
    found = MadeUp(fails).search().best
    assert (found and found.cause) == cause


def test_a_file_that_pollutes_when_it_is_imported_is_named_by_one_of_its_tests():
    def fails(run):
        return run.experiment.way != "plain" or any(test.startswith("test_2.py") for test in run.before)

    (culprit,) = MadeUp(fails).search().best.culprits
    assert culprit.startswith("test_2.py")


def test_what_outlasts_the_process_is_not_taken_for_chance():
    runs = []
    found = MadeUp(lambda run: runs.append(run) or len(runs) > 1).search().best
    assert found.cause == "repeat"
    assert found.is_lasting


def test_a_set_up_that_outlasts_the_process_is_not_taken_for_chance():
    seen = set()
    found = MadeUp(lambda run: seen.update(run.before) or other(3) not in seen).search().best
    assert found.cause == "needs-setup"
    assert other(3) in found.culprits


def test_a_suite_that_is_longer_than_the_budget_is_searched_in_slices():
    found = MadeUp(lambda run: other(70) in run.before, size=1000, seconds_a_test=1).search().best
    assert found.culprits == (other(70),)


def test_a_test_that_hangs_is_left_out():
    found = MadeUp(lambda run: {other(3), other(25)} <= set(run.before), hanging=other(9)).search().best
    assert found.culprits == (other(3), other(25))


def test_the_best_so_far_holds_the_polluter_and_is_not_called_confirmed():
    found = MadeUp(lambda run: other(700) in run.before, size=1000, budget=2.1).search().best
    assert other(700) in found.culprits
    assert 1 < len(found.culprits) < 1000
    assert not found.is_confirmed


def test_the_logged_order_and_seed_come_first():
    logged = {"logged_order": (other(9), other(4)), "logged_seeds": ((Seed("SHOP_SEED", 77),),)}
    search = MadeUp(
        lambda run: run.before[-1:] == (other(4),) and run.seeds == {"SHOP_SEED": 77}, suite=logged
    ).search()
    assert search.best.culprits == (other(4),)
    assert search.best.experiment.seeds == (Seed("SHOP_SEED", 77),)
    assert len(search.evidence.results) < 20


def test_a_rare_failure_is_found_with_the_runners_own_repeats():
    kinds = {"seed_names": (), "takes_any_order": False, "can_fork": False, "count": 20}
    found = MadeUp(lambda run: run.luck.random() < 0.002, suite=kinds).search().best
    assert found.cause == "chance"
    assert found.experiment.count == 20


def test_a_race_that_only_the_detector_sees_keeps_the_detector():
    found = MadeUp(lambda run: run.experiment.detects_races, suite={"can_detect_races": True}).search().best
    assert found.experiment.detects_races


def test_where_only_a_seed_changes_the_order_the_finding_keeps_that_seed():
    def fails(run):
        return other(7) in run.before and run.seeds.get(RUNNER_SEED, 1) % 3 == 0

    kinds = {"seed_names": (RUNNER_SEED,), "takes_any_order": False, "can_fork": False, "can_repeat": False}
    found = MadeUp(fails, suite=kinds).search().best
    assert found.culprits == (other(7),)
    assert [seed.value % 3 for seed in found.experiment.seeds] == [0]
