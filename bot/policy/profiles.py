"""What an issue claims, whoever wrote it."""

from collections.abc import Sequence

from bot.facts import Comment, Issue
from bot.matching import Profile, Remark, Thread, merge_profiles, profile_for, read_thread

# Association proves no right, and hides private members. It only decides whose words may teach an issue.
INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")


def profile_of(issue: Issue, comments: Sequence[Comment]) -> Profile:
    """The bot's own words are never parsed: its issues list tests that they do not claim."""
    remarks = tuple(Remark(comment.body, comment.author, comment.trusted) for comment in comments)
    if not issue.own:
        # `scan --apply` can write such an issue under a person's name.
        before, _, unclaimed = issue.body.partition("<!-- samehere:unclaimed -->")
        body = before + unclaimed.partition("<!-- /samehere:unclaimed -->")[2]
        return read_thread(Thread(issue.title, body, issue.author, issue.labels, remarks))
    found = issue.failure or issue.cause
    people = read_thread(Thread(issue.title if issue.retitled else "", "", "", issue.labels, remarks))
    return merge_profiles(profile_for(found), people) if found else people
