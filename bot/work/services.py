"""What all work in one process shares."""

import contextlib
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any

import aiohttp
from cachetools import TTLCache

from bot.ci.jenkins import Jenkins
from bot.config import OperatorConfig
from bot.facts import HOUR
from bot.matching.suggestions import Suggester
from bot.queue import queue_for
from bot.queue.interface import Queue
from bot.settings import Settings
from bot.store import operations
from bot.store.database import Database
from bot.telemetry import Metrics


@dataclass(frozen=True, kw_only=True)
class Services:
    settings: Settings
    operator: OperatorConfig
    database: Database
    queue: Queue
    session: aiohttp.ClientSession
    jenkins: Jenkins
    born_at: float
    """When the database was first used, to the second."""
    metrics: Metrics = field(default_factory=Metrics)
    origins: TTLCache[tuple[Any, ...], Any] = field(default_factory=lambda: TTLCache(1000, 60))
    suggesters: TTLCache[int, Suggester] = field(default_factory=lambda: TTLCache(16, 6 * HOUR))


@contextlib.asynccontextmanager
async def open_services(settings: Settings, operator: OperatorConfig) -> AsyncIterator[Services]:
    with contextlib.closing(Database(settings.database_url)) as database:
        await database.migrate()
        born_at = await database.write(lambda connection: operations.birth(connection, int(time.time())))
        queue = queue_for(database)
        async with queue.opened(), _session() as session:
            yield Services(
                settings=settings,
                operator=operator,
                database=database,
                queue=queue,
                session=session,
                jenkins=Jenkins(session, settings.environ),
                born_at=born_at,
            )


def _session() -> aiohttp.ClientSession:
    # Without a cookie jar, one server's session can never reach another request. The worker bounds the connections:
    # with a limit here, requests that hang would make all others wait.
    return aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar(), connector=aiohttp.TCPConnector(limit=0))
