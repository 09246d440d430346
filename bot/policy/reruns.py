"""Which jobs of a pull request to run again."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bot.config import Config
from bot.model.jobs import Job
from bot.model.pulls import Pull, Rerun
from bot.model.repos import Repo
from bot.policy.trust import Trigger, is_pull_event, is_trusted_branch
from bot.policy.verdicts import PullStatus, Verdict

REQUESTS_PER_COMMIT = 3


@dataclass(frozen=True, slots=True)
class Rerunnable:
    """A job that the bot could start again, as part of a workflow run or of a build."""

    name: str
    failed: bool
    trigger: Trigger
    id: int = 0
    build: str | None = None


def can_be_rerun(job: Job) -> bool:
    """Whether the bot can start this job again.

    A build that the bot may only read is known by a digest in place of its address.
    """
    return job.run is not None or "://" in (job.build or "")


def automatic_reruns(status: PullStatus, since: float, now: float) -> list[Rerun]:
    """A re-run for each workflow run or build, if every failure is known to come and go.

    A build from before `since` may have been re-run already, on a record that is lost. A run shows its attempt.
    """
    pull = status.pull
    if not pull.is_open or status.unexplained or not all(judged.verdict.may_pass_on_rerun for judged in status.judged):
        return []
    jobs = {
        str(job.run or job.series): job
        for job in (judged.case.job for judged in status.judged if not judged.case.job.passed)
    }
    return [
        Rerun(request="", target=target, pull=pull.number, sha=job.sha, at=now, run=job.run, build=job.build)
        for target, job in jobs.items()
        if can_be_rerun(job) and (job.run or job.finished_at >= since)
        if job.attempt == 1 and not (job.queued or job.silent)
    ]


def may_start(rerun: Rerun, failed_now: Collection[str], status: PullStatus) -> bool:
    """Whether a re-run may be sent now.

    An automatic re-run waits until each job that its service says has failed is read and excused.
    """
    return bool(rerun.request) or (
        set(failed_now) <= {job.key for job in status.failed} and bool(automatic_reruns(status, 0.0, rerun.at))
    )


def is_covered(rerun: Rerun, on_commit: Sequence[Rerun]) -> bool:
    """Whether another call runs this build's failed jobs again, so that this one would do it twice.

    Each failed job lines up an automatic re-run. Of the requests that wait for the build's end, the last is sent.
    """
    others = [other for other in on_commit if other.build == rerun.build and not other.jobs]
    if not rerun.request and any(other.state == "sent" for other in others):
        return True
    waiting = [other for other in others if other.request and other.state == "waiting"]
    return not rerun.jobs and any(not rerun.request or other.at > rerun.at for other in waiting)


def is_wanted(rerun: Rerun, pull: Pull | None) -> bool:
    return pull is not None and pull.is_open and pull.head_sha == rerun.sha


def is_a_branchs_head(pull: Pull, repo: Repo, config: Config) -> bool:
    return not pull.fork and is_trusted_branch(pull.head_branch, repo, config)


def is_pulls_own(trigger: Trigger, pull: Pull, is_on_branch: bool, repo: Repo, config: Config) -> bool:
    """Whether a run or a build belongs to the pull request, and not to a trusted branch.

    Anyone can open a pull request whose head is on a trusted branch, and that branch's jobs may deploy.
    """
    if run := trigger.run:
        return is_pull_event(run) or (run.event == "push" and run.head_label == pull.head_label and not is_on_branch)
    return trigger.pull == pull.number or not (is_on_branch or is_trusted_branch(trigger.branch or "", repo, config))


def named(jobs: Sequence[Rerunnable], names: Sequence[str]) -> list[Rerunnable]:
    """The jobs whose names contain one of these; without names, those that failed."""
    parts = [name.casefold() for name in names]
    if not parts:
        return [job for job in jobs if job.failed]
    return [job for job in jobs if any(part in job.name.casefold() for part in parts)]


def requested_reruns(request: str, pull: Pull, jobs: Sequence[Rerunnable], by_name: bool, now: float) -> list[Rerun]:
    """A re-run for each workflow run or build of these jobs. GitHub takes only one such call while a run is going."""
    targets: dict[str, list[Rerunnable]] = defaultdict(list)
    for job in jobs:
        targets[str(job.trigger.run.id if job.trigger.run else job.build)].append(job)
    return [
        Rerun(
            request=request,
            target=target,
            pull=pull.number,
            sha=pull.head_sha,
            at=now,
            run=run.id if (run := group[0].trigger.run) else None,
            attempt=run.attempt if run else 1,
            jobs=tuple(job.id for job in group) if by_name else (),
            only_failed=all(job.failed for job in group),
            build=group[0].build,
        )
        for target, group in targets.items()
    ]


def may_request(earlier: Sequence[Rerun], request: str) -> bool:
    return len({rerun.request for rerun in earlier} - {"", request}) < REQUESTS_PER_COMMIT


def would_rerun_work(status: PullStatus) -> bool:
    """Whether `@bot rerun` is worth offering: it can reach a failed job, and that job could then pass.

    A merge queue's jobs are out of its reach. A re-run tests the same code, so it cannot get past a broken base.
    """
    hopeless = {judged.case.job.key for judged in status.judged if judged.verdict is Verdict.BROKEN}
    has_target = any(can_be_rerun(job) and not job.queued and job.key not in hopeless for job in status.failed)
    return has_target and may_request(status.reruns, "")
