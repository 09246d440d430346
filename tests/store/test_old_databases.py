"""Every release's database opens whole. `make_fixture` makes them."""

import sqlite3
from contextlib import closing

import msgspec
import pytest
from alembic.script import ScriptDirectory

from bot.config import Config
from bot.failures import Failure, Selection
from bot.model.fingerprints import fingerprint_of, unscoped_fingerprint_of
from bot.queue import queue_for, tasks
from bot.queue.interface import Task
from bot.reconcile.statuses import worked_out_afresh
from bot.store import operations, tables
from bot.store.database import Database, alembic_config
from bot.store.repo_store import Store
from tests.harness import stored
from tests.store.make_fixture import FIXTURES

RENAMED = {"obeyed": "commands", "flakes": "failed_tests"}


def restored(dump, file):
    with closing(sqlite3.connect(file)) as old:
        old.executescript(dump.read_text(encoding="utf-8"))
    return closing(sqlite3.connect(file, isolation_level=None))


def test_todays_schema_has_a_fixture():
    assert (FIXTURES / f"{ScriptDirectory.from_config(alembic_config(None)).get_current_head()}.sql").exists()


@pytest.mark.parametrize("dump", sorted(FIXTURES.glob("*.sql")), ids=lambda dump: dump.stem)
async def test_every_row_and_task_is_read_back(dump, tmp_path, monkeypatch):
    with restored(dump, file := tmp_path / "old.db") as old:
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'alembic_version'"
        before = {name: old.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for (name,) in old.execute(query)}
    assert all(before.values())

    with closing(Database(f"sqlite:///{file}")) as database:
        await database.migrate()
        rows, facts = stored.rows(database.url), await database.read(facts_by_table)
        queued = [msgspec.json.decode(entry.task, type=Task) for entry in await database.read(operations.stuck_work)]
        monkeypatch.setattr("time.time", lambda: max(row["due_at"] for row in rows["inbox"]))
        queue = queue_for(database)
        while taken := await queue.take():
            queued.append(taken.task)
            await queue.finish(taken)

    assert {name: len(rows[RENAMED.get(name, name)]) for name in before} == before
    assert {name: len(found) for name, found in facts.items()} == {name: len(rows[name]) for name in facts}
    assert any(issue.profile.keys and "test_resumes_after_reset" in issue.title for issue in facts["issues"])
    assert "Ça arrive aussi chez moi 🦀" in [comment.body for comment in facts["comments"]]
    assert all(row.failure.selection for row in facts["occurrences"] if row.failure)
    assert len(queued) == before["inbox"] + before["stuck"]
    kinds = {type(tasks.work_of(task)) for task in queued}
    assert {tasks.RecordResult, tasks.RunCommands, tasks.Webhook, tasks.InspectPull} <= kinds
    assert {occurrence.fingerprint for occurrence in facts["occurrences"]} == {
        test.fingerprint for test in facts["failed_tests"]
    }
    assert sum(count.attempts for count in facts["run_counts"]) == len(facts["jobs"])


async def test_a_stored_test_gets_its_file_into_its_identity_and_keeps_its_address(tmp_path):
    old_failure = Failure("renders correctly", "renders correctly", "renders correctly", "jest", file="src/a.test.js")
    with restored(FIXTURES / "0001.sql", file := tmp_path / "old.db") as old:
        values = msgspec.json.encode(old_failure).decode(), (address := unscoped_fingerprint_of(old_failure))
        old.execute("UPDATE occurrences SET failure = ?, subject = ? WHERE failure LIKE '%test_reads%'", values)
        ((repo,),) = old.execute("SELECT repo FROM occurrences WHERE subject = ?", [address])

    with closing(Database(f"sqlite:///{file}")) as database:
        await database.migrate()
        status = await database.write(lambda connection: refreshed(Store(connection, repo)).statuses.find(address))

    assert status.name == "src/a.test.js › renders correctly"
    assert status.fingerprint == fingerprint_of(status.failure)


async def test_a_stored_command_becomes_a_selection_and_gives_a_cargo_test_its_crate(tmp_path):
    line = "cd 'my api' && TEST_SEED=7 cargo test -p net-io --lib -- --exact 'it'\"'\"'s $(id)'"
    old_failure = {"test": "saves", "name": "saves", "family": "saves", "runner": "cargo", "rerun": line}
    with restored(FIXTURES / "0001.sql", file := tmp_path / "old.db") as old:
        values = [msgspec.json.encode(old_failure).decode()]
        old.execute("UPDATE occurrences SET failure = ? WHERE failure LIKE '%test_reads%'", values)

    with closing(Database(f"sqlite:///{file}")) as database:
        await database.migrate()
        facts = await database.read(facts_by_table)

    (occurrence,) = [row for row in facts["occurrences"] if row.failure and row.failure.runner == "cargo"]
    arguments = ("cargo", "test", "-p", "net-io", "--lib", "--", "--exact", "it's $(id)")
    assert occurrence.failure.selection == Selection(arguments, (("TEST_SEED", "7"),), "my api")
    assert str(occurrence.failure.selection) == line
    assert occurrence.failure.scope == "net_io"
    assert occurrence.fingerprint == fingerprint_of(occurrence.failure)


def refreshed(store):
    for test in worked_out_afresh(store.failed_tests.dirty(), store.repo(), Config(), store):
        store.statuses.put_all(test.statuses)
    return store


def facts_by_table(connection):
    stores = [Store(connection, repo.id) for repo in operations.all_repos(connection)]
    names = [table.name for table in tables.BY_REPOSITORY if table is not tables.claims]
    return {name: [row for store in stores for row in getattr(store, name).all()] for name in names}
