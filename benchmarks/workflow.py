"""The bot as a workflow on a large tracker: the jobs that it starts, and the cost of each kind of run.

usage: python -m benchmarks.workflow [ISSUES]

Each run is the real command on an empty folder. The action's own installation is not included. The token's rate limit
is reset before each run, as if an hour had passed.
"""

import asyncio
import random
import re
import resource
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.busy import log_of, write_history
from tests.harness.runner import WORKFLOW_PATH, Runner, evaluate, load_yaml
from tests.harness.world import World

STEP = {"run": "python -m bot run --state state", "env": {"GITHUB_TOKEN": "${{ github.token }}"}}
COMMENTS_PER_ISSUE = 4
DAYS = 31


def write_discussions(world: World) -> None:
    """Repeated sentences would compress far better than what people write. A third of the issues stay open."""
    rng = random.Random(1)
    words = ["".join(rng.choices("etaoinshrdlucmfwypvbg", k=rng.randint(2, 9))) for _ in range(20_000)]
    pool = rng.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=1_000_000)

    def text(length: int) -> str:
        start = rng.randrange(len(pool) - length)
        return " ".join(pool[start : start + length])

    for issue in world.repo.issues.values():
        with world.ago(seconds=(world.github.clock.now() - issue.created_at).total_seconds()):
            if "flaky" not in issue.title:
                issue.title, issue.body = text(8), text(250)
                issue.applied_labels = [world.repo.label(rng.choice(["Bug", "Feature"]))] if issue.number % 2 else []
            for _ in range(rng.randint(0, 2 * COMMENTS_PER_ISSUE)):
                issue.comment(text(40), by=rng.choice(["maintainer", "reporter"]))
            if issue.number % 3:
                issue.state, issue.state_reason, issue.closed_at = "closed", "completed", issue.updated_at


def cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


async def measure(world: World, what: str, event=None) -> str:
    """Returns what the job summary says of the index."""
    runner, quota = Runner(world, event), world.repo.workflow_quota
    quota.remaining = quota.limit
    world.github.requests.clear()
    before = cpu_seconds()
    assert await runner.run_steps([STEP]), runner.log
    state = runner.run.upload("samehere-state", {"samehere.db": (runner.workspace / "state/samehere.db").read_bytes()})
    requests, megabytes = world.github.requests, len(state.archive) / 1e6
    print(f"{what}: {len(requests)} requests, {cpu_seconds() - before:.1f} s of CPU, {megabytes:.1f} MB zipped")
    if len(requests) < 30:
        paths = Counter(re.sub(r".*/repos/acme/(widgets/)?|\d+", "", request.path) for request in requests)
        print("   ", ", ".join(path if count == 1 else f"{path} ({count})" for path, count in paths.items()))
    progress = "".join(re.findall(r"The index holds.*?of 3\)", runner.summary.read_text()))
    if progress:
        print("   ", progress)
    return progress


async def count_jobs(world: World) -> None:
    world.repo.private = True
    await world.cli("init", token=True, GITHUB_REPOSITORY=world.repo.full_name)
    workflow = load_yaml((world.home / WORKFLOW_PATH).read_text())
    hours = workflow["on"]["schedule"][0]["cron"].split()[1]
    print(f"An idle private repository: {DAYS * 24 // int(hours.partition('/')[2] or 1)} jobs in {DAYS} days")
    world.repo.workflow_events = events = []
    for number in range(10):
        for state in ("pending", "success"):
            world.repo.add_status(world.repo.head, f"ci/circleci: part {number}", state)
    contexts = [{"github": {"event_name": name, "event": payload}} for name, payload in events]
    jobs = sum(bool(evaluate(workflow["jobs"]["samehere"]["if"], context)) for context in contexts)
    print(f"A green build of another service, with {len(events)} statuses: {jobs} jobs")


async def fail(world: World, issue, what: str) -> str:
    world.repo.workflow_events = events = []
    job = world.job(log_of(issue.number), on=world.repo.open_pull())
    progress = await measure(world, what, events[-1])
    assert job.html_url in issue.bot_text
    return progress


async def main(issues: int = 20_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        async with World(Path(folder)) as world:
            await count_jobs(world)
            flaky = write_history(world, issues)
            write_discussions(world)
            flaky = [issue for issue in flaky if issue.state == "open"]
            comments = sum(len(issue.comments) for issue in world.repo.issues.values())
            print(f"{issues:,} issues with {comments:,} comments")
            progress = await fail(world, flaky[0], "The first run, which answers its own failure")
            while progress:
                progress = await measure(world, "A further run")
            # Each run looks back over the two minutes before the last.
            await asyncio.sleep(125)
            await measure(world, "A run that still looks back at the last")
            await measure(world, "Nothing to do")
            await fail(world, flaky[0], "A known flake on a pull request")
            await fail(world, flaky[1], "Another, whose test has not failed before")


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
