"""A step with `continue-on-error` prints what a failed step does, and the jobs API lists it as a success."""

import random
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from bot.ci.actions_steps import WithoutSteps, tolerated_steps
from bot.failures import LogReader, read_text
from bot.github.payloads import Step
from tests.behaviour.threads import flaky_issue, links, verdict
from tests.harness.logs import TEST, pytest_log

EXIT = "##[error]Process completed with exit code 1."
LINT = f"shop/cart.py:12: error: Missing return statement\n{EXIT}"
TESTS = f"{pytest_log()}{EXIT}"
OTHER_TESTS = f"{pytest_log('tests/test_nightly.py::test_new_parser')}{EXIT}"
COMPOSITE = "##[group]Run an inner step\nworking"
START = datetime(2026, 3, 2, 8, 0, tzinfo=UTC)


def job_of(*steps, seconds=10.0):
    """The log and the API's list for steps that each have an output and a conclusion, and take this long."""
    lines, listed = [], []
    for index, (output, conclusion) in enumerate(steps):
        start, end = (START + timedelta(seconds=seconds * moment) for moment in (index, index + 0.99))
        times = {"started_at": f"{start:%FT%TZ}", "completed_at": f"{end:%FT%TZ}"}
        listed.append({"number": index + 2, "name": f"Step {index}", "conclusion": conclusion, **times})
        if conclusion != "skipped":
            lines.append(f"{start:%FT%T.%f}0Z ##[group]Run step {index}\n")
            lines += [f"{end:%FT%T.%f}0Z {line}\n" for line in output.splitlines()]
    return "".join(lines).encode(), listed


def tolerated(log, listed):
    reader = LogReader()
    reader.feed(log)
    reader.finish()
    return tolerated_steps(reader.steps_with_errors(), msgspec.convert(listed, list[Step]))


@pytest.mark.parametrize(
    ("steps", "seconds", "places"),
    [
        ([(LINT, "success"), (TESTS, "failure")], 10, [0]),
        ([(TESTS, "failure"), ("", "skipped"), (LINT, "success")], 10, [1]),
        ([(LINT, "failure"), (TESTS, "failure")], 10, []),
        ([(LINT, "success"), (TESTS, "failure")], 0.1, [0]),
        ([(COMPOSITE, "success"), (LINT, "success"), (TESTS, "failure")], 10, [2]),
        ([(COMPOSITE, "success"), (LINT, "success"), (TESTS, "failure")], 0.1, []),
        ([(f"{LINT}\n{COMPOSITE}\n{TESTS}", "failure")], 10, []),
        ([(LINT, "success"), (TESTS, "success"), ("no word of error", "failure")], 10, []),
        ([(TESTS, "success"), (TESTS, "failure")], 10, []),
    ],
    ids=[
        *("before the tests", "after the tests", "both failed", "within one second", "after a composite action"),
        *("neither time nor place tells", "inside a composite action", "the list disagrees", "retried by a later step"),
    ],
)
def test_a_step_is_tolerated_only_if_it_is_known_to_have_succeeded(steps, seconds, places):
    assert [step.place for step in tolerated(*job_of(*steps, seconds=seconds))] == places


def test_an_error_in_the_cleanup_is_not_the_last_steps():
    log, listed = job_of((TESTS, "success"), ("##[error]The cache was not saved", "failure"))
    log = log.replace(b"##[group]Run step 1", b"Post job cleanup.")
    assert [step.place for step in tolerated(log, listed)] == [0]


def test_a_test_that_fails_again_in_a_later_step_explains_both_steps():
    log, _ = job_of((TESTS, "success"), (TESTS, "failure"))
    assert read_text(log.decode()).unexplained is None


def test_emptying_a_step_does_not_depend_on_the_pieces():
    log, listed = job_of((LINT, "success"), (TESTS, "failure"))
    steps, chance = tolerated(log, listed), random.Random(1)
    whole = WithoutSteps(steps)(log)
    assert b"Missing return" not in whole
    assert whole.split(b"\n")[3:] == log.split(b"\n")[3:]
    for _ in range(50):
        cuts, rewrite = sorted(chance.sample(range(len(log)), 20)), WithoutSteps(steps)
        assert b"".join(rewrite(log[start:end]) for start, end in zip([0, *cuts], [*cuts, None], strict=True)) == whole


async def finish(world, pull, *steps):
    run = world.run(pull)
    job = run.job(None, None)
    log, job.steps = job_of(*steps)
    job.complete(log)
    run.finish()
    await world.settle()
    return job


async def test_only_the_step_that_failed_the_job_is_judged(world):
    issue = flaky_issue(world)
    await world.start()

    await finish(world, pull := world.repo.open_pull(), (LINT, "success"), (OTHER_TESTS, "success"), (TESTS, "failure"))
    assert "Known flaky" in verdict(pull)
    assert "❌" not in verdict(pull)

    await finish(world, pull := world.repo.open_pull(), (LINT, "failure"), (TESTS, "failure"))
    assert "❌" in verdict(pull)

    job = await finish(world, pull := world.repo.open_pull(), (TESTS, "success"), (LINT, "failure"))
    assert links(issue, job) == 0
    assert "Known flaky" not in pull.bot_text


async def test_a_flake_in_a_tolerated_step_still_counts(world):
    issue = flaky_issue(world)
    await world.start()
    flaked = f"{pytest_log(flaky=[TEST])}{EXIT}"
    job = await finish(world, world.repo.open_pull(), (flaked, "success"), (LINT, "failure"))
    assert links(issue, job) == 1
