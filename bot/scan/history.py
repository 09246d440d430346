"""A repository's recent results, recorded just as if their webhooks had come."""

import contextlib
import time
from collections.abc import Awaitable, Callable
from functools import partial

from bot.ci import actions
from bot.ci.jenkins_links import build_at
from bot.ci.results import Result, result_of_check, result_of_status
from bot.github import payloads
from bot.work.mirror import take_pull
from bot.work.origins import take_run
from bot.work.repository import Repository
from bot.work.results import record_result

Step = Callable[[], Awaitable[None]]

# GitHub stops a filtered listing of runs here.
RUNS_LISTED = 1000


async def steps_since(repo: Repository, since: float) -> list[Step]:
    """One for each workflow run, those with failures first; and with a Jenkins, one for each commit."""
    runs = await _runs(repo, since, time.time() + 60)
    commits = await _commits(repo, since) if repo.services.operator.ci else []
    troubled = [partial(_record_run, repo, run) for run in runs if not _is_plainly_green(run)]
    green = [partial(_record_run, repo, run) for run in runs if _is_plainly_green(run)]
    return [*troubled, *(partial(_record_builds, repo, commit, since) for commit in commits), *green]


async def _runs(repo: Repository, start: float, end: float) -> list[payloads.WorkflowRun]:
    """Newest first."""
    runs = {run.id: run async for run in repo.api.runs(start, end)}
    if len(runs) >= RUNS_LISTED and (oldest := min(run.created_at.timestamp() for run in runs.values())) < end:
        runs |= {run.id: run for run in await _runs(repo, start, oldest)}
    return list(runs.values())


async def _commits(repo: Repository, since: float) -> list[payloads.Commit]:
    """Those of the default branch, and the newest of each pull request."""
    commits = [commit async for commit in repo.api.commits(since) if (commit.committed_at or since) >= since]
    async with contextlib.aclosing(repo.api.pulls("all")) as pulls:
        async for pull in pulls:
            if pull.updated_at.timestamp() < since:
                break
            await take_pull(repo, pull)
            commits.append(payloads.Commit(pull.head.sha))
    return commits


def _is_plainly_green(run: payloads.WorkflowRun) -> bool:
    return run.conclusion in ("success", "skipped") and run.run_attempt == 1


async def _record_run(repo: Repository, run: payloads.WorkflowRun) -> None:
    known = await repo.read(lambda store: store.runs.get(run.id))
    if (known and known.scanned >= run.run_attempt) or (_is_plainly_green(run) and repo.allowance.is_low):
        return
    await take_run(repo, run)
    for job in await repo.api.jobs(run.id, "all"):
        if not actions.is_carried_over(job):
            await _record(repo, result_of_check(actions.as_check(job)))
    if run.status == "completed":
        await repo.write(lambda store: store.runs.change(run.id, scanned=run.run_attempt))


async def _record_builds(repo: Repository, commit: payloads.Commit, since: float) -> None:
    results = [result_of_status(status, commit) for status in await repo.api.statuses(commit.sha)]
    results += [result_of_check(check) for check in await repo.api.check_runs(commit.sha)]
    for result in results:
        if result and result.finished_at >= since and build_at(result.link, repo.services.operator.ci, repo.facts.name):
            await _record(repo, result)


async def _record(repo: Repository, result: Result | None) -> None:
    if result and not repo.ignores(result.name):
        await record_result(repo, result, patient=False)
