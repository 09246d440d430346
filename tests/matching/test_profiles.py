"""What a profile records, whose words count, and what the server builds on it."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.cli.tracker import Tracker
from bot.failures import Cause, Failure
from bot.matching import (
    Candidate,
    Profile,
    RecordedError,
    Remark,
    best_match,
    claimed_tests,
    covers,
    is_flaky_label,
    lookup_keys,
    merge_profiles,
    profile_for,
    read_thread,
    reports_flaky_test,
    twin_of,
)
from tests.matching.examples import RESET, candidates, described, failure, fenced, match, pytest_run, rspec, thread
from tests.matching.test_named_tests import DIFFERENT, GO, JAVA, PYTEST, SAME

SUBJECTS = list(dict.fromkeys(subject for subject, _, _ in SAME))


def stranger(body):
    return Remark(body, "stranger", trusted=False)


def opened_for(subject):
    return Tracker([Candidate(1, True, profile_for(subject))])


def test_a_thread_that_claims_nothing_has_no_keys():
    for title, body in [("Request 7", "Please support this. " * 60), ("The app crashes", "It fails when I press save")]:
        assert read_thread(thread(title, body, "I see this too.")).keys == ()


def test_keys_stay_selective_when_many_issues_share_an_error_or_a_method_name():
    threads = [thread(f"Flaky test_case_{n}", fenced(pytest_run(f"tests/test_a.py::test_case_{n}"))) for n in range(30)]
    threads += [thread(f"Flaky-test: Broker{n}Test.setup") for n in range(30)]
    tracker = Tracker(candidates(*threads))
    assert len(tracker.candidates(failure("tests/test_a.py::test_case_7", error=RESET))) == 1
    assert len(tracker.candidates(failure("org.acme.Broker7Test.setup", error=RESET))) == 1


def test_authors_are_those_whose_words_claim_the_failure_or_call_it_flaky():
    issue = thread("TestLeaseRenewal fails", "It is not flaky.", stranger("TestLeaseRenewal is flaky"), "Thanks!")
    assert match(GO, issue).authors == ("reporter", "stranger")
    assert read_thread(issue).called_flaky_by == ("stranger",)


def test_labels_commands_and_form_headings_call_nothing_flaky():
    issue = thread("TestLeaseRenewal", "### Which tests are flaking?", "@bot add [Test, Flaky]", labels=["Flaky"])
    assert read_thread(issue).called_flaky_by == ()


def test_a_stranger_teaches_no_error_and_no_duplicate():
    words = [fenced(RESET), "Duplicate of #12"]
    taught = read_thread(thread("CI is flaky", "", *words))
    assert (taught.errors, taught.duplicate_of) == ((RecordedError(RESET, "maintainer"),), 12)
    assert best_match(Cause(RESET), [Candidate(1, True, taught)])
    ignored = read_thread(thread("CI is flaky", "", *map(stranger, words)))
    assert (ignored.errors, ignored.duplicate_of) == ((), None)
    assert best_match(Cause(RESET), [Candidate(1, True, ignored)]) is None


def test_a_stranger_neither_widens_an_issue_nor_adds_to_its_quarantine():
    issue = thread("BrokerTest is flaky", "It is BrokerTest.stopsCleanly.", stranger("And BrokerTest.startsCleanly."))
    assert match(JAVA, issue) is None
    assert claimed_tests(read_thread(issue)) == ("BrokerTest.stopsCleanly",)


def test_a_flood_of_strangers_does_not_push_out_a_maintainer():
    flood = [stranger(f"test_noise_{n} fails") for n in range(3000)]
    profile = read_thread(thread("Flaky tests", "", "TestLeaseRenewal fails", *flood))
    assert claimed_tests(profile) == ("TestLeaseRenewal",)
    assert len(msgspec.json.encode(profile)) < 60_000


def test_only_real_error_lines_are_recorded():
    body = f"An error: it fails.\n\n{fenced('$ make test')}\n{fenced(pytest_run(PYTEST.test))}\n{fenced('KeyError: 3')}"
    assert [quoted.error for quoted in read_thread(thread("Flaky test_x", body)).errors] == [RESET, "KeyError: 3"]


@pytest.mark.parametrize("subject", SUBJECTS, ids=lambda subject: subject.name)
def test_the_bots_issue_matches_its_own_family_and_no_other(subject):
    tracker = opened_for(subject)
    assert [other for other in SUBJECTS if tracker.match(other)] == [subject]
    assert covers(claimed_tests(profile_for(subject)), subject)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (failure("tests/test_a.py::test_reads_a_file"), failure("tests/test_a.py::TestB::test_reads_a_file")),
        (failure("unit/test_a.py::test_reads_a_file"), failure("e2e/test_a.py::test_reads_a_file")),
        (failure("test_reads", file="tests/test_a.py"), failure("test_reads", file="tests/test_b.py")),
        (described("Cart", "shows the reduced total"), described("Shop", "Cart", "shows the reduced total")),
        (rspec("spec/a_spec.rb:3", "User is valid"), rspec("spec/b_spec.rb:3", "User is valid")),
    ],
)
def test_the_bots_issue_leaves_a_namesake_alone(one, other):
    assert opened_for(one).match(other) is None
    assert not covers(claimed_tests(profile_for(one)), other)


def test_the_bots_issue_follows_its_test_from_a_log_into_a_report():
    assert opened_for(PYTEST).match(failure("tests.unit.test_ledger.TestRefunds.test_rounds_half_up[GBP]"))


def test_the_bots_issue_for_an_error_matches_it_even_if_it_is_generic():
    tracker = opened_for(Cause("Timeout after 30 s"))
    assert tracker.match(Cause("Timeout after 45 s")).basis == "error"
    assert tracker.match(Cause("KeyError: 'a'")) is None


def test_merging_keeps_every_claim_once():
    remarks = read_thread(thread("", "", "TestLeaseRenewal is flaky too."))
    merged = merge_profiles(profile_for(JAVA), remarks, remarks)
    tracker = Tracker([Candidate(1, True, merged)])
    assert (tracker.match(JAVA).authors, tracker.match(GO).authors) == ((), ("maintainer",))
    assert merged == merge_profiles(merged, remarks)


def test_a_twin_is_an_issue_about_the_same_test():
    report = read_thread(thread("flaky: test_ledger.test_rounds_half_up"))
    others = candidates(
        thread("Flaky tests", "- test_opens\n- test_rounds_half_up"), thread("Flaky test_tax.test_rounds_half_up")
    )
    assert twin_of(report, others) is None
    for twin in (read_thread(thread("test_rounds_half_up fails")), profile_for(PYTEST)):
        assert set(twin.keys) & set(report.keys)
        assert twin_of(report, [*others, Candidate(3, True, twin)]).issue == 3


@pytest.mark.parametrize(
    ("title", "body", "expected"),
    [
        ("flaky test: test_upload.test_resumes", "", True),
        ("The login spec is flaky", "", True),
        ("TestLeaseRenewal fails", "Only sometimes.", True),
        ("TestLeaseRenewal fails", "Every time since Monday.", False),
        ("Wi-Fi is flaky on my phone", "", False),
        ("How do I install this?", "", False),
    ],
)
def test_reports_of_flaky_tests(title, body, expected):
    assert reports_flaky_test(thread(title, body)) is expected


def test_the_flaky_label_in_its_spellings():
    spellings = (
        "Flaky|flaky_test|CI / flaky test|area/test flakes|type/flake|A-spurious|flakey-test|FlakyTest|unstable-test"
    )
    assert all(map(is_flaky_label, spellings.split("|")))
    assert not any(map(is_flaky_label, ["Test", "not-flaky", "flake8", "snowflake", "unstable", "nix flake"]))


@pytest.mark.parametrize(("subject", "title", "body"), [case for case in SAME if case[2] == ""])
def test_a_quarantine_covers_what_the_title_names(subject, title, body):
    assert covers(claimed_tests(read_thread(thread(title, body))), subject)


@pytest.mark.parametrize(("subject", "title", "body"), DIFFERENT)
def test_a_quarantine_covers_no_look_alike(subject, title, body):
    assert not covers(claimed_tests(read_thread(thread(title, body))), subject)


def test_a_quarantine_never_goes_by_the_error():
    assert claimed_tests(read_thread(thread("CI is flaky", fenced(RESET)))) == ()
    assert not covers(["", "*", "::*"], PYTEST)


PIECES = ["test_a", "FooTest", "Test", "flaky ", "fails", "::", ".py", "/", "[", "]", "{", "}", "`", "```\n", "\n", " "]
PIECES += ["<!--", "1) ", "*", '"', "Error: ", "\x00", "é", "FAILED ", ":12", "a b c", "|", "(", ")", "#", "> ", "."]
texts = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(texts, texts, texts)
def test_any_text_gives_a_storable_profile(title, body, name):
    profile = read_thread(thread(title, body, body))
    subject = Failure(name, name, name, "any", error=body, excerpt=body)
    assert msgspec.json.decode(msgspec.json.encode(profile), type=Profile) == profile
    assert all(len(key) <= 200 and key.isprintable() for key in (*profile.keys, *lookup_keys(subject)))
    assert opened_for(subject).match(subject)
    found = best_match(subject, [Candidate(1, True, profile)])
    assert found is None or "\n" not in found.reason
    covers(claimed_tests(profile), subject)
