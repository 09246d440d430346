"""Runs the stages in order over what is dirty: statuses, triage, and a task for each thread that is out of date.

This makes no request but for the index. Each write has a task of its own, so that it waits, is retried or is put
aside alone, and a later delivery neither repeats it nor cuts its wait short.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bot.config import Config
from bot.ingest import dirty
from bot.ingest.issues import forget_issue
from bot.matching import claimed_on_line
from bot.model.jobs import Job, Occurrence
from bot.model.pulls import Pull
from bot.model.repos import Repo
from bot.model.times import MINUTE
from bot.policy.attempts import occurrence_of
from bot.policy.cases import Case
from bot.policy.hits import hit_of, teaches_a_new_error
from bot.policy.triage import Count, Leave, Open, may_show_a_failed_fix, triage
from bot.queue.context import RepoContext
from bot.queue.tasks import (
    ComparePull,
    DeleteTwin,
    FindOwners,
    InspectIssue,
    OpenIssues,
    Reconcile,
    RefreshBatch,
    UpdateIssue,
    UpdatePull,
    Work,
)
from bot.reconcile.cases import Cases, is_uncounted, note_left
from bot.reconcile.matches import candidates_for
from bot.reconcile.statuses import refresh_stale
from bot.store import operations
from bot.store.repo_store import Store
from bot.store.tables import jobs

JOBS_PER_PASS = 200
REFRESHES_PER_PASS = 15
# Work that was put aside is not started again by the next delivery, only by the next upkeep.
STUCK_HOLDS_FOR = 5 * MINUTE

Decision = Count | Open | Leave


def work_due(store: Store, even_if_stuck: bool = False) -> list[Work]:
    """The tasks that the repository's dirty rows call for."""
    now = time.time()
    due = [work for work, is_due in zip((Reconcile(), RefreshBatch()), store.work_due(now), strict=True) if is_due]
    is_stuck = partial(operations.is_stuck, store.connection, store.repo_id)
    return [work for work in due if even_if_stuck or not is_stuck(work.kind, now - STUCK_HOLDS_FOR)]


async def reconcile(repo: RepoContext) -> None:
    """Refresh stale statuses, triage dirty jobs, and queue the updates of threads.

    Each stage needs the one before it to be done. What is left stays dirty, and brings the next pass.
    """
    if repo.row.had_dry_run and not repo.config.dry_run:
        await repo.change(end_dry_run, had_dry_run=False)
    if named := await repo.read(_named_by_issues):
        await repo.write(partial(_save_named, named))
    for _ in range(REFRESHES_PER_PASS):
        look_ups = await refresh_stale(repo)
        if look_ups is None:
            break
        if look_ups:
            return await repo.enqueue(*look_ups)
    if await _triage_jobs(repo) and await repo.read(_has_more_to_judge):
        return None
    return await _queue_updates(repo)


def _has_more_to_judge(store: Store) -> bool:
    return store.failed_tests.any_dirty() or bool(store.jobs.to_judge(time.time(), 1))


def end_dry_run(store: Store) -> None:
    """Forget what a dry run only pretended. It is not made up for, since its failures are history by now."""
    for issue in store.issues.of_dry_run():
        forget_issue(store, issue.number, note="a dry run opens no issue")
    store.hits.drop_dry_run()
    store.jobs.update(jobs.c.stale == 0, silent=True)


def _named_by_issues(store: Store) -> list[tuple[Job, list[Occurrence]]]:
    """Find the failed tests in logs that no reader understood.

    A name that an open issue claims has failed if it stands on a line that is marked as a failure.
    """
    named = []
    for job in store.jobs.with_marked_lines(JOBS_PER_PASS):
        failures = [failure for line in job.marked for failure in claimed_on_line(line, candidates_for(store, line))]
        named.append((job, [occurrence_of(job, failure) for failure in failures]))
    return named


def _save_named(named: Sequence[tuple[Job, list[Occurrence]]], store: Store) -> None:
    for job, occurrences in named:
        store.jobs.change(job.key, marked=())
        if occurrences:
            # The job's own error is one of those lines, or what came of them.
            dropped = store.occurrences.jobs_by_fingerprint([job.key])
            store.occurrences.drop_uncounted(job.key)
            store.occurrences.add(occurrences)
            store.failed_tests.note(occurrences)
            dirty.result_changed(store, job, dropped)


