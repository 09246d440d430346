"""Transactions, run on threads of their own so that the event loop never waits for a disk."""

import asyncio
import contextlib
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from bot.errors import Unavailable

T = TypeVar("T")

READERS = 3
POSTGRES_WRITERS = 4
SCHEMA_SCOPE = -(2**62)


class DatabaseError(Exception):
    """The database cannot be used at all. The message names the cause and the cure."""


class DatabaseUnavailable(Unavailable):
    """The disk is full, or the server is out of reach."""


class Database:
    def __init__(self, url: str) -> None:
        self.url = url
        address = sa.make_url(url)
        self.file = Path(address.database or "") if address.get_backend_name() == "sqlite" else None
        self.engine = _sqlite_engine(self.file) if self.file else _postgres_engine(address)
        self._readers = ThreadPoolExecutor(READERS, "database-read")
        # SQLite takes one writer at a time, and waiting in line here is cheaper than its sleep-and-retry.
        self._writers = ThreadPoolExecutor(1 if self.file else POSTGRES_WRITERS, "database-write")

    async def read(self, work: Callable[[sa.Connection], T]) -> T:
        def run() -> T:
            with _outages(), self.engine.connect() as connection:
                return work(connection)

        return await asyncio.get_running_loop().run_in_executor(self._readers, run)

    async def write(self, work: Callable[[sa.Connection], T], scope: int = 0) -> T:
        """Run `work` in one durable transaction. Those of one scope take turns, across processes too."""

        def run() -> T:
            with _outages(), self.engine.begin() as connection:
                if self.file:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                else:
                    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.cast(scope, sa.BigInteger))))
                return work(connection)

        return await asyncio.get_running_loop().run_in_executor(self._writers, run)

    async def migrate(self) -> None:
        try:
            await self.write(_upgrade, SCHEMA_SCOPE)
        except CommandError as error:
            raise DatabaseError(f"DATABASE_URL: a newer Same Here wrote this database ({error}); upgrade.") from error
        except (DatabaseUnavailable, sa.exc.DatabaseError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise DatabaseError(f"DATABASE_URL: cannot open the database ({cause}); check that address.") from error

    def close(self) -> None:
        self._readers.shutdown()
        self._writers.shutdown()
        self.engine.dispose()


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "bot.store:migrations")
    return config


def _upgrade(connection: sa.Connection) -> None:
    command.upgrade(alembic_config(connection), "head")


@contextlib.contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except (sa.exc.OperationalError, sa.exc.InterfaceError) as error:
        raise DatabaseUnavailable(str(error.orig).partition("\n")[0]) from error


def _sqlite_engine(file: Path) -> sa.Engine:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(mode=0o600)
    except OSError as error:
        raise DatabaseError(f"DATABASE_URL: cannot write {file} ({error.strerror}); choose another place.") from error

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(file, timeout=5, isolation_level=None, check_same_thread=False)
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        return connection

    return sa.create_engine(f"sqlite:///{file}", creator=connect, hide_parameters=True)


def _postgres_engine(address: sa.URL) -> sa.Engine:
    try:
        return sa.create_engine(
            address.set(drivername="postgresql+psycopg"),
            pool_size=READERS + POSTGRES_WRITERS,
            pool_pre_ping=True,
            hide_parameters=True,
            connect_args={"connect_timeout": 4, "tcp_user_timeout": 8000},
        )
    except ImportError as error:
        raise DatabaseError(
            "DATABASE_URL: PostgreSQL needs the `postgres` extra; pip install '.[postgres]'."
        ) from error
