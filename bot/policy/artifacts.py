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
    if created_at is not None and job.started_at is not None and created_at < job.started_at:
        return False
    words = _words(name) - _COMMON_WORDS
    own = len(words & _words(job.name))
    if any(len(words & _words(other.name)) > own for other in others):
        return False
    rivals = [other for other in others if len(words & _words(other.name)) == own]
    if created_at is not None and job.was_running(created_at):
        rivals = [other for other in rivals if other.was_running(created_at)]
    # Only reports with failures matter, and those come from jobs that did not pass.
    return all(other.passed for other in rivals)


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+|\d+(?:\.\d+)*", name.casefold()))
