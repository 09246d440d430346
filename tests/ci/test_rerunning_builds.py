"""`@bot rerun`, `@bot run ci` and `rerun.automatic` on CircleCI, Buildkite, Azure Pipelines and Prow."""

from tests.behaviour.threads import command, flaky_issue, said
from tests.fakes.builds import Step
from tests.harness.logs import pytest_log


def started(ci):
    return ci.each(lambda service: sorted(name for call in service.reruns for name in call))


async def test_requests_start_the_failed_or_the_named_jobs_once_the_build_has_ended(world, ci):
    ci.prow.rerun_command = "/test {}\n/approve"
    await ci.start()
    pull = world.repo.open_pull(fork=True)

    def jobs():
        return Step("unix", log=pytest_log()), Step("windows", log=pytest_log()), Step("soft", "soft failed")

    builds = ci.each(lambda service: service.run(pull.head, *jobs(), Step("docs", "running")))
    await command(world, pull, "@bot rerun", pull.author)
    assert started(ci) == ci.all([]) | {"prow": ["unix", "windows"]}
    for build in builds.values():
        build.finish("docs", "passed")
    await world.settle()
    # Buildkite posts nothing until its build has ended, so the request found no failure of its.
    assert started(ci) == ci.all(["unix", "windows"]) | {"buildkite": []}
    assert [len(service.reruns) for service in (ci.circleci, ci.azure, ci.prow)] == [1, 1, 1]

    await command(world, pull, "@bot run ci [WINDOWS]", pull.author)
    named = ci.each(lambda service: service.reruns[-1])
    assert named == ci.all(["windows"]) | {"azure": ["unix", "windows"]}  # a stage's failed jobs


async def test_an_automatic_rerun_waits_for_every_failure_and_outlasts_a_rate_limit(world, ci):
    flaky_issue(world)
    world.configure("[rerun]\nautomatic = true")
    await ci.start()
    pulls = ci.each(lambda _: world.repo.open_pull())
    ci.circleci.fault("POST", "/rerun", 429)
    ci.azure.fault("PATCH", "", 502, after=True)
    world.github.fault("POST", f"/{pulls['prow'].number}/comments", 502, after=True)
    for service in ci:
        service.run(pulls[service.kind].head, Step("unix", log=pytest_log()), Step("windows", log=pytest_log()))
    own = world.repo.open_pull()
    mixed = ci.azure.run(own.head, Step("unix", log=pytest_log()), Step("slow", "running"))
    await world.settle()
    mixed.finish("slow", "failed", pytest_log("t.py::test_mine"))
    ci.buildkite.builds[0].retry("unix", "failed", pytest_log())
    await world.settle()
    assert started(ci) == ci.all(["unix", "windows"])


async def test_no_rerun_is_offered_without_a_token_and_a_reply_says_what_is_in_the_way(world, ci, hurried):
    flaky_issue(world)
    ci.circleci.public = True
    await ci.start()
    pull = world.repo.open_pull()
    ci.circleci.run(pull.head, Step("test", log=pytest_log()))
    await world.settle()
    assert "Known flaky" in said(pull)[0]
    assert "@bot rerun" not in said(pull)[0]

    for service in (ci.buildkite, ci.azure):
        service.run(pull.head, Step("test", log=pytest_log()))
    await world.settle()
    ci.buildkite.fault("GET", "", 503, times=99)
    await command(world, pull, "@bot rerun", pull.author)
    assert "only with a token" in said(pull)[1]
    assert "answered 503" in said(pull)[1]
    assert started(ci) == ci.all([]) | {"azure": ["test"]}

    # Anyone can open a pull request whose head is on the default branch.
    stranger = world.repo.open_pull(by="passerby", fork=True)
    stranger.head = world.repo.push()
    for service in (ci.azure, ci.prow):
        service.run(stranger.head, Step("deploy", "passed"))
    await command(world, stranger, "@bot run ci [deploy]", "passerby")
    assert said(stranger) == ["I found no job on the newest commit that I can run again."]
