"""`--repeat-changed`, and the proof of a fix."""

import pytest

from bot.failures import Failure, read_text
from tests.behaviour.threads import flaky_issue
from tests.local.projects import PYTEST, Project

LATER = Failure("tests/test_zones.py::test_later", "test_later", "tests/test_zones.py::test_later", "pytest")
NEEDS_TWO = 'Same here.\n\n<!-- samehere:1 {"kind":"hits","passes_to_prove":2} -->'


@pytest.fixture
def project(world):
    """As Actions checks out a pull request: its merge commit alone, after the base has moved on."""
    project = Project(world, "pytest")
    project.commit()
    project.git("switch", "-c", "topic")
    project.write("tests/test_zones.py", "\n")
    project.write("slow/test_not_in_this_job.py", "def test_slow():\n    assert False\n")
    project.commit()
    project.git("switch", "main")
    project.write("tests/test_upload.py", "\n")
    project.commit()
    project.git("switch", "-c", "merged")
    project.git("merge", "topic", "-m", "Merge")
    project.git("clone", "--depth=1", project.root.as_uri(), world.home / "shallow")
    project.root = world.home / "shallow"
    return project


async def test_a_new_flake_is_caught_in_a_shallow_checkout(world, project):
    result = await project.test("--repeat-changed", 5, *PYTEST, "tests", failing="later:3", **project.in_pull_request())

    assert result.returncode == 1
    assert project.tries() == {"flake": 1, "sibling": 1, "later": 3}
    assert f"{LATER.test} did not pass in repeat 2 of 5" in result.stderr
    assert [failure.outcome for failure in read_text(result.log).failures] == ["failed"]


async def test_a_base_that_cannot_be_had_fails_with_the_cure(project):
    result = await project.test("--repeat-changed", 5, "--base", "mian", *PYTEST, "tests", failing="")

    assert result.returncode == 2
    assert "cannot compare this checkout with mian" in result.stderr


async def test_a_claimed_fix_is_repeated_as_often_as_the_bot_has_asked(world, project):
    issue = flaky_issue(world, "test_later is flaky")
    issue.comment(NEEDS_TWO, by=world.github.app.login)
    pull = project.in_pull_request(f"Fixes #{issue.number}, and fixes #999")

    result = await project.test(*PYTEST, "tests", failing="", **pull)

    assert result.returncode == 0
    assert f"passed 2 repeats in a row; that shows that #{issue.number} is fixed" in result.stderr
    assert read_text(result.log).roster.repeats_of(LATER) == 2
    assert (await project.test(*PYTEST, "tests", failing="later:2", **pull)).returncode == 1
