"""Taking up the lasting commands that were obeyed before this database existed."""

import asyncio
import time
from functools import partial

from bot.commands.grammar import find_commands
from bot.commands.labels import spelt_as
from bot.facts import Comment, Issue
from bot.store.repository import Store
from bot.work.index import OVERLAP_SECONDS, ensure_index
from bot.work.replying import has_thumbs_up
from bot.work.repository import Repository
from bot.work.verbs import VERBS
from bot.work.verbs.table import COMMANDS_PER_TEXT, Order, Request, carry_out, shapes


async def ensure_recalled(repo: Repository) -> None:
    """Index the repository, and read its lasting commands back once."""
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
    if lasting and await has_thumbs_up(repo, thread, comment):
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
            await carry_out(request, command)


def _recall_labelling(number: int, names: list[str], user: str, store: Store) -> None:
    if issue := store.issues.get(number):
        labelled_by = {label: user for label in issue.labels if spelt_as(label, names)} | issue.labelled_by
        store.issues.change(number, labelled_by=labelled_by)
