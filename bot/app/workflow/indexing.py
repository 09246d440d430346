"""Builds a workflow's index of issues over as many runs as that takes, the most useful part first.

A large tracker costs more requests than a workflow's token has in an hour. So the open issues are listed first, then
the closed ones, then all comments. Until that is done, the threads that a failure may belong to are fetched singly.
What changes meanwhile is found by `missed_threads`.
"""

import asyncio
import contextlib
import math
import time
from collections.abc import Sequence
from functools import partial

from bot.app.workflow.moments import Moment
from bot.app.workflow.privacy import drop_texts
from bot.commands.running import restore_commands
from bot.failures import Cause, Failure
from bot.github import payloads
from bot.github.api import unless_gone
from bot.ingest.index import pages_since, refresh_profiles
from bot.ingest.issues import absorb_comments, absorb_issues, fetch_thread, login_of
from bot.matching import PROFILE_VERSION, Profile, Remark, Thread, is_flaky_label, lookup_keys, read_thread
from bot.model.issues import Issue
from bot.model.times import timestamp
from bot.queue.context import RepoContext
from bot.runtime.errors import Refused
from bot.store.repo_store import Store
from bot.store.tables import claims, comments, hits, issues

LISTINGS = (Moment.OPEN_ISSUES, Moment.CLOSED_ISSUES, Moment.COMMENTS)
DONE = -1.0
"""The cursor of a listing that is complete."""
PAGES_BEFORE_JUDGING = 40
"""The pages that are listed before the first verdict.

They cover some thousand posts, and such a tracker needs no search.
"""
REQUESTS_SPARED = 350
"""The requests that indexing leaves, so that the next runs of this hour have some above the reserve."""
LIKELY_THREADS = 100
LABELLED_ISSUES = 300
SEARCHES = 20
"""The most searches in one run. GitHub allows 30 a minute."""
THREADS_PER_FAILURE = 5


async def start_index_if_needed(repo: RepoContext) -> None:
    """Start the index for a new state, and again for one whose profiles an earlier version has made."""
    if repo.row.profile_version != PROFILE_VERSION or await Moment.OPEN_ISSUES.get(repo) is None:
        for moment in (*LISTINGS, Moment.LIKELY_THREADS_READ):
            await moment.set(repo, 0.0)
        await repo.change(_forget_profiles, profile_version=PROFILE_VERSION, indexed=True, commands_restored=True)


def _forget_profiles(store: Store) -> None:
    """Drop the stored profiles and people's texts. Release 1 redacted none of the profiles."""
    drop_texts(store)
    store.issues.update(profile=Profile(), text_dropped=False, stale=0)
    store.issues.mark_where(issues.c.own)
    store.connection.execute(claims.delete().where(claims.c.repo == store.repo_id))
    store.comments.delete(comments.c.role.is_(None))


async def is_complete(repo: RepoContext) -> bool:
    return await Moment.COMMENTS.get(repo) == DONE


async def index_before_judging(repo: RepoContext) -> None:
    """Read all open issues, and then either the rest, if that is little, or the threads that are likely to matter."""
    await _follow(repo, Moment.OPEN_ISSUES)
    if not await Moment.LIKELY_THREADS_READ.get(repo):
        await index_more(repo, pages=PAGES_BEFORE_JUDGING)
        if not await is_complete(repo):
            await _read_likely_threads(repo)
        await Moment.LIKELY_THREADS_READ.set(repo, time.time())


async def index_more(repo: RepoContext, pages: float = math.inf, until: float = math.inf) -> None:
    """Go on with the listings, for so many pages, until that time, and while the token has requests to spare."""
    for listing in LISTINGS:
        pages = await _follow(repo, listing, pages, until, REQUESTS_SPARED)
        if await listing.get(repo) != DONE:
            return


