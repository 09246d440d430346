"""From a delivery to a task, and from a task to the function that does it."""

import time
from functools import partial

import msgspec
import sqlalchemy as sa
from gidgethub.sansio import Event

from bot.ci.results import Result
from bot.errors import Refused
from bot.facts import Repo
from bot.github import manifest, payloads
from bot.github.api import unless_gone
from bot.github.auth import GitHubApp, Uninstalled
from bot.github.payloads import Delivery
from bot.queue.interface import Claim, Task
from bot.store import operations
from bot.store.repository import Store
from bot.work import chores, installations
from bot.work.configuration import load_configuration
from bot.work.events import router
from bot.work.inspection import inspect
from bot.work.orders import obey
from bot.work.reconcile import has_work, reconcile
from bot.work.repository import Forgotten, Identity, Repository, description
from bot.work.results import PATIENT_ATTEMPTS, record_result
from bot.work.review import is_worth_a_review, review
from bot.work.services import Services
from bot.work.suggestions import suggest
from bot.work.verbs.table import Order

EVENTS = frozenset((*manifest.EVENTS, *installations.EVENTS))


def task_for(event: str, guid: str, delivery: Delivery) -> Task | None:
    """None for a delivery of no interest. A repository's deliveries share a lane, and so keep their order."""
    if delivery.installation is None:
        return None
    installation, repository = delivery.installation.id, delivery.repository
    if event in installations.EVENTS:
        repo, lane = 0, f"installation {installation}"
    elif repository and router.fetch(_routed(event, guid, delivery)):
        repo, lane = repository.id, f"{repository.id}:events"
    else:
        return None
    payload = msgspec.json.encode(delivery).decode()
    return Task(kind=event, lane=lane, installation=installation, repo=repo, payload=payload, delivery=guid)


def _routed(event: str, guid: str, delivery: Delivery) -> Event:
    return Event({"action": delivery.action, "state": delivery.state}, event=event, delivery_id=guid)


class Dispatcher:
    def __init__(self, services: Services, app: GitHubApp) -> None:
        self._services = services
        self._app = app

    async def __call__(self, claim: Claim) -> None:
        try:
            async with installations.shared_pause(self._services, operations.THE_APP, self._app.allowance):
                await self._dispatch(claim)
        except Uninstalled as gone:
            await installations.forget_installation(self._services, gone.installation)
        except Forgotten:
            return

    async def _dispatch(self, claim: Claim) -> None:
        task, services = claim.task, self._services
        delivery = msgspec.json.decode(task.payload, type=Delivery) if task.kind in EVENTS else None
        if task.kind == "redeliver":
            await chores.redeliver(services, self._app)
        elif task.kind == "upkeep":
            await chores.upkeep(services, self._app)
        elif delivery and task.kind in installations.EVENTS:
            await installations.installation_changed(services, task, delivery)
        elif delivery and (task.kind, delivery.action) == ("repository", "deleted"):
            await installations.forget_repositories(services, [task.repo], task.created_at)
        else:
            await self._in_repository(claim, delivery)

    async def _in_repository(self, claim: Claim, delivery: Delivery | None) -> None:
        services, app = self._services, self._app
        told = delivery.repository if delivery else None
        facts = await self._facts(claim.task, told)
        access = app.access(facts.installation)
        async with installations.shared_pause(services, facts.installation, access.allowance) as suspended:
            if suspended and not await installations.resume_unless_suspended(services, app, facts.installation):
                raise Refused(403, "the installation is suspended")
            repo = Repository(services, facts, access, Identity(f"{await app.slug()}[bot]"), claim)
            if told and _differs(facts, told):
                # The delivery may be an old one, so GitHub has the last word.
                await repo.describe_as(await unless_gone(repo.api.describe()) or told)
            if claim.task.kind == "sweep":
                await chores.sweep(repo, app)
            else:
                await load_configuration(repo)
                await _do(repo, claim.task, delivery)
        if await repo.read(has_work):
            await repo.enqueue("reconcile")

    async def _facts(self, task: Task, told: payloads.Repository | None) -> Repo:
        database = self._services.database
        facts = await database.read(lambda connection: Store(connection, task.repo).repo())
        if told and facts and told.private and not facts.private:
            # A repository that has turned private leaves the public pages at once, even if GitHub is down.
            facts = await database.write(partial(_noted, told, facts.installation), scope=task.repo)
        # A late delivery must not bring back a repository that was removed, nor undo a transfer.
        is_news = facts is None or facts.installation != task.installation
        if told and is_news and (installation := await self._app.installation_on(told.full_name)):
            facts = await database.write(partial(_noted, told, installation), scope=task.repo)
        if facts is None:
            raise Forgotten
        return facts


def _noted(told: payloads.Repository, installation: int, connection: sa.Connection) -> Repo | None:
    store = Store(connection, told.id)
    store.add_repo(Repo(id=told.id, installation=installation, swept_at=time.time(), **description(told)))
    store.change_repo(installation=installation)
    if told.private:
        store.change_repo(private=True)
    return store.repo()


def _differs(facts: Repo, told: payloads.Repository) -> bool:
    return any(getattr(facts, name) != value for name, value in description(told).items())


async def _do(repo: Repository, task: Task, delivery: Delivery | None) -> None:
    match task.kind:
        case _ if delivery:
            await router.dispatch(_routed(task.kind, task.delivery, delivery), delivery, repo)
        case "result":
            result = msgspec.json.decode(task.payload, type=Result)
            await record_result(repo, result, patient=task.attempt < PATIENT_ATTEMPTS)
            if result.passed and await repo.read(partial(is_worth_a_review, result.sha)):
                await repo.enqueue("review")
        case "command":
            await obey(repo, msgspec.json.decode(task.payload, type=Order))
        case "inspect":
            await inspect(repo, int(task.payload))
        case "suggest":
            await suggest(repo, int(task.payload))
        case "reconcile":
            await reconcile(repo)
        case "review":
            await review(repo)
        case _:
            raise Refused(400, f"this version does not know tasks of the kind {task.kind}")
