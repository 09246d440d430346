"""How the dashboard's templates write times, shares, reasons and charts."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime

from markdown_it import MarkdownIt
from markupsafe import Markup

from bot.messages.markdown import counted, shortened
from bot.web.views import CommitView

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
    """A share as a percentage, which is never rounded to 0% or 100%."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share * 100:.1f}".removesuffix(".0") + "%"


def thousands(count: int) -> str:
    return f"{count:,}"


def with_code(reason: str) -> Markup:
    """Render a reason's code spans as code. All else stays text."""
    return Markup(_CODE_SPANS_ONLY.renderInline(reason))


def own_markdown(text: str) -> Markup:
    """Render one of the bot's own sentences, in which any foreign text is a code span."""
    return Markup(_OWN_MARKDOWN.renderInline(text))


def breakable(name: str) -> Markup:
    """A test's id, which is never cut, and which a narrow screen may wrap between its parts."""
    return Markup("::<wbr>").join(name.split("::"))


def end_of(name: str, length: int) -> str:
    """Shorten a test's id from the start, since tests of one class differ at the end."""
    return name if len(name) <= length else "…" + name[1 - length :]


def bars(commits: Sequence[CommitView]) -> list[Sequence[CommitView]]:
    """Group the commits into bars, with as many to a bar as it takes for all to fit."""
    size = math.ceil(len(commits) / MOST_BARS)
    return [commits[start : start + size] for start in range(0, len(commits), size)]


def bar_outlines(counts: Sequence[int]) -> str:
    """An SVG path in which each count has a width of 10, and the largest a height of 100."""
    peak = max(counts)
    return "".join(
        f"M{n * 10 + 1} 100v-{max(100 * count // peak, 4)}h8V100z" for n, count in enumerate(counts) if count
    )


_OWN = (ago, percent, thousands, with_code, own_markdown, breakable, end_of, bars, bar_outlines)
FILTERS = {function.__name__: function for function in (*_OWN, counted, shortened)}
