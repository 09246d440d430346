"""From a test's results to its state. Each rule of docs/states.md has a history that needs it."""

from dataclasses import replace

import pytest

from bot.failures import Cause
from bot.matching import Profile, RecordedError
from tests.policy.facts import BUILD_ERROR, NO_NETWORK, NOON, Results, failure, matched, sha_of

MATRIX = ("tests (linux)", "tests (macos)", "tests (windows)")
EVERYWHERE, NOWHERE = dict.fromkeys(MATRIX, "x"), dict.fromkeys(MATRIX, ".")


@pytest.mark.parametrize(
    ("outcomes", "state"),
    [
        ("..x", "unproven"),
        ("..x.", "unproven"),
        ("..xx", "broken"),
        ("..x-x", "broken"),
        ("..xx-", "broken"),
        ("..xo", "unproven"),
        ("..xx.", "unproven"),
        ("..x.x", "unproven"),
        ("..x.x.", "flaky"),
        ("..r", "flaky"),
        ("..x.x.xx", "flaky"),
        ("..x.x.xxxxx", "broken"),
        ("x.x." + "." * 200 + "xx", "broken"),
        ("." * 200 + "x.x..x.xx", "flaky"),
        ("." * 200 + "r.xx", "broken"),
        ("x.x." + "." * 12, "flaky"),
        ("x.x." + "." * 60, "quiet"),
        ("x.x." + "." * 60 + "x", "flaky"),
        ("x.x." + "." * 60 + "o", "quiet"),
        ("x.x." + "." * 60 + "g", "flaky"),
        ("x.x." + "s" * 60, "flaky"),
        ("x.x." + "p" * 60, "quiet"),
        ("..xpx", "unproven"),
        ("..xxs", "unproven"),
        ("..xxa", "unproven"),
        ("..xsxs", "unproven"),
        ("..gg", "unproven"),
        ("..xxxx.xxxx.", "unproven"),
        ("x.x" + "." * 30 + "x.x.xxxx", "broken"),
        ("xx.xxx" + "." * 30 + "xx.x.xxx", "flaky"),
        ("x.xx.x.xxx.x.xx." + "x" * 8, "broken"),
    ],
)
def test_the_state_of_one_job_on_the_default_branch(outcomes, state):
    assert Results().main(outcomes).state == state


def test_results_go_by_the_order_of_commits_and_not_of_their_arrival():
    results = Results().main(".x.x")
    late = results.jobs[2] = replace(results.jobs[2], position=0.5)  # it passed on an older commit
    assert late.finished_at > results.jobs[1].finished_at
    assert results.state == "broken"


def test_a_breakage_names_the_commits_around_it():
    results = Results().main("..xxx.")
    (episode,) = results.status.episodes
    assert episode.after == results.commits[1]
    assert episode.by == results.commits[2]
    assert episode.mended_by == results.commits[5]
    assert episode.is_breakage


def test_each_job_and_each_branch_has_its_own_streak():
    assert Results().main("x", "linux").main("x", "macos").state == "unproven"
    assert Results().main("x").main("x", branch="release").state == "unproven"
    assert Results().main("xx", "linux").main("....", "macos").state == "broken"


def test_a_job_that_no_longer_runs_holds_no_branch_broken():
    assert Results().main("xx", "old name").wait(15 * 24).main(".", "new name").state == "unproven"


def test_one_commit_that_fails_every_one_of_three_jobs_is_a_breakage():
    assert Results().commit(EVERYWHERE).state == "broken"
    assert Results().commit(dict.fromkeys(MATRIX[:2], "x")).state == "unproven"
    assert Results().commit(EVERYWHERE | {"tests (freebsd)": "."}).state == "unproven"
    assert Results().commit(EVERYWHERE | {"lint": "."}).state == "broken"


def test_a_shard_that_does_not_run_the_test_is_no_pass():
    shards = {f"tests ({system}, {shard})": "x" if shard == 1 else "." for system in "abc" for shard in (1, 2)}
    assert Results().commit(shards).state == "broken"


def test_two_regressions_are_no_flake():
    assert Results().commit(EVERYWHERE).commit(NOWHERE).commit(EVERYWHERE).commit(NOWHERE).signs == []


