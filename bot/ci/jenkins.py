"""Jenkins: a build's state, console log, test report and re-run.

An aborted build is a failure only if its log says that a time limit ended it.

Not confirmed by its documentation or source: the log's words for a time limit, and that a missing permission to replay
gives 404.
"""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal
from urllib.parse import quote, urlsplit

import aiohttp
import msgspec

from bot.ci.build_source import BuildSource, ends_with_name
from bot.ci.checks import own_words
from bot.ci.configured import ConfiguredService, Diagnosis
from bot.ci.download import Log, ServiceRefused, read_log, stream_body
from bot.ci.jenkins_links import Build, build_at, identity_of
from bot.ci.links import origin_of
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
from bot.config import CiServer
from bot.failures import Reading, combine, read_jenkins_report
from bot.github.results import Result
from bot.model.fingerprints import digest
from bot.model.jobs import Job
from bot.model.pulls import Rerun
from bot.policy.reruns import Rerunnable
from bot.policy.trust import Trigger
from bot.runtime.errors import Refused, ServiceUnavailable

REPORT_BYTES = 64 << 20
_STATE = "result,building,timestamp,duration,actions[remoteUrls,lastBuiltRevision[SHA1],revision[hash,pullHash]]"
_CASES = "suites[cases[className,name,status,errorDetails,errorStackTrace,flakyFailures[message,type,stackTrace]]]"
# The `timeout` step ends a build as ABORTED, as a person does. Only the log tells them apart.
_TIME_LIMIT = re.compile(rb"Timeout has been exceeded|Cancelling nested steps due to timeout|Build timed out")


class _Revision(msgspec.Struct, frozen=True):
    hash: str = ""
    pull_hash: str = msgspec.field(default="", name="pullHash")
    sha: str = msgspec.field(default="", name="SHA1")


class _Action(msgspec.Struct, frozen=True, rename="camel"):
    """An entry in a build's `actions`.

    The Git plugin adds one for each checkout, a shared library's too. A multibranch job adds one with `revision`.
    """

    remote_urls: tuple[str, ...] | None = None
    last_built_revision: _Revision | None = None
    revision: _Revision | str | int | None = None


class BuildState(msgspec.Struct, frozen=True):
    result: str | None = None
    building: bool = False
    timestamp: int = 0
    duration: int = 0
    """The start and the duration are in milliseconds."""
    actions: tuple[_Action | None, ...] = ()


@dataclass(frozen=True, slots=True)
class FetchedBuild:
    build: Build
    state: BuildState
    source: BuildSource


