"""How fast deliveries are stored and answered, beside an aiohttp and gidgethub server that stores nothing.

usage: python -m benchmarks.intake [DATABASE_URL]

GitHub hangs meanwhile, so the backlog only grows. After a final kill -9, all that was accepted must be pending.
"""

import asyncio
import contextlib
import multiprocessing
import statistics
import sys
import tempfile
import time
from pathlib import Path

from aiohttp import web
from gidgethub.sansio import Event

from tests.harness.bots import free_port, until
from tests.harness.world import World

ROUNDS = 7
DELIVERIES = 2000
CONNECTIONS = 32


def store_nothing(port: int, secret: str) -> None:
    async def receive(request: web.Request) -> web.Response:
        Event.from_http(request.headers, await request.read(), secret=secret)
        return web.Response(status=202)

    app = web.Application()
    app.add_routes([web.post("/webhook", receive)])
    web.run_app(app, host="127.0.0.1", port=port, access_log=None, print=None)


def failed_checks(world: World) -> list[bytes]:
    """Whole HTTP requests for failed checks, made beforehand so that the sender costs little."""
    webhooks, run = world.github.webhooks, world.run()
    with webhooks.held() as deliveries:
        for _ in range(DELIVERIES):
            run.job("")
    requests = []
    for delivery in deliveries:
        if delivery.payload["action"] == "completed":
            headers = webhooks.headers(delivery.event, delivery.body) | {
                "Host": "bot",
                "Content-Length": len(delivery.body),
            }
            lines = ["POST /webhook HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
            requests.append("\r\n".join(lines).encode() + delivery.body)
    return requests


async def send(port: int, requests: list[bytes]) -> tuple[float, float]:
    """Send the requests. Returns the deliveries a second, and the 99th percentile of the waits."""
    unsent, waits = iter(requests), []

    async def converse() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with contextlib.closing(writer):
            for request in unsent:
                sent = time.perf_counter()
                writer.write(request)
                answer = await reader.readuntil(b"\r\n\r\n")  # a 202 has no body
                assert answer.startswith(b"HTTP/1.1 202"), answer
                waits.append(time.perf_counter() - sent)

    started = time.perf_counter()
    await asyncio.gather(*(converse() for _ in range(CONNECTIONS)))
    return len(requests) / (time.perf_counter() - started), statistics.quantiles(waits, n=100)[-1]


async def is_listening(port: int) -> bool:
    with contextlib.suppress(OSError):
        (await asyncio.open_connection("127.0.0.1", port))[1].close()
        return True
    return False


async def measure(world: World) -> None:
    port, spawning = free_port(), multiprocessing.get_context("spawn")
    spawning.Process(target=store_nothing, args=(port, world.github.webhooks.secret), daemon=True).start()
    bot = await world.spawn_new()
    await until(lambda: is_listening(port))
    world.github.latency = 3600
    requests = failed_checks(world)
    await world.github.webhooks.delivered()
    rounds = [(*await send(bot.port, requests), *await send(port, requests)) for _ in range(ROUNDS)]
    bot.kill()
    assert await (await world.spawn_new()).pending() >= ROUNDS * DELIVERIES, "accepted deliveries were lost"
    rate, wait, baseline, _ = map(statistics.median, zip(*rounds, strict=True))
    print(f"stored: {rate:.0f} deliveries/s of {len(requests[0]) / 1000:.0f} kB, 99% within {1000 * wait:.0f} ms")
    print(f"storing nothing: {baseline:.0f}/s; share of that: {rate / baseline:.2f}")


async def main(database_url: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        async with World(Path(folder)) as world:
            world.env["DATABASE_URL"] = database_url
            await measure(world)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
