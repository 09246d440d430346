"""Records a repository's recent history in a cache, judges it with the server's policy, and tells what came of it."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

from yarl import URL

from bot.app.standalone import Standalone, sign_in, standalone
from bot.commands.running import restore_commands
from bot.config import OperatorConfig
from bot.ingest.configuration import load_configuration
from bot.ingest.past_results import GREEN_RUNS_STOP_AT
from bot.model.fingerprints import digest
from bot.model.repos import Activity
from bot.model.times import DAY
from bot.queue.context import RepoContext, open_services
from bot.queue.tasks import ListHistory
from bot.reconcile.planning import end_dry_run
from bot.runtime.background import running
from bot.runtime.errors import Later, Unavailable
from bot.runtime.settings import Settings
from bot.store import operations
from bot.store.repo_store import Store
from bot.store.tables import jobs
from bot.web.flake_rows import flake_list
from bot.web.views import FlakeRow
from bot.web.visits import Query, Visit

T = TypeVar("T")

FLAKES_LISTED = 200
ATTEMPTS = 5


class Progress(Protocol):
    def note(self, doing: str) -> None: ...

    def count(self, doing: str, done: int, total: int | None) -> None: ...


@dataclass(frozen=True, slots=True)
class Preview:
    repository: str
    days: int
    applied: bool
    jobs: int
    failed_jobs: int
    flakes: list[FlakeRow]
    seeds: dict[str, tuple[str, ...]]
    """By the id of each of those flakes."""
    actions: list[Activity]
    notes: list[str]


async def scan(
    settings: Settings, operator: OperatorConfig, name: str, days: int, apply: bool, progress: Progress
) -> Preview:
    started = time.time()
    since = started - days * DAY
    async with indexed(settings, operator, name, progress) as (worker, repo):
        services, is_archived = repo.services, repo.row.archived
        # Comments on old pull requests and re-runs of old jobs would help nobody.
        services.overrides = {"dry_run": not apply, "pulls": {"comment": False}, "rerun": {"automatic": False}}
        progress.note("Listing the runs")
        await repo.enqueue(ListHistory(since))
        await _work(worker, progress, "Reading the runs", reconciling=False)
        progress.note("Writing to GitHub" if apply else "Matching the failures")
        await repo.change(partial(_start_afresh, since), had_dry_run=False, archived=is_archived and apply)
        await _work(worker, progress, "Writing to GitHub" if apply else "Matching the failures")
        stuck = await services.database.read(operations.stuck_work)
        notes = [*repo.row.config_problems, *(_left_out(task) for task in stuck if task.kind in ("run", "commit"))]
        if failed := [task for task in stuck if task.kind not in ("run", "commit")]:
            raise ScanFailed(failed[0].error.partition(": ")[2])
        if repo.allowance.is_below(GREEN_RUNS_STOP_AT):
            notes.append("The rate limit ran low, so some green runs may be left out. Scan again later to add them.")
        return await repo.read(partial(_preview, repo, apply, days, started, list(dict.fromkeys(notes))))


class ScanFailed(Exception):
    """GitHub refused a part of the work, or kept failing. The message is its answer."""


def _left_out(work: operations.Stuck) -> str:
    return f"A run was left out ({work.error.partition(': ')[2]}). Scan again to add it."


@contextlib.asynccontextmanager
async def indexed(
    settings: Settings, operator: OperatorConfig, name: str, progress: Progress
) -> AsyncIterator[tuple[Standalone, RepoContext]]:
    """Open a repository's cache, with its configuration, its issues and people's corrections up to date.

    The cache is what lets a scan be resumed.
    """
    settings = replace(settings, database_url=f"sqlite:///{_cache_file(settings, name)}")
    async with open_services(settings, operator) as services:
        signed_in = await _with_retries(partial(sign_in, services.session, settings, name), progress)
        async with standalone(services, signed_in, ATTEMPTS) as worker:
            repo = await worker.context()
            # What an interrupted scan had left to do follows from the facts again, and may have been for --apply.
            await services.queue.discard(repo.row.id, math.inf)
            await services.database.write(partial(operations.prune_stuck, before=math.inf))
            await repo.change(commands_restored=False)
            await _with_retries(partial(load_configuration, repo), progress)
            progress.note("Reading the issues")
            async with running(_count_issues(repo, progress)):
                await _with_retries(partial(restore_commands, repo), progress)
            yield worker, repo


async def _count_issues(repo: RepoContext, progress: Progress) -> None:
    while True:
        await asyncio.sleep(0.5)
        listed, unread = await repo.read(lambda store: (store.issues.count(), store.issues.count_dirty()))
        is_listing = unread == listed
        progress.count(
            "Listing the issues" if is_listing else "Reading the issues",
            listed if is_listing else listed - unread,
            None if is_listing else listed,
        )


async def _work(worker: Standalone, progress: Progress, doing: str, reconciling: bool = True) -> None:
    most, told = 0, None

    def show(pending: int) -> None:
        nonlocal most, told
        most = max(most, pending)
        progress.count(doing, most - pending, most)
        if isinstance(wait := worker.trouble, Later) and wait is not told and wait.seconds > 5:
            told = wait
            progress.note(f"Waiting {wait.seconds:.0f} s for {wait}")

    await worker.work(math.inf, show, reconciling=reconciling)


async def _with_retries(work: Callable[[], Awaitable[T]], progress: Progress) -> T:
    """Run work as the queue runs a task: wait out limits, and retry what a retry can cure."""
    failures = 0
    while True:
        try:
            return await work()
        except Later as wait:
            if wait.seconds:
                progress.note(f"Waiting {wait.seconds:.0f} s for {wait}")
            await asyncio.sleep(wait.seconds)
        except Unavailable:
            failures += 1
            if failures >= ATTEMPTS:
                raise
            await asyncio.sleep(2 ** (failures - 1))


def _cache_file(settings: Settings, name: str) -> Path:
    home = Path(settings.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    host, name = URL(settings.api_url).host, name.lower()
    return home / "samehere" / f"{host}-{name.replace('/', '-')}-{digest(settings.api_url + name)[:6]}.db"


def _start_afresh(since: float, store: Store) -> None:
    """Have every failure matched again, since the issues may have changed since the last scan.

    What was really written stays known from its markers.
    """
    end_dry_run(store)
    store.jobs.update(silent=False)
    store.occurrences.detach(note="")
    store.failed_tests.mark_where()
    store.jobs.update(stale=0)
    store.jobs.mark_uncounted(jobs.c.finished_at >= since)


def _preview(repo: RepoContext, applied: bool, days: int, started: float, notes: list[str], store: Store) -> Preview:
    """Build the scan's result. Its flakes are the dashboard's, for a visitor who may read everything."""
    visit = Visit(
        operator=repo.services.operator,
        web_url=repo.services.settings.web_url,
        signed_in=True,
        query=Query(days=days),
        since=started - days * DAY,
        now=started,
        page_size=FLAKES_LISTED,
    )
    rows = flake_list(store.connection, visit, [repo.row]).flakes
    in_period = jobs.c.finished_at >= visit.since
    return Preview(
        repository=repo.row.name,
        days=days,
        applied=applied,
        jobs=store.jobs.count(in_period),
        failed_jobs=store.jobs.count(in_period, ~jobs.c.passed),
        flakes=rows,
        seeds={status.id: status.statistics.seeds for status in store.statuses.having(id=[row.id for row in rows])},
        actions=store.activity.since(started),
        notes=notes,
    )
