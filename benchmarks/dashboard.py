"""The CPU time of the dashboard's pages: for one repository with a million jobs in 90 days, and for 200 small ones.

usage: python -m benchmarks.dashboard [DATABASE_URL]

The jobs are made up and written straight into the database, and the real policy works out each flake's answer. A
database that is named is filled once, and can be measured again. PostgreSQL's own work shows only in the wall time.
"""

import asyncio
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import sqlalchemy as sa
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from bot.config import Config, OperatorConfig
from bot.failures import Failure
from bot.model.fingerprints import digest
from bot.model.issues import Issue
from bot.model.jobs import Job, Occurrence, RunCount
from bot.model.repos import Activity, Repo
from bot.model.times import DAY
from bot.policy.attempts import occurrence_of
from bot.queue.context import open_services
from bot.reconcile.statuses import save_statuses, worked_out_afresh
from bot.runtime.settings import load_settings
from bot.store import operations, tables
from bot.store.repo_store import Store
from bot.store.run_counts import count_of
from bot.web.dashboard import Dashboard

SUMS = ("attempts", "failed", "runs", "trusted_runs")
DAYS, JOBS_PER_RUN, REPEATS = 90, 25, 5
FLAKY, OWN_MISTAKE, UNREAD = 0.04, 0.01, 0.002
"""The shares of jobs that fail. Most of those that flake on a pull request are run again."""
LARGE, SMALL, SMALL_REPOSITORIES = (1_000_000, 300), (1_000, 15), 200
"""Jobs, and flaky tests."""


def failure(name: str) -> Failure:
    test = f"tests/test_{name}.py::test_{name}"
    excerpt = f"    def test_{name}():\n" + "        exercise(the_widget, with_patience=True)\n" * 20
    return Failure(test, f"test_{name}", test, "pytest", error=f"TimeoutError: no answer from {name}", excerpt=excerpt)


def attempts(jobs: int, flakes: int, rng: random.Random) -> Iterator[tuple[Job, Occurrence | None]]:
    """One run in four is on main. A few flakes cause most failures, and each lies in one job."""
    start, runs, weights = time.time() - DAYS * DAY, jobs // JOBS_PER_RUN, [1 / (n + 1) for n in range(flakes)]
    shares = [sum(weights[index::JOBS_PER_RUN]) / sum(weights) * JOBS_PER_RUN for index in range(JOBS_PER_RUN)]
    for run in range(1, runs + 1):
        at, sha, pull = (
            start + DAYS * DAY * (run - 1) / runs,
            digest(str(run)) * 2,
            run // 4 + 1000 if run % 4 else None,
        )
        whose = {"pull": pull, "pull_head": sha, "author": f"u{pull % 50}"} if pull else {"branch": "main"}
        for index in range(JOBS_PER_RUN):
            name, id = f"tests (shard {index})", (run * JOBS_PER_RUN + index) * 2
            job = Job(
                key=f"job {id}",
                name=name,
                identity=f"ci {name}",
                series=f"ci {name}",
                sha=sha,
                finished_at=at + index,
                started_at=at,
                position=at,
                seconds=300,
                sequence=id,
                **{"url": f"https://ci.example.org/{id}", "run": run, "trusted": not pull, **whose},
                passed=True,
                ran_all_tests=True,
            )
            failed, dice = replace(job, passed=False), rng.random()
            if dice < UNREAD:
                yield replace(failed, ran_all_tests=False, problem="the log could not be read (410 Gone)"), None
            elif dice < UNREAD + OWN_MISTAKE and pull:
                yield failed, occurrence_of(failed, failure(f"own_{rng.randrange(flakes * 10)}"))
            elif dice > 1 - FLAKY * shares[index]:
                (number,) = rng.choices(range(index, flakes, JOBS_PER_RUN), weights[index::JOBS_PER_RUN])
                found = occurrence_of(failed, failure(f"flaky_{number}"))
                yield failed, replace(found, issue=number + 1, counted=True, verdict="known" if pull else None)
                if pull and rng.random() < 0.8:
                    yield replace(job, key=f"job {id + 1}", sequence=id + 1, attempt=2, finished_at=at + 30), None
            else:
                yield job, None


