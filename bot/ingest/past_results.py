"""Results that no webhook has brought: a new repository's last days, a scan's period, and a workflow's sweep."""

import contextlib
import time
from collections.abc import AsyncGenerator, Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from bot.ci import configured_services
from bot.ci.actions import APP_SLUG, results_of_run, run_id_of, run_of
from bot.github import payloads
from bot.github.api import unless_gone
from bot.github.results import Result, result_of_check, result_of_status
from bot.ingest import waits
from bot.ingest.origins import absorb_commits
from bot.ingest.pulls import take_pull
from bot.ingest.results import record_result, retry_later
from bot.model.jobs import Job, Run
from bot.model.times import DAY
from bot.queue.context import RepoContext
from bot.queue.tasks import ListHistory, RecordCommit, RecordResult, RecordRun, StartReruns, Work
from bot.runtime.errors import Refused, ServiceUnavailable
from bot.store.repo_store import Store

T = TypeVar("T")

LEARNED_DAYS = 3
# Learning takes at most this many runs, and as many commits, and stops at this share of the rate limit.
LEARNED_RUNS = 200
LEARNING_STOPS_AT = 0.5
GREEN_RUNS_STOP_AT = 0.3
# GitHub stops a filtered listing of runs here.
RUNS_LISTED = 1000


def learning() -> ListHistory:
    """The task that reads a new repository's recent history, so that the first verdicts have evidence."""
    return ListHistory(time.time() - LEARNED_DAYS * DAY, silent=True)


async def list_history(repo: RepoContext, work: ListHistory) -> None:
    """Queue a task for each workflow run that has news, and with other CI services, one for each commit."""
    try:
        await repo.enqueue(*await _history(repo, work))
    except Refused:
        if not work.silent:  # learning is a courtesy, and live work reports a missing permission by itself
            raise


async def _history(repo: RepoContext, work: ListHistory) -> list[Work]:
    limit = LEARNED_RUNS if work.silent else None
    runs = await _runs(repo, work.since, time.time() + 60, limit)
    runs = [run for run in runs if run.path.partition("@")[0] != repo.services.own_workflow]
    scanned = await repo.read(lambda store: store.runs.scanned([run.id for run in runs]))
    if work.silent or repo.services.own_workflow:
        runs = [run for run in runs if run.status == "completed"]
    if work.silent and repo.services.own_workflow:
        runs = [run for run in runs if run.ended_at < repo.services.born_at]  # a later one's event may be dropped
    # A run that is known before the learning has begun to arrive, and is reported in the usual way.
    runs = [run for run in runs if (run.id not in scanned if work.silent else scanned.get(run.id, 0) < run.run_attempt)]
    has_other_ci = bool(configured_services(repo))
    needs_order = any(not run.event.startswith("pull_request") for run in runs)
    commits = await take_commits(repo, work.since, limit) if needs_order or has_other_ci else []
    tasks: list[Work] = [RecordRun(run, work.silent, work.reports_since) for run in sorted(runs, key=is_green_pull)]
    if has_other_ci:
        pulls = await _first(repo.api.pulls("all"), limit, lambda pull: pull.updated_at.timestamp() >= work.since)
        heads = [payloads.Commit((await take_pull(repo, pull, silent=work.silent)).head_sha) for pull in pulls]
        bare = map(bare_commit, commits)
        tasks += [RecordCommit(commit, work.since, work.silent, work.reports_since) for commit in (*bare, *heads)]
    return tasks


async def _runs(repo: RepoContext, start: float, end: float, limit: int | None) -> list[payloads.WorkflowRun]:
    """The workflow runs that were created between these times, the newest first."""
    runs = {run.id: run for run in await _first(repo.api.runs(start, end), limit)}
    if len(runs) >= RUNS_LISTED and (oldest := min(run.created_at.timestamp() for run in runs.values())) < end:
        runs |= {run.id: run for run in await _runs(repo, start, oldest, limit)}
    return list(runs.values())


async def take_commits(repo: RepoContext, since: float, limit: int | None = None) -> list[payloads.Commit]:
    """Store the order of the default branch's commits since then, and return them, newest first."""
    try:
        listed = await _first(repo.api.commits(since), limit)
    except Refused as refusal:
        if refusal.status != 409:  # the repository is empty
            raise
        return []
    commits = [commit for commit in listed if (commit.committed_at or since) >= since]
    await repo.write(partial(absorb_commits, commits[::-1]))
    return commits


def bare_commit(commit: payloads.Commit) -> payloads.Commit:
    """A commit with only its id and date, which is all that a queued task needs."""
    return payloads.Commit(commit.sha, payloads.GitCommit(commit.commit.committer))


