"""Keeps the one issue that ranks the flakes."""

import time
from dataclasses import replace
from functools import partial

from bot.config import Config
from bot.github.pacing import Urgency
from bot.ingest.index import look_if_unclear
from bot.ingest.issues import absorb_issues, forget_issue
from bot.messages import issues as texts
from bot.model.times import date_of
from bot.policy.overview import EDITED_EVERY, Overview, overview_of
from bot.queue.context import RepoContext
from bot.queue.tasks import UpdateOverview
from bot.reconcile.quarantines import stored_quarantines
from bot.reconcile.writing import GitHubWrite, perform
from bot.runtime.errors import Refused
from bot.store.repo_store import Store

FLAKES_RANKED = 1000


async def update_overview(repo: RepoContext, work: UpdateOverview) -> None:
    """Open or edit the overview issue. It appears with the first flake. If a person closes it, it stays as it is."""
    await look_if_unclear(repo)
    issue = await repo.read(lambda store: store.issues.overview())
    if not (repo.config.issues.overview and repo.row.has_issues) or (issue and (not issue.is_open or issue.locked)):
        return
    if issue and (due := issue.updated_at + EDITED_EVERY) > time.time():
        await repo.enqueue(work, at=due)
        return
    overview = await repo.read(partial(_overview, repo.config))
    body = texts.overview_body(overview, repo.url)
    if issue is None and (overview.ranked or overview.quarantines) and not repo.config.dry_run:
        write = GitHubWrite("open", None, Urgency.ISSUE, texts.OVERVIEW_TITLE, body, creates=True)
        await perform(repo, write, partial(repo.api.create_issue, texts.OVERVIEW_TITLE, body, [], []), absorb_issues)
    elif issue and body.split() != issue.body.split():
        try:
            write = GitHubWrite("update record", issue.number, Urgency.ISSUE, "the overview")
            await perform(repo, write, partial(repo.api.edit_issue, issue.number, body=body), absorb_issues)
        except Refused as refusal:
            if not refusal.is_gone:
                raise
            await repo.write(lambda store: forget_issue(store, issue.number))


def _overview(config: Config, store: Store) -> Overview:
    flakes = store.statuses.listed(FLAKES_RANKED)
    overview = overview_of(flakes, store.issues.numbered({flake.issue for flake in flakes if flake.issue}), time.time())
    quarantines = [(stored.issue.number, stored.quarantine) for stored in stored_quarantines(config, store)]
    return replace(overview, quarantines=quarantines, today=date_of(time.time()))
