"""A failed test taken apart into the pieces that a thread can name, and whether a claim fits them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from bot.failures.model import Failure
from bot.matching import names
from bot.matching.descriptions import describes, split_description
from bot.matching.names import MAX_NAME, fold, is_class, is_file, parts_of, specific_owners, stem, words_of
from bot.matching.thread_profile import Claim

# [run-pass] run-pass/drop.rs
_MODE_BEFORE_A_FILE = re.compile(r"^\[[\w -]+\] (?=\S+\.\w+$)")
# The runners for which a whole program is one test
_PROGRAM_RUNNERS = frozenset({"automake", "bazel", "ctest", "meson"})


@dataclass(frozen=True, slots=True)
class FailedTest:
    failure: Failure
    path: tuple[str, ...]
    """The path of its file."""
    lines: tuple[str, ...]
    """Where in that file it starts, and where it failed."""
    owners: tuple[str, ...] = ()
    name: str = ""
    """The test's identifier. Empty if its name is a sentence."""
    case: str = ""
    """Its parameters or subtest."""
    words: tuple[str, ...] = ()
    """The sentence, suites first, if the name is one or was made from one."""
    own_words: int = 0
    """How many of the last words are the test's own title."""

    @property
    def has_many_checks(self) -> bool:
        """Whether the test is a whole script or program, whose one name stands for many ways to fail."""
        return self._is_script or self.failure.runner in _PROGRAM_RUNNERS

    @property
    def _is_script(self) -> bool:
        return names.is_script(self.failure.family.rpartition("/")[2])

    @property
    def groups(self) -> list[tuple[str, tuple[str, ...]]]:
        """The test's class, module and file, each with its own owners."""
        owners = tuple(specific_owners(self.owners))
        found = [(owners[index], owners[:index]) for index in range(len(owners))[-2:]]
        if names.is_suite(self.name) or self.has_many_checks or self.failure.family.startswith("//"):
            found.append((self.name, owners))
        return [*found, (self.path[-1], self.path[:-1])] if self.path else found

    @property
    def surroundings(self) -> frozenset[str]:
        parts = (*self.owners, *self.path)
        return frozenset({*(word for part in parts for word in words_of(part)), *map(fold, parts)})

    def as_claims(self) -> Iterator[Claim]:
        """The claims that an issue makes by showing this test's failure."""
        if self.path and self.failure.family.endswith(tuple(f":{line}" for line in self.lines)):
            yield Claim("id", self.failure.family)  # An example without a description: ./cart_spec.rb:7
        elif self.name:
            is_in_suite = any(is_class(owner) or owner.endswith("_tests") for owner in self.owners)
            is_suite = names.is_suite(self.name) and not (is_in_suite or self._is_script)
            yield Claim("group" if is_suite else "name", self.name, self.owners, self.case)
        elif self.words:
            yield Claim("description", " ".join(self.words), self.path)


