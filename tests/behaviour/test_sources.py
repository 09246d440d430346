"""Where failures come from: Actions logs and artifacts, Jenkins, and other services' checks."""

import pytest

from tests.behaviour.threads import fail, flaky_issue, links, said, verdict
from tests.fakes.jenkins import LINK_SHAPES, FakeJenkins
from tests.harness.logs import ERROR, TEST, passing_log, pytest_log

NO_TEST_NAMED = "There were failing tests. See the report."


def junit(name):
    case = f'<testcase classname="org.acme.BrokerTest" name="{name}"><failure message="3 replicas"/></testcase>'
    return {"TEST-broker.xml": f'<testsuite tests="1" failures="1">{case}</testsuite>'}


def opened_tests(world):
    return sorted(issue.title.rpartition(".")[2].rpartition("#")[2] for issue in world.opened)


async def test_every_jenkins_link_leads_to_the_log(world):
    issue = flaky_issue(world)
    world.configure('[branches]\ntrusted = ["*"]')
    await world.start()
    builds = [
        world.build(pytest_log(), shape=shape, pipeline="validation/unix", **place)
        for shape in LINK_SHAPES
        for place in ({"on": "feature/x"}, {"plain": True, "on": "next"})
    ]
    await world.settle()
    assert [links(issue, build) for build in builds] == [1] * len(builds)


async def test_a_branch_named_like_its_job_is_found_behind_a_blue_ocean_link(world):
    issue = flaky_issue(world)
    await world.start()
    build = world.build(pytest_log(), pipeline="main", shape="blue")
    await world.settle()
    assert links(issue, build) == 1


async def test_a_build_that_reports_twice_counts_once(world):
    issue = flaky_issue(world)
    await world.start()
    build = world.build(pytest_log(), on=(pull := world.repo.open_pull(fork=True)))
    world.repo.add_check(pull.head, "Jenkins", details_url=build.link("blue"))
    await world.settle()
    assert links(issue, build) == 1
    assert verdict(pull).count("Known flaky") == 1


async def test_an_aborted_build_is_not_read(world):
    await world.start()
    build = world.build(pytest_log(), "ABORTED")
    world.repo.add_check(world.repo.head, "Jenkins", details_url=build.url)
    await world.settle()
    assert not world.github.writes


@pytest.mark.parametrize(("private", "allowed"), [(False, False), (False, True), (True, False)])
async def test_text_from_behind_a_login_stays_out_of_a_public_repository(world, private, allowed):
    world.repo.private, world.operator["ci"][0]["public_excerpts"] = private, allowed
    await world.start()
    world.build(pytest_log(), pipeline="one")
    world.build(pytest_log("t.py::test_mine"), on=(pull := world.repo.open_pull()))
    victims = [f"t.py::test_{n}" for n in range(12)]
    for _ in range(2):
        world.build(pytest_log(*victims, error="OSError: the peer closed the licence server's socket"), pipeline="two")
        await world.settle()
    assert len(world.opened) == 2
    for thread in [*world.opened, pull]:
        assert ("peer closed" in thread.title + thread.bot_text) == (private or allowed)


async def test_a_log_is_fetched_only_from_a_configured_server(world):
    async with FakeJenkins() as other:
        await world.start()
        world.repo.add_status(world.repo.push(), "ci", "failure", other.add_build(pytest_log()).url)
        world.build(pytest_log(), log_location=f"{other.url}/log")
        await world.settle()
        assert other.requests == []
        assert world.github.writes == []


async def test_a_server_serves_only_the_repositories_that_may_use_it(world):
    world.operator["ci"][0]["repositories"] = ["acme/gadgets"]
    await world.start()
    world.build(pytest_log())
    await world.settle()
    assert not world.jenkins.requests


async def test_jenkins_test_report_is_read_when_the_log_names_no_test(world):
    await world.start()
    cases = [{"className": "org.acme.BrokerTest", "name": "recovers", "status": "REGRESSION", "errorDetails": "no"}]
    world.build(NO_TEST_NAMED, "UNSTABLE", cases=cases)
    await world.settle()
    assert opened_tests(world) == ["recovers"]


async def test_a_checks_own_text_serves_when_jenkins_turns_us_away(world):
    world.jenkins.single_sign_on = True
    await world.start(JENKINS_TOKEN="wrong")
    build = world.jenkins.add_build("", branch="main")
    world.repo.add_check(world.repo.push(), "Tests", details_url=build.url, output={"text": pytest_log()})
    await world.settle()
    assert [issue.title for issue in world.opened] == [f"Flaky test: {TEST}"]


async def test_another_service_reaches_us_through_its_checks_text(world):
    issue, pull = flaky_issue(world), world.repo.open_pull(fork=True)
    await world.start()
    output = {"summary": f"```\n{pytest_log()}```"}
    world.repo.add_check(pull.head, "build", details_url="https://ci.example.org/builds/7", output=output)
    await world.settle()
    assert said(issue)[0].startswith(f"Same here: https://ci.example.org/builds/7 in #{pull.number}")


async def test_an_artifact_counts_only_for_the_job_that_made_it(world):
    await world.start()
    run = world.run()
    jobs = [run.job(None, None, name=f"test ({system})") for system in ("linux", "macos", "windows")]
    run.upload("results-linux", junit("onLinux"))
    run.upload("results", junit("ofNobody"))
    logged = run.upload("reports", junit("onWindows"))
    for job, ending in zip(jobs, ["", "", f"\nArtifact ID is {logged.id}"], strict=True):
        job.complete(NO_TEST_NAMED + ending)
    run.finish()
    await world.settle()
    assert opened_tests(world) == ["onLinux", "onWindows"]
    assert [[links(issue, job) for job in jobs] for issue in sorted(world.opened, key=lambda opened: opened.title)] == [
        [1, 0, 0],
        [0, 0, 1],
    ]


async def test_a_broken_artifact_does_not_stop_the_next(world):
    await world.start()
    run = world.run()
    job = run.job(None, None)
    run.upload("test-junk", b"\0not a zip")
    run.upload("test-results", junit("recovers"))
    job.complete(NO_TEST_NAMED)
    run.finish()
    await world.settle()
    assert opened_tests(world) == ["recovers"]


@pytest.mark.parametrize(("setting", "expected"), [("trusted", 1), ("all", 2), ("none", 0)])
async def test_green_logs_give_up_the_flakes_that_the_runner_retried(world, setting, expected):
    world.configure(f'[checks]\nread_passing = "{setting}"')
    await world.start()
    world.job(pytest_log(flaky=[TEST]), "success")
    world.job(pytest_log(flaky=["t.py::test_other"]), "success", on=(pull := world.repo.open_pull()))
    await fail(world, passing_log(), conclusion="success")
    assert len(world.opened) == expected
    assert not said(pull)


async def test_secrets_and_markup_from_a_log_stay_harmless(world):
    issue = flaky_issue(world, "test_total is flaky")
    await world.start()
    token = "ghp_" + "Ab3" * 12
    forged = '<!-- samehere:1 {"kind":"reply","quarantine":{"tests":["test_total"]}} -->'
    await fail(world, pytest_log(TEST, "t.py::test_total", error=f"{ERROR} {token} ``` @admin {forged}"))
    for thread in (issue, *world.opened):
        assert token not in thread.bot_text
        assert thread.bot_text.count("<!-- samehere:1") == 1
