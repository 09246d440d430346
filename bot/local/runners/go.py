"""`go test`."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from bot.failures import Failure
from bot.local.runners.base import Arguments, Ask, Runner, Words, as_pattern, source_of, stops_early

_SELECTING = ("-run", "-bench", "-fuzz")
_WRITING = ("-coverprofile", "-cpuprofile", "-memprofile", "-blockprofile", "-mutexprofile", "-trace", "-o")
_BUILDING = "-C -asmflags -buildmode -compiler -exec -gcflags -ldflags -mod -modfile -overlay -p -pgo -tags -toolexec"
_TESTING = "-benchtime -count -covermode -coverpkg -cpu -fuzztime -outputdir -parallel -shuffle -skip -timeout -vet"
# if !t.Run("first", …) { return }      if t.Failed() { break }
_STOPS_AFTER_SUBTEST = re.compile(r"(?m)(?:\bif|\breturn|[=(,!&|])[ \t]*!?\w+\.Run\(|\.Failed\(\)")


class Go(Runner):
    name = "go"
    programs = ("go",)
    subcommand = "test"
    test_file = r"_test\.go$"
    with_value = frozenset((*_SELECTING, *_WRITING, *_BUILDING.split(), *_TESTING.split()))

    def options(self, words: Sequence[str]) -> Iterator[tuple[str, Words]]:
        """Each option's name with its words.

        Go takes one dash or two. Only the first stretch of plain words names packages; later ones are values.
        """
        has_packages = has_ended = False
        for name, own in super().options([re.sub(r"^--(?=\w)", "-", word) for word in words]):
            has_ended |= has_packages and bool(name)
            has_packages |= not name
            yield "-value" if has_ended and not name else name.replace("-test.", "-"), own

    def select_tests(self, arguments: Arguments, tests: Sequence[Failure]) -> list[Words]:
        """A run for each test with failed subtests, since an older Go cannot select those of two parents at once."""
        whole, parts = defaultdict[str, list[str]](list), []
        parents = {(failure.test, failure.family) for failure in tests}
        for failure in tests:
            path = failure.test[failure.test.find(failure.name) :].split("/")
            if (
                len(path) > 1
                and (failure.name, failure.family) not in parents
                and not _may_have_left_out_subtests(failure.name)
            ):
                parts.append((_package(failure), "/".join(f"^{as_pattern(level)}$" for level in path)))
            else:
                whole[_package(failure)].append(as_pattern(failure.name))
        patterns = [*((package, f"^({'|'.join(dict.fromkeys(names))})$") for package, names in whole.items()), *parts]
        return [self._run(arguments, [package] if package else [], pattern) for package, pattern in patterns]

    def select_files(self, arguments: Arguments, files: Sequence[str], ask: Ask) -> list[Words]:
        own, runs = self._split(arguments)[0], []
        packages, wanted = self.values(own, "") or ["."], self.values(own, "-run")[-1:]
        for file in files:
            names = re.findall(r"(?m)^func ((?:Test|Example|Fuzz)\w*)\(", source_of(file))
            names = [name for name in names if name != "TestMain" and _is_wanted(name, wanted)]
            folder = f"./{Path(file).parent.as_posix()}".removesuffix("/.")
            if names and any(_holds(package, folder) for package in packages):
                runs.append(self._run(arguments, [folder], f"^({'|'.join(names)})$"))
        return runs

    def left_out(self, arguments: Arguments, ask: Ask | None) -> str | None:
        words = [*arguments.all, *os.environ.get("GOFLAGS", "").split()]
        stops = (word for word in words if re.fullmatch(r"--?(?:test\.)?failfast(?:=[1tT]\w*)?", word))
        return next(map(stops_early, stops), None)

    def _split(self, arguments: Arguments) -> tuple[Words, Words]:
        """Go's own words, and those for the test binary."""
        own = list(takewhile(lambda word: word not in ("-args", "--args"), arguments.given))
        return own, list(arguments.given[len(own) :])

    def _run(self, arguments: Arguments, packages: Words, pattern: str) -> Words:
        own, for_binary = self._split(arguments)
        words: Words = []
        for name, option in self.options(self.without(own, *_SELECTING, *_WRITING, "-json")):
            if name or not packages:
                words += option
            elif packages[0] not in words:
                words += packages
        # Without a count, Go may print a pass from its cache.
        count = [] if self.values(own, "-count") else ["-count=1"]
        return [*words, "-v", *count, f"-run={pattern}", *for_binary]


def _package(failure: Failure) -> str:
    """The package to run for a failure. Empty where the command's own packages have to serve."""
    selected = failure.selection.arguments[2] if failure.selection else "./..."
    package = failure.family.removesuffix(failure.name).removesuffix(".") if selected == "./..." else selected
    return "" if package == "command-line-arguments" or package.startswith("-") else package


def _may_have_left_out_subtests(test: str) -> bool:
    """Whether the test's source stops at a failed subtest. Its later subtests then never ran, and no log says so."""
    sources = (source for file in Path().rglob("*_test.go") if f"func {test}(" in (source := source_of(file)))
    return any(_STOPS_AFTER_SUBTEST.search(source) for source in sources)


def _is_wanted(name: str, patterns: Words) -> bool:
    try:
        return all(re.search(pattern.partition("/")[0], name) for pattern in patterns)
    except re.error:
        return False


def _holds(package: str, folder: str) -> bool:
    """Whether a package pattern, as a path or as an import path, takes in this folder."""
    module = re.search(r"(?m)^module\s+(\S+)", source_of("go.mod"))
    package = f".{package.removeprefix(module[1])}" if module and package.startswith(module[1]) else package
    path = Path(package.removesuffix("..."))
    # A folder with a go.mod of its own is another module.
    between = [Path(folder), *Path(folder).parents][: len(Path(folder).parts) - len(path.parts)]
    if any((place / "go.mod").exists() or place.name == "testdata" for place in between):
        return False
    return Path(folder).is_relative_to(path) if package.endswith("...") else Path(folder) == path
