"""The tests that one post names as failing."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, repeat

from bot.failures import Reading, read_text
from bot.matching.descriptions import descriptions_in_prose, descriptions_in_title, failed_description
from bot.matching.error_texts import bare_errors, complains
from bot.matching.model import Claim, Place, Remark
from bot.matching.names import MAX_NAME, is_class, is_common, names_in, respell, words_of
from bot.matching.posts import Post, read_post
from bot.matching.subjects import identify
from bot.matching.vocabulary import (
    ANOTHER_TEST,
    FILLER,
    LIKEWISE,
    ONLY_THEN,
    PASSES,
    SEVERAL_TESTS,
    own_words,
    speaks_of_failure,
)

MAX_LOGS = 20
MAX_LOG_LINES = 2_000
MAX_PROSE_LINES = 500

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
_ANNOUNCEMENT = re.compile(r"^\W*(?:flake?y|failing)(?:[ -]?(?:test|spec))?\]?:? | is flake?y$", re.IGNORECASE)
_TAG = re.compile(r"(?<!\w)\[[^\[\]]++\]|\(\w++\)|(?<= in )[a-z]++_\w++")
_PREFIX = re.compile(r"^[\w/-]++(?=: )")
_OWNER_FIRST = re.compile(r"^(?!(?i:ci|flak\w+|tests?)/\w+:)(?:(?:[\w.-]++/)++|(?=test_))(\w++): (?=Test[A-Z_]|test_)")


@dataclass(frozen=True, slots=True)
class Voice:
    """One post: what it names, who wrote it and where."""

    post: Post
    claims: tuple[Claim, ...]
    asides: tuple[Claim, ...]
    """The tests that a sentence or a log names without saying that they fail."""
    errors: tuple[str, ...]
    readings: tuple[Reading, ...]
    """What the log reader made of each of the post's logs."""
    place: Place
    remark: Remark

    def signs(self, claims: Iterable[Claim]) -> list[Claim]:
        authors, trusted = (self.remark.author,), self.remark.trusted
        return [replace(claim, place=self.place, authors=authors, trusted=trusted) for claim in claims]


def names_a_test(claim: Claim) -> bool:
    return claim.certain and claim.kind in ("name", "description", "prefix")


def tests_in(claims: Iterable[Claim]) -> set[str]:
    return {claim.text for claim in claims if claim.trusted and names_a_test(claim)}


def is_frame(line: str) -> bool:
    return bool(_FRAME_OR_SOURCE.match(line))


def mentions_in_title(title: str) -> list[Claim]:
    claims = _placed(list(_named_in_prose(_OWNER_FIRST.sub(r"\1.", title))), title)
    names = [claim for claim in claims if claim.kind == "name"]
    tests = [claim for claim in names if claim.certain]
    only = tests or names
    if len(only) == 1 and len(names) == len(claims) and _may_be_a_group(only[0], title):
        claims.append(replace(only[0], kind="group", certain=False))
    described = list(descriptions_in_title(title))
    if tests:
        # What looks like a test's name may be one word of its description, as in "test_mode skips the card check".
        gist = min((claim.text.split() for claim in described), key=len, default=[])
        is_sentence = sum(word not in FILLER for word in gist) > 3 + len(tests[0].owners)
        named = [claim for claim in claims if claim.kind == "group" or _stands_out(claim)]
        return named + described if is_sentence else named
    quoted = found[1] if (found := re.search(r"`([^`]+)`", title)) else _ANNOUNCEMENT.sub("", title)
    return [*claims, *described, *_verbatim(quoted)]


def _placed(claims: list[Claim], title: str) -> list[Claim]:
    """Sets a title's bare names in the class, file or part of the project that it gives."""
    groups = [claim.text.removesuffix(".py") for claim in claims if claim.kind in ("group", "line")]

    def place(name: Claim) -> Claim:
        if name.certain and len(groups) == 1 and " and " not in title:
            return replace(name, owners=(groups[0],))
        # Go projects put the package before a colon, and teams and branches in brackets.
        tags = _PREFIX.findall(title) + ([] if name.text.startswith("Test") else _TAG.findall(title))
        words = re.findall(r"[^\W_]+", " ".join(tags).replace(name.text, "").lower())
        return replace(name, tags=tuple(word for word in words if word not in FILLER and word.isalpha()))

    return [place(claim) if claim.kind == "name" and not claim.owners else claim for claim in claims]


def hear(remark: Remark, place: Place) -> Voice:
    post = read_post(remark.body)
    claims: list[Claim] = []
    asides: list[Claim] = []
    errors: list[str] = []
    readings: list[Reading] = []
    for lines in post.logs[:MAX_LOGS]:
        readings.append(reading := read_text("\n".join(lines)))
        claims += [claim for failure in reading.failures for claim in identify(failure).as_claims()]
        for claim, is_aside in _named_in_log(lines, understood=bool(reading.failures)):
            (asides if is_aside else claims).append(claim)
        errors += [failure.error for failure in reading.failures if failure.error] or bare_errors(lines)
    for line in post.headings:
        claims += filter(_stands_out, _named_in_prose(line))
    for line in post.prose[:MAX_PROSE_LINES]:
        for claim, is_aside in _said_in(line):
            (asides if is_aside else claims).append(claim)
    return Voice(post, tuple(dict.fromkeys(claims)), tuple(asides), tuple(errors), tuple(readings), place, remark)


