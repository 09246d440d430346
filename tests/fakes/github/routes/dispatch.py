"""What every endpoint shares: credentials, the rate limit, finding the repository, and ETags."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass

import jwt
from aiohttp import web

from tests.fakes.github.apps import Installation, signing_key
from tests.fakes.github.pulls import Pull
from tests.fakes.github.routes.call import Call, Refusal, found, reply

REPOSITORY_PREFIXES = ["/repos/{owner}/{name}", r"/repositories/{repo_id:\d+}"]


@dataclass
class Endpoint:
    method: str
    path: str
    handler: Callable
    credentials: str | None
    permission: str | None


ENDPOINTS = []


def endpoint(route, *, credentials="token", permission=None):
    """Register a handler, which takes a `Call` and returns JSON or a response. "~" stands for a repository's path."""

    def register(handler):
        ENDPOINTS.append(Endpoint(*route.split(), handler, credentials, permission))
        return handler

    return register


def bind(github, endpoint):
    async def handle(request):
        call = Call(github, request, await request.read())
        try:
            _admit(call, endpoint)
            result = endpoint.handler(call)
            response = result if isinstance(result, web.Response) else reply(result)
        except Refusal as refusal:
            response = refusal.response
        return _metered(call, _unless_unchanged(request, response))

    paths = dict.fromkeys(endpoint.path.replace("~", prefix) for prefix in REPOSITORY_PREFIXES)
    return [web.route(endpoint.method, f"/api/v3{path}", handle) for path in paths]


def _admit(call, endpoint):
    scheme, _, secret = call.request.headers.get("Authorization", "").partition(" ")
    if not scheme and call.github.private_mode and endpoint.credentials == "token":
        raise Refusal(401, "Must authenticate to access this API.")
    if endpoint.credentials == "jwt":
        _verify_jwt(call.github.app, scheme, secret)
    elif not scheme and endpoint.method == "GET" and (endpoint.path == "~" or endpoint.path.startswith("~/issues/")):
        if _visible_repo(call).private:
            raise Refusal(404, "Not Found")
    elif endpoint.credentials == "token":
        call.token = _valid_token(call.github, secret)
        if call.token.quota.json()["remaining"] == 0 and endpoint.path != "/rate_limit":
            raise Refusal(403, "API rate limit exceeded")
    if endpoint.path.startswith("~"):
        call.repo = _visible_repo(call)
        if call.token:
            _check_rights(call, endpoint)


def _verify_jwt(app, scheme, secret):
    try:
        options = {"require": ["exp", "iat", "iss"]}
        claims = jwt.decode(secret, signing_key().public_key(), algorithms=["RS256"], options=options)
    except jwt.InvalidTokenError:
        raise Refusal(401, "A JSON web token could not be decoded") from None
    if scheme.lower() != "bearer" or str(claims["iss"]) not in (str(app.id), app.client_id):
        raise Refusal(401, "Bad credentials")
    if claims["exp"] > time.time() + 600:
        raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")


def _valid_token(github, secret):
    token = github.tokens.get(secret)
    if not token or token.expires < time.time():
        raise Refusal(401, "Bad credentials")
    if isinstance(token.installation, Installation) and token.installation not in github.installations:
        raise Refusal(401, "Bad credentials")
    if token.installation and token.installation.suspended_at:
        raise Refusal(403, "This installation has been suspended")
    return token


def _visible_repo(call):
    github, token = call.github, call.token
    if "repo_id" in call.request.match_info:
        repo = found(next((repo for repo in github.repos if repo.id == int(call["repo_id"])), None))
    elif not (repo := github.find_repo(name := f"{call['owner']}/{call['name']}")):
        renamed = found(next((repo for repo in github.repos if name.lower() in repo.former_names), None))
        rest = str(call.request.rel_url).partition(name)[2]
        raise call.moved(f"{github.api_url}/repositories/{renamed.id}{rest}")
    if (
        repo.private
        and token
        and not (repo in token.installation.repos if token.installation else token.login in repo.roles)
    ):
        raise Refusal(404, "Not Found")
    return repo


def _check_rights(call, endpoint):
    writing, installation = endpoint.method != "GET", call.token.installation
    if writing and call.repo.archived:
        raise Refusal(403, "Repository was archived so is read-only.")
    if installation and endpoint.permission:
        needed = "pull_requests" if endpoint.permission == "issues" and _is_about_pull(call) else endpoint.permission
        granted = installation.permissions.get(needed) if call.repo in installation.repos else "read"
        if granted is None or (writing and granted != "write"):
            refusal = Refusal(403, "Resource not accessible by integration")
            refusal.response.headers["X-Accepted-GitHub-Permissions"] = f"{needed}={'write' if writing else 'read'}"
            raise refusal


def _is_about_pull(call):
    """Whether a call is about a pull request.

    A pull request's conversation has the issues' endpoints, and the pull requests' permission.
    """
    named = call.request.match_info
    if "number" in named:
        return isinstance(call.repo.issues.get(int(named["number"])), Pull)
    return "id" in named and any(
        comment.id == int(named["id"]) for pull in call.repo.pulls for comment in pull.comments
    )


def _unless_unchanged(request, response):
    """Answer 304 if the request's ETag still matches.

    As on github.com, the ETag is a hash of some of the request's headers too, so it changes with the token.
    """
    if request.method != "GET" or response.status != 200:
        return response
    varying = [request.headers[name].encode() for name in ("Accept", "Authorization") if name in request.headers]
    digest = hashlib.sha256(b":".join([*varying, response.body])).hexdigest()
    etag = f'"{digest}"'
    if request.headers.get("If-None-Match", "").removeprefix("W/") == etag:
        return web.Response(status=304, headers={"ETag": etag})
    response.headers["ETag"] = f"W/{etag}"
    return response


def _metered(call, response):
    if call.token and "/search/" not in call.request.path:  # the search has a limit of its own
        quota = call.token.quota
        if quota.remaining and response.status != 304 and not call.request.path.endswith("/rate_limit"):
            quota.remaining -= 1
        response.headers.update({f"x-ratelimit-{name}": str(value) for name, value in quota.json().items()})
        response.headers["x-ratelimit-resource"] = "core"
    return response
