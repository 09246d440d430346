"""A Jenkins behind a login, served under a path prefix."""

import base64
import re
import secrets
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import quote, unquote

from aiohttp import web

from tests.fakes.github.clock import Clock
from tests.fakes.loopback import LoopbackServer

CLASSIC_TAILS = {
    "classic": "",
    "console": "console",
    "console-full": "consoleFull",
    "test-report": "testReport/junit/tests/",
    "redirect": "display/redirect",
    "redirect-tests": "display/redirect?page=tests",
    "stages": "stages/?selected-node=7",
}
LINK_SHAPES = [*CLASSIC_TAILS, "view", "blue", "blue-step", "blue-rest"]
SCRIPT_SHELL = "<html><body><div id='root'></div></body></html>"
TIMEOUT = {
    "_class": "org.jenkinsci.plugins.workflow.steps.TimeoutStepExecution$ExceededTimeout",
    "shortDescription": "Timeout has been exceeded",
}
PERSON = {"_class": "jenkins.model.CauseOfInterruption$UserInterruption", "shortDescription": "Aborted by developer"}
STATUSES = {
    None: ("pending", "This commit is being built"),
    "SUCCESS": ("success", "This commit looks good"),
    "UNSTABLE": ("failure", "This commit failed tests or other validations"),
    "FAILURE": ("error", "This commit cannot be built"),
    "ABORTED": ("error", "The build of this commit was aborted"),
    "NOT_BUILT": ("error", "Something is wrong with the build of this commit"),
}
CONCLUSIONS = {None: None, "SUCCESS": "success", "NOT_BUILT": "skipped"}  # any other result is a failure


def _segment(name):
    return quote(name, safe="")


