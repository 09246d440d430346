"""Checks that a configured CI server answers, and accepts the login."""

import asyncio
from collections.abc import Iterator, Mapping

import aiohttp

from bot.ci.jenkins import login_headers
from bot.config import CiServer
from bot.doctor.findings import Finding, fault, ok

_TIMEOUT_SECONDS = 15


def check_ci_server(server: CiServer, environ: Mapping[str, str]) -> Iterator[Finding]:
    if server.token_env and server.token_env not in environ:
        cure = f"Set it to an API token of {server.user}, made on that user's Security page in Jenkins."
        yield fault(f"{server.token_env}, the token for {server.url}, is not set.", cure)
    else:
        yield asyncio.run(_ask_jenkins(server, environ))


async def _ask_jenkins(server: CiServer, environ: Mapping[str, str]) -> Finding:
    headers = login_headers(server, environ)
    url, timeout = f"{server.url}/api/json?tree=mode", aiohttp.ClientTimeout(total=_TIMEOUT_SECONDS)
    try:
        async with aiohttp.request("GET", url, headers=headers, timeout=timeout, allow_redirects=False) as response:
            return _judge(server, response)
    except (aiohttp.ClientError, TimeoutError) as error:
        cause = str(error) or f"no answer in {_TIMEOUT_SECONDS} seconds"
        return fault(f"{server.url} cannot be reached ({cause}).", "Check its url under [[ci]], and the network.")


def _judge(server: CiServer, response: aiohttp.ClientResponse) -> Finding:
    if response.status == 200 and response.content_type == "application/json":
        return ok(f"{server.url} lets {server.user or 'anyone'} read.")
    if response.status in (401, 403) and server.user:
        cure = f"Set {server.token_env} to a current API token of that user, who needs Overall/Read and Job/Read."
        return fault(f"{server.url} refuses the login of {server.user} ({response.status}).", cure)
    if response.status in (401, 403):
        return fault(f"{server.url} needs a login.", "Give it user and token_env under [[ci]].")
    if 300 <= response.status < 400:
        target = response.headers.get("Location", "").partition("?")[0][:200]
        cure = "If that is a login page, check user and token_env under [[ci]]. If the server has moved, change url."
        return fault(f"{server.url} redirects to {target}.", cure)
    cure = "Check that it is running, and that url under [[ci]] is its front page, with any path prefix."
    return fault(f"{server.url} does not answer as Jenkins does ({response.status}, {response.content_type}).", cure)
