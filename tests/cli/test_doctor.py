import asyncio
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import tomlkit

from bot.app.doctor import examine
from bot.app.doctor.storage import check_database, check_disk
from bot.runtime.credentials import save_credentials
from bot.runtime.settings import load_settings
from tests.harness.bots import free_port
from tests.harness.world import NO_APP


async def troubles(world, **env):
    """Each fault and warning as one line, with its cure."""
    (world.home / "config.toml").write_text(tomlkit.dumps(world.operator))
    environ = {name: str(value) for name, value in (world.env | env).items() if value is not None}
    findings = await asyncio.to_thread(list, examine(load_settings(environ, world.home)))
    assert all(finding.cure for _, finding in findings if finding.level != "ok")
    return [f"{found.level} {subject}: {found.text} {found.cure}" for subject, found in findings if found.level != "ok"]


async def test_a_healthy_set_up_passes_despite_a_warning_and_nothing_is_changed(world):
    world.configure("dry_run = true")
    result = await world.cli("doctor", PUBLIC_URL="https://moved.example.org")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "https://moved.example.org/webhook" in result.stdout
    assert "No faults, 1 warning." in result.stdout
    assert not world.github.writes
    assert not (world.home / "data").exists()


async def test_every_fault_is_named_and_the_exit_status_is_1(world):
    world.github.app.permissions["issues"] = "read"
    world.configure('"\\u001b[2J" = 1\n[labels]\nflakey = "Flaky"')
    result = await world.cli("doctor", JENKINS_TOKEN="hunter2")
    output = result.stdout + result.stderr
    assert result.returncode == 1
    assert "3 faults" in output
    assert "write on issues" in output
    assert "/organizations/acme/settings/apps/same-here/permissions" in output
    assert "acme/widgets/.github/samehere.toml" in output
    assert "line 3: Unknown key labels.flakey" in output
    assert "refuses the login" in output
    assert not [text for text in ("Traceback", "hunter2", "\x1b") if text in output]


async def test_a_bad_setting_is_one_line(world):
    result = await world.cli("doctor", GITHUB_PRIVATE_KEY="not a key")
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert "GITHUB_PRIVATE_KEY" in line


def deliver(world, status):
    webhooks = world.github.webhooks
    webhooks.active = True
    with webhooks.dropped():
        world.repo.open_issue("Something")
    webhooks.deliveries[-1].status = status


BREAKAGES = {
    "fault Events: The App is not subscribed to status.": lambda w: w.github.app.events.remove("status"),
    "fault Permissions: The App lacks read on contents.": lambda w: w.github.app.permissions.pop("contents"),
    "fault Webhook: GitHub cannot reach": lambda w: setattr(w.github.webhooks, "url", "http://localhost/webhook"),
    "fault Webhook: The App has no active webhook.": lambda w: w.github.fault("GET", "hook/config", 404, message="No"),
    "fault Webhook: The check could not finish": lambda w: w.github.fault("GET", "hook/config", 502),
    "was refused for its signature": lambda w: deliver(w, 401),
    "warning Webhook: The latest delivery": lambda w: deliver(w, 0),
    "fault Installations: The App is installed nowhere.": lambda w: w.repo.installation.uninstall(),
    "fault Installations: The installation on acme is suspended.": lambda w: w.repo.installation.suspend(),
    "has not accepted the App's permission on checks": lambda w: w.repo.installation.permissions.update(checks="read"),
    "warning Installations: The installation on acme has no": lambda w: w.repo.installation.remove(w.repo),
    "GitHub answers 403 for the repositories of acme": lambda w: w.repo.installation.quota.exhaust(600),
    "samehere.toml is not a file of at most 128 KiB": lambda w: w.configure("#" * 2**21),
    "fault App: GitHub does not accept this key": lambda w: w.env.update(GITHUB_APP_ID="1"),
    "fault App: There is no App yet.": lambda w: w.env.update(NO_APP),
    "clock": lambda w: w.github.fault("GET", "/app$", 401, message="'Expiration time' claim ('exp') is too far"),
    "answers 404": lambda w: w.env.update(GITHUB_API_URL=w.github.origin),
    "does not answer as GitHub's API does": lambda w: w.github.fault("GET", "/app$", 200),
    "gives no usable answer": lambda w: w.github.fault("GET", "/app$", drop=True),
    "config.toml, line 1: Unknown key dryrun": lambda w: w.operator.update(dryrun=True),
    "fault CI: JENKINS_TOKEN, the token for": lambda w: w.env.update(JENKINS_TOKEN=None),
    "needs a login": lambda w: w.operator.update(ci=[{"kind": "jenkins", "url": w.jenkins.url}]),
    "redirects to /login": lambda w: vars(w.jenkins).update(single_sign_on=True, token="renewed"),
    "does not answer as Jenkins does (200, text/html)": lambda w: w.jenkins.fault("GET", "", 200),
    "jenkins cannot be reached": lambda w: w.jenkins.fault("GET", "", drop=True, times=2),
    "samehere.db cannot be written": lambda w: (w.home / "data").write_text("a file where the folder should be"),
}


