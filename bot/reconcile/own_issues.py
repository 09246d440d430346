"""Keeps the bot's own issues true: it retitles, relabels, reopens and closes them."""

import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from bot.config import Config
from bot.github.pacing import Urgency
from bot.ingest.issues import absorb_issues, note_own_issue, take_issue
from bot.messages import issues as texts
from bot.messages.issues import Record, with_marker_fields, with_record
from bot.messages.markers import as_own, marker_in
from bot.model.fingerprints import digest
from bot.model.issues import Hit, Issue, is_dry_run_issue
from bot.model.statuses import Status
from bot.policy.own_issues import (
    WantedIssue,
    corrected_labels,
    issue_update,
    labels_of,
    may_close_as_fixed,
    original_of,
)
from bot.queue.context import RepoContext
from bot.reconcile.new_issues import ensure_labels
from bot.reconcile.writing import GitHubWrite, check_budget, perform, say_once
from bot.runtime.errors import Refused
from bot.store.repo_store import Store
from bot.store.tables import occurrences


@dataclass(frozen=True, slots=True)
class IssueUpdate:
    issue: Issue
    status: Status
    others: int
    """How many more tests its breakage strikes."""
    wanted: WantedIssue


async def record_of(repo: RepoContext, number: int) -> Record:
    def read(store: Store) -> tuple[list[Hit], list[Status]]:
        statuses = statuses_on(store.issues.get(number), store)
        return store.hits.on(number), [*store.statuses.with_partners(statuses[:1]), *statuses[1:]]

    hits, statuses = await repo.read(read)
    first = next(iter(statuses), None)
    elsewhere = first.issue if first and first.state == "broken" and first.issue != number else None
    dashboard = texts.dashboard_url(repo.services.settings.public_url, repo.row.name)
    return Record(hits, statuses, repo.url, f"#{elsewhere}" if elsewhere and elsewhere > 0 else None, dashboard)


def statuses_on(issue: Issue | None, store: Store) -> list[Status]:
    """The statuses that an issue is about, the most pressing first. Those of the test that it was opened for lead."""
    if issue is None:
        return []
    counted = store.statuses.on_issues([issue.number])
    its_own = [status for status in counted if issue.fingerprint in status.fingerprints]
    if issue.fingerprint:
        by_id = {status.id: status for status in (*store.statuses.having(fingerprint=[issue.fingerprint]), *its_own)}
        its_own = sorted(by_id.values(), key=lambda status: status.urgency)
        its_own = [status for status in its_own if status.listed] or its_own[:1]
    return [*its_own, *(status for status in counted if issue.fingerprint not in status.fingerprints)]


def _update_due(number: int, config: Config, store: Store) -> IssueUpdate | None:
    issue = store.issues.get(number)
    # Without its marker, a person has taken it over.
    if issue is None or issue.fingerprint is None or marker_in(issue.body) is None:
        return None
    statuses = statuses_on(issue, store)
    if not statuses or issue.fingerprint not in statuses[0].fingerprints:
        return None
    breakage = statuses[0].breakage
    reported_in = store.issues.of_breakage(breakage.key) if breakage else None
    if (wanted := issue_update(issue, statuses, reported_in, config, time.time())) is None:
        return None
    struck = {status.fingerprint for status in store.statuses.struck_by(breakage.key)} if breakage else set()
    return IssueUpdate(issue, statuses[0], max(0, len(struck) - 1), wanted)


async def correct_if_open(repo: RepoContext, number: int) -> None:
    """Retitle, relabel or reopen an issue, before the hits that are due."""
    update = await repo.read(partial(_update_due, number, repo.config))
    if update and update.wanted.closed_for is None:
        await _correct(repo, update)


async def close_if_due(repo: RepoContext, number: int) -> bool:
    """Close an issue as mended, merged, refuted or fixed, after the hits that were due. Returns whether it did."""
    update = await repo.read(partial(_update_due, number, repo.config))
    if update and (closed_for := update.wanted.closed_for):
        episodes, answers = update.status.episodes, f"mended {closed_for}"
        branch = episodes[-1].branch if episodes else None
        text = texts.closing_as_mended(update.wanted.topic, branch, closed_for, answers)
        await say_once(repo, update.issue, text, answers, "it is over")
        await _correct(repo, update)
        return True
    if not repo.config.issues.close_when_fixed or (fixed := await repo.read(partial(_if_fixed, number))) is None:
        return False
    issue, status = fixed
    if not may_close_as_fixed(issue, repo.config):
        return False
    answers = f"fixed {status.last_seen:.0f} {issue.state_since:.0f}"
    await say_once(repo, issue, texts.closing_as_fixed(status, answers), answers, "it looks fixed")
    why = f"{status.statistics.seen_passes_since} passes since the last hit"
    close = partial(repo.api.edit_issue, number, state="closed", state_reason="completed")
    await perform(repo, GitHubWrite("close", number, Urgency.ISSUE, why), close, absorb_issues)
    return True


def _if_fixed(number: int, store: Store) -> tuple[Issue, Status] | None:
    """The issue and its first status, if every flake on it looks fixed and no new failure is waiting."""
    issue = store.issues.get(number)
    statuses = statuses_on(issue, store)
    flakes = [status for status in statuses if status.failures] or statuses
    tests = store.failed_tests.named({status.fingerprint for status in statuses}).values()
    is_fixed = all(flake.looks_fixed for flake in flakes) and not any(test.stale for test in tests)
    return (issue, flakes[0]) if issue and flakes and is_fixed else None


