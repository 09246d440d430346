"""Whoever can read the repository can download the state."""

import sqlite3
from contextlib import closing

from tests.behaviour.threads import MINE
from tests.harness.logs import TEST, pytest_log
from tests.harness.runner import WORKFLOW, WORKFLOW_PATH
from tests.store.make_fixture import FIXTURES
from tests.workflow.states import links, newest_state, written

TOKEN = "ghp_" + "Zq8vT3kLm9Xw2Rb7" * 2


async def test_the_state_holds_no_text_that_needed_a_login(world, step):
    world.build(pytest_log(error="OSError: vault-7.internal refused the lease"))
    await step("status")
    (title,) = [issue.title for issue in world.repo.issues.values()]
    assert TEST in title
    assert b"vault-7" not in newest_state(world)


async def test_the_state_holds_nobodys_words_and_no_secret_from_a_quoted_error(world, step):
    log = pytest_log(error=f"OSError: cannot sign in with {TOKEN} today")
    issue = world.repo.open_issue("Flaky tests", f"For Zebedee:\n```\n{log}```", labels=["Bug"])
    world.repo.open_issue("Sell marmalade", labels=["Feature"])
    issue.comment("It also hit our customer Quentin.")
    await step("issue_comment")
    state = newest_state(world).lower()
    assert b"test_resumes_after_reset" in state
    assert [word for word in ("marmalade", "zebedee", "quentin", TOKEN[4:].lower()) if word.encode() in state] == []


async def test_a_thread_keeps_its_claims_when_it_grows_and_loses_those_of_a_deleted_comment(world, step):
    with world.ago(days=30):
        issue = world.repo.open_issue("Flaky tests")
        issue.comment("test_total is flaky too.")
    await step()
    comment = issue.comment("test_resumes_after_reset is flaky as well.")
    await step()
    job = world.job(pytest_log(MINE))
    await step("workflow_run")
    assert links(issue, job) == 1
    assert b"test_resumes_after_reset" in newest_state(world)
    comment.delete()
    await step()
    assert b"test_resumes_after_reset" not in newest_state(world)


async def test_labels_are_learned_from_issues_whose_texts_are_dropped(world, step):
    with world.ago(days=1):
        for number in range(30):
            world.repo.open_issue(f"Typo in manual {number}", "This page needs a fix.", labels=["docs"])
            world.repo.open_issue(f"Part {number} hangs on Windows", "Seen under PowerShell.", labels=["windows"])
    await step()
    issue = world.repo.open_issue("Typo in the upgrade manual", "The page has a wrong word.")
    await step("issues")
    assert "add [docs]" in written(issue)[0]


async def test_the_last_releases_state_opens_and_is_cleaned(world, step, tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "old.db")) as old:
        old.executescript((FIXTURES / "0002.sql").read_text(encoding="utf-8"))
        ((world.repo.id,),) = old.execute("SELECT id FROM repos")
        texts = [body for (body,) in old.execute("SELECT body FROM comments WHERE role IS NULL")]
        old.execute("UPDATE issues SET profile = json_set(profile, '$.platforms', json_array(?))", [TOKEN])
        old.commit()
    run = world.repo.start_run(world.repo.head, workflow=WORKFLOW, path=WORKFLOW_PATH, event="schedule")
    run.upload("samehere-state", {"samehere.db": file.read_bytes()})
    run.finish()

    report = await step()

    assert [note for note in report.notes if "saved state" in note] == []
    assert "Ça arrive aussi chez moi 🦀" in texts
    assert [text for text in (*texts, TOKEN) if len(text) > 20 and text.encode() in newest_state(world)] == []
