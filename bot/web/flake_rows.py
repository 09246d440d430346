"""Flakes as rows, from their stored answers: ranked for a list, or one with all that its fixer needs."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import sqlalchemy as sa
from msgspec.structs import asdict

from bot.failures.error_signatures import signature
from bot.history.grouping import JobFailure
from bot.history.statistics import along_commits
from bot.history.timeline import Timeline
from bot.model.jobs import Job, Occurrence
from bot.model.repos import Repo
from bot.model.statuses import MOST_PRESSING_FIRST, Status
from bot.model.times import day_of
from bot.policy.overview import by_cost
from bot.store import failure_counts
from bot.store.failure_counts import FailureCount
from bot.store.repo_store import Store
from bot.store.timelines import Timelines
from bot.web import views
from bot.web.disclosure import Disclosure, moment, search_in
from bot.web.visits import Visit

ERRORS_SHOWN = 10


def flake_list(connection: sa.Connection, visit: Visit, repos: Sequence[Repo]) -> views.FlakeList:
    """Those that failed in the period. A page keeps each state together, and JSON is in the order of cost alone."""
    query, by_id = visit.query, {repo.id: repo for repo in repos}
    search = search_in(map(visit.disclosure, repos), query.q, visit.signed_in)
    counts = failure_counts.of_listed(connection, by_id, visit.since, search)
    if query.owner:
        counts = [each for each in counts if query.owner.casefold() in map(str.casefold, each.owners or ())]
    states = Counter(each.state for each in counts)
    counts = [each for each in counts if query.state in ("", each.state)]
    ranked = _ranked(connection, counts, visit.part_of("flakes", len(counts)), by_state=visit.main_list is not None)
    rows: dict[tuple[int, str], views.FlakeRow] = {}
    for id in {count.repo for _, count in ranked}:
        its_own = [(flake, count) for flake, count in ranked if count.repo == id]
        rows |= {(id, row.id): row for row in _rows(Store(connection, id), visit, visit.disclosure(by_id[id]), its_own)}
    return views.FlakeList(
        since=moment(visit.since).date(),
        days=query.days,
        total=len(counts),
        states={state: states[state] for state in MOST_PRESSING_FIRST},
        flakes=[rows[count.repo, count.id] for _, count in ranked],
        totals=visit.totals,
        truncated=visit.truncated,
    )


def _ranked(
    connection: sa.Connection, counts: Sequence[FailureCount], part: slice, by_state: bool
) -> list[tuple[Status, FailureCount]]:
    """By the pull requests hit in the period, and then by cost. Only flakes that may land in this part are loaded."""

    def rank(count: FailureCount) -> tuple[int, int]:
        return MOST_PRESSING_FIRST.index(count.state) * by_state, -count.pulls

    ranks = sorted(map(rank, counts))
    if not (wanted := set(ranks[part])):
        return []
    by_repo: dict[int, dict[str, FailureCount]] = defaultdict(dict)
    for count in counts:
        if rank(count) in wanted:
            by_repo[count.repo][count.id] = count
    # Flakes of two repositories can be equal, so each is known here by its object.
    loaded = {
        id(flake): (flake, its_counts[key])
        for repo, its_counts in by_repo.items()
        for key, flake in sorted(Store(connection, repo).statuses.with_ids(its_counts).items())
    }
    ranked = [loaded[id(flake)] for flake in by_cost(flake for flake, _ in loaded.values())]
    before = ranks.index(min(wanted))
    return sorted(ranked, key=lambda pair: rank(pair[1]))[part.start - before : part.stop - before]


def _rows(
    store: Store, visit: Visit, shown: Disclosure, flakes: Sequence[tuple[Status, FailureCount | None]]
) -> list[views.FlakeRow]:
    issues = store.issues.numbered({flake.issue for flake, _ in flakes if flake.issue})
    attempts = failure_counts.attempts_by_job(store, visit.since, {job for flake, _ in flakes for job in flake.jobs})
    statuses = store.statuses.with_partners([flake for flake, _ in flakes])
    daily = failure_counts.by_day(store, visit.since, statuses)
    return [
        shown.flake(
            status,
            issues.get(status.issue or 0),
            count,
            runs=sum(attempts.get(job, 0) for job in status.jobs),
            daily=_each_day(daily[status.id], visit),
        )
        for status, (_, count) in zip(statuses, flakes, strict=True)
    ]


def _each_day(counts: Mapping[int, int], visit: Visit) -> list[int]:
    """A result from a clock that runs ahead counts for today."""
    today = day_of(visit.now)
    earlier = [counts.get(day, 0) for day in range(day_of(visit.since), today)]
    return [*earlier, sum(count for day, count in counts.items() if day >= today)]


def flake_report(connection: sa.Connection, visit: Visit, repo: Repo, address: str) -> views.FlakeReport | None:
    """Its errors, hits and commits are all that are stored, whatever the period."""
    store, shown = Store(connection, repo.id), visit.disclosure(repo)
    if (flake := store.statuses.find(address)) is None:
        return None
    (row,) = _rows(store, visit, shown, [(flake, failure_counts.of_status(store, flake.id, visit.since))])
    issue = store.issues.get(flake.issue) if flake.issue else None
    latest, timeline = _results_of(store, flake)
    search = search_in([shown], visit.query.q, visit.signed_in)
    keys = visit.page_of("hits", failure_counts.failed_attempts(store, flake, search))
    errors = _distinct_errors(latest, shown)
    return views.FlakeReport(
        **asdict(row),
        since=moment(visit.since).date(),
        days=visit.query.days,
        issue_title=shown.issue_title(issue, flake) if issue else None,
        seeds=list(dict.fromkeys(seed for pair in latest if (seed := shown.seed(*pair)))),
        branch=repo.default_branch,
        commits=along_commits(timeline, timeline.failures, repo.default_branch) if timeline else [],
        errors=errors[:ERRORS_SHOWN],
        hits=[
            shown.hit(*pair) for pair in failure_counts.failures_in(store, [(flake.fingerprint, key) for key in keys])
        ],
        totals=visit.totals | {"errors": len(errors)},
        truncated=visit.truncated + ["errors"] * (len(errors) > ERRORS_SHOWN),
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
    """The commonest first. Withheld errors form one group, since being grouped with a public one would tell them."""
    groups: dict[str | None, list[tuple[Occurrence, Job]]] = defaultdict(list)
    for occurrence, job in failures:
        groups[signature(occurrence.found.error) if shown.may_quote(job.quotable) else None].append((occurrence, job))
    errors = [shown.error(*group[0], len({job.key for _, job in group})) for group in groups.values()]
    return sorted(errors, key=lambda error: -error.occurrences)
