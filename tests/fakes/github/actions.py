"""GitHub Actions: workflow runs, their attempts, jobs and artifacts."""

import io
import zipfile
import zlib
from datetime import timedelta

from tests.fakes.github.checks import CheckRun, linked_pulls
from tests.fakes.github.clock import timestamp
from tests.fakes.github.shapes import account, fill, identity, links


class Job(CheckRun):
    def __init__(self, run, name, log, **details):
        super().__init__(run.repo, run.commit, name, run.repo.github.actions_app, **details)
        self.run, self.attempt, self.suite_id = run, run.attempt, run.suite_id
        self.details_url = self.html_url
        self.log = log  # text is framed as Actions does; bytes and a Path are served as they are; None is late
        self.log_expired = False

    @property
    def html_url(self):
        return f"{self.run.html_url}/job/{self.id}"

    @property
    def failed(self):
        return self.conclusion in ("failure", "timed_out", "cancelled")

    def complete(self, log, conclusion="failure"):
        self.log = log
        self.conclude(conclusion)

    def rerun(self, log, conclusion="failure"):
        """Finish this job's next attempt, first starting it if the bot has not."""
        if self.run.status == "completed":
            self.run.restart([self])
        job = next(job for job in self.run.latest_jobs if job.name == self.name)
        job.complete(log, conclusion)
        if all(job.conclusion for job in self.run.latest_jobs):
            self.run.finish()
        return job

    def stored_log(self):
        if not self.conclusion:
            return None
        if not isinstance(self.log, str):
            return self.log
        ending = ["##[error]Process completed with exit code 1."] if self.conclusion == "failure" else []
        lines = ["##[group]Run script/ci", "##[endgroup]", *self.log.removesuffix("\n").split("\n"), *ending]
        prefix = self.started_at.strftime("%Y-%m-%dT%H:%M:%S.0000000Z")
        return "".join(f"{prefix} {line}\n" for line in lines).encode("utf-8-sig")

    def job_json(self):
        progress = self.progress_json()
        set_up = {"number": 1, "name": "Set up job", "status": "completed", "conclusion": "success"}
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
            "created_at": timestamp(self.started_at),
            "labels": ["ubuntu-latest"],
            "steps": [progress | set_up, progress | {"number": 2, "name": "Run script/ci"}],
        }


class Artifact:
    def __init__(self, run, name, files):
        """`files` maps names to contents, or is the archive's own bytes."""
        self.run, self.name, self.id = run, name, run.repo.github.next_id()
        self.archive = files if isinstance(files, bytes) else _zipped(files)
        self.created_at = run.repo.github.clock.now()
        self.expired = False

    def json(self):
        url = f"{self.run.repo.url}/actions/artifacts/{self.id}"
        return {
            **identity("AR", self.id),
            **fill("created_at updated_at", timestamp(self.created_at)),
            "name": self.name,
            "size_in_bytes": len(self.archive),
            "url": url,
            "archive_download_url": f"{url}/zip",
            "expired": self.expired,
            "expires_at": timestamp(self.created_at + timedelta(days=90)),
        }


def _zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


class Run:
    def __init__(self, repo, commit, workflow, event):
        self.repo, self.commit, self.workflow, self.event = repo, commit, workflow, event
        self.id, self.suite_id, self.number = repo.github.next_id(), repo.github.next_id(), len(repo.runs) + 1
        self.created_at = self.started_at = self.updated_at = repo.github.clock.now()
        self.attempt, self.status, self.conclusion = 1, "in_progress", None
        self.jobs, self.artifacts = [], []

    @property
    def url(self):
        return f"{self.repo.url}/actions/runs/{self.id}"

    @property
    def html_url(self):
        return f"{self.repo.html_url}/actions/runs/{self.id}"

    @property
    def latest_jobs(self):
        return list({job.name: job for job in self.jobs}.values())

    @property
    def reruns(self):
        return self.attempt - 1

    def job(self, log, conclusion="failure", *, name="tests", **details):
        """Add a job. With no conclusion it runs until its `complete()`."""
        self.jobs.append(job := Job(self, name, log, **details))
        return job.publish(conclusion)

    def upload(self, name, files):
        self.artifacts.append(artifact := Artifact(self, name, files))
        return artifact

    def finish(self):
        conclusions = {job.conclusion for job in self.latest_jobs}
        worst = "cancelled" if "cancelled" in conclusions else "success"
        self.status, self.conclusion = "completed", "failure" if conclusions & {"failure", "timed_out"} else worst
        self.announce("completed")

    def restart(self, jobs):
        self.attempt, self.status, self.conclusion = self.attempt + 1, "in_progress", None
        self.started_at = self.repo.github.clock.tick()
        self.announce("in_progress")
        for job in jobs:
            self.job(None, None, name=job.name)

    def announce(self, action):
        self.updated_at = self.repo.github.clock.now()
        workflow = self._workflow_json()
        self.repo.announce(
            "workflow_run", self.commit.author, action=action, workflow_run=self.json(), workflow=workflow
        )

    def _workflow_json(self):
        workflow_id = zlib.crc32(self.workflow.encode())
        return {
            **identity("W", workflow_id),
            **fill("url html_url badge_url", f"{self.repo.url}/actions/workflows/{workflow_id}"),
            **fill("created_at updated_at", timestamp(self.repo.created_at)),
            "name": self.workflow,
            "path": f".github/workflows/{self.workflow.lower()}.yml",
            "state": "active",
        }

    def json(self):
        commit, workflow = self.commit, self._workflow_json()
        return {
            **identity("WR", self.id),
            **links(self.url, "jobs logs check_suite artifacts cancel rerun"),
            **fill("actor triggering_actor", account(self.repo.github, commit.author)),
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
