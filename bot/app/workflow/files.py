"""A checkout's workflow files: which is the bot's, and which run tests."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from bot.runtime.text import decode

WORKFLOW_PATH = ".github/workflows/samehere.yml"
WORKFLOW_NAME = "Same Here"
# No account's name can have two underscores, so nobody can put an action at this address.
UNKNOWN_ACTION = "OWNER_OF_YOUR_COPY/samehere@main"
PERMISSIONS = dict.fromkeys(["actions", "issues", "pull-requests"], "write")
PERMISSIONS |= dict.fromkeys(["checks", "contents", "statuses"], "read")

# The bot reports no run that has other triggers: it is neither a pull request's nor trusted.
_TRIGGERS_OF_CI = {"push", "pull_request", "pull_request_target", "merge_group", "schedule", "workflow_run"}
# go test, pytest, runUnitTests, make check, ./gradlew build, tox, name: CI
_SPEAKS_OF_TESTS = re.compile(
    r"(?<!la)(?<!\bat)test|\b(?:ci|e2e|r?specs?|tox|nox|jest|mocha|karma|cypress|playwright|phpunit|pest|bats|prove)\b"
    r"|\b(?:make|ninja|just|rake|gradlew?|mvnw?|sbt|cmd|flake)\b.*\b(?:check|build|verify|package|install)\b",
    re.IGNORECASE,
)
_SCRIPT_INPUTS = ("run", "script", "command", "arguments", "args")
# Nothing says what these do: ./ci.sh, bash scripts/all, make, uses: ./.github/actions/all
_RUNS_OWN_SCRIPT = re.compile(r"^\s*(?:\./|(?:bash|sh|pwsh) \w|(?:scripts?|bin|tools)/|(?:make|rake|just)\s*$)", re.M)


@dataclass(frozen=True, slots=True)
class WorkflowFile:
    path: str
    content: dict[str, Any]
    """The parsed YAML, in which every value is text. Empty if the file cannot be read."""

    @property
    def name(self) -> str:
        """The workflow's name. GitHub calls a workflow without one by its path."""
        return str(self.content.get("name") or self.path)

    @property
    def pattern(self) -> str:
        """The workflow's name, escaped for a `workflow_run` trigger.

        GitHub reads those as patterns, and refuses one such as "C++".
        """
        return re.sub(r"[\\*?+!\[\]]", r"\\\g<0>", self.name)

    @property
    def triggers(self) -> dict[str, Any]:
        on = self.content.get("on") or {}
        return on if isinstance(on, dict) else dict.fromkeys(map(str, on if isinstance(on, list) else [on]))

    @property
    def jobs(self) -> list[dict[str, Any]]:
        return [job for job in mapping(self.content.get("jobs")).values() if isinstance(job, dict)]

    @property
    def is_own(self) -> bool:
        return self.path == WORKFLOW_PATH or self.name.casefold() == WORKFLOW_NAME.casefold()

    @property
    def may_run_tests(self) -> bool:
        """Whether the workflow may run tests; in doubt it does.

        The runs of one that is left out are only read later.
        """
        triggers = _TRIGGERS_OF_CI.intersection(self.triggers)
        if {"tags", "branches", "branches-ignore"}.intersection(mapping(self.triggers.get("push"))) == {"tags"}:
            triggers.remove("push")
        if self.is_own or not triggers:
            return False
        if not self.jobs or any("uses" in job for job in self.jobs):
            return True
        steps = [step for job in self.jobs for step in steps_of(job)]
        commands = [re.sub(r"\bnpm ci\b|(?m:^\s*#.*)", "", str(step["run"])) for step in steps if "run" in step]
        actions = [str(step.get("uses", "")).partition("@")[0] for step in steps]
        # Names count only where something is run: a bot that labels failed tests has the word too.
        names = [self.name, *mapping(self.content["jobs"]), *(part.get("name", "") for part in (*self.jobs, *steps))]
        scripts = [value for step in steps for key, value in mapping(step.get("with")).items() if key in _SCRIPT_INPUTS]
        words = [*commands, *actions, *scripts, *(names if commands else ())]
        speaks_of_tests = any(_SPEAKS_OF_TESTS.search(str(text)) for text in words)
        return speaks_of_tests or any(map(_RUNS_OWN_SCRIPT.search, (*commands, *actions)))


def workflow_files(root: Path) -> Iterator[WorkflowFile]:
    folder = (root / WORKFLOW_PATH).parent
    for file in sorted([*folder.glob("*.yml"), *folder.glob("*.yaml")]):
        try:
            # This loader leaves all values as text; the others take the key `on` for a boolean.
            content = yaml.load(decode(file.read_bytes()), yaml.BaseLoader)
        except (OSError, RecursionError, yaml.YAMLError):
            content = None
        yield WorkflowFile(file.relative_to(root).as_posix(), mapping(content))


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def steps_of(job: dict[str, Any]) -> list[dict[str, Any]]:
    steps = job.get("steps")
    return [step for step in steps if isinstance(step, dict)] if isinstance(steps, list) else []
