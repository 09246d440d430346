"""The repository on GitHub, read with nothing but a token, or with none if it is public."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from github import Auth, Github, GithubException, RateLimitExceededException
from github.Issue import Issue
from github.IssueComment import IssueComment

from bot.config import CONFIG_PATH, SHARED_REPOSITORY, Config, OperatorConfig, merge, parse_layer
from bot.runtime.network import pygithub_options
from bot.runtime.settings import Settings


class NotKnown(Exception):
    """GitHub did not tell what was asked. The message is one line with the cause and the cure."""


@dataclass
class Repository:
    name: str
    _github: Github
    _comments: dict[int, list[IssueComment]] = field(default_factory=dict)

    def config(self, *, may_be_unreadable: bool = False) -> Config:
        """The owner's configuration with the repository's over it.

        A broken file is refused: its lost keys could hide a failure.
        """
        layers: list[Mapping[str, object]] = []
        for name in (f"{self.name.partition('/')[0]}/{SHARED_REPOSITORY}", self.name):
            try:
                content = self._github.get_repo(name).get_contents(CONFIG_PATH)
            except GithubException as error:
                # Not UnknownObjectException, which misses the 404 of an empty repository.
                is_refused = error.status == 403 and not isinstance(error, RateLimitExceededException)
                if error.status == 404 or (is_refused and may_be_unreadable):
                    continue
                raise
            if not isinstance(content, list):
                layer = parse_layer(content.decoded_content)
                if layer.problems:
                    raise NotKnown(f"No failure passes until {CONFIG_PATH} in {name} is fixed: {layer.problems[0]}")
                layers.append(layer.values)
        return merge(OperatorConfig(), *layers)

    def labels(self) -> list[str]:
        return [label.name for label in self._github.get_repo(self.name).get_labels()]

    def open_issues(self, label: str) -> list[Issue]:
        """The open issues with this label, without pull requests.

        PyGithub's own `pull_request` would cost a request for each issue.
        """
        listed = self._github.get_repo(self.name).get_issues(state="open", labels=[label])
        return [issue for issue in listed if issue.html_url.split("/")[-2] != "pull"]

    def issue(self, number: int) -> Issue | None:
        """The issue with this number, or None if it does not exist or is gone."""
        try:
            return self._github.get_repo(self.name).get_issue(number).complete()
        except GithubException as error:
            if error.status in (404, 410):
                return None
            raise

    def comments(self, issue: Issue) -> list[IssueComment]:
        if issue.number not in self._comments:
            self._comments[issue.number] = list(issue.get_comments()) if issue.comments else []
        return self._comments[issue.number]

    def changed_files(self, pull: int) -> list[str]:
        return [file.filename for file in self._github.get_repo(self.name).get_pull(pull).get_files()]


@contextlib.contextmanager
def connect(settings: Settings, name: str) -> Iterator[Repository]:
    """Connect to a repository on GitHub.

    Within the block, a refusal or a silence of GitHub raises `NotKnown`, and proxy variables are changed.
    """
    auth = Auth.Token(settings.token) if settings.token else None
    with (
        pygithub_options(settings.environ) as options,
        Github(base_url=settings.api_url, auth=auth, lazy=True, **options) as github,
    ):
        try:
            yield Repository(name, github)
        except GithubException as error:
            raise NotKnown(f"GitHub answered {error.status}. {_cure(error, settings, name)}") from error
        except OSError as error:
            raise NotKnown(f"GitHub did not answer ({type(error).__name__}), so no failure is excused.") from error


def _cure(error: GithubException, settings: Settings, name: str) -> str:
    if error.status >= 500:
        return "That is a fault on its side; run the job again."
    if not settings.token:
        return f"Set GITHUB_TOKEN to a token that can read the issues and contents of {name}."
    if isinstance(error, RateLimitExceededException):
        return "The token's rate limit is used up; run the job again later."
    return f"The token in GITHUB_TOKEN has to be valid, and to read the issues and contents of {name}."
