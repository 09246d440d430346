"""Tests whose names are sentences, as in RSpec, Jest, Mocha, Playwright and Ginkgo."""

import operator
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, takewhile

from bot.matching.model import Claim
from bot.matching.names import SPEC_NUMBER, is_file, parts_of
from bot.matching.vocabulary import FILLER, FLAKE

MAX_WORDS = 60
MAX_GUESSES = 8
LONG = 6
"""So many words tell a test apart without its suite, and without the start of its title."""

_ANNOUNCES = FILLER - {"a", "an", "error", "errors", "fails", "in", "is", "on", "timeout", "times", "when", "with"}
_PATH = re.compile(r"(?<![\w./\\-])(?=[\w/\\-]*+\.)[\w./\\-]++(?<=[a-z])(?::\d++|\[[\d:]++\])*+")
_ASIDE = re.compile(r"\[[^\[\]]*+\]|\((?:[\d.]++ ?m?s|retry #\d+|FAILED - \d+)\)|(?<= )[\d.]++ ?m?s$|(?<= )@[\w-]++")
_FAILED = re.compile(r"\s*+(?:\d++\) |rspec |[●✕✖✗✘×] |not ok \d++ |\[?FAIL\]? |\[Fail\] |\(fail\) )")
_EXAMPLE = re.compile(r"(?<![\w./-])[\w./-]++(?<=_spec\.rb)(?::\d++|\[[\d:]++\])'? # [^`|]++")
_CHAT = re.compile(r"\s*+(?:I|We|You|It|They|This|That|These|Those|There|Please|Maybe|Probably|Thanks)\b")
_QUOTED = re.compile(r"\"([^\"]++)\"|“([^“”]++)”|`([^`]++)`|(?<!\w)'(.{1,300}?)'(?!\w)")
_GOES_ON = re.compile(
    r" [-–—] | \(|[\"”`]|'(?!\w)|(?<!\w)(?:(?:is|are) (?:\w+ )?(?:flak|fail|unstable|unreliable|broken|intermittent)"
    r"|(?:tests?|specs?) (?:is|fail|flak|times|on\b|in\b)|(?:tests?|specs?)$|fail(?:s|ed|ing|ure)|flak[ey]|times out"
    r"|intermittent|sometimes|occasional|random|(?:on|in) (?:ci|windows|linux|mac|firefox|webkit|safari|chrom))",
    re.IGNORECASE,
)


def split_description(text: str) -> tuple[list[str], tuple[str, ...]]:
    """Its words, and the path of the file named among them."""
    path: tuple[str, ...] = ()

    def take_path(found: re.Match[str]) -> str:
        nonlocal path
        parts = parts_of(found[0].partition("[")[0])
        if parts and is_file(parts[-1]) and re.search(r"test|spec|\.cy\.|e2e", found[0], re.IGNORECASE):
            path = path or tuple(parts)
            return " "
        return found[0]

    text = SPEC_NUMBER.sub(" ", text)
    return re.findall(r"\w+", _ASIDE.sub(" ", _PATH.sub(take_path, text)).lower())[-MAX_WORDS:], path


def description(text: str, *, certain: bool, shortest: int = 2) -> Iterator[Claim]:
    words, path = split_description(text)
    if len(words) >= shortest and not FILLER.issuperset(words):
        yield Claim("description", " ".join(words), path, certain=certain)


def failed_description(line: str) -> Iterator[Claim]:
    """From a runner's line such as `1) Cart adds an item` or `● Cart › adds an item`."""
    if (found := _FAILED.match(line)) and " " in (text := line[found.end() :].strip()):
        yield from description(text, certain=True)


def descriptions_in_title(title: str) -> Iterator[Claim]:
    yield from _guesses(title, [*_ends(title), len(title)], shortest=2)
    for quoted in quoted_spans(title):
        yield from description(quoted, certain=False, shortest=LONG)


def descriptions_in_prose(line: str) -> Iterator[Claim]:
    """Quoted words, table cells, lines that are no sentence, and what a sentence says is flaky."""
    if found := _EXAMPLE.search(line):
        yield from description(found[0], certain=True)
        return
    spans = quoted_spans(line)
    path = split_description(line)[1] if spans else ()
    for quoted in spans:
        yield from (replace(claim, owners=path) for claim in description(quoted, certain=False, shortest=3))
    for cell in line.split("|")[:MAX_GUESSES]:
        if cell.count(" ") > 1 and not _CHAT.match(cell):
            is_sentence = cell.endswith((".", "?", "!", ":"))
            yield from _guesses(cell, _ends(cell) + ([] if is_sentence else [len(cell)]), shortest=3)


def describes(claim: Claim, full: Sequence[str], own: int, surroundings: frozenset[str]) -> bool:
    """Whether the claim ends as the `full` description does, and puts no other suite before that.

    The last `own` words are the test's own title; where the runner does not set it apart, they are all of them,
    and their end is enough only with the file.
    """
    claimed = claim.text.split()
    shared = sum(1 for _ in takewhile(bool, map(operator.eq, reversed(claimed), reversed(full))))
    before = set(claimed[: len(claimed) - shared]) - FILLER - surroundings
    if claim.owners and own == len(full) and shared == len(claimed) >= 3:
        return True
    if not shared or shared < min(own, LONG):
        return False
    if shared == len(full):
        return not before or (shared >= 4 and not claim.certain)
    if before and (claim.certain or shared < own or not before <= set(full)):
        return False
    return shared >= 4 or shared > own or bool(before) or bool(claim.owners)


def quoted_spans(text: str) -> list[str]:
    spans = (found[found.lastindex or 0] for found in _QUOTED.finditer(text))
    return [span for span in spans if " " in span.strip()][:MAX_GUESSES]


def _ends(text: str) -> list[int]:
    return [found.start() for found in islice(_GOES_ON.finditer(text), MAX_GUESSES)]


def _guesses(text: str, ends: Sequence[int], shortest: int) -> Iterator[Claim]:
    """Nothing marks where a description ends in a person's text, so each likely end gives a claim."""
    path = split_description(text)[1] if ends else ()
    for end in ends:
        words = split_description(text[:end])[0]
        opening = next((index for index, word in enumerate(words) if word not in _ANNOUNCES), len(words))
        words = words[opening:]
        if len(words) >= shortest and not FILLER.issuperset(words) and not FLAKE.search(" ".join(words)):
            yield Claim("description", " ".join(words), path, certain=False)
