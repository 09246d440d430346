"""Coroutines that run for as long as a block does."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Collection, Coroutine
from typing import Any

log = logging.getLogger(__name__)

INSIST_SECONDS = 0.2


@contextlib.asynccontextmanager
async def running(*coroutines: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    for task in tasks:
        task.add_done_callback(_report_crash)
    try:
        yield
    finally:
        await cancel(tasks)


async def cancel(tasks: Collection[asyncio.Task[None]]) -> None:
    """Cancel tasks, again and again until they end.

    On Python 3.11 `wait_for`, which psycopg uses, can swallow a cancellation.
    """
    while unfinished := [task for task in tasks if not task.done()]:
        for task in unfinished:
            task.cancel()
        await asyncio.wait(unfinished, timeout=INSIST_SECONDS)


def _report_crash(task: asyncio.Task[None]) -> None:
    if not task.cancelled() and task.exception():
        log.error("background work has stopped; restart the server", exc_info=task.exception())
