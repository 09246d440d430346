"""Opens the issues that one commit's failures call for, with labels that exist and the hits that waited."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bot.config import Config
from bot.github import payloads
from bot.github.pacing import Urgency
from bot.ingest import staleness
from bot.ingest.index import catch_up, look_if_unclear, refresh_profiles
from bot.ingest.issues import absorb_issues
from bot.matching import Match, near_misses
from bot.messages.issues import HITS_PER_WRITE, Record, dashboard_url, new_issue
from bot.messages.markers import as_own, marker_in
from bot.model.issues import Hit, Issue, is_dry_run_issue
from bot.model.repos import Repo
from bot.model.times import DAY
from bot.policy.authors import BotUser
from bot.policy.cases import Case
from bot.policy.hits import hit_of, may_quote
from bot.policy.labels import spelt_as
from bot.policy.state import SHARED_WITHIN
from bot.policy.triage import NewIssue, Open, Opened, new_issues, triage
from bot.queue.context import RepoContext
from bot.queue.tasks import OpenIssues
from bot.reconcile.cases import Cases, candidates_for, note_left
from bot.reconcile.flakes import owners_of
from bot.reconcile.writing import GitHubWrite, check_budget, perform
from bot.runtime.errors import Refused
from bot.store.repo_store import Store

LABEL_COLOUR = "fbca04"
MOST_ASSIGNEES = 10
EARLIER_HITS_LISTED = 10


async def open_issues(repo: RepoContext, work: OpenIssues) -> None:
    plan = partial(plan_issues, work.sha, repo.row, repo.config)
    await look_if_unclear(repo)
    issues = await _planned(repo, work, await repo.read(plan))
    if issues:
        await check_budget(repo, Urgency.ISSUE)
        # A person may have written the issue a moment ago. A listing that fails raises, and so opens nothing.
        await catch_up(repo)
        issues = await _planned(repo, work, await repo.read(plan))
    refusals = []
    for issue in issues:
        try:
            await _open(repo, issue)
        except Refused as refusal:
            await repo.write(partial(_note_refusal, issue))
            refusals.append(refusal)
    if refusals:
        raise refusals[0]


Plan = tuple[list[NewIssue], list[tuple[Case, str]], bool]
"""The issues, the failures that a cap leaves, and whether others have to be judged again."""


def plan_issues(sha: str, repo: Repo, config: Config, store: Store) -> Plan:
    now, jobs = time.time(), store.jobs.on_commit(sha)
    cases = [case for case in Cases(store).of(jobs) if not case.occurrence.counted]
    if store.unread_results.any_on(sha, now):
        return [], [], True
    decisions = [(case, triage(case, repo, config, now)) for case in cases]
    due = [case for case, each in decisions if isinstance(each, Open) and each.at <= now]
    if any(case.flake and case.flake.stale for case in due):
        return [], [], True
    by_run = {
        run: store.issues.count_opened(by_jobs=[job.key for job in jobs if job.run_key == run])
        for run in {case.job.run_key for case in due}
    }
    opened = Opened(by_run, store.issues.count_opened(since=now - DAY), store.issues.count_untouched())
    # One that waited for an issue and no longer does has found one meanwhile. One that still waits needs its timer.
    waited = [each for case, each in decisions if case.occurrence.note == Open.NOTE]
    return *new_issues(due, opened, config), any(not isinstance(each, Open) or each.at > now for each in waited)


async def _planned(repo: RepoContext, work: OpenIssues, plan: Plan) -> list[NewIssue]:
    issues, left, judge_again = plan

    def save(store: Store) -> None:
        for case, why in left:
            note_left(store, case.occurrence, case.issue, why)
        if judge_again and not issues:
            staleness.judging_put_off(store, work.sha)

    if left or judge_again:
        await repo.write(save)
    return issues


def _note_refusal(issue: NewIssue, store: Store) -> None:
    for case in issue.cases:
        store.flakes.change(case.occurrence.fingerprint, refused_sha=case.job.sha, refused_at=time.time())
        note_left(store, case.occurrence, case.issue, "GitHub refused to open its issue")


async def _open(repo: RepoContext, issue: NewIssue) -> None:
    """The new issue's marker holds its hits. Its failures are then judged again, and find it like any other."""
    case, config = issue.cases[0], repo.config
    await check_budget(repo, Urgency.ISSUE)
    hits, related = await repo.read(lambda store: (_hits(issue, config, store), _related(case, store)))
    labels = await ensure_labels(repo, issue.labels, Urgency.ISSUE)
    flakes = list({each.flake.fingerprint: each.flake for each in issue.cases if each.flake}.values())
    owners = await owners_of(repo, case.occurrence.failure) if case.occurrence.failure else ()
    flakes[:1] = [replace(flake, owners=owners) for flake in flakes[:1]]
    record = Record(hits, flakes, repo.url, None, dashboard_url(repo.services.settings.public_url, repo.row.name))
    title, body = new_issue(issue, record, may_quote(case, config), related)
    create = partial(repo.api.create_issue, title, body, labels, await _assignees(repo, owners))
    try:
        write = GitHubWrite("open", None, Urgency.ISSUE, title, body, creates=True)
        created = await perform(repo, write, create, partial(_absorb, issue, hits))
    except Refused as refusal:
        if refusal.status != 410:
            raise
        await repo.change(lambda store: staleness.judging_put_off(store, case.job.sha), has_issues=False)
        return
    if created is None:
        draft = Issue(number=0, title=title, body=body, labels=tuple(labels), author=repo.bot.login)
        await repo.change(partial(_keep_for_dry_run, issue, draft, hits), had_dry_run=True)
    elif dropped := [label for label in labels if label not in {each.name for each in created.labels}]:
        write = GitHubWrite("label", created.number, Urgency.ISSUE, "GitHub dropped the new issue's labels")
        await perform(repo, write, partial(repo.api.add_labels, created.number, dropped))
    await refresh_profiles(repo)


