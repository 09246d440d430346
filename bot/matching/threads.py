"""Decides what a thread is about, and sums it up as a profile."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from bot.failures.errors import is_distinctive
from bot.matching import vocabulary
from bot.matching.error_texts import complains, error_words, messages, same_error, source_lines
from bot.matching.mentions import Mentions, is_frame, mentions_in_post, mentions_in_title
from bot.matching.model import Claim, Place, Profile, RecordedError, Remark, Thread
from bot.matching.names import fold
from bot.matching.posts import MAX_LINE, MAX_POST, Post, read_post, spoken
from bot.matching.profiles import build_profile
from bot.matching.vocabulary import CI, FLAKE, calls_flaky, is_flaky_label, speaks_of_failure, without_filler

PROFILE_VERSION = 1
MAX_REMARKS = 200
MAX_REMARK_TEXT = 4 * MAX_POST
MAX_ERRORS_PER_POST = 6

_DUPLICATE = re.compile(r"^\W{0,3}(?:closing (?:this )?as )?(?:a )?dup(?:licate|e)? of #(\d{1,9})\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Voice:
    """One post, with who wrote it and where."""

    post: Post
    mentions: Mentions
    place: Place
    author: str
    trusted: bool

    def signs(self, claims: Iterable[Claim]) -> list[Claim]:
        return [replace(claim, place=self.place, authors=(self.author,), trusted=self.trusted) for claim in claims]


def read_thread(thread: Thread) -> Profile:
    title = spoken(thread.title[:MAX_LINE])
    titled = [replace(claim, place="title", authors=(thread.author,)) for claim in mentions_in_title(title)]
    duplicate_of = _duplicate_of(thread.remarks)
    if _is_request(title, thread.labels, titled):
        return Profile(duplicate_of=duplicate_of)
    voices = [_voice(Remark(thread.body, thread.author), "body")]
    voices += [_voice(remark, "comment") for remark in _worth_reading(thread.remarks)]
    trusted = [voice for voice in voices if voice.trusted]
    headlined = _headlines_a_failure(title, thread.labels, titled)
    claims = list(titled) if headlined or _reports_failure(voices[0]) else []
    for voice in voices:
        if headlined or _reports_failure(voice):
            claims += voice.signs(voice.mentions.claims)
    claims = _narrowed(_specific(claims))
    if _concerns_ci(title, thread.labels, voices[0]) and not any(map(_names_a_test, titled)):
        claims += _error_claims(title, trusted, claims)
    elif not any(claim.certain for claim in claims) and not (headlined or CI.search(title)):
        claims = [claim for claim in claims if claim.kind != "description"]
    flaky_by = [thread.author] * calls_flaky(title)
    flaky_by += [voice.author for voice in voices if any(map(calls_flaky, voice.post.prose))]
    errors = [RecordedError(error, voice.author) for voice in trusted for error in voice.mentions.errors]
    return build_profile(claims, errors, flaky_by, duplicate_of)


def reports_flaky_test(thread: Thread) -> bool:
    """Whether the title and opening post say that a test comes and goes."""
    title = spoken(thread.title[:MAX_LINE])
    profile = read_thread(Thread(thread.title, thread.body, thread.author, thread.labels))
    names_a_test = any(claim.certain and claim.kind not in ("error", "command") for claim in profile.claims)
    about_a_test = names_a_test or (calls_flaky(title) and bool(vocabulary.TESTING.search(title)))
    return about_a_test and bool(profile.called_flaky_by)


def _voice(remark: Remark, place: Place) -> _Voice:
    post = read_post(remark.body)
    return _Voice(post, mentions_in_post(post), place, remark.author, remark.trusted)


def _worth_reading(remarks: Sequence[Remark]) -> Iterator[Remark]:
    """In a long thread the project's own people come first, and of those the newest."""
    room = MAX_REMARK_TEXT
    for remark in sorted(reversed(remarks), key=lambda remark: not remark.trusted)[:MAX_REMARKS]:
        if (size := min(len(remark.body), MAX_POST)) <= room:
            room -= size
            yield remark


def _duplicate_of(remarks: Sequence[Remark]) -> int | None:
    verdicts = (_DUPLICATE.match(remark.body) for remark in reversed(remarks) if remark.trusted)
    return next((int(found[1]) for found in verdicts if found and not found[0].startswith(">")), None)


def _names_a_test(claim: Claim) -> bool:
    return claim.certain and claim.kind in ("name", "description", "line", "prefix")


def _is_request(title: str, labels: Sequence[str], titled: Sequence[Claim]) -> bool:
    if calls_flaky(title) or any(map(is_flaky_label, labels)):
        return False
    if speaks_of_failure(title) and (CI.search(title) or any(claim.certain for claim in titled)):
        return False
    return bool(vocabulary.REQUEST_TITLE.match(title)) or any(map(vocabulary.REQUEST_LABEL.search, labels))


def _headlines_a_failure(title: str, labels: Sequence[str], titled: Sequence[Claim]) -> bool:
    """The title or a label already says that a test fails, so a bare name anywhere in the thread is enough."""
    if FLAKE.search(title) or any(map(is_flaky_label, labels)):
        return True
    if speaks_of_failure(title):
        return bool(CI.search(title)) or any(claim.certain for claim in titled)
    return any(claim.certain for claim in titled) and len(without_filler(title.split())) <= 3


