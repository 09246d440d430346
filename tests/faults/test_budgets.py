"""Rate limits, and the write budget that processes share."""

import time
from itertools import pairwise

from bot.store.tables import repos
from tests.faults.reports import reports
from tests.harness import stored
from tests.harness.logs import passing_log, pytest_log

SECONDARY = "You have exceeded a secondary rate limit."


def flaky_issues(repo, count):
    return [repo.open_issue(f"test_case_{n} is flaky") for n in range(count)]


def log_failing(count):
    return pytest_log(*((f"tests/test_a.py::test_case_{n}", f"KeyError: 'key {'x' * n}'") for n in range(count)))


async def test_a_spent_rate_limit_is_waited_out_without_further_requests(world, known):
    await world.start()
    world.repo.installation.quota.exhaust(2)

    job = world.job(pytest_log())
    await world.settle()

    assert reports(known, job) == 1
    assert [request.status for request in world.github.requests].count(403) == 1


async def test_retry_after_binds_every_process_and_outlives_a_restart(world, known, postgres_url):
    world.env["DATABASE_URL"] = postgres_url
    world.github.fault("POST", "/comments$", 403, message=SECONDARY, headers={"Retry-After": 2})
    first = await world.start()
    jobs = [world.job(pytest_log())]
    await world.until(lambda: any(row["paused_until"] for row in stored.rows(postgres_url)["installations"]))
    await first.stop()

    await world.start()
    await world.start()
    jobs.append(world.job(pytest_log()))
    await world.settle()

    (refused,) = [request for request in world.github.writes if request.status == 403]
    later = [request.at - refused.at for request in world.github.received("*", "/repos/") if request.at > refused.at]
    assert min(later) >= 2
    assert [reports(known, job) for job in jobs] == [1, 1]


async def test_processes_and_repositories_share_one_write_budget(world, postgres_url, monkeypatch):
    monkeypatch.setattr("bot.github.pacing.MINUTE", 1.0)
    world.operator["github"]["writes_per_minute"] = 5
    world.env["DATABASE_URL"] = postgres_url
    issues = {repo: flaky_issues(repo, 3) for repo in [world.github.add_repo(f"acme/repo-{n}") for n in range(3)]}
    await world.start()
    await world.start()

    jobs = {repo: world.job(log_failing(3), on=repo) for repo in issues}
    await world.settle()

    assert [reports(issue, jobs[repo]) for repo in issues for issue in issues[repo]] == [1] * 9
    turns = sorted(row["at"] for row in stored.rows(postgres_url)["writes"])
    made = [request.at + time.time() - time.monotonic() for request in world.github.writes]
    assert all(at > turn - 0.01 for at, turn in zip(made, turns, strict=True))
    assert all(later - earlier > 0.199 for earlier, later in pairwise(turns))
    assert all(later - earlier > 0.999 for earlier, later in zip(turns, turns[4:], strict=False))


async def test_a_command_overtakes_the_writes_that_wait_in_its_repository(world):
    world.operator["github"]["writes_per_minute"] = 150
    issues = flaky_issues(world.repo, 30)
    world.repo.label("Flaky")
    await world.start()
    world.job(log_failing(9))
    await world.until(lambda: world.github.writes)

    command = issues[-1].comment("@bot add [Flaky]")
    await world.until(lambda: command.reactions)

    assert issues[-1].labels == ["Flaky"]
    assert sum(len(issue.bot_comments) for issue in issues) < 9


async def test_commands_have_what_is_left_when_issues_have_used_their_share(world):
    world.operator["github"]["writes_per_minute"] = 100_000
    world.operator["github"]["writes_per_hour"] = 10
    issues = flaky_issues(world.repo, 9)
    bot = await world.start()
    world.job(log_failing(9))
    await world.until(lambda: len(world.github.writes) >= 6)

    command = issues[0].comment("@bot mute")
    await world.until(lambda: command.reactions)

    assert sum(len(issue.bot_comments) for issue in issues) == 6
    assert await bot.pending() > 0


async def test_green_logs_and_sweeps_stop_at_30_percent_and_failures_go_on(world, known):
    url, quota = stored.default_url(world), world.repo.installation.quota
    bot = await world.start()
    world.job(pytest_log())
    world.job(passing_log(), "success")
    await world.settle()
    assert len(world.github.storage.requests) == 2
    await bot.stop()
    await stored.change(url, repos.update().values(swept_at=0))
    quota.remaining = int(0.3 * quota.limit)
    world.github.requests.clear()

    bot = await world.start()
    await world.until(lambda: has_swept(bot))
    world.job(passing_log(), "success")
    await world.settle()
    assert world.github.received("GET", "/issues|/logs$") == []

    job = world.job(pytest_log())
    await world.settle()
    assert reports(known, job) == 1


async def has_swept(bot):
    return 'kind="sweep",outcome="done"' in (await bot.get("/metrics")).text
