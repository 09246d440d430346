"""What `cargo test` and nextest share: test paths, panics, and tests that never came back."""

import re
from collections.abc import Sequence

from bot.failures.drafts import MAX_FAILURES
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.runner import Runner
from bot.failures.runners.blocks import TIME_LIMIT, UNFINISHED, gist, until

THREAD = r"thread '(?P<thread>[^']+)' (?:\(\d+\) )?(?:panicked at (?P<panic>.*)|has overflowed its stack)"

# thread 'answers_in_the_end' (32161) panicked at tests/bank.rs:3:5:
_THREAD = regex(THREAD)
_PLACE = regex(r"(?<!\S)(?P<file>\S+\.rs):\d+(?::\d+)?:?$")
_END_OF_MESSAGE = regex(r"$|thread '|test |---- |FAILED$|failures:")
_RETURNED = regex(r"Error: |note: test did not panic|error(?:\[E\d+\])?: |\S+ error: ")
_CASE = regex(r"::case_\d.*")


def name_and_family(path: str) -> tuple[str, str]:
    """The name and family of a Rust test, without its case.

    rstest makes a module of a test, with a function for each case.
    """
    family = _CASE.sub("", path)
    return family.rpartition("::")[2], family


def panic(output: Sequence[Line], test: str) -> tuple[str, str | None]:
    """The error in a test's output, and the file that raised it. The test's own thread counts before others."""
    panics = [(index, found) for index, line in enumerate(output) if (found := _THREAD.search(line.bare))]
    if not panics:
        return next((line.bare for line in output if _RETURNED.match(line.bare)), ""), None
    index, found = next((entry for entry in panics if entry[1]["thread"] == test), panics[0])
    if not found["panic"]:
        return "SIGABRT: the thread has overflowed its stack", None
    texts = [found["panic"], *(line.bare for line in until(_END_OF_MESSAGE, output[index + 1 : index + 20]))]
    place = next(filter(None, map(_PLACE.search, texts)), None)
    if found["panic"].startswith("'"):
        # Before Rust 1.73 the message stood in quotes, and the place after it.
        return re.sub(r"', \S+$", "", gist(texts)[1:]), place and place["file"]
    return gist(texts[1:]), place and place["file"]


class RustRunner(Runner):
    """The base of Rust's runners.

    Tests run side by side, so after a kill only the runner's warnings about slow ones tell which hung.
    """

    def __init__(self) -> None:
        super().__init__()
        self.slow: dict[str, Line] = {}

    def note_slow(self, line: Line, test: str) -> None:
        if len(self.slow) < MAX_FAILURES:
            self.slow.setdefault(test, line)
            self.watch(test.rpartition("::")[2].rpartition(" ")[2])

    def died(self, line: Line) -> None:
        if re.search(TIME_LIMIT, line.bare):
            self._blame_slow_tests()

    def ended(self, last: Line) -> None:
        self._blame_slow_tests()

    def _blame_slow_tests(self) -> None:
        for test, line in self.slow.items():
            self.blame(line, test, error=UNFINISHED, excerpt=[line])
