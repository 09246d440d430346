"""What the dashboard says, from events that went through the real server, on both databases."""

import html
import json
import re
import time
from unittest.mock import Mock

import sqlalchemy as sa

from bot.app.scan import scan
from bot.cli import scan_view
from bot.config import OperatorConfig
from bot.runtime.settings import load_settings
from bot.store import tables
from tests.harness import stored
from tests.harness.logs import ERROR, TEST, passing_log, pytest_log
from tests.web.pages import API, PAGE, links_on, listed, words_on

KNOWN = "test_resumes_after_reset is flaky"
OTHER = "tests/test_cache.py::test_expiry"
RELEASED_KEYS = {
    "report": "repository private dry_run since days jobs failed_jobs flakes unmatched unread_logs activity score "
    "configuration_errors stuck truncated",
    "flakes": "id kind test error issue would_open_issue occurrences pull_requests runs rate "
    "first_seen last_seen daily",
    "unmatched": "test error why occurrences job",
    "activity": "at action outcome thread would_open_issue why text",
    "job": "name url commit pull branch finished_at",
}


async def test_flakes_are_ranked_by_cost_and_only_they_have_a_rate(world, database_url):
    world.env["DATABASE_URL"] = database_url
    known, other = world.repo.open_issue(KNOWN), world.repo.open_issue("test_expiry fails")
    world.repo.push({".github/CODEOWNERS": "/tests/test_upload.py @acme/storage", "tests/test_upload.py": ""})
    gadgets = world.github.add_repo("acme/gadgets")
    gadgets.open_issue(KNOWN)
    bot = await world.start()
    with world.ago(days=3):
        world.job(pytest_log(f"{TEST}[größe]", f"{TEST}[b]", error=f"{ERROR} early"), on=world.repo.open_pull())
    world.job(pytest_log(), on=world.repo.open_pull(), duration=120).rerun(passing_log(), "success")
    for _ in range(2):
        world.job(pytest_log(OTHER, error="KeyError: 'ttl'"))
    world.job(passing_log(), "success", name="lint")
    world.job(pytest_log(), on=gadgets.open_pull(), duration=600).rerun(passing_log(), "success")
    await world.settle()

    report = (await bot.get("/api/repos/ACME/Widgets/flakes")).json
    figures = ["test", "state", "issue", "pull_requests", "occurrences", "runs", "rate", "flake_rate", "owners"]
    assert [[flake[key] for key in figures] for flake in report["flakes"]] == [
        [TEST, "flaky", known.number, 2, 2, 5, 0.4, {"failures": 2, "runs": 3}, ["@acme/storage"]],
        [OTHER, "broken", other.number, 0, 2, 5, 0.4, None, []],
    ]
    first, broken = report["flakes"]
    assert len(first["daily"]) == 30
    assert sum(first["daily"][:-2]) == sum(first["daily"][-2:]) == 1
    assert first["passes_since"] == 1
    assert first["cost"] == {"pull_requests": 2, "reruns": 1, "minutes": 2}
    assert report["repository"] == "acme/widgets"
    assert report["total"] == 2
    assert report["jobs"] == 6
    assert report["failed_jobs"] == 4
    assert [flake["occurrences"] for flake in (await bot.get(f"{API}?days=2")).json["flakes"]] == [1, 2]
    # In two days each has hit one pull request, and the rest of its cost decides.
    everywhere = (await bot.get("/api/flakes?days=2")).json["flakes"]
    assert [row["repository"] for row in everywhere] == ["acme/widgets", "acme/gadgets", "acme/widgets"]

    for text, expected in [("GRÖßE", [TEST]), ("stream EARLY", [TEST]), ("'TTL'", [OTHER]), ("%", []), ("runner", [])]:
        assert await listed(bot, q=text) == expected
    assert await listed(bot, "/api/flakes", state="broken") == [OTHER]
    assert await listed(bot, "/api/flakes", owner="@ACME/storage") == [TEST]

    words = await words_on(bot, PAGE)
    assert f"{TEST} {ERROR} #{known.number} @acme/storage 2 pull requests 1 re-run, 2 min 66.7% 2 of 3" in words
    assert words.index(OTHER) < words.index(TEST)
    assert words[words.index("What to fix first") : words.index("Failures that matched")].count("%") == 1
    details = await words_on(bot, f"{PAGE}/flakes/{first['id']}")
    assert f"#{known.number} {KNOWN}" in details
    assert details.count("The title names") == 2
    assert "samehere reproduce 1" in details
    details = await words_on(bot, f"{PAGE}/flakes/{broken['id']}")
    assert "Broken on main" in details
    assert "%" not in details
    assert "Failed in 2 of 2 runs on 2 commits" in details
    assert "acme/widgets 4 of 6 job runs failed" in await words_on(bot, "/")


