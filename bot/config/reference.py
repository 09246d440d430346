"""Makes config.toml, the JSON Schema and the reference page from the schema. Run it in the project's root."""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bot.config.layers import CONFIG_PATH, MAX_BYTES
from bot.config.schema import Config, OperatorConfig

JsonSchema = dict[str, Any]

_TOML_OPENING = f"""\
# The operator's configuration, with every key at its default. Nothing is required, and the file may be absent.
# A repository overrides these key by key in {CONFIG_PATH}. See docs/configuration.md.
"""

_PAGE_OPENING = f"""\
# Configuration

<!-- Made from bot/config/schema.py by `python -m bot.config.reference`. -->

Configuration is TOML, and nothing is required. A later layer overrides an earlier one, key by key:

| Layer | File | Takes effect |
|---|---|---|
| The operator's defaults | `config.toml`, or the file that `SAMEHERE_CONFIG` names | At start-up |
| An owner's defaults | `{CONFIG_PATH}` in the owner's `.github` repository | When pushed to the default branch |
| A repository | `{CONFIG_PATH}` | When pushed to the default branch |

```toml
[labels]
flaky = ["flaky-test"]
anyone = ["flaky-test", "area/*"]

[[labels.rules]]
tests = "tests/gpu/*"
add = ["GPU"]

[checks]
ignore = "nightly*"
```

- A list replaces the list beneath it, and a lone string stands for a list of one.
- A glob matches the whole text, in any case. `*` is any run of characters, `/` included, and `?` is one character.
  Brackets mean themselves.
- A label has at most 50 characters and no comma.
- A file is UTF-8, UTF-16 or Windows-1252, with any line ends, up to {MAX_BYTES // 1024} KiB.

## Mistakes

Say a file has `comments = false` where the key is `comment`. On the pull request that edits the file, a check names the
line and the nearest key. If it is merged all the same, then until it is fixed:

- its last good version stays in force;
- if no good version set anything, its valid keys apply, and the bot opens no issue and quotes no log;
- a `dry_run = true` in it is obeyed, and the gate passes nothing;
- the dashboard or the job summary lists the mistakes.

A broken `config.toml` stops start-up. `samehere doctor` checks all three layers.

For completion in an editor, copy [samehere.schema.json](samehere.schema.json) next to the file, and make its first line
`#:schema ./samehere.schema.json`. Editors built on Taplo read that line.
"""


class _Table(NamedTuple):
    name: str
    description: str
    is_list: bool
    keys: dict[str, JsonSchema]

    @property
    def heading(self) -> str:
        return f"[[{self.name}]]" if self.is_list else f"[{self.name}]"

    @property
    def operator_only(self) -> bool:
        return bool(self.name) and self.name.partition(".")[0] not in Config.model_fields


def reference_files() -> dict[str, str]:
    """The text of each file, by its path in the project."""
    schema = OperatorConfig.model_json_schema()
    tables = list(_tables("", schema, schema["$defs"]))
    editors = {"$schema": "https://json-schema.org/draft/2020-12/schema", **Config.model_json_schema()}
    return {
        "config.toml": _TOML_OPENING + "".join(map(_toml_table, tables)),
        "docs/samehere.schema.json": json.dumps(editors | {"title": CONFIG_PATH}, indent=2) + "\n",
        "docs/configuration.md": _PAGE_OPENING + "".join(map(_page_section, tables)),
    }


def _tables(name: str, field: JsonSchema, definitions: JsonSchema) -> Iterator[_Table]:
    properties = definitions[_reference(field)]["properties"] if name else field["properties"]
    keys = {key: inner for key, inner in properties.items() if not _reference(inner)}
    yield _Table(name, _description(field), "items" in field, keys)
    for key, inner in properties.items():
        if key not in keys:
            yield from _tables(f"{name}.{key}".lstrip("."), inner, definitions)


def _reference(field: JsonSchema) -> str:
    return str(field.get("items", field).get("$ref", "")).rpartition("/")[2]


def _description(field: JsonSchema) -> str:
    return " ".join(field["description"].split())


def _toml_table(table: _Table) -> str:
    """Write one table of config.toml.

    A list of tables is empty by default, so it is shown as an example in comments.
    """
    off = "# " if table.is_list else ""
    lines = [""]
    if table.name:
        note = " In this file only." if table.operator_only else ""
        lines += [*_comment(table.description + note), off + table.heading]
    for key, field in table.keys.items():
        choices = f" One of {_values(field)}." if "enum" in field else ""
        value = field["examples"][0] if "examples" in field else field["default"]
        lines += [*_comment(_description(field) + choices, off + "# "), f"{off}{key} = {json.dumps(value)}"]
    return "\n".join(lines) + "\n"


def _comment(text: str, prefix: str = "# ") -> list[str]:
    return textwrap.wrap(text, 120, initial_indent=prefix, subsequent_indent=prefix)


def _page_section(table: _Table) -> str:
    lines = ["", "## Top-level keys", "", "These stand above the first table."]
    if table.name:
        note = " Operator's file only." if table.operator_only else ""
        lines = ["", f"## `{table.heading}`", "", table.description + note]
    lines += ["", "| Key | Value | Default | Meaning |", "|---|---|---|---|"]
    lines += [f"| `{key}` | {_values(f)} | {_default(f)} | {_description(f)} |" for key, f in table.keys.items()]
    return "\n".join(lines) + "\n"


def _default(field: JsonSchema) -> str:
    if "default" not in field:
        return "required"
    return "none" if field["default"] is None else f"`{json.dumps(field['default'])}`"


def _values(field: JsonSchema) -> str:
    if "enum" in field or "const" in field:
        return ", ".join(map(json.dumps, field.get("enum") or [field["const"]]))
    if "minimum" in field:
        return f"{field['minimum']} to {field['maximum']}" if "maximum" in field else f"{field['minimum']} or more"
    kinds = {choice["type"] for choice in field.get("anyOf", [field])}
    return "list" if "array" in kinds else "true, false" if "boolean" in kinds else "text"


if __name__ == "__main__":
    for path, text in reference_files().items():
        Path(path).write_text(text, encoding="utf-8")
