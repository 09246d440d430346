"""Gathering from the store all that policy needs to judge some jobs."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache

from bot.facts import Issue, Job, Occurrence
from bot.matching import lookup_keys
from bot.policy.case import Case, Home
from bot.policy.homes import find_home, holds, leads_to
from bot.store.repository import Store

HITS_CONSIDERED = 500
SIGHTINGS_CONSIDERED = 1000
BASE_RUNS_CONSIDERED = 250


def with_originals(store: Store, numbers: Collection[int]) -> dict[int, Issue]:
    """These issues, and all that they are duplicates of."""
    issues: dict[int, Issue] = {}
    while found := store.issues.numbered(numbers):
        issues |= found
        numbers = {number for issue in found.values() if (number := leads_to(issue)) and number not in issues}
    return issues


class Cases:
    """Each fact is fetched once, since many jobs of one commit often fail alike."""

    def __init__(self, store: Store) -> None:
        self._store = store
        repo = store.repo()
        self._is_private = repo is not None and repo.private
        self._watches = store.watches.all()
        self._homes: dict[tuple[str, str], Home | None] = {}
        self._pull = cache(store.pulls.get)
        self._hits = cache(store.hits.on)
        self._sightings = cache(store.occurrences.sightings)
        self._base_runs = cache(store.jobs.on_branch)

    def of(self, job: Job) -> list[Case]:
        pull = self._pull(job.pull) if job.pull else None
        base = pull.base if pull else job.branch
        base_runs = self._base_runs(job.slot, base, BASE_RUNS_CONSIDERED) if base else []
        passed_again = self._store.jobs.passed_on_same_commit(job)
        return [
            Case(
                job=replace(job, quotable=True) if self._is_private else job,
                occurrence=occurrence,
                pull=pull,
                home=(home := self._home(occurrence)),
                hits=self._hits(home.issue.number, HITS_CONSIDERED) if home else (),
                sightings=self._sightings(occurrence.subject, SIGHTINGS_CONSIDERED),
                passed_again=passed_again,
                base_runs=base_runs,
            )
            for occurrence in self._store.occurrences.of_job(job.key)
        ]

    def _home(self, occurrence: Occurrence) -> Home | None:
        found, store = occurrence.found, self._store
        if (key := (occurrence.id, found.error)) not in self._homes:
            candidates = store.issues.claiming(lookup_keys(found), occurrence.subject)
            corrections = store.corrections.of(occurrence.subject)
            watches = [watch for watch in self._watches if holds(watch, found.error)]
            named = {each.issue for each in corrections} | {each.issue for each in watches}
            issues = with_originals(store, candidates | named)
            self._homes[key] = find_home(found, issues, candidates, corrections, watches)
        return self._homes[key]
