"""Turns an Azure Pipelines build's timelines into its jobs and their attempts, without I/O."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

import msgspec

from bot.ci.listings import JobOutcome, ListedJob, seconds_of

# The job running on agent Azure Pipelines 2 ran longer than the maximum time of 60 minutes.
_TIME_LIMIT = re.compile(r"ran longer than the maximum time|exceeded the maximum allowed time")


class CamelCased(msgspec.Struct, frozen=True, rename="camel"):
    pass


class ShallowReference(CamelCased, frozen=True):
    id: str | int | None = None
    name: str | None = None
    type: str | None = None


class _RecordIssue(CamelCased, frozen=True):
    type: str | None = None
    message: str | None = None


class _EarlierAttempt(CamelCased, frozen=True):
    timeline_id: str | None = None
    record_id: str | None = None


class TimelineRecord(CamelCased, frozen=True):
    """A stage, a phase, a job or a task, each the parent of the next."""

    id: str
    parent_id: str | None = None
    type: str | None = None
    name: str | None = None
    identifier: str | None = None
    result: str | None = None
    attempt: int | None = None
    start_time: str | None = None
    finish_time: str | None = None
    log: ShallowReference | None = None
    issues: tuple[_RecordIssue, ...] | None = None
    previous_attempts: tuple[_EarlierAttempt, ...] | None = None


class Timeline(CamelCased, frozen=True):
    records: tuple[TimelineRecord, ...] | None = None


@dataclass(frozen=True, slots=True)
class AzureJob:
    record: TimelineRecord
    tasks: Sequence[TimelineRecord]
    stage: str | None


def jobs_in(timelines: Sequence[Timeline], pipeline: str, build: str, url: str) -> list[ListedJob[AzureJob]]:
    """Each job of the first, current timeline with its attempts, under its check's name: `PIPELINE (STAGE JOB)`."""
    by_id, attempts = {record.id: record for record in timelines[0].records or ()}, _attempts(timelines)
    jobs, seen = [], Counter[str]()
    for current in sorted((job_record for job_record in by_id.values() if job_record.type == "Job"), key=_known_as):
        parent = by_id.get(current.parent_id or "")
        stage = by_id.get(parent.parent_id or "") if parent and parent.type == "Phase" else parent
        is_shown = stage and stage.name not in (None, "__default", current.name)
        title = f"{stage.name} {current.name}" if stage and is_shown else str(current.name)
        seen[title] += 1
        name = f"{pipeline} ({title if seen[title] == 1 else f'{title} #{seen[title]}'})"
        # Test.Linux.py312 is one job of the matrix Test.Linux.
        matrix, _, variant = _known_as(current).rpartition(".")
        ids = [*(previous.record_id for previous in current.previous_attempts or ()), current.identifier, current.id]
        its_own = {
            number: attempt_record for id in filter(None, ids) for number, attempt_record in attempts[id].items()
        }
        jobs += [
            ListedJob(
                id=f"{build} {name} {number}",
                name=name,
                identity=f"{pipeline}/{matrix} ({variant})" if matrix else name,
                outcome=_outcome(record),
                url=f"{url}&view=logs&jobId={quote(record.id, safe='')}",
                detail=AzureJob(record, tasks, stage.identifier if stage else None),
                linked_as=(record.id.lower(),),
                started_at=seconds_of(record.start_time),
                finished_at=seconds_of(record.finish_time),
            )
            for number, (record, tasks) in sorted(its_own.items())
        ]
    return jobs


_Attempts = dict[int, tuple[TimelineRecord, list[TimelineRecord]]]


def _attempts(timelines: Sequence[Timeline]) -> dict[str, _Attempts]:
    """Each attempt's record and tasks, by the job's id and by its identifier, since a retry may change the id."""
    attempts: dict[str, _Attempts] = defaultdict(dict)
    for records in (timeline.records or () for timeline in reversed(timelines)):
        children = defaultdict(list)
        for record in records:
            children[record.parent_id].append(record)
        for job in (job_record for job_record in records if job_record.type == "Job"):
            for id in (job.id, _known_as(job)):
                attempts[id][job.attempt or 1] = job, children[job.id]
    return attempts


def _known_as(record: TimelineRecord) -> str:
    return record.identifier or record.id


def errors_of(record: TimelineRecord) -> list[str]:
    return [issue.message for issue in record.issues or () if issue.type == "error" and issue.message]


def _outcome(job: TimelineRecord) -> JobOutcome:
    """The outcome of a job in the timeline. A job that runs out of time is `canceled`, like one that a person stops."""
    if job.result != "succeeded" and any(_TIME_LIMIT.search(issue.message or "") for issue in job.issues or ()):
        return "soft failed" if job.result == "succeededWithIssues" else "timed out"
    if job.result == "abandoned":
        return "failed" if errors_of(job) else "aborted"
    outcomes: dict[str | None, JobOutcome] = {
        None: "running",
        "succeeded": "passed",
        "succeededWithIssues": "soft failed",
        "failed": "failed",
        "canceled": "aborted",
    }
    return outcomes.get(job.result, "skipped")
