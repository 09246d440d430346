"""Opening an issue, with labels that exist, the owners of its test, and the hits that waited for it."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bot.commands.labels import spelt_as
from bot.errors import Refused
from bot.facts import Hit, Issue
from bot.failures import Failure
from bot.github.pacing import Urgency
from bot.messages.issues import new_issue
from bot.policy.case import Case
from bot.policy.evidence import SHARED_WITHIN
from bot.policy.hits import hit_of, may_quote
from bot.policy.owners import CODEOWNERS_PATHS, owners_of
from bot.policy.triage import Open
from bot.store.repository import Store
from bot.work.cases import Cases
from bot.work.index import refresh_profiles
from bot.work.mirror import absorb_issues, judge_again
from bot.work.repository import Repository
from bot.work.writing import Deed, perform

LABEL_COLOUR = "fbca04"
MOST_ASSIGNEES = 10
EARLIER_HITS_LISTED = 10


async def open_issue(repo: Repository, action: Open) -> None:
    """The new issue's marker holds its hits. Its failures are then judged again, and find it like any other."""
    case = action.cases[0]
    hits = [
        replace(hit_of(action.cases, 0, repo.config), teaches=True),
        *await repo.read(partial(_earlier_hits, repo, case)),
    ]
    labels = await ensure_labels(repo, action.labels, Urgency.ISSUE)
    owners, assignees = await _owners_for(repo, case.occurrence.failure)
    title, body = new_issue(action, hits, may_quote(case, repo.config), owners)
    deed = Deed("open", None, Urgency.ISSUE, title, body, creates=True)
    create = partial(repo.api.create_issue, title, body, labels, assignees)
    try:
        created = await perform(repo, deed, create, absorb_issues)
    except Refused as refusal:
        if refusal.status != 410:
            raise
        await repo.change(lambda store: store.jobs.mark(case.job.key), has_issues=False)
        return
    if created is None:
        draft = Issue(number=0, title=title, body=body, labels=tuple(labels))
        await repo.change(partial(_pretend, case, draft, hits), pretended=True)
    elif dropped := [label for label in labels if label not in {each.name for each in created.labels}]:
        deed = Deed("label", created.number, Urgency.ISSUE, "GitHub dropped the new issue's labels")
        await perform(repo, deed, partial(repo.api.add_labels, created.number, dropped))
    await repo.write(lambda store: store.jobs.mark(case.job.key))
    await refresh_profiles(repo)


async def ensure_labels(repo: Repository, names: Sequence[str], urgency: Urgency) -> list[str]:
    """The labels in the repository's own spelling, with the missing ones created."""
    existing = await repo.api.labels() if names else []
    for name in names:
        if spelt_as(name, existing) is None and not repo.config.dry_run:
            try:
                deed = Deed("create label", None, urgency, name)
                await perform(repo, deed, partial(repo.api.create_label, name, LABEL_COLOUR))
            except Refused as refusal:
                if "already_exists" not in refusal.message:
                    raise
    return [spelt_as(name, existing) or name for name in names]


async def _owners_for(repo: Repository, failure: Failure | None) -> tuple[Sequence[str], list[str]]:
    """The file's owners, and those among them that can be assigned. One that cannot would fail the whole issue."""
    if not (repo.config.issues.assign_owners and failure and failure.file):
        return (), []
    for path in CODEOWNERS_PATHS:
        if (content := await repo.api.file(path)) is not None:
            owners = await asyncio.to_thread(owners_of, content, failure.file)
            people = [owner.removeprefix("@") for owner in owners if "/" not in owner][:MOST_ASSIGNEES]
            return owners, [login for login in people if await repo.api.is_assignable(login)]
    return (), []


def _earlier_hits(repo: Repository, case: Case, store: Store) -> list[Hit]:
    """The same failure in jobs that were judged before, and had to wait for evidence."""
    occurrence, cases = case.occurrence, Cases(store)
    waiting = store.occurrences.uncounted(occurrence.subject, occurrence.at - SHARED_WITHIN)
    jobs = store.jobs.keyed({each.job for each in waiting if each.kind == occurrence.kind})
    judged = [job for job in jobs.values() if not job.stale and job.key != case.job.key]
    judged.sort(key=lambda job: job.finished_at)
    return [
        hit_of([each for each in cases.of(job) if each.occurrence.subject == occurrence.subject], 0, repo.config)
        for job in judged[-EARLIER_HITS_LISTED:]
    ]


def _pretend(case: Case, draft: Issue, hits: list[Hit], store: Store) -> None:
    """In a dry run, later failures have to find the issue that would have been opened."""
    number = min((issue.number for issue in store.issues.pretended()), default=0) - 1
    occurrence, now = case.occurrence, time.time()
    issue = replace(
        draft,
        number=number,
        created_at=now,
        updated_at=now,
        state_since=now,
        first_job=case.job.key,
        own=True,
        subject=occurrence.subject,
        failure=occurrence.failure,
        cause=occurrence.cause,
    )
    store.issues.add([issue])
    store.hits.add(replace(hit, issue=number, state="pretended") for hit in hits)
    judge_again(store, issue)
