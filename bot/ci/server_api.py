"""Requests to a server under `[[ci]]`. They take bounded time, obey its rate limit, and give its token to it alone."""

import asyncio
import contextlib
import json
import time
from collections.abc import AsyncIterator, Callable, Mapping, MutableMapping, Sequence
from typing import Any, TypeVar

import aiohttp
import msgspec
from yarl import URL

from bot.ci.download import (
    TIMEOUT,
    ServiceRefused,
    TurnedAway,
    address_in,
    failure_of,
    no_answer,
    open_address,
    stream_body,
)
from bot.github.payloads import without_lone_surrogates
from bot.runtime.errors import ServiceUnavailable, retry_after

T = TypeVar("T")

ANSWER_BYTES = 64 << 20
PAGES = 200
# A command waits for these answers in its repository's one lane for writing.
API_TIMEOUT = aiohttp.ClientTimeout(total=60, connect=15, sock_read=15)
PAUSE_AFTER_TIMEOUT = 10.0
# Work that is half done sits out a pause this long, since starting again later might get no further.
LONGEST_SLEEP = 30.0
SCARCE_SECONDS = 60.0


class ServerApi:
    """The HTTP client with which one task talks to one CI server."""

    def __init__(
        self,
        session: aiohttp.ClientSession,
        roots: Sequence[str],
        login: Callable[[], Mapping[str, str]],
        notes: MutableMapping[tuple[Any, ...], Any],
        *,
        has_storage: bool,
    ) -> None:
        """The login goes only to `roots`. All tasks share `notes`. With `has_storage`, files may lie elsewhere."""
        self._session, self._login, self._notes, self._has_storage = session, login, notes, has_storage
        self._roots = [URL(root) for root in roots]
        self._has_begun = False

    @property
    def is_scarce(self) -> bool:
        """Whether over half of the server's rate limit is used. The rest is kept for reading failures."""
        return bool(self._notes.get(("scarce", self._roots[0]), 0.0) > time.time())

    def is_own(self, url: URL) -> bool:
        return any(
            (url.scheme, url.host, url.port) == (root.scheme, root.host, root.port)
            and url.path.startswith(root.path.rstrip("/") + "/")
            for root in self._roots
        )

    def may_hold_files(self, url: URL) -> bool:
        """Whether a log or a report may be fetched from this address.

        A job can name any address for its artifact. Asking for a certificate keeps requests off internal ports.
        """
        return self.is_own(url) or (self._has_storage and url.scheme in ("https", self._roots[0].scheme))

    async def json(self, address: str, shape: type[T]) -> T:
        return (await self._page(address, shape))[0]

    async def json_if_any(self, address: str, shape: type[T]) -> T | None:
        try:
            return await self.json(address, shape)
        except ServiceRefused as refusal:
            if refusal.status != 404:
                raise
        return None

    async def pages(
        self, address: str, shape: type[T], after: Callable[[T, aiohttp.ClientResponse], str | None]
    ) -> list[T]:
        """Fetch all pages of a list. `after` gives the next page's address."""
        pages: list[T] = []
        while len(pages) < PAGES:
            page, response = await self._page(address, shape)
            pages.append(page)
            if not (address := after(page, response) or ""):
                return pages
        raise ServiceRefused(413, f"the list has more than {PAGES} pages")

    async def _page(self, address: str, shape: type[T]) -> tuple[T, aiohttp.ClientResponse]:
        content = bytearray()
        async with self._get(address, "application/json", self.is_own, API_TIMEOUT) as response:
            await stream_body(response, content.extend, ANSWER_BYTES)
        return await asyncio.to_thread(_decode, bytes(content) or b"{}", shape, response.url), response

    def file(
        self, address: str, accept: str = "*/*", *, signed: bool = False
    ) -> contextlib.AbstractAsyncContextManager[aiohttp.ClientResponse]:
        """Open a log or a report for streaming. A `signed` address is sent no login."""
        return self._get(address, accept, self.may_hold_files, TIMEOUT, signed)

    @contextlib.asynccontextmanager
    async def _get(
        self,
        address: str,
        accept: str,
        may_ask: Callable[[URL], bool],
        limits: aiohttp.ClientTimeout,
        signed: bool = False,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        if not may_ask(url := address_in(address, self._roots[0])):
            raise ServiceRefused(403, f"{self._roots[0].host} points to another server ({url.host})")
        login = {} if signed else self._login()

        def headers_for(url: URL) -> Mapping[str, str]:
            nonlocal login
            login = login if self.is_own(url) else {}  # for good, or the other server could choose what it opens
            return {"Accept": accept, **login}

        async with (
            self._request_guard(),
            open_address(self._session, str(url), may_ask, headers_for, limits) as response,
        ):
            self._check(response)
            yield response

    async def send(self, method: str, address: str, body: object = None, *, leads_to: str | None = None) -> None:
        """Send a write request. A redirect counts as a sign-in page, unless its path holds `leads_to`."""
        url, headers = URL(address, encoded=True), self._login()
        async with self._request_guard():
            try:
                async with self._session.request(
                    method, url, json=body, headers=headers, allow_redirects=False, timeout=API_TIMEOUT
                ) as response:
                    if response.status >= 400:
                        raise failure_of(response)
                    target = response.headers.get("Location", "").partition("?")[0]
                    if response.status == 203 or (response.status >= 300 and not (leads_to and leads_to in target)):
                        raise _sign_in_page(url)
            except (aiohttp.ClientError, TimeoutError) as error:
                raise no_answer(url, error) from error

    def _check(self, response: aiohttp.ClientResponse) -> None:
        """Refuse a sign-in page, and note what the headers say about the rate limit.

        Azure answers a stranger with 203, and sends `Retry-After` with answers that it still gives.
        """
        if response.status == 203 or response.content_type == "text/html":
            raise _sign_in_page(response.url)
        if wait := retry_after(response.headers):
            self._pause(wait, f"{response.url.host} asks for a pause, for its rate limit")
        for name in ("RateLimit", "RateLimit-User", "X-RateLimit"):
            with contextlib.suppress(KeyError, ValueError):
                if 2 * float(response.headers[f"{name}-Remaining"]) < float(response.headers[f"{name}-Limit"]):
                    self._notes["scarce", self._roots[0]] = time.time() + SCARCE_SECONDS
        self._has_begun = True

    @contextlib.asynccontextmanager
    async def _request_guard(self) -> AsyncIterator[None]:
        """Guard one request: wait out the server's pause, or raise `TurnedAway` if the wait is too long.

        Once the server has asked for a pause, or let a request hang, no task asks it until that pause is over.
        """
        until, why = self._notes.get(("paused", self._roots[0]), (0.0, ""))
        if (wait := until - time.time()) > (LONGEST_SLEEP if self._has_begun else 0.0):
            raise TurnedAway(why, wait)
        await asyncio.sleep(max(0.0, wait))
        try:
            yield
        except ServiceUnavailable as outage:
            if isinstance(outage.__cause__, TimeoutError):
                outage.wait = PAUSE_AFTER_TIMEOUT
            if outage.wait:
                self._pause(outage.wait, str(outage))
            raise

    def _pause(self, seconds: float, why: str) -> None:
        key = ("paused", self._roots[0])
        self._notes[key] = max(self._notes.get(key, (0.0, "")), (time.time() + seconds, why))


def _sign_in_page(url: URL) -> ServiceRefused:
    return ServiceRefused(401, f"{url.host} answered with a sign-in page")


def _decode(content: bytes, shape: type[T], url: URL) -> T:
    if content.lstrip().startswith(b"<"):
        raise _sign_in_page(url)
    try:
        return msgspec.json.decode(without_lone_surrogates(content), type=shape, strict=False)
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ServiceUnavailable(f"{url.host} did not answer in JSON") from error
    except (ValueError, RecursionError) as error:
        raise ServiceRefused(502, f"the answer of {url.host} is not understood ({str(error)[:100]})") from error
