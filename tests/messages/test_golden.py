"""Each kind of message, as a file to read. `UPDATE_GOLDEN=1 pytest tests/messages` writes them anew."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from bot.config import Config, parse_layer
from bot.failures import Cause, Selection
from bot.matching import Match, Profile, RecordedError
from bot.messages import issues, pulls, replies
from bot.model.pulls import Rerun
from bot.model.statuses import CoFailure
from bot.model.times import DAY
from bot.policy.hits import hit_of
from bot.policy.new_issues import NewIssue
from bot.policy.overview import overview_of
from bot.policy.quarantine import Quarantine
from bot.policy.verdicts import FixProgress, Judged, PullStatus, verdict_of
from tests.policy.facts import NO_NETWORK, NOON, PULL, REPO, REPO_URL, SHA, Results, case, failure, job, matched

GOLDEN = Path(__file__).parent / "golden"
CONFIG = Config()
FULL_DISK = Cause("OSError: [Errno 28] No space left on device", victims=tuple(f"t.py::test_{n}" for n in range(40)))
RECORDING = Profile(errors=(RecordedError(failure().error, "maintainer"),))
TOTAL = failure("tests/test_cart.py::test_total", "AssertionError: assert 41 == 42")


def hit(*arguments, **details):
    return hit_of([case(*arguments, **details)], 17, CONFIG)


def record(results, **more):
    hits = [hit_of([case(results.found, on=on)], 17, CONFIG) for _, on in reversed(results.failed)]
    return issues.Record(hits, [replace(results.status, **more)], REPO_URL)


def issue_text(results, topic, unclaimed=(), **more):
    issue = NewIssue([results.case()], topic, [], unclaimed)
    title, body = issues.new_issue(issue, record(results, **more), True, [])
    return f"# {title}\n\n{body}"


def issue_for_a_test():
    seeded = Selection(("pytest", failure().test), (("TEST_SEED", "1046"),))
    results = Results(failure(selection=seeded)).main("." * 20).pull().pull()
    return issue_text(results, "flaky", ["tests/test_cache.py::test_expiry"], owners=("@acme/storage",))


def issue_for_an_outage():
    return issue_text(Results(FULL_DISK).pull().main("x"), "outage")


def issue_for_a_breakage():
    return issue_text(Results(TOTAL).main("..xx"), "broken")


def record_with_all_that_history_shows():
    results = Results(issue=matched())
    for number in range(100):
        results.commit({"tests (linux)": ".", "tests (windows)": ".x"[number >= 60 and number % 3 == 0]})
    together = (CoFailure("", 9, "tests/test_upload.py::test_retries", 23),)
    counts = replace(results.status.statistics, seeds=("1046", "77"), fails_with=together)
    on_windows = hit(on=job(pull=PULL, name="tests (windows)"), pull=PULL, matched=matched(profile=RECORDING))
    return issues.with_record(issues.same_here([on_windows]), record(results, statistics=counts))


def overview():
    costly, fixed = Results(issue=matched()).pull("x.").pull("xx."), Results(TOTAL).main("x.x." + "." * 60)
    flakes = [replace(costly.status, owners=("@acme/storage",)), fixed.status]
    return issues.overview_body(overview_of(flakes, {}, NOON + 3 * DAY), REPO_URL)


def same_here():
    return issues.same_here([hit(pull=PULL, matched=matched(profile=RECORDING))])


def same_here_with_a_new_error_and_more_jobs():
    first = replace(hit(failure(error="EOFError: the stream ended"), matched=matched()), reopens=True)
    known = matched(profile=RECORDING)
    others = [hit(failure(outcome="flaky"), on=job(n, name=f"shard {n}"), matched=known) for n in (2, 3)]
    return issues.with_hits(issues.with_hits(issues.same_here([first]), others[:1]), others[1:])


def pull_text(cases, unexplained=(), all_passed=False, **more):
    judged = [Judged(failed, verdict_of(failed)) for failed in cases]
    status = PullStatus(pull=PULL, failed=[*(failed.job for failed in cases), *unexplained], judged=judged, **more)
    return pulls.pull_comment(status, all_passed, "bot", REPO, CONFIG)


def known_flake():
    return Results(issue=matched()).main("..x....x..").pull().case()


def pull_with_every_verdict():
    def named(name, issue=None):
        return Results(failure(f"tests/test_{name}.py::test_{name}"), issue)

    results = [
        Results(TOTAL).pull(),
        named("login", matched(9, is_open=False)).pull(),
        named("search", matched(12)).pull("xxx"),
        named("lock", matched(21, profile=RECORDING)).pull("o"),
        named("menu", matched(23, reason="a comment names it", labels=())).pull(),
        named("proxy", matched(30, reason="the same commit broke it", own=True)).main(".xx").pull(),
        named("export").main(".xx").pull().main("."),
        named("import").main(".x").pull(),
        named("cache", matched(31, reason="the title names `test_cache`")).pull(files=("tests/test_cache.py",)),
        Results(NO_NETWORK).pull().pull(),
        Results(FULL_DISK, matched(5, "error", "the title quotes this error")).pull(),
    ]
    cases = [history.case(max(history.pulls)) for history in results]
    return pull_text([*cases, known_flake()], [job(99, PULL, name="deploy preview")])


def pull_with_one_of_each():
    return pull_text([Results(TOTAL).pull().case(), known_flake()])


def pull_with_only_a_known_flake():
    rerun = Rerun(request="", target="41", pull=PULL.number, sha=SHA, at=NOON, state="sent")
    return pull_text([known_flake()], reruns=[rerun])


def pull_with_a_flake_to_run_again():
    return pull_text([known_flake()])


def pull_on_a_broken_base():
    return pull_text(
        [Results(TOTAL, matched(30, reason="the same commit broke it", own=True)).main(".xx").pull().case()]
    )


def pull_waiting_and_green():
    fixing = [FixProgress(known_flake().status, needed=29, passes=2, assumed_passes=3)]
    return f"{pull_text([])}\n\n{pull_text([], all_passed=True, fixing=fixing, own_flakes=[case(TOTAL, PULL)])}"


def configuration_check():
    output = pulls.config_check(parse_layer(b'[labels]\nflakey = ["Flaky"]\n[issues]\nmax_open = "many"\n').problems)
    return f"# {output['title']}\n\n{output['summary']}"


def short_replies():
    return "\n\n---\n\n".join(
        [
            replies.suggestion(["Test", "Flaky"], ["GPU"], Match(17, "test", "the title names `test_resumes`"), "bot"),
            replies.unknown_labels({"Flakey": "Flaky", "zzz": None}),
            replies.labels_need_triage(["Bug"], CONFIG.labels.anyone),
            replies.watching("FlexNet error -15", [case().occurrence], 30),
            replies.watch_too_common("timed out", []),
            replies.which_failure("bot", "same as #5", ["test_total", "test_login"]),
            replies.nothing_to_rerun(["gpu"], ["linux", "macos"]),
            replies.quarantined(Quarantine(("test_resumes_after_reset",), ("ConnectionResetError",)), "bot"),
            replies.usage("bot", "quarantine [for N days | until DATE]"),
            replies.not_allowed("rerun", author_may=True),
            replies.rerun_limit(3),
            replies.quarantine_can_be_lifted(Results().main("x..x..x" + "v" * 13).status, False, "bot"),
            issues.closing_as_fixed(Results().main("x..x..x" + "v" * 13).status, "fixed"),
            issues.closing_as_mended("broken", "main", SHA, "mended"),
            issues.closing_as_mended("outage", None, SHA, "mended"),
            issues.closing_as_mended("broken", "main", "#4", "mended"),
            issues.closing_as_mended("flaky", None, "refuted", "mended"),
            issues.cap_reached("max_open", 100, "https://bot.example.org/repos/acme/widgets", "cap"),
            issues.cap_reached("new_per_day", 20, None, "cap"),
        ]
    )


@pytest.mark.parametrize(
    "message",
    [
        issue_for_a_test,
        issue_for_an_outage,
        issue_for_a_breakage,
        record_with_all_that_history_shows,
        overview,
        same_here,
        same_here_with_a_new_error_and_more_jobs,
        pull_with_every_verdict,
        pull_with_one_of_each,
        pull_with_only_a_known_flake,
        pull_with_a_flake_to_run_again,
        pull_on_a_broken_base,
        pull_waiting_and_green,
        configuration_check,
        short_replies,
    ],
)
def test_the_message_reads_as_its_golden_file(message):
    file, text = GOLDEN / f"{message.__name__}.md", message() + "\n"
    if os.environ.get("UPDATE_GOLDEN"):
        file.write_text(text, encoding="utf-8")
    assert text == file.read_text(encoding="utf-8")


def test_the_advice_to_update_the_branch_stands_outside_the_folded_list():
    assert "update your branch" in pull_with_every_verdict().partition("<details")[0]


def test_a_rerun_is_not_offered_while_the_base_is_broken():
    assert "rerun" not in pull_on_a_broken_base()
