"""GitHub Actions: a job's log, the test reports among its run's artifacts, and re-runs."""

import asyncio
import re
import tempfile
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, Literal

import msgspec
import yaml

from bot.ci.actions_steps import WithoutSteps, tolerated_steps
from bot.ci.checks import own_words
from bot.ci.download import Log, from_storage, read_log, stream_body
from bot.ci.service import FinishedJob, Read, RerunCall, Service, after_time_limit, job_of, names_a_failed_test, unread
from bot.failures import Cause, Failure, Reading, combine, read_archive
from bot.github import payloads
from bot.github.api import unless_gone
from bot.github.results import FAILED, Result, result_of_check
from bot.history.attempts import matrix_of
from bot.model.fingerprints import fingerprint_of
from bot.model.jobs import Job, Run
from bot.model.pulls import Rerun
from bot.policy.artifacts import Sibling, is_upload_of, uploads_in
from bot.policy.attempts import jobs_summed_up
from bot.policy.reruns import Rerunnable
from bot.policy.trust import Trigger
from bot.queue.context import RepoContext
from bot.runtime.errors import Refused, ServiceUnavailable
from bot.runtime.text import decode
from bot.store.repo_store import Store

APP_SLUG = "github-actions"
ARTIFACTS_PER_JOB = 10
REPORT_ARTIFACT_BYTES = 200 << 20
OTHER_ARTIFACT_BYTES = 10 << 20

# https://github.com/acme/widgets/actions/runs/41/job/7. A check that a step made links to /runs/7 instead.
_RUN = re.compile(r"/actions/runs/(\d{1,19})/jobs?/")
_REPORT_NAME = re.compile(r"test|report|result|junit|surefire|trx|unit", re.IGNORECASE)
# The job has exceeded the maximum execution time of 30m0s
_TIME_LIMIT = "exceeded the maximum execution time"


def run_id_of(result: Result) -> int | None:
    """The id of a result's workflow run. None for any result that is not a job of a workflow run."""
    found = _RUN.search(result.link) if result.app == APP_SLUG else None
    return int(found[1]) if found else None


async def results_of_run(repo: RepoContext, run: int) -> list[Result]:
    """The jobs of all attempts of a workflow run, as their check runs would report them."""
    return [_result_of(job) for job in await repo.api.jobs(run, "all") if not _is_copy(job)]


async def known_run(repo: RepoContext, id: int) -> Run:
    if run := await repo.read(lambda store: store.runs.get(id)):
        return run
    payload = await repo.api.run(id)
    return await repo.write(lambda store: store.runs.note(run_of(payload, repo.row.id)))


def run_of(payload: payloads.WorkflowRun, repository: int) -> Run:
    source, branch = payload.head_repository or payloads.RunRepository(), payload.head_branch or ""
    return Run(
        id=payload.id,
        sha=payload.head_sha,
        workflow=payload.workflow_id,
        path=payload.path.partition("@")[0],
        event=payload.event,
        branch=branch,
        head_label=f"{source.full_name.partition('/')[0]}:{branch}",
        from_fork=source.id != repository,
        committed_at=payload.head_commit.timestamp.timestamp() if payload.head_commit else None,
        started_at=payload.created_at.timestamp(),
        attempt=payload.run_attempt,
        done=payload.status == "completed",
        seen_at=time.time(),
    )


