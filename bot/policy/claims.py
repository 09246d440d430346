"""What an issue claims, which errors it records, and on whose word it calls a test flaky."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from bot.commands.grammar import without_commands
from bot.config import Config
from bot.failures import redact
from bot.failures.error_signatures import error_kind, is_distinctive
from bot.history.signs import CalledFlaky
from bot.matching import Profile, Remark, Thread, is_flaky_label, merge_profiles, profile_for, read_thread
from bot.matching.error_texts import error_words, same_error
from bot.model.error_kinds import ErrorKind, kind_of_error, kind_of_quote
from bot.model.issues import Comment, Hit, Issue
from bot.model.statuses import Evidence
from bot.policy.labels import spelt_as
from bot.policy.matches import MatchedIssue

# An association proves no right. It only decides whose words may teach an issue, and it hides private members.
INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")
TRIAGE_ROLES = ("triage", "write", "maintain", "admin")
_NO_AUTHOR = ""
"""Stands for the bot, or a triager's correction, among those who make a claim. No pull request is theirs."""


def profile_of(issue: Issue, comments: Sequence[Comment], handles: Collection[str]) -> Profile:
    """What an issue claims, by its texts and people's comments.

    The bot's own words are never parsed: its issues list tests that they do not claim.
    """
    if issue.topic == "overview":
        return Profile()
    remarks = tuple(
        Remark(without_commands(comment.body, handles), comment.author, comment.trusted) for comment in comments
    )
    if not issue.own:
        # `scan --apply` can write such an issue under a person's name.
        body = without_commands(_without_block(_without_block(issue.body, "unclaimed"), "record"), handles)
        return _read_redacted(Thread(issue.title, body, issue.author, issue.labels, remarks))
    people = _read_redacted(Thread(issue.title if issue.retitled else "", "", "", issue.labels, remarks))
    if issue.found is None:
        return people
    return merge_profiles(profile_for(issue.found), *map(profile_for, issue.siblings), people)


def _read_redacted(thread: Thread) -> Profile:
    """The profile of a thread without its secrets. Most threads yield nothing, and are spared the redaction."""
    if not ((profile := read_thread(thread)).claims or profile.errors):
        return profile
    remarks = tuple(replace(remark, body=redact(remark.body)) for remark in thread.remarks)
    redacted = replace(thread, title=redact(thread.title), body=redact(thread.body), remarks=remarks)
    return profile if redacted == thread else read_thread(redacted)


def _without_block(body: str, name: str) -> str:
    before, _, rest = body.partition(f"<!-- samehere:{name} -->")
    return before + rest.partition(f"<!-- /samehere:{name} -->")[2]


def commenters_who_matter(issue: Issue, comments: Sequence[Comment], handles: Collection[str]) -> list[str]:
    """The commenters who seem strangers, and whose comments would change what the issue claims if they were members."""
    as_it_is = profile_of(issue, comments, handles)

    def matters(login: str) -> bool:
        trusting = [replace(comment, trusted=comment.trusted or comment.author == login) for comment in comments]
        return profile_of(issue, trusting, handles) != as_it_is

    if profile_of(issue, [replace(comment, trusted=True) for comment in comments], handles) == as_it_is:
        return []
    strangers = dict.fromkeys(comment.author for comment in reversed(comments) if not comment.trusted)
    return [login for login in list(strangers)[:20] if matters(login)]


def is_endorsed(issue: Issue, comments: Sequence[Comment], by: str, seen: tuple[str, str], seen_at: float) -> bool:
    """Whether an issue is endorsed once `by` has labelled it, having seen this title and body.

    A label vouches for nothing that the issue's author wrote later.
    """
    edited_since = (issue.title, issue.body) != seen
    commented_since = any(comment.author == issue.author and comment.updated_at > seen_at for comment in comments)
    return issue.endorsed or (by not in ("", issue.author) and not edited_since and not commented_since)


def claimed_by(matched: MatchedIssue) -> set[str]:
    """Everyone who says that the failure belongs to this issue."""
    issue, people = matched.issue, set(matched.match.authors) - {""}
    if issue.endorsed and issue.author in people:
        people |= set(issue.labelled_by.values()) - {""}
    return people | {_NO_AUTHOR} if matched.by_hand else people


