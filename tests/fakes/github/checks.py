"""Check runs and commit statuses."""

import zlib
from dataclasses import dataclass
from datetime import timedelta

from tests.fakes.github.clock import timestamp
from tests.fakes.github.shapes import account, fill, identity


def linked_pulls(repo, commit):
    """The pull requests that GitHub links a check to: only open ones from the repository itself."""
    pulls = [pull for pull in repo.pulls if pull.state == "open" and not pull.from_fork]
    return [pull.minimal_json() for pull in pulls if pull.branch == commit.branch and commit.repo is repo]


class CheckRun:
    def __init__(
        self, repo, commit, name, app, *, details_url=None, external_id="", output=None, annotations=(), duration=0
    ):
        """Make a check run. `output` may give a title, a summary and a text; an annotation needs a path and a message.

        A `duration`, in seconds, dates the start back.
        """
        self.repo, self.commit, self.name, self.app = repo, commit, name, app
        self.id, self.suite_id = repo.github.next_id(), zlib.crc32(f"{app.slug} {commit.sha}".encode())
        self.details_url = details_url or app.json()["external_url"]
        self.external_id, self.output, self.annotations = external_id, output or {}, list(annotations)
        self.started_at, self.duration = repo.github.clock.now() - timedelta(seconds=duration), duration
        self.conclusion = self.completed_at = None

    def __repr__(self):
        return f"<check {self.name!r} on {self.commit.sha[:7]}: {self.conclusion}>"

    @property
    def url(self):
        return f"{self.repo.url}/check-runs/{self.id}"

    @property
    def html_url(self):
        return f"{self.repo.html_url}/runs/{self.id}"

    @property
    def sender(self):
        return self.commit.author

    @property
    def status(self):
        return "completed" if self.conclusion else "in_progress"

    def publish(self, conclusion):
        self.repo.check_runs.append(self)
        self.announce("created")
        if conclusion:
            self.conclude(conclusion)
        return self

    def conclude(self, conclusion):
        self.conclusion, self.completed_at = conclusion, self.repo.github.clock.tick()
        if self.duration:
            self.started_at = self.completed_at - timedelta(seconds=self.duration)
        self.announce("completed")

    def announce(self, action):
        self.repo.announce("check_run", self.sender, action=action, check_run=self.json())

    def progress_json(self):
        return {
            "name": self.name,
            "status": self.status,
            "conclusion": self.conclusion,
            "started_at": timestamp(self.started_at),
            "completed_at": timestamp(self.completed_at),
        }

    def annotations_json(self):
        defaults = fill("start_column end_column title raw_details", None) | fill("start_line end_line", 1)
        defaults |= {"annotation_level": "failure", "blob_href": self.repo.html_url}
        return [defaults | annotation for annotation in self.annotations]

    def json(self):
        commit, pulls = self.commit, linked_pulls(self.repo, self.commit)
        branch = commit.branch if commit.repo is self.repo else None
        annotations = {"annotations_count": len(self.annotations), "annotations_url": f"{self.url}/annotations"}
        return {
            **identity("CR", self.id),
            **self.progress_json(),
            "head_sha": commit.sha,
            "url": self.url,
            "html_url": self.html_url,
            "details_url": self.details_url,
            "external_id": self.external_id,
            "output": {key: self.output.get(key) for key in ("title", "summary", "text")} | annotations,
            "app": self.app.json(),
            "pull_requests": pulls,
            "check_suite": {"id": self.suite_id, "head_sha": commit.sha, "head_branch": branch, "pull_requests": pulls},
        }


@dataclass(eq=False)
class Status:
    repo: object
    commit: object
    context: str
    state: str
    target_url: str | None
    description: str
    creator: str

    def __post_init__(self):
        self.id, self.at = self.repo.github.next_id(), self.repo.github.clock.tick()

    def _common_fields(self):
        told = {name: getattr(self, name) for name in ("id", "context", "state", "target_url", "description")}
        return told | fill("created_at updated_at", timestamp(self.at)) | {"avatar_url": None}

    def json(self):
        url, creator = f"{self.repo.url}/statuses/{self.commit.sha}", account(self.repo.github, self.creator)
        return self._common_fields() | identity("SC", self.id) | {"url": url, "creator": creator}

    def webhook_fields(self):
        branches = [
            {"name": name, "commit": head.pointer(), "protected": False}
            for name, head in self.repo.branches.items()
            if self.commit in head.history()
        ]
        subject = {"sha": self.commit.sha, "commit": self.commit.json(), "branches": branches[:10]}
        return self._common_fields() | subject | {"name": self.repo.full_name}