async def _first(
    listing: AsyncGenerator[T, None], limit: int | None, is_wanted: Callable[[T], bool] = lambda _: True
) -> list[T]:
    items: list[T] = []
    async with contextlib.aclosing(listing):
        async for item in listing:
            if not is_wanted(item):
                break
            items.append(item)
            if len(items) == limit:
                break
    return items


def is_green_pull(run: payloads.WorkflowRun) -> bool:
    """Whether it is a pull request's run that passed at once.

    These only make a rate more exact, so they go last. A missing pass on a branch could make it look broken.
    """
    return run.conclusion in ("success", "skipped") and run.run_attempt == 1 and run.event.startswith("pull_request")


async def record_run(repo: RepoContext, work: RecordRun) -> None:
    payload = work.run
    try:
        if not _is_beyond_the_budget(repo, work.silent, is_green_pull(payload)):
            await _record_run(repo, work)
    finally:
        if work.again:
            await repo.write(lambda store: store.unread_results.remove(payload.id))


async def _record_run(repo: RepoContext, work: RecordRun) -> None:
    run = run_of(work.run, repo.row.id)
    if work.silent and await repo.read(lambda store: store.unread_results.any_on(run.sha, time.time())):
        return
    await repo.write(lambda store: store.runs.note(run))
    # It may have been queued twice. A run that was only learned is recorded again, to be reported.
    if not work.again and await repo.read(lambda store: store.runs.is_scanned(run) and not store.jobs.any_silent(run)):
        return
    results = await unless_gone(results_of_run(repo, run.id)) or []
    for result in results:
        if run_id_of(result) and not (work.again and result.passed):
            await _record(repo, result, work.silent or result.finished_at < work.reports_since)
    # A test reporter's check is listed too, without its text, and perhaps under another workflow of the commit.
    has_failed_report = any(result.failed and not run_id_of(result) for result in results)
    if not (work.silent or work.again) and (has_failed_report or await repo.read(partial(_lacks_a_report, run))):
        for result in map(result_of_check, await repo.api.check_runs(run.sha)):
            if _is_failed_report(result):
                await _record(repo, result, result.finished_at < work.reports_since)

    def finish(store: Store) -> None:
        store.runs.note(replace(run, delivered=True))
        if not work.again:
            store.runs.change(run.id, scanned=run.attempt)
        waits.run_ended(store, run)

    if run.done:
        await repo.write(finish)
        await repo.enqueue(*await repo.read(partial(reruns_waiting_for, run.id)))


def _lacks_a_report(run: Run, store: Store) -> bool:
    return any(job.run == run.id and names_no_test(job, store) for job in store.jobs.failed_on(run.sha))


def names_no_test(job: Job, store: Store) -> bool:
    """Whether a failed job's tests are unknown, so that a test reporter's check may have them."""
    return not job.needs and not any(occurrence.failure for occurrence in store.occurrences.of_jobs([job.key]))


def _is_failed_report(result: Result) -> bool:
    """Whether this is a check that a workflow's step has made, and has failed."""
    return result.failed and result.app == APP_SLUG and not run_id_of(result)


def reruns_waiting_for(run: int, store: Store) -> list[StartReruns]:
    return [StartReruns(pull) for pull in {rerun.pull for rerun in store.reruns.waiting() if rerun.run == run}]


async def record_commit(repo: RepoContext, work: RecordCommit) -> None:
    if _is_beyond_the_budget(repo, work.silent, is_dispensable=False):
        return
    statuses, checks = await repo.api.statuses(work.commit.sha), await repo.api.check_runs(work.commit.sha)
    results = [*(result_of_status(status, work.commit) for status in statuses), *map(result_of_check, checks)]
    for result in sorted(results, key=lambda outcome: (outcome.finished_at, outcome.id)):
        if result.finished_at >= work.since and (result.app != APP_SLUG or _is_failed_report(result)):
            await _record(repo, result, work.silent or result.finished_at < work.reports_since)


def _is_beyond_the_budget(repo: RepoContext, silent: bool, is_dispensable: bool) -> bool:
    return repo.allowance.is_below(LEARNING_STOPS_AT if silent else GREEN_RUNS_STOP_AT if is_dispensable else 0.0)


async def _record(repo: RepoContext, result: Result, silent: bool) -> None:
    if repo.ignores(result):
        return
    try:
        if not result.skipped:
            await record_result(repo, result, silent=silent)
    except ServiceUnavailable as outage:
        if not silent:
            await retry_later(repo, RecordResult(result), outage)
    if not silent:
        await repo.write(lambda store: waits.check_ended(store, result.sha, result.name))
