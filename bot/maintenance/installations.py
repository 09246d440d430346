"""What follows when an installation is suspended, resumed or removed, or loses a repository."""

import contextlib
import time
from collections.abc import AsyncIterator, Sequence
from functools import partial

import sqlalchemy as sa

from bot.github.client import Allowance
from bot.github.payloads import Delivery
from bot.queue.context import Services
from bot.queue.interface import Task
from bot.queue.worker import retry_stuck
from bot.store import operations
from bot.store.operations import InstallationState
from bot.store.repo_store import Store


async def installation_changed(services: Services, task: Task, delivery: Delivery) -> None:
    installation = task.installation
    if delivery.action == "deleted":
        await forget_installation(services, installation)
    elif delivery.action == "removed":
        removed = {repository.id for repository in delivery.repositories_removed}
        # One that was transferred may belong to another installation by now.
        repos = await services.database.read(operations.all_repos)
        moved = {repo.id for repo in repos if repo.installation != installation}
        await forget_repositories(services, sorted(removed - moved), task.created_at)
    elif delivery.action == "suspend":
        await services.database.write(partial(operations.set_installation, installation=installation, suspended=True))
    elif delivery.action in ("unsuspend", "new_permissions_accepted"):
        await resume(services, installation)


async def resume_unless_suspended(services: Services, installation: int) -> bool:
    """Ask GitHub whether a suspension is over, resume if so, and return the answer.

    The news of it may be late or lost.
    """
    assert services.app is not None
    if is_over := not await services.app.is_suspended(installation):
        await resume(services, installation)
    return is_over


async def resume(services: Services, installation: int) -> None:
    """Retry the work that was put aside while an installation was suspended, or lacked a permission."""
    database = services.database
    await database.write(partial(operations.set_installation, installation=installation, suspended=False))
    stuck = [entry for entry in await database.read(operations.stuck_work) if entry.installation == installation]
    await retry_stuck(database, services.queue, stuck)


@contextlib.asynccontextmanager
async def shared_pause(
    services: Services, installation: int, allowance: Allowance, state: InstallationState
) -> AsyncIterator[None]:
    """Take over the stored wait for a rate limit, and store a new one, for other processes and after a restart."""
    allowance.pause(state.paused_until)
    try:
        yield
    finally:
        if allowance.limit:
            services.metrics.rate_limit.labels(installation).set(allowance.remaining)
        if (until := allowance.paused_until) > max(state.paused_until, time.time()):
            share = partial(operations.pause, installation=installation, until=until)
            await services.database.write(share, operations.scope_of(installation))


async def forget_installation(services: Services, installation: int) -> None:
    repos = await services.database.read(operations.all_repos)
    await services.database.write(partial(operations.forget_installation, installation=installation))
    await forget_repositories(services, [repo.id for repo in repos if repo.installation == installation], time.time())


async def forget_repositories(services: Services, ids: Sequence[int], since: float) -> None:
    """Delete the data and the tasks of these repositories.

    Work that arrived after `since` stays queued, as the repository may have been added again.
    """
    for id in ids:
        await services.queue.discard(id, since)
        await services.database.write(partial(_forget, id), scope=id)
        services.suggesters.pop(id, None)
        services.trees.pop(id, None)
    await services.database.erase_traces()


def _forget(id: int, connection: sa.Connection) -> None:
    Store(connection, id).forget()
