"""What the JavaScript runners share."""

import re
from collections.abc import Iterable

from bot.failures.drafts import DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.paths import repository_path
from bot.failures.runner import Runner
from bot.failures.runners.blocks import exact_pattern

SCRIPT = regex(r"\S+\.[cm]?[jt]sx?$")
WDIO_WORKER = r"\[[^\[\]]{1,70} #\d+-\d+\]"
"""The browser and the worker, before each line of WebdriverIO's report."""
CANCELLED = "did not finish before its parent"
"""What node:test says of a test whose group failed first."""

_FRAME = regex(r"(?<![^\s('])(?P<file>[^\s()']++)(?<=\d)(?:[)']|$)")
_TEST_FILES = (r"[._-](?:test|spec|cy)\.", "test|spec")
_POSITION = regex(r"(?P<file>.+\.[cm]?[jt]sx?):\d+:\d+")


class JavaScriptRunner(Runner):
    """The base of JavaScript's runners.

    Their paths start in an npm package, which the script's echo or a monorepo tool's tag may tell.
    """

    def place(self, line: Line) -> tuple[str, str]:
        if (folder := self.folders.of_scripts.get(line.tags)) is not None:
            return "", folder
        for kind, tag in line.tags:
            if kind == "workspace" and " " in tag:  # apps/web test:
                return "", tag.partition(" ")[0]
            if kind in ("workspace", "turbo"):  # @shop/web:test:
                return tag.partition(":")[0], ""
        return "", ""


def node_title(title: str) -> str:
    """A test's title, with a file's path made relative to the repository.

    node:test reports a file that died as a test, in older versions under its absolute path.
    """
    return (SCRIPT.match(title) and repository_path(title)) or title


def node_command(draft: DraftFailure) -> list[str]:
    if SCRIPT.match(draft.test):
        return ["node", "--test", draft.test]
    pattern = exact_pattern(draft.test.rpartition(" > ")[2])
    return ["node", "--test", f"--test-name-pattern={pattern}", *filter(None, [draft.file])]


def stack_file(lines: Iterable[Line | str]) -> str | None:
    """The repository's file in this stack that looks most like a test's."""
    texts = (line if isinstance(line, str) else line.bare for line in lines)
    places = (_POSITION.fullmatch(frame["file"]) for text in texts for frame in _FRAME.finditer(text))
    paths = (repository_path(place["file"]) for place in places if place)
    files = [path for path in paths if path and not path.startswith(("node:", "internal/"))]
    named = (file for pattern in _TEST_FILES for file in files if re.search(pattern, file))
    return next(named, files[0] if files else None)