def test_a_commit_that_was_reverted_broke_it():
    results = Results().main(".x")
    results.main(".", reverts=results.commits[-1]).main("x.")
    assert results.signs == []
    assert results.status.episodes[0].is_breakage is True


def test_a_build_error_breaks_a_branch_like_a_test():
    assert Results(BUILD_ERROR).main(".xx").state == "broken"


def test_a_build_error_that_was_made_and_mended_twice_is_no_flake():
    assert Results(BUILD_ERROR).main(".x.x.").signs == []


@pytest.mark.parametrize(
    ("results", "signs"),
    [
        (Results().pull("x."), ["rerun"]),
        (Results().pull("r"), ["retried"]),
        (Results().pull("x-"), []),
        (Results().pull(".x"), []),
        (Results().pull({"linux": "x", "macos": "."}), []),
        (Results().pull(EVERYWHERE | {"tests (linux)": "x."}), ["rerun"]),
        (Results().pull("x.", files=("packages/api/tests/test_upload.py",)), []),
        (Results().pull(docs_only=True), ["documentation"]),
        (Results(failure("docs/guide.md::example")).pull(docs_only=True), []),
        (Results(BUILD_ERROR).pull(docs_only=True), []),
        (Results().pull(EVERYWHERE, docs_only=True), []),
        (Results().main("x").pull(docs_only=True), []),
        (Results().pull(flagged_by="triager"), ["flagged"]),
        (Results(Cause("Process completed with exit code 1.")).pull("x."), []),
    ],
)
def test_what_shows_that_it_failed_and_passed_on_the_same_code(results, signs):
    assert results.signs == signs


@pytest.mark.parametrize(
    ("results", "is_flaky"),
    [
        (Results().pull().pull(), True),
        (Results().pull().wait(13 * 24).pull(), True),
        (Results().pull().wait(15 * 24).pull(), False),
        (Results().pull(by="developer").pull(by="developer"), False),
        (Results().pull(files=("poetry.lock",)).pull(files=("poetry.lock", "src/a.py")), False),
        (Results().pull(commits=("1", "2")).pull(commits=("2", "3")), False),
        (Results().pull().pull(commits=None), False),
        (Results().pull().pull(base="topic-801"), False),
        (Results().pull().pull("o"), False),
        (Results().main(".").pull().pull(behind=sha_of(1)), True),
        (Results().main(".").pull(behind=sha_of(1)).pull(behind=sha_of(-801)), False),
        (Results().main(".").pull().pull(".", behind=sha_of(1)).pull(behind=sha_of(-802)), True),
        (Results().pull().pull(files=("tests/test_upload.py",)), False),
        (Results().pull().push("x").pull(), True),
        (Results().pull().push("xx.").pull(), False),
        (Results().pull().push(".xx").pull(), True),
        (Results().main(".").pull().pull().main("x."), True),
        (Results().main(".").pull().pull().main("xx."), False),
        (Results().pull().pull().main("." * 5 + "xx."), True),
        (Results().main("." * 80).pull().pull().pull(), True),
        (Results().main("." * 80).pull().pull().pull().main("..."), False),
        (Results().main("." * 80).pull().pull().pull(".").pull().main("..."), True),
        (Results().pull().pull(EVERYWHERE), False),
        (Results().pull().main("x").pull().main("."), False),
        (Results(BUILD_ERROR).pull().pull(), False),
    ],
)
def test_two_pull_requests_show_a_flake_only_if_they_are_unrelated(results, is_flaky):
    assert (results.signs == ["two pulls"]) is is_flaky


def test_a_new_run_that_passes_once_the_base_is_mended_shows_nothing():
    results = Results().main("xx").pull("x.")
    assert "rerun" in results.signs
    results.jobs[-1] = replace(results.jobs[-1], run=999)
    assert results.signs == []


@pytest.mark.parametrize(
    ("issue", "outcome", "state"),
    [
        (matched(), "x", "flaky"),
        (matched(labels=()), "x", "unproven"),
        (matched(labels=(), profile=Profile(called_flaky_by=("developer",))), "x", "flaky"),
        (matched(own=True, by="same-here[bot]"), "x", "unproven"),
        (matched(own=True, by="same-here[bot]", labelled_by={"Flaky": "triager"}), "x", "flaky"),
        (matched(basis="error"), "x", "unproven"),
        (matched(is_open=False, state_since=NOON), "x", "unproven"),
        (matched(profile=Profile(errors=(RecordedError(failure().error, "maintainer"),))), "o", "unproven"),
    ],
)
def test_when_an_issue_makes_it_flaky(issue, outcome, state):
    assert Results(issue=issue).pull(outcome).state == state


