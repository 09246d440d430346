"""The three layers of configuration, as a running bot sees them."""

from tests.behaviour.threads import command, fail, said
from tests.harness.logs import pytest_log

PATH = ".github/samehere.toml"


async def labels_of_next_issue(world):
    await fail(world, pytest_log(f"t.py::test_case_{len(world.opened)}"))
    return world.opened[-1].labels


async def test_each_layer_overrides_the_one_beneath_as_soon_as_it_is_pushed(world):
    world.operator["labels"] = {"flaky": ["operator"]}
    shared = world.github.add_repo("acme/.github")
    await world.start()
    assert await labels_of_next_issue(world) == ["operator"]
    world.configure('[labels]\nflaky = ["owner"]', shared)
    await world.settle()
    assert await labels_of_next_issue(world) == ["owner"]
    world.configure('[commands]\naliases = ["ci"]')
    assert await labels_of_next_issue(world) == ["owner"]
    world.configure(b'\xef\xbb\xbf[labels]\r\nflaky = ["own"]\r\n')
    assert await labels_of_next_issue(world) == ["own"]


async def test_the_last_good_version_stays_in_force(world):
    world.configure('[labels]\nflaky = ["good"]')
    bot = await world.start()
    assert await labels_of_next_issue(world) == ["good"]
    world.configure('[labels]\nflakey = ["bad"]')
    await world.settle()
    await bot.stop()
    await world.start()
    assert await labels_of_next_issue(world) == ["good"]


async def test_a_broken_first_file_keeps_its_valid_keys_opens_no_issue_and_quotes_no_log(world):
    known = world.repo.open_issue("test_resumes_after_reset is flaky")
    bot = await world.start()
    await fail(world, pytest_log(error="KeyError: 'before'"))
    world.configure('[checks]\nignore = "nightly*"\n[issues]\nexcerpt = false')
    await world.settle()

    ignored = world.job(pytest_log(), name="nightly")
    counted = world.job(pytest_log(error="ValueError: no customer jane.roe"))
    await fail(world, pytest_log("t.py::test_other"), name="other")

    assert counted.html_url in known.bot_text
    assert ignored.html_url not in known.bot_text
    assert "jane.roe" not in known.bot_text
    assert not world.opened
    assert "opens no issue" in (await bot.get("/repos/acme/widgets")).text

    world.configure('[checks]\nignore = "nightly*"')
    await world.settle()
    await fail(world, pytest_log("t.py::test_other"), name="other")
    assert len(world.opened) == 1


async def test_a_pull_request_gets_a_check_and_configures_nothing(world):
    await world.start()
    pull = world.repo.open_pull({PATH: '[labels]\n\nflakey = ["x"]\n'}, fork=True)
    await world.settle()
    pull.push({PATH: '[commands]\naliases = ["robot"]\n'})
    await command(world, pull, "@robot help")
    world.github.webhooks.repeat()
    await world.settle()
    broken, mended = world.repo.check_runs
    assert broken.conclusion == "failure"
    assert mended.conclusion == "success"
    assert said(pull) == []
    assert "Line 3" in broken.output["summary"]
    assert "flaky" in broken.output["summary"]


async def test_rules_add_labels_and_ignored_checks_are_not_read(world):
    rules = [("tests", "gpu/*", "GPU"), ("errors", "*peer closed*", "Network"), ("checks", "arm*", "Arm")]
    toml = "".join(f'[[labels.rules]]\n{key} = "{glob}"\nadd = ["{label}"]\n' for key, glob, label in rules)
    world.configure(f'[checks]\nignore = ["nightly*"]\n{toml}')
    await world.start()
    world.job(pytest_log(), name="Nightly (arm)")
    await fail(world, pytest_log("gpu/test_conv.py::test_backward"))
    assert [issue.labels for issue in world.opened] == [["Test", "Flaky", "GPU", "Network"]]


async def test_comments_and_excerpts_can_be_switched_off(world):
    world.configure('[pulls]\ncomment = false\n[issues]\nexcerpts = false\nopen = "always"')
    await world.start()
    await fail(world, pytest_log(), on=(pull := world.repo.open_pull()))
    assert not said(pull)
    assert "peer closed" not in world.opened[0].body


async def test_a_renamed_label_is_followed(world):
    issue = world.repo.open_issue("test_resumes_after_reset fails", labels=["later"])
    await world.start()
    await fail(world, pytest_log(), on=(pull := world.repo.open_pull()))
    assert f"Issue #{issue.number}" in said(pull)[0]
    assert "Known flaky" not in said(pull)[0]
    world.repo.label("later").rename("flaky-test")
    await world.settle()
    assert "Known flaky" in said(pull)[0]