def fill(repo: Repo, jobs: int, flakes: int, connection: sa.Connection) -> None:
    store, waiting, found = Store(connection, repo.id), [], []
    counts: dict[str, Counter[RunCount]] = {name: Counter() for name in SUMS}
    store.add_repo(repo)
    for job, occurrence in attempts(jobs, flakes, random.Random(repo.id)):
        waiting.append(job)
        found += [occurrence] if occurrence else []
        count = count_of(job)
        for name, sums in counts.items():
            sums[replace(count, **dict.fromkeys(SUMS, 0))] += getattr(count, name)
        if len(waiting) == 10_000:
            store.jobs.add(waiting)
            waiting.clear()
    store.jobs.add(waiting)
    store.occurrences.add(found)
    store.run_counts.add(
        replace(key, **{name: sums[key] for name, sums in counts.items()}) for key in counts["attempts"]
    )
    store.issues.add(Issue(number=n + 1, title=f"test_flaky_{n} is flaky") for n in range(flakes))
    store.activity.add(
        Activity(id=failure.job, at=failure.at, action="same here", thread=failure.issue, text=failure.found.excerpt)
        for failure in found
        if failure.issue
    )
    store.failed_tests.note(found)
    started = time.process_time()
    while tests := store.failed_tests.dirty(200):
        save_statuses(worked_out_afresh(tests, repo, Config(), store), store)
    if jobs == LARGE[0]:
        print(f"{time.process_time() - started:.1f} s of CPU to work out all {store.statuses.count():,} statuses")


def failed_jobs(connection: sa.Connection) -> int:
    """The baseline: one walk over the large repository's jobs."""
    return Store(connection, 1).jobs.count(~tables.jobs.c.passed)


async def timed(label: str, work) -> None:
    cpu, wall = [], []
    for _ in range(REPEATS):
        before = time.process_time(), time.perf_counter()
        await work()
        cpu.append(time.process_time() - before[0])
        wall.append(time.perf_counter() - before[1])
    print(f"{statistics.median(cpu):5.2f} s of CPU (at most {max(cpu):.2f}), {min(wall):5.2f} s of wall time  {label}")


async def main(folder: Path, url: str = "sqlite:///dashboard.db") -> None:
    async with open_services(load_settings({"DATABASE_URL": url}, folder), OperatorConfig()) as services:
        database = services.database
        if not await database.read(operations.all_repos):
            for id, size in enumerate([LARGE, *[SMALL] * SMALL_REPOSITORIES], 1):
                repo = Repo(id=id, installation=1, name="acme/large" if id == 1 else f"acme/small-{id}", private=False)
                await database.write(partial(fill, repo, *size))
        site = web.Application()
        site.add_routes(Dashboard(services, has_app=lambda: True).routes())
        async with TestClient(TestServer(site), raise_for_status=True) as client:

            async def get(path: str) -> bytes:
                return await (await client.get(path)).read()

            report = await (await client.get("/api/repos/acme/large/flakes?days=90")).json()
            everywhere = (await (await client.get("/api/flakes?days=90")).json())["total"]
            print(f"acme/large: {report['jobs']:,} jobs, {report['failed_jobs']:,} failed, {report['total']:,} rows")
            print(f"all repositories: {everywhere:,} rows. Each figure is the median of {REPEATS} requests.")
            await timed("baseline: count the failed jobs in the table", partial(database.read, failed_jobs))
            for path in [
                "/repos/acme/large?days=90",
                "/repos/acme/large?days=30",
                "/api/repos/acme/large/flakes?days=90",
                "/repos/acme/large?days=90&q=flaky_17",
                f"/repos/acme/large/flakes/{report['flakes'][0]['id']}?days=90",
                "/repos/acme/large/activity?days=90",
                "/?days=90",
                "/api/flakes?days=90",
                "/api/flakes?days=90&page=10",
            ]:
                await timed(path, partial(get, path))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        asyncio.run(main(Path(home), *sys.argv[1:]))
