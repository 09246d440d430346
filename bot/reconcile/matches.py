"""Finds the issue for a failure in the stored index."""

from collections.abc import Collection, Sequence
from functools import cache

from bot.failures import Cause, Failure, MarkedLine
from bot.matching import Candidate, lookup_keys
from bot.model.fingerprints import fingerprints_of
from bot.model.issues import Correction, Hit, Issue, Watch
from bot.policy.matches import MatchedIssue, find_issue, holds, leads_to
from bot.store.repo_store import Store

HITS_CONSIDERED = 500


def with_originals(store: Store, numbers: Collection[int]) -> dict[int, Issue]:
    """These issues, and all that they are duplicates of."""
    issues: dict[int, Issue] = {}
    while found := store.issues.numbered(numbers):
        issues |= found
        numbers = {number for issue in found.values() if (number := leads_to(issue)) and number not in issues}
    return issues


def candidates_for(store: Store, found: Failure | Cause | MarkedLine) -> list[Candidate]:
    issues = store.issues.numbered(store.issues.claiming(lookup_keys(found))).values()
    return [Candidate(issue.number, issue.is_open, issue.profile) for issue in issues]


class Matcher:
    """The index of one repository at one moment. Each fact is fetched once, since many jobs often fail alike."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._watches: list[Watch] = store.watches.all()
        self._corrections: list[Correction] = store.corrections.all()
        self._claiming: dict[tuple[str, str, str], tuple[tuple[str, str], frozenset[int]]] = {}
        self._with_originals = cache(lambda numbers: with_originals(store, numbers))
        self._hits = cache(lambda number: store.hits.on(number, HITS_CONSIDERED))
        self._matches = cache(self._match)
        self.breakage_issue = cache(store.issues.of_breakage)
        self.issue = cache(store.issues.get)

    def hits_on(self, issue: Issue | None) -> Sequence[Hit]:
        return self._hits(issue.number) if issue else ()

    def match(self, found: Failure | Cause, job_name: str, at: float) -> MatchedIssue | None:
        """The issue for a failure in the job of this name, which ended at this time."""
        return self._matches(found, job_name, at)

    def _match(self, found: Failure | Cause, job_name: str, at: float) -> MatchedIssue | None:
        key = found.scope, found.test if isinstance(found, Failure) else "", found.error
        if key not in self._claiming:
            fingerprints = fingerprints_of(found)
            self._claiming[key] = (
                fingerprints,
                frozenset(self._store.issues.claiming(lookup_keys(found), fingerprints[0])),
            )
        fingerprints, candidates = self._claiming[key]
        corrections = [correction for correction in self._corrections if correction.fingerprint in fingerprints]
        watches = [watch for watch in self._watches if holds(watch, found.error)]
        numbers = candidates | {correction.issue for correction in corrections} | {watch.issue for watch in watches}
        if not numbers:
            return None
        return find_issue(found, self._with_originals(numbers), candidates, corrections, watches, job_name, at)
