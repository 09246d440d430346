"""Gathers from the store all that policy needs to judge failures."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from bot.history.grouping import JobFailure, KindGroup
from bot.history.timeline import Timeline
from bot.model.error_kinds import ErrorKind
from bot.model.issues import Issue
from bot.model.jobs import Job, Occurrence
from bot.model.statuses import Status
from bot.policy.cases import Case
from bot.policy.matches import within_breakage
from bot.reconcile.matches import Matcher
from bot.store.repo_store import Store
from bot.store.timelines import Timelines


class Cases:
    """The cases of one repository at one moment. What several of them share is loaded once."""

    def __init__(self, store: Store, is_private: bool) -> None:
        self._store, self._is_private = store, is_private
        self._matcher, self._timelines = Matcher(store), Timelines(store)
        self._pull, self._run = cache(store.pulls.get), cache(store.runs.get)
        self._on_commit = cache(self._load_commit)

    def of(self, jobs: Sequence[Job], wanted: Callable[[Occurrence], bool] = lambda occurrence: True) -> list[Case]:
        """A case for each wanted occurrence in these jobs."""
        failed = [
            (stored, job) for job in jobs for stored in self._on_commit(job.sha)[1].get(job.key, ()) if wanted(stored)
        ]
        tests = self._store.failed_tests.named({occurrence.fingerprint for occurrence, _ in failed})
        statuses = self._store.statuses.with_ids({occurrence.status for occurrence, _ in failed})
        self._matcher.look_up(occurrence.found for occurrence, _ in failed)
        timelines: dict[tuple[str, str, str], Timeline] = {}
        cases = []
        for occurrence, job in failed:
            status, key = statuses.get(occurrence.status), (job.sha, occurrence.fingerprint, occurrence.status)
            if key not in timelines:
                timelines[key] = self._timeline(job.sha, occurrence, status)
            case = Case(
                job=replace(job, quotable=True) if self._is_private and not job.quotable else job,
                occurrence=occurrence,
                timeline=timelines[key],
                test=tests.get(occurrence.fingerprint),
                status=status,
                pull=self._pull(job.pull) if job.pull else None,
                run=self._run(job.run) if job.run else None,
            )
            cases.append(self._with_issue(case))
        return cases

    def timeline_on(self, sha: str, status: Status) -> Timeline:
        """What the test of this status did on one commit, where it need not have failed."""
        stand_in = Occurrence(
            job="", id="", fingerprint=status.fingerprint, at=0, failure=status.failure, cause=status.cause
        )
        return self._timeline(sha, replace(stand_in, status=status.id), status)

    def _timeline(self, sha: str, occurrence: Occurrence, status: Status | None) -> Timeline:
        jobs, _, by_test = self._on_commit(sha)
        alike, other = KindGroup(status.kind if status else ErrorKind()), KindGroup(ErrorKind())
        for failure in by_test.get(occurrence.fingerprint, ()):
            (alike if failure[0].status == occurrence.status else other).occurrences.append(failure)
        failed_in = {job.identity: job.coverage.failed_step for _, job in alike.occurrences}
        # A case outlives its transaction, so the rosters are asked now.
        sighting_in = self._timelines.sighting_in(occurrence.found)
        sightings = {roster: sighting_in(roster) for roster in {job.roster for job in jobs} if roster}
        return Timeline(
            found=occurrence.found,
            kind=alike.kind,
            failures=alike.failed_jobs,
            other_failures=other.failed_jobs,
            nearby=jobs,
            runs_in=failed_in | status.runs_in if status else failed_in,
            sighting_in=sightings.__getitem__,
        )

    def _load_commit(self, sha: str) -> tuple[list[Job], dict[str, list[Occurrence]], dict[str, list[JobFailure]]]:
        """The attempts on a commit, their occurrences by job, and those with their jobs by test."""
        jobs = {job.key: job for job in self._store.jobs.on_commit(sha)}
        by_job, by_test = defaultdict(list), defaultdict(list)
        for occurrence in self._store.occurrences.of_jobs(jobs):
            by_job[occurrence.job].append(occurrence)
            by_test[occurrence.fingerprint].append((occurrence, jobs[occurrence.job]))
        return list(jobs.values()), by_job, by_test

    def _with_issue(self, case: Case) -> Case:
        matched = self._matcher.match(case.occurrence.found, case.job.name, case.job.finished_at)
        if (breakage := case.breakage) and not case.assessment.outage_of(case.job):
            matched = within_breakage(matched, self._matcher.breakage_issue(breakage.key), case.assessment)
        return replace(case, matched=matched, hits=self._matcher.hits_on(matched.issue)) if matched else case


def is_uncounted(occurrence: Occurrence) -> bool:
    return not occurrence.counted


def note_left(store: Store, left: Sequence[tuple[Case, str]]) -> None:
    """Store why each of these failures is on no issue, and which issue it matches all the same."""
    changes = []
    for case, why in left:
        occurrence, number = case.occurrence, _number_of(case.issue)
        if (occurrence.issue, occurrence.note) != (number, why):
            changes.append(((occurrence.job, occurrence.id), {"issue": number, "note": why}))
    store.occurrences.change_each(changes)


def _number_of(issue: Issue | None) -> int | None:
    return issue.number if issue else None
