"""What a run tells people: its job summary, its troubles, and any fault that they have to cure."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bot.app.workflow.interruption import Interrupted
from bot.config import CONFIG_PATH, SHARED_REPOSITORY
from bot.github.client import RateLimited
from bot.messages.markdown import code, render
from bot.model.times import timestamp
from bot.queue.context import RepoContext
from bot.runtime.errors import Later, Refused, Unavailable
from bot.store.operations import Stuck
from bot.store.repo_store import Store

ROWS_SHOWN = 100
PERMISSIONS = "actions: write, issues: write, pull-requests: write, contents: read, checks: read and statuses: read"


@dataclass(slots=True)
class Report:
    summary: str = ""
    """The job summary, in Markdown."""
    notes: list[str] = field(default_factory=list)
    fault: str | None = None
    """What only a person can mend, with the cure."""

    @contextlib.contextmanager
    def noting_trouble(self) -> Iterator[None]:
        """Put whatever stops the block into the report, in place of raising it."""
        try:
            yield
        except (Interrupted, Later, Refused, Unavailable) as trouble:
            self.note(trouble)

    def note(self, trouble: Exception) -> None:
        if isinstance(trouble, Refused):
            is_permission = trouble.lacks_permission or trouble.status == 404
            self.fault = _missing_permission() if is_permission else f"GitHub answered {trouble}. Check GITHUB_TOKEN."
            return
        if isinstance(trouble, RateLimited):
            reset = timestamp(time.time() + trouble.seconds)
            note = f"The token's rate limit is nearly spent, so the first run after {reset} goes on from here."
        elif isinstance(trouble, Later):
            note = f"Some work waits for {trouble}, and the next run goes on from here."
        elif isinstance(trouble, Interrupted):
            note = "This run was cancelled or ran out of time. The next run goes on from here."
        else:
            note = f"{trouble}. The next run goes on from here."
        if not any(earlier[:20] == note[:20] for earlier in self.notes):
            self.notes.append(note)

    def note_stuck(self, stuck: Sequence[Stuck], since: float) -> None:
        for work in stuck:
            if lacks_permission(work):
                self.fault = _missing_permission(work.kind)
            elif work.at >= since:
                self.notes.append(f"Work of the kind “{work.kind}” failed: {work.error}")


def lacks_permission(stuck: Stuck) -> bool:
    return stuck.error.startswith("Refused: 403") and "integration" in stuck.error


def _missing_permission(kind: str = "") -> str:
    what = f"work of the kind “{kind}”, which is kept" if kind else "a request"
    return f"GitHub refused {what}, since the workflow's token lacks a permission. Give its job {PERMISSIONS}."


def _owners_defaults(repo: RepoContext) -> str:
    """The summary's note that no defaults were read from the owner's repository.

    GitHub answers alike for a private repository and for none, so the summary names both.
    """
    owners = f"{repo.row.name.partition('/')[0]}/{SHARED_REPOSITORY}"
    if repo.row.layers.get("owner") or repo.row.name == owners:
        return ""
    return (
        f"\nNo defaults were read from {code(owners)}. A workflow cannot read that repository if it is private. Then "
        f"copy its settings, such as `dry_run`, into this repository's `{CONFIG_PATH}`.\n"
    )


def summary_of(repo: RepoContext, started: float, store: Store) -> str:
    jobs = store.jobs.recorded_since(started)
    failed = [job for job in jobs if not job.passed and not job.silent]
    live = {job.key: job for job in jobs if not job.silent}
    found = store.occurrences.of_jobs(list(live)[:1000])
    statuses = store.statuses.with_ids({occurrence.status for occurrence in found[:ROWS_SHOWN]})
    summary = render(
        "summary",
        jobs=jobs,
        failed=failed,
        rows=ROWS_SHOWN,
        decided=[(occurrence, live[occurrence.job], statuses.get(occurrence.status)) for occurrence in found],
        written=store.activity.since(started),
        dry_run=repo.config.dry_run,
    )
    return f"{summary}\n{_owners_defaults(repo)}"
