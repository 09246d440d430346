"""What passes on a trusted branch mean for the bot's own issues: no longer broken, or fixed."""

from dataclasses import dataclass
from functools import partial

from bot.config import Config
from bot.facts import Issue, is_pretended
from bot.github.pacing import Urgency
from bot.messages.issues import closing_as_fixed
from bot.messages.markers import marker_in
from bot.policy.threads import looks_fixed, streaks
from bot.policy.triage import is_quarantined
from bot.store.repository import Store
from bot.work.index import ensure_index
from bot.work.mirror import absorb_comments, absorb_issues
from bot.work.repository import Repository
from bot.work.writing import Deed, perform


@dataclass(frozen=True, slots=True)
class Fixed:
    issue: Issue
    failures: int
    runs: int
    passes: int
    last_job: str


def is_worth_a_review(sha: str, store: Store) -> bool:
    """Whether a pass on this commit can change anything. Most passes are pull requests', and cannot."""
    return store.jobs.any_trusted(sha) and store.issues.has_own_open()


async def review(repo: Repository) -> None:
    if not repo.facts.indexed or repo.facts.archived:
        return
    await ensure_index(repo)
    await repo.write(_revisit_streaks)
    if repo.config.issues.close_when_fixed:
        for fixed in await repo.read(partial(_fixed, repo.config)):
            await _close(repo, fixed)


def _revisit_streaks(store: Store) -> None:
    for issue in store.issues.own_open():
        if streaks(store.hits.on(issue.number, 50)):
            store.issues.change(issue.number, record_due=True)


def _fixed(config: Config, store: Store) -> list[Fixed]:
    if store.jobs.any_marked():
        return []  # a failure that is still to be judged may be the next hit
    found = []
    for issue in store.issues.own_open():
        hits = store.hits.on(issue.number)
        # A quarantined test fails without failing its job, so that job's passes say nothing of it.
        if not hits or is_pretended(issue.number) or is_quarantined(issue, config):
            continue
        slots = {hit.slot for hit in hits}
        recorded = store.jobs.keyed([hit.job for hit in hits[-50:]])
        last = max(recorded.values(), key=lambda job: (job.finished_at, job.sequence), default=None)
        was_reopened = issue.state_reason == "reopened" and issue.state_since > hits[-1].at
        passes = store.jobs.count_trusted_passes(slots, issue.state_since if was_reopened else last or hits[-1].at)
        runs = max(len(hits), store.jobs.count_runs(slots, last or hits[-1].at))
        if looks_fixed(len(hits), runs, passes):
            found.append(Fixed(issue, len(hits), runs, passes, hits[-1].job))
    return found


async def _close(repo: Repository, fixed: Fixed) -> None:
    number = fixed.issue.number
    answers = f"fixed {fixed.last_job} {fixed.issue.state_since:.0f}"
    replies = await repo.read(lambda store: store.comments.by_bot(number, "reply"))
    text = closing_as_fixed(fixed.failures, fixed.runs, fixed.passes, answers)
    has_said_so = any((marker := marker_in(reply.body)) and marker.answers == answers for reply in replies)
    if not (has_said_so or fixed.issue.locked or fixed.issue.muted or fixed.issue.full):
        deed = Deed("comment", number, Urgency.ISSUE, "it looks fixed", text, creates=True)
        await perform(repo, deed, partial(repo.api.create_comment, number, text), absorb_comments)
    deed = Deed("close", number, Urgency.ISSUE, f"{fixed.passes} passes since the last hit")
    close = partial(repo.api.edit_issue, number, state="closed", state_reason="completed")
    await perform(repo, deed, close, absorb_issues)
