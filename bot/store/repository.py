"""Everything stored about one repository, within one transaction."""

import dataclasses
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from bot.facts import Activity, Obeyed, Repo
from bot.store import tables
from bot.store.results import Jobs, Occurrences, Pulls, Reruns, Runs
from bot.store.rows import Rows, insert_into
from bot.store.tables import repos
from bot.store.tracker import Comments, Corrections, Hits, Issues, Watches


class ObeyedTexts(Rows[Obeyed]):
    table, row_type = tables.obeyed, Obeyed

    def of(self, user: str, since: float) -> list[Obeyed]:
        return self.select(self.table.c.user == user, self.table.c.at >= since, self.table.c.done)

    def waiting_before(self, text: Obeyed, within: float) -> bool:
        columns = self.table.c
        return self.exists(columns.thread == text.thread, ~columns.done, columns.at < text.at, columns.at > within)


class Activities(Rows[Activity]):
    table, row_type = tables.activity, Activity

    def since(self, at: float) -> list[Activity]:
        return self.select(self.table.c.at >= at, order=[self.table.c.at])


class Store:
    def __init__(self, connection: sa.Connection, repo_id: int) -> None:
        self.connection = connection
        self.repo_id = repo_id

    @cached_property
    def issues(self) -> Issues:
        return Issues(self.connection, self.repo_id)

    @cached_property
    def comments(self) -> Comments:
        return Comments(self.connection, self.repo_id)

    @cached_property
    def hits(self) -> Hits:
        return Hits(self.connection, self.repo_id)

    @cached_property
    def corrections(self) -> Corrections:
        return Corrections(self.connection, self.repo_id)

    @cached_property
    def watches(self) -> Watches:
        return Watches(self.connection, self.repo_id)

    @cached_property
    def pulls(self) -> Pulls:
        return Pulls(self.connection, self.repo_id)

    @cached_property
    def runs(self) -> Runs:
        return Runs(self.connection, self.repo_id)

    @cached_property
    def jobs(self) -> Jobs:
        return Jobs(self.connection, self.repo_id)

    @cached_property
    def occurrences(self) -> Occurrences:
        return Occurrences(self.connection, self.repo_id)

    @cached_property
    def reruns(self) -> Reruns:
        return Reruns(self.connection, self.repo_id)

    @cached_property
    def obeyed(self) -> ObeyedTexts:
        return ObeyedTexts(self.connection, self.repo_id)

    @cached_property
    def activity(self) -> Activities:
        return Activities(self.connection, self.repo_id)

    def repo(self) -> Repo | None:
        row = self.connection.execute(repos.select().where(repos.c.id == self.repo_id)).mappings().first()
        return Repo(**row) if row else None

    def exists(self) -> bool:
        return self.connection.scalar(sa.select(repos.c.id).where(repos.c.id == self.repo_id)) is not None

    def add_repo(self, repo: Repo) -> None:
        self.connection.execute(insert_into(self.connection, repos).on_conflict_do_nothing(), dataclasses.asdict(repo))

    def change_repo(self, **values: Any) -> None:
        self.connection.execute(repos.update().where(repos.c.id == self.repo_id).values(values))

    def mark_config(self) -> None:
        self.change_repo(config_stale=repos.c.config_stale + 1)

    def unmark_config(self, seen: int) -> None:
        self.change_repo(config_stale=sa.case((repos.c.config_stale == seen, 0), else_=repos.c.config_stale))

    def forget(self) -> None:
        for table in [*tables.BY_REPOSITORY, tables.stuck]:
            self.connection.execute(table.delete().where(table.c.repo == self.repo_id))
        self.connection.execute(repos.delete().where(repos.c.id == self.repo_id))

    def prune(self, before: float) -> None:
        """Delete what is older than the retention. An open issue keeps its hits, since its record counts them."""
        for aged in (self.occurrences, self.reruns, self.obeyed, self.activity):
            aged.delete(aged.table.c.at < before)
        self.jobs.delete(tables.jobs.c.finished_at < before)
        self.runs.delete(tables.runs.c.seen_at < before)
        self.pulls.delete(~tables.pulls.c.is_open, tables.pulls.c.updated_at < before)
        still_open = sa.select(tables.issues.c.number).where(self.issues.mine, tables.issues.c.is_open)
        self.hits.delete(tables.hits.c.at < before, tables.hits.c.issue.not_in(still_open))
