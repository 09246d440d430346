"""A repository's issues in memory, matched as the server matches them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from bot.failures import Cause, Failure, Reading
from bot.matching import Candidate, Match, best_match, lookup_keys


class Tracker:
    def __init__(self, candidates: Iterable[Candidate]) -> None:
        self._issues = {candidate.number: candidate for candidate in candidates}
        self._by_key: defaultdict[str, list[int]] = defaultdict(list)
        for candidate in self._issues.values():
            for key in candidate.profile.keys:
                self._by_key[key].append(candidate.number)

    def match_all(self, reading: Reading) -> dict[Failure | Cause, Match | None]:
        """Victims share their cause's issue. If it has none, each may still have its own."""
        matches: dict[Failure | Cause, Match | None] = {}
        shared: dict[str, Match | None] = {}
        if cause := reading.cause:
            matches[cause] = self.match(cause)
            shared = dict.fromkeys(cause.victims, matches[cause])
        return matches | {failure: shared.get(failure.test) or self.match(failure) for failure in reading.failures}

    def match(self, subject: Failure | Cause) -> Match | None:
        match = best_match(subject, self.candidates(subject))
        if match is None or (original := self._original(match.issue)) == match.issue:
            return match
        return replace(match, issue=original, reason=f"in its duplicate #{match.issue}, {match.reason}")

    def candidates(self, subject: Failure | Cause) -> list[Candidate]:
        numbers = {number for key in lookup_keys(subject) for number in self._by_key.get(key, ())}
        return [self._issues[number] for number in numbers]

    def _original(self, number: int) -> int:
        """An open issue stands, whatever was once said of it."""
        seen = {number}
        while (issue := self._issues.get(number)) and not issue.is_open:
            original = issue.profile.duplicate_of
            if original is None or original in seen:
                break
            seen.add(number := original)
        return number
