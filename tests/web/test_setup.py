import html
import json
import re

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from yarl import URL

from bot.github.reach import github_can_reach
from bot.runtime.credentials import AppCredentials
from bot.runtime.settings import load_settings
from bot.web.setup import Setup
from tests.harness.bots import free_port

PUBLIC = "https://bot.example.org"


class Site:
    """The set-up pages of a server that has no App."""

    def __init__(self, world, session):
        self.world, self.session, self.created, self.server = world, session, [], None
        self.start_error = None

    async def open(self, **env):
        port = free_port()
        environ = {"GITHUB_API_URL": self.world.github.api_url, "HOST": "127.0.0.1", "PORT": str(port)} | env
        setup = Setup(load_settings(environ, self.world.home), self.session, self.on_created)
        app = web.Application()
        app.add_routes(setup.routes())
        self.server, self.link = TestServer(app, port=port), setup.link
        await self.server.start_server()

    async def on_created(self, credentials):
        if self.start_error:
            raise self.start_error
        self.created.append(credentials)

    async def get(self, path, **query):
        async with self.session.get(self.server.make_url(path), params=query) as response:
            self.headers = response.headers
            return response.status, await response.text()

    async def begin(self, **query):
        return await self.get("/setup", token=URL(self.link).query["token"], **query)

    async def state(self):
        action, _ = form_of((await self.begin(address=PUBLIC))[1])
        self.world.github.manifest_codes.add("c0de")
        return action.query["state"]

    async def finish(self):
        return await self.get("/setup/callback", code="c0de", state=await self.state())


@pytest.fixture
async def site(world):
    async with aiohttp.ClientSession() as session:
        yield (site := Site(world, session))
        if site.server:  # a test that skips has opened none
            await site.server.close()


def form_of(page):
    action, manifest = re.search(r'(?s)method="post" action="(.*?)".*?name="manifest" value="(.*?)"', page).groups()
    return URL(html.unescape(action)), json.loads(html.unescape(manifest))


def credentials_of(world):
    return AppCredentials(str(world.github.app.id), world.github.app.pem, world.github.webhooks.secret)


def shown_credentials(page, directory):
    """What a server would make of the lines on the page, pasted into its `.env`."""
    directory.mkdir()
    (directory / ".env").write_text(html.unescape(re.search(r"(?s)<pre.*?>(.*?)</pre>", page)[1]))
    return load_settings({}, directory).app


async def test_the_manifest_asks_for_a_private_app_with_what_the_bot_needs(site, world):
    await site.open(PUBLIC_URL=PUBLIC)
    assert site.link.startswith(f"{PUBLIC}/setup?token=")
    action, manifest = form_of((await site.begin())[1])
    assert str(action.with_query(None)) == f"{world.github.origin}/settings/apps/new"
    assert manifest["hook_attributes"]["url"] == f"{PUBLIC}/webhook"
    assert manifest["redirect_url"] == f"{PUBLIC}/setup/callback"
    assert manifest["public"] is False
    assert manifest["default_permissions"] == world.github.app.permissions
    assert sorted(manifest["default_events"]) == sorted(world.github.app.events)


@pytest.mark.parametrize("typed", ["acme", " @acme ", "https://github.com/orgs/acme/"])
async def test_an_organization_as_people_name_it(site, typed):
    await site.open(PUBLIC_URL=PUBLIC)
    action, _ = form_of((await site.begin(organization=typed))[1])
    assert action.path == "/organizations/acme/settings/apps/new"


@pytest.mark.parametrize("field", ["organization", "address"])
async def test_a_bad_entry_is_explained_and_stays_text(site, field):
    await site.open(PUBLIC_URL=PUBLIC)
    status, page = await site.begin(**{field: '"><b>My Company'})
    assert status == 400
    assert 'role="alert"' in page
    assert "My Company" in page
    assert "<b>" not in page


@pytest.mark.parametrize("env", [{}, {"PUBLIC_URL": "http://localhost:8080"}])
async def test_without_a_public_address_it_asks_for_one(site, env):
    await site.open(**env)
    status, page = await site.begin()
    assert status == 200
    assert "On a laptop" in page
    assert "manifest" not in page
    assert (await site.begin(address="localhost:8080"))[0] == 400
    for typed, webhook in [("bot.example.org/webhook", f"{PUBLIC}/webhook"), ("smee.io/abc", "https://smee.io/abc")]:
        _, manifest = form_of((await site.begin(address=typed))[1])
        assert manifest["hook_attributes"]["url"] == webhook
        assert manifest["redirect_url"] == site.link.partition("?")[0] + "/callback"


