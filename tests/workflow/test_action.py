"""The steps of action.yml, run as GitHub's runner would.

Only the installers are stand-ins, since they need a package index: the environment that they make is this one.
"""

import io
import sys
import zipfile
from pathlib import Path

import pytest

from tests.harness.logs import pytest_log
from tests.harness.runner import Runner, add_program, load_yaml

ROOT = Path(__file__).parents[2]
STEPS = load_yaml((ROOT / "action.yml").read_text())["runs"]["steps"]
PIP = """
while [ "$1" != --target ]; do shift; done
mkdir -p "$2/bin" && cp "$(dirname "$0")/uv" "$2/bin"
"""
UV = """
case "$1" in
    venv) for folder; do :; done; mkdir -p "$folder/bin" && cp "$HOME/python" "$folder/bin" ;;
    pip) for each; do case "$each" in /*) test -f "$each" || exit 2 ;; esac; done ;;
esac
"""


def machine(world, event=None, python=f'exec "{sys.executable}" "$@"', **permissions):
    runner = Runner(world, event, **permissions)
    add_program(runner.programs, "python3", PIP)
    add_program(runner.programs, "uv", UV)
    add_program(runner.env["HOME"], "python", python)
    return runner


def uploaded(runner):
    archives = {each.name: zipfile.ZipFile(io.BytesIO(each.archive)) for each in runner.run.artifacts}
    return {name: {file: each.read(file) for file in each.namelist()} for name, each in archives.items()}


def test_no_expression_reaches_a_shell_and_nothing_is_checked_out():
    assert [step["name"] for step in STEPS if "${{" in step.get("run", "")] == []
    assert [step["uses"].partition("@")[0] for step in STEPS if "uses" in step] == ["actions/upload-artifact"]


async def test_the_command_gets_the_token_and_the_configuration_to_the_letter(world):
    config = "# \"$(touch ran)\" `touch ran` '%s' \\n\ndry_run = true"
    recording = 'mkdir "$5"; cp "$SAMEHERE_CONFIG" "$5/config"; printf "%s " "$GITHUB_TOKEN" "$@" >"$5/call"'
    runner = machine(world, python=recording)

    assert await runner.run_action(ROOT, config=config), runner.log

    call = f"{runner.context['github']['token']} -m bot run --state state "
    assert uploaded(runner) == {"samehere-state": {"config": f"{config}\n".encode(), "call": call.encode()}}
    assert not list(world.home.rglob("ran"))
    assert not list(runner.workspace.iterdir())


@pytest.mark.parametrize(
    ("command", "is_uploaded"),
    [
        ('mkdir "$5"; touch "$5/samehere.db"; exit 1', True),
        ('mkdir "$5"; touch "$5/samehere.db"; echo needs-attention=true >>"$GITHUB_OUTPUT"', True),
        ('mkdir "$5"; exit 1', False),
    ],
)
async def test_a_run_that_fails_still_uploads_whatever_it_saved(world, command, is_uploaded):
    runner = machine(world, python=command)

    assert not await runner.run_action(ROOT)

    assert uploaded(runner) == ({"samehere-state": {"samehere.db": b""}} if is_uploaded else {})


async def test_one_run_reports_a_jenkins_failure_and_the_next_goes_on_from_its_state(world):
    repo, issue = world.repo, world.repo.open_issue("Flaky test: test_resumes_after_reset")
    config = f'[[ci]]\nkind = "jenkins"\nurl = "{world.jenkins.url}"\nuser = "reader"\ntoken_env = "JENKINS_TOKEN"'
    repo.workflow_events = []

    async def run_for_latest_event():
        runner = machine(world, repo.workflow_events[-1])
        runner.env["JENKINS_TOKEN"] = world.jenkins.token
        assert await runner.run_action(ROOT, config=config), runner.log
        return runner

    build = world.build(pytest_log())
    first = await run_for_latest_event()
    assert issue.bot_text.startswith(f"Same here: {build.url}")
    assert "test_resumes_after_reset" in first.summary.read_text()

    issue.comment("@bot quarantine")
    second = await run_for_latest_event()

    assert world.github.received("GET", f"/artifacts/{first.run.artifacts[0].id}/zip")
    assert list(uploaded(second)) == ["samehere-state"]
    assert issue.labels == ["Quarantined"]


async def test_the_real_command_comments_and_prints_nothing_that_the_runner_would_obey(world):
    issue = world.repo.open_issue("test_resumes_after_reset is flaky")
    world.configure('"x\\n::error::injected ##[error]too" = 1')
    world.repo.workflow_events = events = []
    job = world.job(pytest_log())
    runner = machine(world, next(each for each in events if each.payload.get("action") == "completed"))

    assert await runner.run_action(ROOT), runner.log

    assert issue.comments[0].body.startswith(f"Same here: {job.html_url}")
    assert f"It is counted on #{issue.number}" in runner.summary.read_text()
    assert list(uploaded(runner)["samehere-state"]) == ["samehere.db"]
    assert "injected" in runner.log
    assert [line for line in runner.log.splitlines() if line.lstrip().startswith("::") or "##[" in line] == []
