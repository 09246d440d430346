"""Periodic work: changes that no webhook told of, and old records."""

import asyncio
import contextlib
import time
from functools import partial

import sqlalchemy as sa

from bot.config import merge
from bot.github.api import unless_gone
from bot.ingest.index import catch_up
from bot.maintenance.installations import forget_repositories, resume_unless_suspended
from bot.model.repos import Repo
from bot.model.times import DAY, HOUR
from bot.queue.context import RepoContext, Services
from bot.queue.interface import Task
from bot.queue.tasks import Redeliver, StartReruns, Sweep, Upkeep, task_of
from bot.reconcile.planning import work_due
from bot.reconcile.quarantines import quarantine_updates_due
from bot.store import operations
from bot.store.database import DatabaseUnavailable
from bot.store.repo_store import Store

UPKEEP_SECONDS = 300.0
AFTER_OUTAGE_SECONDS = 3.0
SWEEP_SECONDS = HOUR
# A repository whose CI has not run for a day is idle, and is swept only once a day.
IDLE_SECONDS = DAY
SWEEPS_STOP_AT = 0.3
"""The share of the rate limit below which a sweep makes no more requests."""


async def keep_up(services: Services, refused: asyncio.Event) -> None:
    """Queue the upkeep at start-up, periodically, and soon after a delivery had to be `refused`."""
    while True:
        refused.clear()
        try:
            await services.queue.put([task_of(work, at=time.time()) for work in (Redeliver(), Upkeep())])
        except DatabaseUnavailable:
            refused.set()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(refused.wait(), UPKEEP_SECONDS)
            await asyncio.sleep(AFTER_OUTAGE_SECONDS)


async def queue_marked_work(services: Services) -> None:
    """Queue the tasks that dirty rows call for.

    They have one already, except after an upgrade, or once a slow result has been waited for enough.
    """

    def tasks(connection: sa.Connection) -> list[Task]:
        due = ((repo, work_due(Store(connection, repo.id), even_if_stuck=True)) for repo in _served(connection))
        return [task_of(work, repo.installation, repo.id) for repo, its_work in due for work in its_work]

    if due := await services.database.read(tasks):
        await services.queue.put(due)


async def queue_quarantine_updates(services: Services) -> None:
    """Queue the updates that quarantines need at start-up.

    The gate then trusts an earlier version's lists without waiting for a sweep.
    """

    def tasks(connection: sa.Connection) -> list[Task]:
        return [
            task_of(work, repo.installation, repo.id)
            for repo in _served(connection)
            for work in quarantine_updates_due(
                merge(services.operator, *repo.layers_in_order), Store(connection, repo.id)
            )
        ]

    if due := await services.database.read(tasks):
        await services.queue.put(due)


def _served(connection: sa.Connection) -> list[Repo]:
    suspended = operations.suspended_installations(connection)
    return [repo for repo in operations.all_repos(connection) if repo.installation not in suspended]


async def upkeep(services: Services, work: Upkeep) -> None:
    database, now = services.database, time.time()

    def sweeps(connection: sa.Connection) -> list[Task]:
        due = [repo for repo in _served(connection) if repo.swept_at < now - SWEEP_SECONDS]
        due = [repo for repo in due if repo.swept_at < now - IDLE_SECONDS or not _is_idle(Store(connection, repo.id))]
        return [task_of(Sweep(), repo.installation, repo.id, at=now) for repo in due]

    if due := await database.read(sweeps):
        await services.queue.put(due)
    await queue_marked_work(services)
    await database.write(partial(operations.prune_stuck, before=retention_horizon(services)))
    for installation in await database.read(operations.suspended_installations):
        await resume_unless_suspended(services, installation)


def _is_idle(store: Store) -> bool:
    return store.jobs.latest_at() < time.time() - IDLE_SECONDS


async def sweep(repo: RepoContext, work: Sweep) -> None:
    """Prune old records, and take in the changes that no webhook told of. It takes three requests or more."""
    services, now = repo.services, time.time()
    assert services.app is not None
    await repo.write(lambda store: store.prune(retention_horizon(services)))
    if repo.allowance.is_below(SWEEPS_STOP_AT):
        return
    described = await unless_gone(repo.api.describe())
    # A public repository can still be read after the App was taken off it.
    installation = described and await services.app.installation_on(described.full_name)
    if not (described and installation):
        await forget_repositories(services, [repo.row.id], now)
        return
    await repo.describe_as(described)
    await repo.change(installation=installation)
    # A process knows what is left of the rate limit only once it has made a request.
    if repo.allowance.is_below(SWEEPS_STOP_AT):
        return
    if repo.row.indexed:
        await catch_up(repo, conditional=True)
    await repo.change(Store.mark_config, swept_at=now)
    await repo.enqueue(*await repo.read(partial(quarantine_updates_due, repo.config)))
    waiting = await repo.read(lambda store: store.reruns.waiting())
    await repo.enqueue(*(StartReruns(pull) for pull in {rerun.pull for rerun in waiting}))


def retention_horizon(services: Services) -> float:
    return time.time() - services.operator.retention.days * DAY
