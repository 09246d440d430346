"""Keeps the bot's own issues true: it retitles, relabels, reopens and closes them, and keeps the overview."""

import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from bot.config import Config
from bot.github.pacing import Urgency
from bot.ingest import staleness
from bot.ingest.index import look_if_unclear
from bot.ingest.issues import absorb_comments, absorb_issues, forget_issue, take_issue
from bot.messages import issues as texts
from bot.messages.issues import Record, with_marker_fields, with_record
from bot.messages.markers import as_own, marker_in
from bot.model.fingerprints import digest
from bot.model.flakes import Flake
from bot.model.issues import Issue, is_dry_run_issue
from bot.policy.overview import EDITED_EVERY, Overview, overview_of
from bot.policy.own_issues import Standing, corrected_labels, correction_for, labels_of, may_close_as_fixed, original_of
from bot.queue.context import RepoContext
from bot.queue.tasks import UpdateOverview
from bot.reconcile.new_issues import ensure_labels
from bot.reconcile.writing import GitHubWrite, check_budget, perform
from bot.runtime.errors import Refused
from bot.store.repo_store import Store
from bot.store.tables import occurrences

FLAKES_RANKED = 1000


@dataclass(frozen=True, slots=True)
class Correcting:
    issue: Issue
    flake: Flake
    others: int
    """How many more tests its breakage strikes."""
    standing: Standing


async def record_of(repo: RepoContext, number: int) -> Record:
    hits, flakes = await repo.read(lambda store: (store.hits.on(number), _flakes_of(store.issues.get(number), store)))
    elsewhere = flakes[0].issue if flakes and flakes[0].state == "broken" and flakes[0].issue != number else None
    dashboard = texts.dashboard_url(repo.services.settings.public_url, repo.row.name)
    return Record(hits, flakes, repo.url, f"#{elsewhere}" if elsewhere and elsewhere > 0 else None, dashboard)


def _flakes_of(issue: Issue | None, store: Store) -> list[Flake]:
    """The one that it was opened for comes first, or else the one that fails most."""
    if issue is None:
        return []
    counted = sorted(
        store.flakes.on_issues([issue.number]), key=lambda flake: (-flake.main.failures, flake.fingerprint)
    )
    its_own = [each for each in counted if issue.fingerprint in each.fingerprints]
    first = max(its_own, key=lambda each: each.last_seen, default=None)
    first = first or (store.flakes.get(issue.fingerprint) if issue.fingerprint else None)
    return [first, *(each for each in counted if each is not first)] if first else counted


def _correcting(number: int, config: Config, store: Store) -> Correcting | None:
    issue = store.issues.get(number)
    # Without its marker, a person has taken it over.
    if issue is None or issue.fingerprint is None or marker_in(issue.body) is None:
        return None
    flakes = _flakes_of(issue, store)
    if not flakes or issue.fingerprint not in flakes[0].fingerprints:
        return None
    flake, breakage = flakes[0], flakes[0].main.breakage
    reported_in = store.issues.of_breakage(breakage.key) if breakage else None
    standing = correction_for(issue, flake, flakes[1:], reported_in, config, time.time())
    struck = (
        [
            each
            for each in store.flakes.failing()
            if breakage and each.main.breakage and each.main.breakage.key == breakage.key
        ]
        if standing
        else []
    )
    return Correcting(issue, flake, max(0, len(struck) - 1), standing) if standing else None


async def correct_if_open(repo: RepoContext, number: int) -> None:
    """Retitle, relabel or reopen it, before the hits that are due."""
    correcting = await repo.read(partial(_correcting, number, repo.config))
    if correcting and correcting.standing.closed_for is None:
        await _correct(repo, correcting)


async def close_if_due(repo: RepoContext, number: int) -> bool:
    """Close it as mended, merged or fixed, after the hits that were due. Returns whether it did."""
    correcting = await repo.read(partial(_correcting, number, repo.config))
    if correcting and (closed_for := correcting.standing.closed_for):
        episodes, answers = correcting.flake.main.episodes, f"mended {closed_for}"
        branch = episodes[-1].branch if episodes else None
        text = texts.closing_as_mended(correcting.standing.topic, branch, closed_for, answers)
        await _say_once(repo, correcting.issue, text, answers, "it is over")
        await _correct(repo, correcting)
        return True
    issue, flakes = await repo.read(lambda store: (found := store.issues.get(number), _flakes_of(found, store)))
    is_fixed = bool(flakes) and all(flake.looks_fixed and not flake.stale for flake in flakes)
    if issue is None or not (is_fixed and may_close_as_fixed(issue, repo.config)):
        return False
    answers = f"fixed {flakes[0].last_seen:.0f} {issue.state_since:.0f}"
    await _say_once(repo, issue, texts.closing_as_fixed(flakes[0], answers), answers, "it looks fixed")
    write = GitHubWrite(
        "close", number, Urgency.ISSUE, f"{flakes[0].statistics.passes_since} passes since the last hit"
    )
    await perform(
        repo, write, partial(repo.api.edit_issue, number, state="closed", state_reason="completed"), absorb_issues
    )
    return True


