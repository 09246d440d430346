"""Any other service: what its check run says in its own text and annotations."""

import asyncio

from bot.failures import Reading, read_annotations, read_text
from bot.github import payloads
from bot.github.api import RepoApi


async def check_readings(api: RepoApi, check: payloads.CheckRun) -> list[Reading]:
    output, readings = check.output, []
    if text := "\n".join(part for part in (output.summary, output.text) if part):
        readings.append(await asyncio.to_thread(read_text, text))
    if output.annotations_count:
        readings.append(await asyncio.to_thread(read_annotations, await api.annotations(check.id)))
    return readings
