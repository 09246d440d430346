"""Turns a result into its jobs, for the services that list a build's jobs. A subclass only makes the requests."""

import abc
import asyncio
import re
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar, Generic, Literal

from bot.ci.build_source import OtherBuild
from bot.ci.checks import own_words
from bot.ci.configured import ConfiguredService
from bot.ci.download import BATCH_BYTES, Log, ServiceRefused, read_log, stream_body
from bot.ci.links import BuildLink
from bot.ci.listings import FAILURES, Detail, JobOutcome, ListedBuild, ListedJob, latest_attempts, to_run_again
from bot.ci.service import (
    FinishedJob,
    Read,
    RerunCall,
    after_time_limit,
    job_of,
    names_a_failed_test,
    trigger_of,
    unread,
)
from bot.config import matches_any
from bot.failures import Reading, combine
from bot.failures.reports.xml import ReportLimits, read_xml
from bot.github.results import Result, bounded
from bot.model.fingerprints import digest
from bot.model.jobs import Job
from bot.model.pulls import Rerun
from bot.policy.reruns import Rerunnable
from bot.policy.trust import Trigger
from bot.runtime.errors import Refused, ServiceUnavailable

LOGS_PER_JOB = 200
REPORTS_PER_JOB = 50
REPORT_BYTES = 200 << 20
CLOCKS_DIFFER = 5.0
# There are one or more test failures detected in result files.
_ABOUT_FAILED_TESTS = re.compile(r"one or more test failures|test failures detected", re.IGNORECASE)


