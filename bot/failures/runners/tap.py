"""The Test Anything Protocol: node:test, tape, node-tap, bats, Perl, Node.js's `tools/test.py` and TAP reporters.

A `not ok` can be a test, one assertion of a test, or a group whose members failed. Only the test is reported.
"""

import re
from collections.abc import Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

from bot.failures.drafts import DraftFailure
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.runner import WATCHED, Groups, Runner, on
from bot.failures.runners.blocks import FAR, exact_pattern, first_match, gist, indented
from bot.failures.runners.javascript import CANCELLED, SCRIPT, node_command, node_title, stack_file
from bot.failures.runners.node_core import TEST_FILE, output_error, source_file

_RESULT = regex(r"(?:not )?ok (?P<number>\d+)\b")
_EXCUSED = regex(r"(?i)(?<!\\)# ?(?:todo|skip)")
# What varies around a title: a browser, pg_regress's `+` for a parallel test, and a duration in any spelling.
_DECORATION = regex(
    r"^[A-Z]\w+ [\d.]+ - (?:\[\d+ ms\] - )?|^ *+[+-] | # (?:time=|timeout after |in ).*"
    r"|(?: in |(?<! )  ++)\d+(?:\.\d+)? ?m?s(?:ec)?$| [(\[]\d+(?:\.\d+)? ?m?s(?:ec)?[)\]]$"
)
_HEADING = regex(r"# (?P<title>.+)")
_SUBTEST = regex(r"# Subtest: ")
_COMMENT = regex(r"#(?! Subtest: | tests \d)")
_LOCATION = regex(r"\(?in test file |\(from |Failed test|at ")
_BATS_FILE = regex(r"#.*in test file (?P<file>\S+), line")


class _Member(NamedTuple):
    """A failure that may turn out to be in a group."""

    indent: int
    test: str
    is_assertion: bool


