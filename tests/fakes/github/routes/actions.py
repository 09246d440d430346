"""Workflow runs, jobs, logs, artifacts and re-runs."""

import operator
import re

from aiohttp import web

from tests.fakes.github.actions import Job, Reporter
from tests.fakes.github.clock import parse_time
from tests.fakes.github.routes.call import Refusal, found, redirect, reply
from tests.fakes.github.routes.dispatch import endpoint

RUN, JOB, ARTIFACT = r"~/actions/runs/{id:\d+}", r"~/actions/jobs/{id:\d+}", r"~/actions/artifacts/{id:\d+}"
COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "": operator.eq}
LISTED_RUNS_LIMIT = 1000
LARGE_RUN_JOBS, LARGE_RUN_PAGE = 88, 50


def _satisfies(moment, condition):
    """Whether a time fits GitHub's search syntax: `>=A`, `A..B` and so on. A bare date stands for its whole day."""
    if ".." in condition:
        start, end = condition.split("..")
        return _satisfies(moment, f">={start}") and _satisfies(moment, f"<={end}")
    comparison, bound = re.fullmatch("([<>]?=?)(.+)", condition).groups()
    if bound == "*":
        return True
    return COMPARISONS[comparison](moment if "T" in bound else parse_time(str(moment.date())), parse_time(bound))


def _addressed_job(call):
    return call.by_id([check for check in call.repo.check_runs if isinstance(check, Job)])


@endpoint("GET ~/actions/permissions{setting:(/[a-z-]+)?}", permission="administration")
def get_settings(call):
    if call.repo.roles.get(call.actor) != "admin":
        raise Refusal(403, "Must have admin rights to Repository.")
    return found(call.repo.actions_settings.get(call["setting"]))


@endpoint("GET ~/actions/workflows/{file}", permission="actions")
def get_workflow(call):
    return found(next((run for run in call.repo.runs if run.path.endswith(f"/{call['file']}")), None)).workflow_json()


@endpoint("GET ~/actions/runs", permission="actions")
@endpoint("GET ~/actions/workflows/{file}/runs", permission="actions")
def list_runs(call):
    runs = call.filtered(
        [run for run in call.repo.runs if run.path.endswith(call.request.match_info.get("file", ""))],
        head_sha=lambda run: run.commit.sha,
        branch=lambda run: run.commit.branch,
        event=lambda run: run.event,
        check_suite_id=lambda run: run.suite_id,
    )
    runs = [run for run in runs if call.query.get("status", run.status) in (run.status, run.conclusion)]
    runs = [run for run in runs if _satisfies(run.created_at, call.query.get("created", "*"))]
    runs = [run for run in runs if run.is_listed]
    runs.sort(key=lambda run: (run.created_at, run.id), reverse=True)
    narrowed = call.query.keys() - {"page", "per_page"}
    return call.page(runs[:LISTED_RUNS_LIMIT] if narrowed else runs, key="workflow_runs")


@endpoint(f"GET {RUN}", permission="actions")
def get_run(call):
    return call.by_id(call.repo.runs).json()


@endpoint(f"GET {RUN}/jobs", permission="actions")
def list_jobs(call):
    run = call.by_id(call.repo.runs)
    return _page_of_jobs(call, run, None if call.query.get("filter") == "all" else run.attempt)


@endpoint(rf"GET {RUN}/attempts/{{attempt:\d+}}/jobs", permission="actions")
def list_jobs_of_attempt(call):
    return _page_of_jobs(call, call.by_id(call.repo.runs), int(call["attempt"]))


def _page_of_jobs(call, run, attempt):
    jobs = [job for job in run.jobs + run.reporters if attempt in (None, job.attempt)]
    if (run.large or len(jobs) >= LARGE_RUN_JOBS) and call.page_size > LARGE_RUN_PAGE:
        raise Refusal(502, "Server Error")
    return call.page(jobs, lambda job: job.job_json(), key="jobs")


@endpoint(f"GET {JOB}", permission="actions")
def get_job(call):
    return _addressed_job(call).job_json()


@endpoint(f"GET {JOB}/logs", permission="actions")
def download_log(call):
    job = _addressed_job(call)
    if isinstance(job, Reporter):
        raise Refusal(404, "Not Found")
    if job.log_expired:
        raise Refusal(410, "Server Error")
    return redirect(call.github.storage.link(job.stored_log()))


def _all_artifacts(repo):
    """The artifacts of all runs, newest first."""
    return sorted(
        (artifact for run in repo.runs for artifact in run.listed_artifacts), key=lambda artifact: -artifact.id
    )


@endpoint("GET ~/actions/artifacts", permission="actions")
@endpoint(f"GET {RUN}/artifacts", permission="actions")
def list_artifacts(call):
    of_run = "id" in call.request.match_info
    artifacts = call.by_id(call.repo.runs).listed_artifacts if of_run else _all_artifacts(call.repo)
    return call.page(call.filtered(artifacts, name=lambda artifact: artifact.name), key="artifacts")


@endpoint(f"DELETE {ARTIFACT}", permission="actions")
def delete_artifact(call):
    artifact = call.by_id(_all_artifacts(call.repo))
    artifact.run.artifacts.remove(artifact)
    return web.Response(status=204)


@endpoint(f"GET {ARTIFACT}/zip", permission="actions")
def download_artifact(call):
    artifact = call.by_id(_all_artifacts(call.repo))
    if artifact.expired:
        raise Refusal(410, "Artifact has expired")
    return redirect(call.github.storage.link(artifact.archive))


def _restart(call, run, jobs):
    if run.status != "completed":
        raise Refusal(403, "This workflow is already running")
    if not jobs:
        raise Refusal(403, "This workflow run cannot be retried")
    run.restart(jobs, by=call.actor)
    return reply({}, 201)


@endpoint(f"POST {RUN}/rerun", permission="actions")
def rerun_all_jobs(call):
    run = call.by_id(call.repo.runs)
    return _restart(call, run, run.latest_jobs)


@endpoint(f"POST {RUN}/rerun-failed-jobs", permission="actions")
def rerun_failed_jobs(call):
    run = call.by_id(call.repo.runs)
    return _restart(call, run, [job for job in run.latest_jobs if job.failed])


@endpoint(f"POST {JOB}/rerun", permission="actions")
def rerun_job(call):
    job = _addressed_job(call)
    if job not in job.run.latest_jobs:
        raise Refusal(403, "Only jobs from the current attempt can be re-run")
    return _restart(call, job.run, [job])
