"""Whatever a suite's tests are called and however they end, a roster finds each under the id of its failure."""

import io
import json
import random
import re
import shutil
import subprocess
import sys
from xml.sax.saxutils import quoteattr

import pytest

from bot.failures import Pattern, read_stream, read_text
from tests.failures.test_fixtures import PREFIXES

WORDS = ["adds", "total", "ok", "größe", "coupon", "test", "x2", "waits", "empty", "cart"]
TITLE_WORDS = [*WORDS, "10%", "(twice)", "a.b", "[slow]", "it's", "<none>", "&"]


def count(results, wanted):
    return list(results.values()).count(wanted)


def lines(results, **forms):
    return "".join(f"{forms[result]}\n".replace("@", name) for name, result in results.items())


def pytest_log(results):
    test = "tests/test_a.py::TestA::test_x[@]"
    body = lines(results, passed=f"{test} PASSED [ 5%]", skipped=f"{test} SKIPPED (no) [ 5%]", failed=f"{test} FAILED")
    counts = f"{count(results, 'failed')} failed, {count(results, 'passed')} passed"
    return f"=== test session starts ===\n{body}=== {counts} in 1s ===\n"


def unittest_log(results):
    test = "test_@ (shop.TestA.test_@)"
    body = lines(
        results, passed=f"{test} ... ok", skipped=f"{test}\nA docstring. ... skipped 'no'", failed=f"{test} ... FAIL"
    )
    counts = f"failures={count(results, 'failed')}, skipped={count(results, 'skipped')}"
    return f"{body}\nRan {len(results)} tests in 1s\n\nFAILED ({counts})\n"


def go_log(results):
    forms = {result: f"--- {result[:4].upper()}: Test_@ (0.00s)" for result in ("passed", "skipped", "failed")}
    return f"{lines(results, **forms)}{'FAIL' if count(results, 'failed') else 'ok  '}\tshop/cart\t0.1s\n"


def go_events(results):
    events = [{"Action": result[:4], "Package": "shop", "Test": f"Test_{name}"} for name, result in results.items()]
    ending = {"Action": "fail"} if count(results, "failed") else {"Action": "output", "Output": "ok  \tshop\t0.1s\n"}
    return "".join(json.dumps(event, separators=",:") + "\n" for event in [*events, ending | {"Package": "shop"}])


def cargo_log(results):
    body = lines(results, passed="test a::@ ... ok", skipped="test a::@ ... ignored, no", failed="test a::@ ... FAILED")
    header = f"     Running tests/bank.rs (target/debug/deps/bank-762fd65b4c503489)\n\nrunning {len(results)} tests\n"
    counts = f"{count(results, 'passed')} passed; {count(results, 'failed')} failed"
    trailer = "error: test failed, to rerun pass `-p store --test bank`\n" if count(results, "failed") else ""
    return f"{header}{body}\ntest result: ok. {counts}; 0 ignored\n{trailer}"


def nextest_log(results):
    timed = "[   0.005s] shop::bank a::@"
    body = lines(results, passed=f"PASS {timed}", skipped="SKIP [         ] shop::bank a::@", failed=f"FAIL {timed}")
    counts = f"{count(results, 'passed')} passed, {count(results, 'failed')} failed"
    return f"Starting 9 tests across 1 binary\n{body}Summary [   0.1s] 9 tests run: {counts}\n"


def gradle_log(results):
    return lines(results, **{word: f"CartTest > t_@() {word.upper()}" for word in ("passed", "skipped", "failed")})


def jest_log(results):
    tree = lines(results, passed="    ✓ @ (3 ms)", skipped="    ○ skipped @", failed="    ✕ @")
    errors = "".join(f"  ● Cart › {name}\n\n    Error: no\n\n" for name in results if results[name] == "failed")
    counts = f"{count(results, 'failed')} failed, {count(results, 'passed')} passed, {len(results)} total"
    heading = f"{'FAIL' if errors else 'PASS'} a.test.js"
    return f"{heading}\n  Cart\n{tree}\n{errors}Test Suites: 1 passed, 1 total\nTests: {counts}\n"


def vitest_log(results):
    test = "a.test.ts > Cart > @"
    body = lines(results, passed=f" ✓ {test} 1ms", skipped=f" ↓ {test}", failed=f" FAIL  {test}")
    counts = " | ".join(f"{count(results, word)} {word}" for word in ("failed", "passed", "skipped"))
    return f" RUN  v3.2.7 /app\n\n{body}\n Test Files  1 passed (1)\n      Tests  {counts} ({len(results)})\n"


