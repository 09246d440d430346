"""Which tests an output shows to have passed or been skipped, in a form that is small to store and quick to ask."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar, get_args

from bot.failures.lazy_regex import regex

if TYPE_CHECKING:
    from bot.failures.model import Cause, Failure

Result = Literal["passed", "ran", "skipped", "failed"]
Sighting = Literal["passed", "ran", "skipped", "absent", "unknown"]
"""What an output says of a test. Of one that it names as failed, the roster says `unknown`.

`passed`: that very test passed, or its whole class or file did with none skipped. `ran`: its class, file or package ran
to its end, but the test may have been skipped. `absent`: the output lists all that its runner ran, and not this test.
"""

Key = TypeVar("Key")

_REPORTS = ("junit", "testng", "trx", "nunit", "xunit", "jenkins", "ctrf", "allure", "report")
_DIGEST_BYTES = 6  # small enough for any reader of JSON, and a wrong answer comes once in five billion questions
# (shop.CartTest) after a method's name
_OWNER = regex(r" ?\(([\w.$]+)\)")
# [webkit] › or |browser|
_PROJECT = regex(r"\[[^\]]*\](?= › )|\|[^|]*\|(?= )")
# tests/test_cart.py::, src/cart.test.ts >
_FILE = regex(r"(.+?\.\w+)(?:::| [>›] )")


@dataclass(frozen=True, slots=True)
class Roster:
    """The tests, classes, files and packages that an output names, as sorted digests, which give no log text away.

    Runs with the same results have equal rosters. Rosters are stored, so a change to a key's text loses their passes.
    """

    passed: tuple[int, ...] = ()
    skipped: tuple[int, ...] = ()
    ran: tuple[int, ...] = ()
    failed: tuple[int, ...] = ()
    listed_in_full: tuple[str, ...] = ()
    """The runners of which every test that passed is named here, by itself or by its class, file or package."""
    repeats: tuple[tuple[int, int], ...] = ()
    """Each family that `samehere test` repeated, and how often in a row it passed."""

    def repeats_of(self, failure: "Failure") -> int:
        return dict(self.repeats).get(_digest("repeats", failure.family), 0)

    def sighting_of(self, failure: "Failure | Cause") -> Sighting:
        """What this output says of a test that has failed somewhere.

        An error outside any test has `passed` where its class, file, package or module ran to its end without one.
        """
        from bot.failures.model import Cause  # which imports this module

        if isinstance(failure, Cause):
            return "passed" if _holds(self.passed, _digest("scope", failure.scope)) else "unknown"
        question = _question(failure.runner, failure.scope, failure.family, failure.name, failure.test)
        for digest, can_show_pass in question.digests:
            if _holds(self.failed, digest):
                return "unknown"
            if _holds(self.passed, digest):
                return "passed" if can_show_pass else "ran"
            if _holds(self.ran, digest):
                return "ran"
            if _holds(self.skipped, digest):
                return "skipped"
        return "absent" if question.is_whole_id and failure.runner in self.listed_in_full else "unknown"


class RosterDraft:
    """A roster while it is being put together."""

    def __init__(self, names_of_failed: Iterable[str] = ()) -> None:
        self.listed_in_full: set[str] = set()
        self.namesakes: dict[str, set[tuple[str, str]]] = {name: set() for name in names_of_failed}
        """The family and scope of each test that was added under one of these names."""
        self._results: dict[int, Result] = {}
        self._repeats: dict[int, int] = {}

    def add_test(self, scope: str, family: str, name: str, test: str, result: Result) -> None:
        if name in self.namesakes:
            self.namesakes[name].add((family, scope))
        parameters = _parameters(family, name, test)
        note_result(self._results, _digest("test", scope, family, parameters), result)
        if parameters:
            note_result(self._results, _digest("family", scope, family), "skipped" if result == "skipped" else "ran")

    def add_group(self, scope: str, group: str, result: Result) -> None:
        """Note the result of a whole class, file or package, by the name that its tests' families start with."""
        note_result(self._results, _digest("group", scope, group), result)

    def add_scope(self, scope: str) -> None:
        """Note that this class, file, package or module ran to its end, by the name that an error would give it."""
        note_result(self._results, _digest("scope", scope), "passed")

    def add_repeats(self, family: str, count: int) -> None:
        self._repeats[_digest("repeats", family)] = count

    def add_case(self, case: str, result: Result) -> None:
        """Note a case by its report's own id. It may take a failure's stack to tell the runner and the family."""
        note_result(self._results, _digest("case", case), result)

    def skips(self, failure: "Failure") -> bool:
        """Whether this very test was skipped, and never passed."""
        parameters = _parameters(failure.family, failure.name, failure.test)
        return self._results.get(_digest("test", failure.scope, failure.family, parameters)) == "skipped"

    def add_roster(self, roster: Roster) -> None:
        self._repeats.update(roster.repeats)
        for result in get_args(Result):
            for digest in getattr(roster, result):
                note_result(self._results, digest, result)

    def finish(self, failures: Iterable["Failure"], errors: Iterable["Cause"]) -> Roster:
        """The roster, in which these tests and errors have not passed, whatever their class or a namesake did."""
        if not (self._results or self.listed_in_full or self._repeats):
            return Roster()
        for failure in failures:
            self.add_test(failure.scope, failure.family, failure.name, failure.test, "failed")
            if failure.runner in _REPORTS:
                self.add_case(failure.test, "failed")
        for error in errors:
            note_result(self._results, _digest("scope", error.scope), "failed")
        passed, ran, skipped, failed = (
            tuple(sorted(digest for digest, result in self._results.items() if result == wanted))
            for wanted in get_args(Result)
        )
        repeats = tuple(sorted(self._repeats.items()))
        return Roster(passed, skipped, ran, failed, tuple(sorted(self.listed_in_full)), repeats)


