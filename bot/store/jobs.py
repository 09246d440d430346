"""What CI reported: commits, runs and job attempts."""

from collections.abc import Collection
from dataclasses import fields, replace
from typing import Any

import sqlalchemy as sa

from bot.model.jobs import Attempt, Commit, Job, Run, UnreadResult
from bot.model.pulls import Pull
from bot.store.rows import Condition, Rows, StaleRows
from bot.store.tables import commits, jobs, occurrences, pulls, runs, unread_results

NEWEST_FIRST = [jobs.c.finished_at.desc(), jobs.c.sequence.desc()]
UNREAD_HOLDS_FOR = 120.0
_UNCOUNTED = ~occurrences.c.counted
_ATTEMPT_FIELDS = [field.name for field in fields(Attempt)]


def unindexed(column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    """Keeps SQLite, which has no statistics, from choosing this column's index over a far narrower one."""
    return sa.func.coalesce(column, column)


def on_heads(repo: int) -> Condition:
    """The jobs of open pull requests' newest commits."""
    heads = sa.select(pulls.c.number, pulls.c.head_sha).where(pulls.c.repo == repo, pulls.c.is_open == sa.true())
    return (jobs.c.repo == repo) & sa.tuple_(jobs.c.pull, jobs.c.pull_head).in_(heads)


def is_all_read(repo: object, sha: sa.ColumnElement[Any], since: object) -> Condition:
    """The condition that every result of this commit that has arrived since then is recorded."""
    unread = unread_results.c
    return ~sa.exists().where(unread.repo == repo, unread.sha == sha, unread.at > since)


_ATTEMPTS = sa.select(*jobs.c[*_ATTEMPT_FIELDS]).where(jobs.c.repo == sa.bindparam("repo"))
_OF_JOBS = _ATTEMPTS.where(unindexed(jobs.c.identity).in_(sa.bindparam("identities", expanding=True)))
_ATTEMPTS_NEAR = sa.union(
    _OF_JOBS.where(jobs.c.sha.in_(sa.bindparam("shas", expanding=True))),
    _OF_JOBS.where(jobs.c.pull.in_(sa.bindparam("pulls", expanding=True))),
)
_NEWEST_ATTEMPTS = (
    _ATTEMPTS.where(jobs.c.identity == sa.bindparam("identity"), jobs.c.trusted == sa.bindparam("trusted"))
    .where(jobs.c.trusted | unindexed(jobs.c.pull).is_not(None))
    .order_by(jobs.c.finished_at.desc())
    .limit(sa.bindparam("limit"))
)
_LATEST_END = sa.select(sa.func.max(jobs.c.finished_at)).where(
    jobs.c.repo == sa.bindparam("repo"), jobs.c.finished_at > 0
)
_STALE = sa.select(jobs).where(jobs.c.repo == sa.bindparam("repo"), jobs.c.stale > 0).limit(sa.bindparam("limit"))
_WITH_MARKED_LINES = _STALE.where(jobs.c.marked != ())
_TO_JUDGE = _STALE.where(is_all_read(sa.bindparam("repo"), jobs.c.sha, sa.bindparam("lately"))).order_by(
    unindexed(jobs.c.finished_at), jobs.c.sequence
)


def _attempts(rows: sa.CursorResult[Any]) -> list[Attempt]:
    return [Attempt(**dict(zip(_ATTEMPT_FIELDS, row, strict=True))) for row in rows.all()]


class Commits(Rows[Commit]):
    table, row_type = commits, Commit


class Runs(Rows[Run]):
    table, row_type = runs, Run

    def note(self, run: Run) -> Run:
        """Store a run, unless the stored one is further on.

        An answer from before the run's end must not undo that news.
        """
        old = self.get(run.id)
        if old and (old.attempt, old.done, old.delivered) >= (run.attempt, run.done, run.delivered):
            return old
        self.put(run := replace(run, scanned=old.scanned if old else 0))
        return run

    def any_running(self, sha: str) -> bool:
        return self.exists(runs.c.sha == sha, ~runs.c.done)

    def scanned(self, ids: Collection[int]) -> dict[int, int]:
        query = sa.select(runs.c.id, runs.c.scanned).where(self.mine, runs.c.id.in_(ids))
        return {row.id: row.scanned for row in self.connection.execute(query)}

    def is_scanned(self, run: Run) -> bool:
        return self.exists(runs.c.id == run.id, runs.c.scanned >= run.attempt)


class UnreadResults(Rows[UnreadResult]):
    table, row_type = unread_results, UnreadResult

    def any_on(self, sha: str, now: float) -> bool:
        return self.exists(unread_results.c.sha == sha, unread_results.c.at > now - UNREAD_HOLDS_FOR)


class Jobs(StaleRows[Job]):
    table, row_type = jobs, Job

    def to_judge(self, now: float, limit: int) -> list[Job]:
        asked = {"repo": self.repo, "lately": now - UNREAD_HOLDS_FOR, "limit": limit}
        return self._rows(self.connection.execute(_TO_JUDGE, asked))

    def with_marked_lines(self, limit: int) -> list[Job]:
        return self._rows(self.connection.execute(_WITH_MARKED_LINES, {"repo": self.repo, "limit": limit}))

    def keyed(self, keys: Collection[str]) -> dict[str, Job]:
        return {job.key: job for job in self.having(key=keys)}

    def on_commit(self, sha: str) -> list[Job]:
        return sorted(self.having(sha=[sha]), key=lambda job: job.ended)

    def failed_on(self, sha: str) -> list[Job]:
        return [job for job in self.on_commit(sha) if not job.passed]

    def place(self, commit: Commit) -> list[Job]:
        """Give a commit's position to the results that came before its push. Returns those results."""
        if early := [job for job in self.on_commit(commit.sha) if job.trusted]:
            self.update(jobs.c.sha == commit.sha, jobs.c.trusted, position=commit.position, reverts=commit.reverts)
        return early

    def note_docs_only(self, pull: Pull) -> None:
        self.update(jobs.c.sha == pull.head_sha, jobs.c.pull == pull.number, docs_only=True)

    def of_series(self, sha: str, series: str) -> list[Job]:
        return self.having(sha=[sha], series=[series])

    def of_head(self, pull: Pull) -> list[Job]:
        """Every attempt on the pull request's newest commit, and in the merge queue for it."""
        queued = self.select(jobs.c.pull == pull.number, jobs.c.pull_head == pull.head_sha, jobs.c.sha != pull.head_sha)
        return [*self.on_commit(pull.head_sha), *queued]

    def keys_of_pull(self, number: int) -> list[str]:
        return list(self.connection.scalars(sa.select(jobs.c.key).where(self.mine, jobs.c.pull == number)))

    def has_failed(self, pull: Pull, identity: str) -> bool:
        """Whether this job has failed on the pull request's newest commit."""
        on_head = self.having(pull=[pull.number], pull_head=[pull.head_sha])
        return any(job.identity == identity and not job.passed for job in on_head)

    def any_incomplete(self, run: Run) -> bool:
        return self.exists(jobs.c.sha == run.sha, jobs.c.run == run.id, ~jobs.c.passed, ~jobs.c.complete)

    def any_silent(self, run: Run) -> bool:
        return self.exists(jobs.c.sha == run.sha, jobs.c.run == run.id, jobs.c.silent)

    def recorded_since(self, at: float) -> list[Job]:
        return self.select(jobs.c.recorded_at >= at, order=[jobs.c.recorded_at])

    def attempts_near(
        self, shas: Collection[str], pulls: Collection[int], identities: Collection[str]
    ) -> list[Attempt]:
        """The attempts of these jobs on these commits, and in these pull requests."""
        asked = {"repo": self.repo, "shas": list(shas), "pulls": list(pulls), "identities": list(identities)}
        return _attempts(self.connection.execute(_ATTEMPTS_NEAR, asked))

    def newest_attempts(self, identity: str, limit: int, *, trusted: bool = False) -> list[Attempt]:
        """One job's attempts on trusted branches, or else those for pull requests, the newest first."""
        asked = {"repo": self.repo, "identity": identity, "trusted": trusted, "limit": limit}
        return _attempts(self.connection.execute(_NEWEST_ATTEMPTS, asked))

    def latest_at(self) -> float:
        return self.connection.scalar(_LATEST_END, {"repo": self.repo}) or 0.0

    def mark_uncounted(self, *where: Condition) -> None:
        """Mark those of these jobs that have a failure which is on no issue yet."""
        has_one = sa.exists().where(occurrences.c.repo == self.repo, occurrences.c.job == jobs.c.key, _UNCOUNTED)
        self.mark_where(*where, ~jobs.c.silent, has_one)

    def mark_with_uncounted(self, *where: Condition) -> None:
        """Mark the jobs of those of these occurrences that are on no issue yet."""
        waiting = sa.select(occurrences.c.job).where(occurrences.c.repo == self.repo, _UNCOUNTED, *where)
        self.mark_where(jobs.c.key.in_(waiting), ~jobs.c.silent)
