"""Flakes as rows, from their stored statuses: ranked for a list, or one with all that its fixer needs."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import sqlalchemy as sa
from msgspec.structs import asdict

from bot.failures.error_signatures import signature
from bot.history.grouping import JobFailure
from bot.history.statistics import along_commits
from bot.history.timeline import Timeline
from bot.model.issues import Issue
from bot.model.jobs import Job, Occurrence
from bot.model.repos import Repo
from bot.model.statuses import MOST_PRESSING_FIRST, Status
from bot.model.times import day_of
from bot.policy.overview import by_cost
from bot.store import failure_counts
from bot.store.failure_counts import FlakeSummary
from bot.store.repo_store import Store
from bot.store.timelines import Timelines
from bot.web import views
from bot.web.disclosure import Disclosure, moment, search_in
from bot.web.fixes import FIXES, fix_of, tier_of
from bot.web.visits import Visit

ERRORS_SHOWN = 10


def flake_list(connection: sa.Connection, visit: Visit, repos: Sequence[Repo]) -> views.FlakeList:
    """One page of the flakes, worst first. A web page keeps each state together, and JSON does not."""
    query, shown = visit.query, {repo.id: repo for repo in repos}
    search = search_in(list(map(visit.disclosure, repos)), query.words, visit.signed_in) if query.q else None
    flakes = failure_counts.listed_flakes(connection, shown, visit.since, search)
    if query.owner:
        flakes = [flake for flake in flakes if query.owner.casefold() in map(str.casefold, flake.owners)]
    states, fixes = Counter(flake.state for flake in flakes), Counter(map(fix_of, flakes))
    wanted = [flake for flake in flakes if query.state in ("", flake.state) and query.fix in ("", fix_of(flake))]
    ranked = _ranked(connection, wanted, visit.part_of("flakes", len(wanted)), by_state=visit.main_list is not None)
    rows: dict[tuple[int, str], views.FlakeRow] = {}
    for id in {summary.repo for _, summary in ranked}:
        its_own = [(status, summary) for status, summary in ranked if summary.repo == id]
        rows |= {(id, row.id): row for row in _rows(Store(connection, id), visit, visit.disclosure(shown[id]), its_own)}
    return views.FlakeList(
        since=moment(visit.since).date(),
        days=query.days,
        total=len(wanted),
        states={state: states[state] for state in MOST_PRESSING_FIRST},
        fixes={fix: fixes[fix] for fix in FIXES},
        left_to_fix=sum(flake.state != "quiet" and fix_of(flake) != "closed" for flake in flakes),
        flakes=[rows[summary.repo, summary.id] for _, summary in ranked],
        totals=visit.totals,
        truncated=visit.truncated,
    )


def _ranked(
    connection: sa.Connection, flakes: Sequence[FlakeSummary], part: slice, by_state: bool
) -> list[tuple[Status, FlakeSummary]]:
    """One part of the ranking: closed flakes last, then by the pull requests hit in the period, then by cost.

    Only the statuses that may land in this part are loaded.
    """

    def rank(flake: FlakeSummary) -> tuple[int, int, int]:
        tier = tier_of(flake)
        return tier, MOST_PRESSING_FIRST.index(flake.state) if by_state and not tier else 0, -flake.pulls

    ranks = sorted(map(rank, flakes))
    if not (wanted := set(ranks[part])):
        return []
    by_repo: dict[int, dict[str, FlakeSummary]] = defaultdict(dict)
    for flake in flakes:
        if rank(flake) in wanted:
            by_repo[flake.repo][flake.id] = flake
    # Statuses of two repositories can be equal, so each is known here by its object.
    loaded = {
        id(status): (status, summaries[key])
        for repo, summaries in by_repo.items()
        for key, status in sorted(Store(connection, repo).statuses.with_ids(summaries).items())
    }
    ranked = [loaded[id(status)] for status in by_cost(status for status, _ in loaded.values())]
    before = ranks.index(min(wanted))
    return sorted(ranked, key=lambda pair: rank(pair[1]))[part.start - before : part.stop - before]


def _rows(
    store: Store, visit: Visit, shown: Disclosure, flakes: Sequence[tuple[Status, FlakeSummary]]
) -> list[views.FlakeRow]:
    statuses = store.statuses.with_partners([status for status, _ in flakes])
    attempts = failure_counts.attempts_by_job(store, visit.since, {job for status in statuses for job in status.jobs})
    daily, other_issues = failure_counts.by_day(store, visit.since, statuses), _other_issues(store, statuses)
    return [
        shown.flake(
            status,
            summary,
            other_issues[status.id],
            runs=sum(attempts.get(job, 0) for job in status.jobs),
            daily=_each_day(daily[status.id], visit),
        )
        for status, (_, summary) in zip(statuses, flakes, strict=True)
    ]


def _other_issues(store: Store, statuses: Sequence[Status]) -> dict[str, list[Issue]]:
    """By the id of each status, its test's further issues. One that was handed over to another is left out."""
    of_tests = failure_counts.issues_of_tests(store, {status.fingerprint for status in statuses})
    numbers = {status.id: sorted(of_tests[status.fingerprint] - {status.issue}) for status in statuses}
    wanted = {number for others in numbers.values() for number in others}
    issues = {number: issue for number, issue in store.issues.numbered(wanted).items() if not issue.same_as}
    return {id: [issues[number] for number in others if number in issues] for id, others in numbers.items()}


