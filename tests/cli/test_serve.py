"""`samehere serve` as an operator meets it: its logs, and what stops it from starting."""

import asyncio
import json
import socket

import pytest

from bot.app.server import serving
from bot.config import OperatorConfig
from bot.runtime.settings import SettingsError, load_settings
from bot.store.database import DatabaseError
from tests.harness.bots import BotProcess, free_port
from tests.harness.logs import pytest_log


async def test_the_logs_are_json_with_the_deliverys_id_and_no_secret(world):
    world.repo.open_issue("test_resumes_after_reset is flaky")
    token = world.repo.installation.new_token().value
    secrets = [world.github.webhooks.secret, world.jenkins.token, "open sesame", token]
    world.github.fault("POST", "/comments$", 500, message="Echo: " + " ".join(secrets))
    bot = await world.spawn_hurried(DASHBOARD_PASSWORD="open sesame")

    world.job(pytest_log())
    await world.settle()
    second = await world.cli("serve", HOST="127.0.0.1", PORT=free_port())
    assert await bot.stop() == 0

    entries = [json.loads(line) for line in bot.output.splitlines()]
    finished = next(
        delivery for delivery in world.github.webhooks.deliveries if delivery.payload.get("action") == "completed"
    )
    assert {"check_run", "result"} <= {entry["task"] for entry in entries if entry.get("delivery") == finished.guid}
    assert any(entry["level"] == "warning" and "Echo" in entry["message"] and entry["delivery"] for entry in entries)
    assert not any(secret in bot.output for secret in [*secrets, *world.github.tokens])
    assert second.returncode == 1
    assert len(second.stderr.splitlines()) == 1
    assert "already using the SQLite file" in second.stderr


async def test_processes_that_start_at_once_migrate_once(tmp_path, postgres_url):
    bots = [BotProcess({"DATABASE_URL": postgres_url}, tmp_path) for _ in range(3)]
    try:
        await asyncio.gather(*(bot.start() for bot in bots))
        assert await asyncio.gather(*(bot.stop() for bot in bots)) == [0, 0, 0]
    finally:
        for bot in bots:
            bot.kill()


@pytest.fixture
def taken_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("PORT", "{taken}", "cannot listen"),
        ("PORT", "eighty", "must be a number"),
        ("DATABASE_URL", "sqlite:///notes.txt", "not a database"),
        ("DATABASE_URL", "sqlite:///notes.txt/samehere.db", "cannot write"),
        ("DATABASE_URL", "sqlite:///.", "cannot open"),
        ("DATABASE_URL", "postgres://bot:hunter2@127.0.0.1:{free}/bot", "cannot open"),
        ("DATABASE_URL", "postgres://bot:a@hunter2@127.0.0.1:{free}/bot", "Percent-encode"),
        ("DATABASE_URL", "postgres://bot:hunter2%zz@127.0.0.1:{free}/bot", "Percent-encode"),
    ],
)
async def test_a_fault_at_start_up_is_one_line_that_names_the_setting(tmp_path, taken_port, name, value, words):
    (tmp_path / "notes.txt").write_text("These are not the tables that you are looking for.\n" * 9)
    env = {"HOST": "127.0.0.1", name: value.format(taken=taken_port, free=free_port())}

    with pytest.raises((SettingsError, DatabaseError), match=words) as fault:
        async with serving(load_settings(env, tmp_path), OperatorConfig()):
            pass

    assert name in str(fault.value)
    assert "\n" not in str(fault.value)
    assert "hunter2" not in str(fault.value)
