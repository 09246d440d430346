"""The table of verbs, and what a handler is given."""

import enum
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from bot.commands.grammar import Command, Shape
from bot.facts import Correction
from bot.messages import replies
from bot.policy.quarantine import Quarantine
from bot.work.repository import Repository

Arguments = tuple[str, ...]


class Order(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """The commands of one text, or of one edit to it."""

    key: str
    thread: int
    thread_author: str
    on_pull: bool
    comment: int | None
    user: str
    at: float
    commands: tuple[Command, ...]
    edited: bool = False
    by_label: bool = False
    """Nobody typed it: it stands for a label that someone set by hand."""


def by_label(issue: int, author: str, user: str, at: float) -> Order:
    """However the quarantine label arrives, the bot has to list what it covers."""
    commands = (Command("quarantine", ()),)
    key = f"label {issue} {at:.0f}"
    return Order(
        key=key,
        thread=issue,
        thread_author=author,
        on_pull=False,
        comment=None,
        user=user,
        at=at,
        commands=commands,
        by_label=True,
    )


class Mistake(Exception):
    """The command was not carried out, and the message tells its author why."""


@dataclass
class Request:
    repo: Repository
    order: Order
    replies: list[str] = field(default_factory=list)
    quarantine: Quarantine | None = None
    corrections: list[Correction] = field(default_factory=list)
    """For the reply's marker."""
    _role: str | None = None

    async def may_triage(self) -> bool:
        if self._role is None:
            self._role = await self.repo.api.role(self.order.user)
        return self._role in ("triage", "write", "maintain", "admin")


class Who(enum.StrEnum):
    ANYONE = "Anyone"
    BY_LABEL = "Anyone for `labels.anyone`, else triage"
    AUTHOR = "Its author, triage"
    TRIAGE = "Triage"


Handler = Callable[[Request, Arguments], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Verb:
    name: str
    usage: str
    shape: Shape
    who: Who
    does: str
    handler: Handler
    place: Literal["an issue", "a pull request"] | None
    needs_index: bool
    lasting: bool
    """On an issue its effect lives only in the database, so it is read back from GitHub if that is lost."""


VERBS: dict[str, Verb] = {}


def verb(
    name: str,
    arguments: str,
    shape: Shape,
    who: Who,
    *,
    on: Literal["an issue", "a pull request"] | None = None,
    needs_index: bool = False,
    lasting: bool = False,
) -> Callable[[Handler], Handler]:
    """The first line of the handler's docstring is what `help` says of it."""

    def register(handler: Handler) -> Handler:
        does = (handler.__doc__ or "").partition("\n")[0]
        VERBS[name] = Verb(
            name, f"{name} {arguments}".strip(), shape, who, does, handler, on, needs_index or lasting, lasting
        )
        return handler

    return register


def shapes() -> dict[str, Shape]:
    return {name: each.shape for name, each in VERBS.items()}


def listed_verbs() -> list[Verb]:
    """Those that most people may use come first."""
    return sorted(VERBS.values(), key=lambda each: list(Who).index(each.who))


@verb("help", "", Shape.NONE, Who.ANYONE)
async def show_help(request: Request, arguments: Arguments) -> None:
    """List these commands."""
    request.replies.append(replies.help_table(listed_verbs(), request.repo.handle))
