"""What each kind of answer from GitHub means."""

import asyncio
import time
from email.utils import formatdate

import aiohttp
import pytest

from bot.github.auth import Access, PlainToken, Uninstalled
from bot.github.client import Allowance, RateLimited
from bot.runtime.errors import Refused, Unavailable, retry_after

ISSUES = "/repos/acme/widgets/issues"
JSON = {"Content-Type": "application/json"}


@pytest.fixture
def client(world, app):
    return app.access(world.repo.installation.id).client


@pytest.mark.parametrize(
    ("answer", "meaning"),
    [
        ({"status": 500, "message": "Server Error"}, Unavailable),
        ({"status": 520}, Unavailable),
        ({"status": 404}, Unavailable),
        ({"status": 200}, Unavailable),
        ({"status": 200, "body": b'[{"number": 1', "headers": JSON}, Unavailable),
        ({"status": 200, "body": b'["\xff"]', "headers": JSON}, Unavailable),
        ({"status": 200, "body": b"", "headers": JSON}, Unavailable),
        ({"status": 200, "body": b'["\\ud83d', "headers": JSON}, Unavailable),
        ({"drop": True}, Unavailable),
        ({"status": 401, "message": "Bad credentials"}, Unavailable),
        ({"status": 403, "message": "This installation has been suspended"}, Unavailable),
        ({"status": 403, "message": "Resource not accessible by integration"}, Refused),
        ({"status": 410, "message": "This issue was deleted"}, Refused),
        ({"status": 422, "message": "Validation Failed"}, Refused),
        ({"status": 301, "headers": {"Location": "/elsewhere"}}, Refused),
    ],
)
async def test_faults_are_sorted_by_whether_a_retry_can_cure_them(world, client, answer, meaning):
    world.github.fault("GET", ISSUES, times=2, **answer)

    with pytest.raises(meaning):
        await client.getitem(ISSUES)


@pytest.mark.parametrize(
    ("answer", "seconds"),
    [
        ({"status": 403, "message": "You have exceeded a secondary rate limit."}, 60),
        ({"status": 422, "message": "was submitted too quickly"}, 60),
        ({"status": 429}, 60),
        ({"status": 429, "headers": {"Retry-After": 90}}, 90),
        ({"status": 503, "headers": {"Retry-After": 30}}, 30),
        ({"status": 403, "message": "No", "headers": {"x-ratelimit-remaining": 0, "x-ratelimit-reset": "soon"}}, 60),
    ],
)
async def test_a_limit_stops_all_further_requests_for_its_time(world, client, answer, seconds):
    world.github.fault("GET", ISSUES, **answer)

    with pytest.raises(RateLimited) as limit:
        await client.getitem(ISSUES)
    with pytest.raises(RateLimited):
        await client.getitem("/repos/acme/widgets/labels")

    assert limit.value.seconds == seconds
    assert len(world.github.received("GET")) == 1


def test_retry_after_may_be_a_date_or_nonsense():
    assert retry_after({"retry-after": formatdate(time.time() + 120, usegmt=True)}) == pytest.approx(120, abs=5)
    assert retry_after({"retry-after": "presently"}) is retry_after({}) is None


async def test_one_token_serves_many_requests_and_is_renewed_once_when_revoked(world, client):
    for minted in (1, 2):
        await asyncio.gather(*(client.getitem(ISSUES) for _ in range(10)))
        assert len(world.github.received("POST", "/access_tokens$")) == minted
        world.github.tokens.clear()


async def test_the_token_goes_to_no_other_server(world, client):
    elsewhere = f"{world.github.storage.origin}/blobs/0"
    world.github.fault("GET", ISSUES, 302, headers={"Location": elsewhere})
    world.github.fault("GET", ISSUES, 200, body=b"[]", headers=JSON | {"Link": f'<{elsewhere}>; rel="next"'})

    for _ in world.github.faults:
        with pytest.raises(Refused):
            await anext(client.getiter(ISSUES))

    assert world.github.storage.requests == []


async def test_the_app_knows_where_it_is_installed(world, app, client):
    installation = world.repo.installation
    world.repo.rename("sprockets")
    assert await app.installation_on("acme/widgets") == installation.id

    installation.uninstall()

    assert await app.installation_on("acme/sprockets") is None
    with pytest.raises(Uninstalled):
        await client.getitem(ISSUES)


@pytest.mark.parametrize("half", [b"\\ud83d", b"\\uDE00"])
async def test_half_a_surrogate_pair_costs_only_itself(world, client, half):
    world.github.fault("GET", ISSUES, 200, body=b'["a' + half + b' \\ud83d\\ude00"]', headers=JSON)

    (text,) = await client.getitem(ISSUES)

    assert text.encode().decode() in ("a? 😀", "a\ufffd 😀")


@pytest.fixture
async def workflow(world):
    async with aiohttp.ClientSession() as session:
        yield Access(session, world.github.api_url, PlainToken(world.repo.workflow_token(issues="read")))


async def test_a_refusal_names_the_missing_permission(workflow):
    with pytest.raises(Refused, match="it needs issues=write"):
        await workflow.client.post(ISSUES, data={"title": "A"})


async def test_requests_stop_at_what_is_kept_for_others_until_the_reset(world, workflow):
    workflow.allowance.keep, world.repo.workflow_quota.remaining = 200, 202
    for _ in range(2):
        await workflow.client.getitem(ISSUES)

    with pytest.raises(RateLimited) as limit:
        await workflow.client.getitem(ISSUES)

    assert world.repo.workflow_quota.remaining == 200
    assert time.time() + limit.value.seconds == pytest.approx(world.repo.workflow_quota.reset, abs=2)
    workflow.allowance.resets_at = time.time() - 1
    assert await workflow.client.getitem(ISSUES) == []


def test_a_share_of_the_limit_is_known_only_until_the_reset():
    allowance, reset = Allowance(), str(int(time.time()) + 60)
    assert not allowance.is_below(1.0)
    headers = {"x-ratelimit-limit": "1000", "x-ratelimit-remaining": "400", "x-ratelimit-reset": reset}

    allowance.note(headers)
    allowance.note(headers | {"x-ratelimit-remaining": "999", "x-ratelimit-resource": "graphql"})

    assert not allowance.is_below(0.3)
    assert not allowance.is_below(0.4)
    assert allowance.is_below(0.5)
    allowance.resets_at = time.time() - 1
    assert not allowance.is_below(0.5)
