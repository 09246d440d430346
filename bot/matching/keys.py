"""Index keys. A claim and a failure that it can fit always share one, and few other claims have it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import blake2s

from bot.failures.marks import is_marked
from bot.failures.model import Cause, Failure, MarkedLine
from bot.matching.error_texts import symptoms_of
from bot.matching.failed_test import FailedTest, family_words, identify
from bot.matching.names import fold, is_class, is_short, parts_of, without_loggers, words_of
from bot.matching.thread_profile import Claim

MAX_KEY = 200
KEYS_PER_ERROR = 6
MAX_NAMES_ON_A_LINE = 20

# The colon in: FAILED pump_start (4s): after valve_drop the gauge read 0
_MESSAGE = re.compile(r"(?::| -) [A-Za-z][a-z]*+[ :]")
# [test_rig] FAILED
_TAGS = re.compile(r"^(?:\[[^\]]*\] *)+")


def lookup_keys(subject: Failure | Cause | MarkedLine) -> frozenset[str]:
    """The index keys of the threads that can match a failure, be near misses, or show that its error is common."""
    if isinstance(subject, MarkedLine):
        return frozenset(_bounded(key) for named in names_on(subject) for key in _test_keys(identify(named)))
    symptoms = symptoms_of(subject)
    keys = [f"signature:{symptoms.signature}", *map(quote_key, symptoms.distinctive)]
    keys += [f"error:{run}" for words in symptoms.distinctive for run in _runs(words)]
    keys += [key for owner, method in symptoms.frames for key in _keys_of(Claim("name", method, (owner,)))]
    keys += [f"command:{word}" for word in symptoms.trouble_words]
    keys += _test_keys(identify(subject)) if isinstance(subject, Failure) else ()
    return frozenset(map(_bounded, keys))


def claim_keys(claims: Iterable[Claim]) -> set[str]:
    return {_bounded(key) for claim in claims for key in _keys_of(claim)}


def quote_key(words: Sequence[str]) -> str:
    """The key of a thread that quotes an error without claiming it. Such threads are only counted."""
    return _bounded(f"quote:{' '.join(words)}")


def names_on(line: MarkedLine) -> list[Failure]:
    """A failure for each identifier on the line, up to where the failure's message begins."""
    text = without_loggers(line.text)
    heads = (text[: found.start()] for found in _MESSAGE.finditer(text))
    subject = next((head for head in heads if is_marked(head) and _identifiers(_TAGS.sub("", head))), text)
    names = _identifiers(subject)
    blank = Failure("", "", "", "unknown", "failed", line.text, line.excerpt, line=line.line, step_line=line.step_line)
    return [replace(blank, test=name, name=parts_of(name)[-1], family=name) for name in names[:MAX_NAMES_ON_A_LINE]]


def _identifiers(text: str) -> list[str]:
    """The words that have a joint such as `_`, `.` or `aB`, which no ordinary word has."""
    tokens = dict.fromkeys(re.findall(r"\w++(?:[./:#\\-]++\w++)*+", text))
    return [token for token in tokens if re.search(r"[A-Za-z][_./:#\\-]++\w|[a-z][A-Z]", token)]


def _test_keys(test: FailedTest) -> Iterator[str]:
    yield _family_key(test.failure.family)
    yield from (f"id:{test.failure.test}", f"id:{test.failure.family}", f"name:{test.name}")
    if test.has_many_checks:
        yield f"script:{fold(test.name)}"
    yield from (f"name:{fold(owner)}.{test.name}" for owner in test.owners)
    yield from (f"group:{fold(group)}" for group, _ in test.groups)
    yield from (f"description:{' '.join(test.words[-length:])}" for length in (2, 3))
    yield from (f"line:{test.path[-1]}:{line}" for line in test.lines)
    words = words_of(test.name)[:20]
    yield from (f"prefix:{' '.join(words[: length + 1])}" for length in range(1, len(words)))


def _keys_of(claim: Claim) -> Iterator[str]:
    match claim.kind:
        case "name" if is_short(claim.text) and claim.owners and is_class(claim.owners[-1]):
            yield f"name:{fold(claim.owners[-1])}.{claim.text}"  # Hundreds of classes have a `setup`.
        case "description":
            yield f"description:{' '.join(claim.text.split()[-3:])}"
        case "group" | "script":
            yield f"{claim.kind}:{fold(claim.text)}"
        case "prefix":
            yield f"prefix:{' '.join(words_of(claim.text))}"
        case "line":
            yield f"line:{claim.text}:{claim.detail}"
        case "error":
            runs = _runs(claim.text.split())
            yield from (f"error:{run}" for run in runs[:: len(runs) // KEYS_PER_ERROR + 1])
        case "command":
            yield f"command:{claim.text.split()[0]}"
        case "family":
            yield _family_key(claim.text)
        case _:
            yield f"{claim.kind}:{claim.text}"


def _family_key(family: str) -> str:
    return f"family:{' '.join(family_words(family)[-2:])}"


def _runs(words: Sequence[str]) -> list[str]:
    return [" ".join(words[start : start + 3]) for start in range(max(1, len(words) - 2))]


def _bounded(key: str) -> str:
    if len(key) <= MAX_KEY and key.isprintable():
        return key
    return f"hash:{blake2s(key.encode(errors='replace')).hexdigest()}"
