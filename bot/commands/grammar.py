"""Finds `@bot VERB ARGUMENTS` in what a person wrote. It is pure, and all of `bot` may use it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from bot.commands import arguments
from bot.commands.prose import Prose

MAX_ARGUMENTS_LENGTH = 2000


class Shape(Enum):
    """What follows a verb."""

    NONE = auto()
    ANY = auto()  # help me out
    OPTIONAL_END = auto()  # quarantine, quarantine for 7 days, quarantine until 2027-03-01
    LIST = auto()  # add [A, B]
    OPTIONAL_LIST = auto()  # run ci, run ci [a, b]
    ISSUE = auto()  # same as #12, or an issue's URL; a test's name may follow
    TEXT = auto()  # watch "TEXT"
    OPTIONAL_NAME = auto()  # flaky, flaky test_x


SHAPES: Mapping[str, Shape] = {
    **dict.fromkeys(("add", "remove", "update", "replace"), Shape.LIST),
    **dict.fromkeys(("same as", "not"), Shape.ISSUE),
    **dict.fromkeys(("watch", "unwatch"), Shape.TEXT),
    **dict.fromkeys(("rerun", "mute", "unmute", "unquarantine"), Shape.NONE),
    "help": Shape.ANY,
    "quarantine": Shape.OPTIONAL_END,
    "flaky": Shape.OPTIONAL_NAME,
    "run ci": Shape.OPTIONAL_LIST,
}


@dataclass(frozen=True)
class Command:
    verb: str
    args: tuple[str, ...]
    malformed: bool = False


_READERS: Mapping[Shape, Callable[[str], arguments.Arguments | None]] = {
    Shape.NONE: arguments.nothing,
    Shape.ANY: arguments.anything,
    Shape.OPTIONAL_END: arguments.optional_end,
    Shape.LIST: arguments.required_list,
    Shape.OPTIONAL_LIST: arguments.optional_list,
    Shape.ISSUE: arguments.issue,
    Shape.TEXT: arguments.quoted_text,
    Shape.OPTIONAL_NAME: arguments.optional_name,
}

# "@bot quarantine is broken" talks about a command, and gives none.
_TALK_ABOUT_THE_VERB = re.compile(r" +(?:is|was|are|were|has|does|did|would|seems)(?:n['’]t)?\s", re.IGNORECASE)
_ARGUMENTS_OR_END = re.compile(r"""[^\S\n]*+(?:[\["“.!\n]|$|for \d|until \d)""")


def find_commands(text: str, handles: Iterable[str]) -> list[Command]:
    """The commands in `text`, in order. A command's `verb` is spelt as in `SHAPES`."""
    return [command for command, _ in _as_typed(text, handles)]


def without_commands(text: str, handles: Iterable[str]) -> str:
    """The text without its commands. A test or an error that a command names is nothing that the text reports."""
    for _, typed in _as_typed(text, handles):
        lines = r"\s+".join(re.escape(line.strip()) for line in typed.split("\n"))
        text = re.sub(lines, "", text, count=1)
    return text


def _as_typed(text: str, handles: Iterable[str]) -> Iterator[tuple[Command, str]]:
    names = [re.escape(handle.removeprefix("@").removesuffix("[bot]")) for handle in handles]
    mention = rf"@(?:{'|'.join(names)})"
    if "@" not in text or not names or not re.search(mention, text, re.IGNORECASE):
        return
    longest_first = sorted(SHAPES, key=len, reverse=True)
    opening = _opening(mention, longest_first)
    prose = Prose(text)
    for block, position in prose:
        found = opening.match(block, position)
        if not found or _TALK_ABOUT_THE_VERB.match(block, found.end()):
            continue
        if found["unknown"]:
            if meant := _verb_meant(found["unknown"].lower(), _text_after(found)):
                yield Command(meant, (), malformed=True), found[0]
            continue
        verb = next(verb for verb, typed in zip(longest_first, found.groups(), strict=False) if typed)
        read = _READERS[SHAPES[verb]](_text_after(found))
        if read is None:
            continue
        malformed = read.malformed or read.length >= MAX_ARGUMENTS_LENGTH
        yield Command(verb, () if malformed else read.values, malformed), block[position : found.end() + read.length]
        prose.skip_to(found.end() + read.length)


def _verb_meant(word: str, rest: str) -> str | None:
    """The verb that this word misses by one letter, if arguments or nothing follow it. `@bot removed it` is prose."""
    if not _ARGUMENTS_OR_END.match(rest):
        return None
    verbs = (verb for verb in SHAPES if SHAPES[verb] is not Shape.ISSUE and word not in (f"{verb}d", f"{verb}s"))
    return next((verb for verb in verbs if _differ_by_one_letter(word, verb)), None)


def _differ_by_one_letter(word: str, verb: str) -> bool:
    """Whether one letter is missing, extra or wrong, or two neighbours are swapped."""
    start = max(length for length in range(len(word) + 1) if verb.startswith(word[:length]))
    one, other = word[start:], verb[start:]
    return one[1:] in (other, other[1:]) or one == other[1:] or one[1::-1] + one[2:] == other


def added_commands(before: str, after: str, handles: Iterable[str]) -> list[Command]:
    """The commands that an edit added. Moving or re-typing one adds nothing."""
    handles = tuple(handles)

    def gist(command: Command) -> str:
        return repr(command) if SHAPES[command.verb] is Shape.TEXT else repr(command).casefold()

    old = Counter(map(gist, find_commands(before, handles)))
    added = []
    for command in find_commands(after, handles):
        old[gist(command)] -= 1
        if old[gist(command)] < 0:
            added.append(command)
    return added


def _opening(mention: str, verbs: list[str]) -> re.Pattern[str]:
    """A pattern for a mention and a verb, with one group for each verb, and a last one for any other word."""
    choices = "|".join("({})".format(r"[^\S\n]+".join(map(re.escape, verb.split()))) for verb in verbs)
    return re.compile(
        rf"""
        (?<![^\W_]) (?<![/@=+"“'‘~-]) (?<!\w[._])  # not part of an address, nor cited or struck out
        (?: (?<![^\n]) {mention} [^\S\n]*+ \n       # alone on its line
          | {mention} (?:\\?\[bot\\?\])? (?:\]\([^\s()]*+\))? [*_]*+ (?:[:,]|[^\S\n])
        )
        [^\S\n]*+ (?:(?:please|pls),?[^\S\n]++)? [*_]*+
        (?:{choices}|(?P<unknown>[a-z]{{2,20}})) (?!_*+[^\W_]|['’/-]\w)
        """,
        re.VERBOSE | re.IGNORECASE,
    )


def _text_after(opening: re.Match[str]) -> str:
    """The text in which the arguments stand. If emphasis opens just before the mention, they end where it closes."""
    block, start = opening.string, opening.start()
    text = block[opening.end() : opening.end() + MAX_ARGUMENTS_LENGTH]
    emphasis = re.search(r"[*_]+$", block[max(0, start - 3) : start])
    if emphasis and emphasis[0] not in opening[0]:
        return re.split(rf"{re.escape(emphasis[0])}(?![\w*\"`\]])", text, maxsplit=1)[0]
    return text
