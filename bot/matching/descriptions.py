"""Tests whose names are sentences, as in RSpec, Jest, Mocha, Playwright and Ginkgo."""

import operator
import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, islice, takewhile

from bot.matching.names import is_file, parts_of
from bot.matching.thread_profile import Claim
from bot.matching.vocabulary import FILLER, FLAKE

MAX_WORDS = 60
MAX_GUESSES = 8
LONG_TITLE = 6
"""How many words tell a test apart without its suite, and without the start of its title."""

_ANNOUNCES = FILLER - {"a", "an", "error", "errors", "fails", "in", "is", "on", "timeout", "times", "when", "with"}
# src/Cart.test.tsx:40, ./spec/cart_spec.rb[1:2]
_PATH = re.compile(r"(?<![\w./\\-])(?=[\w/\\-]*+\.)[\w./\\-]++(?<=[a-z])(?::\d++|\[[\d:]++\])*+")
# [sig-storage], (4 ms), (retry #1), @slow, and the number that Minitest gives a spec: #test_0003_
_NO_PART_OF_IT = re.compile(
    r"\[[^\[\]]*+\]|\((?:[\d.]++ ?m?s|retry #\d+|FAILED - \d+)\)|(?<= )(?:[\d.]++ ?m?s$|@[\w-]++)|[#.]?\btest_\d{4}_"
)
# What follows a description in a person's words: (Cart adds an item) is flaky on Windows
_AFTER_IT = re.compile(
    r" [-–—] | \(|[\"”`]|'(?!\w)|(?<!\w)(?:(?:is|are) (?:\w+ )?(?:flak|fail|unstable|unreliable|broken|intermittent)"
    r"|(?:tests?|specs?) (?:is|fail|flak|times|on\b|in\b)|(?:tests?|specs?)$|fail(?:s|ed|ing|ure)|flak[ey]|times out"
    r"|intermittent|sometimes|occasional|random|(?:on|in) (?:ci|windows|linux|mac|firefox|webkit|safari|chrom))",
    re.IGNORECASE,
)


def split_description(text: str) -> tuple[list[str], tuple[str, ...]]:
    """Split a description into its words and the path of the test file that it names."""
    path: tuple[str, ...] = ()
    for written in _PATH.findall(text)[:MAX_GUESSES]:
        parts = parts_of(written.partition("[")[0])
        if is_file("".join(parts[-1:])) and re.search(r"test|spec|\.cy\.|e2e", written, re.IGNORECASE):
            path, text = tuple(parts), text.replace(written, " ")
    return re.findall(r"\w+", _NO_PART_OF_IT.sub(" ", text).lower())[-MAX_WORDS:], path


def guessed_descriptions(text: str, shortest: int) -> Iterator[Claim]:
    """A claim for each likely end of a description in a person's text, since nothing marks where it ends."""
    path = split_description(text)[1]
    for end in (*(found.start() for found in islice(_AFTER_IT.finditer(text), MAX_GUESSES)), len(text)):
        words = list(dropwhile(_ANNOUNCES.__contains__, split_description(text[:end])[0]))
        if len(words) >= shortest and not FLAKE.search(" ".join(words)):
            yield Claim("description", " ".join(words), path, certain=False)


def describes(claim: Claim, full: Sequence[str], own: int, surroundings: frozenset[str]) -> bool:
    """Whether the claim ends as the `full` description does, and puts no other suite before that.

    The last `own` words are the test's own title. Where the runner does not set that apart, they are all the words,
    and their end is enough only with the file.
    """
    claimed = claim.text.split()
    shared = sum(takewhile(bool, map(operator.eq, reversed(claimed), reversed(full))))
    before = set(claimed[: len(claimed) - shared]) - FILLER - surroundings
    if shared < max(1, min(own, LONG_TITLE)):
        return bool(claim.owners) and own == len(full) and shared == len(claimed) >= 3
    if before:
        # A person may put words of their own before a whole, long description, or leave out a suite.
        return not claim.certain and (shared == len(full) >= 4 or before <= set(full))
    return shared == len(full) or shared >= 4 or bool(claim.owners)
