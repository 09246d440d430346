"""Carrying out policy's decision on one job: counting its failures, reopening issues and opening new ones."""

import time
from collections.abc import Sequence
from functools import partial

from bot.errors import Later, Refused
from bot.facts import DAY, Hit, Job
from bot.github.pacing import Urgency
from bot.policy.case import Case
from bot.policy.evidence import SHARED_WITHIN
from bot.policy.homes import leads_to
from bot.policy.triage import Action, Count, Discard, Leave, Open, Opened, triage
from bot.policy.verdicts import Verdict
from bot.store.repository import Store
from bot.work.cases import Cases
from bot.work.index import catch_up, look_if_unclear
from bot.work.inspection import list_files
from bot.work.mirror import absorb_issues, forget_issue
from bot.work.new_issues import open_issue
from bot.work.repository import Repository
from bot.work.writing import Deed, perform


class Judge:
    """Judges jobs that were recorded before it was made, so that one fresh look at the tracker serves them all."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._has_looked = False
        self._wait: Later | None = None

    async def judge(self, job: Job) -> None:
        repo = self._repo
        await look_if_unclear(repo)
        cases, opened = await repo.read(partial(_gather, job))
        if await self._look_closer(cases):
            cases, opened = await repo.read(partial(_gather, job))
        actions = triage(cases, repo.facts, opened, repo.config, time.time())
        for action in actions:
            if isinstance(action, Count) and action.hit.reopened and not await _reopen(repo, action.hit):
                return
        await repo.write(partial(_note, actions))
        for action in actions:
            if isinstance(action, Open):
                await self._open_within_budget(action)
        await repo.write(lambda store: store.jobs.unmark(job))

    async def _open_within_budget(self, action: Open) -> None:
        """Once one issue has to wait, so do the rest, and they need not ask GitHub for anything first."""
        if self._wait:
            raise self._wait
        try:
            await open_issue(self._repo, action)
        except Later as wait:
            self._wait = wait
            raise

    async def _look_closer(self, cases: list[Case]) -> bool:
        """A failure without an open issue deserves the newest issues, and a look at what its pull request changes."""
        doubtful = [case for case in cases if not case.open_home or case.has_different_error]
        for number in {case.home.issue.number for case in doubtful if case.home and not case.open_home}:
            await _ask_for_original(self._repo, number)
        if all(case.occurrence.is_outside_tests for case in doubtful):
            return bool(doubtful)
        if not self._has_looked:
            await catch_up(self._repo)
            self._has_looked = True
        job, pull = doubtful[0].job, doubtful[0].pull
        if pull and pull.head_sha == job.sha and pull.listed_sha != job.sha:
            await list_files(self._repo, pull)
        return True


async def _ask_for_original(repo: Repository, number: int) -> None:
    """Follow an issue that was closed as a duplicate, as far as GitHub knows the way."""
    issue = await repo.read(lambda store: store.issues.get(number))
    if issue is None or issue.state_reason != "duplicate" or leads_to(issue):
        return
    if original := await repo.api.duplicate_of(number):
        await repo.write(lambda store: store.issues.change(number, duplicate_of=original))
        await _ask_for_original(repo, original)


def _gather(job: Job, store: Store) -> tuple[list[Case], Opened]:
    cases = [case for case in Cases(store).of(job) if not case.occurrence.counted]
    issues = store.issues
    opened = Opened(
        for_job=issues.count_own(first_job=job.key),
        today=issues.count_own(since=time.time() - DAY),
        untouched=issues.count_untouched(),
    )
    return cases, opened


def _note(actions: list[Action], store: Store) -> None:
    for action in actions:
        match action:
            case Discard(case):
                store.occurrences.remove(case.job.key, case.occurrence.id)
            case Leave(case, why):
                issue = case.home.issue.number if case.home else None
                store.occurrences.change(case.job.key, case.occurrence.id, issue=issue, note=why)
            case Count(cases, hit):
                _count(cases, hit, store)


def _count(cases: Sequence[Case], hit: Hit, store: Store) -> None:
    store.hits.add([hit])
    store.issues.change(hit.issue, record_due=True)
    for case in cases:
        store.occurrences.change(case.job.key, case.occurrence.id, issue=hit.issue, counted=True, note=hit.reason)
        if case.has_different_error:
            waiting = store.occurrences.uncounted(case.occurrence.subject, hit.at - SHARED_WITHIN)
            store.jobs.mark_keys({each.job for each in waiting if each.kind == case.occurrence.kind})
    store.pulls.mark_pointing_to([hit.issue], [Verdict.REPORTED, Verdict.DIFFERENT])
    if hit.pull:
        store.pulls.mark(hit.pull)


async def _reopen(repo: Repository, hit: Hit) -> bool:
    """Returns False if the issue turns out to be gone."""
    deed = Deed("reopen", hit.issue, Urgency.ISSUE, f"commit {hit.sha[:7]} is newer than the closing, and failed")
    try:
        await perform(repo, deed, partial(repo.api.edit_issue, hit.issue, state="open"), absorb_issues)
    except Refused as refusal:
        if not refusal.is_gone:
            raise
        await repo.write(lambda store: forget_issue(store, hit.issue))
        return False
    return True
