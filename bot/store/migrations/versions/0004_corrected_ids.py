"""Move tests that were stored with a duration or a bundler's prefix in their id to the id that they are read with."""

import json

import msgspec
import sqlalchemy as sa
from alembic import op

from bot.failures import Failure
from bot.failures.stored_ids import with_corrected_id
from bot.model.fingerprints import fingerprint_of

revision = "0004"
down_revision = "0003"

Moves = dict[tuple[int, str], Failure]
"""The corrected failure for a repository and an old fingerprint."""


def upgrade() -> None:
    moves = _correct_failures("occurrences", "job", "id") | _correct_failures("issues", "number")
    for (repo, old), failure in moves.items():
        values = {"repo": repo, "old": old, "new": fingerprint_of(failure), "failure": _encoded(failure)}
        _move_flake(values)
        _move_corrections({**values, "test": failure.test})
    if moves:
        _move_hits(moves)


def _execute(statement: str, values: dict[str, object] | None = None) -> sa.MappingResult:
    return op.get_bind().execute(sa.text(statement), values).mappings()


def _encoded(failure: Failure) -> str:
    return msgspec.json.encode(failure).decode()


def _correct_failures(table: str, *key: str) -> Moves:
    which = " AND ".join(f"{column} = :{column}" for column in ("repo", *key))
    affected = """failure LIKE '%"runner":"tap"%' OR failure LIKE '%webpack:%'"""
    moves = {}
    for row in _execute(f"SELECT repo, {', '.join(key)}, fingerprint, failure FROM {table} WHERE {affected}").all():
        stored = msgspec.json.decode(row["failure"], type=Failure)
        if (failure := with_corrected_id(stored)).id != stored.id:
            moves[row["repo"], row["fingerprint"]] = failure
            values = {**row, "failure": _encoded(failure), "fingerprint": fingerprint_of(failure)}
            _execute(f"UPDATE {table} SET failure = :failure, fingerprint = :fingerprint WHERE {which}", values)
    return moves


def _move_flake(values: dict[str, object]) -> None:
    """Rows that turn out to be one test become one, which is assessed anew. Its old address still leads to it."""
    if _execute("SELECT 1 FROM flakes WHERE repo = :repo AND fingerprint = :new", values).first():
        _execute("DELETE FROM flakes WHERE repo = :repo AND fingerprint = :old", values)
    moved = "UPDATE flakes SET fingerprint = :new, failure = :failure WHERE repo = :repo AND fingerprint = :old"
    _execute(moved, values)
    _execute("UPDATE flakes SET stale = stale + 1 WHERE repo = :repo AND fingerprint = :new", values)


def _move_corrections(values: dict[str, object]) -> None:
    """Of two corrections about the same test and issue, the later one stands."""
    _execute(
        """DELETE FROM corrections WHERE repo = :repo AND fingerprint IN (:old, :new) AND EXISTS (
            SELECT 1 FROM corrections AS later WHERE later.repo = :repo AND later.issue = corrections.issue
            AND later.fingerprint IN (:old, :new)
            AND (later.at, later.fingerprint) > (corrections.at, corrections.fingerprint))""",
        values,
    )
    _execute(
        "UPDATE corrections SET fingerprint = :new, test = :test WHERE repo = :repo AND fingerprint = :old", values
    )


def _move_hits(moves: Moves) -> None:
    update = "UPDATE hits SET fingerprints = :fingerprints WHERE repo = :repo AND issue = :issue AND job = :job"
    for hit in _execute("SELECT repo, issue, job, fingerprints FROM hits").all():
        stored = json.loads(hit["fingerprints"])
        corrected = [fingerprint_of(moves[hit["repo"], old]) if (hit["repo"], old) in moves else old for old in stored]
        if corrected != stored:
            _execute(update, {**hit, "fingerprints": json.dumps(list(dict.fromkeys(corrected)))})
