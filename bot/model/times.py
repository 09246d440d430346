"""Lengths of time, and how a moment is written."""

from datetime import UTC, date, datetime

MINUTE = 60.0
HOUR = 60 * MINUTE
DAY = 24 * HOUR


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def day_of(at: float) -> int:
    """The number of the day in UTC, counted from the epoch."""
    return int(at // DAY)


def date_of(at: float) -> date:
    """The date of a moment, in UTC."""
    return datetime.fromtimestamp(at, UTC).date()
