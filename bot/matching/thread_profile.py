"""What the matcher is given, and what it answers. Profiles are stored as JSON, so they hold plain data only."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Remark:
    """A person's comment on an issue."""

    body: str
    author: str = ""
    trusted: bool = True
    """Whether the author belongs to the project. A stranger's remark may name a test, but adds no error."""


@dataclass(frozen=True, slots=True)
class Thread:
    title: str
    body: str = ""
    author: str = ""
    labels: tuple[str, ...] = ()
    remarks: tuple[Remark, ...] = ()


@dataclass(frozen=True, slots=True)
class RecordedError:
    """An error that a thread quotes."""

    error: str
    author: str
    script: str = ""
    """The script or program that failed with it, if it is that of a test with many checks."""
    line: str = ""
    """A digest of the script's failing line, if the log showed that."""


Kind = Literal[
    "family", "signature", "id", "name", "script", "description", "group", "prefix", "line", "error", "command"
]
BY_ERROR: tuple[Kind, ...] = ("signature", "error", "command")
Basis = Literal["test", "group", "error"]
Place = Literal["title", "body", "comment"]
Role = Literal["subject", "listed", "shown"]


@dataclass(frozen=True, slots=True)
class Claim:
    """A test or an error that a thread names."""

    kind: Kind
    """What `text` is, and so what it fits:

    - `name`, `description`, `id`: a test's identifier, the end of its sentence, or its whole id;
    - `script`: a name that fits only a test that is a whole script or program;
    - `group`, `prefix`, `line`: the tests of a class or file, with names that start so, or on that line of a file;
    - `error`, `command`: the words of an error, or of a command that hit trouble with the machine or the network;
    - `family`, `signature`: the test or the error for which the bot opened the issue.
    """
    text: str
    owners: tuple[str, ...] = ()
    """The folders, modules and classes written before a name, outermost first."""
    detail: str = ""
    """A name's parameters or subtest, a family's scope, or a line's number."""
    tags: tuple[str, ...] = ()
    """The part of the project that the title sets a bare name in, as in "[scala] test_sum"."""
    certain: bool = True
    """False for text that may be a test's name or just as well something else."""
    place: Place = "body"
    authors: tuple[str, ...] = ()
    trusted: bool = True
    """False if only strangers' remarks make this claim."""
    twins_only: bool = False
    """Finds the bot's issue when a person reports the same test or it has moved, but matches no failure."""
    role: Role = "listed"
    """The thread is about this, lists it among others, or merely shows it in a log."""

    @property
    def names_a_test(self) -> bool:
        return self.certain and self.kind in ("name", "description", "prefix")


def tests_in(claims: Iterable[Claim]) -> set[str]:
    return {claim.text for claim in claims if claim.trusted and claim.names_a_test}


@dataclass(frozen=True, slots=True)
class Profile:
    """All that matching needs to know of one thread."""

    keys: tuple[str, ...] = ()
    """Index keys: the thread can match a failure only if `lookup_keys` of that failure holds one of them."""
    errors: tuple[RecordedError, ...] = ()
    """The errors quoted in the opening post and in trusted remarks."""
    called_flaky_by: tuple[str, ...] = ()
    """The authors whose words say that the failure comes and goes."""
    duplicate_of: int | None = None
    """The issue that a trusted remark such as "Duplicate of #12" names."""
    claims: tuple[Claim, ...] = ()
    platforms: tuple[str, ...] = ()
    """The systems, processors and browsers that the title names."""
    titled_error: tuple[str, ...] = ()
    """The words of the error, or of the line of code, that the title quotes."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """An issue that may match."""

    number: int
    is_open: bool
    profile: Profile
    days_closed: float = math.inf
    """How long before the failure it was closed. An unknown time counts as long ago."""


@dataclass(frozen=True, slots=True)
class Match:
    issue: int
    basis: Basis
    """`test`: the thread names this test. `group`: it is about its class or file. `error`: by the error alone."""
    reason: str
    """Markdown that a person can check, such as "the title names `test_x`". Foreign text is in code spans."""
    authors: tuple[str, ...] = ()
    """Everyone whose text on this thread claims the failure."""