async def test_a_flake_has_what_its_fixer_needs_and_a_scan_says_the_same(world, capsys):
    bot = await world.start(PUBLIC_URL="https://bot.example.org/ci")
    jobs = [world.job(passing_log(), "success")]
    for seed in (701, 702):
        jobs.append(world.job(f"Using --randomly-seed={seed}\n{pytest_log()}"))
        jobs[-1].rerun(passing_log(), "success")
    await world.settle()
    jobs.append(world.job(passing_log(), "success"))
    await world.settle()

    (row,) = (await bot.get(API)).json["flakes"]
    flake = (await bot.get(f"{API}/{row['id']}")).json
    assert {key: flake[key] for key in row} == row
    assert flake["seeds"] == [hit["seed"] for hit in flake["hits"]] == ["702", "701"]
    assert "702" in flake["reproduce"]
    assert "702" not in flake["repeat"]
    assert flake["evidence"].startswith("**Flaky.**")
    assert flake["find_cause"] == f"samehere reproduce {flake['issue']} -- pytest"
    assert flake["by_job"] == [{"name": "tests", "failures": 2, "runs": 6}]
    assert flake["flake_rate"] == {"failures": 2, "runs": 6}
    assert flake["passes_since"] == 2
    assert [(error["text"], error["occurrences"]) for error in flake["errors"]] == [(ERROR, 2)]
    assert [(commit["sha"], commit["failures"]) for commit in flake["commits"]] == [
        (job.run.commit.sha, failures) for job, failures in zip(jobs, (0, 1, 1, 0), strict=True)
    ]
    assert f"(https://bot.example.org/ci{PAGE}/flakes/{row['id']})" in world.opened[0].body
    assert [line["flake"] for line in (await bot.get(API)).json["activity"] if line["action"] == "open"] == [row["id"]]

    environ = {"GITHUB_API_URL": world.github.api_url, "GITHUB_TOKEN": world.github.personal_token()}
    settings = load_settings(environ | {"XDG_CACHE_HOME": str(world.home)}, world.home)
    preview = await scan(settings, OperatorConfig(), "acme/widgets", 14, False, Mock())
    (scanned,) = json.loads(json.dumps(scan_view.as_data(preview)))["flakes"]
    assert scanned | {"daily": row["daily"]} == row | {"seeds": flake["seeds"]}
    scan_view.show(preview)
    assert (
        f"{TEST}  #1\n  flaky: failed in 2 of 6 runs (33.3%)\n  cost 0 pull requests, 2 re-runs"
        in capsys.readouterr().out
    )


async def test_a_flake_follows_its_issue_when_that_is_closed_or_handed_over(world):
    old, new = world.repo.open_issue(KNOWN), world.repo.open_issue("The proxy drops idle connections")
    bot = await world.start()
    world.job(pytest_log())
    await world.settle()
    (before,) = (await bot.get(API)).json["flakes"]
    old.comment(f"@bot same as #{new.number}")
    await world.settle()
    new.close()
    await world.settle()

    (after,) = (await bot.get(API)).json["flakes"]
    assert [(row["issue"], row["issue_state"]) for row in (before, after)] == [(1, "open"), (2, "closed")]
    links = await links_on(bot, f"{PAGE}/flakes/{after['id']}")
    assert new.html_url in links
    assert old.html_url not in links
    assert f"#{new.number} Closed" in await words_on(bot, PAGE)

    right, pull = world.repo.open_issue("The mirror is slow"), world.repo.open_pull()
    world.job(pytest_log(), on=pull)
    await world.settle()
    pull.comment(f"@bot same as #{right.number}")
    await world.settle()
    assert [row["issue"] for row in (await bot.get(API)).json["flakes"]] == [right.number]


async def test_a_pull_requests_own_failure_is_unmatched_and_no_flake(world):
    world.operator["issues"] = {"open": "never"}
    bot = await world.start()
    world.job(pytest_log("t.py::test_own_fault"), on=world.repo.open_pull(by="one"))
    world.job(pytest_log("t.py::test_own_fault", flaky=["t.py::test_retried"]), on=world.repo.open_pull(by="one"))
    world.job("make: *** No rule to make target 'all'.  Stop.\n##[error]Process completed with exit code 2.\n")
    await world.settle()

    report = (await bot.get(API)).json
    assert [(flake["test"], flake["issue"]) for flake in report["flakes"]] == [("t.py::test_retried", None)]
    counts = {failure["test"]: failure["occurrences"] for failure in report["unmatched"]}
    assert counts == {"t.py::test_own_fault": 2, "t.py::test_retried": 1, None: 1}
    assert [failure["test"] for failure in (await bot.get(f"{API}?q=NO+rule")).json["unmatched"]] == [None]
    assert "did not cause it. 2 times, last in tests" in await words_on(bot, PAGE)
    assert "Unproven." in await words_on(bot, f"{PAGE}/flakes/{report['unmatched'][0]['id']}")


