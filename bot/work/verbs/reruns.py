"""Verbs that run a pull request's jobs again."""

import time
from dataclasses import replace

from bot.ci import actions
from bot.ci.jenkins_links import build_at
from bot.ci.results import FAILED
from bot.commands.grammar import Shape
from bot.facts import Pull
from bot.messages import replies
from bot.policy.reruns import REQUESTS_PER_COMMIT, Rerunnable, may_request, named, requested_reruns
from bot.work.origins import known_run
from bot.work.repository import Repository
from bot.work.verbs.table import Arguments, Mistake, Request, Who, verb


@verb("rerun", "", Shape.NONE, Who.AUTHOR, on="a pull request")
async def rerun(request: Request, arguments: Arguments) -> None:
    """Run the failed jobs again, once their workflow has ended."""
    await run_ci(request, ())


@verb("run ci", "[JOB, …]", Shape.OPTIONAL_LIST, Who.AUTHOR, on="a pull request")
async def run_ci(request: Request, names: Arguments) -> None:
    """Run the jobs whose names contain JOB again; with `[all]`, the failed ones."""
    repo, key = request.repo, request.order.key
    pull = await request.pull()
    jobs = await _rerunnable(repo, pull) if pull.is_open else []
    names = () if "all" in map(str.casefold, names) else names
    if not (chosen := named(jobs, names)):
        raise Mistake(replies.nothing_to_rerun(names, [job.name for job in jobs]))
    if not may_request(await repo.read(lambda store: store.reruns.of_commit(pull.head_sha)), key):
        raise Mistake(replies.rerun_limit(REQUESTS_PER_COMMIT))
    reruns = [
        replace(each, attempt=(await repo.api.run(each.run)).run_attempt) if each.run else each
        for each in requested_reruns(key, pull, chosen, bool(names), time.time())
    ]
    await repo.write(lambda store: store.reruns.add(reruns))
    await repo.write(lambda store: store.pulls.mark(pull.number))


async def _rerunnable(repo: Repository, pull: Pull) -> list[Rerunnable]:
    """Asked of GitHub, which also knows the jobs that the bot has not read yet, or ignores."""
    jobs, links, sha = [], [], pull.head_sha
    # Anyone can open a pull request whose head is a branch's commit, and that branch's jobs may deploy.
    is_on_branch = not pull.fork and repo.trusts(pull.head_label.partition(":")[2])
    is_on_branch = is_on_branch or await repo.api.contains(repo.facts.default_branch, sha)
    for check in await repo.api.check_runs(sha):
        if run := actions.run_of(check):
            known = await known_run(repo, run)
            is_own_push = known.event == "push" and known.head_label == pull.head_label and not is_on_branch
            if known.event.startswith("pull_request") or is_own_push:
                jobs.append(Rerunnable(check.name, check.conclusion in FAILED, check.id, run))
        else:
            links.append((check.name, check.conclusion, check.details_url))
    links += [(status.context, status.state, status.target_url) for status in await repo.api.latest_statuses(sha)]
    for name, state, link in links:
        build = build_at(link or "", repo.services.operator.ci, repo.facts.name)
        if build and (build.pull == pull.number or not (is_on_branch or repo.trusts(build.branch or ""))):
            jobs.append(Rerunnable(name, state in FAILED, build=link if build.ambiguous else build.url))
    return jobs
