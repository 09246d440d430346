"""A Jenkins behind a login, served under a path prefix."""

import base64
import secrets
from dataclasses import dataclass
from urllib.parse import quote, unquote

from aiohttp import web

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


def _segment(name):
    return quote(name, safe="")


@dataclass(eq=False)
class Build:
    jenkins: "FakeJenkins"
    pipeline: str  # with its folders: "validation/unix"
    branch: str | None  # None for a plain job
    number: int
    log: str | bytes
    result: str = "FAILURE"
    building: bool = False
    cases: list | None = None  # the published test report's cases, in Jenkins' own shape
    log_location: str | None = None  # where the log redirects to, as with external log storage
    rebuilds: int = 0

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


class FakeJenkins(LoopbackServer):
    def __init__(self):
        super().__init__()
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
        if request.headers.get("Authorization") != self.authorization:
            raise web.HTTPFound("/login") if self.single_sign_on else web.HTTPForbidden(text="Authentication required")
        path = "/".join(_segment(unquote(part)) for part in request.rel_url.raw_parts[2:]).removeprefix("view/all/")
        for build in self.builds:
            for prefix in (build.path, build.blue_rest_path):
                if f"{path}/".startswith(prefix):
                    return self._answer_about(build, request.method, path[len(prefix) :].strip("/"))
        if path == "api/json":
            return web.json_response({"_class": "hudson.model.Hudson", "mode": "NORMAL"})
        if path in ("me/api/json", "whoAmI/api/json"):
            return web.json_response({"id": self.user, "name": self.user, "authenticated": True, "anonymous": False})
        if path.startswith("blue/organizations/") or any(path == _job_path(build) for build in self.builds):
            return _page(SCRIPT_SHELL)
        raise web.HTTPNotFound

    def _answer_about(self, build, method, tail):
        match method, tail.split("/"):
            case "GET", ["consoleText"] | [*_, "log"]:
                if build.log_location:
                    return web.Response(status=302, headers={"Location": build.log_location})
                log = build.log.encode() if isinstance(build.log, str) else build.log
                return web.Response(body=log, content_type="text/plain", charset="utf-8")
            case "GET", ["api", "json"]:
                result = None if build.building else build.result
                state = {"result": result, "building": build.building}
                return web.json_response({"number": build.number, "url": build.url, **state})
            case "GET", ["testReport", "api", "json"]:
                if build.cases is None:
                    raise web.HTTPNotFound
                return web.json_response({"suites": [{"name": "tests", "cases": build.cases}]})
            case "GET", ["display", "redirect"]:
                raise web.HTTPFound(build.link("blue"))
            case "POST", ["replay", "rebuild"] | ["replay"]:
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
