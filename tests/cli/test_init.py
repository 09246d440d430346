"""`samehere init`, and the workflow that it writes."""

import asyncio
import json
import re
import subprocess

import pytest
from typer.testing import CliRunner

from bot.cli import app
from bot.cli.exits import Fault
from bot.cli.init import installed_from
from bot.config import OperatorConfig, merge, parse_layer
from tests.harness.runner import load_yaml

WORKFLOW, CONFIG = ".github/workflows/samehere.yml", ".github/samehere.toml"
ACTION = "acme/samehere@v1"


def git(folder, *arguments):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True).strip()


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """The command runs in a folder below its top."""
    (clone := tmp_path / "clone").joinpath("src").mkdir(parents=True)
    git(clone, "init", "--quiet")
    monkeypatch.chdir(clone / "src")
    return clone


def init(*options, **env):
    unset = dict.fromkeys(["GITHUB_TOKEN", "GITHUB_REPOSITORY", "GITHUB_APP_ID", "HTTP_PROXY", "http_proxy"])
    return CliRunner().invoke(app, ["init", *options], env=unset | env, catch_exceptions=False).output


def add_workflows(clone, files):
    (folder := clone / ".github/workflows").mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def written(clone):
    return load_yaml((clone / WORKFLOW).read_text())


def config_in(text):
    layer = parse_layer(text.encode())
    assert not layer.problems
    return merge(OperatorConfig(), layer.values)


def test_the_workflow_has_the_triggers_and_permissions_that_a_run_needs_and_no_more(clone):
    add_workflows(clone, {"ci.yml": "name: CI\non: push"})
    init("--action", ACTION)

    workflow = written(clone)
    (job,) = workflow["jobs"].values()

    triggers = ["workflow_run", "status", "check_run", "issues", "issue_comment", "schedule", "workflow_dispatch"]
    assert list(workflow["on"]) == triggers
    assert workflow["permissions"] == {}
    writes, reads = ["actions", "issues", "pull-requests"], ["checks", "contents", "statuses"]
    assert job["permissions"] == dict.fromkeys(writes, "write") | dict.fromkeys(reads, "read")
    assert job["concurrency"] == "samehere"
    assert job["steps"] == [{"uses": ACTION}]
    assert workflow["on"]["schedule"] == [{"cron": "23 */6 * * *"}]


def test_it_names_every_workflow_that_has_runs_of_its_own(clone):
    files = {
        "a.yml": 'name: "C++ [arm]: it\'s \\"✅\\" # 1"\non: [push]',
        "b.yaml": "name: 1.10\r\non:\r\n  workflow_call:\r\n  push:\r\n".encode("utf-16"),
        "c.yml": "on: pull_request",
        "d.yml": "name: 1.10\non: push",
        "reusable.yml": "name: Shared\non:\n  workflow_call:",
        "reusable-too.yml": "name: Shared\non: workflow_call",
        "older.yml": "name: same here\non: schedule",
        "broken.yml": "name: [",
        "empty.yml": "",
        "notes.md": "name: Notes\non: push",
    }
    add_workflows(clone, files)

    output = init("--action", ACTION)

    names = written(clone)["on"]["workflow_run"]["workflows"]
    assert names == ['C\\+\\+ \\[arm\\]: it\'s "✅" # 1', "1.10", ".github/workflows/c.yml"]
    assert re.findall(r"(\w+)\.yml is no workflow", output) == ["broken", "empty"]


def job(*steps, on="push", name="Some name"):
    return json.dumps({"name": name, "on": on, "jobs": {"main": {"runs-on": "ubuntu-latest", "steps": steps}}})


@pytest.mark.parametrize(
    ("workflow", "is_named"),
    [
        (job({"run": "python -m pytest"}), True),
        (job({"run": "./gradlew build"}, on=["merge_group"]), True),
        (job({"run": "make -j4 check"}, on={"schedule": []}), True),
        (job({"run": "./all.sh"}), True),
        (job({"run": "xtask all"}, name="CI"), True),
        (job({"uses": "./.github/actions/everything"}), True),
        (job({"uses": "cypress-io/github-action@v6"}), True),
        (job({"uses": "nick-fields/retry@v3", "with": {"command": "npm test"}}), True),
        (json.dumps({"on": "push", "jobs": {"all": {"uses": "acme/shared/.github/workflows/all.yml@v1"}}}), True),
        (job({"uses": "actions/labeler@v5"}, on="pull_request_target"), False),
        (job({"uses": "actions/stale@v9", "with": {"exempt-issue-labels": "flaky test"}}, name="Stale tests"), False),
        (job({"run": "npm ci\nnpm run docs -- --version latest"}, {"uses": "actions/attest@v2"}), False),
        (job({"run": "ruff check ."}), False),
        (job({"run": "make test"}, on={"push": {"tags": ["v*"]}, "release": {}}), False),
    ],
)
def test_only_a_workflow_that_may_run_tests_starts_the_bot(clone, workflow, is_named):
    add_workflows(clone, {"other.yml": workflow})

    output = init("--action", ACTION)

    assert ("workflow_run" in written(clone)["on"]) == is_named
    assert ("other.yml seems to run no tests" in output) != is_named


async def init_with_token(world, *options):
    env = {"GITHUB_TOKEN": world.github.personal_token(), "GITHUB_API_URL": world.github.api_url}
    return await asyncio.to_thread(init, *options, GITHUB_REPOSITORY=world.repo.full_name, **env)


