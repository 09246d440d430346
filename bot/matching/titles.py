"""What a title says: whether it reports a failure, what it names, and how far the names below it narrow that."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from bot.failures.model import Failure
from bot.matching import vocabulary
from bot.matching.descriptions import guessed_descriptions
from bot.matching.error_texts import complains, error_words
from bot.matching.failed_test import identify
from bot.matching.names import is_class, is_script, is_short, specific_owners, words_of
from bot.matching.posts import MAX_LINE, TEST_LIKE, named_in_clauses, stands_out, verbatim_claims, visible
from bot.matching.thread_profile import Claim, Role, Thread, tests_in
from bot.matching.vocabulary import (
    FILLER,
    any_of,
    calls_flaky,
    speaks_of_failure,
    speaks_of_tests,
    without_filler,
    without_look_alikes,
)

MAX_MEANINGS = 50
MAX_SCRIPTS = 4
MAX_OTHER_WORDS = 3
"""The most words besides a script's name and "fails" in a title about the script. More mean one way that it fails."""

# store: speed up compaction
_REQUEST = re.compile(
    r"\W*(?:[\w/-]+\W{1,3})??(?:add|allow|support|implement|introduce|refactor|rework|rewrite|rename|move|migrate|port"
    r"|convert|split|speed up|document|docs?|feat|feature|proposal|rfc|let|please|how|tidy|clean ?up|extend"
    r"|make(?! (?:check|tests?)\b)|improve|enh|chore|simplify|optimi[sz]e|reduce|remove|replace)\s*[\s:\]]",
    re.IGNORECASE,
)
# drop-order.rs is failing
_FAILING = re.compile(r"\w[_/-]\w++(?:\.\w++)?`? (?:is failing|fails|failed)\b")
_PROBLEM = any_of(r"issues?|problems?|random|unexpected")
_SHORT_TAG = re.compile(r"^\W*[A-Za-z]{1,8}\]?: ")
# wallet_send.py, p2p-ping
_WORD_OR_NAME = re.compile(r"(?<![\w.-])[A-Za-z]\w*+(?:[.-]\w++)*+")
# fails with "no such block", KeyError: 'a', assert_equal(total, 4)
_QUOTED = re.compile(r"""(?<!\S)[(]?["“](.+)["”]|((?:\w+(?:Error|Exception):|assert[\w ]*\().+)""")
_SEEN_IN_CI = ("/actions/runs/", "##[error]", "several PRs", "many PRs", "other PRs", "unrelated PRs", "Our builds")
# store/wal: TestOpen fails
_PACKAGE = re.compile(r"^[\w./-]++(?=: )")
# [scala] test_sum, test(scala): test_sum, test_sum in raft_log
_TAG = re.compile(r"(?<!\w)\[[^\[\]]++\]|\(\w++\)|(?<= in )[a-z]++_\w++")
_SEVERAL_TESTS = any_of(r"(?<![\w/.:])(?:tests|specs|cases|examples|suite|module|file|class)(?![/.:]\S)")
# cart.spec.ts › adds an item, cart.spec.ts "adds an item", cart.spec.ts: adds an item
_DESCRIPTION_FOLLOWS = re.compile(
    r"""[›»]| [>#] |\bshould\b|(?<!with )(?<!\S)["“'][^"”']+ [^"”']+["”']|\.\w+`?(?::| [-–—]) (?!.*fail)\w+ \w+ \w+"""
)
# test_node_* merge tests
_NARROWED_PREFIX = re.compile(r"\*`? (?!(?:unit|integration|e2e|flaky) )\w+ (?:tests|specs)\b|\*.*\bonly the\b")


@dataclass(frozen=True, slots=True)
class Title:
    text: str
    named: list[Claim]
    names_tests: bool
    reports_failure: bool
    """Whether the title or a label says that tests fail, so that a bare name anywhere in the thread is enough."""
    in_ci: bool
    """Whether the trouble is with CI. A test that hits an error from a user's bug report has found a real bug."""
    complains: bool
    """Whether the title says that something is wrong, though perhaps not with a test."""

    @property
    def topic_words(self) -> list[str]:
        """The title's words and names, without a tag such as `qa:` and the words that only say that something fails."""
        words = _WORD_OR_NAME.findall(_SHORT_TAG.sub("", self.text))
        return [word for word in words if word.lower() not in FILLER and not _says_something_is_wrong(word)]


