"""Finds what people have done in issues and pull requests since the last run.

GitHub drops a workflow's events when several wait, and sends none for pull requests. What is found here is handled at
once and never queued, since a queued event would put a person's text into the state.
"""

import contextlib
from collections.abc import Sequence
from functools import partial

import msgspec

from bot.github import payloads
from bot.github.api import unless_gone
from bot.github.payloads import Delivery
from bot.ingest.configuration import load_configuration
from bot.ingest.events import handle_webhook, queue_commands
from bot.ingest.issues import absorb_comments, absorb_issues, is_about_tests, login_of, note_labelling
from bot.ingest.pulls import take_pull
from bot.messages.markers import marker_in
from bot.model.issues import Issue
from bot.model.repos import CommandRecord
from bot.model.times import DAY
from bot.policy.labels import spelt_as
from bot.queue.context import RepoContext
from bot.queue.tasks import Webhook, quarantine_by_label
from bot.runtime.errors import Refused
from bot.store.repo_store import Store

Text = payloads.Issue | payloads.Comment

EDITS_FOLLOWED_FOR = 7 * DAY
"""How long the edits of a text are found without their events.

An older text may have outlived the record of its commands, so only its own event says what an edit added.
"""
CLOCKS_DIFFER_BY = 2.0


async def handle_thread_event(repo: RepoContext, event: str, delivery: Delivery) -> None:
    """Handle this run's own `issues` or `issue_comment` event, less what an earlier run has found by itself."""
    issue, text = delivery.issue, delivery.comment or delivery.issue
    if issue and text and (at := text.updated_at.timestamp()) < repo.row.polled_at:
        records = await repo.read(partial(_records_of, issue.number, text))
        has_list = await repo.read(partial(_has_quarantine_list, issue.number, at))
        if delivery.action == "edited" and records and _is_followed(repo, text):
            delivery = msgspec.structs.replace(delivery, changes=None)
        elif delivery.label and spelt_as(delivery.label.name, [repo.config.labels.quarantine]) and has_list:
            return
    await handle_webhook(repo, Webhook(event, delivery))


def _is_followed(repo: RepoContext, text: Text) -> bool:
    return text.created_at.timestamp() >= repo.row.polled_at - EDITS_FOLLOWED_FOR


async def changed_threads(repo: RepoContext, since: float) -> list[payloads.Issue]:
    """The issues and pull requests that have changed, or whose comments have."""
    try:
        return list({thread.number: thread async for thread in repo.api.issues_since(since)}.values())
    except Refused as refusal:
        if refusal.status != 410:
            raise
    # Issues are turned off, so pull requests have to be listed by themselves.
    pulls = await _changed_pulls(repo, since)
    return [thread for pull in pulls if (thread := await unless_gone(repo.api.issue(pull.number)))]


async def take_changes(repo: RepoContext, threads: Sequence[payloads.Issue], since: float, duty_began: float) -> None:
    """Store these threads with their new comments, and queue the commands and suggestions that they call for."""
    has_comments = any(thread.comments for thread in threads)
    comments = [comment async for comment in repo.api.comments_since(since)] if has_comments else []
    if any(thread.pull_request is not None for thread in threads):
        for pull in await _changed_pulls(repo, since):
            await take_pull(repo, pull)
    stored = await repo.read(lambda store: store.issues.numbered([thread.number for thread in threads]))
    issues = [thread for thread in threads if thread.pull_request is None]
    texts: list[Text] = [*threads, *comments]
    # The usual change is the bot's own last comment, which is not worth two requests for the settings.
    if any(_is_new_or_relabelled(issue, stored.get(issue.number)) for issue in issues) or any(
        "@" in (text.body or "") and not (text.user and text.user.login == repo.bot.login) for text in texts
    ):
        await load_configuration(repo)
    await repo.write(partial(_absorb_own_comments, repo, comments))
    for thread in threads:
        await _take_thread(repo, thread, stored.get(thread.number), since, duty_began)
    await repo.write(partial(absorb_comments, repo.bot, comments))
    by_number = {thread.number: thread for thread in threads}
    for comment in sorted(comments, key=lambda comment: comment.id):
        if comment.thread in by_number:
            await _queue_missed_commands(repo, by_number[comment.thread], comment, duty_began)


def _is_new_or_relabelled(issue: payloads.Issue, stored: Issue | None) -> bool:
    return stored is None or {label.name for label in issue.labels} != set(stored.labels)


def _absorb_own_comments(repo: RepoContext, comments: Sequence[payloads.Comment], store: Store) -> None:
    """Store the bot's own comments. They come first, since they show which labels have been answered already."""
    absorb_comments(repo.bot, [comment for comment in comments if comment.user and comment.user.is_bot], store)


