"""What real CI has and tidy examples lack: dead forks, skipped tests, merge queues, and reached caps."""

from tests.behaviour.threads import command, fail, flaky_issue, links, said, verdict
from tests.harness.logs import TEST, maven_log, passing_log, pytest_log

LEDGER, AUDIT = "org.acme.LedgerTest", "org.acme.AuditTest"
LOCKED = "java.lang.IllegalStateException: the journal is locked by another writer"
BALANCES = (LEDGER, "balances", LOCKED, 40)


def pull_by(world, number, files=None):
    return world.repo.open_pull(files or {f"src/part_{number}.py": ""}, by=f"author-{number}")


async def test_a_dead_fork_beside_a_known_flake_gets_a_verdict_of_its_own(world):
    flaky_issue(world, "LedgerTest.balances is flaky")
    await world.start()
    await fail(world, maven_log([LEDGER], [BALANCES], dead_fork=True), on=(first := pull_by(world, 1)))
    assert "❌" in verdict(first)
    for _ in range(2):
        await fail(world, maven_log([LEDGER], dead_fork=True))
    await fail(world, maven_log([LEDGER], [BALANCES], dead_fork=True), on=(second := pull_by(world, 2)))
    assert "Only known failures" in verdict(second)
    assert "Broken on main" in verdict(second)
    assert "did not run" in verdict(second)


async def test_a_pass_in_a_job_that_stays_red_shows_a_flake(world):
    await world.start()
    job = await fail(world, maven_log([LEDGER], [BALANCES], dead_fork=True), on=pull_by(world, 1))
    job.rerun(maven_log([LEDGER], dead_fork=True))
    await world.settle()
    (issue,) = world.opened
    assert issue.title == f"Flaky test: {LEDGER}.balances"
    assert "1 of 2 runs" in issue.body


async def test_tests_of_one_class_that_fail_for_one_reason_share_an_issue(world):
    await world.start()
    settles = (LEDGER, "settles", LOCKED, 71)
    await fail(world, maven_log([LEDGER, AUDIT], [BALANCES, settles, (AUDIT, "signs", LOCKED, 12)]))
    await fail(world, maven_log([LEDGER, AUDIT]), conclusion="success")
    later = await fail(world, maven_log([LEDGER, AUDIT], [settles]))
    shared, other = world.opened
    assert shared.title == "Flaky test: LedgerTest.balances, LedgerTest.settles"
    assert other.title == f"Flaky test: {AUDIT}.signs"
    assert links(shared, later) == 1


async def test_reaching_the_cap_on_open_issues_is_said_once(world):
    world.configure("[issues]\nmax_open = 1")
    await world.start()
    for name in ("first", "second", "third"):
        await fail(world, pytest_log(f"tests/test_{name}.py::test_{name}"))
    (issue,) = world.opened
    (notice,) = said(issue)
    assert "issues.max_open" in notice


async def test_an_issue_closes_when_both_authors_turn_out_to_fail_every_time(world):
    await world.start()
    pulls = [pull_by(world, number) for number in (1, 2)]
    for pull in pulls:
        await fail(world, pytest_log(), on=pull)
    (issue,) = world.opened
    for _ in range(2):
        await fail(world, pytest_log(), on=pulls[0].push())
    assert issue.state == "closed"
    assert "❌" in verdict(pulls[1])


async def test_a_flake_that_only_the_merge_queue_meets_gets_an_issue(world):
    await world.start()
    await fail(world, passing_log(), conclusion="success")
    pulls = [pull_by(world, number) for number in (1, 2)]
    for pull in pulls:
        await fail(world, pytest_log(), on=pull.enqueue())
    assert [issue.title for issue in world.opened] == [f"Flaky test: {TEST}"]
    assert "Known flaky" in verdict(pulls[0])


async def test_a_skipped_test_is_not_a_fixed_one(world):
    world.configure("[issues]\nclose_when_fixed = true")
    await world.start()
    for _ in range(3):
        await fail(world, pytest_log(flaky=[TEST]), conclusion="success")
    for _ in range(6):
        world.job(passing_log().replace("PASSED", "SKIPPED").replace("1 passed", "1 skipped"), "success")
    await world.settle()
    (issue,) = world.opened
    assert issue.state == "open"
    assert "**Skipped:**" in issue.body


async def test_repeats_in_pull_requests_join_a_busy_issue_once_a_day(world):
    world.configure("[issues]\ncomments_per_day = 100")
    await world.start()
    jobs = []
    for hours in (60, 58, 56, 54, 52, 50, 20):
        with world.ago(hours=hours):
            jobs.append(world.job(pytest_log(), on=pull_by(world, hours)))
        await world.settle()
        if hours == 50:
            assert links(world.opened[0], jobs[-1]) == 0
    (issue,) = world.opened
    assert [links(issue, job) for job in jobs] == [1] * 7
    assert len(said(issue)) == 2


async def test_a_pass_in_a_red_job_reopens_an_issue_whose_fix_has_failed(world):
    with world.ago(days=2):
        (issue := flaky_issue(world, "LedgerTest.balances is flaky")).close()
    world.repo.push()
    await world.start()
    job = await fail(world, maven_log([LEDGER], [BALANCES], dead_fork=True), on=pull_by(world, 1))
    job.rerun(maven_log([LEDGER, AUDIT], dead_fork=True))
    await world.settle()
    assert issue.state == "open"


async def test_a_second_issue_after_a_correction_is_no_twin(world):
    await world.start()
    await fail(world, pytest_log(flaky=[TEST]), conclusion="success")
    await fail(world, pytest_log(), on=(pull := pull_by(world, 1)))
    await command(world, pull, f"@bot not #{world.opened[0].number}")
    await fail(world, pytest_log())
    assert [issue.state for issue in world.opened] == ["open", "open"]
