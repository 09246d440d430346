"""The real action.yml."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.behaviour.threads import flaky_issue
from tests.harness.logs import pytest_log
from tests.harness.runner import SHELLS, Runner, load_yaml

ROOT = Path(__file__).parents[2]
STEPS = load_yaml((ROOT / "action.yml").read_text())["runs"]["steps"]


def test_no_expression_reaches_a_shell_and_nothing_is_checked_out():
    assert [step["name"] for step in STEPS if "${{" in step.get("run", "")] == []
    assert [step["uses"].partition("@")[0] for step in STEPS if "uses" in step] == ["actions/upload-artifact"]


def test_act_runs_the_action():
    """`act` dials out when it starts, so it runs with the fake GitHub in a network that has only loopback."""
    if missing := [program for program in ("act", "unshare", "ip") if not shutil.which(program)]:
        pytest.skip(f"{missing[0]} is not installed (not on PATH)")
    if not os.environ.get("SAMEHERE_WHEELS"):
        pytest.skip("SAMEHERE_WHEELS names no folder with the wheels that the action installs; .ci/run makes one")
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("this system lets no user make a network namespace")
    scenario = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/workflow/under_act.py"]

    result = subprocess.run([*isolated, *scenario], cwd=ROOT, capture_output=True, text=True, timeout=600)

    assert result.returncode == 0, result.stdout + result.stderr


async def test_a_cancelled_step_saves_its_state_in_the_time_that_github_gives_it(world):
    """GitHub signals only the step's shell, which `act` does not imitate."""
    flaky_issue(world)
    world.repo.workflow_events = events = []
    world.job(pytest_log())
    runner = Runner(world, events[-1])
    (runner.temp / "venv").symlink_to(sys.prefix)
    (runner.temp / "step.sh").write_text(next(step["run"] for step in STEPS if step.get("id") == "run"))
    given = {"GITHUB_TOKEN": world.repo.workflow_token(), "PYTHONPATH": ROOT, "SAMEHERE_CONFIG": "config.toml"}
    env = {name: str(value) for name, value in (runner.env | given).items()}
    world.github.fault("GET", "/logs$", delay=60)
    shell = await asyncio.create_subprocess_exec(*SHELLS["bash"], "step.sh", cwd=runner.temp, env=env)
    await world.until(lambda: world.github.received("GET", "/jobs$"))

    shell.send_signal(signal.SIGINT)

    assert await asyncio.wait_for(shell.wait(), 10) == 0
    assert (runner.temp / "state/samehere.db").exists()
    assert "cancelled" in runner.summary.read_text()


async def test_the_command_prints_nothing_that_the_runner_would_obey(world):
    world.configure('"x\\n::error::injected ##[error]too" = 1')
    variables = {name: str(value) for name, value in Runner(world).env.items() if name.startswith("GITHUB_")}

    result = await world.cli("run", "--state", "state", GITHUB_TOKEN=world.repo.workflow_token(), **variables)

    assert "injected" in result.stdout
    assert [line for line in result.stdout.splitlines() if line.lstrip().startswith("::") or "##[" in line] == []
