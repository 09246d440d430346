"""gidgethub with the bot's rules for every request: where a token may go, and what each kind of answer means."""

import asyncio
import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, TypeVar

import aiohttp
import msgspec
from gidgethub.abc import GitHubAPI
from yarl import URL

from bot.github.conditional import AnswerCache
from bot.github.payloads import without_lone_surrogates
from bot.runtime.errors import Later, Refused, Unavailable, retry_after

T = TypeVar("T")

REQUESTER = "samehere"
API_VERSION = "2022-11-28"
TIMEOUT = aiohttp.ClientTimeout(total=30)
SECONDARY_LIMIT_SECONDS = 60.0

# "title": "Crash on \ud83d"
_ESCAPED_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")


class Credentials(Protocol):
    async def authorization(self) -> str: ...

    def discard(self, authorization: str) -> bool:
        """Forget a value that GitHub rejected; returns whether a new one can be had."""


class Redirected(Refused):
    def __init__(self, status: int, location: str) -> None:
        super().__init__(status, "moved")
        self.location = location


class RateLimited(Later):
    pass


@dataclass
class Allowance:
    """What GitHub last said about one installation's rate limit."""

    limit: int = 0
    remaining: int = 0
    resets_at: float = 0.0
    paused_until: float = 0.0
    keep: int = 0
    """How many requests to leave to others who share the limit, as a repository's workflows do."""

    def is_below(self, share: float) -> bool:
        """Whether less than this share of the limit remains. A limit that is unknown, or has been reset, is whole."""
        return time.time() < self.resets_at and self.remaining < share * self.limit

    def note(self, headers: Mapping[str, str]) -> None:
        values = [headers.get(f"x-ratelimit-{name}", "") for name in ("limit", "remaining", "reset")]
        # GraphQL and search have limits of their own.
        if all(value.isdecimal() for value in values) and headers.get("x-ratelimit-resource", "core") == "core":
            self.limit, self.remaining, self.resets_at = map(int, values)

    def pause(self, until: float) -> None:
        self.paused_until = max(self.paused_until, until)

    def check(self) -> None:
        until = max(self.paused_until, self.resets_at if self.remaining <= self.keep else 0.0)
        if (left := until - time.time()) > 0:
            raise RateLimited(left, "GitHub's rate limit")


class Client(GitHubAPI):
    """The gidgethub client over aiohttp.

    `_request` and `sleep` are the two methods that gidgethub documents for a subclass to supply.
    """

    def __init__(
        self,
        session: aiohttp.ClientSession,
        api_url: str,
        credentials: Credentials,
        allowance: Allowance,
        cache: AnswerCache | None = None,
    ) -> None:
        super().__init__(REQUESTER, base_url=api_url)
        self._http = session
        self._credentials = credentials
        self._allowance = allowance
        self._answers = cache

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def _request(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes = b""
    ) -> tuple[int, Mapping[str, str], bytes]:
        address = URL(url, encoded=True)
        if address.origin() != URL(self.base_url).origin():
            raise Refused(400, f"GitHub linked to another host, {address.host}; check GITHUB_API_URL")
        cache = self._answers if method == "GET" else None
        cached = cache.get(self._credentials, url) if cache else None
        for last_try in (False, True):
            self._allowance.check()
            authorization = await self._credentials.authorization()
            sent = {**headers, "authorization": authorization, "x-github-api-version": API_VERSION}
            if cached:
                sent["if-none-match"] = cached.etag
            response, content = await self._send(method, address, sent, body)
            if response.status != 401:
                break
            if not self._credentials.discard(authorization):
                raise Refused(401, "GitHub rejects the token")
            if last_try:
                raise Unavailable("GitHub rejects the App's credentials")
        self._allowance.note(response.headers)
        if cached and response.status == 304:
            return 200, cached.headers, _checked_json(cached.body)
        self._raise_for(response, content)
        answer = _checked_json(content)
        if cache and response.status == 200:
            cache.put(self._credentials, url, response.headers, content)
        return response.status, response.headers, answer

    async def _send(
        self, method: str, address: URL, headers: Mapping[str, str], body: bytes
    ) -> tuple[aiohttp.ClientResponse, bytes]:
        try:
            # A followed redirect would turn a POST into a GET that seems to succeed.
            async with self._http.request(
                method, address, headers=headers, data=body, allow_redirects=False, timeout=TIMEOUT
            ) as response:
                return response, await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(f"GitHub did not answer ({type(error).__name__})") from error

    def _raise_for(self, response: aiohttp.ClientResponse, content: bytes) -> None:
        status, is_json = response.status, response.content_type.endswith("json")
        # An empty answer to a GET must not pass for an empty list.
        may_be_empty = status != 200 or response.method != "GET"
        is_usable = is_json if content else may_be_empty
        if status == 304 or (status < 300 and is_usable):
            return
        if 300 <= status < 400:
            raise Redirected(status, response.headers.get("location", ""))
        message = _message(content) if is_json else ""
        if (pause := _pause(status, response.headers, message)) is not None:
            self._allowance.pause(time.time() + pause)
            raise RateLimited(pause, "GitHub's rate limit")
        # An error page in HTML comes from a proxy on the way, whatever its status says.
        if not 400 <= status < 500 or status == 408 or not is_json or "suspended" in message:
            raise Unavailable(f"GitHub answered {status} {message}".strip())
        if "not accessible" in message and (needed := response.headers.get("x-accepted-github-permissions")):
            message += f" (it needs {needed})"
        raise Refused(status, message)


def shaped(answer: object, shape: type[T]) -> T:
    try:
        return msgspec.convert(answer, shape)
    except msgspec.ValidationError as error:
        raise Unavailable(f"GitHub's answer is not what was asked for: {error}") from error


def _checked_json(content: bytes) -> bytes:
    """Check that an answer is JSON, and replace its lone surrogates. Raises `Unavailable` if it is garbled.

    gidgethub parses the answer later, where no hook can tell a garbled one from a bug.
    """
    try:
        if _ESCAPED_SURROGATE.search(content):
            return without_lone_surrogates(content)
        if content:
            msgspec.json.decode(content.decode(), type=msgspec.Raw)
    except (ValueError, msgspec.DecodeError) as error:
        raise Unavailable("GitHub's answer is cut short or garbled") from error
    return content


def _message(content: bytes) -> str:
    try:
        answer = json.loads(content)
        return f"{answer['message']} {answer.get('errors', '')}".strip()[:300]
    except (ValueError, KeyError, TypeError):
        return ""


def _pause(status: int, headers: Mapping[str, str], message: str) -> float | None:
    if asked := retry_after(headers):
        return asked
    if status not in (403, 422, 429):
        return None
    if status != 422 and headers.get("x-ratelimit-remaining") == "0":
        reset = headers.get("x-ratelimit-reset", "")
        return max(1.0, int(reset) - time.time() + 1) if reset.isdecimal() else SECONDARY_LIMIT_SECONDS
    throttled = status == 429 or any(words in message.lower() for words in ("rate limit", "abuse", "too quickly"))
    return SECONDARY_LIMIT_SECONDS if throttled else None
