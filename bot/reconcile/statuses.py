"""Works out the statuses of dirty tests, stores them, and marks the threads whose status has changed."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

from bot.config import Config
from bot.history.grouping import JobFailure
from bot.history.signs import SHARED_WITHIN
from bot.model.issues import Issue
from bot.model.repos import Repo
from bot.model.statuses import FailedTest, Status
from bot.model.times import MINUTE
from bot.policy.matches import MatchedIssue, within_breakage
from bot.policy.own_issues import breakage_to_take
from bot.policy.statuses import (
    StatusFacts,
    findings_of,
    for_issue,
    for_verdicts,
    pulls_to_compare,
    pulls_to_list,
    status_of,
    with_plain_address,
)
from bot.policy.trust import is_trusted_branch
from bot.queue.context import RepoContext
from bot.queue.tasks import ComparePull, InspectPull, RefreshBatch, UpdateOverview, Work
from bot.reconcile.matches import Matcher
from bot.store.repo_store import Store
from bot.store.tables import issues, occurrences
from bot.store.timelines import Timelines

TESTS_PER_TRANSACTION = 200
MATCHES_TRIED = 10
# A batch of more tests than this keeps the next one waiting.
SMALL_BATCH = 20
BATCH_EVERY = MINUTE


@dataclass(frozen=True, slots=True)
class Refreshed:
    """One test with its statuses worked out afresh. None is left if none of its failures is stored any more."""

    test: FailedTest
    statuses: Sequence[Status]
    moved: Sequence[tuple[tuple[str, str], str]] = ()
    """The keys of the occurrences that belong to another status now, with its id."""
    breakages: Sequence[tuple[int, str]] = ()
    """Each of the bot's issues that may become a breakage's, with that breakage's key."""
    look_ups: Sequence[Work] = ()


async def refresh_stale(repo: RepoContext) -> list[Work] | None:
    """Refresh some stale tests. Returns the look-ups that may change their states, or None if none was stale."""
    return await _refresh(repo, None)


async def refresh_batch(repo: RepoContext, work: RefreshBatch) -> None:
    """Refresh the tests that are merely behind. In a large repository the server does so once a minute."""
    fingerprints = await repo.read(lambda store: store.failed_tests.behind())
    for start in range(0, len(fingerprints), TESTS_PER_TRANSACTION):
        await repo.enqueue(*await _refresh(repo, fingerprints[start : start + TESTS_PER_TRANSACTION]) or ())
    if len(fingerprints) > SMALL_BATCH and repo.services.app:
        await repo.change(next_batch_at=time.time() + BATCH_EVERY)
        await repo.enqueue(work, at=repo.row.next_batch_at)


async def _refresh(repo: RepoContext, fingerprints: Collection[str] | None) -> list[Work] | None:
    def read(store: Store) -> list[Refreshed]:
        rows = store.failed_tests
        tests = rows.dirty(TESTS_PER_TRANSACTION) if fingerprints is None else rows.having(fingerprint=fingerprints)
        return worked_out_afresh(tests, repo.row, repo.config, store)

    if not (refreshed := await repo.read(read)):
        return None
    await repo.write(partial(save_statuses, refreshed))
    if repo.row.archived:
        return []
    if repo.config.issues.overview:
        await repo.enqueue(UpdateOverview())
    return list(dict.fromkeys(work for test in refreshed for work in test.look_ups))


def worked_out_afresh(tests: Sequence[FailedTest], repo: Repo, config: Config, store: Store) -> list[Refreshed]:
    """The statuses of these tests from the stored facts. It reads no stored status."""
    if not tests:
        return []
    matcher, timelines = Matcher(store), Timelines(store, lambda branch: is_trusted_branch(branch, repo, config))
    latest = timelines.latest_failures([test.fingerprint for test in tests])
    matcher.look_up(failures[-1][0].found for failures in latest.values() if failures)
    return [_refresh_test(test, latest[test.fingerprint], matcher, timelines, repo, config) for test in tests]


