"""Vitest. It explains failures only when the run ends, so the lines before stand in if it never does."""

import re
from collections.abc import Sequence
from itertools import dropwhile, islice

from bot.failures.drafts import MAX_FAILURES, DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.roster import Result
from bot.failures.runner import Groups, on, on_pass
from bot.failures.runners.blocks import count, exact_pattern, first_match, first_text, gist, until
from bot.failures.runners.javascript import JavaScriptRunner

PROJECT = r"(?:\|[^|]+\| +|[^\s>]+(?: \(\w+\))?  )?"
FILE = r"(?P<file>[^\s>|][^>]*?\.(?:[cm]?[jt]sx?|vue|svelte|mdx?|feature))(?::\d+(?::\d+)?)?"
ATTEMPTS = r"(?: \((?:\d+ times in )?(?:initial run|\d+(?:st|nd|rd|th) re(?:try|peat))[^()]{0,200}\))?"

_GROUP = regex(r"[❯✓] (?P<title>.+) \(\d+\)")
# cart.test.js > Stock > is counted
_WITH_FILE = regex(rf"{PROJECT}(?P<file>\S+\.[cm]?[jt]sx?)(?::\d+:\d+)? > (?P<titles>.+)")
# ❯ cart.test.js (7 tests | 5 failed) 97ms
_FILE_LINE = regex(rf"[❯✓] +{PROJECT}(?P<file>\S+) +\(\d+ tests?")
_ORIGIN = regex(r'This error originated in "(?P<file>[^"]+)"')
_AFTER_PASS = regex(r"(?= )(?: \d+ms)?(?: \((?:retry|repeat) x\d+\))?(?: \d+ MB heap used)?$")
_AFTER_SKIP = regex(r"(?= )(?: \d+ms)?(?: \[[^\]]*\])?$")
_MARKS = ("✓ ", r"✓\x1b", "↓ ", r"↓\x1b", "□ ")
_END_OF_ERROR = regex(r"⎯{3}|Test Files ")
# Tests  1 failed | 1 passed (2)
_TOTAL = regex(r"Tests ++(?P<counts>.+) \((?P<total>\d{1,9})\)$")


