"""Taking GitHub's issues, comments and pull requests into the store, from webhooks, listings and replies alike."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from bot.facts import Comment, Issue, Pull
from bot.github import payloads
from bot.messages.markers import Marker, as_own, marker_in
from bot.policy.evidence import SHARED_WITHIN
from bot.policy.profiles import INSIDERS
from bot.policy.verdicts import fixed_issues
from bot.store.repository import Store
from bot.work.repository import Identity, Repository


async def take_issue(repo: Repository, payload: payloads.Issue) -> None:
    await repo.write(partial(absorb_issues, repo.identity, [payload]))


async def take_comment(repo: Repository, payload: payloads.Comment) -> None:
    await repo.write(partial(absorb_comments, repo.identity, [payload]))


async def take_pull(repo: Repository, payload: payloads.Pull) -> Pull:
    return await repo.write(lambda store: _absorb_pull(store, payload, repo.facts.name))


def login_of(user: payloads.User | None) -> str:
    return (user or payloads.User()).login


def absorb_issues(identity: Identity, listed: Iterable[payloads.Issue], store: Store) -> None:
    latest = {payload.number: payload for payload in listed if payload.pull_request is None}
    known, new = store.issues.numbered(latest), []
    for number, payload in latest.items():
        old = known.get(number)
        if old and payload.updated_at.timestamp() < old.updated_at:
            continue
        issue = _issue(payload, old)
        if identity.is_self(payload.user) and (marker := marker_in(issue.body)) and marker.kind == "issue":
            issue = as_own(issue, marker)
            _absorb_marker(store, number, marker)
        elif identity.is_self(payload.user) and not identity.guest:
            # A person has removed the marker. If what it said is lost too, the title is all that claims.
            issue = replace(issue, own=True, touched=True, retitled=issue.retitled or issue.subject is None)
        if old is None:
            new.append(issue)
            if issue.subject:
                judge_again(store, issue)
        elif issue != old:
            claims_changed = _what_claims(issue) != _what_claims(old)
            store.issues.put(replace(issue, stale=old.stale + 1 if claims_changed else old.stale))
    store.issues.add(new)


def absorb_comments(identity: Identity, listed: Iterable[payloads.Comment], store: Store) -> None:
    for payload in listed:
        comment = _comment(payload)
        old = store.comments.get(comment.id)
        if old and comment.updated_at < old.updated_at:
            continue
        if identity.is_self(payload.user) and (marker := marker_in(comment.body)):
            store.comments.put(replace(comment, role=marker.kind))
            _absorb_marker(store, comment.thread, marker)
        elif old and old.role:
            store.comments.put(replace(comment, role=old.role))
        elif comment != old and not (payload.user and payload.user.is_bot):
            _absorb_remark(store, comment)


def _absorb_pull(store: Store, payload: payloads.Pull, repository: str) -> Pull:
    old = store.pulls.get(payload.number)
    if old and payload.updated_at.timestamp() < old.updated_at:
        return old
    pull = replace(
        old or Pull(number=payload.number, author=login_of(payload.user), head_sha=""),
        head_sha=payload.head.sha,
        head_label=payload.head.label or "",
        base=payload.base.ref,
        fork=payload.head.repo is None or payload.head.repo.id != store.repo_id,
        is_open=payload.state == "open",
        fixes=fixed_issues(f"{payload.title}\n{payload.body or ''}", repository),
    )
    pull = replace(pull, updated_at=payload.updated_at.timestamp(), stale=pull.stale if pull == old else pull.stale + 1)
    store.pulls.put(pull)
    return pull


def forget_issue(store: Store, number: int) -> None:
    """It was deleted or transferred. Hits that never reached it look for another home."""
    store.jobs.mark_keys([hit.job for hit in store.hits.on(number) if hit.state == "due"])
    store.pulls.mark_pointing_to([number])
    store.occurrences.detach(number)
    store.issues.drop(number)
    store.comments.drop_thread(number)
    store.hits.remove(number)
    store.watches.remove(number)


def forget_comment(id: int, thread: int, store: Store) -> None:
    store.comments.remove(id)
    store.issues.mark(thread)


def judge_again(store: Store, issue: Issue) -> None:
    """Failures that waited for evidence belong on the issue that has now been opened for them."""
    waiting = store.occurrences.uncounted(issue.subject or "", issue.created_at - SHARED_WITHIN)
    store.jobs.mark_keys({occurrence.job for occurrence in waiting})


def note_labelling(seen: payloads.Issue, labels: Iterable[str], by: str, store: Store) -> None:
    """`seen` is the issue as it was when they labelled it. They vouch for nothing that its author wrote later."""
    if (issue := store.issues.get(seen.number)) is None:
        return
    remarks = store.comments.by_people([issue.number])[issue.number]
    seen_at = seen.updated_at.timestamp()
    edited_since = (issue.title, issue.body) != (seen.title, seen.body or "")
    commented_since = any(remark.author == issue.author and remark.updated_at > seen_at for remark in remarks)
    endorsed = issue.endorsed or (by != issue.author and not edited_since and not commented_since)
    labelled_by = issue.labelled_by | dict.fromkeys(labels, by)
    store.issues.change(issue.number, labelled_by=labelled_by, endorsed=endorsed, touched=True, stale=issue.stale + 1)


def _issue(payload: payloads.Issue, old: Issue | None) -> Issue:
    created_at, updated_at = payload.created_at.timestamp(), payload.updated_at.timestamp()
    is_open = payload.state == "open"
    if not is_open:
        state_since = payload.closed_at.timestamp() if payload.closed_at else updated_at
    elif old and old.is_open:
        state_since = old.state_since
    else:
        state_since = updated_at if payload.state_reason == "reopened" else created_at
    body = payload.body or ""
    return replace(
        old or Issue(number=payload.number, title=""),
        title=payload.title,
        body=body,
        author=login_of(payload.user),
        labels=tuple(label.name for label in payload.labels),
        is_open=is_open,
        state_reason=payload.state_reason,
        locked=payload.locked,
        created_at=created_at,
        updated_at=updated_at,
        state_since=state_since,
        acknowledged=payload.reactions.thumbs_up > 0,
        duplicate_of=old.duplicate_of if old and old.state_since == state_since else None,
        endorsed=old is not None and old.endorsed and (old.title, old.body) == (payload.title, body),
    )


def _what_claims(issue: Issue) -> tuple[object, ...]:
    return issue.title, issue.own or issue.body, issue.labels, issue.is_open, issue.state_reason


def _comment(payload: payloads.Comment) -> Comment:
    return Comment(
        id=payload.id,
        thread=payload.thread,
        author=login_of(payload.user),
        body=payload.body or "",
        trusted=payload.author_association in INSIDERS,
        acknowledged=payload.reactions.thumbs_up > 0,
        created_at=payload.created_at.timestamp(),
        updated_at=payload.updated_at.timestamp(),
    )


def _absorb_remark(store: Store, comment: Comment) -> None:
    """People's comments on pull requests claim nothing, and are not kept."""
    if issue := store.issues.get(comment.thread):
        store.comments.put(comment)
        endorsed = issue.endorsed and comment.author != issue.author
        store.issues.change(issue.number, touched=True, endorsed=endorsed, stale=issue.stale + 1)


def _absorb_marker(store: Store, thread: int, marker: Marker) -> None:
    if marker.hits:
        store.hits.add(replace(hit, issue=thread) for hit in marker.hits)
        store.hits.set_state(thread, [hit.job for hit in marker.hits], "settled")
    for correction in marker.corrections:
        known = store.corrections.get(correction.subject, correction.issue)
        if known is None or known.at < correction.at:
            store.corrections.put(correction)
