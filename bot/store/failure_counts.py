"""Failures counted by status over a period, and the bot's score. Only a search reads more than one index."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from bot.model.jobs import Job, Occurrence
from bot.model.statuses import State, Status
from bot.model.times import DAY, day_of
from bot.policy.verdicts import Verdict
from bot.store.dashboard_lists import contains
from bot.store.jobs import unindexed
from bot.store.repo_store import Store
from bot.store.rows import Condition
from bot.store.tables import TO_COUNT, jobs, occurrences, statuses


@dataclass(frozen=True, slots=True)
class FailureCount:
    """One status in one period."""

    repo: int
    id: str
    state: State
    owners: tuple[str, ...]
    pulls: int
    first_seen: float
    last_seen: float


@dataclass(frozen=True, slots=True)
class FailureSearch:
    text: str
    errors_in: Collection[int]
    """The repositories whose errors may be searched. Elsewhere only the names of tests are."""
    behind_logins_too: bool


@dataclass(frozen=True, slots=True)
class Score:
    """Each figure counts a test, or an error, once in a job attempt."""

    known_flaky_rerun: int
    """Was called "Known flaky", and the job's next attempt on that commit passed or failed in it again."""
    known_flaky_passed: int
    matches: int
    corrected: int


def of_listed(
    connection: sa.Connection, repos: Collection[int], since: float, search: FailureSearch | None
) -> list[FailureCount]:
    """The listed statuses that have a failure in the period."""
    where = [statuses.c.repo.in_(repos), statuses.c.listed == sa.true()]
    if search:
        where.append(sa.exists().where(*_of_each_status(since), _fits(connection, search)).correlate(statuses))
    return _counts(connection, since, *where)


def of_status(store: Store, id: str, since: float) -> FailureCount | None:
    return next(iter(_counts(store.connection, since, store.statuses.mine, statuses.c.id == id)), None)


def _counts(connection: sa.Connection, since: float, *where: Condition) -> list[FailureCount]:
    key = statuses.c.repo, statuses.c.id
    sums = sa.func.count(occurrences.c.pull.distinct()), sa.func.min(occurrences.c.at), sa.func.max(occurrences.c.at)
    query = sa.select(*key, statuses.c.state, statuses.c.owners, *sums).where(*where, *_of_each_status(since))
    return [FailureCount(*row) for row in connection.execute(query.group_by(*key).order_by(*key))]


def _of_each_status(since: float) -> list[Condition]:
    same_test = occurrences.c.repo == statuses.c.repo, occurrences.c.fingerprint == unindexed(statuses.c.fingerprint)
    return [*same_test, occurrences.c.status == unindexed(statuses.c.id), _since(since)]


