"""The tests and errors that have failed, and the cache of their statuses."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import sqlalchemy as sa

from bot.model.fingerprints import unscoped_fingerprint_of
from bot.model.jobs import Occurrence
from bot.model.statuses import FailedTest, Status
from bot.store.rows import Condition, Rows, StaleRows
from bot.store.tables import failed_tests, statuses

_REPO, _TESTS = sa.bindparam("repo", type_=sa.BigInteger), failed_tests.c
_BEHIND = sa.select(_TESTS.fingerprint).where(_TESTS.repo == _REPO, _TESTS.behind > 0)
_REFRESHED = (
    failed_tests.update()
    .where(_TESTS.repo == sa.bindparam("of_repo"), _TESTS.fingerprint == sa.bindparam("which"))
    .values(
        stale=sa.case((_TESTS.stale == sa.bindparam("seen_stale"), 0), else_=_TESTS.stale),
        behind=sa.case((_TESTS.behind == sa.bindparam("seen_behind"), 0), else_=_TESTS.behind),
    )
)
_LISTED = sa.select(statuses.c.fingerprint).where(statuses.c.repo == _REPO, statuses.c.listed == sa.true())
_WITHOUT_OWNERS = (
    sa.select(failed_tests)
    .where(_TESTS.repo == _REPO, _TESTS.fingerprint.in_(_LISTED), _TESTS.owners.is_(None), _TESTS.cause.is_(None))
    .limit(sa.bindparam("limit"))
)
_FOLLOWING_PASSES = sa.select(*statuses.c["fingerprint", "state", "is_failing", "runs_in"]).where(
    statuses.c.repo == _REPO, statuses.c.follows_passes == sa.true()
)


class FailedTests(StaleRows[FailedTest]):
    table, row_type = failed_tests, FailedTest

    def note(self, occurrences: Iterable[Occurrence]) -> None:
        """Add a row for each of these tests and errors that has none yet."""
        self.add(
            FailedTest(
                fingerprint=fingerprint,
                unscoped_fingerprint=unscoped_fingerprint_of(occurrence.found),
                failure=occurrence.failure,
                cause=occurrence.cause,
            )
            for fingerprint, occurrence in {noted.fingerprint: noted for noted in occurrences}.items()
        )

    def named(self, fingerprints: Collection[str]) -> dict[str, FailedTest]:
        return {test.fingerprint: test for test in self.having(fingerprint=fingerprints)}

    def mark_behind(self, *where: Condition) -> None:
        self.update(*where, behind=failed_tests.c.behind + 1)

    def behind(self) -> list[str]:
        return list(self.connection.scalars(_BEHIND, {"repo": self.repo}))

    def save_refreshed(self, tests: Sequence[FailedTest]) -> None:
        """Store the latest failure of each, and take off those marks that it had when it was read."""
        values = [
            {"of_repo": self.repo, "which": test.fingerprint, "seen_stale": test.stale, "seen_behind": test.behind}
            | {name: getattr(test, name) for name in ("failure", "cause", "quotable", "last_seen")}
            for test in tests
        ]
        if values:
            self.connection.execute(_REFRESHED, values)

    def remove_unless_marked_again(self, test: FailedTest) -> None:
        self.delete(failed_tests.c.fingerprint == test.fingerprint, failed_tests.c.stale == test.stale)

    def without_owners(self, limit: int) -> list[FailedTest]:
        """The tests with a listed status for which CODEOWNERS has not been read."""
        return self._rows(self.connection.execute(_WITHOUT_OWNERS, {"repo": self.repo, "limit": limit}))


class Statuses(Rows[Status]):
    table, row_type = statuses, Status

    def with_ids(self, ids: Collection[str]) -> dict[str, Status]:
        return {status.id: status for status in self.having(id=ids)}

    def of_tests(self, fingerprints: Collection[str]) -> dict[str, list[Status]]:
        """The statuses of each of these tests, the most pressing first."""
        by_test = defaultdict(list)
        for status in self._most_pressing_first(fingerprint=fingerprints):
            by_test[status.fingerprint].append(status)
        return dict(by_test)

    def find(self, address: str) -> Status | None:
        """The status with this id, or the most pressing one of the test with this scoped or unscoped fingerprint."""
        for column in ("id", "fingerprint", "unscoped_fingerprint"):
            if found := self._most_pressing_first(**{column: [address]}):
                return found[0]
        return None

    def on_issues(self, numbers: Collection[int]) -> list[Status]:
        """The listed statuses whose failures go to these issues, the most pressing first."""
        return [status for status in self._most_pressing_first(issue=numbers) if status.listed]

    def struck_by(self, breakage: str) -> list[Status]:
        """The statuses that are part of the breakage with this key, while it goes on."""
        failing = self.select(statuses.c.is_failing == sa.true())
        return [status for status in failing if status.breakage and status.breakage.key == breakage]

    def listed(self, limit: int) -> list[Status]:
        return self.select(statuses.c.listed == sa.true(), order=[statuses.c.last_seen.desc()], limit=limit)

    def following_passes(self) -> list[tuple[str, str, bool, dict[str, int]]]:
        """The fingerprint, the state, `is_failing` and `runs_in` of each status that a pass may change."""
        return list(self.connection.execute(_FOLLOWING_PASSES, {"repo": self.repo}))

    def with_partners(self, shown: Sequence[Status]) -> list[Status]:
        """These statuses with the name and the issue of each flake that fails with them. Other tests are left out."""
        partners = self.of_tests({other.fingerprint for status in shown for other in status.statistics.fails_with})
        flakes = {status.fingerprint: status for same in partners.values() for status in same[::-1] if status.is_flaky}

        def completed(status: Status) -> Status:
            fails_with = tuple(
                replace(other, name=flake.name, issue=flake.issue)
                for other in status.statistics.fails_with
                if (flake := flakes.get(other.fingerprint)) and flake.failure
            )
            return replace(status, statistics=replace(status.statistics, fails_with=fails_with))

        return [completed(status) if status.statistics.fails_with else status for status in shown]

    def _most_pressing_first(self, **among: Collection[object]) -> list[Status]:
        return sorted(self.having(**among), key=lambda status: status.urgency)