async def _correct(repo: RepoContext, update: IssueUpdate) -> None:
    number = update.issue.number
    if not repo.config.dry_run:
        # What people have changed since is never changed back.
        await check_budget(repo, Urgency.ISSUE)
        await take_issue(repo, await repo.api.issue(number))
        if (current := await repo.read(partial(_update_due, number, repo.config))) is None:
            return
        update = current
    issue, wanted = update.issue, update.wanted
    fields = await _corrected_fields(repo, update)
    action = "close" if wanted.closed_for else "correct" if issue.is_open else "reopen"
    write = GitHubWrite(action, number, Urgency.ISSUE, f"its state is {update.status.state} now")
    await perform(repo, write, partial(_edit, repo, number, fields), absorb_issues)
    if is_dry_run_issue(number):
        await repo.write(partial(_correct_dry_run_issue, issue, fields))
    elif wanted.topic == "flaky" or wanted.is_merged:
        await repo.write(lambda store: store.issues.change(number, breakage=None))


async def _corrected_fields(repo: RepoContext, update: IssueUpdate) -> dict[str, Any]:
    issue, status, wanted, config = update.issue, update.status, update.wanted, repo.config
    breakage = None if wanted.topic == "flaky" or wanted.is_merged else issue.breakage
    marked: dict[str, Any] = {"topic": wanted.topic, "closed_for": wanted.closed_for, "breakage": breakage}
    fields: dict[str, Any] = {}
    if issue.topic and wanted.topic != issue.topic:
        may_quote = config.issues.excerpts and (status.quotable or repo.row.private)
        branch = status.episodes[-1].branch if status.episodes else repo.row.default_branch
        found = status.failure or (status.cause if may_quote else None)
        others = 0 if wanted.is_merged else update.others
        title = texts.title_of(wanted.topic, found, "CI", branch, others, issue.siblings)
        if not issue.retitled and title != issue.title:
            fields["title"], marked["title"] = title, digest(title)
        given, labels = (labels_of(topic, status.found, config) for topic in (issue.topic, wanted.topic))
        if given != labels and corrected_labels(issue, given, labels) is not None:
            fields["labels"] = corrected_labels(issue, given, await ensure_labels(repo, labels, Urgency.ISSUE))
    if wanted.closed_for:
        fields |= {"state": "closed", "state_reason": "duplicate" if wanted.is_merged else "completed"}
    elif not issue.is_open:
        fields["state"] = "open"
    body = with_record(issue.body, await record_of(repo, issue.number))
    return fields | {"body": with_marker_fields(body, **marked)}


async def _edit(repo: RepoContext, number: int, fields: dict[str, Any]) -> Any:
    try:
        return await repo.api.edit_issue(number, **fields)
    except Refused as refusal:
        if refusal.status != 422 or fields.get("state_reason") != "duplicate":
            raise
    return await repo.api.edit_issue(number, **fields | {"state_reason": "completed"})  # an older Enterprise Server


def _correct_dry_run_issue(issue: Issue, fields: dict[str, Any], store: Store) -> None:
    is_open = fields.get("state", "open" if issue.is_open else "closed") == "open"
    labels, title = tuple(fields.get("labels", issue.labels)), fields.get("title", issue.title)
    issue = replace(issue, title=title, body=fields["body"], labels=labels, is_open=is_open, state_since=time.time())
    if marker := marker_in(issue.body):
        store.issues.put(replace(as_own(issue, marker), breakage=marker.breakage))
        store.issues.mark(issue.number)


async def close_if_twin(repo: RepoContext, number: int) -> bool:
    """Close an issue that doubles another of the bot's, and return whether it did.

    An issue can land long after GitHub answered with an error, and so after the bot has opened it again.
    """
    issue = await repo.read(lambda store: store.issues.get(number))
    if issue is None or issue.fingerprint is None or not repo.bot.may_edit(issue.author):
        return False
    fingerprint = issue.fingerprint
    same_test = await repo.read(lambda store: store.issues.opened_for(fingerprint))
    if (original := original_of(issue, same_test)) is None:
        return False
    # After `@bot not #N`, the test's second issue is no twin of the first.
    corrections = await repo.read(lambda store: store.corrections.of(fingerprint))
    if any(correction.issue == original.number and not correction.same for correction in corrections):
        return False
    claiming_nothing = with_marker_fields(
        issue.body, subject=None, failure=None, cause=None, siblings=(), breakage=None, hits=()
    )
    fields = {
        "body": f"Duplicate of #{original.number}\n\n{claiming_nothing}",
        "state": "closed",
        "state_reason": "duplicate",
    }
    write = GitHubWrite("close", number, Urgency.ISSUE, f"it landed beside #{original.number}")
    await perform(repo, write, partial(_edit, repo, number, fields), absorb_issues)

    def move_hits(store: Store) -> None:
        store.issues.change(number, breakage=None)
        store.occurrences.detach(occurrences.c.issue == number, note="")
        store.hits.remove(number)
        note_own_issue(store, original, [original.fingerprint or ""])

    await repo.write(move_hits)
    return True
