"""The wheel holds all that the package needs, and runs outside the checkout."""

import asyncio
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from tests.behaviour.threads import fail
from tests.harness.logs import TEST, pytest_log

ROOT = Path(__file__).parents[1]


async def test_the_wheel_serves_and_explains(world, tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(installed := tmp_path / "installed")
    world.env["PYTHONPATH"] = installed
    locate = [sys.executable, "-c", "import bot; print(bot.__file__)"]
    found = await asyncio.to_thread(subprocess.check_output, locate, cwd=tmp_path, env={"PYTHONPATH": str(installed)})
    assert found.decode().startswith(str(installed))

    assert TEST in (await world.cli("explain", "-", stdin=pytest_log())).stdout
    bot = await world.spawn()
    await fail(world, pytest_log())
    assert [issue.title for issue in world.opened] == [f"Flaky test: {TEST}"]
    assert TEST in (await bot.get("/repos/acme/widgets")).text
