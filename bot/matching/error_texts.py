"""Finds the errors that a post quotes, and tells when two errors are the same."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from bot.failures.errors import signature
from bot.matching.names import EXTENSIONS
from bot.matching.vocabulary import FAILS, MACHINE_TROUBLE, NETWORK_TROUBLE

MAX_WORDS = 60
SHARED_WORDS = 0.85
"""Of the shorter text: people cut errors short, and the artifact or target named in them varies."""
COVERED_WORDS = 0.6
"""Of the quoted text, so that a stock phrase inside a long error does not match it."""

_ERROR_LINE = re.compile(
    r"(?:(?:\[ERROR\]|Error:(?=  )|Caused by:)\s++)?"
    r"((?:[\w$]++(?:\.|::))*+[\w$]*(?:Error|Exception)(?: \[\w++\])? ?: \S.*|(?:panic|fatal|error|FATAL): \S.*)"
)
_COMPLAINS = re.compile(
    r"Error\b|Exception\b|Timeout\b|\bE[A-Z]{4,}\b|(?i:\b(?:cannot|could not|can't|unable|denied|refused"
    r"|invalid|not found|no such|exceeded|unexpected|fatal|too many|limit|not recognized)\b)"
)
_SOURCE_LINE = re.compile(rf"(?<![\w.-])[\w.-]+\.(?:{EXTENSIONS}):\d++")


@lru_cache(1024)
def error_words(error: str) -> tuple[str, ...]:
    """The words that stay when times, paths, addresses and numbers are gone."""
    tokens = [token for token in error[:1000].split() if not re.search(r"[/\\]|\w:[\w.-]+:\w|\.\w++:\d", token)]
    return tuple(re.findall(r"(?<![<\w])[^\W\d]{2,}\b", signature(" ".join(tokens)).lower())[:MAX_WORDS])


def same_error(quoted: Sequence[str], actual: Sequence[str]) -> bool:
    shared = sum(block.size for block in SequenceMatcher(None, quoted, actual, autojunk=False).get_matching_blocks())
    return shared > 0 and shared >= max(SHARED_WORDS * min(len(quoted), len(actual)), COVERED_WORDS * len(quoted))


def complains(line: str) -> bool:
    return bool(FAILS.search(line) or _COMPLAINS.search(line))


def shows_trouble(line: str) -> bool:
    """With the machine or its network, as opposed to the code."""
    return bool(NETWORK_TROUBLE.search(line) or MACHINE_TROUBLE.search(line))


def bare_errors(lines: Sequence[str]) -> Iterator[str]:
    """Lines that can be nothing but an error, such as `KeyError: 'a'`."""
    for message in messages(lines):
        if found := _ERROR_LINE.fullmatch(message):
            yield found[1]


def messages(lines: Sequence[str]) -> Iterator[str]:
    """Each line with text; an exception's type alone runs on into the next."""
    filled = [re.sub(r"^E {3,}", "", line).strip() for line in lines if line.strip()]
    for line, following in zip(filled, [*filled[1:], ""], strict=False):
        yield f"{line} {following}".strip() if line.endswith(("Error:", "Exception:")) else line


def source_lines(text: str) -> list[str]:
    """Places in test files, such as `kv_test.go:117`."""
    return [place for place in dict.fromkeys(_SOURCE_LINE.findall(text)) if re.search(r"test|spec", place)]
