"""Streaming downloads. Logs are read as they arrive, off the event loop, and never held whole."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass

import aiohttp
from yarl import URL

from bot.failures import LogReader, Reading
from bot.failures.steps import StepWithError
from bot.queue.context import RepoContext
from bot.runtime.errors import Refused, ServiceUnavailable, retry_after

BATCH_BYTES = 1 << 20
TAIL_BYTES = 64 << 10
REDIRECTS = 5
TIMEOUT = aiohttp.ClientTimeout(total=30 * 60, connect=15, sock_read=60)


class ServiceRefused(Refused):
    """A refusal by a CI service or a storage.

    Its message never counts as one of GitHub's, since a host's name may hold any of their words.
    """

    @property
    def lacks_permission(self) -> bool:
        return False


class TurnedAway(ServiceUnavailable):
    """A request that certainly had no effect: there was no connection, or a rate limit stopped it."""


@dataclass(frozen=True, slots=True)
class Log:
    reading: Reading
    tail: bytes = b""
    steps_with_errors: Sequence[StepWithError] = ()
    has_passed: bool = False
    """Whether the log's step failed, and then passed when the service ran it again."""


@contextlib.asynccontextmanager
async def open_address(
    session: aiohttp.ClientSession,
    address: str,
    may_follow: Callable[[URL], bool],
    headers_for: Callable[[URL], Mapping[str, str]] = lambda _: {},
    limits: aiohttp.ClientTimeout = TIMEOUT,
) -> AsyncIterator[aiohttp.ClientResponse]:
    """GET an address and yield the 2xx response.

    A redirect is followed only where `may_follow` says so, and takes no header along.
    """
    url = URL(address, encoded=True)  # a signed query has to stay as it is
    try:
        for _ in range(REDIRECTS):
            async with session.get(url, headers=headers_for(url), allow_redirects=False, timeout=limits) as response:
                if 200 <= response.status < 300:
                    yield response
                    return
                if not 300 <= response.status < 400:
                    raise failure_of(response)
                target = address_in(response.headers.get("Location", ""), url)
                if not may_follow(target):
                    raise ServiceRefused(
                        response.status, f"{url.host} redirects to a sign-in page or another server ({target.host})"
                    )
                url = target
    except (aiohttp.ClientError, TimeoutError) as error:
        raise no_answer(url, error) from error
    raise ServiceRefused(310, f"{url.host} redirects without end")


def address_in(text: str, answered_by: URL) -> URL:
    """Resolve an address that a server has given. Raises `ServiceRefused` unless it is plain HTTP(S) with no login."""
    with contextlib.suppress(ValueError):
        url = answered_by.join(URL(text, encoded=True))
        if url.scheme in ("http", "https") and url.host and url.port and url.user is None and url.password is None:
            return url
    raise ServiceRefused(502, f"{answered_by.host} gave an address that cannot be used")


def from_storage(
    session: aiohttp.ClientSession, location: str
) -> contextlib.AbstractAsyncContextManager[aiohttp.ClientResponse]:
    """GET a signed address, without credentials, following redirects only within its origin."""
    storage = URL(location).origin()
    return open_address(session, location, lambda url: url.origin() == storage)


def no_answer(url: URL, error: Exception) -> ServiceUnavailable:
    kind = TurnedAway if isinstance(error, aiohttp.ClientConnectorError) else ServiceUnavailable
    return kind(f"{url.host} did not answer ({type(error).__name__})")


def failure_of(response: aiohttp.ClientResponse) -> ServiceUnavailable | Refused:
    message, wait = f"{response.url.host} answered {response.status}", retry_after(response.headers)
    if response.status == 429:
        # Buildkite gives the seconds until each of its two limits is lifted.
        resets = (response.headers.get(name, "") for name in ("RateLimit-User-Reset", "RateLimit-Reset"))
        wait = wait or max((float(reset) for reset in resets if reset.isdecimal() and len(reset) < 6), default=0.0)
        return TurnedAway(f"{message}, for its rate limit", wait)
    if response.status >= 500 or response.status == 408:
        return ServiceUnavailable(message, wait or 0.0)
    return ServiceRefused(response.status, message)


async def stream_body(
    response: aiohttp.ClientResponse, sink: Callable[[bytes], object], limit: int | None = None
) -> int:
    """Hand the body to `sink` on a thread, in large pieces. Returns its size."""
    size, batch = 0, bytearray()
    async for chunk in response.content.iter_any():
        size += len(chunk)
        if limit is not None and size > limit:
            raise ServiceRefused(413, f"the download is larger than {limit >> 20} MiB")
        batch += chunk
        if len(batch) >= BATCH_BYTES:
            await asyncio.to_thread(sink, bytes(batch))
            batch.clear()
    await asyncio.to_thread(sink, bytes(batch))
    return size


async def read_log(
    response: aiohttp.ClientResponse, repo: RepoContext, unwrap: Callable[[bytes], bytes] = bytes
) -> Log:
    """Stream a response through the log reader. `unwrap` gives the log's own bytes in each piece of the body."""
    reader, tail = await asyncio.to_thread(LogReader, repo.config.checks.reader_patterns), b""

    def feed(piece: bytes) -> None:
        nonlocal tail
        reader.feed(chunk := unwrap(piece))
        tail = (tail + chunk[-TAIL_BYTES:])[-TAIL_BYTES:]

    repo.services.metrics.log_bytes.inc(await stream_body(response, feed))
    return Log(await asyncio.to_thread(reader.finish), tail, reader.steps_with_errors())
