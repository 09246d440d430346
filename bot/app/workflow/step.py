"""One run of the workflow: restore the state, work until nothing is left, and save it."""

import asyncio
import shutil
import tempfile
import time
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from bot.app.standalone import SignedIn, Standalone, sign_in, standalone
from bot.app.workflow import saved_state
from bot.app.workflow.polling import queue_event, queue_missed
from bot.commands.running import restore_commands
from bot.config import OperatorConfig
from bot.github.api import RepoApi
from bot.github.client import RateLimited
from bot.github.payloads import Delivery
from bot.ingest.configuration import load_configuration
from bot.ingest.past_results import learning
from bot.messages.markdown import render
from bot.model.times import DAY, timestamp
from bot.queue.context import RepoContext, Services, open_services
from bot.queue.worker import retry_stuck
from bot.runtime.errors import Later, Refused, Unavailable
from bot.runtime.network import new_session
from bot.runtime.settings import Settings
from bot.store import operations
from bot.store.repo_store import Store

REQUESTS_LEFT = 200
"""All of a repository's workflows share the token's rate limit."""
PATIENCE_SECONDS = 10.0
ATTEMPTS = 4
MOST_DAYS = 30
ROWS_SHOWN = 100
PERMISSIONS = "actions: write, issues: write, pull-requests: write, contents: read, checks: read and statuses: read"


@dataclass(frozen=True, slots=True)
class Occasion:
    """Why the workflow runs, from the variables that Actions sets."""

    repository: str
    workflow: str
    event: str
    delivery: Delivery


@dataclass(slots=True)
class Report:
    summary: str = ""
    """Markdown."""
    notes: list[str] = field(default_factory=list)
    fault: str | None = None
    """What only a person can mend, with the cure."""


async def run_once(settings: Settings, operator: OperatorConfig, occasion: Occasion, folder: Path) -> Report:
    """Whatever stops it, no work is lost: it is in the saved state, or the next run finds it on GitHub."""
    report = Report()
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, saved_state.FILE)
        settings = replace(settings, database_url=f"sqlite:///{file}")
        async with new_session(settings.environ) as session:
            try:
                signed_in = await sign_in(session, settings, occasion.repository)
                api = RepoApi(signed_in.access, signed_in.repository.full_name, signed_in.repository.id, _ignore)
                artifacts = await saved_state.own_artifacts(api, signed_in.repository, occasion.workflow)
                if not await _take_local_state(folder, file, report):
                    await saved_state.restore(api, session, artifacts, file, report.notes.append)
            except (Later, Refused, Unavailable) as trouble:
                _note(report, trouble)
                report.notes.append("This run's event was not stored. If the next run misses it, re-run this job.")
                return report
            # Only now, since the few requests above are what it takes to store the event.
            signed_in.access.allowance.keep = REQUESTS_LEFT
            try:
                async with open_services(settings, operator) as services:
                    services.own_workflow = occasion.workflow
                    await _work(services, signed_in, occasion, report)
            finally:
                await asyncio.to_thread(saved_state.save, file, folder)
            try:
                for artifact in artifacts[saved_state.KEPT :]:
                    await api.delete_artifact(artifact.id)
            except (Later, Refused, Unavailable) as trouble:
                _note(report, trouble)
    return report


async def _ignore(described: object) -> None:
    """A rename is noted once the database is open."""


async def _take_local_state(folder: Path, file: Path, report: Report) -> bool:
    """A folder that lasts, as on a machine of one's own, needs no artifact."""
    if not await asyncio.to_thread((folder / saved_state.FILE).exists):
        return False
    await asyncio.to_thread(shutil.copyfile, folder / saved_state.FILE, file)
    if not (is_whole := await saved_state.opens(file)):
        report.notes.append(saved_state.damaged(f"in {folder}"))
    return is_whole