class Actions(Service):
    name = "actions"

    def recognises(self, link: str, app: str) -> bool:
        return app == APP_SLUG and _RUN.search(link) is not None

    def stand_in(self, result: Result) -> tuple[Job, Trigger]:
        return job_of(result, _key(result.id)), Trigger()

    async def jobs(self, result: Result) -> Sequence[FinishedJob]:
        if await self.is_recorded(_key(result.id)) or (result.cancelled and not await self._ran_out_of_time(result)):
            return []
        run = await known_run(self.repo, run_id_of(result) or 0)
        identity = f"{run.workflow}/{result.name}"
        job = replace(
            self.stand_in(result)[0],
            identity=identity,
            series=f"{run.event} {identity}",
            run=run.id,
            attempt=1 if run.attempt == 1 and not result.passed else 0,
            started_at=run.started_at,
            committed_at=run.committed_at,
        )
        namesakes = await self.repo.read(partial(_namesakes, job))
        if any(
            (namesake.passed, namesake.finished_at, namesake.seconds)
            == (job.passed, job.finished_at, job.seconds or -1)
            for namesake in namesakes
        ):
            return []  # a partial re-run has copied it, with its start and its end
        details = result.job
        # A job's attempt is worth a request only to tell a re-run from a copy, or from a job of the same name.
        if details is None and (namesakes or (run.attempt > 1 and not result.passed)):
            details = await self._details(run.id, result.id)
        if details and _is_copy(details):
            return []
        return [FinishedJob(_with_details(job, details), Trigger(run), partial(self._read, result, run, details))]

    async def unknown_attempts(self, job: Job) -> dict[str, int]:
        namesakes = await self.repo.read(lambda store: store.jobs.of_series(job.sha, job.series))
        of_run = [namesake for namesake in namesakes if namesake.run == job.run]
        attempts = {}
        for run_job in of_run if len(of_run) > 1 and any(not namesake.passed for namesake in of_run) else ():
            if run_job.attempt == 0:
                details = await self._details(run_job.run or 0, run_job.sequence)
                attempts[run_job.key] = 1 if details is None or _is_copy(details) else details.run_attempt
        return attempts

    async def _details(self, run: int, check: int) -> payloads.ActionsJob | None:
        """Fetch the job behind a check run.

        A job's id is nearly always its check run's, but GitHub does not promise it.
        """
        if job := await unless_gone(self.repo.api.job(check)):
            return job
        return next((job for job in await self.repo.api.jobs(run, "all") if job.check_run == check), None)

    async def _ran_out_of_time(self, result: Result) -> bool:
        """Whether a job hit its time limit, by its annotations.

        GitHub concludes such a job `cancelled`, like one that a person or a newer push stopped.
        """
        if not (result.check and result.check.output.annotations_count):
            return False
        annotations = await unless_gone(self.repo.api.annotations(result.id)) or []
        return any(_TIME_LIMIT in str(annotation.get("message")) for annotation in annotations)

    async def _read(self, result: Result, run: Run, details: payloads.ActionsJob | None, job: Job) -> Read:
        try:
            log = await self._log(details.id if details else result.id)
        except ServiceUnavailable:
            if details or not (details := await self._details(run.id, result.id)) or details.id == result.id:
                raise
            log = await self._log(details.id)
        if result.passed:
            return Read(job, log.reading)
        # One step's errors are why the job failed. Among several, only the API tells which step was allowed to fail.
        if len(log.steps_with_errors) > 1 and (details := details or await self._details(run.id, result.id)):
            log = await self._without_tolerated_steps(log, details)
        readings = [log.reading]
        if names_a_failed_test(*readings):
            job = await self._with_step(job, details, log.reading.failures[0])
            return Read(job, after_time_limit(log.reading) if result.cancelled else log.reading)
        artifacts = [artifact for artifact in await self.repo.api.artifacts(run.id) if _may_hold_reports(artifact)]
        if artifacts and (details := details or await self._details(run.id, result.id)):
            readings += await self._reports(details, artifacts, uploads_in(log.tail))
        job = await self._with_step(job, details, log.reading.cause)
        if not names_a_failed_test(*readings):
            readings += await own_words(self, result)
        reading = combine(readings)
        if names_a_failed_test(reading):
            return Read(job, after_time_limit(reading) if result.cancelled else reading)
        needs = () if result.cancelled else jobs_summed_up(await self._workflow(run), result.name, reading.cause)
        # Some servers show a run's artifacts only once it has ended.
        return Read(replace(job, needs=needs, complete=run.done or bool(needs)), reading)

    async def _with_step(self, job: Job, details: payloads.ActionsJob | None, found: Failure | Cause | None) -> Job:
        """The job with the number of its failed step.

        A log has no step numbers. In one matrix a test always runs in the same step, so GitHub is asked once.
        """
        if details or found is None:
            return _with_details(job, details)
        steps, key = self.repo.services.steps, (self.repo.row.id, matrix_of(job.identity), fingerprint_of(found))
        if key in steps:
            return replace(job, step=steps[key])
        job = _with_details(job, await self._details(job.run or 0, job.sequence))
        steps[key] = job.step
        return job

    async def _without_tolerated_steps(self, log: Log, job: payloads.ActionsJob) -> Log:
        """Read the log again without the steps that were allowed to fail. A flake that they showed still counts."""
        if not (tolerated := tolerated_steps(log.steps_with_errors, job.steps)):
            return log
        rest = (await self._log(job.id, WithoutSteps(tolerated))).reading
        named = {(failure.test, failure.id) for failure in rest.failures}
        flakes = [
            failure
            for failure in log.reading.failures
            if failure.outcome == "flaky" and (failure.test, failure.id) not in named
        ]
        return replace(log, reading=replace(rest, failures=(*rest.failures, *flakes)))

    async def _log(self, job: int, rewrite: Callable[[bytes], bytes] = bytes) -> Log:
        try:
            async with from_storage(self.repo.services.session, await self.repo.api.log_location(job)) as response:
                return await read_log(response, self.repo, rewrite)
        except Refused as refusal:
            if refusal.status == 404:
                raise ServiceUnavailable("the log is not there yet") from refusal
            if refusal.lacks_permission:
                raise
            return Log(unread("it has expired" if refusal.status == 410 else str(refusal)), b"")

    async def _workflow(self, run: Run) -> dict[str, Any]:
        """The workflow file that the run followed; empty if that cannot be read."""
        answers, key = self.repo.services.answers, (self.repo.row.id, "workflow", run.path, run.sha)
        workflow: dict[str, Any] | None = answers.get(key)
        if workflow is None:
            content = await self.repo.api.file(run.path, run.sha) if run.path else None
            workflow = answers[key] = await asyncio.to_thread(_parse_workflow, content or b"")
        return workflow

    async def _reports(
        self, job: payloads.ActionsJob, artifacts: list[payloads.Artifact], uploads: Collection[int]
    ) -> list[Reading]:
        """Read the test reports among the job's artifacts.

        `uploads` are the artifacts that the job's own log names. Without them, a guess goes by names and times.
        """
        if uploads:
            artifacts = [artifact for artifact in artifacts if artifact.id in uploads]
        else:
            others = [_sibling(other) for other in await self.repo.api.jobs(job.run_id) if other.name != job.name]
            artifacts = [
                artifact
                for artifact in artifacts
                if is_upload_of(_sibling(job), others, artifact.name, _seconds(artifact.created_at))
            ]
        artifacts.sort(key=lambda artifact: not _REPORT_NAME.search(artifact.name))
        return [reading for artifact in artifacts[:ARTIFACTS_PER_JOB] for reading in await self._reports_in(artifact)]

    async def _reports_in(self, artifact: payloads.Artifact) -> list[Reading]:
        with await asyncio.to_thread(tempfile.TemporaryFile) as archive:
            try:
                location = await self.repo.api.artifact_location(artifact.id)
                async with from_storage(self.repo.services.session, location) as response:
                    await stream_body(response, archive.write, REPORT_ARTIFACT_BYTES)
            except Refused as refusal:
                return [Reading(problem=f"an artifact could not be read ({refusal.message})")]
            await asyncio.to_thread(archive.seek, 0)
            return list((await asyncio.to_thread(read_archive, archive)).values())

    async def rerunnable(self, result: Result) -> Sequence[Rerunnable]:
        id = run_id_of(result) or 0
        # The stored attempt may be behind, so GitHub is asked, once for all jobs of the run.
        key = (self.repo.row.id, "run", id, self.repo.taken)
        if (run := self.repo.services.answers.get(key)) is None:
            run = self.repo.services.answers[key] = run_of(await self.repo.api.run(id), self.repo.row.id)
        return [Rerunnable(result.name, result.failed, Trigger(run), result.id)]

    async def rerun_call(self, rerun: Rerun) -> RerunCall | Literal["running", "sent"]:
        api, id = self.repo.api, rerun.run or 0
        run = await api.run(id)
        if run.run_attempt > rerun.attempt:
            return "sent"  # someone was quicker, or it was our own call and its answer was lost
        if run.status != "completed":
            return "running"
        results = [] if rerun.request else [_result_of(job) for job in await api.jobs(id)]
        failed = [
            _key(result.id)
            for result in results
            if result.job and result.job.conclusion in FAILED and run_id_of(result) and not self.repo.ignores(result)
        ]
        one_job = len(rerun.jobs) == 1
        send = partial(api.rerun_job, rerun.jobs[0]) if one_job else partial(api.rerun_run, id, rerun.only_failed)
        return RerunCall(send, failed, can_be_repeated=True)