def by_day(store: Store, since: float, shown: Collection[Status]) -> dict[str, dict[int, int]]:
    """The failed job attempts of each of these statuses, by its id and the number of the day."""
    day = (sa.cast(occurrences.c.at, sa.BigInteger) // int(DAY)).label("day")
    attempts = sa.select(occurrences.c.status, day).group_by(*occurrences.c["fingerprint", "at", "job", "status"])
    of_tests = occurrences.c.fingerprint.in_({status.fingerprint for status in shown})
    rows = attempts.where(_in_period(store, since), of_tests).subquery()
    counts: dict[str, dict[int, int]] = defaultdict(dict)
    for id, number, count in store.connection.execute(sa.select(rows, sa.func.count()).group_by(*rows.c)):
        counts[id][number] = count
    return counts


def attempts_by_job(store: Store, since: float, identities: Collection[str]) -> dict[str, int]:
    """Run counts are kept by the day, so a period that starts within one leaves out that day's earlier attempts."""
    counts = store.run_counts.attempts_since(day_of(since), identities)
    if since % DAY:
        earlier = [store.jobs.mine, jobs.c.finished_at >= since - since % DAY, jobs.c.finished_at < since]
        query = sa.select(jobs.c.identity, sa.func.count()).where(*earlier, jobs.c.identity.in_(counts))
        for identity, count in store.connection.execute(query.group_by(jobs.c.identity)):
            counts[identity] -= count
    return counts


def unmatched(store: Store, since: float, search: FailureSearch | None) -> list[tuple[str, str, int]]:
    """For each fingerprint with failures on no issue, newest first: it, the job of the last, and how many had one."""
    where = [_in_period(store, since), occurrences.c.issue.is_(None)]
    where += [_fits(store.connection, search)] if search else []
    query = sa.select(occurrences.c.fingerprint, occurrences.c.job).where(*where)
    query = query.order_by(unindexed(occurrences.c.at).desc(), occurrences.c.job.desc(), occurrences.c.fingerprint)
    attempts: dict[str, dict[str, None]] = defaultdict(dict)
    for fingerprint, job in store.connection.execute(query).all():
        attempts[fingerprint][job] = None
    return [(fingerprint, next(iter(keys)), len(keys)) for fingerprint, keys in attempts.items()]


def failed_attempts(store: Store, status: Status, search: FailureSearch | None) -> list[str]:
    """The keys of all stored job attempts with this failure, newest first."""
    its_own = occurrences.c.fingerprint == status.fingerprint, occurrences.c.status == status.id
    query = sa.select(occurrences.c.job).where(store.occurrences.mine, *its_own)
    query = query.where(_fits(store.connection, search)) if search else query
    return list(
        dict.fromkeys(store.connection.scalars(query.order_by(occurrences.c.at.desc(), occurrences.c.job.desc())))
    )


def failures_in(store: Store, wanted: Collection[tuple[str, str]]) -> list[tuple[Occurrence, Job]]:
    """One failure for each pair of a fingerprint and a job's key, in their order."""
    their_jobs = store.jobs.keyed({key for _, key in wanted})
    where = occurrences.c.job.in_(their_jobs), unindexed(occurrences.c.fingerprint).in_({each for each, _ in wanted})
    found = {(each.fingerprint, each.job): each for each in store.occurrences.select(*where)}
    return [(found[pair], their_jobs[pair[1]]) for pair in wanted if pair in found]


def score(store: Store, since: float) -> Score:
    passed, failed_again = _reruns_of_known_flakes(store, since)
    matched = sa.select(sa.func.max(sa.case((occurrences.c.corrected, 1), else_=0)).label("corrected"))
    matched = matched.where(_in_period(store, since), occurrences.c.issue.is_not(None) | occurrences.c.corrected)
    rows = matched.group_by(occurrences.c.fingerprint, occurrences.c.at, occurrences.c.job).subquery()
    matches, corrected = store.connection.execute(sa.select(sa.func.count(), sa.func.sum(rows.c.corrected))).one()
    return Score(passed + failed_again, passed, matches, corrected or 0)


def _reruns_of_known_flakes(store: Store, since: float) -> tuple[int, int]:
    """How many passed, and how many failed again. An attempt that failed in some other way shows neither."""
    later, repeat = jobs.alias("later"), occurrences.alias("repeated")
    # Grouping by job first has the jobs read in about the order in which they are stored.
    pair = occurrences.c["job", "fingerprint"]
    known = sa.select(*pair).group_by(unindexed(occurrences.c.job), occurrences.c.job, occurrences.c.fingerprint)
    called = known.where(_in_period(store, since), occurrences.c.verdict == Verdict.KNOWN.value).subquery()
    failed_again = sa.exists().where(
        repeat.c.repo == later.c.repo,
        repeat.c.job == later.c.key,
        unindexed(repeat.c.fingerprint) == called.c.fingerprint,
        _member(store.connection, repeat.c.failure, "outcome") != "flaky",
    )
    in_order = unindexed(later.c.finished_at), later.c.sequence
    # A green job can hold a failure that the gate let through.
    following = sa.select(sa.case((failed_again.correlate(later, called), "failed"), (later.c.passed, "passed"))).where(
        later.c.repo == jobs.c.repo,
        later.c.sha == jobs.c.sha,
        later.c.series == jobs.c.series,
        sa.tuple_(*in_order) > sa.tuple_(jobs.c.finished_at, jobs.c.sequence),
    )
    outcome = following.order_by(*in_order).limit(1).correlate(jobs, called).scalar_subquery()
    query = sa.select(outcome).select_from(called).join(jobs, store.jobs.mine & (jobs.c.key == called.c.job))
    outcomes = store.connection.scalars(query).all()
    return outcomes.count("passed"), outcomes.count("failed")


def _in_period(store: Store, since: float) -> Condition:
    return store.occurrences.mine & _since(since)


def _since(since: float) -> Condition:
    return sa.and_(TO_COUNT, unindexed(occurrences.c.at) >= since)


def _fits(connection: sa.Connection, search: FailureSearch) -> Condition:
    """The occurrence's test or error holds the text."""
    scope, family, test, error = (
        _member(connection, occurrences.c.failure, name) for name in ("scope", "family", "test", "error")
    )
    in_error = [
        occurrences.c.repo.in_(search.errors_in),
        contains(error + _member(connection, occurrences.c.cause, "error"), search.text),
    ]
    if not search.behind_logins_too:
        its_job = jobs.c.repo == occurrences.c.repo, jobs.c.key == occurrences.c.job
        in_error.append(sa.exists().where(*its_job, jobs.c.quotable).correlate(occurrences))
    return contains(scope + " › " + family + "\n" + test, search.text) | sa.and_(*in_error)


def _member(connection: sa.Connection, document: sa.ColumnElement[Any], name: str) -> sa.ColumnElement[str]:
    """A text in a JSON document, or the empty one. SQLite would cast the document to a number."""
    as_json = sa.type_coerce(document, sa.JSON) if connection.dialect.name == "sqlite" else sa.cast(document, sa.JSON)
    return sa.func.coalesce(as_json[name].as_string(), "", type_=sa.Text)
