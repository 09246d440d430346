"""Periodic work: deliveries that never arrived, changes that no webhook told of, and old records."""

import asyncio
import contextlib
import logging
import time
from functools import partial

from bot.errors import Refused
from bot.facts import DAY, HOUR
from bot.github.api import unless_gone
from bot.github.auth import GitHubApp
from bot.github.payloads import DeliveryAttempt
from bot.queue.interface import Task
from bot.store import operations
from bot.store.database import DatabaseUnavailable
from bot.work.index import catch_up
from bot.work.installations import forget_repositories, resume_unless_suspended
from bot.work.repository import WRITERS, Repository
from bot.work.services import Services

log = logging.getLogger(__name__)

UPKEEP_SECONDS = 300.0
AFTER_OUTAGE_SECONDS = 3.0
SWEEP_SECONDS = HOUR
REDELIVERY_WINDOW = 3 * DAY
# GitHub can list a delivery minutes after it was made.
LISTING_DELAY = 600.0
REPLAYED_AFTER_LOSS = HOUR
_CHECKED = "deliveries checked"


async def keep_up(services: Services, refused: asyncio.Event) -> None:
    """Queue the upkeep at start-up, periodically, and soon after a delivery had to be `refused`."""
    while True:
        refused.clear()
        try:
            await services.queue.put(
                [Task(kind=kind, lane=kind, key=kind, chore=True) for kind in ("redeliver", "upkeep")]
            )
        except DatabaseUnavailable:
            refused.set()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(refused.wait(), UPKEEP_SECONDS)
            await asyncio.sleep(AFTER_OUTAGE_SECONDS)


async def redeliver(services: Services, app: GitHubApp) -> None:
    """GitHub never repeats a failed delivery by itself."""
    started = time.time()
    checked = await services.database.read(lambda connection: operations.moment(connection, _CHECKED))
    since = max((checked or 0.0) - LISTING_DELAY, started - REDELIVERY_WINDOW)
    missed: dict[str, int] = {}
    arrived: set[str] = set()
    async for attempt in app.delivery_attempts():
        if attempt.delivered_at.timestamp() < since:
            break
        if _has_arrived(attempt) and not (checked is None and _may_be_lost(attempt, services.born_at)):
            arrived.add(attempt.guid)
        else:
            missed[attempt.guid] = attempt.id
    for guid, id in reversed(missed.items()):
        if guid not in arrived:
            try:
                await app.redeliver(id)
            except Refused as refusal:
                log.warning("delivery %s cannot be had again: %s", guid, refusal)
    await services.database.write(lambda connection: operations.set_moment(connection, _CHECKED, started))


def _has_arrived(attempt: DeliveryAttempt) -> bool:
    return 200 <= attempt.status_code < 300 or attempt.status_code in (400, 413)


def _may_be_lost(attempt: DeliveryAttempt, born_at: float) -> bool:
    """A result that an earlier database accepted and may not have finished with. Markers keep it from repeating."""
    is_result = attempt.event == "status" or (attempt.event, attempt.action) == ("check_run", "completed")
    return is_result and born_at - REPLAYED_AFTER_LOSS < attempt.delivered_at.timestamp() < born_at


async def upkeep(services: Services, app: GitHubApp) -> None:
    database = services.database
    suspended = await database.read(operations.suspended_installations)
    sweeps = [
        Task(
            kind="sweep",
            lane=f"{repo.id}:write",
            installation=repo.installation,
            repo=repo.id,
            key=f"{repo.id}:sweep",
            priority=WRITERS["sweep"],
            chore=True,
        )
        for repo in await database.read(operations.all_repos)
        if repo.swept_at < time.time() - SWEEP_SECONDS and repo.installation not in suspended
    ]
    if sweeps:
        await services.queue.put(sweeps)
    await database.write(partial(operations.prune_stuck, before=_horizon(services)))
    for installation in suspended:
        await resume_unless_suspended(services, app, installation)


async def sweep(repo: Repository, app: GitHubApp) -> None:
    services, now = repo.services, time.time()
    await repo.write(lambda store: store.prune(_horizon(services)))
    if repo.allowance.is_low:
        return
    described = await unless_gone(repo.api.describe())
    # A public repository can still be read after the App was taken off it.
    installation = described and await app.installation_on(described.full_name)
    if not (described and installation):
        await forget_repositories(services, [repo.facts.id], now)
        return
    await repo.describe_as(described)
    await repo.change(installation=installation)
    # A process knows what is left of the rate limit only once it has made a request.
    if repo.allowance.is_low:
        return
    if repo.facts.indexed:
        await catch_up(repo)
    await repo.change(lambda store: store.mark_config(), swept_at=now)
    if await repo.read(lambda store: store.reruns.waiting()):
        await repo.enqueue("reconcile")


def _horizon(services: Services) -> float:
    return time.time() - services.operator.retention.days * DAY
