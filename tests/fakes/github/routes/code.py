"""Repositories, their files and commits, and pull requests."""

import base64
import hashlib

from aiohttp import web

from tests.fakes.github.routes.call import Refusal, found
from tests.fakes.github.routes.dispatch import endpoint
from tests.fakes.github.shapes import account, fill, links

# The older `permission` field knows only these.
COARSE_ROLES = {"admin": "admin", "maintain": "write", "write": "write", "none": "none"}


def named_commit(call):
    if not (commit := call.repo.resolve(call["ref"])):
        raise Refusal(422, f"No commit found for SHA: {call['ref']}")
    return commit


@endpoint("GET ~")
def get_repository(call):
    return call.repo.json()


@endpoint("GET ~/collaborators/{login}/permission", permission="metadata")
def get_permission(call):
    role = call.repo.roles.get(call["login"], "none" if call.repo.private else "read")
    user = account(call.github, call["login"]) | {"role_name": role}
    return {"permission": COARSE_ROLES.get(role, "read"), "role_name": role, "user": user}


@endpoint("GET ~/contents/{path:.+}", permission="contents")
def get_file(call):
    commit, path = found(call.repo.resolve(call.query.get("ref", call.repo.default_branch))), call["path"]
    content = found(commit.files.get(path))
    content = content.encode() if isinstance(content, str) else content
    if "raw" in call.request.headers.get("Accept", ""):
        return web.Response(body=content, content_type="application/vnd.github.raw", charset="utf-8")
    url, inline = f"{call.repo.url}/contents/{path}", len(content) <= 2**20
    return {
        **fill("url git_url html_url download_url", url),
        "_links": fill("self git html", url),
        "type": "file",
        "path": path,
        "name": path.rpartition("/")[2],
        "sha": hashlib.sha1(content).hexdigest(),
        "size": len(content),
        "encoding": "base64" if inline else "none",
        "content": base64.encodebytes(content).decode() if inline else "",
    }


@endpoint("GET ~/commits", permission="contents")
def list_commits(call):
    head = found(call.repo.resolve(call.query.get("sha", call.repo.default_branch)))
    return call.page([commit for commit in head.history() if commit.at >= call.since])


@endpoint("GET ~/commits/{ref}", permission="contents")
def get_commit(call):
    commit = named_commit(call)
    return commit.json() | {"files": commit.diff_json(commit.parent or commit)}


@endpoint("GET ~/commits/{ref:.+}/pulls", permission="pull_requests")
def list_pulls_of_commit(call):
    """As can happen on GitHub, a fork's commit leads to no pull request."""
    commit = named_commit(call)
    pulls = [
        pull for pull in call.repo.pulls if commit is pull.merge_commit or (commit.pull is pull and not pull.from_fork)
    ]
    return call.page(pulls, lambda pull: pull.pull_json())


@endpoint("GET ~/compare/{range:.+}", permission="contents")
def compare(call):
    base, head = (found(call.repo.resolve(ref)) for ref in call["range"].split("..."))
    common = head.merge_base(base)
    ahead, behind = head.history().index(common), base.history().index(common)
    url = f"{call.repo.url}/compare/{call['range']}"
    return {
        **links(url, "html permalink diff patch"),
        **fill("ahead_by total_commits", ahead),
        "url": url,
        "status": ("diverged" if behind else "ahead") if ahead else ("behind" if behind else "identical"),
        "behind_by": behind,
        "base_commit": base.json(),
        "merge_base_commit": common.json(),
        "commits": [commit.json() for commit in reversed(head.history()[:ahead])],
        "files": head.diff_json(common),
    }


@endpoint("GET ~/pulls", permission="pull_requests")
def list_pulls(call):
    pulls = call.filtered(call.repo.pulls, head=lambda p: f"{p.source.owner}:{p.branch}", base=lambda p: p.base)
    direction = "desc" if call.query.get("sort", "created") == "created" else "asc"
    return call.page(call.ordered(call.in_state(pulls), direction), lambda pull: pull.pull_json())


def _numbered_pull(call):
    return found(next((pull for pull in call.repo.pulls if pull.number == int(call["number"])), None))


@endpoint(r"GET ~/pulls/{number:\d+}", permission="pull_requests")
def get_pull(call):
    return _numbered_pull(call).pull_json()


@endpoint(r"GET ~/pulls/{number:\d+}/files", permission="pull_requests")
def list_pull_files(call):
    pull = _numbered_pull(call)
    return call.page(pull.head.diff_json(pull.fork_point), dict)
