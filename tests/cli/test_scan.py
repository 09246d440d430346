"""`samehere scan` and `explain --repo`, which need only a token."""

import json

import pytest

from bot.app.scan import scan
from bot.cli.scan_view import as_data
from bot.config import OperatorConfig
from bot.runtime.settings import load_settings
from tests.behaviour.threads import MINE, command, fail, flaky_issue, links, visible
from tests.harness.logs import TEST, passing_log, pytest_log


class Unwatched:
    def note(self, doing):
        pass

    def count(self, doing, done, total):
        pass


@pytest.fixture
def scanned(world, tmp_path):
    world.env["XDG_CACHE_HOME"] = str(tmp_path / "cache")

    async def run(days=14, apply=False):
        names = ("GITHUB_API_URL", "JENKINS_TOKEN", "XDG_CACHE_HOME")
        environ = {name: world.env[name] for name in names} | {"GITHUB_TOKEN": world.github.personal_token()}
        settings, operator = load_settings(environ, tmp_path), OperatorConfig.model_validate(world.operator)
        return as_data(await scan(settings, operator, world.repo.full_name, days, apply, Unwatched()))

    return run


def history(world):
    issue = flaky_issue(world)
    with world.ago(days=20):
        world.job(pytest_log("t.py::test_long_ago"))
    with world.ago(days=2):
        world.job(pytest_log(), on=world.repo.open_pull(fork=True))
        world.build(pytest_log(), on=world.repo.open_pull(by="developer"))
        world.job(pytest_log(MINE), on=world.repo.open_pull())
        world.job(pytest_log("t.py::test_expiry"), on=world.repo.open_pull()).rerun(passing_log(), "success")
    return issue


async def test_a_scan_shows_what_would_happen_and_writes_nothing(world, scanned):
    issue = history(world)
    result = await world.cli("scan", f"{world.repo.html_url}.git", token=True)
    assert result.returncode == 0, result.stderr
    assert "acme/widgets: 5 jobs in 14 days, of which 4 failed" in result.stdout
    assert f'Would say "Same here" on #{issue.number}' in result.stdout
    assert "Would open: Flaky test: t.py::test_" in result.stdout
    assert "test_total" not in result.stdout
    assert "test_long_ago" not in result.stdout
    data = json.loads((await world.cli("scan", world.repo.full_name, "--json", "--days", "30", token=True)).stdout)
    assert [(row["test"], row["issue"], row["occurrences"]) for row in data["flakes"][:1]] == [(TEST, issue.number, 2)]
    assert [row["would_open_issue"] for row in data["flakes"]] == [False, True, True]
    assert not world.github.writes


async def test_a_scan_goes_on_where_it_stopped_and_follows_the_tracker(world, scanned):
    history(world)
    world.github.fault("GET", "/statuses$", 401, message="Bad credentials")
    assert "rejects the token" in (await scanned())["notes"][0]
    logs_read = len(world.github.received("GET", "/logs$"))
    assert len((await scanned())["flakes"]) == 2
    issue = flaky_issue(world, "test_total is flaky")
    assert issue.number in [row["issue"] for row in (await scanned())["flakes"]]
    assert len(world.github.received("GET", "/logs$")) == logs_read > 0


async def test_a_scan_waits_out_the_rate_limit(world, scanned):
    history(world)
    world.github.fault("GET", "/jobs$", 429, message="Slow down", headers={"Retry-After": 1})
    assert len((await scanned())["flakes"]) == 2


async def test_apply_repeats_neither_the_server_nor_itself(world, scanned):
    issue, missed = flaky_issue(world), world.job(pytest_log(TEST, MINE))
    bot = await world.start()
    seen = await fail(world, pytest_log(TEST, "t.py::test_expiry"), name="other")
    await bot.stop()
    await scanned()
    for _ in range(2):
        await scanned(apply=True)
    texts = visible("".join(comment.body for comment in issue.comments))
    assert texts.count(missed.html_url) == 1
    assert texts.count(seen.html_url) == 1
    assert links(issue, seen) == 1
    titles = sorted(other.title.rpartition("::")[2] for other in world.repo.issues.values() if other is not issue)
    assert titles == ["test_expiry", "test_total"]


async def test_an_issue_that_a_scan_opened_claims_only_its_own_test(world, scanned):
    failures = [(f"t.py::test_case_{n}", f"Error{'ABCD'[n]}: went wrong") for n in range(4)]
    world.job(pytest_log(*failures))
    await scanned(apply=True)
    await world.start()
    await fail(world, pytest_log(failures[3]), name="another job")
    assert [issue.title for issue in world.opened] == ["Flaky test: t.py::test_case_3"]


async def test_without_a_token_a_scan_writes_as_the_app(world, scanned):
    job = world.job(pytest_log())
    assert (await world.cli("scan", "acme/widgets", "--apply")).returncode == 0
    assert [links(issue, job) for issue in world.opened] == [1]


async def test_explain_matches_against_a_repository_with_its_corrections(world, scanned):
    issue, right = flaky_issue(world), world.repo.open_issue("The proxy drops idle connections")
    await world.start()
    await command(world, issue, f"@bot same as #{right.number}")
    result = await world.cli("explain", "-", "--json", "--repo", "acme/widgets", stdin=pytest_log(), token=True)
    assert json.loads(result.stdout)["failures"][0]["match"]["issue"] == right.number


@pytest.mark.parametrize(
    ("name", "token", "cause"),
    [
        ("acme/nothing", True, "has access to acme/nothing"),
        ("acme/nothing", False, "not installed"),
        ("a", True, "OWNER"),
    ],
)
async def test_a_scan_that_cannot_start_says_why_in_one_line(world, scanned, name, token, cause):
    result = await world.cli("scan", name, token=token)
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1
    assert cause in result.stderr
