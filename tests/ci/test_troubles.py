"""A service that is down, slow, rate-limited, behind a sign-in page, or not configured."""

import asyncio
import math

import aiohttp
import tomlkit

from bot.app.doctor.ci import check_ci_server, check_unlisted_services
from bot.config import OperatorConfig
from tests.behaviour.threads import flaky_issue, links, said, verdict
from tests.fakes.builds import Step
from tests.harness import stored
from tests.harness.logs import pytest_log


def problems(jobs):
    return {job["name"]: job["problem"] for job in jobs if job["problem"]}


async def test_each_trouble_is_recorded_holds_up_nothing_and_is_read_later(world, ci, recorded, hurried, monkeypatch):
    monkeypatch.setattr("bot.ci.server_api.API_TIMEOUT", aiohttp.ClientTimeout(sock_read=1))
    monkeypatch.setattr("bot.ci.server_api.PAUSE_AFTER_TIMEOUT", 1.0)
    monkeypatch.setattr("bot.ingest.results.PATIENT_ATTEMPTS", 0)
    monkeypatch.setattr("bot.ingest.results.LATE_RETRIES", (1.0,) * 100)
    issue = flaky_issue(world)
    await ci.start()
    pull = world.repo.open_pull()
    faults = [
        ci.prow.fault("GET", "", 503, delay=20, times=math.inf),
        ci.circleci.fault("GET", "", 503, times=math.inf),
        ci.buildkite.fault("GET", "", 429, headers={"RateLimit-User-Reset": 500}, times=math.inf),
    ]
    ci.azure.token = "renewed"
    for service in (ci.circleci, ci.prow):
        service.run(pull.head, Step("test", log=pytest_log()))
    # Azure's two checks both repeat the failure.
    build = ci.azure.add(pull.head, Step("test"))
    ci.azure.report(build, build.jobs, output={"text": pytest_log()})
    ci.buildkite.run(pull.head, Step("test", log=pytest_log()))
    job = world.job(pytest_log(), on=pull)
    await world.until(lambda: links(issue, job) and len(problems(recorded())) == 6, 60)
    why = problems(recorded())
    assert "503" in why["ci/circleci: test"]
    assert "rate limit" in why["buildkite/widgets"]
    assert "sign-in page" in why["widgets"]
    assert "did not answer (SocketTimeoutError)" in why["test"]

    ci.buildkite.run(world.repo.push(), Step("test", log=pytest_log()))
    for fault in faults:
        fault.times = 0
    await world.until(lambda: all(service.origin in issue.bot_text for service in (ci.circleci, ci.prow)), 60)
    await world.until(lambda: set(problems(recorded())) == {"buildkite/widgets", "widgets", "widgets (Test test)"})
    await world.settle()
    assert len(ci.buildkite.requests) == 1
    assert ["".join(said(issue)).count(service.origin) for service in ci] == [1, 0, 1, 1]
    assert "❌" in verdict(pull)


async def test_a_pass_lifts_an_unread_failure_and_green_logs_leave_room_for_failures(world, ci, recorded):
    flaky_issue(world)
    await ci.start()
    pull = world.repo.open_pull()
    sign_in = ci.buildkite.fault("GET", "", 200, times=math.inf)
    build = ci.buildkite.run(pull.head, Step("test", log="Killed"))
    ci.prow.run(pull.head, Step("unit", log=pytest_log()))
    await world.settle()
    assert "could not tell what failed" in verdict(pull)
    sign_in.times, ci.buildkite.remaining = 0, 10
    build.retry("test", "passed")
    ci.buildkite.run(world.repo.push(), Step("test", "passed"))
    # An override is no pass.
    world.repo.add_status(pull.head, "unit", "success", None, "Overridden by maintainer")
    await world.settle()
    assert "Only known failures" in verdict(pull)
    assert [request.path.split("/")[-2] for request in ci.buildkite.received("GET", "/log$")] == [build.attempts[0].id]


async def test_the_admin_is_told_which_lines_would_add_a_service_and_doctor_tries_each(world, ci, recorded):
    flaky_issue(world)
    world.operator["ci"] = [ci.azure.configuration() | {"repositories": "acme/gadgets"}]
    await world.start()
    pull = world.repo.open_pull()
    world.job(pytest_log(), on=pull)
    world.repo.add_status(pull.head, "hosted", "failure", "https://circleci.com/gh/acme/widgets/7")
    for service in (ci.azure, ci.prow):
        service.run(pull.head, Step("test", log=pytest_log()))
    await world.settle()
    why = problems(recorded())
    assert why["hosted"].endswith('config.toml:\n[[ci]]\nkind = "circleci"')
    assert why["test"].endswith(f'[[ci]]\nkind = "prow"\nurl = "{ci.prow.origin}"')
    assert 'Add "acme/widgets" to repositories' in why["widgets"]
    assert "could not tell what failed" in verdict(pull)
    assert "config" not in verdict(pull)
    assert not ci.azure.requests
    assert not ci.prow.requests

    def servers():
        return OperatorConfig.model_validate(tomlkit.parse(tomlkit.dumps(world.operator)).unwrap()).ci

    def unlisted():
        return sorted(found.cure for found in check_unlisted_services(servers(), stored.default_url(world)))

    assert len(unlisted()) == 3
    assert 'kind = "circleci"' in unlisted()[1]
    ci.configure()
    assert len(unlisted()) == 1  # the hosted one

    async def levels(environ):
        findings = [await asyncio.to_thread(list, check_ci_server(server, environ)) for server in servers()]
        return [found.level for (found,) in findings]

    world.operator["ci"][2]["url"] += "/acme"
    tokens = {service.token_env: service.token for service in ci}
    assert await levels(tokens) == ["ok"] * 4
    assert await levels(dict.fromkeys(tokens, "wrong")) == await levels({}) == ["fault", "fault", "fault", "ok"]
    ci.buildkite.scopes.remove("read_build_logs")
    ci.prow.fault("GET", "", 503)
    assert await levels(tokens) == ["ok", "fault", "ok", "fault"]
