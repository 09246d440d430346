"""The status of one test with one kind of error, from its timeline and its issue."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace

from bot.config import Config
from bot.history.grouping import KindGroup
from bot.history.signs import pairs_of_pulls
from bot.history.state import Findings, assess
from bot.history.statistics import Neighbour, quiet_since, shows_patterns, statistics_of
from bot.history.timeline import FailedJob, Timeline
from bot.model.fingerprints import digest
from bot.model.issues import Hit, Issue
from bot.model.jobs import is_outside_tests
from bot.model.pulls import Pull
from bot.model.statuses import Assessment, FailedTest, Status
from bot.policy.claims import called_flaky, recorded_kinds
from bot.policy.matches import MatchedIssue, was_closed_by_the_bot
from bot.policy.own_issues import is_quarantined, may_close_as_fixed, passes_to_show_a_fix

PULLS_COMPARED = 4


@dataclass(frozen=True, slots=True)
class StatusFacts:
    """All that a status follows from, besides the issue that it ends up on."""

    test: FailedTest
    group: KindGroup
    timeline: Timeline
    config: Config
    default_branch: str
    neighbours: Callable[[Sequence[FailedJob]], Sequence[Neighbour]] = lambda failures: ()


def findings_of(facts: StatusFacts, matched: MatchedIssue | None, hits: Sequence[Hit]) -> Findings:
    """The state of a timeline, given its matching issue and that issue's hits."""
    if not facts.timeline.failures:  # It has failed only in runs that are neither trusted nor a pull request's.
        return Findings(Assessment(kind=facts.group.kind), [], set())
    return assess(facts.timeline, called_flaky(matched, hits, facts.config))


def status_of(facts: StatusFacts, findings: Findings, issue: Issue | None, hits: Sequence[Hit]) -> Status:
    """Build the status that is stored for one timeline.

    `issue` is where its failures go, and `hits` are that issue's.
    """
    test, group, timeline, assessment = facts.test, facts.group, facts.timeline, findings.assessment
    times = [failure.job.finished_at for failure in timeline.failures] or [
        occurrence.at for occurrence, _ in group.occurrences
    ]
    latest, job = group.occurrences[-1] if group.occurrences else (test, None)
    is_listed = _is_listed(assessment, facts)
    follows_passes = bool(timeline.failures) and (is_listed or assessment.is_failing or assessment.is_refuted)
    status = Status(
        **{field.name: getattr(assessment, field.name) for field in fields(assessment) if field.name != "runs"},
        id=digest(f"{test.fingerprint} {group.kind.name} {group.kind.message} {group.kind.place}"),
        fingerprint=test.fingerprint,
        unscoped_fingerprint=test.unscoped_fingerprint,
        failure=latest.failure,
        cause=latest.cause,
        quotable=job.quotable if job else test.quotable,
        issue=issue.number if issue else None,
        issue_facts=_issue_facts(issue, hits) if issue else "",
        jobs=tuple(timeline.failed_in),
        runs_in={
            identity: step
            for identity, step in timeline.runs_in.items()
            if follows_passes or identity in timeline.failed_in
        },
        first_seen=times[0],
        last_seen=times[-1],
        came_back_at=_came_back_at(timeline, issue, hits),
        listed=is_listed,
        follows_passes=follows_passes,
        owners=test.owners or (),
    )
    if not follows_passes:
        return status
    neighbours = facts.neighbours(timeline.failures) if shows_patterns(findings) else ()
    return replace(
        status,
        runs=assessment.runs,
        statistics=statistics_of(timeline, findings, facts.default_branch, neighbours),
        quiet_since=quiet_since(timeline, assessment) if assessment.state == "quiet" else None,
        looks_fixed=_looks_fixed(assessment, timeline, issue, facts.config),
    )


def with_plain_address(statuses: Sequence[Status]) -> list[Status]:
    """Give a test's main status the test's fingerprint as its id. Most tests have only one status."""
    main = min(statuses, key=lambda status: (not status.listed, status.first_seen, status.id), default=None)
    return [replace(status, id=status.fingerprint) if status is main else status for status in statuses]