class BuildService(ConfiguredService[BuildLink, ListedBuild[Detail]], Generic[Detail]):
    time_limit: ClassVar[bytes | None] = None
    """What ends the log of a step that ran out of time, in a job that is listed as merely failed."""
    reruns_need_a_token: ClassVar[bool] = True

    @abc.abstractmethod
    async def logs(self, build: ListedBuild[Detail], job: ListedJob[Detail]) -> list[Log]:
        """Read a log for each step or container that failed. For a passed job, read all that may hold tests."""

    @abc.abstractmethod
    async def reports(self, build: ListedBuild[Detail], job: ListedJob[Detail]) -> list[Reading]: ...

    @abc.abstractmethod
    async def start_again(
        self, build: ListedBuild[Detail], jobs: Sequence[ListedJob[Detail]], rerun: Rerun
    ) -> RerunCall | Literal["sent"]:
        """The call that runs these jobs again. They are all that failed, unless `rerun.jobs` names them."""

    def stand_in(self, result: Result) -> tuple[Job, Trigger]:
        return job_of(result, f"{'c' if result.check else 's'}{result.id}"), trigger_of(result)

    async def jobs(self, result: Result) -> Sequence[FinishedJob]:
        try:
            build = await self._build_of(result)
        except OtherBuild:
            if result.passed:
                return []
            raise
        linked = self._linked(build, result)
        listed = [replace(job, outcome=_outcome(job, result, self._link(result.link))) for job in linked or build.jobs]
        outcomes = {job.outcome for job in listed}
        if result.failed and not result.cancelled and outcomes.isdisjoint(FAILURES):
            if "running" in outcomes and outcomes.isdisjoint(("soft failed", "aborted")):
                self._not_yet(result)
            if build.has_failed and not linked:
                raise ServiceRefused(404, "the build has failed outside its jobs")
        if result.passed and linked and listed[-1].outcome == "running":
            self._not_yet(result)
        attempts, finished = Counter[str](), []
        last = Counter(job.name for job in listed)
        for job in listed:
            attempts[job.name] += 1
            if job.outcome in ("passed", *FAILURES) and not self._ignores(job):
                recorded = self._job(result, build, job, attempts[job.name], last[job.name])
                is_alone = bool(linked) and job is listed[-1]
                read = partial(self._read, result if is_alone else None, result.passed, build, job)
                finished.append(FinishedJob(recorded, _trigger(result, build), read, is_alone))
        return [*finished, *await self._pass_after_unread_failure(result, finished)]

    async def _build_of(self, result: Result) -> ListedBuild[Detail]:
        """Fetch a result's build, or take it from the cache.

        One build posts dozens of results. An answer serves the rest of its task, and any result that is older than it.
        """
        key, now = self._cache_key(result), time.time()
        asked_at, task, build = self.repo.services.answers.get(key, (0.0, None, None))
        is_this_tasks = task is not None and task is self.repo.taken
        if build is None or not (is_this_tasks or asked_at > result.finished_at + CLOCKS_DIFFER):
            build = await self._verified(result.link, result.sha)
            self.repo.services.answers[key] = now, self.repo.taken, build
        listed: ListedBuild[Detail] = build
        return listed

    def _cache_key(self, result: Result) -> tuple[object, ...]:
        link = self._link(result.link)
        return self.repo.row.id, self.site, link.project, link.build, result.sha

    def _not_yet(self, result: Result) -> None:
        self.repo.services.answers.pop(self._cache_key(result), None)
        raise ServiceUnavailable(f"{self.title} still lists the job as running")

    def _link(self, address: str) -> BuildLink:
        link = self.parse(self.server, address)
        assert link is not None
        return link

    async def _verified(self, address: str, sha: str) -> ListedBuild[Detail]:
        try:
            return await self.own_build(self._link(address), sha)
        except ServiceRefused as refusal:
            if self.server.token_env is None and refusal.status in (302, 401, 403, 404):
                raise ServiceRefused(refusal.status, f"{refusal.message}; a private project needs a token") from None
            raise

    def _linked(self, build: ListedBuild[Detail], result: Result) -> list[ListedJob[Detail]]:
        """The attempts of the one job that the result is about. Empty if the result is about the whole build."""
        id = self._link(result.link).job.lower()
        name = next((job.name for job in build.jobs if id in job.linked_as), result.name)
        return [job for job in build.jobs if job.name == name]

    def _ignores(self, job: ListedJob[Detail]) -> bool:
        return matches_any(job.name, self.repo.config.checks.ignore)

    def _key(self, sha: str, job: ListedJob[Detail]) -> str:
        return f"b{digest(f'{self.name} {sha} {job.id}')}"

    @property
    def _can_rerun(self) -> bool:
        return self.server.token_env is not None or not self.reruns_need_a_token

    def _job(self, result: Result, build: ListedBuild[Detail], job: ListedJob[Detail], attempt: int, last: int) -> Job:
        # Where the service gives no times, earlier attempts still have to end earlier.
        finished_at = job.finished_at or result.finished_at - (last - attempt) / 1000
        started_at = job.started_at or finished_at - result.seconds
        identity = bounded(job.identity or job.name).casefold()
        return replace(
            job_of(result, self._key(result.sha, job), job.name),
            identity=identity,
            series=f"merged {identity}" if build.is_merged else identity,
            merged_with=build.merged_with,
            url=job.url,
            passed=job.outcome == "passed",
            attempt=attempt,
            # A build's jobs belong together even if they cannot run again, but only an address offers a re-run.
            build=build.url if self._can_rerun else digest(build.url),
            started_at=min(build.started_at or started_at, started_at),
            finished_at=finished_at,
            seconds=max(0.0, finished_at - started_at),
        )

    async def _pass_after_unread_failure(self, result: Result, finished: Sequence[FinishedJob]) -> list[FinishedJob]:
        """A passed job under the result's own name, if an unread failure was stored under that name.

        A failure whose build could not be read is stored under its result's name, and only a pass of that name clears
        it.
        """
        job, trigger = self.stand_in(result)
        if not result.passed or any(finished_job.job.series == job.series for finished_job in finished):
            return []
        earlier = await self.repo.read(lambda store: store.jobs.of_series(job.sha, job.series))

        async def nothing(job: Job) -> Read:
            return Read(job, Reading())

        has_unread_failure = any(not attempt.passed and not attempt.build for attempt in earlier)
        return [FinishedJob(job, trigger, nothing)] if has_unread_failure else []

    # Reading

    async def _read(
        self, alone: Result | None, is_green: bool, build: ListedBuild[Detail], listed: ListedJob[Detail], job: Job
    ) -> Read:
        """Read one job attempt: its logs, and its reports if the logs name no failed test.

        `alone` is the result if it is about this attempt alone. A passed job's log is read only if `is_green`, so that
        it never delays a failure of its build.
        """
        job = replace(job, quotable=self.is_quotable)
        if job.passed:
            logs = await self.logs(build, listed) if is_green and not self.api.is_scarce else []
            return Read(job, await asyncio.to_thread(combine, [log.reading for log in logs]))
        readings, is_timed_out = [], listed.outcome == "timed out"
        try:
            logs = await self.logs(build, listed)
            readings.append(_combine_failed_steps(logs) if logs else unread("the job has none"))
            is_timed_out |= any(self.time_limit and self.time_limit in log.tail for log in logs)
        except Refused as refusal:
            readings.append(unread(str(refusal)))
        if not names_a_failed_test(*readings):
            try:
                readings += await self.reports(build, listed)
            except Refused as refusal:
                if refusal.status != 404:
                    readings.append(Reading(problem=f"the test report: {refusal.message}"))
        if alone and not names_a_failed_test(*readings):
            readings += await own_words(self, alone)
        reading = combine(readings)
        # A report of the whole build may still come.
        job = replace(job, complete=names_a_failed_test(reading) or not build.is_running)
        return Read(job, after_time_limit(reading) if is_timed_out else reading)

    async def log_at(self, address: str) -> Log:
        async with self.api.file(address, "text/plain") as response:
            return await read_log(response, self.repo)

    async def read_logs(self, reads: Sequence[Callable[[], Awaitable[Log]]]) -> list[Log]:
        """Run these reads of logs. A log that is refused counts as unread, and does not hide the others."""
        logs = [Log(unread(f"the job has more than {LOGS_PER_JOB} logs"))] if len(reads) > LOGS_PER_JOB else []
        for read in reads[:LOGS_PER_JOB]:
            try:
                logs.append(await read())
            except Refused as refusal:
                logs.append(Log(unread(str(refusal))))
        return logs

    async def xml_reports(self, addresses: Sequence[str]) -> list[Reading]:
        """Download and read test reports. Files that turn out to be other XML are left out."""
        readings, limits = list[Reading | None](), ReportLimits()
        for address in addresses[:REPORTS_PER_JOB]:
            with await asyncio.to_thread(tempfile.TemporaryFile) as file:
                try:
                    async with self.api.file(address) as response:
                        await stream_body(response, file.write, REPORT_BYTES)
                except Refused as refusal:
                    readings.append(Reading(problem=f"a test report could not be read ({refusal.message})"))
                    continue
                await asyncio.to_thread(file.seek, 0)
                readings.append(await asyncio.to_thread(read_xml, iter(partial(file.read, BATCH_BYTES), b""), limits))
        if len(addresses) > REPORTS_PER_JOB:
            readings.append(Reading(problem=f"only {REPORTS_PER_JOB} of {len(addresses):,} test reports were read"))
        return [reading for reading in readings if reading]

    # Re-runs

    def _check_can_rerun(self) -> None:
        if not self._can_rerun:
            raise ServiceRefused(401, f"{self.title} takes a re-run only with a token, and this bot has none")

    async def rerunnable(self, result: Result) -> Sequence[Rerunnable]:
        """The jobs of the result's build that could run again.

        A job is listed under its own name, and under the name of the result that reports it.
        """
        self._check_can_rerun()
        build = await self._build_of(result)
        linked, trigger = self._linked(build, result), Trigger(branch=build.branch, pull=build.pull)
        latest = latest_attempts(linked or build.jobs)
        failed = to_run_again(latest) if result.failed else []
        return [
            Rerunnable(name, job in failed, trigger, _job_number(job), build.url)
            for job in latest
            for name in dict.fromkeys([job.name, result.name if linked or job in failed else job.name])
        ]

    async def prepare_rerun(self, rerun: Rerun) -> RerunCall | Literal["running", "sent"]:
        self._check_can_rerun()
        build = await self._verified(rerun.build or "", rerun.sha)
        if build.is_running:
            return "running"
        latest = latest_attempts(build.jobs)
        jobs = [job for job in latest if _job_number(job) in rerun.jobs] if rerun.jobs else to_run_again(latest)
        if not jobs:
            return "sent"  # someone was quicker
        only_failed = jobs == to_run_again(latest)
        call = await self.start_again(build, jobs, replace(rerun, jobs=()) if only_failed else rerun)
        failed = [self._key(rerun.sha, job) for job in jobs if job.outcome in FAILURES and not self._ignores(job)]
        return call if call == "sent" else replace(call, failed=failed)