def _key(check_run: int) -> str:
    return f"a{check_run}"


def _namesakes(job: Job, store: Store) -> list[Job]:
    return [
        stored_job
        for stored_job in store.jobs.of_series(job.sha, job.series)
        if stored_job.run == job.run and stored_job.key != job.key
    ]


def _result_of(job: payloads.ActionsJob) -> Result:
    """Turn a listed job into the result that its check run would give.

    The list does not say whether a job has annotations, so any job that did not pass may have some.
    """
    check = payloads.CheckRun(
        id=job.check_run,
        name=job.name,
        head_sha=job.head_sha,
        conclusion=job.conclusion,
        started_at=job.started_at,
        completed_at=job.completed_at,
        html_url=job.html_url,
        details_url=job.html_url,
        output=payloads.CheckOutput(annotations_count=int(job.conclusion != "success")),
        app=payloads.App(slug=APP_SLUG),
    )
    return msgspec.structs.replace(result_of_check(check), job=job)


def _is_copy(job: payloads.ActionsJob) -> bool:
    """Whether a job is a copy from an earlier attempt.

    A partial re-run lists the jobs that it does not repeat again, under new ids.
    """
    return bool(job.run_attempt > 1 and job.created_at and job.completed_at and job.completed_at < job.created_at)


def _with_details(job: Job, details: payloads.ActionsJob | None) -> Job:
    if details is None:
        return job
    failed = [step.number for step in details.steps if step.conclusion == "failure"]
    return replace(job, attempt=details.run_attempt, step=failed[0] if len(failed) == 1 else None)


def _parse_workflow(content: bytes) -> dict[str, Any]:
    try:
        workflow = yaml.load(decode(content), Loader=yaml.BaseLoader)  # every value stays a string
    except (yaml.YAMLError, RecursionError):
        return {}
    return workflow if isinstance(workflow, dict) else {}


def _may_hold_reports(artifact: payloads.Artifact) -> bool:
    limit = REPORT_ARTIFACT_BYTES if _REPORT_NAME.search(artifact.name) else OTHER_ARTIFACT_BYTES
    return not artifact.expired and artifact.size_in_bytes <= limit


def _sibling(job: payloads.ActionsJob) -> Sibling:
    passed = job.conclusion in ("success", "skipped")
    return Sibling(job.name, passed, _seconds(job.started_at), _seconds(job.completed_at))


def _seconds(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None
