"""Reads the text and annotations of a check run, for any service without a reader of its own."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bot.ci.service import FinishedJob, Read, Service, job_of, names_a_failed_test, trigger_of
from bot.failures import Reading, combine, read_annotations, read_text
from bot.github.results import Result
from bot.model.jobs import Job
from bot.policy.authors import WORKFLOW_LOGIN
from bot.policy.trust import Trigger
from bot.queue.context import RepoContext


class OtherService(Service):
    name = "other"

    def __init__(self, repo: RepoContext, hint: str | None = None) -> None:
        """`hint` tells the operator how to have this service's logs read."""
        super().__init__(repo)
        self._hint = hint

    def recognises(self, link: str, app: str) -> bool:
        return True

    def stand_in(self, result: Result) -> tuple[Job, Trigger]:
        job = job_of(result, f"{'c' if result.check else 's'}{result.id}")
        return replace(job, is_report=f"{result.app}[bot]" == WORKFLOW_LOGIN), trigger_of(result)

    async def jobs(self, result: Result) -> Sequence[FinishedJob]:
        return [] if result.cancelled else [FinishedJob(*self.stand_in(result), partial(self._read, result))]

    async def _read(self, result: Result, job: Job) -> Read:
        reading = combine([] if result.passed else await own_words(self, result))
        if result.passed or names_a_failed_test(reading):
            return Read(job, reading)
        # Only the dashboard shows a problem. `combine` would make it a sign too, which a pull request's comment quotes.
        problem = self._hint or "its log is not on a server that is configured under [[ci]]"
        return Read(job, replace(reading, problem=problem, finished=False))


async def own_words(service: Service, result: Result) -> list[Reading]:
    """The text and the annotations of a check run, which everyone who sees the repository can read."""
    if result.check is None:
        return []
    output, readings = result.check.output, []
    if text := "\n".join(part for part in (output.summary, output.text) if part):
        readings.append(await asyncio.to_thread(read_text, text, service.patterns))
    if output.annotations_count:
        readings.append(await asyncio.to_thread(read_annotations, await service.repo.api.annotations(result.id)))
    return readings
