"""A short function for each webhook. They record facts and queue work; none writes to GitHub."""

import asyncio
import time
from collections.abc import Collection
from dataclasses import replace
from functools import partial

import msgspec
from gidgethub.routing import Router
from gidgethub.sansio import Event

from bot.ci import service_of
from bot.ci.actions import run_id_of, run_of
from bot.commands.grammar import added_commands
from bot.config import CONFIG_PATH, SHARED_REPOSITORY
from bot.github import payloads
from bot.github.api import unless_gone
from bot.github.payloads import Delivery
from bot.github.results import Result, result_of_check, result_of_status
from bot.ingest import waits
from bot.ingest.issues import forget_comment, forget_issue, login_of, note_labelling, take_comment, take_issue
from bot.ingest.origins import absorb_commits
from bot.ingest.past_results import reruns_waiting_for
from bot.ingest.pulls import known_pull, take_pull
from bot.messages.markers import marker_in
from bot.model.fingerprints import digest
from bot.model.issues import Issue
from bot.model.jobs import Run, UnreadResult
from bot.model.repos import CommandRecord, Repo
from bot.policy.labels import spelt_as
from bot.policy.owners import CODEOWNERS_PATHS
from bot.queue.context import RepoContext
from bot.queue.interface import Task
from bot.queue.tasks import (
    INSTALLATION_EVENTS,
    FindOwners,
    InspectPull,
    LoadConfiguration,
    RecordResult,
    RecordRun,
    RunCommands,
    SuggestLabels,
    Webhook,
    quarantine_by_label,
    task_of,
)
from bot.store import operations
from bot.store.repo_store import Store

router = Router()

# Each CI service's logs are read side by side in this many lanes. Green ones have their own, and delay no failure.
FAILURE_LANES = 4
PASS_LANES = 2
# A push lists the files of no more commits than this for certain.
COMMITS_LISTED = 20


def is_of_interest(event: str, action: str | None, state: str | None = None) -> bool:
    return bool(router.fetch(_routed(event, action, state)))


def task_for(event: str, guid: str, delivery: Delivery) -> Task | None:
    """The task that handles a delivery, or None if the delivery is of no interest."""
    if delivery.installation is None:
        return None
    if event in INSTALLATION_EVENTS:
        repo = 0
    elif delivery.repository and is_of_interest(event, delivery.action, delivery.state):
        repo = delivery.repository.id
    else:
        return None
    return task_of(Webhook(event, delivery), delivery.installation.id, repo, delivery=guid)


async def handle_webhook(repo: RepoContext, work: Webhook) -> None:
    await router.dispatch(_routed(work.event, work.delivery.action, work.delivery.state), work.delivery, repo)


def _routed(event: str, action: str | None, state: str | None) -> Event:
    return Event({"action": action, "state": state}, event=event, delivery_id="")


@router.register("check_run", action="completed")
async def check_finished(event: Event, delivery: Delivery, repo: RepoContext) -> None:
    if delivery.check_run:
        await _queue_result(repo, result_of_check(delivery.check_run))


@router.register("status", state="success")
@router.register("status", state="failure")
@router.register("status", state="error")
async def status_posted(event: Event, delivery: Delivery, repo: RepoContext) -> None:
    if (status := delivery.status) and delivery.commit:
        await _queue_result(
            repo, result_of_status(status, delivery.commit, [branch.name for branch in delivery.branches])
        )


@router.register("workflow_run", action="requested")
async def workflow_started(event: Event, delivery: Delivery, repo: RepoContext) -> None:
    """Store a workflow run that has begun. Knowing the run now saves a request when its first job ends."""
    if payload := delivery.workflow_run:
        await repo.write(lambda store: store.runs.note(run_of(payload, repo.row.id)))


@router.register("workflow_run", action="completed")
async def workflow_ended(event: Event, delivery: Delivery, repo: RepoContext) -> None:
    if payload := delivery.workflow_run:
        run = replace(run_of(payload, repo.row.id), done=True, delivered=True)
        if await repo.write(partial(_note_run_ended, run)):
            await repo.enqueue(RecordRun(payload, again=True))
        await repo.enqueue(*await repo.read(partial(reruns_waiting_for, run.id)))


def _note_run_ended(run: Run, store: Store) -> bool:
    """Store the end of a run.

    Returns whether a failed job is worth reading again, since logs and reports can come late.
    """
    store.runs.note(run)
    waits.run_ended(store, run)
    if is_incomplete := store.jobs.any_incomplete(run):
        store.unread_results.put(UnreadResult(id=run.id, sha=run.sha, at=time.time()))
    return is_incomplete


