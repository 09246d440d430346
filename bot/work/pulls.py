"""Bringing one pull request in line with its newest commit: its verdicts, automatic re-runs and its one comment."""

import time
from dataclasses import replace
from functools import partial

from bot.config import Config
from bot.errors import Refused
from bot.facts import Pull, digest
from bot.github.pacing import Urgency
from bot.messages.pulls import Status, pull_comment
from bot.policy.reruns import automatic_reruns
from bot.policy.verdicts import Judged, deserves_a_comment, verdict_of
from bot.store.repository import Store
from bot.work.cases import Cases
from bot.work.index import look_if_unclear
from bot.work.mirror import absorb_comments, forget_comment
from bot.work.repository import Repository
from bot.work.writing import Deed, perform

_NOT_IN_THE_WAY = ("success", "neutral", "skipped")


def status_of(pull: Pull, config: Config, store: Store) -> Status:
    failed = [job for job in store.jobs.latest_of(pull) if not job.passed]
    cases = Cases(store)
    standing = [case for job in failed for case in cases.of(job) if not case.occurrence.is_retried_away]
    return Status(pull, failed, [Judged(case, verdict_of(case, config)) for case in standing])


async def assess_pull(repo: Repository, pull: Pull) -> Status:
    """Work out the verdicts, note them for the bot's own score, and line up the re-runs that they allow."""
    status = await repo.read(partial(status_of, pull, repo.config))
    if status.failed:
        await repo.write(partial(_note, repo, status))
    return status


def _note(repo: Repository, status: Status, store: Store) -> None:
    for judged in status.judged:
        occurrence, home = judged.case.occurrence, judged.case.home
        if occurrence.verdict != judged.verdict:
            store.occurrences.change(occurrence.job, occurrence.id, verdict=judged.verdict.value)
        if home and not occurrence.counted and occurrence.issue != home.issue.number:
            note = "its issue came after it"
            store.occurrences.change(occurrence.job, occurrence.id, issue=home.issue.number, note=note)
    if repo.config.rerun.automatic:
        # One that was lined up before a later failure came in may no longer be deserved.
        store.reruns.drop_waiting_automatic(status.pull.head_sha)
        store.reruns.add(
            automatic_reruns(status.pull, status.failed, status.judged, repo.services.born_at, time.time())
        )


async def update_comment(repo: Repository, status: Status) -> None:
    if repo.config.pulls.comment:
        await look_if_unclear(repo)
        await _write_comment(repo, status)
    await repo.write(lambda store: store.pulls.unmark(status.pull))


async def _write_comment(repo: Repository, status: Status) -> None:
    pull, number = status.pull, status.pull.number
    comments, reruns, corrections = await repo.read(
        lambda store: (
            store.comments.by_bot(number, "pull"),
            store.reruns.of_commit(pull.head_sha),
            store.corrections.made_on(number),
        )
    )
    has_comment = bool(comments) or (repo.config.dry_run and bool(pull.shown))
    if not has_comment and not (pull.is_open and deserves_a_comment(status.judged)):
        return
    all_passed = not status.failed and await _all_passed(repo, pull)
    if not (status.failed or all_passed or pull.is_open):
        return
    text = pull_comment(replace(status, reruns=reruns, corrections=corrections), all_passed, repo.handle, repo.config)
    if (comments and comments[0].body == text) or (repo.config.dry_run and pull.shown == digest(text)):
        return
    deed = Deed("tell author", number, Urgency.PULL, f"the checks on {pull.head_sha[:7]}", text, creates=not comments)
    if comments:
        call = partial(repo.api.edit_comment, comments[0].id, text)
    else:
        call = partial(repo.api.create_comment, number, text)
    try:
        if await perform(repo, deed, call, absorb_comments) is None:
            await repo.write(lambda store: store.pulls.change(number, shown=digest(text)))
    except Refused as refusal:
        if refusal.is_gone and comments:
            await repo.write(partial(forget_comment, comments[0].id, number))
            await _write_comment(repo, status)
        elif not (refusal.is_gone or refusal.is_closed_to_comments):
            raise


async def _all_passed(repo: Repository, pull: Pull) -> bool:
    """Only GitHub knows which checks are still to finish. It is asked once no workflow is known to be running."""
    sha = pull.head_sha
    if await repo.read(lambda store: store.runs.any_running(sha) or not store.jobs.latest_of(pull)):
        return False
    checks = [check for check in await repo.api.check_runs(sha) if not repo.ignores(check.name, check.app)]
    # GitHub also lists the checks of workflow runs that a later one has superseded.
    latest = {check.name: check.id for check in sorted(checks, key=lambda check: check.id)}
    states = [check.conclusion for check in checks if check.conclusion is None or check.id == latest[check.name]]
    states += [each.state for each in await repo.api.latest_statuses(sha) if not repo.ignores(each.context)]
    return all(state in _NOT_IN_THE_WAY for state in states)
