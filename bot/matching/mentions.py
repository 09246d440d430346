"""The tests that one post names as failing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bot.failures import read_text
from bot.failures.model import Reading
from bot.matching.descriptions import descriptions_in_prose, descriptions_in_title, failed_description
from bot.matching.error_texts import bare_errors
from bot.matching.model import Claim
from bot.matching.names import is_common, names_in
from bot.matching.posts import Post
from bot.matching.subjects import identify
from bot.matching.vocabulary import ANOTHER_TEST, FAILS, FILLER, MANY_TESTS, ONLY_THEN, PASSES, calls_flaky

MAX_LOGS = 20

_PASSED = re.compile(
    r"\b(?:PASS|PASSED|SKIP|SKIPPED|XFAIL|XPASS)\b|\[ *+OK *+\]|\.\.\. ?(?:ok|skipped|ignored)\b|^\s*+(?:ok\s|[✓✔√○↓])"
    r"|^\s*+(?:Passed|Skipped) |\. ++Passed|Failures: 0, Errors: 0"
)
_FAILED = re.compile(r"\b(?:FAIL|FAILED|FAILURE|panicked|crashed)\b|^\s*+(?:not ok|Failed|ERROR:?|Test:)\s|\. ERROR$")
_FRAME_OR_SOURCE = re.compile(
    r"\s*+(?:at [\w<$/.]\S*+(?: \(.*|\(.*| \[.*)?$|at \S+\(|File \"|\d++: ++\S|0x[\da-f]++|#\d++ |# \S++:\d++:in |from \S++:\d"
    r"|(?:async )?(?:def|func|fn|public|void|class|import) |\S++:\d++: in \w|\S++\.go:\d++ \+0x|created by "
    r"|[\w./-]++\(0x|(?:self\.)?\w++\(.*\)$(?<!Test\))|Shared Example Group)"
)
_CLAUSE_END = re.compile(r"[.;!?]\s|\b(?:but|while|whereas|although|though)\b|, and\b|, (?=only\b)")
_TAG = re.compile(r"\[([^\[\]]++)\]|\((\w++)\)|^([\w/-]++):")


@dataclass(frozen=True, slots=True)
class Mentions:
    claims: tuple[Claim, ...]
    errors: tuple[str, ...]
    readings: tuple[Reading, ...]


def mentions_in_title(title: str) -> list[Claim]:
    claims = list(_named_in_prose(title))
    groups = [claim for claim in claims if claim.kind in ("group", "line")]
    scope = [word for tag in _TAG.findall(title) for word in re.findall(r"\w+", "".join(tag).lower())]
    tags = tuple(word for word in scope if word not in FILLER and word.isalpha())
    for index, claim in enumerate(claims):
        if claim.kind == "name" and not claim.owners:
            in_group = claim.certain and len(groups) == 1
            claims[index] = replace(claim, owners=(groups[0].text,)) if in_group else replace(claim, tags=tags)
    tests = [claim for claim in claims if claim.kind == "name" and claim.certain]
    if len(tests) == 1 and not tests[0].detail and (tests[0].text[0].isupper() or MANY_TESTS.search(title)):
        # `TestProxy` may be a Go test or a Java class, `test_io` a function or a module.
        claims.append(replace(tests[0], kind="group", certain=False))
    return claims if tests else [*claims, *descriptions_in_title(title)]


def mentions_in_post(post: Post) -> Mentions:
    claims: list[Claim] = []
    errors: list[str] = []
    readings: list[Reading] = []
    for lines in post.logs[:MAX_LOGS]:
        readings.append(reading := read_text("\n".join(lines)))
        for failure in reading.failures:
            claims += identify(failure).as_claims()
        claims += _named_in_log(lines, understood=bool(reading.failures))
        errors += [failure.error for failure in reading.failures if failure.error] or bare_errors(lines)
    settled = _passed(post.prose)
    for line in post.prose:
        if not _PASSED.search(line) and not _FRAME_OR_SOURCE.match(line):
            named = _named_in_prose(line)
            claims += [claim for claim in named if _stands_out(claim) and claim.text not in settled]
            claims += list(failed_description(line)) or descriptions_in_prose(line)
    return Mentions(tuple(claims), tuple(errors), tuple(readings))


def is_frame(line: str) -> bool:
    return bool(_FRAME_OR_SOURCE.match(line))


def _stands_out(claim: Claim) -> bool:
    return claim.certain or bool(claim.owners) or not is_common(claim.text)


def _named_in_prose(line: str) -> Iterator[Claim]:
    for clause in _CLAUSE_END.split(ANOTHER_TEST.sub("", re.sub(r"(?<=[a-z]Test)\. (?=[a-z])", ".", line))):
        rest, passes = PASSES.subn("", clause)
        if not passes or ONLY_THEN.search(clause) or FAILS.search(rest) or calls_flaky(rest):
            yield from names_in(clause)


def _passed(lines: Sequence[str]) -> set[str]:
    """Names with a result line that says they passed, and none that says they failed."""
    passed = {claim.text for line in lines if _PASSED.search(line) for claim in names_in(line)}
    return passed and passed - {claim.text for line in lines if _FAILED.search(line) for claim in names_in(line)}


def _named_in_log(lines: Sequence[str], *, understood: bool) -> Iterator[Claim]:
    """Where a log marks failures, only those count. A scrap without marks counts for the tests that it shows."""
    shown = [line for line in lines if not _PASSED.search(line) and not is_frame(line)]
    marked = [claim for line in shown for claim in _marked(line, with_descriptions=not understood)]
    yield from marked
    if not marked and not understood:
        settled = _passed(lines)
        for line in shown:
            alone = len(line.split()) == 1
            for claim in names_in(line):
                if claim.kind == "name" and (claim.certain or alone) and claim.text not in settled:
                    yield claim


def _marked(line: str, *, with_descriptions: bool) -> Iterator[Claim]:
    if with_descriptions:
        yield from failed_description(line)
    if _FAILED.search(line):
        names = [claim for claim in names_in(line.partition(" panicked")[0]) if claim.kind == "name"]
        certain = [claim for claim in names if claim.certain]
        if certain or (names and " panicked" in line):
            yield replace((certain or names)[0], certain=True)
