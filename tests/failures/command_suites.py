"""A small project for each runner whose printed command is run for real.

One test appends to the file RUNS, and fails unless that then has 3, 4 or 5 bytes. Another appends to OTHERS.
"""

from typing import NamedTuple


class Suite(NamedTuple):
    program: str
    command: str
    """What CI runs."""
    files: dict[str, str]
    repeats: bool = False
    """Try the command that repeats the test, too. It takes four more runs, and most runners share one loop."""
    needs: tuple[str, ...] = ()
    """Other programs and files."""


PYTHON = """import unittest
class TestCart(unittest.TestCase):
    def test_adds(self):
        with open("RUNS", "a") as runs:
            runs.write("x")
            self.assertIn(runs.tell(), (3, 4, 5))
    def test_other(self):
        open("OTHERS", "a").write("x")
"""
SECRET_PARAMETER = """import pytest
@pytest.mark.parametrize("query", ["password=opensesame"])
def test_logs_in(query):
    with open("RUNS", "a") as runs:
        assert not runs.write("x")
def test_other():
    open("OTHERS", "a").write("x")
"""
JAVASCRIPT = """const fs = require("node:fs");
describe("Cart", () => {
  it("adds $5 (it's 'tax')", () => {
    fs.appendFileSync("RUNS", "x");
    if (![3, 4, 5].includes(fs.statSync("RUNS").size)) throw new Error("no");
  });
  it("other", () => fs.appendFileSync("OTHERS", "x"));
});
"""
NODE = 'const { describe, it } = require("node:test");\n' + JAVASCRIPT
SHELL = "printf x >>RUNS; case $(cat RUNS) in xxx | xxxx | xxxxx) ;; *) false ;; esac"
BATS = f'@test "adds (twice)" {{\n  {SHELL}\n}}\n@test "other" {{\n  printf x >>OTHERS\n}}\n'
CTEST = f'add_test(cart+1 sh -c [[{SHELL}]])\nadd_test(other sh -c "printf x >>OTHERS")\n'
GO = """package cart
import ("os"; "testing")
func note(name string) int {
	before, _ := os.ReadFile(name)
	os.WriteFile(name, append(before, 'x'), 0o600)
	return len(before) + 1
}
func TestAdds(t *testing.T) {
	if runs := note("RUNS"); runs < 3 || runs > 5 { t.Fatal("no") }
}
func TestAddsOther(t *testing.T) { note("OTHERS") }
"""
RUST = """#[cfg(test)]
fn note(name: &str) {
    std::fs::write(name, std::fs::read_to_string(name).unwrap_or_default() + "x").unwrap()
}
#[test]
fn adds() { note("RUNS"); panic!("no") }
#[test]
fn adds_other() { note("OTHERS") }
"""
CARGO_FILES = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\n[workspace]\nmembers = ["cart-core"]\n',
    "src/lib.rs": "",
    "cart-core/Cargo.toml": '[package]\nname = "cart-core"\nversion = "1.0.0"\n',
    "cart-core/src/lib.rs": RUST,
}
RSPEC = """RSpec.describe "Cart" do
  it("adds") { File.write("RUNS", "x", mode: "a"); raise "no" }
  it("adds other") { File.write("OTHERS", "x", mode: "a") }
end
"""
MINITEST = """require "minitest/autorun"
class CartTest < Minitest::Test
  def test_adds; File.write("RUNS", "x", mode: "a"); flunk "no"; end
  def test_adds_other; File.write("OTHERS", "x", mode: "a"); end
end
"""
PERL = 'open my $file, ">>", "{}"; print $file "x"; print "1..1\\n{} 1 - adds\\n";\n'
JAVA = """package shop;
public class CartTest {
    static void note(String name) throws Exception {
        try (java.io.Writer file = new java.io.FileWriter(name, true)) { file.write("x"); }
    }
    @org.junit.Test public void adds() throws Exception { note("RUNS"); throw new IllegalStateException("no"); }
    @org.junit.Test public void other() throws Exception { note("OTHERS"); }
}
"""
# The quick compiler alone halves the time that a short run of the JVM takes.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
GRADLE_FILES = {
    "gradlew": f'#!/bin/sh\nGRADLE_OPTS="{QUICK_JVM}" exec gradle --offline --no-daemon --console plain -g .home "$@"',
    "settings.gradle": "include 'cart'",
    "cart/build.gradle": """apply plugin: 'java'
sourceSets.test.compileClasspath += files('/usr/share/java/junit4.jar')
task slowTest(type: Test) { classpath += files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }
test.enabled = false
""",
    "cart/src/test/java/shop/CartTest.java": JAVA,
}
MAVEN_FILES = {
    # Debian's packages make a repository that needs no network.
    ".mvn/maven.config": "--offline -DforkCount=0 -Dmaven.repo.local=/usr/share/maven-repo",
    ".mvn/jvm.config": QUICK_JVM,
    "pom.xml": """<project><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>
</dependencies></project>""",
    "src/test/java/shop/CartTest.java": JAVA,
}
MAVEN_PLUGINS = "/usr/share/maven-repo/org/apache/maven/plugins"

