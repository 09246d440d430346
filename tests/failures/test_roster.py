"""What an output says of a test that failed somewhere else."""

import random
import shutil
import subprocess
import sys
from dataclasses import replace

import msgspec
import pytest

from bot.failures import Cause, Roster, TestId, combine, is_file_of, pass_lines, read_text
from tests.failures.expected import FIXTURES, case_name, fixtures, read

PYTEST_SUITE = """
import os, pytest
def check(name):
    print("checking", name)
    assert name not in os.environ["FAIL"].split()
    if name in os.environ["SKIP"].split():
        pytest.skip("not today")
def test_plain(): check("plain")
class TestCart:
    @pytest.mark.parametrize("size", ["a - b", "PASSED", "password=hunter22"])
    def test_sized(self, size): check(size[0])
"""
GO_SUITE = """package cart
import ("os"; "strings"; "testing")
func check(t *testing.T, name string) {
	if strings.Contains(os.Getenv("FAIL"), name) { t.Fatal("no") }
	if strings.Contains(os.Getenv("SKIP"), name) { t.Skip("not today") }
}
func TestPlain(t *testing.T) { check(t, "plain") }
func TestSized(t *testing.T) {
	t.Run("small", func(t *testing.T) { check(t, "small") })
	t.Run("large", func(t *testing.T) { check(t, "large") })
}
"""


def sightings(reading, failures):
    return [reading.roster.sighting_of(failure) for failure in failures]


def run(folder, command, fail="", skip=""):
    done = subprocess.run(["env", f"FAIL={fail}", f"SKIP={skip}", *command], cwd=folder, capture_output=True, text=True)
    return read_text(done.stdout + done.stderr)


@pytest.fixture(scope="module")
def run_pytest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pytest")
    (folder / "test_cart.py").write_text(PYTEST_SUITE)
    command = ["PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", sys.executable, "-m", "pytest"]
    return lambda *options, **marks: run(folder, [*command, *options], **marks)


@pytest.fixture(scope="module")
def pytest_failures(run_pytest):
    return run_pytest(fail="plain a P p").failures


@pytest.mark.parametrize(
    ("options", "marks", "due"),
    [
        (["-v", "--color=yes"], {"skip": "a", "fail": "P"}, "passed skipped unknown passed"),
        (["-v", "-s"], {"skip": "plain"}, "skipped passed passed passed"),
        (["-q", "-rA"], {}, "passed passed passed passed"),
        (["-v", "-k", "PASSED"], {}, "absent ran passed ran"),
        ([], {"fail": "a"}, "passed unknown ran ran"),
        ([], {"skip": "a"}, "ran ran ran ran"),
        (["-k", "plain"], {}, "ran ran ran ran"),
        (["-x"], {"fail": "a"}, "ran unknown ran ran"),
        (["-q"], {}, "unknown unknown unknown unknown"),
    ],
)
def test_pytest(run_pytest, pytest_failures, options, marks, due):
    assert sightings(run_pytest(*options, **marks), pytest_failures) == due.split()


@pytest.mark.skipif(not shutil.which("go"), reason="needs go")
def test_go(tmp_path):
    (tmp_path / "go.mod").write_text("module github.com/acme/shop\n")
    (tmp_path / "cart").mkdir()
    (tmp_path / "cart/cart_test.go").write_text(GO_SUITE)
    subprocess.run(["go", "test", "-c", "-vet=off", "-o", "cart.test", "./cart"], cwd=tmp_path, check=True)
    script = './cart.test "$@" && word="ok  " || word=FAIL; printf "$word\\tgithub.com/acme/shop/cart\\t0.1s\\n"'
    command = ["sh", "-c", script, "sh"]
    failures = run(tmp_path, command, fail="plain small large").failures
    assert [failure.file for failure in failures] == ["cart/cart_test.go"] * 3
    assert sightings(run(tmp_path, command), failures) == ["ran"] * 3
    verbose = [*command, "-test.v"]
    assert sightings(run(tmp_path, verbose, skip="small"), failures) == ["passed", "skipped", "passed"]
    assert sightings(run(tmp_path, [*verbose, "-test.run=Sized/large"]), failures) == ["absent", "ran", "passed"]


