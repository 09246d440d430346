"""The passes and skips that pytest prints: a line for each test with `-v`, and else a mark on its file's line."""

import re
from dataclasses import dataclass, field

from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.roster import Result
from bot.failures.runner import Groups, Runner, on_pass
from bot.failures.runners.blocks import FAR, count, first_match

# Parameters may hold anything, so they end at the first bracket after which the line goes on as expected.
ID = r"(?=(?:[^\s\[.]*+\.){1,30}?\w{1,8}::)(?P<test>[^\s:\[]++(?::[\\/][^\s:]++)?::[^\s\[]++(?:\[.*?\](?:@\S+)?)?)"
MOVED = r"(?: <- \S+)?"
WORKER = r"(?:\[gw\d+\] ?)?(?:\[ ?\d+%\] |\[ *\d+/\d+\] )?"

# tests/test_deaths.py::test_segfault
STARTED = regex(rf"{ID}{MOVED}(?: |$)")
VERDICT = regex(r"\b(?:PASSED|FAILED|SKIPPED|XFAIL|XPASS|ERROR)(?: |$)")
# An expected failure hides a test's failures, so its passes are no evidence either.
_NOT_FAILED = r"(?P<word>PASSED|SKIPPED|XFAIL|XPASS)"
_AFTER_VERDICT = r"(?: \(.*\))?(?: +\[[ \d%/]+\].*)?$"
_NOT_FAILED_HINTS = ("PASSED", "SKIPPED", "XFAIL", "XPASS")
# tests/test_cart.py ..s.F    [ 50%]      A line without a file goes on with the one above.
_MARKS = regex(r"(?:(?P<file>[^\s:]+\.\w+) )?(?P<marks>[.sxXFER]+)(?: +\[[ \d%/]+\])?$")
_END = regex(r"={3,} |\S+::|\[gw\d")


@dataclass
class FileProgress:
    marks: dict[str, str] = field(default_factory=dict)
    """The progress marks, by file."""
    is_selection: bool = False
    """Whether the session may have run only some of a file's tests."""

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


class PytestPasses(Runner):
    """The part of pytest's reader that fills its listing."""

    def __init__(self) -> None:
        super().__init__()
        self._files = FileProgress()
        self._files_with_results: set[str] = set()

    # tests/test_cart.py::test_total PASSED [ 50%]      [gw0] [ 50%] SKIPPED tests/test_cart.py::test_total
    @on_pass(rf"{ID}{MOVED} {_NOT_FAILED}{_AFTER_VERDICT}", hint=_NOT_FAILED_HINTS)
    def id_then_pass(self, line: Line, match: Groups) -> None:
        self._list_test(line, match["test"], match["word"])

    @on_pass(rf"{WORKER}{_NOT_FAILED} (?:\[[\d.]+s\] )?{ID}{MOVED}(?: - .*)?$", hint=_NOT_FAILED_HINTS)
    def pass_then_id(self, line: Line, match: Groups) -> None:
        self._list_test(line, match["test"], match["word"])

    @on_pass(rf"(?:{ID}{MOVED} .* )?{_NOT_FAILED}{_AFTER_VERDICT}", hint=_NOT_FAILED_HINTS)
    def pass_after_output(self, line: Line, match: Groups) -> bool:
        """List a passed or skipped test whose id may stand further up.

        With `-s` or live logs, what a test prints stands between its id and its verdict.
        """
        started = match if match["test"] else first_match(STARTED, line.before(100 if self.open_runs else 0))
        if not started or VERDICT.search(started.string, started.end()):
            return False
        self._list_test(line, started["test"], match["word"])
        return True

    def _list_test(self, line: Line, test: str, word: str) -> None:
        self.saw(line, plain_id(test), "passed" if word == "PASSED" else "skipped")
        self._files_with_results.add(test.partition("::")[0])

    def _list_files(self, counts: str) -> None:
        """List the result of each file.

        Without `-v`, a file's marks speak for its tests, if they add up to the summary's count.
        """
        passed, files = count("passed", counts), self._files
        adds_up = passed == files.passes
        are_failures_named = all("::" in test for test in self.drafts) and "rerun" not in counts
        for file, marks in files.marks.items():
            is_whole = adds_up and not files.is_selection and "deselected" not in counts
            result: Result = "ran"
            if is_whole and not marks.strip("sxX"):
                result = "skipped"
            elif is_whole and "." in marks and not marks.strip(".FE" if are_failures_named else "."):
                result = "passed"
            self.listing.add_group(file, result, "" if file.startswith(f"{self.folder}/") else self.folder)
        self.listing.ended_scopes.update(files.marks, self._files_with_results)
        self._files_with_results.clear()
        self.listing.end_run(passed, in_groups=files.passes if adds_up else 0)


def plain_id(test: str) -> str:
    """A test's id without the part for the instance that pytest 3 prints, and the group that xdist appends."""
    test = test.replace("::()::", "::")
    return re.sub(r"@[\w.-]+$", "", test) if "@" in test else test
