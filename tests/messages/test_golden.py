"""Each kind of message, as a file to read. `UPDATE_GOLDEN=1 pytest tests/messages` writes them anew."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from bot.config import Config, parse_layer
from bot.facts import DAY, Rerun
from bot.failures import Cause
from bot.matching import Match, Profile, RecordedError
from bot.messages import issues, pulls, replies
from bot.policy.case import BranchRun, Sighting
from bot.policy.evidence import Evidence
from bot.policy.hits import hit_of
from bot.policy.threads import record_of
from bot.policy.triage import Open
from bot.policy.verdicts import Judged, verdict_of
from tests.policy.facts import NOON, PULL, SHA, case, failure, home, job

GOLDEN = Path(__file__).parent / "golden"
CONFIG = Config()
FULL_DISK = Cause("OSError: [Errno 28] No space left on device", victims=tuple(f"t.py::test_{n}" for n in range(40)))
RECORDING = Profile(errors=(RecordedError(failure().error, "maintainer"),))


def hit(*arguments, **details):
    return hit_of([case(*arguments, **details)], 17, CONFIG)


def issue_text(action, *earlier, owners=()):
    title, body = issues.new_issue(action, [hit_of(action.cases, 0, CONFIG), *earlier], True, owners)
    return f"# {title}\n\n{body}"


def issue_for_a_test():
    seeded = failure(rerun=f"TEST_SEED=1046 pytest {failure().test}")
    action = Open([case(seeded, PULL)], Evidence("shared", other_pull=790), [], ["tests/test_cache.py::test_expiry"])
    earlier = hit(on=job(2, replace(PULL, number=790), finished_at=NOON - 3 * DAY))
    return issue_text(action, earlier, owners=["@acme/storage"])


def issue_for_an_error():
    return issue_text(Open([case(FULL_DISK)], Evidence("trusted"), []))


def issue_after_more_hits():
    action = Open([case(home=home(is_open=False))], Evidence("trusted"), [])
    later = replace(hit(failure(error="TimeoutError: no answer in 30 s"), on=job(2, finished_at=NOON + DAY)), streak=2)
    return issues.with_record(issues.with_hits(issue_text(action), [later]), record_of([hit(), later], later))


def same_here():
    return issues.same_here([hit(pull=PULL, home=home(profile=RECORDING))])


def same_here_with_a_new_error_and_more_jobs():
    first = replace(hit(failure(error="EOFError: the stream ended"), home=home()), reopened=True)
    others = [hit(failure(outcome="flaky"), on=job(n, name=f"shard {n}"), home=home(profile=RECORDING)) for n in (2, 3)]
    return issues.with_hits(issues.with_hits(issues.same_here([first]), others[:1]), others[1:])


def pull_text(cases, unexplained=(), all_passed=False, **more):
    judged = [Judged(each, verdict_of(each, CONFIG)) for each in cases]
    status = pulls.Status(PULL, [*(each.job for each in cases), *unexplained], judged, **more)
    return pulls.pull_comment(status, all_passed, "bot", CONFIG)


def on_main(failed, count=212):
    runs = [
        BranchRun(f"m{n}", f"https://github.com/acme/widgets/actions/runs/7/job/{n}", n not in failed)
        for n in range(count)
    ]
    return {
        "base_runs": runs,
        "sightings": [Sighting(f"m{n}", NOON, "ConnectionResetError", None, None) for n in failed],
    }


def pull_with_every_verdict():
    by_author = home(23, labels=())
    cases = [
        case(failure("tests/test_cart.py::test_total", "AssertionError: assert 41 == 42"), PULL, **on_main([])),
        case(failure("tests/test_api.py::test_login"), PULL, home=home(9, is_open=False)),
        case(failure("tests/test_db.py::test_lock", "NameError: x"), PULL, home=home(21, profile=RECORDING)),
        case(
            failure("tests/test_ui.py::test_menu"),
            PULL,
            home=replace(by_author, match=Match(23, "test", "a comment names it")),
        ),
        case(failure("tests/test_net.py::test_proxy"), PULL, home=home(30), **on_main([0, 1, 2])),
        case(FULL_DISK, PULL, home=home(5, "error", "the title quotes this error")),
        *(case(pull=PULL, on=job(n, PULL, name=f"shard {n}"), home=home(), **on_main([9, 40, 77])) for n in range(5)),
    ]
    return pull_text(cases, [job(9, PULL, name="deploy preview")])


def pull_with_one_of_each():
    own = case(failure("tests/test_cart.py::test_total", "AssertionError: assert 41 == 42"), PULL, **on_main([]))
    return pull_text([own, case(pull=PULL, home=home(), **on_main([9, 40, 77]))])


def pull_with_only_a_known_flake():
    rerun = Rerun(request="", target="41", pull=PULL.number, sha=SHA, at=NOON, state="sent")
    return pull_text([case(pull=PULL, home=home(), **on_main([9, 40, 77]))], reruns=[rerun])


def pull_waiting_and_green():
    return f"{pull_text([])}\n\n{pull_text([], all_passed=True)}"


def configuration_check():
    output = pulls.config_check(parse_layer(b'[labels]\nflakey = ["Flaky"]\n[issues]\nmax_open = "many"\n').problems)
    return f"# {output['title']}\n\n{output['summary']}"


def short_replies():
    return "\n\n---\n\n".join(
        [
            replies.suggestion(["Test", "Flaky"], Match(17, "test", "the title names `test_resumes`"), "bot"),
            replies.unknown_labels({"Flakey": "Flaky", "zzz": None}),
            replies.labels_need_triage(["Bug"], CONFIG.labels.anyone),
            replies.watching("FlexNet error -15", [case().occurrence], 30),
            replies.watch_too_common("timed out", [case().occurrence]),
            replies.which_failure("bot", "same as #5", ["test_total", "test_login"]),
            replies.nothing_to_rerun(["gpu"], ["linux", "macos"]),
            replies.quarantined(["test_resumes_after_reset"], ["ConnectionResetError"], "bot"),
            issues.closing_as_fixed(3, 40, 96, "fixed"),
        ]
    )


@pytest.mark.parametrize(
    "message",
    [
        issue_for_a_test,
        issue_for_an_error,
        issue_after_more_hits,
        same_here,
        same_here_with_a_new_error_and_more_jobs,
        pull_with_every_verdict,
        pull_with_one_of_each,
        pull_with_only_a_known_flake,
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
