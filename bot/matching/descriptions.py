"""Tests whose names are sentences, as in RSpec, Jest, Mocha, Playwright and Ginkgo."""

import re
from collections.abc import Iterator, Sequence

from bot.matching.model import Claim
from bot.matching.names import is_file, parts_of
from bot.matching.vocabulary import FILLER

MAX_WORDS = 60

_PATH = re.compile(r"(?<![\w./\\-])[\w./\\-]++(?<=[a-z])(?::\d++|\[[\d:]++\])*+")
_ASIDE = re.compile(r"\[[^\[\]]*+\]|\((?:[\d.]++ ?m?s|retry #\d+|FAILED - \d+)\)|(?<= )[\d.]++ ?m?s$|(?<= )@[\w-]++")
_FAILED = re.compile(r"\s*+(?:\d++\) |rspec |[●✕✖✗✘×] |not ok \d++ |\[?FAIL\]? |\[Fail\] |\(fail\) )")
_QUOTED = re.compile(r"\"([^\"]++)\"|“([^“”]++)”|`([^`]++)`|(?<!\w)'(.{1,300}?)'(?!\w)")
_TITLE_GOES_ON = re.compile(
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

    return re.findall(r"\w+", _ASIDE.sub(" ", _PATH.sub(take_path, text)).lower())[-MAX_WORDS:], path


def description(text: str, *, certain: bool, shortest: int = 2) -> Iterator[Claim]:
    words, path = split_description(text)
    if len(words) >= shortest and not FILLER.issuperset(words):
        yield Claim("description", " ".join(words), path, certain=certain)


def failed_description(line: str) -> Iterator[Claim]:
    """From a runner's line such as `1) Cart adds an item` or `● Cart › adds an item`."""
    if found := _FAILED.match(line):
        yield from description(line[found.end() :], certain=True)


def descriptions_in_title(title: str) -> Iterator[Claim]:
    """Nothing marks where a description ends in a title, so each likely end gives a claim, shortest first."""
    ends = [found.start() for found in _TITLE_GOES_ON.finditer(title)]
    path = split_description(title)[1]
    for end in [*ends[:8], len(title)]:
        words = split_description(title[:end])[0]
        while len(words) > 2 and words[0] in FILLER:
            del words[0]
        for claim in description(" ".join(words), certain=False):
            yield Claim("description", claim.text, path, certain=False)


def descriptions_in_prose(line: str) -> Iterator[Claim]:
    """Quoted words, table cells, and lines that are no sentence."""
    pieces = [found[found.lastindex or 0] for found in _QUOTED.finditer(line)]
    if not pieces and not line.endswith((".", "?", "!", ":")):
        pieces = line.split("|")
    for piece in pieces:
        if " " in piece.strip():
            yield from description(piece, certain=False, shortest=3)


def describes(claimed: Sequence[str], full: Sequence[str], own: int, surroundings: frozenset[str]) -> bool:
    """Whether `claimed` ends with the test's `own` last words, and puts no other suite before them."""
    if not own or list(claimed[-own:]) != list(full[-own:]):
        return False
    if list(claimed[-len(full) :]) == list(full):
        return len(full) >= 4 or FILLER.union(surroundings).issuperset(claimed[: -len(full)])
    before = set(claimed[:-own]) - FILLER
    return before <= {*full, *surroundings} and (bool(before) or own >= 4)
