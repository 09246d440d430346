"""The points in time that a workflow's state remembers. Their names are a stored format."""

import enum
from functools import partial

from bot.queue.context import RepoContext
from bot.store import operations


class Moment(enum.StrEnum):
    DUTY_BEGAN = "duty began"
    """When the bot began to act. Earlier failures are only evidence, and earlier commands are not obeyed."""
    COMMITS_SWEPT = "commits swept"
    NO_CODEOWNERS = "no codeowners"
    # How far the index has come in each of its listings.
    OPEN_ISSUES = "open issues listed"
    CLOSED_ISSUES = "closed issues listed"
    COMMENTS = "comments listed"
    # What stands in for the rest of the index until that is read.
    LIKELY_THREADS_READ = "likely threads read"
    FAILURES_SEARCHED = "failures searched"

    async def get(self, repo: RepoContext) -> float | None:
        return await repo.services.database.read(partial(operations.moment, name=self.value))

    async def set(self, repo: RepoContext, at: float) -> None:
        await repo.services.database.write(partial(operations.set_moment, name=self.value, at=at))
