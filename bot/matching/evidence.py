"""Whether one claim fits one failure."""

import re

from bot.matching.descriptions import describes
from bot.matching.error_texts import same_error
from bot.matching.model import Claim
from bot.matching.names import fold, is_common, is_file, owners_agree, words_of
from bot.matching.subjects import Identity, Symptoms, canonical


def fits_test(claim: Claim, test: Identity) -> bool:
    match claim.kind:
        case _ if claim.twins_only:
            return False
        case "family":
            same_file = owners_agree(claim.owners, test.as_family().owners)
            return same_file and canonical(claim.text) == canonical(test.family)
        case "id":
            return claim.text in (test.id, test.family)
        case "name":
            return claim.text == test.name and _same_home(claim, test)
        case "description":
            same_file = owners_agree(claim.owners, test.path)
            return same_file and describes(claim, test.words, test.own_words, _surroundings(test))
        case "line":
            return (*test.path[-1:], test.line) == (claim.text, claim.detail) and owners_agree(claim.owners, test.path)
        case "prefix":
            return test.name.startswith(claim.text) and len(words_of(claim.text)) > 1 and _same_home(claim, test)
        case "group":
            return _in_scope(claim, test) and any(
                fold(claim.text) == fold(group) and owners_agree(claim.owners, owners) for group, owners in test.groups
            )
        case _:
            return False


def fits_symptoms(claim: Claim, symptoms: Symptoms) -> bool:
    words = claim.text.split()
    match claim.kind:
        case "signature":
            return claim.text == symptoms.signature
        case "error" if claim.detail:
            return claim.detail in symptoms.source_lines and set(symptoms.words) <= set(words)
        case "error":
            return any(same_error(words, error) for error in symptoms.telling_errors)
        case "command":
            return symptoms.outage.issuperset(words)
        case _:
            return False


def is_frame_of(claim: Claim, symptoms: Symptoms) -> bool:
    """The title names a helper that the failure passed through."""
    return (claim.kind, claim.place, claim.twins_only) == ("name", "title", False) and any(
        claim.text == frame.text and claim.owners and owners_agree(claim.owners, frame.owners)
        for frame in symptoms.frames
    )


def case_fit(claim: Claim, test: Identity) -> int:
    """1 for this very parameter or subtest, -1 for another, 0 if none is named."""
    claimed, actual = (re.findall(r"[^\W_]+", case) for case in (claim.detail, test.case))
    if claim.kind != "name" or not claimed:
        return 0
    return 1 if claimed == actual[: len(claimed)] else -1


def _same_home(claim: Claim, test: Identity) -> bool:
    by_file = claim.owners and test.path and is_file(claim.owners[-1]) and owners_agree(claim.owners, test.path)
    return bool(by_file or owners_agree(claim.owners, test.owners)) and _in_scope(claim, test)


def _in_scope(claim: Claim, test: Identity) -> bool:
    """ "[scala] test_sum" is not Python's `test_sum`. A long name is unique enough whatever the tag."""
    if not claim.tags or not is_common(claim.text) or not test.owners:
        return True
    return any(word in tag for tag in claim.tags for word in _surroundings(test) if len(word) > 2 or word == tag)


def _surroundings(test: Identity) -> frozenset[str]:
    parts = (*test.owners, *test.path)
    return frozenset({*(word for part in parts for word in words_of(part)), *map(fold, parts)})
