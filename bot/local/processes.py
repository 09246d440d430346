"""Runs a command in a process group of its own, and passes on its output and this process's signals."""

import contextlib
import os
import queue
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

GRACE_SECONDS = 5.0
"""The time from a signal to the kill. GitHub Actions waits 7.5 seconds for a cancelled step."""
_CHUNK = 64 * 1024
_CHUNKS_QUEUED = 32
_LINGER_SECONDS = 0.3
"""How long to wait for output once the command has ended. A daemon that it started may hold the pipes for ever."""
_POLL_SECONDS = 0.05
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)]
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)

_running: set[subprocess.Popen[bytes]] = set()
_received: list[int] = []


class Interrupted(BaseException):
    """This process got a signal, and the commands that it was running have ended."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.status = 128 + number


class CannotStart(Exception):
    """A command could not be started.

    The message is one line with the cure, and `status` is what a shell would exit with.
    """

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True, slots=True)
class Exit:
    status: int
    """The exit status as a shell gives it: for a signal, 128 plus its number."""
    timed_out: bool = False


@contextlib.contextmanager
def forwarding_signals() -> Iterator[None]:
    """Within the block, Ctrl-C and SIGTERM end every running command's group, and then raise `Interrupted`.

    Enter it in the main thread. `run` may then be called from any thread.
    """

    def forward(number: int, _: object) -> None:
        is_repeated = bool(_received)
        _received.append(number)
        if not (processes := list(_running)):
            raise Interrupted(number)
        for process in processes:
            _end(process, _KILL if is_repeated else number)

    # A signal that the caller ignores, as under nohup, stays ignored.
    wanted = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, forward) for number in wanted}
    try:
        yield
    finally:
        _received.clear()
        for number, handler in before.items():
            signal.signal(number, handler)


def run(
    words: Sequence[str],
    on_output: Callable[[bytes], None],
    *,
    echo: bool = False,
    in_order: bool = False,
    environment: Mapping[str, str] | None = None,
    folder: Path | None = None,
    timeout: float | None = None,
    leaves_nothing: bool = False,
) -> Exit:
    """Start `words` without a shell, and give `on_output` its output and errors in whole lines.

    With `echo`, they also go to this process's own, and the command gets its input. `in_order` sends both to one,
    as only one pipe keeps their order. `environment` is laid over this process's.

    After a timeout or a signal, nothing of the command's group is left running; with `leaves_nothing`, after any end.
    """
    if _received:
        raise Interrupted(_received[0])
    is_one_stream = in_order or not echo or os.path.sameopenfile(1, 2)
    process = _start(words, echo, is_one_stream, {**os.environ, **(environment or {})}, folder)
    _running.add(process)
    try:
        timed_out = _pass_output(process, on_output, echo, None if timeout is None else time.monotonic() + timeout)
        if timed_out or _received or leaves_nothing:
            _signal_group(process, _KILL)
        status = process.wait()
    except BaseException:
        _signal_group(process, _KILL)
        process.wait()
        raise
    finally:
        _running.discard(process)
    if _received:
        raise Interrupted(_received[0])
    return Exit(128 - status if status < 0 else status, timed_out)


def _start(
    words: Sequence[str], echo: bool, is_one_stream: bool, environment: Mapping[str, str], folder: Path | None
) -> subprocess.Popen[bytes]:
    # Windows finds npx.cmd only by its whole name.
    program = shutil.which(words[0]) or words[0] if sys.platform == "win32" else words[0]
    try:
        return subprocess.Popen(
            [program, *words[1:]],
            bufsize=0,
            stdin=None if echo else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if is_one_stream else subprocess.PIPE,
            cwd=folder,
            env=environment,
            start_new_session=True,
        )
    except FileNotFoundError:
        cure = "For shell syntax, write sh -c '…'." if {" ", "="} & set(words[0]) else "Install it, or give its path."
        raise CannotStart(f"There is no program called {words[0]!r}. {cure}", 127) from None
    except OSError as error:
        cure = "Make it executable, or put its interpreter before it."
        raise CannotStart(f"Cannot start {words[0]!r}: {error.strerror}. {cure}", 126) from None


def _pass_output(
    process: subprocess.Popen[bytes], on_output: Callable[[bytes], None], echo: bool, deadline: float | None
) -> bool:
    """Pass a process's output on until it ends. Returns whether the deadline came first."""
    chunks: queue.Queue[tuple[int, bytes]] = queue.Queue(_CHUNKS_QUEUED)
    pipes = {number: pipe for number, pipe in ((1, process.stdout), (2, process.stderr)) if pipe}
    for number, pipe in pipes.items():
        threading.Thread(target=_read, args=(pipe, number, chunks), daemon=True).start()
    unfinished, lingered, late_chunks = dict.fromkeys(pipes, b""), 0.0, 0
    while pipes and (deadline is None or time.monotonic() < deadline):
        has_ended, began = process.poll() is not None, time.monotonic()
        if has_ended and _received and not lingered:
            _signal_group(process, signal.SIGTERM)  # A shell's background jobs ignore Ctrl-C.
        if lingered > (GRACE_SECONDS if _received else _LINGER_SECONDS) or late_chunks > 4 * _CHUNKS_QUEUED:
            break
        try:
            number, chunk = chunks.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            continue
        finally:
            lingered += time.monotonic() - began if has_ended else 0
        late_chunks += has_ended
        if not chunk:
            del pipes[number]
        if echo:
            write_all(number, chunk)
        text = unfinished[number] + chunk
        end = text.rfind(b"\n") + 1 if len(text) <= 2 * _CHUNK else len(text)
        on_output(text[:end])
        unfinished[number] = text[end:]
    for text in filter(None, unfinished.values()):
        on_output(text + b"\n")
    try:
        process.wait(None if deadline is None else max(0, deadline - time.monotonic()))
    except subprocess.TimeoutExpired:
        return True
    return False


def _read(pipe: IO[bytes], number: int, chunks: queue.Queue[tuple[int, bytes]]) -> None:
    with pipe:
        while chunk := pipe.read(_CHUNK):
            chunks.put((number, chunk))
    chunks.put((number, b""))


def write_all(descriptor: int, data: bytes) -> None:
    """Write to a stream of this process. A reader that has gone, as `head` does, must not end the tests."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            select.select([], [descriptor], [])
        except OSError:
            return


def _end(process: subprocess.Popen[bytes], number: int) -> None:
    _signal_group(process, number)

    def kill() -> None:
        if process in _running:
            _signal_group(process, _KILL)

    timer = threading.Timer(GRACE_SECONDS, kill)
    timer.daemon = True
    timer.start()


def _signal_group(process: subprocess.Popen[bytes], number: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies
            os.killpg(process.pid, number)
