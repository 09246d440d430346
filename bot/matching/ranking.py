"""Ranks the threads whose claims fit a failure.

A claim's points are how close the thread is to the test, plus how well it agrees with the failure, less a fixed
amount if the issue is closed. docs/matching.md has the same rules as a table.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import NamedTuple

from bot.failures.model import Cause, Failure, MarkedLine
from bot.matching.agreement import Agreement, compare
from bot.matching.covering import claim_as_text
from bot.matching.error_texts import Symptoms, same_error, symptoms_of
from bot.matching.failed_test import FailedTest, fits_test, identify, owners_agree
from bot.matching.keys import names_on, quote_key
from bot.matching.names import is_class, is_short, words_of
from bot.matching.reasons import code_span, reason_for
from bot.matching.thread_profile import Basis, Candidate, Claim, Match, Profile
from bot.matching.vocabulary import platforms_in

NEEDED = 1
IN_TITLE, ONLY_TEST, LISTED, SHOWN = 4, 3, 2, 1
"""How close a thread is to a test: its title names it, it reports only that test, lists it, or just shows it."""
CLOSED = -2
RECENT_DAYS = 30
"""For how many days after its closing an issue about a script still takes the failures that an open one would."""
COMMON_FROM = 3
"""An error is common if this many threads quote it without being about it."""
MAX_NEAR_MISSES = 3


class MatchScore(NamedTuple):
    """How well a thread fits. Scores are compared field by field."""

    is_enough: bool
    is_about_it: bool
    is_open: bool
    points: int
    tie_breaks: tuple[int, ...]


class _Query(NamedTuple):
    """What is known of the failure whose issue is sought."""

    test: FailedTest | None
    symptoms: Symptoms
    job: str
    has_common_error: bool


def best_match(subject: Failure | Cause, candidates: Iterable[Candidate], job: str = "") -> Match | None:
    """The issue that this failure belongs to. `job` is the name of the job that failed, for the platforms in it."""
    return next((match for score, match in _ranked(subject, list(candidates), job) if score.is_enough), None)


def near_misses(subject: Failure | Cause, candidates: Iterable[Candidate], job: str = "") -> list[Match]:
    """The threads that do not match but may be related. Those about a test that seems to have moved come first."""
    threads = _by_seniority(candidates)
    ranked = _ranked(subject, threads, job)
    fitting = {match.issue for _, match in ranked}
    moved = [_moved(thread, identify(subject)) for thread in threads if isinstance(subject, Failure)]
    found = [match for match in moved if match and match.issue not in fitting]
    return [*found, *(match for score, match in ranked if not score.is_enough)][:MAX_NEAR_MISSES]


def claimed_on_line(line: MarkedLine, candidates: Iterable[Candidate]) -> list[Failure]:
    """A failure for each name on the line that an open thread claims as a test."""
    profiles = [thread.profile for thread in candidates if thread.is_open]
    claims = [claim for profile in profiles for claim in profile.claims if claim.role != "shown"]
    # Words with hyphens, such as "read-only", are a name only if a title has nothing else to say.
    claims = [
        claim for claim in claims if claim.certain or claim.kind == "id" or not re.fullmatch("[a-z-]+", claim.text)
    ]
    return [failure for failure in names_on(line) if any(fits_test(claim, identify(failure)) for claim in claims)]


def twin_of(profile: Profile, candidates: Iterable[Candidate]) -> Match | None:
    """The thread whose subject is the same test as this profile's."""
    wanted = _subjects(profile)
    for candidate in _by_seniority(candidates):
        if twins := [
            claim for claim in _subjects(candidate.profile) if any(_same_test(claim, subject) for subject in wanted)
        ]:
            return Match(candidate.number, "test", reason_for(twins[0], "test"), _authors(twins))
    return None


def _ranked(subject: Failure | Cause, candidates: Sequence[Candidate], job: str) -> list[tuple[MatchScore, Match]]:
    """Each thread with a claim that fits, the best first."""
    test, symptoms = identify(subject) if isinstance(subject, Failure) else None, symptoms_of(subject)
    fitting = [(thread, list(_fitting(thread.profile, test, symptoms))) for thread in candidates]
    quotes = set(map(quote_key, symptoms.distinctive))
    quoting = [thread for thread, fits in fitting if not fits and quotes.intersection(thread.profile.keys)]
    query = _Query(test, symptoms, job, has_common_error=len(quoting) >= COMMON_FROM)
    best = [max(_scored(query, thread, fits), key=itemgetter(0)) for thread, fits in fitting if fits]
    return sorted(best, key=itemgetter(0), reverse=True)


