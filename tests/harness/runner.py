"""Runs the shell steps of the docs' snippets as a job would, against the fake GitHub. `act` runs the action."""

import asyncio
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

from tests.harness.world import INHERITED

WORKFLOW, WORKFLOW_PATH = "Same Here", ".github/workflows/samehere.yml"
SHELLS = {"bash": ["bash", "--noprofile", "--norc", "-eo", "pipefail"], None: ["bash", "-e"]}
# 'pending', &&, github.event.state, contains(
_TOKEN = re.compile(r"'[^']*'|&&|\|\||!(?!=)|[A-Za-z][\w.-]*\(?")


def load_yaml(text):
    """Parse YAML with every value as text, so that the key `on` is no boolean."""
    return yaml.load(text, yaml.BaseLoader)


def evaluate(expression, context):
    """Evaluate the kinds of Actions expression that this project writes. What the context lacks is null."""

    def in_python(found):
        token = found[0]
        if token.startswith("'") or token.endswith("("):
            return token
        return {"&&": " and ", "||": " or ", "!": " not "}.get(token) or f"look_up({token!r})"

    def look_up(path):
        value = context
        for name in path.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        return value

    functions = {"look_up": look_up, "always": lambda: True, "contains": lambda text, part: part in (text or "")}
    return eval(f"({_TOKEN.sub(in_python, expression)})", functions)


def add_program(folder, name, script):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)


class Runner:
    """One job on a new machine. Programs in `self.programs` come first on its PATH, and then this Python's."""

    def __init__(self, world, event=None, **permissions):
        repo, event = world.repo, event or world.repo.workflow_event("schedule")
        self.run = repo.start_run(repo.head, workflow=WORKFLOW, path=WORKFLOW_PATH, event=event.name)
        machine = world.home / f"runner-{self.run.id}"
        self.workspace, self.temp, self.programs = machine / "workspace", machine / "temp", machine / "bin"
        for folder in (self.workspace, self.temp):
            folder.mkdir(parents=True)
        self.summary, self.log = machine / "summary.md", ""
        (machine / "event.json").write_text(json.dumps(event.payload))
        github = {"event_name": event.name, "event": event.payload, "token": repo.workflow_token(**permissions)}
        self.context = {"github": github, "runner": {"temp": self.temp}, "steps": {}}
        self.env = {name: os.environ[name] for name in INHERITED if name in os.environ} | {
            "PATH": os.pathsep.join([str(self.programs), str(Path(sys.executable).parent), os.environ["PATH"]]),
            "HOME": machine,
            "RUNNER_TEMP": self.temp,
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": world.github.api_url,
            "GITHUB_SERVER_URL": world.github.origin,
            "GITHUB_REPOSITORY": repo.full_name,
            "GITHUB_RUN_ID": self.run.id,
            "GITHUB_WORKFLOW_REF": f"{repo.full_name}/{WORKFLOW_PATH}@refs/heads/{repo.default_branch}",
            "GITHUB_EVENT_NAME": event.name,
            "GITHUB_EVENT_PATH": machine / "event.json",
            "GITHUB_STEP_SUMMARY": self.summary,
            "GITHUB_OUTPUT": machine / "output",
        }

    async def run_steps(self, steps):
        """Run the steps, end the workflow run, and return whether the job passed."""
        passed = True
        for step in steps:
            condition = step.get("if", "'true'")
            if (passed or "always()" in condition) and evaluate(condition, self.context):
                passed &= await self._shell(step)
        self.run.job(self.log, "success" if passed else "failure", name="samehere")
        self.run.finish()
        return passed

    def _filled(self, text):
        return re.sub(r"\$\{\{(.*?)\}\}", lambda found: str(evaluate(found[1], self.context) or ""), text)

    async def _shell(self, step):
        script, output = self.temp / "step.sh", self.env["GITHUB_OUTPUT"]
        script.write_text(self._filled(step["run"]))
        output.write_text("")
        env = self.env | {name: self._filled(value) for name, value in step.get("env", {}).items()}
        result = await asyncio.to_thread(
            subprocess.run,
            [*SHELLS[step.get("shell")], script],
            cwd=self.workspace / self._filled(step.get("working-directory", "")),
            env={name: str(value) for name, value in env.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1800,
        )
        self.log += result.stdout
        outputs = dict(line.split("=", 1) for line in output.read_text().splitlines())
        self.context["steps"][step.get("id")] = {"outputs": outputs}
        return result.returncode == 0
