"""Workflow runs, jobs, logs, artifacts and re-runs."""

import operator
import re

from tests.fakes.github.actions import Job
from tests.fakes.github.clock import parse_time
from tests.fakes.github.routes.call import Refusal, redirect, reply
from tests.fakes.github.routes.dispatch import endpoint

RUN, JOB = r"~/actions/runs/{id:\d+}", r"~/actions/jobs/{id:\d+}"
COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "": operator.eq}
LISTED_RUNS_LIMIT = 1000


def _satisfies(moment, condition):
    """GitHub's search syntax for times: `>=A`, `A..B` and so on. A bare date stands for its whole day."""
    if ".." in condition:
        start, end = condition.split("..")
        return _satisfies(moment, f">={start}") and _satisfies(moment, f"<={end}")
    comparison, bound = re.fullmatch("([<>]?=?)(.+)", condition).groups()
    if bound == "*":
        return True
    return COMPARISONS[comparison](moment if "T" in bound else parse_time(str(moment.date())), parse_time(bound))


def _addressed_job(call):
    return call.by_id([check for check in call.repo.check_runs if isinstance(check, Job)])


@endpoint("GET ~/actions/runs", permission="actions")
def list_runs(call):
    runs = call.filtered(
        call.repo.runs,
        head_sha=lambda run: run.commit.sha,
        branch=lambda run: run.commit.branch,
        event=lambda run: run.event,
        check_suite_id=lambda run: run.suite_id,
    )
    runs = [run for run in runs if call.query.get("status", run.status) in (run.status, run.conclusion)]
    runs = [run for run in runs if _satisfies(run.created_at, call.query.get("created", "*"))]
    runs.sort(key=lambda run: (run.created_at, run.id), reverse=True)
    narrowed = call.query.keys() - {"page", "per_page"}
    return call.page(runs[:LISTED_RUNS_LIMIT] if narrowed else runs, key="workflow_runs")


@endpoint(f"GET {RUN}", permission="actions")
def get_run(call):
    return call.by_id(call.repo.runs).json()


@endpoint(f"GET {RUN}/jobs", permission="actions")
def list_jobs(call):
    run = call.by_id(call.repo.runs)
    return call.page(run.jobs if call.query.get("filter") == "all" else run.latest_jobs, Job.job_json, key="jobs")


@endpoint(rf"GET {RUN}/attempts/{{attempt:\d+}}/jobs", permission="actions")
def list_jobs_of_attempt(call):
    jobs = [job for job in call.by_id(call.repo.runs).jobs if job.attempt == int(call["attempt"])]
    return call.page(jobs, Job.job_json, key="jobs")


@endpoint(f"GET {JOB}", permission="actions")
def get_job(call):
    return _addressed_job(call).job_json()


@endpoint(f"GET {JOB}/logs", permission="actions")
def download_log(call):
    job = _addressed_job(call)
    if job.log_expired:
        raise Refusal(410, "Server Error")
    return redirect(call.github.storage.link(job.stored_log()))


@endpoint(f"GET {RUN}/artifacts", permission="actions")
def list_artifacts(call):
    artifacts = call.filtered(call.by_id(call.repo.runs).artifacts, name=lambda artifact: artifact.name)
    return call.page(artifacts, key="artifacts")


@endpoint(r"GET ~/actions/artifacts/{id:\d+}/zip", permission="actions")
def download_artifact(call):
    artifact = call.by_id([artifact for run in call.repo.runs for artifact in run.artifacts])
    if artifact.expired:
        raise Refusal(410, "Artifact has expired")
    return redirect(call.github.storage.link(artifact.archive))


def _restart(run, jobs):
    if run.status != "completed":
        raise Refusal(403, "This workflow is already running")
    if not jobs:
        raise Refusal(403, "This workflow run cannot be retried")
    run.restart(jobs)
    return reply({}, 201)


@endpoint(f"POST {RUN}/rerun", permission="actions")
def rerun_all_jobs(call):
    run = call.by_id(call.repo.runs)
    return _restart(run, run.latest_jobs)


@endpoint(f"POST {RUN}/rerun-failed-jobs", permission="actions")
def rerun_failed_jobs(call):
    run = call.by_id(call.repo.runs)
    return _restart(run, [job for job in run.latest_jobs if job.failed])


@endpoint(f"POST {JOB}/rerun", permission="actions")
def rerun_job(call):
    job = _addressed_job(call)
    if job not in job.run.latest_jobs:
        raise Refusal(403, "Only jobs from the current attempt can be re-run")
    return _restart(job.run, [job])
