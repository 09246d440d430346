"""Pull requests and their re-runs."""

from collections.abc import Collection

import sqlalchemy as sa

from bot.model.pulls import Pull, Rerun
from bot.store.jobs import UNREAD_HOLDS_FOR, is_all_read, on_heads, unindexed
from bot.store.rows import Rows, StaleRows
from bot.store.tables import jobs, occurrences, pulls, reruns, runs


class Pulls(StaleRows[Pull]):
    table, row_type = pulls, Pull

    def numbered(self, numbers: Collection[int]) -> dict[int, Pull]:
        return {pull.number: pull for pull in self.having(number=numbers)}

    def with_head(self, sha: str) -> list[Pull]:
        return self.having(head_sha=[sha])

    def to_update(self, now: float) -> list[Pull]:
        return self.select(pulls.c.stale > 0, is_all_read(self.repo, pulls.c.head_sha, now - UNREAD_HOLDS_FOR))

    def mark_failing_with(self, fingerprints: Collection[str]) -> None:
        """Mark the open pull requests on whose newest commit one of these tests has failed."""
        in_job = occurrences.c.repo == jobs.c.repo, occurrences.c.job == jobs.c.key
        has_it = sa.exists().where(*in_job, unindexed(occurrences.c.fingerprint).in_(fingerprints))
        if numbers := set(self.connection.scalars(sa.select(jobs.c.pull).where(on_heads(self.repo), has_it))):
            self.mark_where(pulls.c.number.in_(numbers))


class Reruns(Rows[Rerun]):
    table, row_type = reruns, Rerun

    def waiting(self) -> list[Rerun]:
        return sorted(self.having(state=["waiting"]), key=lambda rerun: rerun.at)

    def of_commit(self, sha: str) -> list[Rerun]:
        return self.having(sha=[sha])

    def unseen(self, since: float) -> set[int]:
        """The workflow runs that were started again, and whose new attempt has not been recorded."""
        is_seen = sa.exists().where(
            runs.c.repo == self.repo, runs.c.id == reruns.c.run, runs.c.scanned > reruns.c.attempt
        )
        return {
            rerun.run for rerun in self.select(reruns.c.state == "sent", reruns.c.at >= since, ~is_seen) if rerun.run
        }
