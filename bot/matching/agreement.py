"""Whether a thread shows the same failure as the one at hand, another one, or nothing to compare."""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from hashlib import blake2s
from typing import NamedTuple

from bot.failures.error_signatures import is_distinctive
from bot.failures.model import Failure
from bot.failures.tracebacks import tracebacks_in
from bot.matching.error_texts import Symptoms, error_words, same_error
from bot.matching.failed_test import FailedTest, identify
from bot.matching.thread_profile import Profile, RecordedError

MIN_TITLE_WORDS = 2
"""How many words of an error a title must quote. Fewer, such as a bare `AssertionError`, fit too many failures."""

_STRING = re.compile(r""""[^"]*"|'[^']*'""")


class Agreement(IntEnum):
    DIFFERENT = -1
    UNKNOWN = 0
    SAME = 1


class Comparison(NamedTuple):
    agreement: Agreement
    by_line: bool = False
    """Whether the failing line decided, rather than the error."""


def recorded_error(failure: Failure, author: str) -> RecordedError:
    """What a profile keeps of a failure in a pasted log."""
    test = identify(failure)
    if not test.has_many_checks:
        return RecordedError(failure.error, author)
    return RecordedError(failure.error, author, script=test.name, line=_digest(_failing_line(failure)))


def compare(profile: Profile, test: FailedTest | None, symptoms: Symptoms) -> Comparison:
    """Compare a failure with all that a thread quotes. One quote that agrees outweighs those that differ."""
    if test and test.has_many_checks:
        # A script's own failures, where the thread has some, say more than the loose errors around them.
        quotes = [quote for quote in profile.errors if quote.script == test.name]
        quotes = quotes or [quote for quote in profile.errors if not quote.script]
        comparisons = [_compare_checks(quote, test.failure, symptoms) for quote in quotes]
        comparisons += _compare_title(profile.titled_error, test.failure, symptoms)
        return max(comparisons, default=Comparison(Agreement.UNKNOWN))
    errors = [quote.error for quote in profile.errors if quote.error]
    if not (errors and symptoms.words):
        return Comparison(Agreement.UNKNOWN)
    is_quoted = any(same_error(error_words(error), symptoms.words) for error in errors)
    return Comparison(Agreement.SAME if is_quoted else Agreement.DIFFERENT)


def _compare_checks(quote: RecordedError, failure: Failure, symptoms: Symptoms) -> Comparison:
    """Compare a script's failure with one quoted error, by the error and by the failing line.

    Many checks of one script fail with `AssertionError: 3 != 4`, so such an error needs the same line too.
    """
    words, line = error_words(quote.error), _digest(_failing_line(failure))
    errors_agree = words == symptoms.words or same_error(words, symptoms.words)
    if errors_agree and line and line == quote.line:
        return Comparison(Agreement.SAME, by_line=True)
    if errors_agree and is_distinctive(quote.error) and is_distinctive(failure.error):
        return Comparison(Agreement.SAME)
    # A traceback may have been cut before its exception.
    may_be_the_same = line == quote.line if line and quote.line else errors_agree or not (words and symptoms.words)
    return Comparison(Agreement.UNKNOWN if may_be_the_same else Agreement.DIFFERENT)


def _compare_title(quoted: Sequence[str], failure: Failure, symptoms: Symptoms) -> list[Comparison]:
    """Compare a failure with the error or failing line that a title quotes. Empty if the title quotes too little."""
    if len(quoted) < MIN_TITLE_WORDS:
        return []
    if same_error(quoted, error_words(_failing_line(failure))):
        return [Comparison(Agreement.SAME, by_line=True)]
    if not same_error(quoted, symptoms.words):
        return [Comparison(Agreement.DIFFERENT)] if symptoms.words else []
    return [Comparison(Agreement.SAME)] if len(quoted) > MIN_TITLE_WORDS else []


@lru_cache(1024)
def _failing_line(failure: Failure) -> str:
    """The innermost statement of the script's own file in its traceback, or nothing."""
    traceback = next(tracebacks_in(failure.excerpt.split("\n")), None)
    frames = traceback.frames if traceback else []
    file_name = failure.name.rpartition("/")[2]
    return next((frame.source for frame in reversed(frames) if frame.file_name == file_name), "")


def _digest(statement: str) -> str:
    """A digest of the names in a statement. Its numbers, strings and line number change while its bug stays."""
    names = re.findall(r"[^\W\d]\w*", _STRING.sub("", statement))
    return blake2s(" ".join(names).encode(errors="replace"), digest_size=6).hexdigest() if names else ""