def go_failure(package="shop/cart"):
    return read_text(f"--- FAIL: TestTotal (0.00s)\nFAIL\nFAIL\t{package}\t0.1s\n").failures[0]


@pytest.mark.parametrize(
    ("log", "due"),
    [
        ("--- PASS: TestTotal (0.00s)\nok  \tshop/cart\t0.1s\n", "passed"),
        ("--- PASS: TestTotal (0.00s)\nok  \tshop/till\t0.1s\n", "absent"),
        ("--- PASS: TestTotal (0.00s)\nok  \tshop/cart\t(cached)\n", "absent"),
        ("ok  \tshop/cart\t0.1s [no tests to run]\n", "absent"),
        ("--- PASS: TestTotal (0.00s)\n", "unknown"),
        ("exit status 1\nFAIL\tshop/cart\t0.1s\n", "unknown"),
    ],
)
def test_a_pass_in_go_is_one_of_its_own_package_and_of_this_run(log, due):
    assert read_text(log).roster.sighting_of(go_failure()) == due


def surefire(*classes, total=None):
    """A module's run. Each class is its name, and how many of its tests ran and were skipped."""
    lines = ["--- surefire:3.2.5:test (default-test) @ till ---", " T E S T S"]
    for name, ran, skipped in classes:
        counts = f"Tests run: {ran}, Failures: 0, Errors: 0, Skipped: {skipped}"
        lines += [f"Running {name}", f"{counts}, Time elapsed: {random.random():.3f} s -- in {name}"]
    lines += [f"Tests run: {total or sum(ran for _, ran, _ in classes)}, Failures: 0, Errors: 0, Skipped: 0"]
    return "".join(f"[INFO] {line}\n" for line in lines)


def maven_failure(test):
    return read_text(f"[ERROR] {test}  Time elapsed: 0.1 s  <<< FAILURE!\n").failures[0]


@pytest.mark.parametrize(
    ("log", "due"),
    [
        (surefire(("shop.CartTest", 3, 0)), "passed"),
        (surefire(("shop.CartTest", 3, 1)), "ran"),
        (surefire(("shop.CartTest", 1, 1)), "skipped"),
        (surefire(("depot.CartTest", 3, 0)), "absent"),
        (surefire(("depot.CartTest", 3, 0), total=9), "unknown"),
        (surefire(("shop.CartSuite", 3, 0)), "unknown"),
        (surefire(("shop.CartTest", 3, 0)) + "[ERROR] Crashed tests:\n[ERROR] shop.CartTest\n", "unknown"),
    ],
)
@pytest.mark.parametrize("test", ["adds[1](shop.CartTest)", "shop.CartTest.adds", "shop.CartTest"])
def test_a_maven_class_speaks_for_its_tests(log, due, test):
    assert read_text(log).roster.sighting_of(maven_failure(test)) == due


def test_a_maven_class_with_failures_speaks_for_its_other_tests():
    log = "Tests run: 3, Failures: 1, Errors: 0, Skipped: 0, Time elapsed: 1 s <<< FAILURE! - in shop.CartTest\n"
    traced = log + "[ERROR] shop.CartTest.adds -- Time elapsed: 0.1 s <<< FAILURE!\n"
    summary = "[ERROR] Tests run: 3, Failures: 1, Errors: 0, Skipped: 0\n"
    asked = [maven_failure("shop.CartTest.adds"), maven_failure("shop.CartTest.empties")]
    assert sightings(read_text(traced + summary), asked) == ["unknown", "passed"]
    assert sightings(read_text(log + summary), asked) == ["ran", "ran"]


def test_an_error_has_passed_where_its_class_or_module_ran_to_its_end():
    errors = [Cause("died", scope=scope) for scope in ("shop.CartTest", "till", "depot", "")]
    log = surefire(("shop.CartTest", 3, 0))
    timeout = "[ERROR] Failed to execute goal surefire on project till: There was a timeout in the fork\n"
    assert sightings(read_text(log), errors) == ["passed", "passed", "unknown", "unknown"]
    assert sightings(read_text(log + timeout), errors) == ["passed", "unknown", "unknown", "unknown"]


