"""node:test with its `spec` and `dot` reporters. Its TAP output is read in `tap`."""

from collections.abc import Sequence

from bot.failures.drafts import MAX_FAILURES, DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.runner import Groups, on
from bot.failures.runners.blocks import FAR, first_match, gist, headings_above, indented, until
from bot.failures.runners.javascript import CANCELLED, SCRIPT, JavaScriptRunner, node_command, node_title, stack_file

_PLACE = regex(r"test at (?P<file>.+):\d+:\d+$")
_RESULT = regex(r"[✔✖▶﹣⚠ℹ] ")
_SUBTESTS_FAILED = regex(r"\d+ subtests? failed$")
_CANCELLED_COUNT = regex(r"ℹ cancelled (?P<count>\d{1,9})")


class NodeTest(JavaScriptRunner):
    name = "node:test"

    def __init__(self) -> None:
        super().__init__()
        self._groups: set[str] = set()
        self._failed_groups = 0
        self._in_recap = False

    def identify(self, test: str) -> tuple[str, str]:
        return test.rpartition(" > ")[2], test

    def command(self, draft: DraftFailure) -> Sequence[str]:
        return node_command(draft)

    @on(r"✖ failing tests:$", hint="✖")
    def recap(self, line: Line, match: Groups) -> None:
        self._in_recap = True

    # ✖ Stock (0.280867ms)
    @on(r"✖ (?P<title>.+?)(?P<time> \(\d+(?:\.\d+)?ms\))?(?P<excuse>(?<=ms\)) # .*)?$", hint="✖")
    def failure(self, line: Line, match: Groups) -> None:
        """Record a crossed-out test. Other tools print this cross too, but no time in fractions of a millisecond."""
        place = first_match(_PLACE, line.before(1))
        if match["excuse"] or not (place or "." in (match["time"] or "") or _groups_above(line, 50)):
            return
        self.account_for_line()
        title, details = node_title(match["title"]), until(_RESULT, indented(line))
        error = gist(details).strip("'")
        if (title in self._groups and not self._named(title)) or _SUBTESTS_FAILED.match(error):
            self._failed_groups += not (place or self._in_recap)
            self._explain_cancelled(title, error)
            return
        named = self._named(title) if place or self._in_recap else []
        groups = [] if named else _groups_above(line, FAR)
        test = next((test for test in named if not self.drafts[test].excerpt), None)
        test = test or (named[0] if named else " > ".join([*groups, title]))
        excerpt = [line, *details] if error else ()
        draft = self.fail(line, test, error=error, excerpt=excerpt, file=place["file"] if place else None)
        draft.target = draft.target or stack_file(details)
        if len(self._groups) < MAX_FAILURES:
            self._groups.update(groups)
        if SCRIPT.match(title):
            self.cut_short()

    @on(r"ℹ fail (?P<count>\d{1,9})$", hint="ℹ fail ")
    def summary(self, line: Line, match: Groups) -> None:
        """End the run. Its count includes the tests whose subtests failed, so those are subtracted."""
        cancelled = first_match(_CANCELLED_COUNT, line.after(1))
        self.summarize(int(match["count"]) + (int(cancelled["count"]) if cancelled else 0) - self._failed_groups)
        self._failed_groups, self._in_recap = 0, False

    def ended(self, last: Line) -> None:
        """Give each failure the file from its stack, unless the closing list has told the test's file."""
        for draft in self.drafts.values():
            draft.file = draft.file or draft.target

    def _named(self, title: str) -> list[str]:
        return [test for test in self.drafts if test == title or test.endswith(f" > {title}")]

    def _explain_cancelled(self, group: str, error: str) -> None:
        for draft in self.drafts.values():
            if error and CANCELLED in draft.error and f"{group} > " in draft.test:
                draft.error = error


def _groups_above(line: Line, reach: int) -> list[str]:
    groups = headings_above(line, lambda above: above.bare.startswith("▶ "), reach=reach)
    return [group.bare.removeprefix("▶ ") for group in groups]
