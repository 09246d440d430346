"""Ends the waits for a workflow run and for a pull request's checks.

A comment that waits for checks is looked at again only after the last of them, since each look costs two requests.
"""

from bot.model.jobs import Run
from bot.store.repo_store import Store
from bot.store.tables import jobs


def check_ended(store: Store, sha: str, name: str) -> None:
    for pull in store.pulls.with_head(sha):
        if pull.awaited is not None:
            awaited = tuple(other for other in pull.awaited if other != name)
            store.pulls.change(pull.number, awaited=awaited)
            if not awaited:
                store.pulls.mark(pull.number)


def run_ended(store: Store, run: Run) -> None:
    store.jobs.mark_uncounted(jobs.c.sha == run.sha, jobs.c.run == run.id)
    store.pulls.mark(*(pull.number for pull in store.pulls.with_head(run.sha) if pull.awaited is not None))
