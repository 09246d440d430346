"""What is taken from an issue or a log."""

import pytest

from bot.local.reproducing.clues import Clues, pytest_order_in, seeds_in
from bot.local.reproducing.experiments import HASH_SEED, RUNNER_SEED, Seed
from bot.local.reproducing.rspec_examples import ids_after_bisection

TEST = "t/test_b.py::test_it"
OTHERS = ["t/test_a.py::test_1[a b]", "t/test_a.py::test_2", "t/test_b.py::test_3", "t/test_c.py::test_4"]


def seeds(text, takes_runner_seed=True):
    return seeds_in(Clues((TEST,), text=text), takes_runner_seed=takes_runner_seed)


@pytest.mark.parametrize(
    "text",
    ["Using --randomly-seed=7", "-test.shuffle 7", "Randomized with seed 7", 'tests with seed "7"', "Seed:        7"],
)
def test_a_runners_seed(text):
    assert seeds(text) == ((Seed(RUNNER_SEED, 7),),)
    assert seeds(text, takes_runner_seed=False) == ()


def test_the_hash_seed_goes_with_each_recorded_seed():
    text = "PYTHONHASHSEED='3'\nSHOP_SEED=7 pytest\n- **Failing seeds:** `8`, `7`"
    assert seeds(text) == tuple((Seed(HASH_SEED, 3), Seed("SHOP_SEED", value)) for value in (7, 8))


@pytest.mark.parametrize("text", ["BASH_ENV=1", "SHOP_SEED=$(id)", "SHOP_SEED=1x", "PYTHONHASHSEED=99999999999"])
def test_nothing_else_is_a_seed(text):
    assert seeds(text) == ()


@pytest.mark.parametrize(
    ("log", "order"),
    [
        (f"{OTHERS[3]} PASSED [ 1%]\ngone.py::test PASSED\n12:00Z {OTHERS[0]} FAILED\n{TEST} FAILED", [3, 0]),
        (f"[gw0] [ 1%] PASSED {OTHERS[1]}\n[gw1] [ 2%] PASSED {OTHERS[3]} \r\n[gw1] [ 3%] FAILED {TEST}", [3]),
        ("t/test_c.py .     [ 1%]\nt/test_b.py .F\nt/test_a.py ..", [3, 2]),
        (f"{OTHERS[3]} PASSED", []),
    ],
    ids=["verbose", "workers", "dots", "without the test"],
)
def test_the_order_before_the_failure(log, order):
    assert pytest_order_in(log, [TEST], OTHERS) == tuple(OTHERS[number] for number in order)


def test_the_examples_that_rspec_has_kept():
    printed = (
        "options: ./c.rb[1:9]\nThe minimal reproduction command is:\n  rspec './a.rb[1:1,2:3]' ./b.rb[1:2] --seed 7"
    )
    assert ids_after_bisection(printed) == {"./a.rb[1:1]", "./a.rb[2:3]", "./b.rb[1:2]"}
