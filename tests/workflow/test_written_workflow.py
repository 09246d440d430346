"""What `init` writes, and action.yml, as GitHub's parser and the linters see them."""

import json
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from bot.config import OperatorConfig
from tests.cli.test_init import ACTION, WORKFLOW, add_workflows, clone, init  # noqa: F401 (a fixture)
from tests.harness.node import link_node_modules
from tests.harness.runner import load_yaml

ROOT = Path(__file__).parents[2]
OTHERS = [{}, {"ci.yml": "name: C++\non: push"}]


def run(program, *arguments, **options):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed (not on PATH)")
    result = subprocess.run([program, *arguments], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def github_parser(tmp_path_factory):
    """GitHub publishes the parser for bundlers, and Node cannot import it as it is."""
    folder = tmp_path_factory.mktemp("parser")
    link_node_modules(folder, "esbuild")
    if not (folder / "node_modules/@actions/workflow-parser").exists():
        pytest.skip("@actions/workflow-parser is not installed beside esbuild")
    script = shutil.copy(Path(__file__).with_name("github_parser.mjs"), folder)
    options = ["--bundle", "--format=esm", "--external:node:fs", "--outfile=bundle.mjs"]
    run("esbuild", script, *options, cwd=folder)

    def parse(workflow, events=()):
        given = {"workflow": workflow, "action": (ROOT / "action.yml").read_text(), "events": events}
        return json.loads(run("node", folder / "bundle.mjs", input=json.dumps(given)))

    return parse


def with_examples(workflow):
    return re.sub(r"(?m)^( +)# (?=\w+:$| )", r"\1", workflow)


@pytest.mark.parametrize("others", OTHERS)
def test_githubs_parser_accepts_the_workflow_and_the_action(clone, github_parser, others):  # noqa: F811
    add_workflows(clone, others)
    init("--action", ACTION)
    workflow = (clone / WORKFLOW).read_text()

    assert github_parser(workflow)["errors"] == []
    assert github_parser(with_examples(workflow))["errors"] == []
    assert github_parser(workflow.replace("timeout-minutes", "timeout"))["errors"]


async def test_only_what_may_need_an_answer_starts_a_job(world, clone, github_parser):  # noqa: F811
    init("--action", ACTION)
    repo = world.repo
    issue, repo.workflow_events = repo.open_issue("Flaky"), []
    starting = {
        "a failed run": lambda: world.job("log"),
        "a green run": lambda: world.job("log", "success"),
        "a failed status": lambda: world.build("log"),
        "a failed check": lambda: world.build("log", via="check"),
        "a new issue": lambda: repo.open_issue("Also flaky"),
        "a label": lambda: issue.add_labels("Flaky"),
        "a command": lambda: issue.comment("Seen again. @bot mute"),
        "a command by an edit": lambda: issue.edit(body="@bot mute"),
        "a deleted comment": lambda: issue.comment("My token").delete(),
        "the schedule": lambda: repo.workflow_events.append(repo.workflow_event("schedule")),
    }
    others = {
        "its own run": lambda: world.job("log", workflow="Same Here"),
        "a pending status": lambda: repo.add_status(repo.head, "ci", "pending"),
        "a green status": lambda: repo.add_status(repo.head, "ci", "success"),
        "a green check": lambda: repo.add_check(repo.head, "ci", "success"),
        "a comment": lambda: issue.comment("Seen again."),
        "an edit": lambda: issue.edit(body="More details"),
        "a bot's comment": lambda: issue.comment("Thanks, @maintainer", by="stale[bot]"),
    }
    events = []
    for happen in (starting | others).values():
        happen()
        name, payload = repo.workflow_events[-1]
        events.append({"event_name": name, "event": payload, "workflow": "Same Here"})

    starts = github_parser((clone / WORKFLOW).read_text(), events)["starts"]

    assert [what for what, does in zip(starting | others, starts, strict=True) if does] == list(starting)


@pytest.mark.parametrize("others", OTHERS)
def test_actionlint_accepts_the_workflow_with_and_without_its_examples(clone, others):  # noqa: F811
    add_workflows(clone, others)
    init("--action", ACTION)
    # As a local action, its inputs and metadata are checked too.
    shutil.copy(ROOT / "action.yml", clone)
    shutil.copytree(ROOT / "setup", clone / "setup")
    examples = with_examples((clone / WORKFLOW).read_text()).replace(ACTION, "./")
    (clone / ".github/workflows/examples.yml").write_text(examples)
    (step,) = load_yaml(examples)["jobs"]["samehere"]["steps"]
    assert OperatorConfig.model_validate(tomllib.loads(step["with"]["config"])).ci[0].token_env in step["env"]

    run("actionlint", WORKFLOW, ".github/workflows/examples.yml", ROOT / ".github/workflows/ci.yml", cwd=clone)


@pytest.mark.parametrize("action", [ACTION, f"acme/samehere@{'4f1c' * 10}"])
def test_zizmor_has_no_finding(clone, action):  # noqa: F811
    add_workflows(clone, OTHERS[1])
    init("--action", action)

    findings = run("zizmor", "--offline", "--format=json", clone / WORKFLOW, ROOT / "action.yml")

    assert json.loads(findings) == []
