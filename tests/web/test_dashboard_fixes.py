"""The dashboard says what is left to fix, whether a fix held, and where a flake is."""

from tests.harness.logs import ERROR, TEST, passing_log, pytest_log
from tests.web.pages import API, PAGE, listed, words_on

OTHER = "tests/test_cache.py::test_expiry"


async def test_a_closed_flake_goes_last_until_it_comes_back(world, database_url):
    with world.ago(days=10):
        issue = world.repo.open_issue("test_resumes_after_reset is flaky")
        world.repo.open_issue("test_expiry is flaky")
        old_pull = world.repo.open_pull()
    bot = await world.start(DATABASE_URL=database_url)
    with world.ago(days=9):
        for _ in range(3):
            world.job(pytest_log(), on=world.repo.open_pull()).rerun(passing_log(), "success")
    world.job(pytest_log(OTHER), on=world.repo.open_pull(), name="cache").rerun(passing_log(), "success")
    await world.settle()
    assert await listed(bot) == [TEST, OTHER]

    with world.ago(days=3):
        issue.close()
    await world.settle()
    report = (await bot.get(f"{API}?days=7")).json
    left, closed = report["flakes"]
    assert left["closed_at"] is None
    assert closed["test"] == TEST
    assert closed["came_back_at"] is None
    assert report["left_to_fix"] == 1
    assert await listed(bot, fix="closed") == [TEST]
    words = await words_on(bot, PAGE)
    assert words.index(OTHER) < words.index(TEST)
    assert f"Closed on {closed['closed_at'][:10]}." in words
    assert f"{closed['passes_still_needed']} more needed to show a fix" in words

    with world.ago(days=2):
        world.job(passing_log(), "success")
    await world.settle()
    assert (await bot.get(API)).json["flakes"][1]["passes_still_needed"] == closed["passes_still_needed"] - 1

    with world.ago(days=1):
        world.job(pytest_log(), on=old_pull)
    await world.settle()
    assert await listed(bot) == [OTHER, TEST]
    assert "only on code that may lack the fix" in await words_on(bot, PAGE)

    world.job(pytest_log())
    await world.settle()
    back = (await bot.get(API)).json["flakes"][0]
    assert back["test"] == TEST
    assert back["fix"] == "failed"
    assert f"Came back It failed again on {back['came_back_at'][:10]}" in await words_on(bot, PAGE)


async def test_a_breakage_with_the_same_error_adds_no_pull_request_to_a_flake(world, database_url):
    world.repo.open_issue("test_resumes_after_reset is flaky")
    bot = await world.start(DATABASE_URL=database_url)
    world.job(pytest_log(), on=world.repo.open_pull()).rerun(passing_log(), "success")
    for _ in range(6):
        world.job(pytest_log())
    world.job(pytest_log(), on=world.repo.open_pull())
    world.job(passing_log(), "success")
    await world.settle()

    (row,) = (await bot.get(API)).json["flakes"]
    assert row["state"] == "flaky"
    assert row["pull_requests"] == 1


async def test_a_search_finds_a_flake_by_what_people_call_it(world, database_url):
    test = "tests/test_m1.py::TestUpload::test_resumes"
    similar = "tests/test_m10.py::TestUpload::test_resumes_twice"
    issue = world.repo.open_issue(f"Flaky test: {test}")
    world.repo.open_issue(f"Flaky test: {similar}")
    gadgets = world.github.add_repo("acme/gadgets")
    gadgets.open_issue(f"Flaky test: {OTHER}")
    bot = await world.start(DATABASE_URL=database_url)
    with world.ago(days=40):
        world.job(pytest_log(test), on=world.repo.open_pull())
    world.job(pytest_log(similar, error="KeyError: 'widget #12'"), on=world.repo.open_pull())
    world.job(pytest_log(OTHER, error="KeyError: 'ttl'"), on=gadgets.open_pull())
    await world.settle()

    assert await listed(bot) == [similar]
    for text in [
        test,
        "tests.test_m1.TestUpload.test_resumes",
        "test_resumes (tests.test_m1.TestUpload)",
        "TESTUPLOAD#test_resumes() reset",
        f"#{issue.number}",
        f"acme/widgets#{issue.number}",
        f"TestUpload > {ERROR}",
    ]:
        assert await listed(bot, q=text) == [test], text
    assert await listed(bot, q="widget") == [similar]
    assert await listed(bot, "/api/flakes", q="gadget") == [OTHER]
    for text in ["gadgets resumes", "a." * 500, "é" * 1000, " ".join(map(str, range(250))), "#" + "9" * 30, "\\ ["]:
        assert await listed(bot, "/api/flakes", q=text) == [], text


async def test_a_row_names_its_tests_earlier_issue(world):
    with world.ago(days=45):
        first = world.repo.open_issue("test_resumes_after_reset is flaky")
    bot = await world.start()
    with world.ago(days=40):
        world.job(pytest_log()).rerun(passing_log(), "success")
    await world.settle()
    with world.ago(days=35):
        first.close()
    await world.settle()
    world.job(pytest_log()).rerun(passing_log(), "success")
    await world.settle()

    (row,) = (await bot.get(API)).json["flakes"]
    assert row["issue"] == world.opened[0].number
    assert row["other_issues"] == [{"issue": first.number, "issue_state": "closed", "title": first.title}]
    assert row["fix"] == "failed"
    assert f"also #{first.number} (closed)" in await words_on(bot, PAGE)


async def test_a_cap_on_new_issues_is_shown_while_it_matters(world):
    world.operator["issues"] = {"max_open": 1}
    bot = await world.start()
    world.job(pytest_log()).rerun(passing_log(), "success")
    await world.settle()
    world.job(pytest_log(OTHER)).rerun(passing_log(), "success")
    await world.settle()
    assert (await bot.get(API)).json["caps"] == [{"cap": "max_open", "limit": 1, "is_reached": True, "flakes": 1}]
    assert "The bot is opening no new issues" in await words_on(bot, PAGE)

    world.configure("[issues]\nmax_open = 5\n")
    await world.settle()
    world.job(pytest_log(OTHER)).rerun(passing_log(), "success")
    await world.settle()
    assert (await bot.get(API)).json["caps"] == []
