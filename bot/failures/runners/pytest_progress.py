"""The marks that pytest prints without `-v`: a line for each file, and a character for each test."""

from dataclasses import dataclass, field

from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.runners.blocks import FAR

# tests/test_cart.py ..s.F    [ 50%]      A line without a file goes on with the one above.
_MARKS = regex(r"(?:(?P<file>[^\s:]+\.\w+) )?(?P<marks>[.sxXFER]+)(?: +\[[ \d%/]+\])?$")
_END = regex(r"={3,} |\S+::|\[gw\d")


@dataclass
class FileProgress:
    marks: dict[str, str] = field(default_factory=dict)
    """By file."""
    is_selection: bool = False
    """The session may have run only some of a file's tests."""

    @property
    def passes(self) -> int:
        return sum(marks.count(".") for marks in self.marks.values())


def files_after(header: Line) -> FileProgress:
    progress, file = FileProgress(), ""
    for line in header.after(FAR):
        if _END.match(line.bare):
            break
        progress.is_selection |= line.bare.startswith(("run-last-failure: rerun previous", "stepwise: skipping"))
        if (found := _MARKS.match(line.bare)) and (file := found["file"] or file):
            progress.marks[file] = progress.marks.get(file, "") + found["marks"]
    return progress
