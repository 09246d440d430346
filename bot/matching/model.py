"""What the matcher is given, and what it answers. Profiles are stored as JSON, so they hold plain data only."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Remark:
    """A person's comment on an issue."""

    body: str
    author: str = ""
    trusted: bool = True
    """Its author belongs to the project. A stranger's remark may name a test, but teaches the issue no error."""


@dataclass(frozen=True, slots=True)
class Thread:
    title: str
    body: str = ""
    author: str = ""
    labels: tuple[str, ...] = ()
    remarks: tuple[Remark, ...] = ()


@dataclass(frozen=True, slots=True)
class RecordedError:
    error: str
    author: str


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
    """From a trusted remark such as "Duplicate of #12"."""


@dataclass(frozen=True, slots=True)
class Candidate:
    number: int
    is_open: bool
    profile: Profile


@dataclass(frozen=True, slots=True)
class Match:
    issue: int
    basis: Literal["test", "group", "error"]
    """`test`: the thread names this test. `group`: it is about its class or file. `error`: by the error alone."""
    reason: str
    """Markdown that a person can check, such as "the title names `test_x`". Foreign text is in code spans."""
    authors: tuple[str, ...] = ()
    """Everyone whose text on this thread claims the failure."""
