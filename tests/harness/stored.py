"""A look into a bot's database, from beside it."""

from contextlib import closing
from dataclasses import asdict

from bot.config import OperatorConfig, merge
from bot.reconcile.statuses import worked_out_afresh
from bot.store import operations
from bot.store.database import Database
from bot.store.repo_store import Store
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


def differences(url):
    """Each stored status that is not the one worked out afresh, although nothing marks it as out of date."""
    with closing(Database(url)) as database, database.engine.connect() as connection:
        return [line for repo in operations.all_repos(connection) for line in _differences(repo, connection)]


def _differences(repo, connection):
    store = Store(connection, repo.id)
    if store.issues.any_dirty():
        return
    tests = [test for test in store.failed_tests.all() if not (test.stale or test.behind)]
    for fresh in worked_out_afresh(tests, repo, merge(OperatorConfig(), *repo.layers_in_order), store):
        kept = {status.id: asdict(status) for status in store.statuses.having(fingerprint=[fresh.test.fingerprint])}
        if fresh.moved or kept.keys() != {status.id for status in fresh.statuses}:
            yield f"{fresh.test.found}: its failures belong to other statuses"
            continue
        for status in fresh.statuses:
            for name, value in asdict(status).items():
                if value != kept[status.id][name]:
                    yield f"{status.name}: {name} is stored as {kept[status.id][name]!r}, and is {value!r}"
