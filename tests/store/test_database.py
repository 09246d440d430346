import asyncio
from contextlib import ExitStack, closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from bot.model.issues import Comment, Issue
from bot.model.repos import Repo
from bot.store import operations
from bot.store.database import Database, DatabaseError
from bot.store.repo_store import Store
from bot.store.tables import metadata

REPO = 2**40


@pytest.fixture
async def database(database_url):
    with closing(Database(database_url)) as database:
        await database.migrate()
        yield database


def shape(connection):
    """What Alembic's comparison leaves out: primary keys, and the conditions of partial indexes."""
    inspector = sa.inspect(connection)
    return {
        name: (
            inspector.get_pk_constraint(name)["constrained_columns"],
            {
                index["name"]: list(map(str, index.get("dialect_options", {}).values()))
                for index in inspector.get_indexes(name)
            },
        )
        for name in metadata.tables
    }


async def test_the_migrations_produce_exactly_the_declared_tables(database):
    def compare(connection):
        differences = compare_metadata(MigrationContext.configure(connection), metadata)
        migrated = shape(connection)
        metadata.drop_all(connection)
        metadata.create_all(connection)
        return differences, migrated, shape(connection)

    differences, migrated, declared = await database.write(compare)

    assert differences == []
    assert migrated == declared


async def test_a_database_from_a_newer_version_is_refused(database):
    await database.write(lambda connection: connection.exec_driver_sql("UPDATE alembic_version SET version_num = 'z'"))

    with pytest.raises(DatabaseError, match="a newer Same Here wrote this database"):
        await database.migrate()


async def test_a_sqlite_file_is_never_migrated_under_a_running_server(tmp_path, monkeypatch):
    monkeypatch.setattr("bot.store.database.LOCK_SECONDS", 0)
    with ExitStack() as stack:
        older, newer = (stack.enter_context(closing(Database(f"sqlite:///{tmp_path}/a b?%.db"))) for _ in range(2))
        with older.sole_use(), pytest.raises(DatabaseError, match="already using"):
            await newer.migrate()
        await newer.migrate()
        assert await older.read(operations.all_repos) == []


async def test_a_transaction_that_fails_leaves_nothing(database):
    def fail(connection):
        operations.set_moment(connection, "half done", 1.0)
        raise KeyError

    with pytest.raises(KeyError):
        await database.write(fail)

    assert await database.read(lambda connection: operations.moment(connection, "half done")) is None


async def test_transactions_of_one_scope_take_turns_across_connections(database):
    def increment(connection):
        operations.set_moment(connection, "count", (operations.moment(connection, "count") or 0) + 1)

    with closing(Database(database.url)) as other:
        await asyncio.gather(*(writer.write(increment, scope=REPO) for writer in [database, other] * 15))

    assert await database.read(lambda connection: operations.moment(connection, "count")) == 30


async def test_rows_come_back_as_they_went_in_and_only_to_their_repository(database):
    repo = Repo(id=REPO, installation=2**33, name="acme/widgets", layers={"own": {"dry_run": True}})
    issue = Issue(number=1, title="100% 🦀 '; --", labels=("Flaky", "\0"), created_at=1.79e9 + 0.25)

    def save(connection):
        store = Store(connection, REPO)
        store.add_repo(repo)
        store.issues.put(issue)
        store.comments.put(Comment(id=2**50, thread=1, author="someone", body="a\0b"))

    def load(connection):
        store = Store(connection, REPO)
        return store.repo(), store.issues.all(), store.comments.get(2**50).body, Store(connection, 1).issues.all()

    await database.write(save)

    assert await database.read(load) == (repo, [issue], "a\ufffdb", [])


async def test_a_row_that_is_marked_again_while_it_is_handled_stays_marked(database):
    def handle(connection):
        issues = Store(connection, REPO).issues
        issues.add([Issue(number=1, title="one"), Issue(number=2, title="two")])
        seen = issues.dirty()
        issues.mark(2)
        issues.unmark(*seen)
        return [issue.number for issue in issues.dirty()]

    assert await database.write(handle) == [2]


async def test_a_pause_is_never_shortened(database):
    for until in (200.0, 100.0):
        await database.write(lambda connection, until=until: operations.pause(connection, 7, until))

    assert (await database.read(lambda connection: operations.installation_state(connection, 7))).paused_until == 200
