import asyncio
from itertools import pairwise

import pytest

from bot.queue import worker
from bot.queue.interface import Task
from bot.queue.worker import Worker, next_attempt, retry_stuck
from bot.runtime.errors import Later, Refused, Unavailable
from bot.runtime.telemetry import Metrics
from bot.store import operations
from tests.harness.bots import until


def delays(error):
    task, seen = Task(kind="work", lane="a"), []
    while task := next_attempt(task, error, now=0.0):
        seen.append(task.due_at)
    return seen


def test_retries_start_within_two_seconds_at_most_double_and_outlast_a_bad_afternoon():
    waits = delays(Unavailable("502"))

    assert waits[0] <= 2
    assert all(earlier <= later <= 2 * earlier for earlier, later in pairwise(waits))
    assert sum(waits) > 3 * 3600


def test_what_a_retry_cannot_cure_is_not_retried_for_long():
    assert delays(Refused(422, "Validation Failed")) == []
    assert delays(KeyError("a bug")) == [1, 2]


def test_a_wait_that_was_asked_for_is_obeyed():
    task = Task(kind="work", lane="a")
    limited, busy = next_attempt(task, Later(90, "a limit"), 0.0), next_attempt(task, Unavailable("503", wait=45), 0.0)

    assert limited.due_at == 90
    assert limited.attempt == 0
    assert busy.due_at == 45
    assert busy.attempt == 1


@pytest.fixture
def idle(queue):
    async def is_idle():
        return (await queue.depth()).pending == 0

    return lambda: until(is_idle)


async def test_work_that_keeps_failing_is_kept_without_secrets_and_can_be_retried(queue, database, idle, caplog):
    caplog.set_level("ERROR", "bot")  # pytest-xdist cannot pass on a captured half of a surrogate pair
    attempts, token = [], "ghs_" + "a1B2" * 9

    async def handle(taken):
        attempts.append(taken.task.attempt)
        if len(attempts) <= 3:
            raise ValueError(f"half a pair \ud83d, a NUL \0 and {token}")

    async with Worker(queue, database, Metrics(), handle).working():
        await queue.put([Task(kind="work", lane="a", repo=5)])
        await idle()
        (stuck,) = await database.read(operations.stuck_work)
        await retry_stuck(database, queue, [stuck])
        await idle()

    assert stuck.kind == "work"
    assert stuck.repo == 5
    assert attempts == [0, 1, 2, 0]
    assert stuck.error.startswith("ValueError: half a pair")
    assert token not in stuck.error
    assert await database.read(operations.stuck_work) == []


async def test_stuck_work_clears_once_a_task_with_its_key_succeeds(queue, database, idle):
    troubles, counts = [Refused(403, "no")], []

    async def handle(taken):
        if troubles:
            raise troubles.pop()

    async with Worker(queue, database, Metrics(), handle).working():
        for _ in range(2):
            await queue.put([Task(kind="reconcile", lane="a", key="k")])
            await idle()
            counts.append(await database.read(operations.count_stuck))

    assert counts == [1, 0]


async def test_tasks_that_hang_give_up_their_places_and_stay_queued_at_the_end(queue, database, monkeypatch):
    monkeypatch.setattr(worker, "CONCURRENCY", 2)
    monkeypatch.setattr(worker, "SLOW_SECONDS", 0.05)
    served = asyncio.Event()

    async def handle(taken):
        await asyncio.Future() if taken.task.kind == "hang" else served.set()

    await queue.put([*(Task(kind="hang", lane=str(n)) for n in range(6)), Task(kind="quick", lane="last", chore=True)])
    async with Worker(queue, database, Metrics(), handle).working():
        await until(served.is_set)

    assert (await queue.depth()).pending == 6