@pytest.mark.parametrize(
    ("host", "from_github_com", "from_enterprise_server"),
    [
        ("bot.example.org", True, True),
        ("10.0.0.5:8080", False, True),
        ("laptop.local", False, True),
        ("laptop", False, True),
        ("app.localhost", False, False),
        ("[::1]", False, False),
        ("0.0.0.0", False, False),
    ],
)
def test_which_addresses_github_can_reach(host, from_github_com, from_enterprise_server):
    assert github_can_reach(f"http://{host}", "https://github.com") is from_github_com
    assert github_can_reach(f"http://{host}", "https://git.example.org") is from_enterprise_server


@pytest.mark.parametrize("guess", [None, "", "wrong", "é"])
async def test_a_wrong_token_or_state_gets_nowhere(site, world, guess):
    await site.open()
    state = await site.state()
    status, page = await site.get("/setup", **({} if guess is None else {"token": guess}))
    assert status == 403
    assert state not in page
    assert (await site.get("/setup/callback", code="c0de", **({} if guess is None else {"state": guess})))[0] == 403
    assert not world.github.requests


async def test_the_credentials_are_saved_applied_and_shown_once(site, world):
    await site.open(PUBLIC_URL=f"{PUBLIC}/bot")
    state = await site.state()
    status, page = await site.get("/setup/callback", code="c0de", state=state)
    assert status == 200
    assert site.headers["Cache-Control"] == "no-store"
    assert site.headers["Referrer-Policy"] == "no-referrer"
    assert site.created == [credentials_of(world)] == [load_settings({}, world.home).app]
    assert shown_credentials(page, world.home / "elsewhere") == credentials_of(world)
    assert f"{world.github.origin}/github-apps/same-here/installations/new" in page
    assert 'href="/bot/"' in page

    world.github.manifest_codes.add("another")
    status, page = await site.get("/setup/callback", code="another", state=state)
    assert status == (await site.begin())[0] == 410
    assert world.github.webhooks.secret not in page
    assert len(site.created) == 1
    assert 'href="/bot/"' in page


async def test_the_credentials_are_shown_even_if_saving_and_starting_fail(site, world):
    await site.open()
    (world.home / "data").write_text("a file where the folder should be")
    site.start_error = RuntimeError("no database")
    status, page = await site.finish()
    assert status == 200
    assert "could not be saved" in page
    assert "could not be started" in page
    assert shown_credentials(page, world.home / "elsewhere") == credentials_of(world)


async def test_a_secret_is_made_if_github_gives_none(site, world):
    await site.open()
    world.github.webhooks.secret = None
    _, page = await site.finish()
    assert "Paste the one below" in page
    assert f"SECRET={site.created[0].webhook_secret}\n" in page
    assert len(site.created[0].webhook_secret) == 40


@pytest.mark.parametrize("trouble", [{"status": 503}, {"status": 200}, {"drop": True}])
async def test_a_reload_gets_past_trouble_at_github(site, world, trouble):
    await site.open()
    world.github.fault("POST", "conversions", **trouble)
    status, page = await site.finish()
    assert status == 502
    assert "Reload" in page
    assert not site.created
    assert (await site.finish())[0] == 200


@pytest.mark.parametrize("code", ["expired", "", "a/b"])
async def test_a_bad_code_is_explained(site, code):
    await site.open()
    status, page = await site.get("/setup/callback", code=code, state=await site.state())
    assert status == 400
    assert "works once" in page
    assert not site.created


async def test_a_laptop_sets_up_an_organization_in_a_browser(site, world, page):
    await site.open()
    await page.set_viewport_size({"width": 360, "height": 700})
    complaints = []
    page.on("console", lambda message: "Content Security Policy" in message.text and complaints.append(message.text))

    async def fits_the_phone():
        return await page.evaluate("document.documentElement.scrollWidth") == 360

    await page.goto(site.link)
    assert await fits_the_phone()
    await page.get_by_label("Public address").fill("tunnel.example.org")
    await page.get_by_role("button", name="Continue").click()
    await page.get_by_label("organisation").fill(organization := "acme_" + "w" * 34)
    await page.get_by_role("button", name="Choose").click()
    create = page.get_by_role("button", name=f"Create it in {organization}")
    await create.wait_for()
    assert await fits_the_phone()
    async with page.expect_response(re.compile("/settings/apps/new")):
        await create.click()

    (posted,) = world.github.received("POST", f"^/organizations/{organization}/settings/apps/new$")
    assert "token" not in posted.headers["Referer"]
    manifest = json.loads(URL(f"?{posted.body.decode()}", encoded=True).query["manifest"])
    assert manifest["hook_attributes"]["url"] == "https://tunnel.example.org/webhook"
    world.github.manifest_codes.add("c0de")
    await page.wait_for_load_state()
    await page.goto(f"{manifest['redirect_url']}?code=c0de&state={posted.query['state']}")
    assert await page.get_by_role("link", name="Install on GitHub").is_visible()
    assert await fits_the_phone()
    assert site.created == [credentials_of(world)]
    assert not complaints
