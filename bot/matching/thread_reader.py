"""Decides what a thread is about, and sums it up as a profile."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from bot.failures.error_signatures import is_distinctive, signature
from bot.failures.model import Cause, Failure
from bot.matching.agreement import recorded_error
from bot.matching.error_texts import complains, error_words, messages, quoted_errors, same_error, shows_trouble
from bot.matching.failed_test import family_claim, identify
from bot.matching.keys import claim_keys, quote_key
from bot.matching.posts import MAX_LINE, MAX_POST, ParsedPost, guessed_in_prose, parse_post, without_headings
from bot.matching.thread_profile import Claim, Profile, RecordedError, Remark, Role, Thread, tests_in
from bot.matching.titles import (
    Title,
    guessed_in_title,
    may_name_a_pasted_test,
    quoted_in_title,
    read_title,
    scripts_in_title,
    shown_in_title,
    with_owners,
    without_wider_claims,
)
from bot.matching.vocabulary import TESTS, any_of, calls_flaky, platforms_in, without_filler

PROFILE_VERSION = 4
MAX_REMARKS = 200
MAX_REMARK_TEXT = 4 * MAX_POST
MAX_CLAIMS = 300
MAX_ERRORS = 12
MAX_ERROR_LENGTH = 400
MAX_ERROR_CLAIMS_PER_POST = 6
MAX_AUTHORS = 20
FEW_TESTS = 3
"""The most failed tests that a pasted log can be about. With more, something else is at fault."""

# Flaky test: Cart adds an item
_ONE_TEST = any_of(r"(?<![\w-])(?:flaky-)?(?:test|spec|testcase)(?!-)|should")
_MANY_TESTS = any_of(r"tests|specs|cases|suites?|module|file|jobs?|builds?|workflows?|stage|every|all|any|many")
_SAYS_CI = re.compile(r"CI\b(?<!my CI)")
# Closing as a duplicate of #12.
_DUPLICATE = re.compile(
    r"(?:^|(?<=[.!] ))[ *_(]{0,3}(?:(?:closing|closed)(?: this)?(?: as)? |(?:this|it)(?: is|'s) )?"
    r"(?:(?:a )?dup(?:licate|e)? of|merged into) (?:issue )?#(\d{1,9})\b(?!\?)",
    re.IGNORECASE | re.MULTILINE,
)
# A comment such as "Sorry, not a duplicate after all."
_NOT_A_DUPLICATE = re.compile(r"(?:\bnot|n't) (?:really |actually )?a dup(?:licate|e)?\b", re.IGNORECASE)


def read_thread(thread: Thread) -> Profile:
    """Find the tests and errors that an issue claims, and the failures that it shows."""
    duplicate_of = _duplicate_of(thread.remarks)
    if not (title := read_title(thread)):
        return Profile(duplicate_of=duplicate_of)
    about_tests = title.reports_failure or title.names_tests or title.in_ci
    expects_log = not about_tests and may_name_a_pasted_test(title, thread.body)
    opening = parse_post(Remark(thread.body, thread.author), "body", about_tests, expects_log=expects_log)
    posts = [opening, *(parse_post(remark, "comment", about_tests) for remark in _remarks_to_read(thread.remarks))]
    trusted = [post for post in posts if post.remark.trusted]
    # A title that only names a test, or only speaks of CI, leaves it to the opening post to report the failure.
    if (about_tests and opening.shown) or (title.names_tests and complains(opening.prose + opening.log)):
        title = replace(title, reports_failure=True)
    heading = replace(opening, place="title")
    titled = heading.attribute(guessed_in_title(title), "subject") if title.reports_failure else []
    titled += heading.attribute(shown_in_title(title, opening.failures), "subject")
    claims = _test_claims(title, titled, posts)
    concerns_ci = title.in_ci or (title.reports_failure and TESTS.search(title.text)) or _SAYS_CI.search(opening.prose)
    # An issue about one test does not claim the error that the test printed.
    if concerns_ci and not tests_in(titled):
        claims += _error_claims(title, heading, trusted, claims)
    claims += [signed for claim in scripts_in_title(title) for signed in heading.attribute([claim], claim.role)]
    flaky_by = [thread.author] if calls_flaky(title.text) else []
    flaky_by += [post.remark.author for post in posts if calls_flaky(without_headings(post.prose))]
    profile = Profile(
        errors=tuple(error for post in trusted for error in _recorded_errors(post)),
        called_flaky_by=tuple(flaky_by),
        duplicate_of=duplicate_of,
        claims=tuple(claims),
        platforms=platforms_in(title.text) if claims else (),
        titled_error=quoted_in_title(title) if claims else (),
    )
    return merge_profiles(profile)


def _recorded_errors(post: ParsedPost) -> list[RecordedError]:
    author = post.remark.author
    of_tests = [recorded_error(failure, author) for failure in post.failures]
    return [
        *(quote for quote in of_tests if quote.error or quote.line),
        *(RecordedError(error, author) for error in post.loose_errors),
    ]


def reports_flaky_test(thread: Thread) -> bool:
    """Whether the title and opening post say that a test comes and goes."""
    profile = read_thread(replace(thread, remarks=()))
    names_tests = any(claim.names_a_test or claim.kind in ("group", "line") for claim in profile.claims)
    title = thread.title[:MAX_LINE]
    return bool(profile.called_flaky_by) and (names_tests or (calls_flaky(title) and bool(TESTS.search(title))))


def _duplicate_of(remarks: Sequence[Remark]) -> int | None:
    """The number of the issue that this one duplicates, by the latest trusted comment on the matter."""
    for text in (remark.body for remark in reversed(remarks) if remark.trusted):
        if (number := duplicate_named_in(text)) or (" a dup" in text and _NOT_A_DUPLICATE.search(text, 0, MAX_POST)):
            return number
    return None


def duplicate_named_in(text: str) -> int | None:
    """The issue that a comment says this one duplicates."""
    if not ("#" in text and (found := _DUPLICATE.search(text, 0, MAX_POST))):
        return None
    # "Fixed. Merged into #2" is about a patch.
    return None if "merged" in found[0].lower() and "fix" in text[: found.start()].lower() else int(found[1])


def profile_for(subject: Failure | Cause) -> Profile:
    """The profile of an issue that the bot opened. It has no authors: the bot's record is weighed apart."""
    if isinstance(subject, Failure):
        test = identify(subject)
        claims = [family_claim(test), *(replace(claim, detail="", twins_only=True) for claim in test.as_claims())]
    else:
        claims = [Claim("signature", signature(subject.error))]
        claims += [Claim("error", " ".join(error_words(subject.error)))] if is_distinctive(subject.error) else []
    return merge_profiles(Profile(claims=tuple(replace(claim, place="title", role="subject") for claim in claims)))


