"""`samehere test` around each runner that it knows."""

import shutil
import sys
from typing import NamedTuple

import pytest

from bot.failures import read_text
from tests.behaviour.threads import flaky_issue
from tests.local.projects import PYTEST, Project


class Suite(NamedTuple):
    command: list
    issue_title: str
    later_file: str


SENTENCE = 'Flaky test: "Upload resumes after a reset"'
TITLE = 'Flaky test: `Upload › resumes after a reset [1] "$(touch owned)"`'
SUITES = {
    "pytest": Suite([*PYTEST, "-q", "tests"], "test_resumes is flaky", "tests/test_zones.py"),
    "unittest": Suite(
        [sys.executable, "-m", "unittest", "discover", "-s", "tests"], "test_resumes is flaky", "tests/test_zones.py"
    ),
    "go": Suite(["go", "test", "-vet", "off", "./..."], "TestResumes is flaky", "till/zones_test.go"),
    "cargo": Suite(["cargo", "test", "--offline", "--tests"], "test_resumes is flaky", "tests/zones.rs"),
    "jest": Suite(["npm", "test"], TITLE, "src/zones.test.js"),
    "vitest": Suite(["npx", "--no-install", "vitest", "run"], TITLE, "src/zones.test.js"),
    "rspec": Suite([*(["bundle", "exec"] if shutil.which("bundle") else []), "rspec"], SENTENCE, "spec/zones_spec.rb"),
}


@pytest.mark.parametrize("runner", SUITES)
async def test_only_the_flake_and_the_changed_file_run_again_and_the_log_tells_the_bot(world, runner):
    project, suite = Project(world, runner), SUITES[runner]
    issue = flaky_issue(world, suite.issue_title)
    project.commit()
    project.write(suite.later_file, "\n")

    result = await project.test("--repeat-changed", 1, "--", *suite.command)

    assert result.returncode == 0
    assert f"passed on retry 1; it is the known flake #{issue.number}" in result.stderr
    assert project.tries() == {"flake": 2, "sibling": 1, "later": 2}
    assert not list(project.root.rglob("owned"))
    (failure,) = read_text(result.log).failures
    assert failure.outcome == "flaky"
    assert failure.error


async def test_cargo_goes_on_to_the_binaries_after_a_flake(world):
    flaky_issue(world, "test_resumes is flaky")
    project = Project(world, "cargo")

    result = await project.test(*SUITES["cargo"].command, failing="flake:1 later:1 later:2 later:3")

    assert result.returncode == 101
    assert project.tries()["later"] == 3


async def test_a_go_test_that_stops_at_a_failed_subtest_runs_again_whole(world):
    flaky_issue(world, "TestResumes is flaky")
    project = Project(world, "go")
    file = project.root / "cart/upload_test.go"
    file.write_text(file.read_text().replace('\tt.Run("calm"', '\tif t.Failed() {\n\t\treturn\n\t}\n\tt.Run("calm"'))

    result = await project.test("go", "test", "-vet=off", "./cart")

    assert result.returncode == 0
    assert project.tries() == {"flake": 2, "sibling": 1}


async def test_a_go_subtest_that_stops_its_parent_stays_red(world):
    flaky_issue(world, "TestResumes is flaky")
    project = Project(world, "go")
    file = project.root / "cart/upload_test.go"
    file.write_text(file.read_text().replace('owned)", func(t *testing.T)', 'owned)", func(*testing.T)'))

    result = await project.test("go", "test", "-vet=off", "./cart")

    assert result.returncode == 1
    assert project.tries() == {"flake": 1}


async def test_rspec_that_stops_early_by_its_configuration_stays_red(world):
    flaky_issue(world, SENTENCE)
    project = Project(world, "rspec")
    project.write("spec/spec_helper.rb", "RSpec.configure { |config| config.fail_fast = true }\n")

    result = await project.test("rspec")

    assert result.returncode == 1
    assert "only 1 of 3 examples ran" in result.stderr


async def test_reports_and_coverage_are_those_of_the_whole_run_with_xdist(world):
    flaky_issue(world, "test_resumes is flaky")
    project = Project(world, "pytest")
    project.write("pytest.ini", "[pytest]\naddopts = -rs --junitxml=junit.xml --cov=tests --cov-report=xml\n")

    result = await project.test(*PYTEST, "-p", "xdist", "-p", "pytest_cov", "-n1", "--cov-fail-under=100")

    assert result.returncode == 0
    assert project.tries() == {"flake": 2, "sibling": 1, "later": 1}
    assert 'tests="3"' in (project.root / "junit.xml").read_text()
    assert 'hits="0"' not in (project.root / "coverage.xml").read_text()


async def test_jests_missed_coverage_is_not_excused_with_the_flake(world):
    flaky_issue(world, TITLE)
    project = Project(world, "jest")
    project.write("src/tries.js", "exports.unused = () => {\n  return 1;\n};\n")

    result = await project.test("jest", "--coverage", '--coverageThreshold={"global":{"lines":100}}', "upload")

    assert result.returncode == 1
    assert "threshold" in result.stderr.splitlines()[-1]
