"""States and statistics for each test, the order of commits, run counts, and literal names."""

import hashlib
import re
from typing import Any

import msgspec
import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

INT, REAL, FLAG, TEXT = sa.BigInteger, sa.Double, sa.Boolean, sa.Text

RENAMED = {
    "repos": {"recalled": "commands_restored", "pretended": "had_dry_run"},
    "issues": {"acknowledged": "has_thumbs_up", "subject": "fingerprint", "record_due": "update_due"},
    "comments": {"acknowledged": "has_thumbs_up"},
    "jobs": {"slot": "identity"},
    "occurrences": {"subject": "fingerprint"},
    "hits": {"slot": "job_identity", "subjects": "fingerprints", "reopened": "reopens"},
    "corrections": {"subject": "fingerprint"},
}
# Each column with its type, and the SQL for its value in the rows that exist. None makes it nullable.
ADDED: dict[str, dict[str, tuple[Any, str | None]]] = {
    "repos": {"polled_at": (REAL, "0"), "runs_counted": (INT, "0"), "learned": (FLAG, "true")},
    "issues": {
        **dict.fromkeys(("closed_by", "topic", "breakage", "closed_for"), (TEXT, None)),
        **dict.fromkeys(("needs_inspection", "text_dropped"), (FLAG, "false")),
    },
    "hits": {"flaky": (FLAG, "false"), "broken": (FLAG, "false")},
    "occurrences": {"pull": (INT, None)},
    "pulls": {
        **dict.fromkeys(("files", "commits", "awaited"), (TEXT, None)),
        "compared_sha": (TEXT, "''"),
        "based_at": (REAL, None),
    },
    "runs": {"path": (TEXT, "''"), "started_at": (REAL, "0"), "attempt": (INT, "1"), "delivered": (FLAG, "false")},
    "jobs": {
        **dict.fromkeys(("started_at", "seconds", "position", "recorded_at"), (REAL, "0")),
        **dict.fromkeys(("is_report", "docs_only", "ran_all_tests", "silent"), (FLAG, "false")),
        **dict.fromkeys(("needs", "marked"), (TEXT, "'[]'")),
        **dict.fromkeys(("reverts", "unexplained"), (TEXT, None)),
    },
}
# A name that ends in "?" is nullable. Each table also has the column `repo`, which leads its key and its indexes.
TABLES: dict[str, tuple[str, dict[Any, str]]] = {
    "commits": ("sha", {TEXT: "sha reverts?", REAL: "committed_at position"}),
    "unread_results": ("id", {INT: "id", TEXT: "sha", REAL: "at"}),
    "run_counts": ("identity day", {TEXT: "identity name", INT: "day attempts failed runs trusted_runs"}),
    "flakes": (
        "fingerprint",
        {
            TEXT: "fingerprint unscoped_fingerprint failure? cause? state assessments statistics jobs owners? "
            "refused_sha?",
            FLAG: "quotable listed is_failing looks_fixed",
            INT: "issue? due_at_runs? last_sequence stale",
            REAL: "state_since came_back_at? first_seen last_seen refused_at",
        },
    ),
}
OLD_INDEXES = "issues_by_subject issues_by_record_due jobs_by_slot_finished_at occurrences_by_subject_at"
NEW_INDEXES = {
    "issues": ["fingerprint", "update_due", "breakage"],
    "comments": ["role"],
    "jobs": ["identity trusted position"],
    "occurrences": ["fingerprint at"],
    "commands": ["user at", "thread"],
    "unread_results": ["sha"],
    "flakes": ["stale", "issue", "is_failing", "due_at_runs", "last_seen", "unscoped_fingerprint"],
}
# Each with its table, its columns after `repo`, and the condition that makes it partial.
NAMED_INDEXES = {
    "jobs_by_identity_finished_at": ("jobs", "identity finished_at sequence ran_all_tests trusted pull", None),
    "jobs_with_problem": ("jobs", "finished_at", "problem IS NOT NULL"),
    "occurrences_to_count": ("occurrences", "fingerprint at job pull issue verdict corrected", "job <> ''"),
}
FILLED = [
    "UPDATE runs SET started_at = seen_at, delivered = done",
    """UPDATE jobs SET started_at = finished_at, recorded_at = finished_at, ran_all_tests = passed,
        position = coalesce(committed_at, finished_at)""",
    """UPDATE jobs SET docs_only = true WHERE pull IS NOT NULL AND EXISTS (SELECT 1 FROM pulls
        WHERE pulls.repo = jobs.repo AND number = jobs.pull AND listed_sha = jobs.sha AND pulls.docs_only)""",
    "UPDATE occurrences SET pull = (SELECT pull FROM jobs WHERE jobs.repo = occurrences.repo AND jobs.key = job)",
    "UPDATE pulls SET listed_sha = ''",
    """UPDATE pulls SET awaited = '[]' WHERE is_open AND EXISTS (SELECT 1 FROM comments
        WHERE comments.repo = pulls.repo AND thread = number AND role = 'pull')""",
    "UPDATE hits SET broken = streak >= 2",
    "UPDATE hits SET state = 'dry run' WHERE state = 'pretended'",
    "UPDATE issues SET topic = 'flaky' WHERE fingerprint IS NOT NULL",
    """UPDATE issues SET update_due = true WHERE EXISTS (SELECT 1 FROM hits
        WHERE hits.repo = issues.repo AND issue = number AND state = 'due')""",
    """UPDATE issues SET needs_inspection = true WHERE state_reason IN ('not_planned', 'duplicate')
        OR EXISTS (SELECT 1 FROM comments
            WHERE comments.repo = issues.repo AND thread = number AND role IS NULL AND NOT trusted)""",
    """INSERT INTO run_counts (repo, identity, day, name, attempts, failed, runs, trusted_runs)
        SELECT repo, identity, floor(finished_at / 86400), min(name), count(*), count(*) FILTER (WHERE NOT passed),
            count(*) FILTER (WHERE passed AND (trusted OR pull IS NOT NULL)), count(*) FILTER (WHERE passed AND trusted)
        FROM jobs GROUP BY repo, identity, floor(finished_at / 86400)""",
]
# The server assesses each of these when it starts.
NEW_FLAKES = """
INSERT INTO flakes (repo, fingerprint, unscoped_fingerprint, failure, cause, issue, first_seen, last_seen, listed,
    state, assessments, statistics, jobs, quotable, is_failing, looks_fixed, stale, state_since, refused_at,
    last_sequence)
SELECT repo, fingerprint, fingerprint, max(failure), max(cause), max(issue), min(at), max(at), max(issue) IS NOT NULL,
    'unproven', '[]', '{}', '[]', false, false, false, 1, 0, 0, 0
FROM occurrences GROUP BY repo, fingerprint
"""


