"""Group commit: the deliveries that arrive during one write to disk share the next."""

import asyncio

from bot.queue.interface import Queue, Task
from bot.store.database import DatabaseUnavailable

# A delivery waits for two groups at most, and GitHub waits ten seconds for its answer.
WRITE_SECONDS = 4.5


class Intake:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._waiting: list[tuple[Task, asyncio.Future[None]]] = []
        self._writer: asyncio.Task[None] | None = None

    def accept(self, task: Task) -> asyncio.Future[None]:
        """Queue a task with the next group. The future is done once the task is on disk."""
        stored: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting.append((task, stored))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write())
        return stored

    async def _write(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting, []
            failure = await self._put([task for task, _ in group])
            for _, stored in group:
                if stored.cancelled():
                    continue
                if failure:
                    stored.set_exception(failure)
                else:
                    stored.set_result(None)

    async def _put(self, tasks: list[Task]) -> BaseException | None:
        # Not `asyncio.timeout`, which would wait for a silent database to confirm the cancellation.
        writing = asyncio.create_task(self._queue.put(tasks))
        done, _ = await asyncio.wait([writing], timeout=WRITE_SECONDS)
        if done:
            return writing.exception()
        writing.cancel()
        return DatabaseUnavailable("it does not answer")
