"""One repository for the length of one task: its facts, its configuration, its API and its store."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import msgspec
import sqlalchemy as sa

from bot.ci.actions import APP_SLUG
from bot.config import matches_any, merge
from bot.facts import Repo
from bot.github import payloads
from bot.github.api import RepoApi
from bot.github.auth import Access
from bot.queue.interface import Claim, Task
from bot.store.repository import Store
from bot.work.services import Services

T = TypeVar("T")

# Everything that writes to a repository on GitHub shares one lane, and so happens one at a time, in this order.
WRITERS = {"command": 3, "inspect": 2, "reconcile": 1, "suggest": 0, "review": 0, "sweep": -1}


class Forgotten(Exception):
    """The repository's data was deleted while this task ran."""


@dataclass(frozen=True, slots=True)
class Identity:
    login: str
    guest: bool = False
    """A scan, which writes with someone's token beside an App whose name it does not know."""

    @property
    def handle(self) -> str:
        return self.login.removesuffix("[bot]")

    def is_self(self, user: payloads.User | None) -> bool:
        """Whether a marker in this user's text counts."""
        if user is None:
            return False
        return user.login == self.login or (self.guest and user.is_bot and user.login != f"{APP_SLUG}[bot]")


class Repository:
    def __init__(
        self, services: Services, facts: Repo, access: Access, identity: Identity, claim: Claim | None = None
    ) -> None:
        self.services = services
        self.facts = facts
        self.identity = identity
        self.claim = claim
        self.allowance = access.allowance
        self.api = RepoApi(access, facts.name, facts.id, self.describe_as)
        self.overrides: dict[str, Any] = {}
        self.configure()

    def configure(self) -> None:
        self.config = merge(self.services.operator, *self.facts.layers_in_order, self.overrides)

    @property
    def handle(self) -> str:
        """The name to show in examples: the one that is easiest to type."""
        return next(iter(self.config.commands.aliases), self.identity.handle)

    @property
    def handles(self) -> list[str]:
        return [self.identity.handle, *self.config.commands.aliases]

    def trusts(self, branch: str) -> bool:
        return branch == self.facts.default_branch or matches_any(branch, self.config.branches.trusted)

    def ignores(self, check: str, app: payloads.App | None = None) -> bool:
        return matches_any(check, self.config.checks.ignore) or (app is not None and app.slug == self.identity.handle)

    async def read(self, work: Callable[[Store], T]) -> T:
        return await self.services.database.read(lambda connection: work(Store(connection, self.facts.id)))

    async def write(self, work: Callable[[Store], T]) -> T:
        def unless_forgotten(connection: sa.Connection) -> T:
            store = Store(connection, self.facts.id)
            if not store.exists():
                raise Forgotten
            return work(store)

        return await self.services.database.write(unless_forgotten, scope=self.facts.id)

    async def change(self, along_with: Callable[[Store], object] | None = None, /, **values: Any) -> None:
        """Change the repository's own facts, in one transaction with other work if there is any."""

        def work(store: Store) -> None:
            store.change_repo(**values)
            if along_with:
                along_with(store)

        await self.write(work)
        self.facts = replace(self.facts, **values)

    async def describe_as(self, described: payloads.Repository) -> None:
        self.api.name = described.full_name
        await self.change(**description(described))

    async def enqueue(self, kind: str, payload: object = None, lane: str = "write") -> None:
        """A task without a payload merges with one of its kind that is already waiting."""
        task = Task(
            kind=kind,
            lane=f"{self.facts.id}:{lane}",
            installation=self.facts.installation,
            repo=self.facts.id,
            payload=msgspec.json.encode(payload).decode() if payload else "",
            key=None if payload else f"{self.facts.id}:{kind}",
            priority=WRITERS.get(kind, 0),
            delivery=self.claim.task.delivery if self.claim else "",
        )
        await self.services.queue.put([task])


def description(repository: payloads.Repository) -> dict[str, Any]:
    return {
        "name": repository.full_name,
        "private": repository.private,
        "default_branch": repository.default_branch,
        "has_issues": repository.has_issues,
        "archived": repository.archived,
    }
