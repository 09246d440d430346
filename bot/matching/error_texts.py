"""Finds the errors that a text quotes, and tells when two errors are the same."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache

from bot.failures.error_signatures import is_distinctive, signature
from bot.failures.model import Cause, Failure
from bot.matching.vocabulary import FAILS, any_of

MAX_WORDS = 60
MAX_MESSAGES = 4
MAX_FRAMES = 8
SHARED_WORDS = 0.85
"""The share of the shorter error's words that both must have. People cut errors short, and names in them vary."""
COVERED_WORDS = 0.6
"""The share of a quote's words that the error must have, so that a stock phrase in a long quote does not match."""

# Caused by: java.io.EOFException: the stream ended
_ERROR_LINE = re.compile(
    r"\n[ \t]*+(?:(?:\[ERROR\]|Error:(?=  )|Caused by:|E) ++)?"
    r"((?:[\w$.]|::)++(?:(?<=Error)|(?<=Exception))(?: \[\w++\])? ?:\s++\S.*|(?:panic|fatal|error|FATAL): \S.*)"
)
_COMPLAINT = re.compile(
    r"Error\b|Exception\b|Timeout\b|\bE[A-Z]{4,}\b|(?i:\b(?:cannot|could not|can't|unable|denied|refused"
    r"|invalid|not found|no such|exceeded|unexpected|fatal|too many|limit|not recognized)\b)"
)
_TROUBLE = any_of(
    r"time[d ]*out|failed to (?:fetch|download|connect)|could not (?:download|resolve|connect)|unreachable"
    r"|connection (?:reset|refused|closed)|temporary failure|bad gateway|service unavailable|E(?:CONN|TIMED|AI_)\w+"
    r"|hung up|early eof|no space left|out of memory|cannot allocate|signal:? 9|too many open"
)
# What varies between runs: /tmp/a, 10.0.0.1:80, tmpx8a_k, org.acme:core:jar
_VARIES = re.compile(r"[/\\\d]|\w:[\w.-]+:\w|\btmp")


@dataclass(frozen=True, slots=True)
class Symptoms:
    """How a test or a job failed."""

    signature: str
    words: tuple[str, ...]
    distinctive: tuple[tuple[str, ...], ...]
    """The words of each message that says enough to match by."""
    frames: tuple[tuple[str, str], ...]
    """The test classes in its stack trace, each with a method."""
    trouble_words: frozenset[str]
    """The words of the excerpt, if the job died of trouble with the machine or the network outside any test."""


@lru_cache(1024)
def symptoms_of(subject: Failure | Cause) -> Symptoms:
    text, lines = f"{subject.error}\n{subject.excerpt}", messages(subject.excerpt)
    outside_tests = isinstance(subject, Cause) and not subject.victims
    # A tool's last word is often "could not build", and what went wrong with the machine stands nearby.
    nearby = filter(shows_trouble, lines) if outside_tests else ()
    # People paste the whole line, of which the error may be only a part.
    whole_line = [line for line in messages(subject.excerpt) if subject.error in line and subject.error != line][:1]
    errors = [subject.error, *whole_line, *nearby] if is_distinctive(subject.error) else filter(complains, lines)
    return Symptoms(
        signature(subject.error),
        error_words(subject.error),
        tuple(map(error_words, filter(is_distinctive, errors)))[:MAX_MESSAGES],
        # at org.acme.BaseTest.dropNamespace(BaseTest.java:60)
        tuple(re.findall(r"\.(?=\w*Test)(\w++)\.(\w++)\(", subject.excerpt)[:MAX_FRAMES]),
        frozenset(re.findall(r"[\w-]+", text.lower())[:200] if outside_tests and shows_trouble(text) else ()),
    )


@lru_cache(1024)
def error_words(error: str) -> tuple[str, ...]:
    """The words that stay when paths, addresses, ids and numbers are gone."""
    kept = " ".join(token for token in error[:1000].split() if not _VARIES.search(token))
    return tuple(re.findall(r"[^\W\d]{2,}", kept.lower())[:MAX_WORDS])


def same_error(quoted: Sequence[str], actual: Sequence[str]) -> bool:
    """Whether two errors have nearly the same words, in the same order."""
    shared = sum(block.size for block in SequenceMatcher(None, quoted, actual, autojunk=False).get_matching_blocks())
    return shared >= max(1, SHARED_WORDS * min(len(quoted), len(actual)), COVERED_WORDS * len(quoted))


def complains(line: str) -> bool:
    """Whether a line holds a word that says that something went wrong."""
    return bool(FAILS.search(line) or _COMPLAINT.search(line))


def shows_trouble(line: str) -> bool:
    """Whether a line shows trouble with the machine or its network, as opposed to the code."""
    return bool(_TROUBLE.search(line))


def bare_errors(log: str) -> Iterator[str]:
    """Lines that can be nothing but an error, such as `KeyError: 'a'`."""
    return (" ".join(found[1].split()) for found in _ERROR_LINE.finditer(f"\n{log}"))


def quoted_errors(prose: str) -> Iterator[str]:
    return filter(complains, re.findall(r"[`\"“]([^`\"“”\n]++)[`\"”]", prose))


def messages(log: str) -> Iterator[str]:
    """The lines of a log that hold text. An exception's type alone is joined with the next line."""
    return filter(None, map(str.strip, re.sub(r"(Error:|Exception:) *+\n\s*+", r"\1 ", log).split("\n")))
