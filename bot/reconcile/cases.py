"""Gathers from the store all that policy needs to match and judge failures."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache

from bot.failures import Cause, Failure, MarkedLine
from bot.matching import Candidate, lookup_keys
from bot.model.fingerprints import fingerprint_of, fingerprints_of
from bot.model.issues import Issue
from bot.model.jobs import Job, Occurrence
from bot.policy.cases import Case
from bot.policy.matches import MatchedIssue, find_issue, holds, leads_to, within_breakage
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


class Cases:
    """Each fact is fetched once, since many jobs of one commit often fail alike."""

    def __init__(self, store: Store) -> None:
        self._store = store
        repo = store.repo()
        self.is_private = repo is not None and repo.private
        self._watches = store.watches.all()
        self._matches: dict[tuple[Failure | Cause, str, float], MatchedIssue | None] = {}
        self._candidates: dict[tuple[str, str, str], tuple[set[int], dict[int, Issue]]] = {}
        self._corrections = cache(store.corrections.of)
        self._pull = cache(store.pulls.get)
        self._run = cache(store.runs.get)
        self.breakage_issue = cache(store.issues.of_breakage)
        self.hits = cache(lambda number: store.hits.on(number, HITS_CONSIDERED))

    def of(self, jobs: Sequence[Job]) -> list[Case]:
        by_commit = defaultdict(list)
        for job in jobs:
            by_commit[job.sha].append(job)
        return [case for sha, same in by_commit.items() for case in self._on_commit(sha, same)]

    def _on_commit(self, sha: str, jobs: Sequence[Job]) -> list[Case]:
        on_commit = self._store.jobs.on_commit(sha)
        by_job, failed_alike = defaultdict(list), defaultdict[str, dict[str, str]](dict)
        for each in self._store.occurrences.of_jobs([job.key for job in on_commit]):
            by_job[each.job].append(each)
            if not each.passed_on_retry:
                failed_alike[each.fingerprint][each.job] = each.kind
        flakes = self._store.flakes.named({each.fingerprint for job in jobs for each in by_job[job.key]})
        return [
            self._with_issue(
                Case(
                    job=replace(job, quotable=True) if self.is_private else job,
                    occurrence=each,
                    flake=flakes.get(each.fingerprint),
                    pull=self._pull(job.pull) if job.pull else None,
                    run=self._run(job.run) if job.run else None,
                    on_commit=on_commit,
                    failed_alike=failed_alike[each.fingerprint],
                )
            )
            for job in jobs
            for each in by_job[job.key]
        ]

    def _with_issue(self, case: Case) -> Case:
        matched = self.match(case.occurrence.found, case.job.name, case.job.finished_at)
        if case.breakage and not case.assessment.outage_of(case.job):
            matched = within_breakage(matched, self.breakage_issue(case.breakage.key), case.assessment)
        return replace(case, matched=matched, hits=self.hits(matched.issue.number) if matched else ())

    def match(self, found: Failure | Cause, job_name: str, at: float) -> MatchedIssue | None:
        fingerprint = fingerprint_of(found)
        failure = (fingerprint, found.test if isinstance(found, Failure) else "", found.error)
        if (key := (found, job_name, at)) not in self._matches:
            corrections = self._corrections(*fingerprints_of(found))
            watches = [watch for watch in self._watches if holds(watch, found.error)]
            if failure not in self._candidates:
                candidates = self._store.issues.claiming(lookup_keys(found), fingerprint)
                named = {each.issue for each in corrections} | {each.issue for each in watches}
                self._candidates[failure] = candidates, with_originals(self._store, candidates | named)
            candidates, issues = self._candidates[failure]
            self._matches[key] = find_issue(found, issues, candidates, corrections, watches, job_name, at)
        return self._matches[key]


def note_left(store: Store, occurrence: Occurrence, issue: Issue | None, why: str) -> None:
    number = issue.number if issue else None
    if (occurrence.issue, occurrence.note) != (number, why):
        store.occurrences.change(occurrence.job, occurrence.id, issue=number, note=why)
