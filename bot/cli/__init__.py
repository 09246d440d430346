"""The `samehere` command. Each subcommand imports what it needs when it runs, so that `explain` starts quickly."""

import typer

from bot.cli.explain import explain

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def samehere() -> None:
    """Takes a failed check to the issue that people already wrote about it."""


app.command()(explain)


def main() -> None:
    app(prog_name="samehere")
