"""What the dashboard keeps from visitors without the password."""

import base64
import re

import pytest

from bot.store import operations
from bot.store.database import Database
from tests.harness.logs import TEST, pytest_log
from tests.web.pages import API, PAGE

PASSWORD = "sésame: open"
SECRET, SEED = "zanzibar", "918273645"


def basic(password, user="anyone"):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


async def everything(bot, headers=None):
    """Every page that links lead to, as one text. Other periods and filters show no more."""
    texts, paths = {}, ["/"]
    while paths:
        answer = await bot.get(path := paths.pop(), headers=headers)
        assert answer.status == 200
        assert answer.headers["Cache-Control"] == "no-store"
        texts[path] = answer.text
        paths += set(re.findall('href="(/[^"?]*)"', answer.text)) - {*texts, *paths}
    return "".join(texts.values())


async def test_a_private_repository_looks_like_an_unknown_one(world, database_url):
    bot = await world.start(DASHBOARD_PASSWORD=PASSWORD, DATABASE_URL=database_url)
    world.job(pytest_log())
    await world.settle()
    flake = (await bot.get(API)).json["flakes"][0]["id"]
    world.repo.set_private()
    await world.settle()

    assert "widgets" not in await everything(bot)
    assert TEST in await everything(bot, basic(PASSWORD))
    malformed = [{"Authorization": text} for text in ["Basic", "Basic é!", f"Bearer {PASSWORD}"]]
    for headers in [{}, basic(""), basic(PASSWORD[:-1]), basic("", user=PASSWORD), *malformed]:
        for path in [PAGE, API, f"{PAGE}/flakes/{flake}", f"{API}/{flake}"]:
            private = await bot.get(path, headers=headers)
            unknown = await bot.get(path.replace("widgets", "nothing"), headers=headers)
            assert private.status == unknown.status == (401 if headers else 404)
            assert private.text == unknown.text
            assert list(private.headers) == list(unknown.headers)

    world.repo.rename("gizmos")
    await world.settle()
    assert (await bot.get(PAGE)).status == 404
    assert (await bot.get(f"{PAGE}/flakes/{flake}?days=7", headers=basic(PASSWORD))).headers["Location"] == (
        f"/repos/acme/gizmos/flakes/{flake}?days=7"
    )
    assert (await bot.get(API, headers=basic(PASSWORD))).json["repository"] == "acme/gizmos"


@pytest.mark.parametrize("unset", [None, ""])
async def test_while_no_password_is_set_none_is_right(world, unset):
    world.repo.set_private()
    bot = await world.start(DASHBOARD_PASSWORD=unset)
    world.job(pytest_log())
    await world.settle()
    for password in ["", "None"]:
        assert "widgets" not in await everything(bot, basic(password))
        assert (await bot.get(PAGE, headers=basic(password))).status == 404
    assert "DASHBOARD_PASSWORD" in (await bot.get("/sign-in")).text


async def test_signing_in_leads_only_to_the_dashboard_and_ends_with_the_password(world):
    bot = await world.start(DASHBOARD_PASSWORD=PASSWORD)
    refused = await bot.get("/sign-in")
    assert refused.status == 401
    assert refused.headers["WWW-Authenticate"].startswith("Basic ")
    for onward, expected in [(PAGE, PAGE), ("//example.org", "/"), ("https://example.org", "/"), (f"{PAGE}\n", "/")]:
        answer = await bot.get("/sign-in", params={"next": onward}, headers=basic(PASSWORD))
        assert answer.status == 303
        assert answer.headers["Location"] == expected

    async def is_signed_in(answer, server=bot, **headers):
        cookie = answer.headers["Set-Cookie"].partition(";")[0]
        return "Sign out" in (await server.get("/", headers={"Cookie": cookie, **headers})).text

    wrong = await bot.post("/sign-in", data={"password": PASSWORD[:-1]})
    assert wrong.status == 403
    assert "Set-Cookie" not in wrong.headers
    assert (await bot.post("/sign-in", data={"password": "x" * 20_000})).status == 413
    right = await bot.post("/sign-in", data={"password": PASSWORD}, headers={"X-Forwarded-Proto": "https"})
    assert await is_signed_in(right)
    assert {"HttpOnly", "Secure"} <= set(right.headers["Set-Cookie"].split("; "))
    assert "Sign out" not in (await bot.get("/", headers={"Cookie": "samehere=guessed"})).text
    out = await bot.post("/sign-out")
    assert await is_signed_in(out, **basic(PASSWORD))
    assert not await is_signed_in(out, Accept="text/html", **basic(PASSWORD))
    await bot.stop()
    assert not await is_signed_in(right, await world.start(DASHBOARD_PASSWORD="another"))


