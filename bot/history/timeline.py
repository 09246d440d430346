"""What one test did in each job attempt. This is the only code that says whether a test passed."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from bot.failures import Cause, Failure, Sighting
from bot.history.attempts import same_matrix
from bot.history.job_history import JobHistory, KnownJob
from bot.model.error_kinds import ErrorKind
from bot.model.jobs import Attempt, Coverage, Job
from bot.model.pulls import Pull
from bot.model.times import day_of

Outcome = Literal["failed", "seen to pass", "assumed to pass", "skipped", "removed", "not run"]
PASSES: tuple[Outcome, ...] = ("seen to pass", "assumed to pass")
_NO_HISTORY = JobHistory()


def outcome_of(coverage: Coverage, sighting: Sighting, runs_in: Mapping[str, int]) -> Outcome:
    """What a test did in a job attempt that does not name it as failed.

    `sighting` is what that attempt's roster says of the test, and `runs_in` has the jobs that run it, with their steps.
    """
    if sighting == "passed":
        return "seen to pass"
    if sighting == "ran":
        return "assumed to pass"
    if sighting == "skipped":
        return "skipped"
    step = runs_in.get(coverage.identity)
    if step is None or not coverage.ran_all_tests or 0 < coverage.failed_step < step:
        return "not run"
    return "removed" if sighting == "absent" else "assumed to pass"


def jobs_running(
    failed: Iterable[Job], jobs: Mapping[str, KnownJob], sighting_in: Callable[[str], Sighting]
) -> dict[str, int]:
    """The jobs that run a test, each with the step in which the test has failed there, or 0.

    They are the jobs that it has failed in or whose logs name it. Where a job's logs do not tell, its name does.
    """
    steps = {job.identity: job.coverage.failed_step for job in failed}
    by_name = same_matrix(steps, jobs)
    for identity, job in jobs.items():
        sightings = {sighting_in(roster) for roster in job.rosters}
        if sightings & {"passed", "ran"} or (identity in by_name and "absent" not in sightings):
            steps.setdefault(identity, 0)
    return dict(sorted(steps.items()))


@dataclass(frozen=True, slots=True)
class FailedJob:
    """One job attempt in which the test failed with one kind of error."""

    job: Job
    retried: bool = False
    """The test runner's own retry passed."""
    is_disregarded: bool = False
    """The job passed, and no issue counts the failure.

    That is no pass, but a green log can print a failure for many reasons.
    """
    flagged_by: str | None = None
    seed: str | None = None
    is_pruned: bool = False
    """Only its hit on an issue is left."""
    was_flaky: bool = False
    was_broken: bool = False
    """`was_flaky` and `was_broken` are what the hit of a pruned failure says."""
    tests: frozenset[str] = frozenset()
    """What failed, as the runner prints it: the test with each of its parameters, or an error's victims."""


