"""Works out the state of the flakes that are marked, and stores it. Also finds their owners."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from bot.config import Config
from bot.failures import Failure
from bot.ingest import staleness
from bot.model.flakes import Flake
from bot.model.issues import Issue
from bot.model.jobs import Job, Occurrence
from bot.model.repos import Repo
from bot.policy.claims import called_flaky
from bot.policy.flakes import assessed, pulls_to_compare, pulls_to_list, with_fix_noted
from bot.policy.history import History
from bot.policy.matches import MatchedIssue, within_breakage
from bot.policy.own_issues import breakage_to_take, passes_count_from
from bot.policy.owners import CODEOWNERS_PATHS, owners_of_test
from bot.policy.state import assess
from bot.policy.trust import is_trusted_branch
from bot.queue.context import RepoContext
from bot.queue.tasks import ComparePull, FindOwners, InspectPull, Work
from bot.reconcile.cases import Cases
from bot.store.history import Histories
from bot.store.repo_store import Store

BATCH = 100
MATCHES_TRIED = 10


@dataclass(frozen=True, slots=True)
class Answer:
    old: Flake
    new: Flake | None
    """None if nothing of it is left."""
    issue: Issue | None = None
    look_ups: Sequence[Work] = ()


async def assess_flakes(repo: RepoContext) -> list[Work] | None:
    """One batch. Returns the look-ups that may change their states, or None if none was marked."""
    answers = await repo.read(partial(_answers, repo.config))
    if not answers:
        return None
    await repo.write(partial(_save, answers))
    return list(dict.fromkeys(work for answer in answers for work in answer.look_ups))


def _answers(config: Config, store: Store) -> list[Answer]:
    if not (flakes := store.flakes.marked(BATCH)) or (repo := store.repo()) is None:
        return []
    cases, histories = Cases(store), Histories(store)
    return [_answer(flake, cases, histories, repo, config, store) for flake in flakes]


def _answer(old: Flake, cases: Cases, histories: Histories, repo: Repo, config: Config, store: Store) -> Answer:
    latest = histories.latest(old.fingerprint)
    matches = _matches_by_kind(latest, cases) if latest else {"": cases.match(old.found, "", old.last_seen)}
    numbers = {matched.issue.number for matched in matches.values() if matched}
    history = histories.of(old, latest, [hit for number in numbers for hit in cases.hits(number)])
    if not (history.failures or latest):
        return Answer(old, None)
    bases = {pull.base for pull in history.pulls.values()}
    history = replace(history, untrusted_bases={base for base in bases if not is_trusted_branch(base, repo, config)})
    words = {
        kind: word
        for kind in {each.kind for each in history.failures}
        if (matched := matches.get(kind, matches.get("")))
        and (word := called_flaky(matched, cases.hits(matched.issue.number), config))
    }
    assessments = assess(history, words)
    kind = assessments[0].kind if assessments else latest[0][0].kind
    matched = matches.get(kind, matches.get(""))
    if assessments and (breakage := assessments[0].breakage) and assessments[0].state == "broken":
        matched = within_breakage(matched, cases.breakage_issue(breakage.key), assessments[0])
    # A test of a breakage that has ended matches no issue, and was counted on the breakage's.
    counted_on = next((each.issue for each, _ in latest if each.counted), None)
    issue = matched.issue if matched else store.issues.get(counted_on) if counted_on else None
    flake = _with_latest(old, [pair for pair in latest if pair[0].kind == kind])
    if not assessments:  # it has failed only in runs that are neither trusted nor a pull request's
        seen = {"first_seen": latest[-1][0].at, "last_seen": latest[0][0].at}
        return Answer(old, replace(flake, issue=issue and issue.number, listed=counted_on is not None, **seen))  # type: ignore[arg-type]
    flake = assessed(flake, history, assessments, issue, histories.neighbours(old, history), repo)
    flake = with_fix_noted(flake, issue, _trusted_passes(history, issue, store), repo, config)
    look_ups = [*map(InspectPull, pulls_to_list(history)), *map(ComparePull, pulls_to_compare(history, assessments))]
    return Answer(old, flake, issue, look_ups)


def _matches_by_kind(latest: Sequence[tuple[Occurrence, Job]], cases: Cases) -> dict[str, MatchedIssue | None]:
    """An issue may be about one error, or one platform, so the latest failure of each kind in each job is tried."""
    tried = {(each.kind, job.name): each for each, job in reversed(latest)}
    matches: dict[str, MatchedIssue | None] = {}
    for (kind, job_name), each in sorted(tried.items(), key=lambda item: -item[1].at)[:MATCHES_TRIED]:
        matches[kind] = matches.get(kind) or cases.match(each.found, job_name, each.at)
    return matches


def _with_latest(flake: Flake, latest: Sequence[tuple[Occurrence, Job]]) -> Flake:
    if not latest:
        return flake
    occurrence, job = latest[0]
    return replace(flake, failure=occurrence.failure, cause=occurrence.cause, quotable=job.quotable)


def _trusted_passes(history: History, issue: Issue | None, store: Store) -> int:
    if issue and issue.own and (reopened_at := passes_count_from(issue, history.failures[-1].job.finished_at)):
        return sum(trusted for _, trusted in store.run_counts.after(reopened_at, 0, history.failed_in).values())
    return sum(history.runs[each].trusted_since_last for each in history.failed_in if each in history.runs)


def _save(answers: Sequence[Answer], store: Store) -> None:
    for each in answers:
        if each.new is None:
            store.flakes.remove_unless_marked_again(each.old)
            continue
        store.flakes.save(each.new)
        staleness.flake_changed(store, each.old, each.new)
    # The first of the bot's issues about its tests becomes the breakage's, before any other can be opened.
    for each in answers:
        if (
            each.new
            and each.issue
            and (key := breakage_to_take(each.issue, each.new))
            and not store.issues.of_breakage(key)
        ):
            store.issues.change(each.issue.number, breakage=key)
            staleness.breakage_got_an_issue(store, key)


async def find_owners(repo: RepoContext, work: FindOwners) -> None:
    while flakes := await repo.read(lambda store: store.flakes.without_owners(BATCH)):
        owners = [await owners_of(repo, flake.failure) if flake.failure else () for flake in flakes]
        await repo.write(partial(_save_owners, list(zip(flakes, owners, strict=True))))


def _save_owners(found: Sequence[tuple[Flake, tuple[str, ...]]], store: Store) -> None:
    for flake, owners in found:
        store.flakes.change(flake.fingerprint, owners=owners)
        if owners:
            staleness.owners_found(store, flake)


async def owners_of(repo: RepoContext, failure: Failure) -> tuple[str, ...]:
    services, key = repo.services, (repo.row.id, "codeowners")
    if (codeowners := services.answers.get(key)) is None:
        for path in CODEOWNERS_PATHS:
            if (codeowners := await repo.api.file(path)) is not None:
                break
        codeowners = services.answers[key] = codeowners or b""
    if not codeowners:
        return ()
    if (paths := services.trees.get(repo.row.id)) is None:
        paths = services.trees[repo.row.id] = frozenset(await repo.api.paths(repo.row.default_branch))
    return await asyncio.to_thread(owners_of_test, codeowners, failure, paths)
