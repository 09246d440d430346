"""A status for each test and kind of error, the sets of passed tests, and the first release's tasks in today's form."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

INT, REAL, FLAG, TEXT, BYTES = sa.BigInteger, sa.Double, sa.Boolean, sa.Text, sa.LargeBinary

# Each column with its type, and the SQL for its value in the rows that exist. None makes it nullable.
ADDED: dict[str, dict[str, tuple[Any, str | None]]] = {
    "repos": {"next_batch_at": (REAL, "0")},
    "pulls": {"advice": (TEXT, "''"), "told_at": (REAL, "0")},
    "issues": {"siblings": (TEXT, "'[]'")},
    "hits": {"message": (TEXT, None), "place": (TEXT, None), "follows_fix": (FLAG, "false")},
    "occurrences": {"status": (TEXT, "''")},
    "jobs": {
        "roster": (TEXT, "''"),
        "left_out_tests": (FLAG, "false"),
        "queued_behind": (TEXT, None),
        "merged_with": (TEXT, None),
    },
}
# The key and the columns of each. A name that ends in "?" is nullable. The column `repo` leads each key and index.
TABLES: dict[str, tuple[str, dict[Any, str]]] = {
    "rosters": ("digest", {TEXT: "digest", BYTES: "content", REAL: "last_seen"}),
    "run_counts": (
        "identity day roster ran_all_tests failed_step",
        {TEXT: "identity roster name", FLAG: "ran_all_tests", INT: "day failed_step attempts failed runs trusted_runs"},
    ),
    "failed_tests": (
        "fingerprint",
        {
            TEXT: "fingerprint unscoped_fingerprint failure? cause? owners? refused_sha?",
            FLAG: "quotable",
            INT: "stale behind",
            REAL: "last_seen refused_at",
        },
    ),
    "statuses": (
        "id",
        {
            TEXT: "id fingerprint unscoped_fingerprint kind state evidence episodes outages failure? cause? "
            "issue_facts statistics jobs runs_in owners",
            FLAG: "is_refuted is_failing quotable listed follows_passes looks_fixed",
            INT: "failures runs issue?",
            REAL: "first_seen last_seen quiet_since? came_back_at?",
        },
    ),
}
OLD_INDEXES = ("jobs_by_identity_trusted_position", "jobs_by_identity_finished_at", "occurrences_to_count")
NEW_INDEXES = {
    "jobs": ["identity trusted finished_at"],
    "failed_tests": ["stale", "behind", "last_seen"],
    "statuses": ["fingerprint", "unscoped_fingerprint", "issue", "is_failing", "follows_passes", "listed last_seen"],
}
# The old counts knew only whether an attempt ran all tests. The server works out every status when it starts.
FILLED = [
    """INSERT INTO run_counts (repo, identity, day, roster, ran_all_tests, failed_step, name, attempts, failed, runs,
        trusted_runs)
    SELECT repo, identity, day, '', true, 0, name, attempts, failed, runs, trusted_runs FROM old_run_counts""",
    """INSERT INTO failed_tests (repo, fingerprint, unscoped_fingerprint, failure, cause, quotable, last_seen, owners,
        refused_sha, refused_at, stale, behind)
    SELECT repo, fingerprint, unscoped_fingerprint, failure, cause, quotable, last_seen, owners, refused_sha,
        refused_at, 1, 0 FROM flakes""",
]


def upgrade() -> None:
    for index in OLD_INDEXES:
        op.drop_index(index)
    op.execute("CREATE TABLE old_run_counts AS SELECT * FROM run_counts")
    op.drop_table("run_counts")
    op.drop_column("repos", "runs_counted")
    for table, columns in ADDED.items():
        for name, (kind, value) in columns.items():
            op.add_column(table, sa.Column(name, kind, nullable=value is None, server_default=value and sa.text(value)))
    for table, (key, by_type) in TABLES.items():
        fields = [(name, kind) for kind, listed in by_type.items() for name in listed.split()]
        op.create_table(
            table,
            sa.Column("repo", INT, nullable=False),
            *(sa.Column(name.rstrip("?"), kind, nullable=name.endswith("?")) for name, kind in fields),
            sa.PrimaryKeyConstraint("repo", *key.split()),
        )
    for table, indexes in NEW_INDEXES.items():
        for index in indexes:
            op.create_index("_".join([table, "by", *index.split()]), table, ["repo", *index.split()])
    counted = ["repo", "fingerprint", "at", "job", "status", "pull", "issue", "verdict", "corrected"]
    every_row = sa.text("job <> ''")
    op.create_index("occurrences_to_count", "occurrences", counted, sqlite_where=every_row, postgresql_where=every_row)
    for statement in FILLED:
        op.execute(statement)
    op.drop_table("old_run_counts")
    op.drop_table("flakes")
    _convert_tasks(op.get_bind())


def _convert_tasks(connection: sa.Connection) -> None:
    """Rewrite the first release's tasks, wherever they wait: in SQLite's queue, in PostgreSQL's, or put aside."""
    for id, stored in connection.execute(sa.text("SELECT id, task FROM inbox")).all():
        if task := _converted(json.loads(bytes(stored))):
            connection.execute(
                sa.text("UPDATE inbox SET task = :task WHERE id = :id"), {"task": task.encode(), "id": id}
            )
    for id, stored in connection.execute(sa.text("SELECT id, task FROM stuck")).all():
        if task := _converted(json.loads(stored)):
            connection.execute(sa.text("UPDATE stuck SET task = :task WHERE id = :id"), {"task": task, "id": id})
    if sa.inspect(connection).has_table("procrastinate_jobs"):
        update = sa.text("UPDATE procrastinate_jobs SET args = CAST(:task AS jsonb) WHERE id = :id")
        for id, arguments in connection.execute(sa.text("SELECT id, args FROM procrastinate_jobs")).all():
            if task := _converted(arguments):
                connection.execute(update, {"task": task, "id": id})


def _converted(task: dict[str, Any]) -> str | None:
    """The task as JSON, if it holds a bare number or a bare result, or is of the kind that reviewed issues."""
    kind, payload = task["kind"], json.loads(task.get("payload") or "{}")
    if kind == "review":
        return json.dumps(task | {"kind": "reconcile", "payload": ""})
    if isinstance(payload, int):
        return json.dumps(task | {"payload": json.dumps({"number": payload})})
    if kind == "result" and "result" not in payload:
        return json.dumps(task | {"payload": json.dumps({"result": payload})})
    return None