def _each_day(counts: Mapping[int, int], visit: Visit) -> list[int]:
    """The count for each day of the period. A result from a clock that runs ahead counts for today."""
    today = day_of(visit.now)
    earlier = [counts.get(day, 0) for day in range(day_of(visit.since), today)]
    return [*earlier, sum(count for day, count in counts.items() if day >= today)]


def flake_report(connection: sa.Connection, visit: Visit, repo: Repo, address: str) -> views.FlakeReport | None:
    """One flake's row, with all of its stored errors, hits and commits, whatever the period."""
    store, shown = Store(connection, repo.id), visit.disclosure(repo)
    flake = store.statuses.find(address)
    if flake is None or (summary := failure_counts.one_flake(store, flake.id, visit.since)) is None:
        return None
    (row,) = _rows(store, visit, shown, [(flake, summary)])
    same_test = store.statuses.of_tests([flake.fingerprint]).get(flake.fingerprint, [])
    issue = store.issues.get(flake.issue) if flake.issue else None
    latest, timeline = _results_of(store, flake)
    search = search_in([shown], visit.query.words, visit.signed_in)
    keys = visit.page_of("hits", failure_counts.failed_attempts(store, flake, search))
    errors = _distinct_errors(latest, shown)
    commits = along_commits(timeline, timeline.failures, repo.default_branch) if timeline else []
    return views.FlakeReport(
        **asdict(row),
        since=moment(visit.since).date(),
        days=visit.query.days,
        issue_title=shown.issue_title(issue, flake) if issue else None,
        seeds=list(dict.fromkeys(seed for pair in latest if (seed := shown.seed(*pair)))),
        branch=repo.default_branch,
        commits=[views.CommitView(sha=commit.sha, failures=commit.failures, runs=commit.runs) for commit in commits],
        other_rows=[shown.other_row(other) for other in same_test if other.listed and other.id != flake.id],
        errors=errors[:ERRORS_SHOWN],
        hits=[
            shown.hit(*pair) for pair in failure_counts.failures_in(store, [(flake.fingerprint, key) for key in keys])
        ],
        totals=visit.totals | {"errors": len(errors)},
        truncated=[*visit.truncated, "errors"] if len(errors) > ERRORS_SHOWN else visit.truncated,
    )


def _results_of(store: Store, status: Status) -> tuple[list[JobFailure], Timeline | None]:
    """The stored failures of a status, the newest first, and its timeline."""
    timelines, test = Timelines(store), store.failed_tests.get(status.fingerprint)
    latest = timelines.latest_failures([status.fingerprint])[status.fingerprint]
    for group, timeline in timelines.of(test, latest) if test else ():
        if group.kind == status.kind:
            return group.occurrences[::-1], timeline
    return [], None


def _distinct_errors(failures: Sequence[tuple[Occurrence, Job]], shown: Disclosure) -> list[views.ErrorView]:
    """Group the errors, the commonest first. Withheld ones form one group, or a public one would reveal them."""
    groups: dict[str | None, list[tuple[Occurrence, Job]]] = defaultdict(list)
    for occurrence, job in failures:
        groups[signature(occurrence.found.error) if shown.may_quote(job.quotable) else None].append((occurrence, job))
    errors = [shown.error(*group[0], len({job.key for _, job in group})) for group in groups.values()]
    return sorted(errors, key=lambda error: -error.occurrences)
