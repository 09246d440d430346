import sqlite3
from contextlib import AsyncExitStack, closing

import pytest

from tests.fakes.azure import FakeAzure
from tests.fakes.buildkite import FakeBuildkite
from tests.fakes.builds import SignedStorage
from tests.fakes.circleci import FakeCircleCi
from tests.fakes.prow import FakeProw
from tests.harness import pace


class Services(list):
    """All four fake CI services beside one bot, since starting the bot is most of a test's time."""

    def __init__(self, world, services):
        super().__init__(services)
        self.world = world
        self.circleci, self.buildkite, self.azure, self.prow = self

    def configure(self):
        self.world.operator["ci"] = [service.configuration() for service in self]
        self.world.env |= {service.token_env: service.token for service in self}

    async def start(self, **env):
        self.configure()
        return await self.world.start(**env)

    def each(self, value_of):
        return {service.kind: value_of(service) for service in self}

    def all(self, value):
        return self.each(lambda _: value)


@pytest.fixture
async def ci(world):
    async with AsyncExitStack() as stack:
        storage = await stack.enter_async_context(SignedStorage())
        kinds = (FakeCircleCi, FakeBuildkite, FakeAzure, FakeProw)
        yield Services(world, [await stack.enter_async_context(kind(storage)) for kind in kinds])


@pytest.fixture
def hurried(monkeypatch):
    pace.hurry(monkeypatch)


@pytest.fixture
def recorded(world):
    """The stored jobs, the oldest first. Tests poll this, so it takes the cheapest way."""

    def jobs():
        with closing(sqlite3.connect(world.home / "data/samehere.db")) as connection:
            connection.row_factory = sqlite3.Row
            return connection.execute("SELECT * FROM jobs ORDER BY finished_at").fetchall()

    return jobs
