import pytest

from tests.harness.pace import hurry


@pytest.fixture(autouse=True)
def _hurried(monkeypatch):
    hurry(monkeypatch)


@pytest.fixture
def known(world):
    """The issue that a person wrote about the test that `pytest_log()` fails."""
    return world.repo.open_issue("test_resumes_after_reset is flaky")
