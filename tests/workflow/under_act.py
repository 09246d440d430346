"""The workflow that `init` writes, run by `act`. `test_action` starts this file in a network of its own."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from tests.harness.logs import pytest_log
from tests.harness.runner import WORKFLOW, WORKFLOW_PATH
from tests.workflow.test_action import ROOT, STEPS

ACTION = "acme/samehere@v1"
UPLOADER = next(step["uses"] for step in STEPS if "uses" in step)
# The real one is fetched from GitHub, and uploads to a service of the runner.
STAND_IN_UPLOADER = """
inputs: {name: {}, path: {}, if-no-files-found: {}, overwrite: {}}
runs:
  using: composite
  steps:
    - shell: bash
      env: {FROM: "${{ inputs.path }}", NAME: "${{ inputs.name }}"}
      run: if [ -d "$FROM" ]; then cp -r "$FROM" "$UPLOADS/$NAME"; fi
"""


async def act(world, clone, event, **permissions):
    """Run the workflow once, and give the fake GitHub what it uploaded."""
    repo, wheels = world.repo, os.environ["SAMEHERE_WHEELS"]
    run = repo.start_run(repo.head, workflow=WORKFLOW, path=WORKFLOW_PATH, event=event.name)
    (machine := world.home / f"machine-{run.id}").mkdir()
    (machine / "event.json").write_text(json.dumps(event.payload))
    variables = {
        "GITHUB_API_URL": world.github.api_url,
        "GITHUB_REPOSITORY": repo.full_name,
        "GITHUB_WORKFLOW_REF": f"{repo.full_name}/{WORKFLOW_PATH}@refs/heads/main",
        "UPLOADS": machine,
        "UV_CACHE_DIR": world.home / "uv",
        "PYTHONPYCACHEPREFIX": world.home / "compiled",
        "PIP_NO_INDEX": 1,
        "PIP_FIND_LINKS": wheels,
        "UV_OFFLINE": 1,
        "UV_FIND_LINKS": wheels,
    }
    command = [
        *("act", event.name, "--eventpath", machine / "event.json", "--platform", "ubuntu-latest=-self-hosted"),
        *("--no-cache-server", "--container-daemon-socket", "-", "--action-offline-mode"),
        *("--local-repository", f"{ACTION}={world.home / 'action'}"),
        *("--local-repository", f"{UPLOADER}={world.home / 'uploader'}"),
        *("--secret", f"GITHUB_TOKEN={repo.workflow_token(**permissions)}"),
        *("--secret", f"JENKINS_TOKEN={world.jenkins.token}"),
        *(f"--env={name}={value}" for name, value in variables.items()),
    ]
    env = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "HOME": machine,
        "DOCKER_HOST": f"unix://{machine}/no-docker",
        "ACT_DISABLE_VERSION_CHECK": "1",
    }
    result = await asyncio.to_thread(
        subprocess.run, command, cwd=clone, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if files := {file.name: file.read_bytes() for file in machine.glob("samehere-state/*")}:
        run.upload("samehere-state", files)
    run.finish()
    return run, result


async def test_a_failing_run_uploads_its_state_and_the_next_reports_the_failure(world):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
    repo, clone = world.repo, world.home / "clone"
    shutil.copytree(ROOT / "bot", world.home / "action/bot", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("action.yml", "pyproject.toml", "requirements.txt"):
        shutil.copy(ROOT / name, world.home / "action")
    (world.home / "uploader").mkdir()
    (world.home / "uploader/action.yml").write_text(STAND_IN_UPLOADER)
    clone.mkdir()
    await world.cli("init", "--action", ACTION, folder=clone)
    hostile = "# \"$(touch ran)\" `touch ran` '%s' \\n"
    server = f'kind = "jenkins"\nurl = "{world.jenkins.url}"\nuser = "reader"\ntoken_env = "JENKINS_TOKEN"'
    config = f"{hostile}\n[[ci]]\n{server}"
    with (clone / WORKFLOW_PATH).open("a") as workflow:
        workflow.write(f"        with: {json.dumps({'config': config})}\n")
        workflow.write("        env:\n          JENKINS_TOKEN: ${{ secrets.JENKINS_TOKEN }}\n")
    issue, repo.workflow_events = repo.open_issue("Flaky test: test_resumes_after_reset"), []
    build = world.build(pytest_log())

    first, result = await act(world, clone, repo.workflow_events[-1], issues="read")

    assert result.returncode == 1, result.stdout
    assert "issues: write" in result.stdout, result.stdout

    _, result = await act(world, clone, repo.workflow_event("schedule"))

    assert result.returncode == 0, result.stdout
    assert world.github.received("GET", f"/artifacts/{first.artifacts[0].id}/zip")
    assert issue.bot_text.startswith(f"Same here: {build.url}")
    assert not list(world.home.rglob("ran"))
