"""Verbs that say what an issue claims, and how the bot treats it."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bot.commands.verbs import Arguments, CommandError, Invocation, Who, verb
from bot.github.pacing import Urgency
from bot.ingest import dirty
from bot.ingest.issues import take_issue, verify_commenters
from bot.matching import claimed_tests, merge_profiles
from bot.messages import replies
from bot.model.fingerprints import digest
from bot.model.issues import Issue, Watch
from bot.model.jobs import Occurrence
from bot.model.times import DAY, date_of
from bot.policy.claims import profile_of, recorded_kinds
from bot.policy.labels import spelt_as
from bot.policy.matches import holds
from bot.policy.quarantine import LONGEST_NAME, MOST_QUARANTINED, Quarantine, last_day, narrowed
from bot.policy.watches import LONGEST_TEXT, claims_unrelated, is_generic
from bot.reconcile.new_issues import ensure_labels
from bot.reconcile.quarantines import stored_quarantine
from bot.reconcile.writing import GitHubWrite, perform
from bot.store.repo_store import Store

BACK_TEST_DAYS = 30
BACK_TEST_FAILURES = 5000


@verb("watch", '"TEXT"', Who.TRIAGE, on="an issue", lasting=True)
async def watch(call: Invocation, arguments: Arguments) -> None:
    """Report on this issue each failure whose error contains TEXT, and list recent failures that do."""
    repo, rule = call.repo, _watch(call, arguments[0])
    if len(rule.text) > LONGEST_TEXT:
        raise CommandError(replies.watch_too_long(LONGEST_TEXT))
    matched = await repo.read(partial(_back_test, rule))
    if is_generic(rule.text) or claims_unrelated(matched):
        raise CommandError(replies.watch_too_common(rule.text, matched))

    def save(store: Store) -> None:
        store.watches.put(rule)
        dirty.other_fact_changed(store, issues=[rule.issue])

    await repo.write(save)
    call.replies.append(replies.watching(rule.text, matched, BACK_TEST_DAYS))


@verb("unwatch", '"TEXT"', Who.TRIAGE, on="an issue", lasting=True)
async def unwatch(call: Invocation, arguments: Arguments) -> None:
    """Stop watching for TEXT."""
    rule = _watch(call, arguments[0])
    watched = [
        stored for stored in await call.repo.read(lambda store: store.watches.all()) if stored.issue == rule.issue
    ]
    if rule.id not in {stored.id for stored in watched}:
        raise CommandError(replies.not_watching(rule.text, [stored.text for stored in watched]))

    def save(store: Store) -> None:
        store.watches.remove(rule.issue, rule.id)
        dirty.other_fact_changed(store, issues=[rule.issue])

    await call.repo.write(save)


@verb("mute", "", Who.TRIAGE, on="an issue", lasting=True)
async def mute(call: Invocation, arguments: Arguments) -> None:
    """Keep counting this issue's failures, but stop commenting on it."""
    await call.repo.write(lambda store: store.issues.change(call.text.thread, muted=True))


@verb("unmute", "", Who.TRIAGE, on="an issue", lasting=True)
async def unmute(call: Invocation, arguments: Arguments) -> None:
    """Comment on this issue again."""
    await call.repo.write(lambda store: store.issues.change(call.text.thread, muted=False))


@verb("quarantine", "[for N days, or until YYYY-MM-DD]", Who.TRIAGE, on="an issue", needs_index=True)
async def quarantine(call: Invocation, arguments: Arguments) -> None:
    """Let this issue's tests fail without failing `samehere test` or `gate`, while the issue is open."""
    repo, number = call.repo, call.text.thread
    today = date_of(call.text.at)
    until = last_day(arguments[0], today) if arguments else None
    if arguments and until is None:
        raise CommandError(replies.quarantine_needs_coming_end(repo.handle))
    await take_issue(repo, current := await repo.api.issue(number))
    is_labelled = spelt_as(repo.config.labels.quarantine, [label.name for label in current.labels]) is not None
    if call.text.by_label and not is_labelled:
        return
    for thread in [number, *(other.number for other in await repo.read(lambda store: store.issues.handed_to(number)))]:
        await verify_commenters(repo, thread)
    renewed = None if call.text.by_label else await repo.read(partial(stored_quarantine, number, repo.config))
    since = renewed.quarantine.since if renewed else today
    covered = replace(await repo.read(partial(_quarantine_for, number, repo.handles)), until=until, since=since)
    # Even a list of nothing is recorded, since it has to replace an older one.
    call.quarantine = covered if is_labelled else None
    if current.state != "open":
        raise CommandError(replies.quarantine_needs_open_issue())
    if not covered.tests:
        raise CommandError(replies.nothing_to_quarantine())
    if not is_labelled:
        labels = await ensure_labels(repo, [repo.config.labels.quarantine], Urgency.COMMAND)
        write = GitHubWrite("quarantine", number, Urgency.COMMAND, f"{call.text.user} asked for it")
        await perform(repo, write, partial(repo.api.add_labels, number, labels))
    call.quarantine = covered
    call.replies.append(replies.quarantined(covered, repo.handle))


@verb("unquarantine", "", Who.TRIAGE, on="an issue")
async def unquarantine(call: Invocation, arguments: Arguments) -> None:
    """Lift the quarantine."""
    repo, number = call.repo, call.text.thread
    labels = [label.name for label in (await repo.api.issue(number)).labels]
    if label := spelt_as(repo.config.labels.quarantine, labels):
        write = GitHubWrite("unquarantine", number, Urgency.COMMAND, f"{call.text.user} asked for it")
        await perform(repo, write, partial(repo.api.remove_label, number, label))


def _watch(call: Invocation, text: str) -> Watch:
    text = " ".join(text.split())
    return Watch(issue=call.text.thread, id=digest(text.casefold()), text=text, by=call.text.user)


def _back_test(rule: Watch, store: Store) -> list[Occurrence]:
    recent = store.occurrences.recent(time.time() - BACK_TEST_DAYS * DAY, BACK_TEST_FAILURES)
    return [occurrence for occurrence in recent if holds(rule, occurrence.found.error)]


def _quarantine_for(number: int, handles: Sequence[str], store: Store) -> Quarantine:
    """The tests and kinds of error that a quarantine of this issue covers.

    What a passer-by added in a comment is left out: the triager may never have read it.
    """
    issue = store.issues.get(number) or Issue(number=number, title="")
    threads = [issue, *store.issues.handed_to(number)]
    comments = store.comments.by_people([thread.number for thread in threads])
    profiles = [
        profile_of(thread, [comment for comment in comments[thread.number] if comment.trusted], handles)
        for thread in threads
    ]
    corrected = [correction.test for correction in store.corrections.towards(number) if correction.test]
    tests = dict.fromkeys([*claimed_tests(merge_profiles(*profiles)), *corrected])
    kinds = recorded_kinds(replace(issue, profile=profiles[0]), store.hits.on(number))
    listed = tuple(test for test in tests if len(test) <= LONGEST_NAME)[:MOST_QUARANTINED]
    return narrowed(
        Quarantine(listed, tuple(sorted({kind.name for kind in kinds}))), store.statuses.on_issues([number])
    )