def test_rosters_of_the_same_results_are_equal_and_survive_storage():
    classes = [(f"shop.Case{number}Test", 2, number % 3) for number in range(30)]
    roster = read_text(surefire(*classes)).roster
    assert roster == read_text(surefire(*classes[::-1])).roster
    assert roster == msgspec.json.decode(msgspec.json.encode(roster), type=Roster)
    assert roster != Roster()


def test_a_runner_says_nothing_of_another_runners_tests():
    assert read_text(surefire(("shop.CartTest", 3, 0))).roster.sighting_of(go_failure()) == "unknown"


def test_of_several_outputs_none_lists_all_and_a_failure_in_one_stands():
    passing, failure = read_text(surefire(("shop.CartTest", 3, 0))), maven_failure("shop.CartTest.adds")
    whole = combine([passing, replace(passing, failures=(failure,), roster=Roster())])
    asked = [failure, maven_failure("shop.CartTest.empties"), maven_failure("shop.TillTest.opens")]
    assert sightings(whole, asked) == ["unknown", "passed", "unknown"]


def test_beyond_the_limit_a_test_is_unknown_and_never_absent(monkeypatch):
    monkeypatch.setattr(pass_lines, "MAX_PASS_LINES", 2)
    log = "".join(f"--- PASS: Test{name} (0.00s)\n" for name in ("A", "B", "Total")) + "ok  \tshop/cart\t0.1s\n"
    assert read_text(log).roster.sighting_of(go_failure()) == "unknown"


def test_a_run_that_a_test_quotes_shows_no_pass(pytest_failures):
    inner = "=== test session starts ===\ntest_cart.py::test_plain PASSED\n=== 1 passed in 0.1s ===\n"
    log = f"=== FAILURES ===\n____ test_outer ____\nE   KeyError\n{inner}=== 1 failed in 1s ===\n"
    assert read_text(log).roster.sighting_of(pytest_failures[0]) != "passed"


def test_the_passing_namesakes_of_a_failed_test_are_named():
    log = "a.py::test_x PASSED\na.py::test_y PASSED\nb.py::test_x FAILED\n=== 1 failed, 2 passed in 1s ===\n"
    assert read_text(log).passed_namesakes == (TestId("a.py::test_x"),)


@pytest.mark.parametrize("path", fixtures(".log", ".xml", ".trx", ".ctrf"), ids=case_name)
def test_no_output_shows_a_pass_of_a_test_that_failed_in_it(path):
    reading = read(path)
    assert set(sightings(reading, reading.failures)) <= {"unknown"}


@pytest.mark.parametrize(
    ("failure", "path", "due"),
    [
        (maven_failure("shop.CartTest$Empty.adds"), "till/src/test/kotlin/shop/CartTest.kt", True),
        (maven_failure("shop.CartTest.adds"), "till/src/test/java/depot/CartTest.java", False),
        (maven_failure("shop.CartTest.adds"), "till/src/test/java/workshop/CartTest.java", False),
        (go_failure("example.org/shop/cart"), "cart/total_test.go", True),
        (go_failure("github.com/acme/shop/cart"), "till/total_test.go", False),
        (go_failure("github.com/acme/shop"), "total_test.go", True),
        (replace(go_failure(), file="cart_test.go"), "cart/total_test.go", False),
    ],
)
def test_a_tests_file_is_found_from_its_class_or_package(failure, path, due):
    assert is_file_of(path, failure) == due


def test_a_jvm_test_has_the_file_of_its_methods_frame():
    trace = "java.lang.AssertionError\n\tat shop.base.Checks.adds(Checks.kt:4)\n"
    inherited = read_text(f"[ERROR] adds(shop.CartTest)  Time elapsed: 0.1 s  <<< FAILURE!\n{trace}").failures[0]
    assert inherited.file == "shop/base/Checks.kt"
    assert read(FIXTURES / "maven/plain.log").failures[0].file == "shop/SizeTest.java"
