"""From one result of CI to its stored facts: the job attempts, whose run each is, and what failed in them."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

import msgspec

from bot.ci import service_of
from bot.ci.checks import own_words
from bot.ci.configured import ConfiguredService
from bot.ci.service import FinishedJob, Read, Service, names_a_failed_test, unread
from bot.failures import Reading, combine
from bot.github.results import Result
from bot.history.changed_files import is_documentation
from bot.ingest import dirty, waits
from bot.ingest.origins import with_origin
from bot.ingest.pulls import inspect_pull
from bot.model.jobs import Job, Occurrence
from bot.model.times import HOUR, MINUTE
from bot.policy.attempts import occurrences_of, ran_all_tests
from bot.policy.green_logs import is_worth_reading
from bot.queue.context import RepoContext
from bot.queue.tasks import InspectPull, RecordResult, StartReruns
from bot.runtime.errors import Refused, ServiceUnavailable
from bot.store.repo_store import Store
from bot.store.run_counts import count_of

# A service that does not answer is retried at once for about half a minute, and then after each of these waits.
PATIENT_ATTEMPTS = 5
PATIENT_SECONDS = 45.0
LATE_RETRIES = (MINUTE, 10 * MINUTE, HOUR, 4 * HOUR)
GREEN_LOGS_STOP_AT = 0.5
"""The share of the rate limit below which no log of a passed job is read."""


async def record_delivered(repo: RepoContext, work: RecordResult) -> None:
    result, task = work.result, repo.taken.task if repo.taken else None
    try:
        await record_result(repo, result)
    except ServiceUnavailable as outage:
        is_soon = task is not None and time.time() + outage.wait < task.created_at + PATIENT_SECONDS
        if task and is_soon and not work.late and task.attempt < PATIENT_ATTEMPTS:
            raise
        await retry_later(repo, work, outage)
    finally:
        await repo.write(partial(_note_handled, result))
    await repo.enqueue(*await repo.read(partial(waiting_reruns, result)))
    if result.failed and not work.late and await repo.read(partial(_needs_second_read, result)):
        await repo.enqueue(msgspec.structs.replace(work, late=1))


def _needs_second_read(result: Result, store: Store) -> bool:
    """Whether the workflow run ended while this job's log was being read.

    Incomplete jobs are read again when their run ends. This one was not stored by then, and may have missed a report.
    """
    job = next((failed for failed in store.jobs.failed_on(result.sha) if failed.sequence == result.id), None)
    run = store.runs.get(job.run) if job and job.run and not job.complete and not job.problem else None
    return run is not None and run.done


async def retry_later(repo: RepoContext, work: RecordResult, outage: ServiceUnavailable) -> None:
    """Queue a result again, since its CI service did not answer.

    A workflow's pass is recorded whole, and lacks only its log. Another service has yet to say which jobs passed.
    """
    is_worth_it = not work.result.passed or isinstance(service_of(repo, work.result), ConfiguredService)
    if work.late < len(LATE_RETRIES) and is_worth_it:
        at = time.time() + max(LATE_RETRIES[work.late], outage.wait)
        await repo.enqueue(msgspec.structs.replace(work, late=work.late + 1), at=at)


def waiting_reruns(result: Result, store: Store) -> list[StartReruns]:
    """The tasks for the re-runs of builds on this commit.

    Only a result tells of a build's end; a workflow run's end has an event of its own.
    """
    waiting = [rerun for rerun in store.reruns.of_commit(result.sha) if rerun.state == "waiting" and not rerun.run]
    return [StartReruns(pull) for pull in {rerun.pull for rerun in waiting}]


def _note_handled(result: Result, store: Store) -> None:
    store.unread_results.remove(result.id)
    waits.check_ended(store, result.sha, result.name)


async def record_result(repo: RepoContext, result: Result, *, silent: bool = False) -> None:
    """Read and store the jobs of one CI result.

    A job whose service does not answer is recorded as unread, and then `ServiceUnavailable` is raised.
    """
    service, outages = service_of(repo, result), list[ServiceUnavailable]()
    try:
        finished = await service.jobs(result)
    except (ServiceUnavailable, Refused) as error:
        finished = [_standing_in(service, result, error)]
        if result.passed and isinstance(error, ServiceUnavailable):
            outages.append(error)
    reads: list[Read] = []
    no_failures = {service.stand_in(result)[0].key} - {finished_job.job.key for finished_job in finished}
    for finished_job in finished:
        earlier = await repo.read(lambda store, key=finished_job.job.key: store.jobs.get(key))  # type: ignore[misc]
        if earlier and earlier.complete:
            if earlier.silent and not silent:
                reads.append(Read(replace(earlier, silent=False), Reading()))
            continue
        job = await with_origin(repo, replace(finished_job.job, silent=silent), finished_job.trigger)
        if read := await _read(service, result, finished_job, job, outages):
            reads.append(read)
        elif not outages:
            no_failures.add(job.key)
    await repo.write(partial(_save_all, reads, no_failures))
    for read in reads:
        if attempts := await service.unknown_attempts(read.job):
            await repo.write(partial(_save_attempts, read.job, attempts))
    if outages:
        raise outages[0]


def _standing_in(service: Service, result: Result, error: ServiceUnavailable | Refused) -> FinishedJob:
    if not _is_ci_services_error(service, error):
        raise error

    async def fail(job: Job) -> Read:
        raise error

    job, trigger = service.stand_in(result)
    return FinishedJob(replace(job, complete=False), trigger, fail)


def _is_ci_services_error(service: Service, error: ServiceUnavailable | Refused) -> bool:
    """Whether the error comes from the CI service.

    GitHub's own refusal puts the work aside until someone retries it.
    """
    return not isinstance(error, Refused) or (isinstance(service, ConfiguredService) and not error.lacks_permission)


async def _read(
    service: Service, result: Result, finished: FinishedJob, job: Job, outages: list[ServiceUnavailable]
) -> Read | None:
    repo = service.repo
    if job.passed:
        if repo.allowance.is_below(GREEN_LOGS_STOP_AT) or not await _wants_green_log(repo, result, job):
            return Read(job, Reading())
        if job.silent:  # should its own delivery still come, that reads the log
            return Read(replace(job, complete=False), Reading())
        # The pass is evidence at once. Its log may hold flakes that the runner retried.
        await repo.write(partial(_save, Read(replace(job, complete=False), Reading())))
    try:
        return await finished.read(job)
    except (ServiceUnavailable, Refused) as error:
        if not _is_ci_services_error(service, error):
            raise
        words = [] if job.passed or result.cancelled or not finished.is_alone else await own_words(service, result)
        if isinstance(error, ServiceUnavailable) and not names_a_failed_test(*words):
            outages.append(error)
        # Only its service can tell whether a cancelled job ran out of time.
        is_undecided = result.cancelled and job.run is None
        return None if is_undecided else Read(replace(job, complete=False), combine([unread(str(error)), *words]))


async def _wants_green_log(repo: RepoContext, result: Result, job: Job) -> bool:
    pull = await repo.read(lambda store: store.pulls.get(job.pull)) if job.pull and not job.silent else None
    if pull and pull.files is None and not pull.listed_sha and repo.config.checks.read_passing == "trusted":
        await inspect_pull(repo, InspectPull(pull.number))
        pull = await repo.read(lambda store: store.pulls.get(job.pull))
    is_annotated = result.check is not None and result.check.output.annotations_count > 0
    return is_worth_reading(job, pull, is_annotated, repo.config)


def _save_all(reads: Sequence[Read], no_failures: set[str], store: Store) -> None:
    """Store one result's jobs in one transaction, so that they are judged together."""
    for stand_in in store.jobs.keyed(no_failures).values():
        if (
            not stand_in.complete
            and not stand_in.run
            and not any(occurrence.counted for occurrence in store.occurrences.of_jobs([stand_in.key]))
        ):
            dropped = _take_back(stand_in, store)
            store.jobs.remove(stand_in.key)
            dirty.result_changed(store, stand_in, dropped)
    for read in reads:
        _save(read, store)


