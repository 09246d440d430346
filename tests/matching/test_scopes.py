"""Namesakes in other files, crates and folders: in the bot's issues, in people's, and at the gate."""

import pytest

from bot.matching import Candidate, best_match, claimed_tests, covers, profile_for, read_thread
from tests.matching.examples import failure, fenced, match, match_among, thread

STORE, NET, ANY_CRATE = (failure("tests::roundtrip", scope=scope) for scope in ("store", "net", ""))
BUTTON, MENU, ANY_FILE = (failure("renders well", scope=scope) for scope in ("Button.test.js", "Menu.test.js", ""))
API, WEB = (
    failure("tests/test_a.py::test_get", scope=f"apps/{at}", file=f"apps/{at}/tests/test_a.py") for at in ("api", "web")
)
DEEP = failure("wal::index::tests::opens", scope="store")
ALL = [STORE, NET, ANY_CRATE, BUTTON, MENU, ANY_FILE, API, WEB, failure("TestOpen"), failure("wal.TestOpen")]


def matched_by(profile):
    return [failure for failure in ALL if match_among(failure, [Candidate(1, True, profile)])]


def covered_by(entries, **options):
    return [failure for failure in ALL if covers(entries, failure, **options)]


def test_the_bots_issue_takes_its_own_scope_and_an_unknown_one():
    assert matched_by(profile_for(STORE)) == [STORE, ANY_CRATE]
    assert matched_by(profile_for(BUTTON)) == [BUTTON, ANY_FILE]
    assert matched_by(profile_for(API)) == [API]
    assert matched_by(profile_for(failure("tests::opens", scope="store"))) == []
    assert best_match(STORE, [Candidate(1, True, profile_for(DEEP))]) is None
    assert matched_by(profile_for(ANY_CRATE)) == [STORE, NET, ANY_CRATE]


def test_an_issue_that_was_opened_without_a_scope_goes_by_its_file():
    assert matched_by(profile_for(failure("renders well", file="Button.test.js"))) == [BUTTON, ANY_FILE]
    assert match_among(
        failure("TestOpen", file="b_test.go"), [Candidate(1, True, profile_for(failure("TestOpen", file="a_test.go")))]
    )


@pytest.mark.parametrize("test", [STORE, BUTTON, API], ids=str)
def test_a_quarantine_keeps_the_scope(test):
    assert covered_by(claimed_tests(profile_for(test))) == covered_by([str(test.id)]) == [test]


@pytest.mark.parametrize("test", ALL, ids=lambda test: str(test.id))
def test_an_exact_id_covers_only_itself(test):
    assert covered_by([str(test.id)], exact=True) == [test]


@pytest.mark.parametrize(
    ("entry", "test"),
    [
        ("tests::roundtrip", STORE),
        ("tests/test_a.py::test_get", API),
        ("Button.test.js › renders well", failure("renders well", scope="apps/web/Button.test.js")),
        ("tests/tcp.rs › closes", failure("closes", file="tests/tcp.rs", scope="net::tcp")),
        ("Cart › adds up", failure("Cart › adds up", "adds up", scope="cart.test.js")),
        ("./wal.TestOpen", failure("example.org/acme/wal.TestOpen")),
        ("[math] test_sum", failure("tests/test_math.py::test_sum")),
        ('"cart adds an item" in cart_spec.rb', failure("Cart adds an item", scope="spec/cart_spec.rb")),
    ],
)
def test_an_entry_that_was_written_without_a_scope_still_covers_its_test(entry, test):
    assert covers([entry], test)


@pytest.mark.parametrize(
    ("test", "same", "other"),
    [
        (STORE, "Flaky store::tests::roundtrip", "Flaky net::tests::roundtrip"),
        (STORE, "store: tests::roundtrip is flaky", "net: roundtrip_twice is flaky"),
        (DEEP, "Flaky store::wal::index::tests::opens", "Flaky net::wal::index::tests::opens"),
        (DEEP, "Flaky wal::index::tests::opens", "Flaky log::index::tests::opens"),
        (BUTTON, "Flaky: Button.test.js › renders well", "Flaky: Menu.test.js › renders well"),
        (API, "Flaky apps/api/tests/test_a.py::test_get", "Flaky apps/web/tests/test_a.py::test_get"),
        (API, "apps/api: test_get is flaky", "apps/web: test_get is flaky"),
    ],
)
def test_a_place_that_a_person_names_must_agree(test, same, other):
    assert match(test, thread(same))
    assert match(test, thread(other)) is None


def test_a_pasted_log_brings_its_crate():
    log = "Running unittests src/lib.rs (target/debug/deps/store-5d1c0b6f6f2a9e11)\n\nrunning 1 test\n"
    issue = thread("Flaky test", fenced(f"{log}test tests::roundtrip ... FAILED"))
    assert [failure for failure in ALL if match(failure, issue)] == [STORE, ANY_CRATE]


def test_a_scope_is_no_parameter():
    issues = [Candidate(1, True, profile_for(API)), Candidate(2, True, read_thread(thread("Flaky test_get")))]
    assert best_match(API, issues).issue == 1
