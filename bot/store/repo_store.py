"""Everything stored about one repository, within one transaction."""

import dataclasses
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import sqlalchemy as sa

from bot.model.repos import Activity, CommandRecord, Repo
from bot.store import tables
from bot.store.issues import Comments, Corrections, Hits, Issues, Watches
from bot.store.jobs import UNREAD_HOLDS_FOR, Commits, Jobs, Runs, UnreadResults, is_all_read
from bot.store.occurrences import Occurrences
from bot.store.pulls import Pulls, Reruns
from bot.store.rosters import BYTES_KEPT, Rosters
from bot.store.rows import Rows, by_key, insert_into, update_rows
from bot.store.run_counts import RunCounts
from bot.store.statuses import FailedTests, Statuses
from bot.store.tables import repos

R = TypeVar("R")


def _any_in(table: sa.Table, *where: sa.ColumnElement[bool]) -> sa.Exists:
    return sa.exists().where(table.c.repo == _REPO, *where)


_REPO, _NOW = sa.bindparam("id", type_=sa.BigInteger), sa.bindparam("now", type_=sa.Double)
_EXISTS = sa.select(repos.c.id).where(repos.c.id == _REPO)
_LATELY = _NOW - UNREAD_HOLDS_FOR
_HAS_THREADS_TO_UPDATE = (
    _any_in(tables.jobs, tables.jobs.c.stale > 0, is_all_read(_REPO, tables.jobs.c.sha, _LATELY))
    | _any_in(tables.pulls, tables.pulls.c.stale > 0, is_all_read(_REPO, tables.pulls.c.head_sha, _LATELY))
    | (repos.c.indexed & _any_in(tables.issues, tables.issues.c.stale > 0))
    | _any_in(tables.issues, tables.issues.c.update_due == sa.true())
    | _any_in(tables.comments, tables.comments.c.role == "twin")
)
_WORK_DUE = sa.select(
    _any_in(tables.failed_tests, tables.failed_tests.c.stale > 0) | (~repos.c.archived & _HAS_THREADS_TO_UPDATE),
    (repos.c.next_batch_at <= _NOW) & _any_in(tables.failed_tests, tables.failed_tests.c.behind > 0),
).where(repos.c.id == _REPO)


class WorkDue(NamedTuple):
    reconciling: bool = False
    batch: bool = False
    """Statuses are behind, and enough time has passed since their last batch."""


class CommandRecords(Rows[CommandRecord]):
    table, row_type = tables.commands, CommandRecord

    def of(self, user: str, since: float) -> list[CommandRecord]:
        return self.select(self.table.c.user == user, self.table.c.at >= since, self.table.c.done)

    def waiting_before(self, text: CommandRecord, within: float) -> bool:
        columns = self.table.c
        return self.exists(columns.thread == text.thread, ~columns.done, columns.at < text.at, columns.at > within)


class Activities(Rows[Activity]):
    table, row_type = tables.activity, Activity

    def since(self, at: float) -> list[Activity]:
        return self.select(self.table.c.at >= at, order=[self.table.c.at])


class _Table(Generic[R]):
    """Gives a store's rows of one table."""

    def __init__(self, rows: Callable[[sa.Connection, int], R]) -> None:
        self._rows = rows

    def __get__(self, store: "Store", owner: object = None) -> R:
        return self._rows(store.connection, store.repo_id)


class Store:
    issues = _Table(Issues)
    comments = _Table(Comments)
    hits = _Table(Hits)
    corrections = _Table(Corrections)
    watches = _Table(Watches)
    pulls = _Table(Pulls)
    reruns = _Table(Reruns)
    commits = _Table(Commits)
    runs = _Table(Runs)
    unread_results = _Table(UnreadResults)
    jobs = _Table(Jobs)
    run_counts = _Table(RunCounts)
    occurrences = _Table(Occurrences)
    rosters = _Table(Rosters)
    failed_tests = _Table(FailedTests)
    statuses = _Table(Statuses)
    commands = _Table(CommandRecords)
    activity = _Table(Activities)

    def __init__(self, connection: sa.Connection, repo_id: int) -> None:
        self.connection = connection
        self.repo_id = repo_id

    def repo(self) -> Repo | None:
        row = self.connection.execute(by_key(repos), {"id": self.repo_id}).mappings().first()
        return Repo(**row) if row else None

    def exists(self) -> bool:
        return self.connection.scalar(_EXISTS, {"id": self.repo_id}) is not None

    def work_due(self, now: float) -> WorkDue:
        return WorkDue(*map(bool, self.connection.execute(_WORK_DUE, {"id": self.repo_id, "now": now}).first() or ()))

    def add_repo(self, repo: Repo) -> None:
        self.connection.execute(insert_into(self.connection, repos).on_conflict_do_nothing(), dataclasses.asdict(repo))

    def change_repo(self, **values: Any) -> None:
        update_rows(self.connection, repos, [((self.repo_id,), values)])

    def mark_config(self) -> None:
        self._set_config_stale(repos.c.config_stale + 1)

    def unmark_config(self, seen: int) -> None:
        self._set_config_stale(sa.case((repos.c.config_stale == seen, 0), else_=repos.c.config_stale))

    def _set_config_stale(self, value: sa.ColumnElement[int]) -> None:
        self.connection.execute(repos.update().where(repos.c.id == self.repo_id).values(config_stale=value))

    def forget(self) -> None:
        for table in [*tables.BY_REPOSITORY, tables.stuck]:
            self.connection.execute(table.delete().where(table.c.repo == self.repo_id))
        self.connection.execute(repos.delete().where(repos.c.id == self.repo_id))

    def prune(self, before: float, roster_bytes: int = BYTES_KEPT) -> None:
        """Delete what is older than the retention. Run counts stay, and an open issue keeps its hits and its tests."""
        lost_rosters = self.rosters.prune(before, roster_bytes)
        self.run_counts.forget_rosters(lost_rosters)
        aged_tests = sa.select(tables.occurrences.c.fingerprint).where(
            self.occurrences.mine, tables.occurrences.c.at < before
        )
        tests, statuses = tables.failed_tests.c, tables.statuses.c
        counted = sa.select(statuses.fingerprint).where(self.statuses.mine, statuses.follows_passes == sa.true())
        self.failed_tests.mark_behind(tests.fingerprint.in_(aged_tests.union(counted) if lost_rosters else aged_tests))
        for aged in (self.occurrences, self.reruns, self.commands, self.activity, self.unread_results):
            aged.delete(aged.table.c.at < before)
        self.jobs.delete(tables.jobs.c.finished_at < before)
        self.commits.delete(tables.commits.c.position < before)
        self.runs.delete(tables.runs.c.seen_at < before)
        self.pulls.delete(~tables.pulls.c.is_open, tables.pulls.c.updated_at < before)
        still_open = sa.select(tables.issues.c.number).where(self.issues.mine, tables.issues.c.is_open)
        self.hits.delete(tables.hits.c.at < before, tables.hits.c.issue.not_in(still_open))
        on_open_issue = sa.select(statuses.fingerprint).where(self.statuses.mine, statuses.issue.in_(still_open))
        self.failed_tests.delete(tests.last_seen < before, tests.stale == 0, tests.fingerprint.not_in(on_open_issue))
        self.statuses.delete(statuses.fingerprint.not_in(sa.select(tests.fingerprint).where(self.failed_tests.mine)))
