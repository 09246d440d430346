"""A folder of given files, in which `samehere reproduce` runs real tests."""

import json
import os
import subprocess


class Folder:
    def __init__(self, world, files):
        self.world, self.root, self.temporary = world, world.home / "project", world.home / "tmp"
        self.start_in = self.root
        self.temporary.mkdir()
        self.write(files)
        self._env = {"TMPDIR": str(self.temporary), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    def write(self, files):
        for path, text in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(text)

    def files(self):
        return {str(path.relative_to(self.root)): path.read_text() for path in self.root.rglob("*") if path.is_file()}

    async def samehere(self, *arguments):
        """As a person without a token."""
        env = {"GITHUB_REPOSITORY": self.world.repo.full_name, "XDG_CONFIG_HOME": self.world.home, "GITHUB_TOKEN": None}
        result = await self.world.cli(*arguments, token=True, folder=self.start_in, **env, **self._env)
        print(result.stdout, result.stderr)  # pytest shows it if the test failed
        return result

    async def reproduce(self, *arguments):
        result = await self.samehere("reproduce", "--json", *arguments)
        found = json.loads(result.stdout)
        assert result.returncode == (0 if found["reproduced"] else 1)
        return found

    def shell(self, line):
        env = {**os.environ, **self._env}
        return subprocess.run(["sh", "-c", line], cwd=self.root, env=env, capture_output=True, text=True, timeout=120)
