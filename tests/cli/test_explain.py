import json
import os
import subprocess
import sys

import pytest

from tests.matching.examples import RESET, fenced, pytest_run

TEST = "tests/test_mail.py::test_sends_digest"
ISSUE = {"number": 17, "title": "Flaky test_sends_digest – again", "body": None, "labels": ["Flaky"], "state": "open"}


@pytest.fixture
def explain(tmp_path):
    (tmp_path / "ci.log").write_text(pytest_run(TEST))

    def run(*arguments, issues=None, stdin=""):
        if issues is not None:
            (tmp_path / "issues.json").write_bytes(issues if isinstance(issues, bytes) else json.dumps(issues).encode())
            arguments += ("--issues", "issues.json")
        command = [sys.executable, "-m", "bot", "explain", *arguments]
        return subprocess.run(command, cwd=tmp_path, input=stdin, capture_output=True, encoding="utf-8", check=False)

    return run


def results(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_json_has_a_line_for_each_file_and_a_bad_one_stops_nothing(explain):
    done = explain("gone.log", "ci.log", "-", "--json", issues=[ISSUE], stdin=pytest_run("t/test_a.py::test_b"))
    gone, known, piped = results(done)
    assert done.returncode == 1
    assert gone["file"] == "gone.log"
    assert gone["failures"] == []
    assert "No such file" in gone["problem"]
    (failure,) = known["failures"]
    assert [failure[key] for key in ("test", "name", "outcome", "error")] == [
        TEST,
        "test_sends_digest",
        "failed",
        RESET,
    ]
    assert failure["match"] == {"issue": 17, "basis": "test", "reason": "the title names `test_sends_digest`"}
    assert piped["file"] == "-"
    assert piped["failures"][0]["match"] is None
    assert piped["cause"] is None


def test_a_closed_duplicate_leads_to_its_original_as_gh_prints_them(explain):
    comment = {"author": {"login": "maintainer"}, "authorAssociation": "MEMBER", "body": "Duplicate of #3"}
    duplicate = ISSUE | {"state": "CLOSED", "labels": [{"name": "Flaky"}], "comments": [comment]}
    original = {"number": 3, "title": "The mail server drops connections", "state": "OPEN"}
    match = results(explain("ci.log", "--json", issues=[duplicate, original]))[0]["failures"][0]["match"]
    assert match["issue"] == 3
    assert match["reason"] == "in its duplicate #17, the title names `test_sends_digest`"


def test_victims_go_with_their_cause(explain):
    log = pytest_run(TEST, *(f"tests/test_m.py::test_case_{n}" for n in range(11)))
    outage = {"number": 5, "title": "CI loses its network", "body": fenced(RESET)}
    (result,) = results(explain("-", "--json", issues=[ISSUE, outage], stdin=log))
    assert [found["match"]["issue"] for found in (result["cause"], *result["failures"])] == [5] * 13
    shown = explain("-", issues=[ISSUE], stdin=log).stdout
    assert all(words in shown for words in ("One error behind 12 tests", "and 9 more", "No issue matches"))


def test_log_text_is_shown_as_text(explain):
    done = explain("-", issues=[ISSUE], stdin=pytest_run(f"{TEST}[/bold]", error="ValueError: [red]:smile:[/]"))
    assert done.returncode == 0
    assert all(words in done.stdout for words in (f"{TEST}[/bold]", "[red]:smile:[/]", "Same as #17"))


def test_without_issues_the_matcher_and_rich_stay_unloaded(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "bot", "explain", "--json", "-"]
    imported = subprocess.run(command, input="", capture_output=True, text=True, check=True, cwd=tmp_path).stderr
    assert "bot.failures" in imported
    assert not any(module in imported for module in ("bot.matching", "markdown_it", "rich.console"))


def test_a_bad_issues_file_ends_with_one_line(explain):
    done = explain("ci.log", issues=b"[{")
    assert done.returncode == 1
    assert done.stdout == ""
    assert done.stderr.count("\n") == 1
    assert "issues.json is not valid JSON at line 1" in done.stderr


def test_an_output_that_cannot_take_every_character_is_no_crash():
    command, env = [sys.executable, "-m", "bot", "explain", "-"], os.environ | {"PYTHONIOENCODING": "ascii"}
    output = subprocess.check_output(command, input=b"FAILED a.py::test_a - KeyError\n", env=env)
    assert b"? a.py::test_a" in output
