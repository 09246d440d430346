"""Keeps each quarantine true: it narrows a bare name, says when the test looks fixed, and lifts it at its end."""

import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

import msgspec

from bot.config import Config
from bot.github.api import unless_gone
from bot.github.pacing import Urgency
from bot.ingest.issues import absorb_comments, login_of, take_issue
from bot.messages import replies
from bot.messages.markers import Marker, MarkerQuarantine, marker_in, with_marker
from bot.model.issues import Comment, Issue
from bot.model.statuses import Status
from bot.model.times import date_of
from bot.policy.authors import WORKFLOW_LOGIN
from bot.policy.labels import spelt_as
from bot.policy.own_issues import is_quarantined
from bot.policy.quarantine import LIST_REACTION, PostedList, Quarantine, is_vouched_for_by_a_bot, narrowed
from bot.queue.context import RepoContext
from bot.queue.tasks import UpdateIssue
from bot.reconcile.writing import GitHubWrite, perform, reply_once, say_once
from bot.store.repo_store import Store


@dataclass(frozen=True, slots=True)
class StoredQuarantine:
    """The latest list on an open issue that has the label, as far as the bot's copy of the thread shows."""

    issue: Issue
    comment: Comment
    marker: Marker
    listed: Quarantine

    @property
    def quarantine(self) -> Quarantine:
        """The list with its first day. A list of version 1 has none, so its comment's date stands in."""
        return replace(self.listed, since=self.listed.since or date_of(self.comment.created_at))


def stored_quarantine(number: int, config: Config, store: Store) -> StoredQuarantine | None:
    issue = store.issues.get(number)
    if issue is None or not issue.is_open or not is_quarantined(issue, config):
        return None
    for comment in reversed(store.comments.by_bot(number, "reply")):
        if (marker := marker_in(comment.body)) and marker.quarantine:
            listed = marker.quarantine.as_quarantine()
            return StoredQuarantine(issue, comment, marker, listed) if listed.tests else None
    return None


def stored_quarantines(config: Config, store: Store) -> list[StoredQuarantine]:
    """The repository's quarantines, the oldest first."""
    quarantines = (stored_quarantine(number, config, store) for number in store.comments.threads_with_quarantines())
    return sorted(filter(None, quarantines), key=lambda stored: (stored.quarantine.since, stored.issue.number))


def quarantine_updates_due(config: Config, store: Store) -> list[UpdateIssue]:
    """The updates that no event brings. An end has passed, or a list of version 1 lacks the App's reaction."""
    today = date_of(time.time())
    stored = stored_quarantines(config, store)
    unvouched = [entry for entry in stored if not entry.listed.since and entry.comment.author != WORKFLOW_LOGIN]
    return [UpdateIssue(entry.issue.number) for entry in stored if entry.listed.has_ended(today) or entry in unvouched]


async def update_quarantine(repo: RepoContext, number: int) -> None:
    stored = await repo.read(partial(stored_quarantine, number, repo.config))
    if stored is None or repo.config.dry_run:
        return
    statuses, has_news = await repo.read(partial(_statuses_on, number))
    wanted = narrowed(stored.quarantine, statuses)
    is_own_app = repo.bot.is_sole_writer_as(stored.comment.author) and not repo.bot.is_workflow
    if wanted.has_ended(date_of(time.time())):
        if is_own_app or await _is_vouched_for(repo, stored):
            await _lift(repo, stored, replies.quarantine_ended(wanted, repo.handle), f"ended {stored.comment.id}")
        return
    if is_own_app and wanted != stored.listed:
        await _edit_list(repo, stored, wanted)
    elif wanted.tests != stored.listed.tests and await _is_vouched_for(repo, stored):
        await _post_list(repo, stored, wanted)
    if statuses and all(status.looks_fixed for status in statuses) and not has_news:
        await _tell_of_fix(repo, stored, statuses[0])


