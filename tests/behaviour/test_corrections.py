"""People overrule the bot: flaky, same as, not, watch and mute."""

import pytest

from tests.behaviour.threads import MINE, command, fail, flaky_issue, links, said
from tests.harness.logs import TEST, pytest_log

LICENCE = "RuntimeError: checkout failed, FlexNet error -15,570"


async def test_flaky_files_the_named_failure_and_a_triagers_word_excuses_it(world):
    await world.start()
    job = await fail(world, pytest_log(TEST, MINE), on=(pull := world.repo.open_pull()))
    await command(world, pull, "@bot flaky test_resumes_after_reset", pull.author)
    (issue,) = world.opened
    assert TEST in issue.title
    assert links(issue, job) == 1
    assert "**Reported:**" in said(pull)[0]
    await command(world, pull, "@bot flaky test_resumes_after_reset", "triager")
    assert "Known flaky" in said(pull)[0]


async def test_flaky_may_overtake_the_log_and_says_what_it_cannot_do(world, monkeypatch):
    monkeypatch.setattr("bot.commands.failures.READING_SECONDS", 1)
    world.configure('[issues]\nopen = "never"')
    await world.start()
    world.github.fault("GET", "/logs$", delay=0.3)
    world.job(pytest_log(), on=(pull := world.repo.open_pull()))
    await command(world, pull, "@bot flaky", pull.author)
    assert "I did not report this failure on an issue, because opening issues is switched off." in said(pull)
    await command(world, pull, "@bot flaky test_resumes", pull.author)
    assert f"These did: `{TEST}`" in said(pull)[-1]


@pytest.mark.parametrize("comment", [True, False])
async def test_a_correction_holds_for_good_even_without_the_database(world, comment):
    wrong, right = flaky_issue(world), world.repo.open_issue("The proxy drops idle connections")
    world.configure(f"[pulls]\ncomment = {str(comment).lower()}")
    bot = await world.start()
    first = await fail(world, pytest_log(), on=(pull := world.repo.open_pull()))
    await command(world, pull, f"@bot same as #{right.number}")
    assert links(right, first) == 1
    await bot.stop()
    await world.start(DATABASE_URL="sqlite:///another.db")
    second = await fail(world, pytest_log())
    assert links(right, second) == 1
    assert links(wrong, second) == 0


async def test_among_several_failures_a_correction_has_to_name_one(world):
    right = world.repo.open_issue("The proxy drops idle connections")
    await world.start()
    await fail(world, pytest_log(TEST, MINE), on=(pull := world.repo.open_pull()))
    await command(world, pull, f"@bot same as #{right.number}")
    assert "Say which one" in said(pull)[-1]
    assert said(right) == []
    await command(world, pull, f"@bot same as #{right.number} test_total")
    job = await fail(world, pytest_log())
    assert len(said(right)) == 1
    assert links(right, job) == 0


async def test_a_correction_excuses_no_other_error_and_survives_its_issue(world):
    flaky_issue(world)
    right = flaky_issue(world, "The proxy drops idle connections")
    await world.start()
    await fail(world, pytest_log(), on=(pull := world.repo.open_pull()))
    await command(world, pull, f"@bot same as #{right.number}")
    await fail(world, pytest_log(error="NameError: x"), on=(other := world.repo.open_pull(by="passerby", fork=True)))
    assert "Different error" in said(other)[0]
    with world.ago(days=40):
        right.close()
    right.lock()
    jobs = [await fail(world, pytest_log()) for _ in range(2)]
    assert [[links(issue, job) for job in jobs] for issue in world.opened] == [[1, 1]]


async def test_not_frees_a_failure_from_an_issue(world):
    wrong = flaky_issue(world)
    await world.start()
    await fail(world, pytest_log(), on=(pull := world.repo.open_pull()))
    await command(world, pull, f"@bot not #{wrong.number}")
    assert "New failure" in said(pull)[0]
    job = await fail(world, pytest_log())
    assert links(wrong, job) == 0
    assert [links(issue, job) for issue in world.opened] == [1]


async def test_an_issue_hands_its_claims_over_and_takes_them_back(world):
    issue, other = flaky_issue(world), world.repo.open_issue("The proxy drops idle connections")
    pull = world.repo.open_pull()
    await world.start()
    for reference in (f"#{pull.number}", "#999", f"#{issue.number}", "https://example.org/a/b/issues/2"):
        await command(world, issue, f"@bot same as {reference}")
        assert "is not another issue" in said(issue)[-1]
    await command(world, issue, f"@bot same as {other.html_url}")
    await command(world, other, f"@bot same as #{issue.number}")
    assert "is already marked as the same as this issue" in said(other)[-1]
    assert links(other, await fail(world, pytest_log())) == 1
    await command(world, issue, f"@bot not #{other.number}")
    assert links(issue, await fail(world, pytest_log())) == 1


async def test_watch_claims_an_error_and_shows_its_back_test(world):
    issue = world.repo.open_issue("The licence server is unreliable")
    await world.start()
    await fail(world, pytest_log(error=LICENCE), on=(pull := world.repo.open_pull()))
    await command(world, issue, '@bot watch "flexnet  error -15"')
    assert f"would have matched 1 failure: `{TEST}`" in said(issue)[0]
    assert "Infrastructure" in said(pull)[0]
    assert links(issue, await fail(world, pytest_log(MINE[0], error=LICENCE))) == 1
    await command(world, issue, '@bot unwatch "FlexNet error -15"')
    assert links(issue, await fail(world, pytest_log(MINE[0], error=LICENCE))) == 0


async def test_watch_refuses_text_that_would_claim_unrelated_failures(world):
    issue = world.repo.open_issue("The licence server is unreliable")
    await world.start()
    errors = ["KeyError: widget has no name", "OSError: widget is busy", "ValueError: a widget too many"]
    failures = [(f"t.py::test_{n}", error) for n, error in enumerate(errors)]
    await fail(world, pytest_log(*failures), on=world.repo.open_pull())
    for text in ("widget", "AssertionError", "test failed with exit code 1"):
        comment = await command(world, issue, f'@bot watch "{text}"')
        assert "so common" in said(issue)[-1]
        assert comment.reactions == []


async def test_mute_counts_in_silence_until_it_is_lifted(world):
    await world.start()
    await fail(world, pytest_log())
    (issue,) = world.opened
    await command(world, issue, "@bot mute")
    await fail(world, pytest_log(), on=world.repo.open_pull())
    assert said(issue) == []
    assert "**Hits:** 2" in issue.body
    await command(world, issue, "@bot unmute")
    assert links(issue, await fail(world, pytest_log(), on=world.repo.open_pull())) == 1
