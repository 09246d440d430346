"""The server's processor time for failures: a known flake on a new pull request, and six jobs with 2,000 failed tests.

usage: python -m benchmarks.failures [COMMIT]

With a commit, its server is measured too, turn by turn. Times are read from Linux's /proc.
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import islice, product
from pathlib import Path
from string import ascii_lowercase

from tests.harness.bots import BotProcess
from tests.harness.logs import pytest_log
from tests.harness.world import World

ROOT = Path(__file__).parent.parent
FLAKES, TURNS = 15, 3
JOBS, FAILED_TESTS, GIVE_UP_AFTER = 6, 2000, 30.0


def cpu_seconds(bot: BotProcess) -> float:
    fields = Path(f"/proc/{bot.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@asynccontextmanager
async def server_from(tree: Path) -> AsyncIterator[tuple[World, BotProcess]]:
    """A server on a database of its own making, since an older one cannot open today's."""
    with tempfile.TemporaryDirectory() as folder:
        async with World(Path(folder)) as world:
            yield world, await world.spawn_new(PYTHONPATH=tree, DATABASE_URL=f"sqlite:///{folder}/own.db")


async def known_flakes(tree: Path) -> tuple[float, float]:
    """Seconds for each failure: from its run's first delivery to both comments, and until nothing is pending."""
    async with server_from(tree) as (world, bot):
        issues = [world.repo.open_issue(f"test_step_{n} is flaky", labels=["Flaky"]) for n in range(FLAKES + 1)]
        to_comment, in_all = [], []
        for number, issue in enumerate(issues):
            pull = world.repo.open_pull({f"src/part_{number}.py": ""})
            await world.settle()
            before = cpu_seconds(bot)
            world.job(pytest_log(f"tests/test_steps.py::test_step_{number}"), on=pull)
            # Asking /healthz meanwhile would cost the server time.
            await world.until(lambda issue=issue, pull=pull: issue.bot_comments and pull.bot_comments)
            to_comment.append(cpu_seconds(bot) - before)
            await world.settle()
            in_all.append(cpu_seconds(bot) - before)
        return statistics.mean(to_comment[1:]), statistics.mean(in_all[1:])  # The first one warms up.


async def large_matrix(tree: Path) -> float:
    names = ["".join(letters) for letters in islice(product(ascii_lowercase, repeat=3), FAILED_TESTS)]
    log = pytest_log(*((f"tests/test_{name[-1]}.py::test_{name}", f"KeyError: '{name}'") for name in names))
    async with server_from(tree) as (world, bot):
        before, run = cpu_seconds(bot), world.run()
        for number in range(JOBS):
            run.job(log, name=f"tests (python 3.{number + 9})")
        run.finish()

        async def is_over() -> bool:
            await asyncio.sleep(0.5)
            return cpu_seconds(bot) - before >= GIVE_UP_AFTER or (world.opened and await bot.pending() == 0)

        await world.until(is_over, 20 * GIVE_UP_AFTER)
        return cpu_seconds(bot) - before


async def measure(trees: dict[str, Path]) -> None:
    turns = [{name: await known_flakes(tree) for name, tree in trees.items()} for _ in range(TURNS)]
    for name, tree in trees.items():
        to_comment, in_all = (statistics.median(turn[name][part] for turn in turns) * 1000 for part in (0, 1))
        matrix = await large_matrix(tree)
        print(f"{name}: a known flake takes {to_comment:.0f} ms to the comments, {in_all:.0f} ms in all; ", end="")
        print(f"{'over ' if matrix >= GIVE_UP_AFTER else ''}{matrix:.1f} s for the matrix", flush=True)


def main(commit: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        trees = {"now": ROOT}
        if commit:
            trees[f"at {commit}"] = Path(scratch)
            archive = subprocess.run(["git", "archive", commit, "bot"], cwd=ROOT, capture_output=True, check=True)
            subprocess.run(["tar", "-xC", scratch], input=archive.stdout, check=True)
        asyncio.run(measure(trees))


if __name__ == "__main__":
    main(*sys.argv[1:])