@lru_cache(1024)  # Each job that ends has all of its pull request's failures matched again.
def identify(failure: Failure) -> FailedTest:
    """Take a failed test's id apart into its file, its classes and modules, and its name or description."""
    family, name = (_MODE_BEFORE_A_FILE.sub("", text[-MAX_NAME:]) for text in (failure.family, failure.name))
    words, path = split_description(family)
    scope, file = tuple(parts_of(failure.scope)), tuple(parts_of(failure.file or ""))
    if scope and is_file(scope[-1]):
        scope, file = (), scope
    # The id's path starts where the runner ran, and the file's at the repository's root.
    path = file if len(file) > len(path) and paths_agree(file, path) else path
    # cart_spec.rb:7
    lines = re.findall(rf"\b{re.escape(path[-1])}:(\d+)", f"{failure.test} {failure.excerpt}")[:8] if path else []
    test = FailedTest(failure, path, tuple(lines))
    # A title of one plain word is a sentence only with its suite before it.
    if " " in name or (name.isalpha() and name.islower() and family.endswith(f" {name}")):
        return replace(test, words=tuple(words), own_words=min(len(split_description(name)[0]), len(words)))
    # GoogleTest puts the name of a set of parameters first: Sizes/RingTest.Wraps
    parts = parts_of(re.sub(r"^[A-Z]\w*/(?=[A-Z]\w*\.)", "", names.respell(family)))
    name = stem((parts_of(name) or [name])[-1])
    owners, case = tuple(parts[:-1]), failure.test[-MAX_NAME:].split(name or " ")[-1]
    # A testify suite's methods run as subtests, and people know them by their own names.
    if method := re.fullmatch(r"/(Test[A-Z_]\w*)(.*)", case):
        owners, name, case = (*owners, name), method[1], method[2]
    # Without its summary, pytest gives the module only in the traceback, and cargo the binary only in the panic.
    if (own := _own_file(path)) and own[-1].endswith((".py", ".rs")) and all(map(is_class, owners)):
        scope, owners = (), (*path, *owners)
    # Rails turns `test "adds an item"` into `test_adds_an_item`.
    title = name.lower().split("_")[1:] if "#test_" in family else []
    words = [*map(str.lower, owners), *title] if title else []
    return replace(test, owners=(*scope, *owners), name=name, case=case, words=tuple(words), own_words=len(title))


def family_claim(test: FailedTest) -> Claim:
    """The claim of exactly this test. Without a scope, its file tells a bare name or a sentence from namesakes."""
    family, file = test.failure.family[-MAX_NAME:], _own_file(test.path)
    is_open = file and file[-1] not in family and test.name in ("", family)
    return Claim("family", family, file if is_open else (), test.failure.scope)


def fits_test(claim: Claim, test: FailedTest) -> bool:
    """Whether a claim names this test, or a class or file that holds it."""
    match claim.kind:
        case _ if claim.twins_only:
            return False
        case "family" if claim.detail and test.failure.scope:
            return claim.detail == test.failure.scope and _same_family(claim.text, test)
        case "family":
            return paths_agree(claim.owners, _own_file(test.path)) and _same_family(claim.text, test)
        case "id":
            return claim.text in (test.failure.test, test.failure.family)
        case "name":
            return claim.text == test.name and _is_placed_right(claim, test)
        case "script":
            return test.has_many_checks and fold(claim.text) == fold(test.name)
        case "prefix":
            return test.name.startswith(claim.text) and _is_placed_right(claim, test)
        case "description":
            same_file = paths_agree(claim.owners, test.path)
            return same_file and describes(claim, test.words, test.own_words, test.surroundings)
        case "line":
            return claim.detail in test.lines and paths_agree((*claim.owners, claim.text), test.path)
        case "group" if is_file(claim.text) and test.path:
            return paths_agree((*claim.owners, claim.text), test.path)
        case "group":
            # Go has no classes, and `main_test` there is neither a package's tests nor `main_test.go`.
            groups = [] if test.name.startswith("Test") and claim.text.endswith("_test") else test.groups
            return _tags_agree(claim, test) and any(
                _same_owner(claim.text, group, "".join(test.owners[-1:])) and owners_agree(claim.owners, owners)
                for group, owners in groups
            )
        case _:
            return False


def owners_agree(claimed: Sequence[str], actual: Sequence[str]) -> bool:
    """Whether the classes and modules that a person wrote before a name can be the test's.

    The nearest must be the same, and the next must be among the outer ones. People leave out the rest.
    """
    # A Rust module's `tests` are its own, not those of the modules inside it.
    is_direct = "".join(claimed[-1:]) == "".join(actual[-1:]) == "tests"
    claimed, actual = specific_owners(claimed), specific_owners(actual)
    if not claimed or not actual:
        return True
    places = [index for index, owner in enumerate(actual) if _same_owner(claimed[-1], owner, actual[-1])]
    if not places or (is_direct and places[-1] < len(actual) - 1):
        return False
    return len(claimed) == 1 or places[-1] == 0 or _is_among(claimed[-2], actual[: places[-1]])