@pytest.mark.parametrize(
    ("results", "state"),
    [
        (Results(NO_NETWORK).pull(), "unproven"),
        (Results(NO_NETWORK).pull().pull(), "outage"),
        (Results(NO_NETWORK).pull().main("x"), "outage"),
        (Results(NO_NETWORK).pull({"linux": "x", "macos": "x"}), "unproven"),
        (Results(NO_NETWORK).pull(by="developer").pull(by="developer"), "unproven"),
        (Results(NO_NETWORK).pull(files=("Dockerfile",)).pull(files=("Dockerfile",)), "unproven"),
        (Results(NO_NETWORK).pull().wait(6).main("x"), "unproven"),
        (Results(NO_NETWORK).main("x").pull().main("."), "unproven"),
        (Results(NO_NETWORK).main("x", "linux").main("x", "macos").main(".", "linux"), "outage"),
        (Results(NO_NETWORK).main("x", "linux").main("x", "macos").wait(6).main(".", "linux"), "unproven"),
        (Results(NO_NETWORK).main("xx").pull("."), "unproven"),
        (Results(NO_NETWORK).main("xx").pull(".").wait(6).main("x"), "broken"),
        (Results(BUILD_ERROR).pull().main("x"), "unproven"),
        (Results(failure(error=NO_NETWORK.error)).pull().main("x"), "unproven"),
    ],
)
def test_an_outage(results, state):
    assert results.state == state


def test_each_kind_of_error_has_its_own_state_and_the_most_pressing_is_first():
    assert [status.state for status in Results().main("x.x.oo").statuses] == ["broken", "flaky"]


def test_a_retry_whose_error_was_not_printed_counts_for_the_first_kind_only():
    results = Results().main("r").pull("x").pull("o")
    retried, job = results.failed[0]
    results.failed[0] = replace(retried, kind="", failure=replace(retried.failure, error="")), job
    assert {status.kind.name: status.state for status in results.statuses} == {
        "ConnectionResetError": "flaky",
        "NameError": "unproven",
    }


def test_passes_in_red_jobs_count_and_skips_do_not():
    status = Results().main("xpx" + "p" * 7 + "sa--").status
    assert status.failures == 2
    assert status.runs == 10
    assert status.statistics.seen_passes_since == 7
    assert status.statistics.is_skipped


def test_a_job_that_failed_in_an_earlier_step_is_no_pass():
    results = Results().main("x.x.", step=4)
    for step in (2, 5):
        results.jobs.append(replace(results.jobs[-1], key=f"step {step}", passed=False, step=step, sequence=99 + step))
    assert results.status.statistics.passes_since == 2


def test_a_test_that_fails_each_first_try_of_a_pull_request_may_be_polluted_by_it():
    assert Results().pull(dict.fromkeys(MATRIX, "r")).signs == []
    assert Results().pull(dict.fromkeys(MATRIX[:2], "r") | {MATRIX[2]: "."}).signs == ["retried"]


def test_a_streak_that_ends_with_a_pass_on_the_same_commit_was_no_breakage():
    (episode,) = Results().main(".x").commit({"tests": "x."}).status.episodes
    assert not episode.is_breakage


def test_a_breakage_is_left_out_of_a_flakes_rate():
    state = Results().main("x.x." + "." * 96 + "x" * 20 + ".").status
    assert state.failures == 2
    assert state.runs == 101


def test_a_retry_whose_error_was_not_printed_does_not_excuse_one_authors_bug():
    results = Results().main("r").pull("o")
    retried, job = results.failed[0]
    results.failed[0] = replace(retried, kind="", failure=replace(retried.failure, error="")), job
    assert {status.kind.name: status.state for status in results.statuses} == {"": "flaky", "NameError": "unproven"}


def test_one_mistyped_host_in_a_merge_queue_or_a_stack_is_no_outage():
    assert Results(NO_NETWORK).main(".").pull(behind=sha_of(1)).pull(behind=sha_of(-801)).state == "unproven"
    assert Results(NO_NETWORK).pull().pull(base="topic-801").state == "unproven"
