"""From the recorded facts to what GitHub should show. Whatever is left undone stays marked for the next pass."""

from collections.abc import Awaitable

from bot.errors import Later, Refused, Unavailable
from bot.store.repository import Store
from bot.work.judging import Judge
from bot.work.mirror import forget_issue
from bot.work.orders import ensure_recalled
from bot.work.pulls import assess_pull, update_comment
from bot.work.repository import Repository
from bot.work.reruns import start_rerun
from bot.work.threads import update_thread

OUTAGES_PER_PASS = 3
JOBS_PER_PASS = 200


class Steps:
    """Keeps one thread's trouble from holding up the others, and raises it at the end."""

    def __init__(self) -> None:
        self._outages: list[Unavailable] = []
        self._waits: list[Later] = []
        self._refusals: list[Refused] = []

    async def run(self, step: Awaitable[None]) -> None:
        try:
            await step
        except Later as wait:
            self._waits.append(wait)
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
    steps, judge = Steps(), Judge(repo)
    for job in await repo.read(lambda store: store.jobs.to_judge(JOBS_PER_PASS)):
        await steps.run(judge.judge(job))
    statuses = [await assess_pull(repo, pull) for pull in await repo.read(lambda store: store.pulls.marked())]
    for rerun in await repo.read(lambda store: store.reruns.waiting()):
        await steps.run(start_rerun(repo, rerun))
    for status in statuses:
        await steps.run(update_comment(repo, status))
    for number in await repo.read(_threads):
        await steps.run(update_thread(repo, number))
    steps.conclude()


def end_dry_run(store: Store) -> None:
    """What a dry run only pretended is forgotten, and not made up for: its failures are history by now."""
    for issue in store.issues.pretended():
        forget_issue(store, issue.number)
    store.hits.drop_pretended()


def _threads(store: Store) -> list[int]:
    return list(dict.fromkeys([*store.hits.threads_due(), *store.issues.with_record_due()]))
