"""The tests that a line of prose or a pasted log names as failing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from bot.matching.descriptions import descriptions_in_prose, failed_description
from bot.matching.error_texts import complains
from bot.matching.model import Claim, names_a_test
from bot.matching.names import MAX_NAME, is_common, names_in, respell, words_of
from bot.matching.vocabulary import ANOTHER_TEST, FILLER, LIKEWISE, ONLY_THEN, PASSES, own_words, speaks_of_failure

MAX_LOG_LINES = 2_000

_PASSED = re.compile(
    r"\b(?:PASS|PASSED|SKIP|SKIPPED|XFAIL|XPASS)\b|\[ *+OK *+\]|\.\.\. ?(?:ok|skipped|ignored)\b|^\s*+(?:ok\s|[✓✔√○↓])"
    r"|^\s*+(?:Passed|Skipped) |\. ++Passed|Failures: 0, Errors: 0"
)
_FAILED = re.compile(
    r"\b(?:FAIL|FAILED|FAILURE|panicked|crashed)\b|^\s*+(?:not ok|Failed|ERROR:?|Test:)\s|\. ERROR$"
    r"|--- (?:TRY \d++ )?STDERR:|^---- \S++ stdout"
)
_STARTED = re.compile(r"\[ RUN |=== RUN|^_{3,} ")
_FRAME_OR_SOURCE = re.compile(
    r"\s*+(?:at [\w<$/.]\S*+(?: ?[(\[].*)?$|at \S+\(|File \"|\d++: ++\S|0x[\da-f]++|#\d++ |# [^\s:]++:\d++:in "
    r"|from [^\s:]++:\d|(?:async )?(?:def|func|fn|public|void|class|import) |[^\s:]++:\d++: in \w|[^\s:]++:\d++ \+0x"
    r"|created by |[\w./-]++\(0x|Shared Example Group)"
)
_SPEC_FRAME = re.compile(r"\s*+# (\S+_spec\.rb:\d+):in ")
_TEST_FRAME = re.compile(r"\s*+at (?:[\w./]+(?:Tests?|IT)\.\w++\(|.*/test-[\w-]++\.[cm]?js:)")
_CALL_OR_TEMPORARY = re.compile(r"(?<![\w:.])[\w:.]++\(|/tmp/\S++")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!Test\.)\s")
_CLAUSE_END = re.compile(r"(?<!Test)[.;!?]\s|\b(?:but|while|whereas|although|though)\b|, and\b|, (?=only\b)")


class Mention(NamedTuple):
    claim: Claim
    is_aside: bool = False
    """The test is named, but not said to fail."""


def is_frame(line: str) -> bool:
    return bool(_FRAME_OR_SOURCE.match(line))


def said_in(line: str) -> list[Mention]:
    if _PASSED.search(line) or is_frame(line):
        return []
    said: list[Mention] = []
    for sentence in _SENTENCE_END.split(line):
        if named := list(filter(stands_out, named_in_prose(sentence))):
            is_aside = _is_aside(sentence, named[0])
            said += [Mention(claim, is_aside) for claim in named]
    if not any(names_a_test(claim) for claim, _ in said):
        said += map(Mention, descriptions_in_prose(line))
    if re.fullmatch(r"`[^`]+`", line):
        said += map(Mention, verbatim(line.strip("`")))
    return said


def _is_aside(line: str, first: Claim) -> bool:
    """A sentence, as opposed to a list's entry, which is short or starts with the name."""
    words = line.split()
    is_entry = len(words) < 6 or line.startswith("|") or first.text in " ".join(words[:3])
    return not (is_entry or speaks_of_failure(line) or LIKEWISE.search(ANOTHER_TEST.sub("", line)))


def verbatim(text: str) -> list[Claim]:
    """An id of no known shape still matches when it is copied whole."""
    is_nested = bool(re.search(r" [>›] ", text))
    if len(text) > MAX_NAME or (" " in text and not is_nested) or FILLER.issuperset(words_of(text)):
        return []
    known = not (is_nested or text.startswith("//")) and any(claim.certain for claim in names_in(text))
    return [] if known else [Claim("id", text, certain=False)]


def stands_out(claim: Claim) -> bool:
    """Below the title, a name that does not look like a test's must be long or qualified, and no constant or error."""
    vague = is_common(claim.text) and not claim.owners
    return claim.certain or not (vague or claim.text.isupper() or claim.text.endswith(("Error", "Exception")))


def named_in_prose(line: str) -> Iterator[Claim]:
    for clause in _CLAUSE_END.split(ANOTHER_TEST.sub("", line)):
        rest, passes = PASSES.subn("", own_words(clause))
        if not passes or ONLY_THEN.search(clause) or speaks_of_failure(rest):
            yield from names_in(clause)


def named_in_log(lines: Sequence[str], *, understood: bool) -> list[Mention]:
    """Where a log marks failures, only those count. Else the tests that started and did not pass; else any."""
    shown = [line for line in lines[:MAX_LOG_LINES] if not _PASSED.search(line) and not is_frame(line)]
    marked = [claim for line in shown if _FAILED.search(line) for claim in _first_test(line)]
    if understood or (marked := marked + [claim for line in shown for claim in failed_description(line)]):
        return [Mention(claim) for claim in marked]
    found = (
        [Mention(claim) for line in shown if _STARTED.search(line) for claim in _first_test(line)]
        or [mention for line in shown for mention in _any_test(line)]
        or _test_in_trace([line for line in lines[:MAX_LOG_LINES] if is_frame(line)])
    )
    passed = {claim.text for line in lines if found and _PASSED.search(line) for claim in names_in(line)}
    return [mention for mention in found if mention.claim.text not in passed]


def _test_in_trace(frames: Sequence[str]) -> list[Mention]:
    """A bare stack trace tells its test: RSpec's by the line, and others by the outermost frame that is a test's."""
    if place := next((found[1] for line in frames if (found := _SPEC_FRAME.match(line))), ""):
        return [Mention(claim) for claim in names_in(place)]
    called = (claim for line in reversed(frames) if _TEST_FRAME.match(line) for claim in names_in(line))
    return [Mention(replace(claim, certain=False), is_aside=True) for claim in islice(filter(names_a_test, called), 1)]


def _first_test(line: str) -> Iterator[Claim]:
    before, panicked, _ = line.partition(" panicked")
    names = (claim for claim in names_in(before) if claim.kind == "name" and (claim.certain or panicked))
    yield from (replace(claim, certain=True) for claim in islice(names, 1))


def _any_test(line: str) -> Iterator[Mention]:
    alone = len(line.split()) == 1
    for claim in names_in(_CALL_OR_TEMPORARY.sub(" ", respell(line))):
        if (claim.kind == "name" and claim.certain) or (alone and stands_out(claim) and claim.kind != "line"):
            yield Mention(claim, _is_aside(line, claim) and not complains(line))
