"""What a profile records, whose words count, and what the server builds on it."""

from dataclasses import replace

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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
from bot.matching.thread_reader import duplicate_named_in
from tests.matching.examples import (
    RESET,
    candidates,
    described,
    failure,
    fenced,
    fetched,
    match,
    match_among,
    pytest_run,
    rspec,
    thread,
)
from tests.matching.test_named_tests import DIFFERENT, GO, JAVA, MINITEST, PYTEST, SAME

SUBJECTS = list(dict.fromkeys(subject for subject, _, _ in SAME))


def stranger(body):
    return Remark(body, "stranger", trusted=False)


def opened_for(subject):
    return [Candidate(1, True, profile_for(subject))]


def test_a_thread_that_claims_nothing_has_no_keys():
    for title, body in [("Request 7", "Please support this. " * 60), ("The app crashes", "It fails when I press save")]:
        assert read_thread(thread(title, body, "I see this too.")).keys == ()


def test_keys_stay_selective_when_many_issues_share_an_error_or_a_method_name():
    threads = [thread(f"Flaky test_case_{n}", fenced(pytest_run(f"tests/test_a.py::test_case_{n}"))) for n in range(30)]
    threads += [thread(f"Flaky-test: Broker{n}Test.setup") for n in range(30)]
    issues = candidates(*threads)
    assert len(fetched(failure("tests/test_a.py::test_case_7", error=RESET), issues)) == 1
    assert len(fetched(failure("org.acme.Broker7Test.setup", error=RESET), issues)) == 1


def test_authors_are_those_whose_words_claim_the_failure_or_call_it_flaky():
    issue = thread("TestLeaseRenewal fails", "It is not flaky.", stranger("TestLeaseRenewal is flaky"), "Thanks!")
    assert match(GO, issue).authors == ("reporter", "stranger")
    assert read_thread(issue).called_flaky_by == ("stranger",)


def test_labels_and_form_headings_call_nothing_flaky():
    issue = thread("TestLeaseRenewal", "### Which tests are flaking?", labels=["Flaky"])
    assert read_thread(issue).called_flaky_by == ()


def test_a_stranger_teaches_no_error_and_no_duplicate():
    words = [fenced(RESET), "Duplicate of #12"]
    taught = read_thread(thread("CI is flaky", "", *words))
    assert taught.errors == (RecordedError(RESET, "maintainer"),)
    assert taught.duplicate_of == 12
    assert best_match(Cause(RESET), [Candidate(1, True, taught)])
    ignored = read_thread(thread("CI is flaky", "", *map(stranger, words)))
    assert ignored.errors == ()
    assert ignored.duplicate_of is None
    assert best_match(Cause(RESET), [Candidate(1, True, ignored)]) is None


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("Merged into #3", 3),
        ("_Merged into issue #3._", 3),
        ("Thanks. This is a duplicate of #3.", 3),
        ("Closing as a dupe of #3", 3),
        ("> Duplicate of #3\n\nNo.", None),
        ("Not a duplicate of #3", None),
        ("Perhaps this is a duplicate of #3.", None),
        ("Duplicate of #3?", None),
        ("Fixed. Merged into #3, the release branch.", None),
        ("_Issue #3 has been merged into this issue._", None),
    ],
)
def test_how_people_name_a_duplicate(text, number):
    earlier_comment = "Dup of #2" if number else ""
    assert duplicate_named_in(text) == number
    assert read_thread(thread("Add a thing", "", earlier_comment, text)).duplicate_of == number


@pytest.mark.parametrize(
    ("title", "claims_it"),
    [("Weekly flaky test report", False), ("test_rounds_half_up failed", True), ("Failing test: rounding", True)],
)
def test_a_bots_periodic_list_claims_nothing_but_its_issue_about_one_test_does(title, claims_it):
    table = f"| Test | Failures |\n|--|--|\n| `{PYTEST.test}` | 3 |"
    assert bool(match(PYTEST, thread(title, table, author="reports[bot]"))) == claims_it


