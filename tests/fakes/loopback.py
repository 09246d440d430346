"""What the fakes share: serving on 127.0.0.1, a log of requests, and faults to order."""

import asyncio
import inspect
import math
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from aiohttp import web

HTML_ERROR_PAGE = "<html><body><h1>Something went wrong</h1></body></html>"


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Mapping
    body: bytes
    at: float = field(default_factory=time.monotonic)
    status: int | None = None  # stays None if the connection was dropped

    def matches(self, method, pattern):
        return method in ("*", self.method) and re.search(pattern, self.path) is not None


@dataclass
class Fault:
    """What happens to the next `times` requests with this method (or "*") whose path holds this pattern."""

    method: str
    pattern: str
    status: int | None = None  # answer so: with `message` as JSON, or else with an HTML page
    message: str | None = None
    headers: dict = field(default_factory=dict)
    drop: bool = False  # close the connection without an answer
    after: bool = False  # let the request take effect first
    lands_after: float | None = None  # let it take effect this many seconds after the answer, or at `land()` if sooner
    delay: float = 0
    then: Callable | None = None  # called, and awaited if need be, as the fault strikes
    times: float = 1  # counts down; math.inf for an outage
    body: bytes | None = None  # the answer's very bytes
    in_flight: list = field(default_factory=list)

    async def land(self):
        """Let the requests that were answered, and have not taken effect yet, do so now."""
        while self.in_flight:
            await _answer(*self.in_flight.pop(0))

    async def strike(self):
        await asyncio.sleep(self.delay)
        if self.then and inspect.isawaitable(outcome := self.then()):
            await outcome

    def response(self):
        headers = {name: str(value) for name, value in self.headers.items()}
        if self.body is not None:
            return web.Response(status=self.status, body=self.body, headers=headers)
        if self.message is None:
            return web.Response(status=self.status, text=HTML_ERROR_PAGE, content_type="text/html", headers=headers)
        return web.json_response({"message": self.message}, status=self.status, headers=headers)


class LoopbackServer:
    """The base of the fake servers: an async context manager whose subclasses supply `routes()`."""

    def __init__(self):
        self.origin = None
        self.requests = []
        self.faults = []
        self.latency = 0
        self.landing = set()  # a timer for each request that will take effect by itself

    def routes(self):
        raise NotImplementedError

    def fault(self, method, pattern, status=None, **details):
        self.faults.append(fault := Fault(method, pattern, status, **details))
        return fault

    def received(self, method="*", pattern=""):
        return [request for request in self.requests if request.matches(method, pattern)]

    async def __aenter__(self):
        app = web.Application(middlewares=[self._intercept], client_max_size=2**25)
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.origin = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        for timer in self.landing:
            timer.cancel()
        await self._runner.cleanup()

    @web.middleware
    async def _intercept(self, request, handler):
        record = Request(request.method, request.path, dict(request.query), request.headers, await request.read())
        self.requests.append(record)
        fault = next((f for f in self.faults if f.times > 0 and record.matches(f.method, f.pattern)), None)
        if fault:
            fault.times -= 1
        await asyncio.sleep(self.latency)
        response = await (_answer_badly(fault, request, handler) if fault else _answer(request, handler))
        if fault and fault.lands_after is not None:
            self._land_later(fault, request, handler)
        if response is None:
            if request.transport:
                request.transport.abort()
            return web.Response()
        record.status = response.status
        return response

    def _land_later(self, fault, request, handler):
        async def land():
            await asyncio.sleep(fault.lands_after)
            await fault.land()

        fault.in_flight.append((request, handler))
        if fault.lands_after < math.inf:
            self.landing.add(timer := asyncio.create_task(land()))
            timer.add_done_callback(self.landing.discard)


async def _answer(request, handler):
    try:
        return await handler(request)
    except web.HTTPException as error:
        return web.Response(status=error.status, body=error.body, headers=error.headers)


async def _answer_badly(fault, request, handler):
    response = await _answer(request, handler) if fault.after else None
    await fault.strike()
    if fault.drop:
        return None
    if fault.status:
        return fault.response()
    return response if fault.after else await _answer(request, handler)
