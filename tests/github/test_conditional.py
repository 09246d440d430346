"""Asking again for what has not changed costs nothing of the rate limit."""

import pytest

LABELS = "/repos/acme/widgets/labels"


@pytest.fixture
def small_cache(monkeypatch):
    monkeypatch.setattr("bot.github.conditional.CACHE_BYTES", 50_000)


@pytest.fixture
def client(world, app):
    return app.access(world.repo.installation.id).caching_client


def statuses(world):
    return [request.status for request in world.github.received("GET") if request.status != 401]


async def test_hundreds_of_idle_repositories_cost_nothing_the_second_time(world, client):
    paths = [f"/repos/{world.github.add_repo(f'acme/r{n}').full_name}" for n in range(300)]
    first = [await client.getitem(path) for path in paths]

    assert [await client.getitem(path) for path in paths] == first
    assert world.repo.installation.quota.remaining == 5000 - len(paths)


async def test_a_change_is_seen_and_a_cached_page_still_leads_to_the_next(world, client):
    async def names():
        return [label["name"] async for label in client.getiter(f"{LABELS}?per_page=2")]

    for name in "ABC":
        world.repo.label(name)
    assert await names() == ["A", "B", "C"]
    world.repo.label("D")

    assert await names() == ["A", "B", "C", "D"]
    assert statuses(world) == [200, 200, 304, 200]


async def test_an_etag_is_sent_back_as_it_came(world, client):
    world.github.fault("GET", LABELS, 200, body=b"[1]", headers={"Content-Type": "application/json", "ETag": 'W/"x"'})
    world.github.fault("GET", LABELS, 304, body=b"")

    assert [await client.getitem(LABELS) for _ in range(2)] == [[1], [1]]
    assert world.github.requests[-1].headers["If-None-Match"] == 'W/"x"'


async def test_one_installation_never_uses_anothers_answer(world, app, client):
    other = app.access(world.github.add_repo("someone/else").installation.id).caching_client

    for github_client in (client, other):
        await github_client.getitem(LABELS)

    assert statuses(world) == [200, 200]


async def test_the_cache_is_bounded_by_size(small_cache, world, client):
    first, second, huge = (world.repo.open_issue("A", "x" * size).url for size in (30_000, 30_000, 60_000))

    for url in (first, huge, huge, first, second, first):
        await client.getitem(url)

    assert statuses(world) == [200, 200, 200, 304, 200, 200]
