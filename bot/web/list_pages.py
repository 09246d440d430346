"""Gathers the lists of one repository's page, and of the page for all of them."""

import sqlalchemy as sa
from msgspec.structs import asdict

from bot.config import SHARED_REPOSITORY
from bot.model.repos import Repo
from bot.model.times import date_of
from bot.reconcile.quarantines import stored_quarantines
from bot.store import dashboard_lists, failure_counts
from bot.store.repo_store import Store
from bot.web import views
from bot.web.disclosure import TEST_TITLE, Disclosure, job_view, search_in, stuck_view
from bot.web.flake_rows import flake_list
from bot.web.visits import Visit


def all_flakes(connection: sa.Connection, visit: Visit) -> views.FlakeList:
    return flake_list(connection, visit, visit.repositories(connection))


def index_report(connection: sa.Connection, visit: Visit) -> views.IndexReport:
    repos = visit.repositories(connection)
    shown = visit.page_of("repositories", [repo for repo in repos if visit.query.q.lower() in repo.name.lower()])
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
    store, shown, text = Store(connection, repo.id), visit.disclosure(repo), visit.query.q
    shared = dashboard_lists.repositories(connection, False, f"{repo.name.partition('/')[0]}/{SHARED_REPOSITORY}")
    mistakes = [each for each in shown.configuration_errors(bool(shared)) if text.lower() in each.lower()]
    unread = visit.page_of("unread_logs", dashboard_lists.unread_logs(store, visit.since, text, visit.signed_in))
    jobs, failed_jobs = dashboard_lists.job_counts(connection, [repo.id], visit.since)[repo.id]
    return views.RepositoryReport(
        **asdict(flake_list(connection, visit, [repo] if _shows_flakes(visit) else [])),
        repository=repo.name,
        private=repo.private,
        dry_run=shown.config.dry_run,
        jobs=jobs,
        failed_jobs=failed_jobs,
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


def _quarantines(store: Store, visit: Visit, shown: Disclosure) -> list[views.QuarantineView]:
    """The oldest first. A search finds its words in the tests and in `#N`."""
    today, words, found = date_of(visit.now), visit.query.q.lower().split(), []
    for stored in stored_quarantines(shown.config, store):
        number, quarantine = stored.issue.number, stored.quarantine
        tests, since, until = quarantine.tests, quarantine.since or today, quarantine.until
        if not quarantine.has_ended(today) and all(word in f"#{number} {' '.join(tests)}".lower() for word in words):
            found.append(
                views.QuarantineView(issue=number, tests=tests, since=since, days=(today - since).days, until=until)
            )
    return found


def _unmatched(store: Store, visit: Visit, shown: Disclosure) -> list[views.UnmatchedView]:
    search = search_in([shown], visit.query.q, visit.signed_in)
    groups = visit.page_of("unmatched", failure_counts.unmatched(store, visit.since, search))
    counts = {(fingerprint, key): count for fingerprint, key, count in groups}
    failures = failure_counts.failures_in(store, counts)
    return [shown.unmatched(each, job, counts[each.fingerprint, job.key]) for each, job in failures]


def _unread_reasons(store: Store, visit: Visit, shown: Disclosure) -> list[views.UnreadReason]:
    groups = visit.page_of(
        "unread_reasons", dashboard_lists.unread_reasons(store, visit.since, visit.query.q, visit.signed_in)
    )
    jobs = store.jobs.keyed([key for key, _ in groups])
    return [
        views.UnreadReason(why=shown.problem(jobs[key]), job=job_view(jobs[key]), jobs=count)
        for key, count in groups
        if key in jobs
    ]


def _activity(store: Store, visit: Visit, shown: Disclosure) -> list[views.ActivityView]:
    found = dashboard_lists.latest_activity(
        store, visit.since, visit.query.q, None if shown.may_quote() else TEST_TITLE
    )
    entries = visit.page_of("activity", found)
    titles = {each.why for each in entries if each.action == "open"}
    flakes = dashboard_lists.flakes_of_issues(store, {each.thread for each in entries if each.thread}, titles)
    return [shown.activity(each, flakes) for each in entries]


def _stuck(connection: sa.Connection, visit: Visit, repo: int | None) -> list[views.StuckView]:
    work = visit.page_of("stuck", dashboard_lists.stuck_in(connection, repo, visit.query.q, visit.signed_in))
    return [stuck_view(each, visit.signed_in) for each in work]
