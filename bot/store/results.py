"""What CI reported: pull requests, runs, jobs, the failures in them, and their re-runs."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from bot.facts import Job, Occurrence, Pull, Rerun, Run
from bot.policy.case import BranchRun, Sighting
from bot.policy.verdicts import Verdict
from bot.store.rows import Condition, Rows, StaleRows
from bot.store.tables import jobs, occurrences, pulls, reruns, runs

NEWEST_FIRST = [jobs.c.finished_at.desc(), jobs.c.sequence.desc()]
OLDEST_FIRST = [jobs.c.finished_at, jobs.c.sequence]
WITH_JOBS = occurrences.join(jobs, (jobs.c.repo == occurrences.c.repo) & (jobs.c.key == occurrences.c.job))


def unindexed(column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    """Keeps SQLite, which has no statistics, from choosing this column's index over a far narrower one."""
    return sa.func.coalesce(column, column)


def _failed_on_heads(repo: int) -> Condition:
    """The failed jobs of open pull requests' newest commits."""
    heads = sa.select(pulls.c.number, pulls.c.head_sha).where(pulls.c.repo == repo, pulls.c.is_open == sa.true())
    return (jobs.c.repo == repo) & sa.tuple_(jobs.c.pull, jobs.c.pull_head).in_(heads) & ~jobs.c.passed


def _later_than(mark: Job | float) -> Condition:
    if isinstance(mark, Job):
        same_second = (jobs.c.finished_at == mark.finished_at) & (jobs.c.sequence > mark.sequence)
        return (jobs.c.finished_at > mark.finished_at) | same_second
    return jobs.c.finished_at > mark


class Pulls(StaleRows[Pull]):
    table, row_type = pulls, Pull

    def with_head(self, sha: str) -> list[Pull]:
        return self.select(pulls.c.head_sha == sha)

    def mark_with_head(self, sha: str) -> None:
        self.mark_where(pulls.c.head_sha == sha)

    def mark_failing_in(self, slot: str) -> None:
        self._mark_by_failure(unindexed(jobs.c.slot) == slot)

    def mark_pointing_to(self, issues: Collection[int], verdicts: Collection[Verdict] = tuple(Verdict)) -> None:
        """Mark those whose comment gives one of these verdicts for a failure of one of these issues."""
        of_job = [occurrences.c.repo == jobs.c.repo, occurrences.c.job == jobs.c.key]
        self._mark_by_failure(
            sa.exists().where(*of_job, occurrences.c.issue.in_(issues), occurrences.c.verdict.in_(verdicts))
        )

    def _mark_by_failure(self, condition: Condition) -> None:
        failing = sa.select(jobs.c.pull).where(_failed_on_heads(self.repo), condition)
        if numbers := set(self.connection.scalars(failing)):
            self.mark_where(pulls.c.number.in_(numbers))


class Runs(Rows[Run]):
    table, row_type = runs, Run

    def any_running(self, sha: str) -> bool:
        return self.exists(runs.c.sha == sha, ~runs.c.done)


