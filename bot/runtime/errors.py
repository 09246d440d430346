"""How work fails, sorted by what the queue should do about it."""

import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime


class Unavailable(Exception):
    """A fault that a retry can cure: a time-out, a 5xx, a dropped connection."""

    def __init__(self, message: str, wait: float = 0.0) -> None:
        super().__init__(message)
        self.wait = wait
        """The seconds that the server asked to be left alone."""


class ServiceUnavailable(Unavailable):
    """A CI service does not answer, or does not have a log yet. Its job is recorded as unread, and tried again."""


class Later(Exception):
    """The work has to wait for a rate limit or a budget. This is no fault, and uses up no attempt."""

    def __init__(self, seconds: float, why: str) -> None:
        super().__init__(why)
        self.seconds = seconds


class Refused(Exception):
    """An answer that a retry would only get again."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status
        self.message = message

    @property
    def is_gone(self) -> bool:
        """Whether the thing asked for is missing, deleted, or has moved to another repository."""
        return self.status in (301, 404, 410)

    @property
    def lacks_permission(self) -> bool:
        """Whether the App, or the workflow's token, lacks a permission for the request."""
        return self.status == 403 and "integration" in self.message

    @property
    def is_locked(self) -> bool:
        return self.status == 403 and "locked" in self.message.casefold()

    @property
    def is_full(self) -> bool:
        """Whether the thread has reached GitHub's limit of comments."""
        return self.status == 403 and "commenting is disabled" in self.message.casefold()

    @property
    def is_closed_to_comments(self) -> bool:
        return self.is_locked or self.is_full


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a `Retry-After` header asks for, as a number or as a date."""
    value = headers.get("retry-after", "").strip()
    try:
        return max(1.0, int(value) if value.isdecimal() else parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return None
