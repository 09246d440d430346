"""`samehere copy-database`."""

from typing import Annotated

import typer

from bot.cli.exits import Fault


def copy_database(
    url: Annotated[str, typer.Argument(metavar="URL", help="An empty database: postgresql://USER:PASSWORD@HOST/NAME.")],
) -> None:
    """Copy a stopped server's SQLite data, waiting work included, into PostgreSQL."""
    import asyncio

    from bot.cli.startup import configured
    from bot.runtime.settings import postgres_address
    from bot.store.database import SQLITE

    if (target := postgres_address(url.strip())) is None:
        raise Fault("URL must be postgresql://USER:PASSWORD@HOST/NAME.")
    with configured() as (settings, _):
        if not settings.database_url.startswith(SQLITE):
            raise Fault("DATABASE_URL must still name the SQLite file to copy from. Change it after the copy.")
        from bot.queue.moving import move

        rows, tasks = asyncio.run(move(settings.database_url, target))
    typer.echo(f"Copied {rows} rows and {tasks} waiting tasks. Set DATABASE_URL to the new database, and start again.")
