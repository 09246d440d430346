"""Takes out of the state what its readers must not find: whoever can read the repository can download it."""

import time
from dataclasses import replace

import msgspec
import sqlalchemy as sa

from bot.failures import Cause, Failure, redact
from bot.matching import MAX_BODY, scrambled
from bot.model.times import DAY
from bot.queue.interface import Task
from bot.reconcile.suggestions import EXAMPLES
from bot.store.repo_store import Store
from bot.store.tables import claims, comments, inbox, issues, jobs, stuck

EVENTS_WITH_TEXTS = ("issues", "issue_comment", "pull_request")


def prepare_for_readers(store: Store) -> None:
    if (repo := store.repo()) is None:
        return
    if not repo.private:
        _drop_text_behind_logins(store)
    drop_texts(store)


def drop_texts(store: Store) -> None:
    """Drop all that people wrote, and keep what was learned from it. No listing tells when they delete it."""
    by_people = comments.c.role.is_(None)
    _scramble_examples(store)
    store.issues.update(~issues.c.own, issues.c.title != "", title="", body="", text_dropped=True)
    commented = sa.select(comments.c.thread).where(store.comments.mine, by_people)
    store.issues.update(issues.c.own, issues.c.number.in_(commented), text_dropped=True)
    # A comment's row shows that it has been read, and that its author was found to belong to the project.
    claiming = sa.select(claims.c.issue).where(claims.c.repo == store.repo_id)
    store.comments.delete(by_people, comments.c.updated_at < time.time() - DAY, comments.c.thread.not_in(claiming))
    store.comments.update(by_people, comments.c.body != "", body="")
    for watch in store.watches.all():
        store.watches.put(replace(watch, text=redact(watch.text)))
    _drop_queued_events(store)


def _scramble_examples(store: Store) -> None:
    examples = [number for number, _ in store.issues.labelled(EXAMPLES)]
    store.issues.update(issues.c.number < min(examples, default=0), issues.c.scrambled != "", scrambled="")
    store.issues.update(issues.c.labels == (), issues.c.scrambled != "", scrambled="")
    for number, (title, body, _) in store.issues.openings(examples, MAX_BODY).items():
        if title:
            store.issues.change(number, scrambled="\n".join(scrambled(title, body)))


def _drop_queued_events(store: Store) -> None:
    """Delete the queued events that hold people's texts, which release 1 left.

    `missed_threads` finds what they told of.
    """
    tasks = store.connection.execute(sa.select(inbox.c.id, inbox.c.task).where(inbox.c.lane.endswith(":events")))
    with_texts = [id for id, task in tasks if msgspec.json.decode(task, type=Task).kind in EVENTS_WITH_TEXTS]
    store.connection.execute(inbox.delete().where(inbox.c.id.in_(with_texts)))
    store.connection.execute(stuck.delete().where(stuck.c.kind.in_(EVENTS_WITH_TEXTS)))


def _drop_text_behind_logins(store: Store) -> None:
    hidden = store.jobs.select(~jobs.c.quotable, jobs.c.problem.is_not(None) | ~jobs.c.passed | jobs.c.trusted)
    store.jobs.update(~jobs.c.quotable, jobs.c.unexplained.is_not(None), unexplained="Its log shows more.")
    store.jobs.update(~jobs.c.quotable, marked=())
    for job in hidden:
        for occurrence in store.occurrences.of_jobs([job.key]):
            if occurrence.found.error or occurrence.found.excerpt:
                store.occurrences.change(occurrence.job, occurrence.id, **_without_text(occurrence.found))
    for test in store.failed_tests.having(quotable=[False]):
        store.failed_tests.change(test.fingerprint, **_without_text(test.found))
    for status in store.statuses.having(quotable=[False]):
        store.statuses.change(status.id, **_without_text(status.found))


def _without_text(failure: Failure | Cause) -> dict[str, Failure | Cause]:
    return {"failure" if isinstance(failure, Failure) else "cause": replace(failure, error="", excerpt="")}
