"""An error outside any test is told by itself, with the class, package or module that it names."""

import pytest

from bot.failures import combine, read_text
from bot.failures.error_signatures import error_kind
from tests.failures.expected import FIXTURES, read
from tests.failures.test_unexplained import FLAKE, report, step

MAVEN = (FIXTURES / "maven/plain.log").read_text()
GOAL = "[ERROR] Failed to execute goal org.apache.maven.plugins:maven-surefire-plugin:3.2.5:test (default-test)"
TIMEOUT = f"{GOAL} on project {{}}: There was a timeout in the fork -> [Help 1]\n"
DEATH = "The forked VM terminated without properly saying goodbye"
CRASH = f"""{GOAL} on project till: There are test failures.
[ERROR] {DEATH}. VM crash or System.exit called?
[ERROR] Command was /bin/sh -c java -jar surefirebooter17.jar
[ERROR] Process Exit Code: 134
"""


def errors_of(reading):
    return [(error.scope, error.error) for error in reading.errors]


def test_a_timeout_beside_failed_tests_is_an_error_of_each_module():
    reading = read_text(step("mvn test", MAVEN + TIMEOUT.format("till") + TIMEOUT.format("depot")))
    assert reading.failures
    assert errors_of(reading) == [(name, "There was a timeout in the fork") for name in ("till", "depot")]
    assert reading.unexplained is None
    assert reading.left_out_tests
    assert not reading.finished


def test_without_a_failed_test_the_first_error_is_the_cause_in_the_same_words():
    alone = read_text(step("mvn test", TIMEOUT.format("till") + TIMEOUT.format("depot")))
    beside = read_text(step("mvn test", MAVEN + TIMEOUT.format("till") + TIMEOUT.format("depot")))
    assert [(alone.cause.scope, alone.cause.error), *errors_of(alone)] == errors_of(beside)


def test_the_classes_that_a_dead_fork_lists_have_failed_and_explain_it():
    told_twice = f"{CRASH}[ERROR] Crashed tests:\n[ERROR] shop.TillTest\n[ERROR] shop.DoorTest\n" * 2
    reading = read_text(step("mvn test", MAVEN + told_twice + TIMEOUT.format("depot")))
    assert [failure.test for failure in reading.failures[-2:]] == ["shop.TillTest", "shop.DoorTest"]
    assert [error.scope for error in reading.errors] == ["depot"]
    assert reading.unexplained is None
    assert reading.left_out_tests


def test_a_dead_fork_is_a_crash_or_a_timeout():
    errors = read_text(MAVEN + CRASH + TIMEOUT.format("depot").replace("timeout", "timeout or other error")).errors
    assert [error_kind(error.error) for error in errors] == ["crash", "timeout"]


def test_a_dead_fork_that_lists_no_class_is_an_error_of_its_module():
    assert errors_of(read_text(MAVEN + CRASH)) == [("till", DEATH)]


@pytest.mark.parametrize(
    ("fixture", "scope", "words"),
    [
        ("maven/compile-error.log", "shop", ".java:["),
        ("go/build-failure.log", "example.org/shop/broken", "undefined"),
        ("pytest/collection-error.log", "tests/test_unloadable.py", "ImportError: libshop.so"),
        ("jest/unloadable.log", "broken.test.js", "Cannot find module"),
        ("rspec/unloadable.log", "broken_spec.rb", "LoadError"),
        ("unittest/missing-module.log", "test_absent", "ModuleNotFoundError"),
    ],
)
def test_what_did_not_build_or_load_is_the_same_error_alone_and_beside_a_failed_test(fixture, scope, words):
    alone = read(FIXTURES / fixture)
    beside = read_text(step("make test", FLAKE + (FIXTURES / fixture).read_text()))
    assert alone.cause.scope == scope
    assert words in alone.cause.error
    assert not alone.errors
    assert errors_of(beside) == [(scope, alone.cause.error)]
    assert beside.unexplained is None
    assert beside.left_out_tests


@pytest.mark.parametrize(
    "error",
    [
        "src/cart.py:3:1: F401 'os' imported but unused",
        "src/cart.py:3: error: Incompatible types",
        "error: could not upload the wheel",
        "run.sh: line 3:    71 Killed        ./soak",
    ],
)
def test_an_error_after_the_tests_is_told_and_leaves_the_run_unfinished(error):
    reading = read_text(step("make test", f"{FLAKE}{error}\n"))
    assert errors_of(reading) == [("", error)]
    assert not reading.finished


def test_a_gradle_task_that_does_not_compile_has_the_compilers_error():
    failed = "Execution failed for task ':till:compileJava'.\n> Compilation failed; see the compiler output.\n"
    reading = read_text(f"/src/Till.java:3: error: no x\n{(FIXTURES / 'gradle/plain.log').read_text()}\n{failed}")
    assert errors_of(reading) == [(":till:compileJava", "/src/Till.java:3: error: no x")]


def test_errors_beyond_the_limit_are_unexplained():
    reading = read_text(MAVEN + "".join(TIMEOUT.format(f"part{number}") for number in range(60)))
    assert len(reading.errors) == 50
    assert "more than 50 errors" in reading.unexplained


def test_a_logs_build_error_stands_beside_the_failures_of_a_report():
    whole = combine([read_text("a.cc:3:1: error: no x"), report("valve")])
    assert errors_of(whole) == [("", "a.cc:3:1: error: no x")]
    assert not whole.finished


@pytest.mark.parametrize(
    "line",
    [
        "[INFO] Shop Integration Tests 0.5.0-SNAPSHOT FAILURE [  01:21 h]",
        "[INFO] Shop Integration Tests 1.0 FAILURE [ 12.104 s]",
        f"{GOAL} on project shop: \n[ERROR] \n[ERROR] See target/surefire-reports for the individual test results.",
    ],
)
def test_mavens_closing_words_are_no_further_failure(line):
    reading = read_text(step("mvn test", f"{MAVEN}{line}\n"))
    assert reading.unexplained is None
    assert not reading.errors


def test_a_compilers_warning_is_not_the_jobs_error():
    output = "[WARNING] /src/Till.java:[10,26] sun.misc.Unsafe is internal API\ncurl: (6) Could not resolve host\n"
    assert read_text(step("./build", output)).cause.error == "curl: (6) Could not resolve host"
