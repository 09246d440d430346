"""What all runners have in common: a command line in parts, and the ways to take options out of it."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from bot.failures import Failure
from bot.runtime.text import decode

Words = list[str]
Ask = Callable[[Words], str]
"""Runs the command with these arguments in place of its own, out of sight, and returns what it printed."""

# What the readers put in the place of a secret, or of the end of a long name.
_HIDDEN = re.compile(r"\[redacted\]|…$")


@dataclass(frozen=True, slots=True)
class Arguments:
    """What a runner was given."""

    given: tuple[str, ...] = ()
    """The arguments on the command line, which can be changed."""
    in_script: tuple[str, ...] = ()
    """The arguments that an npm script puts before the others."""
    printed: str = ""
    """The start and the end of what the whole run printed, which shows options from the runner's configuration."""

    @property
    def all(self) -> tuple[str, ...]:
        return (*self.in_script, *self.given)


class Runner:
    """How to select tests with one test runner.

    Each method that selects tests returns the arguments of one run or more, which name every test that passes.
    """

    name: ClassVar[str]
    """The runner's name, as `Failure.runner` has it."""
    programs: ClassVar[tuple[str, ...]]
    subcommand: ClassVar[str | None] = None
    failure_status: ClassVar[int] = 1
    """Its exit status when tests failed, and nothing worse happened."""
    test_file: ClassVar[str]
    """A pattern for the paths of the files that hold its tests."""
    with_value: ClassVar[Collection[str]] = ()
    """The options whose value may be the next word."""

    def select_tests(self, arguments: Arguments, tests: Sequence[Failure]) -> list[Words]:
        raise NotImplementedError

    def select_files(self, arguments: Arguments, files: Sequence[str], ask: Ask) -> list[Words]:
        """The arguments of runs for those tests in these files that the whole run holds. Empty if there are none."""
        raise NotImplementedError

    def whole_run(self, arguments: Arguments) -> Words:
        """The first run's arguments. They differ from the user's only in what happens after a test has failed."""
        return list(arguments.given)

    def needs_streams_in_order(self, arguments: Arguments) -> bool:
        """Whether its output can be read only if the order between its two streams is kept."""
        return False

    def left_out(self, arguments: Arguments, ask: Ask | None) -> str | None:
        """What a failure made the run leave out without a mark in its output, and the cure."""
        return None

    def as_selected(self, failure: Failure) -> Failure:
        """The failure under the id that a run of `select_tests` gives its test."""
        return failure

    def options(self, words: Sequence[str]) -> Iterator[tuple[str, Words]]:
        """Each option's name with its words. A word that is no option, and no option's value, has the name ``."""
        rest = iter(words)
        for word in rest:
            name = word.partition("=")[0] if word.startswith("-") else ""
            if name and name not in self.with_value and name[:2] in self.with_value and self.subcommand is None:
                yield name[:2], [word]  # -n4
            else:
                yield name, [word, *_next(rest)] if word in self.with_value else [word]

    def without(self, words: Sequence[str], *names: str) -> Words:
        """Take these options out, with their values. The name `` takes out the words that select tests."""
        return [word for name, own in self.options(words) if name not in names for word in own]

    def values(self, words: Sequence[str], *names: str) -> Words:
        return [own[-1].removeprefix(name).removeprefix("=") for name, own in self.options(words) if name in names]


def _next(words: Iterator[str]) -> Words:
    return [word] if (word := next(words, None)) is not None else []


def option_names(text: str) -> frozenset[str]:
    return frozenset(text.split())


def stops_early(option: str) -> str:
    return f"{option} stops at the first failure, so later tests may not have run. Remove that option"


def is_hidden_in_part(name: str) -> bool:
    return bool(_HIDDEN.search(name))


def as_pattern(name: str) -> str:
    """A regular expression for this text, in Go's and JavaScript's syntax, and safe from Windows' cmd."""
    escaped = (re.sub(r"[\\^$.*+?()\[\]{}|]", r"\\\g<0>", part) for part in _HIDDEN.split(name))
    return ".*".join(escaped).replace('"', r"\x22").replace("%", r"\x25")


def is_within(file: str, places: Sequence[str]) -> bool:
    """Whether this file is one of these paths, or lies in one. With none, any file does."""
    return not places or any(Path(file).resolve().is_relative_to(Path(place).resolve()) for place in places)


def source_of(file: str | Path) -> str:
    try:
        return decode(Path(file).read_bytes())
    except OSError:
        return ""
