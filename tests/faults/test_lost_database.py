"""GitHub holds what a lost database held."""

import math
import shutil
import time

from tests.faults.reports import reports
from tests.harness.logs import pytest_log

OTHER_TEST = "tests/test_cache.py::test_evicts_oldest"
WATCHED = "lease on shard quartz was lost"


async def lose_database(world, bot):
    await bot.stop()
    shutil.rmtree(world.home / "data")
    # Times are whole seconds, and the fake's clock runs ahead.
    lost_at = world.github.clock.now().timestamp()
    await world.until(lambda: time.time() > lost_at + 1)
    return await world.start()


async def test_its_issues_and_comments_are_found_again(world):
    bot = await world.start()
    jobs = [world.job(pytest_log())]
    await world.settle()
    jobs.append(world.job(pytest_log(), on=(pull := world.repo.open_pull())))
    await world.settle()
    (issue,) = world.opened
    issue.edit(title="Uploads break now and then", by="maintainer")

    await lose_database(world, bot)
    world.github.webhooks.repeat()
    pull.push()
    jobs.append(world.job(pytest_log(), on=pull))
    await world.settle()

    assert world.opened == [issue]
    assert len(pull.bot_comments) == 1
    assert [reports(issue, job) for job in jobs] == [1, 1, 1]


async def test_corrections_mutes_and_watches_stand_and_no_command_is_replayed(world, known):
    corrected, watching = world.repo.open_issue("The cache is odd"), world.repo.open_issue("Storage trouble")
    world.repo.label("Flaky")
    bot = await world.start()
    world.job(pytest_log((OTHER_TEST, "KeyError: 'oldest'")), on=(pull := world.repo.open_pull()))
    await world.settle()
    pull.comment(f"@bot same as #{corrected.number}")
    known.comment("@bot mute")
    watching.comment(f'@bot watch "{WATCHED}"')
    watching.comment("@bot add [Flaky]")
    watching.comment("@bot help")
    await world.settle()
    watching.remove_label("Flaky")
    await world.settle()
    writes = len(world.github.writes)

    await lose_database(world, bot)
    world.github.webhooks.repeat(
        [delivery for delivery in world.github.webhooks.deliveries if delivery.event == "issue_comment"]
    )
    await world.settle()
    assert watching.labels == []
    assert [f"{write.method} {write.path}" for write in world.github.writes[writes:]] == []

    failures = [(OTHER_TEST, "KeyError: 'oldest'"), ("tests/test_io.py::test_reads", f"OSError: {WATCHED}")]
    jobs = [world.job(pytest_log(failure)) for failure in failures]
    world.job(pytest_log())
    await world.settle()
    assert reports(corrected, jobs[0]) == 1
    assert reports(watching, jobs[1]) == 1
    assert known.bot_text == ""
    assert world.opened == []


async def test_results_that_the_lost_database_had_not_finished_with_are_asked_for_again(world, known):
    outage = world.github.fault("GET", "/logs$", 502, times=math.inf)
    bot = await world.start()
    job = world.job(pytest_log())
    await world.until(lambda: world.github.received("GET", "/logs$"))
    await bot.stop()
    outage.times = 0

    await lose_database(world, bot)

    await world.until(lambda: reports(known, job) == 1)


async def test_a_restored_back_up_looks_at_github_before_it_writes(world, known):
    data, copy = world.home / "data", world.home / "copy"
    bot = await world.start()
    world.job(pytest_log())
    await world.settle()
    await bot.stop()
    shutil.copytree(data, copy)
    bot = await world.start()
    jobs = [world.job(pytest_log(), on=(pull := world.repo.open_pull()))]
    await world.settle()
    await bot.stop()
    shutil.rmtree(data)
    copy.rename(data)

    await world.start()
    pull.push()
    jobs.append(world.job(pytest_log(), on=pull))
    await world.settle()

    assert len(pull.bot_comments) == 1
    assert [reports(known, job) for job in jobs] == [1, 1]
