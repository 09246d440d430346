"""Proxies and certificate authorities, read from the environment in one way for aiohttp and for PyGithub."""

import contextlib
import functools
import logging
import os
import re
import ssl
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import certifi
from yarl import URL

from bot.runtime.settings import SettingsError
from bot.runtime.text import decode

if TYPE_CHECKING:
    import aiohttp

log = logging.getLogger(__name__)

_AUTHORITY_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
# -----BEGIN CERTIFICATE-----\nMIIBszCCAVmgAwIBAgIU…\n-----END CERTIFICATE-----
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----", re.ASCII)


def new_session(environ: Mapping[str, str]) -> "aiohttp.ClientSession":
    """An HTTP session that uses the environment's proxies and certificate authorities.

    It has no cookie jar, so one server's cookies can never reach another request. It has no limit on connections, since
    requests that hang would make all others wait: callers set their own.
    """
    import aiohttp  # `gate` has no use for it, and should not wait for it

    environ = _usable(environ)
    proxies, no_proxy = _proxies(environ), _no_proxy(environ)

    # aiohttp's own `trust_env` misses `.env`, and would add a login from ~/.netrc to a signed download link.
    async def through_proxy(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        proxy = proxies.get(request.url.scheme)
        if proxy and not _is_exempt(str(request.url.origin()), no_proxy):
            request.proxy = proxy
        try:
            return await send(request)
        except aiohttp.ClientHttpProxyError as error:
            # aiohttp's own message holds the proxy's address, with the password.
            raise aiohttp.ClientConnectionError(f"the proxy answered {error.status}") from None

    connector = aiohttp.TCPConnector(limit=0, ssl=_tls_context(_named_authorities(environ)))
    return aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar(), connector=connector, middlewares=[through_proxy])


@contextlib.contextmanager
def pygithub_options(environ: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    """Arguments for a PyGithub client that connects as `new_session` does, and neither retries nor sleeps.

    PyGithub takes its authorities only as one file, and its proxies only from the process's own variables. Both last
    as long as the block, so this suits a command and not the server.
    """
    environ = _usable(environ)
    proxies, authorities = _proxies(environ), _named_authorities(environ)
    system = _tls_context(()).get_ca_certs(binary_form=True)
    variables = {f"{scheme}_proxy": str(proxies.get(scheme, "")) for scheme in ("http", "https", "all")}
    with tempfile.TemporaryDirectory() as folder, _exported(variables | {"no_proxy": _no_proxy(environ)}):
        bundle = Path(folder, "authorities.pem")
        bundle.write_text("\n".join([*map(ssl.DER_cert_to_PEM_cert, system), *authorities]))
        pacing = {"retry": None, "seconds_between_requests": None, "seconds_between_writes": None}
        yield {"verify": str(bundle), "per_page": 100, **pacing}


def check_network_settings(environ: Mapping[str, str]) -> None:
    """Raises SettingsError for a proxy or a certificate file that cannot be used."""
    _proxies(environ)
    _named_authorities(environ)


def _usable(environ: Mapping[str, str]) -> dict[str, str]:
    """The environment without the proxy and certificate settings that the bot cannot use, each of which is logged.

    Other programs share these variables, so such a value is no reason to stop.
    """
    usable = dict(environ)
    for name, value in environ.items():
        try:
            check_network_settings({name: value})
        except SettingsError as error:
            log.warning("%s It is ignored.", error)
            del usable[name]
    return usable


@contextlib.contextmanager
def _exported(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


def _proxies(environ: Mapping[str, str]) -> dict[str, URL]:
    """The proxy for each scheme of the address that is asked for. As for curl, a variable in lower case wins."""
    proxies = {}
    for scheme in ("http", "https"):
        names = (f"{scheme}_proxy", f"{scheme.upper()}_PROXY", "all_proxy", "ALL_PROXY")
        if name := next((name for name in names if environ.get(name)), None):
            proxies[scheme] = _proxy_address(name, environ[name])
    return proxies


def _proxy_address(variable: str, written: str) -> URL:
    with contextlib.suppress(ValueError):
        address = URL(written if "://" in written else f"http://{written}")
        if address.scheme in ("http", "https") and address.host and address.path_qs == "/":
            return address
    raise SettingsError(
        f"{variable} must be the address of an HTTP proxy, such as http://proxy.example.org:3128. "
        "Percent-encode any @, / or # in its password."
    )


def _no_proxy(environ: Mapping[str, str]) -> str:
    """The hosts that bypass the proxy: all of them if no proxy is named.

    Otherwise PyGithub alone would use the system proxy of Windows or macOS.
    """
    return (environ.get("no_proxy") or environ.get("NO_PROXY", "")) if _proxies(environ) else "*"


@functools.lru_cache(maxsize=256)
def _is_exempt(origin: str, no_proxy: str) -> bool:
    from requests.utils import should_bypass_proxies  # the rule that PyGithub follows

    return should_bypass_proxies(origin, no_proxy)


def _named_authorities(environ: Mapping[str, str]) -> tuple[str, ...]:
    variables = {environ[name]: name for name in _AUTHORITY_VARIABLES if environ.get(name)}
    return tuple(_certificates_at(path, variable) for path, variable in variables.items())


def _certificates_at(written: str, variable: str) -> str:
    path = Path(os.path.expanduser(written))  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    try:
        files = [file for file in path.iterdir() if file.is_file()] if path.is_dir() else [path]
        certificates = "\n".join(found for file in files for found in _CERTIFICATE.findall(decode(file.read_bytes())))
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=certificates)
    except (ssl.SSLError, ValueError):
        raise SettingsError(
            f"The file that {variable} names must hold whole certificates as text, from -----BEGIN CERTIFICATE----- on."
        ) from None
    except OSError as error:
        raise SettingsError(f"The file that {variable} names cannot be read ({error.strerror}).") from None
    return certificates


@functools.cache
def _tls_context(authorities: tuple[str, ...]) -> ssl.SSLContext:
    """A TLS context that trusts these authorities beside the public ones.

    A private CI server often serves a public GitHub, so both are needed.
    """
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where(), cadata="\n".join(authorities) or None)
    return context
