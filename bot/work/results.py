"""From one result of CI to its facts: the job, whose it is, and the failures in its log."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

import msgspec

from bot.ci import actions
from bot.ci.checks import check_readings
from bot.ci.download import Log
from bot.ci.jenkins_links import Build, build_at, slot_of
from bot.config import matches_any
from bot.errors import Refused, Unavailable
from bot.facts import Job, digest
from bot.failures import Reading, combine
from bot.github import payloads
from bot.policy.artifacts import uploads_in
from bot.policy.occurrences import occurrences_of
from bot.store.repository import Store
from bot.work.origins import Origin, known_run, origin_of_commit, origin_of_run
from bot.work.repository import Repository

FAILED = ("failure", "timed_out", "error")
# About half a minute of retries for a log that is not there yet.
PATIENT_ATTEMPTS = 5
_LINK_LIMIT = 1000


class Result(msgspec.Struct, frozen=True, omit_defaults=True):
    """A finished check run or a commit status."""

    id: int
    name: str
    sha: str
    passed: bool
    finished_at: float
    link: str = ""
    check: payloads.CheckRun | None = None
    branches: tuple[str, ...] = ()
    committed_at: float | None = None


def result_of_check(check: payloads.CheckRun) -> Result | None:
    if check.conclusion not in ("success", *FAILED):
        return None
    at = check.completed_at.timestamp() if check.completed_at else time.time()
    return Result(
        check.id, check.name, check.head_sha, check.conclusion == "success", at, check.details_url or "", check
    )


def result_of_status(status: payloads.Status, commit: payloads.Commit, branches: Sequence[str] = ()) -> Result | None:
    # Jenkins posts `error` for a failed build and for an aborted one alike.
    if status.state not in ("success", *FAILED) or "abort" in (status.description or "").casefold():
        return None
    at, link, passed = status.updated_at.timestamp(), status.target_url or "", status.state == "success"
    return Result(status.id, status.context, commit.sha, passed, at, link, None, tuple(branches), commit.committed_at)


def is_ignored(repo: Repository, name: str, app: payloads.App | None = None) -> bool:
    return matches_any(name, repo.config.checks.ignore) or (app is not None and app.slug == repo.identity.handle)


async def record_result(repo: Repository, result: Result, patient: bool) -> None:
    """While `patient`, a log that is not there yet is a reason to retry; after that, it is recorded as missing."""
    if result.check and (run := actions.run_of(result.check)):
        await _record_actions_job(repo, result, result.check, run, patient)
    elif build := build_at(result.link, repo.services.operator.ci, repo.facts.name):
        await _record_jenkins_build(repo, result, build, patient)
    else:
        await _record_other(repo, result)


async def _record_actions_job(
    repo: Repository, result: Result, check: payloads.CheckRun, run_id: int, patient: bool
) -> None:
    key, session = actions.job_key(check.id), repo.services.session
    if await _is_recorded(repo, key):
        return
    run = await known_run(repo, run_id)
    origin = await _remembered(repo, result, run.id, partial(origin_of_run, repo, run))
    job = replace(
        _job(result, key, origin), slot=f"{run.workflow}/{result.name}", run=run.id, committed_at=run.committed_at
    )
    if result.passed:
        await _record_pass(repo, job, partial(actions.job_log, session, repo.api, check.id), patient)
        return
    details = await actions.job_of(repo.api, run.id, check.id)
    if details is None:
        await _record(repo, job, await check_readings(repo.api, check))
        return
    if actions.is_carried_over(details):
        return
    log = await _read(repo, partial(actions.job_log, session, repo.api, details.id), patient)
    readings = [log.reading]
    if not _names_a_failed_test(readings):
        readings += await actions.job_reports(session, repo.api, details, uploads_in(log.tail))
    if not _names_a_failed_test(readings):
        readings += await check_readings(repo.api, check)
    await _record(repo, replace(job, attempt=details.run_attempt, step=actions.failed_step(details)), readings)


async def _record_jenkins_build(repo: Repository, result: Result, build: Build, patient: bool) -> None:
    """One build may report several statuses and checks, and counts once."""
    jenkins = repo.services.jenkins
    key = f"{'p' if result.passed else 'j'}{digest(build.url)}"
    first = await repo.read(lambda store: store.jobs.get(key))
    if first and first.complete and (not result.passed or first.name == result.name):
        return
    origin = await _origin(repo, result, build)
    quotable = build.server.user is None or build.server.public_excerpts
    job = replace(_job(result, key, origin), url=f"{build.url}console", build=build.url, quotable=quotable)
    if result.passed and first and first.name != result.name:
        await _record(repo, replace(job, key=f"p{digest(build.url + result.name)}"), [])
        return
    if result.passed:
        await _record_pass(repo, job, partial(jenkins.green_log, build), patient)
        return
    own_words = await check_readings(repo.api, result.check) if result.check else []
    try:
        build, state = await jenkins.resolve(build)
        if state.was_aborted:
            return
        readings = [(await _read(repo, partial(jenkins.log, build), patient=False)).reading]
        if not _names_a_failed_test(readings):
            readings.append(await jenkins.report(build))
        if state.building and patient and not _names_a_failed_test(readings):
            raise Unavailable("the build is still running")
        job = replace(job, url=f"{build.url}console", build=build.url, complete=not state.building)
    except (Refused, Unavailable) as error:
        if isinstance(error, Unavailable) and not _names_a_failed_test(own_words):
            raise
        # What is left is the check's own text, which everyone who sees the repository can read.
        readings, job = (
            [Reading(problem=f"the log could not be read ({error})")],
            replace(job, quotable=True, complete=False),
        )
    await _record(repo, await _dated(repo, job), readings if _names_a_failed_test(readings) else readings + own_words)


async def _record_other(repo: Repository, result: Result) -> None:
    key = f"{'c' if result.check else 's'}{result.id}"
    if await _is_recorded(repo, key):
        return
    job = _job(result, key, await _origin(repo, result, None))
    if result.passed:
        await _record(repo, job, [])
        return
    readings = await check_readings(repo.api, result.check) if result.check else []
    if not _names_a_failed_test(readings):
        readings.append(Reading(problem="its log is not on a server that is configured under [[ci]]"))
    await _record(repo, await _dated(repo, job), readings)


async def _record_pass(repo: Repository, job: Job, log: Callable[[], Awaitable[Log]], patient: bool) -> None:
    """The pass is evidence at once. Its log may hold flakes that the runner retried."""
    wanted = repo.config.checks.read_passing
    read = (wanted == "all" or (wanted == "trusted" and job.trusted)) and not repo.allowance.is_low
    await _record(repo, replace(job, complete=not read), [])
    if read:
        reading = (await _read(repo, log, patient)).reading
        await _record(repo, await _dated(repo, job) if reading.failures else job, [reading])


async def _read(repo: Repository, download: Callable[[], Awaitable[Log]], patient: bool) -> Log:
    try:
        log = await download()
    except Refused as refusal:
        if refusal.status == 404 and patient:
            raise Unavailable("the log is not there yet") from refusal
        if refusal.status == 403 and "integration" in refusal.message:
            raise  # the App lacks a permission, and the work is kept until it gets it
        why = "it has expired" if refusal.status == 410 else str(refusal)
        return Log(Reading(problem=f"the log could not be read ({why})"), 0, b"")
    repo.services.metrics.log_bytes.inc(log.size)
    return log


async def _record(repo: Repository, job: Job, readings: Sequence[Reading]) -> None:
    def save(store: Store) -> None:
        reading = combine(readings)
        found = occurrences_of(job, reading)
        earlier = store.jobs.get(job.key)
        if earlier and earlier.complete:
            return
        if earlier and found:
            store.occurrences.drop_uncounted(job.key)
        stale = (earlier.stale if earlier else 0) + bool(found)
        store.jobs.put(replace(job, problem=reading.problem, stale=stale))
        store.occurrences.add(found)
        if job.passed:
            store.jobs.mark_failed_attempts(job)
        if job.pull:
            store.pulls.mark(job.pull)
        store.pulls.mark_with_head(job.sha)
        # A pull request's verdict turns when the job starts or stops failing on its base.
        if job.trusted and not all(run.passed for run in store.jobs.on_branch(job.slot, job.branch or "", 2)):
            store.pulls.mark_failing_in(job.slot)

    await repo.write(save)


def _job(result: Result, key: str, origin: Origin) -> Job:
    pull = origin.pull
    return Job(
        key=key,
        name=result.name,
        slot=slot_of(result.name),
        sha=result.sha,
        url=_page_of(result),
        passed=result.passed,
        finished_at=result.finished_at,
        sequence=result.id,
        branch=origin.branch,
        trusted=origin.trusted,
        pull=pull.number if pull else None,
        pull_head=(pull.head_sha if origin.queued else result.sha) if pull else None,
        author=pull.author if pull else None,
        committed_at=result.committed_at,
    )


def _page_of(result: Result) -> str:
    """A check that gives no link of its own points at its App's home page, and then GitHub's page for it is better."""
    fallback = (result.check.html_url if result.check else None) or ""
    try:
        link = urlsplit(result.link)
    except ValueError:
        return fallback
    is_usable = link.scheme in ("http", "https") and "@" not in link.netloc and len(result.link) <= _LINK_LIMIT
    return result.link if is_usable and link.path.strip("/") else fallback


async def _origin(repo: Repository, result: Result, build: Build | None) -> Origin:
    check = result.check
    pulls = [build.pull] if build and build.pull else []
    branch = check.check_suite.head_branch if check and check.check_suite else None
    if build and build.branch in result.branches:
        branch = build.branch
    find = partial(origin_of_commit, repo, result.sha, result.branches, branch, pulls)
    return await _remembered(repo, result, (branch, *pulls), find)


async def _remembered(
    repo: Repository, result: Result, source: object, find: Callable[[], Awaitable[Origin]]
) -> Origin:
    """Passes come by the dozen, and share one look-up."""
    key, origins = (repo.facts.id, result.sha, source), repo.services.origins
    origin: Origin | None = origins.get(key) if result.passed else None
    if origin is None:
        origin = origins[key] = await find()
    return origin


async def _dated(repo: Repository, job: Job) -> Job:
    """Whether a closed issue reopens depends on the commit's date, which a check run does not give."""
    if job.trusted and job.committed_at is None:
        return replace(job, committed_at=(await repo.api.commit(job.sha)).committed_at)
    return job


async def _is_recorded(repo: Repository, key: str) -> bool:
    job = await repo.read(lambda store: store.jobs.get(key))
    return job is not None and job.complete


def _names_a_failed_test(readings: Sequence[Reading]) -> bool:
    return any(failure.outcome == "failed" for reading in readings for failure in reading.failures)
