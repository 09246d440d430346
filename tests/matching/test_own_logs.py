"""Property: the log in an opening post matches its own issue, whatever the runner and however the issue is worded."""

from functools import cache

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.failures import read_text
from tests.failures.expected import expected, fixtures
from tests.matching.examples import match, thread
from tests.matching.test_scripts import traceback

TITLES = [
    "failure in {name}",
    "qa: AssertionError in {name}",
    "{name} issue",
    "random {name} failure",
    "CI timeout in {name}",
    "Flaky test: {name}",
    "Intermittent failure in `{name}`",
    "make check fails on NetBSD",
    "Tests fail on s390x",
]
BODIES = [
    "```\n{log}\n```",
    "Seen on main:\r\n\r\n```text\r\n{log}\r\n```\r\nAny ideas?",
    "<details>\n\n~~~\n{log}\n~~~\n</details>",
]
FEW_TESTS = [path for path in fixtures(".log") if 0 < len(expected(path)["failures"]) <= 3]
PASTES = [traceback(), traceback(error=""), traceback(script="example_test.py"), traceback(script="p2p-ping.py")]


@cache
def reading_of(log):
    return read_text(log)


def assert_matches_its_own_issue(log, title, body):
    for failure in reading_of(log).failures:
        issue = thread(title.format(name=failure.name), body.replace("{log}", log))
        assert match(failure, issue), failure.test


@given(st.sampled_from(FEW_TESTS), st.sampled_from(TITLES), st.sampled_from(BODIES))
@settings(max_examples=150, derandomize=True, deadline=None)
def test_a_runners_log_matches_its_own_issue(path, title, body):
    assert_matches_its_own_issue(path.read_text(encoding="utf-8", errors="replace"), title, body)


@given(st.sampled_from(PASTES), st.sampled_from([*TITLES, "Refunds are off by a cent"]), st.sampled_from(BODIES))
@settings(derandomize=True, deadline=None)
def test_a_bare_traceback_matches_its_own_issue(log, title, body):
    assert reading_of(log).failures
    assert_matches_its_own_issue(log, title, body)