class Jenkins(ConfiguredService[Build, FetchedBuild]):
    name, title = "jenkins", "Jenkins"
    has_storage = False
    token_is = "an API token of its user, made on that user's Security page in Jenkins"
    after_root = "/(?:job|view|blue)/"

    @classmethod
    def parse(cls, server: CiServer, link: str) -> Build | None:
        return build_at(link, server)

    @classmethod
    def api_of(cls, server: CiServer) -> str:
        site = cls.site_of(server)
        return origin_of(server.api_url or site) + urlsplit(site).path

    @classmethod
    def token_headers(cls, server: CiServer, token: str) -> dict[str, str]:
        return {"Authorization": aiohttp.encode_basic_auth(server.user or "", token)}

    def _build(self, link: str) -> Build:
        build = build_at(link, self.server)
        assert build is not None
        return build

    def stand_in(self, result: Result) -> tuple[Job, Trigger]:
        """The job as far as the result alone tells.

        A failed build may post several statuses and checks, and counts once. Each stage that passes is evidence.
        """
        build = self._build(result.link)
        key = f"p{digest(build.url + result.name)}" if result.passed else f"j{digest(build.url)}"
        job = replace(
            job_of(result, key), identity=identity_of(result.name), url=f"{build.url}console", build=build.url
        )
        return job, trigger_of(result, build.branch, build.pull)

    async def jobs(self, result: Result) -> Sequence[FinishedJob]:
        job, trigger = self.stand_in(result)
        return [FinishedJob(job, trigger, partial(self._read_pass if result.passed else self._read_failure, result))]

    async def _read_failure(self, result: Result, job: Job) -> Read | None:
        build, state = await self._own(result.link, result.sha)
        if state.result == "NOT_BUILT" or (result.cancelled and state.building):
            return None
        log, was_aborted = await self._log(build), state.result == "ABORTED"
        if was_aborted and not _TIME_LIMIT.search(log.tail):
            return None
        readings = [log.reading]
        if not names_a_failed_test(*readings):
            readings.append(await self._report(build))
        if not names_a_failed_test(*readings):
            readings += await own_words(self, result)
        if state.building and not names_a_failed_test(*readings):
            raise ServiceUnavailable("the build is still running")
        reading = after_time_limit(combine(readings)) if was_aborted else combine(readings)
        job = replace(
            self._as_read(job, build), complete=not state.building, seconds=state.duration / 1000 or job.seconds
        )
        return Read(replace(job, started_at=min(state.timestamp / 1000 or job.started_at, job.started_at)), reading)

    async def _read_pass(self, result: Result, job: Job) -> Read:
        """Read a green build's log, for its first passed stage only.

        A failed build has its log read for the failure.
        """
        jobs = await self.repo.read(lambda store: store.jobs.on_commit(job.sha))
        if any(
            stored_job.build == job.build and stored_job.passed and stored_job.sequence < job.sequence
            for stored_job in jobs
        ):
            return Read(job, Reading())
        build, state = await self._own(result.link, result.sha)
        reading = (await self._log(build)).reading if state.result == "SUCCESS" else Reading()
        return Read(self._as_read(job, build), reading)

    def _as_read(self, job: Job, build: Build) -> Job:
        return replace(job, url=f"{build.url}console", build=build.url, quotable=self.is_quotable)

    async def _own(self, link: str, sha: str) -> tuple[Build, BuildState]:
        fetched = await self.own_build(self._build(link), sha)
        return fetched.build, fetched.state

    async def fetch(self, link: Build, sha: str) -> FetchedBuild:
        try:
            build, state = link, await self._state(link)
        except Refused as refusal:
            if refusal.status != 404 or not link.ambiguous:
                raise
            build, state = link.as_branch(), await self._state(link.as_branch())
        return FetchedBuild(build, state, self._source([action for action in state.actions if action], sha))

    def _source(self, actions: Sequence[_Action], sha: str) -> BuildSource:
        """The repositories and commits that a build has checked out.

        Only a multibranch job names its commit for sure: any other may have built a merge of its own.
        """
        revisions = [action.revision for action in actions if isinstance(action.revision, _Revision)]
        commits = tuple(filter(None, (revision.pull_hash or revision.hash for revision in revisions)))
        remotes = tuple(address for action in actions for address in action.remote_urls or ())
        built = [*commits, *(action.last_built_revision.sha for action in actions if action.last_built_revision)]
        # A pull request may be fetched from its fork, and any commit from a mirror on another host.
        is_pull = any(revision.pull_hash for revision in revisions)
        if is_pull or (sha in built and any(map(self._is_mirror, remotes))):
            return BuildSource(commits=commits)
        return BuildSource(remotes, commits)

    def _is_mirror(self, address: str) -> bool:
        github = urlsplit(self.repo.services.settings.web_url).hostname or ""
        return github not in address.lower() and ends_with_name(address, self.repo.row.name.partition("/")[2])

    async def _state(self, build: Build) -> BuildState:
        return await self.api.json(f"{self.root}{build.path}api/json?tree={quote(_STATE, safe=',')}", BuildState)

    async def _log(self, build: Build) -> Log:
        try:
            async with self.api.file(f"{self.root}{build.path}consoleText") as response:
                return await read_log(response, self.repo)
        except Refused as refusal:
            return Log(unread(str(refusal)))

    async def _report(self, build: Build) -> Reading:
        # Jenkins on Tomcat answers 400 to a bare bracket.
        tree, content = quote(f"{_CASES},childReports[result[{_CASES}]]", safe=","), bytearray()
        try:
            async with self.api.file(f"{self.root}{build.path}testReport/api/json?tree={tree}") as response:
                await stream_body(response, content.extend, REPORT_BYTES)
        except Refused as refusal:
            return Reading(problem=None if refusal.status == 404 else f"the test report: {refusal.message}")
        return await asyncio.to_thread(read_jenkins_report, bytes(content))

    async def rerunnable(self, result: Result) -> Sequence[Rerunnable]:
        build = self._build(result.link)
        link, failed = result.link if build.ambiguous else build.url, result.failed
        return [Rerunnable(result.name, failed, Trigger(branch=build.branch, pull=build.pull), build=link)]

    async def prepare_rerun(self, rerun: Rerun) -> RerunCall | Literal["running", "sent"]:
        build, state = await self._own(rerun.build or "", rerun.sha)
        return "running" if state.building else RerunCall(partial(self._rebuild, build))

    async def _rebuild(self, build: Build) -> None:
        """Run a build again with Replay, which keeps the revision and the parameters, as a new start would not."""
        try:
            await self.api.send("POST", f"{self.root}{build.path}replay/rebuild", leads_to="/job/")
        except Refused as refusal:
            if refusal.status != 404:
                raise
            # Jenkins hides the address from whoever may not use it.
            why = "the job is no Pipeline, is disabled, or the bot lacks the Build permission"
            raise ServiceRefused(404, why) from None

    @classmethod
    def probe(cls, server: CiServer) -> str:
        return f"{cls.api_of(server)}/api/json?tree=mode"

    @classmethod
    async def diagnosis(cls, server: CiServer, answer: aiohttp.ClientResponse, was_probed: bool) -> Diagnosis:
        if answer.status == 200 and answer.content_type == "application/json":
            return Diagnosis(f"{server.url} lets {server.user or 'anyone'} read.")
        if answer.status in (401, 403) and server.user:
            cure = f"Set {server.token_env} to a current API token of that user, who needs Overall/Read and Job/Read."
            return Diagnosis(f"{server.url} refuses the login of {server.user} ({answer.status}).", cure)
        if answer.status in (401, 403):
            return Diagnosis(f"{server.url} needs a login.", "Give it user and token_env under [[ci]].")
        if 300 <= answer.status < 400:
            target = answer.headers.get("Location", "").partition("?")[0][:200]
            cure = "If that is a login page, check user and token_env under [[ci]]. If it has moved, change url."
            return Diagnosis(f"{server.url} redirects to {target}.", cure)
        cure = "Check that it is running, and that url under [[ci]] is its front page, with any path prefix."
        return Diagnosis(
            f"{server.url} does not answer as Jenkins does ({answer.status}, {answer.content_type}).", cure
        )