def _refresh_test(
    test: FailedTest, latest: Sequence[JobFailure], matcher: Matcher, timelines: Timelines, repo: Repo, config: Config
) -> Refreshed:
    if latest:
        occurrence, job = latest[-1]
        test = replace(
            test, failure=occurrence.failure, cause=occurrence.cause, quotable=job.quotable, last_seen=occurrence.at
        )
    in_general = _first_match(latest, matcher) if latest else matcher.match(test.found, "", test.last_seen)
    groups, statuses, breakages, look_ups = [], [], [], list[Work]()
    for group, timeline in timelines.of(test, latest, matcher.hits_on(in_general.issue if in_general else None)):
        is_part = 0 < len(group.occurrences) < len(latest)
        matched = _first_match(group.occurrences, matcher) if is_part else in_general
        neighbours = partial(timelines.neighbours, test.fingerprint)
        facts = StatusFacts(test, group, timeline, config, repo.default_branch, neighbours)
        findings = findings_of(facts, matched, matcher.hits_on(matched.issue if matched else None))
        if findings.assessment.state == "broken" and (breakage := findings.assessment.breakage):
            matched = within_breakage(matched, matcher.breakage_issue(breakage.key), findings.assessment)
        issue = matched.issue if matched else _counted_on(group.occurrences, matcher)
        statuses.append(status := status_of(facts, findings, issue, matcher.hits_on(issue)))
        groups.append(group)
        if issue and (key := breakage_to_take(issue, status)):
            breakages.append((issue.number, key))
        look_ups += [
            *map(InspectPull, pulls_to_list(timeline)),
            *map(ComparePull, pulls_to_compare(timeline, findings)),
        ]
    statuses = with_plain_address(statuses)
    moved = [
        ((occurrence.job, occurrence.id), status.id)
        for group, status in zip(groups, statuses, strict=True)
        for occurrence, _ in group.occurrences
        if occurrence.status != status.id
    ]
    return Refreshed(test, statuses, moved, breakages, look_ups)


def _first_match(failures: Sequence[JobFailure], matcher: Matcher) -> MatchedIssue | None:
    """The issue that one of these failures matches.

    An issue may be about one error or one platform, so the latest failure of each kind in each job is tried.
    """
    latest = {(occurrence.kind, job.name): occurrence for occurrence, job in failures}
    tried = sorted(latest.items(), key=lambda item: -item[1].at)[:MATCHES_TRIED]
    return next(
        filter(None, (matcher.match(occurrence.found, job_name, occurrence.at) for (_, job_name), occurrence in tried)),
        None,
    )


def _counted_on(failures: Sequence[JobFailure], matcher: Matcher) -> Issue | None:
    """The issue of its latest hit. A test of a breakage that has ended matches none, and was counted on that one's."""
    number = next((occurrence.issue for occurrence, _ in reversed(failures) if occurrence.counted), None)
    return matcher.issue(number) if number else None


def save_statuses(refreshed: Sequence[Refreshed], store: Store) -> None:
    fingerprints = [result.test.fingerprint for result in refreshed]
    before = {status.id: status for status in store.statuses.having(fingerprint=fingerprints)}
    after = {status.id: status for result in refreshed for status in result.statuses}
    if gone := before.keys() - after.keys():
        store.statuses.delete(store.statuses.table.c.id.in_(gone))
    store.statuses.put_all(status for status in after.values() if status != before.get(status.id))
    store.occurrences.change_each([(key, {"status": id}) for result in refreshed for key, id in result.moved])
    for result in refreshed:
        if not result.statuses:
            store.failed_tests.remove_unless_marked_again(result.test)
    store.failed_tests.save_refreshed([result.test for result in refreshed if result.statuses])
    _mark_threads([(before.get(id), status) for id, status in after.items()], store)
    # The first of the bot's issues about its tests becomes the breakage's, before any other can be opened.
    for key, number in {key: number for result in reversed(refreshed) for number, key in result.breakages}.items():
        if not store.issues.of_breakage(key):
            store.issues.change(number, breakage=key, update_due=True)
            struck = [status.fingerprint for status in store.statuses.struck_by(key)]
            store.failed_tests.mark(*struck)
            store.issues.update(issues.c.fingerprint.in_(struck), update_due=True)


def _mark_threads(changes: Sequence[tuple[Status | None, Status]], store: Store) -> None:
    """Mark the failures, pull requests and issues that read something in a status which has changed."""
    if for_pulls := [new for old, new in changes if (for_verdicts(old) != for_verdicts(new) if old else new.listed)]:
        fingerprints, since = {new.fingerprint for new in for_pulls}, min(new.last_seen for new in for_pulls)
        store.pulls.mark_failing_with(fingerprints)
        is_waiting = occurrences.c.fingerprint.in_(fingerprints), occurrences.c.at >= since - SHARED_WITHIN
        store.jobs.mark_with_uncounted(*is_waiting)
    shown = [(old, new) for old, new in changes if new.listed and (old is None or for_issue(old) != for_issue(new))]
    if shown:
        numbers = {status.issue for pair in shown for status in pair if status and status.issue}
        opened_for = issues.c.fingerprint.in_({new.fingerprint for _, new in shown})
        for condition in issues.c.number.in_(numbers), opened_for:
            store.issues.update(condition, update_due=True)
