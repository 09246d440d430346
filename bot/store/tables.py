"""The schema. A change here, or to a dataclass in `bot.facts`, needs a migration; a test compares the two."""

from typing import Any

import sqlalchemy as sa

from bot import facts
from bot.store.columns import Prose, columns_of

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


repos = sa.Table("repos", metadata, *columns_of(facts.Repo), sa.PrimaryKeyConstraint("id"))
repos.c.id.autoincrement = False

issues = _by_repository("issues", columns_of(facts.Issue), "number", "stale", "subject", "own", "record_due")
claims = _by_repository("claims", [sa.Column("key", Prose), sa.Column("issue", sa.BigInteger)], "key issue", "issue")
comments = _by_repository("comments", columns_of(facts.Comment), "id", "thread id")
pulls = _by_repository("pulls", columns_of(facts.Pull), "number", "head_sha", "stale", "is_open")
runs = _by_repository("runs", columns_of(facts.Run), "id", "sha")
jobs = _by_repository(
    "jobs", columns_of(facts.Job), "key", "sha series", "pull pull_head", "slot finished_at", "stale", "finished_at"
)
occurrences = _by_repository("occurrences", columns_of(facts.Occurrence), "job id", "subject at", "at")
hits = _by_repository("hits", columns_of(facts.Hit), "issue job", "state issue")
corrections = _by_repository("corrections", columns_of(facts.Correction), "subject issue")
watches = _by_repository("watches", columns_of(facts.Watch), "issue id")
reruns = _by_repository("reruns", columns_of(facts.Rerun), "sha request target", "state")
obeyed = _by_repository("obeyed", columns_of(facts.Obeyed), "key", "user at", "thread")
activity = _by_repository("activity", columns_of(facts.Activity), "id", "at")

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
    sa.Column("error", Prose, nullable=False),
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
