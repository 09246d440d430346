"""Markers of format 1 stand on GitHub for good. These texts are never to be changed, only added to."""

from bot.facts import Correction, Hit, subject_of
from bot.failures import Cause, Failure
from bot.messages.markers import marker_in
from bot.policy.quarantine import Quarantine


def test_an_issues_marker():
    marker = marker_in(
        '<!-- samehere:1 {"kind":"issue","subject":"f7","failure":{"test":"t.py::test_a[1]","name":"test_a",'
        '"family":"t.py::test_a","runner":"pytest","outcome":"failed","error":"a \\u003c b","file":"t.py"},'
        '"cause":{"error":"No disk"},"title":"01","record":"eb","hits":[{"issue":0,"job":"a1","sha":"9f","at":5.0,'
        '"job_name":"linux","slot":"1/linux","subjects":["f7"],"pull":8,"branch":"main","trusted":true,'
        '"witnesses":["triager"],"kind":"timeout","error":"late","teaches":true,"streak":2,"retried":true,'
        '"reopened":true,"state":"settled"}]} -->'
    )
    assert (marker.kind, marker.subject, marker.title, marker.record) == ("issue", "f7", "01", "eb")
    assert marker.failure == Failure("t.py::test_a[1]", "test_a", "t.py::test_a", "pytest", error="a < b", file="t.py")
    assert marker.cause == Cause("No disk")
    job = {"job": "a1", "sha": "9f", "at": 5.0, "job_name": "linux", "slot": "1/linux", "pull": 8, "branch": "main"}
    flags = dict.fromkeys(["trusted", "teaches", "retried", "reopened"], True)
    error = {"kind": "timeout", "error": "late", "streak": 2}
    assert marker.hits == (Hit(issue=0, subjects=("f7",), witnesses=("triager",), **job, **flags, **error),)


def test_a_replys_marker():
    marker = marker_in(
        '<!-- samehere:1 {"kind":"reply","answers":"7 42","quarantine":{"tests":["test_a"],"kinds":["timeout"]},'
        '"corrections":[{"subject":"f7","issue":3,"same":false,"by":"triager","at":5.0,"pull":8,"test":"test_a"}]} -->'
    )
    assert (marker.answers, marker.quarantine) == ("7 42", Quarantine(("test_a",), ("timeout",)))
    assert marker.corrections == (
        Correction(subject="f7", issue=3, same=False, by="triager", at=5, pull=8, test="test_a"),
    )


def test_the_subjects_that_markers_name():
    test = Failure("x", "x", "tests/test_upload.py::test_resumes_after_reset", "pytest")
    assert subject_of(test) == "f78861b4e4f3c198d790"
    assert subject_of(Cause("OSError: [Errno 28] No space left on device")) == "81f93045479757580dca"
