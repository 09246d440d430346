"""Where the real Jenkins is awkward."""

import math

from tests.behaviour.threads import command, flaky_issue, links, said, verdict
from tests.harness.logs import pytest_log

NO_TEST_NAMED = "There were failing tests. See the report."


def case(name, error="expected 3 replicas"):
    trace = f"java.lang.AssertionError: {error}\n\tat org.acme.BrokerTest.{name}(BrokerTest.java:7)"
    details = {"errorDetails": error, "errorStackTrace": trace}
    return {"className": "org.acme.BrokerTest", "name": name, "status": "REGRESSION", **details}


async def test_only_a_time_limit_makes_an_aborted_build_a_failure_and_a_rebuild_needs_a_permission(world):
    issue = flaky_issue(world)
    await world.start()
    pull = world.repo.open_pull()
    builds = [
        world.build(pytest_log(), result, on=pull, pipeline=f"{via}-{n}", via=via, timed_out=timed_out)
        for via in ("status", "check")
        for n, (result, timed_out) in enumerate([("ABORTED", True), ("ABORTED", False), ("NOT_BUILT", False)])
    ]
    await world.settle()
    assert [links(issue, build) for build in builds] == [1, 0, 0] * 2
    assert "**New failure:** an error outside any test" in verdict(pull)

    world.jenkins.may_rebuild = False
    await command(world, pull, "@bot run ci [status-0]", pull.author)
    assert "lacks the Build permission" in said(pull)[1]
    assert "A re-run" not in said(pull)[0]
    world.jenkins.may_rebuild = True
    world.jenkins.fault("POST", "", 302, headers={"Location": "/login?from=/job/status-0/"})
    await command(world, pull, "@bot run ci [status-0]", pull.author)
    assert "sign-in page" in said(pull)[2]


async def test_reports_are_read_on_tomcat_while_the_build_runs_and_from_the_check_alone(world, recorded):
    world.jenkins.on_tomcat = True
    issues = [flaky_issue(world, f"BrokerTest.{name} is flaky") for name in ("recovers", "elects", "drains")]
    await world.start()
    running = world.build(NO_TEST_NAMED, None, on=world.repo.open_pull(), via="check")
    running.report_tests([case("recovers")])
    cut = world.build(NO_TEST_NAMED, "UNSTABLE", cases=[case("elects", "half a pair \ud83d")])
    await world.settle()
    assert links(issues[0], running) == 1
    assert links(issues[1], cut) == 1

    # The build's end adds what failed later, and repeats nothing.
    running.cases.append(case("elects", "half a pair \ud83d"))
    running.finish("UNSTABLE")
    await world.settle()
    assert links(issues[0], running) == 1
    assert links(issues[1], running) == 1
    assert all(job["complete"] for job in recorded())

    world.jenkins.fault("GET", "", 503, times=math.inf)
    unread = world.build("", None, on=world.repo.open_pull(), via="check")
    unread.report_tests([case("drains")])
    await world.settle()
    assert links(issues[2], unread) == 1


async def test_a_jenkins_that_is_down_is_recorded_and_read_later(world, recorded, hurried, monkeypatch):
    monkeypatch.setattr("bot.ingest.results.PATIENT_ATTEMPTS", 2)
    monkeypatch.setattr("bot.ingest.results.LATE_RETRIES", (1.0,) * 100)
    issue = flaky_issue(world)
    await world.start()
    outage = world.jenkins.fault("GET", "", 502, times=math.inf)
    build = world.build(pytest_log())
    await world.settle()
    (job,) = recorded()
    assert "answered 502" in job["problem"]
    assert not world.github.writes
    outage.times = 0
    await world.until(lambda: links(issue, build))
    assert [job["problem"] for job in recorded()] == [None]


async def test_a_build_is_read_and_run_again_only_for_its_own_repository(world, recorded):
    issue = flaky_issue(world)
    await world.start()
    github, pull = world.github.origin, world.repo.open_pull(fork=True)

    def build(address, *, on=None, sha=None, plain=False):
        commit = on or world.repo.push()
        checkouts = [(address, sha or commit.sha)]
        return world.build(
            pytest_log(), on=commit, pipeline=f"job{len(world.jenkins.builds)}", plain=plain, checkouts=checkouts
        )

    others = [
        build(f"{github}/acme/payroll.git", sha="e" * 40),
        build(f"{github}/acme/payroll.git", sha="e" * 40, plain=True),
        build(f"{github}/secret/widgets.git"),
        build(f"{github}/acme/widgets.git", sha="e" * 40),
        build("git@mirror.example.org:widgets.git", sha="e" * 40, plain=True),
        build(f"{github}/acme/payroll.git", on=pull.head, sha="e" * 40),
    ]
    await world.settle()
    await command(world, pull, "@bot rerun", pull.author)
    assert not world.jenkins.received("GET", "consoleText|testReport")
    assert not any(other.rebuilds for other in others)
    assert all("its link leads to a build of another" in job["problem"] for job in recorded())

    own = [
        build("git@github.example.org:Acme/Widgets", sha="e" * 40, plain=True),
        build("git@mirror.example.org:widgets.git"),
        build(f"{github}/contributor/widgets.git", on=pull.head),
    ]
    await world.settle()
    assert [links(issue, build) for build in own] == [1, 1, 1]
