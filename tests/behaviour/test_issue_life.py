"""The tracker is kept as a careful maintainer would keep it."""

import pytest

from tests.behaviour.threads import MINE, command, fail, flaky_issue, links, said, verdict, visible
from tests.harness.logs import TEST, passing_log, pytest_log


def closed_issue(world, days, reason="completed", **details):
    with world.ago(days=days):
        issue = flaky_issue(world, **details)
        issue.close(reason)
    return issue


def distinct_failures(count, prefix="case"):
    return [(f"tests/test_{prefix}.py::test_{prefix}_{n}", f"Error{chr(65 + n)}: went wrong") for n in range(count)]


async def test_only_a_newer_commit_of_the_default_branch_reopens(world):
    with world.ago(days=5):
        older = world.repo.push()
    issue = closed_issue(world, 3)
    world.configure('[branches]\ntrusted = ["release"]\n[issues]\nopen = "always"')
    await world.start()
    world.job(pytest_log(), on=older)
    world.job(passing_log(), "success")
    world.job(pytest_log(), on="release")
    await fail(world, pytest_log(), on=(pull := world.repo.open_pull()))
    assert issue.state == "closed"
    assert said(issue) == []
    assert world.opened == []
    assert f"#{issue.number} was about it, and was closed as fixed" in verdict(pull)
    job = await fail(world, pytest_log())
    assert issue.state == "open"
    assert links(issue, job) == 1
    assert world.opened == []
    assert "I reopened this issue" in said(issue)[0]


async def test_jenkins_reopens_by_the_commits_date_too(world):
    issue = closed_issue(world, 3)
    await world.start()
    world.repo.add_check(world.repo.push(), "Jenkins", details_url=world.jenkins.add_build(pytest_log()).url)
    await world.settle()
    assert issue.state == "open"


async def test_not_planned_stays_closed_and_silent(world):
    closed_issue(world, 300, "not_planned")
    await world.start()
    await fail(world, pytest_log())
    assert not world.github.writes


@pytest.mark.parametrize(("days", "locked"), [(31, False), (3, True)])
async def test_an_old_or_locked_issue_gets_one_successor(world, days, locked):
    old = closed_issue(world, days)
    old.lock(locked)
    await world.start()
    await fail(world, pytest_log())
    second = await fail(world, pytest_log())
    (successor,) = world.opened
    assert f"reported before in #{old.number}" in successor.body
    assert old.state == "closed"
    assert links(successor, second) == 1


async def test_duplicates_lead_to_the_original(world):
    original, middle = world.repo.open_issue("Uploads are unreliable"), closed_issue(world, 2, "duplicate", title="Up")
    middle.comment(f"Duplicate of #{original.number}")
    closed_issue(world, 1, "duplicate").comment(f"Duplicate of #{middle.number}")
    await world.start()
    assert links(original, await fail(world, pytest_log())) == 1


@pytest.mark.parametrize("known", ["here", "elsewhere", "not by this server"])
async def test_a_duplicate_closed_by_the_button_is_followed_or_left_alone(world, known):
    repo = world.github.add_repo("acme/gadgets") if known == "elsewhere" else world.repo
    original = repo.open_issue("Uploads are unreliable")
    closed_issue(world, 1, "duplicate").duplicate_of = original
    if known == "not by this server":
        world.github.fault("POST", "/graphql$", 404, message="Not Found", times=9)
    await world.start()
    assert links(original, await fail(world, pytest_log())) == (known == "here")
    assert world.opened == []


@pytest.mark.parametrize("told", [True, False])
@pytest.mark.parametrize("fate", ["deleted", "transferred"])
async def test_an_issue_that_is_gone_is_replaced(world, fate, told):
    issue, elsewhere = flaky_issue(world), world.github.add_repo("acme/gadgets")
    await world.start()
    await fail(world, pytest_log())
    with world.github.webhooks.held() as news:
        issue.delete() if fate == "deleted" else issue.transfer(elsewhere)
    world.github.webhooks.release(news * told)
    job = await fail(world, pytest_log())
    (successor,) = world.opened
    assert successor.repo == world.repo
    assert links(successor, job) == 1


@pytest.mark.parametrize("closed_by", ["lock", "silent lock", "size"])
async def test_a_thread_that_takes_no_comments_still_counts(world, closed_by):
    issue = flaky_issue(world)
    bot = await world.start()
    await fail(world, pytest_log(MINE), on=world.repo.open_pull())
    issue.full, issue.locked = closed_by == "size", closed_by == "silent lock"
    if closed_by == "lock":
        issue.lock()
    await fail(world, pytest_log(), on=(pull := world.repo.open_pull()))
    assert said(issue) == []
    assert world.opened == []
    assert "Known flaky" in verdict(pull)
    assert (await bot.get("/healthz")).json["stuck"] == 0


@pytest.mark.parametrize("told", [True, False])
async def test_a_renamed_repository_keeps_its_state(world, told):
    await world.start()
    await fail(world, pytest_log())
    with world.github.webhooks.held() as news:
        job = world.job(pytest_log())
        world.repo.rename("gizmos")
    world.github.webhooks.release(delivery for delivery in news if told or delivery.event != "repository")
    await world.settle()
    (issue,) = world.opened
    assert f"/job/{job.id}" in said(issue)[0]


@pytest.mark.parametrize("told", [True, False])
async def test_without_issues_the_author_is_still_told(world, told):
    world.repo.has_issues = not told
    if not told:
        world.github.fault("POST", "/issues$", 410, message="Issues are disabled for this repo", times=99)
    bot = await world.start()
    await fail(world, pytest_log())
    await fail(world, pytest_log(), on=(pull := world.repo.open_pull()))
    assert "Also on main" in verdict(pull)
    assert (await bot.get("/healthz")).json["stuck"] == 0