def test_a_profile_of_the_first_release_still_decodes():
    claim = (
        '{"kind":"error","text":"got want","owners":[],"detail":"kv_test.go:8","tags":[],"certain":true,"place":"body"}'
    )
    stored = f'{{"keys":["at:kv_test.go:8"],"errors":[],"called_flaky_by":["a"],"duplicate_of":3,"claims":[{claim}]}}'
    profile = msgspec.json.decode(stored, type=Profile)
    assert profile.duplicate_of == 3
    assert profile.claims[0].detail == "kv_test.go:8"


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
    body += f"\n{fenced('--- FAIL: TestOpen (1s)')}"
    assert [quoted.error for quoted in read_thread(thread("Flaky test_x", body)).errors] == [RESET, "KeyError: 3"]


@pytest.mark.parametrize("subject", SUBJECTS, ids=lambda subject: subject.name)
def test_the_bots_issue_matches_its_own_family_and_no_other(subject):
    issues = opened_for(subject)
    assert [other for other in SUBJECTS if match_among(other, issues)] == [subject]
    assert covers(claimed_tests(profile_for(subject)), subject)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (failure("tests/test_a.py::test_reads_a_file"), failure("tests/test_a.py::TestB::test_reads_a_file")),
        (failure("unit/test_a.py::test_reads_a_file"), failure("e2e/test_a.py::test_reads_a_file")),
        (failure("test_reads", file="tests/test_a.py"), failure("test_reads", file="tests/test_b.py")),
        (failure("example.org/a/lease.TestLeaseRenewal"), failure("example.org/a/store.TestLeaseRenewal")),
        (failure("example.org/a/log.TestNew"), failure("example.org/b/log.TestNew")),
        (failure("log.TestNew"), failure("util/log.TestNew")),
        (failure("TestLeaseRenewal"), failure("lease.TestLeaseRenewal")),
        (failure("tests::reads_a_file"), failure("wal::tests::reads_a_file")),
        (failure("closes", file="tests/tcp.rs"), failure("closes", file="tests/udp.rs")),
        (described("adds up", file="a.test.js"), described("adds up", file="b.test.js")),
        (described("Parser", "reads a < b"), described("Parser", "reads a = b")),
        (described("Cart", "shows the reduced total"), described("Shop", "Cart", "shows the reduced total")),
        (rspec("spec/a_spec.rb:3", "User is valid"), rspec("spec/b_spec.rb:3", "User is valid")),
    ],
)
def test_the_bots_issue_leaves_a_namesake_alone(one, other):
    assert match_among(other, opened_for(one)) is None
    assert not covers(claimed_tests(profile_for(one)), other)


@pytest.mark.parametrize(
    ("logged", "reported"),
    [
        (PYTEST, failure("tests.unit.test_ledger.TestRefunds.test_rounds_half_up[GBP]")),
        (failure("test_get (app.test_io.Files.test_get)", "test_get"), failure("app.test_io.Files.test_get")),
        (failure("BrokerTest.setup"), failure("org.acme.BrokerTest.setup")),
        (failure("BrokerTest > setup", "setup"), failure("org.acme.BrokerTest.setup")),
        (failure("org.acme.ToCsv > converts", "converts"), failure("org.acme.ToCsv.converts")),
        (failure("CacheTest > drops old keys", "drops old keys"), failure("org.acme.CacheTest.drops old keys")),
        (failure("acme wal::tests::replays"), failure("acme.wal::tests::replays")),
        (failure("acme::crash recurses", "recurses"), failure("acme::crash.recurses")),
        (failure("lease.TestNew"), failure("example.org/acme/lease.TestNew")),
        (MINITEST, failure("Billing::InvoiceTest.test_totals_include_tax")),
        (failure("Shop\\CartTest::testAdds"), failure("Shop.CartTest.testAdds")),
        (described("Cart", "adds up", file="e2e/cart.spec.ts"), failure("Cart adds up", file="e2e/cart.spec.ts")),
    ],
)
def test_the_bots_issue_follows_its_test_between_a_log_and_a_report(logged, reported):
    for first, second in ((logged, reported), (reported, logged)):
        assert match_among(second, opened_for(first))
        assert covers(claimed_tests(profile_for(first)), second)


