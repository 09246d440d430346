"""Verbs that change labels. None creates one, and each does all that it was asked or nothing."""

from collections.abc import Sequence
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
    named, current = await _look_up(request, names)
    await _relabel(request, [*current, *named], current)


@verb("remove", "[A, B]", Shape.LIST, Who.BY_LABEL)
async def remove(request: Request, names: Arguments) -> None:
    """Remove these labels."""
    named, current = await _look_up(request, names)
    await _relabel(request, [label for label in current if label not in named], current)


@verb("update", "[A, B]", Shape.LIST, Who.BY_LABEL)
async def update(request: Request, names: Arguments) -> None:
    """Make these the only labels."""
    await _relabel(request, *await _look_up(request, names))


@verb("replace", "[A, B]", Shape.LIST, Who.BY_LABEL)
async def replace(request: Request, names: Arguments) -> None:
    """Swap the label A for B."""
    if len(names) != 2:
        raise Mistake(replies.usage(request.repo.handle, VERBS["replace"].usage))
    (old, new), current = await _look_up(request, names)
    if old not in current and new not in current:
        raise Mistake(replies.label_absent(old))
    await _relabel(request, [*(label for label in current if label != old), new], current)


async def _look_up(request: Request, names: Arguments) -> tuple[list[str], list[str]]:
    """The named labels in the repository's spelling, and the labels that the thread has now."""
    api = request.repo.api
    existing = await api.labels()
    if unknown := {name: nearest(name, existing) for name in names if spelt_as(name, existing) is None}:
        raise Mistake(replies.unknown_labels(unknown))
    current = (await api.issue(request.order.thread)).labels
    return [spelt_as(name, existing) or name for name in names], [label.name for label in current]


async def _relabel(request: Request, wanted: Sequence[str], current: Sequence[str]) -> None:
    repo, order, change = request.repo, request.order, change_to(wanted, current)
    if (guarded := needing_triage(change, repo.config)) and not await request.may_triage():
        raise Mistake(replies.labels_need_triage(guarded, repo.config.labels.anyone))
    if change.add:
        # First, so that no verdict can take the label for someone else's.
        await repo.write(lambda store: note_labelling(store, order.thread, change.add, order.user))
        deed = Deed("label", order.thread, Urgency.COMMAND, f"{order.user} asked for {', '.join(change.add)}")
        await perform(repo, deed, partial(repo.api.add_labels, order.thread, change.add))
    for label in change.remove:
        deed = Deed("unlabel", order.thread, Urgency.COMMAND, f"{order.user} asked to remove {label}")
        await perform(repo, deed, partial(repo.api.remove_label, order.thread, label))
    if not order.on_pull and spelt_as(repo.config.labels.quarantine, change.add):
        await repo.enqueue("command", by_label(order.thread, order.thread_author, order.user, order.at))
