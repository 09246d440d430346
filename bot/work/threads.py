"""Bringing one issue in line with its hits: "Same here", the edits that follow it, and the record."""

import time
from collections.abc import Sequence
from functools import partial

from bot.errors import Refused
from bot.facts import Comment, Hit, Issue
from bot.github.api import unless_gone
from bot.github.pacing import Urgency
from bot.messages.issues import HITS_PER_WRITE, same_here, with_hits, with_record
from bot.policy.threads import Record, placement, record_of, streaks
from bot.store.repository import Store
from bot.work.index import look_if_unclear
from bot.work.mirror import absorb_comments, absorb_issues, forget_issue, take_comment, take_issue
from bot.work.repository import Repository
from bot.work.writing import Deed, perform


async def update_thread(repo: Repository, number: int) -> None:
    await look_if_unclear(repo)
    try:
        while await _report_hits(repo, number):
            pass
        await _update_record(repo, number)
    except Refused as refusal:
        if refusal.is_gone and await unless_gone(repo.api.issue(number)) is None:
            await repo.write(lambda store: forget_issue(store, number))
        elif refusal.is_locked:
            await repo.write(lambda store: store.issues.change(number, locked=True))
        elif refusal.is_full:
            await repo.write(lambda store: store.issues.change(number, full=True))
        else:
            raise


async def _report_hits(repo: Repository, number: int) -> bool:
    """One write's worth. Returns whether there may be more to do."""
    issue, hits, comments = await repo.read(
        lambda store: (store.issues.get(number), store.hits.on(number), store.comments.by_bot(number, "hits"))
    )
    due = [hit for hit in hits if hit.state == "due"][:HITS_PER_WRITE]
    if not due:
        return False
    where = placement(issue, hits, comments, repo.config, time.time()) if issue else "silent"
    if issue and where == "edit" and not repo.config.dry_run:
        if await _append(repo, issue, comments[-1] if comments else None, due):
            return True
        where = "silent" if issue.full else "comment"
    if where != "silent":
        text = same_here(due)
        deed = Deed("same here", number, Urgency.ISSUE, due[0].reason, text, creates=True)
        await perform(repo, deed, partial(repo.api.create_comment, number, text), absorb_comments)
    state = "pretended" if repo.config.dry_run else "settled"
    pretended = repo.facts.pretended or repo.config.dry_run
    await repo.change(lambda store: store.hits.set_state(number, [hit.job for hit in due], state), pretended=pretended)
    return True


async def _append(repo: Repository, issue: Issue, comment: Comment | None, due: Sequence[Hit]) -> bool:
    """Add to the latest text as it stands on GitHub now, which keeps people's edits. False if it takes no more."""
    number, api = issue.number, repo.api
    if (comment or issue).author != repo.identity.login:
        return False
    if comment is None:
        await take_issue(repo, current := await api.issue(number))
        text = current.body or ""
    elif (standing := await unless_gone(api.comment(comment.id))) is None:
        await repo.write(lambda store: store.comments.remove(comment.id))
        return True
    else:
        await take_comment(repo, standing)
        text = standing.body or ""
    # The text's marker may show that an edit whose answer was lost did arrive.
    stored = await repo.read(lambda store: [store.hits.get(number, hit.job) for hit in due])
    if not (due := [hit for hit in stored if hit and hit.state == "due"]):
        return True
    if (longer := with_hits(text, due)) is None:
        return False
    deed = Deed("add hits", number, Urgency.ISSUE, due[0].reason, same_here(due), creates=True)
    if comment:
        await perform(repo, deed, partial(api.edit_comment, comment.id, longer), absorb_comments)
    else:
        body = with_record(longer, await repo.read(partial(_record, number)))
        await perform(repo, deed, partial(api.edit_issue, number, body=body), absorb_issues)
    await repo.write(lambda store: store.hits.set_state(number, [hit.job for hit in due], "settled"))
    return True


async def _update_record(repo: Repository, number: int) -> None:
    issue = await repo.read(lambda store: store.issues.get(number))
    if issue and issue.own and issue.author == repo.identity.login and not (issue.locked or repo.config.dry_run):
        record = await repo.read(partial(_record, number))
        if with_record(issue.body, record) != issue.body:
            await take_issue(repo, current := await repo.api.issue(number))
            if (body := with_record(current.body or "", record)) != (current.body or ""):
                deed = Deed("update record", number, Urgency.ISSUE)
                await perform(repo, deed, partial(repo.api.edit_issue, number, body=body), absorb_issues)
    await repo.write(lambda store: store.issues.change(number, record_due=False))


def _record(number: int, store: Store) -> Record | None:
    hits = store.hits.on(number)
    unbroken = (
        hit
        for hit in streaks(hits)
        if not store.jobs.count_trusted_passes([hit.slot], store.jobs.get(hit.job) or hit.at)
    )
    return record_of(hits, next(unbroken, None)) if hits else None
