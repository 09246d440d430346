"""Karma, with its progress and dots reporters and those called `mocha` and `spec`.

The first two give a test's titles as one sentence, which is then its name too.
"""

import re
from itertools import takewhile

from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.runner import Groups, Runner, on
from bot.failures.runners.blocks import FAR, gist, headings_above, indented
from bot.failures.runners.javascript import stack_file

BROWSER = r"[A-Z][A-Za-z ]{1,30} \d[\d.]*+ \([^()]{1,40}\)"

_BROWSER = regex(rf"{BROWSER}$")
_GROUP = regex(r"[^\s✓✔✗✖]")


class Karma(Runner):
    name = "karma"

    def __init__(self) -> None:
        super().__init__()
        self._counted = 0
        self._last_failure: Line | None = None

    # WebKit 537.36 (linux 0.0.0) Cart adds up FAILED
    @on(rf"{BROWSER} (?P<test>.+) FAILED$", hint="FAILED")
    def failure(self, line: Line, match: Groups) -> None:
        self._record(line, match["test"], indented(line))

    @on(r"✖ (?P<count>\d{1,9}) tests? failed$", hint="✖")
    def count_before_list(self, line: Line, match: Groups) -> None:
        self._counted += int(match["count"])
        self.failures_follow()

    @on(r"TOTAL: (?P<count>\d{1,9}) FAILED, ", hint="FAILED")
    def total(self, line: Line, match: Groups) -> None:
        if int(match["count"]) <= len(self.drafts):
            self.account_for_line()

    @on(r"[✖✗] (?P<title>.+)", hint=["✖", "✗"])
    def crossed_out(self, line: Line, match: Groups) -> None:
        """Record a crossed-out test.

        Other tools print crosses too. `mocha` names the browser below, and `spec` indents the error with a tab.
        """
        below = next(line.after(1), line)
        if _BROWSER.match(below.bare) or (line.indent and re.match(r"\t\S", below.text)):
            body = [detail for detail in _details(line) if not _BROWSER.match(detail.bare)]
            groups = [group.bare for group in headings_above(line, _is_title, reach=FAR, min_indent=1)]
            self._record(line, " ".join([*groups, match["title"]]), body, match["title"])

    # WebKit 537.36 (linux 0.0.0): Executed 3 of 3 (2 FAILED) (0 secs / 0 secs)
    @on(
        rf"{BROWSER}: Executed (?P<ran>\d{{1,9}}) of (?P<total>\d{{1,9}})(?: \((?P<failed>\d{{1,9}}) FAILED\))?"
        r"(?: \(skipped (?P<skipped>\d{1,9})\))?",
        hint=r"FAILED\)",
    )
    def progress(self, line: Line, match: Groups) -> None:
        if int(match["ran"]) + int(match["skipped"] or 0) >= int(match["total"]):
            # The last count comes twice, and the second must not ask for failures of its own.
            self.summarize(int(match["failed"] or 0) if self.running else 0)

    def ended(self, last: Line) -> None:
        if self._counted:
            self.line = self._last_failure or last
            self.summarize(self._counted)

    def _record(self, line: Line, test: str, body: list[Line], name: str | None = None) -> None:
        draft = self.fail(line, test, error=gist(body), excerpt=[line, *body], file=stack_file(body))
        draft.name, self._last_failure = draft.name or name, line


def _details(line: Line) -> list[Line]:
    return list(takewhile(lambda below: below.bare and not below.bare.startswith(("✓", "✗", "✖")), line.after(50)))


def _is_title(line: Line) -> bool:
    """Whether a line is a group's title. An error can stand as deep as a title, but follows its browser's name."""
    looks_like_one = line.text.startswith(" ") and bool(_GROUP.match(line.bare))
    return looks_like_one and not any(_BROWSER.match(above.bare) for above in line.before(1))
