"""The words of a search on the dashboard, and how each is looked for in a column or in a text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from bot.store.rows import Condition

MOST_WORDS = 20
# 17 or #17
_NUMBER = re.compile(r"#?([1-9][0-9]{0,8})")
# The place before the # in acme/widgets#17
_BEFORE_A_NUMBER = re.compile(r"(?=#[1-9][0-9]*(?!\S))")
# Runners differ in what stands between the parts of an id: tests/net.py::Upload::test_a, tests.net.Upload#test_a
_SEPARATOR = r"(?:\.py)?\W+"


@dataclass(frozen=True, slots=True)
class Word:
    parts: tuple[str, ...]
    """The text to find, in any case and with any punctuation between the parts."""
    number: int | None = None
    """The issue or pull request that the word may stand for."""

    def is_in(self, text: str) -> bool:
        return re.search(self._pattern, text) is not None

    def is_all_of(self, text: str) -> bool:
        return re.fullmatch(self._pattern, text) is not None

    def in_column(self, column: sa.ColumnElement[Any]) -> Condition:
        """LIKE is fast, so it goes first. It knows only the cases of ASCII, and no punctuation."""
        longest = max((part for part in self.parts if part.isascii()), key=len, default="")
        has_longest = column.icontains(longest, autoescape=True)
        is_plain = self.parts == (longest,) and not longest.startswith("#")
        return has_longest if is_plain else has_longest & column.regexp_match(self._pattern)

    def is_number_in(self, column: sa.ColumnElement[Any]) -> Condition:
        return sa.false() if self.number is None else column == self.number

    @property
    def _pattern(self) -> str:
        pattern = _SEPARATOR.join("".join(map(_in_any_case, part)) for part in self.parts)
        return f"{pattern}(?![0-9])" if self.parts[0].startswith("#") else pattern  # #17 is not found in #170


def words_of(text: str) -> list[Word]:
    """The longest words of a search. Bare punctuation, as in `cart > adds`, counts only if there is nothing else."""
    written = sorted(dict.fromkeys(_BEFORE_A_NUMBER.sub(" ", text).split()), key=len, reverse=True)
    words = [_word(word) for word in written if re.search(r"\w", word)] or [Word((word,)) for word in written]
    return words[:MOST_WORDS]


def every(words: Sequence[Word], is_found: Callable[[Word], Condition]) -> Condition:
    """The condition that all words are found. An empty search finds everything."""
    return sa.and_(sa.true(), *map(is_found, words))


def has_every(words: Sequence[Word], text: str, number: int | None = None) -> bool:
    return all(word.is_in(text) or (number is not None and word.number == number) for word in words)


def _word(written: str) -> Word:
    if number := _NUMBER.fullmatch(written):
        return Word((written,), int(number[1]))
    return Word(tuple(part for part in re.split(_SEPARATOR, written) if part))


def _in_any_case(character: str) -> str:
    return f"(?:{'|'.join(map(re.escape, sorted({character, character.lower(), character.upper()})))})"
