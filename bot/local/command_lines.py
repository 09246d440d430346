"""Which runner a command line starts, also behind a launcher such as `uv run` or an npm script."""

import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, takewhile
from pathlib import PureWindowsPath

from bot.local.runners import RUNNERS
from bot.local.runners.base import Arguments, Runner, Words, source_of

SHELLS = ("sh", "bash", "dash", "zsh", "ksh")
# Programs that start the command in their arguments once, and pass on its status.
_LAUNCHER = re.compile(
    r"python[\d.]*|py|pypy[\d.]*|coverage[\d.]*|uvx?|poetry|pipenv|pdm|hatch|pixi|rye|conda|micromamba|node|npx|npm"
    r"|pnpm|pnpx|yarn|bunx|cross-env|dotenv|c8|nyc|bundler?|ruby|env|nice|time|timeout|xvfb-run|sudo|\w+=.*"
)
# uv run --with pytest pytest
_NAMES_A_PACKAGE = ("--with", "-w", "--from", "--package", "-p", "--group", "--extra", "-n", "--name", "-e")
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn")
_IN_OTHER_FOLDERS = re.compile(r"--(?:prefix|workspaces?|filter|recursive|dir|cwd)\b|-(?:w|ws|r|C|F)$|workspaces?$")
_DEEPEST_SCRIPT = 5


@dataclass(frozen=True, slots=True)
class RunnerCommand:
    """A command line that starts a known runner, and whose arguments reach that runner."""

    runner: Runner
    start: tuple[str, ...]
    """The words before the runner's arguments."""
    arguments: Arguments

    def with_arguments(self, arguments: Sequence[str]) -> Words:
        return [*self.start, *arguments]

    def having_printed(self, text: str) -> "RunnerCommand":
        plain = re.sub(r"\x1b\[[\d;]*m", "", text)
        return replace(self, arguments=replace(self.arguments, printed=plain))


@dataclass(frozen=True, slots=True)
class NpmScript:
    text: str
    start: tuple[str, ...]
    """The words after which arguments are added to the script's."""
    arguments: tuple[str, ...]
    then: str | None
    """The name of the script that runs after it, if it passes."""


def recognise(words: Sequence[str], depth: int = 0) -> RunnerCommand | None:
    """Parse a command that does nothing but start one of `RUNNERS`. None for any other."""
    if not words or depth > _DEEPEST_SCRIPT or runs_in_other_folders(words):
        return None
    if script := npm_script(words):
        inner = None if re.search(r"[;&|<>`\n]|\$\(", script.text) else split(script.text)
        if not inner or not (command := recognise(inner, depth + 1)):
            return None
        separator = command.start[len(inner) :]  # An inner `npm run` needs a `--` of its own.
        return RunnerCommand(
            command.runner, (*script.start, *separator), Arguments(script.arguments, command.arguments.all)
        )
    for index, word in enumerate(words if _LAUNCHER.fullmatch(program_of(words[0])) else words[:1]):
        for runner in RUNNERS:
            if program_of(word) in runner.programs and not (index and words[index - 1] in _NAMES_A_PACKAGE):
                return _started(runner, words, index + 1)
    return None


def _started(runner: Runner, words: Sequence[str], end: int) -> RunnerCommand | None:
    if runner.subcommand:
        if runner.subcommand not in words[end:]:
            return None
        before = words[end : words.index(runner.subcommand, end)]
        if not all(word.startswith(("+", "-")) for word in before):  # cargo +nightly test
            return None
        end += len(before) + 1
    start, given = list(words[:end]), list(words[end:])
    if program_of(words[0]) == "npm" and "--" not in start:  # npm exec jest -- --ci
        start, given = [*start, "--"], [word for word in given if word != "--"]
    return RunnerCommand(runner, tuple(start), Arguments(tuple(given)))


def npm_script(words: Sequence[str]) -> NpmScript | None:
    """The script of ./package.json that this command runs."""
    manager = program_of(words[0])
    if manager not in _PACKAGE_MANAGERS:
        return None
    named = [
        index for index, word in enumerate(words) if index and word not in ("run", "run-script") and word[:1] != "-"
    ]
    try:
        scripts = json.loads(source_of("package.json"))["scripts"]
        name = {"t": "test", "tst": "test"}.get(words[named[0]], words[named[0]])
        text = scripts[name]
    except (LookupError, TypeError, ValueError):
        return None
    # npm keeps the options before `--` for itself, and the others pass on all that follows the script's name.
    start, rest = list(words[: named[0] + 1]), list(words[named[0] + 1 :])
    if "--" in rest and (manager == "npm" or rest[0] == "--"):
        start, rest = [*start, *rest[: rest.index("--")]], rest[rest.index("--") + 1 :]
    elif manager == "npm":
        start, rest = [*start, *rest], []
    start += ["--"] if manager == "npm" else []
    return NpmScript(str(text), tuple(start), tuple(rest), f"post{name}" if f"post{name}" in scripts else None)


def runs_in_other_folders(words: Sequence[str]) -> bool:
    """Whether a package manager is told to run the scripts of packages other than this folder's."""
    own = words[: words.index("--")] if "--" in words else words
    return program_of(words[0]) in _PACKAGE_MANAGERS and any(map(_IN_OTHER_FOLDERS.match, own[1:]))


def shell_script_in(words: Sequence[str]) -> str | None:
    """The text that this command gives to a shell with `-c`."""
    after = list(dropwhile(lambda word: program_of(word) not in SHELLS, words))[1:]
    if not any(re.fullmatch(r"-[a-z]*c[a-z]*", word) for word in takewhile(_is_shell_option, after)):
        return None
    return shell_operand(after)


def shell_operand(arguments: Sequence[str]) -> str | None:
    """A shell's first argument after its options."""
    return next(dropwhile(_is_shell_option, arguments), None)


def _is_shell_option(word: str) -> bool:
    return word.startswith(("-", "+")) or word in ("pipefail", "errexit", "nounset")


def program_of(word: str) -> str:
    """The program that a word names: `jest` for `node_modules/jest/bin/jest.js`, `jest.cmd` and `jest@30`."""
    if re.match(r"\w+=", word):
        return word
    return re.sub(r"\.(?:exe|cmd|bat|[cm]?js)$|(?<=\w)@[^@]*$", "", PureWindowsPath(word).name)


def split(text: str) -> Words | None:
    try:
        return shlex.split(text)
    except ValueError:
        return None
