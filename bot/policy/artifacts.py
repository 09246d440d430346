"""Which job uploaded an artifact. GitHub only says which run did, and a wrong guess blames a job for a sibling."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_COMMON_WORDS = {"test", "tests", "result", "results", "report", "reports", "junit", "xml", "latest", "logs"}


@dataclass(frozen=True, slots=True)
class Sibling:
    name: str
    passed: bool
    started_at: float | None = None
    completed_at: float | None = None

    def was_running(self, at: float) -> bool:
        return self.started_at is not None and self.started_at <= at <= (self.completed_at or at)


def uploads_in(log_tail: bytes) -> set[int]:
    """The artifact ids that `actions/upload-artifact` printed."""
    return {int(id) for id in re.findall(rb"Artifact ID:? (?:is )?(\d{1,19})", log_tail)}


def is_upload_of(job: Sibling, others: Sequence[Sibling], name: str, created_at: float | None) -> bool:
    """Whether this job uploaded the artifact, judged by the names and the times of the run's jobs."""
    if created_at is not None and job.started_at is not None and created_at < job.started_at:
        return False
    own = _likeness(name, job)
    if any(_likeness(name, other)[0] > own[0] for other in others):
        return False
    rivals = [other for other in others if _likeness(name, other) >= own]
    if created_at is not None and job.was_running(created_at):
        rivals = [other for other in rivals if other.was_running(created_at)]
    # Among equals, a report with failures comes from the job that did not pass.
    return all(other.passed and _likeness(name, other) == own for other in rivals)


def _likeness(name: str, job: Sibling) -> tuple[int, bool]:
    """How well an artifact's name fits a job's.

    Common words only break a tie: `test-results` is the job `test`'s rather than `lint`'s.
    """
    shared = _words(name) & _words(job.name)
    return len(shared - _COMMON_WORDS), not shared.isdisjoint(("test", "tests"))


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+|\d+(?:\.\d+)*", name.casefold()))
