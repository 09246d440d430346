"""Takes issues and comments into the store, from webhooks, listings and the answers to the bot's own writes."""

import asyncio
import contextlib
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial

from bot.github import payloads
from bot.ingest import dirty
from bot.matching import Thread
from bot.matching.titles import read_title
from bot.messages.markers import Marker, as_own, marker_in, split_at_marker
from bot.model.fingerprints import digest, unscoped_fingerprint_of
from bot.model.issues import Comment, Issue
from bot.model.statuses import FailedTest
from bot.policy.authors import WORKFLOW_LOGIN, BotUser, as_mere_hint, as_mere_record
from bot.policy.claims import INSIDERS, TRIAGE_ROLES, commenters_who_matter, is_endorsed
from bot.policy.matches import leads_to
from bot.policy.triage import ISSUE_GONE
from bot.queue.context import RepoContext
from bot.queue.tasks import InspectIssue
from bot.runtime.errors import Refused
from bot.store.repo_store import Store
from bot.store.tables import comments as comment_table
from bot.store.tables import issues, occurrences


async def take_issue(repo: RepoContext, payload: payloads.Issue) -> None:
    await repo.write(partial(absorb_issues, repo.bot, [payload]))


async def take_comment(repo: RepoContext, payload: payloads.Comment) -> None:
    await repo.write(partial(absorb_comments, repo.bot, [payload]))


def login_of(user: payloads.User | None) -> str:
    return (user or payloads.User()).login


def own_marker(bot: BotUser, author: str, text: str) -> Marker | None:
    """The marker in a text, if the bot may have written that text.

    A workflow that repeats a stranger's text usually adds words of its own, and the bot never does.
    """
    _, marker, after = split_at_marker(text) if bot.may_have_written(author) else ("", None, "")
    return None if author == WORKFLOW_LOGIN and after.strip() else marker


def absorb_issues(bot: BotUser, listed: Iterable[payloads.Issue], store: Store) -> None:
    latest = {payload.number: payload for payload in listed if payload.pull_request is None}
    known, new = store.issues.numbered(latest), []
    for number, payload in latest.items():
        old = known.get(number)
        if old and payload.updated_at.timestamp() < old.updated_at:
            continue
        issue = _issue(payload, old)
        marker = marker_in(issue.body) if issue.own else own_marker(bot, issue.author, issue.body)
        if marker and marker.kind == "issue":
            issue = as_own(issue, marker)
            _absorb_marker(store, number, issue.author, marker)
        elif issue.own or bot.is_sole_writer_as(issue.author):
            # A person has removed the marker. If what it said is lost too, the title is all that claims.
            issue = replace(issue, own=True, touched=True, retitled=issue.retitled or issue.fingerprint is None)
        if old is None:
            new.append(issue)
        elif issue != old:
            store.issues.put(issue)
            if _what_claims(issue) != _what_claims(old) or old.awaits_listing or _has_unseen_comments(old, issue):
                store.issues.mark(number)
    store.issues.add(new)
    for issue in new:
        if issue.fingerprint:
            struck = {fingerprint for hit in store.hits.on(issue.number) for fingerprint in hit.fingerprints}
            note_own_issue(store, issue, {issue.fingerprint, *struck})


def absorb_comments(bot: BotUser, listed: Iterable[payloads.Comment], store: Store) -> None:
    for payload in listed:
        comment = _comment(payload)
        old = store.comments.get(comment.id)
        if old and comment.updated_at < old.updated_at:
            continue
        if old and old.role:
            store.comments.put(replace(comment, role=old.role))
            if marker := marker_in(comment.body):
                _absorb_marker(store, comment.thread, comment.author, marker)
        elif marker := own_marker(bot, comment.author, comment.body):
            _absorb_own(store, replace(comment, role=marker.kind), marker, bot)
        elif not (payload.user and payload.user.is_bot):
            _absorb_remark(store, comment, old)


