"""One post's Markdown, split into what its author says and the logs that they pasted."""

import html
import re
from dataclasses import dataclass

from markdown_it import MarkdownIt

MAX_POST = 65_536
MAX_LINE = 1_000

_MARKDOWN = MarkdownIt("commonmark").disable(["inline", "reference"])
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_COMMAND = re.compile(
    r"(?<![\w@])@[\w-]++(?:\[bot\])?:?[^\S\n]++"
    r"(?:add|remove|update|replace|flaky|rerun|run ci|same as|not #|(?:un)?(?:watch|mute|quarantine)|help)\b.*",
    re.IGNORECASE,
)
_TAG = re.compile(r"</?(?:pre|code|details|summary|b|i|em|strong|p|br|a|ul|li|table|t[rdh]|div|span)\b[^<>]{0,300}>")
_STRUCK = re.compile(r"~~[^~\n]++~~")
_ESCAPE = re.compile(r"\\([_*\[\]#>|])")
_COLOUR = re.compile(r"(?:\x1b|�|\^\[)\[[\d;]*+m")
_STAMP = re.compile(r"^(?:\[?\d{4}-\d\d-\d\dT[\d:.]++Z\]?|\d\d:\d\d:\d\d) ?")


@dataclass(frozen=True, slots=True)
class Post:
    prose: tuple[str, ...]
    """Lines outside code blocks. Logs pasted without a fence are among them."""
    logs: tuple[tuple[str, ...], ...]
    """The lines of each code block, without timestamps and colour."""


def read_post(markdown: str) -> Post:
    prose: list[str] = []
    logs: list[tuple[str, ...]] = []
    tokens = _MARKDOWN.parse(markdown[:MAX_POST])
    for index, token in enumerate(tokens):
        if token.type in ("fence", "code_block"):
            logs.append(_lines(token.content))
        elif token.type == "html_block" and "<pre" in token.content:
            logs.append(_lines(_without_html(token.content)))
        elif token.type in ("inline", "html_block") and not _is_question(tokens[index - 1].type, token.content):
            prose += [line for line in _lines(spoken(token.content)) if line]
    return Post(tuple(prose), tuple(logs))


def spoken(text: str) -> str:
    """Without what is hidden, struck out or addressed to the bot."""
    return _STRUCK.sub("", _COMMAND.sub("", _ESCAPE.sub(r"\1", _without_html(text))))


def _is_question(opener: str, text: str) -> bool:
    """A form's "Which tests are flaking?" is not the author's word."""
    return opener == "heading_open" and text.endswith("?")


def _without_html(text: str) -> str:
    return html.unescape(_TAG.sub(" ", _HIDDEN.sub("", text)))


def _lines(text: str) -> tuple[str, ...]:
    return tuple(_STAMP.sub("", line[:MAX_LINE]).rstrip() for line in _COLOUR.sub("", text).split("\n"))
