"""Turns the run's own event, and whatever has happened since the last run, into the server's tasks."""

import asyncio
import contextlib
import time

from bot.ci.actions import run_of
from bot.commands.grammar import find_commands
from bot.github import payloads
from bot.github.api import unless_gone
from bot.github.payloads import Delivery
from bot.ingest import staleness
from bot.ingest.events import is_of_interest
from bot.ingest.index import OVERLAP_SECONDS
from bot.ingest.pulls import take_pull
from bot.model.times import DAY, HOUR
from bot.queue.context import RepoContext
from bot.queue.tasks import ListHistory, RecordRun, StartReruns, Webhook, Work

# Runs are listed by when they were created, and a job may take six hours.
RUNS_LAST = 6 * HOUR
TIMED = ("schedule", "workflow_dispatch")


async def queue_event(repo: RepoContext, event: str, delivery: Delivery) -> None:
    """No event tells a workflow of a single job of another, so all jobs of a run are read when it ends."""
    if event != "workflow_run":
        if is_of_interest(event, delivery.action, delivery.state):
            await repo.enqueue(Webhook(event, delivery))
    elif (run := delivery.workflow_run) and run.status == "completed" and run.path != repo.services.own_workflow:
        await repo.write(lambda store: store.runs.note(run_of(run, repo.row.id)))
        await repo.enqueue(RecordRun(run))


async def queue_missed(repo: RepoContext, event: str) -> None:
    """GitHub drops events when many wait, and sends none for the end of a re-run that a workflow started."""
    started, born_at = time.time(), repo.services.born_at
    if repo.row.polled_at:
        since = max(born_at, repo.row.polled_at - OVERLAP_SECONDS)
        # Each commit costs requests, and other services' results have events of their own.
        commits_since = since - RUNS_LAST if event in TIMED else since
        work: list[Work] = [ListHistory(since - RUNS_LAST, reports_since=born_at, commits_since=commits_since)]
        work += [*await _reruns(repo), *await _new_issues(repo, since), *await _new_commands(repo, since)]
        work += await _changed_pulls(repo, since)
        await repo.enqueue(*work)
    await repo.change(staleness.time_passed if event in TIMED else None, polled_at=started)


async def _reruns(repo: RepoContext) -> list[Work]:
    sent, waiting = await repo.read(lambda store: (store.reruns.unseen(time.time() - DAY), store.reruns.waiting()))
    runs = [await unless_gone(repo.api.run(id)) for id in sent]
    ended: list[Work] = [RecordRun(run) for run in runs if run and run.status == "completed"]
    return [*ended, *(StartReruns(pull) for pull in {each.pull for each in waiting if not each.run})]


async def _new_issues(repo: RepoContext, since: float) -> list[Work]:
    issues = [each async for each in repo.api.issues_since(since) if each.pull_request is None]
    return [
        Webhook("issues", Delivery(action="opened", issue=issue, sender=issue.user))
        for issue in issues
        if issue.created_at.timestamp() >= since and issue.user and not issue.user.is_bot
    ]


async def _new_commands(repo: RepoContext, since: float) -> list[Work]:
    """An edited comment is left to its own event, which alone says what the edit added."""
    work: list[Work] = []
    for comment in [each async for each in repo.api.comments_since(since)]:
        is_new = comment.created_at.timestamp() >= since and comment.created_at == comment.updated_at
        if not (is_new and comment.user and await _has_commands(repo, comment, f"{comment.thread} {comment.id}")):
            continue
        if issue := await unless_gone(repo.api.issue(comment.thread)):
            delivery = Delivery(action="created", issue=issue, comment=comment, sender=comment.user)
            work.append(Webhook("issue_comment", delivery))
    return work


async def _changed_pulls(repo: RepoContext, since: float) -> list[Work]:
    """No event tells a workflow of pull requests, a fork's least of all."""
    work: list[Work] = []
    async with contextlib.aclosing(repo.api.pulls("all")) as pulls:
        async for pull in pulls:
            if pull.updated_at.timestamp() < since:
                break
            await take_pull(repo, pull)
            is_new = pull.created_at is not None and pull.created_at.timestamp() >= since
            if is_new and pull.user and await _has_commands(repo, pull, str(pull.number)):
                work.append(Webhook("pull_request", Delivery(action="opened", pull_request=pull, sender=pull.user)))
    return work


async def _has_commands(repo: RepoContext, text: payloads.Comment | payloads.Pull, key: str) -> bool:
    """Commands that have not been queued yet."""
    if (text.user and text.user.is_bot) or not await asyncio.to_thread(find_commands, text.body or "", repo.handles):
        return False
    return await repo.read(lambda store: store.commands.get(key)) is None
