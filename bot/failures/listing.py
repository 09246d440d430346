"""The passes and skips that one runner prints, and whether they are all of them."""

from collections.abc import Callable

from bot.failures.drafts import locate
from bot.failures.redaction import redact
from bot.failures.roster import Result, RosterDraft, note_result

ListedTest = tuple[str, str | None, str, str]
"""A test's id, file, scope and folder, as a failure's draft has them."""


class Listing:
    def __init__(self) -> None:
        self.tests: dict[ListedTest, Result] = {}
        self.groups: dict[tuple[str, str], Result] = {}
        """The classes, files and packages, by their tests' scope and the name that their tests' families start with."""
        self.ended_scopes: set[str] = set()
        """The classes, files, packages and modules that ran to their end, as an error outside any test names them."""
        self._passed_in_run: set[ListedTest] = set()
        self._runs = 0
        self._has_gaps = False

    @property
    def is_complete(self) -> bool:
        return self._runs > 0 and not self._has_gaps

    def add_test(self, test: str, result: Result, file: str | None = None, scope: str = "", folder: str = "") -> None:
        key = (test, file, scope, folder)
        note_result(self.tests, key, result)
        if result == "passed":
            self._passed_in_run.add(key)

    def add_group(self, group: str, result: Result, scope: str = "") -> None:
        note_result(self.groups, (scope, group), result)

    def end_run(self, passed: int = 0, *, in_groups: int = 0) -> None:
        """Record a run's end.

        Its summary counts `passed` passes, of which lines of classes or files stand for `in_groups`.
        """
        self._has_gaps |= len(self._passed_in_run) + in_groups < passed
        self._passed_in_run.clear()
        self._runs += 1

    def leave_gap(self) -> None:
        """Note that some tests may have run without being named."""
        self._has_gaps = True

    def add_to(self, roster: RosterDraft, runner: str, identify: Callable[[str], tuple[str, str]]) -> None:
        """Put the listed tests, groups and scopes into the roster. `identify` gives a test's name and family."""
        for (test, file, scope, folder), result in self.tests.items():
            name, family = identify(shown := redact(test) if may_hold_secret(test) else test)
            roster.add_test(locate(runner, family, file, scope, folder)[2], family, name, shown, result)
        for (scope, group), result in self.groups.items():
            roster.add_group(scope, group, result)
        for scope in self.ended_scopes:
            roster.add_scope(scope)


def may_hold_secret(test: str) -> bool:
    """Whether a test's id is worth redacting.

    Redacting every passed test's id would take longer than reading the log.
    """
    return "=" in test or ": " in test or "://" in test