async def _triage_jobs(repo: RepoContext) -> bool:
    """Decide what becomes of the failures in the dirty jobs. Returns whether there were any."""
    judged, decisions = await repo.read(partial(_decide, repo.row, repo.config))
    if not judged:
        return False
    now, work, waits = time.time(), list[Work](), dict[str, float]()
    for case, decision in decisions:
        work += _look_ups(case, repo.row)
        if isinstance(decision, Open) and not decision.was_tried:
            if decision.at <= now:
                work.append(OpenIssues(case.job.sha))
            else:
                waits.setdefault(case.job.sha, decision.at)
    await repo.enqueue(*dict.fromkeys(work))
    for sha, at in waits.items():
        await repo.enqueue(OpenIssues(sha), at=at)
    await repo.write(partial(_save_decisions, judged, decisions, repo.config))
    return True


def _decide(repo: Repo, config: Config, store: Store) -> tuple[list[Job], list[tuple[Case, Decision]]]:
    now = time.time()
    marked = [job for job in store.jobs.to_judge(now, JOBS_PER_PASS) if not job.marked]
    cases = Cases(store, repo.private).of(marked, is_uncounted) if marked else []
    # A result that came after the statuses were worked out waits for the next pass.
    waiting = {case.job.key for case in cases if case.has_stale_status}
    decisions = [(case, triage(case, repo, config, now)) for case in cases if case.job.key not in waiting]
    return [job for job in marked if job.key not in waiting], decisions


def _look_ups(case: Case, repo: Repo) -> list[Work]:
    """What GitHub has to be asked for this failure. The answer makes it dirty again."""
    if case.job.silent:
        return []
    if case.issue and case.issue.needs_inspection:
        return [InspectIssue(case.issue.number)]
    pull = case.pull
    if pull and pull.head_sha == case.job.sha != pull.compared_sha and may_show_a_failed_fix(case, repo):
        return [ComparePull(pull.number)]
    return []


def _save_decisions(
    judged: Sequence[Job], decisions: Sequence[tuple[Case, Decision]], config: Config, store: Store
) -> None:
    store.jobs.unmark(*judged)
    counted, left = defaultdict[tuple[str, Count], list[Case]](list), []
    for case, decision in decisions:
        if isinstance(decision, Count):
            counted[case.job.key, decision].append(case)
        elif isinstance(decision, Leave):
            left.append((case, decision.why))
        elif not decision.was_tried:
            left.append((case, Open.NOTE))
    note_left(store, left)
    for (_, count), cases in counted.items():
        _save_hit(cases, count, config, store)


def _save_hit(cases: Sequence[Case], count: Count, config: Config, store: Store) -> None:
    """Count one job's failures on one issue. A hit is a fact too, where a status reads it."""
    hit, job = replace(hit_of(cases, count.issue, config), reopens=count.reopens), cases[0].job
    store.hits.add([hit])
    values = {"issue": hit.issue, "counted": True, "note": hit.reason}
    store.occurrences.change_each([((job.key, case.occurrence.id), values) for case in cases])
    store.issues.change(hit.issue, update_due=True)
    if hit.pull:
        store.pulls.mark(hit.pull)
    if teaches_a_new_error(hit, cases[0].hits) or hit.reopens:
        store.failed_tests.mark(*[status.fingerprint for status in store.statuses.having(issue=[hit.issue])])
    changed = (case for case in cases if job.passed or not (case.status and case.status.listed and case.status.issue))
    store.failed_tests.mark(*{case.occurrence.fingerprint for case in changed})


async def _queue_updates(repo: RepoContext) -> None:
    def gather(store: Store) -> tuple[list[Pull], list[int], list[Work]]:
        others: list[Work] = [DeleteTwin(comment.id) for comment in store.comments.twins()]
        others += [FindOwners()] if store.failed_tests.without_owners(1) else []
        return store.pulls.to_update(time.time()), store.issues.with_update_due(), others

    pulls, numbers, others = await repo.read(gather)
    if not (pulls or numbers or others):
        return
    await repo.enqueue(*others, *(UpdatePull(pull.number) for pull in pulls), *map(UpdateIssue, numbers))

    def unmark(store: Store) -> None:
        store.pulls.unmark(*pulls)
        store.issues.change_each([((number,), {"update_due": False}) for number in numbers])
        for work in others:
            if isinstance(work, DeleteTwin):
                store.comments.change(work.comment, role="deleted")

    await repo.write(unmark)
