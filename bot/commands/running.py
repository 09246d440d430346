"""Runs the commands of one text: limits, the 👍 and the one reply. Also reads lasting commands back from GitHub."""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from bot.commands import failures, issues, labels, reruns  # noqa: F401 (importing them fills the table of verbs)
from bot.commands.grammar import Command, find_commands
from bot.commands.labels import vouching_labeller
from bot.commands.verbs import COMMANDS_PER_TEXT, VERBS, Invocation, carry_out
from bot.github.api import unless_gone
from bot.github.pacing import Urgency
from bot.ingest import dirty
from bot.ingest.index import OVERLAP_SECONDS, ensure_index
from bot.messages import replies
from bot.messages.markers import Marker, MarkerCorrection, MarkerQuarantine
from bot.model.issues import Comment, Issue
from bot.model.repos import CommandRecord
from bot.model.times import HOUR
from bot.policy.labels import spelt_as
from bot.policy.quarantine import LIST_REACTION
from bot.queue.context import RepoContext
from bot.queue.tasks import RunCommands, UpdateOverview
from bot.reconcile.writing import GitHubWrite, answer_to, has_thumbs_up, perform, reply_once
from bot.runtime.errors import Later, Refused
from bot.store.repo_store import Store


class HourlyLimit(NamedTuple):
    """How often one person may do something in an hour."""

    anyone: int
    triager: int


TEXTS_RUN = HourlyLimit(anyone=30, triager=1000)
REPLIES_GIVEN = HourlyLimit(anyone=5, triager=30)
KEPT_IN_ORDER_SECONDS = 600.0


async def run_commands(repo: RepoContext, text: RunCommands) -> None:
    record = await repo.read(lambda store: store.commands.get(text.key))
    record = record or CommandRecord(key=text.key, user=text.user, thread=text.thread, at=time.time())
    if record.done:
        return
    if await repo.read(lambda store: store.commands.waiting_before(record, time.time() - KEPT_IN_ORDER_SECONDS)):
        raise Later(1, "an earlier command on this thread is being retried")
    has_run = await _has_run_before(repo, text)
    if has_run and repo.services.own_workflow:
        await _repeat_what_was_lost(repo, text)
    replied = not has_run and await _answer(Invocation(repo, text))
    await repo.write(lambda store: store.commands.put(replace(record, done=True, replied=replied)))


async def _answer(call: Invocation) -> bool:
    """Carry out the commands and tell how it went. Returns whether that took a reply."""
    repo, text = call.repo, call.text
    lately = await repo.read(lambda store: store.commands.of(text.user, time.time() - HOUR))
    if await _is_past(call, len(lately), TEXTS_RUN):
        return False
    commands = text.commands[:COMMANDS_PER_TEXT]
    if any(VERBS[command.verb].needs_index for command in commands):
        await restore_commands(repo)
    succeeded = [await carry_out(call, command) for command in commands]
    if len(text.commands) > len(commands):
        call.replies.append(replies.too_many_commands(COMMANDS_PER_TEXT))
    corrections = tuple(map(MarkerCorrection.of, call.corrections))
    listed = MarkerQuarantine.of(call.quarantine) if call.quarantine else None
    marker = Marker("reply", answers=text.key, quarantine=listed, corrections=corrections)
    must_reply = bool(marker.quarantine or marker.corrections)
    may_reply = not text.by_label and not await _is_past(call, sum(record.replied for record in lately), REPLIES_GIVEN)
    if replied := bool(call.replies) and (must_reply or may_reply):
        words = "\n\n".join(dict.fromkeys(call.replies))
        reply = await reply_once(repo, text.thread, words, marker, text.at, Urgency.COMMAND)
        if reply and marker.quarantine:
            # Another App or workflow can be made to repeat a text, but not to react to it. The gate looks for this.
            write = GitHubWrite("acknowledge", text.thread, Urgency.COMMAND, "its own list of quarantined tests")
            await perform(repo, write, partial(repo.api.react, text.thread, reply.id, LIST_REACTION))
            if repo.config.issues.overview:
                await repo.enqueue(UpdateOverview())
    if any(succeeded) and not text.by_label:
        write = GitHubWrite("acknowledge", text.thread, Urgency.COMMAND, f"a command by {text.user}")
        with contextlib.suppress(Refused):  # the text may be deleted, or its thread locked
            await perform(repo, write, partial(repo.api.react, text.thread, text.comment, "+1"))
    return replied