def read_title(thread: Thread) -> Title | None:
    """Read a title and its labels. None for a request or a bot's periodic list, which claim nothing."""
    text, labels = visible(thread.title[:MAX_LINE]), set(map(vocabulary.label_meaning, thread.labels))
    fails = speaks_of_failure(text)
    reports = "failure" in labels or (fails and (calls_flaky(text) or speaks_of_tests(text) or _FAILING.search(text)))
    named = _named_in(text) if reports or TEST_LIKE.search(text) else []
    names_tests = any(claim.certain for claim in named)
    has_complaint = fails or _says_something_is_wrong(text)
    reports = reports or (names_tests and has_complaint)
    # Unlike "Weekly flaky test report", "Failing test: Cart adds an item" is about one test.
    is_bots_list = thread.author.endswith("[bot]") and not (names_tests or re.search(r"(?i)\b(?:test|spec)\]?: ", text))
    # "Add retries for flaky tests" speaks of failures too, but reports none if a label agrees with its verb.
    by_label, by_verb = "request" in labels, _REQUEST.match(text)
    is_request = (by_label and by_verb and not (names_tests or "failure" in labels)) if reports else by_label or by_verb
    if is_bots_list or is_request:
        return None
    in_ci = labels & {"failure", "ci"} or vocabulary.speaks_of_ci(text) or any(s in thread.body for s in _SEEN_IN_CI)
    is_only_a_name = names_tests and len(without_filler(text)) <= 3
    return Title(text, named, names_tests, bool(reports or is_only_a_name), bool(in_ci), has_complaint)


def shown_in_title(title: Title, failures: Sequence[Failure]) -> list[Claim]:
    """Claims for the opening post's failed tests that the title names, in whatever words it puts around them."""
    if not failures:
        return []
    titled = f" {' '.join(words_of(title.text))} "
    claims: list[Claim] = []
    for test in map(identify, failures[:MAX_MEANINGS]):
        words = words_of(test.name or test.failure.name)
        # A plain word, such as "opens", may stand in any title.
        if f" {' '.join(words)} " in titled and (len(words) > 1 or title.complains):
            claims += test.as_claims()
    return claims


def may_name_a_pasted_test(title: Title, body: str) -> bool:
    """Whether a title only says that something fails which the opening post names too, as in "opens issue"."""
    return title.complains and all(word in body for word in title.topic_words)


def scripts_in_title(title: Title) -> list[Claim]:
    """The names that may be a script's or a program's in a title that does not speak of tests: "failure in p2p_ping".

    Such a name may as well be a function's in a bug report, so it fits only a test that is a whole script or program.
    """
    if title.reports_failure or not title.complains:
        return []
    names = [name for name in _WORD_OR_NAME.findall(title.text) if is_script(name) or "_" in name]
    other_words = [word for word in title.topic_words if word not in names] if names else []
    role: Role = "subject" if len(other_words) <= MAX_OTHER_WORDS else "shown"
    return [Claim("script", name, certain=False, role=role) for name in names[:MAX_SCRIPTS]]


@lru_cache(4096)
def _says_something_is_wrong(text: str) -> bool:
    return (complains(text) and complains(without_look_alikes(text))) or bool(_PROBLEM.search(text))


def quoted_in_title(title: Title) -> tuple[str, ...]:
    """The words of the error or the line of code that a title quotes."""
    quoted = _QUOTED.search(title.text)
    # AssertionError: not(3 == 4) in wallet_send.py
    return error_words(re.sub(r" in \S+_\S+$", "", quoted[1] or quoted[2])) if quoted else ()


