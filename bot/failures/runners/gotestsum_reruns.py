"""Which tests passed when gotestsum ran them again. Its closing list names only the attempts that failed."""

from collections.abc import Iterable


class Reruns:
    def __init__(self) -> None:
        self.last_failed_in: dict[str, int] = {}
        """Each test in the closing list, and the last re-run in which it failed. The first run is 0."""
        self._passed: set[str] = set()
        self._totals: dict[int, tuple[int, int]] = {}
        """How many tests had run, and how many were skipped, by the end of each re-run."""

    def note_passes(self, tests: Iterable[str]) -> None:
        self._passed.update(tests)

    def end_run(self, runs: int, tests: int, skipped: int) -> list[str]:
        """Take a `DONE` line's totals. After the closing list, returns the tests that passed in the end."""
        if runs == 1:
            self._passed, self._totals = set(), {}
        self._totals[runs - 1] = tests, skipped
        ran_all = {run: self._ran_all(run + 1) for run in set(self.last_failed_in.values())}
        flaky = [
            test
            for test, run in self.last_failed_in.items()
            if run + 1 < runs and (test in self._passed or ran_all[run])
        ]
        self.last_failed_in = {}
        return flaky

    def _ran_all(self, rerun: int) -> bool:
        """Whether the totals show that this re-run ran every test that was due, and skipped none.

        Most formats name no pass. Each subtest runs in a process of its own, where its parents count once more.
        """
        before, after = self._totals.get(rerun - 1), self._totals.get(rerun)
        due = {test for test, run in self.last_failed_in.items() if run >= rerun - 1}
        innermost = due - {test.rpartition("/")[0] for test in due}
        expected = sum(1 + _depth(test) for test in innermost)
        return bool(before and after and after[0] - before[0] >= expected and after[1] == before[1])


def _depth(test: str) -> int:
    """How many subtests deep a test is. The slashes of a package at the start of its key do not count."""
    return test[max(test.find(".Test"), 0) :].count("/")
