"""What a job's reading is stored as, and which job attempts count for a pull request's verdict."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bot.config import matches_any
from bot.failures import Cause, Failure, Reading
from bot.failures.error_signatures import error_kind, is_about_infrastructure
from bot.history.attempts import is_same_attempt
from bot.model.fingerprints import digest, fingerprint_of
from bot.model.jobs import Job, Occurrence
from bot.model.pulls import Pull

# src/io.c:12:5, or Cart.cs(12,5)
_SOURCE_LINE = re.compile(r"\w\.\w+[:(]\d")
# if: always() && …, or ${{ !cancelled() }}
_RUNS_AFTER_FAILURE = re.compile(r"always\(\)|failure\(\)|cancelled\(\)")
# needs.test.result, needs.*.result or toJSON(needs)
_RESULTS_OF_NEEDS = re.compile(r"needs(?:\.[\w*-]+|\[[^\]]*\])\.result|\( *needs *\)")
# test (${{ matrix.os }})
_EXPRESSION = re.compile(r"\$\{\{.*?\}\}")


def occurrences_of(job: Job, reading: Reading) -> list[Occurrence]:
    """The occurrences to store for a job's reading.

    An error that many tests share stands in for them. A job that sums up others has no error of its own.
    """
    causes = [] if job.passed or job.needs else [cause for cause in (reading.cause, *reading.errors) if cause]
    victims = {test for cause in causes for test in cause.victims}
    failures = [failure for failure in reading.failures if failure.test not in victims]
    everything: list[Failure | Cause] = [*causes, *failures]
    return list(
        {occurrence.id: occurrence for occurrence in (occurrence_of(job, failure) for failure in everything)}.values()
    )


def occurrence_of(job: Job, failure: Failure | Cause) -> Occurrence:
    name = f"{failure.id} {failure.test}" if isinstance(failure, Failure) else fingerprint_of(failure)
    blank = Occurrence(
        job=job.key,
        id=digest(name),
        fingerprint=fingerprint_of(failure),
        at=job.finished_at,
        pull=job.pull,
        kind=error_kind(failure.error),
    )
    return replace(blank, failure=failure) if isinstance(failure, Failure) else replace(blank, cause=failure)


def ran_all_tests(job: Job, reading: Reading) -> bool:
    """Whether the job got past all its tests. Behind an error that many tests share, no test's result is recorded."""
    return job.passed or (reading.finished and bool(reading.failures) and reading.cause is None)


def standing_attempts(pull: Pull, jobs: Iterable[Job]) -> list[Job]:
    """The last attempt of each job on the pull request's newest commit, and in its merge queue."""
    its_own = [job for job in jobs if job.pull == pull.number or (job.passed and job.sha == pull.head_sha)]
    attempts = sorted(its_own, key=lambda job: job.ended)
    last = {job.series: job for job in attempts}
    standing = [job for job in attempts if job is last[job.series] or is_same_attempt(job, last[job.series])]
    return sorted(standing, key=lambda job: job.name)


def only_repeats_others(job: Job, failed: Sequence[Job]) -> bool:
    """Whether a failed job without a failure of its own is red because of these others, and takes their verdict."""
    others = [other for other in failed if not other.needs and (job.is_report or other.run == job.run)]
    return any(matches_any(other.name, job.needs) for other in others)


def jobs_summed_up(workflow: Mapping[str, Any], name: str, cause: Cause | None) -> tuple[str, ...]:
    """Globs on the jobs that the job of this name merely sums up, by its workflow file. It has named no test.

    Such a job needs others, runs although they failed, and does no work. An exception, a compiler's error or trouble
    with the machine is its own failure.
    """
    if cause and (error_kind(cause.error) or _SOURCE_LINE.search(cause.error) or is_about_infrastructure(cause.error)):
        return ()
    jobs = {str(id): job for id, job in _table(workflow.get("jobs")).items() if isinstance(job, Mapping)}
    named = [job for id, job in jobs.items() if matches_any(name, _name_globs(id, job))]
    if not named or not all(map(_only_sums_up, named)):
        return ()
    needed, waiting = set(), [id for job in named for id in _needs(job)]
    while waiting:
        if (id := waiting.pop()) in jobs and id not in needed:
            needed.add(id)
            waiting += _needs(jobs[id])
    return tuple(glob for id in sorted(needed) for glob in _name_globs(id, jobs[id]))


def _only_sums_up(job: Mapping[str, Any]) -> bool:
    """Whether a workflow's job runs after failures, and does no work of its own.

    Work takes an action, to check out or download. A job with an action sums up only if it reads the others' results.
    """
    steps = steps if isinstance(steps := job.get("steps"), list) else []
    uses_actions = any("uses" in _table(part) for part in (job, *steps))
    reads_results = _RESULTS_OF_NEEDS.search(str([steps, job.get("env"), job.get("with")]))
    return bool(_RUNS_AFTER_FAILURE.search(str(job.get("if"))) and (reads_results or not uses_actions))


def _table(value: object) -> Mapping[Any, Any]:
    return value if isinstance(value, Mapping) else {}


def _needs(job: Mapping[str, Any]) -> list[str]:
    needs = job.get("needs")
    return [need for need in (needs if isinstance(needs, list) else [needs]) if isinstance(need, str)]


def _name_globs(id: str, job: Mapping[str, Any]) -> tuple[str, ...]:
    """Globs on the names under which a workflow's job reports.

    GitHub adds a matrix's values to a job's name, and a called workflow's own jobs.
    """
    written = job.get("name")
    name = _EXPRESSION.sub("*", written) if isinstance(written, str) else id
    # A name that is nothing but an expression would stand for every job.
    return (name, f"{name} (*)", f"{name} / *", f"{name} (*) / *") if name.strip("* ") else ()
