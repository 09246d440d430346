"""The set-up pages, which create the App through GitHub's manifest flow."""

import asyncio
import base64
import hmac
import logging
import re
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp
from aiohttp import web
from yarl import URL

from bot.github.manifest import manifest
from bot.github.reach import github_can_reach
from bot.runtime.credentials import AppCredentials, save_credentials
from bot.runtime.settings import Settings, SettingsError, public_address
from bot.web.access import is_https
from bot.web.rendering import content_security_policy, get_routes, public_path, render

log = logging.getLogger(__name__)

_ORGANIZATION = re.compile(r"(?:https?://[^/]+/(?:orgs/|organizations/)?|@)?([A-Za-z0-9][A-Za-z0-9_-]{0,38})/?")
_USE_THE_LINK = "Open the link that the server printed when it started. Each start prints a new one."
_TAKE_OVER = (
    "If GitHub already lists the App under Developer settings, delete it and start again, or give it a new private key "
    "and webhook secret there and set GITHUB_APP_ID, GITHUB_PRIVATE_KEY and GITHUB_WEBHOOK_SECRET."
)


@dataclass(frozen=True)
class _NewApp:
    id: str
    page: str
    key: str = field(repr=False)
    secret: str | None = field(repr=False)


class Setup:
    def __init__(
        self,
        settings: Settings,
        session: aiohttp.ClientSession,
        on_created: Callable[[AppCredentials], Awaitable[None]],
    ) -> None:
        self._settings = settings
        self._session = session
        self._on_created = on_created
        self._token = secrets.token_urlsafe(24)
        self._state = secrets.token_urlsafe(24)
        self._app_exists = settings.app is not None
        self._one_callback_at_a_time = asyncio.Lock()

    @property
    def link(self) -> str:
        """The set-up link. Whoever opens it can choose the App, so it is printed only on the operator's console."""
        settings = self._settings
        host = "localhost" if settings.host in ("0.0.0.0", "::") else settings.host
        base = settings.public_url or URL.build(scheme="http", host=host, port=settings.port)
        return f"{base}/setup?token={self._token}"

    def routes(self) -> list[web.RouteDef]:
        base = public_path(self._settings)
        callbacks = [web.get(f"{start}/setup/callback", self._finish, allow_head=False) for start in {"", base}]
        return [*get_routes({"/setup": self._begin}, base), *callbacks]

    async def _begin(self, request: web.Request) -> web.Response:
        if self._app_exists:
            return self._already_done()
        if not _is_equal(request.query.get("token", ""), self._token):
            return _stopped(403, "This is not the set-up link", _USE_THE_LINK)
        typed = request.query.get("address", "").strip()
        try:
            address = public_address(typed) if typed else self._settings.public_url
        except SettingsError:
            return self._ask_for_address(typed, "That is not a web address such as https://bot.example.org.")
        if address and self._is_reachable(address):
            return self._offer_to_create(request, address)
        if typed:
            return self._ask_for_address(typed, "GitHub cannot reach that address, because it is local or private.")
        own = self._own_address(request)
        return self._ask_for_address(own if self._is_reachable(own) else "")

    def _is_reachable(self, address: str) -> bool:
        return github_can_reach(address, self._settings.web_url)

    def _own_address(self, request: web.Request) -> str:
        """Where the operator's browser finds this server. It need not be public."""
        return self._settings.public_url or f"{'https' if is_https(request) else 'http'}://{request.host}"

    def _ask_for_address(self, address: str, problem: str | None = None) -> web.Response:
        context = {"token": self._token, "address": address, "port": self._settings.port, "problem": problem}
        return render("setup/address.html", 400 if problem else 200, **context)

    def _offer_to_create(self, request: web.Request, address: str) -> web.Response:
        typed = request.query.get("organization", "").strip()
        organization = found[1] if (found := _ORGANIZATION.fullmatch(typed)) else None
        problem = f"“{typed}” is not an organisation's name as it stands in addresses." if typed and not found else None
        owner_path = f"/organizations/{organization}" if organization else ""
        response = render(
            "setup/create.html",
            400 if problem else 200,
            problem=problem,
            token=self._token,
            address=address,
            organization=organization,
            action=f"{self._settings.web_url}{owner_path}/settings/apps/new?state={self._state}",
            manifest=manifest(
                name=f"Same Here {organization or secrets.token_hex(2)}",  # no two Apps may share a name
                homepage=address,
                # A smee.io channel forwards to a path of its client's choosing, and takes none itself.
                webhook_url=address if address.startswith("https://smee.io/") else f"{address}/webhook",
                redirect_url=f"{self._own_address(request)}/setup/callback",
            ),
        )
        # Browsers apply form-action to redirects too, and GitHub may redirect to any single sign-on service.
        response.headers["Content-Security-Policy"] = content_security_policy(form_action="*")
        return response

    async def _finish(self, request: web.Request) -> web.Response:
        async with self._one_callback_at_a_time:
            if self._app_exists:
                return self._already_done()
            if not _is_equal(request.query.get("state", ""), self._state):
                return _stopped(403, "This set-up did not start here", f"{_USE_THE_LINK} {_TAKE_OVER}")
            code = request.query.get("code", "")
            try:
                app = await self._exchange(code) if re.fullmatch(r"[A-Za-z0-9_-]{1,200}", code) else None
            except (aiohttp.ClientError, TimeoutError, ValueError, KeyError, TypeError) as error:
                # The error's own text can hold the code, which is still good for the credentials.
                cause = error.status if isinstance(error, aiohttp.ClientResponseError) else type(error).__name__
                advice = f"{self._settings.api_url} gave no usable answer ({cause}). Reload this page to try again."
                return _stopped(502, "GitHub did not hand over the App", advice)
            if not app:
                advice = f"A code works once, within an hour. {_TAKE_OVER}"
                return _stopped(400, "GitHub does not know this code", advice)
            self._app_exists = True
        return await self._adopt(app)

    async def _exchange(self, code: str) -> _NewApp | None:
        async with self._session.post(
            f"{self._settings.api_url}/app-manifests/{code}/conversions",
            headers={"Accept": "application/vnd.github+json"},
            timeout=aiohttp.ClientTimeout(total=25),
            allow_redirects=False,
            raise_for_status=False,
        ) as response:
            if response.status in (404, 422):
                return None
            response.raise_for_status()
            app = await response.json()
        return _NewApp(str(app["id"]), app["html_url"], app["pem"], app.get("webhook_secret"))

    async def _adopt(self, app: _NewApp) -> web.Response:
        """Save the new App and start it. GitHub gives its credentials only once, so they show whatever else fails."""
        credentials = AppCredentials(app.id, app.key, app.secret or secrets.token_hex(20))
        warnings = []
        if not app.secret:
            warnings.append("GitHub made no webhook secret. Paste the one below into the App's settings there.")
        saved_in: Path | None = None
        try:
            saved_in = await asyncio.to_thread(save_credentials, self._settings.data_dir, credentials)
        except OSError as error:
            warnings.append(
                f"The credentials could not be saved in {self._settings.data_dir} ({error.strerror}). "
                "Copy them now, or the next restart loses them."
            )
        try:
            await self._on_created(credentials)
        except Exception:
            log.exception("The new App could not be started")
            warnings.append("The App could not be started; the server's log says why. Keep these, then restart it.")
        return render(
            "setup/created.html",
            credentials=credentials,
            key_in_base64=base64.b64encode(app.key.encode()).decode(),
            saved_in=saved_in,
            warnings=warnings,
            install_url=f"{app.page}/installations/new",
            dashboard=f"{public_path(self._settings)}/",
        )

    def _already_done(self) -> web.Response:
        advice = "Run samehere doctor to check it and to find where to install it."
        return _stopped(410, "This server has its App", advice, dashboard=f"{public_path(self._settings)}/")


def _is_equal(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def _stopped(status: int, heading: str, advice: str, dashboard: str | None = None) -> web.Response:
    return render("setup/stopped.html", status, heading=heading, advice=advice, dashboard=dashboard)
