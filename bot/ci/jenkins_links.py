"""Finds the build that a link from Jenkins means, without I/O."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

from bot.ci.links import path_below
from bot.config import CiServer

# /job/validation/job/PR-812/12/console
_CLASSIC = re.compile(
    r"(?:(?:/me/my-views|/user/[^/]+/my-views)?(?:/view/[^/]+)*/job/[^/]+)+(?:/([^/]+=[^/]*))?/(\d{1,12})(?:/|$)"
)
# /blue/organizations/jenkins/validation%2Funix/detail/PR-812/12/pipeline
_BLUE_PAGE = re.compile(r"/blue/organizations/[^/]+/([^/]+)/detail/([^/]+)/(\d{1,12})(?:/|$)")
# /blue/rest/organizations/jenkins/pipelines/validation/branches/main/runs/12/
_BLUE_REST = re.compile(r"/blue/rest/organizations/[^/]+((?:/(?:pipelines|branches)/[^/]+)+)/runs/(\d{1,12})(?:/|$)")
# continuous-integration/jenkins/pr-merge
_BRANCH_OR_PULL = re.compile(r"(?<=/jenkins)/(?:branch|pr-merge|pr-head)$")


@dataclass(frozen=True, slots=True)
class Build:
    server: CiServer
    job: tuple[str, ...]
    """Its folders and name. A branch's job is named after the branch, with `%2F` for a slash."""
    number: int
    axes: str = ""
    """Which configuration of a matrix job."""
    ambiguous: bool = False
    """Whether the link may mean a branch of the job's name. Blue Ocean repeats a plain job's name in that place."""

    @property
    def path(self) -> str:
        parts = [*(f"job/{quote(name, safe='')}" for name in self.job), quote(self.axes, safe="=,"), str(self.number)]
        return "/".join(["", *filter(None, parts), ""])

    @property
    def url(self) -> str:
        return f"{self.server.url}{self.path}"

    @property
    def pull(self) -> int | None:
        found = re.fullmatch(r"PR-(\d{1,10})(?:-merge|-head)?", self.job[-1])
        return int(found[1]) if found else None

    @property
    def branch(self) -> str:
        """The branch that the job builds, if it is a branch's job."""
        return unquote(self.job[-1])

    def as_branch(self) -> "Build":
        return Build(self.server, (*self.job, self.job[-1]), self.number)


def identity_of(context: str) -> str:
    """A status's name without the part that differs between a branch's build and a pull request's."""
    return _BRANCH_OR_PULL.sub("", context.casefold())


def build_at(link: str, server: CiServer) -> Build | None:
    """The build that a link points to on this server, or None.

    Only the job and number are taken from the link; every request is then made from the configured address.
    """
    path = path_below(server.url or "", link)
    build = _parse(server, path) if path else None
    return build if build and not {"", ".", ".."} & set(build.job) else None


def _parse(server: CiServer, path: str) -> Build | None:
    if found := _BLUE_PAGE.match(path):
        job, branch = tuple(unquote(found[1]).split("/")), _branch_job(found[2])
        if branch == job[-1]:
            return Build(server, job, int(found[3]), ambiguous=True)
        return Build(server, (*job, branch), int(found[3]))
    if found := _BLUE_REST.match(path):
        return Build(server, tuple(map(_branch_job, found[1].split("/")[2::2])), int(found[2]))
    if found := _CLASSIC.match(path):
        parts = path[: found.start(2)].partition("/job/")[2].split("/")
        names = [name for kind, name in zip(["job", *parts[1::2]], parts[::2], strict=False) if kind == "job"]
        return Build(server, tuple(map(unquote, names)), int(found[2]), axes=unquote(found[1] or ""))
    return None


def _branch_job(segment: str) -> str:
    """The job's name for a branch in a Blue Ocean link.

    Blue Ocean encodes a branch's slash once in its pages and twice in its API.
    """
    return unquote(segment).replace("/", "%2F")
