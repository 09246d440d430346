"""A repository's failures summed up by subject: the flakes, and those that matched nothing."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from bot.facts import DAY, Job, Occurrence
from bot.store.repository import Store
from bot.store.results import WITH_JOBS
from bot.store.rows import Condition
from bot.store.tables import jobs, occurrences

_ATTEMPTS = sa.func.count(occurrences.c.job.distinct()).label("attempts")
_LAST_SEEN = sa.func.max(occurrences.c.at).label("last_seen")


@dataclass(frozen=True, slots=True, kw_only=True)
class Flake:
    subject: str
    test: str
    """The test's family, or with `is_error` the error itself."""
    is_error: bool
    error: str
    """The latest."""
    quotable: bool
    """False if that error came from a log that may not be quoted in public."""
    issue: int | None
    """Where it went last. Negative for an issue that a dry run would have opened."""
    occurrences: int
    """The job attempts that it failed in."""
    pulls: int
    runs: int
    """All attempts, passed or failed, of the jobs that it failed in."""
    first_seen: float
    last_seen: float

    @property
    def rate(self) -> float:
        return self.occurrences / self.runs


def flakes(store: Store, since: float, limit: int) -> list[Flake]:
    """Ranked by the pull requests that they hit, then by their occurrences."""
    return _ranked(store, since, limit)


def flake(store: Store, since: float, subject: str) -> Flake | None:
    return next(iter(_ranked(store, since, 1, occurrences.c.subject == subject)), None)


def daily_counts(store: Store, since: float, subjects: Collection[str]) -> dict[tuple[str, int], int]:
    """The failed job attempts of each subject, by whole days from `since`."""
    day = sa.func.floor((occurrences.c.at - since) / DAY).label("day")
    dated = sa.select(occurrences.c.subject, day, occurrences.c.job).distinct()
    rows = dated.where(in_period(store, since), occurrences.c.subject.in_(subjects)).subquery()
    query = sa.select(rows.c.subject, rows.c.day, sa.func.count()).group_by(rows.c.subject, rows.c.day)
    return {(subject, int(day)): count for subject, day, count in store.connection.execute(query)}


def latest_failures(store: Store, since: float, subject: str, limit: int) -> list[tuple[Occurrence, Job]]:
    found = _latest(store, since, subject, limit)
    their_jobs = store.jobs.keyed({each.job for each in found})
    return [(each, their_jobs[each.job]) for each in found if each.job in their_jobs]


def unmatched(store: Store, since: float, limit: int) -> list[tuple[Occurrence, Job, int]]:
    """For each subject, newest first: its latest failure without an issue, and in how many job attempts it had none."""
    homeless = occurrences.c.issue.is_(None)
    query = sa.select(occurrences.c.subject, _ATTEMPTS, _LAST_SEEN).where(in_period(store, since), homeless)
    query = query.group_by(occurrences.c.subject).order_by(_LAST_SEEN.desc(), occurrences.c.subject).limit(limit)
    rows = store.connection.execute(query).all()
    found = [(each, row.attempts) for row in rows for each in _latest(store, since, row.subject, 1, homeless)]
    their_jobs = store.jobs.keyed({each.job for each, _ in found})
    return [(each, their_jobs[each.job], attempts) for each, attempts in found if each.job in their_jobs]


def in_period(store: Store, since: float) -> Condition:
    return store.occurrences.mine & (occurrences.c.at >= since)


def is_other_attempt(other: sa.FromClause, job: sa.FromClause) -> Condition:
    """Of the same job on the same commit."""
    same = [other.c.repo == job.c.repo, other.c.sha == job.c.sha, other.c.series == job.c.series]
    return sa.and_(*same, other.c.key != job.c.key)


def is_retried_away(failure: sa.ColumnElement[Any]) -> Condition:
    return _has_member(failure, '"outcome":"flaky"')


def _has_member(document: sa.ColumnElement[Any], member: str) -> Condition:
    """Within a JSON string the quotes would be escaped, so no text from a log can pass for the member."""
    return sa.func.coalesce(sa.type_coerce(document, sa.Text), "").contains(member)


def _is_flake() -> Condition:
    """It has an issue, or would deserve one: something shows that it is not one pull request's doing."""
    again = jobs.alias("again")
    passed_again = sa.exists().where(is_other_attempt(again, jobs), again.c.passed)
    outside_tests = _has_member(occurrences.c.cause, '"victims":[]')
    standing = sa.case(
        (occurrences.c.issue.is_not(None), 1),
        (outside_tests, -1),
        (jobs.c.trusted | is_retried_away(occurrences.c.failure) | passed_again, 1),
        else_=0,
    )
    several_authors = sa.func.min(jobs.c.author) != sa.func.max(jobs.c.author)
    return sa.func.max(standing) + sa.case((several_authors, 1), else_=0) > 0


def _ranked(store: Store, since: float, limit: int, *where: Condition) -> list[Flake]:
    pulls = sa.func.count(jobs.c.pull.distinct()).label("pulls")
    first_seen = sa.func.min(occurrences.c.at).label("first_seen")
    query = sa.select(occurrences.c.subject, pulls, _ATTEMPTS, first_seen, _LAST_SEEN).select_from(WITH_JOBS)
    query = query.where(in_period(store, since), *where).group_by(occurrences.c.subject).having(_is_flake())
    query = query.order_by(pulls.desc(), _ATTEMPTS.desc(), _LAST_SEEN.desc(), occurrences.c.subject).limit(limit)
    rows = store.connection.execute(query).all()
    runs = _runs(store, since, [row.subject for row in rows])
    return [
        Flake(
            subject=row.subject,
            test=latest.failure.family if latest.failure else latest.found.error,
            is_error=latest.failure is None,
            error=latest.found.error,
            quotable=job.quotable,
            issue=latest.issue or _last_issue(store, since, row.subject),
            occurrences=row.attempts,
            pulls=row.pulls,
            runs=max(runs.get(row.subject, 0), row.attempts),
            first_seen=row.first_seen,
            last_seen=row.last_seen,
        )
        for row in rows
        for latest, job in latest_failures(store, since, row.subject, 1)
    ]


def _runs(store: Store, since: float, subjects: Collection[str]) -> dict[str, int]:
    failed_in = sa.select(occurrences.c.subject, jobs.c.slot).distinct().select_from(WITH_JOBS)
    slots = failed_in.where(in_period(store, since), occurrences.c.subject.in_(subjects)).subquery()
    attempts = sa.select(jobs.c.slot, sa.func.count().label("runs")).group_by(jobs.c.slot)
    totals = attempts.where(store.jobs.mine, jobs.c.finished_at >= since).subquery()
    query = sa.select(slots.c.subject, sa.func.sum(totals.c.runs)).join(totals, totals.c.slot == slots.c.slot)
    return {subject: int(runs) for subject, runs in store.connection.execute(query.group_by(slots.c.subject))}


def _last_issue(store: Store, since: float, subject: str) -> int | None:
    return next((each.issue for each in _latest(store, since, subject, 1, occurrences.c.issue.is_not(None))), None)


def _latest(store: Store, since: float, subject: str, limit: int, *where: Condition) -> list[Occurrence]:
    order = [occurrences.c.at.desc(), occurrences.c.job.desc(), occurrences.c.id]
    wanted = [occurrences.c.subject == subject, occurrences.c.at >= since, *where]
    return store.occurrences.select(*wanted, order=order, limit=limit)
