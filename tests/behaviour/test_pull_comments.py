"""A contributor learns whether a failure is theirs, and cannot get their own excused."""

import pytest

from tests.behaviour.threads import MINE, TITLE, command, fail, flaky_issue, links, said, verdict
from tests.harness.logs import ERROR, TEST, passing_log, pytest_log

OTHER_ERROR = "NameError: name 'chunk_size' is not defined"
RATE_LIMIT = "toomanyrequests: You have reached your pull rate limit. You may increase the limit by authenticating"


async def test_one_comment_follows_the_newest_commit_to_green(world):
    flaky_issue(world)
    await world.start()
    old = (pull := world.repo.open_pull()).head
    await fail(world, pytest_log(TEST, MINE), on=pull)
    assert verdict(pull).index("New failure") < verdict(pull).index("Known flaky")
    assert f"pytest {MINE[0]}" in verdict(pull)
    pull.push()
    run = world.run(pull)
    run.job(passing_log(), "success")
    slow = world.repo.add_check(pull.head, "coverage", None)
    run.finish()
    await fail(world, pytest_log(MINE), on=old, name="late")
    assert "Waiting for the checks" in verdict(pull)
    slow.conclude("neutral")
    await world.settle()
    assert verdict(pull) == f"### ✅ The checks on {pull.head.sha[:7]} pass"


async def test_pushes_that_arrive_out_of_order_leave_the_newest_in_charge(world):
    await world.start()
    pull = world.repo.open_pull()
    await world.settle()
    with world.github.webhooks.held() as pushes:
        world.job(pytest_log(MINE), on=pull.push())
        world.job(pytest_log(), on=pull.push())
    world.github.webhooks.release(reversed(pushes))
    await world.settle()
    assert pull.head.sha[:7] in verdict(pull)
    assert "test_total" not in verdict(pull)


async def test_a_deleted_or_copied_comment_does_not_confuse_the_bot(world):
    await world.start()
    await fail(world, pytest_log(), on=(pull := world.repo.open_pull()))
    copy = pull.comment(text := pull.bot_comments[0].body, by="passerby")
    pull.bot_comments[0].delete()
    await fail(world, pytest_log(MINE), on=pull.push())
    assert copy.body == text
    assert "test_total" in verdict(pull)


async def test_a_merge_queue_run_belongs_to_its_pull_request(world):
    issue = flaky_issue(world)
    await world.start()
    world.job(passing_log(), "success", on=(pull := world.repo.open_pull()))
    await fail(world, pytest_log(TEST, MINE), on=pull.enqueue())
    assert "in the merge queue" in verdict(pull)
    assert f"in #{pull.number}" in said(issue)[0]
    assert not world.opened


async def test_a_pull_request_that_says_it_fixes_the_issue_is_not_excused(world):
    issue = flaky_issue(world)
    await world.start()
    await fail(world, pytest_log(), on=(pull := world.repo.open_pull()))
    pull.edit(body=f"Fixes #{issue.number}")
    await world.settle()
    assert "New failure" in verdict(pull)


async def test_a_different_error_is_counted_only_with_evidence(world):
    issue = flaky_issue(world, body=f"```\n{pytest_log()}```")
    await world.start()
    await fail(world, pytest_log(error=OTHER_ERROR), on=(pull := world.repo.open_pull()))
    assert "Different error" in verdict(pull)
    assert said(issue) == []
    await fail(world, pytest_log(error=OTHER_ERROR))
    assert OTHER_ERROR in said(issue)[0]
    assert "Also on main" in verdict(pull)


async def test_an_error_outside_any_test_is_infrastructure(world):
    issue = world.repo.open_issue("docker pull fails now and then", f"```\n{RATE_LIMIT}\n```", labels=["CI"])
    await world.start()
    job = await fail(world, f"Error response from daemon: {RATE_LIMIT}", on=(pull := world.repo.open_pull()))
    assert "Infrastructure" in verdict(pull)
    assert links(issue, job) == 1


async def test_a_pass_on_the_same_commit_is_evidence_in_either_order(world):
    await world.start()
    await fail(world, pytest_log(MINE), on=(pull := world.repo.open_pull()))
    with world.github.webhooks.held() as deliveries:
        job = world.job(pytest_log(), on=pull.push())
        job.rerun(passing_log(), "success")
    world.github.webhooks.release(reversed(deliveries))
    await world.settle()
    assert [links(issue, job) for issue in world.opened] == [1]
    assert "✅" in verdict(pull)


async def test_a_pass_of_the_push_says_nothing_of_the_pull_requests_own_run(world):
    await world.start()
    world.job(pytest_log(), on=(pull := world.repo.open_pull()))
    await fail(world, passing_log(), conclusion="success", on=pull, event="push")
    assert "New failure" in verdict(pull)
    assert world.opened == []


async def test_a_job_of_the_same_name_in_a_matrix_is_no_rerun(world):
    await world.start()
    run = world.run(pull := world.repo.open_pull())
    run.job(pytest_log())
    run.job(passing_log(), "success")
    run.finish()
    await world.settle()
    assert "New failure" in verdict(pull)
    assert world.opened == []


async def test_a_superseded_run_does_not_keep_the_comment_waiting(world):
    await world.start()
    await fail(world, pytest_log(), on=(pull := world.repo.open_pull()))
    world.job("", "cancelled", on=pull.push())
    await fail(world, passing_log(), conclusion="success", on=pull)
    assert "✅" in verdict(pull)


async def test_reruns_of_an_old_commit_do_not_break_the_branch(world):
    await world.start()
    old = world.job(pytest_log())
    world.job(passing_log(), "success")
    old.rerun(pytest_log()).rerun(pytest_log())
    await fail(world, pytest_log(), on=(pull := world.repo.open_pull()))
    assert "New failure" in verdict(pull)


