"""Sorts a test's failures by their kind of error, so that each kind gets a timeline of its own."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from bot.history.timeline import FailedJob
from bot.model.error_kinds import ErrorKind
from bot.model.issues import Hit
from bot.model.jobs import Job, Occurrence

JobFailure = tuple[Occurrence, Job]


@dataclass(slots=True)
class KindGroup:
    """The failures of one test with one kind of error."""

    kind: ErrorKind
    occurrences: list[JobFailure] = field(default_factory=list)
    """The stored failures with their jobs, the oldest first."""
    hits: list[Hit] = field(default_factory=list)
    """The hits of job attempts that were pruned, or recorded in a database that is lost."""

    @property
    def failed_jobs(self) -> list[FailedJob]:
        """A failure for each job attempt that is evidence, the oldest first. A test's parameters are one failure."""
        by_job = defaultdict(list)
        for occurrence, job in self.occurrences:
            if job.is_evidence:
                by_job[job.key].append((occurrence, job))
        failures = [*map(_from_occurrences, by_job.values()), *map(_from_hit, self.hits)]
        return sorted(failures, key=lambda failure: failure.job.ended)


def by_kind(occurrences: Sequence[JobFailure], hits: Sequence[Hit] = ()) -> list[KindGroup]:
    """Group one test's occurrences, which come oldest first, and its hits whose occurrences are gone.

    A line number changes when the file is edited, so all places at which a trusted run has shown a message count as
    one. A failure whose place, message or whole error is unknown joins the first group that it may belong to.
    """
    kinds = [occurrence.error_kind for occurrence, _ in occurrences]
    trusted = {kind for kind, (_, job) in zip(kinds, occurrences, strict=True) if job.trusted}
    trusted |= {hit.error_kind for hit in hits if hit.trusted}
    groups: dict[ErrorKind, KindGroup] = {}

    @cache
    def group_for(kind: ErrorKind) -> KindGroup:
        if kind.place is None:
            fitting = (known for known in groups if known.has_message_of(kind))
            kind = min(fitting, key=lambda known: known.place is not None, default=kind)
        elif any(known.place and known.is_same_as(kind) for known in trusted):
            kind = replace(kind, place=None)
        else:
            kind = next((known for known in groups if known.place and known.is_same_as(kind)), kind)
        return groups.setdefault(kind, KindGroup(kind))

    for kind in sorted(kinds, key=lambda kind: (kind.message is None, kind.place is None)):
        if kind != ErrorKind():
            group_for(kind)
    for kind, pair in zip(kinds, occurrences, strict=True):
        # Some runners print no error for a try that they repeat. It counts for the first kind that the test shows.
        is_unprinted = kind == ErrorKind() and pair[0].passed_on_retry
        group_for(next((other for other in kinds if other != kind), kind) if is_unprinted else kind).occurrences.append(
            pair
        )
    for hit in hits:
        is_unprinted = hit.retried and hit.error_kind == ErrorKind()
        group_for(next(iter(groups), ErrorKind()) if is_unprinted else hit.error_kind).hits.append(hit)
    return list(groups.values())


def _from_occurrences(in_job: Sequence[JobFailure]) -> FailedJob:
    occurrences, job = [occurrence for occurrence, _ in in_job], in_job[0][1]
    retried = all(occurrence.passed_on_retry for occurrence in occurrences)
    return FailedJob(
        job,
        retried=retried,
        is_disregarded=job.passed and not retried and not any(occurrence.counted for occurrence in occurrences),
        flagged_by=next((occurrence.flagged_by for occurrence in occurrences if occurrence.flagged_by), None),
        tests=frozenset(test for occurrence in occurrences for test in _tests_of(occurrence)),
        seed=next(
            (occurrence.failure.seed for occurrence in occurrences if occurrence.failure and occurrence.failure.seed),
            None,
        ),
    )


def _tests_of(occurrence: Occurrence) -> tuple[str, ...]:
    return occurrence.cause.victims if occurrence.cause else (occurrence.failure.test,) if occurrence.failure else ()


def _from_hit(hit: Hit) -> FailedJob:
    """Rebuild a failure from its hit on an issue.

    The passes between such failures are not known, so only a breakage's count as a streak on its branch.
    """
    job = Job(
        key=hit.job,
        name=hit.job_name,
        identity=hit.job_identity,
        sha=hit.sha,
        url=hit.url,
        passed=False,
        finished_at=hit.at,
        started_at=hit.at,
        position=hit.at,
        branch=hit.branch,
        trusted=hit.trusted and hit.broken,
        pull=hit.pull,
        pull_head=hit.sha if hit.pull else None,
        author=next(iter(hit.witnesses), None),
    )
    flagged_by = hit.witnesses[1] if len(hit.witnesses) > 1 else None
    return FailedJob(
        job, hit.retried, flagged_by=flagged_by, is_pruned=True, was_flaky=hit.flaky, was_broken=hit.broken
    )