async def _say_once(repo: RepoContext, issue: Issue, text: str, answers: str, why: str) -> None:
    replies = await repo.read(lambda store: store.comments.by_bot(issue.number, "reply"))
    has_said_so = any((marker := marker_in(reply.body)) and marker.answers == answers for reply in replies)
    if not (has_said_so or issue.locked or issue.muted or issue.full):
        write = GitHubWrite("comment", issue.number, Urgency.ISSUE, why, text, creates=True)
        await perform(repo, write, partial(repo.api.create_comment, issue.number, text), absorb_comments)


async def _correct(repo: RepoContext, correcting: Correcting) -> None:
    number = correcting.issue.number
    if not repo.config.dry_run:
        # What people have changed since is never changed back.
        await check_budget(repo, Urgency.ISSUE)
        await take_issue(repo, await repo.api.issue(number))
        if (current := await repo.read(partial(_correcting, number, repo.config))) is None:
            return
        correcting = current
    issue, standing = correcting.issue, correcting.standing
    fields = await _corrected_fields(repo, correcting)
    action = "close" if standing.closed_for else "correct" if issue.is_open else "reopen"
    write = GitHubWrite(action, number, Urgency.ISSUE, f"its state is {correcting.flake.state} now")
    await perform(repo, write, partial(_edit, repo, number, fields), absorb_issues)
    if is_dry_run_issue(number):
        await repo.write(partial(_correct_dry_run_issue, issue, fields))
    elif standing.topic == "flaky" or (standing.closed_for or "").startswith("#"):
        await repo.write(lambda store: store.issues.change(number, breakage=None))


async def _corrected_fields(repo: RepoContext, correcting: Correcting) -> dict[str, Any]:
    issue, flake, standing, config = correcting.issue, correcting.flake, correcting.standing, repo.config
    is_merged = (standing.closed_for or "").startswith("#")
    breakage = None if standing.topic == "flaky" or is_merged else issue.breakage
    marked: dict[str, Any] = {"topic": standing.topic, "closed_for": standing.closed_for, "breakage": breakage}
    fields: dict[str, Any] = {}
    if issue.topic and standing.topic != issue.topic:
        episodes, may_quote = flake.main.episodes, config.issues.excerpts and (flake.quotable or repo.row.private)
        branch = episodes[-1].branch if episodes else repo.row.default_branch
        found = flake.failure or (flake.cause if may_quote else None)
        title = texts.title_of(standing.topic, found, "CI", branch, 0 if is_merged else correcting.others)
        if not issue.retitled and title != issue.title:
            fields["title"], marked["title"] = title, digest(title)
        given, wanted = (labels_of(topic, flake.found, config) for topic in (issue.topic, standing.topic))
        if given != wanted and corrected_labels(issue, given, wanted) is not None:
            fields["labels"] = corrected_labels(issue, given, await ensure_labels(repo, wanted, Urgency.ISSUE))
    if standing.closed_for:
        fields |= {"state": "closed", "state_reason": "duplicate" if is_merged else "completed"}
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
        staleness.issue_text_changed(store, issue.number)


async def close_if_twin(repo: RepoContext, number: int) -> bool:
    """An issue can land long after GitHub answered with an error, and so after the bot has opened it again."""
    issue = await repo.read(lambda store: store.issues.get(number))
    if issue is None or issue.fingerprint is None or not repo.bot.may_edit(issue.author):
        return False
    if not (
        original := original_of(issue, await repo.read(lambda store: store.issues.opened_for(issue.fingerprint or "")))
    ):
        return False
    claiming_nothing = with_marker_fields(issue.body, subject=None, failure=None, cause=None, breakage=None, hits=())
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
        staleness.own_issue_found(store, original, [original.fingerprint or ""])

    await repo.write(move_hits)
    return True


async def update_overview(repo: RepoContext, work: UpdateOverview) -> None:
    """It appears with the first flake. If a person closes it, it stays as it is."""
    await look_if_unclear(repo)
    issue = await repo.read(lambda store: store.issues.overview())
    if not (repo.config.issues.overview and repo.row.has_issues) or (issue and (not issue.is_open or issue.locked)):
        return
    if issue and (due := issue.updated_at + EDITED_EVERY) > time.time():
        await repo.enqueue(work, at=due)
        return
    overview = await repo.read(_overview)
    body = texts.overview_body(overview, repo.url)
    if issue is None and overview.ranked and not repo.config.dry_run:
        write = GitHubWrite("open", None, Urgency.ISSUE, texts.OVERVIEW_TITLE, body, creates=True)
        await perform(repo, write, partial(repo.api.create_issue, texts.OVERVIEW_TITLE, body, [], []), absorb_issues)
    elif issue and body.split() != issue.body.split():
        try:
            write = GitHubWrite("update record", issue.number, Urgency.ISSUE, "the overview")
            await perform(repo, write, partial(repo.api.edit_issue, issue.number, body=body), absorb_issues)
        except Refused as refusal:
            if not refusal.is_gone:
                raise
            await repo.write(lambda store: forget_issue(store, issue.number))


def _overview(store: Store) -> Overview:
    flakes = store.flakes.listed(FLAKES_RANKED)
    return overview_of(flakes, store.issues.numbered({flake.issue for flake in flakes if flake.issue}), time.time())
