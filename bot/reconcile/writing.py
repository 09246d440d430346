"""Every write to GitHub goes through here, for the dry run, the write budget and the activity log."""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import sqlalchemy as sa

from bot.github import payloads
from bot.github.api import unless_gone
from bot.github.client import RateLimited
from bot.github.pacing import Urgency, next_write_at
from bot.ingest.issues import absorb_comments, login_of, own_marker
from bot.messages.markdown import TEXT_LIMIT, shortened
from bot.messages.markers import Marker, marker_in, split_at_marker, with_marker
from bot.model.issues import Issue
from bot.model.repos import Activity, Outcome
from bot.policy.authors import BotUser
from bot.queue.context import RepoContext
from bot.runtime.errors import Later, Refused, Unavailable
from bot.store import operations
from bot.store.repo_store import Store

T = TypeVar("T")

# How many seconds ahead a write may book its turn. The more urgent see further, and so find a turn first.
RESERVED_AHEAD = {Urgency.COMMAND: 6.0, Urgency.PULL: 4.0, Urgency.ISSUE: 2.0}
# GitHub gives up on a request after ten seconds. A write that was answered with an error shows sooner, if at all.
IN_FLIGHT_SECONDS = 10.0
LANDING_SECONDS = 1.0
TEXT_KEPT = 6000


@dataclass(frozen=True, slots=True)
class GitHubWrite:
    """A write to GitHub, as the budget and the activity log see it."""

    action: str
    thread: int | None
    urgency: Urgency
    why: str = ""
    text: str = ""
    creates: bool = False
    """A repeat of the write would show twice. After an unclear result, the index has to be brought up to date first."""

    def logged(self, outcome: Outcome, why: str = "") -> Activity:
        return Activity(
            id=uuid.uuid4().hex,
            at=time.time(),
            action=self.action,
            thread=self.thread,
            why=why or self.why,
            text=split_at_marker(self.text)[0][:TEXT_KEPT],
            outcome=outcome,
        )


async def perform(
    repo: RepoContext,
    write: GitHubWrite,
    call: Callable[[], Awaitable[T]],
    record: Callable[[BotUser, list[T], Store], None] | None = None,
) -> T | None:
    """Make the call and `record` its answer. In a dry run, only note what would have been done, and return None."""
    counter = repo.services.metrics.writes
    if repo.config.dry_run:
        await repo.write(lambda store: store.activity.add([write.logged("pretended")]))
        counter.labels(write.action, "pretended").inc()
        return None
    await asyncio.sleep(max(0.0, await _next_turn(repo, write.urgency, take_it=True) - time.time()))
    before = repo.row.unclear_until

    async def may_land_until(moment: float | None) -> None:
        if write.creates:
            await repo.change(unclear_until=moment)

    await may_land_until(time.time() + IN_FLIGHT_SECONDS)
    try:
        if repo.taken and not repo.services.queue.holds(repo.taken):
            raise Later(0, "another process may have taken this work over")
        answer = await call()
    except (Unavailable, RateLimited):  # a 5xx can come with a Retry-After
        # An edit may land too, and then the stored text is no longer GitHub's.
        await repo.change(unclear_until=time.time() + LANDING_SECONDS)
        counter.labels(write.action, "failed").inc()
        raise
    except Refused as refusal:
        entry = write.logged("refused", refusal.message)
        await repo.write(lambda store: store.activity.add([entry]))
        await may_land_until(before)
        counter.labels(write.action, "refused").inc()
        raise

    def remember(store: Store) -> None:
        store.activity.add([write.logged("done")])
        if record:
            record(repo.bot, [answer], store)

    if write.creates:
        await repo.change(remember, unclear_until=before)
    else:
        await repo.write(remember)
    counter.labels(write.action, "done").inc()
    return answer


async def check_budget(repo: RepoContext, urgency: Urgency) -> None:
    """Raise `Later` unless a write can be made soon.

    Call it before the requests that prepare a write, so that waiting for the budget costs none.
    """
    if not repo.config.dry_run:
        await _next_turn(repo, urgency, take_it=False)


async def _next_turn(repo: RepoContext, urgency: Urgency, *, take_it: bool) -> float:
    """When the next write may be made. Raises `Later` if that is not soon."""
    installation, budget = repo.row.installation, repo.services.operator.github
    horizon = RESERVED_AHEAD[urgency]

    def reserve(connection: sa.Connection) -> float:
        now = time.time()
        repo.allowance.pause(operations.installation_state(connection, installation).paused_until)
        repo.allowance.check()
        recent = operations.recent_writes(connection, installation, now)
        at = next_write_at(recent, budget.writes_per_minute, budget.writes_per_hour, urgency, now)
        if at - now > horizon:
            raise Later(at - now - horizon / 2, "the write budget")
        if take_it:
            operations.record_write(connection, installation, at)
        return at

    return await repo.services.database.write(reserve, operations.scope_of(installation))


async def say_once(repo: RepoContext, issue: Issue, text: str, answers: str, why: str) -> None:
    """Comment on an issue, unless it takes no comments or one of the bot's replies there has these `answers`."""
    replies = await repo.read(lambda store: store.comments.by_bot(issue.number, "reply"))
    has_said_so = any((marker := marker_in(reply.body)) and marker.answers == answers for reply in replies)
    if not (has_said_so or issue.locked or issue.muted or issue.full):
        write = GitHubWrite("comment", issue.number, Urgency.ISSUE, why, text, creates=True)
        await perform(repo, write, partial(repo.api.create_comment, issue.number, text), absorb_comments)


async def answer_to(repo: RepoContext, thread: int, answers: str, since: float) -> payloads.Comment | None:
    """The bot's reply on GitHub to what `answers` names, which was said at `since`."""
    for comment in await repo.api.comments_on(thread, since):
        marker = own_marker(repo.bot, login_of(comment.user), comment.body or "")
        if marker and marker.answers == answers:
            return comment
    return None


async def has_thumbs_up(repo: RepoContext, thread: int, comment: int | None) -> bool:
    reactions = await unless_gone(repo.api.reactions(thread, comment)) or []
    return any(
        reaction.content == "+1" and repo.bot.may_have_written(login_of(reaction.user)) for reaction in reactions
    )


async def reply_once(
    repo: RepoContext, thread: int, text: str, marker: Marker, since: float, urgency: Urgency
) -> payloads.Comment | None:
    """Answer once, however often the work is repeated. Returns the reply, unless the thread takes none."""
    await check_budget(repo, urgency)
    body = with_marker(shortened(text, TEXT_LIMIT // 2), marker)
    try:
        earlier = await answer_to(repo, thread, marker.answers, since)
        # Another workflow may have echoed a marker that names this command, so a list counts only word for word.
        if earlier and not (marker.quarantine and repo.bot.is_workflow and earlier.body != body):
            return earlier
        write = GitHubWrite("reply", thread, urgency, text=body)
        return await perform(repo, write, partial(repo.api.create_comment, thread, body), absorb_comments)
    except Refused as refusal:
        if not (refusal.is_gone or refusal.is_closed_to_comments):
            raise
        return None