def _reports_failure(voice: _Voice) -> bool:
    pasted = any(reading.failures for reading in voice.mentions.readings)
    said = any(map(speaks_of_failure, voice.post.prose))
    shown = any(complains(line) for log in voice.post.logs for line in log)
    return pasted or said or (shown and any(claim.certain for claim in voice.mentions.claims))


def _concerns_ci(title: str, labels: Sequence[str], opening: _Voice) -> bool:
    """A user's bug report quotes errors too, but a test that hits one has found a real bug."""
    if FLAKE.search(title) or CI.search(title) or any(is_flaky_label(label) or CI.search(label) for label in labels):
        return True
    return any(CI.search(line) and speaks_of_failure(line) for line in opening.post.prose)


def _specific(claims: list[Claim]) -> list[Claim]:
    """A bare name means the test that the opening post spells out in full."""
    full: dict[str, list[Claim]] = {}
    for claim in claims:
        if claim.place != "comment" and claim.certain and (claim.owners or claim.kind == "description"):
            full.setdefault(claim.text.rpartition(" ")[2], []).append(claim)

    def spelt_out(bare: Claim) -> list[Claim]:
        return [
            replace(bare, text=claim.text, owners=claim.owners, tags=(), certain=True)
            for claim in full.get(bare.text.rpartition(" ")[2], [])[:10]
            if claim.kind == bare.kind and not bare.owners and f" {claim.text}".endswith(f" {bare.text}")
        ]

    return [specific for claim in claims for specific in spelt_out(claim) or [claim]]


def _tests(claims: Iterable[Claim]) -> set[str]:
    return {claim.text for claim in claims if claim.trusted and _names_a_test(claim) and claim.kind != "line"}


def _narrowed(claims: list[Claim]) -> list[Claim]:
    """Keeps a class or file only where the thread is about all of it, and not about one test in it."""
    titled = [claim for claim in claims if claim.place == "title"]
    title_groups = {fold(claim.text) for claim in titled if claim.kind == "group"}
    tests = {test for test in _tests(claims) if fold(test) not in title_groups}
    opening_tests = tests & _tests(claim for claim in claims if claim.place != "comment")

    def stands(claim: Claim) -> bool:
        if claim.kind == "line":
            return not opening_tests
        if claim.kind == "group" and claim.place == "title":
            return not tests & _tests(titled) and (len(tests) > 1 or not opening_tests)
        return claim.kind != "group" or not (tests or any(claim.certain for claim in titled))

    return [claim for claim in claims if stands(claim)]


def _error_claims(title: str, voices: Sequence[_Voice], claims: Sequence[Claim]) -> list[Claim]:
    """An error is claimed by a thread about that error, not by one about a test that happened to print it."""
    titled = [claim for claim in claims if claim.place == "title"]
    headline = error_words(" ".join(without_filler(title.split())))
    about_one_test = (
        len(_tests(claim for claim in claims if claim.place != "comment")) == 1
        or any(claim.kind == "group" for claim in titled)
        or (vocabulary.ONE_TEST.search(title) and not vocabulary.MANY_TESTS.search(title))
        or any(claim.kind == "name" and not claim.owners and "-" not in claim.text for claim in titled)
    )
    found: list[Claim] = []
    for voice in voices:
        tied_to_tests = about_one_test or (_tests(voice.mentions.claims) and not _one_error_for_all(voice))
        quoted = [claim for claim in _quoted_errors(voice) if not tied_to_tests or _in_title(claim, headline)]
        found += voice.signs(quoted[:MAX_ERRORS_PER_POST])
    opening = replace(voices[0], place="title")
    if complains(title) and is_distinctive(" ".join(without_filler(title.split()))) and len(headline) >= 4:
        found += opening.signs([Claim("error", " ".join(headline))])
    command = without_filler(re.findall(r"[\w-]+", title.lower()))
    if not found and not about_one_test and not _tests(claims) and calls_flaky(title) and 0 < len(command) <= 3:
        found += opening.signs([Claim("command", " ".join(command))])
    return found


def _one_error_for_all(voice: _Voice) -> bool:
    """Several tests are named as the victims of one error."""
    errors = {" ".join(error_words(error)) for error in voice.mentions.errors}
    return voice.place == "body" and len(_tests(voice.mentions.claims)) > 1 and len(errors) <= 1


def _in_title(error: Claim, headline: Sequence[str]) -> bool:
    words = error.text.split()
    named = any(
        word in words and re.search(r"\w{6}(?:error|exception)$|^e(?:conn|addr|no[a-z]{3}$)", word) for word in headline
    )
    return named or (len(headline) >= 3 and same_error(headline, words))


def _quoted_errors(voice: _Voice) -> Iterator[Claim]:
    texts = list(voice.mentions.errors)
    for log, reading in zip(voice.post.logs, voice.mentions.readings, strict=False):
        lines = [line for line in log if not is_frame(line)]
        if reading.cause:
            texts.append(reading.cause.error)
        if not reading.failures:
            texts += [message for message in messages(lines) if complains(message)][:20]
            for place in source_lines("\n".join(lines))[:1]:
                yield Claim("error", " ".join(error_words(" ".join(lines))), detail=place)
    texts += [span for line in voice.post.prose for span in re.findall(r"`([^`]+)`", line) if complains(span)][:20]
    for text in dict.fromkeys(texts):
        if is_distinctive(text) and len(words := error_words(text)) >= 3:
            yield Claim("error", " ".join(words))
