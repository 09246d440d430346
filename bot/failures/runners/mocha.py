"""Mocha, and tools that print as it does, such as Cypress and Hardhat.

Before version 4 a failure's titles stood on one line, and only the `spec` reporter's own line tells the last of them.
"""

import re
from collections.abc import Sequence

from bot.failures.drafts import DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.paths import repository_path
from bot.failures.runner import Groups, on
from bot.failures.runners.blocks import FAR, NUMBERED, first_match, gist, headings_above, until
from bot.failures.runners.javascript import WDIO_WORKER, JavaScriptRunner, stack_file

FAILING = r"(?P<count>\d{1,9}) failing$|✖ (?P<old_count>\d{1,9}) of \d+ tests? failed"

# Stock "before each" hook for "is counted"
_HOOK = regex(r'"(?:before|after) (?:all|each)" hook(?:.*? (?:for|in) "(?P<title>.*)"$)?')
_THROWN = regex(r"(?:Uncaught )?\w*(?:Error|Exception)(?: \[\w+\])?: \S")
_END_OF_ENTRY = regex(r"\d+\) |npm (?:ERR|error)|\d+ passing|[-=]{10}")
# Error: Timeout of 2000ms exceeded. For async tests and hooks, ensure "done()" is called; … (/app/test/cart.js)
_TIMEOUT = regex(r"Error: Timeout of .*resolves\. \((?P<file>.+)\)$")
_TITLE_INDENT = 5


class Mocha(JavaScriptRunner):
    name = "mocha"

    def __init__(self) -> None:
        super().__init__()
        self._titles: dict[int, str] = {}
        self._listed = 0
        self._failing = 0
        self._margin = 0

    def command(self, draft: DraftFailure) -> Sequence[str]:
        hook = _HOOK.search(draft.test)
        title = (hook["title"] or draft.test[: hook.start()].strip()) if hook else draft.test
        return ["npx", "mocha", *filter(None, [draft.file]), *(["--fgrep", title] if title else [])]

    @on(r"\d+ passing \(\d+\w{1,2}\)$", hint=" passing")
    def passing(self, line: Line, match: Groups) -> None:
        if not (_is_webdriverio(line) or first_match(re.compile(FAILING), line.after(3))):
            self.summarize()

    # 2 failing
    @on(FAILING, hint=[" failing", "✖"])
    def failing(self, line: Line, match: Groups) -> None:
        if _is_webdriverio(line):
            return
        self._listed, self._failing = 0, int(match["count"] or match["old_count"])
        self._margin = line.indent
        if self._failing:
            self.begin()

    @on(r"(?P<number>\d{1,4})\)(?: (?P<title>.*))?$", hint=NUMBERED)
    def entry(self, line: Line, match: Groups) -> None:
        number, title = int(match["number"]), match["title"] or ""
        is_due = self._listed < number <= self._failing and line.indent <= self._margin + 2
        titles, last = _titles(line, title)
        body = until(_END_OF_ENTRY, last.after()) if titles else []
        if not titles or _is_webdriverio(line) or not (is_due or _THROWN.match(gist(body))):
            self._titles[number] = title
            return
        test = " ".join(titles)
        timeout = first_match(_TIMEOUT, body)
        file = repository_path(timeout["file"]) if timeout else stack_file(body)
        excerpt = [line, *line.after(last.number - line.number), *body]
        draft = self.fail(line, test, error=gist(body), excerpt=excerpt, file=file)
        own_title = self._titles.pop(number, "")
        draft.name = own_title if len(titles) == 1 and own_title and test.endswith(own_title) else titles[-1]
        if _HOOK.search(test) or test.startswith("Uncaught error outside"):
            self.cut_short()
        if is_due:
            self._count_entry(number)

    # (Attempt 1 of 3) shows the total
    @on(r"\(Attempt 1 of \d+\) (?P<title>.+)", hint=r"\(Attempt 1 ")
    def cypress_retry(self, line: Line, match: Groups) -> None:
        """Record a retried Cypress test as flaky if it passes further down.

        A test that fails every attempt gets a number, and is listed at the end.
        """
        title = match["title"]
        verdict = re.compile(rf"(?:(?P<passed>[✓✔√])|\d+\)) {re.escape(title)}(?: \(\d+ms\))?$")
        if (found := first_match(verdict, line.after(FAR))) and found["passed"]:
            groups = headings_above(line, lambda above: above.bare[:1] not in "✓✔√(-", reach=FAR, min_indent=2)
            draft = self.fail(line, " ".join([*(group.bare for group in groups), title]), excerpt=[line])
            draft.name, draft.outcome = title, "flaky"

    # │ Failing:      1      │ ✖  basket.cy.ts   00:11   3   2   1      ✖  1 of 3 failed (33%)
    @on(r"│ (?:Failing: |✖ )|✖ +(?P<specs>\d{1,9}) of \d+ failed", hint=["Failing:", "✖"])
    def cypress_table(self, line: Line, match: Groups) -> None:
        if self.drafts and int(match["specs"] or 0) <= len(self.drafts):
            self.account_for_line()

    def _count_entry(self, number: int) -> None:
        """Count an entry in the list of failures, and end the run at the last one.

        Entries are counted rather than tests, since one test can fail twice.
        """
        if number != self._listed + 1:
            self.failed_unnamed()
        self._listed = number
        if number == self._failing:
            self.summarize()


def _is_webdriverio(line: Line) -> bool:
    """Whether a line is WebdriverIO's, which words its counts as Mocha does and has a reader of its own."""
    return any(re.match(WDIO_WORKER, tag) for _, tag in line.tags)


def _titles(line: Line, first: str) -> tuple[list[str], Line]:
    """An entry's titles, each deeper than the last and with a colon at the end, and the line where they end."""
    titles, last = [first], line
    for below in line.after(20):
        deeper = below.indent >= max(line.indent + _TITLE_INDENT, last.indent + 1)
        if titles[-1].endswith(":") and (not deeper or _THROWN.match(below.bare)):
            break
        if below.bare and (not deeper or below.bare.startswith("Failure/Error")):
            return [], line
        if below.bare:
            titles.append(below.bare)
            last = below
    if not titles[-1].endswith(":"):
        return [], line
    return [title for title in (*titles[:-1], titles[-1][:-1]) if title], last
