"""Verbs that change labels. None creates one, and each does all that it was asked or nothing."""

from collections.abc import Callable
from functools import partial

from bot.commands.grammar import Shape
from bot.commands.labels import change_to, nearest, needing_triage, spelt_as
from bot.github.pacing import Urgency
from bot.messages import replies
from bot.work.mirror import note_labelling
from bot.work.verbs.table import VERBS, Arguments, Mistake, Request, Who, by_label, verb
from bot.work.writing import Deed, perform


@verb("add", "[A, B]", Shape.LIST, Who.BY_LABEL)
async def add(request: Request, names: Arguments) -> None:
    """Add these labels."""
    await _relabel(request, names, lambda named, current: [*current, *named])


@verb("remove", "[A, B]", Shape.LIST, Who.BY_LABEL)
async def remove(request: Request, names: Arguments) -> None:
    """Remove these labels."""
    await _relabel(request, names, lambda named, current: [label for label in current if label not in named])


@verb("update", "[A, B]", Shape.LIST, Who.BY_LABEL)
async def update(request: Request, names: Arguments) -> None:
    """Make these the only labels."""
    await _relabel(request, names, lambda named, current: named)


@verb("replace", "[A, B]", Shape.LIST, Who.BY_LABEL)
async def replace(request: Request, names: Arguments) -> None:
    """Swap the label A for B."""

    def swapped(named: list[str], current: list[str]) -> list[str]:
        old, new = named
        if old not in current and new not in current:
            raise Mistake(replies.label_absent(old))
        return [*(label for label in current if label != old), new]

    if len(names) != 2:
        raise Mistake(replies.usage(request.repo.handle, VERBS["replace"].usage))
    await _relabel(request, names, swapped)


async def _relabel(request: Request, names: Arguments, wanted: Callable[[list[str], list[str]], list[str]]) -> None:
    """`wanted` gets the named labels in the repository's spelling, and those that the thread has now."""
    repo, order = request.repo, request.order
    existing = await repo.api.labels()
    if unknown := {name: nearest(name, existing) for name in names if spelt_as(name, existing) is None}:
        raise Mistake(replies.unknown_labels(unknown))
    thread = await repo.api.issue(order.thread)
    current = [label.name for label in thread.labels]
    change = change_to(wanted([spelt_as(name, existing) or name for name in names], current), current)
    if (guarded := needing_triage(change, repo.config)) and not await request.may_triage():
        raise Mistake(replies.labels_need_triage(guarded, repo.config.labels.anyone))
    if change.add:
        # First, so that no verdict can take the label for someone else's.
        await repo.write(partial(note_labelling, thread, change.add, order.user))
        deed = Deed("label", order.thread, Urgency.COMMAND, f"{order.user} asked for {', '.join(change.add)}")
        await perform(repo, deed, partial(repo.api.add_labels, order.thread, change.add))
    for label in change.remove:
        deed = Deed("unlabel", order.thread, Urgency.COMMAND, f"{order.user} asked to remove {label}")
        await perform(repo, deed, partial(repo.api.remove_label, order.thread, label))
    if not order.on_pull and spelt_as(repo.config.labels.quarantine, change.add):
        await repo.enqueue("command", by_label(order.thread, order.thread_author, order.user, order.at))
