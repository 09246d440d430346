"""Which attempts count, which jobs only sum up others, and which are run again."""

from dataclasses import replace

import pytest
import yaml

from bot.config import Config
from bot.failures import Cause, Reading
from bot.history.attempts import later_attempts
from bot.model.pulls import Rerun
from bot.policy import reruns
from bot.policy.attempts import jobs_summed_up, ran_all_tests, standing_attempts
from bot.policy.trust import Trigger
from bot.policy.verdicts import Judged, PullStatus, Verdict
from bot.store.run_counts import count_of
from tests.policy.facts import BUILD_ERROR, NOON, PULL, REPO, SHA, case, failure, job
from tests.policy.test_trust import run

FAILED = job(1, PULL)
AGAIN = job(2, PULL, passed=True, attempt=2, finished_at=NOON + 60)


@pytest.mark.parametrize(
    ("other", "is_later"),
    [
        (AGAIN, True),
        (replace(AGAIN, run=42, attempt=1), True),
        (replace(AGAIN, attempt=1), False),
        (replace(AGAIN, attempt=0), False),
        (replace(AGAIN, series="push tests"), False),
        (replace(AGAIN, sha="0" * 40), False),
        (replace(AGAIN, finished_at=NOON - 60), False),
    ],
)
def test_what_is_a_later_attempt(other, is_later):
    assert later_attempts(FAILED, [FAILED, other]) == ([other] if is_later else [])
    if other.sha == SHA and other.finished_at > NOON:
        assert (FAILED in standing_attempts(PULL, [other, FAILED])) is not is_later


def test_a_branchs_failure_on_the_same_commit_is_not_the_pull_requests():
    assert standing_attempts(PULL, [job(3)]) == []


@pytest.mark.parametrize(
    ("reading", "ran_all"),
    [
        (Reading((failure(),), finished=True), True),
        (Reading((failure(),), finished=False), False),
        (Reading(cause=BUILD_ERROR, finished=True), False),
        (Reading((failure(),), Cause("no disk", victims=("a",)), finished=True), False),
    ],
)
def test_a_red_job_is_a_pass_for_its_other_tests_only_if_it_ran_them_all(reading, ran_all):
    assert ran_all_tests(FAILED, reading) is ran_all


def test_a_run_that_is_nobodys_is_no_run_of_a_test():
    jobs = [job(), FAILED, job(trusted=False)]
    counts = [count_of(replace(attempt, ran_all_tests=True)) for attempt in jobs]
    assert [(count.attempts, count.runs, count.trusted_runs) for count in counts] == [(1, 1, 1), (1, 1, 0), (1, 0, 0)]


WORKFLOW = yaml.load(
    """
jobs:
  build: {}
  test: {name: "tests (${{ matrix.os }})", needs: build}
  deploy: {needs: test}
  green: {name: All green, needs: [test], if: "${{ !cancelled() }}"}
  anything: {name: "${{ matrix.name }}", needs: [test], if: always()}
""",
    Loader=yaml.BaseLoader,
)


def test_a_job_sums_up_what_it_needs_if_it_runs_although_they_failed():
    assert {"build", "tests (*)"} < set(jobs_summed_up(WORKFLOW, "All green", Cause("exit code 1")))
    assert jobs_summed_up(WORKFLOW, "All green", BUILD_ERROR) == ()
    assert jobs_summed_up(WORKFLOW, "deploy", None) == ()
    assert jobs_summed_up(WORKFLOW, "unheard of", None) == ()
    assert jobs_summed_up({"jobs": ["not", "a", "table"]}, "All green", None) == ()


