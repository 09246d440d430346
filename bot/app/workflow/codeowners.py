"""Remembers between runs that a repository has no CODEOWNERS file, which takes three requests to find out."""

import contextlib
import time
from collections.abc import AsyncIterator

from bot.app.workflow.moments import Moment
from bot.model.times import DAY
from bot.queue.context import RepoContext
from bot.reconcile.owners import codeowners_file

REMEMBERED_FOR = 7 * DAY


@contextlib.asynccontextmanager
async def remembering_no_codeowners(repo: RepoContext) -> AsyncIterator[None]:
    answers, key = repo.services.answers, (repo.row.id, "codeowners")
    missing_at = await Moment.NO_CODEOWNERS.get(repo)
    if missing_at and missing_at > time.time() - REMEMBERED_FOR:
        answers[key] = b""
        yield
        return
    yield
    # Only a first run looks unasked.
    if missing_at is None or key in answers:
        await Moment.NO_CODEOWNERS.set(repo, 0.0 if await codeowners_file(repo) else time.time())