async def _work(services: Services, signed_in: SignedIn, occasion: Occasion, report: Report) -> None:
    started, database = time.time(), services.database
    async with standalone(services, signed_in, ATTEMPTS) as worker:
        repo = await worker.context()
        try:
            await _queue_and_work(worker, repo, occasion)
        except (Later, Refused, Unavailable) as trouble:
            _note(report, trouble)
        else:
            if worker.trouble and (await services.queue.depth()).pending:
                _note(report, worker.trouble)
        finally:
            await repo.write(
                lambda store: store.prune(started - min(MOST_DAYS, services.operator.retention.days) * DAY)
            )
            await database.write(partial(operations.prune_stuck, before=started - MOST_DAYS * DAY))
            repo = await worker.context()
            report.summary = await repo.read(partial(_summary, repo, started))
            await repo.write(saved_state.prepare_for_readers)
        report.notes += repo.row.config_problems
        for stuck in await database.read(operations.stuck_work):
            if _lacks_permission(stuck):
                report.fault = _missing_permission(stuck.kind)
            elif stuck.at >= started:
                report.notes.append(f"Work of the kind “{stuck.kind}” failed: {stuck.error}")


async def _queue_and_work(worker: Standalone, repo: RepoContext, occasion: Occasion) -> None:
    services = repo.services
    # What the last run had to wait for is found out afresh. This one has seen the rate limit already.
    await services.database.write(operations.end_waits)
    await queue_event(repo, occasion.event, occasion.delivery)
    # GitHub may be back, or the workflow may have its permission by now. Any other refusal would only be repeated.
    stuck = await services.database.read(operations.stuck_work)
    await retry_stuck(
        services.database,
        services.queue,
        [each for each in stuck if _lacks_permission(each) or "Unavailable" in each.error.partition(":")[0]],
    )
    await load_configuration(repo)
    if not repo.row.learned:
        await repo.enqueue(learning())
        await repo.change(learned=True)
    try:
        await queue_missed(repo, occasion.event)
    finally:
        # History goes in before anything is judged, so that the first verdicts have evidence.
        await worker.work(PATIENCE_SECONDS, reconciling=False)
        await worker.work(PATIENCE_SECONDS)
    await _finish_the_index(await worker.context())


async def _finish_the_index(repo: RepoContext) -> None:
    """A run with nothing else to do reads the tracker, so that no failure waits for that and the state is small."""
    while not (repo.row.indexed and repo.row.commands_restored):
        try:
            await restore_commands(repo)
        except Later as pause:
            if pause.seconds:
                raise


def _lacks_permission(stuck: operations.Stuck) -> bool:
    return stuck.error.startswith("Refused: 403") and "integration" in stuck.error


def _missing_permission(kind: str = "") -> str:
    what = f"work of the kind “{kind}”, which is kept" if kind else "a request"
    return f"GitHub refused {what}, since the workflow's token lacks a permission. Give its job {PERMISSIONS}."


def _note(report: Report, trouble: Exception) -> None:
    if isinstance(trouble, RateLimited):
        reset = timestamp(time.time() + trouble.seconds)
        note = f"The token's rate limit is nearly spent, so the first run after {reset} goes on from here."
    elif isinstance(trouble, Later):
        note = f"Some work waits for {trouble}, and the next run goes on from here."
    elif isinstance(trouble, Refused):
        is_permission = trouble.lacks_permission or trouble.status == 404
        report.fault = _missing_permission() if is_permission else f"GitHub answered {trouble}. Check GITHUB_TOKEN."
        return
    else:
        note = f"{trouble}. The next run goes on from here."
    if not any(each[:20] == note[:20] for each in report.notes):
        report.notes.append(note)


def _summary(repo: RepoContext, started: float, store: Store) -> str:
    jobs = store.jobs.recorded_since(started)
    failed = [job for job in jobs if not job.passed and not job.silent]
    live = {job.key: job for job in jobs if not job.silent}
    found = store.occurrences.of_jobs(list(live)[:1000])
    flakes = store.flakes.named({each.fingerprint for each in found[:ROWS_SHOWN]})
    return render(
        "summary",
        jobs=jobs,
        failed=failed,
        rows=ROWS_SHOWN,
        decided=[(each, live[each.job], flakes.get(each.fingerprint)) for each in found],
        written=store.activity.since(started),
        dry_run=repo.config.dry_run,
    )
