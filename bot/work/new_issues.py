"""What a new issue needs from its repository: labels that exist, and the owners of its test."""

import asyncio
from collections.abc import Sequence
from functools import partial

from bot.commands.labels import spelt_as
from bot.errors import Refused
from bot.failures import Failure
from bot.github.pacing import Urgency
from bot.policy.owners import CODEOWNERS_PATHS, owners_of
from bot.work.repository import Repository
from bot.work.writing import Deed, perform

LABEL_COLOUR = "fbca04"
MOST_ASSIGNEES = 10


async def ensure_labels(repo: Repository, names: Sequence[str], urgency: Urgency) -> list[str]:
    """The labels in the repository's own spelling, with the missing ones created."""
    existing = await repo.api.labels() if names else []
    for name in names:
        if spelt_as(name, existing) is None and not repo.config.dry_run:
            try:
                deed = Deed("create label", None, urgency, name)
                await perform(repo, deed, partial(repo.api.create_label, name, LABEL_COLOUR))
            except Refused as refusal:
                if "already_exists" not in refusal.message:
                    raise
    return [spelt_as(name, existing) or name for name in names]


async def owners_for(repo: Repository, failure: Failure | None) -> tuple[Sequence[str], list[str]]:
    """The file's owners, and those among them that can be assigned. One that cannot would fail the whole issue."""
    if not (repo.config.issues.assign_owners and failure and failure.file):
        return (), []
    for path in CODEOWNERS_PATHS:
        if (content := await repo.api.file(path)) is not None:
            owners = await asyncio.to_thread(owners_of, content, failure.file)
            people = [owner.removeprefix("@") for owner in owners if "/" not in owner][:MOST_ASSIGNEES]
            return owners, [login for login in people if await repo.api.is_assignable(login)]
    return (), []
