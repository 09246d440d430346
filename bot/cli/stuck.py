"""`samehere stuck` and `samehere retry`. Both work beside a running server."""

import json
from typing import Annotated

import typer

from bot.cli.exits import Fault


def stuck(as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False) -> None:
    """List the work that kept failing and was put aside."""
    import asyncio

    from bot.cli.startup import configured
    from bot.cli.terminal import one_line

    with configured() as (settings, _):
        entries = asyncio.run(_entries(settings.database_url))
    for entry in entries:
        line = "{id}  {at}  {repository}  {kind}  {error}".format_map(entry)
        typer.echo(json.dumps(entry) if as_json else one_line(line))
    if not as_json:
        typer.echo("Fix the cause, then run `samehere retry ID` or `--all`." if entries else "Nothing is stuck.")


def retry(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="As `samehere stuck` lists them.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Retry all stuck work.")] = False,
) -> None:
    """Queue stuck work again."""
    import asyncio

    from bot.cli.startup import configured

    if bool(ids) == everything:
        raise Fault("Give either the ids that `samehere stuck` lists, or --all.")
    with configured() as (settings, _):
        count = asyncio.run(_retry(settings.database_url, set(ids or ())))
    typer.echo(f"Queued {count} {'task' if count == 1 else 'tasks'} again." if count else "Nothing is stuck.")


async def _entries(url: str) -> list[dict[str, str]]:
    from bot.model.times import timestamp
    from bot.store import operations
    from bot.store.database import existing_database

    async with existing_database(url) as database:
        work = await database.read(operations.stuck_work)
        names = {repo.id: repo.name for repo in await database.read(operations.all_repos)}
    return [
        {
            "id": entry.id,
            "at": timestamp(entry.at),
            "repository": names.get(entry.repo, f"installation {entry.installation}"),
            "kind": entry.kind,
            "error": entry.error,
            "delivery": json.loads(entry.task).get("delivery", ""),
        }
        for entry in work
    ]


async def _retry(url: str, ids: set[str]) -> int:
    from bot.queue import queue_for
    from bot.queue.worker import retry_stuck
    from bot.store import operations
    from bot.store.database import existing_database

    async with existing_database(url) as database:
        work = [entry for entry in await database.read(operations.stuck_work) if not ids or entry.id in ids]
        if unknown := sorted(ids - {entry.id for entry in work}):
            raise Fault(f"No stuck work has the id {unknown[0]!r}, so nothing was retried. See `samehere stuck`.")
        queue = queue_for(database)
        async with queue.opened():
            await retry_stuck(database, queue, work)
    return len(work)
