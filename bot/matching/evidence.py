"""Whether one claim fits one failure."""

import re

from bot.matching.descriptions import describes, split_description
from bot.matching.error_texts import same_error
from bot.matching.families import as_in_a_log, same_family
from bot.matching.model import Claim
from bot.matching.names import fold, is_class, is_file, is_set_apart, words_of
from bot.matching.owners import owners_agree, same_owner
from bot.matching.subjects import Identity, Symptoms


def fits_test(claim: Claim, test: Identity) -> bool:
    match claim.kind:
        case _ if claim.twins_only:
            return False
        case "family":
            same_file = owners_agree(_file_of(claim), _file_of(test.as_family()))
            return same_file and same_family(claim.text, test.family)
        case "id":
            return claim.text in (test.id, test.family)
        case "name":
            return claim.text in test.names and _same_home(claim, test)
        case "description":
            same_file = owners_agree(claim.owners, test.path)
            return same_file and describes(claim, test.words, test.own_words, _surroundings(test))
        case "line":
            same_file = test.path[-1:] == (claim.text,) and owners_agree(claim.owners, test.path)
            return same_file and claim.detail in test.lines
        case "prefix":
            return test.name.startswith(claim.text) and len(words_of(claim.text)) > 1 and _same_home(claim, test)
        case "group":
            nearest = test.owners[-1] if test.owners else ""
            return _in_scope(claim, test) and any(
                same_owner(claim.text, group, nearest) and owners_agree(claim.owners, owners)
                for group, owners in test.groups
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


def tags_fit(claim: Claim, test: Identity) -> bool:
    return any(word in tag for tag in claim.tags for word in _surroundings(test) if len(word) > 2 or word == tag)


def _file_of(family: Claim) -> tuple[str, ...]:
    return family.owners or split_description(as_in_a_log(family.text))[1]


def _same_home(claim: Claim, test: Identity) -> bool:
    file = claim.owners[-1] if claim.owners and is_file(claim.owners[-1]) else ""
    if file.endswith(".py") and test.owners and is_class(test.owners[-1]):
        return False  # `test_a.py::test_x` is not `test_a.py::TestB::test_x`.
    if file.endswith(".go"):
        return owners_agree(claim.owners[:-1], test.owners)  # The file that Go shows may be a helper's.
    by_file = file and test.path and owners_agree(claim.owners, test.path)
    return bool(by_file or owners_agree(claim.owners, test.owners)) and _in_scope(claim, test)


def _in_scope(claim: Claim, test: Identity) -> bool:
    """The title "[scala] test_sum" does not mean Python's `test_sum`."""
    return not is_set_apart(claim) or not test.owners or tags_fit(claim, test)


def _surroundings(test: Identity) -> frozenset[str]:
    parts = (*test.owners, *test.path)
    return frozenset({*(word for part in parts for word in words_of(part)), *map(fold, parts)})
