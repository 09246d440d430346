"""Turning one job's occurrences into the hit that an issue counts."""

from collections.abc import Sequence

from bot.config import Config
from bot.facts import Hit
from bot.failures.errors import signature
from bot.policy.case import Case
from bot.policy.evidence import evidence_for

ERROR_LENGTH = 200


def may_quote(case: Case, config: Config) -> bool:
    return case.job.quotable and config.issues.excerpts


def hit_of(cases: Sequence[Case], issue: int, config: Config) -> Hit:
    """The cases are of one job and have one home, if any; the first speaks for them."""
    case = next((case for case in cases if case.has_different_error), cases[0])
    job, occurrence, found = case.job, case.occurrence, case.occurrence.found
    # A merge queue also tests the changes that are ahead in it, so its failure is not this author's word.
    witnesses = (None if job.queued else job.author, occurrence.flagged_by)
    error = found.error[:ERROR_LENGTH] if may_quote(case, config) else ""
    is_latest = job.trusted and bool(case.base_runs) and case.base_runs[0].job == job.key
    return Hit(
        issue=issue,
        job=job.key,
        sha=job.sha,
        at=job.finished_at,
        job_name=job.name,
        slot=job.slot,
        subjects=tuple(dict.fromkeys(each.occurrence.subject for each in cases))[:10],
        pull=job.pull,
        branch=job.branch,
        trusted=job.trusted,
        witnesses=tuple(dict.fromkeys(login for login in witnesses if login)),
        kind=occurrence.kind,
        error=error,
        teaches=_teaches(case),
        streak=case.streak if is_latest else 0,
        url=job.link(found.step_line),
        excerpt=(found.excerpt or found.error) if error and _is_new(error, case) else "",
        reason=match_reason(case, config),
        retried=occurrence.is_retried_away,
        state="due",
    )


def match_reason(case: Case, config: Config) -> str:
    if case.home is None:
        return ""
    if case.home.match.basis == "error" and not may_quote(case, config):
        return "the issue is about this error"
    return case.home.match.reason


def _teaches(case: Case) -> bool:
    """Neither a fork's log nor an author's own word teaches an issue an error."""
    if case.was_placed_by_hand:
        return True
    evidence = evidence_for(case, open_always=False)
    from_fork = case.pull is None or case.pull.fork
    return evidence is not None and (evidence.independent or not (from_fork or evidence.kind == "flagged"))


def _is_new(error: str, case: Case) -> bool:
    quoted = [recorded.error for recorded in case.home.issue.profile.errors] if case.home else []
    known = {*quoted, *(hit.error for hit in case.hits)}
    return signature(error) not in {signature(each[:ERROR_LENGTH]) for each in known}
