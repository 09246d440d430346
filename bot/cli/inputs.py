"""Arguments that several commands take."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from bot.cli.exits import Fault
from bot.failures import Pattern, Reading

_REPOSITORY = re.compile(r"(?:https?://[^/]+/|git@[^:]+:)?(\w[\w.-]*/[\w.-]+?)(?:\.git)?/?", re.ASCII)


def repository_name(text: str) -> str:
    """OWNER/NAME, also from the repository's address."""
    if found := _REPOSITORY.fullmatch(text.strip()):
        return found[1]
    raise Fault(f"{text!r} does not name a repository. Write it as OWNER/NAME.")


def read_file(name: str, patterns: Sequence[Pattern] = ()) -> Reading:
    from bot.failures import read_stream  # `samehere test` should not wait for the readers

    if name == "-":
        return read_stream(sys.stdin.buffer, patterns)
    with Path(name).open("rb") as stream:
        return read_stream(stream, patterns)