@dataclass(eq=False)
class Build:
    jenkins: "FakeJenkins"
    pipeline: str  # with its folders: "validation/unix"
    branch: str | None  # None for a plain job
    number: int
    log: str | bytes
    result: str | None = "FAILURE"  # None until `finish()`
    building: bool = False  # a stage has reported the result, and the build goes on
    timed_out: bool = False  # why it was ABORTED; otherwise a person did it
    duration: int = 0  # in seconds, which date the start back
    cases: list | None = None  # the published test report's cases, in Jenkins' own shape
    log_location: str | None = None  # where the log redirects to, as with external log storage
    rebuilds: int = 0
    checkouts: list | None = None  # the address and commit of each, if not those of `repo` and `commit`
    repo: object = None  # with the next three: where and how it reports to GitHub
    commit: object = None
    via: str = "status"  # or "check"
    shape: str = "redirect"

    def __post_init__(self):
        self.started_at = self.jenkins.clock.now() - timedelta(seconds=self.duration)
        self.building = self.building or self.result is None

    def finish(self, result="FAILURE", *, timed_out=False):
        self.result, self.timed_out, self.building = result, timed_out, False
        self.report()

    def report(self):
        """Post the build's own commit status, or its check as the Checks plugin does."""
        if self.via == "check":
            self._add_check("Jenkins", CONCLUSIONS.get(self.result, "failure"), self.shape)
        else:
            state, description = STATUSES[self.result]
            self.repo.add_status(self.commit, f"ci/jenkins/{self.pipeline}", state, self.link(self.shape), description)

    def report_tests(self, cases):
        """Run the JUnit plugin's step, which publishes the cases and posts its check at once."""
        self.cases = cases
        failed = [case for case in cases if case["status"] in ("FAILED", "REGRESSION")]
        counts = {"failed": len(failed), "passed": sum(case["status"] in ("PASSED", "FIXED") for case in cases)}
        title = ", ".join(f"{outcome}: {count}" for outcome, count in counts.items() if count)
        if len(failed) == 1:
            title = f"{failed[0]['className']}.{failed[0]['name']} failed"
        output = {"title": title, "summary": title, "text": "".join(map(_failed_case_markdown, failed))}
        return self._add_check("Tests", "failure" if failed else "success", "redirect-tests", output=output)

    def _add_check(self, name, conclusion, shape, **details):
        details |= {"details_url": self.link(shape), "external_id": f"{'/'.join(self.job)}#{self.number}"}
        return self.repo.add_check(self.commit, name, conclusion, app=self.repo.github.jenkins_app, **details)

    @property
    def interruption(self):
        if self.building or self.result != "ABORTED":
            return None
        return TIMEOUT if self.timed_out else PERSON

    def console(self):
        log = self.log.encode() if isinstance(self.log, str) else self.log
        cause = self.interruption
        return log + f"{cause['shortDescription']}\nFinished: ABORTED\n".encode() if cause else log

    def json(self):
        """The build as Jenkins' API shows it, with times in milliseconds."""
        interrupted = {"_class": "jenkins.model.InterruptedBuildAction", "causes": [self.interruption]}
        return {
            "number": self.number,
            "url": self.url,
            "result": None if self.building else self.result,
            "building": self.building,
            "timestamp": int(self.started_at.timestamp() * 1000),
            "duration": 0 if self.building else self.duration * 1000,
            "actions": [{}, *self._source_actions(), *([interrupted] if self.interruption else [])],
        }

    def _source_actions(self):
        """The actions that name the build's checkouts.

        A shared library is checked out first. A pull request is built as a merge that exists only in Jenkins.
        """
        if not self.commit:
            return []
        own = [(f"{self.repo.github.origin}/{self.repo.full_name}.git", self.commit.sha)]
        checkouts = [(f"{self.repo.github.origin}/acme/pipelines.git", "1" * 40), *(self.checkouts or own)]
        actions = [
            {"_class": "hudson.plugins.git.util.BuildData", "remoteUrls": [address]}
            | {"lastBuiltRevision": {"SHA1": "2" * 40 if self.commit.pull else sha}}
            for address, sha in checkouts
        ]
        revision = {"pullHash" if self.commit.pull else "hash": checkouts[-1][1]}
        return (
            [{"_class": "jenkins.scm.api.SCMRevisionAction", "revision": revision}, *actions]
            if self.branch
            else actions
        )

    @property
    def job(self):
        """The job's name at each level. A branch's job is named with its slashes encoded."""
        return [*self.pipeline.split("/"), *([_segment(self.branch)] if self.branch else [])]

    @property
    def path(self):
        return "".join(f"job/{_segment(name)}/" for name in self.job) + f"{self.number}/"

    @property
    def blue_rest_path(self):
        pipelines = "".join(f"pipelines/{_segment(name)}/" for name in self.pipeline.split("/"))
        branch = f"branches/{_segment(self.job[-1])}/" if self.branch else ""
        return f"blue/rest/organizations/jenkins/{pipelines}{branch}runs/{self.number}/"

    @property
    def url(self):
        return self.link("classic")

    def link(self, shape):
        detail = _segment(self.branch or self.job[-1])
        blue = f"blue/organizations/jenkins/{_segment(self.pipeline)}/detail/{detail}/{self.number}/pipeline"
        paths = {name: self.path + tail for name, tail in CLASSIC_TAILS.items()} | {
            "view": f"view/all/{self.path}",
            "blue": blue,
            "blue-step": f"{blue}/7#step-9-log-3",
            "blue-rest": f"{self.blue_rest_path}nodes/7/steps/9/log/?start=0",
        }
        return f"{self.jenkins.url}/{paths[shape]}"


def _failed_case_markdown(case):
    def fenced(field):
        return f"\n```text\n{case[field].strip()}\n```\n"

    text = f"## `{case['className']}.{case['name']}`\n"
    if case.get("errorDetails"):
        text += fenced("errorDetails") + "\n"
    for field, heading in [
        ("errorStackTrace", "Stack trace"),
        ("stderr", "Standard error"),
        ("stdout", "Standard out"),
    ]:
        if case.get(field):
            text += f"<details><summary>{heading}</summary>\n{fenced(field)}</details>\n"
    return text + "\n"