def guessed_in_title(title: Title) -> list[Claim]:
    """A claim for each test that a title about a failure may mean."""
    described = list(guessed_descriptions(title.text, shortest=2))
    if test := next((claim for claim in title.named if claim.names_a_test), None):
        # What looks like a test's name may be one word of its description, as in "test_mode skips the card check".
        shortest = min((claim.text.split() for claim in described), key=len, default=[])
        is_sentence = sum(word not in FILLER for word in shortest) > 3 + len(test.owners)
        named = [claim for claim in title.named if claim.kind == "group" or stands_out(claim)]
        return named + described if is_sentence else named
    return [*title.named, *described, *verbatim_claims(" ".join(without_filler(title.text)).strip("`"))]


def with_owners(claims: Sequence[Claim]) -> list[Claim]:
    """Gives each bare name the class, module or file that the title or the opening post has for it."""
    opening = [claim for claim in claims if claim.place != "comment" and claim.certain]
    groups = [claim for claim in opening if claim.kind in ("group", "line")]
    homes: dict[str, set[tuple[str, ...]]] = {
        "name": {(group.text.removesuffix(".py"),) for group in groups if group.place == "title"},
        "description": {(*group.owners, group.text) for group in groups},
    }
    placed = [claim for claim in opening if claim.owners][:MAX_MEANINGS] or [claim for claim in opening if claim.tags]

    def meanings(bare: Claim) -> list[Claim]:
        if fuller := [full for full in placed if f" {full.text}".endswith(f" {bare.text}")]:
            found = [replace(bare, text=full.text, owners=full.owners, tags=full.tags, certain=True) for full in fuller]
            # A title's package stays, since people correct the title when a test moves.
            return [*found, bare] if bare.tags else found
        return [replace(bare, owners=min(home))] if len(home := homes.get(bare.kind, set())) == 1 else [bare]

    return [meaning for claim in claims for meaning in ([claim] if claim.owners else meanings(claim))]


def without_wider_claims(title: str, claims: Sequence[Claim]) -> list[Claim]:
    """Drop the claims of a class, a file or a line where the thread comes down to one test in it."""
    titled = [claim for claim in claims if claim.place == "title"]
    tests = tests_in(claims) - {claim.text for claim in titled if claim.kind == "group"}
    opening = tests & tests_in(claim for claim in claims if claim.place != "comment")
    names_one = tests & tests_in(titled) or _DESCRIPTION_FOLLOWS.search(title)
    stands = {
        ("group", True): not names_one and (len(tests) > 1 or not opening or _SEVERAL_TESTS.search(title)),
        ("group", False): not (tests or names_one or any(claim.certain for claim in titled)),
        ("line", True): not opening,
        ("line", False): not tests,
        ("prefix", True): not _NARROWED_PREFIX.search(title),
    }
    return [claim for claim in claims if stands.get((claim.kind, claim.place == "title"), True)]


def _named_in(title: str) -> list[Claim]:
    # test_ledger: TestRefunds
    claims = list(named_in_clauses(re.sub(r"^(test_\w+): (?=Test)", r"\1.", title)))
    bare = {claim for claim in claims if claim.kind == "name" and not claim.owners}
    claims = [replace(claim, tags=_tags(claim.text, title)) if claim in bare else claim for claim in claims]
    first, *_ = [claim for claim in claims if claim.certain] or claims or [Claim("id", "")]
    # `TestProxy` may be a Go test or a Java class, and `test_io` in "flaky test_io tests" is a module.
    is_module = (first.text.startswith("test_") or "::" in title) and _SEVERAL_TESTS.search(title)
    return [*claims, replace(first, kind="group", certain=False)] if is_class(first.text) or is_module else claims


def _tags(name: str, title: str) -> tuple[str, ...]:
    """The words for the part of the project, such as a package, in which the title places a bare name."""
    package = "".join(_PACKAGE.findall(title))
    if is_short(name.removeprefix("Test")):
        # Go projects put teams and branches in brackets.
        tags = specific_owners(package.split("/"))[-1:] + ([] if name.startswith("Test") else _TAG.findall(title))
    else:
        # A long name is unique enough whatever the tag, and people file it under a neighbouring package.
        tags = [package] if "/" in package else []
    words = re.findall(r"[^\W_]+", " ".join(tags).replace(name, "").lower())
    return tuple(word for word in specific_owners(words) if word not in FILLER and word.isalpha())
