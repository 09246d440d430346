"""POST /webhook: verify, store, answer. The work happens off the request."""

import asyncio
import logging
from urllib.parse import parse_qs

import msgspec
from aiohttp import web
from gidgethub import ValidationFailure
from gidgethub.sansio import validate_event

from bot.github.payloads import Delivery, Payload, without_lone_surrogates
from bot.ingest.events import task_for
from bot.queue.context import Services
from bot.queue.intake import Intake
from bot.queue.tasks import EVENTS
from bot.store.database import DatabaseUnavailable

log = logging.getLogger(__name__)

LARGEST_DELIVERY = 26 << 20
"""GitHub sends nothing over 25 MB."""

_read_delivery = msgspec.json.Decoder(Delivery).decode
_read_any_object = msgspec.json.Decoder(Payload).decode


class WebhookRoute:
    def __init__(self, services: Services) -> None:
        self.secret: str | None = None
        self.refused = asyncio.Event()
        """Set when a delivery could not be stored, and so has to be asked for again."""
        self._intake = Intake(services.queue)
        self._answers = {status: services.metrics.deliveries.labels(status) for status in (200, 202, 400, 401, 503)}

    async def receive(self, request: web.Request) -> web.Response:
        if self.secret is None:
            return self._answer(503, "There is no App yet. Open the set-up link that the server printed.")
        headers = request.headers
        signature = headers.get("X-Hub-Signature-256", "")
        if not (signature.startswith("sha256=") and signature.isascii()):
            return self._answer(401, "The X-Hub-Signature-256 header is missing. Give the App a webhook secret.")
        body = await request.read()
        try:
            validate_event(body, signature=signature, secret=self.secret)
        except ValidationFailure:
            return self._answer(401, "The signature is wrong. GITHUB_WEBHOOK_SECRET must be the App's webhook secret.")
        event, guid = headers.get("X-GitHub-Event", ""), headers.get("X-GitHub-Delivery", "")
        if not (event and guid and guid.isascii()):
            return self._answer(400, "The X-GitHub-Event or X-GitHub-Delivery header is missing.")
        try:
            delivery = _parse(event, body)
        except (ValueError, RecursionError) as error:
            return self._answer(400, f"The body is not a JSON payload of this event: {error}")
        if delivery is None or (task := task_for(event, guid, delivery)) is None:
            return self._answer(200, "Of no interest.")
        try:
            await self._intake.accept(task)
        except DatabaseUnavailable as outage:
            log.error("cannot store a delivery: %s", outage, extra={"fields": {"delivery": guid}})
            self.refused.set()
            return self._answer(503, "The database is unavailable. This delivery will be asked for again.")
        return self._answer(202, "")

    def _answer(self, status: int, text: str) -> web.Response:
        self._answers[status].inc()
        return web.Response(status=status, text=text or None)


def _parse(event: str, body: bytes) -> Delivery | None:
    if body.startswith(b"payload="):  # a hook whose content type is set to a form
        body = parse_qs(body.decode()).get("payload", [""])[0].encode()
    if event not in EVENTS:
        _read_any_object(body)
        return None
    try:
        return _read_delivery(body)
    except msgspec.DecodeError:
        return _read_delivery(without_lone_surrogates(body))
