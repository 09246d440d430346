"""Random events, faults and restarts. Afterwards each failure has been reported exactly once.

The seed fixes what happens, though not how it interleaves. For more of them: SAMEHERE_SEEDS=100 pytest -k simulation
"""

import asyncio
import os
import random
from collections import Counter

import pytest

from bot.ingest.events import is_of_interest
from tests.faults.reports import reports
from tests.harness import stored
from tests.harness.logs import pytest_log

SEEDS = range(int(os.environ.get("SAMEHERE_SEEDS", 1)))
STEPS = 50
ERRORS = {
    "test_uploads": "ConnectionResetError: the peer left",
    "test_evicts": "KeyError: 'oldest'",
    "test_parses": "EOFError: the header is short",
}
KNOWN = "test_uploads"
TROUBLES = [
    {"status": 502},
    {"status": 200},
    {"status": 500, "message": "Server Error"},
    {"drop": True},
    {"delay": 0.2},
]


class Simulation:
    def __init__(self, world, seed, processes):
        self.world, self.rng, self.processes = world, random.Random(seed), processes
        self.webhooks = world.github.webhooks
        self.repos = [world.repo, world.github.add_repo("acme/gadgets")]
        self.known = {repo: repo.open_issue(f"{KNOWN} is flaky", labels=["Flaky"]) for repo in self.repos}
        self.failures, self.pulls, self.commands, self.held = [], [], [], []

    async def run(self):
        self.bots = [await self.world.start() for _ in range(self.processes)]
        steps = {self.event: 10, self.trouble: 5, self.release: 1, self.repeat: 1, self.revoke: 1, self.restart: 2}
        for step in self.rng.choices(list(steps), list(steps.values()), k=STEPS):
            await step()
            await asyncio.sleep(self.rng.random() / 12)
        await self.release()
        await self.webhooks.delivered()
        await self.restart()  # which asks for what is still missing
        await self.world.until(self.all_arrived, 60)
        await self.world.settle(60)

    def all_arrived(self):
        deliveries = self.webhooks.deliveries
        arrived = {delivery.guid for delivery in deliveries if 200 <= delivery.status < 300}
        return not self.webhooks.unsent and all(
            delivery.guid in arrived for delivery in deliveries if matters(delivery)
        )

    async def event(self):
        happen, fate = self.rng.choice([self.on_main, self.on_main, self.on_pull, self.command]), self.rng.random()
        with self.webhooks.dropped() if fate < 0.1 else self.webhooks.held() as deliveries:
            happen(self.rng.choice(self.repos))
        if fate > 0.3:
            self.webhooks.release(deliveries)
        elif fate >= 0.1:
            self.held += deliveries

    def on_main(self, repo):
        self.fail(repo, repo, [self.rng.choice(sorted(ERRORS))])  # tests that one commit breaks would share an issue

    def on_pull(self, repo):
        self.pulls.append(pull := repo.open_pull(fork=self.rng.random() < 0.3, by=f"author-{len(self.pulls)}"))
        self.fail(repo, pull, [KNOWN])

    def fail(self, repo, on, tests):
        run = self.world.run(on)
        for name in ["linux", "windows"][: self.rng.randint(1, 2)]:
            job = run.job(pytest_log(*((f"tests/test_it.py::{test}", ERRORS[test]) for test in tests)), name=name)
            self.failures += [(repo, test, job) for test in tests]
        run.finish()

    def command(self, repo):
        self.commands.append(self.known[repo].comment("@bot help"))

    async def trouble(self):
        server = self.rng.choice([self.world.github] * 5 + [self.world.github.storage])
        method, trouble = self.rng.choice(["GET", "POST", "POST", "PATCH"]), self.rng.choice(TROUBLES)
        # Nothing tells a proxy's page with status 200 from a log.
        if server is self.world.github or trouble != {"status": 200}:
            server.fault(method, "", after=self.rng.random() < 0.6, times=self.rng.randint(1, 3), **trouble)

    async def release(self):
        self.rng.shuffle(self.held)
        self.webhooks.release(self.held)
        self.held = []

    async def repeat(self):
        self.webhooks.repeat(self.webhooks.deliveries[-self.rng.randint(1, 12) :])

    async def revoke(self):
        self.world.github.tokens.clear()

    async def restart(self):
        """With next to no grace, its tasks are cut off wherever they are."""
        await self.bots.pop(0).stop()
        await self.webhooks.delivered()
        self.bots.append(await self.world.start())


def matters(delivery):
    return is_of_interest(delivery.event, delivery.payload.get("action"), delivery.payload.get("state"))


def story(world, job, issues):
    writes = [f"{write.at:.2f} {write.method} {write.path}: {write.status}" for write in world.github.writes]
    return "\n".join([job.html_url, *(issue.bot_text for issue in issues), *writes])


@pytest.mark.parametrize("seed", SEEDS)
async def test_each_failure_is_reported_exactly_once(world, database_url, seed, monkeypatch):
    monkeypatch.setattr("bot.queue.worker.POLL_SECONDS", 0.1)
    world.env["DATABASE_URL"] = database_url
    processes = 1 if database_url.startswith("sqlite") else 2
    simulation = Simulation(world, f"{seed} {processes}", processes)

    await simulation.run()

    assert len(simulation.failures) > 10
    for repo, test, job in simulation.failures:
        issues = [issue for issue in repo.issues.values() if test in issue.title]
        assert [reports(issue, job) for issue in issues] == [1], story(world, job, issues)
    assert {len(pull.bot_comments) for pull in simulation.pulls} <= {1}
    replies = [
        comment
        for issue in simulation.known.values()
        for comment in issue.bot_comments
        if "Same here" not in comment.body
    ]
    assert Counter(reply.issue for reply in replies) == Counter(command.issue for command in simulation.commands)
    assert (await simulation.bots[0].get("/healthz")).json["stuck"] == 0
    assert stored.differences(database_url) == []
