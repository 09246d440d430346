"""GitHub Actions: workflow runs, their attempts, jobs and artifacts."""

import copy
import io
import zipfile
import zlib
from datetime import timedelta

from tests.fakes.github.checks import CheckRun, linked_pulls
from tests.fakes.github.clock import timestamp
from tests.fakes.github.shapes import account, fill, identity, links

TIMED_OUT = "The job has exceeded the maximum execution time of 30m0s"
SUPERSEDED = "Canceling since a higher priority waiting request for CI-refs/heads/main exists"
CANCELLED = "The operation was canceled."
LAST_LINES = {"failure": ["##[error]Process completed with exit code 1."], "cancelled": [f"##[error]{CANCELLED}"]}


class Job(CheckRun):
    def __init__(self, run, name, log, **details):
        super().__init__(run.repo, run.commit, name, run.repo.github.actions_app, **details)
        self.run, self.attempt, self.suite_id = run, run.attempt, run.suite_id
        self.created_at = self.started_at
        self.details_url = self.html_url
        self.log = log  # text is framed as Actions does; bytes and a Path are served as they are; None is late
        self.log_expired = False
        self.step = 2  # the number of the step in which it ended
        self.steps = []  # what the API lists after "Set up job", where that is more than the one step

    @property
    def html_url(self):
        return f"{self.run.html_url}/job/{self.id}"

    @property
    def failed(self):
        return self.conclusion in ("failure", "timed_out", "cancelled")

    def complete(self, log, conclusion="failure", *, timed_out=False, step=2):
        """Finish the job.

        A job that ran out of time concludes `cancelled`. Only an annotation tells it from other cancellations.
        """
        self.log, self.step, conclusion = log, step, "cancelled" if timed_out else conclusion
        if conclusion == "cancelled":
            reasons = [TIMED_OUT if timed_out else SUPERSEDED, CANCELLED]
            self.annotations += [{"path": ".github", "message": reason} for reason in reasons]
        self.conclude(conclusion)

    def carry_over(self):
        """List this job again in the run's new attempt, with a new id and its old start and end."""
        twin, github = copy.copy(self), self.repo.github
        twin.id, twin.attempt, twin.created_at = github.next_id(), self.run.attempt, github.clock.now()
        twin.details_url = twin.html_url
        self.run.jobs.append(twin)
        twin.publish(None).announce("completed")

    def rerun(self, log, conclusion="failure", **details):
        """Finish this job's next attempt, first starting it if the bot has not."""
        if self.run.status == "completed":
            self.run.restart([self])
        job = next(job for job in self.run.latest_jobs if job.name == self.name)
        job.complete(log, conclusion, **details)
        if all(job.conclusion for job in self.run.latest_jobs):
            self.run.finish()
        return job

    def stored_log(self):
        if not self.conclusion or (self.run.late_logs and self.run.status != "completed"):
            return None
        if not isinstance(self.log, str):
            return self.log
        ending = LAST_LINES.get(self.conclusion, [])
        lines = ["##[group]Run script/ci", "##[endgroup]", *self.log.removesuffix("\n").split("\n"), *ending]
        prefix = self.started_at.strftime("%Y-%m-%dT%H:%M:%S.0000000Z")
        return "".join(f"{prefix} {line}\n" for line in lines).encode("utf-8-sig")

    def job_json(self):
        progress = self.progress_json()
        set_up = {"number": 1, "name": "Set up job", "status": "completed", "conclusion": "success"}
        steps = self.steps or [{"number": self.step, "name": "Run script/ci"}]
        return {
            **identity("CR", self.id),
            **progress,
            **fill("runner_id runner_name runner_group_id runner_group_name", None),
            "url": f"{self.repo.url}/actions/jobs/{self.id}",
            "html_url": self.html_url,
            "check_run_url": self.url,
            "run_id": self.run.id,
            "run_url": self.run.url,
            "run_attempt": self.attempt,
            "workflow_name": self.run.workflow,
            "head_sha": self.commit.sha,
            "head_branch": self.commit.branch,
            "created_at": timestamp(self.created_at),
            "labels": ["ubuntu-latest"],
            "steps": [progress | step for step in (set_up, *steps)],
        }


class Reporter(Job):
    """A check that a step created, such as a test reporter's. It is listed among the jobs, and has no log."""

    html_url = CheckRun.html_url
    sender = "github-actions[bot]"

    def job_json(self):
        return super().job_json() | {"steps": [], "labels": []}


class Artifact:
    def __init__(self, run, name, files):
        """Make an artifact. `files` maps names to contents, or is the archive's own bytes."""
        self.run, self.name, self.id = run, name, run.repo.github.next_id()
        self.archive = files if isinstance(files, bytes) else _zipped(files)
        self.created_at = run.repo.github.clock.now()
        self.expired = False

    def json(self):
        run, url = self.run, f"{self.run.repo.url}/actions/artifacts/{self.id}"
        return {
            **identity("AR", self.id),
            **fill("created_at updated_at", timestamp(self.created_at)),
            "name": self.name,
            "size_in_bytes": len(self.archive),
            "url": url,
            "archive_download_url": f"{url}/zip",
            "expired": self.expired,
            "expires_at": timestamp(self.created_at + timedelta(days=90)),
            "workflow_run": {
                "id": run.id,
                "repository_id": run.repo.id,
                "head_repository_id": run.commit.repo.id,
                "head_branch": run.commit.branch,
                "head_sha": run.commit.sha,
            },
        }