@router.register("issues")
async def issue_changed(event: Event, delivery: Delivery, repo: RepoContext) -> None:
    if delivery.issue is None:
        return
    issue = delivery.issue
    if delivery.action in ("deleted", "transferred"):
        await repo.write(lambda store: forget_issue(store, issue.number))
        return
    if delivery.action == "closed":
        issue = msgspec.structs.replace(issue, closed_by=delivery.sender)
    await _take_if_news(repo, issue, delivery.sender)
    if delivery.sender.is_bot:
        await queue_commands(repo, delivery, issue, issue)
        return
    user, label = delivery.sender.login, delivery.label
    await repo.write(lambda store: store.issues.change(issue.number, touched=True))
    if delivery.action == "labeled" and label:
        await repo.write(partial(note_labelling, issue, [label.name], user))
        if spelt_as(label.name, [repo.config.labels.quarantine]):
            await repo.enqueue(
                quarantine_by_label(issue.number, login_of(issue.user), user, issue.updated_at.timestamp())
            )
    has_commands = await queue_commands(repo, delivery, issue, issue)
    if delivery.action == "opened" and repo.config.labels.suggest and not (issue.labels or has_commands):
        await repo.enqueue(SuggestLabels(issue.number))


@router.register("issue_comment")
async def comment_changed(event: Event, delivery: Delivery, repo: RepoContext) -> None:
    issue, comment = delivery.issue, delivery.comment
    if issue is None or comment is None:
        return
    if delivery.sender.login == repo.bot.login:
        # The bot has recorded its own writes, and a late echo of one could undo the next. An unknown one landed late.
        if delivery.action == "created" and not await repo.read(lambda store: store.comments.get(comment.id)):
            await take_comment(repo, comment)
        return
    if delivery.action == "deleted":
        await repo.write(partial(forget_comment, comment.id, issue.number))
        return
    await _take_if_news(repo, issue, delivery.sender)
    await take_comment(repo, comment)
    await queue_commands(repo, delivery, issue, comment)


@router.register("pull_request", action="opened")
@router.register("pull_request", action="reopened")
@router.register("pull_request", action="synchronize")
@router.register("pull_request", action="edited")
@router.register("pull_request", action="closed")
async def pull_changed(event: Event, delivery: Delivery, repo: RepoContext) -> None:
    if (pull := delivery.pull_request) is None:
        return
    stored = await repo.read(lambda store: store.pulls.get(pull.number))
    if stored is None or stored.head_sha in (pull.head.sha, delivery.before):
        await take_pull(repo, pull)
    else:
        # Pushes arrived out of order, or one was missed.
        await known_pull(repo, pull.number)
    if delivery.action in ("opened", "reopened", "synchronize"):
        await repo.enqueue(InspectPull(pull.number))
    await queue_commands(repo, delivery, pull, pull)


@router.register("push")
async def pushed(event: Event, delivery: Delivery, repo: RepoContext) -> None:
    branch = (delivery.ref or "").removeprefix("refs/heads/")
    if branch == delivery.ref or not repo.trusts(branch):
        return
    if (head := delivery.head_commit) and head.id:
        described = payloads.GitCommit(payloads.Signature(head.timestamp), head.message)
        commit = payloads.Commit(head.id, described, (payloads.Parent(delivery.before or ""),))
        await repo.write(partial(absorb_commits, [commit]))
    if branch != repo.row.default_branch:
        return
    touched = {
        path
        for pushed_commit in delivery.commits
        for path in (*pushed_commit.added, *pushed_commit.modified, *pushed_commit.removed)
    }
    if CONFIG_PATH in touched or delivery.forced or not 0 < len(delivery.commits) < COMMITS_LISTED:
        affected = await repo.write(partial(_mark_configuration, repo.row))
        await repo.services.queue.put(
            [task_of(LoadConfiguration(), target.installation, target.id) for target in affected]
        )
    if not touched.isdisjoint(CODEOWNERS_PATHS):
        repo.services.answers.pop((repo.row.id, "codeowners"), None)
        await repo.write(lambda store: store.failed_tests.update(owners=None))
        await repo.enqueue(FindOwners())


@router.register("label", action="edited")
@router.register("label", action="deleted")
async def label_changed(event: Event, delivery: Delivery, repo: RepoContext) -> None:
    """Rename or remove a label on the stored issues.

    GitHub changes the label on every issue without counting that as a change to the issue.
    """
    if delivery.label and delivery.action == "deleted":
        await repo.write(partial(_rename_label, delivery.label.name, None))
    elif delivery.label and delivery.changes and delivery.changes.name and delivery.changes.name.before:
        await repo.write(partial(_rename_label, delivery.changes.name.before, delivery.label.name))


