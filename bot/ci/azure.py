"""Azure Pipelines: a build's timeline, its tasks' logs, its test results, and retries.

Not confirmed by its documentation or source: that a refusal is a sign-in page with 203 or 302, that test results can be
read without a token, and the exact names of the checks.
"""

import asyncio
import re
from collections.abc import Sequence
from functools import partial
from typing import Literal
from urllib.parse import quote, urlsplit

import aiohttp

from bot.ci.azure_timeline import AzureJob, CamelCased, ShallowReference, Timeline, TimelineRecord, errors_of, jobs_in
from bot.ci.build_source import BuildSource
from bot.ci.builds import BuildService
from bot.ci.download import Log, ServiceRefused
from bot.ci.links import NUMBER, SEGMENT, UUID, BuildLink, origin_of, path_below
from bot.ci.listings import ListedBuild, ListedJob, pull_in, seconds_of
from bot.ci.service import RerunCall
from bot.config import CiServer
from bot.failures import Reading, TestCaseResult, read_cases, read_text
from bot.github.api import unless_gone
from bot.model.pulls import Rerun
from bot.runtime.errors import Refused

VERSION = "api-version=7.1"
TEST_RESULTS = "https://vstmr.dev.azure.com"
EARLIER_TIMELINES = 20
FAILED_TESTS = 100
"""The most failed tests that are fetched for a job, since each takes a request."""
# /acme/7d1c9a44-…/_build/results, with buildId=88&view=logs&jobId=0b6f3f1e-… in the query
_BUILD = re.compile(rf"/((?:{SEGMENT}/){{0,3}}{SEGMENT})/_build(?:/results|/index)?/?")
_BUILD_ID = re.compile(rf"[?&]buildId=({NUMBER})(?:[&#]|$)", re.IGNORECASE)
_JOB_ID = re.compile(rf"[?&](?:jobId|j)=({UUID})", re.IGNORECASE)
# https://acme.visualstudio.com, which is https://dev.azure.com/acme
_OLD_HOST = re.compile(r"^https?://([A-Za-z0-9-]+)\.visualstudio\.com(?:/DefaultCollection)?(?=/|$)", re.IGNORECASE)


class _AzureBuild(CamelCased, frozen=True):
    source_branch: str | None = None
    source_version: str | None = None
    status: str | None = None
    result: str | None = None
    queue_time: str | None = None
    definition: ShallowReference | None = None
    repository: ShallowReference | None = None
    trigger_info: dict[str, object] | None = None


class _ResultId(CamelCased, frozen=True):
    run_id: int
    id: int


class _ResultIds(CamelCased, frozen=True):
    value: tuple[_ResultId, ...] = ()
    continuation_token: str | None = None


class _Reference(CamelCased, frozen=True):
    stage_name: str | None = None
    phase_name: str | None = None
    job_name: str | None = None
    attempt: int | None = None


class _PipelineReference(CamelCased, frozen=True):
    stage_reference: _Reference = _Reference()
    phase_reference: _Reference = _Reference()
    job_reference: _Reference = _Reference()


class _AzureTestRun(CamelCased, frozen=True):
    pipeline_reference: _PipelineReference | None = None


class _AzureTest(CamelCased, frozen=True):
    automated_test_name: str | None = None
    automated_test_storage: str | None = None
    test_case_title: str | None = None
    error_message: str | None = None
    stack_trace: str | None = None


