"""An installation's own life: suspended, resumed, narrowed, removed."""

from collections.abc import Iterable

import sqlalchemy as sa

from bot.github.payloads import Delivery
from bot.queue.worker import retry_stuck
from bot.store import operations
from bot.store.repository import Store
from bot.work.services import Services

EVENTS = ("installation", "installation_repositories")


async def installation_changed(services: Services, installation: int, delivery: Delivery) -> None:
    await forget_repositories(services, [each.id for each in delivery.repositories_removed])
    if delivery.action == "deleted":
        await forget_installation(services, installation)
    elif delivery.action == "suspend":
        await services.database.write(
            lambda connection: operations.set_standing(connection, installation, suspended=True)
        )
    elif delivery.action in ("unsuspend", "new_permissions_accepted"):
        await resume(services, installation)


async def resume(services: Services, installation: int) -> None:
    """Its work was put aside while it was suspended, or lacked a permission."""
    database = services.database
    await database.write(lambda connection: operations.set_standing(connection, installation, suspended=False))
    stuck = [each for each in await database.read(operations.stuck_work) if each.installation == installation]
    await retry_stuck(database, services.queue, stuck)


async def forget_installation(services: Services, installation: int) -> None:
    repos = await services.database.read(operations.all_repos)
    await forget_repositories(services, [repo.id for repo in repos if repo.installation == installation])
    await services.database.write(lambda connection: operations.forget_installation(connection, installation))


async def forget_repositories(services: Services, ids: Iterable[int]) -> None:
    for id in ids:

        def forget(connection: sa.Connection, id: int = id) -> None:
            Store(connection, id).forget()

        await services.database.write(forget, scope=id)
        services.suggesters.pop(id, None)
