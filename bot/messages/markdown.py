"""Renders the templates, with filters that keep text from logs and users harmless in Markdown."""

import re
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

import jinja2

from bot.model.issues import is_dry_run_issue

TEXT_LIMIT = 60_000
"""A margin under GitHub's 65,536 characters."""
# The start of "/close" or "/lgtm cancel", but not of "/usr/bin/ld". Some bots obey such a line even in a code block.
_SLASH_COMMAND = re.compile(r"^(?=/[a-z-]+(?:\s|$))", re.IGNORECASE | re.MULTILINE)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def code(text: str, length: int = 300) -> str:
    """A code span on one line: no mention, link or markup in it is live."""
    text = inert(shortened(" ".join(text.split()), length)) or " "
    ticks = _backticks_around(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"{ticks}{text}{ticks}"


def block(text: str, language: str = "text", length: int = 4000) -> str:
    text = _SLASH_COMMAND.sub("\u200b", inert(shortened(text.strip("\n"), length)))
    fence = _backticks_around(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def url(address: str) -> str:
    return quote(address, safe=":/?#&=%+,;")


def reference(number: int) -> str:
    return "a new issue" if is_dry_run_issue(number) else f"#{number}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or noun + 's'}"


def day(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%d")


def inert(text: str) -> str:
    """The text with no live HTML comment. Markers are found in raw text, so a log could forge one in a code block."""
    return text.replace("<!--", "<!\u200b--")


def _backticks_around(text: str, least: int) -> str:
    """A run of backticks that is longer than any in the text, so that the text cannot close it."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("bot.messages"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters.update({helper.__name__: helper for helper in (code, block, url, reference, counted, day, inert)})


def render(template: str, **context: Any) -> str:
    return _templates.get_template(f"{template}.md.j2").render(context).strip()