def _is_listed(assessment: Assessment, facts: StatusFacts) -> bool:
    """Whether something shows that the failure is more than one pull request's own doing."""
    is_counted = bool(facts.group.hits) or any(occurrence.counted for occurrence, _ in facts.group.occurrences)
    if is_counted or assessment.state != "unproven" or assessment.outages:
        return True
    return any(episode.is_breakage or not is_outside_tests(facts.timeline.found) for episode in assessment.episodes)


def _issue_facts(issue: Issue, hits: Sequence[Hit]) -> str:
    return digest(repr((issue.standing, issue.needs_inspection, recorded_kinds(issue, hits))))


def _came_back_at(timeline: Timeline, issue: Issue | None, hits: Sequence[Hit]) -> float | None:
    """When a failure last showed that a fix had not worked.

    A hit says so, or the failure's commit is newer than the closing.
    """
    jobs = [failure.job for failure in timeline.failures]
    if issue and not issue.is_open and not was_closed_by_the_bot(issue):
        newer = (job.finished_at for job in jobs if job.trusted and (job.committed_at or 0.0) >= issue.state_since)
        if first := next(newer, None):
            return first
    keys = {job.key for job in jobs}
    return max((hit.at for hit in hits if (hit.reopens or hit.follows_fix) and hit.job in keys), default=None)


def _looks_fixed(assessment: Assessment, timeline: Timeline, issue: Issue | None, config: Config) -> bool:
    """Whether enough passes were seen on trusted branches since its last failure, or since a person reopened it."""
    if issue is None or assessment.is_failing:
        return False
    if not (may_close_as_fixed(issue, config) or (issue.is_open and is_quarantined(issue, config))):
        return False
    since = timeline.failures[-1].job.ended
    if issue.state_reason == "reopened":
        since = max(since, (issue.state_since, 0))
    needed = passes_to_show_a_fix(assessment, timeline.passes_since)
    seen = timeline.count_passes(timeline.failed_in, since, seen_only=True, trusted_only=True)
    return needed is not None and seen >= needed


def pulls_to_list(timeline: Timeline) -> list[int]:
    """The pull requests whose files are unknown, and may show something of this failure."""
    if is_outside_tests(timeline.found) and not timeline.found.scope:
        return []
    recent = (failure for failure in timeline.failures[-PULLS_COMPARED:] if not failure.is_pruned)
    pulls = (timeline.pulls.get(failure.job.pull or 0) for failure in recent)
    return list(dict.fromkeys(pull.number for pull in pulls if pull and pull.listed_sha != pull.head_sha))


def pulls_to_compare(timeline: Timeline, findings: Findings) -> list[int]:
    """The pull requests whose commits would decide whether the failure struck two unrelated ones."""
    assessment = findings.assessment
    if assessment.breakage or not all(sign.rests_on or sign.is_someones_word for sign in assessment.evidence):
        return []
    on_trusted = {number: pull for number, pull in timeline.pulls.items() if pull.base not in timeline.untrusted_bases}
    failed = [failure.job for failure in timeline.failures if failure.job.key not in findings.always]
    pulls: list[Pull] = [pull for pair in pairs_of_pulls(failed, on_trusted) for pull in pair if not pull.compared_sha]
    return list(dict.fromkeys(pull.number for pull in pulls))[:PULLS_COMPARED]


def for_verdicts(status: Status) -> object:
    """What triage and verdicts read of a status. No count is among it, so one more failure rewrites no pull request."""
    evidence = status.evidence
    if evidence and not (evidence[0].rests_on or evidence[0].is_someones_word):
        evidence = evidence[:1]  # It holds for every author, so no later sign is ever read.
    episodes = [episode for episode in status.episodes if episode.is_breakage or not status.evidence]
    return evidence, episodes, status.outages, status.issue, status.issue_facts


def for_issue(status: Status) -> object:
    """What an issue says of a status. No count is among it, or every pass would edit the record."""
    counts, last_episode = status.statistics, None if status.is_flaky else status.episodes[-1:]
    patterns = counts.only_on, counts.began and counts.began.after, counts.is_skipped
    return status.issue, status.state, status.is_refuted, status.looks_fixed, status.owners, patterns, last_episode
