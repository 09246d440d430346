"""Python tracebacks, as pytest, unittest and nose print them."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

FRAME = re.compile(r'File "(?P<file>[^"]+)", line \d+,? in (?P<function>\S+)')
_MESSAGE_LINES = 3


def message(lines: Iterable[str]) -> str:
    """An error's first line, with the next ones while it only announces them, as in `AssertionError:`."""
    parts: list[str] = []
    for text in filter(None, map(str.strip, lines)):
        parts.append(text)
        if not text.endswith(":") or len(parts) == _MESSAGE_LINES:
            break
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


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())
