"""Small projects whose tests really run. In each, the tests `flake`, `sibling` and `later` count their tries."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.node import link_node_modules

PYTEST = [sys.executable, "-m", "pytest"]


class Project:
    def __init__(self, world, runner):
        self.world, self.root, self._tries = world, world.home / "project", world.home / "tries"
        shutil.copytree(Path(__file__).parent / "suites" / runner, self.root)
        self._tries.mkdir()
        if runner in ("jest", "vitest"):
            link_node_modules(self.root, runner)
        elif runner in ("go", "cargo", "rspec") and not shutil.which(runner):
            pytest.skip(f"{runner} is not installed")

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        with (self.root / path).open("a") as file:
            file.write(text)

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *identity, *arguments], cwd=self.root, check=True, capture_output=True)

    def commit(self):
        if not (self.root / ".git").exists():
            self.git("init", "-b", "main")
            self.write(".gitignore", "node_modules\ntarget\n__pycache__\n")
        self.git("add", "-A")
        self.git("commit", "-m", "A change")

    def in_pull_request(self, body=""):
        """The variables that Actions sets for one."""
        (event := self.world.home / "event.json").write_text(json.dumps({"pull_request": {"title": "", "body": body}}))
        return {"GITHUB_ACTIONS": "true", "CI": "true", "GITHUB_BASE_REF": "main", "GITHUB_EVENT_PATH": event}

    def tries(self):
        return {file.name: file.stat().st_size for file in self._tries.iterdir()}

    async def test(self, *arguments, failing="flake:1", **env):
        """Run `samehere test` afresh. `failing` names the tries that fail."""
        for file in self._tries.iterdir():
            file.unlink()
        env = {"GITHUB_REPOSITORY": self.world.repo.full_name, "TRIES": self._tries, "FAILING": failing, **env}
        env.setdefault("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        result = await self.world.cli("test", *arguments, token=True, folder=self.root, **env)
        result.log = result.stdout + result.stderr
        print(result.log)  # pytest shows it if the test failed
        return result
