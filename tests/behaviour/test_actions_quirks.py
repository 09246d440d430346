"""What the real GitHub does that its happy path does not show."""

import pytest

from tests.behaviour.test_sources import NO_TEST_NAMED, junit, opened_tests
from tests.behaviour.threads import MINE, fail, flaky_issue, links, said, verdict
from tests.harness import stored
from tests.harness.logs import TEST, passing_log, pytest_log
from tests.harness.pace import hurry

HANGING = f"collected 2 items\n\ntests/test_upload.py::test_starts PASSED [ 50%]\n{TEST} "


async def test_a_job_that_ran_out_of_time_has_failed_and_no_known_flake_excuses_it(world):
    issue = flaky_issue(world)
    await world.start()
    assert links(issue, await fail(world, HANGING, timed_out=True)) == 1
    run = world.run(pull := world.repo.open_pull())
    run.job(pytest_log())
    run.job("Waiting for the database", name="slow", timed_out=True)
    run.job("Waiting for the database", "cancelled", name="superseded")
    await world.settle()
    assert "❌ 1 failure" in verdict(pull)
    assert "`slow`" in verdict(pull)


async def test_a_large_run_and_a_heavy_diff_block_nothing(world):
    issue = flaky_issue(world, "BrokerTest.recovers is flaky")
    (pull := world.repo.open_pull()).heavy = True
    bot = await world.start()
    run = world.run(pull)
    run.large, job = True, run.job(None, None)
    run.upload("test-results", junit("recovers"))
    job.complete(NO_TEST_NAMED)
    run.finish()
    await world.settle()
    assert links(issue, job) == 1
    assert "Known flaky" in verdict(pull)
    assert (await bot.get("/healthz")).json["stuck"] == 0


async def test_a_member_whose_membership_is_private_is_no_stranger(world):
    world.repo.private_members.add("maintainer")
    original = world.repo.open_issue("Uploads are unreliable")
    with world.ago(days=1):
        (duplicate := flaky_issue(world)).comment(f"Duplicate of #{original.number}", by="maintainer")
        duplicate.close()
    await world.start()
    assert links(original, await fail(world, pytest_log())) == 1
    assert duplicate.state == "closed"


@pytest.mark.parametrize("late", ["late_logs", "late_artifacts"])
async def test_what_appears_only_when_the_run_ends_is_read_then(world, late, monkeypatch):
    hurry(monkeypatch)
    await world.start()
    run = world.run(**{late: True})
    job = run.job(None, None)
    run.upload("test-results", junit("recovers"))
    job.complete(NO_TEST_NAMED)
    await world.settle()
    run.finish()
    await world.settle()
    assert opened_tests(world) == ["recovers"]


async def test_the_jobs_that_a_rerun_copies_count_once(world):
    issue = flaky_issue(world, "test_total is flaky")
    await world.start()
    run = world.run()
    again = run.job(pytest_log(), name="again", duration=5)
    run.job(pytest_log(MINE), name="copied failure", duration=5)
    run.job(passing_log(), "success", name="copied pass", duration=5)
    run.finish()
    await world.settle()
    again.rerun(passing_log(), "success")
    await world.settle()
    names = sorted(job["name"] for job in stored.rows(stored.default_url(world))["jobs"])
    assert names == ["again", "again", "copied failure", "copied pass"]
    assert said(issue)[0].count("/job/") == 1


@pytest.mark.parametrize("is_first", [True, False])
async def test_a_test_reporters_check_does_not_count_a_failure_again(world, is_first):
    issue = flaky_issue(world)
    await world.start()
    run = world.run(pull := world.repo.open_pull())
    steps = [lambda: run.job(pytest_log()), lambda: run.report(output={"text": pytest_log()})]
    for step in reversed(steps) if is_first else steps:
        step()
        await world.settle()
    assert ("".join(said(issue)).count("https://") + "".join(said(issue)).count("http://")) == 1
    assert "Only known failures" in verdict(pull)


async def test_long_names_and_half_a_surrogate_pair_lose_nothing(world, database_url):
    await world.start(DATABASE_URL=database_url)
    name = "".join(f"{n * 7919 % 10007:x}" for n in range(2000))
    job = await fail(world, pytest_log(f"t.py::test_{name[:1500]}"), name=f"\ud83d {name}")
    (issue,) = world.opened
    assert len(issue.title) <= 256
    assert links(issue, job) == 1
