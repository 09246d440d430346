"""What an earlier release's redaction missed does not stay in the database."""

from contextlib import closing

from bot.store.database import Database
from tests.harness import stored
from tests.store.make_fixture import FIXTURES
from tests.store.test_old_databases import restored


async def test_a_stored_secret_is_redacted_by_the_upgrade(tmp_path):
    dump = tmp_path / "dump.sql"
    released = (FIXTURES / "0002.sql").read_text(encoding="utf-8")
    dump.write_text(released.replace("the peer closed the upload stream", "{User:ci Password:hunter2}"), "utf-8")
    with restored(dump, file := tmp_path / "old.db"):
        pass

    with closing(Database(f"sqlite:///{file}")) as database:
        await database.migrate()
        rows = stored.rows(database.url)

    # The others are copies of what stands on GitHub.
    assert {table for table in rows if "hunter2" in str(rows[table])} <= {"issues", "comments"}
    assert "Password:[redacted]" in str(rows["occurrences"])
