"""Draws the dashboard's pictures from a made-up month of CI: `python -m demo.dashboard_pictures`. Needs Chromium."""

import asyncio
import random
import shutil
import tempfile
from pathlib import Path

from playwright.async_api import async_playwright

from tests.harness.logs import ERROR, TEST, pytest_log
from tests.harness.world import World

IMAGES = Path(__file__).parents[1] / "docs" / "images"
COMMITS, JOBS = 56, ("tests (linux)", "tests (windows)")
EXPIRY = ("tests/cache/test_expiry.py::test_entries_expire_in_order", "AssertionError: assert ['b', 'a'] == ['a', 'b']")
LOCK = ("tests/test_scheduler.py::test_two_workers_share_a_lock", "TimeoutError: the lock was not released")
TOTAL = ("tests/test_cart.py::test_total", "AssertionError: assert 41 == 42")
TESTS = (TEST, EXPIRY[0], LOCK[0], TOTAL[0])
CODEOWNERS = "* @acme/core\n/tests/test_upload.py @acme/storage\n/tests/cache/ @acme/storage\n"


def failures_on(commit, job, rng):
    """One flake begins halfway and keeps to Windows, one outlives its fix, and one is fixed."""
    chances = {(TEST, ERROR): 0.45 * (commit >= 32 and "windows" in job), EXPIRY: 0.07, LOCK: 0.4 * (commit < 8)}
    return [failure for failure, chance in chances.items() if rng.random() < chance]


def run_jobs(world, commit, rng, on=None):
    run, failed = world.run(on), []
    for name in JOBS:
        if failures := failures_on(commit, name, rng) + [TOTAL] * (commit >= COMMITS - 2 and not on):
            log = pytest_log(*failures, passed=[test for test in TESTS if test not in dict(failures)])
            failed.append(run.job(log, name=name, duration=rng.randrange(300, 600)))
        else:
            run.job(pytest_log(passed=TESTS), "success", name=name)
    run.finish()
    return failed


async def play_a_month(world):
    rng = random.Random(3)
    with world.ago(days=30):
        world.repo.push({".github/CODEOWNERS": CODEOWNERS} | {test.partition("::")[0]: "" for test in TESTS})
        world.repo.open_issue("test_resumes_after_reset fails now and then", labels=["Flaky"])
        fixed = world.repo.open_issue("test_two_workers_share_a_lock is flaky", labels=["Flaky"])
        not_fixed = world.repo.open_issue("test_entries_expire_in_order is flaky", labels=["Flaky"])
    closings = {8: [fixed], 36: [not_fixed]}
    for commit in range(COMMITS):
        with world.ago(hours=12 * (COMMITS - commit)):
            run_jobs(world, commit, rng)
        with world.ago(hours=12 * (COMMITS - commit) - 4):
            pull = world.repo.open_pull({f"src/part_{commit}.py": ""}, by=f"author-{commit % 5}")
            for job in run_jobs(world, commit, rng, pull)[:1]:
                job.rerun(pytest_log(passed=TESTS), "success")
        await world.settle()
        for issue in closings.get(commit, ()):
            with world.ago(hours=12 * (COMMITS - commit) - 8):
                issue.close()
            await world.settle()


async def main(home):
    async with World(home) as world, async_playwright() as playwright:
        bot = await world.start(DASHBOARD_PASSWORD="unused")
        await play_a_month(world)
        loopback_only = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"), args=loopback_only)
        page = await browser.new_page(viewport={"width": 1100, "height": 700})

        async def draw(name, down_to):
            box = await page.locator(down_to).bounding_box()
            clip = {"x": 0, "y": 0, "width": 1100, "height": box["y"] + box["height"] + 12}
            await page.screenshot(path=IMAGES / name, full_page=True, clip=clip)

        await page.goto(f"{bot.url}/repos/acme/widgets")
        await draw("dashboard.png", "#flakes")
        await page.goto(bot.url + await page.get_by_role("link", name=TEST[-24:]).first.get_attribute("href"))
        await draw("flake.png", "#commits")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder)))
