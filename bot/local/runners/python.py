"""pytest and unittest."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bot.failures import Failure
from bot.local.runners.base import Arguments, Ask, Runner, Words, is_hidden_in_part, option_names, stops_early

# These choose a part of the tests that they are given, and would choose another part of a selection.
PARTS = ("--splits", "--group", "--shard-id", "--num-shards", "--test-group", "--test-group-count")
BY_EARLIER_RUNS = ("--lf", "--last-failed", "--sw", "--stepwise", "--testmon", "--picked", "--store-durations")
_USES_COVERAGE = re.compile(r"(?m)coverage: platform |Required test coverage|^\S*plugins: .*\bcov-\d")
_USES_WORKERS = re.compile(r"(?m)^\S*(?:\d+ workers \[|bringing up nodes)")


class Pytest(Runner):
    name = "pytest"
    programs = ("pytest", "py.test", "pytest-3")
    test_file = r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$"
    with_value = option_names(
        "-k -m -c -o -p -r -W -n --rootdir --confcutdir --basetemp --ignore --ignore-glob --deselect --config-file "
        "--override-ini --junitxml --junit-xml --cov-config --cov-report --log-file --maxfail"
    ) | {*PARTS}

    def options(self, words: Sequence[str]) -> Iterator[tuple[str, Words]]:
        """Each option's name with its words.

        Plugins add options without end, so the word after an unknown one is its value unless it leads to tests.
        """
        previous = ""
        for name, own in super().options(words):
            is_value = not name and previous.startswith("--") and (previous == "--cov" or not _leads_to_tests(own[0]))
            yield previous if is_value else name, own
            previous = own[0] if name and len(own) == 1 and "=" not in own[0] and name != "--" else ""

    def select_tests(self, arguments: Arguments, tests: Sequence[Failure]) -> list[Words]:
        selected = [self.as_selected(failure) for failure in tests]
        ids = [failure.family if is_hidden_in_part(failure.test) else failure.test for failure in selected]
        # pytest reads an argument that starts with @ as a file of arguments.
        ids = [test for test in dict.fromkeys(ids) if "::" in test and not test.startswith(("-", "@"))]
        return [[*self._options(arguments), *ids]] if ids else []

    def select_files(self, arguments: Arguments, files: Sequence[str], ask: Ask) -> list[Words]:
        """Select those of these files that the whole run holds.

        Since pytest runs any file that it is given, it is asked which those are.
        """
        listing = ask(
            [*self._options(arguments, *self.values(arguments.given, "")), "--collect-only", "--verbosity=-2"]
        )
        # It lists paths from its root folder, which may lie above or below the current one.
        listed = [f"/{path}" for path in re.findall(r"(?m)^(.+): \d+\r?$", listing)]
        held = [file for file in files if Path(file).resolve().as_posix().endswith(tuple(listed))]
        return [[*self._options(arguments), *(f"./{file}" for file in held)]] if held else []

    def as_selected(self, failure: Failure) -> Failure:
        """The failure under its full pytest id.

        With an option such as `-rs`, a failure is known only by its section's title and the file in its stack.
        """
        if "::" in failure.test or not failure.file:
            return failure
        family = f"{failure.file}::{failure.family.replace('.', '::')}"
        return replace(failure, test=family + failure.test.removeprefix(failure.family), family=family, scope="")

    def left_out(self, arguments: Arguments, ask: Ask | None) -> str | None:
        words = [*arguments.all, *os.environ.get("PYTEST_ADDOPTS", "").split()]
        if "--no-cov-on-fail" in words:
            return "--no-cov-on-fail left out the check of coverage. Remove that option"
        return next((stops_early(word) for word in words if re.fullmatch(r"-[qvsl]*x[a-z]*|--exitfirst", word)), None)

    def _options(self, arguments: Arguments, *places: str) -> Words:
        words = self.without(arguments.given, "", "--", *PARTS, *BY_EARLIER_RUNS, *([] if places else ["--pyargs"]))
        if _USES_COVERAGE.search(arguments.printed) or self.values(arguments.all, "--cov"):
            words.append("--no-cov")
        if _USES_WORKERS.search(arguments.printed):
            words.append("--numprocesses=1")
        return [*words, "--verbosity=1", "-rfEp", *places]


def _leads_to_tests(word: str) -> bool:
    path = Path(word.partition("::")[0])
    if path.suffix == ".py" or "::" in word:
        return True
    return (
        any(any(path.rglob(name)) for name in ("test*.py", "*_test.py")) if len(word) < 250 and path.is_dir() else False
    )


class Unittest(Runner):
    """Python's unittest.

    Its ids start at the folder of discovery, so tests are selected with `-k`, and discovery stays as it is.
    """

    name = "unittest"
    programs = ("unittest",)
    test_file = r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$"
    with_value = frozenset(("-k", "-s", "-p", "-t"))

    def select_tests(self, arguments: Arguments, tests: Sequence[Failure]) -> list[Words]:
        patterns = dict.fromkeys(f"-k*{glob.escape(failure.family)}" for failure in tests)
        return [[*self.without(arguments.given, "-k"), "-v", *patterns]]

    def select_files(self, arguments: Arguments, files: Sequence[str], ask: Ask) -> list[Words]:
        modules = [glob.escape(Path(file).stem) for file in files]
        # Several patterns add up, so each of the user's own has to be joined with each module.
        own = [pattern.strip("*") + "*" for pattern in self.values(arguments.given, "-k")] or [""]
        patterns = [f"-k{start}{module}.*{end}" for module in modules for start in ("", "*.") for end in own]
        return [[*self.without(arguments.given, "-k"), "-v", *patterns]]

    def left_out(self, arguments: Arguments, ask: Ask | None) -> str | None:
        return next(
            (stops_early(word) for word in arguments.all if re.fullmatch(r"-[vqcb]*f[vqcb]*|--f\w*", word)), None
        )
