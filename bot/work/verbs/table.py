"""The table of verbs, what a handler is given, and who may call it."""

import enum
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from bot.commands.grammar import Command, Shape
from bot.errors import Refused
from bot.facts import Correction, Pull
from bot.messages import replies
from bot.policy.quarantine import Quarantine
from bot.work.origins import known_pull
from bot.work.repository import Repository

Arguments = tuple[str, ...]
Place = Literal["an issue", "a pull request"]

COMMANDS_PER_TEXT = 10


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

    async def pull(self) -> Pull:
        if pull := await known_pull(self.repo, self.order.thread):
            return pull
        raise Mistake(replies.nothing_failed())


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
    place: Place | None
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
    on: Place | None = None,
    needs_index: bool = False,
    lasting: bool = False,
) -> Callable[[Handler], Handler]:
    """The first line of the handler's docstring is what `help` says of it."""

    def register(handler: Handler) -> Handler:
        VERBS[name] = Verb(
            name=name,
            usage=f"{name} {arguments}".strip(),
            shape=shape,
            who=who,
            does=(handler.__doc__ or "").partition("\n")[0],
            handler=handler,
            place=on,
            needs_index=needs_index or lasting,
            lasting=lasting,
        )
        return handler

    return register


async def carry_out(request: Request, command: Command) -> bool:
    """Returns whether it succeeded. If not, the request's replies say why."""
    verb, order = VERBS[command.verb], request.order
    try:
        if verb.place and (verb.place == "a pull request") != order.on_pull:
            raise Mistake(replies.wrong_place(verb.name, verb.place))
        is_its_author = verb.who is Who.AUTHOR and order.user == order.thread_author
        is_entitled = is_its_author or verb.who in (Who.ANYONE, Who.BY_LABEL)
        if not is_entitled and not await request.may_triage():
            raise Mistake(replies.not_allowed(verb.name, verb.who is Who.AUTHOR))
        if command.malformed:
            raise Mistake(replies.usage(request.repo.handle, verb.usage))
        await verb.handler(request, command.args)
    except Mistake as mistake:
        request.replies.append(str(mistake))
    except Refused as refusal:
        request.replies.append(replies.refused(verb.name, refusal.message))
    else:
        return True
    return False


def shapes() -> dict[str, Shape]:
    return {name: each.shape for name, each in VERBS.items()}


def listed_verbs() -> list[Verb]:
    """Those that most people may use come first."""
    return sorted(VERBS.values(), key=lambda each: list(Who).index(each.who))


@verb("help", "", Shape.NONE, Who.ANYONE)
async def show_help(request: Request, arguments: Arguments) -> None:
    """List these commands."""
    request.replies.append(replies.help_table(listed_verbs(), request.repo.handle))