async def _follow(
    repo: RepoContext, listing: Moment, pages: float = math.inf, until: float = math.inf, spared: int = 0
) -> float:
    """Read pages of one listing, and return how many of `pages` are left.

    Each page is read before its cursor moves, as its texts will be dropped.
    """

    def must_stop() -> bool:
        return pages <= 0 or time.time() > until or _has_fewer_requests(repo, spared)

    if (cursor := await listing.get(repo) or 0.0) == DONE or must_stop():
        return pages
    state = "open" if listing is Moment.OPEN_ISSUES else "closed"
    source = repo.api.comments_since if listing is Moment.COMMENTS else partial(repo.api.issues_since, state=state)
    take = _take_comments if listing is Moment.COMMENTS else _take_issues
    try:
        async with contextlib.aclosing(pages_since(source, cursor)) as listed:  # type: ignore[type-var]
            async for page, reached in listed:
                await take(repo, page)  # type: ignore[arg-type]
                await listing.set(repo, DONE if reached is None else reached)
                pages -= 1
                if must_stop():
                    break
    except Refused as refusal:
        if refusal.status != 410:  # issues are turned off
            raise
        await listing.set(repo, DONE)
    return pages


def _has_fewer_requests(repo: RepoContext, than: int) -> bool:
    return time.time() < repo.allowance.resets_at and repo.allowance.remaining < than


async def _take_issues(repo: RepoContext, page: Sequence[payloads.Issue]) -> None:
    await repo.write(partial(absorb_issues, repo.bot, page))
    await _read_what_is_at_hand(repo)


async def _take_comments(repo: RepoContext, page: Sequence[payloads.Comment]) -> None:
    """Store a page of comments.

    A thread whose text an earlier run has dropped is fetched whole if one of these comments could change it.
    """
    threads = await repo.read(lambda store: store.issues.numbered({comment.thread for comment in page}))
    dropped = {number: issue for number, issue in threads.items() if issue.text_dropped}
    by_people = [
        comment for comment in page if comment.thread in dropped and not (comment.user and comment.user.is_bot)
    ]
    for number in await asyncio.to_thread(_threads_changed_by, by_people, dropped):
        await fetch_thread(repo, dropped[number])
    skipped = {comment.id for comment in by_people}

    def absorb(store: Store) -> None:
        absorb_comments(repo.bot, [comment for comment in page if comment.id not in skipped], store)
        # These comments are no news, so they end no endorsement.
        store.issues.update(issues.c.number.in_([n for n, issue in threads.items() if issue.endorsed]), endorsed=True)

    await repo.write(absorb)
    await _read_what_is_at_hand(repo)


def _threads_changed_by(page: Sequence[payloads.Comment], threads: dict[int, Issue]) -> set[int]:
    return {comment.thread for comment in page if _may_change(threads[comment.thread], comment)}


def _may_change(issue: Issue, comment: payloads.Comment) -> bool:
    """Whether a comment may hold a command that was obeyed, or add to the profile. A title of its kind stands in."""
    body = comment.body or ""
    if issue.own or (comment.reactions.thumbs_up and "@" in body):
        return True
    remarks = (Remark(body, login_of(comment.user)),)
    if issue.about_tests or issue.profile.claims:
        # Under a title that names no test, any words may describe one.
        names_its_test = any(claim.place == "title" and claim.names_a_test for claim in issue.profile.claims)
        title = "test_one is flaky" if names_its_test else "Tests fail in CI"
        return read_thread(Thread(title, remarks=remarks)) != read_thread(Thread(title))
    return bool(read_thread(Thread("Something is wrong", remarks=remarks)).claims)


async def _read_what_is_at_hand(repo: RepoContext) -> None:
    """Bring the profiles up to date, and read back the lasting commands in the texts that have just been fetched."""
    await refresh_profiles(repo)
    if await repo.read(lambda store: store.issues.with_thumbs_up(math.inf) or store.comments.with_thumbs_up(math.inf)):
        await repo.change(commands_restored=False)
        await restore_commands(repo)
        await repo.write(_forget_thumbs_up)


def _forget_thumbs_up(store: Store) -> None:
    store.issues.update(issues.c.has_thumbs_up, has_thumbs_up=False)
    store.comments.update(comments.c.has_thumbs_up, has_thumbs_up=False)


