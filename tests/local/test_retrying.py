"""When `samehere test` lets a failed run pass. A harness of the project's own is the quickest runner there is."""

import pytest

from tests.behaviour.threads import flaky_issue
from tests.local.projects import PYTEST, Project

PATTERNS = "[[checks.patterns]]\nfailed = 'BROKEN (?P<test>\\S+): (?P<error>.*)'\npassed = 'FINE (?P<test>\\S+)'\n"
LIST = 'Quarantined.\n\n<!-- samehere:1 {"kind":"reply","quarantine":{"tests":["%s"]}} -->'
FIRST = "echo 'BROKEN test_valve: KeyError: gauge'; echo '1 failed'; exit 3"
PASSES = 'echo "FINE $1"; echo "0 failed"'


@pytest.fixture
def project(world):
    return Project(world, "pytest")


async def run_rig(project, first=FIRST, again=PASSES, **env):
    project.world.configure(PATTERNS)
    (project.root / "all").write_text(first)
    (project.root / "one").write_text(again)
    return await project.test("--retry-with", "sh one {test}", "sh", "all", **env)


def quarantine(world, test):
    issue = world.repo.open_issue("Flaky", labels=["Quarantined"])
    issue.comment(LIST % test, by=world.github.app.login).react("rocket", by=world.github.app.login)
    return issue


async def test_a_known_flake_is_told_in_three_lines_an_annotation_and_the_summary(world, project):
    issue = flaky_issue(world, "It fails at random")
    issue.comment("`test_valve` is flaky", by="maintainer")
    summary = world.home / "summary.md"

    result = await run_rig(project, GITHUB_ACTIONS="true", GITHUB_STEP_SUMMARY=summary)

    assert result.returncode == 0
    assert result.stderr.splitlines() == [
        "samehere: retrying test_valve, after: KeyError: gauge",
        "samehere: test_valve passed on retry 1; it is the known flake #1",
        "::warning title=Same Here::test_valve passed on retry 1; it is the known flake #1",
        f"samehere: exit 0, since nothing else went wrong. See {world.github.origin}/acme/widgets/issues/1",
    ]
    assert "KeyError: gauge" in summary.read_text()
    assert not world.github.writes


@pytest.mark.parametrize(
    ("first", "again", "reason"),
    [
        (FIRST, "true", "was not seen to pass"),
        (FIRST, "echo FINE another", "was not seen to pass"),
        (FIRST, f"{PASSES}; exit 1", "was not seen to pass"),
        (FIRST, FIRST, "did not pass in 3 tries"),
        (FIRST.replace("KeyError", "TypeError"), PASSES, "#1 records another kind of error"),
        (FIRST.replace("test_valve", "pump_runs"), PASSES, "no open issue that is labelled as flaky names it"),
        (FIRST.replace("1 failed", "2 failed"), PASSES, "more failed than"),
    ],
)
async def test_in_doubt_the_commands_status_stands(world, project, first, again, reason):
    flaky_issue(world, "test_valve is flaky", "```\nKeyError: gauge\n```")

    result = await run_rig(project, first, again)

    assert result.returncode == 3
    assert reason in result.stderr


async def test_an_issue_that_is_closed_unlabelled_or_said_to_be_fixed_excuses_nothing(world, project):
    flaky_issue(world, "test_valve is flaky", labels=[])
    flaky_issue(world, "test_valve is flaky").close()
    assert (await run_rig(project)).returncode == 3
    issue = flaky_issue(world, "test_valve is flaky")

    result = await run_rig(project, **project.in_pull_request(f"Fixes #{issue.number}"))

    assert result.returncode == 3
    assert f"says that it fixes #{issue.number}" in result.stderr


async def test_a_quarantined_test_may_fail_every_try_but_its_process_may_not_die(world, project):
    quarantine(world, "test_valve")

    assert (await run_rig(project, again=FIRST)).returncode == 0
    assert (await run_rig(project, FIRST.replace("exit 3", "kill -9 $$"))).returncode == 137


@pytest.mark.parametrize("shown_by", ["the log", "the checkout"])
async def test_a_bare_name_is_not_quarantined_beside_a_namesake_that_passed(world, project, shown_by):
    quarantine(world, "test_later")
    project.write("tests/test_other.py", "def test_later():\n    pass\n")
    if shown_by == "the checkout":
        project.commit()

    result = await project.test("--retries", 0, *PYTEST, "-v" if shown_by == "the log" else "-q", failing="later:1")

    assert result.returncode == 1
    assert "more than one test has that name" in result.stderr


async def test_over_twenty_failures_are_not_retried(world, project):
    many = "".join(f"echo 'BROKEN valve_{n}: KeyError: gauge'; " for n in range(21))

    result = await run_rig(project, f"{many}echo '21 failed'; exit 3", "touch retried")

    assert result.returncode == 3
    assert not (project.root / "retried").exists()


async def test_a_refused_token_is_named(world, project):
    flaky_issue(world)

    result = await project.test(*PYTEST, GITHUB_TOKEN="ghp_revoked")

    assert result.returncode == 1
    assert "GitHub answered 401. The token in GITHUB_TOKEN" in result.stderr.splitlines()[-1]
