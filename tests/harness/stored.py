"""A look into a bot's database, from beside it."""

from contextlib import closing

from bot.store.database import Database
from bot.store.tables import metadata


def default_url(world):
    return f"sqlite:///{world.home}/data/samehere.db"


def rows(url):
    """Every table's rows, in a fixed order."""
    with closing(Database(url)) as database, database.engine.connect() as connection:
        return {
            name: [dict(row) for row in connection.execute(table.select().order_by(*_key(table))).mappings()]
            for name, table in metadata.tables.items()
        }


async def change(url, *statements):
    with closing(Database(url)) as database:
        await database.write(lambda connection: [connection.execute(statement) for statement in statements])


def _key(table):
    return list(table.primary_key) or list(table.c)
