"""Reports from files, archives, Jenkins and annotations, good and bad."""

import gzip
import io
import json
import random
import zipfile

import pytest

from bot.failures import (
    TestCaseResult,
    read_annotations,
    read_archive,
    read_cases,
    read_jenkins_report,
    read_stream,
    read_text,
)
from bot.failures.reports import archive, xml
from tests.failures import invariants
from tests.failures.expected import FIXTURES, read

FAILED = '<testcase classname="shop.CartTest" name="addsUp"><failure message="3 ≠ 4">(Cart.java:3)</failure></testcase>'
PASSED = '<testcase classname="shop.CartTest" name="addsUp"/>'
REPORT = f"<testsuite>{FAILED}</testsuite>"


class Pipe(io.RawIOBase):
    """A stream like standard input: it cannot seek, and gives less than it is asked for."""

    def __init__(self, data):
        self.data = io.BytesIO(data.encode() if isinstance(data, str) else data)

    def read(self, size=-1):
        return self.data.read(min(size, 1000))


def outcomes(reading):
    return [(failure.name, failure.outcome) for failure in reading.failures]


def zipped(members, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as packing:
        for name, text in members.items():
            packing.writestr(name, text)
    return data.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        REPORT.encode("utf-8-sig"),
        f'<?xml version="1.0" encoding="utf-8"?>{REPORT}'.encode("utf-16"),
        f'<?xml version="1.0" encoding="utf-16"?>{REPORT}',
        REPORT.replace("≠", "&#8800;").replace("<testsuite", '<testsuite name="café"').encode("cp1252"),
        f'\r\n<?xml version="1.0"?>{REPORT}',
        f"<!-- a licence -->\n{REPORT}",
        REPORT.replace("3", "\x1b[31m3&#27;[0m&#0;\x08"),
        gzip.compress(REPORT.encode(), mtime=0),
        zipped({"a/TEST-a.xml": REPORT, "b/TEST-a.xml": REPORT}),
    ],
    ids=range(9),
)
def test_a_report_reads_the_same_however_it_is_saved(data):
    reading = read_stream(Pipe(data))
    assert [(failure.test, failure.error) for failure in reading.failures] == [("shop.CartTest.addsUp", "3 ≠ 4")]
    assert reading.finished


def test_a_gzipped_log_reads_like_the_log():
    log = FIXTURES / "pytest/plain.log"
    assert read_stream(Pipe(gzip.compress(log.read_bytes()))) == read(log)


@pytest.mark.parametrize(
    ("cases", "outcome"),
    [
        (FAILED + PASSED, "flaky"),
        (PASSED + FAILED, "failed"),
        (f"{FAILED}</testsuite><testsuite>{PASSED}", "failed"),
        (f"{FAILED}</testsuite><testsuite>{FAILED}{PASSED}", "failed"),
        (FAILED + PASSED.replace("/>", "><skipped/></testcase>"), "failed"),
    ],
)
def test_only_a_later_pass_in_the_same_suite_is_a_retry(cases, outcome):
    report = f"<testsuites><testsuite>{cases}</testsuite></testsuites>"
    assert outcomes(read_stream(Pipe(report))) == [("addsUp", outcome)]


def test_a_count_beyond_the_listed_failures_is_unfinished():
    assert not read_stream(Pipe(f'<testsuite failures="2">{FAILED}</testsuite>')).finished


