"""Which runner a command line starts, how it selects a test, and whether it may have left something out."""

import json
import shlex
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.failures import Failure
from bot.local.command_lines import recognise
from bot.local.scripts import left_out_by

needs_make = pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")

TESTS = {
    "pytest": Failure("tests/test_a.py::test_x[1]", "test_x", "tests/test_a.py::test_x", "pytest"),
    "unittest": Failure("test_x (a.A.test_x)", "test_x", "a.A.test_x", "unittest"),
    "go": Failure("TestX/b_[1]", "TestX", "shop/cart.TestX", "go"),
    "cargo": Failure("a::x", "x", "a::x", "cargo"),
    "jest": Failure("x", "x", "x", "jest", file="a.test.js"),
    "vitest": Failure("a.test.js > x", "x", "a.test.js > x", "vitest"),
    "rspec": Failure("./spec/a_spec.rb[1:2] # A x", "A x", "A x", "rspec"),
}
PYTEST = "--verbosity=1 -rfEp 'tests/test_a.py::test_x[1]'"
JEST = r"--reporters=default --coverage=false --verbose=true '--testNamePattern=(?:^| )(?:x)$' 'a\.test\.js$'"
SCRIPTS = {
    "test": "cross-env CI=1 jest --coverage",
    "nested": "npm test",
    "checked": "jest && eslint .",
    "built": "tsc && jest",
    "bails": "jest --bail",
    "all": "jest",
    "postall": "eslint .",
}


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tests/data").mkdir(parents=True)
    (tmp_path / "tests/test_a.py").touch()
    (tmp_path / "package.json").write_text(json.dumps({"scripts": SCRIPTS}), encoding="utf-8-sig")
    (tmp_path / "Makefile").write_text("one:\n\t@pytest\ntwo: one\n\tmypy .\n")
    (tmp_path / "one.sh").write_text(
        '#!/bin/bash\nset -e # don\'t go on\ncd "$(dirname "$0")"\nCI=1 exec pytest "$@"\n'
    )
    (tmp_path / "two.sh").write_text("#!/bin/sh\nset -e\npytest\nmypy .\n")
    for script in tmp_path.glob("*.sh"):
        script.chmod(0o755)


@pytest.mark.parametrize(
    ("command", "retry"),
    [
        ("uv run --with pytest pytest -n4 tests -k slow", f"uv run --with pytest pytest -n4 -k slow {PYTEST}"),
        ("python3.12 -X dev -m pytest --lf --reuse-db tests", f"python3.12 -X dev -m pytest --reuse-db {PYTEST}"),
        ("pytest --data tests/data --splits 3 --group=1", f"pytest --data tests/data {PYTEST}"),
        ("pytest --cov tests --timeout 5 tests/test_a.py", f"pytest --cov tests --timeout 5 --no-cov {PYTEST}"),
        ("coverage run -m unittest -k slow discover", "coverage run -m unittest discover -v '-k*a.A.test_x'"),
        (
            "go test -json -run . -coverprofile c.out -tags db ./... -level 3 -args -v",
            r"go test -tags db shop/cart -level 3 -v -count=1 '-run=^TestX$/^b_\[1\]$' -args -v",
        ),
        (
            "cargo +nightly test -q -p store a -- --nocapture --test-threads 1",
            "cargo +nightly test --no-fail-fast -p store --quiet -- --test-threads 1 --format=pretty --exact a::x",
        ),
        ("npx jest@30 --ci src -c j.json --shard 1/2 --reporters a b", f"npx jest@30 --ci -c j.json {JEST}"),
        ("npm test --silent -- -t y", f"npm test --silent -- {JEST}"),
        ("npm run nested", f"npm run nested -- -- {JEST}"),
        ("yarn test --ci", f"yarn test --ci {JEST}"),
        (
            "pnpm exec vitest run --coverage src --project web",
            "pnpm exec vitest --project web --run --reporter=verbose --no-coverage.enabled "
            "'--testNamePattern=(?:^| )(?:x)$' a.test.js",
        ),
        (
            "bundle exec rspec -fp --format json -o r.json -t db spec",
            "bundle exec rspec -t db --format=documentation './spec/a_spec.rb[1:2]'",
        ),
    ],
)
def test_a_retry_keeps_the_options_and_replaces_the_selection(command, retry):
    found = recognise(shlex.split(command))

    (arguments,) = found.runner.select_tests(found.arguments, [TESTS[found.runner.name]])

    assert found.with_arguments(arguments) == shlex.split(retry)


@pytest.mark.parametrize("command", ["make pytest", "go build", "cargo nextest run", "npm run checked", "npm test -ws"])
def test_a_command_that_does_more_than_start_a_runner_is_not_retried(command):
    assert recognise(shlex.split(command)) is None


@pytest.mark.parametrize(
    ("command", "runner"),
    [
        ("pytest --maxfail=5 -rx", "pytest"),
        ("jest --bail=0", "jest"),
        ("npm run built", "jest"),
        ("sh -c 'cd tests && pytest 2>&1 | tee log'", "pytest"),
        ("./one.sh", "pytest"),
        pytest.param("make one", "pytest", marks=needs_make),
        ("sh two.sh", "pattern"),
        ("./gradlew test --continue", "gradle"),
    ],
)
def test_these_commands_leave_nothing_out(command, runner):
    assert left_out_by(shlex.split(command), "", {runner}) is None


@pytest.mark.parametrize(
    ("command", "runner", "named"),
    [
        ("pytest -vx", "pytest", "-vx stops"),
        ("pytest --cov --no-cov-on-fail", "pytest", "coverage"),
        ("python -m unittest -f", "unittest", "-f stops"),
        ("go test -failfast ./...", "go", "-failfast stops"),
        ("vitest run --bail 1", "vitest", "--bail stops"),
        ("rspec --fail-fast", "rspec", "--fail-fast stops"),
        ("npx mocha -b", "mocha", "-b stops"),
        ("python manage.py test --failfast", "unittest", "--failfast stops"),
        ("npm run bails", "jest", "--bail stops"),
        ("npm run checked", "jest", "eslint"),
        ("npm run all", "jest", "postall"),
        ("npm test --workspaces", "jest", "later steps"),
        ("sh -c 'pytest -x'", "pytest", "-x stops"),
        ("bash -ec 'pytest a; pytest b'", "pytest", "pytest b"),
        ("sh -c 'pytest; test -f done'", "pytest", "test -f"),
        ("sh -c './rig && lint'", "pattern", "lint"),
        ("./two.sh", "pytest", "mypy"),
        ("env CI=1 ./two.sh", "pytest", "mypy"),
        ("bash -eo pipefail two.sh", "pytest", "mypy"),
        pytest.param("make two", "pytest", "mypy", marks=needs_make),
        ("uv run tox", "pytest", "tox"),
    ],
)
def test_what_a_command_may_have_left_out_is_named(command, runner, named):
    assert named in left_out_by(shlex.split(command), "", {runner})


WORDS = ["", "-", "--", "-k", "-c", "-m", "-t", "--coverage", "=", "'", "test", "run", "npm", "sh", "-args", "a" * 300]


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.sampled_from([*TESTS, "npm", "sh", "uv"]), st.lists(st.sampled_from([*WORDS, *TESTS]), max_size=6))
def test_any_command_line_keeps_its_start(program, rest):
    words = [program, *rest]
    left_out_by(words, "", {program})

    if found := recognise(words):
        runs = found.runner.select_tests(found.arguments, [TESTS[found.runner.name]])
        assert [found.with_arguments(arguments)[0] for arguments in runs] == [program]