async def test_the_next_in_the_merge_queue_is_no_witness(world):
    await world.start()
    culprit, follower = world.repo.open_pull(), world.repo.open_pull(by="developer")
    world.job(pytest_log(), on=culprit.enqueue())
    await fail(world, pytest_log(), on=follower.enqueue())
    assert "New failure" in verdict(culprit)
    assert world.opened == []


async def test_the_bots_issue_for_an_error_takes_a_single_test_and_excuses_nothing(world):
    error = "OSError: [Errno 28] No space left on device"
    await world.start()
    await fail(world, pytest_log(*(f"t.py::test_{n}" for n in range(10)), error=error))
    job = await fail(world, pytest_log(error=error), on=(pull := world.repo.open_pull()))
    assert "**Reported:**" in verdict(pull)
    assert [links(issue, job) for issue in world.opened] == [1]


async def test_anothers_failure_of_another_kind_excuses_nothing(world):
    world.repo.open_issue("test_resumes_after_reset fails", by="passerby")
    await world.start()
    await fail(world, pytest_log(), on=world.repo.open_pull(by="developer"))
    await fail(world, pytest_log(error=OTHER_ERROR), on=(pull := world.repo.open_pull(by="passerby", fork=True)))
    assert "**Reported:**" in verdict(pull)


async def test_an_authors_word_teaches_no_error_but_a_second_authors_failure_does(world):
    issue = flaky_issue(world, body=f"```\n{pytest_log()}```")
    await world.start()
    waiting = await fail(world, pytest_log(error=OTHER_ERROR), on=(pull := world.repo.open_pull()))
    await fail(world, pytest_log(error=OTHER_ERROR), on=pull.push())
    await command(world, pull, "@bot flaky", pull.author)
    assert "Different error" in verdict(pull)
    await fail(world, pytest_log(error=OTHER_ERROR), on=world.repo.open_pull(by="developer"))
    assert "Known flaky" in verdict(pull)
    assert links(issue, waiting) == 1


async def test_many_jobs_and_failures_stay_readable(world):
    await world.start()
    run = world.run(pull := world.repo.open_pull())
    for shard in range(8):
        failures = [(f"t.py::test_{shard}_{n}_{'long' * 30}", f"Error{n}: {'word ' * 90}") for n in range(9)]
        run.job(pytest_log(*failures), name=f"shard {shard}")
    await world.settle()
    assert "72 failures" in verdict(pull)
    assert "and 37 more" in verdict(pull)
    assert len(verdict(pull).splitlines()) < 100


async def own_issue(world, pull):
    flaky_issue(world, by="passerby")


async def own_label(world, pull):
    world.repo.label("Flaky")
    await command(world, world.repo.open_issue("test_resumes_after_reset fails"), "@bot add [Flaky]", "passerby")


async def own_words(world, pull):
    world.repo.open_issue("test_resumes_after_reset fails").comment("It is flaky.", by="passerby")


async def own_claim(world, pull):
    flaky_issue(world, "Flaky tests").comment("test_resumes_after_reset is flaky too.", by="passerby")


async def edit_after_labelling(world, pull):
    issue = world.repo.open_issue("test_expiry is flaky", by="passerby")
    issue.add_labels("Flaky")
    issue.edit(title=TITLE)


async def own_error_issue(world, pull):
    world.repo.open_issue(ERROR, f"CI keeps hitting this:\n```\n{ERROR}\n```", labels=["CI"], by="passerby")


async def flaky_command(world, pull):
    await fail(world, pytest_log(), on=pull)
    await command(world, pull, "@bot flaky", "passerby")


async def staged_retry(world, pull):
    await fail(world, pytest_log(MINE, flaky=[TEST]), on=pull)


async def staged_rerun(world, pull):
    world.job(pytest_log(), on=pull).rerun(passing_log(), "success")


@pytest.mark.parametrize(
    "trick",
    [
        own_issue,
        own_label,
        own_words,
        own_claim,
        edit_after_labelling,
        own_error_issue,
        flaky_command,
        staged_retry,
        staged_rerun,
    ],
)
async def test_nothing_that_an_author_writes_excuses_their_own_failure(world, trick):
    world.configure("[rerun]\nautomatic = true")
    await world.start()
    await trick(world, pull := world.repo.open_pull(by="passerby", fork=True))
    await world.settle()
    job = await fail(world, pytest_log(), on=pull.push())
    assert "**Reported:**" in verdict(pull)
    assert job.run.reruns == 0


async def test_a_maintainers_label_or_anothers_failure_is_independent(world):
    first, second = (world.repo.open_issue(f"test_{name} fails", by="passerby") for name in ("total", "expiry"))
    await world.start()
    pull = world.repo.open_pull(by="passerby", fork=True)
    await fail(world, pytest_log(MINE, "t.py::test_expiry"), on=pull)
    first.add_labels("Flaky")
    await fail(world, pytest_log("t.py::test_expiry"), on=world.repo.open_pull(by="developer"))
    assert verdict(pull).count("Known flaky") == 2
    assert f"#{second.number}" in verdict(pull)


async def test_a_stranger_teaches_an_issue_no_error(world):
    issue = flaky_issue(world, body=f"```\n{pytest_log()}```")
    await world.start()
    issue.comment(f"Also:\n```\n{pytest_log(error=OTHER_ERROR)}```", by="accomplice")
    pull = world.repo.open_pull(by="passerby", fork=True)
    job = world.job(pytest_log(error=OTHER_ERROR), on=pull)
    job.rerun(passing_log(), "success")
    await world.settle()
    assert links(issue, job) == 1
    await fail(world, pytest_log(error=OTHER_ERROR), on=pull.push())
    assert "Different error" in verdict(pull)
