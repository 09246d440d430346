"""Breakages, outages and flakes are told apart, and the bot's own issues and verdicts follow the evidence."""

from tests.behaviour.threads import MINE, command, fail, flaky_issue, links, said, verdict
from tests.harness.logs import TEST, passing_log, pytest_log

NO_NETWORK = "fatal: unable to access 'https://example.org/acme/widgets/': Could not resolve host: example.org"
SYSTEMS = ("linux", "macos", "windows")
SUMMARY = "jobs:\n  tests: {}\n  green:\n    name: All green\n    needs: [tests]\n    if: always()\n"


async def passes(world, **details):
    return await fail(world, passing_log(), conclusion="success", **details)


async def matrix(world, log, on=None):
    run = world.run(on)
    jobs = [run.job(log, name=f"tests ({system})") for system in SYSTEMS]
    run.finish()
    await world.settle()
    return jobs


async def test_a_regression_is_retitled_closed_when_mended_and_excuses_no_re_land(world, database_url):
    await world.start(DATABASE_URL=database_url)
    good, bad = await passes(world), await fail(world, pytest_log())
    (issue,) = world.opened
    assert issue.title == f"Flaky test: {TEST}"
    assert issue.labels == ["Test", "Flaky"]

    await fail(world, pytest_log())
    await fail(world, pytest_log(), on=(pull := world.repo.open_pull()))
    assert issue.title == f"Broken on main: {TEST}"
    assert issue.labels == ["Bug"]
    assert f"/compare/{good.commit.sha}...{bad.commit.sha}" in issue.body
    assert "Broken on main" in verdict(pull)
    assert "❌" not in verdict(pull)

    mend = await passes(world)
    assert issue.state == "closed"
    assert mend.commit.sha[:7] in said(issue)[-1]
    assert "update your branch" in verdict(pull)

    await fail(world, pytest_log(), on=(again := world.repo.open_pull(by="developer")))
    assert "New failure" in verdict(again)
    assert issue.state == "closed"
    assert world.opened == [issue]


async def test_a_flake_that_looked_like_a_breakage_gets_its_issue_back(world):
    await world.start()
    await fail(world, pytest_log())
    await fail(world, pytest_log())
    await passes(world)
    (issue,) = world.opened
    issue.add_labels("P1")
    assert issue.state == "closed"
    job = await fail(world, pytest_log(flaky=[TEST]), conclusion="success")
    assert world.opened == [issue]
    assert issue.state == "open"
    assert issue.title == f"Flaky test: {TEST}"
    assert sorted(issue.labels) == ["Flaky", "P1", "Test"]
    assert links(issue, job) == 1


async def test_one_bad_commit_gets_one_issue_and_one_line_for_all_its_jobs(world):
    log = pytest_log(*((f"t.py::test_{n}", f"Error{'ABCDEF'[n]}: went wrong") for n in range(6)))
    await world.start()
    jobs = await matrix(world, log)
    (issue,) = world.opened
    assert issue.title.startswith("Broken on main: ")
    assert issue.title.endswith("and 5 more")
    (line,) = [line for line in issue.body.splitlines() if jobs[0].html_url in line]
    assert len(jobs) == 3
    for job in jobs:
        assert job.html_url in line


async def test_issues_that_a_breakage_opened_one_by_one_become_one(world):
    await world.start()
    for _ in range(2):
        await fail(world, pytest_log(TEST, MINE))
    assert sorted(issue.state for issue in world.opened) == ["closed", "open"]
    assert not any("Flaky" in issue.title or "Flaky" in issue.labels for issue in world.opened)
    await passes(world)
    assert [issue.state for issue in world.opened] == ["closed", "closed"]


async def test_a_persons_issue_keeps_a_breakage_and_stays_open(world):
    issue = world.repo.open_issue("test_resumes_after_reset fails on main")
    await world.start()
    jobs = await matrix(world, pytest_log())
    await passes(world, name="tests (linux)")
    assert world.opened == []
    assert issue.state == "open"
    assert links(issue, jobs[0]) == 1


async def test_a_broken_build_is_not_the_pull_requests(world):
    log = "src/io.c:12:5: error: 'descriptor' undeclared (first use in this function)\nmake: *** [io.o] Error 1"
    await world.start()
    await fail(world, log)
    assert not world.opened
    await fail(world, log)
    await fail(world, log, on=(pull := world.repo.open_pull()))
    assert world.opened[0].title[:15] == "Broken on main:"
    assert "Broken on main" in verdict(pull)


async def test_a_later_breakage_with_a_similar_error_gets_an_issue_of_its_own(world):
    log = "src/{}.c:12:5: error: 'descriptor' undeclared (first use in this function)"
    await world.start()
    for _ in range(2):
        await fail(world, log.format("reader"))
    await passes(world)
    jobs = [await fail(world, log.format("writer")) for _ in range(2)]
    mended, new = world.opened
    assert mended.state == "closed"
    assert new.state == "open"
    assert "writer.c" in new.title
    assert links(mended, jobs[1]) == 0
    assert links(new, jobs[1]) == 1


async def test_an_outage_gets_one_issue_and_all_who_were_hit_are_told(world):
    await world.start()
    first = world.repo.open_pull({"a.py": "1"})
    await fail(world, NO_NETWORK, on=first)
    assert not world.github.writes
    await fail(world, NO_NETWORK, on=(second := world.repo.open_pull({"b.py": "1"}, by="developer")))
    (issue,) = world.opened
    assert issue.labels == ["CI", "Flaky"]
    assert "Infrastructure" in verdict(first)
    assert "Infrastructure" in verdict(second)
    await passes(world)
    assert issue.state == "closed"
    assert "outage is over" in said(issue)[-1]


