"""What the dashboard says, from events that went through the real server, on both databases."""

import html
import re

import pytest

from bot.web import reports
from tests.harness.logs import ERROR, TEST, passing_log, pytest_log

PAGE, API = "/repos/acme/widgets", "/api/repos/acme/widgets/flakes"
KNOWN = "test_resumes_after_reset is flaky"
OTHER = "tests/test_cache.py::test_expiry"


@pytest.fixture
def either_database(world, database_url):
    world.env["DATABASE_URL"] = database_url


async def words_on(bot, path):
    answer = await bot.get(path)
    assert answer.status == 200
    return " ".join(html.unescape(re.sub("<[^>]*>", "", answer.text.partition("<main>")[2])).split())


async def test_flakes_are_ranked_by_the_pull_requests_that_they_hit(world, either_database):
    known, other = world.repo.open_issue(KNOWN), world.repo.open_issue("test_expiry is flaky")
    bot = await world.start()
    with world.ago(days=3):
        world.job(pytest_log(f"{TEST}[a]", f"{TEST}[b]"), on=world.repo.open_pull())
    world.job(pytest_log(), on=world.repo.open_pull())
    for _ in range(3):
        world.job(pytest_log(OTHER, error="KeyError: 'ttl'"))
    for _ in range(3):
        world.job(passing_log(), "success")
    world.job(passing_log(), "success", name="lint")
    await world.settle()

    report = (await bot.get("/api/repos/ACME/Widgets/flakes")).json
    figures = ["test", "issue", "pull_requests", "occurrences", "runs", "rate"]
    assert [[flake[key] for key in figures] for flake in report["flakes"]] == [
        [TEST, known.number, 2, 2, 8, 0.25],
        [OTHER, other.number, 0, 3, 8, 0.375],
    ]
    first = report["flakes"][0]
    assert (len(first["daily"]), sum(first["daily"][:-2]), sum(first["daily"][-2:])) == (30, 1, 1)
    assert (report["repository"], report["jobs"], report["failed_jobs"]) == ("acme/widgets", 9, 5)
    assert [flake["occurrences"] for flake in (await bot.get(f"{API}?days=2")).json["flakes"]] == [1, 3]
    assert f"{TEST} {ERROR} #{known.number} 2 25% 2 of 8" in await words_on(bot, PAGE)
    details = await words_on(bot, f"{PAGE}/flakes/{first['id']}")
    assert f"#{known.number} {KNOWN}" in details and "2 times" in details and details.count("the title names") == 2
    assert "acme/widgets 5 of 9 job runs failed" in await words_on(bot, "/")


async def test_a_failure_without_an_issue_is_a_flake_only_on_evidence(world, either_database):
    world.operator["issues"] = {"open": "never"}
    bot = await world.start()
    world.job(pytest_log("t.py::test_on_main"))
    world.job(pytest_log("t.py::test_own_fault", "t.py::test_two_authors"), on=world.repo.open_pull(by="one"))
    world.job(pytest_log("t.py::test_own_fault", flaky=["t.py::test_retried"]), on=world.repo.open_pull(by="one"))
    world.job(pytest_log("t.py::test_two_authors"), on=world.repo.open_pull(by="another"))
    world.job(pytest_log("t.py::test_rerun"), on=world.repo.open_pull()).rerun(passing_log(), "success")
    world.job("make: *** No rule to make target 'all'.  Stop.\n##[error]Process completed with exit code 2.\n")
    await world.settle()

    report = (await bot.get(API)).json
    assert {flake["test"]: flake["issue"] for flake in report["flakes"]} == dict.fromkeys(
        ["t.py::test_on_main", "t.py::test_two_authors", "t.py::test_retried", "t.py::test_rerun"]
    )
    whys = {each["test"]: (each["why"], each["occurrences"]) for each in report["unmatched"]}
    assert whys["t.py::test_own_fault"] == ("nothing shows yet that the change did not cause it", 2)
    assert whys[None] == ("a failure outside any test opens no issue", 1)
    assert "did not cause it. 2 times, last in tests" in await words_on(bot, PAGE)


async def test_the_score_counts_reruns_of_known_flakes_and_corrections(world, either_database):
    issue = world.repo.open_issue(KNOWN, labels=["Flaky"])
    bot = await world.start()
    pulls = [world.repo.open_pull() for _ in range(5)]
    passes, fails_twice, fails_otherwise, *_ = [world.job(pytest_log(), on=pull) for pull in pulls]
    await world.settle()
    passes.rerun(passing_log(), "success")
    second = fails_twice.rerun(pytest_log())
    fails_otherwise.rerun(pytest_log(OTHER))
    world.job(passing_log(), "success", on=pulls[3].push())
    await world.settle()
    second.rerun(passing_log(), "success")
    pulls[4].comment(f"@bot not #{issue.number}")
    await world.settle()

    score = {"known_flaky_rerun": 3, "known_flaky_passed": 2, "matches": 6, "corrected": 1}
    assert (await bot.get(API)).json["score"] == score
    assert "66.7%2 of 3 re-runs passed" in await words_on(bot, PAGE)


