"""How the dashboard's templates write times, shares, reasons and charts."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime

from markdown_it import MarkdownIt
from markupsafe import Markup

from bot.history.statistics import CommitCount
from bot.messages.markdown import counted, shortened

MOST_BARS = 90
_CODE_SPANS_ONLY = MarkdownIt("zero").enable("backticks")
_OWN_MARKDOWN = MarkdownIt("zero").enable(["backticks", "emphasis", "link"])


def ago(at: datetime) -> str:
    minutes = int((datetime.now(UTC) - at).total_seconds() // 60)
    for unit, length in (("day", 24 * 60), ("hour", 60), ("minute", 1)):
        if minutes >= length:
            return f"{counted(minutes // length, unit)} ago"
    return "just now"


def percent(share: float) -> str:
    """Never rounded to nothing or to everything."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share * 100:.1f}".removesuffix(".0") + "%"


def thousands(count: int) -> str:
    return f"{count:,}"


def with_code(reason: str) -> Markup:
    """A reason was written for GitHub. Its code spans become code, and all else stays text."""
    return Markup(_CODE_SPANS_ONLY.renderInline(reason))


def own_markdown(text: str) -> Markup:
    """For the bot's own sentences, in which any foreign text is a code span."""
    return Markup(_OWN_MARKDOWN.renderInline(text))


def breakable(name: str) -> Markup:
    """A test's id, which is never cut, and which a narrow screen may wrap between its parts."""
    return Markup("::<wbr>").join(name.split("::"))


def end_of(name: str, length: int) -> str:
    """Tests of one class differ at the end."""
    return name if len(name) <= length else "…" + name[1 - length :]


def bars(commits: Sequence[CommitCount]) -> list[Sequence[CommitCount]]:
    """As many commits to a bar as it takes for all to fit."""
    size = math.ceil(len(commits) / MOST_BARS)
    return [commits[start : start + size] for start in range(0, len(commits), size)]


def bar_outlines(counts: Sequence[int]) -> str:
    """An SVG path in which each count has a width of 10, and the largest a height of 100."""
    peak = max(counts)
    return "".join(f"M{n * 10 + 1} 100v-{max(100 * each // peak, 4)}h8V100z" for n, each in enumerate(counts) if each)


_OWN = (ago, percent, thousands, with_code, own_markdown, breakable, end_of, bars, bar_outlines)
FILTERS = {each.__name__: each for each in (*_OWN, counted, shortened)}
