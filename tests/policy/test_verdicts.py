"""Each verdict, and when a job or a pull request counts as explained."""

from dataclasses import replace

import pytest

from bot.config import Config
from bot.failures import Cause, Failure
from bot.history.timeline import FailedJob, Timeline
from bot.matching import Profile, RecordedError
from bot.policy.verdicts import (
    Judged,
    PullStatus,
    Verdict,
    can_be_filed,
    deserves_a_comment,
    fix_progress,
    fixed_issues,
    verdict_of,
)
from tests.policy.facts import BUILD_ERROR, NO_NETWORK, PULL, Results, case, failure, job, matched

RARE, COMMON = "x.x." + "." * 8, "x.x.xx.x.xx.x.xx."
THREE_JOBS = {"tests": "x", "tests (macos)": "x", "tests (windows)": "x"}
ITS_FILE = ("tests/test_upload.py",)
DEAD_FORK = Cause("There was a timeout or other error in the fork", scope="broker")
RECORDING = Profile(errors=(RecordedError(failure().error, "maintainer"),))


def on_jvm(error="java.lang.AssertionError", line=265):
    test, frame = "org.acme.BrokerTest.recovers", f"\tat org.acme.BrokerTest.recovers(BrokerTest.java:{line})"
    return Failure(test, "recovers", test, "maven", error=error, excerpt=frame, file="org/acme/BrokerTest.java")


ON_JVM = on_jvm()


@pytest.mark.parametrize(
    ("results", "verdict"),
    [
        (Results().pull(), Verdict.NEW),
        (Results().main(".xx").pull(), Verdict.BROKEN),
        (Results().main(".xx").pull().main("."), Verdict.BROKEN),
        (Results().main(".x").pull().main("x"), Verdict.BROKEN),
        (Results().main(".xx.").pull(), Verdict.NEW),
        (Results().main(".").pull().main("xx"), Verdict.NEW),
        (Results().main(".xx").pull("o"), Verdict.NEW),
        (Results().main(".xx").pull({"other job": "x"}), Verdict.NEW),
        (Results().main(".xx").pull(base="release"), Verdict.NEW),
        (Results(BUILD_ERROR).main(".xx").pull(), Verdict.BROKEN),
        (Results().main(".x").pull(), Verdict.ALSO_ON_BASE),
        (Results().main(".x.").pull(), Verdict.NEW),
        (Results(NO_NETWORK).pull().pull(), Verdict.INFRASTRUCTURE),
        (Results(NO_NETWORK, matched(basis="error")).pull(), Verdict.INFRASTRUCTURE),
        (Results(NO_NETWORK, matched(basis="error")).pull(by="maintainer"), Verdict.REPORTED),
        (Results().main(RARE).pull(), Verdict.KNOWN),
        (Results().main(RARE + "." * 100).pull(), Verdict.KNOWN),
        (Results().main(RARE).pull("o"), Verdict.NEW),
        (Results().main(RARE).pull("xx"), Verdict.KNOWN),
        (Results().main(RARE).pull("xxx"), Verdict.EVERY_TIME),
        (Results().main(RARE).pull(THREE_JOBS), Verdict.EVERY_TIME),
        (Results().main(RARE).pull(THREE_JOBS | {"lint": "."}), Verdict.EVERY_TIME),
        (Results().main(RARE).pull(THREE_JOBS | {"tests": "x."}), Verdict.KNOWN),
        (Results().main(COMMON).pull(THREE_JOBS), Verdict.KNOWN),
        (Results().main("." * 100 + COMMON).pull(THREE_JOBS), Verdict.KNOWN),
        (Results().main("." * 100 + RARE).pull(THREE_JOBS), Verdict.EVERY_TIME),
        (Results(issue=matched()).pull(THREE_JOBS), Verdict.EVERY_TIME),
        (Results(issue=matched()).pull(), Verdict.KNOWN),
        (Results(issue=matched()).pull(by="maintainer"), Verdict.REPORTED),
        (Results(issue=matched(labels=())).pull(), Verdict.REPORTED),
        (Results(issue=matched()).pull(fixes=(17,)), Verdict.NEW),
        (Results(issue=matched(profile=RECORDING)).pull("o"), Verdict.DIFFERENT),
        (Results(issue=matched(is_open=False)).pull(), Verdict.NEW),
        (Results().pull("x.", by="developer").pull(by="developer"), Verdict.REPORTED),
        (Results().pull("x.", by="developer").pull(), Verdict.KNOWN),
        (Results().main(RARE).pull(files=ITS_FILE), Verdict.NEW),
        (Results(issue=matched()).pull(files=ITS_FILE), Verdict.REPORTED),
        (Results().main(RARE).pull(THREE_JOBS | {"tests": "."}, files=ITS_FILE), Verdict.KNOWN),
        (Results(ON_JVM).main(RARE).pull(files=("broker/src/test/java/org/acme/BrokerTest.java",)), Verdict.NEW),
        (Results(ON_JVM).main(RARE).pull(), Verdict.KNOWN),
        (Results(ON_JVM, other=on_jvm(line=182)).main(RARE).pull("o"), Verdict.NEW),
        (Results(ON_JVM, other=on_jvm("AssertionError: expected:<1> but was:<2>")).main(RARE).pull("o"), Verdict.NEW),
        (Results(ON_JVM, other=on_jvm(line=268)).main(RARE).pull("o"), Verdict.KNOWN),
        (Results(ON_JVM, other=on_jvm(line=290)).main(RARE + "o.").pull("o"), Verdict.KNOWN),
        (Results(DEAD_FORK).pull().pull().pull(), Verdict.KNOWN),
        (Results(DEAD_FORK).main(".xx").pull(), Verdict.BROKEN),
        (Results(replace(BUILD_ERROR, scope="cart")).pull().pull().pull(), Verdict.NEW),
        (Results().main(".").pull().pull().main("xx"), Verdict.BROKEN),
    ],
)
def test_the_first_verdict_that_fits(results, verdict):
    assert verdict_of(results.case(max(results.pulls))) is verdict


