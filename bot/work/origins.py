"""Whose run it is: a trusted branch's, a pull request's, or neither's. A branch's name alone never says."""

import contextlib
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass

from bot.facts import Pull, Run
from bot.github import payloads
from bot.github.api import unless_gone
from bot.work.mirror import take_pull
from bot.work.repository import Repository

PULLS_SEARCHED = 300
_MERGE_QUEUE = re.compile(r"gh-readonly-queue/.+/pr-(\d{1,10})-[0-9a-f]+")


@dataclass(frozen=True, slots=True)
class Origin:
    branch: str | None = None
    trusted: bool = False
    pull: Pull | None = None
    queued: bool = False


async def take_run(repo: Repository, payload: payloads.WorkflowRun) -> Run:
    source, branch = payload.head_repository or payloads.RunRepository(), payload.head_branch or ""
    run = Run(
        id=payload.id,
        sha=payload.head_sha,
        workflow=payload.workflow_id,
        event=payload.event,
        branch=branch,
        head_label=f"{source.full_name.partition('/')[0]}:{branch}",
        from_fork=source.id != repo.facts.id,
        committed_at=payload.head_commit.timestamp.timestamp() if payload.head_commit else None,
        done=payload.status == "completed",
        seen_at=time.time(),
    )
    # An answer from before the run ended must not undo the webhook that says it has.
    await repo.write(lambda store: store.runs.put(run) if run.done else store.runs.add([run]))
    return run


async def known_run(repo: Repository, id: int) -> Run:
    return await repo.read(lambda store: store.runs.get(id)) or await take_run(repo, await repo.api.run(id))


async def known_pull(repo: Repository, number: int, head: str | None = None) -> Pull | None:
    """The stored pull request if it has this head, or else as GitHub has it now."""
    pull = await repo.read(lambda store: store.pulls.get(number))
    if pull and pull.head_sha == head:
        return pull
    payload = await unless_gone(repo.api.pull(number))
    return await take_pull(repo, payload) if payload else None


async def origin_of_run(repo: Repository, run: Run) -> Origin:
    is_pull_event = run.event.startswith("pull_request")
    if not run.from_fork and not is_pull_event:
        if queued := await _queued(repo, [run.branch]):
            return queued
        if repo.trusts(run.branch):
            # Other events, such as a comment or a manual start, name this branch while testing anything.
            trusted = run.event in ("push", "schedule")
            return Origin(run.branch if trusted else None, trusted)
    stored = await repo.read(lambda store: store.pulls.with_head(run.sha))
    if pull := _likeliest([pull for pull in stored if pull.head_label == run.head_label and pull.is_open]):
        return Origin(pull=pull)
    listed = []
    # A deleted fork leaves no owner, and without one GitHub would list every pull request.
    if not run.head_label.startswith(":"):
        listed = [await take_pull(repo, payload) async for payload in repo.api.pulls("all", run.head_label)]
    # A pull request's run on an older commit is still its own.
    on_this_commit = [pull for pull in listed if pull.head_sha == run.sha]
    fitting = on_this_commit or [pull for pull in listed if pull.is_open or is_pull_event]
    if pull := _likeliest(fitting or (stored if is_pull_event else [])):
        return Origin(pull=pull)
    return Origin(None if run.from_fork else run.branch)


async def origin_of_commit(
    repo: Repository, sha: str, containing: Sequence[str], claimed_branch: str | None, pulls: Sequence[int]
) -> Origin:
    """For other CI. GitHub vouches for the branches in `containing`; `pulls` are those that the result names."""
    for number in pulls:
        if pull := await known_pull(repo, number, sha):
            return Origin(pull=pull)
    default = repo.facts.default_branch
    # A commit on the default branch is on its release branches too, so the result's own word decides among them.
    for branch in dict.fromkeys([claimed_branch or default, default, *containing]):
        if repo.trusts(branch) and (branch in containing or await repo.api.contains(branch, sha)):
            return Origin(branch, trusted=True)
    if queued := await _queued(repo, [*containing, claimed_branch or ""]):
        return queued
    if pull := _likeliest(await repo.read(lambda store: store.pulls.with_head(sha))) or await _search(repo, sha):
        return Origin(pull=pull)
    return Origin(containing[0] if len(containing) == 1 else None)


async def _queued(repo: Repository, branches: Sequence[str]) -> Origin | None:
    for found in map(_MERGE_QUEUE.fullmatch, branches):
        if found and (pull := await known_pull(repo, int(found[1]))):
            return Origin(pull=pull, queued=True)
    return None


async def _search(repo: Repository, sha: str) -> Pull | None:
    """GitHub's own look-up by commit leaves out forks."""
    async with contextlib.aclosing(repo.api.pulls("open")) as listed:
        for _ in range(PULLS_SEARCHED):
            payload = await anext(listed, None)
            if payload is None:
                break
            if payload.head.sha == sha:
                return await take_pull(repo, payload)
    return None


def _likeliest(pulls: Sequence[Pull]) -> Pull | None:
    return max(pulls, key=lambda pull: (pull.is_open, pull.updated_at), default=None)
