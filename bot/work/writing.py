"""The one door to GitHub for writes: the dry run, the budget and the activity log are all here."""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

import sqlalchemy as sa

from bot.errors import Later, Refused
from bot.facts import Activity
from bot.github.pacing import Urgency, next_write_at
from bot.store import operations
from bot.store.repository import Store
from bot.work.repository import Identity, Repository

T = TypeVar("T")

SHORT_WAIT = 3.0
TEXT_KEPT = 6000


@dataclass(frozen=True, slots=True)
class Deed:
    action: str
    thread: int | None
    urgency: Urgency
    why: str = ""
    text: str = ""
    creates: bool = False
    """Doing it twice would show twice, so after an unclear result the index has to be brought up to date first."""

    def logged(self, outcome: Literal["done", "pretended", "refused"], why: str = "") -> list[Activity]:
        text = self.text.partition("<!-- samehere:1")[0].rstrip()[:TEXT_KEPT]
        id, why = uuid.uuid4().hex, why or self.why
        return [
            Activity(id=id, at=time.time(), action=self.action, thread=self.thread, why=why, text=text, outcome=outcome)
        ]


async def perform(
    repo: Repository,
    deed: Deed,
    call: Callable[[], Awaitable[T]],
    record: Callable[[Identity, list[T], Store], None] | None = None,
) -> T | None:
    """Make the call and `record` its answer. In a dry run, only note what would have been done, and return None."""
    counter = repo.services.metrics.writes
    if repo.config.dry_run:
        await repo.write(lambda store: store.activity.add(deed.logged("pretended")))
        counter.labels(deed.action, "pretended").inc()
        return None
    await _wait_for_budget(repo, deed.urgency)
    if deed.creates:
        await repo.change(unclear_since=time.time())
    if repo.claim and not repo.services.queue.holds(repo.claim):
        raise Later(1, "another process may have taken this work over")
    try:
        answer = await call()
    except Refused as refusal:
        entry = deed.logged("refused", refusal.message)
        await repo.write(lambda store: store.activity.add(entry))
        counter.labels(deed.action, "refused").inc()
        raise

    def remember(store: Store) -> None:
        store.activity.add(deed.logged("done"))
        if record:
            record(repo.identity, [answer], store)

    await (repo.change(remember, unclear_since=None) if deed.creates else repo.write(remember))
    counter.labels(deed.action, "done").inc()
    return answer


async def _wait_for_budget(repo: Repository, urgency: Urgency) -> None:
    installation, budget = repo.facts.installation, repo.services.operator.github

    def reserve(connection: sa.Connection) -> float:
        now = time.time()
        repo.allowance.pause(operations.standing(connection, installation).paused_until)
        repo.allowance.check()
        recent = operations.recent_writes(connection, installation, now)
        at = next_write_at(recent, budget.writes_per_minute, budget.writes_per_hour, urgency, now)
        if at - now > SHORT_WAIT:
            raise Later(at - now - SHORT_WAIT / 2, "the write budget")
        operations.record_write(connection, installation, at)
        return at

    at = await repo.services.database.write(reserve, scope=2**60 + installation)
    await asyncio.sleep(max(0.0, at - time.time()))
