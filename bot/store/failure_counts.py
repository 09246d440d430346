"""Failures counted by status over a period, and the bot's score. Only a search reads more than one index."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import sqlalchemy as sa

from bot.model.jobs import Job, Occurrence
from bot.model.statuses import State, Status
from bot.model.times import DAY, day_of
from bot.policy.verdicts import Verdict
from bot.store.jobs import unindexed
from bot.store.repo_store import Store
from bot.store.rows import Condition
from bot.store.search import Word, every
from bot.store.tables import TO_COUNT, issues, jobs, occurrences, statuses

_OF_ITS_STATUS = sa.and_(
    occurrences.c.repo == statuses.c.repo,
    occurrences.c.fingerprint == unindexed(statuses.c.fingerprint),
    occurrences.c.status == unindexed(statuses.c.id),
    TO_COUNT,
)
_REPO, _TESTS = sa.bindparam("repo", type_=sa.BigInteger), sa.bindparam("tests", type_=sa.Text, expanding=True)
_ISSUES_OF_TESTS = sa.union(
    *(
        sa.select(table.c.fingerprint, issue).where(
            table.c.repo == _REPO, table.c.fingerprint.in_(_TESTS), unindexed(issue) > 0, condition
        )
        for table, issue, condition in [
            (occurrences, occurrences.c.issue, sa.and_(sa.true(), TO_COUNT)),
            (statuses, statuses.c.issue, sa.true()),
            (issues, issues.c.number, sa.true()),
        ]
    )
)


@dataclass(frozen=True, slots=True)
class Closing:
    at: float
    reason: str | None
    """GitHub's `state_reason`."""


@dataclass(frozen=True, slots=True)
class FlakeSummary:
    """What ranks and filters one status. It spares a long list the loading of every status."""

    repo: int
    id: str
    state: State
    owners: tuple[str, ...]
    last_failed_at: float
    came_back_at: float | None
    pulls: int
    first_in_period: float | None
    last_in_period: float | None
    """These three are about its failures in the period."""
    closing: Closing | None
    """None unless its issue is closed."""


@dataclass(frozen=True, slots=True)
class FailureSearch:
    words: Sequence[Word]
    errors_in: Collection[int]
    """The repositories whose errors may be searched. Elsewhere only the names of tests are."""
    behind_logins_too: bool
    named: Mapping[Word, Collection[int]]
    """The repositories that each word names."""


@dataclass(frozen=True, slots=True)
class Score:
    """Each figure counts a test, or an error, once in a job attempt."""

    known_flaky_rerun: int
    """Was called "Known flaky", and the job's next attempt on that commit passed or failed in it again."""
    known_flaky_passed: int
    matches: int
    corrected: int


def listed_flakes(
    connection: sa.Connection, repos: Collection[int], since: float, search: FailureSearch | None
) -> list[FlakeSummary]:
    """The listed statuses that failed or were closed in the period. A search finds older ones too."""
    is_listed = statuses.c.repo.in_(repos) & (statuses.c.listed == sa.true())
    if search:
        # The status itself has its latest failure, which outlasts the occurrences.
        in_latest = _fits(connection, search, statuses, statuses.c.quotable)
        in_any = sa.exists().where(_OF_ITS_STATUS, _occurrence_fits(connection, search)).correlate(statuses)
        return _summaries(connection, since, is_listed, in_latest | in_any)
    flakes = _summaries(connection, since, is_listed)
    return [flake for flake in flakes if flake.last_in_period or (flake.closing and flake.closing.at >= since)]


def one_flake(store: Store, id: str, since: float) -> FlakeSummary | None:
    return next(iter(_summaries(store.connection, since, store.statuses.mine & (statuses.c.id == id))), None)


def _summaries(connection: sa.Connection, since: float, among: Condition, *where: Condition) -> list[FlakeSummary]:
    key = statuses.c.repo, statuses.c.id
    its_issue = issues.c.repo == statuses.c.repo, issues.c.number == unindexed(statuses.c.issue)
    closed = sa.select(*key, issues.c.state_since, issues.c.state_reason).where(among, *its_issue, ~issues.c.is_open)
    closings = {(repo, id): Closing(at, reason) for repo, id, at, reason in connection.execute(closed)}
    sums = sa.func.count(occurrences.c.pull.distinct()), sa.func.min(occurrences.c.at), sa.func.max(occurrences.c.at)
    stored = statuses.c["state", "owners", "last_seen", "came_back_at"]
    pulls_left_out = _member(connection, statuses.c.statistics, "pulls_left_out")
    query = sa.select(*key, *stored, *sums, pulls_left_out).where(among, *where)
    query = query.outerjoin(occurrences, _OF_ITS_STATUS & _since(since)).group_by(*key).order_by(*key)
    rows: Iterable[Any] = connection.execute(query)
    flakes = []
    for repo, id, state, owners, last_seen, came_back_at, pulls, first, last, left_out in rows:
        own_pulls = max(0, pulls - sum(at >= since for at in msgspec.json.decode(left_out or "[]")))
        closing = closings.get((repo, id))
        flakes.append(FlakeSummary(repo, id, state, owners, last_seen, came_back_at, own_pulls, first, last, closing))
    return flakes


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


