import pytest

from bot.queue.moving import move
from bot.store.database import DatabaseError
from tests.harness import stored
from tests.harness.pace import hurry
from tests.store.make_fixture import fill


async def test_a_server_goes_on_from_postgresql_where_it_stopped_on_sqlite(world, postgres_url, monkeypatch):
    hurry(monkeypatch)
    waiting = await fill(world)
    before = stored.rows(stored.default_url(world))

    result = await world.cli("copy-database", postgres_url.replace("postgresql:", "postgres:"))

    assert f"and {len(before['inbox'])} waiting tasks" in result.stdout, result.stderr
    assert stored.rows(stored.default_url(world)) == before
    assert unordered(stored.rows(postgres_url)) == unordered(before | {"inbox": []})
    world.github.faults.clear()
    await world.start(DATABASE_URL=postgres_url)
    await world.settle()
    judged = {row["url"] for row in stored.rows(postgres_url)["jobs"] if not row["stale"]}
    assert {job.html_url for job in waiting} <= judged
    assert [comment.reactions for comment in world.repo.issues[1].comments if comment.body == "@bot mute"] == [["+1"]]


def unordered(tables):
    return {name: sorted(rows, key=repr) for name, rows in tables.items()}


async def test_a_running_server_and_a_used_target_are_refused(world, postgres_url, monkeypatch):
    monkeypatch.setattr("bot.store.database.LOCK_SECONDS", 0)
    bot = await world.start()
    with pytest.raises(DatabaseError, match="already using"):
        await move(stored.default_url(world), postgres_url)
    await bot.stop()

    await move(stored.default_url(world), postgres_url)

    with pytest.raises(DatabaseError, match="already used that database"):
        await move(stored.default_url(world), postgres_url)


async def test_the_two_addresses_are_checked(world, postgres_url):
    wrong_target = await world.cli("copy-database", "sqlite:///other.db")
    moved_early = await world.cli("copy-database", postgres_url, DATABASE_URL=postgres_url)

    assert wrong_target.returncode == 1
    assert moved_early.returncode == 1
    assert wrong_target.stderr.startswith("URL must be")
    assert moved_early.stderr.startswith("DATABASE_URL must still")
