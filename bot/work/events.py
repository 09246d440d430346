"""A short function for each webhook. They record facts and queue work; none writes to GitHub."""

import asyncio
from functools import partial

from gidgethub.routing import Router
from gidgethub.sansio import Event

from bot.ci.results import Result, result_of_check, result_of_status
from bot.commands.grammar import added_commands
from bot.commands.labels import spelt_as
from bot.config import CONFIG_PATH, SHARED_REPOSITORY
from bot.facts import Issue, digest
from bot.github import payloads
from bot.github.api import unless_gone
from bot.github.payloads import Delivery
from bot.store import operations
from bot.store.repository import Store
from bot.work.mirror import forget_comment, forget_issue, login_of, note_labelling, take_comment, take_issue, take_pull
from bot.work.orders import queue_order
from bot.work.origins import known_pull, take_run
from bot.work.repository import Repository
from bot.work.verbs.table import Order, by_label, shapes

router = Router()

# A repository's logs are read side by side in this many lanes; green ones have their own, and delay no failure.
FAILURE_LANES = 4
PASS_LANES = 2
# A push lists the files of no more commits than this for certain.
COMMITS_LISTED = 20


@router.register("check_run", action="completed")
async def check_finished(event: Event, delivery: Delivery, repo: Repository) -> None:
    if (check := delivery.check_run) and not repo.ignores(check.name, check.app):
        await _queue_result(repo, result_of_check(check), check.head_sha)


@router.register("status", state="success")
@router.register("status", state="failure")
@router.register("status", state="error")
async def status_posted(event: Event, delivery: Delivery, repo: Repository) -> None:
    if (status := delivery.status) and delivery.commit and not repo.ignores(status.context):
        branches = [branch.name for branch in delivery.branches]
        await _queue_result(repo, result_of_status(status, delivery.commit, branches), delivery.commit.sha)


@router.register("workflow_run", action="completed")
async def workflow_ended(event: Event, delivery: Delivery, repo: Repository) -> None:
    if delivery.workflow_run:
        run = await take_run(repo, delivery.workflow_run)
        await repo.write(lambda store: store.pulls.mark_with_head(run.sha))


@router.register("issues")
async def issue_changed(event: Event, delivery: Delivery, repo: Repository) -> None:
    if (issue := delivery.issue) is None:
        return
    if delivery.action in ("deleted", "transferred"):
        await repo.write(lambda store: forget_issue(store, issue.number))
        return
    await _take_if_news(repo, issue, delivery.sender)
    if delivery.sender.is_bot:
        return
    user, label = delivery.sender.login, delivery.label
    await repo.write(lambda store: store.issues.change(issue.number, touched=True))
    if delivery.action == "labeled" and label:
        await repo.write(partial(note_labelling, issue, [label.name], user))
        if spelt_as(label.name, [repo.config.labels.quarantine]):
            order = by_label(issue.number, login_of(issue.user), user, issue.updated_at.timestamp())
            await repo.enqueue("command", order)
    has_commands = await _queue_commands(repo, delivery, issue, issue)
    if delivery.action == "opened" and repo.config.labels.suggest and not (issue.labels or has_commands):
        await repo.enqueue("suggest", issue.number)


@router.register("issue_comment")
async def comment_changed(event: Event, delivery: Delivery, repo: Repository) -> None:
    issue, comment = delivery.issue, delivery.comment
    # The bot has recorded its own writes, and a late echo of one could undo the next.
    if issue is None or comment is None or repo.identity.is_self(delivery.sender):
        return
    if delivery.action == "deleted":
        await repo.write(partial(forget_comment, comment.id, issue.number))
        return
    await _take_if_news(repo, issue, delivery.sender)
    await take_comment(repo, comment)
    await _queue_commands(repo, delivery, issue, comment)


@router.register("pull_request", action="opened")
@router.register("pull_request", action="reopened")
@router.register("pull_request", action="synchronize")
@router.register("pull_request", action="edited")
@router.register("pull_request", action="closed")
async def pull_changed(event: Event, delivery: Delivery, repo: Repository) -> None:
    if (pull := delivery.pull_request) is None:
        return
    stored = await repo.read(lambda store: store.pulls.get(pull.number))
    if stored is None or stored.head_sha in (pull.head.sha, delivery.before):
        await take_pull(repo, pull)
    else:
        # Pushes arrived out of order, or one was missed.
        await known_pull(repo, pull.number)
    if delivery.action in ("opened", "reopened", "synchronize"):
        await repo.enqueue("inspect", pull.number)
    await _queue_commands(repo, delivery, pull, pull)


