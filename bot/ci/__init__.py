"""The CI services. `service.py` says what each has to offer."""

from collections.abc import Mapping, Sequence
from typing import Any

from bot.ci.actions import Actions
from bot.ci.azure import Azure
from bot.ci.buildkite import Buildkite
from bot.ci.checks import OtherService
from bot.ci.circleci import CircleCi
from bot.ci.configured import ConfiguredService
from bot.ci.jenkins import Jenkins
from bot.ci.prow import Prow
from bot.ci.service import Service
from bot.config import CiServer, matches_any
from bot.github.results import Result
from bot.model.pulls import Rerun
from bot.queue.context import RepoContext

# Jenkins is last, since its links have the loosest form.
KINDS: Mapping[str, type[ConfiguredService[Any, Any]]] = {
    kind.name: kind for kind in (CircleCi, Buildkite, Azure, Prow, Jenkins)
}


def service_of(repo: RepoContext, result: Result) -> Service:
    if service := _recognising(repo, result.link, result.app):
        return service
    return OtherService(repo, missing_configuration(repo.services.operator.ci, repo.row.name, result.link, result.name))


def service_of_rerun(repo: RepoContext, rerun: Rerun) -> Service | None:
    """The CI service that carries out a re-run. None if the operator has removed its server since."""
    return Actions(repo) if rerun.run else _recognising(repo, rerun.build or "", "")


def configured_services(repo: RepoContext) -> list[ConfiguredService[Any, Any]]:
    servers = [server for server in repo.services.operator.ci if matches_any(repo.row.name, server.repositories)]
    return [KINDS[server.kind](repo, server) for server in servers]


def missing_configuration(servers: Sequence[CiServer], repository: str, link: str, name: str) -> str | None:
    """What the operator has to add so that this result is read: a sentence, and then the lines.

    None if nothing is missing, or the link is of no known service.
    """
    listed = [server for server in servers if KINDS[server.kind].parse(server, link)]
    if any(matches_any(repository, server.repositories) for server in listed):
        return None
    if listed:
        return (
            f'{KINDS[listed[0].kind].title} is configured for other repositories. Add "{repository}" to repositories.'
        )
    for kind in KINDS.values():
        if server := kind.server_for(link, name):
            lines = ["[[ci]]", f'kind = "{server.kind}"', *([f'url = "{server.url}"'] if server.url else [])]
            return "\n".join([f"{kind.title} is not configured. To read its logs, add this to config.toml:", *lines])
    return None


def _recognising(repo: RepoContext, link: str, app: str) -> Service | None:
    return next(
        (service for service in (Actions(repo), *configured_services(repo)) if service.recognises(link, app)), None
    )
