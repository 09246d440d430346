"""A scan's result, for people and as JSON."""

from collections.abc import Iterator

import msgspec
from rich.console import Console

from bot.app.scan import Preview
from bot.cli.terminal import plain
from bot.messages.markdown import counted
from bot.model.issues import is_dry_run_issue, real_number
from bot.model.repos import Activity
from bot.web.filters import percent
from bot.web.views import FlakeRow

FLAKES_SHOWN = 20
_WORDS = {
    "open": ("Would open", "Opened"),
    "reopen": ("Would reopen", "Reopened"),
    "correct": ("Would correct", "Corrected"),
    "close": ("Would close", "Closed"),
    "same here": ('Would say "Same here" on', 'Said "Same here" on'),
    "add hits": ("Would add hits to", "Added hits to"),
}


def show(preview: Preview) -> None:
    console = Console(highlight=False)
    seen = f"{counted(preview.jobs, 'job')} in {counted(preview.days, 'day')}"
    console.print(plain(preview.repository, "bold") + plain(f": {seen}, of which {preview.failed_jobs:,} failed"))
    console.print("" if preview.flakes else "\nNo flaky test showed itself.\n")
    for row in preview.flakes[:FLAKES_SHOWN]:
        console.print(plain(row.test, "bold") + plain(f"  {_issue(row)}"), soft_wrap=True)
        for line in _answers(row):
            console.print(plain(f"  {line}"), soft_wrap=True)
        console.print()
    if (more := len(preview.flakes) - FLAKES_SHOWN) > 0:
        console.print(f"and {more} more; --json lists them\n", style="dim")
    for line in dict.fromkeys(filter(None, map(_sentence, preview.actions))):
        console.print(plain(line), soft_wrap=True)
    for note in preview.notes:
        console.print(plain(note, "yellow"))
    if not preview.applied:
        hint = " Add --apply to do this." if preview.actions else ""
        console.print(f"Nothing was written.{hint}", style="dim")


def _answers(row: FlakeRow) -> Iterator[str]:
    if rate := row.flake_rate:
        share = percent(rate["failures"] / rate["runs"])
        yield f"{row.state}: failed in {rate['failures']} of {counted(rate['runs'], 'run')} ({share})"
    else:
        yield f"{row.state}: failed {counted(row.occurrences, 'time')}"
    cost = {"pull request": row.pull_requests, "re-run": row.cost["reruns"], "minute": row.cost["minutes"]}
    yield f"cost {', '.join(counted(count, unit) for unit, count in cost.items())} of failed jobs"
    if row.only_on:
        here = [job for job in row.by_job if job.failures]
        failed, elsewhere = sum(job.failures for job in here), sum(job.runs for job in row.by_job if not job.failures)
        counts = f"{failed} of {sum(job.runs for job in here)} there, 0 of {elsewhere} elsewhere"
        yield f"only on {', '.join(row.only_on)} ({counts})"
    if row.began and row.began_counts:
        counts = "{failures_before} of {runs_before} before, {failures_since} of {runs_since} since"
        yield f"began within {row.began['after'][:7]}...{row.began['by'][:7]} ({counts.format_map(row.began_counts)})"
    for other in row.fails_with[:2]:
        yield f"fails together with {other.test} ({other.times} times)"
    if row.state == "quiet":
        yield f"{counted(row.passes_since, 'pass', 'passes')} since it last failed"
    if row.owners:
        yield f"owned by {', '.join(row.owners)}"


def _issue(row: FlakeRow) -> str:
    if row.issue is None:
        return "new issue" if row.would_open_issue else "no issue"
    return f"#{row.issue}, closed" if row.issue_state == "closed" else f"#{row.issue}"


def _sentence(action: Activity) -> str | None:
    if action.action not in _WORDS or is_dry_run_issue(action.thread):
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
        "flakes": [msgspec.to_builtins(row) | {"seeds": preview.seeds[row.id]} for row in preview.flakes],
        "actions": [
            {
                "action": action.action,
                "issue": real_number(action.thread),
                "outcome": action.outcome,
                "why": action.why,
                "text": action.text,
            }
            for action in preview.actions
        ],
        "notes": preview.notes,
    }
