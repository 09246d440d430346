"""What becomes of one job's failures: counted on an issue, given a new one, or left."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.config import Config, LabelRule, matches_any
from bot.facts import DAY, Hit, Issue, Repo
from bot.policy.case import Case
from bot.policy.evidence import Evidence, evidence_for
from bot.policy.hits import hit_of


@dataclass(frozen=True, slots=True)
class Count:
    cases: Sequence[Case]
    hit: Hit
    """With `reopened`, the issue has to be reopened first."""


@dataclass(frozen=True, slots=True)
class Open:
    cases: Sequence[Case]
    """Of one subject: a test's parameters and subtests."""
    evidence: Evidence
    labels: Sequence[str]
    unclaimed: Sequence[str] = ()
    """The job's further tests, which get no issue of their own."""


@dataclass(frozen=True, slots=True)
class Leave:
    case: Case
    why: str


@dataclass(frozen=True, slots=True)
class Discard:
    """Not a failure after all."""

    case: Case


Action = Count | Open | Leave | Discard


@dataclass(frozen=True, slots=True)
class Opened:
    """How many issues the bot has opened."""

    for_job: int = 0
    today: int = 0
    untouched: int = 0


def is_quarantined(issue: Issue, config: Config) -> bool:
    return config.labels.quarantine.casefold() in {label.casefold() for label in issue.labels}


def closed_recently(issue: Issue, config: Config, now: float) -> bool:
    return now - issue.state_since <= config.issues.reopen_within_days * DAY


def triage(cases: Sequence[Case], repo: Repo, opened: Opened, config: Config, now: float) -> list[Action]:
    actions: list[Action] = []
    counted: dict[int, list[Case]] = defaultdict(list)
    homeless: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        home = case.home
        if _is_noise(case, config):
            actions.append(Discard(case))
        elif why := _reason_to_leave(case, repo, config, now):
            actions.append(Leave(case, why))
        elif home and (home.issue.is_open or _can_reopen(home.issue, config, now)):
            counted[home.issue.number].append(case)
        else:
            homeless[case.occurrence.subject].append(case)
    for number, group in counted.items():
        actions.append(Count(group, replace(hit_of(group, number, config), reopened=group[0].open_home is None)))
    return [*actions, *_openings(list(homeless.values()), repo, opened, config)]


def _is_noise(case: Case, config: Config) -> bool:
    """A green job prints failures when the gate let them through, and for many reasons that mean nothing."""
    let_through = case.open_home is not None and is_quarantined(case.open_home.issue, config)
    return case.job.passed and not case.occurrence.is_retried_away and not let_through


def _can_reopen(issue: Issue, config: Config, now: float) -> bool:
    return closed_recently(issue, config, now) and not issue.locked


def _reason_to_leave(case: Case, repo: Repo, config: Config, now: float) -> str | None:
    if case.home is None:
        return None
    issue, job = case.home.issue, case.job
    if issue.is_open:
        unproven = case.has_different_error and not evidence_for(case, config.issues.open == "always")
        return "its error is of another kind than the issue's" if unproven else None
    if issue.state_reason == "not_planned":
        return "its issue was closed as not planned"
    if issue.state_reason == "duplicate":
        return "its issue was closed as a duplicate, and the bot cannot tell of which"
    # Dates go by the second, and a commit that the issue has counted was there before it closed.
    is_older = job.committed_at is not None and job.committed_at < issue.state_since
    if job.pull is None and (is_older or any(hit.sha == job.sha for hit in case.hits)):
        return "the commit is older than the closing of its issue"
    on_default_branch = job.trusted and job.branch == repo.default_branch and job.committed_at is not None
    if closed_recently(issue, config, now) and not on_default_branch:
        return "its issue was closed lately, and only the default branch can show that the fix failed"
    return None


def _openings(groups: Sequence[Sequence[Case]], repo: Repo, opened: Opened, config: Config) -> list[Action]:
    rules = config.issues
    room, limit = min(
        (rules.new_per_job - opened.for_job, "issues.new_per_job"),
        (rules.new_per_day - opened.today, "issues.new_per_day"),
        (rules.max_open - opened.untouched, "issues.max_open"),
    )
    openings: list[Open] = []
    left: list[Action] = []
    unclaimed = []
    # An error that many tests share goes before any single test.
    for group in sorted(groups, key=lambda group: group[0].occurrence.cause is None):
        proven = [(evidence, case) for case in group if (evidence := evidence_for(case, rules.open == "always"))]
        if group[0].occurrence.is_outside_tests:
            why = "a failure outside any test opens no issue"
        elif not proven:
            why = "nothing shows yet that the change did not cause it"
        elif rules.open == "never" or not repo.has_issues:
            why = "opening issues is switched off"
        elif len(openings) >= room:
            why = f"{limit} is reached"
            if failure := group[0].occurrence.failure:
                unclaimed.append(failure.family)
        else:
            evidence, first = proven[0]
            ordered = [first, *(case for case in group if case is not first)]
            openings.append(Open(ordered, evidence, labels_for(first, config)))
            continue
        left += [Leave(case, why) for case in group]
    if openings:
        openings[-1] = replace(openings[-1], unclaimed=unclaimed)
    return [*left, *openings]


def labels_for(case: Case, config: Config) -> list[str]:
    base = config.labels.flaky if case.occurrence.failure else config.labels.infrastructure
    extra = [label for rule in config.labels.rules if _fits(rule, case) for label in rule.add]
    return list({label.casefold(): label for label in [*base, *extra]}.values())


def _fits(rule: LabelRule, case: Case) -> bool:
    failure = case.occurrence.failure
    tests = [failure.test, failure.family, failure.file or ""] if failure else []
    conditions = [(rule.tests, tests), (rule.checks, [case.job.name]), (rule.errors, [case.occurrence.found.error])]
    return all(any(matches_any(text, globs) for text in texts) for globs, texts in conditions if globs)
