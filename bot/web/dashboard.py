"""The dashboard's routes."""

from collections.abc import Callable

from aiohttp import web

from bot.work.services import Services


class Dashboard:
    def __init__(self, services: Services, has_app: Callable[[], bool]) -> None:
        self._services = services
        self._has_app = has_app

    def routes(self) -> list[web.RouteDef]:
        return []
