"""The output of a CircleCI step: its JSON form, and the attempts of a step that CircleCI ran again."""

import codecs
import json
import re
from collections.abc import Sequence
from dataclasses import replace

from bot.ci.download import Log
from bot.failures import Reading, combine


def combine_attempts(attempts: Sequence[Log], has_passed: bool) -> Log:
    """Combine the logs of all attempts of a step.

    The last attempt says how the step ended, and the earlier ones add their failed tests. Such a test is flaky only if
    the last attempt shows that it passed.
    """
    *earlier, last = attempts
    if not earlier:
        return last
    failures = tuple(
        replace(failure, outcome="flaky") if last.reading.roster.sighting_of(failure) == "passed" else failure
        for attempt in earlier
        for failure in attempt.reading.failures
    )
    ending = replace(last.reading, cause=None, finished=True, marked=()) if has_passed else last.reading
    reading = replace(combine([ending, Reading(failures, finished=True)]), roster=ending.roster)
    return replace(last, reading=reading, has_passed=has_passed)


class OutputMessages:
    """Takes the text out of `[{"type": "out", "message": "…"}, …]` piece by piece. One message can be a whole log."""

    _START = re.compile(r'"message"\s{0,20}:\s{0,20}"')
    # Up to the closing quote, or to an escape that is cut off. The halves of a surrogate pair stay together.
    _TEXT = re.compile(r'(?:[^"\\]++|\\["\\/bfnrt]|\\u(?![dD][89abAB]..(?:\\(?:u.{0,3})?)?\Z)[0-9a-fA-F]{4})*+')
    _LONGEST_CUT = 60

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._rest, self._is_inside = "", False

    def __call__(self, piece: bytes) -> bytes:
        text, at, parts = self._rest + self._decoder.decode(piece), 0, []
        while True:
            if not self._is_inside:
                if not (start := self._START.search(text, at)):
                    at = max(at, len(text) - self._LONGEST_CUT)
                    break
                at, self._is_inside = start.end(), True
            message = self._TEXT.match(text, at)
            assert message, "it may be empty"
            parts.append(json.loads(f'"{message[0]}"', strict=False))
            at = message.end()
            if text.startswith('"', at):
                at, self._is_inside = at + 1, False
            elif len(text) - at > self._LONGEST_CUT:
                at += 1  # a backslash that starts no escape
            else:
                break
        self._rest = text[at:]
        return "".join(parts).encode(errors="replace")
