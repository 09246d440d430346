"""How many attempts each job had on each day, by what they ran."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from typing import Any

import sqlalchemy as sa

from bot.history.job_history import KnownJob
from bot.model.jobs import Job, RunCount
from bot.model.times import day_of
from bot.store.rows import Rows, insert_for
from bot.store.tables import run_counts

ROSTERS_ASKED = 5
"""This many of a job's newest rosters tell which tests it runs."""

_SUMS = ("attempts", "failed", "runs", "trusted_runs")
_NEWEST_DAY = sa.func.max(run_counts.c.day)
_ROSTERS_BY_JOB = (
    sa.select(run_counts.c.identity, run_counts.c.roster, sa.func.min(run_counts.c.name))
    .where(run_counts.c.repo == sa.bindparam("repo"))
    .group_by(run_counts.c.identity, run_counts.c.roster)
    .having(sa.func.sum(run_counts.c.runs) > 0)
    .order_by(_NEWEST_DAY.desc(), run_counts.c.roster)
)


def count_of(job: Job, sign: int = 1) -> RunCount:
    """What this attempt adds to its job's counts; with -1, what takes that back."""
    return RunCount(
        **job.coverage._asdict(),
        day=day_of(job.finished_at),
        name=job.name,
        attempts=sign,
        failed=0 if job.passed else sign,
        runs=sign if job.is_evidence else 0,
        trusted_runs=sign if job.trusted else 0,
    )


class RunCounts(Rows[RunCount]):
    table, row_type = run_counts, RunCount

    def increase(self, *counts: RunCount) -> None:
        for count in counts:
            self.connection.execute(_increase(self.connection.dialect.name), self._values(count))

    def known_jobs(self) -> dict[str, KnownJob]:
        """Each job that has run on a trusted branch or for a pull request, by identity."""
        names, rosters = dict[str, str](), defaultdict[str, list[str]](list)
        for identity, roster, name in self.connection.execute(_ROSTERS_BY_JOB, {"repo": self.repo}):
            names.setdefault(identity, name)
            if roster:
                rosters[identity].append(roster)
        return {identity: KnownJob(name, rosters[identity][:ROSTERS_ASKED]) for identity, name in names.items()}

    def of_jobs(self, identities: Collection[str]) -> dict[str, list[RunCount]]:
        """The counts of each of these jobs, the oldest first."""
        by_job = defaultdict(list)
        for count in sorted(self.having(identity=identities), key=lambda count: count.day):
            by_job[count.identity].append(count)
        return by_job

    def attempts_since(self, day: int, identities: Collection[str]) -> dict[str, int]:
        query = sa.select(run_counts.c.identity, sa.cast(sa.func.sum(run_counts.c.attempts), sa.BigInteger))
        query = query.where(self.mine, run_counts.c.identity.in_(identities), run_counts.c.day >= day)
        return dict(self.connection.execute(query.group_by(run_counts.c.identity)).all())

    def forget_rosters(self, digests: Collection[str]) -> None:
        """Merge the counts of rosters that are gone into those without one, so that rows do not pile up."""
        if digests:
            counts = self.having(roster=digests)
            self.delete(run_counts.c.roster.in_(digests))
            self.increase(*(replace(count, roster="") for count in counts))


@cache
def _increase(dialect: str) -> Any:
    statement = insert_for(dialect, run_counts)
    sums = {name: run_counts.c[name] + statement.excluded[name] for name in _SUMS}
    return statement.on_conflict_do_update(index_elements=run_counts.primary_key, set_=sums)
