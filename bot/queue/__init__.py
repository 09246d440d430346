"""Durable work behind one narrow interface: an inbox table on SQLite, Procrastinate on PostgreSQL."""

from bot.queue.interface import Queue
from bot.queue.sqlite import SqliteQueue
from bot.store.database import Database


def queue_for(database: Database) -> Queue:
    if database.file:
        return SqliteQueue(database)
    from bot.queue.postgres import PostgresQueue  # needs the `postgres` extra

    return PostgresQueue(database)
