"""Two ways to run the bot: inside the test's event loop, or as a process of its own."""

import asyncio
import json
import os
import socket
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from tests.harness.processes import Forked, started

STOP_SECONDS = 25


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


async def until(condition, seconds=30, describe=lambda: "the condition never held"):
    """Poll until `condition()`, awaited if need be, is true, and return its value."""
    deadline = asyncio.get_running_loop().time() + seconds
    pause = 0.01
    while True:
        value = condition()
        if value := await value if asyncio.iscoroutine(value) else value:
            return value
        if asyncio.get_running_loop().time() > deadline:
            raise AssertionError(f"After {seconds} s, {describe()}")
        await asyncio.sleep(pause := min(pause * 1.3, 0.1))


@dataclass
class Answer:
    status: int
    text: str
    headers: Mapping

    @property
    def json(self):
        return json.loads(self.text)


class Bot:
    def __init__(self, environ, directory):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._environ, self._directory = environ | {"HOST": "127.0.0.1", "PORT": str(self.port)}, directory

    async def get(self, path, **options):
        return await self._request("GET", path, **options)

    async def post(self, path, **options):
        return await self._request("POST", path, **options)

    async def _request(self, method, path, **options):
        async with aiohttp.request(method, self.url + path, allow_redirects=False, **options) as response:
            return Answer(response.status, await response.text(), response.headers)

    async def pending(self):
        """The count of unfinished work, or None while the bot cannot say."""
        try:
            answer = await self.get("/healthz")
        except aiohttp.ClientError:
            return None
        return answer.json["pending"] if answer.status == 200 else None


class InProcessBot(Bot):
    alive = False

    async def start(self):
        # Imported here so that tests of the pure packages do not load the whole server.
        from bot import config
        from bot.app import server
        from bot.runtime import settings

        loaded = settings.load_settings(self._environ, self._directory)
        operator = config.load_operator_config(loaded.config_path)
        self._serving = AsyncExitStack()
        await self._serving.enter_async_context(server.serving(loaded, operator))
        self.alive = True

    async def stop(self):
        if self.alive:
            self.alive = False
            await self._serving.aclose()

    close = stop


class BotProcess(Bot):
    launch = Forked

    @property
    def alive(self):
        return self._process.poll() is None

    @property
    def pid(self):
        return self._process.pid

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    async def start(self):
        self._log = self._directory / f"serve-{self.port}.log"
        self._log.touch()
        streams = Path(os.devnull), self._log, self._log
        self._process = await asyncio.to_thread(self.launch, ["serve"], self._environ, self._directory, streams)
        try:
            await until(self._answering, 60, lambda: f"the bot is not answering:\n{self.output}")
        except BaseException:
            self.kill()
            raise

    async def _answering(self):
        assert self.alive, f"The bot exited with status {self._process.returncode}:\n{self.output}"
        return await self.pending() is not None

    async def stop(self):
        """Send SIGTERM, and return the exit status."""
        self._process.terminate()
        await until(lambda: not self.alive, STOP_SECONDS, lambda: f"the bot has not stopped:\n{self.output}")
        return self._process.returncode

    def kill(self):
        """Send SIGKILL. The process is dead on return, so this can serve as a fault's `then`."""
        self._process.kill()
        self._process.wait()

    async def close(self):
        self.kill()


class NewProcess(BotProcess):
    """A bot in a new interpreter. It shares no memory with another process, so it is the one to measure."""

    launch = staticmethod(started)
