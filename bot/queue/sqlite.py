"""The queue for one process: a table of waiting tasks. Which of them are running is known only in memory."""

import asyncio
import contextlib
import sqlite3
import time
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

import msgspec
import sqlalchemy as sa

from bot.queue.interface import Claim, Depth, Queue, Task
from bot.store.database import Database, DatabaseError
from bot.store.tables import inbox

# Plain SQL, since this is on the path of every delivery.
INSERT = """
INSERT INTO inbox (lane, key, priority, chore, due_at, created_at, task) VALUES (?, ?, ?, ?, ?, ?, ?)
ON CONFLICT (key) WHERE key IS NOT NULL DO UPDATE SET due_at = min(due_at, excluded.due_at)
"""
# Hops through the index from lane to lane, so that a long backlog in a busy lane costs nothing.
NEXT = """
WITH RECURSIVE lanes(name) AS (
    SELECT min(lane) FROM inbox
    UNION ALL SELECT (SELECT min(lane) FROM inbox WHERE lane > name) FROM lanes WHERE name IS NOT NULL
)
SELECT inbox.id, key, task FROM lanes CROSS JOIN inbox ON inbox.id = (
    SELECT id FROM inbox WHERE lane = name AND due_at <= ? ORDER BY priority, id LIMIT 1
)
WHERE name NOT IN (SELECT value FROM json_each(?)) ORDER BY priority, inbox.id LIMIT 1
"""


class SqliteQueue(Queue):
    def __init__(self, database: Database, file: Path) -> None:
        super().__init__()
        self._database = database
        self._file = file
        self._busy_lanes: set[str] = set()

    def opened(self) -> contextlib.AbstractAsyncContextManager[None]:
        return contextlib.nullcontext()

    @contextlib.asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        with contextlib.closing(await asyncio.to_thread(_lock, self._file)):
            yield

    async def put(self, tasks: Sequence[Task]) -> None:
        rows = [_row(task) for task in tasks]
        await self._database.write(lambda connection: connection.exec_driver_sql(INSERT, rows))
        if any(task.lane not in self._busy_lanes for task in tasks):
            self.stirred.set()

    async def take(self) -> Claim | None:
        parameters = (time.time(), msgspec.json.encode(self._busy_lanes).decode())
        row = await self._database.read(lambda connection: connection.exec_driver_sql(NEXT, parameters).first())
        if row is None:
            return None
        if row.key is not None:
            # From here on, a task with the same key has to run again and must not merge with this one.
            release = inbox.update().where(inbox.c.id == row.id).values(key=None)
            await self._database.write(lambda connection: connection.execute(release))
        claim = Claim(row.id, msgspec.json.decode(row.task, type=Task))
        self._busy_lanes.add(claim.task.lane)
        return claim

    async def finish(self, claim: Claim, successor: Task | None = None) -> None:
        def replace(connection: sa.Connection) -> None:
            if successor:
                connection.exec_driver_sql(INSERT, _row(successor))
            connection.execute(inbox.delete().where(inbox.c.id == claim.id))

        await self._database.write(replace)
        self._busy_lanes.discard(claim.task.lane)

    async def depth(self) -> Depth:
        query = sa.select(sa.func.count(), sa.func.min(inbox.c.created_at)).where(~inbox.c.chore)
        return Depth(*await self._database.read(lambda connection: connection.execute(query).one()))


def _row(task: Task) -> tuple[object, ...]:
    # The priority is negated so that one ascending index gives the order.
    return task.lane, task.key, -task.priority, task.chore, task.due_at, task.created_at, msgspec.json.encode(task)


def _lock(file: Path) -> sqlite3.Connection:
    """SQLite's own lock on a side file: it works on every system and ends with the process."""
    lock = sqlite3.connect(f"{file}.lock", timeout=1, isolation_level=None, check_same_thread=False)
    try:
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        lock.close()
        raise DatabaseError(
            f"Another Same Here process is already using the SQLite file {file}. "
            "Stop it, or set DATABASE_URL to PostgreSQL to run several."
        ) from error
    return lock
