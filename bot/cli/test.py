"""`samehere test`: run the tests, and again those that failed."""

import difflib
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

SETTINGS = {"allow_interspersed_args": False, "ignore_unknown_options": True}
"""The first plain word starts the command, so its own options need no `--` before them."""
_MISTAKE = 2
_OPTIONS = ("--retries", "--retry-with", "--repeat-changed", "--base", "--app", "--label")


def test(
    command: Annotated[list[str] | None, typer.Argument(metavar="-- CMD...", help="Your own test command.")] = None,
    retries: Annotated[int, typer.Option(metavar="N", min=0, help="How often a failed test may run again.")] = 2,
    retry_with: Annotated[
        str | None, typer.Option(metavar="TEMPLATE", help="The command for one test, such as 'run-one {test}'.")
    ] = None,
    repeat_changed: Annotated[
        int, typer.Option(metavar="N", min=0, help="Run the tests in changed files N more times.")
    ] = 0,
    base: Annotated[str | None, typer.Option(metavar="REF", help="What the files are compared with.")] = None,
    app: Annotated[str | None, typer.Option(metavar="SLUG", help="Trust no other App's quarantines.")] = None,
    label: Annotated[str | None, typer.Option(help="The quarantine label, if the operator has changed it.")] = None,
) -> None:
    """Run the tests, retry those that fail, and pass if they are known flakes."""
    from bot.local.command_lines import recognise
    from bot.local.processes import CannotStart, Interrupted, forwarding_signals
    from bot.local.testing import Options, run_tests

    words = _checked_command(command or [])
    recognised = recognise(words)
    if repeat_changed and not recognised:
        _refuse("--repeat-changed needs pytest, unittest, go test, cargo test, Jest, Vitest or RSpec as the command.")
    options = Options(retries, _checked_template(retry_with), repeat_changed, base, app, label)
    try:
        with forwarding_signals():
            raise typer.Exit(run_tests(words, recognised, options))
    except CannotStart as error:
        _refuse(str(error), error.status)
    except Interrupted as interruption:
        raise typer.Exit(interruption.status) from None


def _checked_command(words: Sequence[str]) -> Sequence[str]:
    if not words:
        _refuse("Name the command that runs the tests, as in: samehere test -- pytest")
    if words[0].startswith("-"):
        option = words[0].partition("=")[0]
        nearest = difflib.get_close_matches(option, _OPTIONS, n=1)
        cure = f"Did you mean {nearest[0]}?" if nearest else "The test runner's options go after its name."
        _refuse(f"samehere test has no option {option}. {cure}")
    return words


def _checked_template(template: str | None) -> Sequence[str] | None:
    from bot.local.command_lines import shell_script_in, split

    if template is None:
        return None
    words = split(template)
    if not words or not any("{test}" in word for word in words[1:]) or "{test}" in words[0]:
        _refuse("--retry-with takes a program and its arguments, with {test} among them: --retry-with 'run-one {test}'")
    if "{test}" in (shell_script_in(words) or ""):
        _refuse("""A shell would run a test's name as code. Write: --retry-with "sh -c '… \\"\\$1\\"' sh {test}\"""")
    return words


def _refuse(message: str, status: int = _MISTAKE) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(status)