def _said_in(line: str) -> list[tuple[Claim, bool]]:
    """Each claim in a line of prose, and whether it is an aside."""
    if _PASSED.search(line) or is_frame(line):
        return []
    said: list[tuple[Claim, bool]] = []
    for sentence in _SENTENCE_END.split(line):
        if named := list(filter(_stands_out, _named_in_prose(sentence))):
            said += zip(named, repeat(_is_aside(sentence, named[0])))
    if not any(names_a_test(claim) for claim, _ in said):
        said += zip(descriptions_in_prose(line), repeat(False))
    if re.fullmatch(r"`[^`]+`", line):
        said += zip(_verbatim(line.strip("`")), repeat(False))
    return said


def _is_aside(line: str, first: Claim) -> bool:
    """A sentence, as opposed to a list's entry, which is short or starts with the name."""
    words = line.split()
    is_entry = len(words) < 6 or line.startswith("|") or first.text in " ".join(words[:3])
    return not (is_entry or speaks_of_failure(line) or LIKEWISE.search(ANOTHER_TEST.sub("", line)))


def _verbatim(text: str) -> list[Claim]:
    """An id of no known shape still matches when it is copied whole."""
    is_nested = bool(re.search(r" [>›] ", text))
    if len(text) > MAX_NAME or (" " in text and not is_nested) or FILLER.issuperset(words_of(text)):
        return []
    known = not (is_nested or text.startswith("//")) and any(claim.certain for claim in names_in(text))
    return [] if known else [Claim("id", text, certain=False)]


def _may_be_a_group(name: Claim, title: str) -> bool:
    """`TestProxy` may be a Go test or a Java class, and `test_io` in "flaky test_io tests" is a module."""
    if name.detail:
        return False
    return is_class(name.text) or (
        (name.text.startswith("test_") or ("::" in title and name.text.islower())) and bool(SEVERAL_TESTS.search(title))
    )


def _stands_out(claim: Claim) -> bool:
    """Below the title, a name that does not look like a test's must be long or qualified, and no constant or error."""
    vague = is_common(claim.text) and not claim.owners
    return claim.certain or not (vague or claim.text.isupper() or claim.text.endswith(("Error", "Exception")))


def _named_in_prose(line: str) -> Iterator[Claim]:
    for clause in _CLAUSE_END.split(ANOTHER_TEST.sub("", line)):
        rest, passes = PASSES.subn("", own_words(clause))
        if not passes or ONLY_THEN.search(clause) or speaks_of_failure(rest):
            yield from names_in(clause)


def _named_in_log(lines: Sequence[str], *, understood: bool) -> list[tuple[Claim, bool]]:
    """Where a log marks failures, only those count. Else the tests that started and did not pass; else any."""
    shown = [line for line in lines[:MAX_LOG_LINES] if not _PASSED.search(line) and not is_frame(line)]
    marked = [claim for line in shown if _FAILED.search(line) for claim in _first_test(line)]
    if understood or (marked := marked + [claim for line in shown for claim in failed_description(line)]):
        return [(claim, False) for claim in marked]
    found = (
        [(claim, False) for line in shown if _STARTED.search(line) for claim in _first_test(line)]
        or [(claim, _is_aside(line, claim) and not complains(line)) for line in shown for claim in _any_test(line)]
        or _test_in_trace([line for line in lines[:MAX_LOG_LINES] if is_frame(line)])
    )
    passed = {claim.text for line in lines if found and _PASSED.search(line) for claim in names_in(line)}
    return [(claim, is_aside) for claim, is_aside in found if claim.text not in passed]


def _test_in_trace(frames: Sequence[str]) -> list[tuple[Claim, bool]]:
    """A bare stack trace tells its test: RSpec's by the line, and others by the outermost frame that is a test's."""
    if place := next((found[1] for line in frames if (found := _SPEC_FRAME.match(line))), ""):
        return [(claim, False) for claim in names_in(place)]
    called = (claim for line in reversed(frames) if _TEST_FRAME.match(line) for claim in names_in(line))
    return [(replace(claim, certain=False), True) for claim in islice(filter(names_a_test, called), 1)]


def _first_test(line: str) -> Iterator[Claim]:
    before, panicked, _ = line.partition(" panicked")
    names = (claim for claim in names_in(before) if claim.kind == "name" and (claim.certain or panicked))
    yield from (replace(claim, certain=True) for claim in islice(names, 1))


def _any_test(line: str) -> Iterator[Claim]:
    alone = len(line.split()) == 1
    for claim in names_in(_CALL_OR_TEMPORARY.sub(" ", respell(line))):
        if (claim.kind == "name" and claim.certain) or (alone and _stands_out(claim) and claim.kind != "line"):
            yield claim
