"""From what a log says to the occurrences that are recorded."""

from dataclasses import replace

from bot.facts import Job, Occurrence, digest, subject_of
from bot.failures import Cause, Failure, Reading
from bot.failures.errors import error_kind


def occurrences_of(job: Job, reading: Reading) -> list[Occurrence]:
    """An error that many tests share stands in for them."""
    cause = None if job.passed else reading.cause
    victims = set(cause.victims) if cause else set()
    failures = [failure for failure in reading.failures if failure.test not in victims]
    blank = Occurrence(job=job.key, id="", subject="", at=job.finished_at)

    def described(found: Failure | Cause, name: str) -> Occurrence:
        return replace(blank, id=digest(name), subject=subject_of(found), kind=error_kind(found.error))

    tests = [replace(described(failure, f"{failure.family} {failure.test}"), failure=failure) for failure in failures]
    return [replace(described(cause, ""), cause=cause), *tests] if cause else tests