def note_result(results: dict[Key, Result], key: Key, result: Result) -> None:
    """Record a result. Where two results of one name differ, a failure stands, and else it only `ran`."""
    if (known := results.setdefault(key, result)) != result:
        results[key] = "failed" if "failed" in (known, result) else "ran"


def joined(rosters: Iterable[Roster], failures: Iterable["Failure"], errors: Iterable["Cause"]) -> Roster:
    """One roster of several outputs. A runner is listed in full only if no output may hold more of its tests."""
    parts, draft = list(rosters), RosterDraft()
    for roster in parts:
        draft.add_roster(roster)
    if parts:
        draft.listed_in_full = set.intersection(*(set(roster.listed_in_full) for roster in parts))
    return draft.finish(failures, errors)


class _Question(NamedTuple):
    digests: tuple[tuple[int, bool], ...]
    """What to look for, the most exact first, and whether its pass is this test's."""
    is_whole_id: bool
    """Whether the id is as complete as those in a list of passes, so that the test would be found there."""


@lru_cache(maxsize=8192)  # One failure is looked up in the rosters of many jobs.
def _question(runner: str, scope: str, family: str, name: str, test: str) -> _Question:
    parameters = _parameters(family, name, test)
    digests = [(_digest("case", test), True)] if runner in _REPORTS else []
    for place in dict.fromkeys([scope, _scope_of_passes(runner, scope)]):
        digests += [(_digest("test", place, family, parameters), True), (_digest("family", place, family), False)]
        if parameters:
            digests.append((_digest("test", place, family, ""), False))
    digests += [(_digest("group", scope, group), is_own) for group, is_own in _groups(runner, scope, family)]
    lacks_file = (runner == "pytest" and "::" not in family) or (runner in ("jest", "rspec", "cargo") and not scope)
    return _Question(tuple(digests), not (lacks_file or "[redacted]" in family or family.endswith("…")))


def _scope_of_passes(runner: str, scope: str) -> str:
    """The scope under which this runner lists a pass. Some say less of a pass: no file, and in Cargo no package."""
    if runner == "cargo":
        return scope.rpartition("::")[2]
    return "" if runner in ("rspec", "unittest") else scope


def _groups(runner: str, scope: str, family: str) -> Iterator[tuple[str, bool]]:
    """The names that the test's class, file or package may have, and whether that is its own or one around it."""
    if runner == "jest":
        yield "", True  # A Jest test's file is its scope.
    elif file := _FILE.match(family):
        yield file[1], True
    else:
        owner = family.rpartition(".")[0]
        yield family, True  # A class can fail as a whole.
        if owner or runner == "go":
            yield owner or ".", True
        if "$" in owner:
            yield owner.partition("$")[0], False


def _parameters(family: str, name: str, test: str) -> str:
    """The part of an id that tells a test from others of its family, in one spelling for its log and its report."""
    if test == family:
        return ""
    if family in test:
        rest = test.partition(family)[2]
    else:
        rest = test.removeprefix(name) if test.startswith(name) else test.rpartition(name)[2]
    # What follows a class in brackets is one of unittest's subtests, and those run only together.
    if rest.startswith(")"):
        rest = ""
    elif (owner := _OWNER.search(rest)) and owner[1] in family:
        rest = rest[: owner.start()]
    project = _PROJECT.match(test)
    return f"{project[0]}{rest}" if project else rest


def _digest(*parts: str) -> int:
    return int.from_bytes(blake2b("\0".join(parts).encode(errors="replace"), digest_size=_DIGEST_BYTES).digest())


def _holds(digests: tuple[int, ...], digest: int) -> bool:
    index = bisect_left(digests, digest)
    return index < len(digests) and digests[index] == digest
