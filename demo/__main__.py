"""Run the real server against the tests' fake GitHub, and show what it writes."""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.markdown import Markdown
from rich.panel import Panel
from rich.text import Text

from tests.harness.world import World

# With the first two seeds, one test of the suite is unlucky.
UPLOAD_FAILS, MIRRORS_FAIL, ALL_PASS = 2, 5, 1
LABELS = ["Test", "Flaky"]
PYTEST = [sys.executable, "-m", "pytest", "-v", "--color=no"]
# No bytecode, since the suite is edited within a second of a run.
PLAIN_PYTEST = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "", "PYTHONDONTWRITEBYTECODE": "1"}

console = Console(highlight=False)
console.width = min(console.width, 110)


class DemoFailed(Exception):
    pass


def expect(outcome, deed):
    if not outcome:
        raise DemoFailed(f"The bot did not {deed}.")


def step(text):
    console.print(Text(f"\n{text}", style="bold"))


def show(post, place, footer=""):
    title = Text(f"{post.author} {place}")
    style = "green" if post.by_bot else "blue"
    aligned = {"title_align": "left", "subtitle_align": "left"}
    console.print(Panel(Markdown(post.body), title=title, subtitle=Text(footer), border_style=style, **aligned))


def show_issue(issue):
    show(issue, f"opened #{issue.number}: {issue.title}", f"Labels: {', '.join(issue.labels) or 'none'}")


async def run_ci(world, seed, on=None):
    environ = os.environ | PLAIN_PYTEST | {"SEED": str(seed)}
    options = {"cwd": world.home / "checkout", "env": environ, "capture_output": True, "text": True}
    result = await asyncio.to_thread(subprocess.run, PYTEST, **options)
    summary = result.stdout.splitlines()[-1].strip("= ")
    console.print(Text(f"pytest: {summary}", style="red" if result.returncode else "green"))
    job = world.job(result.stdout, "failure" if result.returncode else "success", on=on)
    await world.settle()
    return job


async def known_flake_hits_a_pull_request(world, issue):
    pull = world.repo.open_pull(title="Add a progress bar", fork=True)
    step(f"1. CI fails on pull request #{pull.number}. The bot reads the log and finds that issue.")
    job = await run_ci(world, UPLOAD_FAILS, on=pull)
    expect(issue.bot_text.startswith("Same here") and job.html_url in issue.bot_text, "comment on the issue")
    show(issue.bot_comments[0], f"commented on #{issue.number}")
    step("2. It tells the pull request's author whose failure this is.")
    expect(f"#{issue.number}" in pull.bot_text, "point the pull request to the issue")
    show(pull.bot_comments[0], f"commented on #{pull.number}: {pull.title}")


async def new_flake_hits_main(world):
    step("3. Another test fails on main. No issue matches, so the bot opens one.")
    await run_ci(world, MIRRORS_FAIL)
    opened = [issue for issue in world.opened if "test_mirrors_answer_in_order" in issue.title]
    expect(opened and set(opened[0].labels) == set(LABELS), "open a labelled issue")
    show_issue(opened[0])


async def regression_is_no_flake(world):
    suite = next((world.home / "checkout" / "tests").glob("test_*.py"))
    good = suite.read_text()
    bad = good.replace('return b"".join(chunks)', 'return b"".join(chunks) or None')
    step("4. A commit breaks a third test. It fails on main twice in a row, so the bot calls it broken, not flaky.")
    suite.write_text(bad)
    for _ in range(2):
        await run_ci(world, ALL_PASS)
    issue = world.opened[-1]
    expect(issue.title.startswith("Broken on main") and issue.labels == ["Bug"], "report a breakage")
    show_issue(issue)
    step("5. The commit is undone, and the bot closes its issue.")
    suite.write_text(good)
    await run_ci(world, ALL_PASS)
    expect(issue.state == "closed", "close the mended issue")
    show(issue.bot_comments[-1], f"commented on #{issue.number}, and closed it")
    pull = world.repo.open_pull(title="Return None for an empty upload", by="developer")
    step(f"6. Pull request #{pull.number} makes the same change. That it failed on main before is no excuse.")
    suite.write_text(bad)
    await run_ci(world, ALL_PASS, on=pull)
    suite.write_text(good)
    expect("New failure" in pull.bot_text, "tell the author that the failure is theirs")
    show(pull.bot_comments[0], f"commented on #{pull.number}: {pull.title}")


async def stranger_adds_labels(world, issue):
    step("7. Someone without commit rights labels the first issue.")
    comment = issue.comment(f"@bot add [{', '.join(LABELS)}]", by="contributor")
    await world.settle()
    expect(set(issue.labels) == set(LABELS) and comment.reactions == ["+1"], "obey the label command")
    show(comment, f"commented on #{issue.number}", f"👍 from the bot. Labels now: {', '.join(issue.labels)}")


async def only_the_flake_is_retried(world, issue):
    step("8. The CI step becomes `samehere test -- pytest`. The flake strikes again, and only that test is retried.")
    environ = PLAIN_PYTEST | {"SEED": f"{UPLOAD_FAILS} {ALL_PASS}", "GITHUB_REPOSITORY": world.repo.full_name}
    result = await world.cli("test", "--", *PYTEST, token=True, folder=world.home / "checkout", **environ)
    console.print(Text(f"pytest: {result.stdout.splitlines()[-1].strip('= ')}", style="red"))
    console.print(Text(result.stderr.strip(), style="green"))
    expect(result.returncode == 0, "let the job pass")
    job = world.job(result.stdout + result.stderr, "success")
    await world.settle()
    expect(job.html_url in issue.bot_text, "count the hit from a job that passed")
    step("9. The job is green, and the hit still reaches the issue.")
    show(issue.bot_comments[-1], f"commented on #{issue.number}")


async def tell_the_story(home):
    shutil.copytree(Path(__file__).parent / "suites", home / "checkout" / "tests")
    async with World(home) as world:
        step("Last week, a maintainer wrote an issue in their own words.")
        with world.ago(days=7):
            body = "`test_resumes_after_reset` looks flaky: it fails now and then, and passes when I run it again."
            issue = world.repo.open_issue("The upload test fails at random on CI", body)
        show_issue(issue)
        bot = await world.spawn_new()
        try:
            await known_flake_hits_a_pull_request(world, issue)
            await new_flake_hits_main(world)
            await regression_is_no_flake(world)
            await stranger_adds_labels(world, issue)
            await only_the_flake_is_retried(world, issue)
        except (DemoFailed, AssertionError) as error:
            sys.stderr.write(f"{bot.output}\n")
            raise DemoFailed(error) from None
    step("That was the real server, on a fake GitHub. To run it on yours: script/server")


def main():
    with tempfile.TemporaryDirectory(prefix="samehere-demo-") as home:
        try:
            asyncio.run(tell_the_story(Path(home)))
        except (DemoFailed, AssertionError) as error:
            sys.exit(f"The demo failed. {error}")


if __name__ == "__main__":
    main()