async def _is_past(call: Invocation, count: int, limit: HourlyLimit) -> bool:
    return count >= limit.anyone and (not await call.may_triage() or count >= limit.triager)


async def _has_run_before(repo: RepoContext, text: RunCommands) -> bool:
    """Whether the bot has answered this text already.

    Only GitHub can tell of a text that is older than the database, or that a run whose state was lost has seen.
    """
    services = repo.services
    if text.at >= services.born_at + OVERLAP_SECONDS and not services.own_workflow:
        return False
    # After an edit, the 👍 may be for what the text said before.
    may_be_new = text.by_label or (text.edited and (text.at >= services.born_at or bool(services.own_workflow)))
    if not may_be_new and await has_thumbs_up(repo, text.thread, text.comment):
        return True
    # A workflow's list of quarantined tests may still lack its reaction, and making it again repeats nothing.
    if repo.bot.is_workflow and any(command.verb == "quarantine" for command in text.commands):
        return False
    return bool(await unless_gone(answer_to(repo, text.thread, text.key, text.at)))


async def _repeat_what_was_lost(repo: RepoContext, text: RunCommands) -> None:
    """Carry out again, without a word, the commands whose effect was only in a workflow's state that is lost."""
    commands = text.commands[:COMMANDS_PER_TEXT]
    await repo.write(partial(_restore_labelling, text.thread, _labels_set_by(commands), text.user))
    if text.on_pull:
        lost = [command for command in commands if command.verb in ("rerun", "run ci")]
    else:
        lost = [command for command in commands if VERBS[command.verb].lasting]
    if lost and await has_thumbs_up(repo, text.thread, text.comment):
        call = Invocation(repo, text, is_repeat=True)
        for command in lost:
            await carry_out(call, command)


def _labels_set_by(commands: Sequence[Command]) -> list[str]:
    return [name for command in commands if command.verb in ("add", "update", "replace") for name in command.args]


async def restore_commands(repo: RepoContext) -> None:
    """Index the repository, and read back once the lasting commands that ran before this database existed."""
    await ensure_index(repo)
    if not repo.row.commands_restored:
        for post in await repo.read(partial(_with_thumbs_up, repo)):
            await _restore(repo, post)
        await repo.change(commands_restored=True)


def _with_thumbs_up(repo: RepoContext, store: Store) -> list[Issue | Comment]:
    before = (time.time() if repo.bot.is_guest else repo.services.born_at) + OVERLAP_SECONDS
    posts: list[Issue | Comment] = [*store.issues.with_thumbs_up(before), *store.comments.with_thumbs_up(before)]
    return sorted(posts, key=lambda post: (post.created_at, post.id if isinstance(post, Comment) else 0))


async def _restore(repo: RepoContext, post: Issue | Comment) -> None:
    """Run the lasting commands of an old text again, and write nothing to GitHub.

    The bot's 👍 shows that the commands ran, and rights are checked again.
    """
    thread, comment = (post.thread, post.id) if isinstance(post, Comment) else (post.number, None)
    commands = (await asyncio.to_thread(find_commands, post.body, repo.handles))[:COMMANDS_PER_TEXT]
    lasting = tuple(command for command in commands if VERBS[command.verb].lasting)
    if (names := _labels_set_by(commands)) and (issue := await repo.read(lambda store: store.issues.get(thread))):
        by = await vouching_labeller(repo, post.author, issue.author)
        await repo.write(partial(_restore_labelling, thread, names, by))
    if lasting and await has_thumbs_up(repo, thread, comment):
        text = RunCommands(
            key="",
            thread=thread,
            thread_author="",
            on_pull=False,
            comment=comment,
            user=post.author,
            at=0,
            commands=lasting,
        )
        call = Invocation(repo, text)
        for command in lasting:
            await carry_out(call, command)


def _restore_labelling(number: int, names: list[str], user: str, store: Store) -> None:
    if issue := store.issues.get(number):
        labelled_by = {label: user for label in issue.labels if spelt_as(label, names)} | issue.labelled_by
        store.issues.change(number, labelled_by=labelled_by)
        dirty.other_fact_changed(store, issues=[number])
