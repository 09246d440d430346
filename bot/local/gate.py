"""The quarantines that are in force, read from GitHub with nothing but a workflow's token."""

from collections.abc import Iterator
from dataclasses import dataclass

from github import Auth, Github, GithubException
from github.Issue import Issue
from github.Repository import Repository

from bot.config import CONFIG_PATH, SHARED_REPOSITORY, Config, OperatorConfig, merge, parse_layer
from bot.failures import Pattern
from bot.messages.markers import marker_in
from bot.policy.authors import WORKFLOW_LOGIN
from bot.policy.quarantine import PostedList, Quarantine, list_in_force
from bot.runtime.network import pygithub_options
from bot.runtime.settings import Settings


@dataclass(frozen=True, slots=True)
class GateRules:
    quarantines: dict[int, Quarantine]
    """By issue. Each is the bot's latest list on an open issue that has the label."""
    patterns: tuple[Pattern, ...]
    """The repository's own, so that the gate reads a log as the bot does."""


def read_rules(settings: Settings, name: str, label: str | None, app: str | None) -> GateRules:
    with (
        pygithub_options(settings.environ) as options,
        Github(base_url=settings.api_url, auth=Auth.Token(settings.token or ""), lazy=True, **options) as github,
    ):
        repository, shared = github.get_repo(name), github.get_repo(f"{name.partition('/')[0]}/{SHARED_REPOSITORY}")
        config = _config_in([shared, repository], is_optional=label is not None)
        issues = repository.get_issues(state="open", labels=[label or config.labels.quarantine])
        in_force = {issue.number: found for issue in issues if (found := list_in_force(_lists_on(issue), app))}
    return GateRules(in_force, config.checks.reader_patterns)


def _config_in(repositories: list[Repository], is_optional: bool) -> Config:
    """Where it is optional, a token that may not read contents will do."""
    layers = []
    for repository in repositories:
        try:
            content = repository.get_contents(CONFIG_PATH)
        except GithubException as error:
            # Not UnknownObjectException, which misses the 404 of an empty repository.
            if error.status == 404 or (error.status == 403 and is_optional):
                continue
            raise
        if not isinstance(content, list):
            layers.append(parse_layer(content.decoded_content).values)
    return merge(OperatorConfig(), *layers)


def _lists_on(issue: Issue) -> Iterator[PostedList]:
    for comment in issue.get_comments():
        if comment.user and (marker := marker_in(comment.body or "")) and (listed := marker.quarantine):
            reactions = comment.get_reactions() if comment.user.login == WORKFLOW_LOGIN else ()
            yield PostedList(
                Quarantine(listed.tests, listed.kinds),
                comment.user.login,
                edited_at=None if comment.updated_at == comment.created_at else comment.updated_at,
                reactions=tuple((each.content, each.user.login, each.created_at) for each in reactions if each.user),
            )
