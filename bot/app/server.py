"""The App as one process: its routes, its workers and its periodic work."""

import asyncio
import contextlib
import logging
import os
import signal
import threading
from collections.abc import AsyncIterator

from aiohttp import web

from bot.app.handlers import AppDispatcher
from bot.config import OperatorConfig
from bot.github.auth import GitHubApp
from bot.maintenance.sweeps import keep_up, queue_marked_work, queue_quarantine_updates
from bot.queue.context import open_services
from bot.queue.worker import Worker
from bot.runtime.background import running
from bot.runtime.credentials import AppCredentials
from bot.runtime.settings import Settings, SettingsError
from bot.store import operations
from bot.web.dashboard import Dashboard
from bot.web.health import Health
from bot.web.setup import Setup
from bot.web.webhook import LARGEST_DELIVERY, WebhookRoute

log = logging.getLogger(__name__)

REQUEST_GRACE_SECONDS = 3.0
STOP_SECONDS = 20.0


@contextlib.asynccontextmanager
async def serving(settings: Settings, operator: OperatorConfig) -> AsyncIterator[None]:
    async with (
        open_services(settings, operator) as services,
        services.queue.working(),
        contextlib.AsyncExitStack() as work,
    ):
        await services.database.write(operations.doubt_indexes)
        await queue_marked_work(services)
        await queue_quarantine_updates(services)
        webhook, health = WebhookRoute(services), Health(services)

        async def start_work(credentials: AppCredentials) -> None:
            webhook.secret = credentials.webhook_secret
            app = services.app = GitHubApp(
                services.session, settings.api_url, credentials.app_id, credentials.private_key
            )
            worker = Worker(services.queue, services.database, services.metrics, AppDispatcher(services, app))
            await work.enter_async_context(worker.working())
            await work.enter_async_context(running(keep_up(services, webhook.refused)))

        setup = Setup(settings, services.session, start_work)
        dashboard = Dashboard(services, has_app=lambda: webhook.secret is not None)
        site = web.Application(client_max_size=LARGEST_DELIVERY)
        site.add_routes(
            [
                web.post("/webhook", webhook.receive),
                web.get("/healthz", health.healthz),
                web.get("/metrics", health.metrics),
                *setup.routes(),
                *dashboard.routes(),
            ]
        )
        # The set-up link's token would end up in an access log.
        runner = web.AppRunner(site, access_log=None, shutdown_timeout=REQUEST_GRACE_SECONDS)
        await runner.setup()
        try:
            # Listening comes first, so that the deliveries which the chores ask for find the door open.
            await _listen(runner, settings)
            if settings.app:
                await start_work(settings.app)
                log.info("listening on %s:%s", settings.host, settings.port)
            else:
                print(f"Same Here has no GitHub App yet. Create one here:\n\n    {setup.link}\n", flush=True)
            yield
        finally:
            await runner.cleanup()


async def _listen(runner: web.AppRunner, settings: Settings) -> None:
    try:
        await web.TCPSite(runner, settings.host, settings.port).start()
    except OSError as error:
        raise SettingsError(
            f"HOST, PORT: cannot listen on {settings.host}:{settings.port} ({error.strerror}); choose others."
        ) from error


async def serve_until_stopped(settings: Settings, operator: OperatorConfig) -> None:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    async with serving(settings, operator):
        await stop.wait()
        log.info("stopping")
        # A silent database or an endless log must not outlast the host's patience. All accepted work is on disk.
        deadline = threading.Timer(STOP_SECONDS, os._exit, [0])
        deadline.daemon = True
        deadline.start()