def issues_of_tests(store: Store, fingerprints: Collection[str]) -> dict[str, set[int]]:
    """The issues that each test's failures go to or went to, and those that the bot opened for it."""
    numbers: dict[str, set[int]] = defaultdict(set)
    for test, number in store.connection.execute(_ISSUES_OF_TESTS, {"repo": store.repo_id, "tests": [*fingerprints]}):
        numbers[test].add(number)
    return numbers


def count_left_without_issue(store: Store, since: float, notes: Collection[str]) -> dict[str, int]:
    """For each of these reasons, how many listed flakes were refused an issue for it and still have none."""
    has_no_issue = store.statuses.mine, statuses.c.listed == sa.true(), statuses.c.issue.is_(None)
    query = sa.select(occurrences.c.note, sa.func.count(statuses.c.id.distinct())).group_by(occurrences.c.note)
    query = query.where(*has_no_issue, _OF_ITS_STATUS, _since(since), occurrences.c.note.in_(notes))
    return dict(store.connection.execute(query).all())


def attempts_by_job(store: Store, since: float, identities: Collection[str]) -> dict[str, int]:
    """Each job's attempts in the period. Runs are counted by the day, so its first day's earlier ones are taken off."""
    counts = store.run_counts.attempts_since(day_of(since), identities)
    if since % DAY:
        earlier = [store.jobs.mine, jobs.c.finished_at >= since - since % DAY, jobs.c.finished_at < since]
        query = sa.select(jobs.c.identity, sa.func.count()).where(*earlier, jobs.c.identity.in_(counts))
        for identity, count in store.connection.execute(query.group_by(jobs.c.identity)):
            counts[identity] -= count
    return counts


def unmatched(store: Store, since: float, search: FailureSearch | None) -> list[tuple[str, str, int]]:
    """For each fingerprint with failures on no issue, newest first: it, the job of the last, and how many had one."""
    where = _in_period(store, since), occurrences.c.issue.is_(None), _occurrence_fits(store.connection, search)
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
    query = query.where(_occurrence_fits(store.connection, search))
    return list(
        dict.fromkeys(store.connection.scalars(query.order_by(occurrences.c.at.desc(), occurrences.c.job.desc())))
    )


def failures_in(store: Store, wanted: Collection[tuple[str, str]]) -> list[tuple[Occurrence, Job]]:
    """One failure for each pair of a fingerprint and a job's key, in their order."""
    their_jobs = store.jobs.keyed({key for _, key in wanted})
    where = occurrences.c.job.in_(their_jobs), unindexed(occurrences.c.fingerprint).in_({test for test, _ in wanted})
    found = {(failure.fingerprint, failure.job): failure for failure in store.occurrences.select(*where)}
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


def _occurrence_fits(connection: sa.Connection, search: FailureSearch | None) -> Condition:
    its_job = jobs.c.repo == occurrences.c.repo, jobs.c.key == occurrences.c.job
    is_quotable = sa.exists().where(*its_job, jobs.c.quotable).correlate(occurrences)
    return _fits(connection, search, occurrences, is_quotable) if search else sa.true()


def _fits(connection: sa.Connection, search: FailureSearch, table: sa.FromClause, is_quotable: Condition) -> Condition:
    """Each word is in the row's test, error or repository, or is the number of its issue."""
    scope, family, test, error = (
        _member(connection, table.c.failure, name) for name in ("scope", "family", "test", "error")
    )
    name, error = scope + " › " + family + "\n" + test, error + _member(connection, table.c.cause, "error")
    may_read_error = sa.true() if search.behind_logins_too else is_quotable

    def is_found(word: Word) -> Condition:
        in_error = table.c.repo.in_(search.errors_in) & word.in_column(error) & may_read_error
        in_repository = table.c.repo.in_(search.named[word]) if search.named[word] else sa.false()
        return in_repository | word.is_number_in(table.c.issue) | word.in_column(name) | in_error

    return every(search.words, is_found)


def _member(connection: sa.Connection, document: sa.ColumnElement[Any], name: str) -> sa.ColumnElement[str]:
    """A text in a JSON document, or the empty one. SQLite would cast the document to a number."""
    as_json = sa.type_coerce(document, sa.JSON) if connection.dialect.name == "sqlite" else sa.cast(document, sa.JSON)
    return sa.func.coalesce(as_json[name].as_string(), "", type_=sa.Text)
