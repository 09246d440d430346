"""Takes tasks, runs them side by side, and decides what becomes of those that fail."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence

import msgspec

from bot.background import running
from bot.errors import Later, Refused, Unavailable
from bot.facts import digest
from bot.failures import redact
from bot.queue.interface import Claim, Queue, Task
from bot.store import operations
from bot.store.database import Database, DatabaseUnavailable
from bot.telemetry import Metrics, current_delivery

log = logging.getLogger(__name__)

CONCURRENCY = 32
POLL_SECONDS = 0.25
GRACE_SECONDS = 8.0
LONGEST_DELAY = 600.0
# About four hours of retries, for GitHub's bad days. A bug gets few, as it will not go away.
ATTEMPTS_WHEN_UNAVAILABLE = 32
ATTEMPTS_WHEN_UNEXPECTED = 3


def next_attempt(task: Task, error: Exception, now: float) -> Task | None:
    """The task to queue after this failure, or None if it is time to put it aside."""
    if isinstance(error, Later):
        return msgspec.structs.replace(task, due_at=now + error.seconds)
    allowed = ATTEMPTS_WHEN_UNAVAILABLE if isinstance(error, Unavailable) else ATTEMPTS_WHEN_UNEXPECTED
    if isinstance(error, Refused) or task.attempt + 1 >= allowed:
        return None
    return msgspec.structs.replace(task, attempt=task.attempt + 1, due_at=now + min(2.0**task.attempt, LONGEST_DELAY))


async def retry_stuck(database: Database, queue: Queue, work: Sequence[operations.Stuck]) -> None:
    if work:
        tasks = [msgspec.json.decode(each.task, type=Task) for each in work]
        await queue.put([msgspec.structs.replace(task, attempt=0, due_at=0.0) for task in tasks])
        # One that has failed again meanwhile is a newer row, and stays.
        await database.write(lambda connection: operations.drop_stuck(connection, work))


class Worker:
    def __init__(
        self, queue: Queue, database: Database, metrics: Metrics, handle: Callable[[Claim], Awaitable[None]]
    ) -> None:
        self._queue = queue
        self._database = database
        self._metrics = metrics
        self._handle = handle
        self._running: set[asyncio.Task[None]] = set()

    @contextlib.asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        """On leaving, running tasks get a short grace. Those cut off stay queued for the next start."""
        try:
            async with running(self._take_tasks()):
                yield
        finally:
            if self._running:
                _, unfinished = await asyncio.wait(self._running, timeout=GRACE_SECONDS)
                for task in unfinished:
                    task.cancel()
                await asyncio.gather(*unfinished, return_exceptions=True)

    async def _take_tasks(self) -> None:
        while True:
            self._queue.stirred.clear()
            try:
                while len(self._running) < CONCURRENCY and (claim := await self._queue.take()):
                    self._running.add(task := asyncio.create_task(self._run(claim)))
                    task.add_done_callback(self._ended)
            except Exception as error:
                log.warning("cannot take work: %s", error)
                await asyncio.sleep(1)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._queue.stirred.wait()

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        self._queue.stirred.set()

    async def _run(self, claim: Claim) -> None:
        current_delivery.set(claim.task.delivery)
        error = None
        try:
            await self._handle(claim)
        except Exception as raised:
            error = raised
        while True:
            try:
                return await self._conclude(claim, error)
            except DatabaseUnavailable as outage:
                log.warning("cannot record the end of a task: %s", outage)
                await asyncio.sleep(1)

    async def _conclude(self, claim: Claim, error: Exception | None) -> None:
        task, now = claim.task, time.time()
        successor = next_attempt(task, error, now) if error else None
        outcome = "done" if not error else "waiting" if isinstance(error, Later) else "retry" if successor else "stuck"
        if error and not successor and not task.chore:
            stuck = operations.Stuck(
                id=digest(f"{task.kind} {task.repo} {task.payload}")[:12],
                installation=task.installation,
                repo=task.repo,
                kind=task.kind,
                task=msgspec.json.encode(task).decode(),
                error=redact(f"{type(error).__name__}: {error}")[:500],
                at=now,
            )
            await self._database.write(lambda connection: operations.put_aside(connection, stuck))
        await self._queue.finish(claim, successor)
        self._metrics.tasks.labels(task.kind, outcome).inc()
        expected = isinstance(error, Later | Refused | Unavailable | None)
        log.log(
            logging.INFO if outcome in ("done", "waiting") else logging.WARNING,
            f"{outcome}: {error}" if error else outcome,
            exc_info=None if expected else error,
            extra={"fields": {"task": task.kind, "repository": task.repo, "attempt": task.attempt + 1}},
        )
