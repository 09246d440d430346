"""Markers of format 1 stand on GitHub for good. These texts are never to be changed, only added to."""

from bot.failures import Cause, Failure
from bot.messages.markers import marker_in
from bot.model.fingerprints import fingerprint_of
from bot.model.issues import Correction, Hit


def test_an_issues_marker():
    marker = marker_in(
        '<!-- samehere:1 {"kind":"issue","subject":"f7","failure":{"test":"t.py::test_a[1]","name":"test_a",'
        '"family":"t.py::test_a","runner":"pytest","outcome":"failed","error":"a \\u003c b","file":"t.py"},'
        '"cause":{"error":"No disk"},"title":"01","record":"eb","hits":[{"issue":0,"job":"a1","sha":"9f","at":5.0,'
        '"job_name":"linux","slot":"1/linux","subjects":["f7"],"pull":8,"branch":"main","trusted":true,'
        '"witnesses":["triager"],"kind":"timeout","error":"late","teaches":true,"streak":2,"retried":true,'
        '"reopened":true,"state":"settled"}]} -->'
    )
    assert marker.kind == "issue"
    assert marker.subject == "f7"
    assert marker.title == "01"
    assert marker.record == "eb"
    assert marker.failure.as_failure() == Failure(
        "t.py::test_a[1]", "test_a", "t.py::test_a", "pytest", error="a < b", file="t.py"
    )
    assert marker.cause.error == "No disk"
    assert marker.topic == "flaky"
    job = {"job": "a1", "sha": "9f", "at": 5.0, "job_name": "linux", "pull": 8, "branch": "main"}
    flags = dict.fromkeys(["trusted", "teaches", "retried", "reopens", "broken"], True)
    error = {"kind": "timeout", "error": "late", "job_identity": "1/linux"}
    hit = Hit(issue=3, fingerprints=("f7",), witnesses=("triager",), **job, **flags, **error)
    assert [stored.as_hit(3) for stored in marker.hits] == [hit]


def test_a_replys_marker():
    marker = marker_in(
        '<!-- samehere:1 {"kind":"reply","answers":"7 42","quarantine":{"tests":["test_a"],"kinds":["timeout"]},'
        '"corrections":[{"subject":"f7","issue":3,"same":false,"by":"triager","at":5.0,"pull":8,"test":"test_a"}]} -->'
    )
    assert marker.answers == "7 42"
    assert marker.quarantine.tests == ("test_a",)
    assert marker.quarantine.kinds == ("timeout",)
    assert [stored.as_correction() for stored in marker.corrections] == [
        Correction(fingerprint="f7", issue=3, same=False, by="triager", at=5, pull=8, test="test_a")
    ]


def test_a_breakages_marker():
    marker = marker_in(
        '<!-- samehere:1 {"kind":"issue","subject":"f7","failure":{"test":"a","name":"a","family":"a","runner":"jest",'
        '"scope":"a.test.js"},"topic":"broken","breakage":"main 9f","closed_for":"1c",'
        '"hits":[{"job":"a1","sha":"9f","at":5.0,"flaky":true}]} -->'
    )
    assert marker.topic == "broken"
    assert marker.breakage == "main 9f"
    assert marker.closed_for == "1c"
    assert marker.failure.as_failure().scope == "a.test.js"
    assert marker.hits[0].as_hit(3).flaky


def test_a_test_without_a_scope_in_its_marker_gets_its_file():
    marker = marker_in(
        '<!-- samehere:1 {"kind":"issue","failure":{"test":"a","name":"a","family":"a","runner":"jest",'
        '"file":"a.test.js"}} -->'
    )
    assert str(marker.failure.as_failure().id) == "a.test.js › a"


def test_the_fingerprints_that_markers_name():
    test = Failure("x", "x", "tests/test_upload.py::test_resumes_after_reset", "pytest")
    assert fingerprint_of(test) == "f78861b4e4f3c198d790"
    assert fingerprint_of(Cause("OSError: [Errno 28] No space left on device")) == "81f93045479757580dca"
