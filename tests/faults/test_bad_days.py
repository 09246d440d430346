"""GitHub misbehaves, and each failure is still reported once."""

import asyncio
import math

import pytest

from tests.faults.reports import reports
from tests.harness import stored
from tests.harness.logs import pytest_log

LOST_REPLIES = {"dropped": {"drop": True}, "502": {"status": 502}, "a proxy's page": {"status": 200}}


@pytest.mark.parametrize("loss", LOST_REPLIES)
async def test_a_write_whose_reply_is_lost_is_not_made_again(world, loss):
    writes = [("POST", "/issues$"), ("POST", "/issues/1/comments$"), ("POST", "/issues/2/comments$"), ("PATCH", "/1$")]
    faults = [world.github.fault(*write, after=True, **LOST_REPLIES[loss]) for write in writes]
    await world.start()

    jobs = [world.job(pytest_log())]
    await world.settle()
    pull = world.repo.open_pull()
    for name in ("linux", "windows"):
        jobs.append(world.job(pytest_log(), on=pull, name=name))
        await world.settle()

    (issue,) = world.opened
    assert [reports(issue, job) for job in jobs] == [1, 1, 1]
    assert len(pull.bot_comments) == 1
    assert [fault.times for fault in faults] == [0, 0, 0, 0]


async def test_a_hit_added_by_an_edit_whose_reply_is_lost_stays_out_of_the_next_comment(world, known):
    await world.start()
    run = world.run()
    jobs = [run.job(pytest_log(), name="linux")]
    await world.settle()

    async def another_commit_fails():
        jobs.append(world.job(pytest_log()))
        await world.until(lambda: len(stored.rows(stored.default_url(world))["jobs"]) == 3)

    world.github.fault("PATCH", "/comments/", 502, after=True, then=another_commit_fails)
    jobs.append(run.job(pytest_log(), name="windows"))
    await world.settle()

    assert [reports(known, job) for job in jobs] == [1, 1, 1]


@pytest.mark.parametrize("status", [200, 404, 520])
async def test_a_failed_listing_never_means_no_match(world, status):
    for n in range(120):
        world.repo.open_issue(f"Request {n}")
    known = world.repo.open_issue("test_resumes_after_reset is flaky")
    world.github.fault("GET", "/issues$")  # the first page is sound
    world.github.fault("GET", "/issues$", status, times=4)
    await world.start()

    job = world.job(pytest_log())
    await world.settle()

    assert reports(known, job) == 1
    assert world.opened == []


async def test_a_revoked_token_is_replaced(world, known):
    await world.start()
    world.job(pytest_log())
    await world.settle()
    world.github.tokens.clear()
    world.github.fault("POST", "/access_tokens$", 422, message="Try again")

    job = world.job(pytest_log())
    await world.settle()

    assert reports(known, job) == 1


async def test_a_late_log_is_waited_for(world, known, monkeypatch):
    monkeypatch.setattr("bot.queue.worker.FIRST_DELAY", 0.1)
    await world.start()

    job = world.job(None)
    await world.until(lambda: len(world.github.storage.requests) >= 2)
    job.log = pytest_log()
    await world.settle()

    assert reports(known, job) == 1


@pytest.mark.parametrize(("expired", "reason"), [(True, "expired"), (False, "not there yet")])
async def test_a_log_that_is_gone_is_recorded_with_the_reason_and_posts_nothing(world, known, expired, reason):
    bot = await world.start()

    world.job(None).log_expired = expired
    await world.settle()

    (job,) = stored.rows(stored.default_url(world))["jobs"]
    assert reason in job["problem"]
    assert world.github.writes == []
    assert (await bot.get("/healthz")).json["stuck"] == 0


async def test_repeated_and_reordered_deliveries_change_nothing(world, known):
    await world.start()
    with world.github.webhooks.held() as deliveries:
        pull = world.repo.open_pull()
        job = world.job(pytest_log(), on=pull)
        known.comment("@bot help")
    world.github.webhooks.release(deliveries[::-1])
    await world.settle()
    writes = len(world.github.writes)

    world.github.webhooks.repeat()
    await world.settle()

    assert reports(known, job) == 1
    assert len(known.bot_comments) == 2
    assert len(pull.bot_comments) == 1
    assert len(world.github.writes) == writes


async def test_missed_deliveries_are_asked_for_at_start_up_and_periodically(world, known, monkeypatch):
    bot = await world.start()
    await bot.stop()
    while_down = world.job(pytest_log())
    await world.github.webhooks.delivered()
    bot = await world.start()
    await world.until(lambda: reports(known, while_down))
    await bot.stop()

    monkeypatch.setattr("bot.maintenance.sweeps.UPKEEP_SECONDS", 0.2)
    await world.start()
    looks = len(world.github.received("GET", "/deliveries$"))
    await world.until(lambda: len(world.github.received("GET", "/deliveries$")) > looks)
    with world.github.webhooks.dropped():
        on_the_way = world.job(pytest_log())
    await world.until(lambda: reports(known, on_the_way))
    await world.settle()

    assert [reports(known, job) for job in (while_down, on_the_way)] == [1, 1]


@pytest.mark.parametrize("trouble", [{"status": 502}, {"then": lambda: asyncio.sleep(600)}], ids=["fail", "hang"])
async def test_repositories_in_trouble_hold_up_no_other(world, known, trouble, monkeypatch):
    monkeypatch.setattr("bot.queue.worker.CONCURRENCY", 4)
    monkeypatch.setattr("bot.queue.worker.SLOW_SECONDS", 0.2)
    troubled = [world.github.add_repo(f"acme/troubled-{n}") for n in range(6)]
    world.github.fault("GET", r"/troubled-\d/actions/", times=math.inf, **trouble)
    bot = await world.start()
    for repo in troubled * 2:
        world.job(pytest_log(), on=repo)
    await world.until(lambda: len(world.github.received("GET", r"/troubled-\d/actions/")) >= 6)

    job = world.job(pytest_log())

    await world.until(lambda: reports(known, job), seconds=15)
    assert await bot.pending() >= 12
