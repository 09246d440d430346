"""Prow: a job's log and JUnit reports in its bucket, and re-runs by a comment on the pull request.

Not confirmed by its documentation or source: that public buckets have no rate limit that matters.
"""

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal
from urllib.parse import quote

import msgspec

from bot.ci.build_source import BuildSource, OtherBuild
from bot.ci.builds import BuildService
from bot.ci.download import Log, ServiceRefused
from bot.ci.links import NUMBER, SEGMENT, BuildLink, path_below
from bot.ci.listings import JobOutcome, ListedBuild, ListedJob, seconds_of
from bot.ci.service import RerunCall, names_a_failed_test
from bot.config import CiServer
from bot.failures import Reading, combine
from bot.messages.markers import Marker, marker_in, with_marker
from bot.model.fingerprints import digest
from bot.model.pulls import Rerun
from bot.model.times import MINUTE
from bot.runtime.errors import Refused

# /view/gs/ci-logs/pr-logs/pull/acme_widgets/5/pull-widgets-unit/1870000000000000001
_BUILD = re.compile(
    rf"/view/((?:gs|gcs|s3)/(?:{SEGMENT}/){{1,4}}?(?:pr-logs|logs)(?:/{SEGMENT}){{1,5}})/({NUMBER}[0-9]?)/?"
)
# /test pull-widgets-unit. Whoever owns the bucket writes this, and must not make the bot say /approve.
_RERUN_COMMAND = re.compile(r"/test [A-Za-z0-9_.~-]{1,200}")
_REPORT = re.compile(r".*/junit[^/]*\.xml")
_OUTCOMES: Mapping[str, JobOutcome] = {
    "success": "as reported",
    "failure": "failed",
    "error": "failed",
    "aborted": "aborted",
}


class _ProwPull(msgspec.Struct):
    number: int
    sha: str = ""


class _Refs(msgspec.Struct):
    org: str = ""
    repo: str = ""
    base_ref: str | None = None
    base_sha: str | None = None
    pulls: list[_ProwPull] | None = None


class _ProwSpec(msgspec.Struct):
    context: str = ""
    rerun_command: str = ""
    refs: _Refs | None = None


class _ProwStatus(msgspec.Struct, rename="camel"):
    state: str = ""
    description: str = ""
    start_time: str | None = None


class _ProwJob(msgspec.Struct):
    spec: _ProwSpec = msgspec.field(default_factory=_ProwSpec)
    status: _ProwStatus = msgspec.field(default_factory=_ProwStatus)


class _Finished(msgspec.Struct):
    result: str | None = None
    revision: str | None = None


class _StoredFile(msgspec.Struct):
    name: str


class _BucketPage(msgspec.Struct, rename="camel"):
    items: list[_StoredFile] = []
    next_page_token: str | None = None


