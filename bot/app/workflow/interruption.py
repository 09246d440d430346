"""Ends a run's work early, so that its state can still be saved."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

from bot.model.times import MINUTE

LONGEST_RUN = 20 * MINUTE
"""The time after which a run stops by itself. The job that `init` writes may take 30 minutes."""


class Interrupted(Exception):
    """The job was cancelled, or has run for long enough."""


class Interruption:
    def __init__(self) -> None:
        self._deadline = time.monotonic() + LONGEST_RUN
        self._timeout: asyncio.Timeout | None = None

    def request(self) -> None:
        """End the work now, or else as soon as it is allowed. Any further request does nothing."""
        self._deadline = time.monotonic()
        if self._timeout and not self._timeout.expired():
            self._timeout.reschedule(asyncio.get_running_loop().time())

    @contextlib.asynccontextmanager
    async def allowed(self) -> AsyncIterator[None]:
        """The code within is cancelled on request or at the deadline, and then `Interrupted` is raised."""
        timeout = asyncio.timeout(self._deadline - time.monotonic())
        try:
            async with timeout:
                self._timeout = timeout
                yield
        except TimeoutError as error:
            if timeout.expired():
                raise Interrupted from error
            raise
        finally:
            self._timeout = None
