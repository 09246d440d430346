"""The index of a repository's issues: built on first need, in slices, and brought up to date the same way."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

from bot.github import payloads
from bot.github.api import PAGE
from bot.github.client import RateLimited
from bot.ingest import dirty
from bot.ingest.issues import absorb_comments, absorb_issues, restore_text
from bot.matching import PROFILE_VERSION, Profile
from bot.model.issues import Issue
from bot.policy.authors import BotUser
from bot.policy.claims import profile_of
from bot.queue.context import RepoContext
from bot.runtime.errors import Later, Refused
from bot.store.repo_store import Store

Listed = TypeVar("Listed", payloads.Issue, payloads.Comment)

SLICE_SECONDS = 10.0
# Covers a clock that differs from GitHub's, and changes that its listings show late.
OVERLAP_SECONDS = 120.0
PROFILE_BATCH = 200
INDEXING_STOPS_AT = 0.3
"""The share of the rate limit that indexing leaves, so that other repositories and commands are still served."""


async def ensure_index(repo: RepoContext) -> None:
    """Build or refresh the index of issues.

    A first indexing gives way after each slice, so that label commands need not wait for it.
    """
    if repo.row.profile_version != PROFILE_VERSION:
        await repo.change(lambda store: store.issues.mark_where(), profile_version=PROFILE_VERSION)
    if not repo.row.indexed:
        _leave_some_requests(repo)
        await catch_up(repo, deadline=time.monotonic() + SLICE_SECONDS)
        await repo.change(indexed=True)
    await look_if_unclear(repo)
    await refresh_profiles(repo)


def _leave_some_requests(repo: RepoContext) -> None:
    if not repo.row.indexed and repo.allowance.is_below(INDEXING_STOPS_AT):
        raise RateLimited(repo.allowance.resets_at - time.time(), "GitHub's rate limit")


async def look_if_unclear(repo: RepoContext) -> None:
    """Find what an earlier write may have made, although no answer said so. Call this before any write."""
    if repo.row.unclear_until is not None:
        # A request whose answer was lost may still be on its way.
        await asyncio.sleep(max(0.0, repo.row.unclear_until - time.time()))
        await catch_up(repo)
        await repo.change(unclear_until=None)


async def catch_up(repo: RepoContext, deadline: float = math.inf, *, conditional: bool = False) -> bool:
    """Take in all that has changed since the last listing, and return whether an issue has.

    It raises unless the listing was whole.
    """
    issues = partial(repo.api.issues_since, cache=conditional)
    comments = partial(repo.api.comments_since, cache=conditional)
    try:
        await _follow(repo, "issues_cursor", issues, absorb_issues, deadline)
    except Refused as refusal:
        if refusal.status != 410 or repo.row.has_issues:
            raise
    await _follow(repo, "comments_cursor", comments, absorb_comments, deadline)
    return await refresh_profiles(repo)


async def _follow(
    repo: RepoContext,
    cursor: str,
    listing: Callable[[float], AsyncGenerator[Listed, None]],
    absorb: Callable[[BotUser, Iterable[Listed], Store], None],
    deadline: float,
) -> None:
    started = time.time()
    async with contextlib.aclosing(pages_since(listing, getattr(repo.row, cursor))) as pages:
        async for page, reached in pages:
            if reached is None:
                # While nothing changes the cursor stays, so that the same request can be answered "not modified".
                newest = max((item.updated_at.timestamp() + 1 for item in page), default=getattr(repo.row, cursor))
                await repo.change(partial(absorb, repo.bot, page), **{cursor: min(newest, started - OVERLAP_SECONDS)})
                return
            await repo.change(partial(absorb, repo.bot, page), **{cursor: reached})
            _leave_some_requests(repo)
            if time.monotonic() > deadline:
                raise Later(0, "indexing goes on")


async def pages_since(
    listing: Callable[[float], AsyncGenerator[Listed, None]], since: float
) -> AsyncGenerator[tuple[list[Listed], float | None], None]:
    """Each page of a listing, with the `since` from which to go on after it. That is None for the last page.

    It pages by moving `since` forward: numbered pages shift when items change, and GitHub stops serving them.
    """
    started = time.time()
    while True:
        page: list[Listed] = []
        async with contextlib.aclosing(listing(since)) as items:
            async for item in items:
                page.append(item)
                # More than a page of items can have one time. Then only the next numbered page leads on.
                if len(page) % PAGE == 0 and (reached := min(item.updated_at.timestamp(), started)) > since:
                    break
            else:
                yield page, None
                return
        yield page, reached
        since = reached


async def refresh_profiles(repo: RepoContext) -> bool:
    """Read again the issues that have changed, and return whether there were any."""
    were_any = False
    while issues := await repo.read(lambda store: store.issues.dirty(PROFILE_BATCH)):
        were_any = True
        if dropped := [issue for issue in issues if issue.text_dropped]:
            for issue in dropped:
                await restore_text(repo, issue.number)
        else:
            await repo.write(partial(_save_profiles, await repo.read(partial(_profiles, issues, repo.handles))))
    return were_any


def _profiles(issues: Sequence[Issue], handles: Sequence[str], store: Store) -> list[tuple[Issue, Profile]]:
    comments = store.comments.by_people([issue.number for issue in issues])
    return [(issue, profile_of(issue, comments.get(issue.number, ()), handles)) for issue in issues]


def _save_profiles(profiles: Sequence[tuple[Issue, Profile]], store: Store) -> None:
    for issue, profile in profiles:
        if profile != issue.profile:
            store.issues.set_profile(issue.number, profile)
    store.issues.unmark(*(issue for issue, _ in profiles))
    dirty.other_fact_changed(store, issues=[issue.number for issue, _ in profiles])
