import msgspec
import pytest

from bot.app.workflow.interruption import Interruption
from bot.app.workflow.step import Occasion, run_once
from bot.config import OperatorConfig
from bot.github.payloads import Delivery
from bot.runtime.settings import load_settings
from tests.harness.pace import hurry
from tests.harness.runner import WORKFLOW, WORKFLOW_PATH


@pytest.fixture
def step(world, monkeypatch):
    """Runs the workflow once: for the latest event of this name, or on its schedule."""
    hurry(monkeypatch)
    repo = world.repo
    repo.workflow_events = []

    async def run(name="schedule", uploads=True, **permissions):
        events = [
            queued for queued in repo.workflow_events if queued.payload.get("workflow", {}).get("name") != WORKFLOW
        ]
        event = next((queued for queued in reversed(events) if queued.name == name), repo.workflow_event(name))
        own = repo.start_run(repo.head, workflow=WORKFLOW, path=WORKFLOW_PATH, event=name)
        environ = {key: world.env[key] for key in ("GITHUB_API_URL", "JENKINS_TOKEN")}
        settings = load_settings(environ | {"GITHUB_TOKEN": repo.workflow_token(**permissions)}, world.home)
        occasion = Occasion(repo.full_name, WORKFLOW_PATH, name, msgspec.convert(event.payload, Delivery))
        folder = world.home / f"state-{own.id}"
        report = await run_once(
            settings, OperatorConfig.model_validate(world.operator), occasion, folder, Interruption()
        )
        if uploads and (files := {file.name: file.read_bytes() for file in folder.glob("*")}):
            own.upload("samehere-state", files)
        own.finish()
        return report

    return run
