"""Whether the folders, modules and classes written before a name are those of a test."""

from collections.abc import Sequence

from bot.matching.names import fold, is_class, is_file, words_of

_ANY_PROJECT = frozenset({"test", "tests", "src", "spec", "main", "pkg", "java", "cases", "crate", "mod", "lib"})


def telling(owners: Sequence[str]) -> list[str]:
    """Without those that any project has."""
    return [owner for owner in owners if fold(owner) not in _ANY_PROJECT]


def owners_agree(claimed: Sequence[str], actual: Sequence[str]) -> bool:
    """The nearest owner must be the same. The next must only be related, since modules get renamed."""
    # A Rust module's `tests` are its own, not those of the modules inside it.
    direct = len(claimed) > 1 and len(actual) > 1 and claimed[-1] == actual[-1] == "tests"
    claimed, actual = telling(claimed), telling(actual)
    if not claimed or not actual or claimed[-1] == f"test_{actual[-1]}":
        return True
    places = [index for index, owner in enumerate(actual) if same_owner(claimed[-1], owner, actual[-1])]
    if not places or (direct and places[-1] < len(actual) - 1):
        return False
    outer = actual[: places[-1]]
    return len(claimed) == 1 or not outer or any(_related(claimed[-2], owner) for owner in outer)


def same_owner(claimed: str, actual: str, nearest: str) -> bool:
    """`TestIo` may stand for `test_io.py`, but not for a test whose `nearest` owner is another class in it."""
    if is_class(claimed) and is_class(nearest) and not actual[0].isupper():
        return False
    return fold(claimed) == fold(actual) or claimed == f"{actual}_test"


def _related(one: str, other: str) -> bool:
    if is_file(one) or is_file(other):
        return fold(one) == fold(other)
    return set(words_of(one)) - _ANY_PROJECT == set(words_of(other)) - _ANY_PROJECT