async def _changed_pulls(repo: RepoContext, since: float) -> list[payloads.Pull]:
    changed = []
    async with contextlib.aclosing(repo.api.pulls("all")) as pulls:
        async for pull in pulls:
            if pull.updated_at.timestamp() < since:
                break
            changed.append(pull)
    return changed


async def _take_thread(
    repo: RepoContext, thread: payloads.Issue, stored: Issue | None, since: float, duty_began: float
) -> None:
    await _queue_missed_commands(repo, thread, thread, duty_began)
    if thread.pull_request is not None:
        return
    labellings = await _new_labellings(repo, thread, stored, since)
    is_new = stored is None and thread.created_at.timestamp() >= max(since, duty_began)
    if is_new and thread.user and not thread.user.is_bot:
        await handle_webhook(repo, Webhook("issues", Delivery(action="opened", issue=thread, sender=thread.user)))
    else:
        await repo.write(partial(absorb_issues, repo.bot, [thread]))
    for labelling in labellings:
        await _take_labelling(repo, thread, labelling)


async def _new_labellings(
    repo: RepoContext, thread: payloads.Issue, stored: Issue | None, since: float
) -> list[payloads.IssueEvent]:
    """The events that show who set a thread's new labels.

    They cost a request, so they are fetched only where a label can decide something.
    """
    added = {label.name for label in thread.labels} - {*(stored.labels if stored else ())}
    added -= {*(stored.labelled_by if stored else ())} - {spelt_as(repo.config.labels.quarantine, list(added))}
    if not added or not (is_about_tests(thread) or spelt_as(repo.config.labels.quarantine, list(added))):
        return []
    events = await unless_gone(repo.api.issue_events(thread.number)) or []
    latest = {event.label.name: event for event in events if event.event == "labeled" and event.label}
    return [
        event
        for label, event in latest.items()
        if label in added and event.created_at.timestamp() >= since and event.actor and not event.actor.is_bot
    ]


async def _take_labelling(repo: RepoContext, thread: payloads.Issue, labelling: payloads.IssueEvent) -> None:
    label = labelling.label.name if labelling.label else ""
    user, at = login_of(labelling.actor), labelling.created_at.timestamp()
    # If the issue has changed since, nobody knows which text they saw, and so they vouch for none.
    has_changed_since = thread.updated_at.timestamp() > at + CLOCKS_DIFFER_BY
    seen = msgspec.structs.replace(thread, title="") if has_changed_since else thread
    await repo.write(partial(note_labelling, seen, [label], user))
    is_quarantine = spelt_as(label, [repo.config.labels.quarantine])
    if is_quarantine and not await repo.read(partial(_has_quarantine_list, thread.number, at)):
        await repo.enqueue(quarantine_by_label(thread.number, login_of(thread.user), user, at))


def _has_quarantine_list(number: int, labelled_at: float, store: Store) -> bool:
    """Whether the bot has already listed the tests that a quarantine label of that moment covers."""
    answers = {marker.answers for reply in store.comments.by_bot(number, "reply") if (marker := marker_in(reply.body))}
    keys = {quarantine_by_label(number, "", "", labelled_at + offset).key for offset in (-1, 0, 1)}
    return not answers.isdisjoint(keys)


async def _queue_missed_commands(repo: RepoContext, thread: payloads.Issue, text: Text, duty_began: float) -> None:
    """Queue the commands of a text that no run has seen, or those that an edit has added since one did."""
    if "@" not in (text.body or "") or text.user is None or text.created_at.timestamp() < duty_began:
        return
    if not _is_followed(repo, text):
        return
    records = await repo.read(partial(_records_of, thread.number, text))
    # A run that was cut off may have recorded the commands without queueing them.
    if not records or (text.updated_at == text.created_at and not records[0].done):
        await queue_commands(repo, Delivery(action="created", sender=text.user), thread, text)
    elif all(record.digests for record in records):
        edit = Delivery(action="edited", sender=text.user, changes=payloads.Changes(payloads.Change("")))
        await queue_commands(repo, edit, thread, text, {digest for record in records for digest in record.digests})


def _records_of(thread: int, text: Text, store: Store) -> list[CommandRecord]:
    """The command records of a text and of its edits. A key is the thread, the comment if any, and an edit's digest."""
    comment = str(text.id) if isinstance(text, payloads.Comment) else ""
    records = store.commands.select(store.commands.table.c.thread == thread)
    return [record for record in records if [*record.key.split(" "), ""][:2] == [str(thread), comment]]
