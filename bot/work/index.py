"""The index of a repository's issues: built on first need, in slices, and brought up to date the same way."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

from bot.errors import Later, Refused
from bot.facts import Issue
from bot.github import payloads
from bot.github.api import PAGE
from bot.matching import PROFILE_VERSION, Profile, lookup_keys
from bot.policy.profiles import profile_of
from bot.store.repository import Store
from bot.work.mirror import absorb_comments, absorb_issues
from bot.work.repository import Identity, Repository

Listed = TypeVar("Listed", payloads.Issue, payloads.Comment)

SLICE_SECONDS = 10.0
# Covers a clock that differs from GitHub's, and changes that its listings show late.
OVERLAP_SECONDS = 120.0
PROFILE_BATCH = 200


async def ensure_index(repo: Repository) -> None:
    """A first indexing gives way after each slice, so that label commands need not wait for it."""
    if repo.facts.profile_version != PROFILE_VERSION:
        await repo.change(lambda store: store.issues.mark_where(), profile_version=PROFILE_VERSION)
    if not repo.facts.indexed:
        await catch_up(repo, deadline=time.monotonic() + SLICE_SECONDS)
        await repo.change(indexed=True)
    await look_if_unclear(repo)
    await refresh_profiles(repo)


async def look_if_unclear(repo: Repository) -> None:
    if repo.facts.unclear_until is not None:
        # A request whose answer was lost may still be on its way.
        await asyncio.sleep(max(0.0, repo.facts.unclear_until - time.time()))
        await catch_up(repo)
        await repo.change(unclear_until=None)


async def catch_up(repo: Repository, deadline: float = math.inf) -> None:
    """Take in all that has changed since the last listing. It raises unless the listing was whole."""
    try:
        await _follow(repo, "issues_cursor", repo.api.issues_since, absorb_issues, deadline)
    except Refused as refusal:
        if refusal.status != 410 or repo.facts.has_issues:
            raise
    await _follow(repo, "comments_cursor", repo.api.comments_since, absorb_comments, deadline)
    await refresh_profiles(repo)


async def _follow(
    repo: Repository,
    cursor: str,
    listing: Callable[[float], AsyncGenerator[Listed, None]],
    absorb: Callable[[Identity, Iterable[Listed], Store], None],
    deadline: float,
) -> None:
    """Pages by moving `since` forward: numbered pages shift when items change, and GitHub stops serving them."""
    started = time.time()
    while True:
        since: float = getattr(repo.facts, cursor)
        page: list[Listed] = []
        async with contextlib.aclosing(listing(since)) as items:
            async for item in items:
                page.append(item)
                if len(page) == PAGE:
                    if (reached := min(item.updated_at.timestamp(), started)) > since:
                        break
                    await repo.write(partial(absorb, repo.identity, page))
                    page = []
            else:
                done = {cursor: started - OVERLAP_SECONDS}
                await repo.change(partial(absorb, repo.identity, page), **done)
                return
        await repo.change(partial(absorb, repo.identity, page), **{cursor: reached})
        if time.monotonic() > deadline:
            raise Later(0, "indexing goes on")


async def refresh_profiles(repo: Repository) -> None:
    while profiles := await repo.read(_stale_profiles):
        await repo.write(partial(_save_profiles, profiles))


def _stale_profiles(store: Store) -> list[tuple[Issue, Profile]]:
    issues = store.issues.marked(PROFILE_BATCH)
    comments = store.comments.by_people([issue.number for issue in issues]) if issues else {}
    return [(issue, profile_of(issue, comments.get(issue.number, ()))) for issue in issues]


def _save_profiles(profiles: Sequence[tuple[Issue, Profile]], store: Store) -> None:
    for issue, profile in profiles:
        if profile != issue.profile:
            store.issues.set_profile(issue.number, profile)
    store.issues.unmark(*(issue for issue, _ in profiles))
    # A pull request's verdicts follow the issues, whoever changes those.
    store.pulls.mark_pointing_to([issue.number for issue, _ in profiles])
    if keys := {key for issue, profile in profiles if profile != issue.profile for key in profile.keys}:
        for pull in {pull for pull, each in store.occurrences.on_open_pulls() if keys & lookup_keys(each.found)}:
            store.pulls.mark(pull)
