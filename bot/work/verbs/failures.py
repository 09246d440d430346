"""Verbs about a pull request's failures: filing them, and correcting their match."""

import re
import time
from collections.abc import Sequence
from functools import partial

from bot.commands.grammar import Shape
from bot.errors import Later
from bot.facts import Correction, Issue
from bot.messages import replies
from bot.policy.case import Case
from bot.policy.homes import leads_to
from bot.store.repository import Store
from bot.work.cases import with_originals
from bot.work.index import catch_up
from bot.work.judging import Judge
from bot.work.pulls import status_of
from bot.work.verbs.table import Arguments, Mistake, Request, Who, verb

# A command can overtake the reading of the log that it is about.
READING_SECONDS = 4.0


@verb("flaky", "[TEST]", Shape.OPTIONAL_NAME, Who.AUTHOR, on="a pull request", needs_index=True)
async def flaky(request: Request, arguments: Arguments) -> None:
    """File or count this failure of the pull request; without TEST, all of its new ones."""
    repo, cases = request.repo, await _failures(request, arguments)
    if not arguments:
        cases = [case for case in cases if not case.occurrence.counted] or cases
    await repo.write(partial(_flag, cases, request.order.user))
    judge = Judge(repo)
    for job in (await repo.read(lambda store: store.jobs.keyed({case.job.key for case in cases}))).values():
        await judge.judge(job)
    after = {(case.job.key, case.occurrence.id): case for case in await _failures(request, arguments)}
    results = [after[key] for case in cases if (key := (case.job.key, case.occurrence.id)) in after]
    if results and not any(case.open_home for case in results):
        raise Mistake(replies.not_filed(results[0].occurrence.note))


@verb("same as", "#N [TEST]", Shape.ISSUE, Who.TRIAGE, lasting=True)
async def same_as(request: Request, arguments: Arguments) -> None:
    """On a pull request: its failure belongs in issue N, for good. On an issue: hand its claims to N."""
    repo, thread = request.repo, request.order.thread
    target = await _issue(request, arguments[0])
    if request.order.on_pull:
        cases = await _failures(request, arguments[1:])
        if len({case.occurrence.subject for case in cases}) > 1:
            raise Mistake(replies.which_failure(repo.handle, f"same as #{target.number}", _names(cases)))
        await _correct(request, cases, target, same=True)
        return
    issues = await repo.read(lambda store: with_originals(store, [target.number]))
    if thread in issues:
        raise Mistake(replies.would_go_in_a_circle(target.number))
    await repo.write(partial(_hand_over, thread, target.number))


@verb("not", "#N [TEST]", Shape.ISSUE, Who.TRIAGE, lasting=True)
async def not_the_same(request: Request, arguments: Arguments) -> None:
    """On a pull request: its failure does not belong in issue N, for good. On an issue: take its claims back."""
    repo, thread = request.repo, request.order.thread
    target = await _issue(request, arguments[0])
    if request.order.on_pull:
        cases = await _failures(request, arguments[1:])
        if wrong := [case for case in cases if _is_matched_to(case, target.number)]:
            await _correct(request, wrong, target, same=False)
            return
    elif (issue := await repo.read(lambda store: store.issues.get(thread))) and leads_to(issue) == target.number:
        # Leading to itself also overrules a "Duplicate of" in its comments.
        await repo.write(partial(_hand_over, thread, thread))
        return
    raise Mistake(replies.not_matched(target.number))


async def _failures(request: Request, names: Arguments) -> list[Case]:
    repo = request.repo
    status = await repo.read(partial(status_of, await request.pull(), repo.config))
    cases = [judged.case for judged in status.judged]
    if chosen := [case for case in cases if not names or _is_called(case, names[0])]:
        return chosen
    if repo.claim and time.time() - repo.claim.task.created_at < READING_SECONDS:
        raise Later(1, "the failure may not have been read yet")
    raise Mistake(replies.no_such_failure(names[0], _names(cases)) if names and cases else replies.nothing_failed())


async def _issue(request: Request, reference: str) -> Issue:
    repo = request.repo
    here = rf"(?:https?://[^/]+/{re.escape(repo.facts.name)}/issues/)?(\d{{1,10}})(?:[/?#].*)?"
    if (found := re.fullmatch(here, reference, re.IGNORECASE)) and (number := int(found[1])) != request.order.thread:
        if await repo.read(lambda store: store.issues.get(number)) is None:
            await catch_up(repo)
        if issue := await repo.read(lambda store: store.issues.get(number)):
            return issue
    raise Mistake(replies.no_such_issue(f"#{reference}" if reference.isdecimal() else reference))


async def _correct(request: Request, cases: Sequence[Case], target: Issue, same: bool) -> None:
    order = request.order
    corrections = {
        case.occurrence.subject: Correction(
            subject=case.occurrence.subject,
            issue=target.number,
            same=same,
            by=order.user,
            at=time.time(),
            pull=order.thread,
            test=case.occurrence.failure.family[:300] if case.occurrence.failure else "",
        )
        for case in cases
    }

    def save(store: Store) -> None:
        for correction in corrections.values():
            store.corrections.put(correction)
        for case in cases:
            was_wrong = _is_matched_to(case, target.number) != same or case.has_different_error
            corrected = case.occurrence.corrected or was_wrong
            store.occurrences.change(case.job.key, case.occurrence.id, counted=False, corrected=corrected)
            store.jobs.mark(case.job.key)
            if case.home and _is_matched_to(case, target.number) != same:
                # The link stays on the wrong issue, but vouches for nothing there.
                store.hits.change(case.home.issue.number, case.job.key, subjects=(), teaches=False)
        store.pulls.mark(order.thread)

    await request.repo.write(save)
    # The marker of the pull request's comment keeps a correction. Where there is no such comment, a reply has to.
    if not request.repo.config.pulls.comment:
        request.corrections += corrections.values()
        request.replies.append(replies.corrected(_names(cases), target.number, same))


def _flag(cases: Sequence[Case], user: str, store: Store) -> None:
    for case in cases:
        job, occurrence = case.job, case.occurrence
        if occurrence.flagged_by in (None, job.author):
            store.occurrences.change(job.key, occurrence.id, flagged_by=user)
        if (hit := store.hits.get(occurrence.issue, job.key)) and user not in hit.witnesses:
            store.hits.change(hit.issue, hit.job, witnesses=(*hit.witnesses, user))
        store.jobs.mark(job.key)
        store.pulls.mark(job.pull)


def _hand_over(number: int, target: int, store: Store) -> None:
    store.issues.change(number, same_as=target)
    store.issues.mark(number)


def _is_called(case: Case, name: str) -> bool:
    if (failure := case.occurrence.failure) is None:
        return bool(case.occurrence.cause and name in case.occurrence.cause.victims)
    tail = re.compile(rf"(?:^|\W){re.escape(name)}$", re.IGNORECASE)
    ends_with_it = any(tail.search(spelling) for spelling in (failure.test, failure.family))
    return ends_with_it or failure.name.casefold() == name.casefold()


def _is_matched_to(case: Case, number: int) -> bool:
    return case.home is not None and number in (case.home.issue.number, case.home.match.issue)


def _names(cases: Sequence[Case]) -> list[str]:
    return replies.names_of([case.occurrence for case in cases])
