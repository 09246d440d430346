"""From a status or a check of CircleCI, Buildkite, Azure Pipelines and Prow to what failed, and whose run it was."""

from unittest.mock import Mock

from bot.app.scan import scan
from bot.cli.scan_view import as_data
from bot.config import OperatorConfig
from bot.runtime.settings import load_settings
from tests.behaviour.threads import flaky_issue, said, verdict, visible
from tests.fakes.builds import Step
from tests.harness.logs import passing_log, pytest_log

NO_TEST_NAMED = "There were failing tests. See the report."


def log_of(service, **details):
    return pytest_log(f"tests/test_{service.kind}.py::test_{service.kind}_resumes", **details)


def issue_for(world, service):
    return flaky_issue(world, f"test_{service.kind}_resumes is flaky")


async def test_a_failure_counts_once_with_a_link_to_its_job_and_others_are_no_failures(world, ci, recorded):
    issues = ci.each(lambda service: issue_for(world, service))
    await ci.start()
    pull, other = world.repo.open_pull(fork=True), pytest_log("t.py::test_of_a_job_that_did_not_fail")
    builds = ci.each(
        lambda service: service.run(
            pull.head,
            Step("lint", "passed"),
            *(Step(outcome[:4], outcome, other) for outcome in ("aborted", "soft failed", "skipped")),
            Step("test", log=log_of(service)),
        )
    )
    skipped = ci.buildkite.add(pull.head, Step("test", log=other))
    skipped.skipped = True
    ci.buildkite.report(skipped, [])
    await world.settle()
    for service in ci:
        build = builds[service.kind]
        (comment,) = said(issues[service.kind])
        assert comment.startswith(f"Same here: {service.link(build, build.job('test'))} in #{pull.number}")
        assert comment.count(service.origin) == 1
        # Only Prow's log needed no token.
        assert ("peer closed" in comment) == (service is ci.prow)
    assert verdict(pull).count("Known flaky") == 4
    assert "❌" not in verdict(pull)
    assert sorted(job["passed"] for job in recorded()) == [False] * 4 + [True] * 4


async def test_public_projects_need_no_token_and_a_retry_that_passes_proves_a_flake(world, ci):
    for service in ci:
        service.public = True
    await ci.start()
    pull = world.repo.open_pull()
    builds = ci.each(lambda service: service.run(pull.head, Step("test", log=log_of(service))))
    # A pass of another shard, or of another step with the same label, is no retry.
    shards = [Step("same", log=pytest_log("t.py::test_mine"), shard=0), Step("same", "passed", shard=1)]
    ci.buildkite.run(pull.head, *shards, Step("twin", log=pytest_log("t.py::test_also_mine")), Step("twin", "passed"))
    await world.settle()
    assert verdict(pull).count("New failure") == 6
    assert not world.opened
    assert "peer closed" in verdict(pull)
    for build in builds.values():
        build.retry("test", "passed")
    await world.settle()
    assert sorted(issue.title.rpartition("::")[2] for issue in world.opened) == sorted(
        f"test_{service.kind}_resumes" for service in ci
    )
    assert verdict(pull).count("New failure") == 2


async def test_trusted_branches_time_limits_green_logs_and_attempts_that_github_never_saw(world, ci, recorded):
    world.configure('[branches]\ntrusted = ["release/*"]\n[checks]\nignore = "*ignored*"')
    await ci.start()
    commit = world.repo.push(branch="release/1")
    for service in ci:
        hang = Step("hang", "timed out", log_of(service))
        service.run(commit, hang, Step("ignored", log=pytest_log("t.py::test_ignored")))
    for service in (ci.buildkite, ci.azure):
        with world.github.webhooks.dropped():
            build = service.run(world.repo.push(), Step("unit", log=pytest_log(f"t.py::test_retried_{service.kind}")))
        build.retry("unit", "passed")
    await world.settle()
    ci.circleci.run(world.repo.push(), Step("unit", "passed", pytest_log(flaky=["t.py::test_in_a_green_log"])))
    await world.settle()
    assert {issue.title.rpartition("::")[2] for issue in world.opened} == {
        *(f"test_{service.kind}_resumes" for service in ci),
        *("test_retried_buildkite", "test_retried_azure", "test_in_a_green_log"),
    }
    hung = [(job["branch"], job["trusted"], job["unexplained"]) for job in recorded() if job["sha"] == commit.sha]
    assert hung == [("release/1", True, "The job ran out of time.")] * 4


