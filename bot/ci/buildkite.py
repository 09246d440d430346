"""Buildkite: a build's jobs, their logs and artifacts, Test Engine's failures, and retries.

With a token it asks the REST API. Without one it asks the routes that the site's own pages use for a public pipeline.

Those routes are undocumented, so nothing about them is confirmed.
"""

import asyncio
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal, TypeVar
from urllib.parse import quote, urlsplit

import aiohttp
import msgspec

from bot.ci.build_source import BuildSource
from bot.ci.builds import BuildService
from bot.ci.configured import Diagnosis
from bot.ci.download import Log, ServiceRefused
from bot.ci.links import NUMBER, SEGMENT, UUID, BuildLink, origin_of, path_below
from bot.ci.listings import JobOutcome, ListedBuild, ListedJob, pull_in, seconds_of
from bot.ci.service import RerunCall, names_a_failed_test
from bot.config import CiServer
from bot.failures import Reading, TestCaseResult, read_cases
from bot.model.pulls import Rerun
from bot.runtime.errors import Refused

T = TypeVar("T")

READ_SCOPES = ("read_builds", "read_build_logs")
# /acme/widgets/builds/41, perhaps with /steps/canvas after it
_BUILD = re.compile(rf"/({SEGMENT}/{SEGMENT})/builds/({NUMBER})(?:/|$)")
# #7d1c9a44-…, or ?jid=7d1c9a44-…
_JOB = re.compile(rf"(?:#|[?&]jid=)({UUID})")
_REPORT_NAME = re.compile(r"test|report|result|junit|spec", re.IGNORECASE)
_RUNNING = ("creating", "scheduled", "running", "started", "failing", "canceling")
_OUTCOMES: Mapping[str, JobOutcome] = {
    **dict.fromkeys(("failed", "expired"), "failed"),
    **dict.fromkeys(("timed_out", "timing_out"), "timed out"),
    **dict.fromkeys(("canceled", "canceling"), "aborted"),
    **dict.fromkeys(("scheduled", "assigned", "accepted", "running"), "running"),
    "passed": "passed",
}


class _KiteJob(msgspec.Struct, frozen=True):
    id: str = ""
    type: str = "script"
    name: str | None = None
    step_key: str | None = None
    state: str | None = None
    passed: bool | None = None
    soft_failed: bool | None = None
    retried: bool | None = None
    retried_in_job_id: str | None = None
    retried_in_job_uuid: str | None = None
    parallel_group_index: int | None = None
    started_at: str | None = None
    finished_at: str | None = None


class _Slugged(msgspec.Struct):
    slug: str = ""


class _EngineRun(msgspec.Struct):
    id: str = ""
    suite: _Slugged = msgspec.field(default_factory=_Slugged)


class _Engine(msgspec.Struct):
    runs: list[_EngineRun] | None = None


class _KitePipeline(msgspec.Struct):
    repository: str | None = None


class _KitePull(msgspec.Struct):
    id: str | int | None = None


class _KiteBuild(msgspec.Struct):
    """A build from Buildkite's API or site.

    The site has other names for the commit and the branch, and lists the jobs apart.
    """

    commit: str | None = None
    commit_id: str | None = None
    branch: str | None = None
    branch_name: str | None = None
    state: str | None = None
    created_at: str | None = None
    pipeline: _KitePipeline | None = None
    pull_request: _KitePull | None = None
    jobs: list[_KiteJob] | None = None
    test_engine: _Engine | None = None


class _SiteJobs(msgspec.Struct):
    records: list[_KiteJob]
    has_next_page: bool = False


class _KiteArtifact(msgspec.Struct):
    id: str = ""
    path: str = ""


class _FailedExecution(msgspec.Struct):
    test_name: str | None = None
    location: str | None = None
    failure_reason: str | None = None


class _AccessToken(msgspec.Struct):
    scopes: list[str]


_Detail = tuple[_KiteJob, Sequence[_EngineRun]]