def note_own_issue(store: Store, issue: Issue, fingerprints: Collection[str]) -> None:
    """Make the tests dirty for which the bot has opened an issue, or has found one of its own on GitHub."""
    if issue.found and issue.fingerprint and issue.is_open and issue.topic in ("broken", "outage"):
        # After a lost database the test may never fail again, and nothing else would close its issue.
        unscoped = unscoped_fingerprint_of(issue.found)
        test = FailedTest(fingerprint=issue.fingerprint, unscoped_fingerprint=unscoped, last_seen=issue.created_at)
        store.failed_tests.add([replace(test, failure=issue.failure, cause=issue.cause)])
    if issue.fingerprint and sum(twin.is_open for twin in store.issues.opened_for(issue.fingerprint)) > 1:
        store.issues.update(issues.c.fingerprint == issue.fingerprint, issues.c.is_open, update_due=True)
    dirty.other_fact_changed(store, tests=fingerprints)


def forget_issue(store: Store, number: int, note: str = ISSUE_GONE) -> None:
    """Forget an issue that was deleted or transferred. Only the hits that never reached it look for another."""
    unposted = [hit.job for hit in store.hits.due_on(number)]
    store.occurrences.detach(occurrences.c.issue == number, occurrences.c.job.in_(unposted), note="")
    store.occurrences.detach(occurrences.c.issue == number, note=note)
    store.jobs.mark(*unposted)
    dirty.other_fact_changed(store, issues=[number])
    store.issues.drop(number)
    store.comments.drop_thread(number)
    store.hits.remove(number)
    store.watches.remove(number)


def forget_comment(id: int, thread: int, store: Store) -> None:
    store.comments.remove(id)
    store.issues.mark(thread)


def note_labelling(seen: payloads.Issue, labels: Iterable[str], by: str, store: Store) -> None:
    """Record who set these labels, and whether that endorses the issue.

    `seen` is the issue as it was when they labelled it.
    """
    if (issue := store.issues.get(seen.number)) is None:
        return
    comments = store.comments.by_people([issue.number])[issue.number]
    seen_text = seen.title, seen.body or ""
    if not issue.title and issue.text_digest == _text_digest(*seen_text):
        issue = replace(issue, title=seen_text[0], body=seen_text[1])
    endorsed = is_endorsed(issue, comments, by, seen_text, seen.updated_at.timestamp())
    labelled_by = issue.labelled_by | dict.fromkeys(labels, by)
    store.issues.change(issue.number, labelled_by=labelled_by, endorsed=endorsed, touched=True)
    store.issues.mark(issue.number)


async def inspect_issue(repo: RepoContext, work: InspectIssue) -> None:
    """Ask what webhooks and listings leave out: who closed it, of what it is a duplicate, and who is a member."""
    number = work.number
    if (issue := await repo.read(lambda store: store.issues.get(number))) is None:
        return
    with contextlib.suppress(Refused):  # it is judged on what is known
        if issue.state_reason == "not_planned" and issue.closed_by is None:
            await take_issue(repo, await repo.api.issue(number))
        await verify_commenters(repo, number)
        if issue.state_reason == "duplicate" and not leads_to(issue):
            original = await repo.api.duplicate_of(number)
            await repo.write(lambda store: store.issues.change(number, duplicate_of=original))

    def save(store: Store) -> None:
        store.issues.change(number, needs_inspection=False)
        store.issues.mark(number)
        store.jobs.mark_with_uncounted(occurrences.c.issue == number)

    await repo.write(save)


async def verify_commenters(repo: RepoContext, number: int) -> None:
    """Trust those of an issue's commenters who have the triage role.

    A member whose membership is private comes as a stranger, so GitHub is asked about those who matter.
    """
    await restore_text(repo, number)
    issue, comments = await repo.read(lambda store: (store.issues.get(number), store.comments.by_people([number])))
    for login in await asyncio.to_thread(commenters_who_matter, issue, comments[number], repo.handles) if issue else ():
        if await repo.api.role(login) in TRIAGE_ROLES:
            await repo.write(partial(_trust, number, login))