def _statuses_on(number: int, store: Store) -> tuple[list[Status], bool]:
    """The statuses on an issue, and whether a new failure of one of them is still to be judged."""
    statuses = store.statuses.on_issues([number])
    tests = store.failed_tests.named({status.fingerprint for status in statuses}).values()
    return [status for status in statuses if status.failures] or statuses, any(test.stale for test in tests)


async def _is_vouched_for(repo: RepoContext, stored: StoredQuarantine) -> bool:
    """Whether a bot's reaction vouches for the list.

    A list under the name that all workflows share may be an echo, which the bot must not make its own.
    """
    comment = stored.comment
    given = await unless_gone(repo.api.reactions(comment.thread, comment.id)) or []
    reactions = tuple(
        (reaction.content, login_of(reaction.user), reaction.created_at) for reaction in given if reaction.created_at
    )
    edited_at = datetime.fromtimestamp(comment.updated_at, UTC)
    return is_vouched_for_by_a_bot(PostedList(stored.listed, comment.author, edited_at, reactions))


async def _edit_list(repo: RepoContext, stored: StoredQuarantine, wanted: Quarantine) -> None:
    comment = stored.comment
    if stored.listed.since is None:
        await _react(repo, comment.thread, comment.id)
    marker = msgspec.structs.replace(stored.marker, quarantine=MarkerQuarantine.of(wanted))
    text = with_marker(replies.quarantined(wanted, repo.handle), marker)
    write = GitHubWrite("update record", comment.thread, Urgency.ISSUE, "its list of quarantined tests", text)
    await perform(repo, write, partial(repo.api.edit_comment, comment.id, text), absorb_comments)


async def _post_list(repo: RepoContext, stored: StoredQuarantine, wanted: Quarantine) -> None:
    """Post the narrowed list as a new reply. An edit would void the reaction that vouches for a workflow's list."""
    number, text = stored.issue.number, replies.quarantined(wanted, repo.handle)
    marker = Marker("reply", answers=f"narrowed {stored.comment.id}", quarantine=MarkerQuarantine.of(wanted))
    if reply := await reply_once(repo, number, text, marker, stored.comment.created_at, Urgency.ISSUE):
        await _react(repo, number, reply.id)


async def _react(repo: RepoContext, number: int, comment: int) -> None:
    write = GitHubWrite("acknowledge", number, Urgency.ISSUE, "its own list of quarantined tests")
    await perform(repo, write, partial(repo.api.react, number, comment, LIST_REACTION))


async def _tell_of_fix(repo: RepoContext, stored: StoredQuarantine, flake: Status) -> None:
    """Say that a quarantine can be lifted, or lift it, once for each last failure.

    A triager who quarantines the test again after that has the last word.
    """
    answers, lifts = f"liftable {flake.last_seen:.0f}", repo.config.issues.close_when_fixed
    text = replies.quarantine_can_be_lifted(flake, lifts, repo.handle)
    earlier = await repo.read(lambda store: store.comments.by_bot(stored.issue.number, "reply"))
    said = (reply for reply in earlier if (marker := marker_in(reply.body)) and marker.answers == answers)
    if lifts and all(reply.id > stored.comment.id for reply in said):
        await _lift(repo, stored, text, answers)
    elif not lifts:
        await say_once(
            repo, stored.issue, with_marker(text, Marker("reply", answers=answers)), answers, "it looks fixed"
        )


async def _lift(repo: RepoContext, stored: StoredQuarantine, text: str, answers: str) -> None:
    issue = stored.issue
    await say_once(repo, issue, with_marker(text, Marker("reply", answers=answers)), answers, "its quarantine is over")
    if label := spelt_as(repo.config.labels.quarantine, issue.labels):
        write = GitHubWrite("unquarantine", issue.number, Urgency.ISSUE, "its quarantine is over")
        await perform(repo, write, partial(repo.api.remove_label, issue.number, label))
        await take_issue(repo, await repo.api.issue(issue.number))
