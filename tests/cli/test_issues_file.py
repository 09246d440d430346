import json

import pytest

from bot.cli.exits import Fault
from bot.cli.issues_file import read_issues_file

ISSUE = {"number": 17, "title": "Flaky: Café menu lists today’s dishes", "state": "open"}
TEXT = json.dumps([ISSUE], ensure_ascii=False, indent=2)


@pytest.fixture
def read(tmp_path):
    def run(content):
        (path := tmp_path / "issues.json").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_issues_file(path)

    return run


@pytest.mark.parametrize(
    "content",
    [
        *(TEXT.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        TEXT.replace("\n", "\r\n"),
        f"[]\n{TEXT}[]",
        f"[{TEXT}]",
        json.dumps(ISSUE),
        json.dumps([ISSUE | {"number": "17", "state": "OPEN", "body": None, "labels": None, "comments": 4}]),
        json.dumps([ISSUE, {"number": 18, "title": "Fix flaky test_a", "pull_request": {"url": ""}}]),
    ],
)
def test_the_file_as_people_save_it(read, content):
    (clean,) = read(TEXT)
    assert clean.profile.keys
    assert read(content) == [clean]


@pytest.mark.parametrize(
    ("fields", "seconds"),
    [
        ({"closedAt": "1970-01-02T00:00:00Z"}, 86400),
        ({"closed_at": "1970-01-02T00:00:00Z"}, 86400),
        ({"closedAt": ""}, 0),
    ],
)
def test_the_closing_time_is_read_where_it_is_given(read, fields, seconds):
    (issue,) = read(json.dumps([ISSUE | {"state": "closed"} | fields]))
    assert issue.state_since == seconds


def test_comments_by_strangers_and_bots_count_for_less(read):
    error = {"body": "```\nKeyError: 'a'\n```"}
    comments = [
        error | {"authorAssociation": "NONE"},
        error | {"user": {"login": "ci[bot]"}},
        error | {"author": "ann"},
    ]
    (issue,) = read(json.dumps([ISSUE | {"comments": comments}]))
    assert [quoted.author for quoted in issue.profile.errors] == ["ann"]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "is empty"),
        ("17\tOPEN\tFlaky test", "not valid JSON at line 1.*gh issue list"),
        ('[{"title": "x"}]', "missing required field `number`"),
        ('[{"number": 1, "title": "x", "labels": "a, b"}]', r"\$\.labels"),
        ('[{"number": 1, "title": "x", "state": "done"}]', "must be open or closed"),
        ('[\n{"number": 1', "not valid JSON at line 2"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=range(7),
)
def test_a_mistake_is_named(read, content, complaint):
    with pytest.raises(Fault, match=complaint):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(Fault, match=r"Cannot open the issues file .*gone\.json"):
        read_issues_file(tmp_path / "gone.json")