def _trust(number: int, login: str, store: Store) -> None:
    store.comments.trust(number, login)
    store.issues.mark(number)


async def restore_text(repo: RepoContext, number: int) -> None:
    """Fetch the words of an issue if a workflow's state has left them out."""
    issue = await repo.read(lambda store: store.issues.get(number))
    if issue and (issue.text_dropped or issue.awaits_listing):
        await fetch_thread(repo, issue)


async def fetch_thread(repo: RepoContext, issue: Issue) -> None:
    """Fetch all comments of an issue, and the issue itself unless its text is at hand. Deleted ones are forgotten."""
    number = issue.number
    try:
        payload = None if issue.title else await repo.api.issue(number)
        count = payload.comments if payload else issue.comment_count
        comments = await repo.api.comments_on(number, 0) if count or issue.own else []
    except Refused as refusal:
        if not refusal.is_gone and refusal.status != 301:
            raise
        await repo.write(lambda store: forget_issue(store, number))
        return

    def save(store: Store) -> None:
        absorb_issues(repo.bot, [payload] if payload else [], store)
        known = store.issues.get(number) or issue
        is_deleted = [comment_table.c.thread == number, comment_table.c.id.not_in([comment.id for comment in comments])]
        if store.comments.exists(*is_deleted, comment_table.c.role.is_(None)):
            store.comments.delete(*is_deleted, comment_table.c.role.is_(None))
            store.issues.mark(number)
        absorb_comments(repo.bot, comments, store)
        # None of these comments is news that could end an endorsement: a listing has brought those already.
        store.issues.change(number, endorsed=known.endorsed, text_dropped=False, comment_count=len(comments))

    await repo.write(save)


def _issue(payload: payloads.Issue, old: Issue | None) -> Issue:
    created_at, updated_at = payload.created_at.timestamp(), payload.updated_at.timestamp()
    is_open = payload.state == "open"
    if not is_open:
        state_since = payload.closed_at.timestamp() if payload.closed_at else updated_at
    elif old and old.is_open:
        state_since = old.state_since
    else:
        state_since = updated_at if payload.state_reason == "reopened" else created_at
    same_state = old if old and (old.is_open, old.state_since) == (is_open, state_since) else None
    closed_by = payload.closed_by.login if payload.closed_by else same_state.closed_by if same_state else None
    is_unexplained = payload.state_reason == "duplicate" or (payload.state_reason == "not_planned" and not closed_by)
    body, labels = payload.body or "", tuple(label.name for label in payload.labels)
    text_digest = _text_digest(payload.title, body)
    is_unedited = old is not None and (
        text_digest == _digest_of(old) or (old.awaits_listing and old.updated_at == updated_at)
    )
    return replace(
        old or Issue(number=payload.number, title=""),
        title=payload.title,
        body=body,
        author=login_of(payload.user),
        labels=labels,
        text_digest=text_digest,
        comment_count=payload.comments,
        about_tests=is_about_tests(payload),
        is_open=is_open,
        state_reason=payload.state_reason,
        closed_by=None if is_open else closed_by,
        locked=payload.locked,
        created_at=created_at,
        updated_at=updated_at,
        state_since=state_since,
        has_thumbs_up=payload.reactions.thumbs_up > 0,
        duplicate_of=same_state.duplicate_of if same_state else None,
        text_dropped=old is not None and old.text_dropped and payload.comments > 0,
        needs_inspection=(old is not None and old.needs_inspection) or (is_unexplained and not same_state),
        endorsed=old is not None and old.endorsed and is_unedited,
    )


def is_about_tests(issue: payloads.Issue) -> bool:
    """Whether its title or labels speak of failing tests or of CI."""
    labels = tuple(label.name for label in issue.labels)
    title = read_title(Thread(issue.title, issue.body or "", login_of(issue.user), labels))
    return title is not None and (title.reports_failure or title.names_tests or title.in_ci)


def _text_digest(title: str, body: str) -> str:
    return digest(f"{title}\n{body}")


