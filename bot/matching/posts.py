"""One post of a thread: what its author says, the logs that they pasted, and the tests named in either."""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from bot.failures import Failure, failures_in
from bot.matching.descriptions import guessed_descriptions
from bot.matching.error_texts import bare_errors
from bot.matching.failed_test import identify
from bot.matching.names import MAX_NAME, is_short, names_in, words_of
from bot.matching.thread_profile import Claim, Place, Remark, Role
from bot.matching.vocabulary import FILLER, any_of, speaks_of_failure, without_look_alikes

MAX_POST = 65_536
MAX_LINE = 2_000
MAX_LINES = 500
MAX_GUESSED_LINES = 60
MAX_ERRORS = 20

# A code block, an indented line, or a paragraph from its first line that a runner or a tool printed.
# A Markdown parser finds only the first two, and takes longer than all the rest of reading a tracker.
_PASTED = re.compile(
    r"\n[ \t]*+(?P<fence>```++|~~~++)[^`\n]*+(?=\n)(?P<fenced>(?:\n(?![ \t]*+(?P=fence)).*+)*+)(?:\n.*+)?"
    r"|\n(?P<indented>(?: {4}|\t)\s*+(?![-*+] \S|\d++\. ).*+)"
    r"|\n(?P<printed> *+(?:Traceback \(|(?:---|===) (?:FAIL|RUN|PASS)|\[ ++(?:RUN|FAILED|OK) |thread '|not ok \d"
    r"|Failure/Error|(?:FAIL|ERROR): \w++[. ]|FAILED [^\s:]++::|\[ERROR\] |● |[\w.]++(?:(?<=Error)|(?<=Exception)): "
    r"|(?:fatal|error|ERROR|panic|E): |npm (?:ERR!|error) |##\[error\]|\d++\) (?=.*+\n {3})).*+(?:\n(?!```).++)*+)"
)
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_HTML = re.compile(r"</?(?:code|details|summary|b|i|em|strong|p|br|a|ul|li|table|t[rdh]|div|span)\b[^<>]{0,300}>")
# https://github.com/acme/shop/blob/main/spec/cart_spec.rb#L8
_SPEC_LINK = re.compile(r"https://(?:[\w.-]++/){3}blob/[\w.-]++/([\w./-]+_spec\.rb)#L(\d++)[\w-]*+")
_LINK_OR_STRUCK_OUT = re.compile(r"https?://[^\s)]*+|~~[^~\n]++~~")
# In a thread that is not about tests, a post is read as a log only if it holds one of these.
_MARKS_OF_A_FAILED_TEST = ["FAIL:", "FAIL ", "FAIL]", " FAILED", "\nFAILED", "<<< ", "not ok ", "●", "Failure/Error"]
_MARKS_OF_A_FAILED_TEST += ["testing.tRunner", "=== RUN", "rspec ./", "FAIL!", "✖ Failed", " failed, Duration"]
_MARKS_OF_A_FAILED_TEST += [", in run_test", ", in test_", 'error: in "', 'error in "']
# test_sum, BrokerTest, cart.spec.ts
TEST_LIKE = re.compile(
    r"[Tt]est(?:[_A-Z\d.#:/-]|s[:/])|(?:Tests?|[a-z\d]IT|Suite|Spec|[._]spec|_tests?)\b|should[A-Z_]|\.cy\."
)
# --- PASS: TestOpen, test wal::opens ... ok
_PASSED = re.compile(
    r"\b(?:PASS|PASSED|SKIP|SKIPPED|XFAIL|XPASS)\b|\[ *+OK *+\]|\.\.\. ?(?:ok|skipped|ignored)\b|^\s*+(?:ok\s|[✓✔√○↓])"
    r"|^\s*+(?:Passed|Skipped) |\. ++Passed|Failures: 0, Errors: 0"
)
# at Base.check(Base.java:8), File "a.py", 7: wal::replay, def test_sum():
_FRAME_OR_SOURCE = re.compile(
    r"\s*+(?:at [\w<$/.]\S*+(?: ?[(\[].*)?$|at \S+\(|File \"|\d++: ++\S|0x[\da-f]++|#\d++ |# [^\s:]++:\d++:in "
    r"|from [^\s:]++:\d|(?:async )?(?:def|func|fn|public|void|class|import) |[^\s:]++:\d++(?:: in \w| \+0x)"
    r"|created by |[\w./-]++\(0x|Shared Example Group)"
)
# A test's own frame: # ./spec/cart_spec.rb:12:in 'block', at cb (test/parallel/test-fs-watch.js:9:3)
_TEST_FRAME = re.compile(r"(?<=# )[^\s:]++:\d++(?=:in )|\b\w++/test-[\w-]++\.[cm]?js(?=:)")
# "Cart adds an item", Cart › adds an item
_SET_APART = re.compile(r"[\"“`›]| > ")
# test_a fails, but test_b passes
_CLAUSE_END = re.compile(r"(?<!Test)[.;!?]\s|\b(?:but|while|whereas|(?:al)?though)\b|, and\b|, (?=only\b)")
_PASSES = any_of(
    r"pass(?:es|ed|ing)?|succeed(?:s|ed)|skipped|unaffected|not affected"
    r"|(?:is|are|was|were|works?|runs?|seems?|looks?) (?:fine|ok|green|stable)"
    r"|(?:does|did|do)(?: not|n['’]t) fail|never fails"
)
_ONLY_THEN = any_of(r"locally|alone|isolation|re-?run\w*|retr(?:y|ied|ies)|only|usually|mostly|not pass\w*|t pass")
_LIKEWISE = any_of(r"too|also|as well|same|again|another|affect\w*|hit|s(?:een?|aw|eeing)|happen\w*|add(?:ed|ing)?")
# unlike test_sum, a PR that touches test_sum
_ANOTHER_TEST = re.compile(
    r"\b(?:unlike|similar to|(?:not|un)\s?related to|not to be confused with|different from|not the same as"
    r"|(?:pr|pull request|change|commit|patch)(?: that| which)?(?: only)? (?:touch|chang|modifi|edit)\w+)\b[^,]*",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class ParsedPost:
    remark: Remark
    place: Place
    prose: str
    log: str
    failures: tuple[Failure, ...]
    loose_errors: list[str]
    """The errors in its logs that belong to no failed test."""
    shown: list[Claim]
    """The tests that fail in its logs."""
    said: list[Claim]
    """The tests that its author lists, or says to fail."""
    mentioned: list[Claim]
    """The tests that it only names."""

    @property
    def errors(self) -> list[str]:
        return [*(failure.error for failure in self.failures if failure.error), *self.loose_errors]

    def attribute(self, claims: Iterable[Claim], role: Role) -> list[Claim]:
        """The claims with this post's place and author, and this role."""
        authors, trusted = (self.remark.author,), self.remark.trusted
        return [replace(claim, place=self.place, authors=authors, trusted=trusted, role=role) for claim in claims]


def parse_post(remark: Remark, place: Place, about_tests: bool, *, expects_log: bool = False) -> ParsedPost:
    """Split a post into prose and logs, and find the tests and errors in each.

    Most threads are not `about_tests`, so only plain evidence counts there, which is quick to find. Their code blocks
    are read as logs only if they hold a runner's mark, or if the caller `expects_log`.
    """
    text = "\n" + _HIDDEN.sub("", remark.body[:MAX_POST]).replace("\r\n", "\n")
    if "<pre" in text:
        text = html.unescape(_HTML.sub("", re.sub(r"</?pre\b[^<>]{0,300}>", "\n```\n", text)))
    pieces = _PASTED.split(text)  # Prose, then the pattern's four groups, and so on.
    prose = visible("\n".join(pieces[::5]))
    log = "\n".join(piece for index, piece in enumerate(pieces) if piece and index % 5)
    is_log = ((about_tests or expects_log) and log) or any(mark in text for mark in _MARKS_OF_A_FAILED_TEST)
    failures = failures_in(re.sub(r"\n[ \t]*+(?:```|~~~).*+", "\n", text)) if is_log else ()
    excerpts = "".join(failure.excerpt for failure in failures)
    loose_errors = [error for error in islice(bare_errors(log), MAX_ERRORS) if error not in excerpts]
    shown = [claim for failure in failures for claim in identify(failure).as_claims()]
    if about_tests:
        said, mentioned = _named_in_prose(_lines(prose))
        mentioned += _named_in_log(log)
    else:
        lines = filter(speaks_of_failure, _lines(prose, TEST_LIKE)) if "est" in prose else ()
        said, mentioned = _named_in_prose(lines)
    return ParsedPost(remark, place, prose, log, failures, loose_errors, shown, said, mentioned)


def guessed_in_prose(prose: str) -> Iterator[Claim]:
    """Words that may describe a test: what is quoted, a table's cell, a list's entry, what is said to be flaky.

    A plain sentence gives none, so that a profile does not keep what people wrote.
    """
    for line in _lines(without_headings(prose))[:MAX_GUESSED_LINES]:
        for cell in (cell.strip() for cell in line.split("|")[:8]):
            if speaks_of_failure(cell) or _SET_APART.search(cell) or not cell.endswith((".", "!", "?", ":")):
                yield from guessed_descriptions(cell, 3)
        if alone := re.fullmatch(r"(?:[-*] )?`([^`]+)`", line):
            yield from verbatim_claims(alone[1])


def without_headings(prose: str) -> str:
    """The prose without headings. An issue form's, such as "Which tests are flaking?", are not its author's."""
    return re.sub(r"\n#+ .*", "", prose)


def visible(markdown: str) -> str:
    """The words that a reader sees, without links and what is struck out."""
    text = _LINK_OR_STRUCK_OUT.sub("", _SPEC_LINK.sub(r"\1:\2", _HTML.sub(" ", markdown)))
    return html.unescape(re.sub(r"\\([_*\[\]#>|])", r"\1", text))


def named_in_clauses(text: str) -> Iterator[Claim]:
    """The names in a sentence, less those that it says pass or are unrelated."""
    for clause in _CLAUSE_END.split(_ANOTHER_TEST.sub("", text)):
        rest, passes = _PASSES.subn("", without_look_alikes(clause))
        if not passes or _ONLY_THEN.search(clause) or speaks_of_failure(rest):
            yield from names_in(clause)


def stands_out(claim: Claim) -> bool:
    """Whether a name counts below the title: it looks like a test's, or is long or qualified."""
    return claim.certain or bool(claim.owners) or not is_short(claim.text)


def verbatim_claims(text: str) -> list[Claim]:
    """The claim of an id of no known shape, which matches only if it was copied whole."""
    is_unknown = " " not in text and not any(claim.certain for claim in names_in(text))
    is_name = not (text.endswith(("Error", "Exception", "*")) or FILLER.issuperset(words_of(text)))
    return [Claim("id", text[:MAX_NAME], certain=False)] if is_name and (is_unknown or " > " in text) else []


def _lines(text: str, wanted: re.Pattern[str] = re.compile(r"\S")) -> list[str]:
    lines = (line[:MAX_LINE].rstrip() for line in islice(filter(wanted.search, text.split("\n")), MAX_LINES))
    return [line for line in lines if not _PASSED.search(line) and not _FRAME_OR_SOURCE.match(line)]


def _named_in_prose(lines: Iterable[str]) -> tuple[list[Claim], list[Claim]]:
    """The tests that are listed or said to fail, and those that are only mentioned."""
    said: list[Claim] = []
    mentioned: list[Claim] = []
    for sentence in (sentence for line in lines for sentence in re.split(r"(?<=[.!?])(?<!Test\.)\s", line)):
        if named := list(filter(stands_out, named_in_clauses(sentence))):
            # An entry of a list or a table counts though it says nothing of its test.
            is_entry = len(sentence.split()) < 6 or sentence.startswith(("|", "- ", "* "))
            (said if is_entry or speaks_of_failure(sentence) or _LIKEWISE.search(sentence) else mentioned).extend(named)
    return said, mentioned


def _named_in_log(log: str) -> list[Claim]:
    """The tests that a log names, or else the test in its outermost stack frame.

    Names that passed, that are called as functions, or that belong to a temporary file are left out.
    """
    lines = [re.sub(r"(?<![\w:.])[\w:.]++\((?!\S*Test)|/tmp/\S++", " ", line) for line in _lines(log, TEST_LIKE)]
    passed = set(re.findall(r"[\w-]+", " ".join(filter(_PASSED.search, log.split("\n"))))) if lines else set()
    named = [claim for line in lines for claim in names_in(line) if claim.names_a_test and claim.text not in passed]
    return named or [claim for frame in _TEST_FRAME.findall(log)[-1:] for claim in names_in(frame)]
