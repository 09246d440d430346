"""GitHub's time, in whole seconds."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta


def timestamp(moment):
    return moment and moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_time(text):
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


class Clock:
    def __init__(self):
        self._latest = datetime.fromtimestamp(0, UTC)
        self._setback = timedelta()

    def now(self):
        self._latest = max(self._latest, datetime.now(UTC).replace(microsecond=0))
        return self._latest - self._setback

    def tick(self):
        """Advance the clock by a second, since tests are too quick for commits, closings and results to differ."""
        self._latest += timedelta(seconds=1)
        return self.now()

    @contextmanager
    def ago(self, **span):
        """Date all that happens within, as in `with clock.ago(days=3)`."""
        before, self._setback = self._setback, timedelta(**span)
        try:
            yield
        finally:
            self._setback = before
