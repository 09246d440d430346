"""The one comment that a person's new issue may get: labels that fit, and its twin."""

import asyncio
from collections.abc import Sequence
from functools import partial

from bot.github.pacing import Urgency
from bot.ingest.index import ensure_index
from bot.ingest.issues import restore_text
from bot.matching import (
    MAX_BODY,
    Candidate,
    Example,
    Match,
    Suggester,
    Thread,
    learn,
    reports_flaky_test,
    scrambled,
    twin_of,
)
from bot.messages import replies
from bot.messages.markers import Marker
from bot.model.issues import Issue, is_dry_run_issue
from bot.policy.claims import TRIAGE_ROLES
from bot.policy.labels import needing_triage, spelt_as
from bot.queue.context import RepoContext
from bot.queue.tasks import SuggestLabels
from bot.reconcile.writing import reply_once
from bot.store.repo_store import Store

EXAMPLES = 3000


async def suggest_labels(repo: RepoContext, work: SuggestLabels) -> None:
    number = work.number
    await ensure_index(repo)
    await restore_text(repo, number)
    issue = await repo.read(lambda store: store.issues.get(number))
    if issue is None or issue.labels or not issue.is_open or issue.locked:
        return
    twin = await repo.read(partial(_twin, issue))
    if await asyncio.to_thread(reports_flaky_test, Thread(issue.title, issue.body, issue.author)):
        fitting = list(repo.config.labels.flaky)
    else:
        fitting = (await _suggester(repo)).suggest(*scrambled(issue.title, issue.body))
    labels = await _usable_labels(repo, fitting) if fitting else []
    if labels or twin:
        guarded = needing_triage(labels, repo.config)
        if guarded and await repo.api.role(issue.author) in TRIAGE_ROLES:
            guarded = []
        text = replies.suggestion([label for label in labels if label not in guarded], guarded, twin, repo.handle)
        await reply_once(repo, number, text, Marker("reply", answers="suggestion"), issue.created_at, Urgency.ISSUE)


async def _usable_labels(repo: RepoContext, names: Sequence[str]) -> list[str]:
    """The labels that a suggested command can set. It creates no label, and must not be a way into quarantine."""
    existing = [name for name in await repo.api.labels() if not spelt_as(name, [repo.config.labels.quarantine])]
    return [label for name in names if (label := spelt_as(name, existing))]


def _twin(issue: Issue, store: Store) -> Match | None:
    others = store.issues.numbered(store.issues.claiming(issue.profile.keys) - {issue.number}).values()
    real_and_open = [other for other in others if other.is_open and not is_dry_run_issue(other.number)]
    return twin_of(issue.profile, [Candidate(other.number, True, other.profile) for other in real_and_open])


async def _suggester(repo: RepoContext) -> Suggester:
    suggesters = repo.services.suggesters
    if (suggester := suggesters.get(repo.row.id)) is None:
        suggester = suggesters[repo.row.id] = await asyncio.to_thread(learn, await repo.read(_examples))
    return suggester


def _examples(store: Store) -> list[Example]:
    labels = dict(reversed(store.issues.labelled(EXAMPLES)))
    openings = store.issues.openings(labels, MAX_BODY)
    texts = {
        number: scrambled(title, body) if title else kept.partition("\n")[::2]
        for number, (title, body, kept) in openings.items()
        if title or kept
    }
    return [Example(*texts[number], labels[number]) for number in labels if number in texts]
