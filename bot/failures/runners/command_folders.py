"""Where a failed test's command has to run, from what Actions, package managers and CTest say in passing.

These lines are missing from many runs, as from all that pass, so the folder does not become part of a test's id.
"""

import re
from bisect import bisect_right
from collections.abc import Mapping
from itertools import takewhile

from bot.failures.drafts import MAX_FAILURES, DraftFailure
from bot.failures.lines import Line, Tags
from bot.failures.paths import repository_path
from bot.failures.runner import Groups, Runner, on

_ABSOLUTE = r"(?:/|[A-Z]:[/\\])"
_CHANGES_FOLDER = r"(?<![\w-])(?:cd|pushd) "


class CommandFolders(Runner):
    """Finds the folder in which each failed test's command ran, and records no tests itself.

    Each list holds a line's number and a folder, in the log's order.
    """

    name = "command folders"

    def __init__(self) -> None:
        super().__init__()
        self._steps: list[tuple[int, str]] = []
        self._ctest_projects: list[tuple[int, str]] = []
        self._failed_scripts: dict[Tags, list[tuple[int, str]]] = {}

    # Run cd server && npm test
    @on(r"Run (?:cd (?P<folder>[\w./-]+)(?: &&|$))?", hint=r"##\[group\]Run ")
    def step(self, line: Line, match: Groups) -> None:
        """Note the folder that a step's script changes to.

        Actions echoes the script below its heading. A script that changes its folder twice may test anywhere.
        """
        script = takewhile(lambda below: not below.bare.startswith(("shell: ", "##[")), line.after(200))
        changes = sum(len(re.findall(_CHANGES_FOLDER, below.bare)) for below in script) if match["folder"] else 0
        folder = repository_path(match["folder"]) if changes == 1 else None
        _note(self._steps, line, "" if folder in (None, ".", "..") else (folder or "").rstrip("/"))

    # npm error path /home/runner/work/shop/shop/server      Directory: /home/runner/work/shop/shop/server
    @on(
        rf"(?:npm (?:ERR!|error) +(?:path|location|at location:)|(?P<yarn>Directory:)) (?P<folder>{_ABSOLUTE}.*)",
        hint=[" path /", "at location: ", "Directory: ", r" path [A-Z]:", " location /"],
    )
    def failed_script(self, line: Line, match: Groups) -> bool:
        if match["yarn"] and not any(above.bare.startswith("Arguments: ") for above in line.before(1)):
            return False
        if "node_modules" not in match["folder"] and len(self._failed_scripts) < MAX_FAILURES:
            _note(self._failed_scripts.setdefault(line.tags, []), line, self.folders.from_root(match["folder"]))
        return True

    @on(rf"Test project (?P<folder>{_ABSOLUTE}.*)", hint="Test project ")
    def ctest_project(self, line: Line, match: Groups) -> None:
        """Note CTest's build folder. Run anywhere else, CTest finds no test and passes."""
        _note(self._ctest_projects, line, self.folders.from_root(match["folder"]))

    def reconcile(self, runners: Mapping[str, Runner]) -> None:
        for runner in runners.values():
            for draft in runner.drafts.values():
                step_start, step_folder = _last_before(self._steps, draft.line or 0)
                project_start, project = _last_before(self._ctest_projects, draft.line or 0)
                if runner.name in ("ctest", "gtest") and project_start > step_start:
                    draft.command_folder = project
                else:
                    draft.command_folder = draft.command_folder or self._script_folder(draft, step_start) or step_folder

    def _script_folder(self, draft: DraftFailure, step_start: int) -> str:
        """The folder of the next script that failed in this step. A test that passed on a retry failed none."""
        scripts = self._failed_scripts.get(draft.tags, []) if draft.outcome == "failed" else []
        for number, folder in scripts[bisect_right(scripts, (draft.line or 0, "")) :][:1]:
            if _last_before(self._steps, number)[0] == step_start:
                return folder
        return ""


def _note(folders: list[tuple[int, str]], line: Line, folder: str) -> None:
    if len(folders) < MAX_FAILURES:
        folders.append((line.number, folder))


def _last_before(folders: list[tuple[int, str]], number: int) -> tuple[int, str]:
    index = bisect_right(folders, (number, ""))
    return folders[index - 1] if index else (0, "")