async def test_a_flaky_test_that_fails_in_every_job_is_the_pull_requests_doing(world):
    flaky_issue(world)
    world.configure("[rerun]\nautomatic = true")
    await world.start()
    jobs = await matrix(world, pytest_log(), pull := world.repo.open_pull())
    assert "❌" in verdict(pull)
    assert "Fails every time" in verdict(pull)
    assert jobs[0].run.reruns == 0


async def test_a_job_that_only_sums_up_others_takes_their_verdict(world):
    flaky_issue(world)
    world.repo.push({".github/workflows/ci.yml": SUMMARY})
    await world.start()
    run = world.run(pull := world.repo.open_pull())
    run.job(pytest_log())
    run.job("Some of the jobs that this one needs have failed.", name="All green")
    await world.settle()
    assert "Only known failures" in verdict(pull)
    run.job("The preview could not be published.", name="deploy")
    await world.settle()
    assert "❌ 1 failure" in verdict(pull)


async def test_a_stale_bots_closing_decides_nothing(world):
    with world.ago(days=2):
        (issue := flaky_issue(world)).close("not_planned", by="stale[bot]")
    await world.start()
    job = await fail(world, pytest_log())
    assert issue.state == "open"
    assert links(issue, job) == 1
    assert world.opened == []


async def test_a_pull_request_shows_that_a_fix_failed_only_if_it_has_the_fix(world):
    with world.ago(days=3):
        old = world.repo.push()
    with world.ago(days=2):
        (issue := flaky_issue(world)).close()
    world.repo.push()
    await world.start()
    world.job(pytest_log(), on=world.repo.open_pull(parent=old)).rerun(passing_log(), "success")
    await world.settle()
    assert issue.state == "closed"
    (job := world.job(pytest_log(), on=world.repo.open_pull())).rerun(passing_log(), "success")
    await world.settle()
    assert issue.state == "open"
    assert links(issue, job) == 1


async def test_a_release_branch_is_not_told_to_update_for_a_fix_that_it_lacks(world):
    with world.ago(days=2):
        flaky_issue(world).close()
    world.repo.push(branch="release")
    await world.start()
    await fail(world, pytest_log(), on=(pull := world.repo.open_pull(base="release")))
    assert "backports" in verdict(pull)
    assert "up to date" not in verdict(pull)


async def test_an_author_hears_that_their_own_test_is_flaky(world):
    await world.start()
    pull = world.repo.open_pull({"tests/test_upload.py": "def test_resumes_after_reset(): ..."})
    (await fail(world, pytest_log(), on=pull)).rerun(passing_log(), "success")
    await world.settle()
    assert "✅" in verdict(pull)
    assert "and is flaky" in verdict(pull)
    assert world.opened == []


async def test_a_new_issue_waits_for_its_run_and_takes_the_labels_of_all_its_jobs(world):
    world.configure('[[labels.rules]]\nchecks = "*windows*"\nadd = ["Windows"]')
    await world.start()
    run = world.run()
    run.job(pytest_log(), name="linux")
    await world.settle()
    assert not world.opened
    run.job(pytest_log(), name="windows")
    run.finish()
    await world.settle()
    assert world.opened[0].labels == ["Test", "Flaky", "Windows"]


async def test_a_new_repository_is_judged_on_its_last_days_which_are_not_reported(world):
    with world.ago(days=1):
        old = world.job(pytest_log(), on=world.repo.open_pull(by="developer"))
        old.rerun(passing_log(), "success")
    await world.start()
    job = await fail(world, pytest_log(), on=(pull := world.repo.open_pull()))
    (issue,) = world.opened
    assert "Known flaky" in verdict(pull)
    assert links(issue, job) == 1
    assert links(issue, old) == 0


async def test_namesakes_in_two_files_are_two_tests(world):
    def jest(file):
        return f"FAIL src/{file}.test.js\n  ● renders\n\n    TypeError: no props\n\nTests:       1 failed, 1 total\n"

    await world.start()
    (await fail(world, jest("Button"))).rerun(passing_log(), "success")
    job = await fail(world, jest("Checkout"), on=(pull := world.repo.open_pull()))
    assert "New failure" in verdict(pull)
    assert links(world.opened[0], job) == 0


async def test_a_fixing_pull_request_is_told_what_would_show_it_and_the_record_when_it_has(world):
    issue = flaky_issue(world)
    world.configure("[issues]\noverview = true")
    await world.start()
    for _ in range(4):
        await fail(world, pytest_log(flaky=[TEST]), conclusion="success")
    (overview,) = world.opened
    assert f"1. `{TEST}` (#{issue.number})" in overview.body
    await passes(world, on=(pull := world.repo.open_pull(body=f"Fixes #{issue.number}")))
    assert "this commit has 1" in verdict(pull)
    for _ in range(8):
        world.job(passing_log(), "success")
    await world.settle()
    assert "**Quiet.**" in said(issue)[-1]
    await command(world, issue, f"@bot same as #{world.repo.open_issue('Other').number}")
    assert links(overview, await fail(world, pytest_log())) == 0


async def test_a_typo_does_not_cancel_a_dry_run_and_its_end_posts_nothing_old(world):
    world.configure("dry_run = true\n[lables]\nflaky = []")
    await world.start()
    await fail(world, pytest_log(flaky=[TEST]), conclusion="success")
    await fail(world, pytest_log(), on=(pull := world.repo.open_pull()))
    world.configure("")
    await passes(world, name="lint")
    assert not world.github.writes
    await fail(world, pytest_log(), on=pull.push())
    assert "Known flaky" in verdict(pull)
    assert "gone" not in verdict(pull)
    assert len(world.opened) == 1
