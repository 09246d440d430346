"""Whose run it is. The event and the head repository decide, never a branch's name alone: forks call theirs `main`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bot.config import Config, matches_any
from bot.model.jobs import Commit, Job, Run
from bot.model.pulls import Pull
from bot.model.repos import Repo

# gh-readonly-queue/main/pr-812-9f2c1e0
_MERGE_QUEUE = re.compile(r"gh-readonly-queue/.+/pr-(\d{1,10})-([0-9a-f]+)")
# This reverts commit 9f2c1e0a….
_REVERT = re.compile(r"^This reverts commit ([0-9a-f]{40})", re.MULTILINE)
_AFTER_PARENT = 0.001


@dataclass(frozen=True, slots=True)
class Origin:
    """A trusted branch, a pull request, or neither."""

    branch: str | None = None
    trusted: bool = False
    pull: Pull | None = None
    queued_behind: str | None = None
    """In a merge queue: the commit that the pull request was merged with."""


@dataclass(frozen=True, slots=True)
class Trigger:
    """What a CI service says that it built. A workflow run is GitHub's own word; the rest still has to be checked."""

    run: Run | None = None
    branch: str | None = None
    pull: int | None = None
    containing: tuple[str, ...] = ()
    """The branches that GitHub itself says hold the commit."""


def with_origin(job: Job, origin: Origin) -> Job:
    """The job with its branch or pull request filled in.

    A check that a workflow's step has made may be reporting on a fork's run, and is never trusted.
    """
    pull, origin = origin.pull, Origin() if origin.trusted and job.is_report else origin
    return replace(
        job,
        series=f"queue {job.series}" if origin.queued_behind and not job.run else job.series,
        branch=origin.branch,
        trusted=origin.trusted,
        pull=pull.number if pull else None,
        pull_head=(pull.head_sha if origin.queued_behind else job.sha) if pull else None,
        queued_behind=origin.queued_behind,
        author=pull.author if pull else None,
    )


def is_trusted_branch(branch: str, repo: Repo, config: Config) -> bool:
    return branch == repo.default_branch or matches_any(branch, config.branches.trusted)


def is_pull_event(run: Run) -> bool:
    return run.event.startswith("pull_request")


def own_branch_of(run: Run) -> str | None:
    """The repository's own branch that the run names, unless it is a fork's or a pull request's."""
    return None if run.from_fork or is_pull_event(run) else run.branch


def origin_on_trusted_branch(run: Run) -> Origin:
    """The origin of a run that names a trusted branch.

    Only a push or a schedule is trusted: other events, such as a comment or a manual start, name the branch while they
    may test anything.
    """
    return Origin(run.branch, trusted=True) if run.event in ("push", "schedule") else Origin()


def merge_queue_entry(branches: Iterable[str]) -> tuple[int, str] | None:
    """The pull request that a merge queue's branch is for, and the commit that it was merged with."""
    return next(((int(found[1]), found[2]) for found in map(_MERGE_QUEUE.fullmatch, branches) if found), None)


def trusted_candidates(named: str | None, containing: Sequence[str], repo: Repo, config: Config) -> list[str]:
    """The trusted branches that another CI's result may be for, the likeliest first.

    A commit of the default branch is on its release branches too, so the branch that the result names goes first.
    """
    branches = dict.fromkeys([named or repo.default_branch, repo.default_branch, *containing])
    return [branch for branch in branches if is_trusted_branch(branch, repo, config)]


def likeliest_pull(pulls: Iterable[Pull]) -> Pull | None:
    return max(pulls, key=lambda pull: (pull.is_open, pull.updated_at), default=None)


def pull_of_run(run: Run, from_its_branch: Sequence[Pull], with_its_commit: Sequence[Pull]) -> Pull | None:
    """The pull request that a workflow run is for.

    A run on an older commit of a pull request is still that pull request's.
    """
    on_this_commit = [pull for pull in from_its_branch if pull.head_sha == run.sha]
    fitting = on_this_commit or [pull for pull in from_its_branch if pull.is_open or is_pull_event(run)]
    return likeliest_pull(fitting or (with_its_commit if is_pull_event(run) else []))


def commit_after(parent: Commit | None, sha: str, committed_at: float, message: str, now: float) -> Commit:
    """Place a commit on its branch.

    Dates go by the second and can be wrong, so a commit is always placed after its parent, and never ahead.
    """
    position = max(min(committed_at, now), parent.position + _AFTER_PARENT if parent else 0.0)
    reverted = _REVERT.search(message)
    return Commit(sha=sha, committed_at=committed_at, position=position, reverts=reverted[1] if reverted else None)