@pytest.mark.parametrize("words", BREAKAGES)
async def test_one_thing_wrong_gives_one_finding(world, words):
    BREAKAGES[words](world)
    (line,) = await troubles(world)
    assert words in line


async def test_an_empty_repository_is_no_trouble(world):
    world.github.fault("GET", "/contents/", 404, message="This repository is empty.")
    assert await troubles(world) == []


async def test_a_delivery_that_arrived_is_no_trouble(world):
    deliver(world, 401)
    deliver(world, 202)
    assert await troubles(world) == []


async def test_saved_credentials_that_others_can_read_are_a_warning(world):
    environ = {name: str(world.env[name]) for name in NO_APP}
    path = save_credentials(world.home / "data", load_settings(environ, world.home).app)
    assert await troubles(world, **NO_APP) == []
    path.chmod(0o644)
    (line,) = await troubles(world, **NO_APP)
    assert line.startswith("warning")
    assert "chmod 600" in line


async def test_a_disk_that_will_not_last_is_a_fault_unless_it_is_a_volume(world, monkeypatch):
    environ = {name: str(world.env[name]) for name in NO_APP}
    save_credentials(world.home / "data", load_settings(environ, world.home).app)
    settings = load_settings({"DYNO": "web.1"}, world.home)
    volumes = []
    monkeypatch.setattr("os.path.ismount", lambda path: Path(path) in volumes)
    database, credentials = check_disk(settings)
    assert database.level == "fault"
    assert credentials.level == "fault"
    assert "DATABASE_URL" in database.cure
    assert "GITHUB_PRIVATE_KEY" in credentials.cure
    assert list(check_disk(replace(settings, database_url="postgresql:///x"))) == [credentials]
    volumes.append(settings.data_dir.resolve())
    assert list(check_disk(settings)) == []


def test_a_usable_database(database_url):
    assert [finding.level for finding in check_database(database_url)] == ["ok"]


def test_a_file_that_is_no_database(tmp_path):
    (path := tmp_path / "notes.db").write_text("Some notes, and no database at all.")
    (finding,) = check_database(f"sqlite:///{path}")
    assert finding.level == "fault"
    assert "not a database" in finding.text


def test_a_postgresql_that_takes_no_writes(postgres_url):
    (finding,) = check_database(f"{postgres_url}?options=-cdefault_transaction_read_only%3Don")
    assert finding.level == "fault"
    assert "create and write" in finding.text


@pytest.mark.parametrize("password", ["hunter2", "hunter2%zz"])
def test_a_postgresql_out_of_reach_never_shows_the_password(password):
    (finding,) = check_database(f"postgresql://me:{password}@127.0.0.1:{free_port()}/x")
    assert finding.level == "fault"
    assert "hunter2" not in repr(finding)


def test_the_postgres_extra_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "procrastinate", None)
    (finding,) = check_database("postgresql:///x")
    assert finding.level == "fault"
    assert "[postgres]" in finding.cure
