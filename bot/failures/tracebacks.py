"""Python tracebacks, as test runners print them and as people paste them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from bot.failures.lazy_regex import regex

# File "/shop/test_cart.py", line 9, in test_total
FRAME = regex(r'File "(?P<file>[^"]+)", line \d+,? in (?P<function>\S+)')
_MESSAGE_LINES = 3
_COMPARISON = ("Expected:", "Actual:", "But was:", "but:", "but was:", "Failed asserting")
# AssertionError, zmq.error.Again: try later
_EXCEPTION = regex(r"(?:[\w<>]++\.)*+_?[A-Z]\w*[a-z]\w*+(?::(?: |$)|$)|(?:[a-z]\w*+\.)++(?:timeout|\w*error): ")
_CHAINED = ("During handling of the above exception", "The above exception was the direct cause")
# A log viewer's line number, copied along with the line: L2923, 17
_LINE_NUMBER = regex(r" *+L?\d++")
_MAX_SOURCE_LINES = 8


class Frame(NamedTuple):
    path: str
    function: str
    source: str
    """The first line of the statement, or empty if the traceback does not show it."""
    text: str
    """The frame's own line, as Python prints it."""

    @property
    def file_name(self) -> str:
        return re.split(r"[/\\]", self.path)[-1]


class Traceback(NamedTuple):
    start: int
    """The index of its first frame among the lines that were read."""
    frames: list[Frame]
    """The frames, outermost first. Of chained exceptions, those of the last."""
    error: str
    """The exception. Empty if the text ends before it."""

    def excerpt(self, file_name: str) -> list[str]:
        """The frames in this file, the innermost frame and the exception, so that a deep stack hides none."""
        lines = ["Traceback (most recent call last):"]
        for frame in self.frames:
            if frame.file_name == file_name or frame is self.frames[-1]:
                lines += [f"  {frame.text}", f"    {frame.source}"] if frame.source else [f"  {frame.text}"]
        return [*lines, *self.error.splitlines()]


def tracebacks_in(lines: Sequence[str]) -> Iterator[Traceback]:
    """Each traceback among these lines. A paste may have lost its indentation, or gained line numbers."""
    position = 0
    while (start := next((at for at in range(position, len(lines)) if FRAME.search(lines[at])), None)) is not None:
        frames, error, position = _read_traceback(lines, start)
        is_chained = any(phrase in text for text in lines[position : position + 6] for phrase in _CHAINED)
        if not (is_chained and any(FRAME.search(text) for text in lines[position : position + 10])):
            yield Traceback(start, frames, error)


def _read_traceback(lines: Sequence[str], start: int) -> tuple[list[Frame], str, int]:
    """The frames from this line on, their exception, and the index of the line after it."""
    is_numbered = _LINE_NUMBER.match(lines[start])

    def text_at(index: int) -> str:
        number = _LINE_NUMBER.match(lines[index]) if is_numbered else None
        return lines[index][number.end() if number else 0 :].strip()

    frames: list[Frame] = []
    last_frame = start
    for index in range(start, len(lines)):
        text = text_at(index)
        if found := FRAME.search(text):
            frames.append(Frame(found["file"], found["function"], text[found.end() :].strip(), found[0]))
            last_frame = index
        elif _EXCEPTION.match(text):
            return frames, message(map(text_at, range(index, len(lines)))), index + 1
        elif index == last_frame + 1 and frames and not frames[-1].source:
            frames[-1] = frames[-1]._replace(source=text)
        elif index > last_frame + _MAX_SOURCE_LINES or "Traceback (most" in text:
            break
    return frames, "", last_frame + 1


def message(lines: Iterable[str]) -> str:
    """An error's first line, and the next ones if it announces them (`AssertionError:`) or they compare values."""
    parts: list[str] = []
    for text in islice(filter(None, map(str.strip, lines)), _MESSAGE_LINES):
        if parts and not parts[-1].endswith(":") and not text.startswith(_COMPARISON):
            break
        parts.append(text)
    return "\n".join(parts)


def raised(lines: Sequence[str]) -> str:
    """The exception that ends the last traceback among these lines."""
    frames = [index for index, text in enumerate(lines) if FRAME.match(text.lstrip())]
    if not frames:
        return ""
    depth = _indent(lines[frames[-1]])
    below = lines[frames[-1] + 1 :]
    source = list(takewhile(lambda text: not text or _indent(text) >= depth > 0, below))
    return message(below[len(source) :])


def failure_in(lines: Sequence[str]) -> str:
    """The last exception among these lines, in any of pytest's styles or in Python's own."""
    marked = [_is_marked(text) for text in lines]
    starts = [index for index, is_marked in enumerate(marked) if is_marked and not (index and marked[index - 1])]
    if not starts:
        return raised(lines)
    last = [text[1:] for text in takewhile(_is_marked, lines[starts[-1] :])]
    return (FRAME.search(last[0]) and raised(last)) or message(last)


def _is_marked(text: str) -> bool:
    """Whether a line starts with the `E` that pytest puts before each line of an exception."""
    return text[:2] in ("E ", "E")


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())