@router.register("repository")
async def repository_changed(event: Event, delivery: Delivery, repo: RepoContext) -> None:
    """Have the configuration read again, since a new owner or default branch has other files.

    The name and the visibility are up to date by now.
    """
    await repo.write(Store.mark_config)


async def _queue_result(repo: RepoContext, result: Result) -> None:
    if repo.ignores(result):
        return
    if result.skipped:
        await repo.write(lambda store: waits.check_ended(store, result.sha, result.name))
        return
    if run_id_of(result):
        await repo.write(
            lambda store: store.unread_results.put(UnreadResult(id=result.id, sha=result.sha, at=time.time()))
        )
    lane = f"pass {result.id % PASS_LANES}" if result.passed else f"failure {result.id % FAILURE_LANES}"
    await repo.enqueue(RecordResult(result, f"{service_of(repo, result).name} {lane}"))


async def _take_if_news(repo: RepoContext, issue: payloads.Issue, sender: payloads.User) -> None:
    """Store the issue that an event carries.

    Changes within one second cannot be put in order, so where they disagree GitHub is asked.
    """
    if issue.pull_request is not None:
        return
    stored = await repo.read(lambda store: store.issues.get(issue.number))
    if stored and stored.updated_at == issue.updated_at.timestamp():
        if _disagree(stored, issue):
            issue = await unless_gone(repo.api.issue(issue.number)) or issue
        elif sender.login == repo.bot.login:
            return
    await take_issue(repo, issue)


def _disagree(stored: Issue, told: payloads.Issue) -> bool:
    return (
        stored.is_open != (told.state == "open")
        or stored.title not in (told.title, "")
        or set(stored.labels) != {label.name for label in told.labels}
        or stored.locked != told.locked
    )


async def queue_commands(
    repo: RepoContext,
    delivery: Delivery,
    thread: payloads.Issue | payloads.Pull,
    text: payloads.Issue | payloads.Pull | payloads.Comment,
    known: Collection[str] = (),
) -> bool:
    """Queue the commands that a text or its edit adds, but for those with a `known` digest. Returns whether any."""
    body = text.body or ""
    edit = delivery.changes.body if delivery.changes and delivery.action == "edited" else None
    # The bot's own texts show commands as examples, and stay so when a person edits them.
    is_obeyed = all(_is_obeyed(repo, user, body) for user in (delivery.sender, text.user) if user)
    if "@" not in body or not is_obeyed or not (edit or delivery.action in ("opened", "created")):
        return False
    commands = await asyncio.to_thread(added_commands, (edit and edit.before) or "", body, repo.handles)
    if commands := [command for command in commands if digest(repr(command)) not in known]:
        comment = text.id if isinstance(text, payloads.Comment) else None
        at = text.updated_at.timestamp()
        work = RunCommands(
            key=f"{thread.number} {comment or ''} {digest(f'{at} {body}') if edit else ''}".strip(),
            thread=thread.number,
            thread_author=login_of(thread.user),
            on_pull=isinstance(thread, payloads.Pull) or thread.pull_request is not None,
            comment=comment,
            user=delivery.sender.login,
            at=at,
            commands=tuple(commands),
            edited=edit is not None,
        )
        digests = tuple(digest(repr(command)) for command in commands)
        record = CommandRecord(key=work.key, user=work.user, thread=work.thread, at=time.time(), digests=digests)
        await repo.write(lambda store: store.commands.add([record]))
        await repo.enqueue(work)
    return bool(commands)


def _is_obeyed(repo: RepoContext, user: payloads.User, body: str) -> bool:
    """Whether this user's commands are run.

    People are, and the bots of `commands.bots`. The bot itself never is, also not under an earlier login.
    """
    if not user.is_bot:
        return True
    return repo.config.commands.lists_as_bot(user.login) and user.login != repo.bot.login and not marker_in(body)


def _mark_configuration(changed: Repo, store: Store) -> list[Repo]:
    """Mark the configuration as stale in each repository that this one's file applies to.

    Returns those repositories.
    """
    owner, _, name = changed.name.partition("/")
    affected = [changed]
    if name == SHARED_REPOSITORY:
        affected = [repo for repo in operations.all_repos(store.connection) if repo.name.partition("/")[0] == owner]
    for repo in affected:
        Store(store.connection, repo.id).mark_config()
    return affected


def _rename_label(old: str, new: str | None, store: Store) -> None:
    for number, labels in store.issues.labelled():
        if old in labels and (issue := store.issues.get(number)):
            renamed = tuple(name for label in labels if (name := new if label == old else label))
            labelled_by = {(new or old) if label == old else label: user for label, user in issue.labelled_by.items()}
            store.issues.change(number, labels=renamed, labelled_by=labelled_by)
            store.issues.mark(number)
