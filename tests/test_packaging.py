"""The wheel holds all that the package needs and runs outside the checkout, and all that it depends on is pinned."""

import asyncio
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import requires
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.behaviour.threads import fail
from tests.fakes.proxy import Proxy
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
    assert (await world.cli("init", "--action", "acme/samehere@v1")).stdout.count("Wrote .github/") == 2
    bot = await world.spawn()
    await fail(world, pytest_log())
    assert [issue.title for issue in world.opened] == [f"Flaky test: {TEST}"]
    assert TEST in (await bot.get("/repos/acme/widgets")).text


def test_every_dependency_is_pinned_within_its_range():
    """The action installs what pyproject.toml names at the versions in requirements.txt, so a gap would float."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = [line.partition("#")[0] for line in (ROOT / "requirements.txt").read_text().splitlines()]
    pins = {
        canonicalize_name(pin.name): str(pin.specifier).removeprefix("==")
        for pin in map(Requirement, filter(None, lines))
    }

    def needed(requirements, extras=()):
        for requirement in map(Requirement, requirements or ()):
            if not requirement.marker or any(requirement.marker.evaluate({"extra": extra}) for extra in ("", *extras)):
                yield requirement
                yield from needed(requires(requirement.name), requirement.extras)

    wanted = set(needed(project["dependencies"] + project["optional-dependencies"]["postgres"]))

    assert {canonicalize_name(requirement.name) for requirement in wanted} - pins.keys() == set()
    assert [
        requirement for requirement in wanted if pins[canonicalize_name(requirement.name)] not in requirement.specifier
    ] == []


async def test_the_images_health_check_asks_the_server_itself_and_no_proxy(world):
    (command,) = re.findall(r"HEALTHCHECK .*\n +CMD (.*)", (ROOT / "Dockerfile").read_text())
    bot = await world.start()

    async def passes():
        env = {"PATH": str(Path(sys.executable).parent), "PORT": str(bot.port), "HTTP_PROXY": proxy.url}
        result = await asyncio.to_thread(subprocess.run, ["/bin/sh", "-c", command], env=env, capture_output=True)
        return result.returncode == 0

    async with Proxy() as proxy:
        assert await passes()
        await bot.stop()
        assert await passes() is False
        assert proxy.heads == []