def upgrade() -> None:
    for index in (*OLD_INDEXES.split(), "obeyed_by_user_at", "obeyed_by_thread"):
        op.drop_index(index)
    op.rename_table("obeyed", "commands")
    for table, names in RENAMED.items():
        for old, new in names.items():
            op.alter_column(table, old, new_column_name=new)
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
    for name, (table, index, condition) in NAMED_INDEXES.items():
        where = sa.text(condition) if condition else None
        op.create_index(name, table, ["repo", *index.split()], sqlite_where=where, postgresql_where=where)
    for statement in FILLED:
        op.execute(statement)
    op.drop_column("pulls", "docs_only")
    op.drop_column("hits", "streak")
    connection = op.get_bind()
    _add_scopes(connection, "issues", "number")
    unscoped = _add_scopes(connection, "occurrences", "job", "id")
    op.execute(NEW_FLAKES)
    for new_fingerprint, old_fingerprint in unscoped.items():
        statement = "UPDATE flakes SET unscoped_fingerprint = :old WHERE fingerprint = :new"
        connection.execute(sa.text(statement), {"old": old_fingerprint, "new": new_fingerprint})


def _add_scopes(connection: sa.Connection, table: str, *key: str) -> dict[str, str]:
    """Give each stored test the identity that this schema knows it by. Returns the old fingerprint for each new one."""
    which = " AND ".join(f"{column} = :{column}" for column in ("repo", *key))
    update = sa.text(f"UPDATE {table} SET failure = :failure, fingerprint = :fingerprint WHERE {which}")
    query = sa.text(f"SELECT repo, {', '.join(key)}, fingerprint, failure FROM {table} WHERE failure IS NOT NULL")
    changes, unscoped = [], {}
    for row in connection.execute(query).mappings():
        old = {"scope": ""} | msgspec.json.decode(row["failure"])
        if (failure := _with_scope(old)) != old:
            fingerprint = _fingerprint_of(failure)
            unscoped[fingerprint] = row["fingerprint"]
            changes.append({**row, "failure": msgspec.json.encode(failure).decode(), "fingerprint": fingerprint})
    if changes:
        connection.execute(update, changes)
    return unscoped


# The rules for a test's identity as they stood at this revision. They are copies, so that its effect never changes.

HOLDS_TITLES = r"(?i)^(?>.*?(?:test|spec|e2e|\.cy\b)).*\.(?:[cm]?[jt]sx?|coffee|vue)$|_spec\.rb$|\.(?:bats|t)$"
CARGO_TARGET = r"(?:-p (?P<package>[\w-]+)\S* )?--(?P<kind>lib|test|bin|bench|example)(?: (?P<name>\w\S*))?"
GINKGO_NODE = r"\[(?:It|(?:Just|Synchronized|Report)?(?:Before|After)(?:Each|All|Suite)|DeferCleanup[^\]]*)\]"
GINKGO_LABELS = r"(?<=[^\s\]]) \[[^\[\]]*\]$|(?<=\]) \[[^\[\]]*, [^\[\]]*\]$"


def _fingerprint_of(failure: dict[str, Any]) -> str:
    test = f"{failure['scope']} › {failure['family']}" if failure["scope"] else failure["family"]
    return hashlib.sha256(f"test {test}".encode(errors="replace")).hexdigest()[:20]


def _with_scope(failure: dict[str, Any]) -> dict[str, Any]:
    runner, family, file = failure["runner"], failure["family"], failure.get("file") or ""
    if runner == "ginkgo":
        words = re.sub(GINKGO_LABELS, "", re.sub(GINKGO_NODE, "", failure["test"]).strip()).split()
        return failure | {"family": " ".join(words) or failure["test"]}
    if failure["scope"] or runner == "karma":
        return failure
    if runner == "cargo":
        return failure | {"scope": _cargo_scope(failure.get("rerun") or "", family, file).replace("-", "_")}
    if not file or file.rpartition("/")[2] in family or ("/" in family and family in file):
        return failure
    lacks_module = re.search(r"\.(?:py|cs|fs|vb)$", file) and re.match(r"(?:__main__\.)?(?:[A-Z]\w*\.)?\w+$", family)
    return failure | {"scope": file} if lacks_module or re.search(HOLDS_TITLES, file) else failure


def _cargo_scope(command: str, family: str, file: str) -> str:
    if target := re.search(CARGO_TARGET, command):
        if target["kind"] not in ("lib", "test"):
            return f"{target['kind']}/{target['name'] or ''}"
        if scope := "::".join(filter(None, (target["package"], target["name"]))):
            return scope
    crate = None if " - " in family else re.search(r"([\w-]+)/src/(?!main\.rs|bin/)", file)
    return crate[1] if crate else ""