async def test_the_score_counts_reruns_of_known_flakes_and_corrections(world, database_url):
    world.env["DATABASE_URL"] = database_url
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
    assert "66.7%2 of 3 re-runs passed" in await words_on(bot, f"{PAGE}/activity")


async def test_a_dry_run_shows_what_it_would_have_done_under_the_released_keys(world):
    world.configure("dry_run = true\n")
    bot = await world.start()
    world.job(pytest_log())
    world.job(pytest_log(OTHER), on=world.repo.open_pull())
    await world.settle()

    report = (await bot.get(API)).json
    [flake], [opening] = report["flakes"], [line for line in report["activity"] if line["action"] == "open"]
    assert report["dry_run"]
    assert flake["issue"] is None
    assert flake["issue_state"] is None
    assert flake["would_open_issue"]
    assert opening["outcome"] == "pretended"
    assert opening["flake"] == flake["id"]
    assert ERROR in opening["text"]
    words = await words_on(bot, PAGE)
    assert "writes nothing to GitHub" in words
    assert "Would open" in words
    assert "### Reproduce" in words
    assert f"Would open Flaky test: {TEST}" in await words_on(bot, f"{PAGE}/flakes/{flake['id']}")
    found = {name: report[name][0] for name in ("flakes", "unmatched", "activity")}
    found |= {"report": report, "job": found["unmatched"]["job"]}
    assert [key for name, keys in RELEASED_KEYS.items() for key in keys.split() if key not in found[name]] == []
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", flake["last_seen"])


async def test_trouble_is_shown_with_its_cause(world, database_url):
    world.repo.open_issue(KNOWN)
    world.configure("dry_runn = true\n")
    bot = await world.start(DATABASE_URL=database_url)
    world.github.fault("POST", "/comments$", 422, message="Validation failed")
    world.job(pytest_log())
    for _ in range(2):
        world.repo.add_status(
            world.repo.push(), "ci/circleci: test", "failure", "https://circleci.com/gh/acme/widgets/7"
        )
    world.repo.add_status(world.repo.push(), "elsewhere", "failure")
    await world.settle()
    world.github.fault("GET", r"/actions/jobs/\d+$", 422, message="No such job")
    world.job(pytest_log(), name="another")
    await world.settle()

    report = (await bot.get(API)).json
    assert [(log["job"]["name"], log["job"]["url"]) for log in report["unread_logs"]][::3] == [("elsewhere", None)]
    assert [reason["jobs"] for reason in report["unread_reasons"]] == [2, 1]
    assert [reason["jobs"] for reason in (await bot.get(f"{API}?q=CIRCLECI")).json["unread_reasons"]] == [2]
    assert '>[[ci]]\nkind = "circleci"</pre>' in html.unescape((await bot.get(PAGE)).text)
    words = await words_on(bot, PAGE)
    assert "Refused GitHub did not let it report a failure in a new comment on #1 · See the flake" in words
    assert "GitHub said: Validation failed" in words
    assert "line 1: Unknown key dry_runn" in words
    assert "last good version" in words
    assert report["stuck"][0]["id"] in await words_on(bot, f"{PAGE}/stuck")
    assert "samehere retry" in words
    assert "Configuration error" in await words_on(bot, "/repositories")


