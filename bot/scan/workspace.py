"""A repository opened with a token. Its database is a cache, which is what lets a scan be resumed."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from yarl import URL

from bot.ci.actions import APP_SLUG
from bot.config import OperatorConfig
from bot.errors import Later, Refused, Unavailable
from bot.facts import Repo, digest
from bot.github.api import repository_named, token_owner
from bot.github.auth import Access, GitHubApp, PlainToken
from bot.settings import Settings
from bot.store.repository import Store
from bot.work.configuration import load_configuration
from bot.work.index import catch_up
from bot.work.recall import ensure_recalled
from bot.work.repository import Identity, Repository, description
from bot.work.services import Services, open_services

T = TypeVar("T")
Notify = Callable[[str], None]

ATTEMPTS = 5


async def persistently(work: Callable[[], Awaitable[T]], notify: Notify) -> T:
    """What the queue does for the server: wait out limits, and retry what a retry can cure."""
    failures = 0
    while True:
        try:
            return await work()
        except Later as wait:
            if wait.seconds:
                notify(f"Waiting {wait.seconds:.0f} s for {wait}")
            await asyncio.sleep(wait.seconds)
        except Unavailable:
            failures += 1
            if failures >= ATTEMPTS:
                raise
            await asyncio.sleep(2 ** (failures - 1))


@contextlib.asynccontextmanager
async def workspace(
    settings: Settings, operator: OperatorConfig, name: str, notify: Notify
) -> AsyncIterator[Repository]:
    """The repository, with its configuration, its index and people's corrections up to date."""
    settings = replace(settings, database_url=f"sqlite:///{_cache_file(settings, name)}")
    async with open_services(settings, operator) as services, services.queue.working():
        access, login = await persistently(lambda: _sign_in(services, name), notify)
        described = await persistently(lambda: repository_named(access, name), notify)
        new = Repo(id=described.id, installation=0, **description(described))
        await services.database.write(lambda connection: Store(connection, new.id).add_repo(new))
        facts = await services.database.read(lambda connection: Store(connection, new.id).repo()) or new
        repo = Repository(services, facts, access, Identity(login, guest=True))
        await repo.describe_as(described)
        await repo.change(config_stale=1, recalled=False)
        await persistently(lambda: load_configuration(repo), notify)
        notify("Reading the issues")
        if facts.indexed:
            await persistently(lambda: catch_up(repo), notify)
        await persistently(lambda: ensure_recalled(repo), notify)
        yield repo


async def _sign_in(services: Services, name: str) -> tuple[Access, str]:
    """Access to the repository, and the login under which it writes."""
    settings = services.settings
    if settings.app is None:
        access = Access(services.session, settings.api_url, PlainToken(settings.token or ""))
        return access, await token_owner(access) or f"{APP_SLUG}[bot]"
    app = GitHubApp(services.session, settings.api_url, settings.app.app_id, settings.app.private_key)
    if (installation := await app.installation_on(name)) is None:
        raise Refused(404, "the App is not installed there")
    return app.access(installation), f"{await app.slug()}[bot]"


def _cache_file(settings: Settings, name: str) -> Path:
    home = Path(settings.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    host, name = URL(settings.api_url).host, name.lower()
    return home / "samehere" / f"{host}-{name.replace('/', '-')}-{digest(settings.api_url + name)[:6]}.db"
