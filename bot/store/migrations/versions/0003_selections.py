"""A stored failure's command becomes a selection: its arguments, environment and folder, in place of a shell line."""

import re
import shlex
from typing import Any

import msgspec
import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

KEYS = {"issues": ("number",), "occurrences": ("job", "id"), "flakes": ("fingerprint",)}


def upgrade() -> None:
    connection = op.get_bind()
    for table, key in KEYS.items():
        which = " AND ".join(f"{column} = :{column}" for column in ("repo", *key))
        update = sa.text(f"UPDATE {table} SET failure = :failure WHERE {which}")
        query = sa.text(f"SELECT repo, {', '.join(key)}, failure FROM {table} WHERE failure IS NOT NULL")
        rows = connection.execute(query).mappings()
        if changes := [{**row, "failure": _with_selection(row["failure"])} for row in rows]:
            connection.execute(update, changes)


def _with_selection(stored: str) -> str:
    failure = msgspec.json.decode(stored)
    line = failure.pop("rerun", None)
    return msgspec.json.encode(failure | {"selection": _selection_of(line) if line else None}).decode()


def _selection_of(line: str) -> dict[str, Any]:
    """The parts of a line that `shlex.join` wrote, such as `cd api && TEST_SEED=7 pytest 'test_a.py::test_b[c d]'`."""
    words, folder, environment = shlex.split(line), "", []
    while words[:1] == ["cd"] and words[2:3] == ["&&"]:
        folder, words = f"{folder}/{words[1]}" if folder else words[1], words[3:]
    while len(words) > 1 and re.match(r"[A-Z_]+=", words[0]):
        environment.append(words.pop(0).split("=", 1))
    return {"arguments": words, "environment": environment, "folder": folder}
