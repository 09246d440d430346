"""Sorts a test's failures by their kind of error, so that each kind gets a timeline of its own."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from bot.failures.error_signatures import is_about_infrastructure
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
    has_retries = any(hit.retried for hit in hits) or any(occurrence.passed_on_retry for occurrence, _ in occurrences)
    unprinted = _likeliest_flaky_kind(kinds, occurrences) if has_retries else ErrorKind()
    for kind, pair in zip(kinds, occurrences, strict=True):
        group_for(unprinted if kind == ErrorKind() and pair[0].passed_on_retry else kind).occurrences.append(pair)
    for hit in hits:
        group_for(unprinted if hit.error_kind == ErrorKind() and hit.retried else hit.error_kind).hits.append(hit)
    return list(groups.values())


def _likeliest_flaky_kind(kinds: Sequence[ErrorKind], occurrences: Sequence[JobFailure]) -> ErrorKind:
    """The kind of error that a repeated try counts for where the runner has printed none.

    It is the first that is unlikely to be one author's bug: a timeout or an error about the network, or one that a
    trusted run or a second author has shown.
    """
    authors = defaultdict(set)
    for kind, (occurrence, job) in zip(kinds, occurrences, strict=True):
        authors[kind].add(job.author)
        comes_by_chance = kind.name == "timeout" or is_about_infrastructure(occurrence.found.error)
        if kind != ErrorKind() and (comes_by_chance or job.trusted or len(authors[kind]) > 1):
            return kind
    return ErrorKind()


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
