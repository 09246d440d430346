"""What the runners other than pytest offer for experiments: how to list a test's neighbours, shuffle and repeat."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from bot.local.command_lines import RunnerCommand
from bot.local.runners.base import Ask, Words


@dataclass(frozen=True, slots=True)
class RunnerOptions:
    shuffle: tuple[str, ...] = ()
    """The options that shuffle the tests, with `{}` for the seed."""
    unshuffle: tuple[str, ...] = ()
    own_shuffle: tuple[str, ...] = ()
    """The user's options that `shuffle` and `unshuffle` replace."""
    count: str | None = None
    detect_races: str | None = None
    isolates_files: bool = False
    """Each file has a process or a context of its own, so only its own tests can affect a test."""


OPTIONS = {
    "go": RunnerOptions(("-shuffle={}",), (), ("-shuffle",), count="-count={}", detect_races="-race"),
    "jest": RunnerOptions(("--randomize", "--seed={}"), (), ("--randomize", "--seed"), isolates_files=True),
    "vitest": RunnerOptions(
        ("--sequence.shuffle.tests", "--sequence.seed={}"),
        (),
        ("--sequence.shuffle", "--sequence.shuffle.tests", "--sequence.seed"),
        isolates_files=True,
    ),
    "rspec": RunnerOptions(("--order=rand:{}",), ("--order=defined",), ("--seed", "--order")),
    "cargo": RunnerOptions(),
    "unittest": RunnerOptions(),
}


def naming_every_test(command: RunnerCommand, files: Sequence[str], ask: Ask) -> list[Words]:
    """The arguments of runs that name the tests of these files, and all that can share a process with them."""
    runner, given = command.runner, command.arguments.given
    match runner.name:
        case "go":
            options = runner.without(given, "", "-json", "-count", "-coverprofile", "-failfast")
            folders = dict.fromkeys(f"./{PurePosixPath(file).parent}" for file in files)
            return [[*(folders or runner.values(given, "")), "-v", "-count=1", *options]]
        case "cargo":
            return [runner.without(runner.whole_run(command.arguments), "-q", "--quiet")]
        case "unittest":
            return [[*given, "-v"]]
    return runner.select_files(command.arguments, files, ask)