async def test_a_public_repository_gets_an_hourly_run_and_the_actions_ref_is_pinned(world, clone):
    copy = world.github.add_repo("acme/samehere")

    await init_with_token(world, "--action", "acme/samehere@main")

    assert written(clone)["on"]["schedule"] == [{"cron": "23 * * * *"}]
    assert f"uses: acme/samehere@{copy.head.sha} # main\n" in (clone / WORKFLOW).read_text()


@pytest.mark.parametrize("is_private", [True, False])
async def test_the_owners_private_defaults_are_copied_but_not_published(world, clone, is_private):
    world.repo.private = is_private
    world.github.add_repo("acme/.github", private=True).push({CONFIG: 'dry_run = true\n[checks]\nignore = ["plans"]'})

    output = await init_with_token(world)

    config = config_in((clone / CONFIG).read_text())
    assert config.dry_run
    assert config.checks.ignore == (("plans",) if is_private else ())
    assert "a workflow cannot read it" in output


def test_offline_it_writes_a_configuration_whose_examples_are_the_defaults(clone):
    output = init()

    text = (clone / CONFIG).read_text()
    uncommented = re.sub(r"(?m)^# (?=\w+ = )", "", text)
    assert uncommented != text
    assert config_in(text) == config_in(uncommented) == config_in("")
    assert "GITHUB_TOKEN is not set" in output


@pytest.mark.parametrize(
    "remote",
    ["git@github.com:acme/widgets.git", "https://me:secret@github.com/acme/widgets/", "ssh://git@host:22/acme/widgets"],
)
async def test_it_takes_the_flaky_label_that_the_repository_uses_most(world, clone, remote):
    git(clone, "remote", "add", "origin", remote)
    for name in ("bug", "not flaky", "flake8", "flaky"):
        world.repo.label(name)
    world.repo.open_issue("Unreliable", labels=['kind/"flake" ❄️']).close()

    await asyncio.to_thread(init, GITHUB_TOKEN=world.github.personal_token(), GITHUB_API_URL=world.github.api_url)

    labels = config_in((clone / CONFIG).read_text()).labels
    assert labels.flaky == ('kind/"flake" ❄️',)
    assert labels.infrastructure == ("CI", 'kind/"flake" ❄️')
    assert not world.github.writes


@pytest.mark.parametrize(("fault", "words"), [({"status": 404}, "answered 404"), ({"drop": True}, "no usable answer")])
async def test_a_fault_of_github_costs_only_the_label(world, clone, fault, words):
    world.github.fault("GET", "/acme/widgets/labels", **fault)
    env = {"GITHUB_TOKEN": world.github.personal_token(), "GITHUB_API_URL": world.github.api_url}

    output = await asyncio.to_thread(init, GITHUB_REPOSITORY="acme/widgets", **env)

    assert words in output
    assert config_in((clone / CONFIG).read_text()) == config_in("")


def test_it_overwrites_nothing_and_writes_what_is_missing(clone):
    add_workflows(clone, {"samehere.yml": "mine"})
    assert "samehere.yml exists" in init()
    (clone / CONFIG).write_text("mine too")

    init()

    assert [(clone / name).read_text() for name in (WORKFLOW, CONFIG)] == ["mine", "mine too"]


def test_a_bad_action_or_an_unwritable_place_is_refused_in_one_line(clone):
    with pytest.raises(Fault, match="OWNER/NAME@REF"):
        init("--action", "acme/samehere@v1\n      - run: true")
    assert not (clone / ".github").exists()
    (clone / ".github").write_text("")
    with pytest.raises(Fault, match="Cannot write"):
        init("--action", ACTION)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Leaves the record that pip keeps of where a package came from."""
    (record := tmp_path / "site" / "samehere-1.0.dist-info").mkdir(parents=True)
    monkeypatch.syspath_prepend(record.parent)
    return lambda **source: (record / "direct_url.json").write_text(json.dumps(source))


def test_the_action_is_the_commit_that_was_installed(install, clone):
    install(url="ssh://git@github.com/acme/samehere.git", vcs_info={"vcs": "git", "commit_id": "4f1c0de"})
    assert installed_from() == "acme/samehere@4f1c0de"

    git(clone, "commit", "--quiet", "--allow-empty", "--message", "Start")
    git(clone, "remote", "add", "origin", "https://me:secret@github.com/acme/bot")
    install(url=clone.as_uri(), dir_info={"editable": True})
    init()

    assert written(clone)["jobs"]["samehere"]["steps"] == [{"uses": f"acme/bot@{git(clone, 'rev-parse', 'HEAD')}"}]


def test_a_copy_from_elsewhere_gets_a_placeholder_and_says_so(install, clone):
    install(url="https://gitlab.com/acme/samehere", vcs_info={"vcs": "git", "commit_id": "4f1c0de"})

    output = init()

    (step,) = written(clone)["jobs"]["samehere"]["steps"]
    assert step["uses"].startswith("OWNER_")
    assert f"replace {step['uses']}" in output


def test_a_token_for_another_host_is_not_sent_to_github_com(clone):
    git(clone, "remote", "add", "origin", "git@git.example.org:acme/widgets.git")
    output = init(GITHUB_TOKEN="ghp_" + "a" * 36, GITHUB_API_URL=None, https_proxy="http://127.0.0.1:9")
    assert "The remote is on git.example.org" in output


def test_it_prints_the_steps_that_retry_flakes(clone):
    install, run = load_yaml(init("--action", "acme/tools/samehere@v2").partition("command:")[2])

    assert install == {"uses": "acme/tools/samehere/setup@v2"}
    assert run["env"] == {"GITHUB_TOKEN": "${{ github.token }}"}
