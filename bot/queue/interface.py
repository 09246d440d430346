"""What every queue offers."""

import abc
import asyncio
import time
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

import msgspec


class Task(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    kind: str
    lane: str
    """The task's lane.

    Tasks of one lane run one at a time: by priority, then in order of arrival. One that is not due blocks none.
    """
    installation: int = 0
    repo: int = 0
    payload: str = ""
    key: str | None = None
    """A key for merging.

    Only one task with a key waits at a time: `put` drops a second, and a successor replaces the first. So new work
    never shortens a backoff or resets a count of attempts. A task that is running does not count.
    """
    priority: int = 0
    chore: bool = False
    """Periodic work, which does not count as pending."""
    delivery: str = ""
    """The webhook delivery that led to it, for the logs."""
    attempt: int = 0
    due_at: float = 0.0
    created_at: float = msgspec.field(default_factory=time.time)


@dataclass(frozen=True, slots=True, eq=False)
class TakenTask:
    """One taking of a task. If the same task is taken again, that is another one."""

    id: int
    task: Task


@dataclass(frozen=True, slots=True)
class Depth:
    pending: int
    oldest: float | None


class Queue(abc.ABC):
    """A durable queue.

    A task is run at least once: it stays stored until it is finished, whatever happens to its process.
    """

    def __init__(self) -> None:
        self.work_available = asyncio.Event()
        """Set when there may be something new to take."""

    @abc.abstractmethod
    def opened(self) -> AbstractAsyncContextManager[None]:
        """Get ready to `put` and to tell the `depth`."""

    @abc.abstractmethod
    def working(self) -> AbstractAsyncContextManager[None]:
        """Get ready to `take`. Tasks that are unfinished at the end become free for the next process."""

    @abc.abstractmethod
    async def put(self, tasks: Sequence[Task]) -> None:
        """Store tasks. Returns once they are on disk."""

    @abc.abstractmethod
    async def take(self) -> TakenTask | None: ...

    @abc.abstractmethod
    async def finish(self, taken: TakenTask, successor: Task | None = None) -> bool:
        """Remove a task and queue its successor.

        Returns False, and queues none, if the task was discarded or taken over meanwhile.
        """

    @abc.abstractmethod
    async def depth(self) -> Depth: ...

    @abc.abstractmethod
    async def next_due(self) -> float | None:
        """When the earliest waiting task is due, which may be in the past. A chore counts only once it is due.

        Running tasks do not count and may yet leave successors, so None means "no work left" only if none was running.
        """

    @abc.abstractmethod
    async def discard(self, repo: int, before: float) -> None:
        """Delete the tasks that were made for a repository before then, running ones too."""

    def holds(self, taken: TakenTask) -> bool:
        """Whether it is certain that no other process has taken this task over."""
        return True
