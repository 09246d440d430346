"""Verbs about a pull request's failures: filing them, and correcting their match."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bot.commands.verbs import Arguments, CommandError, Invocation, Who, verb
from bot.ingest import dirty
from bot.ingest.index import catch_up
from bot.messages import replies
from bot.model.issues import Correction, Issue
from bot.model.jobs import is_outside_tests
from bot.policy.cases import Case
from bot.policy.matches import leads_to
from bot.policy.triage import CAP_REACHED, Leave, triage
from bot.reconcile.matches import with_originals
from bot.reconcile.new_issues import plan_issues
from bot.reconcile.pulls import pull_status
from bot.reconcile.statuses import refresh_stale
from bot.runtime.errors import Later
from bot.store.repo_store import Store

# A command can overtake the reading of the log that it is about.
READING_SECONDS = 4.0


@verb("flaky", "[TEST]", Who.AUTHOR, on="a pull request", needs_index=True)
async def flaky(call: Invocation, arguments: Arguments) -> None:
    """On a pull request: report this failure as flaky; without TEST, all of its new failures."""
    repo, cases = call.repo, await _named_failures(call, arguments)
    if not arguments:
        cases = [case for case in cases if not case.occurrence.counted] or cases
    # "exit code 1" called flaky would excuse everyone's build errors.
    tests = [case for case in cases if not is_outside_tests(case.occurrence.found)]
    await repo.write(partial(_flag, tests, call.text.user))
    while await refresh_stale(repo) is not None:
        pass
    wanted = {(case.job.key, case.occurrence.id) for case in cases}
    after = [case for case in await _named_failures(call, arguments) if (case.job.key, case.occurrence.id) in wanted]
    reasons = [await _why_not_filed(call, case) for case in after]
    if reasons and all(reasons):
        raise CommandError(replies.not_filed(reasons[0]))


async def _why_not_filed(call: Invocation, case: Case) -> str:
    """Why a flagged failure will not be filed. Empty if the next reconciling will count it or open its issue."""
    repo = call.repo
    if case.open_issue:
        return ""
    if isinstance(decision := triage(case, repo.row, repo.config, time.time()), Leave):
        return decision.why
    plan = await repo.read(partial(plan_issues, case.job.sha, repo.row, repo.config))
    caps = (cap for other, cap in plan.capped if other.occurrence.fingerprint == case.occurrence.fingerprint)
    return next((CAP_REACHED[cap] for cap in caps), "")


@verb("same as", "#N [TEST]", Who.TRIAGE, lasting=True)
async def same_as(call: Invocation, arguments: Arguments) -> None:
    """On a pull request: its failure belongs in issue N, for good. On an issue: report its failures on N."""
    repo, thread = call.repo, call.text.thread
    target = await _referenced_issue(call, arguments[0])
    if call.text.on_pull:
        cases = await _named_failures(call, arguments[1:])
        if len({case.occurrence.fingerprint for case in cases}) > 1:
            raise CommandError(replies.which_failure(repo.handle, f"same as #{target.number}", _names(cases)))
        await _correct(call, cases, target, same=True)
        return
    issues = await repo.read(lambda store: with_originals(store, [target.number]))
    if thread in issues:
        raise CommandError(replies.would_go_in_a_circle(target.number))
    await repo.write(partial(_hand_over, thread, target.number))


@verb("not", "#N [TEST]", Who.TRIAGE, lasting=True)
async def not_the_same(call: Invocation, arguments: Arguments) -> None:
    """On a pull request: its failure does not belong in issue N, for good. On an issue: undo `same as`."""
    repo, thread = call.repo, call.text.thread
    target = await _referenced_issue(call, arguments[0])
    if call.text.on_pull:
        cases = await _named_failures(call, arguments[1:])
        if wrong := [case for case in cases if _is_matched_to(case, target.number)]:
            await _correct(call, wrong, target, same=False)
            return
    elif (issue := await repo.read(lambda store: store.issues.get(thread))) and leads_to(issue) == target.number:
        # Leading to itself also overrules a "Duplicate of" in its comments.
        await repo.write(partial(_hand_over, thread, thread))
        return
    raise CommandError(replies.not_matched(target.number))


async def _named_failures(call: Invocation, names: Arguments) -> list[Case]:
    repo = call.repo
    status = await repo.read(partial(pull_status, await call.pull(), repo.row.private))
    cases = [judged.case for judged in status.judged]
    if chosen := [case for case in cases if not names or _is_called(case, names[0])]:
        return chosen
    if repo.taken and time.time() - repo.taken.task.created_at < READING_SECONDS:
        raise Later(1, "the failure may not have been read yet")
    raise CommandError(
        replies.no_such_failure(names[0], _names(cases)) if names and cases else replies.nothing_failed()
    )


async def _referenced_issue(call: Invocation, reference: str) -> Issue:
    repo = call.repo
    here = rf"(?:https?://[^/]+/{re.escape(repo.row.name)}/issues/)?(\d{{1,10}})(?:[/?#].*)?"
    if (found := re.fullmatch(here, reference, re.IGNORECASE)) and (number := int(found[1])) != call.text.thread:
        if await repo.read(lambda store: store.issues.get(number)) is None:
            await catch_up(repo)
        if issue := await repo.read(lambda store: store.issues.get(number)):
            return issue
    raise CommandError(replies.no_such_issue(f"#{reference}" if reference.isdecimal() else reference))


async def _correct(call: Invocation, cases: Sequence[Case], target: Issue, same: bool) -> None:
    text = call.text
    corrections = {
        case.occurrence.fingerprint: Correction(
            fingerprint=case.occurrence.fingerprint,
            issue=target.number,
            same=same,
            by=text.user,
            at=time.time(),
            pull=text.thread,
            test=str(case.occurrence.failure.id)[:300] if case.occurrence.failure else "",
        )
        for case in cases
    }

    def save(store: Store) -> None:
        for correction in corrections.values():
            store.corrections.put(correction)
        for case in cases:
            job, occurrence, was_matched = case.job, case.occurrence, _is_matched_to(case, target.number)
            corrected = occurrence.corrected or was_matched != same or case.has_different_error
            store.occurrences.change(job.key, occurrence.id, counted=False, corrected=corrected, note="")
            store.jobs.change(job.key, silent=False)
            if case.issue and was_matched != same:
                # A link that has been posted stays on the wrong issue, but vouches for nothing there.
                if (hit := store.hits.get(case.issue.number, job.key)) and hit.state == "due":
                    store.hits.remove(hit.issue, hit.job)
                store.hits.change(case.issue.number, job.key, fingerprints=(), teaches=False)
            dirty.result_changed(store, replace(job, silent=False))

    await call.repo.write(save)
    # The marker of the pull request's comment keeps a correction. Where there is no such comment, a reply has to.
    if not call.repo.config.pulls.comment:
        call.corrections += corrections.values()
        call.replies.append(replies.corrected(_names(cases), target.number, same))


def _flag(cases: Sequence[Case], user: str, store: Store) -> None:
    for case in cases:
        job, occurrence = case.job, case.occurrence
        if occurrence.flagged_by in (None, job.author):
            store.occurrences.change(job.key, occurrence.id, flagged_by=user)
        store.jobs.change(job.key, silent=False)
        if (hit := store.hits.get(occurrence.issue, job.key)) and user not in hit.witnesses:
            store.hits.change(hit.issue, hit.job, witnesses=(*hit.witnesses, user))
        dirty.result_changed(store, replace(job, silent=False))


def _hand_over(number: int, target: int, store: Store) -> None:
    store.issues.change(number, same_as=target)
    store.issues.mark(number)


def _is_called(case: Case, name: str) -> bool:
    if (failure := case.occurrence.failure) is None:
        return bool(case.occurrence.cause and name in case.occurrence.cause.victims)
    tail = re.compile(rf"(?:^|\W){re.escape(name)}$", re.IGNORECASE)
    ends_with_it = any(tail.search(spelling) for spelling in (failure.test, failure.family, str(failure.id)))
    return ends_with_it or failure.name.casefold() == name.casefold()


def _is_matched_to(case: Case, number: int) -> bool:
    return case.matched is not None and number in (case.matched.issue.number, case.matched.match.issue)


def _names(cases: Sequence[Case]) -> list[str]:
    return replies.names_of([case.occurrence for case in cases])
