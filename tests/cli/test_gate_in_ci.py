"""`samehere gate` as a CI job meets it: through the snippets in the docs, with a workflow's token."""

import asyncio
import re
import subprocess
from pathlib import Path

import pytest

from tests.cli.test_gate import gate, in_force
from tests.harness.logs import TEST, pytest_log
from tests.harness.runner import Runner, add_program, load_yaml

PAGE = (Path(__file__).parents[2] / "docs" / "quarantine.md").read_text()
SNIPPETS = dict(re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL))
LIST = f'Quarantined.\n\n<!-- samehere:1 {{"kind":"reply","quarantine":{{"tests":["{TEST}"]}}}} -->'
WORKFLOW = "github-actions[bot]"


@pytest.fixture
def issue(world):
    world.github.add_repo("acme/.github", empty=True)
    return world.repo.open_issue("Flaky", labels=["Quarantined"])


def post_list(world, issue, text=LIST):
    issue.comment(text, by=world.github.app.login).react("rocket", by=world.github.app.login)


async def execute(runner, *command):
    env = {name: str(value) for name, value in runner.env.items() if name != "GITHUB_REPOSITORY"}
    env["GITHUB_TOKEN"] = runner.context["github"]["token"]
    result = await asyncio.to_thread(subprocess.run, command, cwd=runner.workspace, env=env, capture_output=True)
    runner.log = (result.stdout + result.stderr).decode()
    return result.returncode == 0


async def in_a_shell(runner, snippet):
    return await execute(runner, "bash", "-c", snippet)


async def on_actions(runner, snippet):
    add_program(runner.programs, "pipx", 'test "$1" = install')
    return await runner.run_steps(load_yaml(snippet)["steps"])


async def on_jenkins(runner, snippet):
    """The durable-task plugin executes a script that starts with #! as a file, and gives any other to `sh -xe`."""
    # Groovy would change a backslash.
    (script,) = re.findall(r"sh '''([^\\]*?)'''", snippet)
    (file := runner.temp / "script.sh").write_text(script)
    file.chmod(0o755)
    return await execute(runner, *([] if script.startswith("#!") else ["sh", "-xe"]), file)


WAYS = {"bash": in_a_shell, "yaml": on_actions, "groovy": on_jenkins}


@pytest.mark.parametrize("language", SNIPPETS)
async def test_each_snippet_passes_a_quarantined_failure_and_no_other(world, issue, language):
    post_list(world, issue)
    snippet = SNIPPETS[language].replace("OWNER/NAME", world.repo.full_name)
    granted = load_yaml(SNIPPETS["yaml"])["permissions"]

    async def run(failing):
        runner = Runner(world, **dict.fromkeys(["actions", "checks", "pull_requests", "statuses"]), **granted)
        add_program(runner.programs, "pytest", f"cat <<'END'\n{pytest_log(failing)}END\nexit 1")
        return await WAYS[language](runner, snippet), re.findall("(?m)^(?:ok|FAIL) .*", runner.log)[-1]

    assert await asyncio.gather(run(TEST), run("t.py::test_mine")) == [
        (True, f"ok {TEST}: quarantined by #{issue.number}"),
        (False, "FAIL t.py::test_mine: not quarantined"),
    ]


async def test_a_workflows_list_counts_from_the_bots_rocket_until_an_edit(world, issue):
    with world.ago(minutes=1):
        comment = issue.comment(LIST, by=WORKFLOW)
        comment.react("rocket", by="passerby")
        assert await in_force(world, "github-actions") == {}
        comment.react("rocket", by=WORKFLOW)
    issue.comment(LIST.replace(TEST, "test_mine"), by=WORKFLOW)
    assert await in_force(world, "github-actions") == {issue.number: (TEST,)}

    comment.edit(LIST.replace(TEST, "test_mine"))

    assert await in_force(world, "github-actions") == {}


@pytest.mark.parametrize(("asker", "counts"), [("triager", True), ("passerby", False)])
async def test_a_list_of_version_1_counts_by_the_thumbs_up_on_a_members_command(world, issue, asker, counts):
    command = issue.comment("@bot quarantine", by=asker)
    issue.comment(LIST.replace('"reply"', f'"reply","answers":"{issue.number} {command.id}"'), by="other[bot]")
    assert await in_force(world) == {}

    command.react("+1", by="other[bot]")

    assert bool(await in_force(world)) == counts


async def test_the_gate_reads_with_the_repositorys_own_patterns_and_passes_nothing_after_a_typo(world, issue):
    patterns = "[[checks.patterns]]\nfailed = 'WOBBLED (?P<test>\\S+)'"
    world.configure(patterns)
    post_list(world, issue)
    result = await gate(world, f"{pytest_log()}WOBBLED checkout\n")
    assert result.returncode == 1
    assert "FAIL checkout: not quarantined" in result.stdout

    world.configure(f"{patterns}\n[pulls]\ncomments = false")
    result = await gate(world, pytest_log())

    assert result.returncode == 1
    assert "is fixed: line 4" in result.stderr


async def test_the_gate_obeys_an_end_with_no_server(world, issue):
    post_list(world, issue, LIST.replace('"]}', '"],"until":"2020-02-01"}'))

    result = await gate(world, pytest_log())

    assert result.returncode == 1
    assert "ended on 2020-02-01" in result.stdout


async def test_a_token_that_cannot_read_contents_needs_the_label_named(world, issue):
    post_list(world, issue)
    token = world.repo.workflow_token(contents=None)

    assert (await gate(world, pytest_log(), "--label", "Quarantined", GITHUB_TOKEN=token)).returncode == 0
    assert "GitHub answered 403" in (await gate(world, pytest_log(), GITHUB_TOKEN=token)).stderr
