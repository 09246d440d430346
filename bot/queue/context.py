"""What a task works with: the services of its process, and its repository."""

import contextlib
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import aiohttp
import sqlalchemy as sa
from cachetools import LRUCache, TTLCache

from bot.config import Config, OperatorConfig, matches_any, merge
from bot.github import payloads
from bot.github.api import RepoApi
from bot.github.auth import Access, GitHubApp
from bot.github.results import Result
from bot.matching import Suggester
from bot.model.repos import Repo
from bot.model.times import HOUR, MINUTE
from bot.policy.authors import BotUser
from bot.policy.trust import is_trusted_branch
from bot.queue import queue_for
from bot.queue.interface import Queue, TakenTask
from bot.queue.tasks import Work, task_of
from bot.runtime.network import new_session
from bot.runtime.settings import Settings
from bot.runtime.telemetry import Metrics
from bot.store import operations
from bot.store.database import Database
from bot.store.repo_store import Store

T = TypeVar("T")


@dataclass(kw_only=True)
class Services:
    settings: Settings
    operator: OperatorConfig
    database: Database
    queue: Queue
    session: aiohttp.ClientSession
    born_at: float
    """When the database was first used, to the second."""
    app: GitHubApp | None = None
    """The GitHub App. Only the server has one, once it is set up."""
    overrides: dict[str, Any] = field(default_factory=dict)
    """Configuration that goes over every repository's own."""
    own_workflow: str | None = None
    """The path of the workflow file, where the bot runs as one. Its database may then lack the last run's work."""
    reconciles: bool = True
    """False while `scan` or `run` reads history, which is judged only once all of it is in."""
    metrics: Metrics = field(default_factory=Metrics)
    configs: LRUCache[str, Config] = field(default_factory=lambda: LRUCache(256))
    """The configuration in force for each set of layers."""
    answers: TTLCache[tuple[Any, ...], Any] = field(default_factory=lambda: TTLCache(1000, 10 * MINUTE))
    """Small answers of GitHub's that many jobs need, by repository id and question."""
    steps: TTLCache[tuple[Any, ...], int | None] = field(default_factory=lambda: TTLCache(5000, 6 * HOUR))
    """The number of the step that runs a test, for the anchor in a link to its log."""
    trees: TTLCache[int, frozenset[str]] = field(default_factory=lambda: TTLCache(4, 10 * MINUTE))
    suggesters: TTLCache[int, Suggester] = field(default_factory=lambda: TTLCache(16, 6 * HOUR))


@contextlib.asynccontextmanager
async def open_services(settings: Settings, operator: OperatorConfig) -> AsyncIterator[Services]:
    with contextlib.closing(Database(settings.database_url)) as database:
        await database.migrate()
        born_at = await database.write(lambda connection: operations.birth(connection, int(time.time())))
        queue = queue_for(database)
        async with queue.opened(), new_session(settings.environ) as session:
            yield Services(
                settings=settings, operator=operator, database=database, queue=queue, session=session, born_at=born_at
            )


class RepoDeleted(Exception):
    """The repository's data was deleted while this task ran."""


class RepoContext:
    """One repository for the length of one task: its row, its configuration, its API and its store."""

    def __init__(
        self, services: Services, row: Repo, access: Access, bot: BotUser, taken: TakenTask | None = None
    ) -> None:
        self.services = services
        self.row = row
        self.bot = bot
        self.taken = taken
        self.has_written = False
        """Whether this task has changed the store, and so may have made something dirty."""
        self.allowance = access.allowance
        self.api = RepoApi(access, row.name, row.id, self.describe_as)
        self.configure()

    def configure(self) -> None:
        layers, configs = [*self.row.layers_in_order, self.services.overrides], self.services.configs
        if (key := repr(layers)) not in configs:
            configs[key] = merge(self.services.operator, *layers)
        self.config: Config = configs[key]

    @property
    def url(self) -> str:
        return f"{self.services.settings.web_url}/{self.row.name}"

    @property
    def handle(self) -> str:
        """The name to show in examples: the one that is easiest to type."""
        return next(iter(self.config.commands.aliases), self.bot.handle)

    @property
    def handles(self) -> list[str]:
        return [self.bot.handle, *self.config.commands.aliases]

    def trusts(self, branch: str) -> bool:
        return is_trusted_branch(branch, self.row, self.config)

    def ignores(self, result: Result) -> bool:
        """The App's own check is ignored too. A workflow's login is every workflow's, and it makes no check."""
        is_own = result.app == self.bot.handle and not self.bot.is_workflow
        return is_own or matches_any(result.check.name if result.check else result.name, self.config.checks.ignore)

    async def read(self, work: Callable[[Store], T]) -> T:
        return await self.services.database.read(lambda connection: work(Store(connection, self.row.id)))

    async def write(self, work: Callable[[Store], T]) -> T:
        def unless_deleted(connection: sa.Connection) -> T:
            store = Store(connection, self.row.id)
            if not store.exists():
                raise RepoDeleted
            return work(store)

        self.has_written = True
        return await self.services.database.write(unless_deleted, scope=self.row.id)

    async def change(self, along_with: Callable[[Store], object] | None = None, /, **values: Any) -> None:
        """Change the repository's own row, in one transaction with other work if there is any."""

        def work(store: Store) -> None:
            if values:
                store.change_repo(**values)
            if along_with:
                along_with(store)

        await self.write(work)
        self.row = replace(self.row, **values)

    async def describe_as(self, described: payloads.Repository) -> None:
        self.api.name = described.full_name
        names = dict.fromkeys((*self.row.former_names, self.row.name))
        former_names = tuple(name for name in names if name != described.full_name)
        await self.change(**description(described), former_names=former_names)

    async def enqueue(self, *work: Work, at: float | None = None) -> None:
        """With `at`, the work is due then, and is not pending meanwhile."""
        if work:
            delivery = self.taken.task.delivery if self.taken else ""
            tasks = [task_of(item, self.row.installation, self.row.id, delivery=delivery, at=at) for item in work]
            await self.services.queue.put(tasks)


def description(repository: payloads.Repository) -> dict[str, Any]:
    return {
        "name": repository.full_name,
        "private": repository.private,
        "default_branch": repository.default_branch,
        "has_issues": repository.has_issues,
        "archived": repository.archived,
    }