async def test_signing_out_ends_every_copy_of_that_cookie_and_no_other(world, database_url):
    bot = await world.start(DASHBOARD_PASSWORD=PASSWORD, DATABASE_URL=database_url)
    answers = [await bot.post("/sign-in", data={"password": PASSWORD}) for _ in range(2)]
    ended, other = [{"Cookie": answer.headers["Set-Cookie"].partition(";")[0]} for answer in answers]
    assert "Sign out" in (await bot.get("/", headers=ended)).text

    await bot.post("/sign-out", headers=ended)
    assert "Sign out" not in (await bot.get("/", headers=ended)).text
    assert "Sign out" in (await bot.get("/", headers=other)).text


def fail_in_every_way(world, run):
    world.repo.open_issue("test_known is flaky")
    run(
        f"Using --randomly-seed={SEED}\n"
        + pytest_log("t.py::test_known", "t.py::test_new", error=f"KeyError: '{SECRET}'")
    )
    run(pytest_log("t.py::test_own", error=f"KeyError: '{SECRET}'"), on=world.repo.open_pull())
    run(pytest_log(*(f"t.py::test_{n}" for n in range(12)), error=f"OSError: cannot mount the {SECRET} volume"))


async def expect_only_with_the_password(bot):
    public = await everything(bot)
    assert SECRET not in public.lower()
    assert "KeyError" not in public
    assert "test_known" in public
    assert "test_own" in public
    assert "only with the password" in public
    report = (await bot.get(API, params={"q": SECRET}, headers=basic(PASSWORD))).json
    assert [SECRET in row["error"] for row in report["flakes"] + report["unmatched"]] == [True] * 4
    (known,) = [f"{API}/{row['id']}" for row in report["flakes"] if "test_known" in row["test"]]
    assert SEED in (await bot.get(known, headers=basic(PASSWORD))).text
    assert SEED not in (await bot.get(known)).text
    for path in [API, "/api/flakes", known]:
        totals = (await bot.get(path, params={"q": SECRET})).json["totals"]
        assert not any(total for name, total in totals.items() if name != "errors")


@pytest.mark.parametrize("dry_run", [False, True])
async def test_a_log_that_needed_a_login_is_not_quoted(world, dry_run):
    world.operator["dry_run"] = dry_run
    bot = await world.start(DASHBOARD_PASSWORD=PASSWORD)
    fail_in_every_way(world, world.build)
    await world.settle()
    await expect_only_with_the_password(bot)


async def test_switching_excerpts_off_also_hides_what_a_dry_run_wrote_before(world):
    world.operator["dry_run"] = True
    bot = await world.start(DASHBOARD_PASSWORD=PASSWORD)
    fail_in_every_way(world, world.job)
    await world.settle()
    assert SECRET in await everything(bot)
    world.configure("[issues]\nexcerpts = false\n")
    await world.settle()
    await expect_only_with_the_password(bot)


async def test_a_mistake_in_the_owners_private_file_is_not_quoted(world):
    world.configure(f"{SECRET} = true\n", world.github.add_repo("acme/.github", private=True))
    bot = await world.start(DASHBOARD_PASSWORD=PASSWORD)
    world.job(pytest_log())
    await world.settle()
    public = await everything(bot)
    assert SECRET not in public
    assert "shared configuration file has a mistake" in public
    assert SECRET in (await bot.get(PAGE, headers=basic(PASSWORD))).text


async def test_stuck_work_shows_its_error_only_with_the_password(world, database_url):
    bot = await world.start(DASHBOARD_PASSWORD=PASSWORD, DATABASE_URL=database_url)
    world.job(pytest_log())
    await world.settle()
    database = Database(database_url)
    for id, repo in [("its-own", world.repo.id), ("nobodys", 0)]:
        work = operations.Stuck(id, 1, repo, "result", "{}", f"{SECRET} of {id}", 1.0)
        await database.write(lambda connection, work=work: operations.put_aside(connection, work))
    database.close()

    public = await everything(bot)
    assert "its-own" in public
    assert "nobodys" not in public
    assert SECRET not in public
    index, page = [(await bot.get(path, headers=basic(PASSWORD))).text for path in ["/", PAGE]]
    assert f"{SECRET} of nobodys" in index
    assert "its-own" not in index
    assert f"{SECRET} of its-own" in page
    assert "nobodys" not in page


async def test_a_server_in_private_mode_shows_its_public_repositories_only_with_the_password(world):
    world.github.private_mode = True
    bot = await world.start(DASHBOARD_PASSWORD=PASSWORD)
    assert "widgets" not in await everything(bot)
    world.job(pytest_log())
    await world.settle()

    assert "widgets" not in await everything(bot)
    assert (await bot.get("/api/flakes")).json["total"] == 0
    assert (await bot.get(API)).status == 404
    assert (await bot.get(API, headers=basic(PASSWORD))).json["total"] == 1


async def test_nothing_is_public_until_github_has_shown_it_without_a_login(world):
    bot = await world.start()
    world.job(pytest_log())
    await world.settle()
    world.github.fault("GET", "/repos/acme/widgets$", 502)

    assert (await bot.get(API)).status == 404
