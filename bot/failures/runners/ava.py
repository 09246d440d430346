"""AVA. It may glue the reason to a failed test's title, and only the details at the end give the title alone."""

import re
from collections.abc import Sequence
from itertools import takewhile

from bot.failures.drafts import DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.runner import Groups, on
from bot.failures.runners.blocks import FAR, UNFINISHED, gist
from bot.failures.runners.javascript import JavaScriptRunner

_REASON = regex(r" (?=Error thrown in |Rejected promise returned |Test timeout exceeded|Test finished without )")
# test/cart.mjs:3      › file://test/cart.mjs:3:26
_PLACE = regex(r"(?:› (?:file://)?)?(?P<file>\S+\.[cm]?[jt]sx?):\d+(?::\d+)?$")
_SOURCE = regex(r"\d+:(?: |$)|Error \{|message: |\}$")


class Ava(JavaScriptRunner):
    name = "ava"

    def __init__(self) -> None:
        super().__init__()
        self._details: list[Line] = []

    def identify(self, test: str) -> tuple[str, str]:
        return test.rpartition(" › ")[2], test

    def command(self, draft: DraftFailure) -> Sequence[str]:
        return ["npx", "ava", f"--match={self.identify(draft.test)[0]}"]

    # ✘ [fail]: cart › pays Rejected promise returned by test
    @on(r"[✘✖×] \[fail\]: (?P<text>.+)", hint=r"\[fail")
    def failure(self, line: Line, match: Groups) -> None:
        if not self._details or self._details[-1].number < line.number:
            self._details = list(takewhile(lambda below: not _is_count(below), line.after(FAR)))
        text = f"{match['text']} "
        titles = (at for at, detail in enumerate(self._details) if detail.bare and text.startswith(f"{detail.bare} "))
        start = max(titles, key=lambda at: len(self._details[at].bare), default=None)
        if start is None:
            title, *reason = _REASON.split(match["text"], maxsplit=1)
            self.fail(line, title, error="".join(reason), excerpt=[line])
            return
        title = self._details[start].bare
        # Two empty lines, or a rule, end a test's details.
        body = [detail.text for detail in self._details[start + 1 : start + 60]]
        body = re.split(r"\n\n\n|\n *─", "\n".join(body))[0].split("\n")
        said = (text for text in map(str.strip, body) if not (_PLACE.match(text) or _SOURCE.match(text)))
        self.fail(line, title, error=gist(said), excerpt=[title, *body])

    # ◌ bank › hangs      under `Timed out while running tests`
    @on(r"◌ (?P<test>.+)", hint="◌")
    def pending(self, line: Line, match: Groups) -> None:
        if any(" pending in " in above.bare for above in line.before(50)):
            self.fail(line, match["test"], error=UNFINISHED, excerpt=[line])
            self.cut_short()

    @on(r"(?P<count>\d{1,9}) tests? failed$", hint="ailed")
    def summary(self, line: Line, match: Groups) -> None:
        if self.running:
            self.summarize(int(match["count"]))


def _is_count(line: Line) -> bool:
    return bool(re.fullmatch(r"\d+ tests? (?:failed|passed)", line.bare))
