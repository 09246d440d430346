"""One run of the workflow: restore the state, work until nothing is left, and save it."""

import asyncio
import contextlib
import shutil
import tempfile
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bot.app.standalone import Standalone, sign_in, standalone
from bot.app.workflow import indexing, saved_state
from bot.app.workflow.codeowners import remembering_no_codeowners
from bot.app.workflow.interruption import Interruption
from bot.app.workflow.missed_results import queue_missed_results
from bot.app.workflow.missed_threads import changed_threads, handle_thread_event, take_changes
from bot.app.workflow.moments import Moment
from bot.app.workflow.privacy import prepare_for_readers
from bot.app.workflow.report import Report, lacks_permission, summary_of
from bot.app.workflow.runs import LatestRuns
from bot.ci.actions import run_of
from bot.config import OperatorConfig
from bot.github.api import RepoApi
from bot.github.payloads import Delivery
from bot.github.results import FAILED
from bot.ingest.configuration import load_configuration
from bot.ingest.events import is_of_interest
from bot.ingest.index import OVERLAP_SECONDS
from bot.ingest.past_results import learning
from bot.model.times import DAY, MINUTE
from bot.queue.context import RepoContext, open_services
from bot.queue.tasks import HISTORY_LANES, RecordRun, Webhook
from bot.queue.worker import retry_stuck
from bot.reconcile.quarantines import quarantine_updates_due
from bot.runtime.network import new_session
from bot.runtime.settings import Settings
from bot.store import operations

REQUESTS_LEFT = 200
"""The requests that a run leaves unused. All of a repository's workflows share the token's rate limit."""
PATIENCE_SECONDS = 10.0
ATTEMPTS = 4
MOST_DAYS = 30
ROSTER_BYTES = 256 << 10
"""The room for the lists of tests that passed. It is small, since every run downloads and uploads the state."""
INDEXING_SECONDS = 5 * MINUTE
"""The longest time that a run spends on the index, since other events wait for it to end."""


@dataclass(frozen=True, slots=True)
class Occasion:
    """Why the workflow runs, from the variables that Actions sets."""

    repository: str
    workflow: str
    event: str
    delivery: Delivery
    is_rerun: bool = False
    """A person has run this job again, so its event may describe the repository as it was weeks ago."""


async def run_once(
    settings: Settings, operator: OperatorConfig, occasion: Occasion, folder: Path, interruption: Interruption
) -> Report:
    """Restore the state, do all work that is due, and save the state.

    Whatever stops it, no work is lost: it is in the saved state, or the next run finds it on GitHub.
    """
    report = Report()
    async with contextlib.AsyncExitStack() as stack:
        file = Path(stack.enter_context(tempfile.TemporaryDirectory()), saved_state.FILE)
        settings = replace(settings, database_url=f"sqlite:///{file}")
        session = await stack.enter_async_context(new_session(settings.environ))
        with report.noting_trouble():
            async with interruption.allowed():
                described = None if occasion.is_rerun else occasion.delivery.repository
                signed_in = await sign_in(session, settings, occasion.repository, described)
                # Each lane may have a request under way that GitHub has not counted yet.
                signed_in.access.allowance.keep = REQUESTS_LEFT + HISTORY_LANES
                api = RepoApi(signed_in.access, signed_in.repository.full_name, signed_in.repository.id, _ignore)
                runs = LatestRuns(api, signed_in.repository, occasion.workflow)
                stack.push_async_callback(runs.aclose)
                artifacts = await saved_state.own_artifacts(api, signed_in.repository, runs)
                if not await _take_local_state(folder, file, report):
                    await saved_state.restore(api, session, artifacts, file, report.notes.append)
                source = artifacts[0].workflow_run if artifacts else None
                has_branch_moved = source is None or await runs.has_branch_moved(source.id)
                # Before the work, which may use up the requests.
                with report.noting_trouble():
                    for artifact in artifacts[saved_state.KEPT :]:
                        await api.delete_artifact(artifact.id)
            async with open_services(settings, operator) as services:
                services.own_workflow = occasion.workflow
                async with standalone(services, signed_in, ATTEMPTS) as worker:
                    try:
                        await _work_and_report(worker, runs, occasion, interruption, report, has_branch_moved)
                    finally:
                        await (await worker.context()).write(prepare_for_readers)
                        await asyncio.to_thread(saved_state.save, file, folder)
    return report


async def _ignore(described: object) -> None:
    """Ignore a repository's new description. A rename is noted once the database is open."""


