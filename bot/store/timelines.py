"""Loads the timelines of tests from their stored results."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property

from bot.failures import Cause, Failure, Sighting
from bot.history.grouping import JobFailure, KindGroup, by_kind
from bot.history.job_history import JobHistory, KnownJob
from bot.history.statistics import FEWEST_FAILURES, Neighbour
from bot.history.timeline import FailedJob, Timeline, jobs_running
from bot.model.issues import Hit
from bot.model.jobs import Attempt, Job
from bot.model.pulls import Pull
from bot.model.statuses import FailedTest
from bot.store.repo_store import Store

OCCURRENCES_READ = 500
TRUSTED_ATTEMPTS_READ = 1000
PULL_ATTEMPTS_READ = 1500
NEIGHBOURS_READ = 20


class Timelines:
    """The timelines of one repository at one moment. What several of them share is loaded once."""

    def __init__(self, store: Store, is_trusted_branch: Callable[[str], bool] = lambda branch: True) -> None:
        self._store, self._is_trusted_branch = store, is_trusted_branch
        self._jobs: dict[str, Job] = {}
        self._pulls: dict[int, Pull] = {}
        self._counted: dict[str, JobHistory] = {}
        self._roster = cache(store.rosters.load)
        self._nearby = cache(store.jobs.attempts_near)
        self._with_attempts = cache(self._load_attempts)

    def latest_failures(self, fingerprints: Collection[str]) -> dict[str, list[JobFailure]]:
        """The newest occurrences of each of these tests, with their jobs, the oldest first."""
        occurrences = self._store.occurrences.latest_of(fingerprints, OCCURRENCES_READ)
        self._jobs |= self._store.jobs.keyed({occurrence.job for occurrence in occurrences} - self._jobs.keys())
        by_test: dict[str, list[JobFailure]] = {fingerprint: [] for fingerprint in fingerprints}
        for occurrence in occurrences:
            if job := self._jobs.get(occurrence.job):
                by_test[occurrence.fingerprint].append((occurrence, job))
        for failures in by_test.values():
            failures.sort(key=lambda pair: (pair[1].ended, pair[0].id))
        return by_test

    def of(
        self, test: FailedTest, latest: Sequence[JobFailure], hits: Sequence[Hit] = ()
    ) -> list[tuple[KindGroup, Timeline]]:
        """A timeline for each kind of error. `hits` are its issues', which stand in for attempts that are gone."""
        is_cut, recorded = len(latest) >= OCCURRENCES_READ, {job.key for _, job in latest}
        its_own = (hit for hit in hits if {test.fingerprint, test.unscoped_fingerprint} & set(hit.fingerprints))
        gone = [] if is_cut else [hit for hit in its_own if hit.job not in recorded and (hit.trusted or hit.pull)]
        groups = [(group, group.failed_jobs) for group in by_kind(latest, gone)]
        timelines = []
        for group, failures in groups:
            found = group.occurrences[-1][0].found if group.occurrences else test.found
            others = [failure for other, failed in groups if other is not group for failure in failed]
            timeline = Timeline(found=found, kind=group.kind, failures=failures, other_failures=others)
            if is_cut:
                timeline = replace(timeline, counted_from=latest[0][1].finished_at)
            timelines.append((group, self._with_passes(timeline) if failures else timeline))
        return timelines

    def sighting_in(self, found: Failure | Cause) -> Callable[[str], Sighting]:
        return lambda digest: self._roster(digest).sighting_of(found) if digest in self._rosters else "unknown"

    def neighbours(self, fingerprint: str, failures: Sequence[FailedJob]) -> list[Neighbour]:
        """The other tests that failed in several of the same attempts."""
        occurrences, first, last = self._store.occurrences, failures[0].job, failures[-1].job
        shared = occurrences.jobs_by_fingerprint({failure.job.key for failure in failures})
        often = [other for other, keys in shared.items() if len(keys) >= FEWEST_FAILURES and other != fingerprint]
        often = sorted(often, key=lambda other: (-len(shared[other]), other))[:NEIGHBOURS_READ]
        counts = defaultdict[str, Counter[str]](Counter)
        for other, identity, count in occurrences.count_by_identity(often, first.finished_at, last.finished_at):
            counts[other][identity] = count
        return [Neighbour(other, frozenset(shared[other]), counts[other]) for other in often]

    def _with_passes(self, timeline: Timeline) -> Timeline:
        failed, sighting_in = [failure.job for failure in timeline.failures], self.sighting_in(timeline.found)
        with_any_error = (failure.job for failure in (*timeline.other_failures, *timeline.failures))
        runs_in = jobs_running(with_any_error, self._known_jobs, sighting_in)
        histories = self._histories(runs_in) | {
            identity: self._with_attempts(identity) for identity in timeline.failed_in
        }
        ahead = {job.queued_behind for job in failed if job.queued_behind}
        numbers = frozenset(job.pull for job in failed if job.pull)
        self._pulls |= self._store.pulls.numbered(numbers - self._pulls.keys())
        pulls = {number: self._pulls[number] for number in numbers if number in self._pulls}
        return replace(
            timeline,
            nearby=self._nearby(frozenset({job.sha for job in failed} | ahead), numbers, frozenset(runs_in)),
            histories=histories,
            runs_in=runs_in,
            jobs=self._known_jobs,
            sighting_in=sighting_in,
            pulls=pulls,
            untrusted_bases={pull.base for pull in pulls.values() if not self._is_trusted_branch(pull.base)},
            merged_commits={commit.sha for commit in self._store.commits.having(sha=ahead)},
            latest_at=self._latest_at,
        )

    def _histories(self, identities: Collection[str]) -> dict[str, JobHistory]:
        if missing := set(identities) - self._counted.keys():
            counts = self._store.run_counts.of_jobs(missing)
            self._counted |= {identity: JobHistory(counts[identity]) for identity in missing}
        return {identity: self._counted[identity] for identity in identities}

    def _load_attempts(self, identity: str) -> JobHistory:
        trusted = self._store.jobs.newest_attempts(identity, TRUSTED_ATTEMPTS_READ, trusted=True)
        attempts: list[Attempt] = [*trusted, *self._store.jobs.newest_attempts(identity, PULL_ATTEMPTS_READ)]
        whole_since = trusted[-1].finished_at if len(trusted) == TRUSTED_ATTEMPTS_READ else 0.0
        return JobHistory(
            self._counted[identity].counts, sorted(attempts, key=lambda attempt: attempt.ended), whole_since
        )

    @cached_property
    def _known_jobs(self) -> Mapping[str, KnownJob]:
        return self._store.run_counts.known_jobs()

    @cached_property
    def _rosters(self) -> Collection[str]:
        return self._store.rosters.digests()

    @cached_property
    def _latest_at(self) -> float:
        return self._store.jobs.latest_at()
