"""The back-test of `watch`: what a text would have claimed, and whether that is too much."""

import re
from collections.abc import Sequence

from bot.failures.error_signatures import signature
from bot.model.jobs import Occurrence

SHORTEST_TEXT = 6
LONGEST_TEXT = 500
UNRELATED_FAILURES = 3

_EXCEPTION_NAME = re.compile(r"[\w.]*(?:Error|Exception)")
_IN_ANY_FAILURE = """
a actual after an and assert assertion at be but call code completed connection equal err error errors exception
exit expect expected fail failed failure false fatal file for found got in invalid is last line most nil no none not
null of out panic process received recent should status test tests the timed timeout to traceback true undefined
unexpected value want warning was with
"""


def is_generic(text: str) -> bool:
    """Whether a text is made only of words that any failure may print."""
    if len(text) < SHORTEST_TEXT or _EXCEPTION_NAME.fullmatch(text.strip(" :")):
        return True
    words = re.findall(r"[^\W\d_]+", text.casefold().replace("assertionerror", ""))
    return set(words) <= set(_IN_ANY_FAILURE.split())


def claims_unrelated(matched: Sequence[Occurrence]) -> bool:
    """Whether a watch would have claimed several different errors of several different tests."""
    errors = {signature(occurrence.found.error) for occurrence in matched}
    return min(len(errors), len({occurrence.fingerprint for occurrence in matched})) >= UNRELATED_FAILURES
