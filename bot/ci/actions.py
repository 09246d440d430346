"""GitHub Actions: a job's log, and the test reports among its run's artifacts."""

import asyncio
import re
import tempfile
from collections.abc import Collection
from contextlib import AbstractAsyncContextManager
from datetime import datetime

import aiohttp
from yarl import URL

from bot.ci.download import Log, fetched, pour, read_log
from bot.errors import Refused
from bot.failures import Reading, read_archive
from bot.github import payloads
from bot.github.api import RepoApi, unless_gone
from bot.policy.artifacts import Sibling, is_upload_of

APP_SLUG = "github-actions"
ARTIFACTS_PER_JOB = 10
REPORT_ARTIFACT_BYTES = 200 << 20
OTHER_ARTIFACT_BYTES = 10 << 20

_RUN = re.compile(r"/actions/runs/(\d{1,19})/jobs?/")
_REPORT_NAME = re.compile(r"test|report|result|junit|surefire|trx|unit", re.IGNORECASE)


def job_key(check_run: int) -> str:
    return f"a{check_run}"


def check_run_of(key: str) -> int:
    return int(key.removeprefix("a"))


def run_of(check: payloads.CheckRun) -> int | None:
    """None for any check that is not an Actions job, such as one that a step created."""
    if check.app is None or check.app.slug != APP_SLUG:
        return None
    found = _RUN.search(f"{check.html_url} {check.details_url}")
    return int(found[1]) if found else None


def as_check(job: payloads.ActionsJob) -> payloads.CheckRun:
    """The check run that GitHub made for this job."""
    return payloads.CheckRun(
        id=job.check_run,
        name=job.name,
        head_sha=job.head_sha,
        conclusion=job.conclusion,
        completed_at=job.completed_at,
        html_url=job.html_url,
        details_url=job.html_url,
        app=payloads.App(slug=APP_SLUG),
    )


def is_carried_over(job: payloads.ActionsJob) -> bool:
    """A partial re-run lists the jobs that it does not repeat again, under new ids."""
    return bool(job.run_attempt > 1 and job.created_at and job.completed_at and job.completed_at < job.created_at)


def failed_step(job: payloads.ActionsJob) -> int | None:
    failed = [step.number for step in job.steps if step.conclusion == "failure"]
    return failed[0] if len(failed) == 1 else None


async def job_of(api: RepoApi, run: int, check: int) -> payloads.ActionsJob | None:
    """A job's id is nearly always its check run's, but GitHub does not promise it."""
    if job := await unless_gone(api.job(check)):
        return job
    return next((job for job in await api.jobs(run, "all") if job.check_run == check), None)


async def job_log(session: aiohttp.ClientSession, api: RepoApi, job: int) -> Log:
    async with _from_storage(session, await api.log_location(job)) as response:
        return await read_log(response)


async def job_reports(
    session: aiohttp.ClientSession, api: RepoApi, job: payloads.ActionsJob, uploads: Collection[int]
) -> list[Reading]:
    """`uploads` are the artifacts that the job's own log names, which beat any guess."""
    artifacts = [artifact for artifact in await api.artifacts(job.run_id) if _may_hold_reports(artifact)]
    if uploads:
        artifacts = [artifact for artifact in artifacts if artifact.id in uploads]
    elif artifacts:
        others = [_sibling(other) for other in await api.jobs(job.run_id) if other.name != job.name]
        artifacts = [
            each for each in artifacts if is_upload_of(_sibling(job), others, each.name, _seconds(each.created_at))
        ]
    artifacts.sort(key=lambda artifact: not _REPORT_NAME.search(artifact.name))
    return [reading for each in artifacts[:ARTIFACTS_PER_JOB] for reading in await _reports_in(session, api, each)]


async def _reports_in(session: aiohttp.ClientSession, api: RepoApi, artifact: payloads.Artifact) -> list[Reading]:
    with await asyncio.to_thread(tempfile.TemporaryFile) as archive:
        try:
            async with _from_storage(session, await api.artifact_location(artifact.id)) as response:
                await pour(response, archive.write, REPORT_ARTIFACT_BYTES)
        except Refused as refusal:
            return [Reading(problem=f"an artifact could not be read ({refusal.message})")]
        await asyncio.to_thread(archive.seek, 0)
        return list((await asyncio.to_thread(read_archive, archive)).values())


def _from_storage(session: aiohttp.ClientSession, location: str) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
    storage = URL(location).origin()
    return fetched(session, location, lambda url: url.origin() == storage)


def _may_hold_reports(artifact: payloads.Artifact) -> bool:
    limit = REPORT_ARTIFACT_BYTES if _REPORT_NAME.search(artifact.name) else OTHER_ARTIFACT_BYTES
    return not artifact.expired and artifact.size_in_bytes <= limit


def _sibling(job: payloads.ActionsJob) -> Sibling:
    passed = job.conclusion in ("success", "skipped")
    return Sibling(job.name, passed, _seconds(job.started_at), _seconds(job.completed_at))


def _seconds(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None
