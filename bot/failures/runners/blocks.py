"""Pieces that many runners' output shares: numbered entries, indented blocks, messages and counts."""

import re
from collections.abc import Callable, Iterable
from itertools import islice, takewhile

from bot.failures.lazy_regex import regex
from bot.failures.lines import Line

# Each length is spelt out, since with `\d+` Hyperscan would search for a text of two bytes, which slows every scan.
NUMBERED = "|".join(start + r"\d" * digits + r"\) " for start in ("^", r"[ \t\n\r\x07m]") for digits in (1, 2, 3, 4))
"""The hint for an entry such as `2) title`, also right after a colour code or a time stamp."""
FAR = 5000
"""How many lines one test may print and still be read whole."""
UNFINISHED = "The test was still running when its process was killed or crashed"
TIME_LIMIT = r"was canceled|exceeded|timed out|due to timeout|[Nn]o output|took longer"
"""Tells the job's time limit from the other lines that `Runner.died` is given."""
BLANK = regex("$")
CI_LINE = re.compile(rb"##\[group\]|\[Pipeline\]|BUILD (?:FAIL|SUCC)|Finished: [A-Z]|travis_")
"""Tells a job's whole log from a piece that someone pasted."""
MAX_PASTE = 256 * 1024

_MESSAGE_LINES = 4
_AFTER_MESSAGE = regex(
    r"at \S|❯ |>? ?\d+ ?\||[-+] (?:[Ee]xpected|Received|actual)|Stack [Tt]race:|stack backtrace:|Call log:"
    r"|note: run with|Use -p '|CallStack |\S+:\d+:\d+: 0x|FAIL \S+ \(exit"
    r"|\(compared using|\S+\.(?:rb|php):\d+(?::in |$)"
)


def indented(line: Line, limit: int = 200) -> list[Line]:
    """The lines that stand under this one."""
    return list(takewhile(lambda below: not below.bare or below.indent > line.indent, line.after(limit)))


def headings_above(line: Line, is_heading: Callable[[Line], bool], *, reach: int, min_indent: int = 0) -> list[Line]:
    """The headings that this line stands under, outermost first, in a tree that indents by two spaces."""
    headings: list[Line] = []
    indent = line.indent - 2
    for above in line.before(reach):
        if indent < min_indent:
            break
        if above.indent == indent and is_heading(above):
            headings.insert(0, above)
            indent -= 2
    return headings


def until(end: re.Pattern[str], lines: Iterable[Line]) -> list[Line]:
    return list(takewhile(lambda line: not end.match(line.bare), lines))


def until_outside_runs(
    is_end: Callable[[Line], object], lines: Iterable[Line], *, starts: re.Pattern[str], ends: re.Pattern[str]
) -> tuple[list[Line], bool]:
    """The lines of a test's output, which may quote whole runs of the same runner, and whether its end was found."""
    output: list[Line] = []
    is_nested = False
    for line in lines:
        if is_nested or starts.match(line.bare):
            is_nested = not ends.match(line.bare)
        elif is_end(line):
            return output, True
        output.append(line)
    # A run that seemed to be quoted was this log's own, if nothing ends the output after it.
    return list(takewhile(lambda line: not (is_end(line) or starts.match(line.bare)), output)), False


def first_text(lines: Iterable[Line]) -> str:
    return next((line.bare for line in lines if line.bare), "")


def first_match(pattern: re.Pattern[str], lines: Iterable[Line]) -> re.Match[str] | None:
    return next((found for line in lines if (found := pattern.match(line.bare))), None)


def gist(lines: Iterable[Line | str]) -> str:
    """The start of an error message, without the stack, source code or diff that follows it."""
    texts = filter(None, (line.strip() if isinstance(line, str) else line.bare for line in lines))
    return "\n".join(islice(takewhile(lambda text: not _AFTER_MESSAGE.match(text), texts), _MESSAGE_LINES))


def count(words: str, summary: str) -> int:
    """The sum of the numbers that stand before these words, as in `2 failed, 1 timed out`."""
    return sum(map(int, re.findall(rf"(?<!\d)(\d{{1,9}}) (?:{words})", summary)))


def exact_pattern(title: str) -> str:
    """A regular expression for this text. Unlike `re.escape`, it keeps spaces readable and is valid everywhere."""
    return re.sub(r"[\\^$.*+?()\[\]{}|]", r"\\\g<0>", title)