async def test_every_row_of_a_long_list_can_be_reached(world):
    world.operator["issues"] = {"open": "never"}
    bot = await world.start()
    tests = [f"t.py::test_case_{n}" for n in range(105)]
    world.job(pytest_log(*((test, f"Fault{'x' * n}Error: no") for n, test in enumerate(tests))))
    await world.settle()
    entry = {"repo": world.repo.id, "at": time.time(), "action": "reply", "why": "", "outcome": "pretended"}
    entries = [entry | {"id": str(n), "text": f"Reply number {n}."} for n in range(105)]
    await stored.change(stored.default_url(world), sa.insert(tables.activity).values(entries))

    first, second, third = [(await bot.get(f"{API}?page={page}")).json for page in (1, 2, 3)]
    for name, key, expected in [("flakes", "test", tests), ("unmatched", "test", tests), ("activity", "text", None)]:
        expected = expected or [entry["text"] for entry in entries]
        assert sorted(row[key] for row in first[name] + second[name]) == sorted(expected)
        assert first["totals"][name] == 105
        assert len(first[name]) == 100
        assert third[name] == []
        assert f"{PAGE}/{name}?days=7&page=2#{name}" in await links_on(bot, f"{PAGE}/{name}?days=7")
        assert second[name][-1][key] in await words_on(bot, f"{PAGE}/{name}?page=2")
    assert set(first["truncated"]) == {"flakes", "unmatched", "activity"}
    assert second["truncated"] == []
    past_the_end = await bot.get(f"{PAGE}/activity?days=7&page=9")
    assert past_the_end.headers["Location"] == f"{PAGE}/activity?days=7&page=2"
    assert (await words_on(bot, PAGE)).count("See all 105") == 2
    assert (await words_on(bot, f"{PAGE}/activity?q=NUMBER+104")).count("Reply number") == 1


async def test_periods_and_addresses(world):
    world.operator["retention"] = {"days": 14}
    bot = await world.start(PUBLIC_URL="https://example.org/bot/")
    with world.ago(days=10):
        world.job(pytest_log())
    await world.settle()

    report = (await bot.get(f"{API}?days=90")).json
    flake = f"{PAGE}/flakes/{report['flakes'][0]['id']}"
    assert report["days"] == 14
    assert len(report["flakes"][0]["daily"]) == 14
    words = await words_on(bot, PAGE)
    assert "last 14 days" in words
    assert "30 days" not in words
    assert "No flake in this period" in await words_on(bot, f"{PAGE}?days=7")
    assert "It has not failed in the last 7 days" in await words_on(bot, f"{flake}?days=7")
    for path in ["/", f"{PAGE}/", f"/bot{PAGE}", f"{flake}/", "/bot"]:
        own = [link for link in await links_on(bot, f"{path}?days=11") if link.startswith("/")]
        assert all(link.startswith("/bot/") for link in own)
        assert "/bot/?days=11" in own
        # The search form has the period in a field.
        assert len([link for link in own if "days=" not in link]) == 1
    assert (await bot.get(f"/bot{API}/")).json["total"] == 1

    bad = {
        "days": ["0", "366", "-1", "", "٣", "9" * 5000],
        "page": ["0", "x"],
        "state": ["odd"],
        "fix": ["odd"],
        "q": ["\0", "a" * 1001],
    }
    for name, value in [(name, value) for name, values in bad.items() for value in values]:
        answer = await bot.get(API, params={name: value})
        assert answer.status == 400
        assert f"Give {name} as" in answer.json["error"]
    for path in [f"{PAGE}/flakes/abc", f"{API}/abc", "/repos/acme", "/api/nothing"]:
        answer = await bot.get(path)
        assert answer.status == 404
        assert "Nothing here" in answer.text


async def test_without_an_app_it_points_to_the_setup_link(world):
    bot = await world.start(GITHUB_APP_ID=None, GITHUB_PRIVATE_KEY=None, GITHUB_WEBHOOK_SECRET=None)
    for path in ["/", PAGE, f"{PAGE}/flakes/abc", API, "/api/flakes", "/sign-in"]:
        answer = await bot.get(path)
        assert answer.status == 503
        assert "set-up link" in answer.text
        assert "token=" not in answer.text


async def test_an_unreachable_database_gets_a_503(world, postgres, postgres_url):
    bot = await world.start(DATABASE_URL=postgres_url)
    postgres.stop()
    try:
        page, api = await bot.get("/"), await bot.get(API)
    finally:
        postgres.start()
    assert page.status == 503
    assert api.status == 503
    assert "database is unavailable" in page.text
    assert "database is unavailable" in api.json["error"]
    assert (await bot.get("/")).status == 200


async def test_a_pass_that_arrives_late_is_one_of_a_flakes_runs(world):
    world.repo.open_issue(KNOWN)
    bot = await world.start()
    with world.ago(days=2):
        world.job(pytest_log(), on=world.repo.open_pull()).rerun(passing_log(), "success")
    world.job(pytest_log(), on=world.repo.open_pull()).rerun(passing_log(), "success")
    await world.settle()
    with world.ago(days=1):
        world.job(passing_log(), "success")
    await world.settle()
    assert (await bot.get(API)).json["flakes"][0]["flake_rate"] == {"failures": 2, "runs": 5}