class Prow(BuildService[str]):
    """Reads Prow's jobs from their storage. Each job is a build, and its detail is the comment that runs it again."""

    name, title = "prow", "Prow"
    default_api_url = "https://storage.googleapis.com"
    token_is = "a bearer token that the storage under api_url accepts"
    after_root = "/view/"
    time_limit = b"Process did not finish before"
    reruns_need_a_token = False

    @classmethod
    def parse(cls, server: CiServer, link: str) -> BuildLink | None:
        found = _BUILD.fullmatch(path_below(cls.site_of(server), link) or "")
        return BuildLink(re.sub("^gcs/", "gs/", found[1]), found[2], found[2]) if found else None

    @classmethod
    def api_of(cls, server: CiServer) -> str:
        return server.api_url or cls.default_api_url

    def _folder(self, link: BuildLink) -> tuple[str, str]:
        """The bucket that holds a job's files, and their path in it."""
        provider, bucket, path = link.project.split("/", 2)
        if provider == "s3" and self.root == self.default_api_url:
            raise ServiceRefused(400, "its bucket is on S3, and api_url does not name that storage")
        return bucket, f"{path}/{link.build}"

    async def fetch(self, link: BuildLink, sha: str) -> ListedBuild[str]:
        folder, job_name = "/".join([self.root, *self._folder(link)]), link.project.rpartition("/")[2]
        job = await self.api.json_if_any(f"{folder}/prowjob.json", _ProwJob)
        finished = await self.api.json_if_any(f"{folder}/finished.json", _Finished)
        if job is None and finished is None:
            raise ServiceRefused(404, "its bucket does not have this job")
        job, finished = job or _ProwJob(), finished or _Finished()
        refs = job.spec.refs or _Refs()
        if len(refs.pulls or ()) > 1 or "/pull/batch/" in link.project:
            raise OtherBuild("several pull requests together")
        if re.fullmatch("[0-9a-f]{40}", finished.revision or "") and finished.revision != sha:
            raise OtherBuild("another commit")
        pull, url = next(iter(refs.pulls or ()), None), f"{self.site}/view/{link.project}/{link.build}"
        # The pod writes its own result, which Prow overrules when it stops the job.
        outcome = _OUTCOMES.get(job.status.state) or _OUTCOMES.get((finished.result or "").lower(), "as reported")
        is_stuck = outcome == "aborted" and "timeout" in job.status.description  # Pod running timeout.
        command = job.spec.rerun_command if _RERUN_COMMAND.fullmatch(job.spec.rerun_command) else f"/test {job_name}"
        listed = ListedJob(
            id=f"{job_name} {link.build}",
            name=job.spec.context or job_name,
            outcome="timed out" if is_stuck else outcome,
            url=url,
            detail=command,
            linked_as=(link.build,),
            started_at=seconds_of(job.status.start_time),
        )
        commit = (pull.sha if pull else refs.base_sha) or finished.revision or ""
        return ListedBuild(
            link=link,
            url=url,
            source=BuildSource((f"{refs.org}/{refs.repo}" if refs.repo else None,), (commit,)),
            jobs=[listed],
            branch=None if pull else refs.base_ref,
            pull=pull.number if pull else None,
            merged_with=refs.base_sha if pull else None,
        )

    async def _files(self, link: BuildLink, below: str = "") -> dict[str, str]:
        """The address of each file by its name. Without `below`, only those at the top of the job's folder."""
        bucket, path = self._folder(link)
        prefix, delimiter = f"{path}/{below}", "" if below else "&delimiter=%2F"
        address = f"{self.root}/storage/v1/b/{bucket}/o?prefix={quote(prefix, safe='')}{delimiter}"

        def after(page: _BucketPage, _: object) -> str | None:
            return page.next_page_token and f"{address}&pageToken={quote(page.next_page_token, safe='')}"

        names = [file.name for page in await self.api.pages(address, _BucketPage, after) for file in page.items]
        inside = [name for name in names if name.startswith(prefix) and "/../" not in name]
        return {name: f"{self.root}/{bucket}/{quote(name)}" for name in inside}

    async def logs(self, build: ListedBuild[str], job: ListedJob[str]) -> list[Log]:
        """Read the job's log, or the logs of all its containers, since Prow does not say which container failed."""
        try:
            return [await self.log_at("/".join([self.root, *self._folder(build.link), "build-log.txt"]))]
        except Refused as refusal:
            if refusal.status != 404:
                raise
        files = await self._files(build.link)
        logs = await self.read_logs(
            [partial(self.log_at, at) for at in files.values() if at.endswith("-build-log.txt")]
        )
        readings = [log.reading for log in logs]
        # One container's failed tests do not account for another's failures.
        reading = combine(readings)
        signs = (
            container_reading.marked[0].text if container_reading.marked else container_reading.unexplained
            for container_reading in readings
        )
        if names_a_failed_test(reading) and (sign := next(filter(None, signs), None)):
            reading = replace(reading, finished=False, unexplained=sign)
        return [Log(reading, b"".join(log.tail for log in logs))] if logs else []

    async def reports(self, build: ListedBuild[str], job: ListedJob[str]) -> list[Reading]:
        files = await self._files(build.link, "artifacts/")
        return await self.xml_reports([address for name, address in files.items() if _REPORT.fullmatch(name)])

    async def start_again(
        self, build: ListedBuild[str], jobs: Sequence[ListedJob[str]], rerun: Rerun
    ) -> RerunCall | Literal["sent"]:
        """The call that posts one comment to start all jobs of a request, or "sent" if its marker is there."""
        repo, command, request = self.repo, jobs[0].detail, f"test {digest(f'{rerun.sha} {rerun.request}')}"
        said = {
            line
            for comment in await repo.api.comments_on(rerun.pull, rerun.at - MINUTE)
            if comment.user and repo.bot.may_have_written(comment.user.login)
            if (marker := marker_in(comment.body or "")) and marker.answers.startswith(request)
            for line in (comment.body or "").splitlines()
        }
        if command in said:
            return "sent"
        commands = [
            wanted_command
            for wanted_command in dict.fromkeys([command, *await self._others_waiting(rerun)])
            if wanted_command not in said
        ]

        async def send() -> None:
            text = "\n".join(commands)
            answers = f"{request} {digest(text)}"
            await repo.api.create_comment(rerun.pull, with_marker(text, Marker("reply", answers=answers)))

        return RerunCall(send, can_be_repeated=True)

    async def _others_waiting(self, rerun: Rerun) -> list[str]:
        commands = []
        for other in await self.repo.read(lambda store: store.reruns.of_commit(rerun.sha)):
            is_alike = (other.pull, other.request, other.state) == (rerun.pull, rerun.request, "waiting")
            if is_alike and other.target != rerun.target and (link := self.parse(self.server, other.build or "")):
                with contextlib.suppress(Refused):  # That re-run's own task reports the refusal.
                    commands.append((await self.own_build(link, rerun.sha)).jobs[0].detail)
        return commands