@router.register("push")
async def pushed(event: Event, delivery: Delivery, repo: Repository) -> None:
    if delivery.ref != f"refs/heads/{repo.facts.default_branch}":
        return
    touched = any(CONFIG_PATH in (*each.added, *each.modified, *each.removed) for each in delivery.commits)
    if touched or delivery.forced or not 0 < len(delivery.commits) < COMMITS_LISTED:
        await repo.write(partial(_mark_configuration, repo.facts.name))
        await repo.enqueue("reconcile")


@router.register("label", action="edited")
@router.register("label", action="deleted")
async def label_changed(event: Event, delivery: Delivery, repo: Repository) -> None:
    """GitHub changes the label on every issue without counting that as a change to the issue."""
    if delivery.label and delivery.action == "deleted":
        await repo.write(partial(_rename_label, delivery.label.name, None))
    elif delivery.label and delivery.changes and delivery.changes.name and delivery.changes.name.before:
        await repo.write(partial(_rename_label, delivery.changes.name.before, delivery.label.name))


@router.register("repository")
async def repository_changed(event: Event, delivery: Delivery, repo: Repository) -> None:
    """Its name and visibility are up to date by now. A new owner or default branch has other files."""
    await repo.write(lambda store: store.mark_config())


async def _queue_result(repo: Repository, result: Result | None, sha: str) -> None:
    if result is None:
        # A skipped or neutral check may be the last that a pull request was waiting for.
        await repo.write(lambda store: store.pulls.mark_with_head(sha))
    else:
        lane = f"pass {result.id % PASS_LANES}" if result.passed else f"failure {result.id % FAILURE_LANES}"
        await repo.enqueue("result", result, lane)


async def _take_if_news(repo: Repository, issue: payloads.Issue, sender: payloads.User) -> None:
    """Changes within one second cannot be put in order, so where they disagree GitHub is asked."""
    if issue.pull_request is not None:
        return
    stored = await repo.read(lambda store: store.issues.get(issue.number))
    if stored and stored.updated_at == issue.updated_at.timestamp():
        if _disagree(stored, issue):
            issue = await unless_gone(repo.api.issue(issue.number)) or issue
        elif repo.identity.is_self(sender):
            return
    await take_issue(repo, issue)


def _disagree(stored: Issue, told: payloads.Issue) -> bool:
    return (
        stored.is_open != (told.state == "open")
        or stored.title != told.title
        or set(stored.labels) != {label.name for label in told.labels}
        or stored.locked != told.locked
    )


async def _queue_commands(
    repo: Repository,
    delivery: Delivery,
    thread: payloads.Issue | payloads.Pull,
    text: payloads.Issue | payloads.Pull | payloads.Comment,
) -> bool:
    body = text.body or ""
    edit = delivery.changes.body if delivery.changes and delivery.action == "edited" else None
    # The bot's own texts show commands as examples, and stay so when a person edits them.
    by_people = not delivery.sender.is_bot and not (text.user and text.user.is_bot)
    if "@" not in body or not by_people or not (edit or delivery.action in ("opened", "created")):
        return False
    commands = await asyncio.to_thread(added_commands, (edit and edit.before) or "", body, repo.handles, shapes())
    if commands:
        comment = text.id if isinstance(text, payloads.Comment) else None
        at = text.updated_at.timestamp()
        order = Order(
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
        await queue_order(repo, order)
    return bool(commands)


def _mark_configuration(name: str, store: Store) -> None:
    store.mark_config()
    owner, _, repository = name.partition("/")
    if repository == SHARED_REPOSITORY:
        for sibling in operations.all_repos(store.connection):
            if sibling.name.partition("/")[0] == owner:
                Store(store.connection, sibling.id).mark_config()


def _rename_label(old: str, new: str | None, store: Store) -> None:
    for number, labels in store.issues.labelled():
        if old in labels and (issue := store.issues.get(number)):
            renamed = tuple(name for label in labels if (name := new if label == old else label))
            labelled_by = {(new or old) if label == old else label: user for label, user in issue.labelled_by.items()}
            store.issues.change(number, labels=renamed, labelled_by=labelled_by, stale=issue.stale + 1)
