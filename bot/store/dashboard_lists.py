"""The dashboard's lists that are not about flakes: repositories, what the bot did, and what it could not do."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import fields
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

from bot.model.jobs import Job
from bot.model.repos import Activity, Repo
from bot.model.times import day_of
from bot.store.jobs import NEWEST_FIRST
from bot.store.operations import Stuck
from bot.store.repo_store import Store
from bot.store.rows import Condition
from bot.store.search import Word, every
from bot.store.tables import activity, issues, jobs, repos, run_counts, statuses, stuck

T = TypeVar("T")


class LazyRows(Generic[T]):
    """A query's rows, of which only the number and one slice are fetched."""

    def __init__(self, connection: sa.Connection, row_type: Callable[..., T], query: sa.Select[Any]) -> None:
        self._connection, self._row_type, self._query = connection, row_type, query

    def __len__(self) -> int:
        counting = self._query.with_only_columns(sa.func.count(), maintain_column_froms=True).order_by(None)
        return int(self._connection.execute(counting).scalar_one())

    def __getitem__(self, part: slice) -> list[T]:
        names = [field.name for field in fields(self._row_type)]  # type: ignore[arg-type]
        rows = self._connection.execute(self._query.slice(part.start, part.stop)).mappings()
        return [self._row_type(**{name: row[name] for name in names}) for row in rows]


def repositories(connection: sa.Connection, private_too: bool, name: str | None = None) -> list[Repo]:
    """All repositories in the order of their names, or the one with this name. A reused name means the newer one."""
    query = repos.select().where(sa.true() if private_too else ~repos.c.private).order_by(repos.c.id)
    query = query.where(sa.func.lower(repos.c.name) == name.lower()) if name else query
    named = {row["name"].lower(): Repo(**row) for row in connection.execute(query).mappings()}
    return [named[key] for key in sorted(named)]


def job_counts(connection: sa.Connection, ids: Collection[int], since: float) -> dict[int, tuple[int, int]]:
    """Each repository's job attempts from that day on, and how many of them failed."""
    query = sa.select(run_counts.c.repo, sa.func.sum(run_counts.c.attempts), sa.func.sum(run_counts.c.failed))
    query = query.where(run_counts.c.repo.in_(ids), run_counts.c.day >= day_of(since)).group_by(run_counts.c.repo)
    return dict.fromkeys(ids, (0, 0)) | {row[0]: (int(row[1]), int(row[2])) for row in connection.execute(query)}


def stuck_counts(connection: sa.Connection) -> dict[int, int]:
    query = sa.select(stuck.c.repo, sa.func.count()).group_by(stuck.c.repo)
    return {row[0]: row[1] for row in connection.execute(query)}


def stuck_in(connection: sa.Connection, repo: int | None, words: Sequence[Word], in_errors: bool) -> LazyRows[Stuck]:
    """A repository's stuck work, the newest first. With None, the work that belongs to no known repository."""
    belongs = stuck.c.repo.not_in(sa.select(repos.c.id)) if repo is None else stuck.c.repo == repo
    searched = stuck.c.id + "\n" + stuck.c.kind + "\n" + (stuck.c.error if in_errors else "")
    query = stuck.select().where(belongs, every(words, lambda word: word.in_column(searched)))
    return LazyRows(connection, Stuck, query.order_by(stuck.c.at.desc(), stuck.c.id))


def _is_unread(store: Store, since: float, words: Sequence[Word], behind_logins_too: bool) -> Condition:
    may_read = sa.true() if behind_logins_too else jobs.c.quotable
    fits = every(words, lambda word: word.in_column(jobs.c.name) | (may_read & word.in_column(jobs.c.problem)))
    return sa.and_(store.jobs.mine, jobs.c.finished_at >= since, jobs.c.problem.is_not(None), fits)


def unread_logs(store: Store, since: float, words: Sequence[Word], behind_logins_too: bool) -> LazyRows[Job]:
    query = jobs.select().where(_is_unread(store, since, words, behind_logins_too)).order_by(*NEWEST_FIRST)
    return LazyRows(store.connection, Job, query)


def unread_reasons(store: Store, since: float, words: Sequence[Word], behind_logins_too: bool) -> list[tuple[str, int]]:
    """For each problem of failed jobs, the commonest first: the key of the last job that had it, and how many did.

    Problems that may not be shown form one group, since being grouped with another would tell them.
    """
    problem = jobs.c.problem if behind_logins_too else sa.case((jobs.c.quotable, jobs.c.problem))
    query = sa.select(problem, jobs.c.key).where(_is_unread(store, since, words, behind_logins_too), ~jobs.c.passed)
    groups: dict[str | None, list[str]] = {}
    for reason, key in store.connection.execute(query.order_by(jobs.c.finished_at.desc())):
        groups.setdefault(reason, []).append(key)
    return sorted(((keys[0], len(keys)) for keys in groups.values()), key=lambda group: -group[1])


def latest_activity(store: Store, since: float, words: Sequence[Word], only_why_from: str | None) -> LazyRows[Activity]:
    """What the bot did, the newest first. With `only_why_from`, a search reads only the reasons that start so."""

    def is_found(word: Word) -> Condition:
        on_thread, in_why = word.is_number_in(activity.c.thread), word.in_column(activity.c.why)
        if only_why_from:
            return on_thread | (in_why & activity.c.why.startswith(only_why_from))
        return on_thread | in_why | word.in_column(activity.c.text)

    query = activity.select().where(store.activity.mine, activity.c.at >= since, every(words, is_found))
    return LazyRows(store.connection, Activity, query.order_by(activity.c.at.desc(), activity.c.id))


def flakes_of_issues(store: Store, numbers: Collection[int], titles: Collection[str]) -> dict[int | str, str]:
    """The address of a status on each of these issues. An opening is logged with a title, and has no number yet."""
    on_issues = sa.select(statuses.c.issue, statuses.c.id).where(
        store.statuses.mine, statuses.c.listed, statuses.c.issue.in_(numbers)
    )
    has_flake = sa.exists().where(statuses.c.repo == issues.c.repo, statuses.c.fingerprint == issues.c.fingerprint)
    opened = sa.select(issues.c.title, issues.c.fingerprint)
    opened = opened.where(store.issues.mine, issues.c.own == sa.true(), issues.c.title.in_(titles), has_flake)
    queries = on_issues.order_by(statuses.c.last_seen), opened
    return {row[0]: row[1] for query in queries for row in store.connection.execute(query)}
