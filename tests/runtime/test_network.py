"""aiohttp and PyGithub take the same way to a server, and trust the same certificates."""

import asyncio
import os
import ssl

import aiohttp
import certifi
import pytest
from github import Auth, Github, GithubException
from yarl import URL

from bot.runtime.network import check_network_settings, new_session, pygithub_options
from bot.runtime.settings import SettingsError
from tests.fakes.proxy import Proxy, TlsFront
from tests.harness.logs import pytest_log


@pytest.fixture
async def proxy():
    async with Proxy() as proxy:
        yield proxy


@pytest.fixture
async def front(world):
    async with TlsFront(world.github, world.home) as front:
        yield front


async def with_aiohttp(world, origin, environ):
    headers = {"Authorization": f"token {world.github.personal_token()}"}
    async with new_session(environ) as session:
        try:
            async with session.get(f"{origin}/api/v3/user", headers=headers) as response:
                return response.status == 200
        except aiohttp.ClientError as error:
            assert "s3cret" not in str(error)
            return False


async def with_pygithub(world, origin, environ):
    def ask():
        auth = Auth.Token(world.github.personal_token())
        with pygithub_options(environ) as options, Github(base_url=f"{origin}/api/v3", auth=auth, **options) as github:
            try:
                return github.get_user().login == "maintainer"
            except (OSError, GithubException):
                return False

    before = dict(os.environ)
    reached = await asyncio.to_thread(ask)
    assert os.environ == before
    return reached


@pytest.fixture(params=[with_aiohttp, with_pygithub])
def reaches(request, world):
    return lambda origin, **environ: request.param(world, origin, {name: str(value) for name, value in environ.items()})


async def test_the_variables_choose_the_proxy(world, reaches, proxy):
    for environ, is_used in [
        ({}, False),
        ({"HTTP_PROXY": proxy.url}, True),
        ({"http_proxy": proxy.url.removeprefix("http://"), "HTTP_PROXY": "socks5://127.0.0.1"}, True),
        ({"ALL_PROXY": proxy.url}, True),
        ({"HTTPS_PROXY": proxy.url}, False),
        ({"HTTP_PROXY": proxy.url, "NO_PROXY": "example.org"}, True),
        ({"HTTP_PROXY": proxy.url, "NO_PROXY": "example.org, 127.0.0.1"}, False),
        ({"HTTP_PROXY": proxy.url, "no_proxy": "127.0.0.0/8"}, False),
        ({"HTTP_PROXY": proxy.url, "NO_PROXY": "*"}, False),
    ]:
        proxy.heads.clear()
        assert await reaches(world.github.origin, **environ), environ
        assert bool(proxy.heads) == is_used, environ


async def test_a_tunnel_gets_the_proxys_login_and_never_the_token(world, reaches, proxy, front):
    proxy.authorization = aiohttp.encode_basic_auth("me", "s3cret@1")

    for password, is_right in [("s3cret%401", True), ("s3cret", False)]:
        address = proxy.url.replace("//", f"//me:{password}@")
        assert await reaches(front.origin, HTTPS_PROXY=address, SSL_CERT_FILE=front.authority) == is_right

    assert [head.split()[0] for head in proxy.heads] == ["CONNECT", "CONNECT"]
    assert not any("token" in head for head in proxy.heads)
    assert ["Proxy-Authorization" in request.headers for request in world.github.requests] == [False]


async def test_any_of_the_variables_names_a_private_authority(reaches, front, tmp_path):
    (folder := tmp_path / "certificates").mkdir()
    from_notepad = folder / "private.crt"
    from_notepad.write_text(f"Our authorité\n{front.authority.read_text()}", encoding="utf-16", newline="\r\n")

    assert not await reaches(front.origin)
    assert await reaches(front.origin, SSL_CERT_FILE=from_notepad)
    assert await reaches(front.origin, REQUESTS_CA_BUNDLE=folder)
    assert await reaches(front.origin, SSL_CERT_FILE=certifi.where(), REQUESTS_CA_BUNDLE=front.authority)


def test_the_public_authorities_stay_trusted_beside_a_private_one(front):
    public = ssl.create_default_context(cafile=certifi.where()).get_ca_certs(binary_form=True)

    with pygithub_options({"REQUESTS_CA_BUNDLE": str(front.authority)}) as options:
        trusted = ssl.create_default_context(cafile=options["verify"]).get_ca_certs(binary_form=True)

    assert set(public) < set(trusted)


async def test_no_login_from_netrc_is_sent(world, reaches, proxy, monkeypatch):
    (netrc := world.home / ".netrc").write_text("default login me password s3cret\n")
    monkeypatch.setenv("NETRC", str(netrc))
    link = URL(world.github.storage.link(b"the log"), encoded=True)

    assert await reaches(world.github.origin, HTTP_PROXY=proxy.url)
    async with new_session({"HTTP_PROXY": proxy.url}) as session, session.get(link) as response:
        assert await response.read() == b"the log"
    assert not any("Basic" in head for head in proxy.heads)


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("HTTPS_PROXY", "socks5://me:s3cret@127.0.0.1:1080", "address of an HTTP proxy"),
        ("https_proxy", "http://me:s3cret#1@127.0.0.1:3128", "Percent-encode"),
        ("HTTP_PROXY", "http://me:123/s3cret@127.0.0.1", "Percent-encode"),
        ("SSL_CERT_FILE", "missing.pem", "cannot be read"),
        ("REQUESTS_CA_BUNDLE", __file__, "must hold whole certificates"),
    ],
)
async def test_a_bad_value_is_named_and_left_out_and_not_shown(reaches, world, caplog, name, value, words):
    with pytest.raises(SettingsError, match=f"{name} .*{words}"):
        check_network_settings({name: value})

    assert await reaches(world.github.origin, **{name: value})
    assert words in caplog.text
    assert "s3cret" not in caplog.text


def write_dotenv(world, text):
    """Write a `.env` file with this text and the secrets.

    The file may not decide where secrets from the environment go, so they move into it.
    """
    world.env |= {"GITHUB_PRIVATE_KEY": None, "JENKINS_TOKEN": None}
    secrets = f'GITHUB_PRIVATE_KEY="{world.github.app.pem}"\nJENKINS_TOKEN={world.jenkins.token}\n'
    (world.home / ".env").write_text(secrets + text)


async def test_the_doctor_reads_both_from_dotenv(world, proxy, front):
    world.github.origin = front.origin
    world.operator["ci"], world.env["GITHUB_API_URL"] = [], world.github.api_url
    write_dotenv(world, f"HTTPS_PROXY={proxy.url}\n")
    untrusted = await world.cli("doctor")
    assert untrusted.returncode == 1
    assert "set SSL_CERT_FILE" in untrusted.stdout

    write_dotenv(world, f"HTTPS_PROXY={proxy.url}\nSSL_CERT_FILE=authority.pem\n")
    proxy.heads.clear()
    result = await world.cli("doctor")

    assert result.returncode == 0, result.stdout + result.stderr
    assert proxy.heads, result.stdout + result.stderr


async def test_the_server_reads_both_from_dotenv(world, proxy, front):
    world.github.origin = front.origin
    write_dotenv(world, f"HTTPS_PROXY={proxy.url}\nREQUESTS_CA_BUNDLE={front.authority}\n")
    issue = world.repo.open_issue("Flaky test: test_resumes_after_reset")
    await world.start(GITHUB_API_URL=world.github.api_url)

    world.job(pytest_log())
    await world.settle()

    assert issue.bot_text.startswith("Same here")
    assert {head.split()[0] for head in proxy.heads} == {"CONNECT"}
