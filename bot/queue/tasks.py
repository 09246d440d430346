"""Every kind of work, and how each is stored. `bot.app.handlers` has the function for each.

Kinds and fields are a stored format, since a release may find tasks that the one before it has queued.
"""

from typing import ClassVar

import msgspec

from bot.commands.grammar import Command
from bot.github import manifest, payloads
from bot.github.results import Result
from bot.queue.interface import Task
from bot.runtime.errors import Refused

INSTALLATION_EVENTS = ("installation", "installation_repositories")
EVENTS = frozenset((*manifest.EVENTS, *INSTALLATION_EVENTS))
HISTORY_LANES = 4


class Work(msgspec.Struct, frozen=True, omit_defaults=True):
    """A kind of task.

    Unless it says otherwise, it runs in its repository's one lane for writing, the higher priority first.
    """

    kind: ClassVar[str]
    priority: ClassVar[int] = 0
    merges: ClassVar[bool] = True
    """Whether a waiting task of the same kind and fields does for both, as when each brings something up to date."""

    @property
    def lane(self) -> str:
        return "write"


# From GitHub to the store


class Webhook(Work, frozen=True):
    """A webhook delivery. A repository's deliveries share a lane, and so keep their order."""

    merges = False
    event: str
    delivery: payloads.Delivery

    @property
    def lane(self) -> str:
        return "events"


class RecordResult(Work, frozen=True):
    kind, merges = "result", False
    result: Result
    in_lane: str = "results"
    late: int = 0
    """How often it has been put off because its service did not answer."""

    @property
    def lane(self) -> str:
        return self.in_lane


class ListHistory(Work, frozen=True):
    kind = "history"
    since: float
    silent: bool = False
    """The results are only evidence, and are read only as far as the rate limit easily allows."""
    reports_since: float = 0.0
    """A job that ended before this is only evidence too."""

    @property
    def lane(self) -> str:
        return "history 0"


class RecordRun(Work, frozen=True):
    kind, merges = "run", False
    run: payloads.WorkflowRun
    silent: bool = False
    reports_since: float = 0.0
    again: bool = False
    """Read only the run's failed jobs again, since their logs or reports may have come late."""

    @property
    def lane(self) -> str:
        return "reading again" if self.again else f"history {self.run.id % HISTORY_LANES}"


class RecordCommit(Work, frozen=True):
    """Record the results that other CI services and test reporters have posted for a commit."""

    kind, merges = "commit", False
    commit: payloads.Commit
    since: float
    silent: bool = False
    reports_since: float = 0.0

    @property
    def lane(self) -> str:
        return f"history {int(self.commit.sha[:2], 16) % HISTORY_LANES}"


class LoadConfiguration(Work, frozen=True):
    kind, priority = "configuration", 10


class InspectPull(Work, frozen=True):
    kind, priority = "inspect", 8
    number: int


class ComparePull(Work, frozen=True):
    kind, priority = "compare", 8
    number: int


class InspectIssue(Work, frozen=True):
    kind, priority = "inspect issue", 8
    number: int


# From the store to GitHub


class RunCommands(Work, frozen=True, kw_only=True):
    """The commands of one text, or of one edit to it."""

    kind, priority, merges = "command", 9, False
    key: str
    thread: int
    thread_author: str
    on_pull: bool
    comment: int | None
    user: str
    at: float
    commands: tuple[Command, ...]
    edited: bool = False
    by_label: bool = False
    """Nobody typed it: it stands for the quarantine label, which someone set by hand."""


def quarantine_by_label(issue: int, author: str, user: str, at: float) -> RunCommands:
    """The command that a quarantine label stands for. However the label arrives, the bot has to list what it covers."""
    return RunCommands(
        key=f"label {issue} {at:.0f}",
        thread=issue,
        thread_author=author,
        on_pull=False,
        comment=None,
        user=user,
        at=at,
        commands=(Command("quarantine", ()),),
        by_label=True,
    )


class Reconcile(Work, frozen=True):
    kind, priority = "reconcile", 7


class FindOwners(Work, frozen=True):
    kind, priority = "owners", 6


class OpenIssues(Work, frozen=True):
    kind, priority = "open", 5
    sha: str


class StartReruns(Work, frozen=True):
    kind, priority = "rerun", 4
    pull: int


class UpdatePull(Work, frozen=True):
    kind, priority = "update pull", 3
    number: int
    is_overdue: bool = False
    """A change to its comment has waited long enough."""


class UpdateIssue(Work, frozen=True):
    kind, priority = "update issue", 2
    number: int
    is_overdue: bool = False
    """Its routine hits and its record's counts have waited long enough."""


class CheckConfiguration(Work, frozen=True):
    kind, priority = "check configuration", 2
    number: int
    sha: str


class DeleteTwin(Work, frozen=True):
    kind, priority = "delete twin", 1
    comment: int


class SuggestLabels(Work, frozen=True):
    kind = "suggest"
    number: int


class RefreshBatch(Work, frozen=True):
    kind = "refresh"


class UpdateOverview(Work, frozen=True):
    kind = "overview"


# Maintenance


class Sweep(Work, frozen=True):
    kind, priority = "sweep", -1


class Redeliver(Work, frozen=True):
    kind = "redeliver"

    @property
    def lane(self) -> str:
        return self.kind


class Upkeep(Work, frozen=True):
    kind = "upkeep"

    @property
    def lane(self) -> str:
        return self.kind


_BY_KIND: dict[str, type[Work]] = {
    work_type.kind: work_type for work_type in Work.__subclasses__() if work_type is not Webhook
}


def task_of(work: Work, installation: int = 0, repo: int = 0, *, delivery: str = "", at: float | None = None) -> Task:
    """Wrap work as a task for the queue. With `at`, the task is due then, and is not pending work meanwhile."""
    kind, fields = (work.event, work.delivery) if isinstance(work, Webhook) else (work.kind, work)
    payload = msgspec.json.encode(fields).decode().removeprefix("{}")
    owner = f"{repo}:" if repo else f"installation {installation}:" if installation else ""
    return Task(
        kind=kind,
        lane=owner + work.lane,
        installation=installation,
        repo=repo,
        payload=payload,
        key=f"{owner}{kind}{payload}{' later' if at else ''}" if work.merges else None,
        priority=work.priority,
        chore=at is not None,
        delivery=delivery,
        due_at=at or 0.0,
    )


def work_of(task: Task) -> Work:
    if task.kind in EVENTS:
        return Webhook(task.kind, msgspec.json.decode(task.payload, type=payloads.Delivery))
    if task.kind not in _BY_KIND:
        raise Refused(400, f"this version does not know tasks of the kind {task.kind}")
    return msgspec.json.decode(task.payload or "{}", type=_BY_KIND[task.kind])
