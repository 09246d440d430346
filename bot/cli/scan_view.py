"""A scan's progress and result, for people and as JSON."""

from typing import Self

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

from bot.cli.terminal import plain
from bot.facts import Activity, is_pretended, real_number, timestamp
from bot.messages.markdown import counted
from bot.scan.preview import Preview
from bot.store.overview import Flake

FLAKES_SHOWN = 20
_WORDS = {
    "open": ("Would open", "Opened"),
    "reopen": ("Would reopen", "Reopened"),
    "same here": ('Would say "Same here" on', 'Said "Same here" on'),
    "add hits": ("Would add hits to", "Added hits to"),
}


class ProgressBar:
    def __init__(self) -> None:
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
        if not self._bar.console.is_terminal:
            self._bar.console.print(plain(doing))

    def count(self, done: int, total: int) -> None:
        self._bar.update(self._task, description="Reading the runs", completed=done, total=total)


def show(preview: Preview) -> None:
    console = Console(highlight=False)
    seen = f"{counted(preview.jobs, 'job')} in {counted(preview.days, 'day')}"
    console.print(plain(preview.repository, "bold") + plain(f": {seen}, of which {preview.failed_jobs:,} failed"))
    console.print(_table(preview.flakes[:FLAKES_SHOWN]) if preview.flakes else "\nNo flaky test showed itself.\n")
    if (more := len(preview.flakes) - FLAKES_SHOWN) > 0:
        console.print(f"and {more} more; --json lists them\n", style="dim")
    for line in dict.fromkeys(filter(None, map(_sentence, preview.actions))):
        console.print(plain(line), soft_wrap=True)
    for note in preview.notes:
        console.print(plain(note, "yellow"))
    if not preview.applied:
        hint = " Add --apply to do this." if preview.actions else ""
        console.print(f"Nothing was written.{hint}", style="dim")


def _table(flakes: list[Flake]) -> Table:
    table = Table("Pulls hit", "Failed", "Rate", "Issue", box=box.SIMPLE_HEAD)
    table.add_column("Test or error", overflow="fold")
    for flake in flakes:
        failed = f"{flake.occurrences} of {flake.runs}"
        table.add_row(str(flake.pulls), failed, f"{flake.rate:.0%}", _issue_cell(flake.issue), plain(flake.test))
    return table


def _issue_cell(number: int | None) -> str:
    if number is None:
        return "none"
    return "new" if is_pretended(number) else f"#{number}"


def _sentence(action: Activity) -> str | None:
    if action.action not in _WORDS or is_pretended(action.thread):
        return None
    pretended, done = _WORDS[action.action]
    words = {"pretended": pretended, "done": done, "refused": f"Was refused: {action.action}"}[action.outcome]
    where = f" #{action.thread}" if action.thread else ""
    return f"{words}{where}: {action.why}"


def as_data(preview: Preview) -> dict[str, object]:
    return {
        "repository": preview.repository,
        "days": preview.days,
        "applied": preview.applied,
        "jobs": preview.jobs,
        "failed_jobs": preview.failed_jobs,
        "flakes": [
            {
                "test": flake.test,
                "error": flake.error,
                "issue": real_number(flake.issue),
                "would_open_issue": is_pretended(flake.issue),
                "occurrences": flake.occurrences,
                "pull_requests": flake.pulls,
                "runs": flake.runs,
                "rate": flake.rate,
                "first_seen": timestamp(flake.first_seen),
                "last_seen": timestamp(flake.last_seen),
            }
            for flake in preview.flakes
        ],
        "actions": [
            {
                "action": each.action,
                "issue": real_number(each.thread),
                "outcome": each.outcome,
                "why": each.why,
                "text": each.text,
            }
            for each in preview.actions
        ],
        "notes": preview.notes,
    }
