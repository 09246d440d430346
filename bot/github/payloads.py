"""GitHub's objects, narrowed to the fields that the bot uses. Decoding skips all others."""

import json
from datetime import datetime
from typing import Any

import msgspec


class Payload(msgspec.Struct, omit_defaults=True, gc=False):
    pass


class User(Payload):
    login: str = "ghost"
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot"


class Named(Payload):
    name: str


class Identified(Payload):
    id: int


class Repository(Payload):
    id: int
    full_name: str
    private: bool = True
    default_branch: str = "main"
    has_issues: bool = True
    archived: bool = False


class Reactions(Payload):
    thumbs_up: int = msgspec.field(name="+1", default=0)


class Reaction(Payload):
    content: str
    user: User | None = None
    created_at: datetime | None = None


class Issue(Payload):
    number: int
    title: str
    created_at: datetime
    updated_at: datetime
    body: str | None = None
    user: User | None = None
    labels: tuple[Named, ...] = ()
    state: str = "open"
    state_reason: str | None = None
    locked: bool = False
    closed_at: datetime | None = None
    closed_by: User | None = None
    comments: int = 0
    reactions: Reactions = msgspec.field(default_factory=Reactions)
    pull_request: Payload | None = None


class Comment(Payload):
    id: int
    issue_url: str
    created_at: datetime
    updated_at: datetime
    body: str | None = None
    user: User | None = None
    author_association: str = "NONE"
    reactions: Reactions = msgspec.field(default_factory=Reactions)

    @property
    def thread(self) -> int:
        return int(self.issue_url.rpartition("/")[2])


class IssueEvent(Payload):
    event: str
    created_at: datetime
    actor: User | None = None
    label: Named | None = None


class Branch(Payload):
    ref: str
    sha: str
    label: str | None = None
    repo: Identified | None = None


class Pull(Payload):
    number: int
    head: Branch
    base: Branch
    updated_at: datetime
    created_at: datetime | None = None
    title: str = ""
    body: str | None = None
    user: User | None = None
    state: str = "open"


class ChangedFile(Payload):
    filename: str
    status: str = "modified"
    previous_filename: str | None = None


class App(Payload):
    slug: str = ""


class CheckOutput(Payload):
    title: str | None = None
    summary: str | None = None
    text: str | None = None
    annotations_count: int = 0


class CheckSuite(Payload):
    head_branch: str | None = None


class CheckRun(Payload):
    id: int
    name: str
    head_sha: str
    conclusion: str | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None
    html_url: str | None = None
    details_url: str | None = None
    output: CheckOutput = msgspec.field(default_factory=CheckOutput)
    app: App | None = None
    check_suite: CheckSuite | None = None


class Status(Payload):
    id: int
    state: str
    context: str
    updated_at: datetime
    description: str | None = None
    target_url: str | None = None


class Step(Payload):
    number: int
    name: str = ""
    conclusion: str | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None


class ActionsJob(Payload):
    id: int
    run_id: int
    name: str
    head_sha: str = ""
    run_attempt: int = 1
    html_url: str | None = None
    check_run_url: str = ""
    conclusion: str | None = None
    created_at: datetime | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None
    steps: tuple[Step, ...] = ()

    @property
    def check_run(self) -> int:
        tail = self.check_run_url.rpartition("/")[2]
        return int(tail) if tail.isdecimal() else self.id


class RunCommit(Payload):
    timestamp: datetime
    message: str = ""


class RunRepository(Payload):
    id: int = 0
    full_name: str = ""


class WorkflowRun(Payload):
    id: int
    head_sha: str
    event: str
    created_at: datetime
    workflow_id: int = 0
    path: str = ""
    run_attempt: int = 1
    status: str | None = None
    conclusion: str | None = None
    head_branch: str | None = None
    head_commit: RunCommit | None = None
    head_repository: RunRepository | None = None
    updated_at: datetime | None = None

    @property
    def ended_at(self) -> float:
        """When the run's latest attempt ended, if the run is completed."""
        return (self.updated_at or self.created_at).timestamp()


class ArtifactSource(Payload):
    id: int
    head_repository_id: int | None = None
    head_branch: str | None = None


class Artifact(Payload):
    id: int
    name: str
    size_in_bytes: int
    expired: bool = False
    created_at: datetime | None = None
    workflow_run: ArtifactSource | None = None


class Signature(Payload):
    date: datetime | None = None


class GitCommit(Payload):
    committer: Signature | None = None
    message: str = ""


class Parent(Payload):
    sha: str


class Commit(Payload):
    sha: str
    commit: GitCommit = msgspec.field(default_factory=GitCommit)
    parents: tuple[Parent, ...] = ()

    @property
    def committed_at(self) -> float | None:
        committer = self.commit.committer
        return committer.date.timestamp() if committer and committer.date else None


class Comparison(Payload):
    status: str = ""
    commits: tuple[Parent, ...] = ()
    merge_base_commit: Commit | None = None


class TreeEntry(Payload):
    path: str
    type: str = "blob"


class Tree(Payload):
    tree: tuple[TreeEntry, ...] = ()


class PushedCommit(Payload):
    id: str = ""
    timestamp: datetime | None = None
    message: str = ""
    added: tuple[str, ...] = ()
    modified: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()


class Change(Payload):
    before: str | None = msgspec.field(name="from", default=None)


class Changes(Payload):
    body: Change | None = None
    name: Change | None = None


class Delivery(Payload):
    """The body of any webhook that the bot listens to. Each event fills its own few fields."""

    action: str | None = None
    installation: Identified | None = None
    repository: Repository | None = None
    sender: User = msgspec.field(default_factory=User)
    changes: Changes | None = None
    check_run: CheckRun | None = None
    workflow_run: WorkflowRun | None = None
    issue: Issue | None = None
    comment: Comment | None = None
    pull_request: Pull | None = None
    label: Named | None = None
    repositories_removed: tuple[Identified, ...] = ()
    # push, and a pull request's `synchronize`
    ref: str | None = None
    before: str | None = None
    forced: bool = False
    commits: tuple[PushedCommit, ...] = ()
    head_commit: PushedCommit | None = None
    # status
    id: int | None = None
    state: str | None = None
    context: str | None = None
    description: str | None = None
    target_url: str | None = None
    updated_at: datetime | None = None
    commit: Commit | None = None
    branches: tuple[Named, ...] = ()

    @property
    def status(self) -> Status | None:
        if self.id and self.state and self.context and self.updated_at:
            return Status(self.id, self.state, self.context, self.updated_at, self.description, self.target_url)
        return None


class DeliveryAttempt(Payload):
    id: int
    guid: str
    event: str
    delivered_at: datetime
    status_code: int
    action: str | None = None


def without_lone_surrogates(body: bytes) -> bytes:
    """The JSON with `?` for each escaped half of a surrogate pair, which no UTF-8 text can hold."""
    value: Any = json.loads(body)
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")
