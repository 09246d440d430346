"""Gathers the lists of one repository's page, and of the page for all of them."""

import sqlalchemy as sa
from msgspec.structs import asdict

from bot.config import SHARED_REPOSITORY
from bot.model.repos import Repo
from bot.model.times import DAY, date_of
from bot.policy.triage import CAP_REACHED
from bot.reconcile.quarantines import stored_quarantines
from bot.store import dashboard_lists, failure_counts
from bot.store.repo_store import Store
from bot.store.search import has_every
from bot.web import views
from bot.web.disclosure import TEST_TITLE, Disclosure, job_view, search_in, stuck_view
from bot.web.flake_rows import flake_list
from bot.web.visits import Visit


def all_flakes(connection: sa.Connection, visit: Visit) -> views.FlakeList:
    return flake_list(connection, visit, visit.repositories(connection))


def index_report(connection: sa.Connection, visit: Visit) -> views.IndexReport:
    repos = visit.repositories(connection)
    words = visit.query.words
    shown = visit.page_of("repositories", [repo for repo in repos if has_every(words, repo.name)])
    jobs = dashboard_lists.job_counts(connection, [repo.id for repo in shown], visit.since)
    stuck = dashboard_lists.stuck_counts(connection)
    return views.IndexReport(
        **asdict(flake_list(connection, visit, repos if _shows_flakes(visit) else [])),
        repositories=[
            views.RepositoryView(
                name=repo.name,
                private=repo.private,
                dry_run=visit.disclosure(repo).config.dry_run,
                misconfigured=bool(repo.config_problems),
                jobs=jobs[repo.id][0],
                failed_jobs=jobs[repo.id][1],
                stuck=stuck.get(repo.id, 0),
            )
            for repo in shown
        ],
        stuck=_stuck(connection, visit, None) if visit.signed_in else [],
    )


def repository_report(connection: sa.Connection, visit: Visit, repo: Repo) -> views.RepositoryReport:
    store, shown, words = Store(connection, repo.id), visit.disclosure(repo), visit.query.words
    shared = dashboard_lists.repositories(connection, False, f"{repo.name.partition('/')[0]}/{SHARED_REPOSITORY}")
    mistakes = [mistake for mistake in shown.configuration_errors(bool(shared)) if has_every(words, mistake)]
    unread = visit.page_of("unread_logs", dashboard_lists.unread_logs(store, visit.since, words, visit.signed_in))
    jobs, failed_jobs = dashboard_lists.job_counts(connection, [repo.id], visit.since)[repo.id]
    return views.RepositoryReport(
        **asdict(flake_list(connection, visit, [repo] if _shows_flakes(visit) else [])),
        repository=repo.name,
        private=repo.private,
        dry_run=shown.config.dry_run,
        jobs=jobs,
        failed_jobs=failed_jobs,
        caps=_caps(store, visit, shown) if _shows_flakes(visit) else [],
        quarantines=visit.page_of("quarantines", _quarantines(store, visit, shown)),
        unmatched=_unmatched(store, visit, shown),
        unread_logs=[views.UnreadLog(why=shown.problem(job), job=job_view(job)) for job in unread],
        unread_reasons=_unread_reasons(store, visit, shown),
        activity=_activity(store, visit, shown),
        score=failure_counts.score(store, visit.since) if visit.main_list in (None, "activity") else None,
        configuration_errors=visit.page_of("configuration_errors", mistakes),
        stuck=_stuck(connection, visit, repo.id),
    )


def _shows_flakes(visit: Visit) -> bool:
    return visit.main_list in (None, "flakes")


def _caps(store: Store, visit: Visit, shown: Disclosure) -> list[views.CapView]:
    """The caps on new issues that are reached now, or that have left a flake of the period without an issue."""
    rules = shown.config.issues
    if rules.open == "never":
        return []
    left = failure_counts.count_left_without_issue(store, visit.since, list(CAP_REACHED.values()))
    used = {"new_per_day": store.issues.count_opened(since=visit.now - DAY), "max_open": store.issues.count_untouched()}
    caps = []
    for cap, note in CAP_REACHED.items():
        limit = getattr(rules, cap)
        is_reached = cap in used and used[cap] >= limit
        if is_reached or note in left:
            caps.append(views.CapView(cap=cap, limit=limit, is_reached=is_reached, flakes=left.get(note, 0)))
    return caps


def _quarantines(store: Store, visit: Visit, shown: Disclosure) -> list[views.QuarantineView]:
    """The quarantines in force, the oldest first."""
    today, words, found = date_of(visit.now), visit.query.words, []
    for stored in stored_quarantines(shown.config, store):
        number, quarantine = stored.issue.number, stored.quarantine
        tests, since, until = quarantine.tests, quarantine.since or today, quarantine.until
        if not quarantine.has_ended(today) and has_every(words, " ".join(tests), number):
            found.append(
                views.QuarantineView(issue=number, tests=tests, since=since, days=(today - since).days, until=until)
            )
    return found


def _unmatched(store: Store, visit: Visit, shown: Disclosure) -> list[views.UnmatchedView]:
    search = search_in([shown], visit.query.words, visit.signed_in)
    groups = visit.page_of("unmatched", failure_counts.unmatched(store, visit.since, search))
    counts = {(fingerprint, key): count for fingerprint, key, count in groups}
    failures = failure_counts.failures_in(store, counts)
    return [shown.unmatched(failure, job, counts[failure.fingerprint, job.key]) for failure, job in failures]


def _unread_reasons(store: Store, visit: Visit, shown: Disclosure) -> list[views.UnreadReason]:
    groups = visit.page_of(
        "unread_reasons", dashboard_lists.unread_reasons(store, visit.since, visit.query.words, visit.signed_in)
    )
    jobs = store.jobs.keyed([key for key, _ in groups])
    return [
        views.UnreadReason(why=shown.problem(jobs[key]), job=job_view(jobs[key]), jobs=count)
        for key, count in groups
        if key in jobs
    ]


def _activity(store: Store, visit: Visit, shown: Disclosure) -> list[views.ActivityView]:
    found = dashboard_lists.latest_activity(
        store, visit.since, visit.query.words, None if shown.may_quote() else TEST_TITLE
    )
    entries = visit.page_of("activity", found)
    titles = {entry.why for entry in entries if entry.action == "open"}
    flakes = dashboard_lists.flakes_of_issues(store, {entry.thread for entry in entries if entry.thread}, titles)
    return [shown.activity(entry, flakes) for entry in entries]


def _stuck(connection: sa.Connection, visit: Visit, repo: int | None) -> list[views.StuckView]:
    stuck = visit.page_of("stuck", dashboard_lists.stuck_in(connection, repo, visit.query.words, visit.signed_in))
    return [stuck_view(work, visit.signed_in) for work in stuck]