async def _read_likely_threads(repo: RepoContext) -> None:
    """Read the closed issues with a label for flaky tests, and the comments of the newest threads about tests."""
    for label in [name for name in await repo.api.labels() if is_flaky_label(name)][:3] if repo.row.has_issues else ():
        labelled = []
        async with contextlib.aclosing(repo.api.closed_issues(label)) as listing:
            async for issue in listing:
                labelled.append(issue)
                if len(labelled) == LABELLED_ISSUES:
                    break
        await _take_issues(repo, labelled)
    for likely in await repo.read(_likely_threads):
        if not _has_fewer_requests(repo, REQUESTS_SPARED):
            await fetch_thread(repo, likely)
    await _read_what_is_at_hand(repo)


def _likely_threads(store: Store) -> list[Issue]:
    """The threads whose comments are likely to matter. Those on which failures have been counted come first."""
    is_in_use = issues.c.number.in_(hits.select().with_only_columns(hits.c.issue).where(store.hits.mine))
    is_likely = is_in_use | (issues.c.about_tests & (issues.c.comment_count > 0))
    order = [is_in_use.desc(), issues.c.is_open.desc(), issues.c.updated_at.desc()]
    return store.issues.select(is_likely, issues.c.number > 0, order=order, limit=LIKELY_THREADS)


async def search_for_new_failures(repo: RepoContext) -> None:
    """While the index is incomplete, fetch the threads that each new failure may belong to, and its pull request's.

    It raises if that fails, since an unfinished index must not pass for "no match".
    """
    if await is_complete(repo):
        return
    now, searched_at = time.time(), await Moment.FAILURES_SEARCHED.get(repo) or 0.0
    pulls, failures = await repo.read(partial(_new_failures, searched_at))
    numbers: set[int] = set()
    for index, (phrase, failure) in enumerate(failures.items()):
        found = await repo.api.search_issues(phrase, THREADS_PER_FAILURE) if index < SEARCHES else []
        await _take_issues(repo, found)
        claiming = await repo.read(partial(_claiming, failure))
        numbers |= {*(issue.number for issue in found), *sorted(claiming)[-THREADS_PER_FAILURE:]}
    for issue in (await repo.read(lambda store: store.issues.numbered(numbers))).values():
        if issue.number > 0:
            await fetch_thread(repo, issue)
    for pull in pulls:
        await repo.write(partial(absorb_comments, repo.bot, await unless_gone(repo.api.comments_on(pull, 0)) or []))
    await _read_what_is_at_hand(repo)
    await Moment.FAILURES_SEARCHED.set(repo, now)


def _new_failures(since: float, store: Store) -> tuple[set[int], dict[str, Failure | Cause]]:
    """The pull requests of the jobs that were recorded since then, and their failures by the words to search for."""
    jobs = {job.key: job for job in store.jobs.recorded_since(since) if not job.silent}
    occurrences = store.occurrences.of_jobs(list(jobs)[-1000:])
    failures = [occurrence.found for occurrence in occurrences]
    pulls = {pull for occurrence in occurrences if (pull := jobs[occurrence.job].pull)}
    return pulls, {failure.name if isinstance(failure, Failure) else failure.error: failure for failure in failures}


def _claiming(failure: Failure | Cause, store: Store) -> set[int]:
    return store.issues.claiming(lookup_keys(failure))


async def progress(repo: RepoContext) -> str | None:
    """How far the index has come, for the job summary. None once it is complete."""
    count = await repo.read(lambda store: store.issues.count(issues.c.number > 0))
    for listing, name in zip(LISTINGS, ("open issues", "closed issues", "comments"), strict=True):
        if (cursor := await listing.get(repo)) != DONE:
            reached = f"has read the {name} up to {timestamp(cursor)[:10]}" if cursor else f"goes on with the {name}"
            return (
                f"The index holds {count:,} issues so far, and {reached} (step {LISTINGS.index(listing) + 1} of 3). "
                "The next runs finish it. Until then the bot searches for the name of each test that fails."
            )
    return None
