"""Several queues on one PostgreSQL database, each with its own connections, as processes have."""

import asyncio
import random
from collections import Counter
from contextlib import AsyncExitStack, closing

import pytest

from bot.queue import queue_for
from bot.queue.interface import Task
from bot.queue.worker import Worker
from bot.runtime.telemetry import Metrics
from bot.store.database import Database, DatabaseUnavailable
from tests.harness.bots import until
from tests.harness.pace import hurry, shorten_leases


@pytest.fixture
async def start(postgres_url, monkeypatch):
    hurry(monkeypatch)

    async def start(handle):
        database = stack.enter_context(closing(Database(postgres_url)))
        await database.migrate()
        queue = queue_for(database)
        await stack.enter_async_context(queue.opened())
        await stack.enter_async_context(queue.working())
        await stack.enter_async_context(Worker(queue, database, Metrics(), handle).working())
        return queue

    async with AsyncExitStack() as stack:
        yield start


async def test_they_start_at_once_share_the_work_and_never_meet_in_a_lane(start):
    busy, overlaps, done, by_process = set(), [], [], Counter()

    def handler(process):
        async def handle(taken):
            overlaps.extend(busy & {taken.task.lane})
            busy.add(taken.task.lane)
            await asyncio.sleep(0.005)
            busy.discard(taken.task.lane)
            by_process[process] += 1
            done.append(int(taken.task.payload))

        return handle

    queues, rng = await asyncio.gather(*(start(handler(process)) for process in range(3))), random.Random(1)
    for n in range(120):
        task = Task(kind="work", lane=str(rng.randrange(4)), priority=rng.randrange(3), payload=str(n))
        await rng.choice(queues).put([task])
    await until(lambda: len(done) >= 120)

    assert sorted(done) == list(range(120))
    assert overlaps == []
    assert len(by_process) == 3


async def test_a_process_that_is_cut_off_stops_its_task_before_another_takes_it_over(start, monkeypatch):
    shorten_leases(monkeypatch)
    story = []

    async def hang(taken):
        story.append("started")
        try:
            await asyncio.Future()
        finally:
            story.append("stopped")

    async def take_over(taken):
        story.append("taken over")

    async def unreachable():
        raise DatabaseUnavailable("cut off")

    cut_off = await start(hang)
    await cut_off.put([Task(kind="work", lane="a")])
    await until(lambda: story)
    await start(take_over)
    monkeypatch.setattr(cut_off, "_beat", unreachable)

    await until(lambda: len(story) == 3)
    assert story == ["started", "stopped", "taken over"]