def called_flaky(matched: MatchedIssue | None, hits: Sequence[Hit], config: Config) -> CalledFlaky | None:
    """People's word that the matched test is flaky, or None.

    It takes someone who makes the issue claim the test, and someone whose words or label call it flaky.
    """
    if matched is None or (matched.match.basis == "error" and not matched.by_hand):
        return None
    issue = matched.issue
    claiming, calling = (
        claimed_by(matched) | ({_NO_AUTHOR} if issue.own else set()),
        _people_calling_it_flaky(issue, config),
    )
    if not (claiming and calling):
        return None
    alone = {login for people in (claiming, calling) if len(people) == 1 for login in people} - {_NO_AUTHOR}
    kinds, likely = [] if matched.by_hand else _quoted_kinds(issue), []
    if not (kinds or matched.by_hand) and any(hit.teaches and hit.kind for hit in hits):
        # Where nobody has quoted an error, they mean the one that it first showed, and no later regression's.
        first, taught = next(hit.error_kind for hit in hits if hit.kind), _taught_kinds(hits)
        kinds = [first, *filter(first.has_message_of, taught)]
        likely = [kind for kind in taught if kind.has_message_of(taught[0])]
    return CalledFlaky(
        Evidence("issue", tuple(sorted(alone)), issue=issue.number),
        kinds=kinds,
        likely_kinds=likely,
        closed_at=None if issue.is_open else issue.state_since,
    )


def _people_calling_it_flaky(issue: Issue, config: Config) -> set[str]:
    """The people whose words or labels call an issue's test flaky. The bot's own title and labels show nothing."""
    configured = [spelt_as(name, issue.labels) for name in config.labels.flaky]
    labels = [
        label for label in issue.labels if is_flaky_label(label) or (all(configured) and label in configured[-1:])
    ]
    people = {issue.labelled_by.get(label, issue.author) for label in labels} | set(issue.profile.called_flaky_by)
    return people - {"", issue.author if issue.own else ""}


def _quoted_kinds(issue: Issue, distrusting: str | None = None) -> list[ErrorKind]:
    """The kinds of the errors in an issue's texts. The bot's own issue quotes its error whole."""
    quotes = (quote for quote in issue.profile.errors if quote.author != distrusting)
    kinds = (kind_of_quote(quote.error) if quote.author else kind_of_error(quote.error) for quote in quotes)
    return [kind for kind in dict.fromkeys(kinds) if kind.name]


def _taught_kinds(hits: Sequence[Hit]) -> list[ErrorKind]:
    """The kinds of error that its hits have taught an issue. A kind that began a breakage there is taken back."""
    first, broken = next((hit.error_kind for hit in hits), None), {hit.error_kind for hit in hits if hit.broken}
    kinds = dict.fromkeys(hit.error_kind for hit in hits if hit.teaches and hit.kind)
    return [kind for kind in kinds if kind == first or kind not in broken]


def is_other_kind(
    kind: ErrorKind, error: str, issue: Issue, hits: Sequence[Hit], distrusting: str | None = None
) -> bool:
    """Whether the issue records errors, and this one is of another kind than any."""
    recorded = recorded_kinds(issue, hits, distrusting)
    if not recorded or any(map(kind.is_same_as, recorded)):
        return False
    return bool(kind.name) or _is_other_message(error, issue, hits)


def _is_other_message(error: str, issue: Issue, hits: Sequence[Hit]) -> bool:
    """Whether an error of no known kind is distinctive, and no other wording of one that the issue records."""
    quoted, words = [quote.error for quote in issue.profile.errors], error_words(error)
    may_be_the_same = any(not error_kind(quote) or same_error(error_words(quote), words) for quote in quoted)
    return is_distinctive(error) and not may_be_the_same and not any(hit.teaches and not hit.kind for hit in hits)


def recorded_kinds(issue: Issue, hits: Sequence[Hit], distrusting: str | None = None) -> list[ErrorKind]:
    """The kinds of error that an issue is about. One person's own words count only where there are no others.

    A quote has no place, so it gives way to the hits with its message, which have one.
    """
    taught = _taught_kinds(hits)
    placed = {(kind.name, kind.message) for kind in taught}
    quoted = [kind for kind in _quoted_kinds(issue, distrusting) if (kind.name, kind.message) not in placed]
    return [*quoted, *taught] or _quoted_kinds(issue)