def test_a_cut_report_keeps_its_failures():
    reading = read_stream(Pipe(f"<testsuite>{FAILED}<testca"))
    assert outcomes(reading) == [("addsUp", "failed")]
    assert reading.finished is False
    assert "broken" in reading.problem


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b"", "empty"),
        (random.Random(1).randbytes(5000), "binary"),
        ('<?xml version="1.0"?><project/>', "no test report"),
        ('<!DOCTYPE a [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><testsuite>&b;</testsuite>', "entities"),
        ('<!DOCTYPE a [<!ENTITY a SYSTEM "absent.txt">]><testsuite>&a;</testsuite>', "entities"),
        ("<testsuite>" * 200, "nests"),
        (b"PK\x03\x04 and no more", "damaged"),
        (zipped({"notes.txt": "hello"}), "no test report"),
        (zipped({"a.xml": REPORT}, zipfile.ZIP_BZIP2), "deflate"),
        (gzip.compress(REPORT.encode(), mtime=0)[:-20], "cut off"),
        ('{"reportFormat": "CTRF", "results": 3}', "not a CTRF report"),
        ('{"suites": 3}', "not a Jenkins test report"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_bad_input_is_named(data, problem):
    reading = read_stream(Pipe(data))
    assert problem in reading.problem
    assert not reading.finished


def test_an_archive_gives_its_reports_only_and_survives_a_bad_one():
    members = {"bad.xml": "<testsuite><", "pom.xml": "<project/>", "out.log": "--- FAIL: TestA", "a/good.xml": REPORT}
    readings = read_archive(Pipe(zipped(members)))
    assert {path: len(reading.failures) for path, reading in readings.items()} == {"bad.xml": 0, "a/good.xml": 1}


def test_an_archive_that_unpacks_without_end_is_cut_off(monkeypatch):
    monkeypatch.setattr(archive, "ReportLimits", lambda: xml.ReportLimits(size=1_000_000))
    readings = read_archive(Pipe(zipped({f"{n}.xml": "<testsuite>" + " " * 2_000_000 for n in range(3)})))
    assert "larger than" in readings["0.xml"].problem
    assert "2 reports were left out" in readings[archive.WHOLE_ARCHIVE].problem


def test_jenkins_report_with_children_and_flakes():
    cases = [
        {"className": "shop.CartTest", "name": "startsEmpty", "status": "FIXED"},
        {"className": "shop.CartTest", "name": "addsUp[1]", "status": "REGRESSION", "errorDetails": "3 is not 4"},
        {"className": "shop.CartTest", "name": "saves", "status": "PASSED", "flakyFailures": [{"message": "busy"}]},
    ]
    data = json.dumps({"failCount": 1, "childReports": [{"result": {"suites": [{"cases": cases}]}}]}).encode()
    reading = read_jenkins_report(data)
    assert outcomes(reading) == [("saves", "flaky"), ("addsUp", "failed")]
    assert reading.finished is True
    assert read_stream(Pipe(data)) == reading


@pytest.mark.parametrize("data", [b"<html>Sign in</html>", b"{}", b"[]"])
def test_other_answers_from_jenkins_are_problems(data):
    assert "not a Jenkins test report" in read_jenkins_report(data).problem


@pytest.mark.parametrize(
    ("level", "path", "title", "message", "names"),
    [
        ("failure", "src/CartTest.java", "CartTest.addsUp", "expected 4", ["addsUp"]),
        ("failure", "cart.test.js", "Cart › adds up", "expected 4", ["adds up"]),
        ("warning", "a.py", "1 out of 3 runs failed: test_total (tests.test_cart)", "a.xml", ["test_total"]),
        ("failure", "tests/test_cart.py", None, "test_total\n\nAssertionError: assert 3 == 4", ["test_total"]),
        ("failure", ".github", "", "--- FAIL: TestTotal (0.00s)", ["TestTotal"]),
        ("failure", ".github", "", "Process completed with exit code 1.", []),
        ("failure", "tests/test_cart.py", "Ruff (E501)", "tests/test_cart.py:1:89: E501 Line too long", []),
        ("failure", "src/cart.rs", "clippy::needless_return", "unneeded return", []),
        ("failure", "cart.test.js", "jest/no-focused-tests", "Unexpected focused test", []),
        ("notice", "src/CartTest.java", "CartTest.addsUp", "passed", []),
    ],
)
def test_annotations_name_tests_and_lint_does_not(level, path, title, message, names):
    reading = read_annotations([{"annotation_level": level, "path": path, "title": title, "message": message}])
    assert [failure.name for failure in reading.failures] == names
    assert reading.finished is False


def test_jenkins_tests_check_names_the_tests_of_its_report():
    trace = "java.lang.AssertionError: 3 is not 4\n\tat shop.CartTest.addsUp(CartTest.java:12)"
    text = (
        "## `Linux / Test / shop.CartTest.addsUp[1.5]`\n\n```text\n3 is not 4\n```\n\n"
        f"<details><summary>Stack trace</summary>\n\n```text\n{trace}\n```\n</details>\n"
        "<details><summary>Standard out</summary>\n\n```text\n--- FAIL: TestInner (0.1s)\n```\n</details>\n"
    )
    case = TestCaseResult("addsUp[1.5]", "shop.CartTest", message="3 is not 4", trace=trace)
    reading = read_text(f"total: 9, failed: 1, passed: 8\n{text}")
    assert reading.failures == read_cases([case], "jenkins").failures
    assert reading.finished is True
    assert read_text(f"{text}\nmore test results are not shown here, view them on Jenkins").unexplained
    assert read_text("## `shop.Cart.add`\n\nAdds an item.").failures == ()


def test_cases_from_an_api_are_named_like_those_of_a_report():
    case = TestCaseResult("test_total[3]", "tests.test_cart", trace="\nE   assert 3 == 4\n\ntest_cart.py:3: Assertion")
    (failure,) = read_cases([case]).failures
    assert failure.family == "tests/test_cart.py::test_total"
    assert failure.error == "assert 3 == 4"
    assert "counts 2" in read_cases([case], counted=2).unexplained


HALF = "addsUp \ud83d"


@pytest.mark.parametrize(
    "read_it",
    [
        lambda: read_jenkins_report(json.dumps({"suites": [{"cases": [{"name": HALF, "status": "FAILED"}]}]}).encode()),
        lambda: read_annotations([{"annotation_level": "failure", "title": f"Cart › {HALF}", "path": HALF}]),
        lambda: read_stream(Pipe(json.dumps({"results": {"tests": [{"name": HALF, "status": "failed"}]}}))),
        lambda: read_stream(Pipe(json.dumps({"name": HALF, "status": "broken", "historyId": HALF}))),
        lambda: read_cases([TestCaseResult(HALF, "", HALF, HALF, HALF)]),
        lambda: read_stream(Pipe(REPORT.replace("≠", "&#55357; &#xD83D;"))),
        lambda: read_stream(Pipe(REPORT.replace("≠", "\ud83d").encode(errors="surrogatepass"))),
        lambda: read_text(json.dumps({"Action": "fail", "Test": f"Test_{HALF}"}, separators=(",", ":"))),
        lambda: read_text(f"FAILED a.py::test_addsUp - {HALF}"),
    ],
    ids=range(9),
)
def test_half_a_surrogate_pair_loses_nothing(read_it):
    reading = read_it()
    assert "addsUp" in reading.failures[0].name
    assert reading.problem is None
    invariants.check(reading)


def test_allures_results_in_a_zip_are_read_together():
    lines = (FIXTURES / "json-reports/allure-results.jsonl").read_text().splitlines()
    members = {f"allure/{n}-result.json": line for n, line in enumerate(lines)} | {"package.json": '{"name": "shop"}'}
    (reading,) = read_archive(Pipe(zipped(members))).values()
    assert sorted(outcomes(reading)) == [("test_pays", "failed"), ("test_ships", "flaky"), ("test_total", "failed")]
    assert {failure.id for failure in reading.failures} == {
        failure.id for failure in read(FIXTURES / "json-reports/pytest.ctrf").failures
    }
    assert outcomes(read_stream(Pipe(next(line for line in lines if "test_pays" in line)))) == [("test_pays", "failed")]


def test_ctrf_in_a_zip_reads_like_the_file():
    path = FIXTURES / "json-reports/jest.ctrf"
    assert read_archive(Pipe(zipped({"ctrf/report.json": path.read_text()}))) == {"ctrf/report.json": read(path)}


@pytest.mark.parametrize("row", ["Adds (3,tea)", 'Shop.CartTests.Adds(item: &quot;te"...', "two teas"])
def test_a_data_row_in_trx_has_its_methods_family(row):
    inner = f"<InnerResults><UnitTestResult testName='{row}' outcome='Failed'/></InnerResults>"
    method = "<UnitTest id='1'><TestMethod className='Shop.CartTests' name='Adds'/></UnitTest>"
    report = f"<TestRun><UnitTestResult testId='1' outcome='Failed'>{inner}</UnitTestResult>{method}</TestRun>"
    assert [(failure.name, failure.family) for failure in read_stream(Pipe(report)).failures] == [
        ("Adds", "Shop.CartTests.Adds")
    ]
