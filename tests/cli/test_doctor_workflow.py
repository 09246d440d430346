"""`samehere doctor` in a repository that runs the bot as a workflow."""

import pytest

from tests.harness.runner import WORKFLOW, WORKFLOW_PATH
from tests.harness.world import NO_APP

QUOTA = "Failed to CreateArtifact: Artifact storage quota has been hit. Unable to upload any new artifacts."


@pytest.fixture
async def doctor(world):
    """`init` has written the workflow, which is pushed. The action is another owner's."""
    world.github.add_repo("tools/samehere").roles["admin"] = "admin"
    env = NO_APP | {"GITHUB_TOKEN": world.github.personal_token("admin"), "GITHUB_REPOSITORY": world.repo.full_name}
    await world.cli("init", "--action", "tools/samehere@main", **env)
    world.repo.push({WORKFLOW_PATH: (world.home / WORKFLOW_PATH).read_text()})
    return lambda **changes: world.cli("doctor", **env | changes)


async def test_a_healthy_workflow_needs_no_app(world, doctor):
    result = await doctor()
    assert "No faults, no warnings." in result.stdout, result.stdout
    assert "App" not in result.stdout


async def test_without_a_token_it_says_what_it_left_unchecked(doctor):
    result = await doctor(GITHUB_TOKEN=None)
    assert result.returncode == 0
    assert "Nothing was checked on GitHub" in result.stdout


async def test_each_usual_blocker_is_named(world, doctor):
    repo, file = world.repo, world.home / WORKFLOW_PATH
    repo.private = world.github.find_repo("tools/samehere").private = True
    repo.actions_settings[""]["allowed_actions"] = "selected"
    repo.actions_settings["/selected-actions"] = {"github_owned_allowed": True, "patterns_allowed": ["docker/*"]}
    run = repo.start_run(repo.head, workflow=WORKFLOW, path=WORKFLOW_PATH, event="schedule")
    run.job("", annotations=[{"path": ".github", "message": QUOTA}])
    run.finish()
    world.github.add_repo("acme/.github", private=True).push({".github/samehere.toml": "dry_run = true"})
    file.write_text(file.read_text().replace("issues: write", "issues: read"))
    file.with_name("ci.yml").write_text("name: CI\non: push\njobs: {test: {steps: [{run: pytest}]}}")

    result = await doctor()

    assert result.returncode == 1
    assert "tools/samehere is private, and does not share its action" in result.stdout
    assert "Allow tools/samehere@* at" in result.stdout
    assert "storage quota is full" in result.stdout
    assert "acme/.github is private, so the workflow ignores its dry_run" in result.stdout
    assert "lacks the permissions issues: write" in result.stdout
    assert 'Add "CI" to on.workflow_run.workflows' in result.stdout
    assert "720 minutes" in result.stdout
