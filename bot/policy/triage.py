"""What becomes of a failure: it is counted on an issue, calls for a new one, or is left."""

from dataclasses import dataclass
from typing import ClassVar

from bot.config import Config
from bot.model.issues import Issue
from bot.model.jobs import is_outside_tests
from bot.model.repos import Repo
from bot.model.times import HOUR, MINUTE
from bot.policy.cases import Case
from bot.policy.matches import is_closed_for_good, was_closed_by_the_bot
from bot.policy.own_issues import can_reopen, closed_recently, is_quarantined

UNKNOWN_RUNNER = "unknown"
"""The runner of a failure that was found only because an issue names it."""
RUN_WAIT = 30 * MINUTE
# GitHub says that the run has ended, so the results of its other jobs are about to arrive.
DELIVERY_WAIT = MINUTE
MENDED_LATELY = 6 * HOUR
REFUSAL_HOLDS = HOUR

# These reasons for leaving a failure are stored with it, and later decisions read them.
BEING_ASKED = "GitHub is being asked about its issue"
ISSUE_GONE = "its issue is gone"
ISSUE_CAME_LATER = "its issue came after it"
REFUSED = "GitHub refused to open its issue"
REFUSED_LATELY = "GitHub refused to open its issue a short while ago"
SWITCHED_OFF = "opening issues is switched off"
CAP_REACHED = {cap: f"issues.{cap} is reached" for cap in ("new_per_job", "new_per_day", "max_open")}
_TRIED = (REFUSED, REFUSED_LATELY, SWITCHED_OFF, *CAP_REACHED.values())


@dataclass(frozen=True, slots=True)
class Count:
    """The decision to count a failure on an issue."""

    issue: int
    reopens: bool = False


@dataclass(frozen=True, slots=True)
class Open:
    """The decision that a failure calls for a new issue."""

    NOTE: ClassVar[str] = "its issue is about to be opened"
    at: float = 0.0
    """When to open the issue.

    It waits for the end of the workflow run, so that the failure is judged on all the jobs.
    """
    was_tried: bool = False
    """A cap, the configuration or GitHub kept its issue from being opened. The test's next failure tries again."""


@dataclass(frozen=True, slots=True)
class Leave:
    """The decision to put a failure on no issue, with the reason."""

    why: str


def triage(case: Case, repo: Repo, config: Config, now: float) -> Count | Open | Leave:
    """Decide whether a failure is counted on an issue, calls for a new one, or is left."""
    issue, occurrence = case.issue, case.occurrence
    if is_noise(case, config):
        return Leave("its job passed")
    if case.job.silent:
        return Leave("it is from before the bot began to report")
    if occurrence.note in (ISSUE_GONE, ISSUE_CAME_LATER) and not _was_placed_by_a_person(case):
        return Leave(occurrence.note)
    # Posting old failures on a person's new issue would notify them of things that they have already seen.
    was_left = occurrence.note not in ("", Open.NOTE, BEING_ASKED) and not _was_placed_by_a_person(case)
    if issue and not issue.own and was_left and occurrence.issue != issue.number:
        return Leave(ISSUE_CAME_LATER)
    if issue and issue.needs_inspection:
        return Leave(BEING_ASKED)
    doubt = _reason_to_wait(case, config)
    if issue and (issue.is_open or any(hit.reopens and hit.state == "due" for hit in case.hits)):
        if case.has_different_error and doubt:
            return Leave("its error is of another kind than the issue's")
        return Count(issue.number)
    if issue and was_closed_by_the_bot(issue):
        # Such an issue follows the state of its test, which decides whether it reopens.
        if can_reopen(issue, config, now):
            return Leave(doubt) if doubt else Count(issue.number)
    elif issue and (why := _reason_to_stay_closed(case, issue, repo, config, now)):
        return Leave(why)
    elif issue and can_reopen(issue, config, now):
        return Count(issue.number, reopens=True)
    if why := doubt or _reason_not_to_open(case, repo, config, now):
        return Leave(why)
    return Open(_end_of_wait(case), was_tried=occurrence.note in _TRIED and not _was_placed_by_a_person(case))


