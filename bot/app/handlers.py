"""The function that does each kind of task, and the dispatcher that signs in for it."""

import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import sqlalchemy as sa

from bot.commands.running import restore_commands, run_commands
from bot.github import payloads
from bot.github.api import unless_gone
from bot.github.auth import GitHubApp, Uninstalled
from bot.ingest import past_results
from bot.ingest.configuration import load_configuration
from bot.ingest.events import handle_webhook
from bot.ingest.issues import inspect_issue
from bot.ingest.pulls import compare_pull, inspect_pull
from bot.ingest.results import record_delivered
from bot.maintenance import installations
from bot.maintenance.redelivery import redeliver
from bot.maintenance.sweeps import sweep, upkeep
from bot.model.repos import Repo
from bot.policy.authors import BotUser
from bot.queue import tasks
from bot.queue.context import RepoContext, RepoDeleted, Services, description
from bot.queue.interface import TakenTask, Task
from bot.queue.tasks import INSTALLATION_EVENTS, Webhook, Work, work_of
from bot.reconcile.issues import delete_twin, update_issue
from bot.reconcile.new_issues import open_issues
from bot.reconcile.overview import update_overview
from bot.reconcile.owners import find_owners
from bot.reconcile.planning import reconcile, work_due
from bot.reconcile.pulls import check_configuration, update_pull
from bot.reconcile.reruns import start_reruns
from bot.reconcile.statuses import refresh_batch, refresh_stale
from bot.reconcile.suggestions import suggest_labels
from bot.runtime.errors import Refused
from bot.store import operations
from bot.store.operations import InstallationState
from bot.store.repo_store import Store


async def _reconcile(repo: RepoContext, work: tasks.Reconcile) -> None:
    if repo.row.archived:  # Nothing can be written there, but its dashboard has to be right.
        await refresh_stale(repo)
    else:
        await restore_commands(repo)
        await reconcile(repo)


async def _do_nothing(repo: RepoContext, work: tasks.LoadConfiguration) -> None:
    """Do nothing, since `handle` loads the configuration before any work."""


# Each function takes its repository, or the process's services where the work is the App's own, and then the work.
HANDLERS: Mapping[type[Work], Callable[[Any, Any], Awaitable[None]]] = {
    tasks.Webhook: handle_webhook,
    tasks.RecordResult: record_delivered,
    tasks.ListHistory: past_results.list_history,
    tasks.RecordRun: past_results.record_run,
    tasks.RecordCommit: past_results.record_commit,
    tasks.LoadConfiguration: _do_nothing,
    tasks.InspectPull: inspect_pull,
    tasks.ComparePull: compare_pull,
    tasks.InspectIssue: inspect_issue,
    tasks.RunCommands: run_commands,
    tasks.Reconcile: _reconcile,
    tasks.RefreshBatch: refresh_batch,
    tasks.FindOwners: find_owners,
    tasks.OpenIssues: open_issues,
    tasks.StartReruns: start_reruns,
    tasks.UpdatePull: update_pull,
    tasks.UpdateIssue: update_issue,
    tasks.CheckConfiguration: check_configuration,
    tasks.DeleteTwin: delete_twin,
    tasks.SuggestLabels: suggest_labels,
    tasks.UpdateOverview: update_overview,
    tasks.Sweep: sweep,
    tasks.Redeliver: redeliver,
    tasks.Upkeep: upkeep,
}


async def handle(repo: RepoContext, work: Work) -> None:
    """Do one repository's work, and then have whatever it has marked reconciled, even if it failed halfway."""
    try:
        if not isinstance(work, tasks.Sweep):
            await load_configuration(repo)
        await HANDLERS[type(work)](repo, work)
    except RepoDeleted:
        raise
    except Exception:
        if not isinstance(work, tasks.Reconcile | tasks.RefreshBatch):
            await queue_reconciling(repo)
        raise
    if repo.has_written or isinstance(work, tasks.Reconcile):
        await queue_reconciling(repo)


