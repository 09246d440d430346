"""Signed deliveries, their log, and the ways in which they go astray."""

import asyncio
import hmac
import json
import secrets
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime

import aiohttp

from tests.fakes.github.clock import timestamp


@dataclass(eq=False)
class Delivery:
    event: str
    body: bytes
    guid: str
    redelivery: bool = False
    id: int | None = None
    at: datetime | None = None
    status: int = 0  # stays 0 if nobody answered

    @property
    def payload(self):
        return json.loads(self.body)

    def json(self):
        payload = self.payload
        failure = f"Invalid HTTP Response: {self.status}" if self.status else "failed to connect to host"
        return {
            "id": self.id,
            "guid": self.guid,
            "delivered_at": timestamp(self.at),
            "redelivery": self.redelivery,
            "duration": 0.01,
            "status": "OK" if 200 <= self.status < 300 else failure,
            "status_code": self.status,
            "event": self.event,
            "action": payload.get("action"),
            "installation_id": payload.get("installation", {}).get("id"),
            "repository_id": payload.get("repository", {}).get("id"),
        }


class Webhooks:
    """Sends webhooks one at a time and in order. Whatever happens before `active` is set sends nothing."""

    def __init__(self, clock):
        self.secret = secrets.token_hex(16)
        self.active = False
        self.url = "https://bot.example.com/webhook"  # the App's setting, as the API reports it
        self.receivers = list  # gives the addresses that deliveries really go to, in turn; with none they fail
        self.gate = asyncio.Lock()  # deliveries wait while it is held
        self.deliveries = []
        self.unsent = 0
        self._clock = clock
        self._outbox = asyncio.Queue()
        self._held = None

    async def __aenter__(self):
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=30))
        self._courier = asyncio.create_task(self._deliver_forever())
        return self

    async def __aexit__(self, *_):
        self._courier.cancel()
        with suppress(asyncio.CancelledError):
            await self._courier
        await self._session.close()

    def send(self, event, payload):
        if not self.active:
            return
        delivery = Delivery(event, json.dumps(payload).encode(), str(uuid.uuid4()))
        if self._held is None:
            self.release([delivery])
        else:
            self._held.append(delivery)

    @contextmanager
    def held(self):
        """Yield a list that collects deliveries unsent. `release` it in any order, or never."""
        self._held = held = []
        try:
            yield held
        finally:
            self._held = None

    @contextmanager
    def dropped(self):
        """Lose the deliveries on their way: the log shows them as failed, so they can be requested again."""
        with self.held() as lost:
            yield lost
        for delivery in lost:
            self._record(delivery)

    def release(self, deliveries):
        for delivery in deliveries:
            self.unsent += 1
            self._outbox.put_nowait(delivery)

    def repeat(self, deliveries=None):
        """Deliver these again, or all so far, under the same GUIDs."""
        again = self.deliveries if deliveries is None else deliveries
        self.release([replace(delivery, redelivery=True, status=0) for delivery in again])

    async def delivered(self):
        await self._outbox.join()

    def headers(self, event, body, guid=None):
        return {
            "Content-Type": "application/json",
            "X-GitHub-Event": event,
            "X-GitHub-Delivery": guid or str(uuid.uuid4()),
            "X-Hub-Signature-256": f"sha256={hmac.digest(self.secret.encode(), body, 'sha256').hex()}",
        }

    async def _deliver_forever(self):
        while True:
            delivery = await self._outbox.get()
            async with self.gate:
                receivers = self.receivers()
            if receivers:
                receiver = receivers[len(self.deliveries) % len(receivers)]
                headers = self.headers(delivery.event, delivery.body, delivery.guid)
                with suppress(aiohttp.ClientError, TimeoutError):
                    async with self._session.post(receiver, data=delivery.body, headers=headers) as response:
                        delivery.status = response.status
            self._record(delivery)
            self.unsent -= 1
            self._outbox.task_done()

    def _record(self, delivery):
        # Real ids need more than 32 bits.
        delivery.id, delivery.at = 2**40 + len(self.deliveries), self._clock.now()
        self.deliveries.append(delivery)
