"""What the search for a flake's cause is given, what it asks for, and what it finds."""

from dataclasses import dataclass, field
from typing import Literal

Outcome = Literal["passed", "failed", "other error", "skipped", "unknown"]
"""What the test did.

`other error`: the test failed, but not with the recorded kind of error. `unknown`: it was not seen to end.
"""
CauseName = Literal["polluter", "needs-setup", "repeat", "seed", "load", "chance", "always"]
Way = Literal["plain", "scripted", "quick"]
"""How an experiment selects its tests.

`plain` names the tests on the command line. `scripted` collects the whole suite, and a small plugin picks the tests. A
person can paste either. `quick` is a fork of a process that has collected the suite, so it only serves the search.
"""

RANDOM_SEED = "random"
"""The seed for Python's `random` and NumPy, which is set before each test."""
RUNNER_SEED = "runner"
"""The seed for the runner's own option, which also shuffles the tests."""
HASH_SEED = "PYTHONHASHSEED"


@dataclass(frozen=True, slots=True)
class Seed:
    name: str
    """`RANDOM_SEED`, `RUNNER_SEED`, or an environment variable."""
    value: int


@dataclass(frozen=True, slots=True)
class Experiment:
    """One way to run the test."""

    before: tuple[str, ...] = ()
    """The tests that run before the test, in the same process. The test itself may be one of them."""
    seeds: tuple[Seed, ...] = ()
    way: Way = "plain"
    under_load: bool = False
    detects_races: bool = False
    bisects: bool = False
    """The runner is to narrow `before` down by itself."""
    count: int = 1
    """How often the runner's own option repeats it."""
    copies: int = 1
    """How many processes run it at once."""
    seconds_before: float | None = field(default=None, compare=False)
    """After this time, a quick run leaves out the rest of `before`. Other runs may give up some time later."""

    @property
    def is_alone(self) -> bool:
        return not (self.before or self.under_load or self.detects_races)

    @property
    def is_hurried(self) -> bool:
        """Whether the run is a fork, or has copies beside it. Either may be the reason for a failure."""
        return self.way == "quick" or self.copies > 1

    def pasteable_ways(self, shortest: Way) -> list[Way]:
        """The ways in which to confirm it. A quick run's outcome may depend on the other files being imported."""
        return list(dict.fromkeys([shortest, "scripted"])) if self.way == "quick" else [self.way]


@dataclass(frozen=True, slots=True)
class Result:
    outcome: Outcome
    seconds: float = 0.0
    error: str = ""
    """The test's error, or why it has no result."""
    left_out: int = 0
    """How many of the last tests of `before` there was no time for."""
    stuck_in: str | None = None
    """The test of `before` that hung, or that ended the process."""
    bisected: tuple[str, ...] = ()
    """The tests of `before` that the runner's own bisection has kept."""
    may_have_drawn: bool = True
    """Whether the test may have taken a number that `RANDOM_SEED` decides. False if it was seen to take none."""
    is_isolated: bool = False
    """The run used no file, socket or program that a second one would use too."""


@dataclass(frozen=True, slots=True)
class Suite:
    """The test, its neighbours, and the experiments that its runner allows."""

    test: str
    earlier: tuple[str, ...] = ()
    """The tests that the command runs before it."""
    later: tuple[str, ...] = ()
    logged_order: tuple[str, ...] = ()
    """The tests that ran before it when it failed in CI."""
    logged_seeds: tuple[tuple[Seed, ...], ...] = ()
    """The seeds of each failure in CI."""
    seed_names: tuple[str, ...] = ()
    takes_any_order: bool = False
    """Whether tests run in the order given, in any `Way`. Else only `RUNNER_SEED` changes their order."""
    can_fork: bool = False
    can_repeat: bool = False
    can_detect_races: bool = False
    can_bisect: bool = False
    count: int = 1
    """How many runs to ask of the runner's own option at a time."""
    processors: int = 1

    @property
    def others(self) -> tuple[str, ...]:
        return (*self.earlier, *self.later)


@dataclass(frozen=True, slots=True)
class Finding:
    cause: CauseName
    experiment: Experiment
    """What makes the test fail."""
    failed: int
    runs: int
    culprits: tuple[str, ...] = ()
    is_confirmed: bool = True
    """False where the search ended before it had compared this with a control."""
    is_lasting: bool = False
    """The test's outcome changed once and for good, so what was left behind lies outside the process."""
