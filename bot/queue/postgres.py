"""The queue for many processes, on Procrastinate's jobs, locks, heartbeats and notifications."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
import procrastinate
import sqlalchemy as sa
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.schema import SchemaManager

from bot.background import running
from bot.queue.interface import Claim, Depth, Queue, Task
from bot.store.database import SCHEMA_SCOPE, Database, DatabaseUnavailable

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 2.0
DEAD_AFTER_SECONDS = 12.0
# A process stops trusting its claims well before the others count it as dead.
LEASE_SECONDS = 8.0
# In Procrastinate a scheduled job holds up its lock. So a delayed task waits outside its lane, as an alarm.
ALARM = "alarm"

DEPTH = sa.text(
    "SELECT count(*), min((args ->> 'created_at')::float) FROM procrastinate_jobs"
    " WHERE queue_name = 'work' AND status IN ('todo', 'doing')"
)


class PostgresQueue(Queue):
    def __init__(self, database: Database) -> None:
        super().__init__()
        self._database = database
        connector = procrastinate.PsycopgConnector(
            conninfo=database.url, min_size=1, max_size=4, timeout=4, reconnect_timeout=4
        )
        self._app = procrastinate.App(connector=connector)
        self._jobs = self._app.job_manager
        self._worker: int | None = None
        self._lease_ends = 0.0
        self._claims: set[int] = set()

    @contextlib.asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        await self._database.write(_install_schema, SCHEMA_SCOPE)
        async with self._app.open_async():
            yield

    @contextlib.asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        await self._beat()
        try:
            async with running(self._keep_alive(), self._listen()):
                yield
        finally:
            with contextlib.suppress(ConnectorException):
                if self._worker is not None:
                    await self._jobs.unregister_worker(self._worker)

    async def put(self, tasks: Sequence[Task]) -> None:
        with _outages():
            if plain := [_job(task) for task in tasks if task.key is None]:
                await self._jobs.batch_defer_jobs_async(plain)
            for task in tasks:
                if task.key is not None:
                    with contextlib.suppress(AlreadyEnqueued):
                        await self._jobs.defer_job_async(_job(task))
        self.stirred.set()

    async def take(self) -> Claim | None:
        while (worker := self._worker) is not None and time.monotonic() < self._lease_ends:
            try:
                with _outages():
                    job = await self._jobs.fetch_job(None, worker)
            except DatabaseUnavailable:
                self._lease_ends = 0.0  # the job may be ours without our knowing; let it be taken over
                raise
            if job is None:
                break
            claim = _claim(job)
            if job.task_name != ALARM:
                if worker == self._worker:
                    self._claims.add(claim.id)
                return claim
            await self._requeue(claim)
        return None

    async def finish(self, claim: Claim, successor: Task | None = None) -> None:
        if claim.id in self._claims:
            await self._replace(claim, successor)
            self._claims.discard(claim.id)

    async def depth(self) -> Depth:
        return Depth(*await self._database.read(lambda connection: connection.execute(DEPTH).one()))

    def holds(self, claim: Claim) -> bool:
        return claim.id in self._claims and time.monotonic() < self._lease_ends

    async def _replace(self, claim: Claim, successor: Task | None) -> None:
        if successor:
            await self.put([successor])
        drop = sa.text("DELETE FROM procrastinate_jobs WHERE id = :id").bindparams(id=claim.id)
        await self._database.write(lambda connection: connection.execute(drop), scope=-claim.id)

    async def _requeue(self, claim: Claim) -> None:
        try:
            await self._replace(claim, msgspec.structs.replace(claim.task, due_at=0.0))
        except DatabaseUnavailable:
            self._lease_ends = 0.0
            raise

    async def _beat(self) -> None:
        started = time.monotonic()
        with _outages():
            if self._worker is not None and started < self._lease_ends:
                await self._jobs.update_heartbeat(self._worker)
                if time.monotonic() >= self._lease_ends:
                    return
            else:
                # The old identity falls silent, and its tasks are taken over like any dead process's.
                self._worker = None
                self._claims.clear()
                self._worker = await self._jobs.register_worker()
        self._lease_ends = started + LEASE_SECONDS

    async def _keep_alive(self) -> None:
        while True:
            try:
                await self._beat()
                with _outages():
                    await self._jobs.prune_stalled_workers(DEAD_AFTER_SECONDS)
                    for job in await self._jobs.get_stalled_jobs(seconds_since_heartbeat=DEAD_AFTER_SECONDS):
                        log.info("taking over the task of a process that stopped")
                        await self._requeue(_claim(job))
            except DatabaseUnavailable as error:
                log.warning("no heartbeat: %s", error)
            await asyncio.sleep(HEARTBEAT_SECONDS)

    async def _listen(self) -> None:
        async def stir(**notification: Any) -> None:
            self.stirred.set()

        while True:
            # Polling finds the same tasks a moment later, so losing this connection loses nothing.
            with contextlib.suppress(Exception):
                await self._jobs.listen_for_jobs(on_notification=stir)
            await asyncio.sleep(HEARTBEAT_SECONDS)


def _job(task: Task) -> Job:
    delayed = task.due_at > time.time()
    return Job(
        status=Status.TODO.value,
        queue="chores" if task.chore else "work",
        task_name=ALARM if delayed else task.kind,
        lock=None if delayed else task.lane,
        queueing_lock=None if delayed else task.key,
        priority=task.priority,
        scheduled_at=datetime.fromtimestamp(task.due_at, UTC) if delayed else None,
        task_kwargs=msgspec.to_builtins(task),
    )


def _claim(job: Job) -> Claim:
    assert job.id is not None
    return Claim(job.id, msgspec.convert(job.task_kwargs, Task))


def _install_schema(connection: sa.Connection) -> None:
    if connection.scalar(sa.text("SELECT to_regclass('procrastinate_jobs')")) is None:
        connection.exec_driver_sql(SchemaManager.get_schema().replace("%", "%%"))


@contextlib.contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except ConnectorException as error:
        raise DatabaseUnavailable(str(error.__cause__ or error).partition("\n")[0]) from error
