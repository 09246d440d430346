"""Tests of one family in different files, crates, programs or folders are different tests."""

import io
from dataclasses import replace

import pytest

from bot.failures import read_stream, read_text, with_scope
from tests.failures.expected import FIXTURES, read

ROOT = "/home/runner/work/shop/shop"


def jest(file, prefix=""):
    lines = [f"FAIL {file}", "  ● renders", "", f"    Error: in {file}", ""]
    return "".join(f"{prefix}{line}\n" for line in lines)


def cargo(crate, target="--lib"):
    return (
        f"running 1 test\ntest tests::saves ... FAILED\n\n---- tests::saves stdout ----\nError: in {crate}\n\n"
        f"test result: FAILED. 0 passed; 1 failed\n\nerror: test failed, to rerun pass `-p {crate} {target}`\n"
    )


def pytest_run(folder, file="tests/test_a.py"):
    return f"=== test session starts ===\nrootdir: {folder}\nFAILED {file}::test_a - KeyError\n=== 1 failed in 1s ===\n"


def ctest(number, program):
    return (
        f"{number}/2 Test #{number}: {program} ...***Failed 0.1 sec\n[==========] Running 1 test from 1 test suite.\n"
        "[ RUN      ] Cart.Adds\n[  FAILED  ] Cart.Adds (1 ms)\n[==========] 1 test from 1 test suite ran.\n"
    )


def rspec(*files):
    entries = (
        f"  {number}) Cart pays\n     Failure/Error: pay\n       in {file}\n     # ./{file}:3\n\n"
        for number, file in enumerate(files, 1)
    )
    return "Failures:\n\n" + "".join(entries) + "".join(f"rspec ./{file}:2 # Cart pays\n" for file in files)


def mocha(number, file):
    return f"  {number}) Cart\n       adds:\n     Error: in {file}\n      at Context.<anonymous> ({file}:3:1)\n\n"


NAMESAKES = {
    "jest": (jest("a.test.js") + jest("b.test.js") + jest("a.test.js"), ["a.test.js", "b.test.js"]),
    "turbo": (jest("a.test.js", "web:test: ") + jest("a.test.js", "api:test: "), ["web a.test.js", "api a.test.js"]),
    "pnpm": (
        jest("a.test.js", "apps/web test: ") + jest("a.test.js", "apps/api test: "),
        ["apps/web/a.test.js", "apps/api/a.test.js"],
    ),
    "npm": (
        "".join(f"> {app}@1.0.0 test {ROOT}/{app}\n{jest('a.test.js')}" for app in ("web", "api")),
        ["web/a.test.js", "api/a.test.js"],
    ),
    "vitest": ("".join(f" RUN  v3.2.4 {ROOT}/{app}\n FAIL  a.test.ts > adds\n" for app in "ab"), ["a", "b"]),
    "mocha": ("  2 failing\n\n" + mocha(1, "test/a.js") + mocha(2, "test/b.js"), ["test/a.js", "test/b.js"]),
    "bun": ("a.test.ts:\n(fail) adds [1ms]\n\nb.test.ts:\n(fail) adds [1ms]\n", ["a.test.ts", "b.test.ts"]),
    "node": (
        "✖ adds (1.5ms)\n✖ adds (1.5ms)\n✖ failing tests:\n"
        + "".join(f"\ntest at {name}.test.js:1:1\n✖ adds (1.5ms)\n  Error: no\n" for name in "ab"),
        ["a.test.js", "b.test.js"],
    ),
    "rspec": (rspec("a_spec.rb", "b_spec.rb"), ["a_spec.rb", "b_spec.rb"]),
    "cargo": (cargo("store") + cargo("net-io") + cargo("store", "--test it"), ["store", "net_io", "store::it"]),
    "pytest": (pytest_run(f"{ROOT}/api") + pytest_run(ROOT), ["api", ""]),
    "ctest": (ctest(1, "cart_tests") + ctest(2, "till_tests"), ["cart_tests", "till_tests"]),
    "report": (
        "<testsuites name='jest tests'>"
        + "".join(
            f"<testsuite><testcase classname=' renders' name=' renders'><failure>at f ({ROOT}/{name}.test.js:1:1)"
            "</failure></testcase></testsuite>"
            for name in "ab"
        )
        + "</testsuites>",
        ["a.test.js", "b.test.js"],
    ),
}


@pytest.mark.parametrize(("text", "scopes"), NAMESAKES.values(), ids=list(NAMESAKES))
def test_namesakes_in_one_log_stay_apart(text, scopes):
    failures = read_stream(io.BytesIO(text.encode())).failures
    assert [failure.scope for failure in failures] == scopes
    assert len({failure.family for failure in failures}) == 1


@pytest.mark.parametrize("runner", ["jest", "mocha", "rspec"])
def test_each_namesake_keeps_its_own_error(runner):
    assert all(failure.file in failure.error for failure in read_text(NAMESAKES[runner][0]).failures)


def test_a_crate_has_one_scope_with_and_without_its_binarys_line():
    started = "     Running unittests src/lib.rs (target/debug/deps/net_io-5d1c0b6f6f2a9e11)\n\n"
    logs = [cargo("net-io"), started + cargo("net-io"), started + cargo("net-io").replace("-p net-io ", "")]
    assert {failure.scope for log in logs for failure in read_text(log).failures} == {"net_io"}


@pytest.mark.parametrize(
    ("log", "file", "scope", "rerun"),
    [
        (pytest_run(f"{ROOT}/api"), "api/tests/test_a.py", "api", "cd api && pytest tests/test_a.py::test_a"),
        (pytest_run(f"{ROOT}/api", "api/test_a.py"), "api/test_a.py", "", "pytest api/test_a.py::test_a"),
        (pytest_run("/app"), "tests/test_a.py", "", "pytest tests/test_a.py::test_a"),
        (
            f"Working directory is '{ROOT}/main'\n" + pytest_run(f"{ROOT}/main"),
            "tests/test_a.py",
            "",
            "pytest tests/test_a.py::test_a",
        ),
    ],
)
def test_a_subfolder_is_resolved_to_the_repositorys_root(log, file, scope, rerun):
    (failure,) = read_text(log).failures
    assert failure.file == file
    assert failure.scope == scope
    assert str(failure.selection) == rerun


@pytest.mark.parametrize(
    "name", ["jest/retries.log", "jest/report.xml", "rspec/progress.log", "pytest/plain.log", "maven/plain.log"]
)
def test_a_stored_failure_gets_the_scope_that_it_would_be_read_with(name):
    failures = read(FIXTURES / name).failures
    assert failures
    assert [with_scope(replace(failure, scope="")) for failure in failures] == list(failures)


def test_a_stored_cargo_failure_gets_its_crate_from_its_file():
    (failure,) = read_text(cargo("net-io")).failures
    assert with_scope(replace(failure, scope="", file="crates/net-io/src/lib.rs")).scope == "net_io"