def _selected(fields, tree):
    """The outermost fields that `tree=result,actions[causes[*]]` names, or all without it."""
    if tree is None:
        return fields
    while (shorter := re.sub(r"\[[^\[\]]*\]", "", tree)) != tree:
        tree = shorter
    return {name: value for name, value in fields.items() if name in tree.split(",")}


class FakeJenkins(LoopbackServer):
    def __init__(self, clock=None):
        super().__init__()
        self.clock = clock or Clock()
        self.on_tomcat = False  # answer 400 to a bare bracket in the address
        self.may_rebuild = True  # without the Build permission, Jenkins hides the address
        self.user = "reader"
        self.token = secrets.token_hex(17)
        self.single_sign_on = False  # send strangers to a login page that answers 200, instead of 403
        self.builds = []  # remove one to discard it

    @property
    def url(self):
        return f"{self.origin}/jenkins"

    @property
    def authorization(self):
        return "Basic " + base64.b64encode(f"{self.user}:{self.token}".encode()).decode()

    def add_build(self, log, pipeline="tests", branch=None, **details):
        earlier = [build.number for build in self.builds if (build.pipeline, build.branch) == (pipeline, branch)]
        self.builds.append(build := Build(self, pipeline, branch, max(earlier, default=0) + 1, log, **details))
        return build

    def routes(self):
        return [web.get("/login", _login_page), web.route("*", "/jenkins{path:.*}", self._handle)]

    async def _handle(self, request):
        if self.on_tomcat and {"[", "]"} & set(request.raw_path):
            raise web.HTTPBadRequest(text="Invalid character found in the request target")
        if request.headers.get("Authorization") != self.authorization:
            raise web.HTTPFound("/login") if self.single_sign_on else web.HTTPForbidden(text="Authentication required")
        path = "/".join(_segment(unquote(part)) for part in request.rel_url.raw_parts[2:]).removeprefix("view/all/")
        for build in self.builds:
            for prefix in (build.path, build.blue_rest_path):
                if f"{path}/".startswith(prefix):
                    return self._answer_about(build, request, path[len(prefix) :].strip("/"))
        if path == "api/json":
            return web.json_response({"_class": "hudson.model.Hudson", "mode": "NORMAL"})
        if path in ("me/api/json", "whoAmI/api/json"):
            return web.json_response({"id": self.user, "name": self.user, "authenticated": True, "anonymous": False})
        if path.startswith("blue/organizations/") or any(path == _job_path(build) for build in self.builds):
            return _page(SCRIPT_SHELL)
        raise web.HTTPNotFound

    def _answer_about(self, build, request, tail):
        match request.method, tail.split("/"):
            case "GET", ["consoleText"] | [*_, "log"]:
                if build.log_location:
                    return web.Response(status=302, headers={"Location": build.log_location})
                return web.Response(body=build.console(), content_type="text/plain", charset="utf-8")
            case "GET", ["api", "json"]:
                return web.json_response(_selected(build.json(), request.query.get("tree")))
            case "GET", ["testReport", "api", "json"]:
                if build.cases is None:
                    raise web.HTTPNotFound
                return web.json_response({"suites": [{"name": "tests", "cases": build.cases}]})
            case "GET", ["display", "redirect"]:
                raise web.HTTPFound(build.link("blue"))
            case "POST", ["replay", "rebuild"] | ["replay"] if self.may_rebuild:
                build.rebuilds += 1
                raise web.HTTPFound(f"{self.url}/{_job_path(build)}")
            case "GET", ["" | "console" | "consoleFull" | "stages" | "testReport", *_]:
                return _page(SCRIPT_SHELL)
        raise web.HTTPNotFound


def _job_path(build):
    return build.path.removesuffix(f"{build.number}/")


def _page(html):
    return web.Response(text=html, content_type="text/html")


async def _login_page(_):
    return _page("<html><body><form><h1>Sign in</h1></form></body></html>")
