"""Jenkins: a build's state, console log, test report and re-run."""

import asyncio
import base64
import contextlib
from collections.abc import AsyncIterator, Mapping

import aiohttp
import msgspec
from yarl import URL

from bot.ci.download import Log, failure_of, fetched, pour, read_log
from bot.ci.jenkins_links import Build, path_on
from bot.config import CiServer
from bot.errors import Refused, Unavailable
from bot.failures import Reading, read_jenkins_report

REPORT_BYTES = 64 << 20
_CASES = "suites[cases[className,name,status,errorDetails,errorStackTrace,flakyFailures[message,type,stackTrace]]]"


class State(msgspec.Struct, frozen=True):
    result: str | None = None
    building: bool = False

    @property
    def was_aborted(self) -> bool:
        return self.result in ("ABORTED", "NOT_BUILT")


def login_headers(server: CiServer, environ: Mapping[str, str]) -> dict[str, str]:
    if server.user is None or server.token_env is None:
        return {}
    if server.token_env not in environ:
        raise Refused(401, f"{server.token_env} is not set")
    login = f"{server.user}:{environ[server.token_env]}"
    return {"Authorization": "Basic " + base64.b64encode(login.encode()).decode()}


class Jenkins:
    def __init__(self, session: aiohttp.ClientSession, environ: Mapping[str, str]) -> None:
        self._session = session
        self._environ = environ

    async def resolve(self, build: Build) -> tuple[Build, State]:
        try:
            return build, await self._state(build)
        except Refused as refusal:
            if refusal.status != 404 or not build.ambiguous:
                raise
        return build.as_branch(), await self._state(build.as_branch())

    async def log(self, build: Build) -> Log:
        async with self._get(build, "consoleText") as response:
            return await read_log(response)

    async def green_log(self, build: Build) -> Log:
        """A stage can pass in a build that fails, whose log is then read for that failure."""
        build, state = await self.resolve(build)
        return await self.log(build) if state.result == "SUCCESS" else Log(Reading(), 0, b"")

    async def report(self, build: Build) -> Reading:
        try:
            content = await self._read(build, f"testReport/api/json?tree={_CASES},childReports[result[{_CASES}]]")
        except Refused as refusal:
            return Reading(problem=None if refusal.status == 404 else f"the test report: {refusal.message}")
        return await asyncio.to_thread(read_jenkins_report, content)

    async def rebuild(self, build: Build) -> None:
        """Replay keeps the revision and the parameters, which starting the job anew would not."""
        address = URL(build.url + "replay/rebuild", encoded=True)
        headers = login_headers(build.server, self._environ)
        try:
            async with self._session.post(address, headers=headers, allow_redirects=False) as response:
                if response.status >= 400:
                    raise failure_of(response)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(f"{address.host} did not answer ({type(error).__name__})") from error

    async def _state(self, build: Build) -> State:
        try:
            return msgspec.json.decode(await self._read(build, "api/json?tree=result,building"), type=State)
        except msgspec.DecodeError as error:
            raise Unavailable(f"{build.server.url} did not answer as Jenkins does") from error

    async def _read(self, build: Build, path: str) -> bytes:
        content = bytearray()
        async with self._get(build, path) as response:
            await pour(response, content.extend, REPORT_BYTES)
        return bytes(content)

    @contextlib.asynccontextmanager
    async def _get(self, build: Build, path: str) -> AsyncIterator[aiohttp.ClientResponse]:
        root = URL(build.server.url).origin()

        def stays_on_server(url: URL) -> bool:
            return url.origin() == root and path_on(build.server, str(url)) is not None

        headers = login_headers(build.server, self._environ)
        async with fetched(self._session, build.url + path, stays_on_server, headers) as response:
            if response.content_type == "text/html":
                raise Refused(403, f"{root.host} answered with a login page")
            yield response
