"""Starts a pull request's re-runs that are waiting, each once."""

from functools import partial

from bot.ci import service_of_rerun
from bot.github.pacing import Urgency
from bot.messages import replies
from bot.messages.markers import Marker
from bot.model.pulls import Rerun, RerunState
from bot.model.times import MINUTE
from bot.policy.reruns import is_wanted, may_start
from bot.queue.context import RepoContext
from bot.queue.tasks import StartReruns
from bot.reconcile.pulls import pull_status
from bot.reconcile.writing import GitHubWrite, check_budget, perform, reply_once
from bot.runtime.errors import Refused, Unavailable
from bot.store.repo_store import Store


async def start_reruns(repo: RepoContext, work: StartReruns) -> None:
    """Start each of a pull request's waiting re-runs. One service that is down does not hold up another's."""
    outages = []
    for rerun in await repo.read(lambda store: store.reruns.waiting()):
        try:
            if rerun.pull == work.pull:
                await _start(repo, rerun)
        except Unavailable as outage:
            outages.append(outage)
        except Refused as refusal:
            if "already running" in refusal.message:
                outages.append(Unavailable("the workflow has not quite ended"))
                continue
            if rerun.request:
                text, marker = (
                    replies.refused("rerun", refusal.message),
                    Marker("reply", answers=f"rerun {rerun.request}"),
                )
                await reply_once(repo, rerun.pull, text, marker, rerun.at - MINUTE, Urgency.COMMAND)
            await _set_state(repo, rerun, "dropped")
    if outages:
        raise outages[0]


async def _start(repo: RepoContext, rerun: Rerun) -> None:
    pull, service = await repo.read(lambda store: store.pulls.get(rerun.pull)), service_of_rerun(repo, rerun)
    if pull is None or service is None or not is_wanted(rerun, pull):
        await _set_state(repo, rerun, "dropped")
        return
    urgency = Urgency.COMMAND if rerun.request else Urgency.PULL
    await check_budget(repo, urgency)
    call = await service.rerun_call(rerun)
    if call == "running":
        return
    if not isinstance(call, str):
        if not may_start(rerun, call.failed, await repo.read(partial(pull_status, pull, repo.row.private))):
            return

        async def send() -> None:
            if not call.can_be_repeated:  # a missing re-run costs less than a double one
                await _set_state(repo, rerun, "sent")
            await call.send()

        why = "someone asked for it" if rerun.request else "every failure is known to come and go"
        await perform(repo, GitHubWrite("rerun", rerun.pull, urgency, why), send)
    await _set_state(repo, rerun, "sent")


async def _set_state(repo: RepoContext, rerun: Rerun, state: RerunState) -> None:
    def save(store: Store) -> None:
        store.reruns.change(rerun.sha, rerun.request, rerun.target, state=state)
        store.pulls.mark(rerun.pull)

    await repo.write(save)