def test_only_the_designs_four_verdicts_ask_for_a_look():
    assert {member.name for member in Verdict if member.needs_a_look} == {"NEW", "EVERY_TIME", "DIFFERENT", "REPORTED"}


KNOWN = case(pull=PULL)


@pytest.mark.parametrize(
    ("other", "is_explained"),
    [
        (job(2, PULL, "deploy"), False),
        (job(2, PULL, "all green", needs=("tests", "tests (*)")), True),
        (job(2, PULL, "all green", needs=("lint",)), False),
        (job(2, PULL, "all green", needs=("tests (*)",), run=42), False),
        (job(2, PULL, "report", needs=("*",), run=None, is_report=True), True),
    ],
)
def test_a_red_job_without_a_failure_needs_a_look_unless_it_sums_up_others(other, is_explained):
    status = PullStatus(pull=PULL, failed=[KNOWN.job, other], judged=[Judged(KNOWN, Verdict.KNOWN)])
    assert status.unexplained == ([] if is_explained else [other])


@pytest.mark.parametrize("sign", [{"unexplained": "2 errors"}, {"problem": "cut short"}])
def test_a_known_failure_does_not_account_for_a_job_that_shows_more(sign):
    status = PullStatus(pull=PULL, failed=[replace(KNOWN.job, **sign)], judged=[Judged(KNOWN, Verdict.KNOWN)])
    assert status.unexplained == status.failed


@pytest.mark.parametrize(
    ("judged", "deserves"),
    [
        (Judged(KNOWN, Verdict.NEW), True),
        (Judged(case(BUILD_ERROR, PULL), Verdict.NEW), False),
        (Judged(case(BUILD_ERROR, PULL), Verdict.BROKEN), True),
        (Judged(case(pull=PULL, on=job(pull=PULL, silent=True)), Verdict.NEW), False),
    ],
)
def test_what_deserves_a_comment(judged, deserves):
    assert deserves_a_comment(PullStatus(pull=PULL, judged=[judged])) is deserves


def test_flaky_is_offered_only_where_it_would_do_something():
    never = Config.model_validate({"issues": {"open": "never"}})
    assert can_be_filed(Judged(KNOWN, Verdict.NEW), Config(), has_issues=True)
    assert not can_be_filed(Judged(KNOWN, Verdict.NEW), Config(), has_issues=False)
    assert not can_be_filed(Judged(KNOWN, Verdict.NEW), never, has_issues=True)
    assert not can_be_filed(Judged(KNOWN, Verdict.BROKEN), Config(), has_issues=True)
    assert not can_be_filed(Judged(case(BUILD_ERROR, PULL), Verdict.NEW), Config(), has_issues=True)


def test_a_fix_counts_the_seen_passes_of_the_jobs_that_the_flake_failed_in():
    flake = Results().main("x...x...x...x..").status
    logs = [("tests", "passed"), ("tests", "passed"), ("tests", ""), ("tests", "skipped"), ("lint", "passed")]
    attempts = [job(n, PULL, name, passed=True, ran_all_tests=True, roster=says) for n, (name, says) in enumerate(logs)]
    on_head = Timeline(found=failure(), failures=[], nearby=attempts, runs_in=flake.runs_in, sighting_in=str)
    progress = fix_progress(flake, on_head)
    assert progress.needed == 18
    assert progress.passes == 2
    assert progress.assumed_passes == 1
    assert fix_progress(flake, replace(on_head, failures=[FailedJob(KNOWN.job)])) is None


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("Fixes #12, closes: #7 and resolves acme/widgets#9", (7, 9, 12)),
        ("FIX GH-3\r\nfixed https://github.com/acme/widgets/issues/4", (3, 4)),
        ("See #12; prefixes #3; fixes other/repo#4; fixes #12abc <!-- Fixes #1 -->", ()),
    ],
)
def test_the_issues_that_a_pull_request_says_it_fixes(text, numbers):
    assert fixed_issues(text, "acme/widgets") == numbers
