"""A command that runs a test many times, to bring out a flake or to show that it is gone."""

from dataclasses import replace

from bot.failures.model import Failure
from bot.failures.selection import Selection

# What makes a runner repeat a test and stop at its first failure, by the first words of its command.
_OWN_OPTIONS = {
    ("go", "test"): ("-count={times}", "-failfast"),
    ("ginkgo",): ("--repeat={more}", "--fail-fast"),
    ("bazel", "test"): ("--runs_per_test={times}", "--notest_keep_going"),
    ("ctest",): ("--repeat", "until-fail:{times}"),
    ("npx", "playwright"): ("--repeat-each={times}", "--retries=0", "--max-failures=1"),
    ("bun", "test"): ("--rerun-each={times}", "--bail"),
    ("meson", "test"): ("--repeat={times}", "--maxfail=1"),
}


def repeat_command(failure: Failure, times: int) -> str | None:
    """A line for a shell that runs this test `times` times with fresh seeds, and stops at its first failure."""
    if not failure.selection or times < 1:
        return None
    selection = without_seed(failure.selection, failure.seed) if failure.seed else failure.selection
    arguments = selection.arguments
    for start, options in _OWN_OPTIONS.items():
        if arguments[: len(start)] == start:
            added = [option.format(times=times, more=times - 1) for option in options]
            return str(replace(selection, arguments=(*arguments, *added)))
    if arguments[0] == "./gradlew":  # Gradle would skip a test that has passed.
        project, colon, task = arguments[1].rpartition(":")
        clean = f"{project}{colon}clean{task[:1].upper()}{task[1:]}"
        arguments = (arguments[0], "--no-build-cache", clean, *arguments[1:])
    change_folder = f"{Selection(('cd', selection.folder))} && " if selection.folder else ""
    command = Selection(arguments, selection.environment)
    # The brackets keep `exit` from closing the reader's shell.
    return f"({change_folder}for i in $(seq {times}); do {command} || exit; done)"


def without_seed(selection: Selection, seed: str) -> Selection:
    """The selection without the options and variables that set this seed."""
    arguments: list[str] = []
    for argument in selection.arguments:
        option, _, value = argument.rpartition("=")
        if argument == seed and arguments and _takes_seed(arguments[-1]):
            arguments.pop()
        elif value != seed or not _takes_seed(option):
            arguments.append(argument)
    environment = [(name, value) for name, value in selection.environment if value != seed or not _takes_seed(name)]
    return Selection(tuple(arguments), tuple(environment), selection.folder)


def _takes_seed(name: str) -> bool:
    """Whether an option or a variable is one like `--randomly-seed`, `MXNET_TEST_SEED` or Go's `-shuffle`."""
    return name.lower().endswith("seed") or name == "-shuffle"
