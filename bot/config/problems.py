"""Says what is wrong with a configuration file, in the terms of the person who wrote it."""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from bot.config.positions import KeyPath, Positions
from bot.config.schema import Config, OperatorConfig, Table

_COMPLAINTS = {
    "bool_type": "must be true or false, without quotes",
    "int_type": "must be a whole number, without quotes",
    "string_type": "must be text in quotes",
    "string_too_long": "must be at most {max_length} characters long",
    "greater_than_equal": "must be at least {ge}",
    "less_than_equal": "must be at most {le}",
    "missing": "is missing",
    "value_error": "{error}",
}
_SYNTAX_HINTS = {
    r"^\s*```": "Remove the Markdown fence around the text.",
    r"[“”‘’„]": 'Use straight quotes (") in place of curly ones.',
    r"[\xa0\u200b\u202f\u3000]": "The line holds an invisible or non-breaking space; type it again.",
    r"^\s*[\w.-]+\s*:": "This is TOML: write key = value, under a [table] heading.",
    r"=\s*(?!true|false)(?i:true|false|yes|no|on|off)\s*(?:#|$)": "Write true or false, in lower case.",
    r"=\s*\[?\s*(?!true|false)[A-Za-z*@]": "Text needs quotes around it.",
}


@dataclass(frozen=True)
class Problem:
    line: int | None
    message: str  # plain text, which may quote the file

    def __str__(self) -> str:
        return f"line {self.line}: {self.message}" if self.line else self.message


def syntax_problem(error: tomllib.TOMLDecodeError, text: str) -> Problem:
    reason, _, place = str(error).rpartition(" (at ")
    lines = text.rstrip("\n").split("\n")
    number = re.match(r"line (\d+)", place)
    line = min(int(number[1]), len(lines)) if number else len(lines)
    hint = next((hint for sign, hint in _SYNTAX_HINTS.items() if re.search(sign, lines[line - 1][:200])), "")
    if reason.startswith(("Cannot overwrite", "Cannot declare")):
        hint = "Each key and each [table] may stand only once."
    return Problem(line, f"This is not valid TOML: {reason[:200]}. {hint}".strip())


def schema_problems(error: ValidationError, text: str, root: type[Config]) -> tuple[Problem, ...]:
    positions = Positions(text)
    problems = (Problem(positions.line_of(details["loc"]), _describe(details, root)) for details in error.errors())
    return tuple(sorted(dict.fromkeys(problems), key=lambda problem: problem.line or 0))


def table_under(parent: type[Table], key: str) -> type[Table] | None:
    """The table that this key holds, alone or in a list."""
    annotation = parent.model_fields[key].annotation
    kinds = (annotation, *get_args(annotation))
    return next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Table)), None)


def _describe(details: ErrorDetails, root: type[Config]) -> str:
    path = tuple(part for part in details["loc"] if isinstance(part, str))
    name, kind, context = _dotted(path), details["type"], details.get("ctx", {})
    if kind == "extra_forbidden":
        return _unknown_key(path, root)
    if kind == "literal_error":
        choices = context["expected"].replace("'", '"')
        nearest = _nearest(str(details["input"]), re.findall(r'"(\w+)"', choices))
        guess = f' Did you mean "{nearest}"?' if nearest else ""
        return f"{name} must be {choices}.{guess}"
    if kind in ("tuple_type", "model_type"):
        return f"{name} must be {_form_of(path, root)}."
    complaint = _COMPLAINTS[kind].format(**context) if kind in _COMPLAINTS else f"is not valid: {details['msg']}"
    is_item = isinstance(details["loc"][-1], int) and not isinstance(details["input"], dict)
    return f"Each item of {name} {complaint}." if is_item else f"{name} {complaint}."


def _form_of(path: tuple[str, ...], root: type[Config]) -> str:
    parent = dict(_tables(root))[path[:-1]]
    if not table_under(parent, path[-1]):
        return 'text in quotes, or a list such as ["a", "b"]'
    if get_args(parent.model_fields[path[-1]].annotation):
        return f"a list of tables, each headed [[{_dotted(path)}]]"
    return f"a table, headed [{_dotted(path)}]"


def _unknown_key(path: tuple[str, ...], root: type[Config]) -> str:
    where, key = path[:-1], path[-1]
    if not where and key in OperatorConfig.model_fields:
        return f"{key} can be set only in the operator's config.toml, not in a repository."
    tables = dict(_tables(root))
    opening, siblings = f"Unknown key {_dotted(path)}.", tables[where].model_fields
    home = next((place for place, table in tables.items() if key in table.model_fields), None)
    nearest = _nearest(key, siblings, cutoff=0.6 if home is None else 0.8)
    if nearest:
        return f"{opening} Did you mean {_dotted((*where, nearest))}?"
    if home:
        return f"{opening} Did you mean {_dotted((*home, key))}?"
    if home is not None:
        return f"{opening} {key} belongs at the top of the file, above the first [table]."
    return f"{opening} The keys here are {', '.join(siblings)}."


def _tables(table: type[Table], path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], type[Table]]]:
    yield path, table
    for key in table.model_fields:
        if inner := table_under(table, key):
            yield from _tables(inner, (*path, key))


def _nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    return next(iter(get_close_matches(word[:100].lower(), list(choices), n=1, cutoff=cutoff)), None)


def _dotted(path: KeyPath) -> str:
    """The key as TOML spells it, on one line whatever it holds."""
    parts = (str(part)[:100] for part in path)
    return ".".join(part if re.fullmatch(r"[\w-]+", part) else json.dumps(part) for part in parts)