class Jobs(StaleRows[Job]):
    table, row_type = jobs, Job

    def to_judge(self, limit: int) -> list[Job]:
        return self.select(jobs.c.stale > 0, order=OLDEST_FIRST, limit=limit)

    def keyed(self, keys: Collection[str]) -> dict[str, Job]:
        return {job.key: job for job in self.select(jobs.c.key.in_(keys))}

    def latest_of(self, pull: Pull) -> list[Job]:
        """The last attempt of each job on the pull request's newest commit."""
        on_head = self.select(jobs.c.sha == pull.head_sha, jobs.c.passed | (jobs.c.pull == pull.number))
        queued = self.select(jobs.c.pull == pull.number, jobs.c.pull_head == pull.head_sha, jobs.c.sha != pull.head_sha)
        attempts = sorted([*on_head, *queued], key=lambda job: (job.finished_at, job.sequence))
        last = {job.series: job for job in attempts}
        standing = [job for job in attempts if job is last[job.series] or job.is_beside(last[job.series])]
        return sorted(standing, key=lambda job: job.name)

    def any_trusted(self, sha: str) -> bool:
        return self.exists(jobs.c.sha == sha, jobs.c.trusted)

    def passed_on_same_commit(self, job: Job) -> bool:
        return any(not job.is_beside(other) for other in self.select(*self._other_attempts(job), jobs.c.passed))

    def passes_beside_failures(self, sha: str, run: int) -> list[Job]:
        """This run's passes of unknown attempt that have the name of one of its failures."""
        of_run = [self.mine, jobs.c.sha == sha, jobs.c.run == run]
        failed = set(self.connection.scalars(sa.select(jobs.c.series).where(*of_run, ~jobs.c.passed)))
        return self.select(*of_run, jobs.c.series.in_(failed), jobs.c.attempt == 0) if failed else []

    def mark_failed_attempts(self, job: Job) -> None:
        self.mark_where(*self._other_attempts(job), ~jobs.c.passed)

    def mark_keys(self, keys: Collection[str]) -> None:
        self.mark_where(jobs.c.key.in_(keys))

    def mark_only_since(self, since: float) -> None:
        """Have all the jobs of this period that hold failures judged afresh, and no others."""
        has_failures = sa.exists().where(occurrences.c.repo == self.repo, occurrences.c.job == jobs.c.key)
        self.update(stale=0)
        self.mark_where(jobs.c.finished_at >= since, has_failures)

    def on_branch(self, slot: str, branch: str, limit: int) -> list[BranchRun]:
        """This job's latest runs on a branch of the repository itself, those of the newest commit first."""
        query = sa.select(jobs.c.key, jobs.c.url, jobs.c.passed, jobs.c.committed_at)
        query = query.where(self.mine, jobs.c.slot == slot, jobs.c.branch == branch, jobs.c.pull.is_(None))
        rows = list(self.connection.execute(query.order_by(*NEWEST_FIRST).limit(limit)))
        if all(row.committed_at for row in rows):
            rows.sort(key=lambda row: -row.committed_at)
        return [BranchRun(row.key, row.url, row.passed) for row in rows]

    def count_runs(self, slots: Collection[str], until: Job | float) -> int:
        return self.count(jobs.c.slot.in_(slots), ~_later_than(until))

    def count_trusted_passes(self, slots: Collection[str], after: Job | float) -> int:
        return self.count(jobs.c.slot.in_(slots), jobs.c.trusted, jobs.c.passed, _later_than(after))

    def _other_attempts(self, job: Job) -> list[Condition]:
        return [jobs.c.sha == job.sha, jobs.c.series == job.series, jobs.c.key != job.key]


class Occurrences(Rows[Occurrence]):
    table, row_type = occurrences, Occurrence

    def of_job(self, key: str) -> list[Occurrence]:
        return sorted(self.select(occurrences.c.job == key), key=lambda each: (each.found.line or 0, each.id))

    def recent(self, since: float, limit: int) -> list[Occurrence]:
        return self.select(occurrences.c.at >= since, order=[occurrences.c.at.desc()], limit=limit)

    def sightings(self, subject: str, limit: int) -> list[Sighting]:
        query = sa.select(occurrences.c.job, occurrences.c.at, occurrences.c.kind, jobs.c.pull, jobs.c.author)
        query = query.add_columns(sa.func.coalesce(jobs.c.pull_head, jobs.c.sha) != jobs.c.sha).select_from(WITH_JOBS)
        query = query.where(self.mine, occurrences.c.subject == subject).order_by(occurrences.c.at.desc())
        return [Sighting(*row) for row in self.connection.execute(query.limit(limit))]

    def uncounted(self, subject: str, since: float) -> list[Occurrence]:
        return self.select(occurrences.c.subject == subject, occurrences.c.at >= since, ~occurrences.c.counted)

    def on_open_pulls(self, limit: int = 2000) -> list[tuple[int, Occurrence]]:
        """The failures that pull requests' comments show now, each with its pull request."""
        failed = sa.select(jobs.c.key, jobs.c.pull).where(_failed_on_heads(self.repo))
        rows = self.connection.execute(failed.order_by(unindexed(jobs.c.finished_at).desc()).limit(limit))
        pull_of = {row.key: row.pull for row in rows}
        return [(pull_of[each.job], each) for each in self.select(occurrences.c.job.in_(pull_of), limit=limit)]

    def detach_all(self) -> None:
        self.update(issue=None, counted=False, note="")

    def drop_uncounted(self, job: str) -> None:
        self.delete(occurrences.c.job == job, ~occurrences.c.counted)

    def detach(self, issue: int) -> None:
        self.update(occurrences.c.issue == issue, issue=None, counted=False, note="its issue is gone")


class Reruns(Rows[Rerun]):
    table, row_type = reruns, Rerun

    def waiting(self) -> list[Rerun]:
        return self.select(reruns.c.state == "waiting", order=[reruns.c.at])

    def of_commit(self, sha: str) -> list[Rerun]:
        return self.select(reruns.c.sha == sha)

    def drop_waiting_automatic(self, sha: str) -> None:
        self.delete(reruns.c.sha == sha, reruns.c.request == "", reruns.c.state == "waiting")
