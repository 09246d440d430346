"""The tree of groups and examples that RSpec's documentation format prints."""

import re
from collections.abc import Iterator
from itertools import pairwise

from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.roster import Result
from bot.failures.runners.blocks import FAR, until

_ABOVE_TREE = regex(r"Randomized with seed|Run options:|Finished in \d|\d+ examples?, |Pending: \(|Failures:$|shell: ")
_TITLE = regex(r"(?P<title>.+?)(?: \((?P<mark>PENDING: .*|FAILED - \d+)\))?$")


def examples_above(end: Line) -> Iterator[tuple[str, Result]]:
    """The full description and the result of each example that did not fail. `end` is the first line after the tree."""
    last = next((above for above in end.before(3) if above.bare), end)
    if last.indent < end.indent + 2:
        return  # This is the progress format.
    lines = until(_ABOVE_TREE, end.before(FAR))[::-1]
    # A blank line precedes each outermost group, so any other line at the margin is an example's own output.
    tree = [
        line
        for above, line in pairwise([None, *lines])
        if line and line.bare and line.indent % 2 == 0 and (line.indent or not (above and above.bare))
    ]
    groups: list[str] = []
    for line, below in pairwise([*tree, end]):
        depth = line.indent // 2
        if depth > len(groups) or not (example := _TITLE.match(line.bare)):
            continue
        if below.indent > line.indent or not depth:
            groups = [*groups[:depth], line.bare]
        elif not (example["mark"] or "").startswith("FAILED"):
            yield _description([*groups[:depth], example["title"]]), "skipped" if example["mark"] else "passed"


def _description(titles: list[str]) -> str:
    """Join titles into a full description. RSpec puts no space between a class and its method: `Cart#total`."""
    text = titles[0]
    for parent, title in pairwise(titles):
        is_method = title.startswith(("#", ".", "::")) and re.fullmatch(r"[A-Z][\w:]*", parent)
        text += title if is_method else f" {title}"
    return text
