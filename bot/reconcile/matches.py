"""Finds the issue for a failure in the stored index."""

import threading
from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import cache

from cachetools import LRUCache, cached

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


def candidates_for(store: Store, failure: Failure | Cause | MarkedLine) -> list[Candidate]:
    issues = store.issues.numbered(store.issues.claiming(lookup_keys(failure))).values()
    return [Candidate(issue.number, issue.is_open, issue.profile) for issue in issues]


class Matcher:
    """The index of one repository at one moment. Each fact is fetched once, since many jobs often fail alike."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._watches: list[Watch] = store.watches.all()
        self._corrections: dict[str, list[Correction]] = {}
        for correction in store.corrections.all():
            self._corrections.setdefault(correction.fingerprint, []).append(correction)
        self._claiming: dict[Failure | Cause, frozenset[int]] = {}
        self._with_originals = cache(lambda numbers: with_originals(store, numbers))
        self._hits = cache(lambda number: store.hits.on(number, HITS_CONSIDERED))
        self._matches: dict[tuple[Failure | Cause, str, float], MatchedIssue | None] = {}
        self.breakage_issue = cache(store.issues.of_breakage)
        self.issue = cache(store.issues.get)

    def hits_on(self, issue: Issue | None) -> Sequence[Hit]:
        return self._hits(issue.number) if issue else ()

    def look_up(self, failures: Iterable[Failure | Cause]) -> None:
        """Fetch the candidates for many failures at once, which takes far less than a query for each."""
        keys = {found: _index_keys(found) for found in failures if found not in self._claiming}
        by_key = self._store.issues.by_index_key({key for index_keys, _ in keys.values() for key in index_keys})
        opened = self._store.issues.by_fingerprint({fingerprints[0] for _, fingerprints in keys.values()})
        for found, (index_keys, fingerprints) in keys.items():
            claiming = (number for key in index_keys for number in by_key.get(key, ()))
            self._claiming[found] = frozenset((*claiming, *opened.get(fingerprints[0], ())))

    def match(self, failure: Failure | Cause, job_name: str, at: float) -> MatchedIssue | None:
        """The issue for a failure in the job of this name, which ended at this time."""
        if (candidates := self._claiming.get(failure)) is None:
            self.look_up([failure])
            candidates = self._claiming[failure]
        corrections = [
            correction for key in set(_index_keys(failure)[1]) for correction in self._corrections.get(key, ())
        ]
        watches = [watch for watch in self._watches if holds(watch, failure.error)]
        numbers = candidates | {correction.issue for correction in corrections} | {watch.issue for watch in watches}
        if not numbers:
            return None
        if (asked := (failure, job_name, at)) not in self._matches:
            issues = self._with_originals(numbers)
            self._matches[asked] = find_issue(failure, issues, candidates, corrections, watches, job_name, at)
        return self._matches[asked]


def _all_but_its_line(failure: Failure | Cause) -> Hashable:
    test = (failure.runner, failure.test, failure.family, failure.file) if isinstance(failure, Failure) else None
    return test, failure.scope, failure.error, failure.excerpt


@cached(LRUCache(4096), _all_but_its_line, threading.Lock())  # Each stage asks again, for each job that has it.
def _index_keys(failure: Failure | Cause) -> tuple[tuple[str, ...], tuple[str, str]]:
    """The keys under which issues may claim a failure, and its two fingerprints."""
    return tuple(lookup_keys(failure)), fingerprints_of(failure)
