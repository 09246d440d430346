"""Reads the operator's file and the repositories' files, and lays them over one another."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bot.config.problems import Problem, schema_problems, syntax_problem
from bot.config.schema import Config, OperatorConfig
from bot.config.valid_keys import valid_keys_in
from bot.runtime.text import decode

CONFIG_PATH = ".github/samehere.toml"
SHARED_REPOSITORY = ".github"
"""The owner's repository whose file holds for all of the owner's."""
MAX_BYTES = 128 * 1024
_MAX_DOTS_IN_A_LINE = 250  # tomllib's time and memory grow with the square of a dotted key's length
# dry_run = true, or a near miss such as dry-run = "True"
_DRY_RUN = re.compile(r"""^[ \t]*["']?dry[-_ ]?run\W?[ \t]*[=:][ \t]*\W?(?:t|yes|on|1)""", re.IGNORECASE | re.MULTILINE)


class ConfigError(Exception):
    """The operator's file cannot be used. The message is one line that names the file, the line and the cure."""


@dataclass(frozen=True)
class Layer:
    """One file: the keys that it sets, ready for JSON, and its problems. Of a broken file, the keys that are valid."""

    values: dict[str, Any] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()
    asks_for_dry_run: bool = False
    """Whether the file is broken and holds something like `dry_run = true`. A typo must not start real writes."""


def overrides_while_broken(layer: Layer, last_good: Mapping[str, Any]) -> dict[str, Any]:
    """The values to lay over the last good version of a file that is broken or cannot be read.

    If no good version set anything, the valid keys apply. The broken ones may have switched off issues or excerpts,
    which cannot be taken back once they are public, so both are off.
    """
    overrides: dict[str, Any] = {"dry_run": True} if layer.asks_for_dry_run else {}
    if last_good:
        return overrides
    issues = layer.values.get("issues", {}) | {"open": "never", "excerpts": False}
    return layer.values | {"issues": issues} | overrides


def parse_layer(data: bytes) -> Layer:
    """Read a repository's `.github/samehere.toml`."""
    layer = _parse(data, Config)
    return replace(layer, asks_for_dry_run=bool(_DRY_RUN.search(decode(data)))) if layer.problems else layer


def load_operator_config(path: Path) -> OperatorConfig:
    try:
        with path.open("rb") as file:
            layer = _parse(file.read(MAX_BYTES + 1), OperatorConfig)
    except FileNotFoundError:
        return OperatorConfig()
    except OSError as error:
        raise ConfigError(f"{path} cannot be read ({error.strerror}). Point SAMEHERE_CONFIG at a TOML file.") from None
    if layer.problems:
        first, *others = layer.problems
        more = f" ({len(others)} more, the next on line {others[0].line}.)" if others else ""
        raise ConfigError(f"{path}{', ' if first.line else ': '}{first}{more}")
    return OperatorConfig.model_validate(layer.values)


def merge(operator: OperatorConfig, *layers: Mapping[str, Any]) -> Config:
    """Lay repositories' files over the operator's defaults.

    Later layers win, key by key. A list is one value: it replaces the list beneath it.
    """
    values = operator.model_dump(include=set(Config.model_fields))
    for layer in layers:
        for key, value in layer.items():
            values[key] = {**values.get(key, {}), **value} if isinstance(value, Mapping) else value
    return Config.model_validate(values)


def _parse(data: bytes, root: type[Config]) -> Layer:
    if len(data) > MAX_BYTES:
        return _broken(Problem(None, f"The file is larger than the limit of {MAX_BYTES // 1024} KiB."))
    text = decode(data)
    for number, line in enumerate(text.split("\n"), 1):
        if line.count(".") > _MAX_DOTS_IN_A_LINE:
            return _broken(Problem(number, f"The line holds more than {_MAX_DOTS_IN_A_LINE} dots; split it."))
    try:
        return _validate(text, root)
    except (RecursionError, ValueError):
        return _broken(Problem(None, "The file holds a value that is nested too deeply, or a number that is too long."))


def _validate(text: str, root: type[Config]) -> Layer:
    try:
        return Layer(root.model_validate(tomllib.loads(text)).model_dump(mode="json", exclude_unset=True))
    except tomllib.TOMLDecodeError as error:
        return Layer(valid_keys_in(text), (syntax_problem(error, text),))
    except ValidationError as error:
        return Layer(valid_keys_in(text), schema_problems(error, text, root))


def _broken(problem: Problem) -> Layer:
    return Layer(problems=(problem,))