def playwright_log(results):
    test = f"[webkit] › a.spec.ts:{len(results)}:3 › Cart › @"
    body = lines(results, passed=f"  ✓  1 {test} (3ms)", skipped=f"  -  2 {test}", failed=f"  ✘  3 {test} (1.2s)")
    failed = "".join(f"    {test}\n".replace("@", name) for name in results if results[name] == "failed")
    summary = f"  {count(results, 'failed')} failed\n{failed}" if failed else ""
    return f"Running 9 tests using 1 worker\n\n{body}\n{summary}  {count(results, 'passed')} passed (3.1s)\n"


def rspec_log(results):
    tree = lines(results, passed="    @", skipped="    @ (PENDING: no)", failed="    @ (FAILED - 1)")
    failed = "".join(f"rspec ./a_spec.rb:3 # Cart#total {name}\n" for name in results if results[name] == "failed")
    summary = f"9 examples, {count(results, 'failed')} failures"
    return f"\nCart\n  #total\n{tree}\nFinished in 1 second (files took 1 second to load)\n{summary}\n\n{failed}"


def cases(results, **forms):
    return "".join(forms[result].replace('"@"', quoteattr(name)) for name, result in results.items())


def junit_report(results):
    trace = "at Object.x (/home/runner/work/shop/shop/a.test.js:2:38)"
    inner = {"passed": "", "skipped": "<skipped/>", "failed": f"<failure>{trace}</failure>"}
    forms = {word: f'<testcase classname="Cart" name="@">{text}</testcase>' for word, text in inner.items()}
    return f'<testsuites name="jest tests"><testsuite>{cases(results, **forms)}</testsuite></testsuites>'


def by_status(element, **statuses):
    return {word: element.replace("?", status) for word, status in statuses.items()}


def report_of_testng(results):
    forms = by_status('<test-method name="@" status="?"/>', passed="PASS", skipped="SKIP", failed="FAIL")
    return f'<testng-results><class name="shop.CartTest">{cases(results, **forms)}</class></testng-results>'


def trx_report(results):
    forms = by_status(
        '<UnitTestResult testName="@" outcome="?"/>', passed="Passed", skipped="NotExecuted", failed="Failed"
    )
    return f"<TestRun>{cases(results, **forms)}</TestRun>"


def nunit_report(results):
    forms = by_status('<test-case fullname="@" result="?"/>', passed="Passed", skipped="Inconclusive", failed="Failed")
    return f"<test-run>{cases(results, **forms)}</test-run>"


def xunit_report(results):
    forms = by_status('<test name="@" result="?"/>', passed="Pass", skipped="Skip", failed="Fail")
    return f"<assemblies>{cases(results, **forms)}</assemblies>"


def ctrf_report(results):
    return json.dumps({"results": {"tests": [{"name": name, "status": result} for name, result in results.items()]}})


def jenkins_report(results):
    listed = [{"className": "Cart", "name": name, "status": result.upper()} for name, result in results.items()]
    return json.dumps({"suites": [{"cases": listed}]})


WITH_IDENTIFIERS = [unittest_log, go_log, go_events, cargo_log, nextest_log, gradle_log, report_of_testng]
WITH_TITLES = [pytest_log, jest_log, vitest_log, playwright_log, rspec_log]
REPORTS = [junit_report, trx_report, nunit_report, xunit_report, ctrf_report, jenkins_report]
LISTS_ALL = [unittest_log, go_log, go_events, cargo_log, nextest_log, jest_log, vitest_log, playwright_log]


@pytest.mark.parametrize("write", [*WITH_IDENTIFIERS, *WITH_TITLES, *REPORTS])
@pytest.mark.parametrize("seed", range(6))
def test_each_test_has_the_result_that_was_written(write, seed):
    chance = random.Random(seed)
    joint, words = ("_", WORDS) if write in WITH_IDENTIFIERS else (" ", TITLE_WORDS)
    names = [joint.join(["does", *chance.sample(words, 2), f"n{number}"]) for number in range(12)]
    prefix = chance.choice([PREFIXES["actions"], PREFIXES["jenkins"], ""]) if write.__name__.endswith("log") else ""

    def read(results):
        return read_stream(io.BytesIO(re.sub(r"(?m)^(?=.|\n)", prefix, write(results)).encode()))

    failures = read(dict.fromkeys(names, "failed")).failures
    results = {name: chance.choice(["passed", "passed", "skipped", "failed"]) for name in names[:-1]}
    roster = read(results).roster
    not_run = "absent" if write in LISTS_ALL else "ran" if write is pytest_log else "unknown"
    due = [*("unknown" if result == "failed" else result for result in results.values()), not_run]
    assert [roster.sighting_of(failure) for failure in failures] == due
    assert read(dict(reversed(results.items()))).roster == roster


