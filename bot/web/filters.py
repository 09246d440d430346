"""How the dashboard's templates write times, shares and reasons."""

from datetime import UTC, datetime

from markdown_it import MarkdownIt
from markupsafe import Markup

from bot.messages.markdown import counted, shortened

_CODE_SPANS_ONLY = MarkdownIt("zero").enable("backticks")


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


def breakable(name: str) -> Markup:
    """A test's id, which a narrow screen may wrap between its parts."""
    return Markup("::<wbr>").join(name.split("::"))


FILTERS = {each.__name__: each for each in (ago, breakable, counted, percent, shortened, thousands, with_code)}
