"""Settles how far a thread's mentions reach: which test a bare name means, and whether a whole class is meant."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.matching.model import Claim, names_a_test, tests_in
from bot.matching.names import fold, is_common, is_test_file
from bot.matching.vocabulary import SEVERAL_TESTS, speaks_of_failure, without_filler

MAX_MEANINGS = 10

_DESCRIPTION_FOLLOWS = re.compile(r"""[›»]| [>#] |\bshould\b|(?<!with )(?<!\S)["“'][^"”']+ [^"”']+["”']""")
_NARROWED_GLOB = re.compile(r"\*`? (?!(?:unit|integration|e2e|flaky) )\w+ (?:tests|specs)\b|\*.*\bonly the\b")
_AFTER_FILE = re.compile(r"\.\w+`?(?::| [-–—]) (.+)")


def focus(title: str, claims: Sequence[Claim]) -> list[Claim]:
    return _narrowed(title, _inside_named_file(_inside_titled_group(_spelt_out(claims))))


def _spelt_out(claims: Sequence[Claim]) -> list[Claim]:
    """A bare name means the test that the title or the opening post gives in full, or in a Go package."""
    tagged = {claim.text: claim.tags for claim in claims if claim.tags and claim.text.startswith("Test")}
    by_last_word: dict[str, list[Claim]] = {}
    for claim in claims:
        if claim.place != "comment" and claim.certain and (claim.owners or claim.kind == "description"):
            by_last_word.setdefault(claim.text.rpartition(" ")[2], []).append(claim)

    def meanings(bare: Claim) -> list[Claim]:
        alike = [] if bare.owners else by_last_word.get(bare.text.rpartition(" ")[2], [])[:MAX_MEANINGS]
        fuller = [
            full
            for full in alike
            if full.kind == bare.kind
            and (full.text, full.owners) != (bare.text, ())
            and f" {full.text}".endswith(f" {bare.text}")
            and not (bare.certain and bare.kind == "description" and bare.text != full.text)
        ]
        same = any(full.kind == bare.kind and full.text == bare.text for full in alike)
        spelt = [replace(bare, text=full.text, owners=full.owners, tags=(), certain=True) for full in fuller]
        tags = () if bare.owners else tagged.get(bare.text, bare.tags)
        return spelt or [replace(bare, certain=bare.certain or same, tags=tags)]

    return [meaning for claim in claims for meaning in meanings(claim)]


def _inside_titled_group(claims: list[Claim]) -> list[Claim]:
    """Under the title "CartTest is flaky", a bare `testAdd` is that class's."""
    groups = [claim for claim in claims if claim.place == "title" and claim.kind == "group" and claim.certain]
    if len(groups) != 1:
        return claims
    return [
        replace(claim, owners=(groups[0].text,))
        if claim.kind == "name" and claim.place == "body" and not claim.owners and is_common(claim.text)
        else claim
        for claim in claims
    ]


def _inside_named_file(claims: list[Claim]) -> list[Claim]:
    """The title describes a test, and the opening post names its file."""
    files = {claim for claim in claims if claim.place == "body" and claim.kind == "group" and is_test_file(claim.text)}
    if len(files) != 1:
        return claims
    path = next((*file.owners, file.text) for file in files)
    titled = {claim.text for claim in claims if claim.place == "title" and claim.kind == "description"}
    return [replace(claim, owners=path) if claim.text in titled and not claim.owners else claim for claim in claims]


def _describes_a_test(title: str) -> bool:
    """As in `cart.spec.ts › adds an item` or `cart.spec.ts: adds an item`."""
    rest = without_filler(found[1].split()) if (found := _AFTER_FILE.search(title)) else []
    return bool(_DESCRIPTION_FOLLOWS.search(title)) or (len(rest) > 2 and not speaks_of_failure(" ".join(rest)))


def _narrowed(title: str, claims: list[Claim]) -> list[Claim]:
    """A class, a file or a line stands only where the thread does not come down to one test in it."""
    titled = [claim for claim in claims if claim.place == "title"]
    titled_groups = {fold(claim.text) for claim in titled if claim.kind == "group"}
    owners = {fold(owner) for claim in claims if claim.trusted for owner in claim.owners[-2:]}
    tests = {test for test in tests_in(claims) if fold(test) not in titled_groups}
    opening = tests & tests_in(claim for claim in claims if claim.place != "comment")
    has_subject = any(claim.certain for claim in titled)
    in_body = {claim.text for claim in claims if claim.place == "body" and claim.kind == "description"}
    echoed = any(claim.text in in_body for claim in titled)
    titles_a_test = bool(tests & tests_in(titled)) or _describes_a_test(title) or (echoed and not has_subject)
    whole_group = not titles_a_test and (len(tests) > 1 or not opening or bool(SEVERAL_TESTS.search(title)))
    has_identifiers = any(claim.kind == "name" and names_a_test(claim) for claim in titled)
    names = {claim.text for claim in claims if claim.kind != "id"}

    def stands(claim: Claim) -> bool:
        match claim.kind:
            case "group" if claim.place == "title":
                return whole_group
            case "group":
                return not (tests or has_subject or titles_a_test)
            case "line":
                return not opening and (claim.place == "title" or not tests)
            case "prefix":
                return claim.place != "title" or not _NARROWED_GLOB.search(title)
            case "id":
                return claim.text not in names
            case "description":
                return claim.certain or claim.place == "title" or not has_identifiers
            case _:
                # `TestProxy` turned out to be a class.
                return fold(claim.text) not in (titled_groups & owners) - {*map(fold, claim.owners)}

    return [claim for claim in claims if stands(claim)]