async def test_reports_name_what_the_log_does_not_and_belong_to_their_own_job(world, ci):
    await ci.start()
    pull = world.repo.open_pull(fork=True)

    def job(service, name):
        cases = [("org.acme.Broker", f"{service.kind}_{name}_{n}", "3 replicas") for n in range(2)]
        return Step(name, log=NO_TEST_NAMED, cases=cases)

    builds = ci.each(lambda service: service.run(pull.head, job(service, "one"), job(service, "two")))
    await world.settle()
    text = verdict(pull)
    for service in ci:
        for step in builds[service.kind].jobs:
            for _, name, _ in step.cases:
                (line,) = (row for row in text.splitlines() if "New failure" in row and name in row)
                assert line.count(service.origin) == 1
                assert f"({service.link(builds[service.kind], step)})" in line
    assert "### ❌ 16 failures" in text

    # Test Engine does not say which job a failure is from, so it serves only where one has failed.
    ci.buildkite.test_engine, other = True, world.repo.open_pull()
    ci.buildkite.run(other.head, job(ci.buildkite, "alone"))
    ci.buildkite.run(other.head, job(ci.buildkite, "first"), job(ci.buildkite, "second"))
    await world.settle()
    assert "buildkite_alone_1" in verdict(other)
    assert "buildkite_first" not in verdict(other)


async def test_a_known_flake_does_not_excuse_another_container_or_task(world, ci):
    flaky_issue(world)
    await ci.start()
    crashed, published = world.repo.open_pull(), world.repo.open_pull()
    others = {ci.prow: "[rig] FAILED valve_one", ci.azure: "##[error]smoke test failed: /checkout returned 500"}
    pulls = {service: world.repo.open_pull() for service in others}
    for service, log in others.items():
        service.run(pulls[service].head, Step("test", log=[pytest_log(), log]))
    for service in (ci.circleci, ci.azure):
        service.run(crashed.head, Step("test", log=[pytest_log(), "Segmentation fault (core dumped)"]))
    ci.azure.run(published.head, Step("test", log=[pytest_log(), "##[error]There are one or more test failures."]))
    ci.prow.run(published.head, Step("test", log=["The sidecar is listening.", pytest_log()]))
    await world.settle()
    assert len(pulls) == 2
    for pull in pulls.values():
        assert "❌" in verdict(pull)
    # A signed address that has expired leaves the step's output as a file.
    ci.circleci.storage.fault("GET", "", 403)
    ci.circleci.run(published.head, Step("test", log=pytest_log()))
    await world.settle()
    assert verdict(crashed).count("More may have failed") == 2
    assert "Only known failures" in verdict(published)
    assert all(service.origin in verdict(published) for service in (ci.circleci, ci.azure, ci.prow))


async def test_a_link_to_another_commits_or_repositorys_build_reads_nothing(world, ci, recorded):
    issue = flaky_issue(world)
    await ci.start()
    pull = world.repo.open_pull(fork=True)
    for service in ci:
        for wrong in ({"sha": "e" * 40}, {"repository": "acme/secrets"}):
            build = service.add(pull.head, Step("test", log=pytest_log()), Step("lint", "passed", passing_log()))
            vars(build).update(wrong)
            service.report(build, build.jobs)
    await world.settle()
    assert not visible(issue.bot_text)
    assert not ci.circleci.storage.requests
    assert not [request.path for service in ci for request in service.received("GET", r"/logs?\b(?!/pull)|build-log")]
    assert {(job["passed"], job["problem"].rpartition("a build of ")[2]) for job in recorded()} == {
        (False, "another commit)"),
        (False, "another repository)"),
    }


async def test_scan_reads_their_history(world, ci):
    for service in ci:
        with world.ago(days=1):
            service.run(world.repo.push(), Step("test", log=log_of(service)))
    ci.configure()
    environ = {service.token_env: service.token for service in ci} | {"XDG_CACHE_HOME": str(world.home / "cache")}
    environ |= {"GITHUB_API_URL": world.github.api_url, "GITHUB_TOKEN": world.github.personal_token()}
    settings, operator = load_settings(environ, world.home), OperatorConfig.model_validate(world.operator)
    found = str(as_data(await scan(settings, operator, world.repo.full_name, 14, False, Mock())))
    assert ci.each(lambda service: f"test_{service.kind}_resumes" in found) == ci.all(True)
