"""The failures in job attempts."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import sqlalchemy as sa

from bot.model.jobs import Job, Occurrence
from bot.store.rows import Condition, Rows
from bot.store.tables import jobs, occurrences

_REPO = sa.bindparam("repo", type_=sa.BigInteger)
_WITH_JOBS = occurrences.join(jobs, (jobs.c.repo == occurrences.c.repo) & (jobs.c.key == occurrences.c.job))
_OF_TESTS = (occurrences.c.repo == _REPO) & occurrences.c.fingerprint.in_(sa.bindparam("tests", expanding=True))
_AGE = sa.func.row_number().over(
    partition_by=occurrences.c.fingerprint, order_by=[occurrences.c.at.desc(), occurrences.c.job.desc()]
)
_RANKED = sa.select(occurrences.c.job, occurrences.c.id, _AGE.label("age")).where(_OF_TESTS).subquery()
_LATEST = sa.select(occurrences).where(
    occurrences.c.repo == _REPO,
    sa.tuple_(occurrences.c.job, occurrences.c.id).in_(
        sa.select(_RANKED.c.job, _RANKED.c.id).where(_RANKED.c.age <= sa.bindparam("limit"))
    ),
)
_IN_JOBS = sa.select(occurrences.c.fingerprint, occurrences.c.job).where(
    occurrences.c.repo == _REPO, occurrences.c.job.in_(sa.bindparam("keys", expanding=True))
)
_COUNTS_BY_IDENTITY = (
    sa.select(occurrences.c.fingerprint, jobs.c.identity, sa.func.count(jobs.c.key.distinct()))
    .select_from(_WITH_JOBS)
    .where(_OF_TESTS, occurrences.c.at.between(sa.bindparam("since"), sa.bindparam("until")))
    .group_by(occurrences.c.fingerprint, jobs.c.identity)
)
_WITH_FAILURES = sa.select(jobs.c.key, jobs.c.identity, jobs.c.pull).where(
    jobs.c.repo == _REPO, sa.exists().where(occurrences.c.repo == _REPO, occurrences.c.job == jobs.c.key)
)
_BESIDE = sa.union(
    _WITH_FAILURES.where(jobs.c.sha == sa.bindparam("sha")),
    _WITH_FAILURES.where(jobs.c.pull == sa.bindparam("pull"), jobs.c.pull_head == sa.bindparam("head")),
)


class Occurrences(Rows[Occurrence]):
    table, row_type = occurrences, Occurrence

    def of_jobs(self, keys: Collection[str]) -> list[Occurrence]:
        return sorted(self.having(job=keys), key=lambda occurrence: (occurrence.found.line or 0, occurrence.id))

    def latest_of(self, fingerprints: Collection[str], limit: int) -> list[Occurrence]:
        """The newest occurrences of these tests, at most `limit` of each, in no order."""
        asked = {"repo": self.repo, "tests": list(fingerprints), "limit": limit}
        return self._rows(self.connection.execute(_LATEST, asked))

    def recent(self, since: float, limit: int) -> list[Occurrence]:
        return self.select(occurrences.c.at >= since, order=[occurrences.c.at.desc()], limit=limit)

    def jobs_by_fingerprint(self, keys: Collection[str]) -> dict[str, set[str]]:
        """For each test that failed in these jobs, the keys of those in which it did."""
        by_test = defaultdict(set)
        for fingerprint, job in (
            self.connection.execute(_IN_JOBS, {"repo": self.repo, "keys": list(keys)}) if keys else ()
        ):
            by_test[fingerprint].add(job)
        return dict(by_test)

    def jobs_beside(self, job: Job) -> Sequence[tuple[str, str, int | None]]:
        """The key, identity and pull request of each job with a failure on this job's commit or in its merge queue."""
        asked = {"repo": self.repo, "sha": job.sha, "pull": job.pull, "head": job.pull_head}
        return self.connection.execute(_BESIDE, asked).all()

    def count_by_identity(self, tests: Collection[str], since: float, until: float) -> Sequence[tuple[str, str, int]]:
        """The fingerprint, a job's identity, and in how many of its attempts that test failed between these times."""
        asked = {"repo": self.repo, "tests": list(tests), "since": since, "until": until}
        return self.connection.execute(_COUNTS_BY_IDENTITY, asked).all() if tests else []

    def drop_uncounted(self, job: str) -> None:
        self.delete(occurrences.c.job == job, ~occurrences.c.counted)

    def detach(self, *where: Condition, note: str) -> None:
        self.update(*where, issue=None, counted=False, note=note)