def merge_profiles(*profiles: Profile) -> Profile:
    """Merge profiles, keeping each claim and error once.

    Past the limits, the surest claims of the most trusted people stay.
    """
    joined: dict[tuple[object, ...], Claim] = {}
    for claim in sorted((claim for profile in profiles for claim in profile.claims), key=_surest_first):
        same = (claim.kind, claim.text, claim.owners, claim.detail, claim.tags, claim.twins_only)
        first = joined.get(same, claim)
        joined[same] = replace(first, authors=_some((*first.authors, *claim.authors)))
    claims = tuple(joined.values())[:MAX_CLAIMS]
    recorded: dict[tuple[object, ...], RecordedError] = {}
    for quote in (quote for profile in profiles for quote in profile.errors):
        if len(recorded) < MAX_ERRORS:
            kept = replace(quote, error=quote.error[:MAX_ERROR_LENGTH])
            recorded.setdefault((error_words(kept.error), kept.author, kept.script, kept.line), kept)
    # Thousands of issues, each about a test of its own, may quote one timeout. Counting them would fetch them all.
    has_subject = any(claim.role == "subject" and claim.kind != "script" for claim in claims)
    quotes = [] if has_subject else [quote_key(error_words(quote.error)) for quote in recorded.values()]
    return Profile(
        keys=tuple(sorted(claim_keys(claims).union(quotes))),
        errors=tuple(recorded.values()),
        called_flaky_by=_some(author for profile in profiles for author in profile.called_flaky_by),
        duplicate_of=next((profile.duplicate_of for profile in profiles if profile.duplicate_of), None),
        claims=claims,
        platforms=_some(platform for profile in profiles for platform in profile.platforms),
        titled_error=next((profile.titled_error for profile in profiles if profile.titled_error), ()),
    )


def _surest_first(claim: Claim) -> tuple[object, ...]:
    """A sort key that puts the surest claims first."""
    role, place = ("subject", "listed", "shown").index(claim.role), ("title", "body", "comment").index(claim.place)
    return not claim.trusted, role, not claim.certain, place


def _some(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))[:MAX_AUTHORS]


