import json

from tests.harness.logs import pytest_log


async def test_stuck_work_is_listed_and_retried_beside_a_running_server(world):
    issue = world.repo.open_issue("test_resumes_after_reset is flaky")
    world.github.fault("GET", r"/actions/jobs/\d+$", 451, message="Blocked \x1b[31m", times=2)
    bot = await world.start()
    world.job("", "success")
    await world.settle()
    jobs = [world.job(pytest_log(), name=name) for name in ("linux", "macos")]
    await world.settle()

    first, second = map(json.loads, (await world.cli("stuck", "--json")).stdout.splitlines())
    assert first["repository"] == "acme/widgets"
    assert first["kind"] == "result"
    assert first["delivery"] in {delivery.guid for delivery in world.github.webhooks.deliveries}
    assert (await world.cli("retry", first["id"])).stdout == "Queued 1 task again.\n"
    await world.settle()
    assert sum(job.html_url in issue.bot_text for job in jobs) == 1

    listed = (await world.cli("stuck")).stdout
    assert second["id"] in listed
    assert "451: Blocked" in listed
    assert first["id"] not in listed
    assert "\x1b" not in listed
    await world.cli("retry", "--all")
    await world.settle()
    assert all(job.html_url in issue.bot_text for job in jobs)
    assert (await bot.get("/healthz")).json["stuck"] == 0


async def test_mistakes_end_with_one_line(world):
    nowhere = await world.cli("stuck")
    await world.start()
    unknown, undecided = await world.cli("retry", "abc123"), await world.cli("retry")

    for result, words in [(nowhere, "There is no database at"), (unknown, "'abc123'"), (undecided, "--all")]:
        assert result.returncode == 1
        assert len(result.stderr.splitlines()) == 1
        assert words in result.stderr
