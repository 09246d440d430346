from contextlib import AsyncExitStack, closing

import pytest

from bot.queue import queue_for
from bot.store.database import Database
from tests.harness.pace import hurry


@pytest.fixture
async def database(database_url, monkeypatch):
    hurry(monkeypatch)
    with closing(Database(database_url)) as database:
        await database.migrate()
        yield database


@pytest.fixture
async def queue(database):
    async with AsyncExitStack() as stack:
        queue = queue_for(database)
        await stack.enter_async_context(queue.opened())
        await stack.enter_async_context(queue.working())
        yield queue
