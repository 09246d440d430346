"""CircleCI: a workflow's jobs, each step's output, a job's test results, and re-runs. Only API v1.1 has logs.

Not confirmed by its documentation or source: where in a job's steps `auto_rerun_number` stands; whether test results,
and a step's output as a file, can be read without a token; and that a workflow run from its failures lists the other
jobs under their old numbers.
"""

import asyncio
import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Generic, Literal, TypeVar
from urllib.parse import quote

import msgspec

from bot.ci.build_source import BuildSource, check_source
from bot.ci.builds import BuildService
from bot.ci.circleci_output import OutputMessages, combine_attempts
from bot.ci.download import Log, ServiceRefused, read_log
from bot.ci.links import NUMBER, SEGMENT, UUID, BuildLink, origin_of, path_below
from bot.ci.listings import FAILURES, JobOutcome, ListedBuild, ListedJob, pull_in, seconds_of
from bot.ci.service import RerunCall, after_time_limit
from bot.config import CiServer
from bot.failures import Reading, TestCaseResult, read_cases
from bot.model.pulls import Rerun
from bot.runtime.errors import Refused

T = TypeVar("T")

APP = "https://app.circleci.com"
_SLUG = rf"(?:gh|github|circleci)/{SEGMENT}/{SEGMENT}"
# /workflow/5034460f-…/job/7d1c9a44-…, or /pipelines/github/acme/widgets/3/workflows/5034460f-…/jobs/7
_WORKFLOW = re.compile(
    rf"(?:/pipelines(?:/{_SLUG}/{NUMBER})?)?/(?:workflows?|workflow-run)/({UUID})(?:/jobs?/({UUID}|{NUMBER}))?(?:/|$)"
)
# /gh/acme/widgets/7
_JOB = re.compile(rf"(?:/jobs)?/({_SLUG})/({NUMBER})(?:/|$)")
# CircleCI's own steps, which run no test.
_BUILT_IN = re.compile(r"Spin up env|Preparing env|Checkout code|(?:Restor|Sav)ing cache|Uploading|\w+ing.* workspace")
_OUTCOMES: Mapping[str, JobOutcome] = {
    **dict.fromkeys(("success", "fixed"), "passed"),
    **dict.fromkeys(("failed", "infrastructure_fail", "terminated-unknown", "no_tests", "unauthorized"), "failed"),
    **dict.fromkeys(("running", "queued", "scheduled", "not_running"), "running"),
    "timedout": "timed out",
    "canceled": "aborted",
    "": "as reported",
}


class _CirclePage(msgspec.Struct, Generic[T]):
    items: list[T] | None = None
    next_page_token: str | None = None


class _WorkflowJob(msgspec.Struct, frozen=True):
    id: str = ""
    name: str = ""
    status: str | None = None
    job_number: int | None = None
    project_slug: str = ""
    started_at: str | None = None
    stopped_at: str | None = None


class _StepAction(msgspec.Struct):
    """A step in one of the job's parallel containers."""

    index: int = 0
    step: int | None = None
    status: str | None = None
    failed: bool | None = None
    has_output: bool | None = None
    output_url: str | None = None
    auto_rerun_number: int | None = None


class _CircleStep(msgspec.Struct):
    name: str | None = None
    actions: list[_StepAction] = []
    auto_rerun_number: int | None = None
    """From 1 where `max_auto_reruns` ran the step again. The docs leave open whether a step or an action has it."""


class _PlaceInWorkflow(msgspec.Struct):
    job_name: str = "build"
    job_id: str = ""
    workflow_id: str = ""


class _JobDetails(msgspec.Struct):
    vcs_revision: str | None = None
    branch: str | None = None
    status: str | None = None
    start_time: str | None = None
    stop_time: str | None = None
    workflows: _PlaceInWorkflow | None = None
    steps: list[_CircleStep] | None = None


class _CircleTest(msgspec.Struct):
    name: str | None = None
    classname: str | None = None
    file: str | None = None
    result: str | None = None
    message: str | None = None


