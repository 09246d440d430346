"""Quarantine: the command on an issue, and `samehere gate` in CI."""

import asyncio
from datetime import UTC, datetime, timedelta

from bot.local.quarantines import read_quarantines
from bot.local.repository import connect
from bot.runtime.settings import load_settings
from tests.behaviour.threads import MINE, command, fail, flaky_issue, links, said
from tests.harness.logs import ERROR, TEST, pytest_log


async def gate(world, log, *options, **env):
    env = {"GITHUB_REPOSITORY": world.repo.full_name, "DATABASE_URL": "mysql://theirs", **env}
    return await world.cli("gate", "-", *options, stdin=log, token=True, **env)


async def in_force(world, app=None, label="Quarantined"):
    environ = {"GITHUB_API_URL": world.github.api_url, "GITHUB_TOKEN": world.repo.workflow_token()}

    def read():
        with connect(load_settings(environ, world.home), world.repo.full_name) as repository:
            return read_quarantines(repository, label, app)

    return {number: quarantine.tests for number, quarantine in (await asyncio.to_thread(read)).items()}


async def test_the_gate_opens_for_a_quarantined_failure_and_for_nothing_else(world):
    issue = flaky_issue(world, body=f"```\n{ERROR}\n```")
    await world.start()
    await command(world, issue, "@bot quarantine")
    assert "- `test_resumes_after_reset`" in said(issue)[0]
    passed = await gate(world, pytest_log())
    assert passed.returncode == 0
    assert passed.stdout == f"ok {TEST}: quarantined by #{issue.number}\n"
    mixed = await gate(world, pytest_log(TEST, MINE))
    assert mixed.returncode == 1
    assert f"FAIL {MINE[0]}: not quarantined" in mixed.stdout
    world.github.fault("GET", "/issues$", 502)
    broken = await gate(world, pytest_log())
    assert broken.returncode == 1
    assert broken.stderr.count("\n") == 1


async def test_the_gate_names_what_it_lacks(world):
    result = await gate(world, pytest_log(), GITHUB_REPOSITORY=None)
    assert result.returncode == 1
    assert result.stderr == "GITHUB_REPOSITORY is not set. Set it to OWNER/NAME.\n"


async def test_a_quarantine_covers_what_was_claimed_then_and_ends_with_the_issue(world):
    issue = flaky_issue(world, by="passerby")
    issue.comment("test_expiry is flaky too", by="accomplice")
    world.configure('[labels]\nquarantine = "on hold"')
    await world.start()
    await command(world, issue, "@bot quarantine", "passerby")
    assert await in_force(world, label="on hold") == {}
    await command(world, issue, "@bot quarantine", "triager")
    issue.edit(body="test_total is flaky as well.")
    forged = issue.bot_comments[-1].body.replace("test_resumes_after_reset", "test_total")
    for author in ("passerby", "github-actions[bot]"):
        issue.comment(forged, by=author)
    await world.settle()
    expected = {issue.number: ("test_resumes_after_reset",)}
    assert issue.labels == ["Flaky", "on hold"]
    assert await in_force(world, label="on hold") == expected
    issue.comment(forged, by="parrot[bot]")
    assert await in_force(world, world.github.app.slug, "on hold") == expected
    issue.close()
    assert await in_force(world, label="on hold") == {}


async def test_the_label_quarantines_however_a_triager_sets_it(world):
    by_hand, by_command = flaky_issue(world), flaky_issue(world, "test_total is flaky")
    await world.start()
    flaky_issue(world, "test_expiry is flaky", labels=["Quarantined"], by="passerby")
    by_hand.add_labels("Quarantined")
    await command(world, by_command, "@bot add [Quarantined]")
    assert set(await in_force(world)) == {by_hand.number, by_command.number}
    await command(world, by_hand, "@bot unquarantine")
    assert set(await in_force(world)) == {by_command.number}


async def test_an_issue_that_names_no_test_quarantines_nothing(world):
    issue = world.repo.open_issue("CI is slow")
    await world.start()
    await command(world, issue, "@bot quarantine")
    assert issue.labels == []
    assert "names no test" in said(issue)[0]


async def test_a_failure_that_the_gate_let_through_is_still_counted(world):
    await world.start()
    await fail(world, pytest_log())
    (issue,) = world.opened
    await command(world, issue, "@bot quarantine")
    assert await in_force(world) == {issue.number: (TEST,)}
    assert links(issue, await fail(world, pytest_log(TEST, MINE), conclusion="success")) == 1
    assert world.opened == [issue]


async def test_a_quarantine_takes_an_end_that_is_still_to_come(world):
    issue = flaky_issue(world)
    await world.start()
    await command(world, issue, "@bot quarantine until 2001-01-01")
    assert "Quarantined" not in issue.labels
    assert "Nothing is quarantined" in said(issue)[0]
    await command(world, issue, "@bot quarantine for 2 weeks")
    assert f"until the end of {datetime.now(UTC) + timedelta(days=14):%Y-%m-%d}" in said(issue)[1]
    assert await in_force(world) == {issue.number: ("test_resumes_after_reset",)}
