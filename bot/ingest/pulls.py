"""Takes pull requests into the store, with their files and commits where those matter."""

from dataclasses import replace
from functools import partial

from bot.config import CONFIG_PATH
from bot.github import payloads
from bot.github.api import unless_gone
from bot.history.changed_files import is_documentation
from bot.ingest import dirty
from bot.ingest.issues import login_of
from bot.model.pulls import Pull
from bot.policy.verdicts import fixed_issues
from bot.queue.context import RepoContext
from bot.queue.tasks import CheckConfiguration, ComparePull, InspectPull
from bot.store.repo_store import Store

# GitHub lists no more files than this, so nothing can be said of a larger change.
MOST_FILES = 3000


async def take_pull(repo: RepoContext, payload: payloads.Pull, *, silent: bool = False) -> Pull:
    return await repo.write(partial(_absorb, payload, repo.row.name, silent))


async def known_pull(repo: RepoContext, number: int, head: str | None = None) -> Pull | None:
    """The stored pull request if it has this head, or else as GitHub has it now."""
    pull = await repo.read(lambda store: store.pulls.get(number))
    if pull and pull.head_sha == head:
        return pull
    payload = await unless_gone(repo.api.pull(number))
    return await take_pull(repo, payload) if payload else None


def _absorb(payload: payloads.Pull, repository: str, silent: bool, store: Store) -> Pull:
    old = store.pulls.get(payload.number)
    if old and payload.updated_at.timestamp() < old.updated_at:
        return old
    pull = replace(
        old or Pull(number=payload.number, author=login_of(payload.user), head_sha="", stale=0),
        head_sha=payload.head.sha,
        head_label=payload.head.label or "",
        base=payload.base.ref,
        fork=payload.head.repo is None or payload.head.repo.id != store.repo_id,
        is_open=payload.state == "open",
        fixes=fixed_issues(f"{payload.title}\n{payload.body or ''}", repository),
        updated_at=payload.updated_at.timestamp(),
    )
    store.pulls.put(pull)
    if old and old.base != pull.base:
        dirty.pull_changed(store, pull.number)
    if _shown_in_comment(old) != _shown_in_comment(pull) if old else pull.fixes and not silent:
        store.pulls.mark(pull.number)
    return pull


def _shown_in_comment(pull: Pull) -> object:
    return pull.head_sha, pull.base, pull.is_open, pull.fixes


async def inspect_pull(repo: RepoContext, work: InspectPull) -> None:
    """Store the files of a pull request's newest commit.

    Where GitHub cannot list them, they stay unknown and show nothing.
    """
    pull = await repo.read(lambda store: store.pulls.get(work.number))
    if pull is None or pull.listed_sha == pull.head_sha:
        return
    files = await repo.api.changed_files(pull.number)
    paths = None
    if files is not None and len(files) < MOST_FILES:
        now = (path for file in files for path in (file.filename, file.previous_filename) if path)
        paths = tuple(dict.fromkeys((*(pull.files or ()), *now)))
    changes_configuration = any(file.filename == CONFIG_PATH and file.status != "removed" for file in files or ())
    # A workflow's check would show under any other workflow of that commit.
    if changes_configuration and pull.is_open and repo.services.app:
        await repo.enqueue(CheckConfiguration(pull.number, pull.head_sha))

    def save(store: Store) -> None:
        store.pulls.change(pull.number, listed_sha=pull.head_sha, files=paths)
        if is_documentation(paths or ()):
            store.jobs.note_docs_only(pull)
        dirty.pull_changed(store, pull.number)

    await repo.write(save)


async def compare_pull(repo: RepoContext, work: ComparePull) -> None:
    """Fetch a pull request's commits, and how new its base is."""
    pull = await repo.read(lambda store: store.pulls.get(work.number))
    if pull is None or pull.compared_sha == pull.head_sha:
        return
    comparison = await repo.api.compare(pull.base, pull.head_sha)
    commits = tuple(commit.sha for commit in comparison.commits) if comparison else None
    based_at = comparison.merge_base_commit.committed_at if comparison and comparison.merge_base_commit else None

    def save(store: Store) -> None:
        store.pulls.change(pull.number, compared_sha=pull.head_sha, commits=commits, based_at=based_at)
        dirty.pull_changed(store, pull.number)

    await repo.write(save)
