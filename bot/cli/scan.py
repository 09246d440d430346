"""`samehere scan`: what the bot would have done over a repository's recent history."""

import json
from typing import Annotated

import typer

from bot.cli.inputs import repository_name


def scan(
    repository: Annotated[str, typer.Argument(metavar="OWNER/NAME")],
    days: Annotated[int, typer.Option(min=1, max=400, help="How far to look back.")] = 14,
    apply: Annotated[bool, typer.Option("--apply", help="Really open the issues and write the comments.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Preview the bot on a repository's recent runs. Needs only GITHUB_TOKEN."""
    import asyncio

    from bot.app.scan import scan as scan_history
    from bot.cli.progress import ProgressBar
    from bot.cli.remote import with_token
    from bot.cli.scan_view import as_data, show
    from bot.config import load_operator_config
    from bot.runtime.settings import check_ci_tokens

    name = repository_name(repository)
    try:
        with with_token(name) as settings, ProgressBar() as progress:
            operator = load_operator_config(settings.config_path)
            check_ci_tokens(settings, (server.token_env for server in operator.ci), trusts_checkout=False)
            result = asyncio.run(scan_history(settings, operator, name, days, apply, progress))
    except KeyboardInterrupt:
        typer.echo("Interrupted. Run the same command again to go on from here.", err=True)
        raise typer.Exit(130) from None
    if as_json:
        print(json.dumps(as_data(result)))
    else:
        show(result)