class CircleCi(BuildService[_WorkflowJob]):
    name, title = "circleci", "CircleCI"
    default_url = default_api_url = "https://circleci.com"
    token_is = "a personal API token"

    @classmethod
    def site_of(cls, server: CiServer) -> str:
        """The site's address without any path, since not all of CircleCI's links name the project."""
        site = origin_of(super().site_of(server))
        return cls.default_url if site == APP else site

    @classmethod
    def parse(cls, server: CiServer, link: str) -> BuildLink | None:
        """The ids in a link to a workflow or a job.

        A job's number stands for the build where the link has no workflow.
        """
        site = cls.site_of(server)
        path = path_below(site, link) or path_below(site.replace("://", "://app.", 1), link) or ""
        if found := _WORKFLOW.match(path):
            return BuildLink("", found[1].lower(), found[2] or "")
        if found := _JOB.match(path):
            return BuildLink(found[1], found[2], found[2])
        return None

    @classmethod
    def token_headers(cls, server: CiServer, token: str) -> dict[str, str]:
        return {"Circle-Token": token}

    @classmethod
    def probe(cls, server: CiServer) -> str | None:
        return f"{cls.api_of(server)}/api/v2/me" if server.token_env else None

    async def fetch(self, link: BuildLink, sha: str) -> ListedBuild[_WorkflowJob]:
        if link.project:
            details = await self._details(_WorkflowJob(job_number=int(link.build), project_slug=link.project))
            place = details.workflows or _PlaceInWorkflow()
            times = details.start_time, details.stop_time
            jobs = [_WorkflowJob(place.job_id, place.job_name, details.status, int(link.build), link.project, *times)]
            workflow = place.workflow_id.lower() if re.fullmatch(UUID, place.workflow_id) else ""
        else:
            workflow = link.build
            jobs = await self._items(f"workflow/{workflow}/job", _CirclePage[_WorkflowJob])
            # The workflow does not name its commit, and each job that has started does.
            started = sorted((job for job in jobs if job.job_number), key=lambda job: _outcome(job) not in FAILURES)
            if not started:
                raise ServiceRefused(410, "the workflow has started no job")
            details = await self._details(started[0])
        listed = [self._listed(job, workflow) for job in jobs]
        pull = pull_in(details.branch)
        return ListedBuild(
            link=BuildLink("", workflow),
            url=self._workflow_url(workflow) if workflow else listed[0].url,
            source=BuildSource(commits=(details.vcs_revision or "",)),
            jobs=listed,
            branch=None if pull else details.branch,
            pull=pull,
            is_running=any(job.outcome == "running" for job in listed),
            has_failed=any(job.outcome in FAILURES for job in listed),
        )

    def _workflow_url(self, workflow: str) -> str:
        return f"{APP if self.site == self.default_url else self.site}/workflow/{workflow}"

    def _listed(self, job: _WorkflowJob, workflow: str) -> ListedJob[_WorkflowJob]:
        """Convert a workflow's job.

        A workflow that is run again from its failures lists the other jobs again, with their old numbers.
        """
        slug = re.sub("^github/", "gh/", job.project_slug)
        if job.job_number and re.fullmatch(_SLUG, slug) and (slug.startswith("gh/") or not workflow):
            url = f"{self.site}/{slug}/{job.job_number}"
        elif re.fullmatch(UUID, job.id):
            url = f"{self._workflow_url(workflow)}/job/{job.id}"
        else:
            url = self._workflow_url(workflow)
        is_approval = job.job_number is None and _outcome(job) == "passed"
        return ListedJob(
            id=f"{job.name} {job.job_number or job.id}",
            name=f"ci/circleci: {job.name}",
            outcome="skipped" if is_approval else _outcome(job),
            url=url,
            detail=job,
            linked_as=tuple(filter(None, (job.id.lower(), str(job.job_number or "")))),
            started_at=seconds_of(job.started_at),
            finished_at=seconds_of(job.stopped_at),
        )

    def _path(self, job: _WorkflowJob) -> str:
        """A job's path in the API, after checking that its project is this repository.

        A project that came through CircleCI's GitHub App has ids for a slug, and only its commit can be checked.
        """
        if not (job.job_number and re.fullmatch(_SLUG, job.project_slug)):
            raise ServiceRefused(410, "the job has not run")
        if not job.project_slug.startswith("circleci/"):
            check_source(BuildSource((job.project_slug,)), self.repo.row.name, "")
        return f"project/{re.sub('^github/', 'gh/', job.project_slug)}/{job.job_number}"

    async def _details(self, job: _WorkflowJob) -> _JobDetails:
        return await self.api.json(f"{self.root}/api/v1.1/{self._path(job)}", _JobDetails)

    async def _items(self, path: str, shape: type[_CirclePage[T]]) -> list[T]:
        address = f"{self.root}/api/v2/{path}"

        def after(page: _CirclePage[T], _: object) -> str | None:
            return page.next_page_token and f"{address}?page-token={quote(page.next_page_token, safe='')}"

        return [item for page in await self.api.pages(address, shape, after) for item in page.items or ()]

    async def logs(self, build: ListedBuild[_WorkflowJob], job: ListedJob[_WorkflowJob]) -> list[Log]:
        steps = (await self._details(job.detail)).steps or ()
        if job.outcome == "passed":
            own = _attempts_in([step for step in steps if not _BUILT_IN.match(step.name or "")])
            wanted = [attempts for attempts in own if any(action.has_output is not False for action in attempts)]
        else:
            wanted = [attempts for attempts in _attempts_in(steps) if any(map(_has_failed, attempts))]
        return await self.read_logs([partial(self._output_of_attempts, job.detail, attempts) for attempts in wanted])

    async def _output_of_attempts(self, job: _WorkflowJob, attempts: Sequence[_StepAction]) -> Log:
        logs = await self.read_logs([partial(self._output, job, action) for action in attempts])
        return combine_attempts(logs, has_passed=_outcome(attempts[-1]) == "passed")

    async def _output(self, job: _WorkflowJob, action: _StepAction) -> Log:
        try:
            if not action.output_url:
                raise ServiceRefused(404, "the step has no output")
            async with self.api.file(action.output_url, signed=True) as response:
                log = await read_log(response, self.repo, OutputMessages())
        except Refused:
            if action.step is None:
                raise
            path = self._path(job).replace("/gh/", "/github/", 1)
            log = await self.log_at(f"{self.root}/api/v1.1/{path}/output/{action.step}/{action.index}?file=true")
        return Log(after_time_limit(log.reading)) if action.status == "timedout" else log

    async def reports(self, build: ListedBuild[_WorkflowJob], job: ListedJob[_WorkflowJob]) -> list[Reading]:
        tests = await self._items(f"{self._path(job.detail)}/tests", _CirclePage[_CircleTest])
        cases = [
            TestCaseResult(test.name or "", test.classname or "", test.file or None, trace=test.message or "")
            for test in tests
            if test.result in ("failure", "error")
        ]
        return [await asyncio.to_thread(read_cases, cases)] if cases else []

    async def start_again(
        self, build: ListedBuild[_WorkflowJob], jobs: Sequence[ListedJob[_WorkflowJob]], rerun: Rerun
    ) -> RerunCall | Literal["sent"]:
        if not build.link.build:
            raise ServiceRefused(404, "the job is in no workflow")
        body = {"jobs": [job.detail.id for job in jobs]} if rerun.jobs else {"from_failed": True}
        return RerunCall(partial(self.api.send, "POST", f"{self.root}/api/v2/workflow/{build.link.build}/rerun", body))


def _outcome(ran: _WorkflowJob | _StepAction) -> JobOutcome:
    return _OUTCOMES.get(ran.status or "", "skipped")


def _has_failed(action: _StepAction) -> bool:
    """Whether a step failed. A step that timed out is not marked as `failed`."""
    return bool(action.failed) or _outcome(action) in FAILURES


def _attempts_in(steps: Sequence[_CircleStep]) -> list[list[_StepAction]]:
    """The attempts of each step in each container, in their order."""
    found: list[list[_StepAction]] = []
    latest: dict[int, list[_StepAction]] = {}
    for step in steps:
        for action in step.actions:
            if (action.auto_rerun_number or step.auto_rerun_number) and action.index in latest:
                latest[action.index].append(action)
            else:
                latest[action.index] = [action]
                found.append(latest[action.index])
    return found
