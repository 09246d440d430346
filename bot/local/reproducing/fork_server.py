"""A pytest process that has collected the suite once, and runs each plan in a fork of itself."""

import contextlib
import os
import select
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CAN_FORK = hasattr(os, "fork")
_POLL_SECONDS = 0.02


class ForkServer:
    """A pytest process that has collected the suite, and forks for each run.

    `samehere_observer` is the other end of its two pipes, which lie in the server's folder.
    """

    def __init__(self, folder: Path, run_pytest: Callable[[], str]) -> None:
        self.folder = folder
        self._pipes = []
        for name in ("requests", "replies") if CAN_FORK else ():
            os.mkfifo(folder / name)
            self._pipes.append(os.open(folder / name, os.O_RDWR))
        threads = ThreadPoolExecutor(1)
        self._process = threads.submit(run_pytest)
        threads.shutdown(wait=False)

    def request(self, plan_folder: Path) -> None:
        os.write(self._pipes[0], os.fsencode(plan_folder))

    def is_ready(self, deadline: float) -> bool:
        """Wait until the server has collected the suite, or answered the last request.

        False if it ends, or time does.
        """
        while self._pipes and not self._process.done() and time.monotonic() < deadline:
            if select.select(self._pipes[1:], [], [], _POLL_SECONDS)[0]:
                return bool(os.read(self._pipes[1], 1))
        return False

    def close(self) -> None:
        """End the server, and any fork that is running."""
        while self._pipes:
            with contextlib.suppress(OSError):
                os.close(self._pipes.pop())
        self._process.exception()

    def printed(self) -> str:
        """End the server, and return the end of its output. Raises what its start or a signal raised."""
        self.close()
        return self._process.result()
