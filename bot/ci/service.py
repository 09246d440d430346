"""What the bot needs of a CI service. Each has a file in this package, and no other package names one."""

import abc
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

from bot.failures import Pattern, Reading
from bot.github.results import Result, bounded
from bot.model.jobs import Job
from bot.model.pulls import Rerun
from bot.policy.reruns import Rerunnable
from bot.policy.trust import Trigger
from bot.queue.context import RepoContext


@dataclass(frozen=True, slots=True)
class Read:
    """A job and the reading of its logs and reports."""

    job: Job
    reading: Reading


@dataclass(frozen=True, slots=True)
class FinishedJob:
    """One job attempt that a result reports."""

    job: Job
    """The job, still without whose run it is, which follows from `trigger`."""
    trigger: Trigger
    read: Callable[[Job], Awaitable[Read | None]]
    """Streams the log, and the test report where that names no test. None if it was no failure after all.

    For a pass it is called only if green logs are wanted. It may raise like `Service.jobs`.
    """
    is_alone: bool = True
    """Whether the result is about this attempt alone, so that its own text may serve in place of the log."""


@dataclass(frozen=True, slots=True)
class RerunCall:
    send: Callable[[], Awaitable[None]]
    failed: Collection[str] = ()
    """The keys of the jobs that it would run again, where the bot may not have read them all yet."""
    can_be_repeated: bool = False
    """Whether the call is safe to repeat, because the service shows afterwards whether it arrived."""


class Service(abc.ABC):
    """One CI service, as one repository may use it."""

    name: ClassVar[str]

    def __init__(self, repo: RepoContext) -> None:
        self.repo = repo

    @abc.abstractmethod
    def recognises(self, link: str, app: str) -> bool:
        """Whether a result with this link, from the App with this slug, is this service's. It makes no request."""

    @abc.abstractmethod
    def stand_in(self, result: Result) -> tuple[Job, Trigger]:
        """The job as far as the result alone tells. It is recorded as unread if the service cannot be asked."""

    @abc.abstractmethod
    async def jobs(self, result: Result) -> Sequence[FinishedJob]:
        """The attempts that this result reports. One that is reported twice has the same key both times.

        Raises `ServiceUnavailable` if a later try may succeed, and `Refused` if not.
        """

    async def unknown_attempts(self, job: Job) -> Mapping[str, int]:
        """The attempt numbers, by job key, for passes of this job's name that lack one. Called once `job` is stored.

        Only a later attempt proves a flake, and a pass can be recorded before the failure that it follows.
        """
        return {}

    async def rerunnable(self, result: Result) -> Sequence[Rerunnable]:
        """The jobs of this result that the bot could run again."""
        return ()

    async def rerun_call(self, rerun: Rerun) -> RerunCall | Literal["running", "sent"]:
        """The call that starts a re-run, or "running" or "sent" if there is none to make now.

        Called only for what `rerunnable` gave, or a job with a `run` or a `build`.
        """
        raise NotImplementedError

    @property
    def patterns(self) -> tuple[Pattern, ...]:
        return self.repo.config.checks.reader_patterns

    async def is_recorded(self, key: str) -> bool:
        """Whether this job is stored in full, so that it needs no more requests."""
        job = await self.repo.read(lambda store: store.jobs.get(key))
        return job is not None and job.complete and not job.silent


def job_of(result: Result, key: str, name: str | None = None) -> Job:
    """The job that a result stands for, or its job of this name."""
    name = bounded(name or result.name)
    return Job(
        key=key,
        name=name,
        identity=name.casefold(),
        series=name.casefold(),
        sha=result.sha,
        url=result.page,
        passed=result.passed,
        finished_at=result.finished_at,
        started_at=result.finished_at - result.seconds,
        seconds=result.seconds,
        sequence=result.id,
        committed_at=result.committed_at,
    )


def trigger_of(result: Result, branch: str | None = None, pull: int | None = None) -> Trigger:
    """What a result ran for, with the branch or pull request that the service names.

    The branch counts only if the result lists it, since a fork may call its branch anything.
    """
    suite = result.check.check_suite if result.check else None
    named = branch if branch in result.branches else suite.head_branch if suite else None
    return Trigger(branch=named, pull=pull, containing=result.branches)


def names_a_failed_test(*readings: Reading) -> bool:
    return any(failure.outcome == "failed" for reading in readings for failure in reading.failures)


def unread(why: str) -> Reading:
    return Reading(problem=f"the log could not be read ({why})")


def after_time_limit(reading: Reading) -> Reading:
    """The reading of a job that ran out of time. Tests that failed and finished do not account for the hang."""
    if reading.finished and names_a_failed_test(reading):
        return replace(reading, finished=False, unexplained=reading.unexplained or "The job ran out of time.")
    return reading
