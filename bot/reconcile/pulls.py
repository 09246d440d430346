"""Brings one pull request in line with its newest commit: its verdicts, automatic re-runs and its one comment."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bot.config import CONFIG_PATH, parse_layer
from bot.github import payloads
from bot.github.pacing import Urgency
from bot.github.results import result_of_check, result_of_status
from bot.ingest.index import look_if_unclear
from bot.ingest.issues import absorb_comments, forget_comment
from bot.messages.pulls import CONFIG_CHECK, config_check, pull_comment
from bot.model.fingerprints import digest
from bot.model.jobs import Job
from bot.model.pulls import Pull
from bot.model.statuses import Status
from bot.policy.attempts import standing_attempts
from bot.policy.authors import BotUser
from bot.policy.reruns import automatic_reruns, is_wanted
from bot.policy.verdicts import PullStatus, deserves_a_comment, fix_progress, have_all_passed, pull_status_of
from bot.policy.waiting import WAIT, can_comment_wait
from bot.queue.context import RepoContext
from bot.queue.tasks import CheckConfiguration, StartReruns, UpdatePull
from bot.reconcile.cases import Cases
from bot.reconcile.writing import GitHubWrite, check_budget, perform
from bot.runtime.errors import Refused
from bot.store.repo_store import Store


def pull_status(pull: Pull, is_private: bool, store: Store) -> PullStatus:
    attempts, loader = store.jobs.of_head(pull), Cases(store, is_private)
    cases = loader.of([job for job in attempts if job.pull == pull.number])
    flakes = store.statuses.on_issues(pull.fixes)
    progress = (
        fix_progress(flake, loader.timeline_on(pull.head_sha, flake), _repeats(flake, attempts, store))
        for flake in flakes
    )
    return replace(
        pull_status_of(pull, standing_attempts(pull, attempts), cases),
        fixing=[fix for fix in progress if fix],
        reruns=store.reruns.of_commit(pull.head_sha),
        corrections=store.corrections.made_on(pull.number),
    )


def _repeats(flake: Status, attempts: Sequence[Job], store: Store) -> int:
    """How often `samehere test` repeated the test with success, in the jobs that it has flaked in."""
    rosters = [store.rosters.load(job.roster) for job in attempts if job.roster and job.identity in flake.jobs]
    return sum(roster.repeats_of(flake.failure) for roster in rosters) if flake.failure else 0


async def update_pull(repo: RepoContext, work: UpdatePull) -> None:
    if (pull := await repo.read(lambda store: store.pulls.get(work.number))) is None:
        return
    status = await repo.read(partial(pull_status, pull, repo.row.private))
    have_reruns_changed = bool(status.failed or status.judged) and await repo.write(
        partial(_save_verdicts_and_reruns, repo, status)
    )
    if have_reruns_changed or await repo.read(partial(_has_overdue_reruns, pull)):
        await repo.enqueue(StartReruns(pull.number))
    # The comment tells of a new re-run, and is written once that has been tried.
    if repo.config.pulls.comment and pull.is_open and not have_reruns_changed:
        await look_if_unclear(repo)
        await _write_comment(repo, status, work.is_overdue)


def _has_overdue_reruns(pull: Pull, store: Store) -> bool:
    """Whether a waiting re-run is dropped by a new push, or its run had ended before its last failure was judged."""
    waiting = [rerun for rerun in store.reruns.waiting() if rerun.pull == pull.number]
    runs = [store.runs.get(rerun.run) for rerun in waiting if rerun.run]
    return any(run and run.done for run in runs) or any(not is_wanted(rerun, pull) for rerun in waiting)


def _save_verdicts_and_reruns(repo: RepoContext, status: PullStatus, store: Store) -> bool:
    """Store the verdicts, and line up the re-runs that they allow. Returns whether the re-runs have changed."""
    changed = (judged for judged in status.judged if judged.case.occurrence.verdict != judged.verdict)
    verdicts = [
        ((judged.case.job.key, judged.case.occurrence.id), {"verdict": judged.verdict.value}) for judged in changed
    ]
    store.occurrences.change_each(verdicts)
    deserved = automatic_reruns(status, repo.services.born_at, time.time()) if repo.config.rerun.automatic else []
    lined_up = {rerun.target: rerun for rerun in status.reruns if not rerun.request}
    new = [rerun for rerun in deserved if rerun.target not in lined_up]
    # One that was lined up before a later failure came in may no longer be deserved.
    undeserved = [
        rerun
        for rerun in lined_up.values()
        if rerun.state == "waiting" and rerun.target not in {due.target for due in deserved}
    ]
    for dropped in undeserved:
        store.reruns.remove(dropped.sha, dropped.request, dropped.target)
    store.reruns.add(new)
    if new or undeserved:
        store.pulls.mark(status.pull.number)
    return bool(new or undeserved)


async def _write_comment(repo: RepoContext, status: PullStatus, is_overdue: bool) -> None:
    pull, number = status.pull, status.pull.number
    comments, latest_at = await repo.read(lambda store: (store.comments.by_bot(number, "pull"), store.jobs.latest_at()))
    if not (comments or (repo.config.dry_run and pull.shown) or deserves_a_comment(status)):
        return
    has_said_all_passed = bool(comments) and pull.awaited is None and pull.advice == status.advice
    has_answer = status.failed or status.judged or has_said_all_passed
    awaited = None if has_answer else await _awaited_checks(repo, pull)
    if awaited != pull.awaited or not has_answer:
        await repo.write(lambda store: store.pulls.change(number, awaited=awaited))
    text = pull_comment(status, awaited is None, repo.handle, repo.row, repo.config)
    if (comments and comments[0].body == text) or (repo.config.dry_run and pull.shown == digest(text)):
        return
    if comments and not is_overdue and can_comment_wait(status, pull.advice, latest_at):
        await repo.enqueue(UpdatePull(number, is_overdue=True), at=time.time() + WAIT)
        return

    def note_written(bot: BotUser, written: list[payloads.Comment], store: Store) -> None:
        absorb_comments(bot, written, store)
        store.pulls.change(number, advice=status.advice, told_at=latest_at)

    why = f"the checks on {pull.head_sha[:7]}"
    if comments:
        call = partial(repo.api.edit_comment, comments[0].id, text)
    else:
        call = partial(repo.api.create_comment, number, text)
    try:
        write = GitHubWrite("tell author", number, Urgency.PULL, why, text, creates=not comments)
        if await perform(repo, write, call, note_written) is None:
            await repo.change(lambda store: store.pulls.change(number, shown=digest(text)), had_dry_run=True)
    except Refused as refusal:
        if refusal.is_gone and comments:
            await repo.write(partial(forget_comment, comments[0].id, number))
            await _write_comment(repo, status, is_overdue)
        elif not (refusal.is_gone or refusal.is_closed_to_comments):
            raise


async def _awaited_checks(repo: RepoContext, pull: Pull) -> tuple[str, ...] | None:
    """The names of a pull request's unfinished checks, or None once all have passed.

    Only GitHub knows them, and is asked once no workflow run is known to be going.
    """
    sha = pull.head_sha
    # From here on, the end of any check marks the pull request again.
    await repo.write(lambda store: store.pulls.change(pull.number, awaited=()))
    if await repo.read(lambda store: store.runs.any_running(sha) or not store.jobs.on_commit(sha)):
        return ()
    await check_budget(repo, Urgency.PULL)
    checks = sorted(await repo.api.check_runs(sha), key=lambda check: check.id)
    # GitHub also lists the checks of workflow runs that a later one has superseded.
    latest = {check.name: check.id for check in checks}
    results = [
        (result_of_check(check), check.conclusion)
        for check in checks
        if not check.conclusion or check.id == latest[check.name]
    ]
    results += [
        (result_of_status(status, payloads.Commit(sha)), status.state) for status in await repo.api.latest_statuses(sha)
    ]
    states = [(result.name, state) for result, state in results if not repo.ignores(result)]
    if have_all_passed([state for _, state in states]):
        return None
    return tuple(name for name, state in states if state in (None, "pending"))


async def check_configuration(repo: RepoContext, work: CheckConfiguration) -> None:
    """Tell a pull request that changes the configuration file of each mistake in it."""
    await check_budget(repo, Urgency.PULL)
    for check in await repo.api.check_runs(work.sha):
        if check.name == CONFIG_CHECK and check.app and check.app.slug == repo.bot.handle:
            return
    problems = parse_layer(await repo.api.file(CONFIG_PATH, work.sha) or b"").problems
    output, conclusion = config_check(problems), "failure" if problems else "success"
    write = GitHubWrite("check", work.number, Urgency.PULL, f"it changes {CONFIG_PATH}", output["summary"])
    await perform(repo, write, lambda: repo.api.create_check(CONFIG_CHECK, work.sha, conclusion, output))