def test_a_chained_exception_inside_a_failure_is_not_recorded_as_another_error():
    log = "[ERROR] org.acme.BrokerTest.stops  Time elapsed: 2 s  <<< ERROR!\njava.io.IOException: closed\n"
    log += "\tat org.acme.BrokerTest.stops(BrokerTest.java:8)\nCaused by: java.net.SocketException: reset by peer"
    assert len(read_thread(thread("Flaky test", fenced(log))).errors) == 1


@pytest.mark.parametrize(
    ("title", "entry"),
    [
        ("Flaky parallel/test-fs-watch", "parallel/test-fs-watch"),
        ("Flaky: cart adds an item", 'any test called "cart adds an item"'),
        ("Flaky cart_spec.rb:7", "cart_spec.rb:7"),
        ("tests/test_cart.py is flaky", "tests/test_cart.py::*"),
    ],
)
def test_how_a_quarantine_lists_a_claim(title, entry):
    assert claimed_tests(read_thread(thread(title)))[0] == entry


def test_a_quarantine_lists_nothing_twice_and_nothing_empty():
    assert len(claimed_tests(read_thread(thread("Flaky: cart adds an item")))) == 1
    assert claimed_tests(profile_for(described("adds up", file="a.test.js"))) == ("a.test.js › adds up",)
    assert len(profile_for(failure("? !", "? !")).claims) == 1


def test_a_long_name_has_a_key_that_the_database_can_index():
    name = "test_" + "a" * 300
    issues = candidates(thread(f"Flaky {name}"), thread(f"Flaky {name * 2}"))
    assert max(map(len, issues[0].profile.keys)) <= 200
    assert not any(claim.kind == "name" for claim in issues[1].profile.claims)
    assert match_among(failure(name), issues).issue == 1


def test_the_bots_issue_for_an_error_matches_it_even_if_it_is_generic():
    issues = opened_for(Cause("Timeout after 30 s"))
    assert match_among(Cause("Timeout after 45 s"), issues).basis == "error"
    assert match_among(Cause("KeyError: 'a'"), issues) is None


def test_it_takes_tests_and_other_wordings_only_if_its_error_is_distinctive():
    assert (
        match_among(Cause("The mirror sync hit a timeout after 9 s"), opened_for(Cause("Timeout after 30 s"))) is None
    )
    assert match_among(failure("test_a", error=f"{RESET} again"), opened_for(Cause(RESET)))
    assert (
        match_among(
            Cause("the mirror said expected true but got false"), opened_for(Cause("expected true but got false"))
        )
        is None
    )


def test_a_title_that_names_a_test_claims_nothing_else():
    assert claimed_tests(read_thread(thread("test_opens fails on OpenBSD"))) == ("test_opens",)


def test_a_forms_headings_describe_no_test():
    assert claimed_tests(read_thread(thread("Flaky tests", "### Describe the broken test\n\nNone."))) == ()


def test_a_thread_is_read_and_recorded_within_limits():
    errors = "\n".join(
        f"KeyError: {word}"
        for word in ["ab", "cd", "ef", "gh", "ij", "kl", "mn", "op", "qr", "st", "uv", "wx", "yz", "za"]
    )
    assert len(read_thread(thread("Flaky tests", fenced(errors))).errors) == 12
    padding = "x" * 65_000
    assert claimed_tests(read_thread(thread("Flaky tests", "", f"test_old fails\n{padding}", *[padding] * 4))) == ()


