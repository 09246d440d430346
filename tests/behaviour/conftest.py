import pytest

from tests.harness import stored


@pytest.fixture(autouse=True)
async def _statuses_are_current(world):
    """Whatever a test has done, the cache of statuses ends up as the stored facts have it."""
    yield
    if (world.home / "data" / "samehere.db").exists():
        assert stored.differences(stored.default_url(world)) == []
