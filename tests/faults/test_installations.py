"""Suspension, removal and retention."""

import math
import time

import pytest

from bot.model.times import DAY
from bot.store import tables
from tests.faults.reports import reports
from tests.harness import stored
from tests.harness.logs import pytest_log

PARTINGS = {
    "uninstalled": lambda repo: repo.installation.uninstall(),
    "removed": lambda repo: repo.installation.remove(repo),
    "deleted": lambda repo: repo.delete(),
}


def tables_about(url, repo):
    rows = stored.rows(url)
    return {name for name in rows if any(repo.id in (row.get("repo"), row.get("id")) for row in rows[name])}


async def stuck(bot):
    return (await bot.get("/healthz")).json["stuck"]


@pytest.mark.parametrize("told_of_the_end", [True, False])
async def test_work_is_kept_through_a_suspension(world, known, told_of_the_end):
    installation, webhooks = world.repo.installation, world.github.webhooks
    bot = await world.start()
    with webhooks.held() as late:
        jobs = [world.job(pytest_log())]
    installation.suspend()
    await world.settle()
    webhooks.release(late)
    await world.settle()
    assert await stuck(bot) > 0
    assert world.github.received("POST") == []

    with webhooks.held() as news:
        installation.unsuspend()
    if told_of_the_end:
        webhooks.release(news)
    else:
        jobs.append(world.job(pytest_log()))
    await world.settle()

    assert {reports(known, job) for job in jobs} == {1}
    assert await stuck(bot) == 0


async def test_work_that_lacked_a_permission_goes_on_once_it_is_granted(world, known):
    installation = world.repo.installation
    installation.permissions["issues"] = "read"
    installation.permissions["pull_requests"] = "read"
    bot = await world.start()
    job = world.job(pytest_log())
    await world.settle()
    assert await stuck(bot) == 1
    assert known.bot_text == ""

    installation.accept_permissions()
    await world.settle()

    assert await stuck(bot) == 0
    assert reports(known, job) == 1


@pytest.mark.parametrize("parting", PARTINGS)
async def test_parting_deletes_the_data_and_late_deliveries_bring_none_back(world, database_url, parting):
    world.env["DATABASE_URL"] = database_url
    other = world.github.add_repo("github/gadgets")
    await world.start()
    world.repo.open_issue("test_resumes_after_reset is flaky", "Confidential words")
    world.job(pytest_log(), on=world.repo.open_pull())
    world.job(pytest_log(), on=other)
    await world.settle()
    world.github.fault("GET", "/logs$", 502, times=math.inf)
    world.job(pytest_log())
    await world.until(lambda: len(world.github.received("GET", "/logs$")) > 2)
    assert {"repos", "issues", "jobs", "hits"} <= tables_about(database_url, world.repo)
    earlier = [delivery for delivery in world.github.webhooks.deliveries if delivery.event in ("issues", "check_run")]

    PARTINGS[parting](world.repo)
    await world.settle()
    assert not any(b"Confidential" in file.read_bytes() for file in world.home.glob("samehere.db*"))
    world.github.webhooks.repeat(earlier)
    await world.settle()

    assert tables_about(database_url, world.repo) == set()
    assert {"repos", "issues"} <= tables_about(database_url, other)


@pytest.mark.parametrize("parting", ["uninstalled", "removed"])
async def test_the_sweep_notices_a_parting_that_no_delivery_told_of(world, parting):
    url, bot = stored.default_url(world), await world.start()
    world.job(pytest_log())
    await world.settle()
    await bot.stop()
    with world.github.webhooks.held():
        PARTINGS[parting](world.repo)
    await stored.change(url, tables.repos.update().values(swept_at=0))

    await world.start()

    await world.until(lambda: not tables_about(url, world.repo))


async def test_the_sweep_takes_in_missed_changes_and_deletes_what_is_past_its_retention(world, known, database_url):
    world.env["DATABASE_URL"] = database_url
    bot = await world.start()
    old, recent = world.job(pytest_log()), world.job(pytest_log())
    await world.settle()
    await bot.stop()
    with world.github.webhooks.held():
        known.edit(title="test_resumes_after_reset is still flaky")
    past, jobs, occurrences = time.time() - 91 * DAY, tables.jobs, tables.occurrences
    await stored.change(
        database_url,
        tables.repos.update().values(swept_at=0),
        jobs.update().where(jobs.c.url == old.html_url).values(finished_at=past),
        occurrences.update().values(at=past),
        tables.activity.update().values(at=past),
        tables.runs.update().values(seen_at=past),
        tables.stuck.insert().values(id="old", installation=1, repo=0, kind="k", task="{}", error="", at=past),
    )

    await world.start()
    await world.until(lambda: stored.rows(database_url)["repos"][0]["swept_at"])

    rows = await world.until(lambda: (rows := stored.rows(database_url))["stuck"] == [] and rows)
    assert [job["url"] for job in rows["jobs"]] == [recent.html_url]
    assert rows["occurrences"] == rows["activity"] == rows["runs"] == []
    assert [issue["title"] for issue in rows["issues"]] == [known.title]
