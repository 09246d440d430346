"""CPython's regrtest. It runs each module with unittest, and may run the failed ones again."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile

from bot.failures.drafts import DraftFailure
from bot.failures.lines import Line
from bot.failures.runner import Groups, Runner, on
from bot.failures.tracebacks import raised

MODULE = r"(?P<module>(?:test\.)?test_[\w.]+)"
# 0:00:09 load avg: 1.50 [ 2/40/1]
PROGRESS = r"(?:\d+:\d\d:\d\d )?(?:load avg: [\d.]+ )?(?:\[ *\d+/\d+(?:/\d+)?\] )"


class Regrtest(Runner):
    name = "regrtest"

    def __init__(self) -> None:
        super().__init__()
        self._retry_start: int | None = None
        self._retries: list[range] = []
        """The lines of each second pass that reached its end."""
        self._changed_environment: set[str] = set()

    def identify(self, test: str) -> tuple[str, str]:
        return test.rpartition(".")[2], test

    def command(self, draft: DraftFailure) -> Sequence[str]:
        return ["python", "-m", "test", "--fail-env-changed", draft.test]

    # [2/2/1] test_till -- test_bank failed (env changed)
    @on(
        rf"{PROGRESS}(?:\S+ -- )?{MODULE} (?P<reason>(?:failed|timed out|(?:process )?crashed|worker non-zero).*?)"
        r"(?: \([\d.]+ (?:ms|sec|min)[^()]*\))?(?: -- running.*)?$",
        hint=["ailed", " timed out", " crashed", "worker non-zero"],
    )
    def progress(self, line: Line, match: Groups) -> None:
        output = [line, *takewhile(lambda below: not re.match(f"{PROGRESS}|== ", below.bare), line.after(40))]
        self._record(line, match["module"], match["reason"], output)

    # test test_bank failed -- Traceback (most recent call last):
    @on(rf"test {MODULE} (?:failed|crashed) -- ", hint=["ailed", " crashed"])
    def without_output(self, line: Line, match: Groups) -> None:
        output = [line, *takewhile(lambda below: below.bare, line.after(100))]
        self._record(line, match["module"], raised([output_line.text for output_line in output]), output)

    # 2 tests failed:
    @on(
        r"\d+ tests? (?P<reason>failed(?: again)?|altered the execution environment).*:$",
        hint=["ailed", " altered the "],
    )
    def closing_list(self, line: Line, match: Groups) -> None:
        for below in takewhile(lambda next_line: re.fullmatch(rf"(?:{MODULE} ?)+", next_line.bare), line.after(200)):
            for module in below.bare.split():
                self._record(below, module, match["reason"], [line, below])

    @on(r".*Re-running (?:\d+ )?failed tests in verbose mode", hint="Re-running ")
    def retry(self, line: Line, match: Groups) -> None:
        self._retry_start = line.number

    # Result: FAILURE then SUCCESS      Before Python 3.12, the last line starts with `Tests result`.
    @on(r"(?:Tests r|R)esult: (?P<result>(?:SUCCESS|FAILURE|ENV CHANGED).*)", hint="esult: ")
    def summary(self, line: Line, match: Groups) -> None:
        if not self.running:
            return
        if match["result"].endswith("SUCCESS"):  # Without `--fail-env-changed`, a changed environment is a warning.
            for module in self._changed_environment:
                self.forget(module)
        if self._retry_start and " then " in match["result"]:
            self._retries.append(range(self._retry_start, line.number))
        self._retry_start = None
        self.summarize()

    def reconcile(self, runners: Mapping[str, Runner]) -> None:
        """Replace a failed module by its failed tests, and mark as flaky what did not fail again in the second pass."""
        tests = list(runners["unittest"].drafts.values())
        for module, draft in list(self.drafts.items()):
            inside = [test for test in tests if re.search(rf"[.(]{re.escape(module)}\.", test.test)]
            for retry in (lines for lines in self._retries if lines.start > (draft.line or 0)):
                failed_again = draft.last_line in retry
                for retried_draft in (draft, *inside):
                    # If the module failed again and none of its tests did, it died before they could.
                    if retried_draft.last_line < retry.start and (not failed_again or _any_in(inside, retry)):
                        retried_draft.outcome = "flaky"
            if any(test.outcome == draft.outcome for test in inside):
                self.forget(module)

    def _record(self, line: Line, module: str, reason: str, excerpt: Sequence[Line]) -> None:
        self.fail(line, module, error=reason, excerpt=excerpt)
        if re.search("env changed|environment", reason) and module in self.drafts:
            self._changed_environment.add(module)


def _any_in(drafts: Sequence[DraftFailure], lines: range) -> bool:
    return any(draft.last_line in lines for draft in drafts)
