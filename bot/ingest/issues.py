"""Takes issues and comments into the store, from webhooks, listings and the answers to the bot's own writes."""

import asyncio
import contextlib
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from bot.github import payloads
from bot.github.api import unless_gone
from bot.ingest import staleness
from bot.messages.markers import Marker, as_own, marker_in, split_at_marker
from bot.model.issues import Comment, Issue
from bot.policy.authors import WORKFLOW_LOGIN, BotUser, as_mere_hint, as_mere_record
from bot.policy.claims import INSIDERS, TRIAGE_ROLES, commenters_who_matter, is_endorsed
from bot.policy.matches import leads_to
from bot.queue.context import RepoContext
from bot.queue.tasks import InspectIssue
from bot.runtime.errors import Refused
from bot.store.repo_store import Store
from bot.store.tables import occurrences


async def take_issue(repo: RepoContext, payload: payloads.Issue) -> None:
    await repo.write(partial(absorb_issues, repo.bot, [payload]))


async def take_comment(repo: RepoContext, payload: payloads.Comment) -> None:
    await repo.write(partial(absorb_comments, repo.bot, [payload]))


def login_of(user: payloads.User | None) -> str:
    return (user or payloads.User()).login


def own_marker(bot: BotUser, author: str, text: str) -> Marker | None:
    """A workflow that repeats a stranger's text usually adds words of its own, and the bot never does."""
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
            if _what_claims(issue) != _what_claims(old):
                staleness.issue_text_changed(store, number)
    store.issues.add(new)
    for issue in new:
        if issue.fingerprint:
            struck = {each for hit in store.hits.on(issue.number) for each in hit.fingerprints}
            staleness.own_issue_found(store, issue, {issue.fingerprint, *struck})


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
            _absorb_own(
                store, replace(comment, role=marker.kind), marker, may_delete=bot.is_sole_writer_as(comment.author)
            )
        elif not (payload.user and payload.user.is_bot):
            _absorb_remark(store, comment, old)


def forget_issue(store: Store, number: int, note: str = "its issue is gone") -> None:
    """It was deleted or transferred."""
    staleness.issue_gone(store, number)
    store.occurrences.detach(occurrences.c.issue == number, note=note)
    store.issues.drop(number)
    store.comments.drop_thread(number)
    store.hits.remove(number)
    store.watches.remove(number)


def forget_comment(id: int, thread: int, store: Store) -> None:
    store.comments.remove(id)
    staleness.issue_text_changed(store, thread)


def note_labelling(seen: payloads.Issue, labels: Iterable[str], by: str, store: Store) -> None:
    """`seen` is the issue as it was when they labelled it."""
    if (issue := store.issues.get(seen.number)) is None:
        return
    comments = store.comments.by_people([issue.number])[issue.number]
    endorsed = is_endorsed(issue, comments, by, (seen.title, seen.body or ""), seen.updated_at.timestamp())
    labelled_by = issue.labelled_by | dict.fromkeys(labels, by)
    store.issues.change(issue.number, labelled_by=labelled_by, endorsed=endorsed, touched=True)
    staleness.issue_text_changed(store, issue.number)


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
        staleness.issue_inspected(store, number)

    await repo.write(save)


async def verify_commenters(repo: RepoContext, number: int) -> None:
    """A member whose membership is private comes as a stranger, so GitHub is asked about those who matter."""
    await restore_text(repo, number)
    issue, comments = await repo.read(lambda store: (store.issues.get(number), store.comments.by_people([number])))
    for login in await asyncio.to_thread(commenters_who_matter, issue, comments[number], repo.handles) if issue else ():
        if await repo.api.role(login) in TRIAGE_ROLES:
            await repo.write(partial(_trust, number, login))


def _trust(number: int, login: str, store: Store) -> None:
    store.comments.trust(number, login)
    staleness.issue_text_changed(store, number)


async def restore_text(repo: RepoContext, number: int) -> None:
    """Fetch the words of an issue that a workflow's state has left out."""
    issue = await repo.read(lambda store: store.issues.get(number))
    if issue is None or not issue.text_dropped:
        return
    if (payload := await unless_gone(repo.api.issue(number))) is None:
        await repo.write(lambda store: forget_issue(store, number))
        return
    comments = await repo.api.comments_on(number, 0) if payload.comments else []

    def save(store: Store) -> None:
        store.issues.change(number, body=payload.body or "", text_dropped=False)
        absorb_issues(repo.bot, [payload], store)
        absorb_comments(repo.bot, comments, store)
        store.issues.change(number, endorsed=issue.endorsed)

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
    body = payload.body or ""
    return replace(
        old or Issue(number=payload.number, title=""),
        title=payload.title,
        body=body,
        author=login_of(payload.user),
        labels=tuple(label.name for label in payload.labels),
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
        endorsed=old is not None and old.endorsed and (old.title, old.body) == (payload.title, body),
    )


def _what_claims(issue: Issue) -> tuple[object, ...]:
    return issue.title, issue.own or issue.body, issue.found, issue.labels, issue.is_open, issue.state_reason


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
    """People's comments on pull requests claim nothing, and are not kept."""
    comment = replace(comment, trusted=comment.trusted or (old is not None and old.trusted))
    if comment != old and (issue := store.issues.get(comment.thread)):
        store.comments.put(comment)
        store.issues.change(
            issue.number,
            touched=True,
            endorsed=issue.endorsed and comment.author != issue.author,
            needs_inspection=issue.needs_inspection or not comment.trusted,
        )
        staleness.issue_text_changed(store, issue.number)


def _absorb_own(store: Store, comment: Comment, marker: Marker, may_delete: bool) -> None:
    """A write can land long after GitHub answered it with an error, and so after the bot has made it again."""
    for earlier in store.comments.by_bot(comment.thread, marker.kind) if may_delete else ():
        if earlier.author == comment.author and (other := marker_in(earlier.body)):
            if _repeats(marker, other):
                comment = replace(comment, role="twin")
            elif _repeats(other, marker):
                store.comments.change(earlier.id, role="twin")
    store.comments.put(comment)
    _absorb_marker(store, comment.thread, comment.author, marker)


def _repeats(one: Marker, other: Marker) -> bool:
    return one.answers == other.answers and {hit.job for hit in one.hits} <= {hit.job for hit in other.hits}


def _absorb_marker(store: Store, thread: int, author: str, marker: Marker) -> None:
    hits, corrections = (
        [each.as_hit(thread) for each in marker.hits],
        [each.as_correction() for each in marker.corrections],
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
