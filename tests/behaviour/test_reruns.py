"""Re-runs, automatic and asked for."""

from tests.behaviour.threads import MINE, command, fail, flaky_issue, said, verdict
from tests.harness.logs import TEST, passing_log, pytest_log


async def start_automatic(world):
    flaky_issue(world)
    world.configure("[rerun]\nautomatic = true")
    await world.start()
    return world.repo.open_pull()


async def test_known_flakes_run_again_once_when_the_workflow_ends(world):
    pull = await start_automatic(world)
    run = world.run(pull)
    job = run.job(pytest_log())
    build = world.build(pytest_log(), on=pull)
    await world.settle()
    assert run.reruns == 0
    assert build.rebuilds == 1
    assert "starts when the workflow has ended" in verdict(pull)
    run.finish()
    await world.settle()
    job.rerun(pytest_log())
    again = world.build(pytest_log(), on=pull)
    await world.settle()
    assert run.reruns == 1
    assert build.rebuilds == 1
    assert again.rebuilds == 0


async def test_a_failure_whose_log_is_still_being_read_holds_the_rerun_back(world):
    run = world.run(await start_automatic(world))
    run.job(pytest_log(), name="linux")
    slow = run.job(pytest_log(MINE), name="macos")
    world.github.fault("GET", f"/jobs/{slow.id}/logs", delay=0.7)
    run.finish()
    await world.settle()
    assert run.reruns == 0


async def test_a_failure_that_nobody_can_explain_holds_it_back_too(world):
    run = world.run(await start_automatic(world))
    run.job(pytest_log(), name="linux")
    run.job("io.c:12:5: error: 'fd' undeclared", name="build")
    run.finish()
    await world.settle()
    assert run.reruns == 0


async def test_a_new_push_drops_what_was_waiting(world):
    run = world.run(pull := await start_automatic(world))
    run.job(pytest_log())
    await command(world, pull, "@bot rerun", pull.author)
    pull.push()
    run.finish()
    await world.settle()
    assert run.reruns == 0


async def test_the_author_gets_three_reruns_and_a_stranger_none(world):
    await world.start()
    job = await fail(world, pytest_log(), on=(pull := world.repo.open_pull(fork=True)))
    await command(world, pull, "@bot rerun", "passerby")
    assert job.run.reruns == 0
    assert "triage role" in said(pull)[-1]
    for expected in (1, 2, 3):
        comment = await command(world, pull, "@bot rerun", pull.author)
        assert job.run.reruns == expected
        assert comment.reactions == ["+1"]
        job = job.rerun(pytest_log())
    await command(world, pull, "@bot run ci [all]", "triager")
    assert job.run.reruns == 3
    assert "3 times at most" in said(pull)[-1]


async def test_jobs_can_be_named(world):
    await world.start()
    run = world.run(pull := world.repo.open_pull())
    run.job(pytest_log(), name="linux")
    lint = run.job(passing_log(), "success", name="lint")
    run.finish()
    gpu, cpu = (world.build(pytest_log(), on=pull, pipeline=name) for name in ("unix-gpu", "unix-cpu"))
    await command(world, pull, "@bot run ci [windows]", pull.author)
    assert "`ci/jenkins/unix-gpu`" in "".join(said(pull))
    await command(world, pull, "@bot run ci [GPU, lint]", pull.author)
    assert gpu.rebuilds == 1
    assert cpu.rebuilds == 0
    assert [request.path.rpartition("/actions")[2] for request in world.github.received("POST", "/rerun")] == [
        f"/jobs/{lint.id}/rerun"
    ]


async def test_a_pull_request_cannot_rerun_a_branchs_own_jobs(world):
    pull = world.repo.open_pull(by="passerby", fork=True)
    pull.head = world.repo.push()
    await world.start()
    deploy = await fail(world, "", conclusion="success", on=pull.head, name="deploy")
    build = world.build("", "SUCCESS", on=pull.head, pipeline="deploy")
    await command(world, pull, "@bot run ci [deploy]", "passerby")
    assert deploy.run.reruns == 0
    assert build.rebuilds == 0
    assert "I found no job" in said(pull)[0]


async def test_a_lost_answer_does_not_start_a_second_rerun(world):
    await world.start()
    await fail(world, pytest_log(TEST), on=(pull := world.repo.open_pull()))
    world.github.fault("POST", "/rerun", 502, after=True)
    await command(world, pull, "@bot rerun", pull.author)
    assert len(world.github.received("POST", "/rerun")) == 1


async def test_a_refused_rerun_is_reported_to_whoever_asked(world):
    await world.start()
    await fail(world, pytest_log(), on=(pull := world.repo.open_pull()))
    world.github.fault("POST", "/rerun", 403, message="This workflow run cannot be retried")
    await command(world, pull, "@bot rerun", pull.author)
    assert "cannot be retried" in said(pull)[-1]
