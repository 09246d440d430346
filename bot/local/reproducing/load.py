"""Keeps the processors busy."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator

from bot.local.reproducing.shell_lines import BUSY_PROCESSES_PER_PROCESSOR

# It ends by itself if this process is killed.
_SPIN = "import os\nparent = os.getppid()\nprint(flush=True)\nwhile os.getppid() == parent: sum(range(100_000))"


@contextlib.contextmanager
def busy_processors() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        outputs = []
        for _ in range(BUSY_PROCESSES_PER_PROCESSOR * (os.cpu_count() or 1)):
            # Linux may share the processors out by session, so that several in one would count as one.
            process = subprocess.Popen([sys.executable, "-ISc", _SPIN], stdout=subprocess.PIPE, start_new_session=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            outputs.append(process.stdout)
        for output in filter(None, outputs):
            output.readline()
        yield
