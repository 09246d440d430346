"""Verbs that change labels. None creates one, and each does all that it was asked or nothing."""

from collections.abc import Callable
from functools import partial

from bot.commands.verbs import VERBS, Arguments, CommandError, Invocation, Who, verb
from bot.github.pacing import Urgency
from bot.ingest.issues import note_labelling
from bot.messages import replies
from bot.policy.claims import TRIAGE_ROLES
from bot.policy.labels import change_to, nearest, needing_triage, spelt_as
from bot.queue.context import RepoContext
from bot.queue.tasks import quarantine_by_label
from bot.reconcile.writing import GitHubWrite, check_budget, perform


@verb("add", "[A, B]", Who.BY_LABEL)
async def add(call: Invocation, names: Arguments) -> None:
    """Add these labels."""
    await _relabel(call, names, lambda named, current: [*current, *named])


@verb("remove", "[A, B]", Who.BY_LABEL)
async def remove(call: Invocation, names: Arguments) -> None:
    """Remove these labels."""
    await _relabel(call, names, lambda named, current: [label for label in current if label not in named])


@verb("update", "[A, B]", Who.BY_LABEL)
async def update(call: Invocation, names: Arguments) -> None:
    """Make these the only labels."""
    await _relabel(call, names, lambda named, current: named)


@verb("replace", "[A, B]", Who.BY_LABEL)
async def replace(call: Invocation, names: Arguments) -> None:
    """Swap the label A for B."""

    def swapped(named: list[str], current: list[str]) -> list[str]:
        old, new = named
        if old not in current and new not in current:
            raise CommandError(replies.label_absent(old))
        return [*(label for label in current if label != old), new]

    if len(names) != 2:
        raise CommandError(replies.usage(call.repo.handle, VERBS["replace"].usage))
    await _relabel(call, names, swapped)


async def _relabel(call: Invocation, names: Arguments, wanted: Callable[[list[str], list[str]], list[str]]) -> None:
    """Check the rights, and give the thread the labels that `wanted` returns.

    `wanted` gets the named labels in the repository's spelling, and those that the thread has now.
    """
    repo, text = call.repo, call.text
    await check_budget(repo, Urgency.COMMAND)
    existing = await repo.api.labels()
    if unknown := {name: nearest(name, existing) for name in names if spelt_as(name, existing) is None}:
        raise CommandError(replies.unknown_labels(unknown))
    thread = await repo.api.issue(text.thread)
    current = [label.name for label in thread.labels]
    change = change_to(wanted([spelt_as(name, existing) or name for name in names], current), current)
    if (guarded := needing_triage([*change.add, *change.remove], repo.config)) and not await call.may_triage():
        raise CommandError(replies.labels_need_triage(guarded, repo.config.labels.anyone))
    if change.add:
        # First, so that no verdict can take the label for someone else's.
        by = await vouching_labeller(repo, text.user, text.thread_author) if not text.on_pull else text.user
        await repo.write(partial(note_labelling, thread, change.add, by))
        write = GitHubWrite("label", text.thread, Urgency.COMMAND, f"{text.user} asked for {', '.join(change.add)}")
        await perform(repo, write, partial(repo.api.add_labels, text.thread, change.add))
    for label in change.remove:
        write = GitHubWrite("unlabel", text.thread, Urgency.COMMAND, f"{text.user} asked to remove {label}")
        await perform(repo, write, partial(repo.api.remove_label, text.thread, label))
    if not text.on_pull and spelt_as(repo.config.labels.quarantine, change.add):
        await repo.enqueue(quarantine_by_label(text.thread, text.thread_author, text.user, text.at))


async def vouching_labeller(repo: RepoContext, user: str, author: str) -> str:
    """The login that vouches for a label which this user asked for. It is empty for a passer-by on another's issue."""
    return user if user == author or await repo.api.role(user) in TRIAGE_ROLES else ""
