"""The commands that run a failed test again really do, with the real runners."""

import os
import subprocess
import sys
from pathlib import Path
from shutil import which

import pytest

from bot.failures import read_text, repeat_command
from tests.failures.expected import FIXTURES, read

# Each suite has one test that appends to `runs` and fails unless that file then has 3, 4 or 5 bytes,
# and one that appends to `others`.
PYTHON = """import unittest
class TestCart(unittest.TestCase):
    def test_adds(self):
        with open("runs", "a") as runs:
            runs.write("x")
            self.assertIn(runs.tell(), (3, 4, 5))
    def test_other(self):
        open("others", "a").write("x")
"""
NODE = """const test = require("node:test"), fs = require("node:fs");
test("adds $5 (it's 'tax')", () => {
  fs.appendFileSync("runs", "x");
  if (![3, 4, 5].includes(fs.statSync("runs").size)) throw new Error("no");
});
test("other", () => fs.appendFileSync("others", "x"));
"""
SHELL = "printf x >>runs; case $(cat runs) in xxx | xxxx | xxxxx) ;; *) false ;; esac"
BATS = f'@test "adds (twice)" {{\n  {SHELL}\n}}\n@test "other" {{\n  printf x >>others\n}}\n'
CTEST = f'add_test(cart+1 sh -c [[{SHELL}]])\nadd_test(other sh -c "printf x >>others")\n'
SUITES = {
    "pytest": ("pytest", "test_cart.py", PYTHON, "pytest"),
    "unittest": ("python", "test_cart.py", PYTHON, "python -m unittest"),
    "node": ("node", "cart.test.js", NODE, "node --test --test-reporter=tap"),
    "bats": ("bats", "cart.bats", BATS, "bats --tap cart.bats"),
    "ctest": ("ctest", "CTestTestfile.cmake", CTEST, "ctest"),
}
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


@pytest.mark.parametrize(("program", "file", "source", "command"), SUITES.values(), ids=list(SUITES))
def test_rerun_and_repeat_run_only_the_failed_test(tmp_path, program, file, source, command):
    if not which(program, path=PATH):
        pytest.skip(f"{program} is not installed")

    def run(line):
        env = {"PATH": PATH, "HOME": str(tmp_path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        done = subprocess.run(line, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True)
        return done.returncode == 0, (tmp_path / "runs").stat().st_size, done.stdout + done.stderr

    (tmp_path / file).write_text(source)
    # Without a checkout's path, the reader cannot tell which of a stack's files are the project's.
    (failure,) = read_text(run(command)[2].replace(str(tmp_path), "/home/runner/work/shop/shop")).failures
    assert run(str(failure.selection))[:2] == (False, 2)
    assert run(repeat_command(failure, 2))[:2] == (True, 4)
    assert run(repeat_command(failure, 9))[:2] == (False, 6)
    assert (tmp_path / "others").read_text() == "x"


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
