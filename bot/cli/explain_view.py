"""`samehere explain` for people. Everything from a log or an issue goes in as `Text`, never as markup."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from bot.cli.terminal import plain
from bot.failures import Cause, Failure, Reading

if TYPE_CHECKING:
    from bot.matching import Match

VICTIMS_SHOWN = 3
ERROR_LINES_SHOWN = 4


def show(name: str, reading: Reading, matches: "Mapping[Failure | Cause, Match | None]") -> None:
    """Print one file's failures. `matches` is empty when there were no issues to match against."""
    console = Console(highlight=False)
    heading = plain("standard input" if name == "-" else name, "bold") + plain(f"  {_summary(reading)}", "dim")
    console.print(heading, soft_wrap=True)
    if reading.problem:
        console.print(Padding(plain(reading.problem, "yellow"), (0, 2), expand=False))
    elif reading.unexplained:
        console.print(Padding(plain(f"Not explained: {reading.unexplained}", "yellow"), (0, 2), expand=False))
    cause = reading.cause
    victims = set(cause.victims if cause else ())
    subjects: list[Failure | Cause] = [cause] if cause else []
    subjects += [reported for reported in reading.failures if reported.test not in victims]
    for subject in subjects:
        console.print()
        console.print(_headline(subject), soft_wrap=True)
        for line in _details(subject):
            console.print(Padding(line, (0, 0, 0, 4), expand=False))
        if isinstance(subject, Failure) and subject.selection:
            # Not wrapped, so that it can be copied.
            console.print(plain(f"    $ {subject.selection}", "dim"), soft_wrap=True)
        if subject in matches:
            console.print(Padding(_verdict(matches[subject]), (0, 0, 0, 4), expand=False))
    console.print()


def _summary(reading: Reading) -> str:
    outcomes = [failure.outcome for failure in reading.failures]
    counts = [f"{outcomes.count(outcome)} {outcome}" for outcome in ("failed", "flaky") if outcome in outcomes]
    if counts:
        return ", ".join(counts)
    if reading.cause:
        return "no test failed"
    return "not read" if reading.problem else "no failure found"


def _headline(subject: Failure | Cause) -> Text:
    if isinstance(subject, Cause):
        what = f"One error behind {len(subject.victims)} tests" if subject.victims else "Failed outside any test"
        line = plain("  ✗ ", "red") + plain(what, "bold")
    elif subject.outcome == "flaky":
        line = plain("  ~ ", "yellow") + plain(subject.test, "bold") + plain("  passed on a retry", "yellow")
    else:
        line = plain("  ✗ ", "red") + plain(subject.test, "bold")
    return line + plain(f"  line {subject.line}", "dim") if subject.line else line


def _details(subject: Failure | Cause) -> list[Text]:
    lines = [plain(line, "red") for line in subject.error.splitlines()[:ERROR_LINES_SHOWN]]
    if isinstance(subject, Cause):
        lines += [plain(victim, "dim") for victim in subject.victims[:VICTIMS_SHOWN]]
        if (more := len(subject.victims) - VICTIMS_SHOWN) > 0:
            lines.append(plain(f"and {more} more", "dim"))
    return lines


def _verdict(match: "Match | None") -> Text:
    if match is None:
        return plain("No issue matches.", "yellow")
    return plain(f"Same as #{match.issue}", "bold green") + plain(f": {match.reason}")
