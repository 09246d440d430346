"""Which issue an occurrence belongs to: people's corrections first, then the matcher, following duplicates."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from bot.facts import Correction, Issue, Watch, subject_of
from bot.failures import Cause, Failure
from bot.matching import Candidate, Match, best_match
from bot.policy.case import Home


def leads_to(issue: Issue) -> int | None:
    return issue.same_as or (None if issue.is_open else issue.duplicate_of or issue.profile.duplicate_of)


def _original(issue: Issue, issues: Mapping[int, Issue]) -> Issue:
    seen = {issue.number}
    while (number := leads_to(issue)) and number in issues and number not in seen:
        seen.add(number)
        issue = issues[number]
    return issue


def holds(watch: Watch, error: str) -> bool:
    return " ".join(watch.text.casefold().split()) in " ".join(error.casefold().split())


def find_home(
    found: Failure | Cause,
    issues: Mapping[int, Issue],
    candidates: Collection[int],
    corrections: Sequence[Correction],
    watches: Sequence[Watch],
) -> Home | None:
    """`issues` holds the candidates, the issues that corrections and watches name, and all that those lead to."""
    barred = {correction.issue for correction in corrections if not correction.same}
    named_by_people = [*(each.issue for each in corrections), *(each.issue for each in watches)]
    originals = {
        number: _original(issues[number], issues) for number in (*candidates, *named_by_people) if number in issues
    }
    originals = {number: issue for number, issue in originals.items() if not barred & {number, issue.number}}
    basis: Literal["test", "error"] = "test" if isinstance(found, Failure) else "error"

    allowed = [issues[number] for number in sorted(candidates, reverse=True) if number in originals]
    opened_for_it = [issue for issue in allowed if issue.subject == subject_of(found)]

    for correction in sorted(corrections, key=lambda each: -each.at):
        if correction.same and (issue := originals.get(correction.issue)):
            if not issue.is_open and any(each.created_at >= issue.state_since for each in opened_for_it):
                # Its successor stands in for it, and not the issue that the correction overruled.
                allowed = [each for each in opened_for_it if each.created_at >= issue.state_since]
                break
            said = Match(correction.issue, basis, "a triager said that it belongs here", (correction.by,))
            return Home(issue, said, by_hand=True)

    ranked = [Candidate(issue.number, originals[issue.number].is_open, issue.profile) for issue in allowed]
    matches = [match] if (match := best_match(found, ranked)) else []
    matches += [
        Match(issue.number, basis, f"the issue was opened for this {basis}")
        for issue in allowed
        if issue in opened_for_it
    ]
    claimed = [_home(originals[match.issue], match) for match in matches]
    watched = [
        _watching_home(originals[watch.issue], watch)
        for watch in watches
        if watch.issue in originals and holds(watch, found.error)
    ]
    # A watch takes over from the bot's own issues and from loose matches, but not from a person's issue on this test.
    named = [home for home in claimed if home.match.basis == "test" and not home.issue.own]
    return max([*named, *watched, *claimed], key=lambda home: home.issue.is_open, default=None)


def _home(issue: Issue, match: Match) -> Home:
    if issue.number != match.issue:
        match = replace(match, reason=f"in its duplicate #{match.issue}, {match.reason}")
    return Home(issue, match)


def _watching_home(issue: Issue, watch: Watch) -> Home:
    return Home(issue, Match(watch.issue, "error", "the issue watches this error", (watch.by,)), by_hand=True)
