"""What reading a log or a report yields. Every text in it is redacted, printable and of bounded length."""

from dataclasses import dataclass, field
from typing import Literal

from bot.failures.roster import Roster
from bot.failures.selection import Selection

Outcome = Literal["failed", "flaky"]


@dataclass(frozen=True, slots=True)
class TestId:
    """A test's identity. Matching, verdicts, markers, the dashboard and the gate all go by it."""

    __test__ = False  # pytest would take it for a class of tests

    family: str
    scope: str = ""

    def __str__(self) -> str:
        return f"{self.scope} › {self.family}" if self.scope else self.family


@dataclass(frozen=True, slots=True)
class Failure:
    """One test that failed, or that failed and then passed on the runner's own retry."""

    test: str
    """The id as the runner prints it."""
    name: str
    """The id's last part without parameters."""
    family: str
    """The test without parameters and subtests, in one spelling for its log and its report."""
    runner: str
    outcome: Outcome = "failed"
    error: str = ""
    """The message that a person would quote, usually one line."""
    excerpt: str = ""
    file: str | None = None
    """From the repository's root, or only the end of that path: `is_file_of` finds it among a repository's files."""
    line: int | None = None
    """The line in the log, from 1."""
    step_line: int | None = None
    """The same line counted from the start of its GitHub Actions step."""
    seed: str | None = None
    selection: Selection | None = None
    """The command that runs this test again, with its seed."""
    scope: str = ""
    """The file, package, crate or binary that tells it from another test of the same family.
    Empty where the family says that already, or the output does not."""

    @property
    def id(self) -> TestId:
        return TestId(self.family, self.scope)


@dataclass(frozen=True, slots=True)
class Cause:
    """Why a job failed outside any test, or the one error behind many failures."""

    error: str
    excerpt: str = ""
    line: int | None = None
    step_line: int | None = None
    victims: tuple[str, ...] = ()
    """The ids of the failures that share this error; empty when the job failed outside any test."""
    scope: str = ""
    """The class, package or module that an error outside any test names, such as the class whose fork died."""


@dataclass(frozen=True, slots=True)
class MarkedLine:
    """A line that is marked as a failure, in a format that no runner's reader knows."""

    text: str
    excerpt: str = ""
    line: int | None = None
    step_line: int | None = None


@dataclass(frozen=True, slots=True)
class Reading:
    failures: tuple[Failure, ...] = ()
    cause: Cause | None = None
    finished: bool = False
    """Whether every runner reached its summary, nothing crashed, and `failures` has all that the runners counted."""
    problem: str | None = None
    """Why the input could not be read, or not wholly."""
    unexplained: str | None = None
    """A sign that more failed than `failures`, `cause` and `errors` account for, as the line that shows it."""
    marked: tuple[MarkedLine, ...] = ()
    """Where no failed test is named: the lines that may name one."""
    roster: Roster = field(default_factory=Roster)
    errors: tuple[Cause, ...] = ()
    """The errors outside any test that stand beside failed tests or beside `cause`, such as a dead fork."""
    passed_namesakes: tuple[TestId, ...] = ()
    """The other tests that passed or were skipped, and have the `name` of a failed one."""
    doubt: str | None = None
    """Why a run that shows nothing else amiss is not `finished`, with the cure: it may have stopped at a failure."""
    left_out_tests: bool = False
    """Whether some tests are shown not to have run: a fork died, or a module was skipped after a failure."""
