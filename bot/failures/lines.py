"""A sliding window on a log, and the cleaned lines in it. Only lines that someone asks for are ever decoded."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from bot.failures.framing import printable, split_tag, unframe, without_progress
from bot.runtime.text import decode

REACH = 256 * 1024
"""How many bytes `Line.before` and `Line.after` can see."""
LINE_HEAD, LINE_TAIL = 4000, 1000
"""What is kept of a longer line, in bytes."""

_BREAK = re.compile(rb"\r*\n?")
_NEWLINE, _RETURN = b"\n\r"

Tags = tuple[tuple[str, str], ...]
"""The kind and text of each tag that was taken off a line, such as `web:test:`."""


@dataclass(slots=True)
class Line:
    """One line without colour, time stamp or log level. A carriage return starts a new one with the same number."""

    text: str
    """The line with its indentation, without trailing space."""
    bare: str
    """The line without its indentation."""
    number: int
    level: str
    """`error`, `warning`, `info`, `group` and the like, from `[ERROR] ` or `##[error]`; usually empty."""
    window: "Window" = field(repr=False)
    start: int
    end: int
    tags: Tags = ()

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.bare)

    def after(self, limit: int = 200) -> Iterator["Line"]:
        """The next lines, nearest first."""
        return islice(self._same_source(self.window.lines_after(self)), limit)

    def before(self, limit: int = 200) -> Iterator["Line"]:
        """The previous lines, nearest first."""
        return islice(self._same_source(self.window.lines_before(self)), limit)

    def before_with(self, text: str) -> Iterator["Line"]:
        """The previous lines whose raw bytes hold this text, nearest first, without decoding those in between."""
        window, wanted = self.window, text.encode(errors="replace")
        end = self.start - window.dropped
        earliest = max(0, end - REACH)
        while (found := window.data.rfind(wanted, earliest, max(end, 0))) >= 0:
            start = window.line_start(found, earliest)
            yield window.line(start, window.line_end(found, end), self.number)
            end = start

    def untagged(self) -> "Line | None":
        """This line without the tag that a tool may have put before it."""
        kind, tag, rest = split_tag(self.text)
        if kind in ("word", "channel"):
            # Much else starts with a word or a number and a colon, but not line after line.
            neighbours = (*self.before(1), *self.after(1))
            if not any(neighbour.text.startswith(tag) for neighbour in neighbours):
                return None
        return self._without(kind, tag, rest) if kind else None

    def forms(self) -> Iterator["Line"]:
        """Yield this line, then the line without each of its first two tags: a tool may run inside another."""
        yield self
        if once := self.untagged():
            yield once
            if twice := once.untagged():
                yield twice

    def _without(self, kind: str, tag: str, rest: str) -> "Line":
        text, level = unframe(rest)
        tags = (*self.tags, (kind, tag))
        return Line(text, text.lstrip(), self.number, level or self.level, self.window, self.start, self.end, tags)

    def _same_source(self, lines: Iterator["Line"]) -> Iterator["Line"]:
        """The lines that come from this line's task, without their tags. Those of a parallel task are left out."""
        for line in lines:
            for kind, tag in self.tags:
                own_kind, own_tag, rest = split_tag(line.text)
                if own_kind == kind:
                    if own_tag != tag:
                        break
                    line = line._without(kind, tag, rest)
            else:
                yield line


class Window:
    """The bytes around the place being read. A `Line` has offsets into the log; methods take offsets into `data`."""

    def __init__(self) -> None:
        self.data = bytearray()
        self.dropped = 0
        self.quoted_to: dict[Tags, int] = {}
        """The offset in the log up to which the lines with these tags are a test's own output."""
        self.effort = 0
        """A measure of the text decoded so far, so that the reader can give up on a log made to keep it busy."""

    def drop(self, count: int) -> None:
        del self.data[:count]
        self.dropped += count

    def line_start(self, position: int, earliest: int) -> int:
        start = self.data.rfind(b"\n", earliest, position) + 1 or earliest
        return self.data.rfind(b"\r", start, position) + 1 or start

    def line_end(self, position: int, latest: int) -> int:
        if (found := self.data.find(b"\n", position, latest)) >= 0:
            latest = found
        return found if (found := self.data.find(b"\r", position, latest)) >= 0 else latest

    def line(self, start: int, end: int, number: int) -> Line:
        if end - start > LINE_HEAD + LINE_TAIL:
            ends = (self.data[start : start + LINE_HEAD], self.data[end - LINE_TAIL : end])
            raw = "…".join(part.decode(errors="replace") for part in ends)
        else:
            try:
                raw = self.data[start:end].decode()
            except UnicodeDecodeError:  # The programs that write to one log need not agree on its encoding.
                raw = decode(bytes(self.data[start:end]))
                self.effort += 20
        self.effort += 1 + len(raw) // 100
        text, level = unframe(printable(without_progress(raw) if "\x1b" in raw else raw))
        return Line(text, text.lstrip(), number, level, self, start + self.dropped, end + self.dropped)

    def lines_after(self, line: Line) -> Iterator[Line]:
        end, number = line.end - self.dropped, line.number
        latest = min(len(self.data), end + REACH)
        while 0 <= end < latest:
            line_break = _BREAK.match(self.data, end, latest)
            if not line_break or (start := line_break.end()) in (end, latest):
                return
            number += self.data[start - 1] == _NEWLINE
            end = self.line_end(start, latest)
            yield self.line(start, end, number)

    def lines_before(self, line: Line) -> Iterator[Line]:
        start, number = line.start - self.dropped, line.number
        earliest = max(0, start - REACH)
        while start > earliest:
            number -= self.data[start - 1] == _NEWLINE
            end = start - 1
            while end > earliest and self.data[end - 1] == _RETURN:
                end -= 1
                self.effort += 1
            start = self.line_start(end, earliest)
            yield self.line(start, end, number)
