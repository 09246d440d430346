"""What `samehere test` says of its own retries and repeats, whose output is not in the log."""

from collections.abc import Mapping

from bot.failures.drafts import MAX_FAILURES
from bot.failures.lines import Line
from bot.failures.roster import RosterDraft
from bot.failures.runner import Groups, Runner, on

_HINT = "samehere: "


class SameHere(Runner):
    """Reads the retries that `samehere test` prints. The runner above has given each test's id and first error."""

    name = "samehere"

    def __init__(self) -> None:
        super().__init__()
        self._passed_on_line: dict[str, int] = {}
        self._never_passed: set[str] = set()
        self._repeats: dict[str, int] = {}

    # samehere: tests/test_cart.py::test_total passed on retry 1; it is the known flake #17
    @on(
        r"samehere: (?!retrying |\| )(?P<test>.+?) (?:(?P<passed>passed on retry \d+)"
        r"|passed (?P<repeats>[\d,]{1,9}) repeats? in a row|did not pass[^;]*|was not seen to pass on a retry); ",
        hint=_HINT,
    )
    def outcome(self, line: Line, match: Groups) -> None:
        self.account_for_line()
        test = match["test"]
        if len(self._passed_on_line) + len(self._never_passed) + len(self._repeats) >= MAX_FAILURES:
            self.overflowed = True
        elif match["passed"]:
            self._passed_on_line[test] = line.number
        elif match["repeats"]:
            self._repeats[test] = self._repeats.get(test, 0) + int(match["repeats"].replace(",", "") or 0)
        else:
            self._never_passed.add(test)

    @on(r"samehere: ", hint=_HINT)
    def remark(self, line: Line, match: Groups) -> None:
        self.account_for_line()

    def reconcile(self, runners: Mapping[str, Runner]) -> None:
        """Mark a failure as flaky if its id passed every time.

        An id may stand for several tests, or fail again later.
        """
        passed = {test: line for test, line in self._passed_on_line.items() if test not in self._never_passed}
        for runner in runners.values() if passed else ():
            for draft in runner.drafts.values():
                if draft.last_line < passed.get(runner.to_failure(draft).test, 0):
                    draft.outcome = "flaky"

    def add_to(self, roster: RosterDraft) -> None:
        for family, count in self._repeats.items():
            roster.add_repeats(family, count)
