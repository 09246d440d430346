"""What the JavaScript runners share."""

import re
from collections.abc import Iterable

from bot.failures.lines import Line
from bot.failures.paths import repository_path

SCRIPT = re.compile(r"\S+\.[cm]?[jt]sx?$")
CANCELLED = "did not finish before its parent"
"""What node:test says of a test whose group failed first."""

_FRAME = re.compile(r"(?<![^\s('])(?P<file>[^\s()']++)(?<=\d)(?:[)']|$)")
_POSITION = re.compile(r"(?P<file>.+\.[cm]?[jt]sx?):\d+:\d+")


def stack_file(lines: Iterable[Line]) -> str | None:
    """The repository's file in this stack that looks most like a test's."""
    places = (_POSITION.fullmatch(frame["file"]) for line in lines for frame in _FRAME.finditer(line.bare))
    paths = (repository_path(place["file"]) for place in places if place)
    files = [path for path in paths if path and not path.startswith(("node:", "internal/"))]
    return next((file for file in files if re.search("test|spec", file)), files[0] if files else None)