def _absorb(issue: NewIssue, hits: Sequence[Hit], bot: BotUser, created: list[payloads.Issue], store: Store) -> None:
    for hit in hits:
        store.hits.put(replace(hit, issue=created[0].number, excerpt="", state="settled"))
    absorb_issues(bot, created, store)
    _note_opened(issue, created[0].number, store)


def _keep_for_dry_run(issue: NewIssue, draft: Issue, hits: Sequence[Hit], store: Store) -> None:
    """Later failures have to find the issue that would have been opened."""
    number, now = min((each.number for each in store.issues.of_dry_run()), default=0) - 1, time.time()
    marker = marker_in(draft.body)
    assert marker is not None
    store.issues.add([as_own(replace(draft, number=number, created_at=now, updated_at=now, state_since=now), marker)])
    store.hits.add(replace(hit, issue=number, state="dry run") for hit in hits)
    _note_opened(issue, number, store)


def _note_opened(issue: NewIssue, number: int, store: Store) -> None:
    if stored := store.issues.get(number):
        staleness.own_issue_found(store, stored, {case.occurrence.fingerprint for case in issue.cases})


async def ensure_labels(repo: RepoContext, names: Sequence[str], urgency: Urgency) -> list[str]:
    """The labels in the repository's own spelling, with the missing ones created."""
    existing = await repo.api.labels() if names else []
    for name in names:
        if spelt_as(name, existing) is None and not repo.config.dry_run:
            try:
                write = GitHubWrite("create label", None, urgency, name)
                await perform(repo, write, partial(repo.api.create_label, name, LABEL_COLOUR))
            except Refused as refusal:
                if "already_exists" not in refusal.message:
                    raise
    return [spelt_as(name, existing) or name for name in names]


async def _assignees(repo: RepoContext, owners: Sequence[str]) -> list[str]:
    """One who cannot be assigned would fail the whole issue."""
    people = (
        [owner.removeprefix("@") for owner in owners if "/" not in owner] if repo.config.issues.assign_owners else []
    )
    return [login for login in people[:MOST_ASSIGNEES] if await repo.api.is_assignable(login)]


def _hits(issue: NewIssue, config: Config, store: Store) -> list[Hit]:
    """Those of this commit, and of the same failure in earlier jobs that had to wait for evidence."""
    first = issue.cases[0].occurrence
    waiting = [
        each.job
        for each in store.occurrences.latest_of(first.fingerprint, 100)
        if each.kind == first.kind and not each.counted and each.at >= first.at - SHARED_WITHIN
    ]
    others = [job for job in store.jobs.keyed(waiting).values() if job.sha != issue.cases[0].job.sha and not job.silent]
    others = sorted(others, key=lambda job: job.finished_at)[-EARLIER_HITS_LISTED:]
    by_job: dict[str, list[Case]] = {}
    for case in (
        *issue.cases,
        *(each for each in Cases(store).of(others) if each.occurrence.fingerprint == first.fingerprint),
    ):
        by_job.setdefault(case.job.key, []).append(replace(case, matched=None, hits=()))
    hits = [hit_of(cases, 0, config) for cases in by_job.values()][:HITS_PER_WRITE]
    return [replace(hits[0], teaches=issue.topic != "broken"), *hits[1:]]


def _related(case: Case, store: Store) -> list[Match]:
    found = case.occurrence.found
    # The reason for a near miss can tell what the error was.
    misses = near_misses(found, candidates_for(store, found), case.job.name)
    predecessor = case.issue.number if case.issue else None
    return [
        each
        for each in misses
        if not is_dry_run_issue(each.issue)
        and each.issue != predecessor
        and (case.job.quotable or each.basis != "error")
    ]
