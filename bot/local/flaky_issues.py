"""The open issues that are labelled as flaky, read from GitHub as the bot would read them."""

from collections.abc import Sequence
from dataclasses import replace

from github.Issue import Issue as GitHubIssue
from github.IssueComment import IssueComment

from bot.config import Config
from bot.failures import Failure
from bot.local.repository import Repository
from bot.matching import is_flaky_label
from bot.messages.markers import as_own, marker_in
from bot.model.issues import Comment, Issue
from bot.policy.claims import INSIDERS, profile_of
from bot.policy.labels import spelt_as
from bot.policy.quarantine import is_bot
from bot.policy.retries import FlakyIssue, issue_claiming

THREADS_SEARCHED = 30
"""The number of issues whose comments are read, the latest first, for a test that no title or body names."""


def flaky_labels(labels: Sequence[str], config: Config) -> list[str]:
    """The labels among these that call a test flaky.

    Of `labels.flaky` only the last does: the default's first is `Test`.
    """
    return [label for label in labels if is_flaky_label(label) or spelt_as(label, config.labels.flaky[-1:])]


def issues_about(failures: Sequence[Failure], repository: Repository, config: Config) -> dict[Failure, FlakyIssue]:
    labels = flaky_labels(repository.labels(), config) if failures else []
    listed = {issue.number: issue for label in labels for issue in repository.open_issues(label)}
    issues = {number: _flaky_issue(issue, [], config) for number, issue in listed.items()}
    claiming = [issue_claiming(failure, list(issues.values())) for failure in failures]
    threads = {flaky.issue.number for flaky in claiming if flaky}
    if None in claiming:
        discussed = sorted((issue for issue in listed.values() if issue.comments), key=lambda issue: issue.updated_at)
        threads |= {issue.number for issue in discussed[-THREADS_SEARCHED:]}
    issues |= {number: read_issue(listed[number], repository, config) for number in threads}
    return {failure: flaky for failure in failures if (flaky := issue_claiming(failure, list(issues.values())))}


def read_issue(issue: GitHubIssue, repository: Repository, config: Config) -> FlakyIssue:
    return _flaky_issue(issue, repository.comments(issue), config)


def _flaky_issue(listed: GitHubIssue, comments: Sequence[IssueComment], config: Config) -> FlakyIssue:
    labels = tuple(label.name for label in listed.labels)
    issue = Issue(
        number=listed.number, title=listed.title, body=listed.body or "", author=_author(listed), labels=labels
    )
    if is_bot(issue.author) and (own := marker_in(issue.body)) and own.kind == "issue":
        issue = as_own(issue, own)
    texts: list[GitHubIssue | IssueComment] = [listed, *comments]
    markers = [marker for text in texts if is_bot(_author(text)) and (marker := marker_in(text.body or ""))]
    remarks = [
        Comment(id=comment.id, thread=issue.number, author=author, body=comment.body or "", trusted=_is_member(comment))
        for comment in comments
        if not is_bot(author := _author(comment))
    ]
    return FlakyIssue(
        replace(issue, profile=profile_of(issue, remarks, config.commands.aliases)),
        hits=tuple(hit.as_hit(issue.number) for marker in markers for hit in marker.hits),
        passes_to_prove=next(filter(None, (marker.passes_to_prove for marker in reversed(markers))), None),
    )


def _author(text: GitHubIssue | IssueComment) -> str:
    return text.user.login if text.user else ""


def _is_member(comment: IssueComment) -> bool:
    return comment.author_association in INSIDERS
