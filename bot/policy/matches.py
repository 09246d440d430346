"""Which issue a failure belongs to: people's corrections first, then the matcher, following duplicates."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from bot.failures import Cause, Failure
from bot.matching import Candidate, Match, best_match
from bot.model.fingerprints import fingerprint_of, fingerprints_of
from bot.model.issues import Correction, Issue, Watch
from bot.model.statuses import Assessment
from bot.model.times import DAY


@dataclass(frozen=True, slots=True)
class MatchedIssue:
    """The issue that a failure belongs to, after duplicates and corrections."""

    issue: Issue
    match: Match
    by_hand: bool = False
    """A triager said so, with `same as` or `watch`."""


def leads_to(issue: Issue) -> int | None:
    """The number of the issue that this one is a duplicate of, or has handed its claims to."""
    return issue.same_as or (None if issue.is_open else issue.duplicate_of or issue.profile.duplicate_of)


def _original(issue: Issue, issues: Mapping[int, Issue]) -> Issue:
    seen = {issue.number}
    while (number := leads_to(issue)) and number in issues and number not in seen:
        seen.add(number)
        issue = issues[number]
    return issue


def holds(watch: Watch, error: str) -> bool:
    """Whether the error contains the watched text, in any case and spacing."""
    return " ".join(watch.text.casefold().split()) in " ".join(error.casefold().split())


def find_issue(
    failure: Failure | Cause,
    issues: Mapping[int, Issue],
    candidates: Collection[int],
    corrections: Sequence[Correction],
    watches: Sequence[Watch],
    job: str = "",
    at: float = math.inf,
) -> MatchedIssue | None:
    """Find the issue of a failure that happened in this `job`, `at` this time.

    `issues` holds the candidates, the issues that corrections and watches name, and all that those lead to.
    """
    barred = {correction.issue for correction in corrections if not correction.same}
    named_by_people = [*(given.issue for given in corrections), *(watch.issue for watch in watches)]
    originals = {
        number: _original(issues[number], issues) for number in (*candidates, *named_by_people) if number in issues
    }
    originals = {number: issue for number, issue in originals.items() if not barred & {number, issue.number}}
    basis: Literal["test", "error"] = "test" if isinstance(failure, Failure) else "error"

    allowed = [issues[number] for number in sorted(candidates, reverse=True) if number in originals]
    # An issue that the bot has closed reopens only for what it was opened for, so a look-alike would be lost in it.
    its_own = fingerprints_of(failure)
    allowed = [issue for issue in allowed if issue.fingerprint in its_own or not was_closed_by_the_bot(issue)]
    opened_for_it = [issue for issue in allowed if issue.fingerprint == fingerprint_of(failure)]

    for correction in sorted(corrections, key=lambda given: -given.at):
        if correction.same and (issue := originals.get(correction.issue)):
            if not issue.is_open and any(own.created_at >= issue.state_since for own in opened_for_it):
                # Its successor stands in for it, and not the issue that the correction overruled.
                allowed = [own for own in opened_for_it if own.created_at >= issue.state_since]
                break
            said = Match(correction.issue, basis, "a triager said that it belongs here", (correction.by,))
            return MatchedIssue(issue, said, by_hand=True)

    ranked = [_as_candidate(issue, originals[issue.number], at) for issue in allowed]
    matches = [match] if (match := best_match(failure, ranked, job)) else []
    matches += [
        Match(issue.number, basis, f"the issue was opened for this {basis}")
        for issue in allowed
        if issue in opened_for_it
    ]
    claimed = [_by_claim(originals[match.issue], match) for match in matches]
    watched = [
        _by_watch(originals[watch.issue], watch)
        for watch in watches
        if watch.issue in originals and holds(watch, failure.error)
    ]
    # A watch takes over from the bot's own issues and from loose matches, but not from a person's issue on this test.
    named = [candidate for candidate in claimed if candidate.match.basis == "test" and not candidate.issue.own]
    return max([*named, *watched, *claimed], key=lambda candidate: candidate.issue.is_open, default=None)


def _as_candidate(issue: Issue, original: Issue, at: float) -> Candidate:
    """An issue as the matcher ranks it. A duplicate keeps its own claims, and takes its original's state."""
    days_closed = (at - original.state_since) / DAY
    return Candidate(issue.number, original.is_open, issue.profile, days_closed)


def is_closed_for_good(issue: Issue) -> bool:
    """Whether a person closed the issue as "not planned".

    A stale bot's closing decides nothing, and counts as completed.
    """
    by_bot = (issue.closed_by or "").endswith("[bot]")
    return not issue.is_open and issue.state_reason == "not_planned" and not by_bot


def was_closed_by_the_bot(issue: Issue) -> bool:
    """Whether the bot closed the issue as mended or merged, so that it follows its test's state.

    If a person has closed it again since, their word holds.
    """
    by_person = issue.closed_by is not None and not issue.closed_by.endswith("[bot]")
    return not issue.is_open and issue.closed_for is not None and not by_person and not is_closed_for_good(issue)


def within_breakage(matched: MatchedIssue | None, reported_in: Issue | None, state: Assessment) -> MatchedIssue | None:
    """Where a failure goes that is part of a breakage, whose own issue is `reported_in`.

    It stays with a person's issue, and with the issue of a test that is known to be flaky.
    """
    if reported_in is None or (matched and matched.issue.number == reported_in.number):
        return matched
    if matched and is_closed_for_good(matched.issue):
        return matched
    if matched and matched.issue.is_open and (matched.by_hand or not matched.issue.own or state.evidence):
        return matched
    return MatchedIssue(reported_in, Match(reported_in.number, "test", "the same commit broke it"))


def _by_claim(issue: Issue, match: Match) -> MatchedIssue:
    if issue.number != match.issue:
        match = replace(match, reason=f"in its duplicate #{match.issue}, {match.reason}")
    return MatchedIssue(issue, match)


def _by_watch(issue: Issue, watch: Watch) -> MatchedIssue:
    return MatchedIssue(issue, Match(watch.issue, "error", "the issue watches this error", (watch.by,)), by_hand=True)
