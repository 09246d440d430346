"""A tracker that takes more requests than one run has."""

import pytest

from tests.behaviour.threads import MINE
from tests.harness.logs import pytest_log
from tests.workflow.states import links, written


@pytest.fixture
def tracker(world, monkeypatch):
    """Its listings have pages of two, and the token soon has nothing to spare for them."""
    monkeypatch.setattr("bot.github.api.PAGE", 2)
    monkeypatch.setattr("bot.ingest.index.PAGE", 2)
    monkeypatch.setattr("bot.app.workflow.indexing.REQUESTS_SPARED", 10_000)
    for days in range(40, 34, -1):
        with world.ago(days=days):
            world.repo.open_issue(f"Support format {days}").comment("Yes, please.")


def spare_requests(monkeypatch):
    monkeypatch.setattr("bot.app.workflow.indexing.REQUESTS_SPARED", 0)


async def test_a_first_run_finds_its_issue_by_searching_and_says_how_far_the_index_is(world, step, tracker):
    with world.ago(days=9):
        issue = world.repo.open_issue("test_resumes_after_reset is flaky")
        issue.close()
    job = world.job(pytest_log())
    report = await step("workflow_run")
    assert links(issue, job) == 1
    assert world.opened == []
    assert "step 2 of 3" in report.notes[0]


async def test_a_failed_search_opens_no_issue(world, step, tracker):
    world.github.fault("GET", "/search/", 502, times=2)
    world.job(pytest_log())
    await step("workflow_run")
    assert world.opened == []
    await step()
    assert len(world.opened) == 1


async def test_later_runs_finish_the_index_with_old_claims_and_commands(world, step, tracker, monkeypatch):
    with world.ago(days=9):
        claiming, muted = world.repo.open_issue("Flaky tests"), world.repo.open_issue("test_total is flaky")
        claiming.comment("test_resumes_after_reset is flaky.")
        muted.comment("@bot mute").react("+1", by="github-actions[bot]")
    await step()
    spare_requests(monkeypatch)
    assert (await step()).notes == []
    job = world.job(pytest_log())
    world.job(pytest_log(MINE))
    await step("workflow_run")
    assert links(claiming, job) == 1
    assert written(muted) == []
    assert world.github.received("GET", "/search/") == []
    assert world.github.received("GET", "/issues/1/comments") == []
