"""Asks again for deliveries that never arrived, since GitHub repeats none by itself."""

import asyncio
import logging
import time

from bot.github.payloads import DeliveryAttempt
from bot.ingest.events import is_of_interest
from bot.model.times import DAY, HOUR
from bot.queue.context import Services
from bot.queue.tasks import INSTALLATION_EVENTS, Redeliver
from bot.runtime.errors import Later, Refused
from bot.store import operations

log = logging.getLogger(__name__)

REDELIVERY_WINDOW = 3 * DAY
# GitHub can list a delivery minutes after it was made.
LISTING_DELAY = 600.0
REPLAYED_AFTER_LOSS = HOUR
# GitHub's secondary limit allows about 180 such requests a minute.
BURST, PAUSE_SECONDS = 60, 30.0
_CHECKED = "deliveries checked"


async def redeliver(services: Services, work: Redeliver) -> None:
    """Ask GitHub to send the missed deliveries again.

    The oldest go first, in bursts, and each burst's progress is kept.
    """
    assert services.app is not None
    started = time.time()
    checked = await services.database.read(lambda connection: operations.moment(connection, _CHECKED))
    missed = await _missed(
        services, max((checked or 0.0) - LISTING_DELAY, started - REDELIVERY_WINDOW), checked is None
    )
    for count, attempt in enumerate(missed, 1):
        try:
            await services.app.redeliver(attempt.id)
        except Refused as refusal:
            log.warning("delivery %s cannot be had again: %s", attempt.guid, refusal)
        except Later as wait:
            await asyncio.sleep(wait.seconds)  # giving up would mean listing them all again
            raise Later(0, str(wait)) from wait
        if count % BURST == 0 and count < len(missed):
            await _note_checked(services, attempt.delivered_at.timestamp())
            await asyncio.sleep(PAUSE_SECONDS)
    await _note_checked(services, started)


async def _missed(services: Services, since: float, is_first: bool) -> list[DeliveryAttempt]:
    """The deliveries since then that never arrived, the oldest first."""
    assert services.app is not None
    missed: dict[str, DeliveryAttempt] = {}
    arrived: set[str] = set()
    async for attempt in services.app.delivery_attempts():
        if attempt.delivered_at.timestamp() < since:
            break
        if _has_arrived(attempt) and not (is_first and _may_be_lost(attempt, services.born_at)):
            arrived.add(attempt.guid)
        # The list does not give a status's state.
        elif attempt.event in INSTALLATION_EVENTS or is_of_interest(attempt.event, attempt.action, "failure"):
            missed[attempt.guid] = attempt
    return [attempt for guid, attempt in reversed(missed.items()) if guid not in arrived]


async def _note_checked(services: Services, until: float) -> None:
    await services.database.write(lambda connection: operations.set_moment(connection, _CHECKED, until))


def _has_arrived(attempt: DeliveryAttempt) -> bool:
    return 200 <= attempt.status_code < 300 or attempt.status_code in (400, 413)


def _may_be_lost(attempt: DeliveryAttempt, born_at: float) -> bool:
    """Whether a delivery is a result that an earlier database accepted, and may not have finished with.

    Markers keep it from repeating.
    """
    is_result = attempt.event == "status" or (
        attempt.event in ("check_run", "workflow_run") and attempt.action == "completed"
    )
    return is_result and born_at - REPLAYED_AFTER_LOSS < attempt.delivered_at.timestamp() < born_at