class Tap(Runner):
    name = "tap"

    def __init__(self) -> None:
        super().__init__()
        self._planned: str | None = None
        self._announced = False
        self._members: list[_Member] = []

    def identify(self, test: str) -> tuple[str, str]:
        return re.split(" [>›] ", test)[-1], test

    def command(self, draft: DraftFailure) -> Sequence[str]:
        if draft.target == "node-core":
            return ["tools/test.py", draft.test]
        if draft.target == "node:test":
            return node_command(draft)
        if draft.file and draft.file.endswith(".bats"):
            return ["bats", "--filter", exact_pattern(draft.test), draft.file]
        return ["node", draft.file] if draft.file and draft.target == "script" else []

    @on(r"TAP version \d+$", hint="TAP version")
    def header(self, line: Line, match: Groups) -> None:
        if not line.indent:
            self.begin()
            self._announced = True

    @on(r"1\.\.(?P<count>\d+)(?: #.*)?$", hint=r"1\.\.\d")
    def plan(self, line: Line, match: Groups) -> None:
        """Begin or end a run at its plan, `1..N`, which stands before the first result or after the last."""
        if line.indent:
            return
        following = first_match(_RESULT, line.after(1))
        if match["count"] == "0" or (not following and first_match(_RESULT, line.before())):
            self._end_run()
            return
        if not self._announced:
            self.begin()
        self._announced, self._planned = False, match["count"]
        self.watch(f"ok {self._planned}")

    @on(r"# (?:\d+ of \d+ tests failed|fail +\d+$|Looks like you failed)", hint=["ailed", "# fail "])
    def count(self, line: Line, match: Groups) -> None:
        if self.drafts:
            self.account_for_line()

    @on(r"Bail out!", hint="Bail out!")
    def bail_out(self, line: Line, match: Groups) -> None:
        self.failed_outside_tests()

    # not ok 2 takes 10% off in 4ms
    @on(r"not ok(?: (?P<number>\d+)\b| (?=- )|$)(?: ?-(?= |$))? ?(?P<title>.*)", hint="not ok")
    def failure(self, line: Line, match: Groups) -> None:
        details = _details(line)
        self.quote([] if details and _COMMENT.match(details[0].bare) else details)  # `prove` reads the comments.
        if not _EXCUSED.search(match["title"]):
            self._read(line, _DECORATION.sub("", match["title"]).replace("\\#", "#").strip(), details)
        self._count(line, match["number"])

    @on(r"ok (?P<number>\d+)\b", hint=WATCHED)
    def last_planned(self, line: Line, match: Groups) -> None:
        self._count(line, match["number"])

    def _count(self, line: Line, number: str | None) -> None:
        if number and number == self._planned and not line.indent:
            self._end_run()

    def _end_run(self) -> None:
        self.summarize()
        self._planned, self._announced, self._members = None, False, []

    def _read(self, line: Line, title: str, details: list[Line]) -> None:
        fields = _fields(details)
        members = [member for member in self._members if member.indent > line.indent]
        del self._members[len(self._members) - len(members) :]
        if members and not TEST_FILE.match(title):
            self._enclose(line, title, members, _error(title, fields, details))
        elif TEST_FILE.match(title) or {"severity", "duration_ms"} <= fields.keys():
            self._read_file(line, title, fields, details)
        elif title and not {"message", "data"} <= fields.keys():  # Linters give a result for each file.
            self._read_leaf(line, title, fields, details)
        else:
            self.failed_outside_tests()

    def _read_file(self, line: Line, test: str, fields: dict[str, list[str]], details: list[Line]) -> None:
        output = fields.get("stack") or [below.bare.lstrip("# ") for below in details if below.bare.startswith("#")]
        error, severity = output_error(output), gist(fields.get("severity", ()))
        if "exitcode" in fields and (severity == "crashed" or not error):
            error = f"{severity} with exit code {gist(fields['exitcode'])}\n{error}"
        draft = self.fail(line, test, error=error, excerpt=[line, *details], file=source_file(test, output))
        draft.name, draft.target = test.rpartition("/")[2], "node-core"
        if severity == "crashed":
            self.cut_short()

    def _read_leaf(self, line: Line, title: str, fields: dict[str, list[str]], details: list[Line]) -> None:
        test, timed = node_title(title), "duration_ms" in fields
        if "operator" in fields and not timed and (heading := first_match(_HEADING, line.before(FAR))):
            test = heading["title"]  # tape names a test in a comment, and gives a result for each assertion.
        bats = first_match(_BATS_FILE, details)
        file = bats["file"] if bats else stack_file(details)
        draft = self.fail(line, test, error=_error(title, fields, details), excerpt=[line, *details], file=file)
        draft.target = "node:test" if "failureType" in fields else "script" if "at" in fields else None
        if SCRIPT.match(title):
            self.cut_short()
        if line.indent and test in self.drafts:
            is_subtest = timed or "# time=" in line.bare
            self._members.append(_Member(line.indent, test, is_assertion=not is_subtest))

    def _enclose(self, line: Line, title: str, members: list[_Member], error: str) -> None:
        """Record a failed group. Its tests get its title before theirs, and its bare assertions become the group."""
        for test, is_assertion in dict.fromkeys((member.test, member.is_assertion) for member in members):
            if (draft := self.drafts.get(test)) and CANCELLED in draft.error:
                draft.error = error or draft.error
            fuller = title if is_assertion else test if SCRIPT.match(title) else f"{title} > {test}"
            self.rename(test, fuller)
            if line.indent:
                self._members.append(_Member(line.indent, fuller, is_assertion=False))


def _details(line: Line) -> list[Line]:
    """The YAML block, the indented text or the comments that follow a result."""
    block = list(takewhile(lambda below: not _SUBTEST.match(below.bare), indented(line, FAR)))
    if not any(below.bare for below in block):
        comments = dropwhile(lambda below: not below.bare, line.after())
        return list(takewhile(lambda below: _COMMENT.match(below.bare), comments))
    ends = (index for index, below in enumerate(block) if below.bare == "..." and below.indent == block[0].indent)
    if block[0].bare == "---":
        return block[: next(ends, len(block)) + 1]
    return list(takewhile(lambda below: not _RESULT.match(below.bare), block))


def _fields(details: Sequence[Line]) -> dict[str, list[str]]:
    """The lines of each top-level value. Producers write YAML too loosely for a real parser."""
    fields: dict[str, list[str]] = {}
    value: list[str] = []
    for line in details[1:] if details and details[0].bare == "---" else ():
        key, colon, rest = line.bare.partition(":")
        if colon and line.indent == details[1].indent:
            value = fields[key] = [] if rest.strip()[:1] in ("", "|", ">") else [rest.strip().strip("'\"")]
        elif line.bare != "...":
            value.append(line.bare)
    return fields


def _error(title: str, fields: dict[str, list[str]], details: Sequence[Line]) -> str:
    if not fields:
        texts = (line.bare.lstrip("# ") for line in details)
        return gist(text for text in texts if not _LOCATION.match(text))
    if message := gist(fields.get("error") or fields.get("message") or ()):
        return ": ".join([*fields.get("name", ())[:1], message])
    return gist([title, *(f"{key}: {fields[key][0]}" for key in ("expected", "actual") if fields.get(key))])
