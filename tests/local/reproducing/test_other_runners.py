"""`samehere reproduce` with each other real runner. One test sets a unit, and another expects the old one."""

import shutil
import sys

import pytest

from tests.harness.node import link_node_modules
from tests.local.reproducing.projects import Folder

GO = """\
package units
import "testing"
var unit = "m"
func TestMetres(t *testing.T) { t.Run("short", func(t *testing.T) { if unit != "m" { t.Fatal("want m") } }) }
func TestOther(t *testing.T) {}
func TestFeet(t *testing.T) { unit = "ft" }
"""
JAVASCRIPT = 'let unit = "m";\ndescribe("Units", () => {{\n{}\n{}\n}});'
METRES = 'test("are metres [1]", () => { expect(unit).toBe("m"); });'
FEET = 'test("are feet", () => { unit = "ft"; });'
UNITTEST = """\
import unittest
UNIT = ["m"]
class Units(unittest.TestCase):
    def test_feet(self): UNIT[0] = "ft"
    def test_many(self): pass
    def test_metres(self): self.assertEqual(UNIT, ["m"])
"""
RUST = """\
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
static FEET: AtomicBool = AtomicBool::new(false);
#[test] fn feet() { FEET.store(true, SeqCst) }
#[test] fn many() {}
#[test] fn metres() { assert!(!FEET.load(SeqCst)) }
"""
SPECS = {
    "spec/report_spec.rb": 'RSpec.describe("Report") do\n  it("is in metres") { expect($unit).to be_nil }\nend',
    "spec/zones_spec.rb": 'RSpec.describe("Zones") do\n  it("are many") { }\n  it("use feet") { $unit = "ft" }\nend',
}
CASES = {
    "go": (
        {"go.mod": "module example.org/units\ngo 1.19", "units_test.go": GO},
        ["go", "test", "-vet=off", "./..."],
        "TestMetres",
        "TestFeet",
    ),
    "rspec": (SPECS, ["rspec"], "spec/report_spec.rb:2", "./spec/zones_spec.rb[1:2] # Zones use feet"),
    "jest": (
        {"package.json": "{}", "units.test.js": JAVASCRIPT.format(METRES, FEET)},
        ["node_modules/.bin/jest"],
        "are metres [1]",
        "Units › are feet",
    ),
    "vitest": (
        {"package.json": "{}", "units.test.js": JAVASCRIPT.format(FEET, METRES)},
        ["node_modules/.bin/vitest", "run", "--globals"],
        "units.test.js > Units > are metres [1]",
        "units.test.js > Units > are feet",
    ),
    "cargo": (
        {"Cargo.toml": '[package]\nname = "units"\nversion = "0.1.0"', "src/lib.rs": RUST},
        ["cargo", "test", "--lib", "--", "--test-threads=1"],
        "metres",
        "feet",
    ),
    "unittest": (
        {"test_units.py": UNITTEST},
        [sys.executable, "-m", "unittest"],
        "Units.test_metres",
        "test_feet (test_units.Units.test_feet)",
    ),
}


@pytest.mark.parametrize("runner", CASES)
async def test_the_polluter_is_named_and_the_command_fails(world, runner):
    files, command, test, polluter = CASES[runner]
    project = Folder(world, files)
    if runner in ("jest", "vitest"):
        link_node_modules(project.root, runner)
    elif not shutil.which(command[0]):
        pytest.skip(f"{runner} is not installed")

    found = await project.reproduce("--test", test, "--", *command)

    assert found["cause"] == "polluter"
    assert found["culprits"] == [polluter]
    assert project.shell(found["command"]).returncode != 0
    if runner == "rspec":
        project.write({"spec/zones_spec.rb": SPECS["spec/zones_spec.rb"].replace('it("are many") { }', "")})
        assert "still fails" in (await project.samehere("verify")).stdout, "the culprit has moved"