@dataclass(frozen=True, kw_only=True)
class Timeline:
    """All results of one test with one kind of error, or of one error outside tests."""

    found: Failure | Cause
    kind: ErrorKind = field(default_factory=ErrorKind)
    failures: Sequence[FailedJob]
    """The failures on trusted branches and in pull requests, the oldest first."""
    other_failures: Sequence[FailedJob] = ()
    """The test's failures with other kinds of error. Such an attempt is neither a pass nor a failure here."""
    nearby: Sequence[Attempt] = ()
    """The attempts on the commits where it failed, and all those of the pull requests in which it did."""
    histories: Mapping[str, JobHistory] = field(default_factory=dict)
    """Each job's history, by identity. Only the jobs that the test has failed in have their `attempts`."""
    runs_in: Mapping[str, int] = field(default_factory=dict)
    jobs: Mapping[str, KnownJob] = field(default_factory=dict)
    sighting_in: Callable[[str], Sighting] = lambda roster: "unknown"
    """What the roster with this digest says of the test."""
    counted_from: float = 0.0
    """Failures before this time were not loaded, so the passes of that time are left out too."""
    pulls: Mapping[int, Pull] = field(default_factory=dict)
    untrusted_bases: Collection[str] = ()
    """The base branches of `pulls` whose own results are not recorded."""
    merged_commits: Collection[str] = ()
    """The commits that merge-queue runs were built on, and that have reached a trusted branch."""
    latest_at: float = 0.0
    """The end of the repository's newest job."""

    def outcome_in(self, attempt: Attempt) -> Outcome:
        """What the test did in this attempt.

        A failure that the runner's retry cured is a failure in counts, and a pass of that commit.
        """
        if failure := self._failures_by_job.get(attempt.key):
            return "seen to pass" if failure.retried else "failed"
        return self._outcome(attempt.coverage)

    def has_passed(self, attempt: Attempt) -> bool:
        return self.outcome_in(attempt) in PASSES

    def passes_on(self, sha: str) -> list[Attempt]:
        return [attempt for attempt in self.attempts_on(sha) if self.has_passed(attempt)]

    def attempts_on(self, sha: str) -> Sequence[Attempt]:
        return self._by_commit.get(sha, ())

    def history_of(self, identity: str) -> JobHistory:
        return self.histories.get(identity, _NO_HISTORY)

    def count_passes(
        self,
        identities: Iterable[str],
        after: tuple[float, int] | None = None,
        *,
        seen_only: bool = False,
        trusted_only: bool = False,
    ) -> int:
        """How often the test passed at its first try in these jobs, in all or since the end of some attempt."""
        wanted = PASSES[:1] if seen_only else PASSES
        day, passes = day_of(after[0]) if after else day_of(self.counted_from) - 1, 0

        def is_wanted(attempt: Attempt) -> bool:
            return (attempt.trusted or not trusted_only) and self._outcome(attempt.coverage) in wanted

        for identity in identities:
            history = self.history_of(identity)
            if not any(self._outcome(coverage) in wanted for coverage in history.coverages):
                continue
            runs = history.runs_after(day, trusted_only)
            count = sum(number for coverage, number in runs.items() if self._outcome(coverage) in wanted)
            count -= sum(day_of(job.finished_at) > day and is_wanted(job) for job in self._failed_jobs[identity])
            same_day = history.rest_of_day(after) if after else ()
            passes += max(0, count) + sum(
                attempt.key not in self._failures_by_job and is_wanted(attempt) for attempt in same_day
            )
        return passes

    @cached_property
    def failed_in(self) -> list[str]:
        return sorted({failure.job.identity for failure in self.failures})

    @cached_property
    def passes_since(self) -> int:
        """Seen and assumed passes since its last failure, in the jobs that it has failed in."""
        return self.count_passes(self.failed_in, self.failures[-1].job.ended)

    @cached_property
    def standing(self) -> list[FailedJob]:
        """The failures that no retry cured, and that can show a breakage."""
        return [failure for failure in self.failures if not (failure.retried or failure.is_disregarded)]

    @cached_property
    def is_skipped(self) -> bool:
        """Whether the newest log on a trusted branch that tells of the test shows it as skipped."""
        last_failure = self.failures[-1].job.ended
        telling = (
            attempt
            for identity in self.failed_in
            for attempt in self.history_of(identity).attempts
            if attempt.trusted and attempt.roster and attempt.ended > last_failure
        )
        outcomes = map(self.outcome_in, sorted(telling, key=lambda attempt: attempt.ended, reverse=True))
        return next((outcome for outcome in outcomes if outcome in ("skipped", "seen to pass")), None) == "skipped"

    @cached_property
    def _failures_by_job(self) -> Mapping[str, FailedJob]:
        """The failure of each attempt, by key.

        Where an attempt has several kinds of error, one that no retry cured counts.
        """
        failures = sorted((*self.other_failures, *self.failures), key=lambda failure: not failure.retried)
        return {failure.job.key: failure for failure in failures}

    @cached_property
    def _failed_jobs(self) -> Mapping[str, list[Job]]:
        by_identity = defaultdict(list)
        for failure in self._failures_by_job.values():
            by_identity[failure.job.identity].append(failure.job)
        return by_identity

    @cached_property
    def _by_commit(self) -> Mapping[str, list[Attempt]]:
        by_commit = defaultdict(list)
        for attempt in {
            result.key: result for result in (*self.nearby, *(failure.job for failure in self.failures))
        }.values():
            by_commit[attempt.sha].append(attempt)
        return by_commit

    @cached_property
    def _outcomes(self) -> dict[Coverage, Outcome]:
        return {}

    def _outcome(self, coverage: Coverage) -> Outcome:
        if (outcome := self._outcomes.get(coverage)) is None:
            sighting = self.sighting_in(coverage.roster) if coverage.roster else "unknown"
            outcome = self._outcomes[coverage] = outcome_of(coverage, sighting, self.runs_in)
        return outcome
