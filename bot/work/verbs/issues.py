"""Verbs that say what an issue claims, and how the bot treats it."""

import time
from dataclasses import replace
from functools import partial

from bot.commands.grammar import Shape
from bot.commands.labels import spelt_as
from bot.commands.watching import LONGEST_TEXT, claims_unrelated, is_generic
from bot.facts import DAY, Issue, Occurrence, Watch, digest
from bot.github.pacing import Urgency
from bot.matching import claimed_tests, merge_profiles
from bot.messages import replies
from bot.policy.case import recorded_kinds
from bot.policy.homes import holds
from bot.policy.profiles import profile_of
from bot.policy.quarantine import Quarantine
from bot.store.repository import Store
from bot.work.mirror import take_issue
from bot.work.new_issues import ensure_labels
from bot.work.verbs.table import Arguments, Mistake, Request, Who, verb
from bot.work.writing import Deed, perform

BACK_TEST_DAYS = 30
BACK_TEST_FAILURES = 5000
MOST_QUARANTINED = 80
LONGEST_NAME = 300


@verb("watch", '"TEXT"', Shape.TEXT, Who.TRIAGE, on="an issue", lasting=True)
async def watch(request: Request, arguments: Arguments) -> None:
    """Have this issue claim failures whose error holds TEXT, and see what it would have matched lately."""
    repo, rule = request.repo, _watch(request, arguments[0])
    if len(rule.text) > LONGEST_TEXT:
        raise Mistake(replies.watch_too_long(LONGEST_TEXT))
    matched = await repo.read(partial(_back_test, rule))
    if is_generic(rule.text) or claims_unrelated(matched):
        raise Mistake(replies.watch_too_common(rule.text, matched))

    def save(store: Store) -> None:
        store.watches.put(rule)
        for pull, occurrence in store.occurrences.on_open_pulls():
            if holds(rule, occurrence.found.error):
                store.pulls.mark(pull)

    await repo.write(save)
    request.replies.append(replies.watching(rule.text, matched, BACK_TEST_DAYS))


@verb("unwatch", '"TEXT"', Shape.TEXT, Who.TRIAGE, on="an issue", lasting=True)
async def unwatch(request: Request, arguments: Arguments) -> None:
    """Stop that."""
    rule = _watch(request, arguments[0])
    watched = [each for each in await request.repo.read(lambda store: store.watches.all()) if each.issue == rule.issue]
    if rule.id not in {each.id for each in watched}:
        raise Mistake(replies.not_watching(rule.text, [each.text for each in watched]))
    await request.repo.write(lambda store: store.watches.remove(rule.issue, rule.id))
    await request.repo.write(lambda store: store.issues.mark(rule.issue))


@verb("mute", "", Shape.NONE, Who.TRIAGE, on="an issue", lasting=True)
async def mute(request: Request, arguments: Arguments) -> None:
    """Count this issue's hits, but do not comment here."""
    await request.repo.write(lambda store: store.issues.change(request.order.thread, muted=True))


@verb("unmute", "", Shape.NONE, Who.TRIAGE, on="an issue", lasting=True)
async def unmute(request: Request, arguments: Arguments) -> None:
    """Comment here again."""
    await request.repo.write(lambda store: store.issues.change(request.order.thread, muted=False))


@verb("quarantine", "", Shape.NONE, Who.TRIAGE, on="an issue", needs_index=True)
async def quarantine(request: Request, arguments: Arguments) -> None:
    """Let `samehere gate` pass the tests that this issue claims now, for as long as it is open."""
    repo, number = request.repo, request.order.thread
    await take_issue(repo, current := await repo.api.issue(number))
    is_labelled = spelt_as(repo.config.labels.quarantine, [label.name for label in current.labels]) is not None
    if request.order.by_label and not is_labelled:
        return
    covered = await repo.read(partial(_covered, number))
    # Even a list of nothing is recorded, since it has to replace an older one.
    request.quarantine = covered if is_labelled else None
    if current.state != "open":
        raise Mistake(replies.quarantine_needs_open_issue())
    if not covered.tests:
        raise Mistake(replies.nothing_to_quarantine())
    if not is_labelled:
        labels = await ensure_labels(repo, [repo.config.labels.quarantine], Urgency.COMMAND)
        deed = Deed("quarantine", number, Urgency.COMMAND, f"{request.order.user} asked for it")
        await perform(repo, deed, partial(repo.api.add_labels, number, labels))
    request.quarantine = covered
    request.replies.append(replies.quarantined(covered.tests, covered.kinds, repo.handle))


@verb("unquarantine", "", Shape.NONE, Who.TRIAGE, on="an issue")
async def unquarantine(request: Request, arguments: Arguments) -> None:
    """Lift the quarantine."""
    repo, number = request.repo, request.order.thread
    labels = [label.name for label in (await repo.api.issue(number)).labels]
    if label := spelt_as(repo.config.labels.quarantine, labels):
        deed = Deed("unquarantine", number, Urgency.COMMAND, f"{request.order.user} asked for it")
        await perform(repo, deed, partial(repo.api.remove_label, number, label))


def _watch(request: Request, text: str) -> Watch:
    text = " ".join(text.split())
    return Watch(issue=request.order.thread, id=digest(text.casefold()), text=text, by=request.order.user)


def _back_test(rule: Watch, store: Store) -> list[Occurrence]:
    recent = store.occurrences.recent(time.time() - BACK_TEST_DAYS * DAY, BACK_TEST_FAILURES)
    return [each for each in recent if holds(rule, each.found.error)]


def _covered(number: int, store: Store) -> Quarantine:
    """What a passer-by added in a comment is left out: the triager may never have read it."""
    issue = store.issues.get(number) or Issue(number=number, title="")
    threads = [issue, *store.issues.handed_to(number)]
    comments = store.comments.by_people([each.number for each in threads])
    profiles = [profile_of(each, [one for one in comments[each.number] if one.trusted]) for each in threads]
    corrected = [correction.test for correction in store.corrections.towards(number) if correction.test]
    tests = tuple(dict.fromkeys([*claimed_tests(merge_profiles(*profiles)), *corrected]))
    kinds = recorded_kinds(replace(issue, profile=profiles[0]), store.hits.on(number))
    return Quarantine(
        tuple(test for test in tests if len(test) <= LONGEST_NAME)[:MOST_QUARANTINED], tuple(sorted(kinds))
    )
