"""Finds the keys of a broken configuration file that are valid on their own."""

import tomllib
from typing import Any

from pydantic import ValidationError

from bot.config.problems import syntax_problem
from bot.config.schema import Config

_MAX_BROKEN_LINES = 10


def valid_keys_in(text: str) -> dict[str, Any]:
    """The file's values, ready for JSON, without each line that is no TOML and each key or item that is wrong."""
    valid: dict[str, Any] = {}
    for name, content in _without_broken_lines(text).items():
        if not isinstance(content, dict):
            valid |= _validated({name: content})
            continue
        for key, value in content.items():
            if isinstance(value, list) and value:
                value = [item for item in value if _validated({name: {key: [item]}})] or None
            if table := _validated({name: {key: value}}):
                valid[name] = valid.get(name, {}) | table[name]
    return valid


def _validated(values: dict[str, Any]) -> dict[str, Any]:
    try:
        return Config.model_validate(values).model_dump(mode="json", exclude_unset=True)
    except ValidationError:
        return {}


def _without_broken_lines(text: str) -> dict[str, Any]:
    lines = text.split("\n")
    for _ in range(_MAX_BROKEN_LINES + 1):
        rest = "\n".join(lines)
        try:
            return tomllib.loads(rest)
        except tomllib.TOMLDecodeError as error:
            lines[(syntax_problem(error, rest).line or 1) - 1] = ""
    return {}
