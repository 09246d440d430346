"""Jest and Vitest."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from bot.failures import Failure
from bot.local.runners.base import Arguments, Ask, Runner, Words, as_pattern, option_names, stops_early

_TEST_FILE = r"(?:[._-](?:test|spec)|(?:^|/)__tests__/.*)\.[cm]?[jt]sx?$"
_BY_NAME = ("-t", "--testNamePattern", "--test-name-pattern")


class _JavaScript(Runner):
    test_file = _TEST_FILE
    flags: frozenset[str]
    """The options that take no value. Most do take one, and the others have names such as `--no-cache`."""

    def options(self, words: Sequence[str]) -> Iterator[tuple[str, Words]]:
        previous = ""
        for word in words:
            if word.startswith("-"):
                name = word.partition("=")[0]
                previous = "" if "=" in word else name
                yield name, [word]
            else:
                is_flag = previous in self.flags or previous.startswith("--no-")
                yield "" if is_flag and not re.fullmatch(r"true|false|\d+", word) else previous, [word]
                previous = previous if previous in self.with_value else ""

    def left_out(self, arguments: Arguments, ask: Ask | None) -> str | None:
        values = self.values(arguments.all, "-b", "--bail")
        return stops_early("--bail") if values and values[-1] not in ("0", "false") else None


def _title_pattern(titles: Sequence[Sequence[str]]) -> str:
    """The option that selects tests by their titles.

    Versions differ in what they put between the titles of groups and tests, and before the first.
    """
    names = dict.fromkeys("(?: > | )".join(map(as_pattern, path)) for path in titles)
    return f"--testNamePattern=(?:^| )(?:{'|'.join(names)})$"


class Jest(_JavaScript):
    name = "jest"
    programs = ("jest",)
    with_value = option_names(
        "--reporters --projects --selectProjects --ignoreProjects --roots --testMatch --testPathIgnorePatterns "
        "--testPathPattern --testPathPatterns --setupFiles --setupFilesAfterEnv --coverageReporters"
    )
    """For Jest, the options that take all the words up to the next option."""
    flags = option_names(
        "--all --bail -b --ci --cache --collectCoverage --color --colors --coverage --detectLeaks "
        "--detectOpenHandles --errorOnDeprecated --expand --findRelatedTests --forceExit --json --lastCommit "
        "--logHeapUsage --noStackTrace --onlyChanged -o --onlyFailures -f --passWithNoTests --randomize "
        "--runInBand -i --runTestsByPath --showSeed --silent --verbose --watchAll --workerThreads"
    )
    _paths = ("", "--testPathPattern", "--testPathPatterns")
    _choosing = ("--shard", "--onlyChanged", "-o", "--changedSince", "--lastCommit", "--onlyFailures", "-f")
    _reporting = ("--reporters", "--json", "--outputFile", "--coverage", "--collectCoverage", "--verbose")

    def select_tests(self, arguments: Arguments, tests: Sequence[Failure]) -> list[Words]:
        pattern = _title_pattern([failure.test.split(" › ") for failure in tests])
        files = [failure.file for failure in tests if failure.file] if all(failure.file for failure in tests) else []
        return [self._run(arguments, self.without(arguments.given, *_BY_NAME), files, pattern)]

    def select_files(self, arguments: Arguments, files: Sequence[str], ask: Ask) -> list[Words]:
        listed = ask([*self.without(arguments.given, "--json"), "--listTests"]).splitlines()
        held = [file for file in files if str(Path(file).resolve()) in listed]
        return [self._run(arguments, arguments.given, held)] if held else []

    def _run(self, arguments: Arguments, words: Sequence[str], files: Sequence[str], *more: str) -> Words:
        by_path = ("--runTestsByPath", "--findRelatedTests")
        words = self.without(words, *(*self._paths, *by_path) if files else (), *self._choosing, *self._reporting)
        # Jest prints a path from its root folder, and reads one as a pattern.
        is_literal = self.values(arguments.in_script, *by_path)
        paths = [file if is_literal else f"{as_pattern(file)}$" for file in dict.fromkeys(files)]
        return [*words, "--reporters=default", "--coverage=false", "--verbose=true", *more, *paths]


class Vitest(_JavaScript):
    name = "vitest"
    programs = ("vitest",)
    flags = option_names(
        "--run --coverage --coverage.enabled --globals --dom --isolate --allowOnly --passWithNoTests "
        "--logHeapUsage --silent --hideSkippedTests --fileParallelism --sequence.shuffle --sequence.concurrent "
        "--typecheck"
    )
    _choosing = ("--shard", "--changed", "--run", "--watch", "-w")

    def whole_run(self, arguments: Arguments) -> Words:
        """Add `--coverage.reportOnFailure` where coverage is on.

        After a failure Vitest would otherwise neither report coverage nor check its thresholds.
        """
        covers = self.values(arguments.all, "--coverage", "--coverage.enabled")
        if covers and not self.values(arguments.all, "--coverage.reportOnFailure"):
            return [*arguments.given, "--coverage.reportOnFailure"]
        return list(arguments.given)

    def select_tests(self, arguments: Arguments, tests: Sequence[Failure]) -> list[Words]:
        files = [failure.test.partition(" > ")[0] for failure in tests]
        # A second pattern is refused, and the script's own has matched these tests already.
        has_pattern = self.values(arguments.in_script, *_BY_NAME)
        pattern = [] if has_pattern else [_title_pattern([failure.test.split(" > ")[1:] for failure in tests])]
        return [self._run(arguments, self.without(arguments.given, *_BY_NAME), files, *pattern)]

    def select_files(self, arguments: Arguments, files: Sequence[str], ask: Ask) -> list[Words]:
        """Select those of these files that the command's filters allow.

        Vitest takes its files from its configuration, and its arguments only filter them.
        """
        filters = [word.removeprefix("./") for word in self.values(arguments.all, "") if word != "run"]
        held = [file for file in files if not filters or any(word in file for word in filters)]
        words = self.without(arguments.given, "--passWithNoTests")
        lenient = [] if "--passWithNoTests" in arguments.in_script else ["--passWithNoTests=true"]
        return [self._run(arguments, words, held, *lenient)] if held else []

    def left_out(self, arguments: Arguments, ask: Ask | None) -> str | None:
        if "Coverage enabled with" in arguments.printed and "Coverage report from" not in arguments.printed:
            return "Vitest checks no coverage after a failure. Set coverage.reportOnFailure in its configuration"
        return super().left_out(arguments, ask)

    def _run(self, arguments: Arguments, words: Sequence[str], files: Sequence[str], *more: str) -> Words:
        reporting = [
            name for name, _ in self.options(words) if name.startswith(("--coverage", "--reporter", "--outputF"))
        ]
        words = self.without(words, "", *self._choosing, *reporting)
        once = [] if {"run", "--run"} & set(arguments.in_script) else ["--run"]
        paths = [file for file in dict.fromkeys(files) if not file.startswith("-")]
        return [*words, *once, "--reporter=verbose", "--no-coverage.enabled", *more, *paths]
