"""Where Prow, CircleCI and Azure Pipelines say one thing and mean another."""

from tests.behaviour.threads import flaky_issue, said, verdict
from tests.fakes.builds import Step
from tests.harness.logs import TEST, passing_log, pytest_log


async def test_a_retired_context_is_no_pass_and_tide_is_no_job(world, ci, recorded):
    await ci.start()
    pull, waiting = world.repo.open_pull(), world.repo.open_pull()
    build = ci.prow.run(pull.head, Step("unit", log=pytest_log()))
    await world.settle()

    ci.prow.retire(build, "unit")
    for state in ("error", "success"):
        ci.prow.report_tide(pull, state)
        ci.prow.report_tide(waiting, state)
    await world.settle()

    assert [job["name"] for job in recorded()] == ["unit"]
    assert "New failure" in verdict(pull)
    assert not said(waiting)
    assert not world.opened


async def test_a_pass_on_a_newer_base_clears_the_pull_request_and_shows_no_flake(world, ci):
    await ci.start()
    pull = world.repo.open_pull()
    for service in (ci.prow, ci.azure):
        service.run(pull.head, Step("unit", log=pytest_log()))
    await world.settle()

    for service in (ci.prow, ci.azure):
        service.run(pull.head, Step("unit", "passed", passing_log(), base="1" * 40))
    await world.settle()

    assert "❌" not in verdict(pull)
    assert not world.opened


async def test_a_step_that_circleci_ran_again_shows_a_flake_only_if_the_test_passed(world, ci):
    world.configure('[checks]\nread_passing = "all"')
    await ci.start()
    other = "tests/test_other.py::test_not_run_again"

    for test in (TEST, other):
        step = Step("unit", "passed", passing_log(), failed_before=[pytest_log(test)])
        ci.circleci.run(world.repo.open_pull().head, step)
    await world.settle()

    assert [issue.title for issue in world.opened] == [f"Flaky test: {TEST}"]


async def test_only_the_last_attempt_of_a_step_says_why_a_circleci_job_failed(world, ci):
    flaky_issue(world)
    await ci.start()
    pull = world.repo.open_pull()

    earlier = ["Segmentation fault (core dumped)", pytest_log()]
    ci.circleci.run(pull.head, Step("unit", log=pytest_log(), failed_before=earlier))
    await world.settle()

    assert "Known flaky" in verdict(pull)
    assert "❌" not in verdict(pull)


async def test_a_refused_test_result_costs_only_itself_on_azure(world, ci, recorded):
    await ci.start()
    pull = world.repo.open_pull()
    ci.azure.fault("GET", r"/Runs/\d+$", 403)
    ci.azure.fault("GET", "/results/1$", 403)

    cases = [("Shop.CartTest", name, "expected 3") for name in ("Adds", "Removes", "Totals")]
    ci.azure.run(pull.head, Step("unit", log="There were failing tests.", cases=cases))
    await world.settle()

    assert "Adds" in verdict(pull)
    assert "Totals" in verdict(pull)
    assert "403" in recorded()[0]["problem"]