def _scored(
    query: _Query, thread: Candidate, fits: Sequence[tuple[Claim, Basis]]
) -> Iterator[tuple[MatchScore, Match]]:
    """A score and a match for each of a thread's claims that fit."""
    comparison = compare(thread.profile, query.test, query.symptoms)
    platform = _platform_fit(thread.profile.platforms, query.job)
    for claim, basis in fits:
        closeness, agreement = _closeness(claim, basis), comparison.agreement
        if basis == "error":
            # The bot's own issue was opened for this very error, wherever else that turns up.
            agreement = Agreement.DIFFERENT if query.has_common_error and claim.kind != "signature" else Agreement.SAME
        if platform < 0 and closeness < ONLY_TEST:
            agreement = Agreement.DIFFERENT
        # The bot's own issue is about whatever fails under its test's id.
        names_a_script = bool(query.test and query.test.has_many_checks and basis != "error" and claim.kind != "family")
        points = _points_for_script(closeness, thread) if names_a_script else _points(closeness, thread)
        case = _case_fit(claim, query.test)
        score = MatchScore(
            is_enough=points + agreement >= NEEDED,
            is_about_it=claim.role != "shown" or (names_a_script and agreement == Agreement.SAME),
            is_open=thread.is_open,
            points=points + agreement,
            tie_breaks=(closeness, basis == "test", case, platform, bool(claim.owners), _seniority(thread)),
        )
        reason = reason_for(claim, basis, comparison if names_a_script or points < NEEDED else None)
        authors = _authors(other for other, other_basis in fits if (other_basis == "error") == (basis == "error"))
        yield score, Match(thread.number, basis, reason, authors)


def _closeness(claim: Claim, basis: Basis) -> int:
    """The points for a claim that fits: how much its thread is about the claimed test or error."""
    match basis, claim.role:
        case "test", "subject":
            return IN_TITLE if claim.place == "title" else ONLY_TEST
        case ("test", "shown") | ("error", "listed"):
            return SHOWN
        case "group", "shown":
            return NEEDED - 2  # Too few to match, whatever agrees.
        case _:
            return LISTED


def _points(closeness: int, thread: Candidate) -> int:
    return closeness if thread.is_open else closeness + CLOSED


def _points_for_script(closeness: int, thread: Candidate) -> int:
    """The points for a thread that names a script.

    The name, however prominent, is just enough to match, so that another failure of the script never matches.
    """
    points = min(closeness - 1, NEEDED)
    return points if thread.is_open or thread.days_closed <= RECENT_DAYS else points - 1


def _fitting(profile: Profile, test: FailedTest | None, symptoms: Symptoms) -> Iterator[tuple[Claim, Basis]]:
    for claim in profile.claims:
        if test and fits_test(claim, test):
            yield claim, "group" if claim.kind in ("group", "prefix") else "test"
        elif _fits_error(claim, profile, symptoms):
            yield claim, "error"


def _fits_error(claim: Claim, profile: Profile, symptoms: Symptoms) -> bool:
    match claim.kind:
        case "signature":
            return claim.text == symptoms.signature
        case "error":
            return any(same_error(claim.text.split(), error) for error in symptoms.distinctive)
        case "command":
            return symptoms.trouble_words.issuperset(claim.text.split())
        case _:
            # The thread is about a helper in which the test failed, with the same error.
            is_helper = claim.role == "subject" and (*claim.owners[-1:], claim.text) in symptoms.frames
            return is_helper and not claim.twins_only and compare(profile, None, symptoms).agreement == Agreement.SAME


def _case_fit(claim: Claim, test: FailedTest | None) -> int:
    """Score the claimed parameter or subtest: 1 if it is this test's, -1 if it is another, 0 if none is named."""
    if not (test and claim.kind == "name" and (claimed := words_of(claim.detail))):
        return 0
    return 1 if claimed == words_of(test.case)[: len(claimed)] else -1


def _platform_fit(claimed: Sequence[str], job: str) -> int:
    """Count the systems, processors and browsers that the title and the job share. -1 if they name different ones."""
    shared = set(claimed).intersection(actual := platforms_in(job) if claimed else ())
    titled, run, agreed = ({name.partition(":")[0] for name in names} for names in (claimed, actual, shared))
    return -1 if titled & run - agreed else len(shared)


def _moved(candidate: Candidate, test: FailedTest) -> Match | None:
    for claim in _subjects(candidate.profile):
        classes = tuple(filter(is_class, claim.owners[-1:]))
        if fits_test(replace(claim, owners=classes, tags=(), twins_only=False), test):
            reason = f"it is about {code_span(claim_as_text(claim))}, which may have moved"
            return Match(candidate.number, "test", reason, claim.authors)
    return None


def _subjects(profile: Profile) -> list[Claim]:
    kinds = ("name", "description", "line")
    return [claim for claim in profile.claims if claim.role == "subject" and claim.kind in kinds]


def _same_test(one: Claim, other: Claim) -> bool:
    same_name = (one.kind, one.text) == (other.kind, other.text) and (one.kind != "line" or one.detail == other.detail)
    places = sorted((one.owners or one.tags, other.owners or other.tags), key=len)
    return same_name and (one.certain or not is_short(one.text)) and owners_agree(*places)


def _seniority(candidate: Candidate) -> int:
    """A tie-break that prefers the oldest of open duplicates, and the newest of closed ones."""
    return -candidate.number if candidate.is_open else candidate.number


def _by_seniority(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda thread: (thread.is_open, _seniority(thread)), reverse=True)


def _authors(claims: Iterable[Claim]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(author for claim in claims for author in claim.authors))