class Vitest(JavaScriptRunner):
    name = "vitest"

    def __init__(self) -> None:
        super().__init__()
        self._crossed: dict[str, tuple[Line, str]] = {}
        self._has_file_lines = False
        self._tests_in_files = 0
        self._error: list[Line] = []
        self._untold = 0
        """How many errors outside the tests this run has announced and not shown."""

    def identify(self, test: str) -> tuple[str, str]:
        return test.rpartition(" > ")[2], test

    def command(self, draft: DraftFailure) -> Sequence[str]:
        file, *titles = draft.test.split(" > ")
        seed = ["--sequence.shuffle", f"--sequence.seed={draft.seed}"] if draft.seed else []
        return ["npx", "vitest", "run", file, "-t", exact_pattern(titles[-1]), *seed]

    @on(r"RUN +v\d+\.\d\S*(?: (?P<root>.+))?", hint=["RUN  v", r" RUN \x1b"])
    def header(self, line: Line, match: Groups) -> None:
        self.begin()
        self.folders.of_scripts[line.tags] = self.folders.from_root(match["root"] or "")
        seed = first_match(re.compile(r'Running tests with seed "(?P<seed>\d+)"'), line.after(3))
        self.seed = seed and seed["seed"]

    @on(
        r"(?:⎯+ Failed Suites|Vitest caught) (?P<count>\d{1,9}) ",
        hint=[" Failed Suites ", "Vitest caught "],
    )
    def errors_follow(self, line: Line, match: Groups) -> None:
        self._untold += int(match["count"])
        self.failures_follow()

    # FAIL  broken.test.js [ broken.test.js ]
    @on(rf"FAIL ++{PROJECT}{FILE} \[ .+ \]$", hint="FAIL")
    def failed_suite(self, line: Line, match: Groups) -> None:
        self.cut_short()
        self._tell(line, match["file"])

    @on(r"⎯+ (?:Unhandled Rejection|Uncaught Exception|Unhandled Error) ⎯", hint=[" Unhandled ", " Uncaught Exc"])
    def unhandled_error(self, line: Line, match: Groups) -> None:
        origin = first_match(_ORIGIN, until(_END_OF_ERROR, line.after()))
        self._tell(line, origin["file"] if origin else "")

    def _error_under(self, line: Line) -> list[Line]:
        """The error under a list of `FAIL` lines, which is read once for all of them."""
        if not (self._error and line.start < self._error[0].start and line.tags == self._error[0].tags):
            below_list = dropwhile(lambda below: below.bare.startswith("FAIL "), line.after(MAX_FAILURES + 500))
            self._error = until(_END_OF_ERROR, islice(below_list, 500))
        return self._error

    def _tell(self, line: Line, file: str) -> None:
        body = self._error_under(line)
        self._untold -= 1
        self.failed_outside_tests(first_text(body), scope=file, excerpt=[line, *body])

    # ✓ cart.test.js (7 tests | 1 skipped) 97ms
    @on_pass(rf"[❯✓↓] +{PROJECT}(?P<file>\S+) +\((?P<counts>\d+ tests?.*?)\)", hint=[*_MARKS, "❯ ", r"❯\x1b"])
    def file_result(self, line: Line, match: Groups) -> None:
        tests, skipped = count("test", match["counts"]), count("skipped|todo", match["counts"])
        result: Result = "skipped" if skipped == tests else "ran" if skipped else "passed"
        if tests:
            self.saw_file(line, match["file"], result, is_in_ids=True)
        self._tests_in_files += tests - skipped - count("failed", match["counts"])
        self._has_file_lines = True

    # ✓ cart.test.js > Cart > starts empty 1ms
    @on_pass(r"(?P<mark>[✓↓□]) (?P<titles>.+)", hint=_MARKS)
    def pass_or_skip(self, line: Line, match: Groups) -> bool:
        """List a passed or skipped test.

        Other runners print this mark too. The default reporter indents a test under its file's line.
        """
        has_file = " > " in line.bare and _WITH_FILE.match(match["titles"])
        if not (has_file or (self._has_file_lines and not _GROUP.match(line.bare))):
            return False
        titles = (_AFTER_PASS if match["mark"] == "✓" else _AFTER_SKIP).sub("", match["titles"], count=1)
        if test := _id(line, titles):
            self.saw(line, test, "passed" if match["mark"] == "✓" else "skipped")
        return bool(test)

    # FAIL  a.test.ts > Cart > adds (twice)
    @on(rf"FAIL ++{PROJECT}{FILE} > (?P<titles>.+?){ATTEMPTS}$", hint="FAIL")
    def failure(self, line: Line, match: Groups) -> None:
        """Record a failed test. Tests with one error are listed together above it."""
        body = self._error_under(line)
        test = f"{match['file']} > {match['titles']}"
        self.fail(line, test, error=gist(body), excerpt=[line, *body], file=match["file"])
        self._crossed.clear()

    # × Stock > is counted 1ms
    @on(r"× (?P<titles>.+?)(?: \d+ms)?(?: \(retry x\d+\))?$", hint=(" × ", "×\x1b\\[", "m× "))
    def crossed_out(self, line: Line, match: Groups) -> None:
        if len(self._crossed) < MAX_FAILURES and (test := _id(line, match["titles"])):
            reason = next((below.bare[2:] for below in line.after(1) if below.bare.startswith("→ ")), "")
            self._crossed[test] = line, reason

    # ✓ answers in the end 2ms (retry x1)
    @on(r"✓ (?P<titles>.+?)(?: \d+ms)? \(retry x\d+\)", hint=r"\(retry x")
    def passed_on_retry(self, line: Line, match: Groups) -> None:
        if test := _id(line, match["titles"]):
            self.fail(line, test, excerpt=[line], file=test.partition(" > ")[0]).outcome = "flaky"

    @on(r"Test Files  \S", hint="Test Files ")
    def summary(self, line: Line, match: Groups) -> None:
        tests = first_match(_TOTAL, line.after(1))
        if not tests or count(r"\w", tests["counts"]) < int(tests["total"]):
            self.cut_short()
        if self._untold > 0:
            self.failed_outside_tests()
        passed = count("passed", tests["counts"]) if tests else 0
        if not tests or (self._has_file_lines and self._tests_in_files < passed):
            self.listing.leave_gap()
        self.listing.end_run(passed, in_groups=self._tests_in_files)
        self._untold, self._tests_in_files, self._has_file_lines = 0, 0, False
        self.summarize(count("failed", tests["counts"]) if tests else 0, more_lines=1)
        self._crossed.clear()

    def ended(self, last: Line) -> None:
        for test, (line, reason) in self._crossed.items():
            self.fail(line, test, error=reason, excerpt=[line, reason], file=test.partition(" > ")[0])


def _id(line: Line, titles: str) -> str | None:
    """The id of the test on this line, with its file and groups.

    The verbose reporter puts the file on every line. The default one puts the file, and lately the groups, above.
    """
    if own := _WITH_FILE.match(titles):
        return f"{own['file']} > {own['titles']}"
    path, depth = [titles], line.indent
    for above in line.before():
        if above.indent < depth and (file := _FILE_LINE.match(above.bare)):
            return " > ".join([file["file"], *path])
        if above.indent < depth and (group := _GROUP.match(above.bare)):
            path, depth = [group["title"], *path], above.indent
    return None