def family_words(family: str) -> list[str]:
    """The words of a family, without separators or a file before a sentence, which differ between log and report."""
    # cart.test.js > Cart > adds, tests/test_cart.py::test_adds
    text = re.sub(r"^\S+[._](?:test|spec|cy)\.\w+ | > |\.py::", " ", names.respell(family[-MAX_NAME:]))
    return re.findall(r"[^\s/:#.\\$()›]+", text)


def _same_family(claimed: str, test: FailedTest) -> bool:
    """Whether two families are one. A class may lack its package, and a Go package its module's address."""
    shorter, longer = sorted((claimed, test.failure.family), key=lambda family: len(family_words(family)))
    end, whole = family_words(shorter), family_words(longer)
    # org.acme.BrokerTest, example.org/acme/wal
    may_be_cut = len(end) > 1 and re.match(r"[\w/]+[.:]" if end[0][0].isupper() else r"[a-z][\w-]*\.[\w.-]+/", longer)
    same_file = paths_agree(split_description(claimed)[1], _own_file(test.path))
    return same_file and end == (whole[-len(end) :] if may_be_cut else whole)


def _own_file(path: tuple[str, ...]) -> tuple[str, ...]:
    """The path if it is surely the test's own file, else empty. The file that Go shows may be a helper's."""
    # tests/tcp.rs
    is_cargo_test = re.fullmatch(r"tests/(?!common|util|support|helper)\w+\.rs", "/".join(path[-2:]))
    return path if is_cargo_test or (path and names.is_test_file(path[-1]) and path[-1][-3:] != ".go") else ()


def paths_agree(one: Sequence[str], other: Sequence[str]) -> bool:
    """Whether one path ends with the other."""
    return all(mine == theirs for mine, theirs in zip(reversed(one), reversed(other), strict=False))


def _is_placed_right(claim: Claim, test: FailedTest) -> bool:
    files = [index + 1 for index, owner in enumerate(claim.owners) if is_file(owner)]
    path = claim.owners[: files[0]] if files else ()
    if path and path[-1].endswith(".go"):
        return owners_agree(path[:-1], test.owners)  # The file that Go shows may be a helper's.
    if path and test.path:
        # `test_a.py::test_x` is not `test_a.py::TestB::test_x`.
        same_class = claim.owners[len(path) :] == tuple(filter(is_class, test.owners)) or path[-1][-3:] != ".py"
        return same_class and paths_agree(path, test.path)
    # Where the crate is known, `store::wal::index::x` is not `net::wal::index::x`.
    if test.failure.scope and 2 < len(claim.owners) <= len(test.owners) and not _is_among(claim.owners[0], test.owners):
        return False
    return owners_agree(claim.owners, test.owners) and _tags_agree(claim, test)


def _tags_agree(claim: Claim, test: FailedTest) -> bool:
    """Whether a title's tag is in the test's path or classes: "[scala] test_sum" is not Python's `test_sum`."""
    around = test.surroundings if claim.tags and specific_owners(test.owners) else ()
    return not around or any(tag.endswith(word) for tag in claim.tags for word in around)


def _same_owner(claimed: str, actual: str, nearest: str) -> bool:
    """Whether two names mean one class or module. `TestIo` may mean `test_io.py`, unless another class is `nearest`."""
    if is_class(claimed) and is_class(nearest) and not actual[0].isupper():
        return False
    return fold(claimed) == fold(actual) or claimed == f"{actual}_test"


def _is_among(claimed: str, owners: Sequence[str]) -> bool:
    """Whether a module is among these, in its telling words: `store_cases` is taken for `store`."""
    return specific_owners(words_of(stem(claimed))) in [specific_owners(words_of(stem(owner))) for owner in owners]
