"""Finds out whether GitHub shows public repositories without a login.

An Enterprise Server in private mode does not. Its API still calls a repository public that every employee may read.
"""

import asyncio
import time

import aiohttp

from bot.github.client import REQUESTER
from bot.model.times import MINUTE
from bot.queue.context import Services
from bot.store.dashboard_lists import repositories

ANSWER_LASTS = 5 * MINUTE
RETRY_SECONDS = 10.0
REPOSITORIES_ASKED = 3
"""One may have been renamed or made private since the bot last heard of it."""
_TIMEOUT = aiohttp.ClientTimeout(total=5)


class PrivateMode:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._is_on = True
        self._ask_at = 0.0
        self._asking = asyncio.Lock()

    async def is_on(self) -> bool:
        """Whether GitHub has yet to show a repository without a login. While it is down, its last answer stands."""
        if self._services.settings.web_url == "https://github.com":
            return False
        async with self._asking:
            if time.time() >= self._ask_at:
                await self._ask()
        return self._is_on

    async def _ask(self) -> None:
        public = await self._services.database.read(lambda connection: repositories(connection, private_too=False))
        if not public:
            return
        try:
            for repo in public[:REPOSITORIES_ASKED]:
                if is_shown := await self._is_shown(repo.name):
                    break
        except (aiohttp.ClientError, TimeoutError):
            self._ask_at = time.time() + RETRY_SECONDS
        else:
            self._is_on, self._ask_at = not is_shown, time.time() + ANSWER_LASTS

    async def _is_shown(self, name: str) -> bool:
        """Whether GitHub shows this repository without a login. A sign-in page may answer 200 too, but not in JSON."""
        address, headers = f"{self._services.settings.api_url}/repos/{name}", {"User-Agent": REQUESTER}
        async with self._services.session.get(
            address, headers=headers, allow_redirects=False, timeout=_TIMEOUT
        ) as answer:
            if answer.status >= 500 or answer.headers.get("X-RateLimit-Remaining") == "0":
                answer.raise_for_status()
            return answer.status == 200 and answer.content_type == "application/json"
