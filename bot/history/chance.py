"""How likely something is by chance alone."""

import bisect
import math

UNLIKELY = 0.001
"""The probability below which the bot states a thing as a fact."""
DOUBTFUL = 0.01
"""The probability below which the bot asks an author to look, or calls a flake fixed."""
# Before anything is known, a flaky test counts as having failed once in ten runs.
_ASSUMED_FAILURES, _ASSUMED_RUNS = 1, 10
_MOST_PASSES = 10**6


def failure_rate(failures: int, runs: int) -> float:
    return (failures + _ASSUMED_FAILURES) / (runs + _ASSUMED_RUNS)


def log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


def chance_of_passes(failures: int, runs: int, passes: int) -> float:
    """How likely this many passes in a row are if nothing was fixed, after `failures` in `runs`.

    It averages over every failure rate that the history allows (a Beta posterior from a flat prior), so a short
    history asks for more passes than its bare rate would.
    """
    passed = max(0, runs - failures)
    return math.exp(log_beta(failures + 1, passed + 1 + passes) - log_beta(failures + 1, passed + 1))


def passes_needed(failures: int, runs: int, chance: float) -> int:
    """The fewest passes in a row that are less likely than `chance` if nothing was fixed."""
    return bisect.bisect(range(_MOST_PASSES), False, key=lambda n: chance_of_passes(failures, runs, n) < chance)


def runs_to_see_it_fail(failures: int, runs: int) -> int:
    """How often to repeat a test for a 99% chance of one failure."""
    return math.ceil(math.log(DOUBTFUL) / math.log(1 - failure_rate(failures, runs)))


def chance_all_among(failures: int, runs_among: int, runs: int) -> float:
    """Fisher's exact test: how likely all failures fall among these runs, if any run is as likely to fail."""
    return math.prod((runs_among - n) / (runs - n) for n in range(failures))


def chance_of_at_least(times: int, expected: float) -> float:
    """The upper tail of Poisson's distribution."""
    if expected <= 0:
        return 0.0
    return 1 - sum(math.exp(n * math.log(expected) - expected - math.lgamma(n + 1)) for n in range(times))
