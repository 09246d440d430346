"""What the fakes of CircleCI, Buildkite, Azure Pipelines and Prow share: builds, their jobs, and a signed storage.

build = service.run(commit, Step("lint", "passed"), Step("test", log=pytest_log()))  # and reports it to GitHub
build.retry("test", "passed")
service.reruns  # the names of the jobs that each call has started again
"""

import secrets
import uuid
from dataclasses import dataclass, field
from xml.sax.saxutils import quoteattr

from aiohttp import web

from tests.fakes.loopback import LoopbackServer

PAGE = 2  # so that any list of three needs paging
FAILED = ("failed", "timed out")


@dataclass(eq=False)
class Step:
    """One attempt of a job."""

    name: str
    outcome: str = "failed"  # or passed, timed out, aborted, soft failed, skipped, running
    log: str | list[str] = ""  # a list is one log for each container or task
    cases: list = field(default_factory=list)  # the (class, name, error) of each failure in its test report
    failed_before: list = field(default_factory=list)  # the logs of attempts after which its step was run again
    shard: int | None = None
    attempt: int = 1
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    number: int = 0
    base: str = "0" * 40  # the commit that a pull request was merged with
    retried_as: "Step | None" = None

    @property
    def logs(self):
        return [self.log] if isinstance(self.log, str) else self.log

    def junit(self):
        case = "<testcase classname={} name={}><failure message={}/></testcase>"
        cases = "".join(case.format(*map(quoteattr, fields)) for fields in self.cases)
        return f'<?xml version="1.0"?><testsuite failures="{len(self.cases)}">{cases}</testsuite>'


@dataclass(eq=False)
class Build:
    service: "FakeBuildService"
    commit: object
    number: int
    attempts: list
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    skipped: bool = False

    def __post_init__(self):
        self.repo = self.commit.repo.parent or self.commit.repo
        self.pull, self.sha, self.repository = self.commit.pull, self.commit.sha, self.repo.full_name

    @property
    def jobs(self):
        return [step for step in self.attempts if step.retried_as is None]

    @property
    def outcome(self):
        outcomes = {job.outcome for job in self.jobs}
        return next((candidate for candidate in ("running", *FAILED, "aborted") if candidate in outcomes), "passed")

    def job(self, name):
        return next(job for job in self.jobs if job.name == name)

    def retry(self, name, outcome, log=""):
        old = self.job(name)
        old.retried_as = Step(name, outcome, log, shard=old.shard, attempt=old.attempt + 1)
        old.retried_as.number = next(self.service.numbers)
        self.attempts.append(old.retried_as)
        self.service.report(self, [old.retried_as])

    def finish(self, name, outcome, log=""):
        job = self.job(name)
        job.outcome, job.log = outcome, log
        self.service.report(self, [job])


class SignedStorage(LoopbackServer):
    """A storage for signed addresses. Like S3, it refuses a request that has a login besides its signature."""

    def __init__(self):
        super().__init__()
        self.files = {}

    def address_of(self, text, content_type="text/plain"):
        self.files[key := secrets.token_hex(8)] = text, content_type
        return f"{self.origin}/{key}?signature=a%2Fb%3D"

    def routes(self):
        return [web.get("/{key}", self._get)]

    async def _get(self, request):
        if {"Authorization", "Circle-Token"} & set(request.headers) or not request.raw_path.endswith("a%2Fb%3D"):
            raise web.HTTPBadRequest
        text, content_type = self.files[request.match_info["key"]]
        response = web.Response(text=text, content_type=content_type)
        response.enable_compression(web.ContentCoding.gzip)
        return response


class FakeBuildService(LoopbackServer):
    """The base of the fake CI services. One address plays both the site and its API."""

    kind = None

    def __init__(self, storage):
        super().__init__()
        self.storage, self.builds, self.reruns = storage, [], []
        self.token = secrets.token_hex(10)
        self.public = False
        self.numbers = iter(range(100, 10**6))

    @property
    def token_env(self):
        return f"{self.kind.upper()}_TOKEN"

    def configuration(self):
        login = {} if self.public else {"token_env": self.token_env}
        return {"kind": self.kind, "url": self.origin, "api_url": self.origin, **login}

    def add(self, commit, *jobs):
        """Add a build that has not reported yet."""
        for job in jobs:
            job.number = next(self.numbers)
        self.builds.append(build := Build(self, commit, next(self.numbers), list(jobs)))
        return build

    def run(self, commit, *jobs):
        self.report(build := self.add(commit, *jobs), jobs)
        return build

    def report(self, build, jobs):
        """Tell GitHub of these jobs, and of the build if it has ended."""
        raise NotImplementedError

    def link(self, build, job):
        """The page of this very job."""
        raise NotImplementedError

    def build_numbered(self, request):
        return one(build for build in self.builds if str(build.number) == request.match_info["build"])


def one(candidates):
    for found in candidates:
        return found
    raise web.HTTPNotFound(text='{"message": "Not Found"}', content_type="application/json")


def page_of(items, token):
    """The items from this token on, and the next token if there are more."""
    start = int((token or "0").removeprefix("at/+"))
    return items[start : start + PAGE], f"at/+{start + PAGE}" if len(items) > start + PAGE else None
