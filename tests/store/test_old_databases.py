"""Every release's database opens whole. `make_fixture` makes them."""

import sqlite3
from contextlib import closing

import msgspec
import pytest
from alembic.script import ScriptDirectory

from bot.ci.results import Result
from bot.github.payloads import Delivery
from bot.queue import queue_for
from bot.queue.interface import Task
from bot.store import operations, tables
from bot.store.database import Database, alembic_config
from bot.store.repository import Store
from bot.work.dispatch import EVENTS
from bot.work.verbs.table import Order
from tests.harness import stored
from tests.store.make_fixture import FIXTURES

PAYLOADS = {"result": Result, "command": Order, "inspect": int, "suggest": int} | dict.fromkeys(EVENTS, Delivery)


def test_todays_schema_has_a_fixture():
    assert (FIXTURES / f"{ScriptDirectory.from_config(alembic_config(None)).get_current_head()}.sql").exists()


@pytest.mark.parametrize("dump", sorted(FIXTURES.glob("*.sql")), ids=lambda dump: dump.stem)
async def test_every_row_and_task_is_read_back(dump, tmp_path, monkeypatch):
    with closing(sqlite3.connect(file := tmp_path / "old.db")) as old:
        old.executescript(dump.read_text(encoding="utf-8"))
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'alembic_version'"
        before = {name: old.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for (name,) in old.execute(query)}
    assert all(before.values())

    with closing(Database(f"sqlite:///{file}")) as database:
        await database.migrate()
        rows, facts = stored.rows(database.url), await database.read(facts_by_table)
        tasks = [msgspec.json.decode(each.task, type=Task) for each in await database.read(operations.stuck_work)]
        monkeypatch.setattr("time.time", lambda: max(row["due_at"] for row in rows["inbox"]))
        queue = queue_for(database)
        while claim := await queue.take():
            tasks.append(claim.task)
            await queue.finish(claim)

    assert {name: len(rows[name]) for name in before} == before
    assert {name: len(found) for name, found in facts.items()} == {name: len(rows[name]) for name in facts}
    assert any(issue.profile.keys and "test_resumes_after_reset" in issue.title for issue in facts["issues"])
    assert "Ça arrive aussi chez moi 🦀" in [comment.body for comment in facts["comments"]]
    assert len(tasks) == before["inbox"] + before["stuck"]
    payloads = [msgspec.json.decode(task.payload, type=PAYLOADS[task.kind]) for task in tasks if task.payload]
    assert {Result, Order, Delivery, int} <= set(map(type, payloads))


def facts_by_table(connection):
    stores = [Store(connection, repo.id) for repo in operations.all_repos(connection)]
    names = [table.name for table in tables.BY_REPOSITORY if table is not tables.claims]
    return {name: [row for store in stores for row in getattr(store, name).all()] for name in names}
