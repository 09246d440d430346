"""Work is done again because something changed, and never just because something arrived."""

import math

import pytest

from bot.store.tables import repos
from tests.faults.reports import reports
from tests.harness import stored
from tests.harness.logs import passing_log, pytest_log


async def settled(world, *arguments, **details):
    job = world.job(*arguments, **details)
    await world.settle()
    return job


def green_checks(run, count=8):
    return [run.job(passing_log(), "success", name=f"lint {n}") for n in range(count)]


async def test_one_more_failure_on_a_broken_branch_rewrites_no_pull_request(world):
    await world.start()
    await settled(world, pytest_log())
    await settled(world, pytest_log())
    pulls = [world.repo.open_pull() for _ in range(3)]
    for pull in pulls:
        await settled(world, pytest_log(), on=pull)
    before = [pull.bot_text for pull in pulls]
    await settled(world, pytest_log())
    assert [pull.bot_text for pull in pulls] == before
    assert all("Broken on main" in text for text in before)


async def test_green_checks_on_a_commented_pull_request_cost_nothing_until_the_last(world, known):
    await world.start()
    await settled(world, pytest_log(), on=(pull := world.repo.open_pull()))
    run = world.run(pull.push())
    await world.settle()
    world.github.requests.clear()
    green_checks(run)
    await world.settle()
    assert world.github.requests == []
    run.finish()
    await world.settle()
    assert "✅" in pull.bot_text
    assert len(world.github.requests) <= 3


@pytest.mark.parametrize("trouble", [{"status": 422, "message": "Validation Failed"}, {"status": 502}])
async def test_a_delivery_neither_repeats_a_refused_write_nor_shortens_a_wait(world, known, trouble, monkeypatch):
    monkeypatch.setattr("bot.queue.worker.FIRST_DELAY", 60)
    monkeypatch.setattr("bot.queue.worker.LONGEST_DELAY", 60)
    world.github.fault("POST", "/comments$", times=math.inf, **trouble)
    bot = await world.start()
    (run := world.run()).job(pytest_log())
    await world.until(lambda: world.github.writes)
    green_checks(run)
    run.finish()
    await world.github.webhooks.delivered()

    async def is_only_the_write_left():
        return await bot.pending() <= 1

    await world.until(is_only_the_write_left)
    assert len(world.github.writes) == 1


async def test_an_issue_that_github_refuses_starves_no_other_failure(world, known):
    world.github.fault("POST", "/issues$", 422, message="Validation Failed", times=math.inf)
    await world.start()
    for n in range(3):
        await settled(world, pytest_log("t.py::test_new"), name=f"job {n}")
    job = await settled(world, pytest_log())
    assert reports(known, job) == 1
    assert len(world.github.received("POST", "/issues$")) == 1


@pytest.mark.parametrize("path", ["/comments$", "/issues$"])
async def test_a_write_that_lands_long_after_its_502_leaves_no_twin(world, path):
    if path == "/comments$":
        world.repo.open_issue("test_resumes_after_reset is flaky")
    late = world.github.fault("POST", path, 502, lands_after=math.inf)
    await world.start()
    job = world.job(pytest_log())
    await world.until(lambda: any(request.status == 201 for request in world.github.received("POST", path)))
    await late.land()
    await world.settle()
    assert [reports(issue, job) for issue in world.repo.issues.values() if issue.state == "open"] == [1]


async def test_a_sweep_that_finds_nothing_new_costs_none_of_the_rate_limit(world, monkeypatch):
    monkeypatch.setattr("bot.maintenance.sweeps.UPKEEP_SECONDS", 0.2)
    url = stored.default_url(world)
    with world.ago(days=1):
        world.repo.open_issue("test_total is flaky").comment("Seen again.")
    await world.start()
    await settled(world, pytest_log(), on="topic")
    for _ in range(2):
        world.github.requests.clear()
        await stored.change(url, repos.update().values(swept_at=0))
        await world.until(lambda: world.github.received("GET", "/issues/comments$"))
        await world.until(lambda: stored.rows(url)["repos"][0]["swept_at"])
    asked = world.github.received("GET", r"/repositories/\d+$|/issues")
    assert [request.status for request in asked] == [304, 304, 304]
