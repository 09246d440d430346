"""The tree of groups and tests that Jest prints under a file's line with `--verbose`, or when it runs one file."""

from collections.abc import Iterator
from itertools import takewhile

from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.roster import Result
from bot.failures.runners.blocks import FAR

_TEST = regex(r"(?:(?P<passed>[✓√])|(?P<failed>[✕×])|○ skipped|✎ todo) (?P<title>.*?)(?: \(\d+(?:\.\d+)? ?m?s\))?$")


def tests_under(file: Line) -> Iterator[tuple[str, Result]]:
    """The id and the result of each test that did not fail."""
    groups: list[Line] = []
    for line in takewhile(lambda below: below.bare and below.indent > file.indent, file.after(FAR)):
        if line.bare.startswith("●"):
            return
        groups = [group for group in groups if group.indent < line.indent]
        if not (test := _TEST.match(line.bare)):
            groups.append(line)
        elif not test["failed"]:
            titles = [*(group.bare for group in groups), test["title"]]
            yield " › ".join(titles), "passed" if test["passed"] else "skipped"
