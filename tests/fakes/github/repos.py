"""A repository, and what people and CI start in it."""

import itertools
from typing import NamedTuple

from tests.fakes.github.actions import Run
from tests.fakes.github.apps import WORKFLOW_PERMISSIONS, Quota, Token, WorkflowInstallation
from tests.fakes.github.checks import CheckRun, Status
from tests.fakes.github.clock import timestamp
from tests.fakes.github.commits import Commit
from tests.fakes.github.issues import Issue
from tests.fakes.github.labels import Label
from tests.fakes.github.pulls import Pull
from tests.fakes.github.shapes import account, fill, identity, links

LINKS = """archive assignees blobs branches clone collaborators comments commits compare contents contributors
    deployments downloads events forks git git_commits git_refs git_tags hooks issue_comment issue_events issues keys
    labels languages merges milestones notifications pulls releases ssh stargazers statuses subscribers subscription
    svn tags teams trees"""
COUNTS = """forks forks_count network_count open_issues open_issues_count size stargazers_count subscribers_count
    watchers watchers_count"""


class WorkflowEvent(NamedTuple):
    """What a workflow finds in GITHUB_EVENT_NAME and in the file at GITHUB_EVENT_PATH."""

    name: str
    payload: dict


class Repo:
    def __init__(
        self, github, full_name, *, private=False, default_branch="main", has_issues=True, parent=None, empty=False
    ):
        self.github, self.id, self.parent = github, github.next_id(), parent
        self.owner, self.name = full_name.split("/")
        self.private, self.default_branch, self.has_issues = private, default_branch, has_issues
        self.archived = False
        self.former_names = []
        self.roles = {"admin": "admin", "maintainer": "maintain", "developer": "write", "triager": "triage"}
        self.private_members = set()  # they have their roles, and show as CONTRIBUTOR
        self.reports_maintain = False  # `permission` can be "maintain", which GitHub's description does not list
        self.large = False  # stands for so many files that a recursive tree is truncated
        self.workflow_quota = Quota(1000, 1000)  # shared by all its workflows
        # An admin's settings for Actions, by their path below actions/permissions.
        self.actions_settings = {"": {"enabled": True, "allowed_actions": "all"}, "/access": {"access_level": "none"}}
        self.workflow_events = None  # set it to a list, to collect the events that would start a workflow
        self.labels, self.check_runs, self.statuses, self.runs = [], [], [], []
        self.issues = {}  # by number, pull requests included
        self.numbers = itertools.count(1)
        with github.clock.ago(days=1000):
            root = parent.head if parent else Commit(self, default_branch, None, {"README.md": ""}, "admin", "Start")
        self.created_at = root.at
        self.commits = parent.commits if parent else {root.sha: root}  # forks share their objects
        self.branches = {} if empty else {default_branch: root}

    @property
    def full_name(self):
        return f"{self.owner}/{self.name}"

    @property
    def url(self):
        return f"{self.github.api_url}/repos/{self.full_name}"

    @property
    def html_url(self):
        return f"{self.github.origin}/{self.full_name}"

    @property
    def head(self):
        return self.branches[self.default_branch]

    @property
    def installation(self):
        return next((installation for installation in self.github.installations if self in installation.repos), None)

    @property
    def pulls(self):
        return [issue for issue in self.issues.values() if isinstance(issue, Pull)]

    def resolve(self, ref):
        return self.commits.get(ref) or self.branches.get(ref.removeprefix("refs/").removeprefix("heads/"))

    def push(
        self, files=None, *, branch=None, by="maintainer", message="Change the code", parent=None, merged=None, count=1
    ):
        """Push `count` new commits at once, and return the last, which has the `files`."""
        branch = branch or self.default_branch
        before = self.branches.get(branch)
        known = before or self.branches.get(self.default_branch)
        commit = parent or known
        for changes in [*[None] * (count - 1), files]:
            changes = changes or {"src/core.py": f"revision = {len(self.commits)}\n"}
            commit = Commit(self, branch, commit, changes, by, message, merged)
            self.commits[commit.sha] = self.branches[branch] = commit
        self.announce(
            "push",
            by,
            ref=f"refs/heads/{branch}",
            before=before.sha if before else "0" * 40,
            after=commit.sha,
            created=before is None,
            forced=before is not None and before not in commit.history(),
            deleted=False,
            compare=commit.pointer()["html_url"],
            commits=[pushed.push_json() for pushed in commit.commits_since(known)],
            head_commit=commit.push_json(),
            pusher={"name": by},
            base_ref=None,
        )
        return commit

    def find_label(self, name):
        return next((label for label in self.labels if label.name.lower() == name.lower()), None)

    def label(self, name, *, color="ededed", description=None, by="maintainer"):
        """The label of that name in any case, created if it is missing."""
        if not (label := self.find_label(name)):
            self.labels.append(label := Label(self, name, color, description))
            self.announce("label", by, action="created", label=label.json())
        return label

    def open_issue(self, title, body="", *, labels=(), assignees=(), by="maintainer"):
        return Issue(self, title, body, by).publish(labels, assignees)

    def open_pull(self, files=None, *, title="Improve things", body="", by="contributor", fork=False, **details):
        """Open a pull request.

        `details` may give the head `branch`, the `base`, and the `parent` and `message` of the first commit.

        A fork's head is called like the default branch.
        """
        source = self
        if fork:
            name = f"{by}/{self.name}"
            source = self.github.find_repo(name) or self.github.add_repo(name, installed=False, parent=self)
        first_from_fork = fork and not any(pull.source is source for pull in self.pulls)
        branch = details.pop("branch", self.default_branch if first_from_fork else f"topic-{len(self.commits)}")
        pull = Pull(self, title, body, by, source, branch, details.pop("base", self.default_branch))
        pull.add_commit(files, details.pop("parent", pull.base_commit), **details)
        return pull.publish()

    def start_run(self, commit, **details):
        self.runs.append(run := Run(self, commit, **details))
        run.start()
        return run

    def workflow_token(self, **permissions):
        """A GITHUB_TOKEN with what the bot's workflow asks for. `issues="read"` or `actions=None` takes some away."""
        installation = WorkflowInstallation([self], WORKFLOW_PERMISSIONS | permissions)
        return self.github.grant(Token(self.github.actions_app.login, self.workflow_quota, installation)).value

    def add_check(self, commit, name, conclusion="failure", *, app=None, **details):
        """A check run from a CI other than Actions. With no conclusion it is still running."""
        return CheckRun(self, commit, name, app or self.github.other_ci_app, **details).publish(conclusion)

    def add_status(self, commit, context, state, target_url=None, description="", by="developer"):
        self.statuses.append(status := Status(self, commit, context, state, target_url, description, by))
        self.announce("status", by, **status.webhook_fields())
        return status

    def rename(self, name):
        self.former_names.append(self.full_name.lower())
        changes, self.name = {"repository": {"name": {"from": self.name}}}, name
        self.announce("repository", "admin", action="renamed", changes=changes)

    def set_private(self, private=True):
        self.private = private
        self.announce("repository", "admin", action="privatized" if private else "publicized")

    def set_archived(self, archived=True):
        self.archived = archived
        self.announce("repository", "admin", action="archived" if archived else "unarchived")

    def delete(self):
        self.announce("repository", "admin", action="deleted")
        self.github.repos.remove(self)
        if self.installation:
            self.installation.repos.remove(self)

    def announce(self, event, by, **fields):
        installation = self.installation
        if installation and not installation.suspended_at and event in self.github.app.events:
            envelope = {"repository": self.json(), "installation": identity("I", installation.id)}
            self.github.webhooks.send(event, {**fields, **envelope, "sender": account(self.github, by)})
        if self.workflow_events is not None and self._starts_workflows(event, by, fields):
            self.workflow_events.append(self.workflow_event(event, by, **fields))

    def _starts_workflows(self, event, by, fields):
        """Whether an event starts workflows.

        Nothing that a workflow's token does starts one, a re-run included, and nor do Actions' own checks.
        """
        actions = self.github.actions_app
        return by != actions.login and not (event == "check_run" and fields["check_run"]["app"]["id"] == actions.id)

    def workflow_event(self, name, /, by="maintainer", **fields):
        return WorkflowEvent(name, {**fields, "repository": self.json(), "sender": account(self.github, by)})

    def association(self, login):
        if login in self.private_members:
            return "CONTRIBUTOR"
        return "COLLABORATOR" if login in self.roles else "NONE"

    def stub(self):
        return {**identity("R", self.id), "name": self.name, "full_name": self.full_name, "private": self.private}

    def json(self):
        return {
            **self.stub(),
            **links(self.url, LINKS),
            **fill(COUNTS, 0),
            **fill("description homepage language license mirror_url", None),
            **fill("disabled has_discussions has_downloads has_pages has_projects has_wiki", False),
            **fill("created_at updated_at pushed_at", timestamp(self.created_at)),
            "owner": account(self.github, self.owner),
            "url": self.url,
            "html_url": self.html_url,
            "fork": self.parent is not None,
            "default_branch": self.default_branch,
            "has_issues": self.has_issues,
            "archived": self.archived,
            "visibility": "private" if self.private else "public",
            "topics": [],
        }
