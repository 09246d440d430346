"""Takes tasks, runs them side by side, and decides what becomes of those that fail."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import partial

import msgspec

from bot.failures import redact
from bot.model.fingerprints import digest
from bot.queue.interface import Queue, TakenTask, Task
from bot.runtime.background import cancel, running
from bot.runtime.errors import Later, Refused, Unavailable
from bot.runtime.telemetry import Metrics, current_delivery
from bot.store import operations
from bot.store.database import Database, DatabaseUnavailable

log = logging.getLogger(__name__)

# A task that has run for long is waiting for a server, and gives up its place: hung requests hold up nobody else.
CONCURRENCY = 24
SLOW_SECONDS = 2.0
MOST_RUNNING = 400
POLL_SECONDS = 0.25
GRACE_SECONDS = 8.0
FIRST_DELAY = 1.0
LONGEST_DELAY = 600.0
# About four hours of retries, for GitHub's bad days. A bug gets few, as it will not go away.
ATTEMPTS_WHEN_UNAVAILABLE = 32
ATTEMPTS_WHEN_UNEXPECTED = 3
ERROR_KEPT = 500


def next_attempt(task: Task, error: Exception, now: float, attempts: int = ATTEMPTS_WHEN_UNAVAILABLE) -> Task | None:
    """The task to queue after this failure, or None if it is time to put it aside."""
    if isinstance(error, Later):
        return msgspec.structs.replace(task, due_at=now + error.seconds)
    allowed = attempts if isinstance(error, Unavailable) else ATTEMPTS_WHEN_UNEXPECTED
    if isinstance(error, Refused) or task.attempt + 1 >= allowed:
        return None
    backoff = min(FIRST_DELAY * 2**task.attempt, LONGEST_DELAY)
    delay = max(backoff, error.wait) if isinstance(error, Unavailable) else backoff
    return msgspec.structs.replace(task, attempt=task.attempt + 1, due_at=now + delay)


async def retry_stuck(database: Database, queue: Queue, work: Sequence[operations.Stuck]) -> None:
    if work:
        now = time.time()
        tasks = [msgspec.json.decode(entry.task, type=Task) for entry in work]
        await queue.put([msgspec.structs.replace(task, attempt=0, due_at=0.0, created_at=now) for task in tasks])
        # One that has failed again meanwhile is a newer row, and stays.
        await database.write(lambda connection: operations.drop_stuck(connection, work))


def _outcome(error: Exception | None, successor: Task | None) -> str:
    if error is None:
        return "done"
    if isinstance(error, Later):
        return "waiting"
    return "retry" if successor else "stuck"


def _stuck_id(task: Task) -> str:
    return digest(f"{task.kind} {task.repo} {task.payload}")[:12]


def _stuck(task: Task, error: Exception, now: float) -> operations.Stuck:
    return operations.Stuck(
        id=_stuck_id(task),
        installation=task.installation,
        repo=task.repo,
        kind=task.kind,
        task=msgspec.json.encode(task).decode(),
        error=redact(f"{type(error).__name__}: {error}".encode(errors="replace").decode())[:ERROR_KEPT],
        at=now,
    )


class Worker:
    def __init__(
        self,
        queue: Queue,
        database: Database,
        metrics: Metrics,
        handle: Callable[[TakenTask], Awaitable[None]],
        attempts: int | None = None,
    ) -> None:
        self._attempts = attempts or ATTEMPTS_WHEN_UNAVAILABLE
        self._taking = asyncio.Lock()
        self._queue = queue
        self._database = database
        self._metrics = metrics
        self._handle = handle
        self._running: dict[asyncio.Task[None], tuple[TakenTask, float]] = {}

    @contextlib.asynccontextmanager
    async def working(self, grace: float | None = None) -> AsyncIterator[None]:
        """Run tasks while the block lasts.

        On leaving, running tasks get a short grace. Those cut off stay queued for the next start.
        """
        try:
            async with running(self._take_tasks()):
                yield
        finally:
            if self._running:
                _, unfinished = await asyncio.wait(self._running, timeout=grace or GRACE_SECONDS)
                await cancel(unfinished)

    async def is_idle_until(self, moment: float) -> bool:
        """Whether no task is running, and none that is pending is due by then."""
        async with self._taking:
            if self._running:
                return False
            due = await self._queue.next_due()
            return due is None or due > moment

    async def _take_tasks(self) -> None:
        while True:
            self._queue.work_available.clear()
            self._stop_lost_tasks()
            try:
                async with self._taking:
                    while self._has_room() and (taken := await self._queue.take()):
                        task = asyncio.create_task(self._run(taken))
                        self._running[task] = taken, time.monotonic()
                        task.add_done_callback(self._ended)
            except Exception as error:
                log.warning("cannot take work: %s", error)
                await asyncio.sleep(FIRST_DELAY)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._queue.work_available.wait()

    def _stop_lost_tasks(self) -> None:
        for task, (taken, _) in self._running.items():
            if not self._queue.holds(taken):
                task.cancel()

    def _has_room(self) -> bool:
        lately = time.monotonic() - SLOW_SECONDS
        fresh = sum(started > lately for _, started in self._running.values())
        return fresh < CONCURRENCY and len(self._running) < MOST_RUNNING

    def _ended(self, task: asyncio.Task[None]) -> None:
        del self._running[task]
        self._queue.work_available.set()

    async def _run(self, taken: TakenTask) -> None:
        current_delivery.set(taken.task.delivery)
        error = None
        try:
            await self._handle(taken)
        except Exception as raised:
            error = raised
        while True:
            try:
                return await self._conclude(taken, error)
            except DatabaseUnavailable as outage:
                log.warning("cannot record the end of a task: %s", outage)
                await asyncio.sleep(FIRST_DELAY)

    async def _conclude(self, taken: TakenTask, error: Exception | None) -> None:
        task, now = taken.task, time.time()
        successor = next_attempt(task, error, now, self._attempts) if error else None
        # A chore of the App's own comes again by itself.
        if error and not successor and (task.payload or not task.chore):
            await self._put_aside(taken, _stuck(task, error, now))
        else:
            if task.key and not error:
                await self._drop_stuck_twin(task)
            await self._queue.finish(taken, successor)
        self._report(task, error, _outcome(error, successor))

    async def _drop_stuck_twin(self, task: Task) -> None:
        """Forget stuck work with the same key as a task that has succeeded, and so has done that work."""
        if earlier := await self._database.read(partial(operations.stuck_by_id, id=_stuck_id(task))):
            await self._database.write(partial(operations.drop_stuck, work=earlier))

    def _report(self, task: Task, error: Exception | None, outcome: str) -> None:
        self._metrics.tasks.labels(task.kind, outcome).inc()
        expected = isinstance(error, Later | Refused | Unavailable | None)
        log.log(
            logging.INFO if outcome in ("done", "waiting") else logging.WARNING,
            f"{outcome}: {error}" if error else outcome,
            exc_info=None if expected else error,
            extra={"fields": {"task": task.kind, "repository": task.repo, "attempt": task.attempt + 1}},
        )

    async def _put_aside(self, taken: TakenTask, stuck: operations.Stuck) -> None:
        await self._database.write(partial(operations.put_aside, work=stuck))
        if not await self._queue.finish(taken):
            # Its repository's data has been deleted meanwhile.
            await self._database.write(partial(operations.drop_stuck, work=[stuck]))
