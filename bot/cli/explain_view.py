"""`samehere explain` for people. Everything from a log or an issue goes in as `Text`, never as markup."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from bot.failures import Cause, Failure, Reading

if TYPE_CHECKING:
    from bot.matching import Match

VICTIMS_SHOWN = 3
ERROR_LINES_SHOWN = 4

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def show(name: str, reading: Reading, matches: "Mapping[Failure | Cause, Match | None]") -> None:
    """`matches` is empty when there were no issues to match against."""
    console = Console(highlight=False)
    heading = _text("standard input" if name == "-" else name, "bold") + _text(f"  {_summary(reading)}", "dim")
    console.print(heading, soft_wrap=True)
    if reading.problem:
        console.print(Padding(_text(reading.problem, "yellow"), (0, 2), expand=False))
    cause = reading.cause
    victims = set(cause.victims if cause else ())
    subjects: list[Failure | Cause] = [cause] if cause else []
    subjects += [one for one in reading.failures if one.test not in victims or (cause and _apart(one, cause, matches))]
    for subject in subjects:
        console.print()
        console.print(_headline(subject), soft_wrap=True)
        for line in _details(subject):
            console.print(Padding(line, (0, 0, 0, 4), expand=False))
        if isinstance(subject, Failure) and subject.rerun:
            # Not wrapped, so that it can be copied.
            console.print(_text(f"    $ {subject.rerun}", "dim"), soft_wrap=True)
        if subject in matches:
            console.print(Padding(_verdict(matches[subject]), (0, 0, 0, 4), expand=False))
    console.print()


def _apart(victim: Failure, cause: Cause, matches: "Mapping[Failure | Cause, Match | None]") -> bool:
    """A victim with an issue of its own is shown by itself."""
    return matches.get(victim) not in (None, matches.get(cause))


def _summary(reading: Reading) -> str:
    outcomes = [failure.outcome for failure in reading.failures]
    counts = [f"{outcomes.count(outcome)} {outcome}" for outcome in ("failed", "flaky") if outcome in outcomes]
    if counts:
        return ", ".join(counts)
    return "no test failed" if reading.cause else "not read" if reading.problem else "no failure found"


def _headline(subject: Failure | Cause) -> Text:
    if isinstance(subject, Cause):
        what = f"One error behind {len(subject.victims)} tests" if subject.victims else "Failed outside any test"
        line = _text("  ✗ ", "red") + _text(what, "bold")
    elif subject.outcome == "flaky":
        line = _text("  ~ ", "yellow") + _text(subject.test, "bold") + _text("  passed on a retry", "yellow")
    else:
        line = _text("  ✗ ", "red") + _text(subject.test, "bold")
    return line + _text(f"  line {subject.line}", "dim") if subject.line else line


def _details(subject: Failure | Cause) -> list[Text]:
    lines = [_text(line, "red") for line in subject.error.splitlines()[:ERROR_LINES_SHOWN]]
    if isinstance(subject, Cause):
        lines += [_text(victim, "dim") for victim in subject.victims[:VICTIMS_SHOWN]]
        if (more := len(subject.victims) - VICTIMS_SHOWN) > 0:
            lines.append(_text(f"and {more} more", "dim"))
    return lines


def _verdict(match: "Match | None") -> Text:
    if match is None:
        return _text("No issue matches.", "yellow")
    return _text(f"Same as #{match.issue}", "bold green") + _text(f": {match.reason}")


def _text(words: str, style: str = "") -> Text:
    return Text.assemble((_UNPRINTABLE.sub("�", words), style))
