"""The hit that an issue counts for one job's failures, and where on the issue it goes."""

from collections.abc import Sequence
from typing import Literal

from bot.config import Config
from bot.failures.error_signatures import signature
from bot.model.error_kinds import ERROR_LENGTH
from bot.model.issues import Comment, Hit, Issue
from bot.model.times import DAY
from bot.policy.cases import Case
from bot.policy.matches import was_closed_by_the_bot

FINGERPRINTS_KEPT = 10


def may_quote(case: Case, config: Config) -> bool:
    return case.job.quotable and config.issues.excerpts


def hit_of(cases: Sequence[Case], issue: int, config: Config) -> Hit:
    """The hit for one job's failures on one issue.

    A failure with a different error speaks for them, or else the first.
    """
    case = next((case for case in cases if case.has_different_error), cases[0])
    job, occurrence, found = case.job, case.occurrence, case.occurrence.found
    error = found.error[:ERROR_LENGTH] if may_quote(case, config) else ""
    kind = occurrence.error_kind
    return Hit(
        issue=issue,
        job=job.key,
        sha=job.sha,
        at=job.finished_at,
        job_name=job.name,
        job_identity=job.identity,
        fingerprints=tuple(dict.fromkeys(member.occurrence.fingerprint for member in cases))[:FINGERPRINTS_KEPT],
        pull=job.pull,
        branch=job.branch,
        trusted=job.trusted,
        witnesses=tuple(dict.fromkeys(login for login in (job.author, occurrence.flagged_by) if login)),
        kind=occurrence.kind,
        error=error,
        message=kind.message,
        place=kind.place,
        teaches=_teaches(case),
        flaky=all(map(_was_shown_flaky, cases)),
        broken=case.breakage is not None,
        url=job.link(found.step_line),
        excerpt=(found.excerpt or found.error) if error and _is_new(error, case) else "",
        reason=match_reason(case, config),
        retried=occurrence.passed_on_retry,
        state="due",
    )


def match_reason(case: Case, config: Config) -> str:
    if case.matched is None:
        return ""
    if case.matched.match.basis == "error" and not may_quote(case, config):
        return "the issue is about this error"
    return case.matched.match.reason


def _was_shown_flaky(case: Case) -> bool:
    """Whether results show that it is flaky, on no other author's log. The hit keeps that once they are pruned."""
    return any(set(sign.rests_on) <= {case.job.author} for sign in case.shown_flaky)


def _teaches(case: Case) -> bool:
    """Whether the failure's error becomes one that its issue records.

    Neither a breakage, nor a fork's own log, nor an author's own word teaches an issue an error.
    """
    if case.was_placed_by_hand:
        return True
    if case.breakage:
        return False
    is_independent = any(sign.sign != "issue" for sign in case.independent_evidence)
    from_a_member = case.pull is not None and not case.pull.fork and bool(case.shown_flaky)
    return case.job.trusted or (case.pull is not None and is_independent) or from_a_member


def teaches_a_new_error(hit: Hit, earlier: Sequence[Hit]) -> bool:
    """Whether this hit changes which kinds of error its issue records."""
    alike = {(other.teaches, other.broken) for other in earlier if other.error_kind == hit.error_kind}
    return (hit.teaches or hit.broken) and (hit.teaches, hit.broken) not in alike


def _is_new(error: str, case: Case) -> bool:
    quoted = [recorded.error for recorded in case.issue.profile.errors] if case.issue else []
    known = {*quoted, *(hit.error for hit in case.hits)}
    return signature(error) not in {signature(known_error[:ERROR_LENGTH]) for known_error in known}


def placement(
    issue: Issue, hits: Sequence[Hit], own_comments: Sequence[Comment], config: Config, now: float
) -> Literal["comment", "edit", "silent"]:
    """Whether the hits that are due get a new comment, join the bot's latest text, or are only counted."""
    if issue.muted or issue.locked:
        return "silent"
    due = [hit for hit in hits if hit.state == "due"]
    shown_commits = {hit.sha for hit in hits if hit.state != "due"}
    is_news = any(hit.reopens or hit.sha not in shown_commits for hit in due)
    today = sum(comment.created_at > now - DAY for comment in own_comments)
    # A hit may have waited while a person closed the issue.
    is_live = issue.is_open or was_closed_by_the_bot(issue) or any(hit.reopens for hit in due)
    may_comment = is_live and not issue.full and today < config.issues.comments_per_day
    has_text = issue.own or bool(own_comments)
    if may_comment and (is_news or not has_text):
        return "comment"
    return "edit" if has_text else "silent"