class Buildkite(BuildService[_Detail]):
    name, title = "buildkite", "Buildkite"
    default_url, default_api_url = "https://buildkite.com", "https://api.buildkite.com"
    token_is = f"an API access token with the scopes {' and '.join(READ_SCOPES)}"

    @classmethod
    def parse(cls, server: CiServer, link: str) -> BuildLink | None:
        found = _BUILD.match(urlsplit(link.strip()).path) if path_below(cls.site_of(server), link) else None
        job = _JOB.search(link)
        return BuildLink(found[1].lower(), found[2], job[1] if job else "") if found else None

    @classmethod
    def server_for(cls, link: str, name: str) -> CiServer | None:
        """The server to configure for this link.

        Travis's links have the same form, so on an unknown host the result's name has to say Buildkite.
        """
        server = super().server_for(link, name)
        return server if server and (server.url is None or name.startswith("buildkite")) else None

    @classmethod
    def api_of(cls, server: CiServer) -> str:
        return super().api_of(server) if server.token_env else origin_of(cls.site_of(server))

    @classmethod
    def probe(cls, server: CiServer) -> str | None:
        return f"{cls.api_of(server)}/v2/access-token" if server.token_env else None

    @classmethod
    async def diagnosis(cls, server: CiServer, answer: aiohttp.ClientResponse, was_probed: bool) -> Diagnosis:
        diagnosis = await super().diagnosis(server, answer, was_probed)
        try:
            scopes = msgspec.json.decode(await answer.content.read(1 << 16), type=_AccessToken).scopes
        except msgspec.DecodeError:
            return diagnosis
        if missing := [scope for scope in READ_SCOPES if scope not in scopes]:
            return Diagnosis(f"{server.token_env} lacks {' and '.join(missing)}.", f"Set it to {cls.token_is}.")
        if further := [scope for scope in ("read_artifacts", "write_builds") if scope not in scopes]:
            return Diagnosis(f"{diagnosis.text} For reports and re-runs, add {' and '.join(further)}.")
        return Diagnosis(diagnosis.text)

    def _address(self, link: BuildLink) -> str:
        organization, _, pipeline = link.project.partition("/")
        version = "/v2" if self.server.token_env else ""
        return f"{self.root}{version}/organizations/{organization}/pipelines/{pipeline}/builds/{link.build}"

    def _job_address(self, build: ListedBuild[_Detail], job: ListedJob[_Detail]) -> str:
        return f"{self._address(build.link)}/jobs/{quote(job.id, safe='')}"

    async def fetch(self, link: BuildLink, sha: str) -> ListedBuild[_Detail]:
        url = f"{origin_of(self.site)}/{link.project}/builds/{link.build}"
        if self.server.token_env:
            query = "include_retried_jobs=true&include_test_engine=true"
            build = await self.api.json(f"{self._address(link)}?{query}", _KiteBuild)
        else:
            build = await self.api.json(f"{url}.json", _KiteBuild)
            listed = await self.api.json(f"{url}/data/jobs?include_retried_jobs=true&paginate=false", _SiteJobs)
            if listed.has_next_page:
                raise ServiceRefused(413, "without a token, Buildkite lists only some of this build's jobs")
            build.jobs = listed.records
        repository = build.pipeline.repository if build.pipeline else None
        # A build that a newer one made needless is reported to GitHub as failed.
        ran = [] if build.state in ("skipped", "not_run") else build.jobs or []
        runs: Sequence[_EngineRun] = (build.test_engine.runs if build.test_engine else None) or ()
        jobs = [
            ListedJob(
                id=job.id,
                name=f"buildkite/{link.project.partition('/')[2]}/{name}",
                outcome=_outcome(job),
                url=f"{url}#{quote(job.id, safe='')}",
                detail=(job, runs),
                linked_as=(job.id.lower(),),
                started_at=seconds_of(job.started_at),
                finished_at=seconds_of(job.finished_at),
            )
            for name, job in attempts_by_name([job for job in ran if job.id and job.type in ("script", "trigger")])
        ]
        branch = build.branch or build.branch_name
        pull = pull_in(f"pull/{build.pull_request.id}" if build.pull_request else branch)
        return ListedBuild(
            link=link,
            url=url,
            source=BuildSource((repository,), (build.commit or build.commit_id or "",)),
            jobs=jobs,
            branch=None if pull else branch,
            pull=pull,
            is_running=build.state in _RUNNING,
            has_failed=build.state == "failed",
            started_at=seconds_of(build.created_at),
        )

    async def logs(self, build: ListedBuild[_Detail], job: ListedJob[_Detail]) -> list[Log]:
        if job.detail[0].type == "trigger":
            return []
        file = "log" if self.server.token_env else "download.txt"
        return [await self.log_at(f"{self._job_address(build, job)}/{file}")]

    async def reports(self, build: ListedBuild[_Detail], job: ListedJob[_Detail]) -> list[Reading]:
        """Read the job's report artifacts, or else the failures in Test Engine.

        Test Engine does not say which job a failure is from, so it is asked only if no other job failed.
        """
        runs = job.detail[1] if build.is_only_failure(job) else ()
        try:
            readings = await self._artifacts(f"{self._job_address(build, job)}/artifacts")
        except Refused:
            if not runs:
                raise
            readings = []
        for run in () if names_a_failed_test(*readings) else runs:
            readings += await self._failed_executions(build.link.project.partition("/")[0], run)
        return readings

    async def _artifacts(self, address: str) -> list[Reading]:
        listed = await self._items(address, list[_KiteArtifact])
        reports = [artifact for artifact in listed if artifact.path.lower().endswith((".xml", ".trx"))]
        reports.sort(key=lambda artifact: not _REPORT_NAME.search(artifact.path))
        ending = "/download" if self.server.token_env else ""
        return await self.xml_reports([f"{address}/{quote(artifact.id, safe='')}{ending}" for artifact in reports])

    async def _failed_executions(self, organization: str, run: _EngineRun) -> list[Reading]:
        suite = f"{self.root}/v2/analytics/organizations/{organization}/suites/{quote(run.suite.slug, safe='')}"
        failed = await self._items(f"{suite}/runs/{quote(run.id, safe='')}/failed_executions", list[_FailedExecution])
        cases = [
            TestCaseResult(
                execution.test_name or "",
                file=re.sub(r"^\./|:\d+$", "", execution.location or "") or None,
                message=execution.failure_reason or "",
            )
            for execution in failed
        ]
        return [await asyncio.to_thread(read_cases, cases)] if cases else []

    async def _items(self, address: str, shape: type[list[T]]) -> list[T]:
        def after(_: list[T], response: aiohttp.ClientResponse) -> str | None:
            return str(response.links["next"]["url"]) if "next" in response.links else None

        return [item for page in await self.api.pages(f"{address}?per_page=100", shape, after) for item in page]

    async def start_again(
        self, build: ListedBuild[_Detail], jobs: Sequence[ListedJob[_Detail]], rerun: Rerun
    ) -> RerunCall | Literal["sent"]:
        return RerunCall(partial(self._retry, build, jobs))

    async def _retry(self, build: ListedBuild[_Detail], jobs: Sequence[ListedJob[_Detail]]) -> None:
        """Retry these jobs. Most steps refuse a retry once they have passed, so those go last."""
        for job in sorted(jobs, key=lambda listed_job: listed_job.outcome == "passed"):
            await self.api.send("PUT", f"{self._job_address(build, job)}/retry")