def _outcome(job: ListedJob[Detail], result: Result, link: BuildLink) -> JobOutcome:
    """A job's outcome, corrected by the result.

    A status about this very attempt may know better whether it was stopped, and why.
    """
    is_linked = link.job.lower() in job.linked_as
    if is_linked and result.timed_out and job.outcome == "aborted":
        return "timed out"
    if is_linked and result.cancelled and not result.check and job.outcome in ("failed", "as reported"):
        return "aborted"
    if job.outcome == "as reported":
        return "passed" if result.passed else "failed"
    return job.outcome


def _trigger(result: Result, build: ListedBuild[Detail]) -> Trigger:
    """The pull request and the branch that a build ran for.

    GitHub is asked later whether that branch holds the commit.
    """
    trigger = trigger_of(result, pull=build.pull)
    return replace(trigger, branch=build.branch or trigger.branch)


def _combine_failed_steps(logs: Sequence[Log]) -> Reading:
    """Combine the logs of a job's failed steps into one reading.

    One step's failed tests do not account for another step's failure, unless that only reports on tests.
    """
    whole = combine(log.reading for log in logs)
    for reading in (log.reading for log in logs if names_a_failed_test(whole) and not log.has_passed):
        error = reading.cause.error if reading.cause else "Another step has failed too."
        if not (names_a_failed_test(reading) or _ABOUT_FAILED_TESTS.search(error)):
            return replace(whole, finished=False, unexplained=whole.unexplained or error)
    return whole


def _job_number(job: ListedJob[Detail]) -> int:
    """A number for a job that stays the same through its attempts, since a stored re-run lists its jobs as numbers."""
    return int(digest(job.name)[:12], 16)
