"""Finds the results of CI that no event has brought.

GitHub drops a workflow's events when several wait, and sends none for the end of a re-run that a workflow started. A
green result of another service starts no run, since that would cost a minute.
"""

import time
from collections.abc import Sequence
from functools import partial

from bot.app.workflow.moments import Moment
from bot.app.workflow.runs import MADE_UP_FOR, TIMED, LatestRuns
from bot.ci import configured_services
from bot.ci.actions import run_of
from bot.github import payloads
from bot.ingest.index import OVERLAP_SECONDS
from bot.ingest.past_results import bare_commit, is_green_pull, names_no_test, take_commits
from bot.model.jobs import Job
from bot.model.times import DAY, HOUR
from bot.queue.context import RepoContext
from bot.queue.tasks import RecordCommit, RecordRun, StartReruns, Work
from bot.store.repo_store import Store
from bot.store.tables import jobs, pulls

RUNS_LAST = 6 * HOUR
"""How far before the last look the listing of runs starts.

Runs are listed by when they were created, a job may take this long, and the list shows some runs late.
"""
OTHER_SERVICES = ("status", "check_run")
SWEPT_EVERY = HOUR
MOST_BUILDS_LAST = HOUR
"""The time within which most builds end.

Each commit costs two requests, so only a scheduled run looks at those whose builds have taken longer.
"""
LOOKED_AT_AGAIN = 25
FAILURES_CONSIDERED = 1000


async def queue_missed_results(
    repo: RepoContext, runs: LatestRuns, event: str, is_green: bool, since: float, duty_began: float
) -> None:
    """Queue each workflow run that has ended since. Now and then, also look at older failures and other services."""
    now, listed = time.time(), await runs.back_to(since - RUNS_LAST)
    swept_at = await Moment.COMMITS_SWEPT.get(repo) or since
    started = [run for run in listed if runs.is_own(run) and _was_started_by_another_service(run, after=swept_at)]
    has_news = bool(started) or event in OTHER_SERVICES
    # Another service's failure is judged with the passes before it. A cancelled job has lost its event.
    is_urgent = (event in OTHER_SERVICES and not is_green) or any(run.conclusion == "cancelled" for run in started)
    sweeps = is_urgent or event in TIMED or now > swept_at + SWEPT_EVERY

    ended_since = since - RUNS_LAST if repo.row.polled_at else duty_began
    recent = [run for run in listed if run.ended_at >= ended_since and not runs.is_of_own_file(run)]
    ended = await _ended_runs(repo, runs, recent, await repo.read(partial(_runs_that_may_run_again, sweeps)))
    if on_branches := [run.created_at.timestamp() for run in ended if not run.event.startswith("pull_request")]:
        await take_commits(repo, max(min(on_branches), since - MADE_UP_FOR) - RUNS_LAST)
    await repo.write(partial(_note_runs, [run for run in ended if run.ended_at >= duty_began]))
    work: list[Work] = [
        RecordRun(run, silent=run.ended_at < duty_began, reports_since=duty_began - RUNS_LAST)
        for run in sorted(ended, key=is_green_pull)
    ]
    waiting = await repo.read(lambda store: store.reruns.waiting())
    await repo.enqueue(*work, *(StartReruns(pull) for pull in {rerun.pull for rerun in waiting if not rerun.run}))
    if sweeps:
        newer_than = min(swept_at - RUNS_LAST, now - 2 * RUNS_LAST) if event in TIMED else swept_at - MOST_BUILDS_LAST
        await repo.enqueue(*await _commits_to_sweep(repo, swept_at, newer_than, duty_began, has_news))
    await Moment.COMMITS_SWEPT.set(repo, now if sweeps else swept_at)


