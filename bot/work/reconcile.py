"""From the recorded facts to what GitHub should show. Whatever is left undone stays marked for the next pass."""

from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import TypeVar

from bot.errors import Later, Refused, Unavailable
from bot.store.repository import Store
from bot.work.judging import Judge
from bot.work.mirror import forget_issue
from bot.work.pulls import assess_pull, update_comment
from bot.work.recall import ensure_recalled
from bot.work.repository import Repository
from bot.work.reruns import start_rerun
from bot.work.threads import update_thread

T = TypeVar("T")

OUTAGES_PER_PASS = 3
JOBS_PER_PASS = 200


class Steps:
    """Keeps one thread's trouble from holding up the others, and raises it at the end."""

    def __init__(self) -> None:
        self._outages: list[Unavailable] = []
        self._waits: list[Later] = []
        self._refusals: list[Refused] = []

    async def each(self, step: Callable[[T], Awaitable[None]], items: Iterable[T], *, alike: bool = True) -> None:
        """Where the steps are `alike`, they all need the budget that the first has to wait for."""
        for item in items:
            try:
                await step(item)
            except Later as wait:
                self._waits.append(wait)
                if alike:
                    return
            except Refused as refusal:
                self._refusals.append(refusal)
            except Unavailable as outage:
                self._outages.append(outage)
                if len(self._outages) >= OUTAGES_PER_PASS:
                    raise

    def conclude(self) -> None:
        """Raises the trouble that brings the next pass soonest."""
        for trouble in (*self._outages, *sorted(self._waits, key=lambda wait: wait.seconds), *self._refusals):
            raise trouble


def has_work(store: Store) -> bool:
    repo = store.repo()
    if repo is None or repo.archived:
        return False
    marked = store.jobs.any_marked() or store.pulls.any_marked() or (repo.indexed and store.issues.any_marked())
    return marked or bool(_threads(store))


async def reconcile(repo: Repository) -> None:
    if repo.facts.archived:
        return
    if repo.facts.pretended and not repo.config.dry_run:
        await repo.change(end_dry_run, pretended=False)
    await ensure_recalled(repo)
    steps = Steps()
    await steps.each(Judge(repo).judge, await repo.read(lambda store: store.jobs.to_judge(JOBS_PER_PASS)), alike=False)
    statuses = [await assess_pull(repo, pull) for pull in await repo.read(lambda store: store.pulls.marked())]
    await steps.each(partial(start_rerun, repo), await repo.read(lambda store: store.reruns.waiting()), alike=False)
    await steps.each(partial(update_comment, repo), statuses)
    await steps.each(partial(update_thread, repo), await repo.read(_threads))
    steps.conclude()


def end_dry_run(store: Store) -> None:
    """What a dry run only pretended is forgotten, and not made up for: its failures are history by now."""
    for issue in store.issues.pretended():
        forget_issue(store, issue.number)
    store.hits.drop_pretended()


def _threads(store: Store) -> list[int]:
    return list(dict.fromkeys([*store.hits.threads_due(), *store.issues.with_record_due()]))