def _digest_of(issue: Issue) -> str:
    """The digest of an issue's text. Rows of earlier releases have their text and no digest."""
    return issue.text_digest or _text_digest(issue.title, issue.body)


def _what_claims(issue: Issue) -> tuple[object, ...]:
    return issue.title if issue.own else _digest_of(issue), issue.found, issue.standing


def _has_unseen_comments(old: Issue, new: Issue) -> bool:
    """Whether a thread without texts has lost or gained a comment. No listing shows a deleted one."""
    return old.text_dropped and new.comment_count != old.comment_count


def _comment(payload: payloads.Comment) -> Comment:
    return Comment(
        id=payload.id,
        thread=payload.thread,
        author=login_of(payload.user),
        body=payload.body or "",
        trusted=payload.author_association in INSIDERS,
        has_thumbs_up=payload.reactions.thumbs_up > 0,
        created_at=payload.created_at.timestamp(),
        updated_at=payload.updated_at.timestamp(),
    )


def _absorb_remark(store: Store, comment: Comment, old: Comment | None) -> None:
    """Store a person's comment on an issue. People's comments on pull requests claim nothing, and are not kept."""
    comment = replace(comment, trusted=comment.trusted or (old is not None and old.trusted))
    if old and not old.body and old.updated_at == comment.updated_at:
        store.comments.put(comment)  # it has been read already, and only its text was dropped
    elif comment != old and (issue := store.issues.get(comment.thread)):
        store.comments.put(comment)
        store.issues.change(
            issue.number,
            touched=True,
            endorsed=issue.endorsed and comment.author != issue.author,
            needs_inspection=issue.needs_inspection or not comment.trusted,
        )
        store.issues.mark(issue.number)


def _absorb_own(store: Store, comment: Comment, marker: Marker, bot: BotUser) -> None:
    """Store one of the bot's comments, and mark it or another as a twin if it repeats that other.

    A write can land long after GitHub answered it with an error, and two runs of a workflow can write at once.
    """
    may_delete = bot.is_sole_writer_as(comment.author) or (bot.is_workflow and comment.author == bot.login)
    for other in store.comments.by_bot(comment.thread, marker.kind) if may_delete else ():
        if _is_twin(comment, other, bot):
            comment = replace(comment, role="twin")
        elif _is_twin(other, comment, bot):
            store.comments.change(other.id, role="twin")
    store.comments.put(comment)
    if (issue := store.issues.get(comment.thread)) and comment.created_at > issue.updated_at:
        store.issues.change(issue.number, comment_count=issue.comment_count + 1)
    _absorb_marker(store, comment.thread, comment.author, marker)


def _is_twin(comment: Comment, of: Comment, bot: BotUser) -> bool:
    """Whether `comment` repeats `of`, and is the one to delete.

    Between workflows it is always the later one, so that two runs never delete each other's, and a marker that another
    workflow has echoed never removes the bot's own comment.
    """
    marker, other = marker_in(comment.body), marker_in(of.body)
    if comment.author != of.author or marker is None or other is None or not _repeats(marker, other):
        return False
    return not bot.is_workflow or (comment.id > of.id and (marker.kind != "reply" or comment.body == of.body))


def _repeats(one: Marker, other: Marker) -> bool:
    return one.answers == other.answers and {hit.job for hit in one.hits} <= {hit.job for hit in other.hits}


def _absorb_marker(store: Store, thread: int, author: str, marker: Marker) -> None:
    hits, corrections = (
        [hit.as_hit(thread) for hit in marker.hits],
        [entry.as_correction() for entry in marker.corrections],
    )
    if author == WORKFLOW_LOGIN:
        hits, corrections = list(map(as_mere_record, hits)), list(map(as_mere_hint, corrections))
    if hits:
        store.hits.add(hits)
        store.hits.set_state(thread, [hit.job for hit in hits], "settled")
    for correction in corrections:
        known = store.corrections.get(correction.fingerprint, correction.issue)
        if known is None or known.at < correction.at:
            store.corrections.put(correction)
