"""A build and its jobs as a service lists them, in one shape. Pure."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, Literal, TypeVar

from bot.ci.build_source import BuildSource
from bot.ci.links import BuildLink

Detail = TypeVar("Detail")
JobOutcome = Literal["passed", "failed", "timed out", "soft failed", "aborted", "skipped", "running", "as reported"]
"""How a job ended. `as reported` is for a job whose service does not say, so that the result on GitHub does."""

FAILURES = ("failed", "timed out")


@dataclass(frozen=True, slots=True, kw_only=True)
class ListedJob(Generic[Detail]):
    """One attempt of a job, as its service lists it."""

    id: str
    """An id that no other attempt on this commit has."""
    name: str
    """A name that all attempts of the job share, and no other job of the build has."""
    outcome: JobOutcome
    url: str
    detail: Detail
    linked_as: tuple[str, ...] = ()
    """The ids by which a link may name it, in lower case."""
    identity: str = ""
    """The job's name with its matrix, where `name` hides which matrix the job is of."""
    started_at: float | None = None
    finished_at: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ListedBuild(Generic[Detail]):
    link: BuildLink
    url: str
    """A link to all that a re-run starts, the same whichever result led here."""
    source: BuildSource
    jobs: Sequence[ListedJob[Detail]]
    """All attempts of all jobs, each job's in their order."""
    branch: str | None = None
    pull: int | None = None
    is_merged: bool = False
    """Whether the build tested a pull request merged with its base. The job may also have tested the bare commit."""
    merged_with: str | None = None
    """The base's commit that it was merged with, or else the merge itself. Runs that differ in it tested other code."""
    is_running: bool = False
    has_failed: bool = False
    started_at: float | None = None

    def is_only_failure(self, job: ListedJob[Detail]) -> bool:
        """Whether no other job of the build failed, so that all failures in the build's report are this job's."""
        return not any(
            other_job.id != job.id and other_job.outcome in (*FAILURES, "soft failed") for other_job in self.jobs
        )


def latest_attempts(attempts: Sequence[ListedJob[Detail]]) -> list[ListedJob[Detail]]:
    return list({job.name: job for job in attempts if job.outcome != "skipped"}.values())


def to_run_again(latest: Sequence[ListedJob[Detail]]) -> list[ListedJob[Detail]]:
    failed = [job for job in latest if job.outcome in (*FAILURES, "as reported")]
    return failed or [job for job in latest if job.outcome == "aborted"]


def seconds_of(moment: str | None) -> float | None:
    """Parse a service's ISO time into seconds since 1970. None for a time without a zone, Azure's way to say never."""
    with contextlib.suppress(ValueError):
        if (parsed := datetime.fromisoformat(moment or "")).tzinfo and parsed.year > 2000:
            return parsed.timestamp()
    return None


def pull_in(branch: str | None) -> int | None:
    # pull/5, pull/5/head or refs/pull/5/merge
    found = re.fullmatch(r"(?:refs/)?pull/([0-9]{1,10})(?:/head|/merge)?", branch or "")
    return int(found[1]) if found else None