async def queue_reconciling(repo: RepoContext) -> None:
    if repo.services.reconciles:
        await repo.enqueue(*await repo.read(work_due))


class Known(NamedTuple):
    """What every task needs of the store, read in one go."""

    app: InstallationState
    row: Repo | None
    installation: InstallationState


def _known_of(repo: int, connection: sa.Connection) -> Known:
    row, state_of = Store(connection, repo).repo(), partial(operations.installation_state, connection)
    return Known(state_of(operations.THE_APP), row, state_of(row.installation) if row else InstallationState())


class AppDispatcher:
    """Signs in to each task's installation, and keeps track of which repositories the App serves."""

    def __init__(self, services: Services, app: GitHubApp) -> None:
        self._services = services
        self._app = app

    async def __call__(self, taken: TakenTask) -> None:
        services = self._services
        known = await services.database.read(partial(_known_of, taken.task.repo))
        try:
            async with installations.shared_pause(services, operations.THE_APP, self._app.allowance, known.app):
                await self._dispatch(taken, work_of(taken.task), known)
        except Uninstalled as gone:
            await installations.forget_installation(self._services, gone.installation)
        except RepoDeleted:
            return

    async def _dispatch(self, taken: TakenTask, work: Work, known: Known) -> None:
        task, services = taken.task, self._services
        if isinstance(work, Webhook) and work.event in INSTALLATION_EVENTS:
            await installations.installation_changed(services, task, work.delivery)
        elif isinstance(work, Webhook) and (work.event, work.delivery.action) == ("repository", "deleted"):
            await installations.forget_repositories(services, [task.repo], task.created_at)
        elif task.repo:
            await self._in_repository(taken, work, known)
        else:
            await HANDLERS[type(work)](services, work)

    async def _in_repository(self, taken: TakenTask, work: Work, known: Known) -> None:
        services, app = self._services, self._app
        told = work.delivery.repository if isinstance(work, Webhook) else None
        row = await self._row(taken.task, told, known.row)
        if known.row is None or known.row.installation != row.installation:
            known = await services.database.read(partial(_known_of, row.id))
        access = app.access(row.installation)
        async with installations.shared_pause(services, row.installation, access.allowance, known.installation):
            is_suspended = known.installation.suspended
            if is_suspended and not await installations.resume_unless_suspended(services, row.installation):
                raise Refused(403, "the installation is suspended")
            repo = RepoContext(services, row, access, BotUser(f"{await app.slug()}[bot]"), taken)
            if told and any(getattr(row, name) != value for name, value in description(told).items()):
                # The delivery may be an old one, so GitHub has the last word.
                await repo.describe_as(await unless_gone(repo.api.describe()) or told)
            await handle(repo, work)
            if not repo.row.learned and isinstance(work, Webhook) and work.event in ("check_run", "status"):
                # By now the result at hand is on its way, and is not taken for history.
                await repo.enqueue(past_results.learning())
                await repo.change(learned=True)

    async def _row(self, task: Task, told: payloads.Repository | None, row: Repo | None) -> Repo:
        database = self._services.database
        if told and row and told.private and not row.private:
            # A repository that has turned private leaves the public pages at once, even if GitHub is down.
            row = await database.write(partial(_store_repository, told, row.installation), scope=task.repo)
        # A late delivery must not bring back a repository that was removed, nor undo a transfer.
        is_news = row is None or row.installation != task.installation
        if told and is_news and (installation := await self._app.installation_on(told.full_name)):
            row = await database.write(partial(_store_repository, told, installation), scope=task.repo)
        if row is None:
            raise RepoDeleted
        return row


def _store_repository(told: payloads.Repository, installation: int, connection: sa.Connection) -> Repo | None:
    store = Store(connection, told.id)
    store.add_repo(Repo(id=told.id, installation=installation, swept_at=time.time(), **description(told)))
    store.change_repo(installation=installation)
    if told.private:
        store.change_repo(private=True)
    return store.repo()
