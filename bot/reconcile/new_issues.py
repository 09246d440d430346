"""Opens the issues that one commit's failures call for, with labels that exist and the hits that waited."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from bot.config import Config
from bot.github import payloads
from bot.github.pacing import Urgency
from bot.history.signs import SHARED_WITHIN
from bot.ingest.index import catch_up, look_if_unclear, refresh_profiles
from bot.ingest.issues import absorb_issues, note_own_issue
from bot.matching import Match, near_misses
from bot.messages.issues import HITS_PER_WRITE, Record, cap_reached, dashboard_url, new_issue
from bot.messages.markers import as_own, marker_in
from bot.model.issues import Hit, Issue, is_dry_run_issue
from bot.model.jobs import Occurrence
from bot.model.repos import Repo
from bot.model.times import DAY
from bot.policy.authors import BotUser
from bot.policy.cases import Case
from bot.policy.hits import hit_of, may_quote
from bot.policy.labels import spelt_as
from bot.policy.matches import was_closed_by_the_bot
from bot.policy.new_issues import NewIssue, Opened, new_issues
from bot.policy.triage import CAP_REACHED, REFUSED, Open, is_noise, triage
from bot.queue.context import RepoContext
from bot.queue.tasks import OpenIssues
from bot.reconcile.cases import Cases, is_uncounted, note_left
from bot.reconcile.matches import candidates_for
from bot.reconcile.owners import owners_of
from bot.reconcile.writing import GitHubWrite, check_budget, perform, say_once
from bot.runtime.errors import Refused
from bot.store.repo_store import Store
from bot.store.tables import jobs

LABEL_COLOUR = "fbca04"
MOST_ASSIGNEES = 10
EARLIER_HITS_LISTED = 10
CAP_SAID_EVERY = 7 * DAY


@dataclass(frozen=True, slots=True)
class Plan:
    issues: Sequence[NewIssue] = ()
    capped: Sequence[tuple[Case, str]] = ()
    """The failures that are left without an issue, each with the name of its cap."""
    judge_again: bool = False


async def open_issues(repo: RepoContext, work: OpenIssues) -> None:
    await look_if_unclear(repo)
    if (plan := await _plan_and_note(repo, work.sha)).issues:
        await check_budget(repo, Urgency.ISSUE)
        # A person may have written the issue a moment ago. A listing that fails raises, and so opens nothing.
        if await catch_up(repo) or await repo.read(lambda store: store.failed_tests.any_dirty()):
            plan = await _plan_and_note(repo, work.sha)
    refusals = []
    for issue in plan.issues:
        try:
            await _open(repo, issue)
        except Refused as refusal:
            await repo.write(partial(_note_refusal, issue))
            refusals.append(refusal)
    if refusals:
        raise refusals[0]
    # The tests past `new_per_job` are listed in the run's last issue.
    for cap in sorted({cap for _, cap in plan.capped} - {"new_per_job"}):
        await _say_that_cap_is_reached(repo, cap)


def plan_issues(sha: str, repo: Repo, config: Config, store: Store) -> Plan:
    now, on_commit = time.time(), store.jobs.on_commit(sha)
    if store.unread_results.any_on(sha, now):
        return Plan(judge_again=True)
    cases = Cases(store, repo.private).of(on_commit, is_uncounted)
    decisions = [(case, triage(case, repo, config, now)) for case in cases]
    due = [case for case, decision in decisions if isinstance(decision, Open) and decision.at <= now]
    if any(case.has_stale_status for case in due):
        return Plan(judge_again=True)
    by_run = {
        run: store.issues.count_opened(by_jobs=[job.key for job in on_commit if job.run_key == run])
        for run in {case.job.run_key for case in due}
    }
    opened = Opened(by_run, store.issues.count_opened(since=now - DAY), store.issues.count_untouched())
    # One that waited for an issue and no longer does has found one meanwhile. One that still waits needs its timer.
    waited = [decision for case, decision in decisions if case.occurrence.note == Open.NOTE]
    return Plan(
        *new_issues(due, opened, config),
        any(not isinstance(decision, Open) or decision.at > now for decision in waited),
    )


async def _plan_and_note(repo: RepoContext, sha: str) -> Plan:
    plan = await repo.read(partial(plan_issues, sha, repo.row, repo.config))

    def save(store: Store) -> None:
        note_left(store, [(case, CAP_REACHED[cap]) for case, cap in plan.capped])
        if plan.judge_again and not plan.issues:
            _judge_again(sha, store)

    if plan.capped or plan.judge_again:
        await repo.write(save)
    return plan


def _judge_again(sha: str, store: Store) -> None:
    store.jobs.mark_uncounted(jobs.c.sha == sha)


async def _say_that_cap_is_reached(repo: RepoContext, cap: str) -> None:
    """Report a cap on the bot's newest issue, which maintainers are likeliest to watch, at most once a week."""
    since, answers = time.time() - CAP_SAID_EVERY, f"cap {cap}"
    issue, replies = await repo.read(lambda store: (store.issues.newest_opened(), store.comments.replies_since(since)))
    has_said_so = any((marker := marker_in(reply.body)) and marker.answers == answers for reply in replies)
    if issue and not (has_said_so or repo.config.dry_run):
        text = cap_reached(cap, getattr(repo.config.issues, cap), _dashboard_url(repo), answers)
        await say_once(repo, issue, text, answers, CAP_REACHED[cap])


def _dashboard_url(repo: RepoContext) -> str | None:
    return dashboard_url(repo.services.settings.public_url, repo.row.name)


