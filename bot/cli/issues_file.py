"""Reads the file behind `--issues`: JSON as `gh issue list --json` or GitHub's REST API prints it."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import msgspec

from bot.cli.exits import Fault
from bot.messages.markers import as_own, marker_in
from bot.model.issues import Comment, Issue
from bot.policy.claims import INSIDERS, profile_of
from bot.runtime.text import decode

MAX_MEGABYTES = 500
# Offline, neither the App's name nor the repository's aliases are known.
HANDLES = ("bot", "samehere")

_FIELDS = "number,title,body,labels,state,closedAt,author,comments"
_HOW = f"Make one with: gh issue list --state all --limit 5000 --json {_FIELDS}"
_SPACE = re.compile(r"\s*")


class _Person(msgspec.Struct):
    login: str = ""


class _Label(msgspec.Struct):
    name: str


class _Post(msgspec.Struct, kw_only=True):
    body: str | None = None
    author: _Person | str | None = None
    user: _Person | None = None
    association: str | None = msgspec.field(default=None, name="authorAssociation")
    author_association: str | None = None

    @property
    def login(self) -> str:
        """The author's login as the REST API spells it. `gh` gives an App's as `app/NAME`."""
        author = self.author or self.user or ""
        return re.sub("^app/(.*)", r"\1[bot]", author if isinstance(author, str) else author.login)

    @property
    def is_by_app(self) -> bool:
        return self.login.endswith("[bot]")

    def as_comment(self, thread: int) -> Comment:
        trusted = (self.association or self.author_association) in (None, *INSIDERS)
        return Comment(id=0, thread=thread, author=self.login, body=self.body or "", trusted=trusted)


class _Issue(_Post, kw_only=True):
    number: int
    title: str
    state: str | None = None
    closed: object = msgspec.field(default=None, name="closedAt")
    closed_at: object = None
    labels: list[_Label | str] | None = None
    comments: list[_Post | str] | int | None = None
    """The comments, or only their count, which is what the REST API gives."""
    pull_request: object = None


def read_issues_file(path: Path, on_progress: Callable[[int, int], None] = lambda done, total: None) -> list[Issue]:
    issues, entries = [], list(_entries(path))
    for position, entry in enumerate(entries, start=1):
        on_progress(position, len(entries))
        try:
            issue = msgspec.convert(entry, _Issue, strict=False)
        except msgspec.ValidationError as error:
            raise Fault(f"{path}: entry {position} is not an issue: {error}. {_HOW}") from None
        state = (issue.state or "open").strip().lower()
        if issue.pull_request or state == "merged":
            continue
        if state not in ("open", "closed"):
            raise Fault(f"{path}: issue {issue.number} has the state {issue.state!r}; it must be open or closed.")
        issues.append(_profiled(issue, state == "open"))
    return issues


def _profiled(entry: _Issue, is_open: bool) -> Issue:
    labels = tuple(label if isinstance(label, str) else label.name for label in entry.labels or ())
    issue = Issue(
        number=entry.number,
        title=entry.title,
        body=entry.body or "",
        author=entry.login,
        labels=labels,
        is_open=is_open,
        state_since=0.0 if is_open else _closing_time(entry),
    )
    if entry.is_by_app and (marker := marker_in(issue.body)):
        issue = as_own(issue, marker)
    listed = entry.comments if isinstance(entry.comments, list) else []
    posts = [_Post(body=remark) if isinstance(remark, str) else remark for remark in listed]
    comments = [
        post.as_comment(issue.number) for post in posts if not post.is_by_app and not marker_in(post.body or "")
    ]
    return replace(issue, profile=profile_of(issue, comments, HANDLES))


def _closing_time(entry: _Issue) -> float:
    """When the issue was closed. Without a time in ISO 8601, that counts as long ago."""
    try:
        return datetime.fromisoformat(str(entry.closed or entry.closed_at)).timestamp()
    except ValueError:
        return 0.0


def _entries(path: Path) -> Iterator[object]:
    """The issues in a JSON file: one list, several in a row as `gh api --paginate` prints them, or one issue a line."""
    text, decoder = _text(path), json.JSONDecoder(strict=False)
    if not text.strip():
        raise Fault(f"{path} is empty. {_HOW}")
    position = 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        try:
            document, position = decoder.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise Fault(f"{path} is not valid JSON at {place}: {error.msg}. {_HOW}") from None
        except (RecursionError, ValueError):
            raise Fault(f"{path} holds JSON that is nested too deeply, or a number that is too long. {_HOW}") from None
        for entry in document if isinstance(document, list) else [document]:
            yield from entry if isinstance(entry, list) else [entry]


def _text(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_MEGABYTES * 10**6 + 1)
    except OSError as error:
        raise Fault(f"Cannot open the issues file {path}: {error.strerror or error}.") from None
    if len(data) > MAX_MEGABYTES * 10**6:
        raise Fault(f"{path} is larger than {MAX_MEGABYTES} MB. List fewer issues, or use --repo.")
    return decode(data)
