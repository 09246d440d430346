import math

from prometheus_client.parser import text_string_to_metric_families

from tests.harness.logs import pytest_log


def samples(text):
    return {
        (sample.name.removeprefix("samehere_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


async def test_work_that_waits_for_a_retry_is_pending_and_ages(world, database_url):
    world.github.fault("GET", "/logs$", 502, times=math.inf)
    bot = await world.start(DATABASE_URL=database_url)
    assert (await bot.get("/healthz")).json == {"status": "ok", "pending": 0, "stuck": 0}

    world.job(pytest_log())

    async def one_retry_left():
        figures = samples((await bot.get("/metrics")).text)
        return figures["queue_depth",] == 1 and ("tasks_total", "result", "retry") in figures and figures

    assert (await world.until(one_retry_left))["queue_age_seconds",] > 0
    assert await bot.pending() > 0


async def test_the_metrics_tell_what_happened_and_name_no_repository(world):
    repo = world.github.add_repo("acme/confidential", private=True)
    repo.open_issue("test_resumes_after_reset is flaky")
    bot = await world.start()
    job = world.job(pytest_log(), on=repo)
    await world.settle()
    await bot.post("/webhook", data=b"{}")

    text = (await bot.get("/metrics")).text

    figures = samples(text)
    accepted = [delivery for delivery in world.github.webhooks.deliveries if delivery.status == 202]
    assert figures["deliveries_total", "202"] == len(accepted)
    assert figures["deliveries_total", "401"] == 1
    assert figures["writes_total", "same here", "done"] == figures["tasks_total", "result", "done"] == 1
    assert figures["log_bytes_total",] == len(job.stored_log())
    assert figures["rate_limit_remaining", str(repo.installation.id)] == repo.installation.quota.remaining
    assert figures["queue_depth",] == figures["queue_age_seconds",] == figures["stuck_tasks",] == 0
    assert "confidential" not in text
    assert "acme" not in text
