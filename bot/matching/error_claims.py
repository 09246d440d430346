"""The errors that a thread is about, as opposed to those that its test happened to print."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from bot.failures.errors import is_distinctive
from bot.matching.descriptions import quoted_spans
from bot.matching.error_texts import (
    bare_errors,
    complains,
    error_words,
    messages,
    same_error,
    shows_trouble,
    source_lines,
)
from bot.matching.mentions import is_frame
from bot.matching.model import Claim, tests_in
from bot.matching.names import is_common
from bot.matching.vocabulary import MANY_TESTS, ONE_TEST, calls_flaky, without_filler
from bot.matching.voices import Voice

MAX_PER_POST = 6
MAX_TRIED = 20

_ERROR_NAME = re.compile(
    r"\b(?:[A-Z]\w{5,}(?:Error|Exception)|E(?:CONN|ADDR|NO[A-Z]|TIMED|AI_|BUSY|MFILE|PIPE)[A-Z]*)\b"
)


def error_claims(title: str, voices: Sequence[Voice], claims: Sequence[Claim]) -> list[Claim]:
    """`voices` are the trusted ones, the opening post first; `claims` are the thread's claims of tests."""
    gist = " ".join(without_filler(title.split()))
    about_tests = _about_particular_tests(title, claims)
    found: list[Claim] = []
    for voice in voices:
        incidental = about_tests or (tests_in(voice.claims) and not _lists_victims(voice))
        quoted = (claim for claim in _quoted_errors(voice) if not incidental or _in_title(claim, gist))
        found += voice.sign(islice(quoted, MAX_PER_POST))
    headline = replace(voices[0], place="title")
    titled = next(filter(complains, quoted_spans(title)), gist)
    if (complains(title) or not about_tests) and is_distinctive(titled) and len(words := error_words(titled)) >= 4:
        found += headline.sign([Claim("error", " ".join(words))])
    command = re.findall(r"[\w-]+", gist.lower())
    if not (found or about_tests or tests_in(claims)) and calls_flaky(title) and 0 < len(command) <= 3:
        found += headline.sign([Claim("command", " ".join(command))])
    return found


def _about_particular_tests(title: str, claims: Sequence[Claim]) -> bool:
    titled = [claim for claim in claims if claim.place == "title"]
    return (
        len(tests_in(claim for claim in claims if claim.place != "comment")) == 1
        or any(claim.kind in ("group", "line") for claim in titled)
        or any(claim.kind == "name" and _may_be_a_test(claim.text) for claim in titled)
        or bool(ONE_TEST.search(title) and not MANY_TESTS.search(title))
    )


def _may_be_a_test(name: str) -> bool:
    return not (is_common(name) or "-" in name or name.isupper() or _ERROR_NAME.fullmatch(name))


def _lists_victims(voice: Voice) -> bool:
    """The opening post names several tests and one error."""
    errors = {error_words(error) for error in voice.errors[:MAX_TRIED]}
    return voice.place == "body" and len(tests_in(voice.claims)) > 1 and len(errors) <= 1


def _in_title(error: Claim, gist: str) -> bool:
    words, headline = error.text.split(), error_words(gist)
    named = any(name.lower() in words for name in _ERROR_NAME.findall(gist))
    return named or (len(headline) >= 3 and same_error(headline, words))


def _quoted_errors(voice: Voice) -> Iterator[Claim]:
    texts = list(voice.errors[:MAX_TRIED])
    for log, reading in zip(voice.post.logs, voice.readings, strict=False):
        lines = [line for line in log if not is_frame(line)]
        for place in source_lines(text := "\n".join(lines))[:1]:
            yield Claim("error", " ".join(error_words(text[text.index(place) :])), detail=place)
        if reading.cause:
            texts.append(reading.cause.error)
        if not reading.failures:
            texts += islice(filter(shows_trouble if any(bare_errors(lines)) else complains, messages(lines)), MAX_TRIED)
    spans = (span for line in voice.post.prose for span in quoted_spans(line))
    texts += islice(filter(complains, spans), MAX_TRIED)
    for text in islice(dict.fromkeys(texts), MAX_TRIED):
        if is_distinctive(text) and len(words := error_words(text)) >= 3:
            yield Claim("error", " ".join(words))
