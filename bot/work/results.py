"""From one result of CI to its facts: for each service, whose run it is and where its failures are to be read."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

from bot.ci import actions
from bot.ci.checks import check_readings
from bot.ci.download import Log
from bot.ci.jenkins_links import Build, build_at
from bot.ci.results import Result
from bot.errors import Refused, Unavailable
from bot.facts import Job, digest
from bot.failures import Reading
from bot.github import payloads
from bot.policy.artifacts import uploads_in
from bot.work.origins import Origin, known_run, origin_of_commit, origin_of_run
from bot.work.recording import is_recorded, job_for, note_attempt, record
from bot.work.repository import Repository

# About half a minute of retries for a log that is not there yet.
PATIENT_ATTEMPTS = 5


async def record_result(repo: Repository, result: Result, patient: bool) -> None:
    """While `patient`, a log that is not there yet is a reason to retry; after that, it is recorded as missing."""
    if result.check and (run := actions.run_of(result.check)):
        await _from_actions(repo, result, result.check, run, patient)
        await _learn_attempts(repo, result.sha, run)
    elif build := build_at(result.link, repo.services.operator.ci, repo.facts.name):
        if result.passed:
            await _pass_from_jenkins(repo, result, build, patient)
        else:
            await _failure_from_jenkins(repo, result, build, patient)
    else:
        await _from_elsewhere(repo, result)


async def _from_actions(repo: Repository, result: Result, check: payloads.CheckRun, run_id: int, patient: bool) -> None:
    key, session = actions.job_key(check.id), repo.services.session
    if await is_recorded(repo, key):
        return
    run = await known_run(repo, run_id)
    origin = await _remembered(repo, result, run.id, partial(origin_of_run, repo, run))
    slot = f"{run.workflow}/{result.name}"
    job = replace(
        job_for(result, key, origin), slot=slot, series=f"{run.event} {slot}", run=run.id, committed_at=run.committed_at
    )
    if result.passed:
        download = partial(actions.job_log, session, repo.api, check.id)
        await _record_pass(repo, replace(job, attempt=0), download, patient)
    elif (details := await actions.job_of(repo.api, run.id, check.id)) is None:
        await record(repo, job, await check_readings(repo.api, check))
    elif not actions.is_carried_over(details):
        log = await _read(repo, partial(actions.job_log, session, repo.api, details.id), patient)
        readings = [log.reading]
        if not _name_a_failed_test(readings):
            readings += await actions.job_reports(session, repo.api, details, uploads_in(log.tail))
        if not _name_a_failed_test(readings):
            readings += await check_readings(repo.api, check)
        await record(repo, replace(job, attempt=details.run_attempt, step=actions.failed_step(details)), readings)


async def _learn_attempts(repo: Repository, sha: str, run: int) -> None:
    """A pass under a failed job's name may be its re-run, or only another job of a matrix."""
    for job in await repo.read(lambda store: store.jobs.passes_beside_failures(sha, run)):
        details = await actions.job_of(repo.api, run, actions.check_run_of(job.key))
        attempt = 1 if details is None or actions.is_carried_over(details) else details.run_attempt
        await repo.write(partial(note_attempt, job, attempt))


async def _failure_from_jenkins(repo: Repository, result: Result, build: Build, patient: bool) -> None:
    """One build may report several statuses and checks, and counts once."""
    jenkins, key = repo.services.jenkins, f"j{digest(build.url)}"
    if await is_recorded(repo, key):
        return
    own_words = await check_readings(repo.api, result.check) if result.check else []
    try:
        build, state = await jenkins.resolve(build)
        if state.was_aborted:
            return
        readings = [(await _read(repo, partial(jenkins.log, build), patient=False)).reading]
        if not _name_a_failed_test(readings):
            readings.append(await jenkins.report(build))
        if state.building and patient and not _name_a_failed_test(readings):
            raise Unavailable("the build is still running")
    except (Refused, Unavailable) as error:
        if isinstance(error, Unavailable) and not _name_a_failed_test(own_words):
            raise
        # What is left is the check's own text, which everyone who sees the repository can read.
        job = replace(await _jenkins_job(repo, result, build, key), quotable=True, complete=False)
        await record(repo, job, [_unread(str(error)), *own_words])
    else:
        job = replace(await _jenkins_job(repo, result, build, key), complete=not state.building)
        await record(repo, job, readings if _name_a_failed_test(readings) else readings + own_words)


async def _pass_from_jenkins(repo: Repository, result: Result, build: Build, patient: bool) -> None:
    """Each stage that passes is evidence of its own, and the first one reads the build's log."""
    key = f"p{digest(build.url)}"
    first = await repo.read(lambda store: store.jobs.get(key))
    if first and first.name != result.name:
        await record(repo, await _jenkins_job(repo, result, build, f"p{digest(build.url + result.name)}"))
    elif not (first and first.complete):
        job = await _jenkins_job(repo, result, build, key)
        await _record_pass(repo, job, partial(repo.services.jenkins.green_log, build), patient)


async def _from_elsewhere(repo: Repository, result: Result) -> None:
    key = f"{'c' if result.check else 's'}{result.id}"
    if await is_recorded(repo, key):
        return
    readings = await check_readings(repo.api, result.check) if result.check and not result.passed else []
    if not (result.passed or _name_a_failed_test(readings)):
        readings.append(Reading(problem="its log is not on a server that is configured under [[ci]]"))
    origin = await _origin(repo, result, None)
    if origin.trusted and result.check and result.check.app and result.check.app.slug == actions.APP_SLUG:
        origin = Origin()  # a workflow's step made it, and may be reporting on a fork's run
    await record(repo, job_for(result, key, origin), readings)


async def _record_pass(repo: Repository, job: Job, log: Callable[[], Awaitable[Log]], patient: bool) -> None:
    """The pass is evidence at once. Its log may hold flakes that the runner retried."""
    wanted = repo.config.checks.read_passing
    read = (wanted == "all" or (wanted == "trusted" and job.trusted)) and not repo.allowance.is_low
    await record(repo, replace(job, complete=not read))
    if read:
        await record(repo, job, [(await _read(repo, log, patient)).reading])


async def _read(repo: Repository, download: Callable[[], Awaitable[Log]], patient: bool) -> Log:
    try:
        log = await download()
    except Refused as refusal:
        if refusal.status == 404 and patient:
            raise Unavailable("the log is not there yet") from refusal
        if refusal.status == 403 and "integration" in refusal.message:
            raise  # the App lacks a permission, and the work is kept until it gets it
        return Log(_unread("it has expired" if refusal.status == 410 else str(refusal)), 0, b"")
    repo.services.metrics.log_bytes.inc(log.size)
    return log


async def _jenkins_job(repo: Repository, result: Result, build: Build, key: str) -> Job:
    job = job_for(result, key, await _origin(repo, result, build))
    quotable = build.server.user is None or build.server.public_excerpts
    return replace(job, url=f"{build.url}console", build=build.url, quotable=quotable)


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


def _unread(why: str) -> Reading:
    return Reading(problem=f"the log could not be read ({why})")


def _name_a_failed_test(readings: Sequence[Reading]) -> bool:
    return any(failure.outcome == "failed" for reading in readings for failure in reading.failures)
