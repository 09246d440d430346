"""What the bot makes of quarantines, and of the jobs that `samehere test` has kept green."""

from datetime import UTC, datetime, timedelta

import pytest

from bot.messages.markers import marker_in
from tests.behaviour.threads import command, fail, flaky_issue, links, said, verdict
from tests.cli.test_gate import gate, in_force
from tests.harness.logs import TEST, passing_log, pytest_log

NAMESAKE = "tests/test_download.py::test_resumes_after_reset"
RETRIED = f"{pytest_log()}samehere: {TEST} passed on retry 1; it is the known flake #1\n"
LEFT_RED = (
    f"{pytest_log()}samehere: {TEST} passed on retry 1; no open issue names it\n"
    "samehere: exit 1, as the command did: 1 test failed with no excuse.\n"
)
EVERY_LOG = '[checks]\nread_passing = "all"\n'


def old_list(issue, author, more=""):
    marker = f'{{"kind":"reply","answers":"label 1 1","quarantine":{{"tests":["{TEST}"]{more}}}}}'
    return issue.comment(f"Quarantined.\n\n<!-- samehere:1 {marker} -->", by=author)


async def quarantined(world, config=""):
    issue = flaky_issue(world)
    world.configure(config)
    await world.start()
    await command(world, issue, "@bot quarantine")
    return issue


async def green(world, log, jobs, on=None):
    run = world.run(on)
    made = [run.job(log, "success", name=f"test ({number})") for number in range(jobs)]
    run.finish()
    await world.settle()
    return made


async def test_a_bare_name_is_narrowed_to_its_first_hit_and_listed_with_its_age(world):
    issue = await quarantined(world, "[issues]\noverview = true")

    await fail(world, pytest_log())
    await fail(world, pytest_log(NAMESAKE))

    assert await in_force(world) == {issue.number: (TEST,)}
    assert (await gate(world, pytest_log(NAMESAKE))).returncode == 1
    assert f"(#{issue.number}): for 0 days so far, with no end" in world.opened[0].body
    today = f"{datetime.now(UTC):%Y-%m-%d}"
    listed = (await world.bots[0].get("/api/repos/acme/widgets/flakes")).json["quarantines"]
    assert listed == [{"issue": issue.number, "tests": [TEST], "since": today, "days": 0, "until": None}]
    assert "with no end" in (await world.bots[0].get("/repos/acme/widgets/quarantines")).text


async def test_at_start_up_an_old_list_is_vouched_for_and_an_ended_one_is_lifted(world):
    old, ended, echoed = (flaky_issue(world, f"Flaky {n}", labels=["Quarantined"]) for n in range(3))
    old_list(old, world.github.app.login)
    old_list(ended, world.github.app.login, f',"until":"{datetime.now(UTC) - timedelta(days=2):%Y-%m-%d}"')
    echo = old_list(echoed, "github-actions[bot]", ',"until":"2020-01-01"')
    bot = await world.start()
    await fail(world, pytest_log("t.py::test_other"))
    await bot.stop()

    await world.start()
    await world.settle()

    assert await in_force(world) == {old.number: (TEST,)}
    assert ended.labels == []
    assert "The quarantine ended on" in said(ended)[-1]
    assert echoed.labels == ["Quarantined"]
    assert echo.reactions == []


@pytest.mark.parametrize(
    ("log", "hint"),
    [(pytest_log(), "green only because the test is quarantined"), (RETRIED, "It passed when it was retried alone")],
)
async def test_a_pull_request_is_told_of_a_test_that_fails_in_each_of_its_green_jobs(world, log, hint):
    issue = await quarantined(world, EVERY_LOG)
    unlucky, guilty = world.repo.open_pull(), world.repo.open_pull()

    (job,) = await green(world, log, 1, unlucky)
    await green(world, passing_log(), 6)
    await green(world, log, 4, guilty)

    assert links(issue, job) == 1
    assert said(unlucky) == []
    assert "❌" in verdict(guilty)
    assert "Fails every time" in verdict(guilty)
    assert hint in verdict(guilty)


async def test_a_new_flake_that_passed_on_its_retry_gets_an_issue_unless_it_failed_in_every_job(world):
    await world.start()
    polluting, unlucky = world.repo.open_pull(), world.repo.open_pull()
    run = world.run(polluting)
    for number in range(3):
        run.job(LEFT_RED, name=f"test ({number})")
    run.finish()
    await world.settle()
    assert world.opened == []
    assert "New failure" in verdict(polluting)

    await fail(world, LEFT_RED, on=unlucky)

    (issue,) = world.opened
    assert f"Issue #{issue.number}" in verdict(unlucky)
    assert "may have failed" not in verdict(unlucky)


@pytest.mark.parametrize("lifts", [False, True])
async def test_enough_seen_passes_end_a_quarantine(world, lifts):
    issue = await quarantined(world, f"[issues]\nclose_when_fixed = {str(lifts).lower()}")
    await fail(world, pytest_log())
    await fail(world, "120 passed in 1.00s", conclusion="success")
    await fail(world, pytest_log())
    await fail(world, "120 passed in 1.00s", conclusion="success")
    await fail(world, pytest_log())
    needed = marker_in(issue.bot_comments[-1].body).passes_to_prove
    for _ in range(needed - 1):
        world.job(passing_log(), "success")
    await world.settle()
    assert "looks fixed" not in issue.bot_text

    await fail(world, passing_log(), conclusion="success")
    await fail(world, passing_log(), conclusion="success")

    assert issue.bot_text.count("looks fixed") == 1
    assert ("Quarantined" in issue.labels) != lifts


async def test_the_repeats_of_one_run_prove_a_fix(world):
    issue = flaky_issue(world)
    await world.start()
    await fail(world, pytest_log())
    await fail(world, passing_log(), conclusion="success")
    pull = world.repo.open_pull(body=f"Fixes #{issue.number}")
    needed = marker_in(issue.bot_comments[-1].body).passes_to_prove

    await fail(
        world,
        f"{passing_log()}samehere: {TEST} passed {needed} repeats in a row; fixed\n",
        conclusion="success",
        on=pull,
    )

    assert f"this commit has {needed + 1}. That is enough." in verdict(pull)