def _note_refusal(issue: NewIssue, store: Store) -> None:
    refusal = {"refused_sha": issue.cases[0].job.sha, "refused_at": time.time()}
    store.failed_tests.change_each([((case.occurrence.fingerprint,), refusal) for case in issue.cases])
    note_left(store, [(case, REFUSED) for case in issue.cases])


async def _open(repo: RepoContext, issue: NewIssue) -> None:
    """Open one issue, with its hits in its marker. Its failures are then judged again, and find it like any other."""
    case, config = issue.cases[0], repo.config
    await check_budget(repo, Urgency.ISSUE)
    hits, related = await repo.read(lambda store: (_first_hits(issue, repo, store), _related_issues(case, store)))
    labels = await ensure_labels(repo, issue.labels, Urgency.ISSUE)
    statuses = list({member.status.fingerprint: member.status for member in issue.cases if member.status}.values())
    statuses[:1] = await repo.read(lambda store: store.statuses.with_partners(statuses[:1]))
    owners = await owners_of(repo, case.occurrence.failure) if case.occurrence.failure else ()
    statuses[:1] = [replace(status, owners=owners) for status in statuses[:1]]
    record = Record(hits, statuses, repo.url, None, _dashboard_url(repo))
    title, body = new_issue(issue, record, may_quote(case, config), related)
    create = partial(repo.api.create_issue, title, body, labels, await _assignees(repo, owners))
    try:
        write = GitHubWrite("open", None, Urgency.ISSUE, title, body, creates=True)
        created = await perform(repo, write, create, partial(_absorb, issue, hits))
    except Refused as refusal:
        if refusal.status != 410:
            raise
        await repo.change(partial(_judge_again, case.job.sha), has_issues=False)
        return
    if created is None:
        draft = Issue(number=0, title=title, body=body, labels=tuple(labels), author=repo.bot.login)
        await repo.change(partial(_keep_for_dry_run, issue, draft, hits), had_dry_run=True)
    elif dropped := [label for label in labels if label not in {given.name for given in created.labels}]:
        write = GitHubWrite("label", created.number, Urgency.ISSUE, "GitHub dropped the new issue's labels")
        await perform(repo, write, partial(repo.api.add_labels, created.number, dropped))
    await refresh_profiles(repo)


def _absorb(issue: NewIssue, hits: Sequence[Hit], bot: BotUser, created: list[payloads.Issue], store: Store) -> None:
    for hit in hits:
        store.hits.put(replace(hit, issue=created[0].number, excerpt="", state="settled"))
    absorb_issues(bot, created, store)
    _note_opened(issue, created[0].number, store)


def _keep_for_dry_run(issue: NewIssue, draft: Issue, hits: Sequence[Hit], store: Store) -> None:
    """Store the issue that a dry run would have opened, so that later failures find it."""
    number, now = min((other.number for other in store.issues.of_dry_run()), default=0) - 1, time.time()
    marker = marker_in(draft.body)
    assert marker is not None
    store.issues.add([as_own(replace(draft, number=number, created_at=now, updated_at=now, state_since=now), marker)])
    store.hits.add(replace(hit, issue=number, state="dry run") for hit in hits)
    _note_opened(issue, number, store)


def _note_opened(issue: NewIssue, number: int, store: Store) -> None:
    if stored := store.issues.get(number):
        note_own_issue(store, stored, {case.occurrence.fingerprint for case in issue.cases})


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
    """The owners whom GitHub lets the bot assign. One who cannot be assigned would fail the whole issue."""
    people = (
        [owner.removeprefix("@") for owner in owners if "/" not in owner] if repo.config.issues.assign_owners else []
    )
    return [login for login in people[:MOST_ASSIGNEES] if await repo.api.is_assignable(login)]


def _first_hits(issue: NewIssue, repo: RepoContext, store: Store) -> list[Hit]:
    """The hits of this commit, and of the same failure in earlier jobs that had to wait for evidence."""
    first_case = issue.cases[0]
    first = first_case.occurrence

    def is_waiting(other: Occurrence) -> bool:
        return other.status == first.status and not other.counted and other.at >= first.at - SHARED_WITHIN

    waiting = {other.job for other in store.occurrences.latest_of([first.fingerprint], 100) if is_waiting(other)}
    others = [job for job in store.jobs.keyed(waiting).values() if job.sha != first_case.job.sha and not job.silent]
    others = sorted(others, key=lambda job: job.ended)[-EARLIER_HITS_LISTED:]
    earlier = [
        case for case in Cases(store, repo.row.private).of(others, is_waiting) if not is_noise(case, repo.config)
    ]
    by_job: dict[str, list[Case]] = {}
    for case in (*issue.cases, *earlier):
        by_job.setdefault(case.job.key, []).append(case)
    unmatched = (
        [replace(case, matched=None, hits=()) if case.matched else case for case in cases] for cases in by_job.values()
    )
    hits = [hit_of(cases, 0, repo.config) for cases in unmatched][:HITS_PER_WRITE]
    follows_fix = first_case.issue is not None and not was_closed_by_the_bot(first_case.issue)
    return [replace(hits[0], teaches=issue.topic != "broken", follows_fix=follows_fix), *hits[1:]]


def _related_issues(case: Case, store: Store) -> list[Match]:
    found = case.occurrence.found
    # The reason for a near miss can tell what the error was.
    misses = near_misses(found, candidates_for(store, found), case.job.name)
    predecessor = case.issue.number if case.issue else None
    return [
        miss
        for miss in misses
        if not is_dry_run_issue(miss.issue)
        and miss.issue != predecessor
        and (case.job.quotable or miss.basis != "error")
    ]
