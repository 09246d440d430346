"""The `samehere` command. Each subcommand imports what it needs when it runs, so that `explain` starts quickly."""

import io
import sys
from typing import Annotated

import typer

from bot import __version__
from bot.cli.copy_database import copy_database
from bot.cli.doctor import doctor
from bot.cli.exits import Fault
from bot.cli.explain import explain
from bot.cli.gate import gate
from bot.cli.init import init
from bot.cli.reproduce import reproduce, verify
from bot.cli.run import run
from bot.cli.scan import scan
from bot.cli.serve import serve
from bot.cli.stuck import retry, stuck
from bot.cli.test import SETTINGS, test

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"samehere {__version__}")
        raise typer.Exit


@app.callback()
def samehere(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Takes a failed check to the issue that people already wrote about it."""


for command in (serve, run, init, explain, scan, gate, reproduce, verify, doctor, stuck, retry, copy_database):
    app.command()(command)
app.command(context_settings=SETTINGS)(test)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a pipe on Windows cannot take every character
    try:
        app(prog_name="samehere")
    except Fault as fault:
        sys.exit(str(fault))
