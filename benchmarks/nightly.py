"""Plays a made-up Maven project with the traits of real, troubled CI through the real server, and scores the bot.

usage: python -m benchmarks.nightly [SEED]...

Its main runs once a night, its two jobs are separate suites, a fork often dies, and flakes come in bursts.
"""

import asyncio
import random
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from tests.harness import stored
from tests.harness.logs import maven_log
from tests.harness.world import World

DAYS, PULLS_A_DAY = 16, 7
SUITES = {
    "tests (storage)": [f"org.acme.{name}Test" for name in ("Ledger", "Journal", "Vault", "Index")],
    "tests (network)": [f"org.acme.{name}Test" for name in ("Relay", "Gossip", "Settings")],
}
ASSERTION, BOUND = "java.lang.AssertionError", "java.net.BindException: the port is taken by an earlier run"
# The failures of one flake, and how likely it is after a run without it and after one with it.
FLAKES = [
    ([("org.acme.LedgerTest", "balances", ASSERTION, 40)], 0.12, 0.12),
    ([("org.acme.JournalTest", "replays", "java.util.concurrent.TimeoutException", 88)], 0.06, 0.55),
    ([("org.acme.RelayTest", method, BOUND, line) for method, line in [("opens", 20), ("closes", 45)]], 0.1, 0.1),
]
DEAD_FORK = 0.5
BREAKAGE, BROKEN_DAYS = ("org.acme.VaultTest", "seals", "java.lang.NullPointerException", 31), range(5, 11)
FORGOTTEN_KEY = ("org.acme.SettingsTest", "documentsEachKey", f"{ASSERTION}: a key is missing from the manual", 17)
OWN_BUGS = [
    (("org.acme.LedgerTest", "balances", ASSERTION, 95), "src/main/java/org/acme/Ledger.java"),
    (("org.acme.LedgerTest", "balances", ASSERTION, 40), "src/test/java/org/acme/LedgerTest.java"),
    (FORGOTTEN_KEY, "src/main/java/org/acme/Settings.java"),
]


class Project:
    def __init__(self, world: World, rng: random.Random) -> None:
        self.world, self.rng, self.struck, self.titles = world, rng, [False] * len(FLAKES), defaultdict(list)

    async def run(self, on: object, hours_ago: float, certain: list[tuple]) -> bool:
        """One workflow run. Returns whether it was red."""
        rates = [again if struck else first for struck, (_, first, again) in zip(self.struck, FLAKES, strict=True)]
        self.struck = [self.rng.random() < rate for rate in rates]
        flaky = [test for struck, (tests, *_) in zip(self.struck, FLAKES, strict=True) if struck for test in tests]
        failures, is_red = {failure[:2]: failure for failure in (*flaky, *certain)}.values(), False
        with self.world.ago(hours=hours_ago):
            run = self.world.run(on)
            for name, classes in SUITES.items():
                failed = [failure for failure in failures if failure[0] in classes]
                dead_fork = "storage" in name and self.rng.random() < DEAD_FORK
                run.job(
                    maven_log(classes, failed, dead_fork), "failure" if failed or dead_fork else "success", name=name
                )
                is_red |= bool(failed or dead_fork)
            run.finish()
        await self.world.settle()
        for issue in self.world.opened:
            if issue.title not in self.titles[issue.number][-1:]:
                self.titles[issue.number].append(issue.title)
        return is_red


async def play(world: World, rng: random.Random) -> Counter:
    world.configure("[issues]\nnew_per_day = 1000")  # Its days pass in minutes.
    project, score, bot = Project(world, rng), Counter(), await world.start()
    for day in range(DAYS):
        inherited = [BREAKAGE] if day in BROKEN_DAYS else []
        for number in range(PULLS_A_DAY):
            hours_ago = (DAYS - day) * 24 - 2 * number - 1
            bug, path = rng.choice(OWN_BUGS) if rng.random() < 0.15 else (None, f"src/Part{day}x{number}.java")
            with world.ago(hours=hours_ago):
                pull = world.repo.open_pull({path: str(hours_ago)}, by=f"author-{rng.randrange(12)}")
            is_red = await project.run(pull, hours_ago, [*inherited, bug] if bug else inherited)
            if is_red and day >= 3:
                whose = "own" if bug else "innocent"
                score.update({whose: 1, f"{whose} excused": "Only known failures" in pull.bot_text})
            pull.close()
        await project.run(None, (DAYS - day) * 24 - 20, inherited)
    rows = (await bot.get("/api/repos/acme/widgets/flakes")).json["flakes"]
    assert stored.differences(stored.default_url(world)) == []
    flaky = [issue.title for issue in world.opened if issue.state == "open" and issue.title.startswith("Flaky test")]
    true = [title for title in flaky if any(tests[0][1] in title for tests, *_ in FLAKES)]
    score.update(flakes=len(FLAKES), housed=len(true), false=len(flaky) - len(true))
    # Both jobs build the module whose fork dies, and it dies in only one. Each test runs in only one job.
    only_on = [row for row in rows if row["only_on"] and "error in the fork" not in row["test"]]
    score.update(only_on=len(only_on), runs=DAYS * (PULLS_A_DAY + 1))
    score.update(retitled=sum(len(titles) - 1 for titles in project.titles.values()), writes=len(world.github.writes))
    return score


async def main(seeds: list[int]) -> None:
    score = Counter()
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            async with World(Path(folder)) as world:
                score += await play(world, random.Random(seed))
    print(f"Pull requests with a bug of their own that were excused: {score['own excused']} of {score['own']}")
    print(f"Innocent ones that were excused: {score['innocent excused']} of {score['innocent']}")
    print(f"Open issues for the {score['flakes']} flakes: {score['housed']}; for tests that are none: {score['false']}")
    print(f"Changes of title: {score['retitled']}; false claims of one platform: {score['only_on']}")
    print(f"Writes a run: {score['writes'] / score['runs']:.1f}")


if __name__ == "__main__":
    asyncio.run(main([int(seed) for seed in sys.argv[1:]] or [1, 2, 3]))
