"""A large tracker: the cost of indexing it, and then of each known flake on a new pull request.

usage: python -m benchmarks.busy [ISSUES]

The write budget is lifted, and memory is read from Linux's /proc.
"""

import asyncio
import re
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.fakes.github.issues import Issue
from tests.harness.logs import pytest_log
from tests.harness.world import World

FAILURES = 20


def log_of(number: int) -> str:
    return pytest_log(f"tests/test_part_{number % 250}.py::test_step_{number}")


def write_history(world: World, issues: int) -> list[Issue]:
    """One issue in ten is about a flaky test, and one in twenty has a comment."""
    for number in range(1, issues + 1):
        with world.ago(minutes=10 * (issues + 1 - number)):
            if number % 10:
                issue = world.repo.open_issue(f"Support format {number}", "It would save us a conversion. " * 40)
            else:
                issue = world.repo.open_issue(f"test_step_{number} is flaky", f"On main:\n```\n{log_of(number)}```")
            if number % 20 == 0:
                issue.comment("It happened to me as well.")
    return [issue for issue in world.repo.issues.values() if "flaky" in issue.title]


async def seconds_to_comment(world: World, issue: Issue) -> float:
    pull = world.repo.open_pull()
    await world.settle(seconds=600)
    started = time.perf_counter()
    world.job(log_of(issue.number), on=pull)
    await world.until(lambda: issue.bot_comments, seconds=600)
    seconds = time.perf_counter() - started
    await world.settle()
    return seconds


def peak_mebibytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) >> 10


async def measure(world: World, issues: int) -> None:
    first, *others = write_history(world, issues)
    bot, requests = await world.spawn_new(), world.github.requests
    started = time.perf_counter()
    await seconds_to_comment(world, first)
    seconds = time.perf_counter() - started
    print(f"{issues} issues: the first comment after {seconds:.0f} s and {len(requests)} requests")
    requests.clear()
    waits = [await seconds_to_comment(world, issue) for issue in others[:FAILURES]]
    print(f"then: median {statistics.median(waits):.2f} s, at most {max(waits):.2f} s to the comment")
    print(f"API requests a failure: {len(requests) / len(waits):.1f}")
    kinds = Counter(
        f"{request.method} {re.sub('[0-9]+', 'N', request.path.partition('widgets')[2])}" for request in requests
    )
    for kind, count in kinds.most_common():
        print(f"  {count / len(waits):.1f} {kind}")
    size = sum(file.stat().st_size for file in (world.home / "data").iterdir())
    print(f"peak memory: {peak_mebibytes(bot.pid)} MiB; database: {size >> 20} MiB")


async def main(issues: int = 20_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        async with World(Path(folder)) as world:
            await measure(world, issues)


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
