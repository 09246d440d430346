"""What `samehere test` costs and saves, beside the bare command.

usage: python -m benchmarks.running [MEGABYTES]
"""

import asyncio
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.harness.world import World

SAMEHERE = [sys.executable, "-m", "bot", "test", "--"]
PYTEST = [sys.executable, "-m", "pytest", "-q"]
SUITE = """
import pathlib, time
import pytest

@pytest.mark.parametrize("number", range(600))
def test_waits(number):
    time.sleep(0.05)

def test_resumes_after_reset():
    if (unlucky := pathlib.Path("unlucky")).exists():
        unlucky.unlink()
        raise ConnectionResetError("the peer closed the upload stream")
"""
# A child's peak counts what its parent held when it started, so a small Python stands in between.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> (20 if sys.platform == 'darwin' else 10))"
)


def seconds(command: list[str], status: int = 0, **options) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)
    assert done.returncode == status, done.stderr
    return time.perf_counter() - started


def times(command: list[str], **options) -> tuple[float, float]:
    """The seconds on the clock, and those of CPU."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    return seconds(command, **options), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def measure(world: World, megabytes: int) -> None:
    environment = {
        "PATH": os.environ["PATH"],
        "GITHUB_API_URL": world.github.api_url,
        "GITHUB_REPOSITORY": world.repo.full_name,
        "GITHUB_TOKEN": world.repo.workflow_token(),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    here = {"cwd": world.home, "env": environment}
    (world.home / "test_upload.py").write_text(SUITE)

    green = [*PYTEST, "-k", "resumes"]
    pairs = [(*times(green, **here), *times([*SAMEHERE, *green], **here)) for _ in range(15)]
    bare, bare_cpu, wrapped, cpu = map(statistics.median, zip(*pairs, strict=True))
    print(f"a green run: {wrapped:.2f} s, bare {bare:.2f} s; CPU {cpu:.2f} s, bare {bare_cpu:.2f} s")
    print(f"its requests: {len(world.github.requests)}")

    loud = ["sh", "-c", f"yes 'INFO shop.Warehouse - the order has shipped' | head -c {megabytes}000000"]
    started = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", PEAK, *SAMEHERE, *loud], text=True, **here).strip()
    took = time.perf_counter() - started
    print(f"{megabytes} MB of output: {took:.1f} s, bare {seconds(loud):.1f} s; peak memory {peak} MiB")

    (world.home / "unlucky").touch()
    failed, again = seconds(PYTEST, 1, **here), seconds(PYTEST, **here)
    (world.home / "unlucky").touch()
    retried = seconds([*SAMEHERE, *PYTEST], **here)
    print(f"a known flake: {retried - failed:.1f} s more, and {len(world.github.requests)} requests")
    print(f"a re-run of the whole suite: {again:.1f} s more")


async def main(home: Path, megabytes: int = 1000) -> None:
    async with World(home) as world:
        world.repo.open_issue("test_resumes_after_reset is flaky", labels=["Flaky"])
        await asyncio.to_thread(measure, world, megabytes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch), *map(int, sys.argv[1:])))
