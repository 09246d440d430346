"""A command's output, kept in a temporary file until it is known whether anyone has to read it."""

import contextlib
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from bot.local import processes

if TYPE_CHECKING:
    from bot.failures import Failure, LogReader, Pattern, Reading

_BLOCK = 512 * 1024


class Output:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (`run_and_keep` closes it)
        self._problem: str | None = None

    def add(self, data: bytes) -> None:
        """Keep more of the output.

        A full disk must not end the tests, so it only makes the output count as incomplete.
        """
        try:
            while data and not self._problem:
                data = data[self._file.write(data) :]
        except OSError as error:
            self._problem = f"its output could not be kept ({error.strerror}); point TMPDIR at a disk with room"
            self._file.truncate(0)

    def blocks(self) -> Iterator[bytes]:
        self._file.seek(0)
        return iter(lambda: self._file.read(_BLOCK), b"")

    def ends(self) -> str:
        """The start and the end of the output, where runners print their header and their summary."""
        self._file.seek(0)
        start = self._file.read(_BLOCK)
        self._file.seek(max(len(start), self._file.seek(0, 2) - _BLOCK))
        return (start + self._file.read(_BLOCK)).decode(errors="replace")

    def read(self, patterns: Sequence["Pattern"] = ()) -> "Reading":
        reading = self._reader(patterns).finish()
        return replace(reading, problem=self._problem) if self._problem else reading

    def passed_tests(self) -> list["Failure"]:
        """Each test that the output names as passed, with the id that a failure of it would have."""
        (reader := self._reader(())).finish()
        return reader.passed_tests()

    def close(self) -> None:
        self._file.close()

    def _reader(self, patterns: Sequence["Pattern"]) -> "LogReader":
        from bot.failures import LogReader  # a run that passes should not wait for it

        reader = LogReader(patterns)
        for block in self.blocks():
            reader.feed(block)
        return reader


@dataclass(frozen=True, slots=True)
class Ran:
    exit: processes.Exit
    output: Output


@contextlib.contextmanager
def run_and_keep(
    words: Sequence[str], *, echo: bool = False, in_order: bool = False, timeout: float | None = None
) -> Iterator[Ran]:
    """Run a command to its end. Within the block, its output can be read."""
    with contextlib.closing(Output()) as output:
        if echo:
            # As `set -x` would show it: readers look for options such as Gradle's --continue.
            output.add(f"+ {' '.join(shlex.join(words).split())}\n".encode(errors="replace"))
        yield Ran(processes.run(words, output.add, echo=echo, in_order=in_order, timeout=timeout), output)