def _runs_that_may_run_again(with_failed: bool, store: Store) -> set[int]:
    """The ids of the runs that may have been re-run.

    A re-run keeps its run's place in the list, which may be far down.
    """
    failed = [job.run for job in _standing_failures(store) if job.run] if with_failed else []
    waiting = [rerun.run for rerun in store.reruns.waiting() if rerun.run]
    return {*store.reruns.unseen(time.time() - DAY), *waiting, *list(dict.fromkeys(failed))[:LOOKED_AT_AGAIN]}


def _standing_failures(store: Store) -> list[Job]:
    """The jobs that have failed lately and not passed on a re-run, newest first."""
    lately = jobs.c.finished_at >= time.time() - MADE_UP_FOR
    failed = store.jobs.select(~jobs.c.passed, lately, order=[jobs.c.finished_at.desc()], limit=FAILURES_CONSIDERED)
    return [job for job in failed if not any(other.passed for other in store.jobs.of_series(job.sha, job.series))]


async def _ended_runs(
    repo: RepoContext, runs: LatestRuns, recent: Sequence[payloads.WorkflowRun], others: set[int]
) -> list[payloads.WorkflowRun]:
    """The completed runs among these that have an attempt which is not recorded yet."""
    known = {run.id: run for run in recent}
    for id in others - known.keys():
        if run := await runs.get(id):
            known[id] = run
    scanned = await repo.read(lambda store: store.runs.scanned(list(known)))
    return [run for run in known.values() if run.status == "completed" and scanned.get(run.id, 0) < run.run_attempt]


def _note_runs(ended: Sequence[payloads.WorkflowRun], store: Store) -> None:
    """Store these runs, so that the history which a first run learns in silence leaves them out."""
    for run in ended:
        store.runs.note(run_of(run, store.repo_id))


def _was_started_by_another_service(run: payloads.WorkflowRun, after: float) -> bool:
    is_new = run.created_at.timestamp() >= after - OVERLAP_SECONDS
    return is_new and run.event in OTHER_SERVICES and run.conclusion != "skipped"


async def _commits_to_sweep(
    repo: RepoContext, swept_at: float, newer_than: float, duty_began: float, has_news: bool
) -> list[Work]:
    """A task for each commit on which another service, or a test reporter, may have posted a result."""
    shas, uses_other_ci = await repo.read(partial(_unsettled_commits, swept_at))
    commits = {sha: payloads.Commit(sha) for sha in shas}
    if has_news or uses_other_ci or configured_services(repo):
        changed = await repo.read(lambda store: store.pulls.select(pulls.c.updated_at >= newer_than))
        commits |= {pull.head_sha: payloads.Commit(pull.head_sha) for pull in changed}
        commits |= {commit.sha: bare_commit(commit) for commit in await take_commits(repo, newer_than)}
    since = min(newer_than, swept_at - RUNS_LAST)
    return [RecordCommit(commit, since, reports_since=duty_began) for commit in commits.values()]


def _unsettled_commits(swept_at: float, store: Store) -> tuple[list[str], bool]:
    """The older commits that wait for a result, and whether a service other than Actions has failed lately.

    A failed build may pass when it is run again, a test reporter may publish long after its job, and a pull request's
    comment waits for all of its checks.
    """
    lately = time.time() - MADE_UP_FOR
    failed = _standing_failures(store)
    uses_other_ci = store.jobs.exists(~jobs.c.passed, jobs.c.run.is_(None), ~jobs.c.is_report)
    builds = [job for job in failed if job.run is None and not job.is_report]
    fresh = [job for job in failed if job.run and not job.silent and job.finished_at >= swept_at - HOUR]
    waiting = store.pulls.select(pulls.c.is_open, pulls.c.awaited.is_not(None), pulls.c.updated_at >= lately)
    shas = [
        *(job.sha for job in builds),
        *(job.sha for job in fresh if names_no_test(job, store)),
        *(pull.head_sha for pull in waiting),
    ]
    return list(dict.fromkeys(shas))[:LOOKED_AT_AGAIN], uses_other_ci
