"""WebdriverIO's `spec` reporter, with the retries of tests and of whole spec files."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from bot.failures.drafts import DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line, Tags
from bot.failures.paths import repository_path
from bot.failures.runner import WATCHED, Groups, on
from bot.failures.runners.blocks import FAR, count, gist, until
from bot.failures.runners.javascript import WDIO_WORKER, JavaScriptRunner, stack_file

_END_OF_ENTRY = regex(r"\d+\) |-{20}|Spec Files:|Check out.* job at ")
_REPORT_HEADER = ("Running: ", "Session ID: ", "-" * 20)
_SUITE_OR_TEST = regex(r"(?:(?P<mark>[✓✖?-]) )?(?P<title>.+?)(?: \(\d+x retries\))?$")
_STACK_HEADING = regex(r"\w*Error(?: \[\w+\])?: ")


class _Result(NamedTuple):
    test: str
    title: str
    file: str | None


class WebdriverIO(JavaScriptRunner):
    """Reads WebdriverIO's spec reporter.

    Each worker runs its spec files in one browser, and prints its whole report with its own tag.
    """

    name = "wdio"

    def __init__(self) -> None:
        super().__init__()
        self._failing_workers: dict[DraftFailure, set[Tags]] = defaultdict(set)
        self._unlisted: Counter[Tags] = Counter()
        """How many more failures each worker has counted than listed."""
        self._crossed: dict[Tags, list[_Result]] = {}

    def command(self, draft: DraftFailure) -> Sequence[str]:
        return ["npx", "wdio", "--spec", draft.file] if draft.file else []

    @on(r"Execution of \d+ (?:workers|spec files) started at", hint="Execution of ")
    def header(self, line: Line, match: Groups) -> None:
        self.begin()

    @on(r"\[\d+-\d+\] FAILED in ", hint="FAILED")
    def failed_worker(self, line: Line, match: Groups) -> None:
        self.failures_follow()

    @on(rf"{WDIO_WORKER} (?P<count>\d{{1,9}}) failing", hint=" failing")
    def worker_count(self, line: Line, match: Groups) -> None:
        self.failures_follow()
        line = _untagged(line)
        self._unlisted[line.tags] += int(match["count"])
        self._crossed[line.tags] = [result for mark, result in _results_above(line) if mark == "✖"]

    # [chrome 141 linux #0-0] 1) Basket adds a pear
    @on(rf"{WDIO_WORKER} (?P<number>\d{{1,4}})\) (?P<test>.+)", hint=r"\d\] \d+\) ")
    def entry(self, line: Line, match: Groups) -> None:
        line, test = _untagged(line), match["test"]
        body = until(_END_OF_ENTRY, line.after())
        # The message stands twice: alone, and with its kind at the top of the stack.
        stack = next((index for index, below in enumerate(body) if _STACK_HEADING.match(below.bare)), 0)
        # The entry names only the innermost suite. The report above has them all, and its failures in the same order.
        crossed, title, file = self._crossed.get(line.tags, []), test, None
        for failed in crossed[int(match["number"]) - 1 :][:1]:
            if failed.test.endswith(test):
                test, title, file = failed
        draft = self.fail(line, test, error=gist(body[stack:]), excerpt=[line, *body], file=file or stack_file(body))
        draft.name = title
        self._failing_workers[draft].add(line.tags)
        self._unlisted[line.tags] -= 1
        self.watch(title)
        if re.search(r'"(?:before|after) (?:all|each)" hook', test):
            self.cut_short()

    # [chrome 141 linux #0-0]    ✓ adds a pear (1x retries)
    @on(rf"{WDIO_WORKER} +✓ .+?(?P<retried> \(\d+x retries\))?$", hint=[WATCHED, "x retrie"])
    def retry_passed(self, line: Line, match: Groups) -> None:
        """Mark a test as flaky once it has passed in every worker in which it failed.

        A spec file's retry keeps its worker's tag. A pass under another tag is one in another browser.
        """
        line = _untagged(line)
        if not (results := _results_above(line)):
            return
        _, (test, title, file) = results[-1]
        if draft := self.find(test, file, *self.place(line)):
            self._failing_workers[draft].discard(line.tags)
        elif match["retried"]:
            draft = self.fail(line, test, excerpt=[line], file=file)
            draft.name = title
        if draft and not self._failing_workers[draft]:
            self.passed(test)

    # Spec Files:	 1 passed, 1 retries, 1 failed, 2 total (100% completed) in 00:00:14
    @on(r"Spec Files:\s+(?P<counts>.*) total \((?P<share>\d+)% completed\)", hint="Spec Files:")
    def summary(self, line: Line, match: Groups) -> None:
        """End the run, and compare its count with the failed workers.

        A worker whose browser did not start fails without a test.
        """
        workers = set().union(*self._failing_workers.values())
        if count("failed", match["counts"]) > len(workers) or self._unlisted.total() > 0:
            self.failed_unnamed()
        if match["share"] != "100":
            self.cut_short()
        self.summarize()
        self._unlisted.clear()
        # A later run may be another configuration's, so its passes are no retries.
        self._failing_workers.clear()
        self.set_aside(list(self.drafts))


def _untagged(line: Line) -> Line:
    return line.untagged() or line


def _results_above(last: Line) -> list[tuple[str, _Result]]:
    """The mark and the test of each result in a worker's report, down to this line."""
    above = takewhile(lambda line: not line.bare.startswith(_REPORT_HEADER), last.before(FAR))
    results, file = [], None
    suites: dict[int, str] = {}
    for line in reversed([last, *above]):
        if line.bare.startswith("» "):  # Version 8 starts the path from the project with a slash.
            file = repository_path(line.bare[2:]) or repository_path(line.bare[2:].lstrip("/\\"))
        elif found := _SUITE_OR_TEST.match(line.bare):
            suites = {indent: suite for indent, suite in suites.items() if indent < line.indent}
            if found["mark"]:
                test = " ".join([*suites.values(), found["title"]])
                results.append((found["mark"], _Result(test, found["title"], file)))
            else:
                suites[line.indent] = found["title"]
    return results
