"""The dashboard's routes: who is asking, for what, and in which form."""

import asyncio
import re
import time
from collections.abc import Callable
from functools import partial
from urllib.parse import parse_qs, urlencode

import msgspec
import sqlalchemy as sa
from aiohttp import web
from aiohttp.typedefs import Handler

from bot.queue.context import Services
from bot.store.database import DatabaseUnavailable
from bot.web.access import CHALLENGE, Password, is_browser
from bot.web.filters import FILTERS
from bot.web.flake_rows import flake_report
from bot.web.list_pages import all_flakes, index_report, repository_report
from bot.web.private_mode import PrivateMode
from bot.web.rendering import get_routes, public_path, render, templates
from bot.web.visits import DEFAULT_DAYS, BadQuery, Visit, query_of, start_of_period

LARGEST_FORM = 16 * 1024
_REPOSITORY = "/repos/{name:[A-Za-z0-9_.-]+/[A-Za-z0-9_.-]+}"
_REPOSITORY_LIST = (
    _REPOSITORY + "/{list:flakes|quarantines|unmatched|unread_reasons|activity|configuration_errors|stuck}"
)
_FLAKE = _REPOSITORY + "/flakes/{id:[0-9a-f]+}"
# /repos/acme/widgets?days=7, but not //example.org
_OWN_PAGE = re.compile(r"/(?:[a-z][\w./-]*)?(?:\?[\w%=&+.~-]*)?", re.ASCII)
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_SIGNED_IN = web.RequestKey("signed_in", bool)

templates.filters.update(FILTERS)

Gather = Callable[[sa.Connection, Visit], msgspec.Struct | None]