def _save(read: Read, store: Store) -> None:
    job, reading = read.job, read.reading
    earlier = store.jobs.get(job.key)
    if earlier and earlier.complete:
        if earlier.silent and not job.silent:
            store.jobs.change(job.key, silent=False, recorded_at=time.time())
            dirty.result_changed(store, replace(earlier, silent=False))
        return
    occurrences, dropped = occurrences_of(job, reading), set[str]()
    if earlier:
        if reading.problem and not occurrences and store.occurrences.of_jobs([job.key]):
            return  # an earlier reading gave more
        dropped = _take_back(earlier, store)
        job = replace(job, attempt=job.attempt or earlier.attempt, silent=job.silent and earlier.silent)
    job, occurrences = _without_repeats(job, occurrences, store)
    pull = store.pulls.get(job.pull) if job.pull else None
    job = replace(
        job,
        ran_all_tests=ran_all_tests(job, reading),
        roster=store.rosters.keep(reading.roster, job.finished_at) if job.is_evidence else "",
        left_out_tests=reading.left_out_tests and not job.passed,
        problem=reading.problem,
        unexplained=None if job.passed else reading.unexplained,
        marked=() if job.passed or job.needs else reading.marked,
        docs_only=pull is not None and pull.listed_sha == job.sha and is_documentation(pull.files or ()),
        recorded_at=time.time(),
        stale=earlier.stale if earlier else 0,
    )
    store.jobs.put(job)
    store.occurrences.add(occurrences)
    store.failed_tests.note(occurrences)
    store.run_counts.increase(count_of(job))
    if job.run and (run := store.runs.get(job.run)) and job.attempt > run.attempt:
        store.runs.note(replace(run, attempt=job.attempt, done=False, delivered=False))
    dirty.result_changed(store, job, dropped)


