"""The queue for one process: a table of waiting tasks. Which of them are running is known only in memory."""

import contextlib
import time
from collections.abc import AsyncIterator, Iterable, Sequence

import msgspec
import sqlalchemy as sa

from bot.queue.interface import Depth, Queue, TakenTask, Task
from bot.store.database import Database
from bot.store.tables import inbox

# Plain SQL with many rows a statement: this is on the path of every delivery, and each statement waits for the GIL.
INSERT = """
INSERT INTO inbox (lane, key, priority, chore, due_at, created_at, task) VALUES {rows}
ON CONFLICT (key) WHERE key IS NOT NULL DO NOTHING
"""
ROWS_PER_INSERT = 128
RELEASE_KEY = "UPDATE inbox SET key = NULL WHERE id = ?"
DELETE = "DELETE FROM inbox WHERE id = ? AND created_at = ?"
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
    def __init__(self, database: Database) -> None:
        super().__init__()
        self._database = database
        self._running: dict[str, TakenTask] = {}  # by lane

    def opened(self) -> contextlib.AbstractAsyncContextManager[None]:
        return contextlib.nullcontext()

    @contextlib.asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        with self._database.sole_use():
            yield

    async def put(self, tasks: Sequence[Task]) -> None:
        await self._database.write(lambda connection: _insert(connection, tasks))
        if any(task.lane not in self._running for task in tasks):
            self.work_available.set()

    async def take(self) -> TakenTask | None:
        parameters = (time.time(), msgspec.json.encode(list(self._running)).decode())
        row = await self._database.read(lambda connection: connection.exec_driver_sql(NEXT, parameters).first())
        if row is None:
            return None
        if row.key is not None:
            # From here on, a task with the same key has to run again and must not be dropped.
            await self._database.write(lambda connection: connection.exec_driver_sql(RELEASE_KEY, (row.id,)))
        taken = TakenTask(row.id, msgspec.json.decode(row.task, type=Task))
        self._running[taken.task.lane] = taken
        return taken

    async def finish(self, taken: TakenTask, successor: Task | None = None) -> bool:
        def replace(connection: sa.Connection) -> bool:
            # The successor comes first, so that it does not inherit the id and pass for the running task.
            if successor and connection.scalar(sa.select(sa.exists().where(_is_row_of([taken])))):
                if successor.key is not None:
                    connection.execute(inbox.delete().where(inbox.c.key == successor.key))
                _insert(connection, [successor])
            return connection.exec_driver_sql(DELETE, (taken.id, taken.task.created_at)).rowcount > 0

        was_queued = await self._database.write(replace)
        self._running.pop(taken.task.lane, None)
        return was_queued

    async def depth(self) -> Depth:
        query = sa.select(sa.func.count(), sa.func.min(inbox.c.created_at)).where(~inbox.c.chore)
        return Depth(*await self._database.read(lambda connection: connection.execute(query).one()))

    async def next_due(self) -> float | None:
        counts = ~_is_row_of(self._running.values()) & (~inbox.c.chore | (inbox.c.due_at <= time.time()))
        query = sa.select(sa.func.min(inbox.c.due_at)).where(counts)
        due_at: float | None = await self._database.read(lambda connection: connection.scalar(query))
        return due_at

    async def discard(self, repo: int, before: float) -> None:
        its_own = sa.func.json_extract(sa.cast(inbox.c.task, sa.Text), "$.repo") == repo
        statement = inbox.delete().where(its_own, inbox.c.created_at < before)
        await self._database.write(lambda connection: connection.execute(statement))


def _is_row_of(claims: Iterable[TakenTask]) -> sa.ColumnElement[bool]:
    """The condition for the rows of these tasks.

    The id alone is not enough: that of a discarded task may have been given to another.
    """
    return sa.tuple_(inbox.c.id, inbox.c.created_at).in_([(taken.id, taken.task.created_at) for taken in claims])


def _insert(connection: sa.Connection, tasks: Sequence[Task]) -> None:
    for start in range(0, len(tasks), ROWS_PER_INSERT):
        some = tasks[start : start + ROWS_PER_INSERT]
        statement = INSERT.format(rows=", ".join(["(?, ?, ?, ?, ?, ?, ?)"] * len(some)))
        connection.exec_driver_sql(statement, tuple(value for task in some for value in _row(task)))


def _row(task: Task) -> tuple[object, ...]:
    # The priority is negated so that one ascending index gives the order.
    return task.lane, task.key, -task.priority, task.chore, task.due_at, task.created_at, msgspec.json.encode(task)
