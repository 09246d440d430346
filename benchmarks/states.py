"""Plays made-up projects, whose true causes are known, through the real server, and scores what the bot said.

usage: python -m benchmarks.states [SEED]...
"""

import asyncio
import random
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from tests.harness import stored
from tests.harness.logs import pytest_log
from tests.harness.world import World

STEPS, HOURS_APART = 300, 1
JOBS = ("tests (linux)", "tests (macos)", "tests (windows)")
ERRORS = ("TimeoutError: no answer in 30 s", "ConnectionResetError: the peer left", "AssertionError: assert 2 == 3")
BUILD_ERROR = "src/store_{}.c:40:9: error: 'handle' undeclared (first use in this function)"
NETWORK_ERROR = "curl: (6) Could not resolve host: mirror-{}.example.org"
RERUN_CHANCE = 0.6


@dataclass(eq=False)
class Trouble:
    """Tests that fail with an error, or without tests, an error that stops the job."""

    kind: str
    error: str
    tests: tuple[str, ...] = ()
    rate: float = 1.0
    jobs: tuple[str, ...] = JOBS
    steps: range = range(STEPS)
    struck: Counter = field(default_factory=Counter)


def flakes_of(rng: random.Random) -> list[Trouble]:
    flakes = [
        Trouble("flake", rng.choice(ERRORS), (f"tests/test_area_{n}.py::test_flake_{'abcdefgh'[n]}",), rate)
        for n, rate in enumerate([0.01, 0.02, 0.03, 0.05, 0.05, 0.15, 0.12, 0.12])
    ]
    flakes[5].jobs, flakes[6].steps, flakes[7].steps = JOBS[2:], range(STEPS // 2, STEPS), range(STEPS // 3)
    return flakes


def incidents_of(rng: random.Random) -> list[Trouble]:
    """One every 30 steps: a commit that breaks tests or the build, or an outage."""
    incidents = []
    for n, start in enumerate(range(25, STEPS - 25, 30)):
        steps, word = range(start, start + rng.randint(4, 12)), "abcdefghij"[n]
        tests = tuple(f"tests/test_{word}.py::test_broken_{word}_{m}" for m in range(rng.choice([1, 1, 5])))
        incidents.append(
            [
                Trouble("breakage", f"KeyError: '{word}'", tests, jobs=rng.choice([JOBS, JOBS[:1]]), steps=steps),
                Trouble("breakage", BUILD_ERROR.format(word), steps=steps),
                Trouble("outage", NETWORK_ERROR.format(word), rate=0.7, steps=range(start, start + 4)),
            ][n % 3]
        )
    return incidents


def own_bug(rng: random.Random, step: int, flakes: list[Trouble], incidents: list[Trouble]) -> Trouble:
    """Three in four look like known trouble: a flake's test with its usual error or another, or a mended breakage."""
    flake = rng.choice(flakes)
    mended = [incident for incident in incidents if incident.kind == "breakage" and incident.steps.stop + 6 < step]
    again = rng.choice(mended) if mended else flake
    return rng.choice(
        [
            Trouble("own", "ValueError: bad total", (f"tests/test_new.py::test_feature_{step}",)),
            Trouble("own", flake.error, flake.tests),
            Trouble("own", "NameError: name 'total' is not defined", flake.tests),
            Trouble("own", again.error, again.tests),
        ]
    )


def attempt(rng: random.Random, troubles: list[Trouble], job: str) -> tuple[str, str, list[Trouble]]:
    """The log, the conclusion, and what struck."""
    struck = [trouble for trouble in troubles if job in trouble.jobs and rng.random() < trouble.rate]
    if stopping := next((trouble for trouble in struck if not trouble.tests), None):
        return stopping.error, "failure", [stopping]
    failures = {test: trouble.error for trouble in struck for test in trouble.tests}
    log = pytest_log(*failures.items(), passed=["tests/test_basics.py::test_starts"], unnamed_passes=200)
    return log, "failure" if failures else "success", struck


async def play(world: World, rng: random.Random) -> Counter:
    flakes, incidents, score = flakes_of(rng), incidents_of(rng), Counter()
    with world.ago(days=60):
        for flake in flakes[1::3]:
            world.repo.open_issue(f"{flake.tests[0]} fails now and then", f"```\n{flake.error}\n```")
    world.configure("[issues]\nnew_per_day = 1000")  # its days pass in minutes
    bot, commits, on_main = await world.start(), {}, []
    for step in range(STEPS):
        present = [trouble for trouble in (*flakes, *incidents) if step in trouble.steps]
        in_code = [trouble for trouble in present if trouble.kind != "outage"]
        # Only a commit can change what the branch's code does.
        is_pull = rng.random() < 0.65 and in_code == on_main
        own = [own_bug(rng, step, flakes, incidents)] if is_pull and rng.random() < 0.2 else []
        with world.ago(hours=(STEPS - step) * HOURS_APART):
            pull = world.repo.open_pull({f"src/{step}.py": ""}, by=f"author-{step % 17}") if is_pull else None
            run = world.run(pull)
            attempts = [attempt(rng, present + own, name) for name in JOBS]
            jobs = [run.job(log, end, name=name) for name, (log, end, _) in zip(JOBS, attempts, strict=True)]
            run.finish()
        await world.settle()
        causes = {cause for *_, struck in attempts for cause in struck}
        if not pull:
            on_main, commits[run.commit.sha] = in_code, step
        elif causes:
            whose = "own" if set(own) & causes else "known" if all(trouble.struck for trouble in causes) else "first"
            score.update({whose: 1, f"{whose} excused": "Only known failures" in pull.bot_text})
        for cause in causes:
            cause.struck[step] += 1
        red = [job for job in jobs if job.failed]
        if pull and len(red) == 1 and rng.random() < RERUN_CHANCE:
            with world.ago(hours=(STEPS - step - 0.2) * HOURS_APART):
                red[0].rerun(*attempt(rng, present + own, red[0].name)[:2])
            await world.settle()
        if pull:
            pull.close()
    rows = (await bot.get("/api/repos/acme/widgets/flakes")).json["flakes"]
    assert stored.differences(stored.default_url(world)) == []
    score.update(runs=STEPS, requests=len(world.github.requests))
    return score + issues_scored(world, flakes, incidents) + insights_scored(rows, flakes, commits)


def issues_scored(world: World, flakes: list[Trouble], incidents: list[Trouble]) -> Counter:
    def is_about_a_flake(issue):
        return any(flake.tests[0] in issue.title for flake in flakes)

    called_flaky = [issue for issue in world.opened if issue.title.startswith("Flaky test")]
    others = [issue for issue in world.opened if not is_about_a_flake(issue)]
    seen = [flake for flake in flakes if len(flake.struck) > 1]
    issues = [[issue for issue in world.repo.issues.values() if flake.tests[0] in issue.title] for flake in seen]
    return Counter(
        {
            "called flaky": len(called_flaky),
            "truly flaky": sum(map(is_about_a_flake, called_flaky)),
            "flakes": len(seen),
            "with one issue": sum([issue.state for issue in its] == ["open"] for its in issues),
            "incidents": len(incidents),
            "their issues": len(others),
            "left open": sum(issue.state == "open" for issue in others),
        }
    )


def insights_scored(rows: list[dict], flakes: list[Trouble], commits: dict[str, int]) -> Counter:
    score = Counter()
    for flake in flakes:
        row = next((row for row in rows if row["test"] == flake.tests[0]), {})
        began, only_on, is_quiet = row.get("began"), row.get("only_on"), row.get("state") == "quiet"
        is_in_range = began and commits[began["after"]] < flake.steps.start <= commits[began["by"]]
        for is_true, is_said, is_right in [
            (flake.steps.start > 0, began, is_in_range),
            (flake.jobs != JOBS, only_on, only_on == list(flake.jobs)),
            (flake.steps.stop < STEPS, is_quiet, is_quiet),
        ]:
            is_found = bool(is_true and is_right)
            score.update({"insights": is_true, "found": is_found, "false": bool(is_said) and not is_found})
    return score


async def main(seeds: list[int]) -> None:
    score = Counter()
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            async with World(Path(folder)) as world:
                score += await play(world, random.Random(seed))
    for words, part, whole in [
        ("Pull requests with a bug of their own that were excused", "own excused", "own"),
        ("Those hit only by trouble that had struck before, and excused", "known excused", "known"),
        ("Those that were the first to meet their trouble, and excused", "first excused", "first"),
        ("Issues titled flaky that are about a flake", "truly flaky", "called flaky"),
        ("Flakes that struck twice and have exactly one issue, an open one", "with one issue", "flakes"),
        ("Issues for breakages and outages, against their number", "their issues", "incidents"),
        ("Of those, left open", "left open", "their issues"),
        ("Onsets, platforms and quiet flakes found", "found", "insights"),
    ]:
        print(f"{words}: {score[part]} of {score[whole]}")
    print(f"False onsets, platforms and quiet flakes: {score['false']}")
    print(f"API requests a run: {score['requests'] / score['runs']:.1f}")


if __name__ == "__main__":
    asyncio.run(main([int(seed) for seed in sys.argv[1:]] or [1, 2, 3]))
