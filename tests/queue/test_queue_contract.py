"""What both queues promise."""

import asyncio
import time

import msgspec
import pytest

from bot.queue import queue_for
from bot.queue.intake import Intake
from bot.queue.interface import Task
from tests.harness.bots import until


def task(kind, lane="a", **details):
    return Task(kind=kind, lane=lane, **details)


async def drain(queue):
    kinds = []
    while taken := await queue.take():
        kinds.append(taken.task.kind)
        await queue.finish(taken)
    return kinds


async def test_a_lane_runs_one_task_at_a_time_by_priority_and_then_by_arrival(queue):
    payload = msgspec.json.encode("a NUL \0, a quote ' and 100% of 🦀").decode()
    await queue.put([task("first"), task("second"), urgent := task("urgent", priority=3, payload=payload)])
    await queue.put([task("elsewhere", "b")])

    running, other = await queue.take(), await queue.take()

    assert running.task == urgent
    assert other.task.kind == "elsewhere"
    assert await queue.take() is None
    await queue.finish(running)
    assert await drain(queue) == ["first", "second"]


async def test_a_task_that_is_not_due_blocks_nothing_and_comes_in_its_time(queue):
    await queue.put([task("much later", priority=3, due_at=time.time() + 99), task("now")])
    taken = await queue.take()
    await queue.finish(taken, task("successor", due_at=(due_at := time.time() + 0.2)))

    successor = await until(queue.take)

    assert taken.task.kind == "now"
    assert successor.task.kind == "successor"
    assert time.time() >= due_at
    assert (await queue.depth()).pending == 2


async def test_a_task_is_dropped_while_one_with_its_key_waits_and_shortens_no_wait(queue):
    later = time.time() + 99
    await queue.put([task("backing off", key="k", due_at=later), task("dropped", key="k", due_at=later - 9)])
    await queue.put([task("before"), task("dropped too", key="k"), task("after", key="other")])

    assert await drain(queue) == ["before", "after"]
    assert (await queue.depth()).pending == 1
    assert await queue.next_due() == pytest.approx(later, abs=0.001)


async def test_a_task_that_runs_does_not_keep_out_another_with_its_key(queue):
    await queue.put([task("first", key="k")])
    running = await queue.take()
    await queue.put([task("second", key="k"), task("third", key="k")])
    await queue.finish(running)

    assert await drain(queue) == ["second"]


@pytest.mark.parametrize("twin_waits", [0, 99])
async def test_a_successor_replaces_its_twin_and_keeps_its_own_time_and_attempts(queue, twin_waits):
    await queue.put([task("failing", key="k")])
    running = await queue.take()
    await queue.put([task("twin", key="k", due_at=time.time() + twin_waits), task("unrelated", due_at=2e9)])
    retry = task("retry", key="k", attempt=3, due_at=time.time() + 0.2)

    assert await queue.finish(running, retry)

    assert (await until(queue.take)).task == retry
    assert time.time() >= retry.due_at
    assert (await queue.depth()).pending == 2


async def test_the_next_due_time_leaves_out_running_tasks_and_future_chores(queue):
    now = time.time()
    await queue.put([task("future chore", chore=True, due_at=now + 50)])
    assert await queue.next_due() is None
    await queue.put([task("running")])
    assert await queue.next_due() == 0
    running = await queue.take()
    assert await queue.next_due() is None

    await queue.put([task("chore behind it", chore=True, due_at=now - 5)])
    assert await queue.next_due() == now - 5
    await queue.finish(running, msgspec.structs.replace(running.task, due_at=now + 99))
    await drain(queue)
    assert await queue.next_due() == pytest.approx(now + 99, abs=0.001)


async def test_the_depth_counts_running_and_delayed_work_but_no_chores(queue):
    await queue.put([task("running", created_at=100.0), task("delayed", due_at=time.time() + 99)])
    await queue.put([task("chore", chore=True, created_at=1.0)])
    await queue.take()

    depth = await queue.depth()

    assert depth.pending == 2
    assert depth.oldest == 100.0


async def test_a_repositorys_older_tasks_can_be_discarded_with_their_successors(queue):
    await queue.put([task("running", repo=2**33, created_at=1.0), task("waiting", repo=2**33, created_at=1.0)])
    running = await queue.take()
    await queue.discard(2**33, before=2.0)
    await queue.put([task("newer", repo=2**33), task("another's", repo=7, created_at=1.0)])
    await queue.discard(2**33, before=2.0)

    await queue.finish(running, running.task)

    assert await drain(queue) == ["newer", "another's"]


async def test_unfinished_work_keeps_its_turn_for_the_next_process(database):
    first, second = queue_for(database), queue_for(database)
    async with first.opened(), first.working():
        await first.put([task("interrupted", key="k"), task("next")])
        await first.take()
        await first.put([task("again", key="k")])

    async with second.opened(), second.working():
        taken = await until(second.take)
        await second.finish(taken)
        assert [taken.task.kind, *await drain(second)] == ["interrupted", "next", "again"]


async def test_deliveries_that_arrive_together_share_a_write_and_keep_their_order(queue, monkeypatch):
    groups, put = [], queue.put
    monkeypatch.setattr(queue, "put", lambda tasks: groups.append(len(tasks)) or put(tasks))
    intake, kinds = Intake(queue), [str(n) for n in range(20)]

    await asyncio.gather(*(intake.accept(task(kind)) for kind in kinds))

    assert groups == [20]
    assert await drain(queue) == kinds
