"""The bot as a workflow: each run is on a new machine, with only what the last one uploaded."""

import pytest

from tests.behaviour.threads import MINE, flaky_issue
from tests.harness.logs import TEST, passing_log, pytest_log
from tests.harness.runner import WORKFLOW, WORKFLOW_PATH
from tests.workflow.states import links, states, written


async def test_a_first_run_learns_from_history_and_reports_only_its_own_event(world, step):
    with world.ago(days=1):
        (old := world.job(pytest_log(), on=world.repo.open_pull(by="developer"))).rerun(passing_log(), "success")
    job = world.job(pytest_log(), on=(pull := world.repo.open_pull(fork=True)))
    report = await step("workflow_run")
    await step()
    (issue,) = [opened for opened in world.repo.issues.values() if TEST in opened.title]
    assert links(issue, job) == 1
    assert links(issue, old) == 0
    assert "Known flaky" in written(pull)[0]
    assert TEST in report.summary
    assert report.notes == []
    assert report.fault is None


async def test_what_had_no_run_of_its_own_is_caught_up_once_and_two_states_are_kept(world, step):
    issue, other = flaky_issue(world), world.repo.open_issue("Something breaks")
    await step()
    job, build = world.job(pytest_log()), world.build(pytest_log(), on=world.repo.open_pull())
    other.comment("@bot add [Flaky]")
    new = world.repo.open_issue("test_resumes_after_reset is flaky again")
    await step()
    assert other.labels == ["Flaky"]
    assert f"#{issue.number}" in written(new)[0]
    other.remove_label("Flaky")
    await step("issue_comment")
    await step()
    assert links(issue, job) + links(new, job) == 1
    assert links(issue, build) + links(new, build) == 1
    assert other.labels == []
    assert len(states(world)) == 3


async def test_a_rerun_is_started_and_its_pass_is_found_without_an_event(world, step):
    flaky_issue(world)
    world.configure("[rerun]\nautomatic = true")
    job = world.job(pytest_log(), on=(pull := world.repo.open_pull()))
    await step("workflow_run")
    assert job.run.reruns == 1
    job.rerun(passing_log(), "success")
    await step()
    (text,) = written(pull)
    assert "✅" in text


@pytest.mark.parametrize("fate", ["deleted", "damaged"])
async def test_a_lost_state_repeats_nothing(world, step, fate):
    first = world.job(pytest_log())
    await step("workflow_run")
    (state,) = states(world)
    state.expired, state.archive = fate == "deleted", state.archive[:-200]
    report = await step("workflow_run")
    (issue,) = world.repo.issues.values()
    assert links(issue, first) == 1
    assert len(report.notes) == (1 if fate == "damaged" else 0)


async def test_no_other_workflows_state_is_opened(world, step):
    fork = world.repo.open_pull(fork=True)
    runs = [world.run(fork, workflow=WORKFLOW, path=WORKFLOW_PATH), world.run(workflow="Other")]
    runs.append(world.run(world.repo.head, workflow=WORKFLOW, path=WORKFLOW_PATH, event="pull_request_target"))
    planted = [run.upload("samehere-state", {"samehere.db": "planted"}) for run in runs]
    assert (await step()).notes == []
    assert world.github.received("*", "/artifacts/") == []
    assert states(world)[:3] == planted


async def test_a_missing_permission_names_its_cure_and_loses_nothing(world, step):
    issue, job = flaky_issue(world), world.job(pytest_log())
    assert "issues: write" in (await step("workflow_run", issues="read", pull_requests="read")).fault
    assert (await step()).fault is None
    assert links(issue, job) == 1


async def test_a_run_leaves_200_requests_and_the_next_goes_on(world, step):
    issue, quota = flaky_issue(world), world.repo.workflow_quota
    await step()
    jobs = [world.job(pytest_log(), on=world.repo.open_pull()) for _ in range(3)]
    quota.remaining = 212
    (note,) = (await step("workflow_run")).notes
    assert "rate limit" in note
    assert quota.remaining >= 200
    quota.remaining = quota.limit
    await step()
    assert [links(issue, job) for job in jobs] == [1, 1, 1]