@pytest.mark.parametrize(
    ("steps", "error", "sums_up"),
    [
        ([{"run": "exit 1"}], "exit code 1", True),
        ([{"uses": "acme/all-green@v1", "with": {"jobs": "${{ toJSON(needs) }}"}}], "a job failed", True),
        ([{"uses": "actions/checkout@v4"}, {"run": "./check ${{ needs.test.result }}"}], "a job failed", True),
        ([{"uses": "actions/checkout@v4"}, {"run": "pip install ."}], "No matching distribution", False),
        ([{"run": "exit 1"}], "curl: (6) Could not resolve host: example.org", False),
    ],
)
def test_a_job_that_does_work_of_its_own_sums_up_nothing(steps, error, sums_up):
    workflow = {"jobs": {"test": {}, "last": {"needs": "test", "if": "always()", "steps": steps}}}
    assert bool(jobs_summed_up(workflow, "last", Cause(error))) == sums_up


def status(*verdicts, on=FAILED, pull=PULL, more=()):
    return PullStatus(
        pull=pull, failed=[on, *more], judged=[Judged(case(pull=pull, on=on), verdict) for verdict in verdicts]
    )


@pytest.mark.parametrize(
    ("state", "is_rerun"),
    [
        (status(Verdict.KNOWN, Verdict.INFRASTRUCTURE), True),
        (status(Verdict.KNOWN, Verdict.BROKEN), False),
        (status(Verdict.KNOWN, Verdict.ALSO_ON_BASE), False),
        (status(Verdict.KNOWN, Verdict.REPORTED), False),
        (status(Verdict.KNOWN, more=[job(2, PULL, "deploy")]), False),
        (status(Verdict.KNOWN, on=replace(FAILED, attempt=2)), False),
        (status(Verdict.KNOWN, on=replace(FAILED, sha="0" * 40)), False),
        (status(Verdict.KNOWN, on=replace(FAILED, silent=True)), False),
        (status(Verdict.KNOWN, pull=replace(PULL, is_open=False)), False),
        (status(Verdict.KNOWN, on=replace(FAILED, run=None, build="https://ci.example.org/job/a/1/")), True),
        (status(Verdict.KNOWN, on=replace(FAILED, run=None, build="…", finished_at=NOON - 1)), False),
    ],
)
def test_when_a_rerun_is_automatic(state, is_rerun):
    assert len(reruns.automatic_reruns(state, since=NOON, now=NOON)) == is_rerun


def rerun(request):
    return Rerun(request=request, target="41", pull=PULL.number, sha=SHA, at=NOON, run=41)


def test_an_automatic_rerun_waits_until_every_failed_job_is_read():
    assert reruns.may_start(rerun(""), ["a1"], status(Verdict.KNOWN))
    assert not reruns.may_start(rerun(""), ["a1", "a2"], status(Verdict.KNOWN))
    assert reruns.may_start(rerun("a command"), ["a1", "a2"], status(Verdict.NEW))


def test_three_requests_a_commit_and_a_push_drops_them():
    earlier = [rerun(request) for request in ("", "a", "b", "c")]
    assert reruns.may_request(earlier, "c")
    assert not reruns.may_request(earlier, "d")
    assert reruns.is_wanted(earlier[0], PULL)
    assert not reruns.is_wanted(earlier[0], replace(PULL, head_sha="1"))


@pytest.mark.parametrize(
    ("trigger", "is_on_branch", "is_its_own"),
    [
        (Trigger(run("pull_request", "topic")), True, True),
        (Trigger(run("push", "topic")), False, True),
        (Trigger(run("push", "topic")), True, False),
        (Trigger(run("push", "other")), False, False),
        (Trigger(run("workflow_dispatch", "topic")), False, False),
        (Trigger(pull=812), True, True),
        (Trigger(branch="topic"), False, True),
        (Trigger(branch="main"), False, False),
        (Trigger(), True, False),
    ],
)
def test_a_request_reruns_nothing_but_the_pull_requests_own_jobs(trigger, is_on_branch, is_its_own):
    pull = replace(PULL, head_label="acme:topic")
    assert reruns.is_pulls_own(trigger, pull, is_on_branch, REPO, Config()) is is_its_own
