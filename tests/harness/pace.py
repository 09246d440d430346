"""The same waits, many times shorter."""

from functools import partial

from tests.harness.bots import BotProcess
from tests.harness.processes import Forked

SHORTER = {
    "bot.queue.worker.FIRST_DELAY": 0.02,
    "bot.queue.worker.LONGEST_DELAY": 0.3,
    "bot.queue.worker.POLL_SECONDS": 0.02,
    "bot.queue.worker.GRACE_SECONDS": 0.01,
    "bot.queue.postgres.HEARTBEAT_SECONDS": 0.1,
    "bot.maintenance.sweeps.AFTER_OUTAGE_SECONDS": 0.1,
    "bot.reconcile.writing.IN_FLIGHT_SECONDS": 0.5,
    "bot.reconcile.writing.LANDING_SECONDS": 0.05,
}


def hurry(monkeypatch):
    for name, seconds in SHORTER.items():
        monkeypatch.setattr(name, seconds)


class HurriedProcess(BotProcess):
    """A bot with shorter waits, whose writes may stay in flight for longer than a restart takes."""

    _constants = SHORTER | {
        "bot.reconcile.writing.IN_FLIGHT_SECONDS": 2.5,
        "bot.queue.intake.WRITE_SECONDS": 1.5,
        "bot.app.server.STOP_SECONDS": 1.5,
        "bot.store.database.SQLITE_SYNCHRONOUS": "OFF",
    }
    launch = staticmethod(partial(Forked, constants=_constants))


def shorten_leases(monkeypatch):
    """Shorten the queue's leases, so that a silent process counts as dead after a second and a half."""
    monkeypatch.setattr("bot.queue.postgres.CONNECTION_SECONDS", 0.5)
    monkeypatch.setattr("bot.queue.postgres.LEASE_SECONDS", 1.0)
    monkeypatch.setattr("bot.queue.postgres.DEAD_AFTER_SECONDS", 1.5)
