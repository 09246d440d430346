"""Picks out of a comment the words that are its author's own: no quotes, code, HTML comments or e-mail history."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, blockquote

_EMAIL_HISTORY = re.compile(
    r"^(?:-{2,20} ?(?:Original|Forwarded) Message ?-{2,}|\**From:.{1,300}\n\**(?:Sent|Date):)", re.I | re.M
)
_ATTRIBUTION = re.compile(r"^On (?=.{0,40}\d).{1,200}\s(?:.{1,200}\s)?wrote:$", re.M)
_ENDS_A_PARAGRAPH = re.compile(r"[>\s]*+(?:$|```|~~~|#+\s)")
_MARKUP = re.compile(
    r"""
      \\[\\`<@]
    | (?P<backticks>`+)
    | (?P<comment><!--)
    | <(?P<closing>/?)(?P<tag>[a-z][a-z0-9-]*+)(?:\s[^<>]*+)?/?>
    | (?P<at>@)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_QUOTING_TAGS = frozenset({"blockquote", "code", "kbd", "pre", "q", "samp", "script", "style", "textarea", "tt"})


def _skip_quote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Skip a block quote.

    This replaces the library's rule, which takes quadratic time on some texts to parse what is of no use here.
    """
    if not blockquote(state, start, end, True):
        return False
    if not silent:
        state.line = start + 1
        while state.line < end and _continues_quote(state, state.line, end):
            state.line += 1
        state.push("quote", "blockquote", 0)
    return True


def _continues_quote(state: StateBlock, line: int, end: int) -> bool:
    if blockquote(state, line, end, True):
        return True
    if state.isEmpty(line) or _ENDS_A_PARAGRAPH.match(state.src, state.bMarks[line - 1], state.eMarks[line - 1]):
        return False
    return not any(starts(state, line, end, True) for starts in state.md.block.ruler.getRules("blockquote"))


# Only blocks are parsed: inline tokens have no positions, and arguments must be read as they were typed.
_MARKDOWN = MarkdownIt("commonmark").disable("inline")
_MARKDOWN.block.ruler.at("blockquote", _skip_quote, {"alt": ["paragraph", "reference", "blockquote", "list"]})


class Prose:
    """Iterates over each `@` in the author's own words, as the text of its block and its place there."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._open_tags = 0
        self._position = 0

    def skip_to(self, position: int) -> None:
        """Go on from here in the current block, so that a command's arguments are not taken for markup."""
        self._position = position

    def __iter__(self) -> Iterator[tuple[str, int]]:
        for block, is_html in _blocks(self._text):
            code_spans = _CodeSpans(block)
            last_comment_end = block.rfind("-->")
            self._position = 0
            while found := _MARKUP.search(block, self._position):
                self._position = found.end()
                if found["backticks"]:
                    self._position = code_spans.end_of(found)
                elif found["comment"] and last_comment_end > found.start():
                    self._position = block.index("-->", found.start()) + len("-->")
                elif found["comment"] and is_html:
                    return  # never closed, it hides all that follows
                elif (found["tag"] or "").lower() in _QUOTING_TAGS:
                    self._open_tags = max(0, self._open_tags + (-1 if found["closing"] else 1))
                elif found["at"] and not self._open_tags:
                    yield block, found.start()


class _CodeSpans:
    def __init__(self, block: str) -> None:
        self._ends_by_length: defaultdict[int, list[int]] = defaultdict(list)
        for run in re.finditer("`+", block):
            self._ends_by_length[len(run[0])].append(run.end())

    def end_of(self, opener: re.Match[str]) -> int:
        """Where the span ends. Backticks that nothing closes are plain text."""
        ends = self._ends_by_length[len(opener[0])]
        index = bisect_left(ends, opener.end() + 1)
        return ends[index] if index < len(ends) else opener.end()


def _blocks(text: str) -> Iterator[tuple[str, bool]]:
    """Each paragraph, heading and HTML block as it was typed, and whether it is HTML."""
    tokens = [token for token in _MARKDOWN.parse(text) if token.type in ("inline", "html_block", "quote")]
    for index, token in enumerate(tokens):
        history = _EMAIL_HISTORY.search(token.content)
        # Where a mail program marks its quote with ">", the reply may go on below it.
        if not history and not any(following.type == "quote" for following in tokens[index + 1 : index + 2]):
            history = _ATTRIBUTION.search(token.content)
        yield token.content[: history.start() if history else None], token.type == "html_block"
        if history:
            return
