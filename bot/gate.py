"""The quarantines that are in force, read from GitHub with nothing but a workflow's token."""

from github import Auth, Github, UnknownObjectException
from github.IssueComment import IssueComment
from github.Repository import Repository

from bot.ci.actions import APP_SLUG
from bot.config import CONFIG_PATH, SHARED_REPOSITORY, OperatorConfig, merge, parse_layer
from bot.messages.markers import marker_in
from bot.policy.quarantine import Quarantine


def quarantines(api_url: str, token: str, name: str, label: str | None, app: str | None) -> dict[int, Quarantine]:
    """By issue. Each is the bot's latest list on an open issue that has the label."""
    found = {}
    options = {"retry": None, "per_page": 100, "seconds_between_requests": None, "lazy": True}
    with Github(base_url=api_url, auth=Auth.Token(token), **options) as github:  # type: ignore[arg-type]
        repository = github.get_repo(name)
        label = label or _configured_label(github.get_repo(f"{name.partition('/')[0]}/{SHARED_REPOSITORY}"), repository)
        for issue in repository.get_issues(state="open", labels=[label]):
            author = app
            for comment in issue.get_comments():
                if _is_by_app(comment, author) and (marker := marker_in(comment.body)) and marker.quarantine:
                    # Other Apps repeat what strangers write too, so only the first to give a list can replace it.
                    found[issue.number], author = marker.quarantine, comment.user.login
    return found


def _configured_label(*repositories: Repository) -> str:
    layers = []
    for repository in repositories:
        try:
            content = repository.get_contents(CONFIG_PATH)
        except UnknownObjectException:
            continue
        if not isinstance(content, list):
            layers.append(parse_layer(content.decoded_content).values)
    return merge(OperatorConfig(), *layers).labels.quarantine


def _is_by_app(comment: IssueComment, app: str | None) -> bool:
    """Workflows repeat what strangers write, so without the App's name any App counts but theirs."""
    if comment.user is None or comment.user.type != "Bot":
        return False
    slug = comment.user.login.removesuffix("[bot]").casefold()
    return slug == app.removeprefix("@").removesuffix("[bot]").casefold() if app else slug != APP_SLUG
