"""The one door to GitHub for writes: the dry run, the budget and the activity log are all here."""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

import sqlalchemy as sa

from bot.errors import Later, Refused, Unavailable
from bot.facts import Activity
from bot.github.client import RateLimited
from bot.github.pacing import Urgency, next_write_at
from bot.messages.markers import before_marker
from bot.store import operations
from bot.store.repository import Store
from bot.work.installations import scope_of
from bot.work.repository import WRITERS, Identity, Repository

T = TypeVar("T")

# How many seconds ahead a write may book its turn. The more urgent see further, and so find a turn first.
RESERVED_AHEAD = {Urgency.COMMAND: 6.0, Urgency.PULL: 4.0, Urgency.ISSUE: 2.0}
# GitHub gives up on a request after ten seconds. A write that was answered with an error shows sooner, if at all.
IN_FLIGHT_SECONDS = 10.0
LANDING_SECONDS = 1.0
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

    def logged(self, outcome: Literal["done", "pretended", "refused"], why: str = "") -> Activity:
        return Activity(
            id=uuid.uuid4().hex,
            at=time.time(),
            action=self.action,
            thread=self.thread,
            why=why or self.why,
            text=before_marker(self.text)[:TEXT_KEPT],
            outcome=outcome,
        )


async def perform(
    repo: Repository,
    deed: Deed,
    call: Callable[[], Awaitable[T]],
    record: Callable[[Identity, list[T], Store], None] | None = None,
) -> T | None:
    """Make the call and `record` its answer. In a dry run, only note what would have been done, and return None."""
    counter = repo.services.metrics.writes
    if repo.config.dry_run:
        await repo.write(lambda store: store.activity.add([deed.logged("pretended")]))
        counter.labels(deed.action, "pretended").inc()
        return None
    await _give_way_to_commands(repo)
    await _wait_for_budget(repo, deed.urgency)
    before = repo.facts.unclear_until

    async def may_land_until(moment: float | None) -> None:
        if deed.creates:
            await repo.change(unclear_until=moment)

    await may_land_until(time.time() + IN_FLIGHT_SECONDS)
    try:
        if repo.claim and not repo.services.queue.holds(repo.claim):
            raise Later(0, "another process may have taken this work over")
        answer = await call()
    except (Unavailable, RateLimited):  # a 5xx can come with a Retry-After
        await may_land_until(time.time() + LANDING_SECONDS)
        counter.labels(deed.action, "failed").inc()
        raise
    except Refused as refusal:
        entry = deed.logged("refused", refusal.message)
        await repo.write(lambda store: store.activity.add([entry]))
        await may_land_until(before)
        counter.labels(deed.action, "refused").inc()
        raise

    def remember(store: Store) -> None:
        store.activity.add([deed.logged("done")])
        if record:
            record(repo.identity, [answer], store)

    if deed.creates:
        await repo.change(remember, unclear_until=before)
    else:
        await repo.write(remember)
    counter.labels(deed.action, "done").inc()
    return answer


async def _give_way_to_commands(repo: Repository) -> None:
    """A long run of paced writes would keep the repository's lane for minutes."""
    task = repo.claim.task if repo.claim else None
    command = WRITERS["command"]
    if task and task.priority < command and await repo.services.queue.has_due(task.lane, command):
        raise Later(0, "a command goes first")


async def _wait_for_budget(repo: Repository, urgency: Urgency) -> None:
    installation, budget = repo.facts.installation, repo.services.operator.github
    horizon = RESERVED_AHEAD[urgency]

    def reserve(connection: sa.Connection) -> float:
        now = time.time()
        repo.allowance.pause(operations.standing(connection, installation).paused_until)
        repo.allowance.check()
        recent = operations.recent_writes(connection, installation, now)
        at = next_write_at(recent, budget.writes_per_minute, budget.writes_per_hour, urgency, now)
        if at - now > horizon:
            raise Later(at - now - horizon / 2, "the write budget")
        operations.record_write(connection, installation, at)
        return at

    at = await repo.services.database.write(reserve, scope_of(installation))
    await asyncio.sleep(max(0.0, at - time.time()))
