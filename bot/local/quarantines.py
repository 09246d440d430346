"""The quarantines of a repository, read from the comments on its labelled issues."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from github.Issue import Issue
from github.IssueComment import IssueComment

from bot.failures import Failure
from bot.local.checkout import defined_in_several_files
from bot.local.repository import Repository
from bot.messages.markers import marker_in
from bot.policy.authors import WORKFLOW_LOGIN
from bot.policy.claims import INSIDERS
from bot.policy.quarantine import LIST_REACTION, PostedList, Quarantine, is_bot, list_in_force


def read_quarantines(repository: Repository, label: str, app: str | None) -> dict[int, Quarantine]:
    """The bot's latest list on each open issue that has the label, by the issue's number."""
    return {
        issue.number: quarantine
        for issue in repository.open_issues(label)
        if (quarantine := list_in_force(_lists_on(issue, repository.comments(issue), app), app))
    }


def shared_names(failures: Iterable[Failure], quarantines: Mapping[int, Quarantine]) -> set[str]:
    """The names of failed tests that are quarantined by name alone, and that several files of this checkout define."""
    listed = {entry.strip('"').casefold() for quarantine in quarantines.values() for entry in quarantine.tests}
    return defined_in_several_files(failure.name for failure in failures if failure.name.casefold() in listed)


def _lists_on(issue: Issue, comments: Sequence[IssueComment], app: str | None) -> Iterator[PostedList]:
    for comment in comments:
        author = comment.user.login if comment.user else ""
        if not (is_bot(author) and (marker := marker_in(comment.body or "")) and marker.quarantine):
            continue
        needs_proof = author == WORKFLOW_LOGIN or not app
        listed = comment.get_reactions() if needs_proof else ()
        reactions = tuple((given.content, given.user.login, given.created_at) for given in listed if given.user)
        has_own_reaction = any(reaction[:2] == (LIST_REACTION, author) for reaction in reactions)
        may_acknowledge = not (app or has_own_reaction or author == WORKFLOW_LOGIN)
        yield PostedList(
            marker.quarantine.as_quarantine(),
            author,
            edited_at=None if comment.updated_at == comment.created_at else comment.updated_at,
            reactions=reactions,
            acknowledges_command=may_acknowledge and _has_acknowledged(author, marker.answers, issue, comments),
        )


def _has_acknowledged(author: str, answers: str, issue: Issue, comments: Sequence[IssueComment]) -> bool:
    """Whether this App gave a 👍 to the member's command that its list answers. Version 1 vouched in no other way."""
    texts: dict[str, Issue | IssueComment] = {f"{issue.number} {comment.id}": comment for comment in comments}
    command = {**texts, str(issue.number): issue}.get(" ".join(answers.split(" ")[:2]).strip())
    if command is None or command.author_association not in INSIDERS:
        return False
    if "quarantine" not in (command.body or "").lower():
        return False
    return any(given.content == "+1" and given.user and given.user.login == author for given in command.get_reactions())
