"""The table of verbs: what a verb's function is given, and who may call it."""

import enum
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal

from bot.commands.grammar import Command
from bot.ingest.pulls import known_pull
from bot.messages import replies
from bot.model.issues import Correction
from bot.model.pulls import Pull
from bot.policy.claims import TRIAGE_ROLES
from bot.policy.quarantine import Quarantine
from bot.queue.context import RepoContext
from bot.queue.tasks import RunCommands
from bot.runtime.errors import Refused

Arguments = tuple[str, ...]
Place = Literal["an issue", "a pull request"]

COMMANDS_PER_TEXT = 10


class CommandError(Exception):
    """The command was not carried out, and the message tells its author why."""


@dataclass
class Invocation:
    """The commands of one text while they run, and what is gathered for the one reply."""

    repo: RepoContext
    text: RunCommands
    replies: list[str] = field(default_factory=list)
    quarantine: Quarantine | None = None
    corrections: list[Correction] = field(default_factory=list)
    is_repeat: bool = False
    """The commands have their 👍 from a run of the workflow whose state was lost."""
    _role: str | None = None

    async def may_triage(self) -> bool:
        if self.repo.config.commands.lists_as_bot(self.text.user):
            return False  # An agent can be talked into writing anything.
        if self._role is None:
            self._role = await self.repo.api.role(self.text.user)
        return self._role in TRIAGE_ROLES

    async def pull(self) -> Pull:
        if pull := await known_pull(self.repo, self.text.thread):
            return pull
        raise CommandError(replies.nothing_failed())


class Who(enum.StrEnum):
    ANYONE = "Anyone"
    BY_LABEL = "Triage role; anyone for `labels.anyone`"
    AUTHOR = "Author or triage role"
    TRIAGE = "Triage role"


VerbFunction = Callable[[Invocation, Arguments], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Verb:
    name: str
    usage: str
    who: Who
    does: str
    function: VerbFunction
    place: Place | None
    needs_index: bool
    lasting: bool
    """The verb's effect on an issue lives only in the database, so it is read back from GitHub if that is lost."""


VERBS: dict[str, Verb] = {}


def verb(
    name: str, arguments: str, who: Who, *, on: Place | None = None, needs_index: bool = False, lasting: bool = False
) -> Callable[[VerbFunction], VerbFunction]:
    """Register a function as a verb.

    The first line of its docstring is what `help` says of it. `grammar.SHAPES` has to list it too.
    """

    def register(function: VerbFunction) -> VerbFunction:
        VERBS[name] = Verb(
            name=name,
            usage=f"{name} {arguments}".strip(),
            who=who,
            does=(function.__doc__ or "").partition("\n")[0],
            function=function,
            place=on,
            needs_index=needs_index or lasting,
            lasting=lasting,
        )
        return function

    return register


async def carry_out(call: Invocation, command: Command) -> bool:
    """Check the rights for one command, and run it. Returns whether it succeeded. If not, the replies say why."""
    verb, text = VERBS[command.verb], call.text
    try:
        if verb.place and (verb.place == "a pull request") != text.on_pull:
            raise CommandError(replies.wrong_place(verb.name, verb.place))
        is_its_author = verb.who is Who.AUTHOR and text.user == text.thread_author
        is_entitled = is_its_author or verb.who in (Who.ANYONE, Who.BY_LABEL)
        if not is_entitled and not await call.may_triage():
            raise CommandError(replies.not_allowed(verb.name, verb.who is Who.AUTHOR))
        if command.malformed:
            raise CommandError(replies.usage(call.repo.handle, verb.usage))
        await verb.function(call, command.args)
    except CommandError as error:
        call.replies.append(str(error))
    except Refused as refusal:
        if refusal.lacks_permission and call.repo.services.own_workflow:
            raise  # the command is kept until the workflow has the permission
        call.replies.append(replies.refused(verb.name, refusal.message))
    else:
        return True
    return False


def listed_verbs() -> list[Verb]:
    """The verbs for `help`. Those that most people may use come first."""
    return sorted(VERBS.values(), key=lambda listed: list(Who).index(listed.who))


@verb("help", "", Who.ANYONE)
async def show_help(call: Invocation, arguments: Arguments) -> None:
    """List these commands."""
    call.replies.append(replies.help_table(listed_verbs(), call.repo.handle))
