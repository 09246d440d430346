"""Obeying the commands of one text: rights, limits, the 👍 and the one reply."""

import asyncio
import contextlib
import time
from dataclasses import replace
from functools import partial

from bot.commands.grammar import Command, find_commands
from bot.commands.labels import spelt_as
from bot.errors import Later, Refused
from bot.facts import HOUR, Comment, Issue, Obeyed
from bot.github.api import unless_gone
from bot.github.pacing import Urgency
from bot.messages import replies
from bot.messages.markers import Marker
from bot.store.repository import Store
from bot.work.index import OVERLAP_SECONDS, ensure_index
from bot.work.replying import has_answered, reply_once
from bot.work.repository import Repository
from bot.work.verbs import VERBS
from bot.work.verbs.table import Mistake, Order, Request, Who, shapes
from bot.work.writing import Deed, perform

COMMANDS_PER_TEXT = 10
# For each person, in an hour. The second of each pair holds for triagers.
TEXTS_OBEYED = (30, 1000)
REPLIES_GIVEN = (5, 30)
KEPT_IN_ORDER_SECONDS = 600.0


async def queue_order(repo: Repository, order: Order) -> None:
    await repo.write(lambda store: store.obeyed.add([_noted(order)]))
    await repo.enqueue("command", order)


async def obey(repo: Repository, order: Order) -> None:
    noted = await repo.read(lambda store: store.obeyed.get(order.key)) or _noted(order)
    if noted.done:
        return
    if await repo.read(lambda store: store.obeyed.waiting_before(noted, time.time() - KEPT_IN_ORDER_SECONDS)):
        raise Later(1, "an earlier command on this thread is being retried")
    replied = not await _was_obeyed_before(repo, order) and await _answer(Request(repo, order))
    await repo.write(lambda store: store.obeyed.put(replace(noted, done=True, replied=replied)))


def _noted(order: Order) -> Obeyed:
    return Obeyed(key=order.key, user=order.user, thread=order.thread, at=time.time())


async def _answer(request: Request) -> bool:
    """Carry out the commands and tell how it went. Returns whether that took a reply."""
    repo, order = request.repo, request.order
    lately = await repo.read(lambda store: store.obeyed.of(order.user, time.time() - HOUR))
    if await _is_past(request, len(lately), TEXTS_OBEYED):
        return False
    commands = order.commands[:COMMANDS_PER_TEXT]
    if any(VERBS[command.verb].needs_index for command in commands):
        await ensure_recalled(repo)
    succeeded = [await _carry_out(request, command) for command in commands]
    if len(order.commands) > len(commands):
        request.replies.append(replies.too_many_commands(COMMANDS_PER_TEXT))
    marker = Marker("reply", answers=order.key, quarantine=request.quarantine, corrections=tuple(request.corrections))
    must_reply = bool(marker.quarantine or marker.corrections)
    may_reply = not order.by_label and not await _is_past(request, sum(each.replied for each in lately), REPLIES_GIVEN)
    if replied := bool(request.replies) and (must_reply or may_reply):
        await reply_once(
            repo, order.thread, "\n\n".join(dict.fromkeys(request.replies)), marker, order.at, Urgency.COMMAND
        )
    if any(succeeded) and not order.by_label:
        deed = Deed("acknowledge", order.thread, Urgency.COMMAND, f"a command by {order.user}")
        with contextlib.suppress(Refused):  # the text may be deleted, or its thread locked
            await perform(repo, deed, partial(repo.api.thumbs_up, order.thread, order.comment))
    return replied


async def _carry_out(request: Request, command: Command) -> bool:
    verb, order = VERBS[command.verb], request.order
    try:
        if verb.place and (verb.place == "a pull request") != order.on_pull:
            raise Mistake(replies.wrong_place(verb.name, verb.place))
        is_entitled = verb.who in (Who.ANYONE, Who.BY_LABEL) or (
            verb.who is Who.AUTHOR and order.user == order.thread_author
        )
        if not is_entitled and not await request.may_triage():
            raise Mistake(replies.not_allowed(verb.name, verb.who is Who.AUTHOR))
        if command.malformed:
            raise Mistake(replies.usage(request.repo.handle, verb.usage))
        await verb.handler(request, command.args)
    except Mistake as mistake:
        request.replies.append(str(mistake))
    except Refused as refusal:
        request.replies.append(replies.refused(verb.name, refusal.message))
    else:
        return True
    return False


async def _is_past(request: Request, count: int, limits: tuple[int, int]) -> bool:
    return count >= limits[0] and count >= limits[await request.may_triage()]


async def _was_obeyed_before(repo: Repository, order: Order) -> bool:
    """Of a text that is older than the database, only GitHub can tell."""
    if order.at >= repo.services.born_at + OVERLAP_SECONDS:
        return False
    # After an edit, the 👍 may be for what the text said before.
    may_be_new = order.by_label or (order.edited and order.at >= repo.services.born_at)
    if not may_be_new and await _has_thumbs_up(repo, order.thread, order.comment):
        return True
    return bool(await unless_gone(has_answered(repo, order.thread, order.key, order.at)))


async def _has_thumbs_up(repo: Repository, thread: int, comment: int | None) -> bool:
    reactions = await unless_gone(repo.api.reactions(thread, comment)) or []
    return any(reaction.content == "+1" and repo.identity.is_self(reaction.user) for reaction in reactions)


async def ensure_recalled(repo: Repository) -> None:
    """Index the repository, and take up the lasting commands that were obeyed before this database existed."""
    await ensure_index(repo)
    if not repo.facts.recalled:
        for text in await repo.read(partial(_acknowledged, repo)):
            await _recall(repo, text)
        await repo.change(recalled=True)


def _acknowledged(repo: Repository, store: Store) -> list[Issue | Comment]:
    before = (time.time() if repo.identity.guest else repo.services.born_at) + OVERLAP_SECONDS
    texts: list[Issue | Comment] = [*store.issues.acknowledged(before), *store.comments.acknowledged(before)]
    return sorted(texts, key=lambda text: (text.created_at, text.id if isinstance(text, Comment) else 0))


async def _recall(repo: Repository, text: Issue | Comment) -> None:
    """Nothing is written to GitHub. The bot's 👍 shows that the text was obeyed, and rights are checked again."""
    thread, comment = (text.thread, text.id) if isinstance(text, Comment) else (text.number, None)
    commands = await asyncio.to_thread(find_commands, text.body, repo.handles, shapes())
    commands = commands[:COMMANDS_PER_TEXT]
    lasting = tuple(command for command in commands if VERBS[command.verb].lasting)
    if labels := [name for each in commands if each.verb in ("add", "update", "replace") for name in each.args]:
        await repo.write(partial(_recall_labelling, thread, labels, text.author))
    if lasting and await _has_thumbs_up(repo, thread, comment):
        order = Order(
            key="",
            thread=thread,
            thread_author="",
            on_pull=False,
            comment=comment,
            user=text.author,
            at=0,
            commands=lasting,
        )
        request = Request(repo, order)
        for command in lasting:
            await _carry_out(request, command)


def _recall_labelling(number: int, names: list[str], user: str, store: Store) -> None:
    if issue := store.issues.get(number):
        labelled_by = {label: user for label in issue.labels if spelt_as(label, names)} | issue.labelled_by
        store.issues.change(number, labelled_by=labelled_by)
