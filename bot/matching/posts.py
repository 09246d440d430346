"""One post's Markdown, split into what its author says and the logs that they pasted."""

import html
import re
from dataclasses import dataclass

from markdown_it import MarkdownIt

from bot.matching.names import URL

MAX_POST = 65_536
MAX_LINE = 2_000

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
_LOG_STARTS = re.compile(
    r"\s*+(?:Traceback \(|(?:---|===) (?:FAIL|RUN|PASS)|\[ ++(?:RUN|FAILED|OK) |thread '|not ok \d|rspec \./"
    r"|Failure/Error|(?:FAIL|ERROR): \w++[. ]|FAILED [^\s:]++::|\[ERROR\] |● |[\w.:]*(?:Error|Exception): "
    r"|(?:fatal|error|ERROR|panic|E): |npm (?:ERR!|error) |##\[error\])"
)
_SPEC_LINK = re.compile(r"https://[\w.-]++/[\w.-]++/[\w.-]++/blob/[\w.-]++/([\w./-]+_spec\.rb)#L(\d++)[\w-]*+")
_STAMP = re.compile(r"^(?:\[?\d{4}-\d\d-\d\dT[\d:.]++Z\]?|\d\d:\d\d:\d\d) ?")


@dataclass(frozen=True, slots=True)
class Post:
    prose: tuple[str, ...]
    headings: tuple[str, ...]
    logs: tuple[tuple[str, ...], ...]
    """The lines of each code block, and of all that was pasted without one, less timestamps and colour."""


def read_post(markdown: str) -> Post:
    prose: list[str] = []
    headings: list[str] = []
    logs: list[tuple[str, ...]] = []
    unfenced: list[str] = []
    source = re.sub(r"\r\n?", "\n", markdown[:MAX_POST]).split("\n")
    tokens = _MARKDOWN.parse("\n".join(source))
    for index, token in enumerate(tokens):
        if token.type in ("fence", "code_block"):
            logs.append(_lines(token.content))
        elif token.type == "html_block" and "<pre" in token.content:
            logs.append(_lines(_without_html(token.content)))
        elif token.type in ("inline", "html_block") and token.map:
            lines = _lines(spoken(token.content))
            start = next((number for number, line in enumerate(lines) if _LOG_STARTS.match(line)), len(lines))
            if start == 1 and re.match(r"\s*\d+\) ", source[token.map[0]]):
                # Markdown took the runner's numbered failure for a list item.
                lines, start = (f"1) {lines[0]}", *lines[1:]), 0
            unfenced += lines[start:]
            said = [URL.sub("", _SPEC_LINK.sub(r"\1:\2", line)).strip() for line in lines[:start]]
            (headings if index and tokens[index - 1].type == "heading_open" else prose).extend(filter(None, said))
    return Post(tuple(prose), tuple(headings), (*logs, tuple(unfenced)) if unfenced else tuple(logs))


def spoken(text: str) -> str:
    """Without what is hidden, struck out or addressed to the bot."""
    return _STRUCK.sub("", _COMMAND.sub("", _ESCAPE.sub(r"\1", _without_html(text))))


def _without_html(text: str) -> str:
    return html.unescape(_TAG.sub(" ", _HIDDEN.sub("", text)))


def _lines(text: str) -> tuple[str, ...]:
    return tuple(_STAMP.sub("", line[:MAX_LINE]).rstrip() for line in _COLOUR.sub("", text).split("\n"))