@pytest.mark.parametrize(
    ("one", "other", "are_twins"),
    [
        ("Flaky test_opens", "Flaky test_closes", False),
        ("Flaky test_opens[a]", "Flaky test_opens[b]", True),
        ("wal: TestOpen fails", "index: TestOpen fails", False),
        ("wal: TestOpen fails", "Flaky example.org/wal.TestOpen", True),
        ("Flaky cart_spec.rb:7", "Flaky cart_spec.rb:7", True),
        ("Flaky cart_spec.rb:7", "Flaky cart_spec.rb:9", False),
        ("Flaky recoversAfterRestart", "recoversAfterRestart is flaky", True),
        ("Uploads are flaky on OpenBSD", "Logins are flaky on OpenBSD", False),
        ("BrokerTest is flaky", "BrokerTest hangs", False),
    ],
)
def test_which_titles_are_twins(one, other, are_twins):
    assert bool(twin_of(read_thread(thread(one)), candidates(thread(other)))) == are_twins


def test_merging_keeps_every_claim_once():
    remarks = read_thread(thread("", "", "TestLeaseRenewal is flaky too."))
    merged = merge_profiles(profile_for(JAVA), remarks, remarks)
    issues = [Candidate(1, True, merged)]
    assert match_among(JAVA, issues).authors == ()
    assert match_among(GO, issues).authors == ("maintainer",)
    assert merged == merge_profiles(merged, remarks)
    assert merge_profiles(merged, Profile(duplicate_of=4)).duplicate_of == 4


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
        ("TestLeaseRenewal fails now and then", "", True),
        ("TestLeaseRenewal fails", "Only sometimes.", True),
        ("TestLeaseRenewal fails", "Every time since Monday.", False),
        ("test_opens fails", "Only sometimes.", True),
        ("cart_spec.rb fails", "Only sometimes.", True),
        ("Exporting test results", "It is sometimes slow.", False),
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


@pytest.mark.parametrize(("subject", "title", "body"), SAME + DIFFERENT)
def test_a_quarantine_covers_just_what_the_issue_matches(subject, title, body):
    issues = candidates(thread(title, body))
    claimed = claimed_tests(issues[0].profile)
    for other in (subject, *SUBJECTS[:: len(SUBJECTS) // 3]):
        assert covers(claimed, other) == bool(match_among(other, issues))


def test_a_quarantine_never_goes_by_the_error():
    assert claimed_tests(read_thread(thread("CI is flaky", fenced(RESET)))) == ()
    assert not covers(["", "*", "::*"], PYTEST)


PIECES = ["test_a", "FooTest", "Test", "flaky ", "fails", "::", ".py", "/", "[", "]", "{", "}", "`", "```\n", "\n", " "]
PIECES += ["<!--", "1) ", "*", '"', "Error: ", "\x00", "é", "FAILED ", ":12", "a b c", "|", "(", ")", "#", "> ", "."]
texts = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(texts, texts, texts)
def test_any_text_gives_a_storable_profile(title, body, name):
    profile = read_thread(thread(title, body, body))
    subject = Failure(name, name, name, "any", error=body, excerpt=body)
    assert msgspec.json.decode(msgspec.json.encode(profile), type=Profile) == profile
    assert all(len(key) <= 200 and key.isprintable() for key in (*profile.keys, *lookup_keys(subject)))
    assert match_among(subject, opened_for(subject))
    found = best_match(subject, [Candidate(1, True, profile)])
    assert found is None or "\n" not in found.reason
    covers(claimed_tests(profile), subject)


def test_a_duplicate_can_be_taken_back():
    assert read_thread(thread("Add a thing", "", "Dup of #2", "Sorry, not a duplicate after all.")).duplicate_of is None


@pytest.mark.parametrize(
    ("title", "labels", "claims"),
    [
        ("Add retries for flaky tests", ("enhancement",), False),
        ("Add retries for flaky tests", ("enhancement", "flaky"), True),
        ("Make the flaky test_resumes reliable", ("enhancement",), True),
    ],
)
def test_a_request_by_label_and_title_claims_only_if_it_reports_a_test(title, labels, claims):
    asked = replace(thread(title, "For example `test_resumes` fails."), labels=labels)
    assert bool(read_thread(asked).claims) == claims


def test_a_profile_does_not_keep_a_plain_sentence():
    profile = read_thread(thread("Checkout tests are flaky", "Our customer Jane Roe called us about her order."))
    assert "jane" not in repr(profile).lower()
