"""Acts on what is marked: assesses flakes, judges failures, and queues a task for each thread that is out of date.

This makes no request but for the index. Each write has a task of its own, so that it waits, is retried or is put
aside alone, and a later delivery neither repeats it nor cuts its wait short.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bot.config import Config
from bot.ingest import staleness
from bot.ingest.issues import forget_issue
from bot.matching import claimed_on_line
from bot.model.jobs import Job, Occurrence
from bot.model.pulls import Pull
from bot.model.repos import Repo
from bot.policy.attempts import occurrence_of
from bot.policy.cases import Case
from bot.policy.hits import hit_of, teaches_a_new_error
from bot.policy.triage import Count, Discard, Leave, Open, may_show_a_failed_fix, triage
from bot.queue.context import RepoContext
from bot.queue.tasks import (
    ComparePull,
    DeleteTwin,
    FindOwners,
    InspectIssue,
    OpenIssues,
    UpdateIssue,
    UpdateOverview,
    UpdatePull,
    Work,
)
from bot.reconcile.cases import Cases, candidates_for, note_left
from bot.reconcile.flakes import assess_flakes
from bot.store.repo_store import Store
from bot.store.tables import jobs

JOBS_PER_PASS = 200
BATCHES_PER_PASS = 5

Decision = Count | Open | Leave | Discard


async def reconcile(repo: RepoContext) -> None:
    """Each step needs the one before it to be done. What is left stays marked, and brings the next pass."""
    if repo.row.had_dry_run and not repo.config.dry_run:
        await repo.change(end_dry_run, had_dry_run=False)
    if named := await repo.read(_named_by_issues):
        await repo.write(partial(_save_named, named))
    for batch in range(BATCHES_PER_PASS):
        look_ups = await assess_flakes(repo)
        if look_ups is None:
            break
        if batch == 0 and repo.config.issues.overview:
            await repo.enqueue(UpdateOverview())
        if look_ups:
            return await repo.enqueue(*look_ups)
    if await judge_jobs(repo) and await repo.read(_has_more_to_judge):
        return None
    return await _queue_updates(repo)


def _has_more_to_judge(store: Store) -> bool:
    return store.flakes.any_marked() or bool(store.jobs.to_judge(time.time(), 1))


def end_dry_run(store: Store) -> None:
    """What a dry run only pretended is forgotten, and not made up for: its failures are history by now."""
    for issue in store.issues.of_dry_run():
        forget_issue(store, issue.number, note="a dry run opens no issue")
    store.hits.drop_dry_run()
    store.jobs.update(~jobs.c.passed, jobs.c.stale == 0, silent=True)


def _named_by_issues(store: Store) -> list[tuple[Job, list[Occurrence]]]:
    """In a log that names no test, a name that an open issue claims has failed if it stands on a marked line."""
    found = []
    for job in store.jobs.with_marked_lines(JOBS_PER_PASS):
        failures = [each for line in job.marked for each in claimed_on_line(line, candidates_for(store, line))]
        found.append((job, [occurrence_of(job, failure) for failure in failures]))
    return found


def _save_named(named: Sequence[tuple[Job, list[Occurrence]]], store: Store) -> None:
    for job, found in named:
        store.jobs.change(job.key, marked=())
        if found:
            # The job's own error is one of those lines, or what came of them.
            dropped = store.occurrences.jobs_by_fingerprint([job.key])
            store.occurrences.drop_uncounted(job.key)
            store.occurrences.add(found)
            staleness.job_recorded(store, job, found, dropped)


async def judge_jobs(repo: RepoContext) -> bool:
    """Returns whether any was marked."""
    judged, decisions = await repo.read(partial(_decide, repo.row, repo.config))
    if not judged:
        return False
    now, work = time.time(), list[Work]()
    for case, decision in decisions:
        work += _look_ups(case, repo.row)
        if isinstance(decision, Open) and decision.at <= now:
            work.append(OpenIssues(case.job.sha))
    waits = {case.job.sha: each.at for case, each in reversed(decisions) if isinstance(each, Open) and each.at > now}
    await repo.enqueue(*dict.fromkeys(work))
    for sha, at in waits.items():
        await repo.enqueue(OpenIssues(sha), at=at)
    await repo.write(partial(_save_decisions, judged, decisions, repo.config))
    return True


def _decide(repo: Repo, config: Config, store: Store) -> tuple[list[Job], list[tuple[Case, Decision]]]:
    now = time.time()
    marked = [job for job in store.jobs.to_judge(now, JOBS_PER_PASS) if not job.marked]
    cases = [case for case in Cases(store).of(marked) if not case.occurrence.counted] if marked else []
    # A result that came after the flakes were assessed waits for the next pass.
    waiting = {case.job.key for case in cases if case.flake and case.flake.stale}
    decisions = [(case, triage(case, repo, config, now)) for case in cases if case.job.key not in waiting]
    return [job for job in marked if job.key not in waiting], decisions


def _look_ups(case: Case, repo: Repo) -> list[Work]:
    """Each marks this failure again when it has its answer."""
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
    counted: dict[tuple[str, Count], list[Case]] = defaultdict(list)
    for case, decision in decisions:
        match decision:
            case Count():
                counted[case.job.key, decision].append(case)
            case Leave(why):
                note_left(store, case.occurrence, case.issue, why)
            case Open():
                note_left(store, case.occurrence, case.issue, Open.NOTE)
            case Discard():
                store.occurrences.remove(case.job.key, case.occurrence.id)
    for (_, count), cases in counted.items():
        hit = replace(hit_of(cases, count.issue, config), reopens=count.reopens)
        store.hits.add([hit])
        for case in cases:
            store.occurrences.change(case.job.key, case.occurrence.id, issue=hit.issue, counted=True, note=hit.reason)
            if case.job.passed and not case.occurrence.passed_on_retry:
                staleness.job_recorded(store, case.job, [case.occurrence])  # a quarantine let it pass
        staleness.hit_counted(store, hit, teaches_a_new_error(hit, cases[0].hits))


async def _queue_updates(repo: RepoContext) -> None:
    def gather(store: Store) -> tuple[list[Pull], list[int], list[Work]]:
        others: list[Work] = [DeleteTwin(comment.id) for comment in store.comments.twins()]
        others += [FindOwners()] if store.flakes.without_owners(1) else []
        return store.pulls.to_update(time.time()), store.issues.with_update_due(), others

    pulls, issues, others = await repo.read(gather)
    if not (pulls or issues or others):
        return
    await repo.enqueue(*others, *(UpdatePull(pull.number) for pull in pulls), *map(UpdateIssue, issues))

    def unmark(store: Store) -> None:
        store.pulls.unmark(*pulls)
        for number in issues:
            store.issues.change(number, update_due=False)
        for work in others:
            if isinstance(work, DeleteTwin):
                store.comments.change(work.comment, role="deleted")

    await repo.write(unmark)