class Azure(BuildService[AzureJob]):
    name, title = "azure", "Azure Pipelines"
    default_url = default_api_url = "https://dev.azure.com"
    token_is = "a personal access token with the scopes Build (Read) and Test Management (Read)"
    time_limit = b"The task has timed out"

    @classmethod
    def site_of(cls, server: CiServer) -> str:
        return _OLD_HOST.sub(rf"{cls.default_url}/\1", super().site_of(server))

    @classmethod
    def parse(cls, server: CiServer, link: str) -> BuildLink | None:
        link = _OLD_HOST.sub(rf"{cls.default_url}/\1", link.strip())
        is_on_server = path_below(cls.site_of(server).lower(), link.lower())  # names are the same in any case
        found = _BUILD.fullmatch(urlsplit(link).path) if is_on_server else None
        build, job = _BUILD_ID.search(link), _JOB_ID.search(link)
        if not (found and build):
            return None
        return BuildLink(found[1], build[1], job[1] if job else "")

    @classmethod
    def token_headers(cls, server: CiServer, token: str) -> dict[str, str]:
        return {"Authorization": aiohttp.encode_basic_auth(server.user or "", token)}

    @classmethod
    def probe(cls, server: CiServer) -> str | None:
        """The address that tests the token. None unless `url` names an organization, since a token belongs to one."""
        site = cls.site_of(server)
        organization = site.removeprefix(origin_of(site))
        can_tell = server.token_env and site != cls.default_url
        return f"{cls.api_of(server)}{organization}/_apis/connectionData" if can_tell else None

    def api_roots(self) -> Sequence[str]:
        return [self.root, TEST_RESULTS if self.root == self.default_api_url else self.root]

    def _address(self, link: BuildLink, path: str = "") -> str:
        return f"{self.root}/{link.project}/_apis/build/builds/{link.build}{path}?{VERSION}"

    async def fetch(self, link: BuildLink, sha: str) -> ListedBuild[AzureJob]:
        build = await self.api.json(self._address(link), _AzureBuild)
        source = build.repository or ShallowReference()
        repository = next((str(name) for name in (source.id, source.name) if "/" in str(name)), None)
        url = f"{origin_of(self.site)}/{link.project}/_build/results?buildId={link.build}"
        pipeline = (build.definition.name if build.definition else None) or self.title
        pull, branch = pull_in(build.source_branch), build.source_branch or ""
        commit = await self._head_of(pull, build, sha) if pull else build.source_version or ""
        return ListedBuild(
            link=link,
            url=url,
            source=BuildSource((repository,), (commit,)),
            jobs=jobs_in(await self._timelines(link), pipeline, link.build, url),
            branch=branch.removeprefix("refs/heads/") if branch.startswith("refs/heads/") else None,
            pull=pull,
            is_merged=pull is not None,
            merged_with=build.source_version if pull else None,
            is_running=build.status not in (None, "completed"),
            has_failed=build.result == "failed",
            started_at=seconds_of(build.queue_time),
        )

    async def _head_of(self, pull: int, build: _AzureBuild, sha: str) -> str:
        """The head commit of the pull request that a build ran for.

        The build itself is of a merge commit. If the build does not name the head, the pull request is looked up.
        """
        if head := (build.trigger_info or {}).get("pr.sourceSha"):
            return str(head)
        stored = await self.repo.read(lambda store: store.pulls.get(pull))
        if build.source_version == sha or (stored and stored.head_sha == sha):
            return sha
        current = await unless_gone(self.repo.api.pull(pull))
        return current.head.sha if current else ""

    async def _timelines(self, link: BuildLink) -> list[Timeline]:
        """Fetch the build's current timeline, and then the timelines of the attempts that a retry has replaced."""
        current = await self.api.json(self._address(link, "/timeline"), Timeline)
        ids = {previous.timeline_id for record in current.records or () for previous in record.previous_attempts or ()}
        earlier = [
            await self.api.json_if_any(self._address(link, f"/timeline/{quote(id, safe='')}"), Timeline)
            for id in sorted(filter(None, ids))[:EARLIER_TIMELINES]
        ]
        return [current, *filter(None, earlier)]

    async def logs(self, build: ListedBuild[AzureJob], job: ListedJob[AzureJob]) -> list[Log]:
        """Read the logs of the failed tasks, or the whole log of a job that passed.

        The job's own log has all of its tasks, also those that were allowed to fail.
        """
        record, tasks = job.detail.record, job.detail.tasks
        if job.outcome == "passed":
            wanted = [record] if record.log else [task for task in tasks if task.log]
        else:
            wanted = [task for task in tasks if task.result == "failed"]
            wanted += [task for task in tasks if task.result == "canceled" and task.log and job.outcome == "timed out"]
        return await self.read_logs(
            [partial(self._log, build.link, logged_record) for logged_record in wanted or [record]]
        )

    async def _log(self, link: BuildLink, record: TimelineRecord) -> Log:
        """Read a task's log, or else its errors in the timeline, which are all that a lost agent leaves."""
        if record.log:
            return await self.log_at(self._address(link, f"/logs/{quote(str(record.log.id), safe='')}"))
        if not (errors := errors_of(record)):
            raise ServiceRefused(404, "a task has no log")
        return Log(
            await asyncio.to_thread(read_text, "".join(f"##[error]{error}\n" for error in errors), self.patterns)
        )

    async def reports(self, build: ListedBuild[AzureJob], job: ListedJob[AzureJob]) -> list[Reading]:
        """Read this job's failed tests from the test results of the whole build.

        A result that Azure refuses to give shows as a problem, and the others are still read.
        """
        runs, failed = f"{self.root}/{build.link.project}/_apis/test/Runs", await self._failed_results(build.link)
        own_runs, cases, refusals = set(), [], []
        for run in list(dict.fromkeys(result.run_id for result in failed))[:FAILED_TESTS]:
            try:
                described = await self.api.json_if_any(f"{runs}/{run}?{VERSION}", _AzureTestRun)
            except Refused as refusal:
                described = None
                if not build.is_only_failure(job):
                    refusals.append(refusal)
            if _was_published_by(described, build, job):
                own_runs.add(run)
        own = [result for result in failed if result.run_id in own_runs]
        for result in own[:FAILED_TESTS]:
            try:
                cases.append(
                    _case(await self.api.json(f"{runs}/{result.run_id}/results/{result.id}?{VERSION}", _AzureTest))
                )
            except Refused as refusal:
                refusals.append(refusal)
        problems = [Reading(problem=f"a part of the test report: {refusal.message}") for refusal in refusals[:1]]
        return [await asyncio.to_thread(read_cases, cases, counted=len(own)), *problems] if cases else problems

    async def _failed_results(self, link: BuildLink) -> list[_ResultId]:
        query = f"buildId={link.build}&outcomes=Failed&%24top=1000&{VERSION}-preview.1"
        address = f"{self.api_roots()[1]}/{link.project}/_apis/testresults/resultsbybuild?{query}"

        def after(page: _ResultIds, response: aiohttp.ClientResponse) -> str | None:
            token = response.headers.get("x-ms-continuationtoken") or page.continuation_token
            return token and f"{address}&continuationToken={quote(token, safe='')}"

        return [result_id for page in await self.api.pages(address, _ResultIds, after) for result_id in page.value]

    async def start_again(
        self, build: ListedBuild[AzureJob], jobs: Sequence[ListedJob[AzureJob]], rerun: Rerun
    ) -> RerunCall | Literal["sent"]:
        """The call that runs these jobs again.

        Azure can retry a build's failed jobs, a stage's failed jobs, or a whole stage.
        """
        if not rerun.jobs or not all(job.detail.stage for job in jobs):
            return RerunCall(partial(self.api.send, "PATCH", f"{self._address(build.link)}&retry=true", {}))
        return RerunCall(partial(self._retry_stages, build.link, jobs))

    async def _retry_stages(self, link: BuildLink, jobs: Sequence[ListedJob[AzureJob]]) -> None:
        for stage in dict.fromkeys(job.detail.stage or "" for job in jobs):
            has_passed = any(job.detail.stage == stage and job.outcome in ("passed", "soft failed") for job in jobs)
            body = {"state": "retry", "forceRetryAllJobs": has_passed}
            await self.api.send("PATCH", self._address(link, f"/stages/{quote(stage, safe='')}"), body)