async def _take_local_state(folder: Path, file: Path, report: Report) -> bool:
    """Take the state from the folder, and return whether it opens.

    A folder that lasts, as on a machine of one's own, needs no artifact.
    """
    if not await asyncio.to_thread((folder / saved_state.FILE).exists):
        return False
    await asyncio.to_thread(shutil.copyfile, folder / saved_state.FILE, file)
    if not (is_whole := await saved_state.opens(file)):
        report.notes.append(saved_state.damaged(f"in {folder}"))
    return is_whole


async def _work_and_report(
    worker: Standalone,
    runs: LatestRuns,
    occasion: Occasion,
    interruption: Interruption,
    report: Report,
    has_branch_moved: bool,
) -> None:
    started, repo = time.time(), await worker.context()
    services = repo.services
    await indexing.start_index_if_needed(repo)
    with report.noting_trouble():
        async with interruption.allowed(), remembering_no_codeowners(repo):
            await _find_work(repo, runs, occasion)
            await _work(worker, report)
            if not await indexing.is_complete(repo):
                await indexing.index_more(await worker.context(), until=time.time() + INDEXING_SECONDS)
                await _work(worker, report)
            if has_branch_moved:
                await load_configuration(await worker.context())  # so that even an idle run names a new mistake
        if worker.trouble and (await services.queue.depth()).pending:
            report.note(worker.trouble)
    horizon = started - min(MOST_DAYS, services.operator.retention.days) * DAY
    await repo.write(lambda store: store.prune(horizon, roster_bytes=ROSTER_BYTES))
    await services.database.write(partial(operations.prune_stuck, before=started - MOST_DAYS * DAY))
    repo = await worker.context()
    report.summary = await repo.read(partial(summary_of, repo, started))
    report.notes += [*repo.row.config_problems, *filter(None, [await indexing.progress(repo)])]
    report.note_stuck(await services.database.read(operations.stuck_work), since=started)


async def _find_work(repo: RepoContext, runs: LatestRuns, occasion: Occasion) -> None:
    """Queue this run's event, what the last run had to leave, and whatever has happened since."""
    services, now, event, delivery = repo.services, time.time(), occasion.event, occasion.delivery
    if (duty_began := await Moment.DUTY_BEGAN.get(repo)) is None:
        duty_began = services.born_at if repo.row.polled_at else await runs.duty_began(services.born_at)
        await Moment.DUTY_BEGAN.set(repo, duty_began)
    # What the last run had to wait for is found out afresh. This one has seen the rate limit already.
    await services.database.write(operations.end_waits)
    # GitHub may be back, or the workflow may have its permission by now. Any other refusal would only be repeated.
    stuck = await services.database.read(operations.stuck_work)
    curable = [work for work in stuck if lacks_permission(work) or "Unavailable" in work.error.partition(":")[0]]
    await retry_stuck(services.database, services.queue, curable)

    if event == "workflow_run":
        # No event tells a workflow of a single job of another, so all jobs of a run are read when it ends.
        if (run := delivery.workflow_run) and run.status == "completed" and not runs.is_of_own_file(run):
            await repo.write(lambda store: store.runs.note(run_of(run, repo.row.id)))
            await repo.enqueue(RecordRun(run))
    elif delivery.issue:
        await load_configuration(repo)
        await handle_thread_event(repo, event, delivery)
    elif is_of_interest(event, delivery.action, delivery.state):
        await repo.enqueue(Webhook(event, delivery))

    since = max(duty_began, repo.row.polled_at - OVERLAP_SECONDS)
    threads = await changed_threads(repo, since)
    if not await indexing.is_complete(repo):
        await load_configuration(repo)
    await take_changes(repo, threads, since, duty_began)
    # The index now has all that was written before this run, unless a write of the last one is still on its way.
    in_doubt_until = repo.row.unclear_until if (repo.row.unclear_until or 0) > now else None
    await repo.change(issues_cursor=now - OVERLAP_SECONDS, comments_cursor=now - OVERLAP_SECONDS)
    await repo.change(unclear_until=in_doubt_until)
    outcome = delivery.check_run.conclusion if delivery.check_run else delivery.state
    await queue_missed_results(repo, runs, event, outcome not in FAILED, since, duty_began)
    await repo.change(polled_at=now)
    await repo.enqueue(*await repo.read(partial(quarantine_updates_due, repo.config)))
    if not repo.row.learned:
        await repo.enqueue(learning())
        await repo.change(learned=True)


async def _work(worker: Standalone, report: Report) -> None:
    """Index, record and then judge.

    History goes in before anything is judged, so that the first verdicts have evidence.
    """
    await indexing.index_before_judging(await worker.context())
    await worker.work(PATIENCE_SECONDS, reconciling=False)
    with report.noting_trouble():
        await indexing.search_for_new_failures(await worker.context())
        await worker.work(PATIENCE_SECONDS)
