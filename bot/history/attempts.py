"""How job attempts relate: which is a re-run of which, and which jobs belong to one matrix."""

import re
from collections.abc import Collection, Iterable
from typing import TypeVar

from bot.model.jobs import Attempt

A = TypeVar("A", bound=Attempt)

# The 2 in "test (linux, 2)" or "test (shard 2/4)", but not the version in "test (3.12)".
_WHOLE_NUMBER = re.compile(r"(?<![\w.-])\d+(?![\w.])")


def is_same_attempt(one: Attempt, other: Attempt) -> bool:
    """Whether two jobs ran in the same attempt of one run. A matrix can give two such jobs the same name."""
    same_number = one.attempt == other.attempt or 0 in (one.attempt, other.attempt)
    return one.run is not None and one.run == other.run and same_number


def later_attempts(job: Attempt, on_commit: Iterable[A]) -> list[A]:
    """The attempts that ran the same job again on the same commit."""
    return [
        other
        for other in on_commit
        if (other.sha, other.series) == (job.sha, job.series)
        and other.ended > job.ended
        and not is_same_attempt(job, other)
    ]


def same_matrix(failed_in: Collection[str], identities: Iterable[str]) -> set[str]:
    """The jobs that run a test which has failed in `failed_in`, as far as their names tell.

    They are the jobs of the same matrix. A whole number that all of the test's failures share may name a shard, and so
    has to be the same.
    """
    matrices = {matrix_of(identity) for identity in failed_in}
    shards = {_numbers(identity) for identity in failed_in}
    return set(failed_in) | {
        identity
        for identity in identities
        if matrix_of(identity) in matrices and (len(shards) > 1 or _numbers(identity) in shards)
    }


def matrix_of(identity: str) -> str:
    return identity.partition(" (")[0]


def _numbers(identity: str) -> tuple[str, ...]:
    return tuple(_WHOLE_NUMBER.findall(identity.partition(" (")[2]))
