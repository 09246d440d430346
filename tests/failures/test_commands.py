"""The commands that run a failed test again really do, with the real runners."""

import os
import subprocess
import sys
from pathlib import Path
from shutil import which

import pytest

from bot.failures import Selection, read_text, repeat_command
from tests.failures.command_suites import SUITES
from tests.failures.expected import FIXTURES, read
from tests.harness.logs import pytest_log
from tests.harness.node import link_node_modules

PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
ROOT = "/home/runner/work/shop/shop"


@pytest.mark.parametrize("suite", SUITES.values(), ids=list(SUITES))
def test_the_printed_commands_run_only_the_failed_test(tmp_path, suite):
    for need in (suite.program, *suite.needs):
        if not (which(need, path=PATH) or Path("/", need).exists()):
            pytest.skip(f"{need} is not installed")
    root, runs, others = tmp_path / "work/shop/shop", tmp_path / "runs", tmp_path / "others"  # as Actions checks out
    for name, text in suite.files.items():
        (file := root / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text.replace("RUNS", str(runs)).replace("OTHERS", str(others)))
        file.chmod(0o755)
    if "package.json" in suite.files:
        link_node_modules(root, suite.program)
    variables = {"PATH": PATH, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "npm_config_offline": "true"}

    def run(line):
        done = subprocess.run(
            f"exec 2>&1; {line}", shell=True, cwd=root, env=os.environ | variables, capture_output=True, text=True
        )
        print(line, done.stdout)
        return done

    heading = f"##[group]Run {suite.command}\n{suite.command}\nshell: sh\n##[endgroup]\n"
    (failure,) = read_text(heading + run(suite.command).stdout).failures
    assert others.read_text() == "x"

    assert run(failure.selection).returncode != 0
    assert runs.read_text() == "xx"
    if suite.repeats:
        assert run(repeat_command(failure, 2)).returncode == 0
        assert runs.read_text() == "xxxx"
        assert run(repeat_command(failure, 9)).returncode != 0
        assert runs.read_text() == "xxxxxx"
    assert others.read_text() == "x"


@pytest.mark.parametrize(
    "name",
    ["pytest/random-order", "jest/verbose-colour", "rspec/documentation-colour", "gtest/shuffled-colour", "go/verbose"],
)
def test_repeats_have_no_fixed_seed(name):
    failure = next(failure for failure in read(FIXTURES / f"{name}.log").failures if failure.seed)
    assert failure.seed in str(failure.selection)
    assert not any(word in repeat_command(failure, 50).lower() for word in ("seed", "-shuffle="))


def test_a_runners_own_option_is_preferred():
    (failure,) = read_text("--- FAIL: TestA (0.1s)\nFAIL\texample.org/shop\t0.1s").failures
    assert repeat_command(failure, 50) == "go test example.org/shop -run '^TestA$' -count=50 -failfast"


def test_a_test_without_a_command_has_no_repeat():
    assert repeat_command(read_text("not ok 1 adds").failures[0], 50) is None


def test_gradle_repeats_the_task_that_failed():
    (failure,) = read_text("> Task :api:slowTest\n\nCartTest > adds FAILED\n    java.lang.Error at A.java:1").failures
    assert "--no-build-cache :api:cleanSlowTest :api:slowTest --tests CartTest.adds" in repeat_command(failure, 5)


def test_a_variable_is_quoted_apart_from_its_name():
    selection = Selection(("printenv", "FILTER"), (("FILTER", "a b; $(id)"),), "/")
    assert subprocess.check_output(str(selection), shell=True, text=True) == "a b; $(id)\n"


@pytest.mark.parametrize("parameter", ["password=opensesame", "***"])
def test_a_hidden_parameter_is_left_out(parameter):
    (failure,) = read_text(pytest_log(f"test_a.py::test_logs_in[{parameter}]")).failures
    assert failure.selection == Selection(("pytest", "test_a.py::test_logs_in"))


def test_a_title_that_holds_a_secret_has_no_command():
    (failure,) = read_text("FAIL a.test.js\n  ● sends password=open.sesame\n\n    at f (a.test.js:1:1)").failures
    assert failure.selection is None


JEST = "FAIL a.test.js\n  ● adds\n\n    at f (a.test.js:1:1)\n\nTests: 1 failed, 1 total\n"
DART = f"❌ {ROOT}/app/test/a_test.dart: adds (failed)\n"


@pytest.mark.parametrize(
    ("log", "file", "command"),
    [
        (f"{JEST}npm ERR!   at location: {ROOT}/web", "web/a.test.js", "cd web && npx jest a.test.js -t adds"),
        (f"{JEST}Arguments: test\nDirectory: {ROOT}/web", "web/a.test.js", "cd web && npx jest a.test.js -t adds"),
        (f"{JEST}##[group]Run npm run lint\nnpm error path {ROOT}/web", "a.test.js", "npx jest a.test.js -t adds"),
        (f"##[group]Run cd web\ncd web\ncd ..\nshell: sh\n{JEST}", "a.test.js", "npx jest a.test.js -t adds"),
        (DART, "app/test/a_test.dart", "cd app && dart test test/a_test.dart --plain-name adds"),
        (
            f"+ flutter test\n{DART}",
            "app/test/a_test.dart",
            "cd app && flutter test test/a_test.dart --plain-name adds",
        ),
    ],
    ids=["npm 8", "yarn", "another step's script", "two changes of folder", "dart", "flutter"],
)
def test_a_command_starts_in_the_folder_that_the_log_names(log, file, command):
    (failure,) = read_text(log).failures
    assert failure.file == file
    assert str(failure.selection) == command


def test_a_folder_that_only_a_failed_run_names_is_no_part_of_the_id():
    assert read_text(f"{JEST}npm error path {ROOT}/web").failures[0].id == read_text(JEST).failures[0].id
