"""A repository's issues in memory, matched by the server's own policy."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.facts import Correction, Issue, Watch, subject_of
from bot.failures import Cause, Failure, Reading
from bot.matching import Match, lookup_keys
from bot.policy.homes import find_home


class Tracker:
    def __init__(
        self, issues: Iterable[Issue], corrections: Sequence[Correction] = (), watches: Sequence[Watch] = ()
    ) -> None:
        self._issues = {issue.number: issue for issue in issues}
        self._corrections, self._watches = corrections, watches
        self._by_key: defaultdict[str | None, list[int]] = defaultdict(list)
        for issue in self._issues.values():
            for key in (*issue.profile.keys, issue.subject):
                self._by_key[key].append(issue.number)

    def match_all(self, reading: Reading) -> dict[Failure | Cause, Match | None]:
        """Victims go where their cause goes."""
        cause = reading.cause
        matches: dict[Failure | Cause, Match | None] = {cause: self.match(cause)} if cause else {}
        shared = dict.fromkeys(cause.victims, matches[cause]) if cause else {}
        return matches | {
            each: shared[each.test] if each.test in shared else self.match(each) for each in reading.failures
        }

    def match(self, found: Failure | Cause) -> Match | None:
        corrections = [each for each in self._corrections if each.subject == subject_of(found)]
        home = find_home(found, self._issues, self.candidates(found), corrections, self._watches)
        return replace(home.match, issue=home.issue.number) if home else None

    def candidates(self, found: Failure | Cause) -> set[int]:
        return {number for key in (*lookup_keys(found), subject_of(found)) for number in self._by_key.get(key, ())}
