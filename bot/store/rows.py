"""One repository's rows in one table, read and written as dataclasses."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property
from typing import Any, ClassVar, Generic, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

T = TypeVar("T")
Condition = sa.ColumnElement[bool]


def insert_into(connection: sa.Connection, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that can say what happens on a conflict."""
    return insert_for(connection.dialect.name, table)


def upsert(connection: sa.Connection, table: sa.Table, values: dict[str, Any]) -> None:
    connection.execute(_upsert(connection.dialect.name, table, tuple(values)), values)


# Building a statement takes longer than running it, so the frequent ones are built once.


@cache
def insert_for(dialect: str, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    return (sqlite if dialect == "sqlite" else postgresql).insert(table)  # type: ignore[no-any-return]


@cache
def _upsert(dialect: str, table: sa.Table, names: tuple[str, ...]) -> sa.Insert:
    statement = insert_for(dialect, table)
    excluded = statement.excluded
    changes = {name: excluded[name] for name in names}
    return statement.on_conflict_do_update(index_elements=table.primary_key, set_=changes)


@cache
def by_key(table: sa.Table) -> sa.Select[Any]:
    """A query for one row. Its parameters are named like the columns of the table's key."""
    return sa.select(table).where(*(column == sa.bindparam(column.name) for column in table.primary_key))


@cache
def _update_by_key(table: sa.Table) -> sa.Update:
    return table.update().where(*(column == sa.bindparam(f"key_{column.name}") for column in table.primary_key))


def update_rows(
    connection: sa.Connection, table: sa.Table, changes: Sequence[tuple[Sequence[object], dict[str, Any]]]
) -> None:
    """For each pair of a whole key and new values, change that row. All pairs name the same columns."""
    names = [f"key_{column.name}" for column in table.primary_key]
    if changes:
        keyed = [values | dict(zip(names, key, strict=True)) for key, values in changes]
        connection.execute(_update_by_key(table), keyed)


@cache
def _marking(table: sa.Table) -> sa.Update:
    key = list(table.primary_key)[1]
    among = table.c.repo == sa.bindparam("of_repo"), key.in_(sa.bindparam("keys", expanding=True))
    return table.update().where(*among).values(stale=table.c.stale + 1)


@cache
def _unmarking(table: sa.Table) -> sa.Update:
    return _update_by_key(table).where(table.c.stale == sa.bindparam("seen")).values(stale=0)


@cache
def _dirty(table: sa.Table) -> sa.Select[Any]:
    return sa.select(table).where(table.c.repo == sa.bindparam("repo"), table.c.stale > 0).limit(sa.bindparam("limit"))


@cache
def _having(table: sa.Table, names: tuple[str, ...]) -> sa.Select[Any]:
    among = (table.c[name].in_(sa.bindparam(name, expanding=True)) for name in names)
    return sa.select(table).where(table.c.repo == sa.bindparam("repo"), *among)


@cache
def _field_names(table: sa.Table) -> list[str]:
    return table.c.keys()[1:]


class Rows(Generic[T]):
    table: ClassVar[sa.Table]
    row_type: type[T]

    def __init__(self, connection: sa.Connection, repo: int) -> None:
        self.connection = connection
        self.repo = repo

    @cached_property
    def mine(self) -> Condition:
        return self.table.c.repo == self.repo

    def get(self, *key: object) -> T | None:
        values = dict(zip(self.table.primary_key.columns.keys(), (self.repo, *key), strict=True))
        return next(iter(self._rows(self.connection.execute(by_key(self.table), values))), None)

    def all(self) -> list[T]:
        return self._rows(self.connection.execute(_having(self.table, ()), {"repo": self.repo}))

    def having(self, **among: Collection[object]) -> list[T]:
        """The rows in which each of these columns has one of these values."""
        if not all(among.values()):
            return []
        values = {"repo": self.repo} | {name: list(wanted) for name, wanted in among.items()}
        return self._rows(self.connection.execute(_having(self.table, tuple(among)), values))

    def put_all(self, rows: Iterable[T]) -> None:
        if values := [self._values(row) for row in rows]:
            self.connection.execute(_upsert(self.connection.dialect.name, self.table, tuple(values[0])), values)

    def change_each(self, changes: Sequence[tuple[Sequence[object], dict[str, Any]]]) -> None:
        """For each pair of a key and new values, change that row. All pairs name the same columns."""
        update_rows(self.connection, self.table, [((self.repo, *key), values) for key, values in changes])

    def put(self, row: T) -> None:
        upsert(self.connection, self.table, self._values(row))

    def add(self, rows: Iterable[T]) -> None:
        """Insert the rows that are not there yet."""
        if values := [self._values(row) for row in rows]:
            self.connection.execute(insert_into(self.connection, self.table).on_conflict_do_nothing(), values)

    def change(self, *key: object, **values: Any) -> None:
        self.change_each([(key, values)])

    def remove(self, *key: object) -> None:
        """Delete the row with this key, or the rows whose keys start with it."""
        self.delete(*self._is(key))

    def select(self, *where: Condition, order: Sequence[Any] = (), limit: int | None = None) -> list[T]:
        query = sa.select(self.table).where(self.mine, *where).order_by(*order).limit(limit)
        return self._rows(self.connection.execute(query))

    def count(self, *where: Condition) -> int:
        return self.connection.execute(sa.select(sa.func.count()).where(self.mine, *where)).scalar_one()

    def exists(self, *where: Condition) -> bool:
        return self.connection.scalar(sa.select(self.table.c.repo).where(self.mine, *where).limit(1)) is not None

    def update(self, *where: Condition, **values: Any) -> None:
        self.connection.execute(self.table.update().where(self.mine, *where).values(values))

    def delete(self, *where: Condition) -> None:
        self.connection.execute(self.table.delete().where(self.mine, *where))

    def _is(self, key: Sequence[object]) -> list[Condition]:
        return [column == value for column, value in zip(list(self.table.primary_key)[1:], key, strict=False)]

    def _values(self, row: T) -> dict[str, Any]:
        return {"repo": self.repo, **{name: getattr(row, name) for name in _field_names(self.table)}}

    def _rows(self, result: sa.CursorResult[Any]) -> list[T]:
        names = _field_names(self.table)
        return [self.row_type(**dict(zip(names, row[1:], strict=True))) for row in result.all()]


class StaleRows(Rows[T]):
    """Rows that are marked when something about them changes, and unmarked once that has been acted on."""

    def mark(self, *keys: object) -> None:
        if keys:
            self.connection.execute(_marking(self.table), {"of_repo": self.repo, "keys": list(keys)})

    def mark_where(self, *where: Condition) -> None:
        self.update(*where, stale=self.table.c.stale + 1)

    def unmark(self, *rows: T) -> None:
        """Clear the marks, except on rows that were marked again after they were read."""
        key = list(self.table.primary_key)[1].name
        seen = [{"key_repo": self.repo, f"key_{key}": getattr(row, key), "seen": row.stale} for row in rows]  # type: ignore[attr-defined]
        if seen:
            self.connection.execute(_unmarking(self.table), seen)

    def any_dirty(self) -> bool:
        return bool(self.dirty(1))

    def count_dirty(self) -> int:
        return self.count(self.table.c.stale > 0)

    def dirty(self, limit: int = 2**31 - 1) -> list[T]:
        return self._rows(self.connection.execute(_dirty(self.table), {"repo": self.repo, "limit": limit}))