SUITES = {
    "pytest": Suite("pytest", "pytest", {"test_cart.py": PYTHON}),
    "pytest, a secret parameter": Suite("pytest", "pytest", {"test_cart.py": SECRET_PARAMETER}),
    "unittest": Suite("python", "cd api && python -m unittest", {"api/test_cart.py": PYTHON}, repeats=True),
    "node": Suite("node", "node --test --test-reporter=tap", {"cart.test.js": NODE}),
    "jest, in a workspace": Suite(
        "jest",
        "npm test --workspaces",
        {
            "package.json": '{"workspaces": ["web"]}',
            "web/package.json": '{"name": "web", "scripts": {"test": "jest"}}',
            "web/cart.test.js": JAVASCRIPT,
        },
    ),
    "vitest": Suite(
        "vitest",
        "cd web && npx vitest run",
        {
            "package.json": "{}",
            "web/vitest.config.mjs": "export default { cacheDir: '.cache', test: { globals: true } }",
            "web/cart.test.js": JAVASCRIPT,
        },
    ),
    "mocha": Suite("mocha", "cd web && npx mocha", {"package.json": "{}", "web/test/cart.js": JAVASCRIPT}),
    "bats": Suite("bats", "bats --tap cart.bats", {"cart.bats": BATS}),
    "ctest": Suite("ctest", "ctest --test-dir build", {"build/CTestTestfile.cmake": CTEST}, repeats=True),
    "go, in a module of its own": Suite(
        "go",
        "cd cart && go test ./...",
        {"cart/go.mod": "module example.org/cart\ngo 1.19\n", "cart/cart_test.go": GO},
        repeats=True,
    ),
    "cargo, in a workspace": Suite("cargo", "cargo test --workspace --lib", CARGO_FILES),
    "cargo, in a member's folder": Suite("cargo", "env -C cart-core cargo test --lib", CARGO_FILES),
    "rspec": Suite(
        "rspec", "bundle exec rspec", {"Gemfile": 'gem "rspec"', "spec/cart_spec.rb": RSPEC}, needs=("bundle",)
    ),
    "minitest": Suite(
        "bundle", "bundle exec ruby test/cart_test.rb", {"Gemfile": 'gem "minitest"', "test/cart_test.rb": MINITEST}
    ),
    "prove": Suite("prove", "prove", {"t/cart.t": PERL.format("RUNS", "not ok"), "t/b.t": PERL.format("OTHERS", "ok")}),
    "maven": Suite(
        "mvn",
        "mvn -B test",
        MAVEN_FILES,
        needs=tuple(f"{MAVEN_PLUGINS}/maven-{name}-plugin" for name in ("resources", "compiler", "surefire")),
    ),
    "gradle, another project's task": Suite(
        "gradle", "./gradlew slowTest", GRADLE_FILES, needs=("/usr/share/java/junit4.jar",)
    ),
}
