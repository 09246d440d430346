"""Transactions, run on threads of their own so that the event loop never waits for a disk."""

import asyncio
import contextlib
import re
import sqlite3
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError

from bot.runtime.errors import Unavailable

T = TypeVar("T")

SQLITE = "sqlite:///"
READERS = 3
POSTGRES_WRITERS = 4
SCHEMA_SCOPE = -(2**62)
LOCK_SECONDS = 1.0
SQLITE_SYNCHRONOUS = "FULL"
"""SQLite's safest setting, since an accepted delivery must outlast a power cut."""
POSTGRES_TIMEOUTS = {"connect_timeout": 4, "tcp_user_timeout": 8000, "keepalives_idle": 5}


class DatabaseError(Exception):
    """The database cannot be used at all. The message names the cause and the cure."""


class DatabaseUnavailable(Unavailable):
    """The disk is full, or the server is out of reach."""


class Database:
    def __init__(self, url: str, called: str = "DATABASE_URL") -> None:
        self.url, self._called = url, called
        self.file = _file_of(url)
        self.engine = _sqlite_engine(self.file) if self.file else _postgres_engine(url, called)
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
            await self.write(self._upgrade, SCHEMA_SCOPE)
        except CommandError as error:
            raise DatabaseError(f"{self._called}: a newer Same Here wrote this database ({error}); upgrade.") from error
        except (DatabaseUnavailable, sa.exc.DatabaseError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise DatabaseError(f"{self._called}: cannot open the database ({cause}); check that address.") from error

    def _upgrade(self, connection: sa.Connection) -> None:
        config = alembic_config(connection)
        current = MigrationContext.configure(connection).get_current_revision()
        if current != ScriptDirectory.from_config(config).get_current_head():
            with self.sole_use():  # never under the feet of an older server
                command.upgrade(config, "head")

    @contextlib.contextmanager
    def sole_use(self) -> Iterator[None]:
        """Keeps other servers off a SQLite file, by a lock on a side file that ends with the process."""
        if not self.file:
            yield
            return
        with contextlib.closing(sqlite3.connect(f"{self.file.resolve()}.lock", timeout=LOCK_SECONDS)) as lock:
            try:
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                raise DatabaseError(
                    f"Another Same Here process is already using the SQLite file {self.file}. "
                    "Stop it, or set DATABASE_URL to PostgreSQL to run several."
                ) from error
            yield

    async def erase_traces(self) -> None:
        """Empty SQLite's journal, which keeps old versions of deleted rows."""
        if self.file:
            await self.read(lambda connection: connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all())

    def close(self) -> None:
        self._readers.shutdown()
        self._writers.shutdown()
        self.engine.dispose()


@contextlib.asynccontextmanager
async def existing_database(url: str) -> AsyncIterator[Database]:
    """Open the database, and refuse to create one.

    An operator's command would otherwise answer from a new, empty file when run in the wrong folder.
    """
    if (file := _file_of(url)) and not file.exists():
        raise DatabaseError(f"There is no database at {file}. Run this in the server's folder, or set DATABASE_URL.")
    with contextlib.closing(Database(url)) as database:
        await database.migrate()
        yield database


def _file_of(url: str) -> Path | None:
    return Path(url.removeprefix(SQLITE)) if url.startswith(SQLITE) else None


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "bot.store:migrations")
    return config


@contextlib.contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    # An internal error is what PostgreSQL answers once a failover has made it read-only.
    except (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.InternalError) as error:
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
        connection.execute(f"PRAGMA synchronous = {SQLITE_SYNCHRONOUS}")
        connection.execute("PRAGMA secure_delete = ON")
        return connection

    return sa.create_engine(sa.URL.create("sqlite", database=str(file)), creator=connect, hide_parameters=True)


def _postgres_engine(url: str, called: str) -> sa.Engine:
    try:
        import procrastinate  # noqa: F401
        import psycopg
    except ImportError as error:
        raise DatabaseError(f"{called}: PostgreSQL needs the `postgres` extra; pip install '.[postgres]'.") from error
    try:
        options = psycopg.conninfo.conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        options = {}
    # The driver's own message would quote a part of such a password.
    if not options or "@" in str(options.get("host")) or not re.fullmatch(r"[\d,]*", str(options.get("port", ""))):
        raise DatabaseError(f"{called} is not a valid address. Percent-encode any @, / or % in its password.")
    return sa.create_engine(
        "postgresql+psycopg://",
        connect_args=POSTGRES_TIMEOUTS | options,
        pool_size=READERS + POSTGRES_WRITERS,
        max_overflow=0,
        pool_pre_ping=True,
        hide_parameters=True,
    )
