"""Obeying the commands of one text: rights, limits, the 👍 and the one reply."""

import contextlib
import time
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from bot.errors import Later, Refused
from bot.facts import HOUR, Obeyed
from bot.github.api import unless_gone
from bot.github.pacing import Urgency
from bot.messages import replies
from bot.messages.markers import Marker
from bot.work.index import OVERLAP_SECONDS
from bot.work.recall import ensure_recalled
from bot.work.replying import has_answered, has_thumbs_up, reply_once
from bot.work.repository import Repository
from bot.work.verbs import VERBS
from bot.work.verbs.table import COMMANDS_PER_TEXT, Order, Request, carry_out
from bot.work.writing import Deed, perform


class HourlyLimit(NamedTuple):
    """For each person."""

    anyone: int
    triager: int


TEXTS_OBEYED = HourlyLimit(anyone=30, triager=1000)
REPLIES_GIVEN = HourlyLimit(anyone=5, triager=30)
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
    succeeded = [await carry_out(request, command) for command in commands]
    if len(order.commands) > len(commands):
        request.replies.append(replies.too_many_commands(COMMANDS_PER_TEXT))
    marker = Marker("reply", answers=order.key, quarantine=request.quarantine, corrections=tuple(request.corrections))
    must_reply = bool(marker.quarantine or marker.corrections)
    may_reply = not order.by_label and not await _is_past(request, sum(each.replied for each in lately), REPLIES_GIVEN)
    if replied := bool(request.replies) and (must_reply or may_reply):
        text = "\n\n".join(dict.fromkeys(request.replies))
        await reply_once(repo, order.thread, text, marker, order.at, Urgency.COMMAND)
    if any(succeeded) and not order.by_label:
        deed = Deed("acknowledge", order.thread, Urgency.COMMAND, f"a command by {order.user}")
        with contextlib.suppress(Refused):  # the text may be deleted, or its thread locked
            await perform(repo, deed, partial(repo.api.thumbs_up, order.thread, order.comment))
    return replied


async def _is_past(request: Request, count: int, limit: HourlyLimit) -> bool:
    return count >= limit.anyone and (not await request.may_triage() or count >= limit.triager)


async def _was_obeyed_before(repo: Repository, order: Order) -> bool:
    """Of a text that is older than the database, only GitHub can tell."""
    if order.at >= repo.services.born_at + OVERLAP_SECONDS:
        return False
    # After an edit, the 👍 may be for what the text said before.
    may_be_new = order.by_label or (order.edited and order.at >= repo.services.born_at)
    if not may_be_new and await has_thumbs_up(repo, order.thread, order.comment):
        return True
    return bool(await unless_gone(has_answered(repo, order.thread, order.key, order.at)))
