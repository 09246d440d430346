"""Brings one issue up to date: "Same here", the edits that follow it, and the record."""

import time
from collections.abc import Sequence
from functools import partial

from bot.github.api import unless_gone
from bot.github.pacing import Urgency
from bot.ingest.index import look_if_unclear
from bot.ingest.issues import absorb_comments, absorb_issues, forget_issue, take_issue
from bot.messages.issues import HITS_PER_WRITE, only_counts_differ, same_here, with_hits, with_proof, with_record
from bot.model.issues import Comment, Hit, HitState, Issue
from bot.policy.hits import placement
from bot.policy.waiting import WAIT, are_routine, belong_in_body, can_counts_wait, have_waited_enough
from bot.queue.context import RepoContext
from bot.queue.tasks import DeleteTwin, UpdateIssue
from bot.reconcile.own_issues import close_if_due, close_if_twin, correct_if_open, record_of
from bot.reconcile.quarantines import update_quarantine
from bot.reconcile.writing import GitHubWrite, check_budget, perform
from bot.runtime.errors import Refused
from bot.store.repo_store import Store


async def update_issue(repo: RepoContext, work: UpdateIssue) -> None:
    number = work.number
    await look_if_unclear(repo)
    try:
        if await close_if_twin(repo, number):
            return
        await _reopen_if_due(repo, number)
        await correct_if_open(repo, number)
        while await _post_hits(repo, number, work.is_overdue):
            pass
        await update_quarantine(repo, number)
        if not await close_if_due(repo, number):
            await _update_record(repo, number, work.is_overdue)
    except Refused as refusal:
        if refusal.is_gone and await unless_gone(repo.api.issue(number)) is None:
            await repo.write(lambda store: forget_issue(store, number))
        elif refusal.is_closed_to_comments and await repo.write(partial(_note_closed_to_comments, number, refusal)):
            await update_issue(repo, work)
        else:
            raise


def _note_closed_to_comments(number: int, refusal: Refused, store: Store) -> bool:
    """Record that an issue is locked or full.

    Returns whether that is news, so that its hits can now be counted without a comment.
    """
    field, issue = "locked" if refusal.is_locked else "full", store.issues.get(number)
    store.issues.change(number, **{field: True})
    return issue is not None and not getattr(issue, field)


async def delete_twin(repo: RepoContext, work: DeleteTwin) -> None:
    if comment := await repo.read(lambda store: store.comments.get(work.comment)):
        write = GitHubWrite("delete", comment.thread, Urgency.ISSUE, "the same comment landed twice")
        await perform(repo, write, partial(repo.api.delete_comment, comment.id))


async def _reopen_if_due(repo: RepoContext, number: int) -> None:
    issue, due = await repo.read(lambda store: (store.issues.get(number), store.hits.due_on(number)))
    if issue and not issue.is_open and (hit := next((hit for hit in due if hit.reopens), None)):
        write = GitHubWrite(
            "reopen", number, Urgency.ISSUE, f"commit {hit.sha[:7]} is newer than the closing, and failed"
        )
        await perform(repo, write, partial(repo.api.edit_issue, number, state="open"), absorb_issues)