async def test_a_dry_run_shows_what_it_would_have_done(world):
    world.configure("dry_run = true\n")
    bot = await world.start()
    world.job(pytest_log())
    await world.settle()

    report = (await bot.get(API)).json
    [flake], [opening] = report["flakes"], report["activity"][:1]
    assert (report["dry_run"], flake["issue"], flake["would_open_issue"]) == (True, None, True)
    assert (opening["action"], opening["outcome"]) == ("open", "pretended") and ERROR in opening["text"]
    words = await words_on(bot, PAGE)
    assert "writes nothing to GitHub" in words and "Would open" in words and "Why it looks flaky" in words
    assert f"Would open Flaky test: {TEST}" in await words_on(bot, f"{PAGE}/flakes/{flake['id']}")


async def test_trouble_is_shown_with_its_cause(world, either_database):
    world.repo.open_issue(KNOWN)
    world.configure("dry_runn = true\n")
    bot = await world.start()
    world.github.fault("POST", "/comments$", 422, message="Validation failed")
    world.job(pytest_log())
    world.repo.add_status(world.repo.push(), "elsewhere", "failure")
    await world.settle()
    world.github.fault("GET", r"/actions/jobs/\d+$", 422, message="No such job")
    world.job(pytest_log())
    await world.settle()

    report = (await bot.get(API)).json
    assert [(log["job"]["name"], log["job"]["url"]) for log in report["unread_logs"]] == [("elsewhere", None)]
    words = await words_on(bot, PAGE)
    assert "Refused “Same here” on #1" in words and "Validation failed" in words
    assert "line 1: Unknown key dry_runn" in words and "last good version" in words
    assert "not on a server that is configured" in words
    assert report["stuck"][0]["id"] in words and "samehere retry" in words
    assert "Configuration error" in await words_on(bot, "/")


async def test_a_list_that_is_cut_says_so(world, monkeypatch):
    monkeypatch.setattr(reports, "MOST_FLAKES", 2)
    bot = await world.start()
    world.job(pytest_log("t.py::test_one", "t.py::test_two"))
    await world.settle()
    assert (await bot.get(API)).json["truncated"] == []
    world.job(pytest_log(*((f"t.py::test_case_{n}", f"Fault{'x' * n}Error: no") for n in range(60))))
    await world.settle()

    report = (await bot.get(API)).json
    assert (len(report["flakes"]), len(report["unmatched"]), report["truncated"]) == (2, 50, ["flakes", "unmatched"])
    assert "only the 2 worst are listed" in await words_on(bot, PAGE)


async def test_the_json_keeps_its_keys(world):
    bot = await world.start()
    world.job(pytest_log())
    world.job(pytest_log(OTHER), on=world.repo.open_pull())
    await world.settle()

    report = (await bot.get(API)).json
    promised = [
        (report, "repository private dry_run since days jobs failed_jobs flakes unmatched unread_logs activity"),
        (report, "score configuration_errors stuck truncated"),
        (report["flakes"][0], "id kind test error issue would_open_issue occurrences pull_requests runs rate"),
        (report["flakes"][0], "first_seen last_seen daily"),
        (report["unmatched"][0], "test error why occurrences job"),
        (report["unmatched"][0]["job"], "name url commit pull branch finished_at"),
        (report["activity"][0], "at action outcome thread would_open_issue why text"),
    ]
    assert [key for found, keys in promised for key in keys.split() if key not in found] == []
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", report["flakes"][0]["last_seen"])


async def test_a_bad_period_or_an_unknown_flake_is_named(world):
    bot = await world.start()
    world.job(passing_log(), "success")
    await world.settle()
    for days in ["0", "366", "-1", "soon", "", "٣", "9" * 5000]:
        answer = await bot.get(API, params={"days": days})
        assert answer.status == 400 and "1 to 365" in answer.json["error"]
    assert (await bot.get(f"{PAGE}/flakes/abc")).status == 404
    assert "No flake in this period" in await words_on(bot, f"{PAGE}?days=365")


async def test_without_an_app_it_points_to_the_setup_link(world):
    bot = await world.start(GITHUB_APP_ID=None, GITHUB_PRIVATE_KEY=None, GITHUB_WEBHOOK_SECRET=None)
    for path in ["/", PAGE, f"{PAGE}/flakes/abc", API, "/sign-in"]:
        answer = await bot.get(path)
        assert answer.status == 503 and "set-up link" in answer.text and "token=" not in answer.text


async def test_an_unreachable_database_gets_a_503(world, postgres, postgres_url):
    bot = await world.start(DATABASE_URL=postgres_url)
    postgres.stop()
    try:
        page, api = await bot.get("/"), await bot.get(API)
    finally:
        postgres.start()
    assert (page.status, api.status) == (503, 503)
    assert "database is unavailable" in page.text and "database is unavailable" in api.json["error"]
    assert (await bot.get("/")).status == 200
