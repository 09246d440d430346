"""Whose run it is, and whose word counts."""

from dataclasses import replace

import pytest

from bot.config import Config
from bot.model.issues import Comment, Issue
from bot.model.jobs import Commit, Run
from bot.policy import trust
from bot.policy.authors import BotUser
from bot.policy.claims import claimed_by, commenters_who_matter, is_endorsed
from tests.policy.facts import PULL, REPO, SHA, job, matched

RELEASES = Config.model_validate({"branches": {"trusted": ["release/*"]}})


def run(event="push", branch="main", from_fork=False, **more):
    fields = {"id": 41, "sha": SHA, "workflow": 1, "committed_at": None, "done": True, "seen_at": 0.0} | more
    return Run(event=event, branch=branch, head_label=f"acme:{branch}", from_fork=from_fork, **fields)


@pytest.mark.parametrize(("branch", "is_trusted"), [("main", True), ("release/2.1", True), ("mainline", False)])
def test_the_trusted_branches(branch, is_trusted):
    assert trust.is_trusted_branch(branch, REPO, RELEASES) is is_trusted


@pytest.mark.parametrize(
    ("its_run", "branch"),
    [(run(), "main"), (run(from_fork=True), None), (run("pull_request"), None), (run("pull_request_target"), None)],
)
def test_a_branchs_name_counts_only_in_the_repositorys_own_runs(its_run, branch):
    assert trust.own_branch_of(its_run) == branch


@pytest.mark.parametrize(
    ("event", "is_trusted"),
    [("push", True), ("schedule", True), ("issue_comment", False), ("workflow_dispatch", False)],
)
def test_only_pushes_and_schedules_are_trusted(event, is_trusted):
    assert trust.origin_on_trusted_branch(run(event)).trusted is is_trusted


def test_a_check_that_a_step_made_is_never_trusted():
    on_main = trust.Origin("main", trusted=True)
    assert trust.with_origin(job(is_report=False), on_main).trusted
    assert not trust.with_origin(job(is_report=True), on_main).trusted


def test_a_merge_queues_job_is_about_its_pull_requests_head():
    assert trust.merge_queue_entry(["main", "gh-readonly-queue/release/2.1/pr-812-9f2c1e0"]) == (812, "9f2c1e0")
    queued = trust.with_origin(job(sha="0" * 40), trust.Origin(pull=PULL, queued_behind="9f2c1e0"))
    assert queued.pull_head == SHA
    assert queued.queued is True
    assert queued.trusted is False


def test_another_services_result_is_tried_on_the_branch_that_it_names_first():
    assert trust.trusted_candidates("release/2", ["topic", "main"], REPO, RELEASES) == ["release/2", "main"]
    assert trust.trusted_candidates("topic", [], REPO, RELEASES) == ["main"]


def test_a_run_on_an_older_commit_is_still_its_pull_requests():
    newer, closed = replace(PULL, head_sha="1" * 40), replace(PULL, number=3, is_open=False, head_sha="2" * 40)
    assert trust.pull_of_run(run("pull_request"), [closed, newer], []) == newer
    assert trust.pull_of_run(run("push", "topic"), [closed], [PULL]) is None


def test_a_commit_stands_after_its_parent_and_never_in_the_future():
    parent = Commit(sha="p", committed_at=500, position=500)
    assert trust.commit_after(parent, SHA, 100, "Rebased", now=900).position > 500
    assert trust.commit_after(parent, SHA, 5000, "A wrong clock", now=900).position == 900
    assert trust.commit_after(None, "r", 1, f'Revert "x"\n\nThis reverts commit {SHA}.', now=900).reverts == SHA


ISSUE = Issue(number=17, title="test_a is flaky", body="Often.", author="passerby")
SEEN = (ISSUE.title, ISSUE.body)


@pytest.mark.parametrize(
    ("by", "seen", "commented_at", "endorsed"),
    [
        ("triager", SEEN, 50, True),
        ("passerby", SEEN, 50, False),
        ("triager", ("test_b is flaky", "Often."), 50, False),
        ("triager", SEEN, 150, False),
    ],
)
def test_a_label_endorses_only_what_another_person_has_seen(by, seen, commented_at, endorsed):
    comment = Comment(id=1, thread=17, author="passerby", body="test_c too", updated_at=commented_at)
    assert is_endorsed(ISSUE, [comment], by, seen, seen_at=100) is endorsed


def test_an_endorsement_adds_the_labeller_to_those_who_claim_it():
    claiming = [
        claimed_by(matched(by="passerby", labelled_by={"Flaky": "triager"}, endorsed=endorsed)) for endorsed in (0, 1)
    ]
    assert claiming == [{"passerby"}, {"passerby", "triager"}]


def test_github_is_asked_only_about_strangers_whose_words_would_matter():
    closed = replace(ISSUE, is_open=False)
    comments = [
        Comment(id=1, thread=17, author="onlooker", body="Any news?"),
        Comment(id=2, thread=17, author="private-member", body="Duplicate of #3"),
    ]
    assert commenters_who_matter(closed, comments, ["bot"]) == ["private-member"]


def test_whose_markers_count_and_whose_texts_are_edited():
    app, scan = BotUser("same-here[bot]"), BotUser("maintainer", is_guest=True)
    authors = ["same-here[bot]", "github-actions[bot]", "other[bot]", "maintainer"]
    assert list(filter(app.may_have_written, authors)) == authors[:2]
    assert list(filter(scan.may_have_written, authors)) == authors
    assert list(filter(scan.may_edit, authors)) == authors[3:]
    assert list(filter(app.is_sole_writer_as, authors)) == authors[:1]