def _remarks_to_read(remarks: Sequence[Remark]) -> Iterator[Remark]:
    """The comments to read within the size limits: trusted people's first, and of those the newest."""
    characters_left = MAX_REMARK_TEXT
    for remark in sorted(remarks, key=lambda remark: remark.trusted)[::-1][:MAX_REMARKS]:
        if (size := min(len(remark.body), MAX_POST)) <= characters_left:
            characters_left -= size
            yield remark


def _test_claims(title: Title, titled: Sequence[Claim], posts: Sequence[ParsedPost]) -> list[Claim]:
    """The title's claims and the posts', each with the role that its test has in the thread."""
    # `TestProxy` turns out to be a class if the opening post writes a method after it.
    owners = {owner for claim in posts[0].said + posts[0].shown for owner in claim.owners}
    claims = [replace(claim, certain=False) if claim.text in owners else claim for claim in titled]
    # Under a title such as "Uploads are flaky", the posts say which tests are meant.
    is_open_ended = title.reports_failure and not tests_in(claims)
    for post in posts:
        claims += post.attribute(post.said, "listed" if title.reports_failure else "shown")
        shown = post.shown
        if is_open_ended and not tests_in(post.shown + post.said):
            claims += post.attribute(guessed_in_prose(post.prose), "listed")
            shown = shown + post.mentioned
        count = len({claim.text for claim in shown})
        is_few = count <= FEW_TESTS
        # One failed test may be how a bug shows. A long list says something only with errors to compare.
        if count == 1 or (title.reports_failure and (is_few or post.errors)):
            claims += post.attribute(shown, "listed" if is_open_ended and is_few else "shown")
    claims = with_owners(claims)
    if is_open_ended and len(only := tests_in(claim for claim in claims if claim.place != "comment")) == 1:
        claims = [replace(claim, role="subject") if claim.text in only else claim for claim in claims]
    return without_wider_claims(title.text, claims) if claims else []


def _error_claims(title: Title, heading: ParsedPost, posts: list[ParsedPost], claims: list[Claim]) -> list[Claim]:
    """The errors that a thread is about, as opposed to those that its test happened to print."""
    gist = " ".join(without_filler(title.text))
    has_a_test = any(claim.role == "subject" and (claim.certain or "_" in claim.text) for claim in claims)
    has_a_test = has_a_test or bool(_ONE_TEST.search(title.text) and not _MANY_TESTS.search(title.text))
    role: Role = "subject" if title.in_ci else "listed"
    found: list[Claim] = []
    for post in posts:
        tests, quoted = tests_in(post.shown + post.said), list(islice(_errors_in(post), MAX_ERROR_CLAIMS_PER_POST))
        found += post.attribute((claim for claim in quoted if _is_in_title(claim, gist)), role)
        lists_victims = len(tests) > 1 and len(set(map(error_words, post.errors))) == 1
        if not has_a_test and (lists_victims if tests else title.in_ci):
            found += post.attribute(quoted, "listed")
    if len(words := error_words(titled := next(quoted_errors(title.text), gist))) >= 4 and is_distinctive(titled):
        found += heading.attribute([Claim("error", " ".join(words))], role)
    # Flaky CI: yarn install fails
    command = re.findall(r"[\w-]+", gist.lower())
    if not has_a_test and calls_flaky(title.text) and 0 < len(command) <= 3:
        found += heading.attribute([Claim("command", " ".join(command))], "listed")
    return found


def _is_in_title(error: Claim, gist: str) -> bool:
    words, titled = error.text.split(), error_words(gist)
    # ConnectionResetError, ECONNRESET
    types = re.findall(r"\b(?:[A-Z]\w{5,}(?:Error|Exception)|E(?:CONN|ADDR|NO|TIMED|AI_|BUSY|PIPE)[A-Z]*)\b", gist)
    return any(name.lower() in words for name in types) or (len(titled) >= 3 and same_error(titled, words))


def _errors_in(post: ParsedPost) -> Iterator[Claim]:
    lines = (line[:MAX_LINE] for line in islice(messages(post.log), 200))
    # Around a failed test or a plain error, other complaints are the runner's own, such as its summary.
    texts = [*post.errors, *filter(shows_trouble if post.errors or post.shown else complains, lines)]
    for text in islice(dict.fromkeys([*texts, *quoted_errors(post.prose)]), 20):
        if len(words := error_words(text)) >= 3 and is_distinctive(text):
            yield Claim("error", " ".join(words))
