"""Real processes that are killed or stopped, and databases that fail."""

import asyncio
import contextlib
import resource
import time

import pytest
from yarl import URL

from bot.runtime.background import cancel
from tests.faults.reports import reports
from tests.harness.logs import pytest_log
from tests.harness.pace import shorten_leases


async def test_a_write_that_lands_after_kill_9_is_not_made_again(world):
    bot = await world.spawn_hurried()

    async def kill_and_land_late():
        bot.kill()
        await asyncio.sleep(1.5)

    world.github.fault("POST", "/issues$", then=kill_and_land_late)
    job = world.job(pytest_log())
    await world.until(lambda: not bot.alive)
    await world.start()
    await world.settle()

    (issue,) = world.opened
    assert reports(issue, job) == 1


async def test_a_killed_processs_work_is_taken_over(world, known, postgres_url, monkeypatch):
    world.env["DATABASE_URL"] = postgres_url
    bot = await world.spawn()
    world.github.fault("GET", "/logs$", drop=True, then=bot.kill)
    job = world.job(pytest_log())
    await world.until(lambda: not bot.alive)

    shorten_leases(monkeypatch)
    await world.start()
    await world.until(lambda: reports(known, job))
    await world.settle()

    assert reports(known, job) == 1


async def test_sigterm_lets_a_write_finish_and_exits_0(world, known):
    bot = await world.spawn()
    world.github.fault("POST", "/comments$", delay=0.5)
    job = world.job(pytest_log())
    await world.until(lambda: world.github.writes)

    assert await bot.stop() == 0
    assert [request.status for request in world.github.writes] == [201]
    await world.start()
    await world.settle()
    assert reports(known, job) == 1


async def test_a_stop_cuts_off_a_request_that_hangs_and_its_work_is_kept(world, known, database_url):
    world.env["DATABASE_URL"] = database_url
    world.github.fault("GET", "/logs$", delay=600)
    bot = await world.start()
    job = world.job(pytest_log())
    await world.until(lambda: world.github.received("GET", "/logs$"))

    await asyncio.wait_for(bot.stop(), 10)
    await world.start()
    await world.settle()

    assert reports(known, job) == 1


async def refused_while(world, start, end):
    """One failure is in the middle of its work when the outage starts, and another arrives during it."""
    fault = world.github.fault("POST", "/comments$", after=True, then=start)
    jobs = [world.job(pytest_log())]
    await world.until(lambda: fault.times == 0 and world.github.writes[-1].status)
    await world.github.webhooks.delivered()
    with world.github.webhooks.held() as deliveries:
        jobs.append(world.job(pytest_log()))
    (result,) = [
        delivery
        for delivery in deliveries
        if delivery.event == "check_run" and delivery.payload["action"] == "completed"
    ]
    started = time.monotonic()
    world.github.webhooks.release([result])
    await world.github.webhooks.delivered()
    assert result.status == 503
    assert time.monotonic() - started < 10
    await end()
    return jobs


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="another process's limits can be set only on Linux")
async def test_a_full_disk_answers_503_and_catches_up(world, known):
    bot = await world.spawn_hurried()

    async def limit_files_to(size):
        resource.prlimit(bot.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    jobs = await refused_while(world, lambda: limit_files_to(0), lambda: limit_files_to(resource.RLIM_INFINITY))
    await world.until(lambda: reports(known, jobs[1]))
    await world.settle()

    assert [reports(known, job) for job in jobs] == [1, 1]


async def test_an_unreachable_postgresql_answers_503_and_catches_up(world, known, postgres, postgres_url, monkeypatch):
    shorten_leases(monkeypatch)
    bot = await world.start(DATABASE_URL=postgres_url)

    async def come_back():
        assert (await bot.get("/healthz")).status == 503
        assert "samehere_queue_depth NaN" in (await bot.get("/metrics")).text
        await asyncio.to_thread(postgres.start)

    jobs = await refused_while(world, lambda: asyncio.to_thread(postgres.stop), come_back)
    await world.until(lambda: reports(known, jobs[1]))
    await world.settle()

    assert [reports(known, job) for job in jobs] == [1, 1]


@contextlib.asynccontextmanager
async def relay(url):
    """Yields another address for the database, and an event. While that is clear, no byte gets through."""
    flowing, address, pumps = asyncio.Event(), URL(url), []
    flowing.set()

    async def pump(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while data := await reader.read(1 << 16):
                await flowing.wait()
                writer.write(data)

    async def connect(reader, writer):
        answers, questions = await asyncio.open_connection(address.host, address.port)
        pumps.extend(map(asyncio.create_task, (pump(reader, questions), pump(answers, writer))))

    with contextlib.closing(await asyncio.start_server(connect, "127.0.0.1", 0)) as server:
        yield str(address.with_port(server.sockets[0].getsockname()[1])), flowing
        await cancel(pumps)


async def test_a_silent_postgresql_delays_neither_the_503_nor_the_stop(world, postgres_url):
    async with relay(postgres_url) as (url, flowing):
        bot = await world.spawn_hurried(DATABASE_URL=url)
        flowing.clear()

        world.repo.open_issue("Uploads break")
        await world.github.webhooks.delivered()

        assert [delivery.status for delivery in world.github.webhooks.deliveries] == [503]
        assert await bot.stop() == 0
