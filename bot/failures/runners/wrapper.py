"""What CTest and Bazel share: their tests are programs, whose output another runner may understand better."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence

from bot.failures.drafts import MAX_FAILURES, DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.runner import Runner

CTEST_RESULT = r"(?:\d+/\d+ +)?Test +#(?P<number>\d+): "
CTEST_OWN_LINE = rf"Start +\d+: |{CTEST_RESULT}|\d+% tests passed"

_COMPILED = ("gtest", "boost", "qt")
_TELLING = (
    regex(r"(?i)Sanitizer: |assert(?:ion)?\b.*\bfail|check failed|what\(\):|segmentation fault|timed out"),
    regex(r"(?i)\b(?:fatal|error|failed|abort(?:ed)?|killed)\b|(?:Error|Exception)\b"),
)
_LOG_FIELDS = regex(r"(?:\[[^\]]*\] ?){2,}")


def last_words(output: Sequence[str]) -> str:
    """The line of a program's output that best says why it failed, without a logger's fields."""
    for pattern in _TELLING:
        for text in output:
            if pattern.search(text):
                fields = _LOG_FIELDS.match(text)
                return text[fields.end() if fields else 0 :].strip()
    return ""


class Wrapper(Runner):
    def __init__(self) -> None:
        super().__init__()
        self._starts: list[int] = []
        self._owners: list[str | None] = []

    def output_of(self, test: str | None, line: Line) -> None:
        """Note that from this line on the log holds this test's output, or nobody's."""
        if len(self._starts) < 10 * MAX_FAILURES and self._owners[-1:] != [test]:
            self._starts.append(line.number)
            self._owners.append(test)

    def owner(self, inner: DraftFailure) -> str | None:
        """The test in whose output another runner found this failure."""
        index = bisect_right(self._starts, inner.line or 0)
        return self._owners[index - 1] if index else None

    def adopt(self, outer: DraftFailure, inner: DraftFailure) -> None:
        inner.outcome = "flaky" if outer.outcome == "flaky" else inner.outcome

    def reconcile(self, runners: Mapping[str, Runner]) -> None:
        """Replace a failed program by the failed tests in its output.

        In C and C++ the program becomes their scope, since only the program tells namesakes apart.
        """
        inside = defaultdict(list)
        for runner in runners.values():
            if runner is not self:
                for inner in runner.drafts.values():
                    inside[self.owner(inner)].append((runner, inner))
        for outer in list(self.drafts.values()):
            for runner, inner in inside[outer.test]:
                self.adopt(outer, inner)
                # CMake can register each case as a test of its own, under the case's name.
                if runner.name in _COMPILED and runner.identify(inner.test)[0] not in outer.test:
                    inner.scope = outer.test
            if any(inner.outcome == outer.outcome for _, inner in inside[outer.test]):
                self.forget(outer.test)
