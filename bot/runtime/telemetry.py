"""Structured logs and Prometheus metrics."""

import json
import logging
import logging.handlers
import queue
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from prometheus_client import CollectorRegistry, Counter, Gauge

from bot.failures import redact

current_delivery: ContextVar[str] = ContextVar("delivery", default="")


class Metrics:
    """The Prometheus metrics. No label names a repository, since some are private."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self.deliveries = self._counter("deliveries", "Webhook deliveries, by answer.", "status")
        self.tasks = self._counter("tasks", "Tasks run, by kind and outcome.", "kind", "outcome")
        self.writes = self._counter("writes", "Writes to GitHub, by action and outcome.", "action", "outcome")
        self.log_bytes = self._counter("log_bytes", "Bytes of CI logs read.")
        self.queue_depth = self._gauge("queue_depth", "Accepted work that is not finished.")
        self.queue_age = self._gauge("queue_age_seconds", "The age of the oldest unfinished work.")
        self.stuck = self._gauge("stuck_tasks", "Work that kept failing and waits for an operator.")
        self.rate_limit = self._gauge("rate_limit_remaining", "GitHub requests left this hour.", "installation")

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(name, meaning, labels, namespace="samehere", registry=self.registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, labels, namespace="samehere", registry=self.registry)


class JsonFormatter(logging.Formatter):
    def __init__(self, secrets: Sequence[str]) -> None:
        super().__init__()
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": self._without_secrets(record.getMessage()),
            **getattr(record, "fields", {}),
        }
        if delivery := current_delivery.get():
            entry["delivery"] = delivery
        if record.exc_info:
            entry["traceback"] = self._without_secrets(self.formatException(record.exc_info))
        return json.dumps(entry)

    def _without_secrets(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[redacted]")
        return redact(text)


@contextmanager
def json_logs(secrets: Sequence[str]) -> Iterator[None]:
    """Log one JSON object a line to standard error, from a thread, so that a slow reader cannot stall the server."""
    lines: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    handler = logging.handlers.QueueHandler(lines)
    handler.setFormatter(JsonFormatter(secrets))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("bot").setLevel(logging.INFO)
    listener = logging.handlers.QueueListener(lines, logging.StreamHandler(sys.stderr))
    listener.start()
    try:
        yield
    finally:
        listener.stop()
