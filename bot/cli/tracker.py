"""A repository's issues in memory, matched by the server's own policy."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.failures import Cause, Failure, Reading
from bot.matching import Candidate, Match, claimed_on_line, lookup_keys
from bot.model.fingerprints import fingerprint_of, fingerprints_of
from bot.model.issues import Correction, Issue, Watch
from bot.policy.matches import find_issue


class Tracker:
    def __init__(
        self, issues: Iterable[Issue], corrections: Sequence[Correction] = (), watches: Sequence[Watch] = ()
    ) -> None:
        self._issues = {issue.number: issue for issue in issues}
        self._corrections, self._watches = corrections, watches
        self._by_key: defaultdict[str | None, list[int]] = defaultdict(list)
        for issue in self._issues.values():
            for key in (*issue.profile.keys, issue.fingerprint):
                self._by_key[key].append(issue.number)

    def with_claimed_names(self, reading: Reading) -> Reading:
        """In a log that names no test, a name that an open issue claims has failed if it stands on a marked line."""
        named: dict[str, Failure] = {}
        for line in reading.marked:
            issues = [
                self._issues[number]
                for number in {each for key in lookup_keys(line) for each in self._by_key.get(key, ())}
            ]
            candidates = [Candidate(issue.number, issue.is_open, issue.profile) for issue in issues]
            named = {failure.test: failure for failure in claimed_on_line(line, candidates)} | named
        return replace(reading, failures=(*reading.failures, *named.values()), cause=None) if named else reading

    def match_all(self, reading: Reading) -> dict[Failure | Cause, Match | None]:
        """Victims go where their cause goes."""
        cause = reading.cause
        matches: dict[Failure | Cause, Match | None] = {cause: self.match(cause)} if cause else {}
        shared = dict.fromkeys(cause.victims, matches[cause]) if cause else {}
        return matches | {
            each: shared[each.test] if each.test in shared else self.match(each) for each in reading.failures
        }

    def match(self, found: Failure | Cause) -> Match | None:
        fingerprints = fingerprints_of(found)
        corrections = [each for each in self._corrections if each.fingerprint in fingerprints]
        matched = find_issue(found, self._issues, self.candidates(found), corrections, self._watches, at=time.time())
        return replace(matched.match, issue=matched.issue.number) if matched else None

    def candidates(self, found: Failure | Cause) -> set[int]:
        return {number for key in (*lookup_keys(found), fingerprint_of(found)) for number in self._by_key.get(key, ())}