def _was_published_by(run: _AzureTestRun | None, build: ListedBuild[AzureJob], job: ListedJob[AzureJob]) -> bool:
    """Whether a test run is this job's. One that names no job is, if no other job has failed."""
    reference = run.pipeline_reference if run else None
    if reference and reference.phase_reference.phase_name and job.detail.record.identifier:
        return _names_job(reference, job.detail.record)
    return build.is_only_failure(job)


def _names_job(reference: _PipelineReference, job: TimelineRecord) -> bool:
    """Whether a test run's pipeline reference names this attempt of this job.

    A job's identifier is the stage, phase and job names, joined by dots. It may leave out those that are `__default`.
    """
    own = reference.job_reference
    names = [reference.stage_reference.stage_name, reference.phase_reference.phase_name, own.job_name]
    theirs, ours = (
        [part for part in path.casefold().split(".") if part != "__default"]
        for path in (".".join(filter(None, names)), job.identifier or "")
    )
    return theirs == ours and own.attempt in (None, 0, job.attempt or 1)


def _case(test: _AzureTest) -> TestCaseResult:
    """Convert one of Azure's test results.

    Its storage is an assembly for .NET, whose test names are whole, and the class for a JUnit report.
    """
    name, storage = test.automated_test_name or test.test_case_title or "", test.automated_test_storage or ""
    suite = "" if storage.lower().endswith((".dll", ".exe")) or "." in re.split(r"[ (\[]", name)[0] else storage
    return TestCaseResult(name, suite, None, test.error_message or "", test.stack_trace or "")