JAVASCRIPT = """
const { FAIL, SKIP } = process.env;
const check = (name) => (SKIP.includes(name) ? it.skip : it)(`is ${name} (1.5)`, () =>
  expect(FAIL).not.toContain(name));
describe("Cart", () => { check("one"); describe("with a coupon", () => { check("two"); check("three"); }); });
"""
UNITTEST = '''
import os, sys, unittest
class TestCart(unittest.TestCase):
    def check(self, name):
        self.assertNotIn(name, os.environ["FAIL"])
        if name in os.environ["SKIP"]: self.skipTest("no")
    def test_a(self):
        print("a note", file=sys.stderr)
        self.check("one")
    def test_b(self): self.check("two")
    def test_c(self):
        """A docstring."""
        with self.subTest(size=1): self.check("three")
'''
RSPEC = """
def check(name) = it("is #{name}") { skip if ENV["SKIP"].include?(name)
  puts "a note"; expect(ENV["FAIL"]).not_to include(name) }
RSpec.describe(Array) { check("one"); describe("#size") { check("two"); check("three") } }
"""
SUITES = {
    "unittest": ("test_cart.py", UNITTEST, [sys.executable, "-m", "unittest", "-v"]),
    "rspec": ("cart_spec.rb", RSPEC, ["rspec", "--format", "documentation", "--force-color", "cart_spec.rb"]),
    "jest": ("cart.test.js", JAVASCRIPT, ["jest", "--verbose", "--colors", "--config", "{}", "--no-cache"]),
    "vitest": ("cart.test.js", JAVASCRIPT, ["vitest", "run", "--globals", "--reporter=verbose"]),
}


@pytest.mark.parametrize("runner", SUITES)
def test_a_real_runners_passes_have_the_ids_of_its_failures(runner, tmp_path):
    file, source, command = SUITES[runner]
    if not shutil.which(command[0]):
        pytest.skip(f"needs {runner}")
    (tmp_path / file).write_text(source)
    (tmp_path / "package.json").write_text("{}")

    def run(*marks):
        done = subprocess.run(["env", *marks, *command], cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        return read_stream(io.BytesIO(done.stdout))

    failures = run("FAIL=one two three", "SKIP=").failures
    roster = run("FAIL=", "SKIP=two").roster
    assert [roster.sighting_of(failure) for failure in failures] == ["passed", "skipped", "passed"]


@pytest.mark.parametrize(
    ("log", "counts", "due"),
    [
        ("PASS a.test.js", "2 passed, 2 total", "passed"),
        ("PASS a.test.js", "1 skipped, 1 passed, 2 total", "ran"),
        ("PASS b.test.js", "2 passed, 2 total", "absent"),
        ("", "2 passed, 2 total", "unknown"),
        ("FAIL a.test.js\n  ● Test suite failed to run\n\n    Error: no\n", "0 total", "absent"),
    ],
)
def test_jests_line_for_a_file_speaks_for_its_tests(log, counts, due):
    (failure,) = read_text(jest_log({"adds": "failed"})).failures
    assert read_text(f"{log}\nTest Suites: 1 passed, 1 total\nTests: {counts}\n").roster.sighting_of(failure) == due


@pytest.mark.parametrize(
    ("line", "due"),
    [
        ("✓ a.test.ts (2 tests) 3ms", "passed"),
        ("✓ a.test.ts (3 tests | 1 skipped) 3ms", "ran"),
        ("↓ a.test.ts (3 tests | 3 skipped)\n ✓ b.test.ts (2 tests)", "skipped"),
        ("✓ b.test.ts (2 tests) 3ms", "absent"),
    ],
)
def test_vitests_line_for_a_file_speaks_for_its_tests(line, due):
    (failure,) = read_text(vitest_log({"adds": "failed"})).failures
    log = f" RUN  v3.2.7 /app\n\n {line}\n\n Test Files  1 passed (1)\n      Tests  2 passed (2)\n"
    assert read_text(log).roster.sighting_of(failure) == due


def test_a_projects_pattern_for_a_pass_shows_one():
    patterns = [Pattern(r"BROKEN (?P<test>\S+)", r"fine (?P<test>\S+)")]
    failures = read_text("BROKEN valve\nBROKEN pump\n", patterns).failures
    roster = read_text("fine valve\n", patterns).roster
    assert [roster.sighting_of(failure) for failure in failures] == ["passed", "unknown"]


def test_a_report_and_a_log_show_each_others_passes():
    report = (
        '<testsuite name="pytest"><testcase classname="tests.test_a.TestA" name="test_x[1]">{}</testcase></testsuite>'
    )
    (reported,) = read_stream(io.BytesIO(report.format("<failure/>").encode())).failures
    (logged,) = read_text(pytest_log({"1": "failed"})).failures
    assert read_text(pytest_log({"1": "passed"})).roster.sighting_of(reported) == "passed"
    assert read_stream(io.BytesIO(report.format("").encode())).roster.sighting_of(logged) == "passed"
