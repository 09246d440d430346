"""Starting the re-runs that are waiting, each once."""

from collections.abc import Awaitable, Callable
from functools import partial

from bot.ci.actions import job_key
from bot.ci.jenkins_links import build_at
from bot.ci.results import FAILED
from bot.errors import Refused, Unavailable
from bot.facts import Rerun
from bot.github.pacing import MINUTE, Urgency
from bot.messages import replies
from bot.messages.markers import Marker
from bot.policy.verdicts import Verdict
from bot.store.repository import Store
from bot.work.replying import reply_once
from bot.work.repository import Repository
from bot.work.writing import Deed, perform


async def start_rerun(repo: Repository, rerun: Rerun) -> None:
    pull = await repo.read(lambda store: store.pulls.get(rerun.pull))
    try:
        if pull is None or not pull.is_open or pull.head_sha != rerun.sha:
            await _set_state(repo, rerun, "dropped")
        elif rerun.run:
            await _rerun_on_actions(repo, rerun, rerun.run)
        else:
            await _rerun_on_jenkins(repo, rerun)
    except Refused as refusal:
        if "already running" in refusal.message:
            raise Unavailable("the workflow has not quite ended") from refusal
        if rerun.request:
            text = replies.refused("rerun", refusal.message)
            marker = Marker("reply", answers=f"rerun {rerun.request}")
            await reply_once(repo, rerun.pull, text, marker, rerun.at - MINUTE, Urgency.COMMAND)
        await _set_state(repo, rerun, "dropped")


async def _rerun_on_actions(repo: Repository, rerun: Rerun, run_id: int) -> None:
    run = await repo.api.run(run_id)
    if run.run_attempt > rerun.attempt:
        # Someone was quicker, or it was our own call and its answer was lost.
        await _set_state(repo, rerun, "sent")
        return
    if run.status != "completed" or (not rerun.request and not await _has_judged_all(repo, run_id)):
        return
    if len(rerun.jobs) == 1:
        call = partial(repo.api.rerun_job, rerun.jobs[0])
    else:
        call = partial(repo.api.rerun_run, run_id, rerun.only_failed)
    await _send(repo, rerun, call)
    await _set_state(repo, rerun, "sent")


async def _has_judged_all(repo: Repository, run: int) -> bool:
    """The news that a run has ended can overtake the reading of its last log."""
    failed = [
        job_key(job.check_run)
        for job in await repo.api.jobs(run)
        if job.conclusion in FAILED and not repo.ignores(job.name)
    ]
    return await repo.read(partial(_are_excused, failed))


def _are_excused(keys: list[str], store: Store) -> bool:
    verdicts = [[each.verdict for each in store.occurrences.of_job(key) if not each.is_retried_away] for key in keys]
    return all(job and all(verdict and Verdict(verdict).may_pass_on_rerun for verdict in job) for job in verdicts)


async def _rerun_on_jenkins(repo: Repository, rerun: Rerun) -> None:
    jenkins = repo.services.jenkins
    build = build_at(rerun.build or "", repo.services.operator.ci, repo.facts.name)
    if build is None:
        await _set_state(repo, rerun, "dropped")
        return
    build, state = await jenkins.resolve(build)
    if state.building:
        return

    async def at_most_once() -> None:
        # Jenkins cannot be asked whether a request arrived, and a missing re-run costs less than a double one.
        await _set_state(repo, rerun, "sent")
        await jenkins.rebuild(build)

    await _send(repo, rerun, at_most_once)
    await _set_state(repo, rerun, "sent")


async def _send(repo: Repository, rerun: Rerun, call: Callable[[], Awaitable[None]]) -> None:
    why = "someone asked for it" if rerun.request else "every failure is known to come and go"
    await perform(repo, Deed("rerun", rerun.pull, Urgency.COMMAND if rerun.request else Urgency.PULL, why), call)


async def _set_state(repo: Repository, rerun: Rerun, state: str) -> None:
    def save(store: Store) -> None:
        store.reruns.change(rerun.sha, rerun.request, rerun.target, state=state)
        store.pulls.mark(rerun.pull)

    await repo.write(save)
