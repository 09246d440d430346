"""What `init` and `doctor` ask GitHub about a workflow's set-up, with a person's token."""

import base64
import contextlib
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from github import Auth, Github, GithubException

from bot.config import CONFIG_PATH, SHARED_REPOSITORY
from bot.runtime.network import pygithub_options
from bot.runtime.settings import Settings


class Lookups:
    def __init__(self, github: Github, name: str) -> None:
        self.github, self.name = github, name
        self.owners_repository = f"{name.partition('/')[0]}/{SHARED_REPOSITORY}"

    def get(self, path: str = "", repository: str | None = None, **query: object) -> Any:
        """The answer at this path of the repository, or of another. None where the token may not see it."""
        try:
            address = quote(f"/repos/{repository or self.name}{path}")
            return self.github.requester.requestJsonAndCheck("GET", address, query)[1]
        except GithubException as error:
            if error.status in (403, 404, 409, 422):
                return None
            raise

    def unreadable_defaults(self) -> bytes:
        """The owner's configuration file, if it is in a private repository, which no workflow's token can read."""
        if self.name == self.owners_repository or not (self.get("", self.owners_repository) or {}).get("private"):
            return b""
        file = self.get(f"/contents/{CONFIG_PATH}", self.owners_repository)
        return base64.b64decode(file["content"]) if isinstance(file, dict) else b""


@contextlib.contextmanager
def looking_up(settings: Settings, name: str) -> Iterator[Lookups]:
    with (
        pygithub_options(settings.environ) as options,
        Github(base_url=settings.api_url, auth=Auth.Token(settings.token or ""), lazy=True, **options) as github,
    ):
        yield Lookups(github, name)