async def test_a_quarantine_opens_the_gate_and_an_echo_of_it_does_not(world, step):
    issue = flaky_issue(world)
    issue.comment("@bot quarantine")
    await step("issue_comment")
    listed = issue.comments[-1].body
    issue.comment(listed.replace("test_resumes_after_reset", "test_total"), by="github-actions[bot]")
    gate = {"token": True, "GITHUB_REPOSITORY": world.repo.full_name}
    results = [await world.cli("gate", "-", stdin=log, **gate) for log in (pytest_log(), pytest_log(MINE))]
    assert [result.returncode for result in results] == [0, 1]


async def test_moving_to_the_app_and_back_repeats_nothing(world, step):
    jobs = [world.job(pytest_log(flaky=[TEST]), "success")]
    await step("workflow_run")
    jobs.append(world.job(pytest_log(), on=(pull := world.repo.open_pull())))
    await step("workflow_run")
    bot = await world.start()
    jobs.append(world.job(pytest_log(), on=pull.push()))
    await world.settle()
    await bot.stop()
    await step("workflow_run")
    (issue,) = [thread for thread in world.repo.issues.values() if thread is not pull]
    assert [links(issue, job) for job in jobs] == [1, 1, 1]
    assert len(written(pull)) == 1


async def test_an_event_that_comes_with_few_requests_left_is_kept(world, step):
    issue, quota = flaky_issue(world), world.repo.workflow_quota
    job, quota.remaining = world.job(pytest_log(), on=world.repo.open_pull()), 150
    await step("workflow_run")
    quota.remaining = quota.limit
    await step()
    assert links(issue, job) == 1


async def test_a_first_run_with_nothing_to_do_reads_the_tracker(world, step):
    with world.ago(days=1):
        flaky_issue(world)
    await step()
    world.job(pytest_log(), on=world.repo.open_pull())
    world.github.requests.clear()
    await step("workflow_run")
    assert {"since" in request.query for request in world.github.received("GET", "/issues$")} == {True}


async def test_an_idle_run_costs_six_requests_and_one_at_the_reserve_costs_one(world, step):
    with world.ago(days=1):
        flaky_issue(world).comment("Me too")
    for _ in range(4):
        world.github.requests.clear()
        await step()
    assert len(world.github.requests) <= 6
    world.repo.workflow_quota.remaining = 200
    await step()
    assert world.repo.workflow_quota.remaining == 199


async def test_a_known_flake_costs_fourteen_requests(world, step):
    with world.ago(days=1):
        issue = flaky_issue(world)
        issue.comment("Me too")
    for _ in range(3):
        await step()
    job = world.job(pytest_log(), on=world.repo.open_pull())
    world.github.requests.clear()
    await step("workflow_run")
    assert links(issue, job) == 1
    assert len(world.github.requests) <= 14


async def test_a_run_that_the_list_shows_late_is_found(world, step):
    issue = flaky_issue(world)
    await step()
    job = world.job(pytest_log(), on=world.repo.open_pull())
    job.run.is_listed = False
    await step()
    job.run.is_listed = True
    await step()
    assert links(issue, job) == 1


@pytest.mark.parametrize("is_late", [False, True])
async def test_a_test_reporters_check_is_read_even_under_another_workflow(world, step, is_late):
    issue, pull = flaky_issue(world), world.repo.open_pull()
    await step()
    world.job("The results are in the report.", on=pull)
    if is_late:
        await step("workflow_run")
    world.run(pull, workflow="Labeler").report(output={"title": "1 failed", "summary": pytest_log()})
    await step("schedule" if is_late else "workflow_run")
    assert written(issue)[0].startswith("Same here")


async def test_another_services_pass_starts_no_run_and_is_found_by_the_next(world, step):
    flaky_issue(world)
    with world.ago(days=1):
        pull = world.repo.open_pull()
    output = {"title": "1 failed", "summary": pytest_log()}
    world.repo.add_check(pull.head, "tests", output=output)
    await step("check_run")
    assert "✅" not in written(pull)[0]
    world.github.clock.tick()
    world.repo.add_check(pull.head, "tests", "success")
    await step()
    assert "✅" in written(pull)[0]


async def test_the_summary_says_that_private_defaults_cannot_be_read(world, step):
    shared = world.github.add_repo("acme/.github", private=True)
    shared.push({".github/samehere.toml": "dry_run = true"})
    assert "cannot read that repository if it is private" in (await step()).summary
    shared.private = False
    world.job(pytest_log())
    assert "private" not in (await step("workflow_run")).summary