async def test_what_people_changed_is_never_changed_back(world):
    await world.start()
    run = world.run()
    run.job(pytest_log(), name="linux")
    run.finish()
    await world.settle()
    (issue,) = world.opened
    with world.github.webhooks.held():
        body = f"Our notes.\r\n\r\n{issue.body}\r\nMore.".replace("**Hits:** 1", "**Hits:** plenty")
        issue.edit(title="Race in the uploader", body=body, by="maintainer")
        issue.remove_label("Test")
    second = world.job(pytest_log(), on=run.commit, name="macos")
    await world.settle()
    assert issue.title == "Race in the uploader"
    assert issue.labels == ["Flaky"]
    assert links(issue, second) == 1
    assert issue.body.startswith("Our notes.")
    assert issue.body.endswith("More.")
    assert "**Hits:** plenty" in issue.body


async def test_an_issue_whose_body_was_rewritten_is_still_found_and_left_alone(world):
    await world.start()
    run = world.run()
    run.job(pytest_log(), name="linux")
    run.finish()
    await world.settle()
    (issue,) = world.opened
    issue.edit(title="Race", body="Rewritten.", by="maintainer")
    second = world.job(pytest_log(), on=run.commit, name="macos")
    await world.settle()
    assert world.opened == [issue]
    assert issue.body == "Rewritten."
    assert links(issue, second) == 1


async def test_a_noisy_test_gets_few_comments_and_loses_no_link(world):
    issue = flaky_issue(world)
    world.configure("[issues]\ncomments_per_day = 2")
    await world.start()
    jobs = [await fail(world, pytest_log(), on=world.repo.open_pull()) for _ in range(5)]
    assert len(said(issue)) == 2
    assert [links(issue, job) for job in jobs] == [1] * 5
    assert sum("new to the thread" in text for text in said(issue)) == 1


async def test_a_full_text_rolls_over_and_a_deleted_one_is_not_missed(world, monkeypatch):
    monkeypatch.setattr("bot.messages.issues.TEXT_LIMIT", 6000)
    monkeypatch.setattr("bot.reconcile.issues.HITS_PER_WRITE", 3)
    issue = flaky_issue(world)
    await world.start()
    run = world.run()
    jobs = [run.job(pytest_log(), name=f"shard {n} {'x' * 200}") for n in range(12)]
    await world.settle()
    assert len(said(issue)) >= 2
    assert [links(issue, job) for job in jobs] == [1] * 12
    with world.github.webhooks.held():
        issue.bot_comments[-1].delete()
    last = run.job(pytest_log(), name="last")
    await world.settle()
    assert links(issue, last) == 1


async def test_parameters_share_an_issue_and_so_do_the_victims_of_one_error(world):
    await world.start()
    victims = [(f"t.py::test_{n}", f"OSError: [Errno 28] No space left on device: '/tmp/x{n}/y'") for n in range(10)]
    await fail(world, pytest_log(f"{TEST}[1k]", f"{TEST}[1M]", *victims))
    cause, test = world.opened
    assert "No space left" in cause.title
    assert cause.labels == ["CI", "Flaky"]
    assert test.title == f"Flaky test: {TEST}"


async def test_tests_past_the_cap_are_listed_but_not_claimed(world):
    await world.start()
    await fail(world, pytest_log(*(failures := distinct_failures(5))))
    assert len(world.opened) == 3
    assert "test_case_4" in visible(world.opened[-1].body)
    job = await fail(world, pytest_log(failures[4]))
    assert [links(issue, job) for issue in world.opened] == [0, 0, 0, 1]


async def test_the_daily_cap_holds_across_jobs(world):
    world.configure("[issues]\nnew_per_day = 4")
    await world.start()
    world.job(pytest_log(*distinct_failures(3, "a")))
    await fail(world, pytest_log(*distinct_failures(3, "b")))
    assert len(world.opened) == 4


async def test_opening_stops_while_too_many_issues_lie_untouched(world):
    world.configure("[issues]\nmax_open = 2")
    await world.start()
    await fail(world, pytest_log(*distinct_failures(3, "a")))
    assert len(world.opened) == 2
    await command(world, world.opened[0], "I am on it.")
    await fail(world, pytest_log(*distinct_failures(3, "b")))
    assert len(world.opened) == 3


async def test_owners_who_can_be_assigned_are(world):
    world.repo.push({".github/CODEOWNERS": "* @admin\n/tests/ @developer @outsider @acme/storage\n"})
    world.configure("[issues]\nassign_owners = true")
    await world.start()
    await fail(world, pytest_log())
    assert world.opened[0].assignees == ["developer"]
    assert "`@acme/storage`" in world.opened[0].body


async def test_an_issue_closes_only_after_enough_passes_of_its_own_job(world):
    theirs = flaky_issue(world, "test_total is flaky")
    world.configure("[issues]\nclose_when_fixed = true")
    await world.start()
    for _ in range(3):
        await fail(world, pytest_log(flaky=[TEST, MINE[0]]), conclusion="success")
    (issue,) = world.opened

    async def passes(count, **details):
        for _ in range(count):
            world.job(passing_log(), "success", **details)
        await world.settle()

    await passes(8, name="lint")
    await passes(8, on="topic")
    await passes(4)
    assert issue.state == "open"
    await passes(1)
    assert issue.state == "closed"
    assert issue.state_reason == "completed"
    assert theirs.state == "open"
    assert "the logs show 5 passes" in said(issue)[-1]
    issue.reopen()
    await passes(1)
    assert issue.state == "open"
