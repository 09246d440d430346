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
        """Add the failures of a log that names no test.

        A name that an open issue claims has failed if it stands on a marked line.
        """
        named: dict[str, Failure] = {}
        for line in reading.marked:
            issues = [
                self._issues[number]
                for number in {claimant for key in lookup_keys(line) for claimant in self._by_key.get(key, ())}
            ]
            candidates = [Candidate(issue.number, issue.is_open, issue.profile) for issue in issues]
            named = {failure.test: failure for failure in claimed_on_line(line, candidates)} | named
        return replace(reading, failures=(*reading.failures, *named.values()), cause=None) if named else reading

    def match_all(self, reading: Reading) -> dict[Failure | Cause, Match | None]:
        """Match each failure and the cause to an issue. Victims go where their cause goes."""
        cause = reading.cause
        matches: dict[Failure | Cause, Match | None] = {cause: self.match(cause)} if cause else {}
        shared = dict.fromkeys(cause.victims, matches[cause]) if cause else {}
        return matches | {
            failure: shared[failure.test] if failure.test in shared else self.match(failure)
            for failure in reading.failures
        }

    def match(self, failure: Failure | Cause) -> Match | None:
        fingerprints = fingerprints_of(failure)
        corrections = [correction for correction in self._corrections if correction.fingerprint in fingerprints]
        matched = find_issue(
            failure, self._issues, self.candidates(failure), corrections, self._watches, at=time.time()
        )
        return replace(matched.match, issue=matched.issue.number) if matched else None

    def candidates(self, failure: Failure | Cause) -> set[int]:
        return {
            number for key in (*lookup_keys(failure), fingerprint_of(failure)) for number in self._by_key.get(key, ())
        }