async def _post_hits(repo: RepoContext, number: int, is_overdue: bool) -> bool:
    """Post as many due hits as fit in one write. Returns whether there may be more to do."""
    issue, hits, comments = await repo.read(
        lambda store: (store.issues.get(number), store.hits.on(number), store.comments.by_bot(number, "hits"))
    )
    due = [hit for hit in hits if hit.state == "due"][:HITS_PER_WRITE]
    if not due:
        return False
    where = placement(issue, hits, comments, repo.config, time.time()) if issue else "silent"
    # A scan ends when it has written, so nothing may wait there.
    can_wait = (repo.services.app or repo.services.own_workflow) and not repo.config.dry_run
    if issue and can_wait and where != "silent" and are_routine(hits):
        in_body = belong_in_body(issue, due)
        is_time = is_overdue or len(due) == HITS_PER_WRITE or have_waited_enough(due)
        if (in_body or where == "edit") and not is_time:
            await _come_back_later(repo, number)
            return False
        if in_body and await _append(repo, issue, None, due):
            return True
    if issue and where == "edit" and not repo.config.dry_run:
        if await _append(repo, issue, comments[-1] if comments else None, due):
            return True
        where = "silent" if issue.full else "comment"
    state: HitState = "dry run" if repo.config.dry_run else "settled"
    if issue and where != "silent":
        # The bot's own issue has its record in its body.
        record = await record_of(repo, number)
        text = with_proof(same_here(due) if issue.own else with_record(same_here(due), record), record)
        write = GitHubWrite("same here", number, Urgency.ISSUE, due[0].reason, text, creates=True)
        await perform(repo, write, partial(repo.api.create_comment, number, text), absorb_comments)
    had_dry_run = repo.row.had_dry_run or repo.config.dry_run
    await repo.change(
        lambda store: store.hits.set_state(number, [hit.job for hit in due], state), had_dry_run=had_dry_run
    )
    return True


async def _append(repo: RepoContext, issue: Issue, comment: Comment | None, due: Sequence[Hit]) -> bool:
    """Add hits to the bot's latest text on an issue. Returns False if that text takes no more."""
    number = issue.number
    if not repo.bot.may_edit((comment or issue).author):
        return False
    text = comment.body if comment else await _current_body(repo, number)
    # The body's marker may show that an edit whose answer was lost did arrive.
    still_due = {hit.job for hit in await repo.read(lambda store: store.hits.due_on(number))}
    if not (due := [hit for hit in due if hit.job in still_due]):
        return True
    if (longer := with_hits(text, due)) is None:
        return False
    record = await record_of(repo, number)
    longer = with_proof(with_record(longer, record) if comment is None or not issue.own else longer, record)
    write = GitHubWrite("add hits", number, Urgency.ISSUE, due[0].reason, same_here(due), creates=True)
    if await _edit(repo, write, comment, longer):
        await repo.write(lambda store: store.hits.set_state(number, [hit.job for hit in due], "settled"))
    return True


async def _update_record(repo: RepoContext, number: int, is_overdue: bool) -> None:
    issue, comments = await repo.read(lambda store: (store.issues.get(number), store.comments.by_bot(number, "hits")))
    if issue is None or issue.locked or repo.config.dry_run or not (issue.own or (comments and not issue.muted)):
        return
    comment = None if issue.own else comments[-1]
    stored, record = comment or issue, await record_of(repo, number)
    if not repo.bot.may_edit(stored.author) or with_record(stored.body, record) == stored.body:
        return
    if can_counts_wait(record.hits) and only_counts_differ(stored.body, record) and not is_overdue:
        await _come_back_later(repo, number)
        return
    text = comment.body if comment else await _current_body(repo, number)
    if (updated := with_record(text, record)) != text:
        await _edit(repo, GitHubWrite("update record", number, Urgency.ISSUE), comment, with_proof(updated, record))


async def _come_back_later(repo: RepoContext, number: int) -> None:
    await repo.enqueue(UpdateIssue(number, is_overdue=True), at=time.time() + WAIT)


async def _current_body(repo: RepoContext, number: int) -> str:
    """Fetch an issue's body.

    People edit the bodies of the bot's issues, and an edit must keep what they wrote a moment ago.
    """
    await check_budget(repo, Urgency.ISSUE)
    await take_issue(repo, issue := await repo.api.issue(number))
    return issue.body or ""


async def _edit(repo: RepoContext, write: GitHubWrite, comment: Comment | None, text: str) -> bool:
    """Edit the comment, or else the issue's body. Returns False if the comment turns out to be deleted."""
    if comment is None:
        await perform(repo, write, partial(repo.api.edit_issue, write.thread or 0, body=text), absorb_issues)
        return True
    try:
        await perform(repo, write, partial(repo.api.edit_comment, comment.id, text), absorb_comments)
    except Refused as refusal:
        if not refusal.is_gone:
            raise
        await repo.write(lambda store: store.comments.remove(comment.id))
        return False
    return True
