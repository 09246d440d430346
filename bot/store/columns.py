"""A table's columns, derived from the dataclass whose instances are its rows."""

import dataclasses
import types
import typing
from typing import Any

import msgspec
import sqlalchemy as sa


class TextWithoutNul(sa.TypeDecorator[str]):
    """Text without NUL, which people can paste and PostgreSQL refuses."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd")


class Document(sa.TypeDecorator[Any]):
    """A structured value, stored as JSON text."""

    impl = sa.Text
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape
        self._decoder = msgspec.json.Decoder(shape)

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        return None if value is None else msgspec.json.encode(value).decode()

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else self._decoder.decode(value)


SCALARS: dict[Any, Any] = {
    int: sa.BigInteger,
    float: sa.Double,
    bool: sa.Boolean,
    str: TextWithoutNul,
    bytes: sa.LargeBinary,
}


def columns_of(row_type: Any) -> list[sa.Column[Any]]:
    return [_column(field.name, field.type) for field in dataclasses.fields(row_type)]


def _column(name: str, annotation: Any) -> sa.Column[Any]:
    nullable = typing.get_origin(annotation) in (types.UnionType, typing.Union)
    shape = typing.get_args(annotation)[0] if nullable else annotation
    if typing.get_origin(shape) is typing.Literal:
        shape = str
    return sa.Column(name, SCALARS[shape] if shape in SCALARS else Document(shape), nullable=nullable)
