"""Verbs that run a pull request's jobs again."""

import time
from collections.abc import Sequence

from bot.ci import service_of
from bot.ci.actions import run_id_of
from bot.ci.configured import ConfiguredService
from bot.commands.verbs import Arguments, CommandError, Invocation, Who, verb
from bot.github import payloads
from bot.github.api import unless_gone
from bot.github.results import Result, result_of_check, result_of_status
from bot.messages import replies
from bot.model.pulls import Pull
from bot.policy import reruns
from bot.policy.reruns import REQUESTS_PER_COMMIT, Rerunnable
from bot.queue.context import RepoContext
from bot.queue.tasks import StartReruns
from bot.runtime.errors import Refused, ServiceUnavailable
from bot.store.repo_store import Store

# A command is tried again this often for a service that does not answer. Then its reply says so.
RETRIES = 2


@verb("rerun", "", Who.AUTHOR, on="a pull request")
async def rerun(call: Invocation, arguments: Arguments) -> None:
    """Run the failed jobs again, once their workflow has ended."""
    await run_ci(call, ())


@verb("run ci", "[JOB, …]", Who.AUTHOR, on="a pull request")
async def run_ci(call: Invocation, names: Arguments) -> None:
    """Run the jobs whose names contain JOB again; with `[all]`, the failed ones."""
    repo, key = call.repo, call.text.key
    pull = await call.pull()
    names = () if "all" in map(str.casefold, names) else names
    jobs, troubles = await _rerunnable(call, pull, names) if pull.is_open else ([], [])
    if not (chosen := reruns.named(jobs, names)):
        raise CommandError(_reply_for(repo, troubles) or replies.nothing_to_rerun(names, _names_of(jobs)))
    if not reruns.may_request(await repo.read(lambda store: store.reruns.of_commit(pull.head_sha)), key):
        raise CommandError(replies.rerun_limit(REQUESTS_PER_COMMIT))

    def save(store: Store) -> None:
        store.reruns.add(reruns.requested_reruns(key, pull, chosen, bool(names), time.time()))
        store.pulls.mark(pull.number)

    await repo.write(save)
    await repo.enqueue(StartReruns(pull.number))
    if not names and (reply := _reply_for(repo, troubles)):
        call.replies.append(reply)


def _names_of(jobs: Sequence[Rerunnable]) -> list[str]:
    return list(dict.fromkeys(job.name for job in jobs))


def _reply_for(repo: RepoContext, troubles: Sequence[Refused | ServiceUnavailable]) -> str:
    """The reply about the services that refused or did not answer.

    An outage is raised at first, to retry the command. That queues none of the other services' re-runs twice.
    """
    outage = next((trouble for trouble in troubles if isinstance(trouble, ServiceUnavailable)), None)
    if outage and repo.taken and repo.taken.task.attempt < RETRIES:
        raise outage
    reasons = dict.fromkeys(trouble.message if isinstance(trouble, Refused) else str(trouble) for trouble in troubles)
    return "\n\n".join(replies.refused("rerun", reason) for reason in reasons)


async def _rerunnable(
    call: Invocation, pull: Pull, names: Sequence[str]
) -> tuple[list[Rerunnable], list[Refused | ServiceUnavailable]]:
    """The jobs that could be run again, and the errors of services that did not list a failed result's jobs.

    GitHub is asked, since it also knows the jobs that the bot has not read yet, or ignores.
    """
    repo = call.repo
    sha, row, config = pull.head_sha, repo.row, repo.config
    is_on_branch = reruns.is_a_branchs_head(pull, row, config) or await repo.api.contains(row.default_branch, sha)
    results = [result_of_check(check) for check in await repo.api.check_runs(sha)]
    results += [result_of_status(status, payloads.Commit(sha)) for status in await repo.api.latest_statuses(sha)]
    has_failure = any(result.failed for result in results)
    jobs, troubles = list[Rerunnable](), list[Refused | ServiceUnavailable]()
    for result in results:
        if has_failure and not (names or result.failed):
            continue  # it would cost a request, and add nothing
        if call.is_repeat and not await _is_unchanged_since(repo, result, call.text.at):
            continue
        service = service_of(repo, result)
        try:
            jobs += await service.rerunnable(result)
        except (Refused, ServiceUnavailable) as trouble:
            # A workflow run that has been deleted is no trouble.
            if result.failed and isinstance(service, ConfiguredService):
                troubles.append(trouble)
    return [job for job in jobs if reruns.is_pulls_own(job.trigger, pull, is_on_branch, row, config)], troubles


async def _is_unchanged_since(repo: RepoContext, result: Result, at: float) -> bool:
    """Whether this job was there at that time, and nobody has run it again since."""
    if (id := run_id_of(result)) is None:
        return result.finished_at <= at
    job, run = await unless_gone(repo.api.job(result.id)), await unless_gone(repo.api.run(id))
    if job is None or run is None or job.created_at is None:
        return False
    return job.created_at.timestamp() <= at and job.run_attempt == run.run_attempt