def _was_placed_by_a_person(case: Case) -> bool:
    return case.occurrence.corrected or case.occurrence.flagged_by is not None


def is_noise(case: Case, config: Config) -> bool:
    """Whether the test failed in a green job with no quarantine to explain that.

    Logs print failures for many reasons.
    """
    let_through = case.open_issue is not None and is_quarantined(case.open_issue, config)
    return case.job.passed and not case.occurrence.passed_on_retry and not let_through


def _reason_to_wait(case: Case, config: Config) -> str | None:
    """Why the evidence is too weak for an issue, or None if it is enough."""
    job, assessment = case.job, case.assessment
    if case.breakage or (case.base and assessment.outage_of(job)):
        return None
    if is_outside_tests(case.occurrence.found):
        return "a failure outside any test opens an issue only as a breakage or an outage"
    is_flaky = any(sign.sign != "issue" for sign in assessment.evidence)
    if job.trusted or (case.pull and (is_flaky or config.issues.open == "always")):
        return None
    return "nothing shows yet that the change did not cause it"


def _reason_to_stay_closed(case: Case, issue: Issue, repo: Repo, config: Config, now: float) -> str | None:
    job, pull = case.job, case.pull
    if is_closed_for_good(issue):
        return "its issue was closed as not planned"
    if issue.state_reason == "duplicate":
        return "its issue was closed as a duplicate, and the bot cannot tell of which"
    # Dates go by the second, and a commit that the issue has counted was there before it closed.
    was_counted = any(hit.sha == job.sha for hit in case.hits)
    if pull is None and (was_counted or (job.committed_at is not None and job.committed_at < issue.state_since)):
        return "the commit is from before its issue was closed"
    if not closed_recently(issue, config, now):
        return None
    if pull is None:
        shows_it = job.trusted and job.branch == repo.default_branch and job.committed_at is not None
    else:
        has_the_fix = pull.compared_sha == job.sha and (pull.based_at or 0.0) >= issue.state_since
        shows_it = may_show_a_failed_fix(case, repo) and has_the_fix and not was_counted
    return None if shows_it else "its issue was closed lately, and nothing shows yet that the fix failed"


def may_show_a_failed_fix(case: Case, repo: Repo) -> bool:
    """Whether a pull request's failure may reopen its closed issue.

    The test has to have passed on the same commit; the caller checks that the branch has the fix.
    """
    is_closed = case.issue is not None and not case.issue.is_open
    return is_closed and case.pull is not None and case.pull.base == repo.default_branch and case.passed_again


def _reason_not_to_open(case: Case, repo: Repo, config: Config, now: float) -> str | None:
    test, failure, breakage = case.test, case.occurrence.failure, case.breakage
    outage = case.assessment.outage_of(case.job)
    if config.issues.open == "never" or not repo.has_issues:
        return SWITCHED_OFF
    if failure and failure.runner == UNKNOWN_RUNNER:
        return "no test runner reported it, and only a line of the log names it"
    if breakage and breakage.is_over and (case.pull or case.job.finished_at < now - MENDED_LATELY):
        return "the branch was broken then, and has been fixed"
    if outage and outage.mended_by and not breakage and outage.last < now - MENDED_LATELY:
        return "it was part of an outage that is over"
    if test and test.refused_sha not in (None, case.job.sha) and test.refused_at > now - REFUSAL_HOLDS:
        return REFUSED_LATELY
    return None


def _end_of_wait(case: Case) -> float:
    run = case.run
    if run is None or run.delivered or case.occurrence.flagged_by:
        return 0.0
    return case.job.recorded_at + (DELIVERY_WAIT if run.done else RUN_WAIT)
