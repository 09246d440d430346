import asyncio
import io
import json
from urllib.parse import urlencode

import pytest

from bot.queue.sqlite import SqliteQueue
from tests.harness import stored
from tests.harness.world import NO_APP


@pytest.fixture
def opened(world):
    """The body of a delivery about a new issue."""
    world.github.webhooks.active = True
    with world.github.webhooks.held() as deliveries:
        world.repo.open_issue("Uploads break", labels=["Bug"])
    return next(delivery.body for delivery in deliveries if delivery.event == "issues")


def titles(world):
    return [row["title"] for row in stored.rows(stored.default_url(world))["issues"]]


async def deliver(world, body, event="issues", **changes):
    headers = world.github.webhooks.headers(event, body) | {k.replace("_", "-"): v for k, v in changes.items()}
    sent = {name: value for name, value in headers.items() if value is not None}
    return await world.bots[-1].post("/webhook", data=io.BytesIO(body), headers=sent)


async def test_a_bad_or_missing_signature_gets_401(world, opened):
    await world.start()
    of_another_body = world.github.webhooks.headers("issues", b"{}")["X-Hub-Signature-256"]

    for signature in (None, "", "sha256=", "sha256=é", "sha1=" + "0" * 40, of_another_body):
        answer = await deliver(world, opened, X_Hub_Signature_256=signature)
        assert (answer.status, "secret" in answer.text) == (401, True), signature
    assert (await deliver(world, b"not JSON", X_Hub_Signature_256=of_another_body)).status == 401

    await world.settle()
    assert titles(world) == []


async def test_a_bad_body_gets_400(world, opened):
    await world.start()
    bodies = [b"", b"[]", b"null", opened[:-9], b"\xff\xfe", b"payload=%ff", b'{"a":' * 100_000]

    for event in ("issues", "star"):
        assert [(await deliver(world, body, event)).status for body in bodies] == [400] * len(bodies)
    assert (await deliver(world, b'{"issue": {"number": "one"}}')).status == 400
    assert (await deliver(world, opened, X_GitHub_Event=None)).status == 400
    assert (await deliver(world, opened, X_GitHub_Delivery=None)).status == 400


async def test_a_delivery_of_no_interest_gets_200(world, opened):
    await world.start()

    answers = [await deliver(world, opened, event) for event in ("ping", "star", "check_run")]

    assert [answer.status for answer in answers] == [200, 200, 200]


@pytest.mark.parametrize(
    ("spelt", "title"),
    [
        (lambda body: urlencode({"payload": body}).encode(), "Uploads break"),
        (lambda body: body.replace(b"Uploads break", rb"Uploads \ud83d"), "Uploads ?"),
        (lambda body: json.dumps(json.loads(body) | {"padding": "x" * 24_000_000}).encode(), "Uploads break"),
    ],
    ids=["a form", "half a surrogate pair", "24 MB"],
)
async def test_whatever_github_may_send_is_accepted(world, opened, spelt, title):
    await world.start()

    assert (await deliver(world, spelt(opened))).status == 202

    await world.settle()
    assert titles(world) == [title]


async def test_a_body_larger_than_any_of_githubs_is_refused(world):
    await world.start()

    assert (await deliver(world, b" " * (27 << 20))).status == 413


async def test_a_database_that_does_not_answer_gets_503_in_time(world, opened, monkeypatch):
    await world.start()
    monkeypatch.setattr("bot.queue.intake.WRITE_SECONDS", 0.05)
    monkeypatch.setattr(SqliteQueue, "put", lambda *_: asyncio.sleep(600))

    assert (await deliver(world, opened)).status == 503


async def test_deliveries_are_refused_until_there_is_an_app(world, opened):
    await world.start(**NO_APP)

    assert (await deliver(world, opened)).status == 503