def _zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


class Run:
    def __init__(self, repo, commit, *, workflow="CI", event=None, path=None, late_logs=False, late_artifacts=False):
        """Make a workflow run. Logs and artifacts that are `late` appear only when the run has ended."""
        self.repo, self.commit, self.workflow, self.event = repo, commit, workflow, event or commit.event
        self.path = path or f".github/workflows/{workflow.lower()}.yml"
        self.late_logs, self.late_artifacts = late_logs, late_artifacts
        self.large = False  # stands for a run of so many jobs that GitHub cannot list over 50 at a time
        self.is_listed = True  # the list of runs can lag behind
        self.triggered_by = commit.author
        self.id, self.suite_id, self.number = repo.github.next_id(), repo.github.next_id(), len(repo.runs) + 1
        self.created_at = self.started_at = self.updated_at = repo.github.clock.now()
        self.attempt, self.status, self.conclusion = 1, "queued", None
        self.jobs, self.reporters, self.artifacts = [], [], []

    @property
    def url(self):
        return f"{self.repo.url}/actions/runs/{self.id}"

    @property
    def html_url(self):
        return f"{self.repo.html_url}/actions/runs/{self.id}"

    @property
    def latest_jobs(self):
        return [job for job in self.jobs if job.attempt == self.attempt]

    @property
    def listed_artifacts(self):
        return [] if self.late_artifacts and self.status != "completed" else self.artifacts

    @property
    def reruns(self):
        return self.attempt - 1

    def start(self):
        self.announce("requested")
        self.status = "in_progress"
        self.announce("in_progress")

    def job(self, log, conclusion="failure", *, name="tests", timed_out=False, step=2, **details):
        """Add a job. With no conclusion it runs until its `complete()`."""
        self.jobs.append(job := Job(self, name, log, **details))
        job.publish(None)
        if conclusion:
            job.complete(log, conclusion, timed_out=timed_out, step=step)
        return job

    def report(self, conclusion="failure", *, name="Test Results", **details):
        """Add a test reporter's check, with its `output` and `annotations`."""
        self.reporters.append(reporter := Reporter(self, name, None, **details))
        return reporter.publish(conclusion)

    def upload(self, name, files):
        self.artifacts.append(artifact := Artifact(self, name, files))
        return artifact

    def finish(self):
        conclusions = {job.conclusion for job in self.latest_jobs}
        worst = "cancelled" if "cancelled" in conclusions else "success"
        self.status, self.conclusion = "completed", "failure" if conclusions & {"failure", "timed_out"} else worst
        self.announce("completed")

    def restart(self, jobs, by="maintainer"):
        """Start the run's next attempt with these jobs. As on GitHub, a re-run sends no `requested` event."""
        others, self.triggered_by = [job for job in self.latest_jobs if job not in jobs], by
        self.attempt, self.status, self.conclusion = self.attempt + 1, "in_progress", None
        self.started_at = self.repo.github.clock.tick()
        self.announce("in_progress")
        for job in jobs:
            self.job(None, None, name=job.name, duration=job.duration)
        for job in others:
            job.carry_over()

    def announce(self, action):
        self.updated_at = self.repo.github.clock.now()
        workflow = self.workflow_json()
        self.repo.announce(
            "workflow_run", self.triggered_by, action=action, workflow_run=self.json(), workflow=workflow
        )

    def workflow_json(self):
        workflow_id = zlib.crc32(self.path.encode())
        return {
            **identity("W", workflow_id),
            **fill("url html_url badge_url", f"{self.repo.url}/actions/workflows/{workflow_id}"),
            **fill("created_at updated_at", timestamp(self.repo.created_at)),
            "name": self.workflow,
            "path": self.path,
            "state": "active",
        }

    def json(self):
        commit, workflow = self.commit, self.workflow_json()
        return {
            **identity("WR", self.id),
            **links(self.url, "jobs logs check_suite artifacts cancel rerun"),
            "actor": account(self.repo.github, commit.author),
            "triggering_actor": account(self.repo.github, self.triggered_by),
            "url": self.url,
            "html_url": self.html_url,
            "name": self.workflow,
            "display_title": commit.message,
            "path": workflow["path"],
            "workflow_id": workflow["id"],
            "workflow_url": workflow["url"],
            "check_suite_id": self.suite_id,
            "check_suite_node_id": f"CS_{self.suite_id}",
            "event": self.event,
            "status": self.status,
            "conclusion": self.conclusion,
            "run_number": self.number,
            "run_attempt": self.attempt,
            "previous_attempt_url": f"{self.url}/attempts/{self.reruns}" if self.reruns else None,
            "created_at": timestamp(self.created_at),
            "run_started_at": timestamp(self.started_at),
            "updated_at": timestamp(self.updated_at),
            "head_sha": commit.sha,
            "head_branch": commit.branch,
            "head_commit": commit.summary(),
            "repository": self.repo.json(),
            "head_repository": commit.repo.json(),
            "pull_requests": linked_pulls(self.repo, commit),
        }
