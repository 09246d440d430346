"""Neither a lost state nor a dropped event loses a command or a failure, and neither repeats one."""

import asyncio

import pytest

from tests.behaviour.threads import MINE, flaky_issue
from tests.harness.logs import passing_log, pytest_log
from tests.harness.runner import WORKFLOW, WORKFLOW_PATH
from tests.workflow.states import links, states, written


def lose_all(world):
    for artifact in states(world):
        artifact.expired = True


@pytest.mark.parametrize("lost", ["the last", "all"])
async def test_lasting_commands_outlast_the_state(world, step, lost):
    muted, watching = flaky_issue(world), world.repo.open_issue("The cache forgets")
    await step()
    muted.comment("@bot mute")
    watching.comment('@bot watch "lease expired on shard"')
    await step("issue_comment", uploads=False)
    if lost == "all":
        lose_all(world)
    world.job(pytest_log(), on=world.repo.open_pull())
    job = world.job(pytest_log((MINE[0], "RuntimeError: lease expired on shard 4")))
    await step("workflow_run")
    assert written(muted) == []
    assert links(watching, job) == 1


async def test_a_promised_rerun_is_started_once_however_often_the_state_is_lost(world, step):
    await step()
    run = world.run(pull := world.repo.open_pull())
    job = run.job(pytest_log())
    pull.comment("@bot rerun")
    await step("issue_comment", uploads=False)
    run.finish()
    await step(uploads=False)
    assert run.reruns == 1
    job.rerun(pytest_log())
    await step()
    assert run.reruns == 1


async def test_without_a_state_what_still_waited_is_done_and_older_history_is_not(world, step):
    issue, other = flaky_issue(world), world.repo.open_issue("Something breaks")
    with world.ago(hours=1):
        old = world.job(pytest_log(), on=world.repo.open_pull())
    await step(uploads=False)
    job = world.job(pytest_log(), on=world.repo.open_pull())
    other.comment("@bot add [Flaky]")
    await step()
    assert links(issue, job) == 1
    assert links(issue, old) == 0
    assert other.labels == ["Flaky"]


async def test_two_runs_at_once_leave_one_comment_after_the_next(world, step):
    issue = flaky_issue(world)
    await step()
    job = world.job(pytest_log(), on=(pull := world.repo.open_pull()))
    both = asyncio.Barrier(2)
    world.github.fault("POST", "/comments$", then=both.wait, times=4)
    await asyncio.gather(step("workflow_run"), step())
    assert len(written(pull)) == 2
    await step()
    assert len(written(pull)) == 1
    assert links(issue, job) == 1


async def test_an_edit_whose_event_was_dropped_runs_only_what_it_adds(world, step):
    issue = world.repo.open_issue("Something breaks")
    world.repo.label("CI"), world.repo.label("Flaky")
    await step()
    comment = issue.comment("@bot add [CI]")
    await step("issue_comment")
    issue.remove_label("CI")
    world.github.clock.tick()
    comment.edit("@bot add [CI]\n\n@bot add [Flaky]")
    await step()
    assert issue.labels == ["Flaky"]


async def test_a_quarantine_label_whose_event_was_dropped_gets_its_list_once(world, step):
    issue = flaky_issue(world)
    await step()
    issue.add_labels("Quarantined")
    await step(uploads=False)
    await step()
    await step("issues")
    (listed,) = written(issue)
    assert "test_resumes_after_reset" in listed


async def test_a_persons_rerun_of_a_run_far_down_the_list_is_found_without_its_event(world, step, monkeypatch):
    monkeypatch.setattr("bot.app.workflow.runs.PAGE", 1)
    flaky_issue(world)
    with world.ago(days=1):
        run = world.run(pull := world.repo.open_pull())
        world.run(workflow="Later")
    job = run.job(pytest_log())
    run.finish()
    await step("workflow_run")
    job.rerun(passing_log(), "success")
    await step()
    assert "✅" in written(pull)[0]


async def test_another_services_failure_whose_job_was_cancelled_is_found_by_the_next_run(world, step):
    issue = flaky_issue(world)
    await step()
    build = world.build(pytest_log(), on=world.repo.open_pull())
    cancelled = world.repo.start_run(world.repo.head, workflow=WORKFLOW, path=WORKFLOW_PATH, event="status")
    cancelled.job("", "cancelled")
    cancelled.finish()
    issue.comment("Thanks, @maintainer")
    await step("issue_comment")
    assert links(issue, build) == 1
