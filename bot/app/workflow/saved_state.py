"""The database between runs: restored from this workflow's newest artifact, and saved small and fit to be read."""

import asyncio
import contextlib
import shutil
import sqlite3
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import IO

import aiohttp
import sqlalchemy as sa

from bot.ci.download import from_storage, pour
from bot.failures import Cause, Failure
from bot.github import payloads
from bot.github.api import RepoApi, unless_gone
from bot.matching import MAX_BODY
from bot.model.times import DAY
from bot.reconcile.suggestions import EXAMPLES
from bot.runtime.errors import Refused
from bot.store.database import Database, DatabaseError
from bot.store.repo_store import Store
from bot.store.tables import comments, flakes, issues, jobs

ARTIFACT = "samehere-state"
FILE = "samehere.db"
KEPT = 2
LISTED = 100
DELETED_PER_RUN = 5
LARGEST_ZIP = 1 << 30
LARGEST_FILE = 8 << 30
TEXT_KEPT_FOR = 7 * DAY
# GitHub runs these from the default branch's workflow file. A pull request's run uses the file that it brings.
TRIGGERS = ("workflow_run", "status", "check_run", "issues", "issue_comment", "schedule", "workflow_dispatch")


async def own_artifacts(api: RepoApi, repository: payloads.Repository, workflow: str) -> list[payloads.Artifact]:
    """Newest first. A fork's run can upload the same name from a branch that it calls `main`."""
    listed: list[payloads.Artifact] = []
    async with contextlib.aclosing(api.artifacts_named(ARTIFACT)) as listing:
        async for artifact in listing:
            source = artifact.workflow_run
            if source and (source.head_repository_id, source.head_branch) == (repository.id, repository.default_branch):
                listed += [artifact] * (not artifact.expired)
            if len(listed) == LISTED:
                break
    own: list[payloads.Artifact] = []
    for artifact in sorted(listed, key=lambda each: (each.created_at.timestamp() if each.created_at else 0, each.id))[
        ::-1
    ]:
        run = await unless_gone(api.run(artifact.workflow_run.id)) if artifact.workflow_run else None
        if run and run.path.partition("@")[0] == workflow and run.event in TRIGGERS:
            own.append(artifact)
        if len(own) == KEPT + DELETED_PER_RUN:
            break
    return own


async def restore(
    api: RepoApi,
    session: aiohttp.ClientSession,
    artifacts: list[payloads.Artifact],
    file: Path,
    tell: Callable[[str], None],
) -> None:
    """Leaves the newest state that opens at `file`, or none. An outage raises, so that no empty state replaces it."""
    for artifact in artifacts[:KEPT]:
        try:
            with await asyncio.to_thread(tempfile.TemporaryFile) as archive:
                async with from_storage(session, await api.artifact_location(artifact.id)) as response:
                    await pour(response, archive.write, LARGEST_ZIP)
                await asyncio.to_thread(_unpack, archive, file)
        except Refused as refusal:
            if not (refusal.is_gone or refusal.status == 413):
                raise
        except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, NotImplementedError, RuntimeError):
            pass
        if await opens(file):
            return
        tell(damaged(f"in artifact {artifact.id}"))


def damaged(where: str) -> str:
    return f"The state {where} cannot be opened, so an older one or GitHub itself serves. Nothing needs doing."


def _unpack(archive: IO[bytes], file: Path) -> None:
    with zipfile.ZipFile(archive) as packed:
        if packed.getinfo(FILE).file_size <= LARGEST_FILE:
            with packed.open(FILE) as source, file.open("wb") as target:
                shutil.copyfileobj(source, target)


async def opens(file: Path) -> bool:
    """Whether it is a whole database that this version can use. If not, it is removed."""
    try:
        if await asyncio.to_thread(_is_whole, file):
            with contextlib.closing(Database(f"sqlite:///{file}")) as database:
                await database.migrate()
            return True
    except (sqlite3.DatabaseError, DatabaseError):
        pass
    for suffix in ("", "-wal", "-shm"):
        await asyncio.to_thread(Path(f"{file}{suffix}").unlink, missing_ok=True)
    return False


def _is_whole(file: Path) -> bool:
    if not file.exists() or not file.stat().st_size:
        return False
    with contextlib.closing(sqlite3.connect(file)) as connection:
        return bool(connection.execute("PRAGMA quick_check").fetchone() == ("ok",))


def prepare_for_readers(store: Store) -> None:
    """Whoever can read the repository can download the artifact, and each run has to."""
    if (repo := store.repo()) is None:
        return
    if not repo.private:
        _drop_text_behind_logins(store)
    if repo.indexed and repo.commands_restored:
        _drop_old_issues_text(store)


def _drop_text_behind_logins(store: Store) -> None:
    hidden = store.jobs.select(~jobs.c.quotable, jobs.c.problem.is_not(None) | ~jobs.c.passed | jobs.c.trusted)
    store.jobs.update(~jobs.c.quotable, jobs.c.unexplained.is_not(None), unexplained="Its log shows more.")
    store.jobs.update(~jobs.c.quotable, marked=())
    for job in hidden:
        for each in store.occurrences.of_jobs([job.key]):
            if each.found.error or each.found.excerpt:
                store.occurrences.change(each.job, each.id, **_without_text(each.found))
    for flake in store.flakes.select(~flakes.c.quotable):
        store.flakes.change(flake.fingerprint, **_without_text(flake.found))


def _without_text(found: Failure | Cause) -> dict[str, Failure | Cause]:
    return {"failure" if isinstance(found, Failure) else "cause": replace(found, error="", excerpt="")}


def _drop_old_issues_text(store: Store) -> None:
    """Their profiles are all that matching needs. The label learner keeps the openings of its examples."""
    in_use = sa.select(flakes.c.issue).where(store.flakes.mine, flakes.c.issue.is_not(None))
    is_idle = [issues.c.updated_at < time.time() - TEXT_KEPT_FOR, issues.c.stale == 0, issues.c.number.not_in(in_use)]
    store.issues.update(
        *is_idle,
        ~issues.c.own,
        ~issues.c.text_dropped,
        body=sa.func.substr(issues.c.body, 1, MAX_BODY),
        text_dropped=True,
    )
    oldest_example = min((number for number, _ in store.issues.labelled(EXAMPLES)), default=0)
    is_no_example = (issues.c.number < oldest_example) | (issues.c.labels == ())
    store.issues.update(*is_idle, issues.c.text_dropped, is_no_example, issues.c.body != "", body="")
    dropped = sa.select(issues.c.number).where(store.issues.mine, *is_idle, issues.c.text_dropped)
    store.comments.delete(comments.c.role.is_(None), comments.c.thread.in_(dropped))


def save(file: Path, folder: Path) -> None:
    """One compact file, which holds no trace of deleted rows, and appears whole or not at all."""
    compact = file.with_name("compact.db")
    with contextlib.closing(sqlite3.connect(file)) as connection:
        connection.execute("VACUUM INTO ?", [str(compact)])
    folder.mkdir(parents=True, exist_ok=True)
    Path(shutil.move(compact, folder / f"{FILE}.part")).replace(folder / FILE)
