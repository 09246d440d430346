"""What reading a log or a report yields. Every text in it is redacted, printable and of bounded length."""

from dataclasses import dataclass
from typing import Literal

Outcome = Literal["failed", "flaky"]


@dataclass(frozen=True, slots=True)
class Failure:
    """One test that failed, or that failed and then passed on the runner's own retry."""

    test: str
    """The id as the runner prints it."""
    name: str
    """The id's last part without parameters."""
    family: str
    """The test without parameters and subtests, in one spelling for its log and its report.
    Failures of one family share an issue."""
    runner: str
    outcome: Outcome = "failed"
    error: str = ""
    """The message that a person would quote, usually one line."""
    excerpt: str = ""
    file: str | None = None
    line: int | None = None
    """The line in the log, from 1."""
    step_line: int | None = None
    """The same line counted from the start of its GitHub Actions step."""
    seed: str | None = None
    rerun: str | None = None
    """A shell-quoted, one-line command that runs this test again, with its seed."""


@dataclass(frozen=True, slots=True)
class Cause:
    """Why a job failed outside any test, or the one error behind many failures."""

    error: str
    excerpt: str = ""
    line: int | None = None
    step_line: int | None = None
    victims: tuple[str, ...] = ()
    """The ids of the failures that share this error; empty when the job failed outside any test."""


@dataclass(frozen=True, slots=True)
class Reading:
    failures: tuple[Failure, ...] = ()
    cause: Cause | None = None
    finished: bool = False
    """Every runner reached its own summary, nothing crashed, and `failures` accounts for all that it counted."""
    problem: str | None = None
    """Why the input could not be read, or not wholly."""
