"""What an issue or a log says of a flake: its test, its kinds of error, its seeds and its order. Nothing else is taken.

Anyone can write those texts, so a test's id only chooses among the tests that the user's command lists, and a seed is
a number for a variable whose name ends in SEED.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bot.failures import Failure
from bot.failures.error_signatures import error_kind
from bot.local.reproducing.experiments import HASH_SEED, RUNNER_SEED, Seed

_MOST_SEEDS = 10
_MOST_NAMED = 10
# MXNET_TEST_SEED=7      PYTHONHASHSEED='7'      --randomly-seed=7      -test.shuffle 7      Randomized with seed 7
_SEED = re.compile(
    r"(?:\b(?P<variable>[A-Z][A-Z_]{0,40}SEED|SEED)=['\"]?"
    r"|(?:--(?:randomly-|sequence\.)?seed|-(?:test\.)?shuffle)[= ]|Randomized with seed |with seed \"|\bSeed: +)"
    r"(?P<value>-?\d{1,20})\b"
)
_RECORDED_SEEDS = re.compile(r"\*\*Failing seeds:\*\*(.*)")
# [gw1] [ 50%] PASSED tests/test_cart.py::test_sum      tests/test_cart.py::test_sum PASSED      tests/test_cart.py ..F.
_PYTEST_LINE = re.compile(
    r"(?m)\[(?P<worker>gw\d+)\] (?:\[[ \d%/]+\] )?[A-Z]+ (?P<on_worker>\S+::.*\S)"
    r"|(?<!\S)(?P<test>[^\s:]+::.+?) (?:PASSED|FAILED|ERROR|XFAIL|XPASS|RERUN)\b"
    r"|(?<!\S)(?P<file>\S+\.py) [.FEsxXR]+(?= |\r?$)"
)


class Mistake(Exception):
    """The command cannot do what was asked. The message names the cause and the cure."""


@dataclass(frozen=True, slots=True)
class Clues:
    names: tuple[str, ...]
    """Ids or abbreviations of the test, the surest first."""
    failures: tuple[Failure, ...] = ()
    """The failures that the text shows."""
    kinds: frozenset[str] = frozenset()
    """The kinds of error that count. With none, any does."""
    text: str = ""


def kinds_of(errors: Iterable[str]) -> frozenset[str]:
    return frozenset(map(error_kind, errors)) - {""}


def chosen(clues: Clues, tests: Sequence[Failure]) -> list[Failure]:
    """The test that the clues name: one case of it, or all where they name no parameters."""
    from bot.matching import covers  # a whole id should not wait for it

    for name in clues.names:
        named = [test for test in tests if name == test.test] or [test for test in tests if name == test.family]
        named = named or [test for test in tests if name == test.name or covers([name], test)]
        if len(families := list(dict.fromkeys(str(test.id) for test in named))) > 1:
            raise Mistake(f"{name} fits {len(families)} tests. Choose one with --test: {listed(families)}")
        if named:
            return named
    raise Mistake(f"The command has no test {listed(clues.names, ' or ')}. Check the id, the folder and the command.")


def listed(names: Sequence[str], separator: str = ", ") -> str:
    return separator.join(names[:_MOST_NAMED]) + (", …" if len(names) > _MOST_NAMED else "")


def seeds_in(clues: Clues, *, takes_runner_seed: bool) -> tuple[tuple[Seed, ...], ...]:
    """The seeds of each failure: the last of each name together, and then the others, each in the place of its like."""
    own = " ".join(str(failure.selection) for failure in clues.failures if failure.selection and failure.seed)
    found = [Seed(match["variable"] or RUNNER_SEED, int(match["value"])) for match in _SEED.finditer(clues.text)]
    found += [Seed(match["variable"] or RUNNER_SEED, int(match["value"])) for match in _SEED.finditer(own)]
    found = [seed for seed in found if _is_usable(seed, takes_runner_seed)]
    if not found:
        return ()
    recorded = re.findall(r"`(\d{1,20})`", " ".join(_RECORDED_SEEDS.findall(clues.text)))
    others = [*(Seed(found[-1].name, int(value)) for value in recorded), *reversed(found)]
    last = {seed.name: seed for seed in found}
    sets = (tuple((last | {seed.name: seed}).values()) for seed in [found[-1], *others])
    return tuple(dict.fromkeys(sets))[:_MOST_SEEDS]


def _is_usable(seed: Seed, takes_runner_seed: bool) -> bool:
    if seed.name == HASH_SEED:
        return 0 <= seed.value < 2**32  # Python does not start with another.
    return takes_runner_seed or seed.name != RUNNER_SEED


def pytest_order_in(text: str, cases: Sequence[str], others: Sequence[str]) -> tuple[str, ...]:
    """The tests among `others` that the log shows to have run before the test, and on its worker."""
    by_file: dict[str, list[str]] = {}
    for test in others:
        by_file.setdefault(test.partition("::")[0], []).append(test)
    known, file = set(others), cases[0].partition("::")[0]
    by_worker: dict[str | None, list[str]] = {}
    for line in _PYTEST_LINE.finditer(re.sub(r"\x1b\[[\d;]*m", "", text)):
        ran, test = by_worker.setdefault(line["worker"], []), line["on_worker"] or line["test"]
        if test in cases:
            return tuple(dict.fromkeys(ran))
        ran += [test] if test in known else by_file.get(line["file"], [])
        if line["file"] == file and "F" in line[0].removeprefix(file):
            return tuple(dict.fromkeys(ran))
    return ()
