"""Shows on standard error how far a long command has come."""

import sys
import time
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.progress_bar import ProgressBar as Bar
from rich.table import Table

from bot.cli.terminal import plain


class ProgressBar:
    """A progress bar on standard error.

    Where that is no terminal, it prints each step on a line, unless it is `quiet`.
    """

    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
        )
        self._bar = Progress(*columns, console=Console(stderr=True), transient=True)
        self._task = self._bar.add_task("Starting", total=None)

    def __enter__(self) -> Self:
        if self._bar.console.is_terminal:
            self._bar.start()
        return self

    def __exit__(self, *raised: object) -> None:
        if self._bar.console.is_terminal:
            self._bar.stop()

    def note(self, doing: str) -> None:
        self._bar.update(self._task, description=doing)
        if not (self._bar.console.is_terminal or self._quiet):
            self._bar.console.print(plain(doing))

    def count(self, doing: str, done: int, total: int | None) -> None:
        self._bar.update(self._task, description=doing, completed=done, total=total)


class CountdownBar:
    """A bar that fills up towards a deadline.

    Where standard error is no terminal, each kind of step is printed once.
    """

    def __init__(self, deadline: float) -> None:
        self._deadline, self._began, self._doing = deadline, time.monotonic(), "starting"
        self._said: set[str] = set()
        self._live = Live(console=Console(stderr=True), get_renderable=self._draw, transient=True)

    def __enter__(self) -> Self:
        if self._live.console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *raised: object) -> None:
        self._live.stop()

    def note(self, doing: str) -> None:
        self._doing = doing
        if not self._live.console.is_terminal and doing not in self._said:
            self._said.add(doing)
            print(f"samehere: {doing}, {self._time_left()}", file=sys.stderr, flush=True)

    def _time_left(self) -> str:
        minutes, seconds = divmod(max(0, round(self._deadline - time.monotonic())), 60)
        return f"{minutes}:{seconds:02} left"

    def _draw(self) -> Table:
        row = Table.grid(padding=(0, 1))
        bar = Bar(self._deadline - self._began, time.monotonic() - self._began, width=30)
        row.add_row(bar, self._time_left(), plain(self._doing))
        return row
