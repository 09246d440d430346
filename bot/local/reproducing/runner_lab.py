"""Runs experiments with a runner other than pytest, through its own options, and reads the outcome from its output."""

import contextlib
import json
import math
import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.failures import Failure, Reading
from bot.local import checkout, processes
from bot.local.output import Output, Ran
from bot.local.reproducing.clues import Mistake, chosen, seeds_in
from bot.local.reproducing.experiments import HASH_SEED, RUNNER_SEED, Experiment, Result, Suite
from bot.local.reproducing.lab import Lab
from bot.local.reproducing.rspec_examples import as_failure, ids_after_bisection, spelled_as_listed
from bot.local.reproducing.runner_options import OPTIONS, naming_every_test
from bot.local.reproducing.shell_lines import Command
from bot.local.runners.base import source_of

_COUNT = 20
_SLICES_AT_ONCE = 3
_LINES_SHOWN = 15


@dataclass
class RunnerLab(Lab):
    _cases: list[Failure] = field(init=False)
    _test: str = field(init=False)
    _tests: dict[str, Failure] = field(init=False)
    """By id, the test and those that can share its process."""

    def find_test(self) -> Suite:
        options, name = OPTIONS[self.command.runner.name], self.command.runner.name
        tests = self._rspec_examples() if name == "rspec" else self._tests_that_run()
        self._cases = chosen(self.clues, tests)
        test = self._cases[0] if len(self._cases) == 1 and name != "go" else _whole(self._cases[0])
        self._test = self._cases[0].test if len(self._cases) == 1 else test.test
        neighbours = (other for other in tests if other.id != test.id and self._share_a_process(test, other))
        others = {other.test: other for other in (map(_whole, neighbours) if name == "go" else neighbours)}
        self._tests = others | {self._test: test}
        seeds = seeds_in(self.clues, takes_runner_seed=bool(options.shuffle))
        own_seeds = [RUNNER_SEED] if options.shuffle else [HASH_SEED] if name == "unittest" else []
        return Suite(
            self._test,
            tuple(others),
            logged_seeds=seeds,
            seed_names=tuple(dict.fromkeys([*own_seeds, *(seed.name for row in seeds for seed in row)])),
            can_repeat=bool(options.count),
            can_detect_races=bool(options.detect_races) and options.detect_races not in self.command.arguments.all,
            can_bisect=name == "rspec",
            count=_COUNT if options.count else 1,
        )

    def command_for(self, experiment: Experiment) -> Command:
        runner, options = self.command.runner, OPTIONS[self.command.runner.name]
        given, added = runner.without(self.command.arguments.given, *options.own_shuffle), []
        if seeds := [seed.value for seed in experiment.seeds if seed.name == RUNNER_SEED]:
            added += [option.format(seeds[0]) for option in options.shuffle]
        elif experiment.before:
            added += options.unshuffle
        if options.count:
            given = runner.without(given, options.count.partition("=")[0])
            added.append(options.count.format(2 if self._test in experiment.before else experiment.count))
        if options.detect_races and (experiment.detects_races or "data race" in self.clues.kinds):
            added.append(options.detect_races)
        # Go passes what follows `-args` on to the tests.
        arguments = replace(self.command.arguments, given=(*added, *given) if options.count else (*given, *added))
        tests = [self._known(test) for test in (*experiment.before, self._test)]
        words = runner.select_tests(arguments, list(filter(None, tests)))[0]
        return Command(tuple(self.command.with_arguments(words)), self._variables(experiment))

    def _known(self, test: str) -> Failure | None:
        """The listed test with this id. An RSpec example keeps its description when an edit moves it."""
        description = test.partition(" # ")[2]
        return self._tests.get(test) or next((t for t in self._tests.values() if t.family == description), None)

    def _run(self, experiment: Experiment) -> Result:
        if gone := [test for test in experiment.before if not self._known(test)]:
            return Result("unknown", error=f"there is no longer a test {gone[0]}")
        if experiment.bisects:
            return self._bisect(experiment)
        # Other tests, and a build with the race detector, take their own time. They cannot be cut into slices.
        is_timed, began = not experiment.before and not experiment.detects_races, time.monotonic()
        patience = _SLICES_AT_ONCE * experiment.seconds_before if experiment.seconds_before else math.inf
        limit = self._seconds_to_hang() * experiment.count if is_timed else patience
        try:
            with self._running(self.command_for(experiment), limit) as ran:
                result = self._hung(limit) if is_timed and ran.exit.timed_out else self._result(ran.output.read())
        except processes.CannotStart as error:  # The names of thousands of tests are too long for one argument.
            return Result("unknown", error=str(error))
        if result.outcome == "passed" and experiment.is_alone and experiment.count == 1:
            self._note_pass(time.monotonic() - began)
        return result

    def _bisect(self, experiment: Experiment) -> Result:
        """Narrow the earlier tests down with RSpec's own `--bisect`.

        It forks, and so loads the application only once.
        """
        command = self.command_for(experiment)
        with self._running(replace(command, words=(*command.words, "--bisect")), experiment.seconds_before) as ran:
            kept = ids_after_bisection(ran.output.ends())
        return Result("unknown", bisected=tuple(test for test in experiment.before if test.partition(" # ")[0] in kept))

    def _result(self, reading: Reading) -> Result:
        for failure in reading.failures:
            if any(_is_failure_of(case, failure) for case in self._cases):
                return Result("failed", error=failure.error)
        sightings = {reading.roster.sighting_of(case) for case in self._cases}
        if "passed" in sightings:
            return Result("passed")
        if "skipped" in sightings:
            return Result("skipped")
        return Result("unknown", error=reading.cause.error if reading.cause else "the output does not name it")

    @contextlib.contextmanager
    def _running(self, command: Command, limit: float | None = None) -> Iterator[Ran]:
        timeout = min(self.seconds_left(), limit or self.seconds_left())
        environment = {"PYTHONDONTWRITEBYTECODE": "1", **dict(command.environment)}
        with contextlib.closing(Output()) as output:
            end = processes.run(
                command.words, output.add, environment=environment, timeout=timeout, leaves_nothing=True
            )
            if end.timed_out:
                self.seconds_left()
            yield Ran(end, output)

    def _with(self, arguments: Sequence[str]) -> Command:
        return Command(tuple(self.command.with_arguments(arguments)), tuple(self.environment.items()))

    def _ask(self, arguments: Sequence[str]) -> str:
        with self._running(self._with(arguments)) as ran:
            return ran.output.ends()

    def _tests_that_run(self) -> list[Failure]:
        """List the tests by running the likely ones once.

        These runners cannot list their tests by the ids that they print.
        """
        tests: dict[tuple[str, str, str], Failure] = {}
        printed = ""
        for arguments in naming_every_test(self.command, self._likely_files(), self._ask):
            with self._running(self._with(arguments)) as ran:
                # A failure knows more of its test than a pass does, but a pass has the surer id.
                for test in (*ran.output.read().failures, *ran.output.passed_tests()):
                    tests[test.test, test.family, test.scope] = test
                printed = ran.output.ends()
        if not tests and printed:
            raise self._no_tests(printed)
        return [test for test in tests.values() if test.runner == self.command.runner.name]

    def _likely_files(self) -> list[str]:
        """The test files that the clues name, or else that hold a word of the test's name, its longest."""
        pattern, files = re.compile(self.command.runner.test_file), list(_project_files())
        said = [*self.clues.names, *(failure.file or "" for failure in self.clues.failures)]
        tests = [file for file in files if pattern.search(file)]
        if named := [file for file in tests if any(file in text for text in said)]:
            return named
        own = re.split(r" [>›] ", self.clues.names[0])[-1] if " " in self.clues.names[0] else self.clues.names[0]
        word = max(re.findall(r"Test\w+", own) or re.findall(r"[^\W\d]+", own), key=len, default="").encode()
        return [file for file in tests if word.lower() in Path(file).read_bytes().lower()]

    def _rspec_examples(self) -> list[Failure]:
        report = self.scratch / "examples.json"
        given = self.command.runner.without(self.command.arguments.given, "-f", "--format", "-o", "--out")
        printed = self._ask([*given, "--dry-run", "--format=json", f"--out={report}", "--format=progress"])
        if not (examples := json.loads(source_of(report) or "{}").get("examples")):
            raise self._no_tests(printed)
        self.clues = replace(self.clues, names=tuple(spelled_as_listed(name, examples) for name in self.clues.names))
        return [as_failure(example) for example in examples]

    def _no_tests(self, printed: str) -> Mistake:
        end = "\n".join(printed.splitlines()[-_LINES_SHOWN:])
        return Mistake(f"The command found no tests, so none called {self.clues.names[0]}. It printed:\n{end}")

    def _share_a_process(self, test: Failure, other: Failure) -> bool:
        if OPTIONS[test.runner].isolates_files:
            return test.file == other.file if test.runner == "jest" else _file_in_id(test) == _file_in_id(other)
        if test.runner == "go":
            return _go_package(test) == _go_package(other)
        return test.runner != "cargo" or test.scope == other.scope


def _project_files() -> Iterator[str]:
    if (listed := checkout.git("ls-files", "-z", "--cached", "--others", "--exclude-standard")) is not None:
        yield from (file for file in listed.split("\0") if Path(file).is_file())
        return
    for folder, subfolders, files in os.walk("."):
        subfolders[:] = [name for name in subfolders if name not in ("node_modules", "vendor") and name[0] != "."]
        yield from (Path(folder, file).as_posix() for file in files if Path(folder, file).is_file())


def _go_package(test: Failure) -> tuple[str, str]:
    return test.scope, test.family.removesuffix(test.name)


def _file_in_id(test: Failure) -> str:
    return test.test.partition(" > ")[0]


def _whole(test: Failure) -> Failure:
    """The test with all its subtests."""
    return replace(test, test=test.name) if test.runner in ("go", "unittest") else test


def _is_failure_of(case: Failure, failure: Failure) -> bool:
    """Whether a failure is this test's.

    Go names only the innermost subtest, and RSpec names an example by its line or by its place.
    """
    if case.family != failure.family or (case.scope and failure.scope and case.scope != failure.scope):
        return False
    return case.runner != "go" or f"{failure.test}/".startswith(f"{case.test}/") or failure.test == case.name
