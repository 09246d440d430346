"""Checks that a build is this repository's: anyone who may post a status chooses the link that the bot reads."""

import re
from dataclasses import dataclass
from typing import Protocol

from bot.ci.download import ServiceRefused


class OtherBuild(ServiceRefused):
    """The link leads to a build that says nothing of this commit."""

    def __init__(self, what: str) -> None:
        super().__init__(409, f"its link leads to a build of {what}")


@dataclass(frozen=True, slots=True)
class BuildSource:
    """What a service says that a build has checked out. A part is empty where the service has no way to say."""

    repositories: tuple[str | None, ...] = ()
    """The repositories, each as OWNER/NAME or an address that ends so."""
    commits: tuple[str, ...] = ()
    """The commits' hashes, whole or abbreviated."""


class HasSource(Protocol):
    @property
    def source(self) -> BuildSource: ...


def check_source(source: BuildSource, repository: str, sha: str) -> None:
    """Raises `OtherBuild` unless this repository and this commit are among those that the build names."""
    named = [address for address in source.repositories if address]
    if named and not any(ends_with_name(address, repository) for address in named):
        raise OtherBuild("another repository")
    if source.commits and not any(len(commit) >= 7 and sha.startswith(commit.lower()) for commit in source.commits):
        raise OtherBuild("another commit")


def ends_with_name(address: str, name: str) -> bool:
    # https://github.com/acme/widgets.git, git@github.com:acme/widgets
    return re.search(rf"(?:^|[/:]){re.escape(name)}(?:\.git)?/?$", address[-300:], re.IGNORECASE) is not None
