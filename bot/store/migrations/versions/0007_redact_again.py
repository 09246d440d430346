"""Redact the stored errors and excerpts again. Earlier rules missed secrets, and the dashboard shows these texts."""

from functools import lru_cache
from typing import Any

import msgspec
import sqlalchemy as sa
from alembic import op

from bot.failures import redact

revision = "0007"
down_revision = "0006"

# Each table's key after `repo`, its columns of plain text, and its columns of JSON.
TABLES = {
    "occurrences": ("job id", "", "failure cause"),
    "issues": ("number", "", "failure cause"),
    "failed_tests": ("fingerprint", "", "failure cause"),
    "jobs": ("key", "unexplained", "marked"),
    "hits": ("issue job", "error excerpt", ""),
    "activity": ("id", "why text", ""),
}
JSON_KEYS = ("error", "excerpt", "text")
"""A test's id is left alone, because its issue and its history are stored under it."""

_redacted = lru_cache(maxsize=10_000)(redact)


def upgrade() -> None:
    connection = op.get_bind()
    for name, (key, plain, documents) in TABLES.items():
        keys = ["repo", *key.split()]
        for column in (*plain.split(), *documents.split()):
            table = sa.table(name, *map(sa.column, (*keys, column)))
            clean = _redacted_json if column in documents.split() else _redacted
            rows = connection.execute(table.select().where(table.c[column] != ""))
            changes = [(row, text) for *row, stored in rows if (text := clean(stored)) != stored]
            for row, text in changes:
                which = [table.c[part] == value for part, value in zip(keys, row, strict=True)]
                connection.execute(table.update().where(*which).values({column: text}))
    _redacted.cache_clear()


def _redacted_json(stored: str) -> str:
    document: Any = msgspec.json.decode(stored)
    for entry in document if isinstance(document, list) else [document]:
        entry.update({key: _redacted(entry[key]) for key in JSON_KEYS if entry.get(key)})
    return msgspec.json.encode(document).decode()
