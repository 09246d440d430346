"""The database between runs: restored from this workflow's newest artifact, and saved for the next upload."""

import asyncio
import contextlib
import shutil
import sqlite3
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO

import aiohttp

from bot.app.workflow.runs import LatestRuns
from bot.ci.download import from_storage, stream_body
from bot.github import payloads
from bot.github.api import RepoApi
from bot.runtime.errors import Refused
from bot.store.database import Database, DatabaseError

ARTIFACT = "samehere-state"
FILE = "samehere.db"
KEPT = 2
LISTED = 100
DELETED_PER_RUN = 5
LARGEST_ZIP = 1 << 30
LARGEST_FILE = 8 << 30


async def own_artifacts(api: RepoApi, repository: payloads.Repository, runs: LatestRuns) -> list[payloads.Artifact]:
    """This workflow's states, newest first. A fork's run can upload the same name from its own `main`."""
    listed: dict[int, payloads.Artifact] = {}
    async with contextlib.aclosing(api.artifacts_named(ARTIFACT)) as listing:
        async for artifact in listing:
            source, here = artifact.workflow_run, (repository.id, repository.default_branch)
            if source and (source.head_repository_id, source.head_branch) == here and not artifact.expired:
                listed.setdefault(source.id, artifact)
            if len(listed) == LISTED:
                break
    await runs.back_to(time.time())
    own: list[payloads.Artifact] = []
    for id, artifact in sorted(listed.items(), key=lambda item: _order(item[1]), reverse=True):
        if (run := await runs.get(id)) and runs.is_own(run):
            own.append(artifact)
        if len(own) == KEPT + DELETED_PER_RUN:
            break
    return own


def _order(artifact: payloads.Artifact) -> tuple[float, int]:
    return artifact.created_at.timestamp() if artifact.created_at else 0, artifact.id


async def restore(
    api: RepoApi,
    session: aiohttp.ClientSession,
    artifacts: list[payloads.Artifact],
    file: Path,
    tell: Callable[[str], None],
) -> None:
    """Put the newest state that opens at `file`, if there is one.

    An outage raises, so that no empty state replaces it.
    """
    for artifact in artifacts[:KEPT]:
        try:
            with await asyncio.to_thread(tempfile.TemporaryFile) as archive:
                async with from_storage(session, await api.artifact_location(artifact.id)) as response:
                    await stream_body(response, archive.write, LARGEST_ZIP)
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
    return (
        f"Could not open the saved state {where}. "
        "The bot will use an older copy, or rebuild it from GitHub. No action is needed."
    )


def _unpack(archive: IO[bytes], file: Path) -> None:
    with zipfile.ZipFile(archive) as packed:
        if packed.getinfo(FILE).file_size <= LARGEST_FILE:
            with packed.open(FILE) as source, file.open("wb") as target:
                shutil.copyfileobj(source, target)


async def opens(file: Path) -> bool:
    """Whether the file is a whole database that this version can use. If not, it is removed."""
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


def save(file: Path, folder: Path) -> None:
    """Write the state as one compact file, which holds no trace of deleted rows, and appears whole or not at all."""
    compact = file.with_name("compact.db")
    with contextlib.closing(sqlite3.connect(file)) as connection:
        connection.execute("VACUUM INTO ?", [str(compact)])
    folder.mkdir(parents=True, exist_ok=True)
    Path(shutil.move(compact, folder / f"{FILE}.part")).replace(folder / FILE)
