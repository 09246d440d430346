"""What a new fact makes out of date. There are two coarse rules, and no product rule hides in them.

1. A result dirties the tests that its job runs.
2. Any other fact dirties the live tests.

A dirty test has its statuses worked out again, and where one has changed, `reconcile` looks at its threads. The tests
that the fact names are `stale`, and go first. The others are `behind`, and in a large repository wait for a batch.
"""

import time
from collections.abc import Collection

import sqlalchemy as sa

from bot.history.attempts import matrix_of
from bot.history.signs import SHARED_WITHIN
from bot.model.jobs import Job
from bot.store.repo_store import Store
from bot.store.tables import failed_tests, jobs, statuses


def result_changed(store: Store, job: Job, dropped: Collection[str] = ()) -> None:
    """A job attempt is new, or more is known of it. `dropped` are the fingerprints of an earlier reading."""

    def may_share_tests(identities: Collection[str]) -> bool:
        return bool(job.roster) or matrix_of(job.identity) in map(matrix_of, identities)

    beside = {key: pull for key, identity, pull in store.occurrences.jobs_beside(job) if may_share_tests([identity])}
    stale, behind = {*dropped, *store.occurrences.jobs_by_fingerprint(beside)}, set[str]()
    for fingerprint, state, is_failing, runs_in in store.statuses.following_passes():
        if is_failing and job.identity in runs_in and (job.trusted or state == "outage"):
            stale.add(fingerprint)
        elif is_failing or may_share_tests(runs_in):  # Any later result may show that a failing job no longer runs.
            behind.add(fingerprint)
    store.failed_tests.mark(*stale)
    if behind := behind - stale:
        store.failed_tests.mark_behind(failed_tests.c.fingerprint.in_(behind))
    if job.finished_at < store.jobs.latest_at():  # A result that comes late may lie between any test's failures.
        store.failed_tests.mark_behind(failed_tests.c.last_seen >= job.finished_at, failed_tests.c.stale == 0)
    if job.silent:
        return
    if beside or job.marked:
        store.jobs.mark(*beside, job.key)
    if numbers := {pull for pull in (*beside.values(), None if job.passed else job.pull) if pull}:
        store.pulls.mark(*numbers)
    elif job.pull and (pull := store.pulls.get(job.pull)) and (pull.fixes or store.jobs.has_failed(pull, job.identity)):
        store.pulls.mark(pull.number)


def pull_changed(store: Store, number: int) -> None:
    """More is known of a pull request, such as its files. That is news of each of its results."""
    keys = store.jobs.keys_of_pull(number)
    if fingerprints := store.occurrences.jobs_by_fingerprint(keys):
        store.failed_tests.mark(*fingerprints)
        store.jobs.mark_uncounted(jobs.c.pull == number)
        store.pulls.mark(number)


def other_fact_changed(store: Store, *, issues: Collection[int] = (), tests: Collection[str] = ()) -> None:
    """An issue, a correction or the configuration has changed. It names these issues and the fingerprints of tests."""
    columns = failed_tests.c
    of_repo = sa.select(statuses.c.fingerprint).where(store.statuses.mine)
    if issues or tests:
        on_issues = of_repo.where(statuses.c.issue.in_(issues))
        store.failed_tests.mark_where(columns.fingerprint.in_(tests) | columns.fingerprint.in_(on_issues))
    is_listed = columns.fingerprint.in_(of_repo.where(statuses.c.listed == sa.true()))
    is_recent = columns.last_seen >= min(time.time(), store.jobs.latest_at()) - SHARED_WITHIN
    store.failed_tests.mark_behind(is_listed | is_recent, columns.stale == 0)
