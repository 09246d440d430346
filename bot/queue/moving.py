"""From SQLite to PostgreSQL: every table, and the work that waits."""

import contextlib
from functools import partial

import msgspec
import sqlalchemy as sa

from bot.queue import queue_for
from bot.queue.interface import Task
from bot.store.database import SCHEMA_SCOPE, Database, DatabaseError, existing_database
from bot.store.tables import inbox, metadata

BATCH = 500
TABLES = [table for table in metadata.sorted_tables if table is not inbox]


async def move(sqlite_url: str, postgres_url: str) -> tuple[int, int]:
    """Copy a SQLite database and its queue to PostgreSQL.

    Returns the numbers of rows and of tasks. It is one transaction, and the source stays as it was.
    """
    async with existing_database(sqlite_url) as source:
        with source.sole_use(), contextlib.closing(Database(postgres_url, called="URL")) as target:
            await target.migrate()
            async with queue_for(target).opened():
                return await target.write(partial(_copy, source.engine), SCHEMA_SCOPE)


def _copy(engine: sa.Engine, target: sa.Connection) -> tuple[int, int]:
    from bot.queue.postgres import insert_tasks  # needs the `postgres` extra

    if any(target.execute(table.select().limit(1)).first() for table in TABLES):
        raise DatabaseError("URL: a server has already used that database. Create an empty one.")
    rows = tasks = 0
    with engine.connect() as source:
        for table in TABLES:
            for batch in source.execute(table.select()).mappings().partitions(BATCH):
                target.execute(table.insert(), [dict(row) for row in batch])
                rows += len(batch)
        for waiting in source.execute(inbox.select().order_by(inbox.c.id)).partitions(BATCH):
            insert_tasks(target, [_task_of_row(row.task, row.key, row.due_at) for row in waiting])
            tasks += len(waiting)
    return rows, tasks


def _task_of_row(stored: bytes, key: str | None, due_at: float) -> Task:
    """A stored task with its row's key and due time.

    A task gives up its key when it is taken, and version 1.0 moved due times in the row alone.
    """
    return msgspec.structs.replace(msgspec.json.decode(stored, type=Task), key=key, due_at=due_at)