def _take_back(job: Job, store: Store) -> set[str]:
    """Undo an incomplete reading, except for what has been posted. Returns the fingerprints that it had."""
    fingerprints = set(store.occurrences.jobs_by_fingerprint([job.key]))
    store.occurrences.drop_uncounted(job.key)
    store.run_counts.increase(count_of(job, -1))
    return fingerprints


def _is_second_hand(job: Job) -> bool:
    """Whether a job is a reporter's check, or a result that stands in for jobs which its service has not listed."""
    return job.is_report or not (job.complete or job.run or job.build)


def _may_repeat(one: Job, other: Job) -> bool:
    if one.is_report or other.is_report:
        return one.is_report != other.is_report
    is_same_service = urlsplit(one.url).netloc == urlsplit(other.url).netloc
    return one.key != other.key and is_same_service and (_is_second_hand(one) or _is_second_hand(other))


def _without_repeats(job: Job, occurrences: list[Occurrence], store: Store) -> tuple[Job, list[Occurrence]]:
    """Drop the failures that a second-hand check repeats from a real job.

    Either may arrive first, and the real job keeps them.
    """
    others = [other.key for other in store.jobs.failed_on(job.sha) if _may_repeat(job, other)] if occurrences else []
    theirs = {occurrence.fingerprint: occurrence for occurrence in store.occurrences.of_jobs(others)}
    if not any(occurrence.fingerprint in theirs for occurrence in occurrences):
        return job, occurrences
    if _is_second_hand(job):
        return replace(job, needs=("*",)), [
            occurrence for occurrence in occurrences if occurrence.fingerprint not in theirs
        ]
    for repeat in store.occurrences.of_jobs(others):
        if repeat.fingerprint in {occurrence.fingerprint for occurrence in occurrences}:
            store.occurrences.remove(repeat.job, repeat.id)
            store.jobs.change(repeat.job, needs=("*",))
    return job, [
        replace(occurrence, issue=twin.issue, counted=True, note=twin.note)
        if (twin := theirs.get(occurrence.fingerprint)) and twin.counted
        else occurrence
        for occurrence in occurrences
    ]


def _save_attempts(job: Job, attempts: Mapping[str, int], store: Store) -> None:
    for key, attempt in attempts.items():
        store.jobs.change(key, attempt=attempt)
    dirty.result_changed(store, job)
