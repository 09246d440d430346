"""From a red check to a comment or a new issue."""

import pytest

from tests.behaviour.threads import MINE, fail, flaky_issue, links, said, verdict
from tests.harness.logs import ERROR, TEST, passing_log, pytest_log


async def test_a_failure_goes_to_the_issue_that_a_person_wrote(world, database_url):
    issue, look_alike = flaky_issue(world), flaky_issue(world, "test_resumes is flaky")
    await world.start(DATABASE_URL=database_url)
    job = await fail(world, pytest_log(), on=(pull := world.repo.open_pull(fork=True)))
    (text,) = said(issue)
    assert text.startswith(f"Same here: {job.html_url}#step:2:")
    assert f"in #{pull.number}, job `tests`, commit {pull.head.sha[:7]}" in text
    assert "Known flaky" in verdict(pull)
    assert not said(look_alike)
    assert not world.opened


async def test_a_failure_on_the_default_branch_opens_an_issue_that_the_next_one_finds(world, database_url):
    world.repo.label("flaky")
    await world.start(DATABASE_URL=database_url)
    first = await fail(world, pytest_log())
    (issue,) = world.opened
    assert issue.title == f"Flaky test: {TEST}"
    assert issue.labels == ["Test", "flaky"]
    assert ERROR in issue.body
    second = await fail(world, pytest_log(), on=(pull := world.repo.open_pull()))
    assert world.opened == [issue]
    assert links(issue, first) == 1
    assert links(issue, second) == 1
    assert "**Hits:** 2" in issue.body
    assert f"**Pull requests hit:** #{pull.number}" in issue.body


async def test_a_pull_requests_failure_waits_for_another_authors(world):
    await world.start()
    first = await fail(world, pytest_log(), on=(mine := world.repo.open_pull(by="contributor")))
    await fail(world, pytest_log(), on=world.repo.open_pull(by="contributor"))
    await fail(world, pytest_log(error="KeyError: 'a'"), on=world.repo.open_pull(by="triager"))
    assert not world.opened
    assert "New failure" in verdict(mine)
    last = await fail(world, pytest_log(), on=world.repo.open_pull(by="developer"))
    (issue,) = world.opened
    assert links(issue, first) == 1
    assert links(issue, last) == 1
    assert said(issue) == []
    assert "Known flaky" in verdict(mine)


async def test_another_authors_failure_of_long_ago_is_no_evidence(world):
    await world.start()
    with world.ago(days=15):
        world.job(pytest_log(), on=world.repo.open_pull(by="developer"))
    await fail(world, pytest_log(), on=world.repo.open_pull())
    assert not world.opened


@pytest.mark.parametrize(("files", "opens"), [(["docs/guide.md"], True), (["docs/guide.md", "docs/conf.py"], False)])
async def test_a_change_to_documentation_alone_is_evidence(world, files, opens):
    await world.start()
    await fail(world, pytest_log(), on=world.repo.open_pull(dict.fromkeys(files, "words")))
    assert len(world.opened) == opens


async def test_only_pushes_and_schedules_on_trusted_branches_open_issues(world):
    world.configure('[branches]\ntrusted = ["release/*"]')
    await world.start()
    world.job(pytest_log("t.py::test_fork"), on=world.repo.open_pull(fork=True))
    world.job(pytest_log("t.py::test_topic"), on="topic")
    world.job(pytest_log("t.py::test_manual"), event="workflow_dispatch")
    world.job(pytest_log("t.py::test_nightly"), event="schedule")
    await fail(world, pytest_log("t.py::test_release"), on="release/2")
    assert sorted(issue.title.rpartition("::")[2] for issue in world.opened) == ["test_nightly", "test_release"]


@pytest.mark.parametrize(("mode", "opened"), [("always", 2), ("never", 0)])
async def test_admins_decide_when_issues_open(world, mode, opened):
    world.configure(f'[issues]\nopen = "{mode}"')
    await world.start()
    world.job(pytest_log("t.py::test_topic"), on="topic")
    world.job(pytest_log(MINE), on=world.repo.open_pull())
    await fail(world, pytest_log())
    assert len(world.opened) == opened


async def test_the_bot_is_silent_when_it_has_nothing_to_say(world):
    flaky_issue(world)
    await world.start()
    world.job(passing_log(), "success", on=world.repo.open_pull())
    world.job(pytest_log(), "cancelled", on=world.repo.open_pull())
    world.job(pytest_log(), "success")
    await fail(world, "io.c:12:5: error: 'fd' undeclared\nmake: *** [io.o] Error 1")
    await fail(
        world, "net.c:9:1: error: expected ';' before 'return'\nmake: *** [net.o] Error 1", on=world.repo.open_pull()
    )
    assert not world.github.writes


async def test_jobs_of_one_commit_share_one_comment(world):
    issue = flaky_issue(world)
    await world.start()
    run, jobs = world.run(), []
    for name in ("linux", "macos", "windows"):
        jobs.append(run.job(pytest_log(), name=name))
        await world.settle()
    assert [links(issue, job) for job in jobs] == [1, 1, 1]
    assert len(said(issue)) == 1


async def test_an_issue_that_no_webhook_told_of_is_found_before_opening(world):
    await world.start()
    await fail(world, pytest_log(MINE), on=world.repo.open_pull())
    with world.github.webhooks.held():
        issue = flaky_issue(world)
    job = await fail(world, pytest_log())
    assert links(issue, job) == 1
    assert world.opened == []


async def test_a_long_tracker_is_indexed_in_slices_and_through_faults(world, monkeypatch):
    monkeypatch.setattr("bot.ingest.index.SLICE_SECONDS", 0)
    for n in range(330):
        with world.ago(days=40 - n // 150):
            issue = world.repo.open_issue(f"Request {n}")
    issue.comment("Here test_resumes_after_reset fails now and then.")
    world.repo.open_pull(title="Fix the flaky test_resumes_after_reset")
    world.github.fault("GET", "/issues/comments$", 502)
    await world.start()
    job = await fail(world, pytest_log())
    assert links(issue, job) == 1
    assert world.opened == []
    assert len(world.github.received("GET", "/issues$")) <= 8


async def test_a_dry_run_writes_nothing_and_leaves_nothing_behind(world):
    known = flaky_issue(world, "test_total is flaky")
    world.configure("dry_run = true")
    await world.start()
    pretended = await fail(world, pytest_log(TEST, MINE))
    await fail(world, pytest_log(), on=world.repo.open_pull())
    known.comment("@bot help")
    await world.settle()
    assert not world.github.writes
    world.configure("")
    real = await fail(world, pytest_log(TEST, MINE))
    (issue,) = world.opened
    assert links(issue, real) == 1
    assert links(known, real) == 1
    assert links(known, pretended) == 0
