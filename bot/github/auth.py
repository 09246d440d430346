"""The three ways in which the bot signs its requests, and the access that each gives."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

import aiohttp
from cachetools import LRUCache, TTLCache
from gidgethub.apps import get_jwt

from bot.github import payloads
from bot.github.client import Allowance, Client, Credentials, Redirected, shaped
from bot.github.conditional import AnswerCache
from bot.runtime.errors import Refused, Unavailable

JWT_SECONDS = 5 * 60
TOKEN_SECONDS = 55 * 60


class Uninstalled(Exception):
    """GitHub no longer knows this installation."""

    def __init__(self, installation: int) -> None:
        super().__init__(f"installation {installation} is gone")
        self.installation = installation


class Access:
    """One token's view of GitHub. The caching client makes conditional requests."""

    def __init__(
        self, session: aiohttp.ClientSession, api_url: str, credentials: Credentials, cache: AnswerCache | None = None
    ) -> None:
        self.allowance = Allowance()
        self.client = Client(session, api_url, credentials, self.allowance)
        self.caching_client = Client(session, api_url, credentials, self.allowance, cache or AnswerCache())


class PlainToken:
    def __init__(self, token: str) -> None:
        self._token = token

    async def authorization(self) -> str:
        return f"token {self._token}"

    def discard(self, authorization: str) -> bool:
        return False


class RenewingCredential:
    """A credential that is kept for a while, and renewed by one task while the others wait."""

    def __init__(self, seconds: float) -> None:
        self._cache: TTLCache[None, str] = TTLCache(1, seconds)
        self._lock = asyncio.Lock()

    async def mint(self) -> str:
        raise NotImplementedError

    async def authorization(self) -> str:
        async with self._lock:
            if (value := self._cache.get(None)) is None:
                value = self._cache[None] = await self.mint()
            return value

    def discard(self, authorization: str) -> bool:
        if self._cache.get(None) == authorization:
            self._cache.clear()
        return True


class AppJwt(RenewingCredential):
    def __init__(self, app_id: str, private_key: str) -> None:
        super().__init__(JWT_SECONDS)
        self._app_id, self._private_key = app_id, private_key

    async def mint(self) -> str:
        return "bearer " + await asyncio.to_thread(get_jwt, app_id=self._app_id, private_key=self._private_key)


class InstallationToken(RenewingCredential):
    def __init__(self, app: Client, installation: int) -> None:
        super().__init__(TOKEN_SECONDS)
        self._app, self._installation = app, installation

    async def mint(self) -> str:
        try:
            answer = await self._app.post("/app/installations/{id}/access_tokens", {"id": self._installation}, data=b"")
        except Refused as refusal:
            if refusal.status == 404:
                raise Uninstalled(self._installation) from refusal
            # This refusal must not be mistaken for a refusal of the request that needed the token.
            raise Unavailable(f"GitHub gives no token ({refusal})") from refusal
        return f"token {answer['token']}"


class GitHubApp:
    def __init__(self, session: aiohttp.ClientSession, api_url: str, app_id: str, private_key: str) -> None:
        self._session, self._api_url = session, api_url
        self.allowance = Allowance()
        self._client = Client(session, api_url, AppJwt(app_id, private_key), self.allowance)
        self._installations: LRUCache[int, Access] = LRUCache(1000)
        self._answers = AnswerCache()
        self._slug: str | None = None

    def access(self, installation: int) -> Access:
        if installation not in self._installations:
            token = InstallationToken(self._client, installation)
            self._installations[installation] = Access(self._session, self._api_url, token, self._answers)
        return self._installations[installation]

    async def slug(self) -> str:
        if self._slug is None:
            self._slug = shaped(await self._client.getitem("/app"), payloads.App).slug
        return self._slug

    async def is_suspended(self, installation: int) -> bool:
        try:
            answer: dict[str, Any] = await self._client.getitem("/app/installations/{id}", {"id": installation})
        except Refused as refusal:
            if refusal.status == 404:
                raise Uninstalled(installation) from refusal
            raise
        return bool(answer.get("suspended_at"))

    async def installation_on(self, repository: str) -> int | None:
        """None if the App is not installed there, or the repository is gone."""
        try:
            try:
                answer = await self._client.getitem("/repos/{+repository}/installation", {"repository": repository})
            except Redirected as renamed:
                answer = await self._client.getitem(renamed.location)
        except Refused as refusal:
            if refusal.status == 404:
                return None
            raise
        return shaped(answer, payloads.Identified).id

    async def delivery_attempts(self) -> AsyncIterator[payloads.DeliveryAttempt]:
        """The App's webhook deliveries, newest first."""
        async for item in self._client.getiter("/app/hook/deliveries?per_page=100"):
            yield shaped(item, payloads.DeliveryAttempt)

    async def redeliver(self, attempt: int) -> None:
        await self._client.post("/app/hook/deliveries/{id}/attempts", {"id": attempt}, data=b"")
