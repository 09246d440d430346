"""Checks that each configured CI server answers and accepts the login, and names those that are not configured."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from bot.app.doctor.findings import Finding, fault, ok, warning
from bot.ci import KINDS, missing_configuration
from bot.ci.configured import Diagnosis
from bot.config import CiServer
from bot.model.times import DAY
from bot.runtime.network import new_session
from bot.store.database import SQLITE, Database, DatabaseError
from bot.store.tables import jobs, repos

LOOKS_BACK = 14 * DAY
FAILURES_SEEN = 2000
SERVICES_SHOWN = 10


def check_ci_server(server: CiServer, environ: Mapping[str, str]) -> Iterator[Finding]:
    async def diagnose() -> Diagnosis:
        async with new_session(environ) as session:
            return await KINDS[server.kind].diagnose(server, session, environ)

    diagnosis = asyncio.run(diagnose())
    yield fault(diagnosis.text, diagnosis.cure) if diagnosis.cure else ok(diagnosis.text)


def check_unlisted_services(servers: Sequence[CiServer], database_url: str) -> Iterator[Finding]:
    repositories: dict[str, list[str]] = defaultdict(list)
    for repository, link, name in _failures_without_a_service(database_url):
        if hint := missing_configuration(servers, repository, link, name):
            repositories[hint].append(repository)
    for hint, names in list(repositories.items())[:SERVICES_SHOWN]:
        text, _, cure = hint.partition(". ")
        yield warning(f"{text}, and has reported a failure in {names[0]}.", cure)


def _failures_without_a_service(url: str) -> Sequence[tuple[str, str, str]]:
    """The repository, link and name of recent failures outside workflows, the newest first.

    Empty where there is no database to read, which its own check reports.
    """
    if url.startswith(SQLITE) and not Path(url.removeprefix(SQLITE)).is_file():
        return []
    query = sa.select(repos.c.name, jobs.c.url, jobs.c.name).join_from(jobs, repos, repos.c.id == jobs.c.repo)
    query = query.where(~jobs.c.passed, jobs.c.run.is_(None), jobs.c.finished_at > time.time() - LOOKS_BACK)
    try:
        with closing(Database(url)) as database, database.engine.connect() as connection:
            rows = connection.execute(query.order_by(jobs.c.finished_at.desc()).limit(FAILURES_SEEN))
            return [(repository, link, name) for repository, link, name in rows]
    except (DatabaseError, sa.exc.DBAPIError):
        return []
