"""Judging the recorded history with the server's policy, and what came of it."""

import asyncio
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from bot.config import OperatorConfig
from bot.errors import Unavailable
from bot.facts import DAY, Activity
from bot.scan.history import Step, steps_since
from bot.scan.workspace import persistently, workspace
from bot.settings import Settings
from bot.store.overview import Flake, flakes
from bot.store.overview_bot import job_counts
from bot.store.repository import Store
from bot.work.reconcile import end_dry_run, has_work, reconcile
from bot.work.repository import Repository

SIDE_BY_SIDE = 4
FLAKES_LISTED = 200


class Progress(Protocol):
    def note(self, doing: str) -> None: ...

    def count(self, done: int, total: int) -> None: ...


@dataclass(frozen=True, slots=True)
class Preview:
    repository: str
    days: int
    applied: bool
    jobs: int
    failed_jobs: int
    flakes: list[Flake]
    actions: list[Activity]
    notes: list[str]


async def scan(
    settings: Settings, operator: OperatorConfig, name: str, days: int, apply: bool, progress: Progress
) -> Preview:
    started = time.time()
    since = started - days * DAY
    async with workspace(settings, operator, name, progress.note) as repo:
        # Comments on old pull requests and re-runs of old jobs would help nobody.
        repo.overrides = {"dry_run": not apply, "pulls": {"comment": False}, "rerun": {"automatic": False}}
        repo.configure()
        await repo.change(archived=repo.facts.archived and apply)
        progress.note("Listing the runs")
        steps = await persistently(partial(steps_since, repo, since), progress.note)
        notes = [*repo.facts.config_problems, *await _take(steps, progress)]
        if repo.allowance.is_low:
            notes.append("The rate limit ran low, so some green runs may be left out. Scan again later to add them.")
        progress.note("Writing to GitHub" if apply else "Matching the failures")
        await repo.change(partial(_start_afresh, since), pretended=False)
        while await repo.read(has_work):
            await persistently(partial(reconcile, repo), progress.note)
        return await repo.read(partial(_preview, repo, days, started, notes))


async def _take(steps: list[Step], progress: Progress) -> list[str]:
    """Returns what had to be left out."""
    remaining: Iterator[Step] = iter(steps)
    left_out: list[str] = []
    done = 0

    async def work() -> None:
        nonlocal done
        for step in remaining:
            try:
                await persistently(step, progress.note)
            except Unavailable as error:
                left_out.append(f"A run was left out ({error}). Scan again to add it.")
            done += 1
            progress.count(done, len(steps))

    workers = [asyncio.create_task(work()) for _ in range(SIDE_BY_SIDE)]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
    return list(dict.fromkeys(left_out))


def _start_afresh(since: float, store: Store) -> None:
    """The tracker may have changed since the last scan. What was really written stays known from its markers."""
    end_dry_run(store)
    store.occurrences.detach_all()
    store.jobs.mark_only_since(since)


def _preview(repo: Repository, days: int, started: float, notes: list[str], store: Store) -> Preview:
    since = started - days * DAY
    counts = job_counts(store.connection, [store.repo_id], since)[store.repo_id]
    return Preview(
        repository=repo.facts.name,
        days=days,
        applied=not repo.config.dry_run,
        jobs=counts.total,
        failed_jobs=counts.failed,
        flakes=flakes(store, since, FLAKES_LISTED),
        actions=store.activity.since(started),
        notes=notes,
    )