class Dashboard:
    def __init__(self, services: Services, has_app: Callable[[], bool]) -> None:
        self._services = services
        self._has_app = has_app
        self._base = public_path(services.settings)
        password = services.settings.dashboard_password
        salt, cookie_path = str(services.born_at), self._base or "/"
        self._password = Password(password, salt, cookie_path, services.database) if password else None
        self._private_mode = PrivateMode(services)
        # Visitors take turns, so that however many come, the bot's own work still finds a free reader.
        self._turn = asyncio.Lock()

    def routes(self) -> list[web.RouteDef]:
        pages: dict[str, Handler] = {
            "": self._index,
            "/{list:flakes|repositories|stuck}": self._index,
            "/sign-in": self._ask_for_password,
            _REPOSITORY: self._repository,
            _REPOSITORY_LIST: self._repository,
            _FLAKE: self._flake,
            "/api/flakes": partial(self._answer, page="index", gather=all_flakes),
            f"/api{_REPOSITORY}/flakes": self._repository,
            f"/api{_FLAKE}": self._flake,
            "/repos/{rest:.*}": self._missing,
            "/api/{rest:.*}": self._missing,
        }
        forms = {"/sign-in": self._sign_in, "/sign-out": self._sign_out}
        posts = [
            web.post(base + path, partial(self._serve, handler))
            for base in {"", self._base}
            for path, handler in forms.items()
        ]
        return [*get_routes({path: partial(self._serve, page) for path, page in pages.items()}, self._base), *posts]

    async def _serve(self, handler: Handler, request: web.Request) -> web.StreamResponse:
        """Find out whether the visitor is signed in, and run the route's handler."""
        try:
            request[_SIGNED_IN] = self._password is not None and await self._password.is_known_to(request)
            return await handler(request)
        except DatabaseUnavailable:
            return await self._problem(request, 503, "The database is unavailable", "Try again in a minute.")

    async def _index(self, request: web.Request) -> web.Response:
        return await self._answer(request, "index", index_report)

    async def _repository(self, request: web.Request) -> web.Response:
        def gather(connection: sa.Connection, visit: Visit) -> msgspec.Struct | None:
            repo = visit.repository(connection, request.match_info["name"])
            return repository_report(connection, visit, repo) if repo else None

        return await self._answer(request, "repository", gather)

    async def _flake(self, request: web.Request) -> web.Response:
        def gather(connection: sa.Connection, visit: Visit) -> msgspec.Struct | None:
            repo = visit.repository(connection, request.match_info["name"])
            return flake_report(connection, visit, repo, request.match_info["id"]) if repo else None

        return await self._answer(request, "flake", gather, main_list="hits")

    async def _answer(self, request: web.Request, page: str, gather: Gather, main_list: str = "flakes") -> web.Response:
        if not self._has_app():
            return await self._without_app(request)
        if "sign-in" in request.query:
            rest = urlencode({name: value for name, value in request.query.items() if name != "sign-in"})
            return self._redirect("/sign-in?" + urlencode({"next": f"{self._path(request)}?{rest}".removesuffix("?")}))
        operator, now = self._services.operator, time.time()
        try:
            query = query_of(request.query, operator.retention.days)
        except BadQuery as mistake:
            return await self._problem(request, 400, "This address has a mistake", str(mistake))
        visit = Visit(
            operator=operator,
            web_url=self._services.settings.web_url,
            signed_in=_is_signed_in(request),
            query=query,
            since=start_of_period(query.days, now),
            now=now,
            main_list=None if self._wants_json(request) else request.match_info.get("list", main_list),
        )
        visit.private_mode = not visit.signed_in and await self._private_mode.is_on()
        async with self._turn:
            report = await self._services.database.read(lambda connection: gather(connection, visit))
        if report is None:
            return await self._missing(request)
        if self._wants_json(request):
            return _json(report)
        if address := self._corrected_address(request, visit, getattr(report, "repository", "")):
            return self._redirect(address)
        return await self._page(
            request,
            page,
            report=report,
            query=query,
            path=self._path(request),
            main_list=visit.main_list,
            shows_all_lists="list" not in request.match_info and query.page == 1,
            last_page=visit.last_page,
            retention_days=operator.retention.days,
        )

    def _corrected_address(self, request: web.Request, visit: Visit, repository: str) -> str | None:
        """Where to send a visitor who asked for a repository's former name, or for a page past the last."""
        asked_for = request.match_info.get("name", "")
        if asked_for.lower() == repository.lower() and visit.query.page <= visit.last_page:
            return None
        path = self._path(request).replace(f"/repos/{asked_for}", f"/repos/{repository}", 1)
        query = dict(request.query)
        if visit.query.page > visit.last_page:
            query["page"] = str(visit.last_page)
        return f"{path}?{urlencode(query)}".removesuffix("?")

    async def _ask_for_password(self, request: web.Request) -> web.Response:
        """Ask a browser with a form, since it could never sign out of HTTP Basic, and a script with a 401."""
        if not (self._has_app() and self._password):
            return await self._without_password(request)
        if _is_signed_in(request):
            return self._go_on(request)
        if is_browser(request):
            return await self._page(request, "sign_in", is_wrong=False)
        return await self._challenge(request)

    async def _sign_in(self, request: web.Request) -> web.Response:
        if not (self._has_app() and self._password):
            return await self._without_password(request)
        form = parse_qs((await request.clone(client_max_size=LARGEST_FORM).read()).decode("latin1"), encoding="latin1")
        if not self._password.is_right(form.get("password", [""])[0].encode("latin1")):
            return await self._page(request, "sign_in", 403, is_wrong=True)
        self._password.sign_in(request, response := self._go_on(request))
        return response

    async def _sign_out(self, request: web.Request) -> web.Response:
        response = self._redirect("/")
        if self._password:
            await self._password.sign_out(request, response)
        return response

    def _go_on(self, request: web.Request) -> web.Response:
        onward = request.query.get("next", "")
        return self._redirect(onward if _OWN_PAGE.fullmatch(onward) else "/")

    async def _missing(self, request: web.Request) -> web.Response:
        """Answer 404, in the same words for a private repository and for an unknown one."""
        is_refused = "Authorization" in request.headers and not _is_signed_in(request)
        if self._password and is_refused and not is_browser(request):
            return await self._challenge(request)
        advice = (
            "Check the address, and sign in if the repository is private. A repository shows once the App is "
            "installed on it and its CI has run. A flake shows while its failures are kept or its issue is open."
        )
        return await self._problem(request, 404, "Nothing here", advice)

    async def _challenge(self, request: web.Request) -> web.Response:
        advice = "Give any user name, and the password that the server has in DASHBOARD_PASSWORD."
        response = await self._problem(request, 401, "The password is missing or wrong", advice)
        response.headers.update(CHALLENGE)
        return response

    async def _without_password(self, request: web.Request) -> web.Response:
        if not self._has_app():
            return await self._without_app(request)
        advice = "This server has no password. Its operator can set one in DASHBOARD_PASSWORD."
        return await self._problem(request, 404, "There is no signing in", advice)

    async def _without_app(self, request: web.Request) -> web.Response:
        advice = "Open the set-up link that the server printed when it started. It creates the GitHub App."
        return await self._problem(request, 503, "Same Here is not set up yet", advice)

    async def _problem(self, request: web.Request, status: int, heading: str, advice: str) -> web.Response:
        if self._wants_json(request):
            return _json({"error": f"{heading}. {advice}"}, status)
        return await self._page(request, "problem", status, heading=heading, advice=advice, is_missing=status == 404)

    async def _page(self, request: web.Request, page: str, status: int = 200, **context: object) -> web.Response:
        signed_in = _is_signed_in(request)
        days = request.query.get("days", "") if status != 400 else ""
        return await asyncio.to_thread(
            render,
            f"dashboard/{page}.html",
            status,
            link=partial(self._link, days=None if days == str(DEFAULT_DAYS) else days),
            web_url=self._services.settings.web_url,
            signed_in=signed_in,
            may_sign_in=self._password is not None and self._has_app() and not signed_in,
            sign_in_link=f"?sign-in&{urlencode(request.query)}".removesuffix("&"),
            **context,
        )

    def _link(self, path: str, **parameters: object) -> str:
        query = urlencode({name: value for name, value in parameters.items() if value})
        return f"{self._base}{path}?{query}".removesuffix("?")

    def _path(self, request: web.Request) -> str:
        """The request's path without PUBLIC_URL's, which a proxy may or may not have taken off."""
        path = request.rel_url.raw_path.rstrip("/") + "/"
        return "/" + path.removeprefix(f"{self._base}/").strip("/")

    def _wants_json(self, request: web.Request) -> bool:
        return self._path(request).startswith("/api/")

    def _redirect(self, path: str) -> web.Response:
        return web.Response(status=303, headers={"Location": self._base + path, **_HEADERS})


def _is_signed_in(request: web.Request) -> bool:
    return bool(request.get(_SIGNED_IN))


def _json(value: object, status: int = 200) -> web.Response:
    body = msgspec.json.encode(value)
    return web.Response(body=body, status=status, content_type="application/json", headers=_HEADERS)
