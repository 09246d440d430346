"""Fetches what `policy.trust` needs to tell whose run a job is, and where its commit stands on its branch."""

import contextlib
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from bot.github import payloads
from bot.ingest import dirty
from bot.ingest.pulls import known_pull, take_pull
from bot.model.jobs import Commit, Job, Run
from bot.model.pulls import Pull
from bot.policy import trust
from bot.policy.trust import Origin, Trigger
from bot.queue.context import RepoContext
from bot.store.repo_store import Store

PULLS_SEARCHED = 300


async def with_origin(repo: RepoContext, job: Job, trigger: Trigger) -> Job:
    """The job with whose run it is, and its commit's place on a trusted branch.

    Passes come by the dozen, and share one look-up.
    """
    answers, key = repo.services.answers, (repo.row.id, "origin", job.sha, trigger.run.id if trigger.run else trigger)
    origin: Origin | None = answers.get(key) if job.passed else None
    if origin is None:
        finding = _origin_of_run(repo, trigger.run) if trigger.run else _origin_of_commit(repo, job.sha, trigger)
        origin = answers[key] = await finding
    job = trust.with_origin(job, origin)
    if not job.trusted:
        return job
    commit = await _known_commit(repo, job)
    return replace(job, committed_at=commit.committed_at, position=commit.position, reverts=commit.reverts)


async def _origin_of_run(repo: RepoContext, run: Run) -> Origin:
    if branch := trust.own_branch_of(run):
        if queued := await _queued(repo, [branch]):
            return queued
        if repo.trusts(branch):
            return trust.origin_on_trusted_branch(run)
    stored = await repo.read(lambda store: store.pulls.with_head(run.sha))
    if pull := trust.likeliest_pull(pull for pull in stored if pull.head_label == run.head_label and pull.is_open):
        return Origin(pull=pull)
    listed = []
    # A deleted fork leaves no owner, and without one GitHub would list every pull request.
    if not run.head_label.startswith(":"):
        listed = [await take_pull(repo, payload) async for payload in repo.api.pulls("all", run.head_label)]
    if pull := trust.pull_of_run(run, listed, stored):
        return Origin(pull=pull)
    return Origin(None if run.from_fork else run.branch)


async def _origin_of_commit(repo: RepoContext, sha: str, trigger: Trigger) -> Origin:
    if trigger.pull and (pull := await known_pull(repo, trigger.pull, sha)):
        return Origin(pull=pull)
    containing = trigger.containing
    for branch in trust.trusted_candidates(trigger.branch, containing, repo.row, repo.config):
        if branch in containing or await repo.api.contains(branch, sha):
            return Origin(branch, trusted=True)
    if queued := await _queued(repo, [*containing, trigger.branch or ""]):
        return queued
    stored = await repo.read(lambda store: store.pulls.with_head(sha))
    if pull := trust.likeliest_pull(stored) or await _search_open_pulls(repo, sha):
        return Origin(pull=pull)
    return Origin(containing[0] if len(containing) == 1 else None)


async def _queued(repo: RepoContext, branches: Sequence[str]) -> Origin | None:
    if (entry := trust.merge_queue_entry(branches)) is None:
        return None
    pull = await known_pull(repo, entry[0])
    return Origin(pull=pull, queued_behind=entry[1]) if pull else None


async def _search_open_pulls(repo: RepoContext, sha: str) -> Pull | None:
    """Find the open pull request with this head by listing them. GitHub's own look-up by commit leaves out forks."""
    async with contextlib.aclosing(repo.api.pulls("open")) as listed:
        for _ in range(PULLS_SEARCHED):
            payload = await anext(listed, None)
            if payload is None:
                break
            if payload.head.sha == sha:
                return await take_pull(repo, payload)
    return None


async def _known_commit(repo: RepoContext, job: Job) -> Commit:
    """The commit of a trusted job.

    Its push or a listing has usually told of it. Otherwise its date has to do, which a check run does not give.
    """
    if commit := await repo.read(lambda store: store.commits.get(job.sha)):
        return commit
    if job.committed_at is not None:
        return trust.commit_after(None, job.sha, job.committed_at, "", time.time())
    await repo.write(partial(absorb_commits, [await repo.api.commit(job.sha)]))
    return await _known_commit(repo, replace(job, committed_at=job.finished_at))


def absorb_commits(oldest_first: Iterable[payloads.Commit], store: Store) -> None:
    for payload in oldest_first:
        if payload.committed_at is None or store.commits.get(payload.sha):
            continue
        parent = store.commits.get(payload.parents[0].sha) if payload.parents else None
        commit = trust.commit_after(parent, payload.sha, payload.committed_at, payload.commit.message, time.time())
        store.commits.add([commit])
        for job in store.jobs.place(commit):
            dirty.result_changed(store, job)
