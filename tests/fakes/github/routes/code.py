"""Repositories, their files and commits, and pull requests."""

import base64
import hashlib
from pathlib import PurePosixPath

from aiohttp import web

from tests.fakes.github.clock import parse_time
from tests.fakes.github.routes.call import Refusal, found
from tests.fakes.github.routes.dispatch import endpoint
from tests.fakes.github.shapes import account, fill, links

# The older `permission` field knows only these.
COARSE_ROLES = {"admin": "admin", "maintain": "write", "write": "write", "none": "none"}
PULL_COMMITS_LIMIT = 250


def named_commit(call):
    if not (commit := call.repo.resolve(call["ref"])):
        raise Refusal(422, f"No commit found for SHA: {call['ref']}")
    return commit


def _commit_at(call, ref):
    if not call.repo.branches:
        raise Refusal(409, "Git Repository is empty.")
    return found(call.repo.resolve(ref))


def _refuse_if_heavy(pull):
    if pull and pull.heavy:
        error = {"resource": "PullRequest", "field": "diff", "code": "not_available"}
        raise Refusal(422, "Server Error: Sorry, this diff is taking too long to generate.", errors=[error])


def _as_bytes(content):
    return content.encode() if isinstance(content, str) else content


@endpoint("GET ~")
def get_repository(call):
    return call.repo.json()


@endpoint("GET ~/collaborators/{login}/permission", permission="metadata")
def get_permission(call):
    role = call.repo.roles.get(call["login"], "none" if call.repo.private else "read")
    user = account(call.github, call["login"]) | {"role_name": role}
    permission = role if role == "maintain" and call.repo.reports_maintain else COARSE_ROLES.get(role, "read")
    return {"permission": permission, "role_name": role, "user": user}


@endpoint("GET ~/contents/{path:.+}", permission="contents")
def get_file(call):
    if not call.repo.branches:
        raise Refusal(404, "This repository is empty.")
    commit, path = found(call.repo.resolve(call.query.get("ref", call.repo.default_branch))), call["path"]
    content = _as_bytes(found(commit.files.get(path)))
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


@endpoint("GET ~/git/trees/{ref:.+}", permission="contents")
def get_tree(call):
    """List a commit's tree. Any value of `recursive` turns it on. A large repository's listing stops halfway."""
    commit, recursive = _commit_at(call, call["ref"]), "recursive" in call.query
    folders = {str(folder) for path in commit.files for folder in PurePosixPath(path).parents[:-1]}
    entries = [
        {"path": path, "sha": hashlib.sha1(_as_bytes(commit.files.get(path, path))).hexdigest()}
        | ({"type": "tree", "mode": "040000"} if path in folders else {"type": "blob", "mode": "100644"})
        for path in sorted(folders | commit.files.keys())
        if recursive or "/" not in path
    ]
    truncated = recursive and call.repo.large
    return {
        "sha": commit.sha,
        "url": f"{call.repo.url}/git/trees/{commit.sha}",
        "tree": entries[: len(entries) // 2] if truncated else entries,
        "truncated": truncated,
    }


@endpoint("GET ~/commits", permission="contents")
def list_commits(call):
    head = _commit_at(call, call.query.get("sha", call.repo.default_branch))
    until = parse_time(call.query.get("until", "2999-01-01"))
    return call.page([commit for commit in head.history() if call.since <= commit.at <= until])


@endpoint("GET ~/commits/{ref}", permission="contents")
def get_commit(call):
    commit = named_commit(call)
    return commit.json() | {"files": commit.diff_json(commit.parent or commit)}


@endpoint("GET ~/commits/{ref:.+}/pulls", permission="pull_requests")
def list_pulls_of_commit(call):
    """List a commit's pull requests. As can happen on GitHub, a fork's commit leads to no pull request."""
    commit = named_commit(call)
    pulls = [
        pull
        for pull in call.repo.pulls
        if commit is pull.merge_commit or (not pull.from_fork and commit in pull.commits)
    ]
    return call.page(pulls, lambda pull: pull.pull_json())


@endpoint("GET ~/compare/{range:.+}", permission="contents")
def compare(call):
    base, head = (found(call.repo.resolve(ref)) for ref in call["range"].split("..."))
    _refuse_if_heavy(head.pull)
    common, commits = head.merge_base(base), head.commits_since(base)
    ahead, behind = len(commits), len(base.commits_since(head))
    if call.query.keys() & {"page", "per_page"}:
        commits = commits[(int(call.query.get("page", 1)) - 1) * call.page_size :][: call.page_size]
    url = f"{call.repo.url}/compare/{call['range']}"
    return {
        **links(url, "html permalink diff patch"),
        **fill("ahead_by total_commits", ahead),
        "url": url,
        "status": ("diverged" if behind else "ahead") if ahead else ("behind" if behind else "identical"),
        "behind_by": behind,
        "base_commit": base.json(),
        "merge_base_commit": common.json(),
        "commits": [commit.json() for commit in commits],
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
    _refuse_if_heavy(pull := _numbered_pull(call))
    return call.page(pull.head.diff_json(pull.fork_point), dict)


@endpoint(r"GET ~/pulls/{number:\d+}/commits", permission="pull_requests")
def list_pull_commits(call):
    return call.page(_numbered_pull(call).commits[:PULL_COMMITS_LIMIT])
