"""The schema. A change here, or to a dataclass in `bot.model`, needs a migration; a test compares the two."""

from typing import Any

import sqlalchemy as sa

from bot.model.issues import Comment, Correction, Hit, Issue, Watch
from bot.model.jobs import Commit, Job, Occurrence, Run, RunCount, StoredRoster, UnreadResult
from bot.model.pulls import Pull, Rerun
from bot.model.repos import Activity, CommandRecord, Repo
from bot.model.statuses import FailedTest, Status
from bot.store.columns import TextWithoutNul, columns_of

metadata = sa.MetaData()
BY_REPOSITORY: list[sa.Table] = []


def _by_repository(name: str, columns: list[sa.Column[Any]], key: str, *indexes: str) -> sa.Table:
    table = sa.Table(
        name,
        metadata,
        sa.Column("repo", sa.BigInteger, nullable=False),
        *columns,
        sa.PrimaryKeyConstraint("repo", *key.split()),
        *(sa.Index("_".join([name, "by", *index.split()]), "repo", *index.split()) for index in indexes),
    )
    BY_REPOSITORY.append(table)
    return table


repos = sa.Table("repos", metadata, *columns_of(Repo), sa.PrimaryKeyConstraint("id"))
repos.c.id.autoincrement = False

issues = _by_repository("issues", columns_of(Issue), "number", "stale", "fingerprint", "own", "update_due", "breakage")
claims = _by_repository(
    "claims", [sa.Column("key", TextWithoutNul), sa.Column("issue", sa.BigInteger)], "key issue", "issue"
)
comments = _by_repository("comments", columns_of(Comment), "id", "thread id", "role")
hits = _by_repository("hits", columns_of(Hit), "issue job", "state issue")
corrections = _by_repository("corrections", columns_of(Correction), "fingerprint issue")
watches = _by_repository("watches", columns_of(Watch), "issue id")
pulls = _by_repository("pulls", columns_of(Pull), "number", "head_sha", "stale", "is_open")
reruns = _by_repository("reruns", columns_of(Rerun), "sha request target", "state")
commits = _by_repository("commits", columns_of(Commit), "sha")
runs = _by_repository("runs", columns_of(Run), "id", "sha")
unread_results = _by_repository("unread_results", columns_of(UnreadResult), "id", "sha")
jobs = _by_repository(
    "jobs",
    columns_of(Job),
    "key",
    *("sha series", "pull pull_head", "identity trusted finished_at", "stale", "finished_at"),
)
_UNREAD = sa.text("problem IS NOT NULL")
sa.Index("jobs_with_problem", jobs.c.repo, jobs.c.finished_at, sqlite_where=_UNREAD, postgresql_where=_UNREAD)
rosters = _by_repository("rosters", columns_of(StoredRoster), "digest")
run_counts = _by_repository("run_counts", columns_of(RunCount), "identity day roster ran_all_tests failed_step")
occurrences = _by_repository("occurrences", columns_of(Occurrence), "job id", "fingerprint at", "at")
# This index holds all that the dashboard counts, which spares it the rows with their excerpts. Every row meets its
# condition. That keeps it for the queries that name the condition, or SQLite would walk all of it for many a join.
TO_COUNT = sa.text("job <> ''")
sa.Index(
    "occurrences_to_count",
    *occurrences.c["repo", "fingerprint", "at", "job", "status", "pull", "issue", "verdict", "corrected"],
    sqlite_where=TO_COUNT,
    postgresql_where=TO_COUNT,
)
failed_tests = _by_repository("failed_tests", columns_of(FailedTest), "fingerprint", "stale", "behind", "last_seen")
statuses = _by_repository(
    "statuses",
    columns_of(Status),
    "id",
    *("fingerprint", "unscoped_fingerprint", "issue", "is_failing", "follows_passes", "listed last_seen"),
)
commands = _by_repository("commands", columns_of(CommandRecord), "key", "user at", "thread")
activity = _by_repository("activity", columns_of(Activity), "id", "at")

installations = sa.Table(
    "installations",
    metadata,
    sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("suspended", sa.Boolean, nullable=False, default=False),
    sa.Column("paused_until", sa.Double, nullable=False, default=0.0),
)

writes = sa.Table(
    "writes",
    metadata,
    sa.Column("installation", sa.BigInteger, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Index("writes_by_installation", "installation", "at"),
)

moments = sa.Table(
    "moments",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("at", sa.Double, nullable=False),
)

stuck = sa.Table(
    "stuck",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("installation", sa.BigInteger, nullable=False),
    sa.Column("repo", sa.BigInteger, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("task", sa.Text, nullable=False),
    sa.Column("error", TextWithoutNul, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
)

# The queue on SQLite. On PostgreSQL it stays empty, and Procrastinate has tables of its own.
inbox = sa.Table(
    "inbox",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("lane", sa.Text, nullable=False),
    sa.Column("key", sa.Text),
    sa.Column("priority", sa.Integer, nullable=False),
    sa.Column("chore", sa.Boolean, nullable=False),
    sa.Column("due_at", sa.Double, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("task", sa.LargeBinary, nullable=False),
    sa.Index("inbox_by_lane", "lane", "priority", "id"),
    sa.Index("inbox_by_key", "key", unique=True, sqlite_where=sa.text("key IS NOT NULL")),
)
