"""GET /healthz and GET /metrics."""

import time

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from bot.queue.context import Services
from bot.store import operations
from bot.store.database import DatabaseUnavailable


class Health:
    def __init__(self, services: Services) -> None:
        self._services = services

    async def healthz(self, request: web.Request) -> web.Response:
        try:
            depth = await self._services.queue.depth()
            stuck = await self._services.database.read(operations.count_stuck)
        except DatabaseUnavailable:
            return web.json_response({"status": "the database is unavailable"}, status=503)
        return web.json_response({"status": "ok", "pending": depth.pending, "stuck": stuck})

    async def metrics(self, request: web.Request) -> web.Response:
        metrics = self._services.metrics
        try:
            depth = await self._services.queue.depth()
            stuck = await self._services.database.read(operations.count_stuck)
            figures = [depth.pending, time.time() - depth.oldest if depth.oldest else 0.0, stuck]
        except DatabaseUnavailable:
            figures = [float("nan")] * 3
        for gauge, figure in zip((metrics.queue_depth, metrics.queue_age, metrics.stuck), figures, strict=True):
            gauge.set(figure)
        return web.Response(body=generate_latest(metrics.registry), headers={"Content-Type": CONTENT_TYPE_LATEST})
