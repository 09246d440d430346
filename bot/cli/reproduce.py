"""`samehere reproduce` and `samehere verify`: make a flake fail, and show that it no longer does."""

import contextlib
import dataclasses
import json
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from bot.local.reproducing.clues import Clues

_MISTAKE = 2
_LONGEST_BUDGET = 7 * 24 * 3600
# 17      #17      https://github.com/acme/widgets/issues/17
_ISSUE = re.compile(r"(?:#|https?://[^/]+/(?P<repository>[\w.-]+/[\w.-]+)/issues/)?(?P<number>[0-9]{1,10})(?:[/#?].*)?")
_EXAMPLE = "as in: samehere reproduce 17 -- pytest"


def reproduce(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[ISSUE] -- CMD...", help="The flake's issue, and your test command.")
    ] = None,
    test: Annotated[str | None, typer.Option(metavar="ID", help="The test, as its runner prints it.")] = None,
    log: Annotated[str | None, typer.Option(metavar="FILE", help="A log in which it failed; - is stdin.")] = None,
    budget: Annotated[float, typer.Option(metavar="SECONDS", help="How long to search.")] = 300,
    as_json: Annotated[bool, typer.Option("--json", help="Print the answer as one JSON object.")] = False,
) -> None:
    """Make a flaky test fail, and name its cause."""
    began = time.monotonic()
    from bot.cli.progress import CountdownBar
    from bot.cli.terminal import one_line
    from bot.local.reproducing import running
    from bot.local.reproducing.clues import Mistake
    from bot.local.reproducing.memory import Remembered, remember

    issue = _ISSUE.fullmatch(words[0]) if words else None
    command = tuple((words or [])[1 if issue else 0 :])
    with _ending_on_mistakes():
        if not 0 < budget <= _LONGEST_BUDGET:
            raise Mistake(f"--budget takes a number of seconds above 0, and up to {_LONGEST_BUDGET:,}.")
        if not command:
            raise Mistake(f"Name the command that runs the tests, {_EXAMPLE}")
        clues = _clues(issue, test, log)
        with CountdownBar(began + budget) as bar:
            answer, finding = running.reproduce(command, clues, began + budget, bar.note)
    if finding:
        found = Remembered(str(Path.cwd()), command, answer.test, finding, int(issue["number"]) if issue else None)
        try:
            remember(_home(), found)
        except OSError as error:
            typer.echo(
                f"samehere verify will not know of this: cannot write to {_home()} ({error.strerror}).", err=True
            )
    print(json.dumps(dataclasses.asdict(answer)) if as_json else "\n".join(map(one_line, answer.lines())))
    raise typer.Exit(0 if answer.reproduced else 1)


def verify(
    test: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="The test or its issue. By default, the last one reproduced.")
    ] = None,
) -> None:
    """Repeat what made a flaky test fail, often enough to show that it no longer does."""
    from bot.cli.progress import ProgressBar
    from bot.cli.terminal import one_line
    from bot.local.reproducing import running
    from bot.local.reproducing.answers import verdict_of
    from bot.local.reproducing.memory import recall

    with _ending_on_mistakes():
        found = recall(_home(), Path.cwd(), test)
        os.chdir(found.folder)
        with ProgressBar() as bar:
            proof = running.verify(found.words, found.test, found.finding, lambda *runs: bar.count("Passes", *runs))
    print(one_line(verdict_of(found.test, found.finding, proof)))
    raise typer.Exit(0 if proof.passes >= proof.needed else 1)


def _clues(issue: re.Match[str] | None, test: str | None, log: str | None) -> "Clues":
    from bot.local.reproducing.clues import Clues, Mistake

    if issue and log:
        raise Mistake("Give an issue or --log, and not both.")
    if issue or log:
        from bot.local.reproducing.sources import clues_of_issue, clues_of_log

        return (
            clues_of_issue(int(issue["number"]), issue["repository"], test) if issue else clues_of_log(log or "", test)
        )
    if not (test and test.strip()):
        raise Mistake(f"Name the flake by its issue's number, by --test ID or by --log FILE, {_EXAMPLE}")
    return Clues((test.strip(),))


def _home() -> Path:
    return Path(typer.get_app_dir("samehere"))


@contextlib.contextmanager
def _ending_on_mistakes() -> Iterator[None]:
    """End the command with a message on a mistake or a signal. A signal also ends the tests that are running."""
    from bot.cli.terminal import one_line
    from bot.local.processes import CannotStart, Interrupted, forwarding_signals
    from bot.local.reproducing.clues import Mistake

    try:
        with forwarding_signals():
            yield
    except (Mistake, CannotStart) as error:
        typer.echo("\n".join(map(one_line, str(error).split("\n"))), err=True)
        raise typer.Exit(_MISTAKE) from None
    except Interrupted as interruption:
        raise typer.Exit(interruption.status) from None