def _outcome(job: _KiteJob) -> JobOutcome:
    if job.soft_failed:
        return "soft failed"
    if job.state == "finished":  # the site's word for passed and failed alike
        return "passed" if job.passed else "failed"
    return _OUTCOMES.get(job.state or "", "skipped")


def attempts_by_name(jobs: Sequence[_KiteJob]) -> list[tuple[str, _KiteJob]]:
    """Each job's attempts in their order, under a name that no other job has.

    Parallel jobs and separate steps may share a label, and a pass of one is no retry of another.
    """
    waiting, seen, attempts = {job.id: job for job in jobs}, Counter[str](), []
    retries = {job.retried_in_job_id or job.retried_in_job_uuid for job in jobs}
    for first in sorted(jobs, key=lambda job: job.id in retries):
        job, label = waiting.pop(first.id, None), _label(first)
        seen[label] += job is not None
        while job:
            attempts.append((label if seen[label] == 1 else f"{label} #{seen[label]}", job))
            retry = job.retried_in_job_id or job.retried_in_job_uuid
            if job.retried and not retry:
                retry = next((waiting_job.id for waiting_job in waiting.values() if _label(waiting_job) == label), None)
            job = waiting.pop(retry or "", None)
    return attempts


def _label(job: _KiteJob) -> str:
    """A job's name, with its number in a parallel group.

    A step's command is left out, since it may be private and a job's name is not.
    """
    label = " ".join((job.name or job.step_key or "step").split())
    return label if job.parallel_group_index is None else f"{label} ({job.parallel_group_index + 1})"
