"""One repository, worked on with a token until nothing is left: what `scan` and `run` share.

They use the server's own queue and handlers. Only where work comes from differs, and that they stop.
"""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

import aiohttp

from bot.app.handlers import handle, queue_reconciling
from bot.github import payloads
from bot.github.api import repository_named, token_owner
from bot.github.auth import Access, GitHubApp, PlainToken
from bot.model.repos import Repo
from bot.policy.authors import WORKFLOW_LOGIN, BotUser
from bot.queue.context import RepoContext, Services, description
from bot.queue.interface import TakenTask
from bot.queue.tasks import work_of
from bot.queue.worker import Worker
from bot.runtime.errors import Later, Refused, Unavailable
from bot.runtime.settings import Settings
from bot.store.repo_store import Store

POLL_SECONDS = 0.05
GRACE_SECONDS = 1.0
"""The time that running tasks get when the work is cut off. GitHub kills a cancelled step after ten seconds."""


@dataclass(frozen=True, slots=True)
class SignedIn:
    access: Access
    bot: BotUser
    repository: payloads.Repository


async def sign_in(
    session: aiohttp.ClientSession, settings: Settings, name: str, described: payloads.Repository | None = None
) -> SignedIn:
    """Sign in with GITHUB_TOKEN, or else as the App. GitHub is asked about the repository unless it is `described`."""
    if settings.app is None:
        access = Access(session, settings.api_url, PlainToken(settings.token or ""))
        is_installations = (settings.token or "").startswith("ghs_")
        login = (None if is_installations else await token_owner(access)) or WORKFLOW_LOGIN
    else:
        app = GitHubApp(session, settings.api_url, settings.app.app_id, settings.app.private_key)
        if (installation := await app.installation_on(name)) is None:
            raise Refused(404, "the App is not installed there")
        access, login = app.access(installation), f"{await app.slug()}[bot]"
    return SignedIn(access, BotUser(login, is_guest=True), described or await repository_named(access, name))


class Standalone:
    def __init__(self, services: Services, signed_in: SignedIn, attempts: int) -> None:
        self._services, self._signed_in, self._attempts = services, signed_in, attempts
        self.trouble: Exception | None = None
        """Why the latest task that could not finish has to wait."""

    async def context(self, taken: TakenTask | None = None) -> RepoContext:
        id = self._signed_in.repository.id
        row = await self._services.database.read(lambda connection: Store(connection, id).repo())
        assert row is not None
        return RepoContext(self._services, row, self._signed_in.access, self._signed_in.bot, taken)

    async def _handle(self, taken: TakenTask) -> None:
        try:
            await handle(await self.context(taken), work_of(taken.task))
        except (Later, Unavailable) as trouble:
            self.trouble = trouble
            raise

    async def work(
        self, patience: float, on_progress: Callable[[int], None] = lambda pending: None, *, reconciling: bool = True
    ) -> None:
        """Work until no task is due within `patience` seconds. Without `reconciling`, facts are only recorded."""
        services = self._services
        services.reconciles = reconciling
        await queue_reconciling(await self.context())
        worker = Worker(services.queue, services.database, services.metrics, self._handle, self._attempts)
        async with worker.working(GRACE_SECONDS):
            while not await worker.is_idle_until(time.time() + patience):
                on_progress((await services.queue.depth()).pending)
                await asyncio.sleep(POLL_SECONDS)


@contextlib.asynccontextmanager
async def standalone(services: Services, signed_in: SignedIn, attempts: int) -> AsyncIterator[Standalone]:
    """Set up a worker for one repository.

    The configuration is read again, and the newest issues are listed before anything is written. A task that meets an
    outage is put aside after this many `attempts`.
    """
    described = signed_in.repository

    def note(store: Store) -> None:
        store.add_repo(Repo(id=described.id, installation=0, **description(described)))
        store.change_repo(**description(described), config_stale=1, unclear_until=0.0)

    async with services.queue.working():
        await services.database.write(lambda connection: note(Store(connection, described.id)))
        yield Standalone(services, signed_in, attempts)
