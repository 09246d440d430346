"""The queue for many processes, on Procrastinate's jobs, locks, heartbeats and notifications."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, LiteralString, cast

import msgspec
import procrastinate
import sqlalchemy as sa
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException, UniqueViolation
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager
from procrastinate.schema import SchemaManager

from bot.queue import job_queries
from bot.queue.interface import Depth, Queue, TakenTask, Task
from bot.runtime.background import running
from bot.store.database import POSTGRES_TIMEOUTS, SCHEMA_SCOPE, Database, DatabaseUnavailable

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 2.0
DEAD_AFTER_SECONDS = 12.0
# A process stops trusting its claims well before the others count it as dead.
LEASE_SECONDS = 8.0
CONNECTION_SECONDS = 4.0
SLOW_FETCH_SECONDS = 0.5

DUE, DELAYED = "due", "delayed"


class PostgresQueue(Queue):
    def __init__(self, database: Database) -> None:
        super().__init__()
        self._database = database
        self._connector = procrastinate.PsycopgConnector(
            conninfo=database.url,
            kwargs=POSTGRES_TIMEOUTS,
            min_size=1,
            max_size=4,
            timeout=CONNECTION_SECONDS,
            reconnect_timeout=CONNECTION_SECONDS,
        )
        self._app = procrastinate.App(connector=self._connector)
        self._jobs = self._app.job_manager
        self._worker: int | None = None
        self._lease_ends = 0.0
        self._taken: set[TakenTask] = set()

    @contextlib.asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        await self._database.write(_install_schema, SCHEMA_SCOPE)
        with _outages():
            await self._app.open_async()
        try:
            yield
        finally:
            await self._app.close_async()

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
        # One key that is taken would refuse a whole batch.
        batches = [tasks] if all(task.key is None for task in tasks) else [[task] for task in tasks]
        for batch in batches:
            with _outages(), contextlib.suppress(AlreadyEnqueued):
                await self._jobs.batch_defer_jobs_async([_job(task) for task in batch])
        self.work_available.set()

    async def take(self) -> TakenTask | None:
        await self._execute(job_queries.PROMOTE, now=_moment(time.time()))
        if (worker := self._worker) is None or time.monotonic() >= self._lease_ends:
            return None
        try:
            job = await self._fetch(worker)
        except UniqueViolation:
            return None  # another process entered that lane at the same moment
        except ConnectorException as error:
            self._lease_ends = 0.0  # the job may be ours without our knowing; let it be taken over
            raise _outage(error) from error
        if job is None or job.id is None or worker != self._worker:
            return None
        self._taken.add(taken := TakenTask(job.id, msgspec.convert(job.task_kwargs, Task)))
        return taken

    async def _fetch(self, worker: int) -> Job | None:
        started = time.monotonic()
        job = await self._jobs.fetch_job([DUE], worker)
        if time.monotonic() - started > SLOW_FETCH_SECONDS:
            await self._connector.execute_query_async(job_queries.RENEW_STATISTICS)
        return job

    async def finish(self, taken: TakenTask, successor: Task | None = None) -> bool:
        if taken not in self._taken:
            return False
        worker = self._worker
        with _outages():
            if successor and list(await self._jobs.list_jobs_async(id=taken.id, worker_id=worker)):
                await self._put_in_place_of_twin(successor)
        deleted = await self._select(job_queries.FINISH, id=taken.id, worker=worker)
        self._taken.discard(taken)
        return bool(deleted)

    async def _put_in_place_of_twin(self, successor: Task) -> None:
        """Queue a successor, replacing any waiting task with its key.

        If the process dies halfway, the task that it had not finished yet runs again, and stands in for both.
        """
        while True:
            try:
                await self._jobs.defer_job_async(_job(successor))
                return self.work_available.set()
            except AlreadyEnqueued:
                for twin in await self._jobs.list_jobs_async(queueing_lock=successor.key, status=Status.TODO.value):
                    await self._jobs.cancel_job_by_id_async(cast(int, twin.id), delete_job=True)

    async def depth(self) -> Depth:
        (row,) = await self._select(job_queries.DEPTH)
        return Depth(**row)

    async def next_due(self) -> float | None:
        (row,) = await self._select(job_queries.NEXT_DUE, now=time.time())
        return cast(float | None, row["due_at"])

    async def discard(self, repo: int, before: float) -> None:
        await self._execute(job_queries.DISCARD, repo=str(repo), before=before)

    def holds(self, taken: TakenTask) -> bool:
        return taken in self._taken and time.monotonic() < self._lease_ends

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
                self._taken.clear()
                self._worker = await self._jobs.register_worker()
        self._lease_ends = started + LEASE_SECONDS

    async def _keep_alive(self) -> None:
        while True:
            try:
                await self._beat()
                with _outages():
                    await self._jobs.prune_stalled_workers(DEAD_AFTER_SECONDS)
                if orphans := await self._select(job_queries.TAKE_OVER):
                    log.info("took over %s tasks of a process that stopped", len(orphans))
                    self.work_available.set()
            except DatabaseUnavailable as error:
                log.warning("no heartbeat: %s", error)
            await asyncio.sleep(HEARTBEAT_SECONDS)

    async def _listen(self) -> None:
        async def wake(**notification: Any) -> None:
            self.work_available.set()

        while True:
            # Polling finds the same tasks a moment later, so losing this connection loses nothing.
            with contextlib.suppress(Exception):
                await self._jobs.listen_for_jobs(on_notification=wake, queues=[DUE])
            await asyncio.sleep(HEARTBEAT_SECONDS)

    async def _execute(self, statement: LiteralString, **values: object) -> None:
        with _outages():
            await self._connector.execute_query_async(statement, **values)

    async def _select(self, statement: LiteralString, **values: object) -> list[dict[str, Any]]:
        with _outages():
            return list(await self._connector.execute_query_all_async(statement, **values))


def insert_tasks(connection: sa.Connection, tasks: Sequence[Task]) -> None:
    """Like `put`, but within the caller's transaction, and for tasks whose keys are known to be free."""
    jobs = JobManager(procrastinate.SyncPsycopgConnector())
    with _outages():
        jobs.batch_defer_jobs([_job(task) for task in tasks], connection=connection.connection.driver_connection)


def _job(task: Task) -> Job:
    delayed = task.due_at > time.time()
    return Job(
        queue=DELAYED if delayed else DUE,
        task_name=task.kind,
        lock=None if delayed else task.lane,
        queueing_lock=task.key,
        priority=task.priority,
        scheduled_at=_moment(task.due_at) if delayed else None,
        task_kwargs=msgspec.to_builtins(task),
    )


def _moment(at: float) -> datetime:
    return datetime.fromtimestamp(at, UTC)


def _install_schema(connection: sa.Connection) -> None:
    if connection.scalar(sa.text(job_queries.FIND_TABLE)) is None:
        connection.exec_driver_sql(SchemaManager.get_schema().replace("%", "%%"))
        connection.exec_driver_sql(job_queries.CREATE_LANE_INDEX)


def _outage(error: ConnectorException) -> DatabaseUnavailable:
    return DatabaseUnavailable(str(error.__cause__ or error).partition("\n")[0])


@contextlib.contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except ConnectorException as error:
        raise _outage(error) from error
