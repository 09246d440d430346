"""Label commands, the limits on commands, and suggestions."""

import pytest

from tests.behaviour.threads import command, flaky_issue, said


@pytest.fixture
def issue(world):
    for name in ("Bug", "Doc", "Test", "Flaky", "area/net", "Quarantined"):
        world.repo.label(name)
    return world.repo.open_issue("Something breaks", labels=["Bug"])


async def test_each_verb_changes_labels_and_says_nothing(world, issue):
    await world.start()
    for text, labels in [
        ("add [AREA/net, doc]", ["Bug", "Doc", "area/net"]),
        ("remove [area/net, Test]", ["Bug", "Doc"]),
        ("replace [Bug, Flaky]", ["Doc", "Flaky"]),
        ("update [Test, Flaky]", ["Flaky", "Test"]),
    ]:
        comment = await command(world, issue, f"@{world.github.app.slug} {text}", "triager")
        assert sorted(issue.labels) == labels
        assert comment.reactions == ["+1"]
    assert not said(issue)


async def test_commands_keep_their_order_and_work_in_opening_posts(world, issue):
    await world.start()
    world.github.fault("GET", "/labels$", 502)
    issue.comment("@bot add [Doc]")
    issue.comment("@bot replace [Doc, Test]")
    pull = world.repo.open_pull(body="@bot add [Flaky]")
    await world.settle()
    assert issue.labels == ["Bug", "Test"]
    assert pull.labels == ["Flaky"]
    assert pull.reactions == ["+1"]


@pytest.mark.parametrize(
    ("text", "by", "answer"),
    [
        ("add [Test, Flakey]", "maintainer", "did you mean `Flaky`?"),
        ("add [Test, Doc]", "passerby", "Changing `Doc` needs the triage role"),
        ("update [Test]", "passerby", "Changing `Bug` needs the triage role"),
        ("replace [Bug]", "maintainer", "`@bot replace [A, B]`"),
        ("replace [Doc, Test]", "maintainer", "`Doc` is not set here"),
        ("add []", "maintainer", "`@bot add [A, B]`"),
        ("rerun", "maintainer", "only on a pull request"),
        ("mute", "passerby", "Only people with the triage role"),
    ],
)
async def test_a_mistake_gets_one_reply_and_changes_nothing(world, issue, text, by, answer):
    await world.start()
    comment = await command(world, issue, f"@bot {text}", by)
    world.github.webhooks.repeat()
    await world.settle()
    (reply,) = said(issue)
    assert answer in reply
    assert issue.labels == ["Bug"]
    assert comment.reactions == []
    assert len(world.repo.labels) == 6


async def test_no_glob_opens_the_quarantine_label_to_everyone(world, issue):
    world.configure('[labels]\nanyone = ["*"]')
    await world.start()
    await command(world, issue, "@bot add [Doc]\n@bot add [Quarantined]", "passerby")
    assert issue.labels == ["Bug", "Doc"]


async def test_an_edit_runs_only_what_it_adds_with_the_editors_rights(world, issue):
    await world.start()
    comment = await command(world, issue, "@bot add [Test]", "passerby")
    issue.remove_label("Test")
    comment.edit("@bot add [Test]\n@bot add [Doc]", by="maintainer")
    await world.settle()
    comment.delete()
    await world.settle()
    assert issue.labels == ["Bug", "Doc"]


async def test_other_bots_and_the_bots_own_examples_are_not_obeyed(world, issue):
    await world.start()
    await command(world, issue, "@bot add [Test]", "other[bot]")
    await command(world, issue, "@bot help", "passerby")
    (reply,) = issue.bot_comments
    reply.edit(reply.body + "\n\n@bot add [Doc]", by="maintainer")
    await world.settle()
    assert "`@bot run ci [JOB, …]`" in said(issue)[0]
    assert issue.labels == ["Bug"]


async def test_a_listed_bot_is_obeyed_with_a_passers_by_rights(world, issue):
    world.configure(f'[commands]\nbots = ["Agent[bot]", "triager", "{world.github.app.slug}"]')
    await world.start()
    await command(world, issue, "@bot add [Flaky]", "other[bot]")
    await command(world, issue, "@bot add [Test]", "agent[bot]")
    await command(world, issue, "@bot add [Doc]", "triager")
    await command(world, issue, "@bot help", "agent[bot]")
    opened = world.repo.open_issue("It flakes", "@bot add [Flaky]", by="agent[bot]")
    await world.settle()
    assert issue.labels == ["Bug", "Test"]
    assert len(said(issue)) == 2
    assert opened.labels == ["Flaky"]


async def test_nobody_can_make_the_bot_spam(world, issue):
    await world.start()
    await command(world, issue, "\n".join(f"@bot add [Nope{n}]" for n in range(200)), "passerby")
    assert said(issue)[0].count("There is no label") == 10
    for _ in range(20):
        issue.comment("@bot help", by="passerby")
        issue.comment("@bot add [Test]\n@bot remove [Test]", by="passerby")
    await world.settle()
    assert len(said(issue)) == 5
    assert not issue.comments[-1].reactions or issue.comments[-1].by_bot
    assert (await command(world, issue, "@bot add [Doc]")).reactions == ["+1"]


async def test_a_new_report_gets_labels_and_its_twin_once(world, issue):
    twin = flaky_issue(world)
    await world.start()
    report = world.repo.open_issue("Flaky test: test_upload.test_resumes_after_reset", by="passerby")
    labelled = flaky_issue(world, by="passerby")
    question = world.repo.open_issue("How do I install this?", by="passerby")
    await world.settle()
    world.github.webhooks.repeat()
    await world.settle()
    (text,) = said(report)
    assert "@bot add [Test, Flaky]" in text
    assert f"#{twin.number}" in text or f"#{labelled.number}" in text
    assert said(labelled) == []
    assert said(question) == []
    assert report.labels == []


@pytest.mark.parametrize("wanted", [True, False])
async def test_other_labels_are_learned_from_history(world, wanted):
    for n in range(60):
        world.repo.open_issue(f"Typo in the guide, chapter {n}", "The manual needs a fix.", labels=["Doc"])
        world.repo.open_issue(f"Socket {n} times out", "The proxy drops it.", labels=["area/net"])
    world.configure(f"[labels]\nsuggest = {str(wanted).lower()}")
    await world.start()
    report = world.repo.open_issue("Typo in the installer guide", "The manual has a misspelt word.", by="passerby")
    await world.settle()
    if wanted:
        (suggestion,) = said(report)
        assert "@bot add [Doc]" in suggestion
    else:
        assert said(report) == []
