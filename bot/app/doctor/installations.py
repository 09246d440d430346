"""Checks each installation of the App, and the configuration files of its repositories."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import islice
from typing import Any

from github import GithubException, GithubIntegration
from github.Installation import Installation
from github.PaginatedList import PaginatedList
from github.Repository import Repository

from bot.app.doctor.findings import Finding, fault, ok, warning
from bot.config import CONFIG_PATH, parse_layer
from bot.config.layers import MAX_BYTES
from bot.github.manifest import PERMISSIONS

MAX_REPOSITORIES = 200  # of one installation: each costs a request from the running server's rate limit
_PROBLEMS_SHOWN = 5
_LEVELS = {"read": 1, "write": 2, "admin": 3}


def missing_permissions(granted: Mapping[str, str]) -> list[str]:
    return [name for name, needed in PERMISSIONS.items() if _LEVELS.get(granted.get(name, ""), 0) < _LEVELS[needed]]


def check_installations(github: GithubIntegration, app: Mapping[str, Any]) -> Iterator[Finding]:
    installations = list(github.get_installations())
    if not installations:
        yield fault("The App is installed nowhere.", f"Install it at {app['html_url']}/installations/new")
    for installation in installations:
        details = installation.raw_data
        owner = details["account"].get("login") or details["account"]["slug"]  # an enterprise has no login
        if details.get("suspended_at"):
            yield fault(f"The installation on {owner} is suspended.", f"Unsuspend it at {details['html_url']}")
            continue
        # What the App itself lacks is reported once, not for every installation.
        lacking = set(missing_permissions(details["permissions"])) - set(missing_permissions(app["permissions"]))
        if lacking:
            text = f"{owner} has not accepted the App's permission on {', '.join(sorted(lacking))}."
            yield fault(text, f"Review the request at {details['html_url']}")
        try:
            yield from _check_repositories(github, installation, owner)
        except GithubException as error:
            cure = "Check its rate limit and any IP allow list, then run this again."
            yield fault(f"GitHub answers {error.status} for the repositories of {owner}.", cure)


def _check_repositories(github: GithubIntegration, installation: Installation, owner: str) -> Iterator[Finding]:
    with closing(github.get_github_for_installation(installation.id)) as client:
        listing = PaginatedList(
            Repository, client.requester, "/installation/repositories", {}, list_item="repositories"
        )
        repositories = list(islice(listing, MAX_REPOSITORIES + 1))
        if not repositories:
            yield warning(f"The installation on {owner} has no repository.", f"Choose some at {installation.html_url}")
            return
        for repository in repositories[:MAX_REPOSITORIES]:
            if not repository.archived:
                yield from _check_configuration(repository)
    if len(repositories) > MAX_REPOSITORIES:
        yield ok(f"Installed on {owner}. Only the first {MAX_REPOSITORIES} repositories' files were checked.")
    else:
        yield ok(f"Installed on {owner}, for {len(repositories)} of its repositories.")


def _check_configuration(repository: Repository) -> Iterator[Finding]:
    try:
        file = repository.get_contents(CONFIG_PATH)
    except GithubException as error:
        # Not UnknownObjectException, which misses the 404 of an empty repository.
        if error.status == 404:
            return
        raise
    where = f"{repository.full_name}/{CONFIG_PATH}"
    cure = "Push a correction. Its last good version applies until then."
    if isinstance(file, list) or file.type != "file" or file.size > MAX_BYTES:
        yield fault(f"{where} is not a file of at most {MAX_BYTES // 1024} KiB.", cure)
    elif problems := parse_layer(file.decoded_content).problems:
        shown, rest = problems[:_PROBLEMS_SHOWN], problems[_PROBLEMS_SHOWN:]
        more = f" And {len(rest)} more." if rest else ""
        yield fault(f"{where}, {' '.join(map(str, shown))}{more}", cure)
