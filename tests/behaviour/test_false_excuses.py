"""Histories that look like a flake, an outage or a broken base, and are the author's own bug."""

import pytest

from tests.behaviour.threads import MINE, command, fail, flaky_issue, said, verdict
from tests.harness.logs import passing_log, pytest_log

BUG = pytest_log(MINE)
HOST = "fatal: unable to access 'https://exmaple.org/acme/widgets/': Could not resolve host: exmaple.org"


@pytest.fixture(autouse=True)
async def _green_main(world):
    flaky_issue(world, body="```\nConnectionResetError: the peer closed the upload stream\n```", by="maintainer")
    await world.start()
    await fail(world, passing_log(), conclusion="success")


async def failing_pull(world, log, files=None, step=2, **details):
    await fail(world, log, on=(pull := world.repo.open_pull(files, **details)), step=step)
    return pull


async def test_pull_requests_on_top_of_a_bug_show_nothing(world):
    first = await failing_pull(world, BUG, {"src/a.py": ""}, by="contributor", branch="feature")
    await failing_pull(world, BUG, {"README.md": ""}, by="developer", base="feature")
    await failing_pull(world, BUG, {"src/c.py": ""}, by="maintainer", base="feature")
    assert "❌" in verdict(first)
    assert world.opened == []


async def test_an_upgrade_that_one_of_two_authors_drops_is_still_what_they_shared(world):
    bots = await failing_pull(world, BUG, {"requirements.txt": "x==2"}, by="dependabot[bot]")
    persons = await failing_pull(world, BUG, {"requirements.txt": "x==2", "src/b.py": ""}, by="maintainer")
    persons.push({"src/b.py": ""}, parent=persons.base_commit)
    await fail(world, passing_log(), conclusion="success", on=persons)
    assert "❌" in verdict(bots)
    assert world.opened == []


@pytest.mark.parametrize(("step", "is_a_pass"), [(2, False), (3, True)])
async def test_a_rerun_that_stops_in_an_earlier_step_is_no_pass(world, step, is_a_pass):
    job = await fail(world, BUG, on=(pull := world.repo.open_pull()), step=3)
    job.rerun(pytest_log(unnamed_passes=9), step=step)
    await world.settle()
    assert ("test_total" not in verdict(pull)) == is_a_pass
    assert bool(world.opened) == is_a_pass


async def test_a_run_that_stops_in_an_earlier_step_mends_no_branch(world):
    for log, step in [(BUG, 3), (BUG, 3), (pytest_log(), 2)]:
        await fail(world, log, step=step)
    assert [(issue.title[:14], issue.state) for issue in world.opened] == [("Broken on main", "open")]


async def test_a_reverted_typo_in_a_host_name_was_no_outage(world):
    merged = (await failing_pull(world, HOST, {"setup.sh": "typo"})).merge()
    await fail(world, HOST, on=merged)
    revert = world.repo.push({"setup.sh": ""}, message=f"Revert\n\nThis reverts commit {merged.sha}.")
    await fail(world, passing_log(), conclusion="success", on=revert)
    again = await failing_pull(world, HOST, {"setup.sh": "typo"})
    assert all("❌" in text for text in said(again))
    assert [(issue.title[:14], issue.state) for issue in world.opened] == [("Broken on main", "closed")]


async def test_a_message_without_a_type_is_another_error_unless_it_is_the_recorded_one(world):
    other = await failing_pull(world, pytest_log(error="Exception: no codec is registered for parquet"))
    assert "Different error" in verdict(other)
    same = await failing_pull(world, pytest_log(error="Exception: the peer closed the upload stream"))
    assert "Known flaky" in verdict(same)


@pytest.mark.parametrize(("file", "is_flaky"), [("b", False), ("a", True)])
async def test_one_error_behind_many_tests_is_flaky_only_if_they_are_the_same_tests(world, file, is_flaky):
    def log(file):
        error = "TypeError: 'NoneType' object is not subscriptable"
        return pytest_log(*[(f"tests/test_{file}.py::test_{letter}", error) for letter in "abcdefghij"])

    await failing_pull(world, log("a"), {"one.py": ""}, by="developer")
    assert ("Known flaky" in verdict(await failing_pull(world, log(file), {"two.py": ""}))) == is_flaky


@pytest.mark.parametrize("failures_on_main", [1, 2])
async def test_a_parameter_that_fails_on_main_excuses_no_other(world, failures_on_main):
    def log(*parameters):
        return pytest_log(*[(f"{MINE[0]}[{parameter}]", MINE[1]) for parameter in parameters])

    for _ in range(failures_on_main):
        await fail(world, log("a"))
    assert "❌" not in verdict(await failing_pull(world, log("a")))
    assert "❌" in verdict(await failing_pull(world, log("a", "b")))


async def test_an_excuse_that_landed_after_its_502_is_taken_back(world):
    issue = world.repo.open_issue("test_total fails", by="maintainer")
    pull = await failing_pull(world, BUG)
    world.github.fault("PATCH", "/issues/comments/", 502, after=True, times=3)
    issue.edit(title="test_total is flaky", by="maintainer")
    await world.until(lambda: "❌" not in verdict(pull))
    issue.edit(title="test_total fails", by="maintainer")
    await world.settle()
    assert "❌" in verdict(pull)


@pytest.mark.parametrize(("by", "is_excused"), [("passerby", False), ("triager", True)])
async def test_a_label_on_anothers_bug_report_makes_it_a_flake_only_if_a_triager_asked(world, by, is_excused):
    report = world.repo.open_issue("test_total is wrong for an empty cart", labels=["Bug"], by="maintainer")
    await command(world, report, "@bot add [Flaky]", by=by)
    pull = await failing_pull(world, BUG)
    assert "Flaky" in report.labels
    assert ("Only known failures" in verdict(pull)) is is_excused
