"""Storing a job with the failures that were read for it, and marking all that this may change."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bot.ci.jenkins_links import slot_of
from bot.ci.results import Result
from bot.facts import Job
from bot.failures import Reading, combine
from bot.policy.occurrences import occurrences_of
from bot.store.repository import Store
from bot.work.origins import Origin
from bot.work.repository import Repository


def job_for(result: Result, key: str, origin: Origin) -> Job:
    pull = origin.pull
    return Job(
        key=key,
        name=result.name,
        slot=slot_of(result.name),
        series=f"queue {result.name.casefold()}" if origin.queued else result.name.casefold(),
        sha=result.sha,
        url=result.page,
        passed=result.passed,
        finished_at=result.finished_at,
        sequence=result.id,
        branch=origin.branch,
        trusted=origin.trusted,
        pull=pull.number if pull else None,
        pull_head=(pull.head_sha if origin.queued else result.sha) if pull else None,
        author=pull.author if pull else None,
        committed_at=result.committed_at,
    )


async def is_recorded(repo: Repository, key: str) -> bool:
    job = await repo.read(lambda store: store.jobs.get(key))
    return job is not None and job.complete


async def record(repo: Repository, job: Job, readings: Sequence[Reading] = ()) -> None:
    if job.trusted and job.committed_at is None and any(each.failures or each.cause for each in readings):
        # Whether a closed issue reopens depends on the commit's date, which a check run does not give.
        job = replace(job, committed_at=(await repo.api.commit(job.sha)).committed_at)
    await repo.write(partial(_save, job, readings))


def note_attempt(job: Job, attempt: int, store: Store) -> None:
    store.jobs.change(job.key, attempt=attempt)
    _mark_same_commit(job, store)


def _mark_same_commit(job: Job, store: Store) -> None:
    if job.passed:
        store.jobs.mark_failed_attempts(job)
    if job.pull:
        store.pulls.mark(job.pull)
    store.pulls.mark_with_head(job.sha)


def _save(job: Job, readings: Sequence[Reading], store: Store) -> None:
    earlier = store.jobs.get(job.key)
    if earlier and earlier.complete:
        return
    reading = combine(readings)
    found = occurrences_of(job, reading)
    if earlier and found:
        store.occurrences.drop_uncounted(job.key)
    stale = earlier.stale if earlier else 0
    store.jobs.put(replace(job, problem=reading.problem, stale=stale + 1 if found else stale))
    store.occurrences.add(found)
    _mark_same_commit(job, store)
    # A pull request's verdict turns when the job starts or stops failing on its base.
    if job.branch and not all(run.passed for run in store.jobs.on_branch(job.slot, job.branch, 2)):
        store.pulls.mark_failing_in(job.slot)
