"""Which jobs of a pull request to run again."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bot.facts import Job, Pull, Rerun
from bot.policy.verdicts import Judged

REQUESTS_PER_COMMIT = 3


@dataclass(frozen=True, slots=True)
class Rerunnable:
    """A job that the bot could start again: on Actions it has a run, on Jenkins a build."""

    name: str
    failed: bool
    id: int = 0
    run: int | None = None
    build: str | None = None


def automatic_reruns(
    pull: Pull, failed: Sequence[Job], judged: Sequence[Judged], since: float, now: float
) -> list[Rerun]:
    """Results from before `since` may have been re-run already, on a record that is lost."""
    excused = {each.case.job.key for each in judged}
    if not pull.is_open or not all(each.verdict.may_pass_on_rerun for each in judged):
        return []
    if any(job.key not in excused for job in failed):
        return []
    return [
        Rerun(
            request="",
            target=str(job.run or job.series),
            pull=pull.number,
            sha=job.sha,
            at=now,
            run=job.run,
            build=job.build,
        )
        for job in failed
        if (job.run or job.build) and job.attempt == 1 and not job.queued and job.finished_at >= since
    ]


def named(jobs: Sequence[Rerunnable], names: Sequence[str]) -> list[Rerunnable]:
    """The jobs whose names contain one of these; without names, those that failed."""
    parts = [name.casefold() for name in names]
    if not parts:
        return [job for job in jobs if job.failed]
    return [job for job in jobs if any(part in job.name.casefold() for part in parts)]


def requested_reruns(request: str, pull: Pull, jobs: Sequence[Rerunnable], by_name: bool, now: float) -> list[Rerun]:
    """One for each workflow run or build, since GitHub takes only one such call while a run is going."""
    targets: dict[str, list[Rerunnable]] = defaultdict(list)
    for job in jobs:
        targets[str(job.run or job.build)].append(job)
    return [
        Rerun(
            request=request,
            target=target,
            pull=pull.number,
            sha=pull.head_sha,
            at=now,
            run=group[0].run,
            jobs=tuple(job.id for job in group) if by_name else (),
            only_failed=all(job.failed for job in group),
            build=group[0].build,
        )
        for target, group in targets.items()
    ]


def may_request(earlier: Sequence[Rerun], request: str) -> bool:
    return len({rerun.request for rerun in earlier} - {"", request}) < REQUESTS_PER_COMMIT
