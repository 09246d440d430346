"""Reads the runners in `table`, each by its rows."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import takewhile
from typing import ClassVar, NamedTuple

from bot.failures.drafts import DraftFailure
from bot.failures.excerpts import MAX_ERROR
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line
from bot.failures.paths import repository_path
from bot.failures.runner import WATCHED, Groups, LineRule, Runner, prefer_untagged
from bot.failures.runners.blocks import UNFINISHED, exact_pattern, gist, until
from bot.failures.scopes import file_scope
from bot.failures.tracebacks import raised

_ABOVE, _BELOW, _NEAR, _QUOTED = 500, 60, 40, 2000
# A rule, or the next test's verdict: ---------      PASS: cart.sh      [ok]: adds up
_END_OF_MESSAGE = regex(r"[-=*―─]{20}|(?:PASS|SKIP|XFAIL):? |\[ok\]|\[\+\] |.*(?:\[ OK \]|: +OK\b)|\d+/\d+ ")
_PROGRESS_HINTS = ("FAIL", "ailed", "✖", "TIMEOUT", "run test")

Fields = dict[str, str]


class Row(NamedTuple):
    """One way in which a runner prints a failure. The groups of `failed`, `listed`, `above` and `below` are pooled:

    - `test` is the test's title, `suite` what stands before it in its id, and `parameters` what follows.
    - `file` is the test's own file, which tells it from namesakes. `source` is where it failed. `line` is in either.
    - `error` is its message. Without one, that is taken from the lines below, or else it is `reason`.
    - `flaky` matches if the line says that a retry passed.
    """

    failed: str
    hint: str | tuple[str, ...] = "FAIL"
    listed: str = ""
    """`failed` is only a heading, and each following line that matches this is a failure."""
    above: str = ""
    """Searched in the lines above, without their indentation. The nearest match counts. `{test}` is that group."""
    indented: bool = False
    """Whether `above` is searched in lines that keep their indentation."""
    below: str = ""
    """A pattern that the lines below must start with."""
    near: str = ""
    """A pattern that a line nearby must start with, where `failed` alone could be any tool's."""
    message: str | None = ""
    """What stands between the line and its message. None if no message follows."""
    ends: str = ""
    """The last line of the test's own output, in which other runners' failures are not this log's."""


class Format:
    """A runner's rows, and what holds for all of them."""

    def __init__(
        self,
        name: str,
        *rows: Row,
        summary: str,
        summary_hints: tuple[str, ...],
        summary_before: str = "",
        progress: str = "",
        headings: str = "",
        running: str = "",
        seed: str = "",
        joiner: str = " ",
        name_after: str | None = None,
        rerun: str = "",
    ) -> None:
        self.name, self.rows = name, rows
        self.summary, self.summary_hints = summary, summary_hints
        """Each line of its summary, with the group `count` if that is of tests. Each holds one of these texts."""
        self.summary_before = summary_before
        """A hint for the summary, if that comes before the failures."""
        self.progress = progress
        """A line that marks a failure which a later line names."""
        self.headings = headings
        """The lines above that start left of a test's title, and whose one group is part of its id."""
        self.running = running
        """Like a row's `above`: the test that has started and not ended, to blame for a crash or a time limit."""
        self.seed = seed
        self.joiner, self.name_after = joiner, name_after
        """What joins the parts of an id, and what stands before the test's name within `test`."""
        self.rerun = rerun
        """Words with groups in braces. `{name}` is the name, and `{pattern}` a regular expression for the title."""


class TableRunner(Runner):
    format: ClassVar[Format]

    def __init__(self) -> None:
        super().__init__()
        self._fields: dict[DraftFailure, Fields] = {}
        self._last_above: dict[Row, tuple[int, Fields]] = {}
        self._scope = ""
        self._most_counted: tuple[int, Line] | None = None

    @classmethod
    def rules(cls) -> list[LineRule]:
        own = cls.format
        rules = [
            LineRule(row.failed, (row.hint,) if isinstance(row.hint, str) else row.hint, partial(cls._read, row=row))
            for row in own.rows
        ]
        rules.append(LineRule(own.summary, (WATCHED, *filter(None, [own.summary_before])), cls._summary))
        if own.progress:
            rules.append(LineRule(own.progress, _PROGRESS_HINTS, lambda runner, *_: runner.failures_follow()))
        if own.seed:
            rules.append(LineRule(own.seed, ("with seed",), cls._seed))
        return rules

    @classmethod
    def notices_deaths(cls) -> bool:
        return bool(cls.format.running)

    def command(self, draft: DraftFailure) -> Sequence[str]:
        fields = {**self._fields[draft], "name": draft.name or "", "seed": draft.seed or ""}
        fields["pattern"] = exact_pattern(fields["test"])
        fields |= {key: repository_path(fields[key]) or "" for key in ("file", "source") if key in fields}
        words = [word for word in self.format.rerun.split() if draft.seed or "{seed}" not in word]
        is_known = all(fields.get(key) for key in re.findall(r"\{(\w+)\}", " ".join(words)))
        return [word.format_map(fields) for word in words] if is_known else ()

    def died(self, line: Line) -> None:
        if self.format.running and (fields := _nearest(self.format.running, line, 200)):
            self._record(line, fields, [line], has_died=True)

    def ended(self, last: Line) -> None:
        """Compare the highest count with the failures found, and end the run. Suites that nest repeat their counts."""
        if self._most_counted:
            count, self.line = self._most_counted
            if count > len(self.drafts):
                self.failed_unnamed()
            elif self.format.summary_before and self.running:
                self.summarize()

    def _summary(self, line: Line, match: Groups) -> None:
        self.summarize()
        count = int((match.groupdict().get("count") or "0")[:9])
        self._most_counted = max(self._most_counted or (0, line), (count, line), key=lambda placed_row: placed_row[0])

    def _seed(self, line: Line, match: Groups) -> None:
        self.seed = match["seed"]
        self.seed_drafts(match["seed"])

    def _read(self, line: Line, match: Groups, *, row: Row) -> None:
        self.line, match = prefer_untagged(line, match)
        line = self.line
        if not row.listed:
            self._read_failure(line, _fields(match), row)
            return
        for below in line.after(2000):
            if not (entry := re.match(row.listed, below.bare)):
                break
            self._read_failure(below, _fields(entry), row)
            self.account_for(line.number, below.number)

    def _read_failure(self, line: Line, fields: Fields, row: Row) -> None:
        fields = {**self._above(line, fields, row), **fields}
        if "test" not in fields and "?P<test>" not in row.below:
            return
        ends = row.ends or "|".join(_without_groups(other_row.failed) for other_row in self.format.rows)
        body = until(re.compile(ends), line.after(_QUOTED if row.ends else _BELOW))
        text = "".join(f"{below.bare[:MAX_ERROR]}\n" for below in body)
        if not (below := re.match(row.below, text)):
            if self.drafts:  # This line repeats the recorded failures, as a suite's verdict does.
                self.account_for_line()
            return
        if row.near and not _has(row.near, line):
            return
        fields = {**_fields(below), **fields}
        gap = None if row.message is None or row.listed else re.match(row.message, text)
        message = until(_END_OF_MESSAGE, body[gap[0].count("\n") :]) if gap else []
        message = until(re.compile(self.format.summary), message)
        if message and message[0].indent > line.indent:
            message = list(
                takewhile(lambda message_line: message_line.indent > line.indent or not message_line.bare, message)
            )
        if "error" not in fields:
            texts = [message_line.text for message_line in message]
            fields["error"] = raised(texts) or _first_paragraph(message) or fields.get("reason", "")
        self._record(line, fields, [line, *message] if message or "flaky" not in fields else [])
        if row.ends and len(body) < _QUOTED:
            self.quote(body)

    def _above(self, line: Line, fields: Fields, row: Row) -> Fields:
        if not row.above:
            return {}
        pattern = re.sub(r"\{(test|file|line)\}", lambda key: re.escape(fields[key[1]]), row.above)
        if row.above.endswith(r"\Z") or pattern != row.above:
            return _nearest(pattern, line, 2 if pattern == row.above else 200) or {}
        # A search for a heading goes back only to the last search, whose answer holds unless a nearer one is found.
        since, known = self._last_above.get(row, (0, {}))
        found = _nearest(pattern, line, min(_ABOVE, line.number - since + 2), indented=row.indented) or known
        self._last_above[row] = line.number, found
        return found

    def _record(self, line: Line, fields: Fields, excerpt: Sequence[Line], *, has_died: bool = False) -> None:
        own = self.format
        groups = [fields.get("suite"), *_headings(own.headings, line, line.text.find(fields["test"]))]
        family = own.joiner.join(filter(None, (*groups, fields["test"])))
        test, file = family + fields.get("parameters", ""), fields.get("file")
        has_failed = test in self.drafts and self.drafts[test].outcome == "failed"
        place = (repository_path(file) or file.replace("\\", "/").rpartition("/")[2]) if file else None
        self._scope = "" if file_scope(self.name, family, place) else place or ""
        if has_died:
            draft = self.blame(line, test, error=UNFINISHED, excerpt=excerpt)
        else:
            draft = self.fail(line, test, error=fields["error"], excerpt=excerpt, file=file or fields.get("source"))
        draft.family, draft.name = (
            family,
            re.split(own.name_after, fields["test"])[-1] if own.name_after else fields["test"],
        )
        self._fields[draft] = {**fields, **self._fields.get(draft, {})}
        if "flaky" in fields and not has_failed:
            self.passed(test)
        for text in own.summary_hints:
            self.watch(text)

    def place(self, line: Line) -> tuple[str, str]:
        return self._scope, ""


def _fields(match: Groups) -> Fields:
    return {name: value.strip("\n") for name, value in match.groupdict().items() if value}


def _nearest(pattern: str, line: Line, reach: int, *, indented: bool = False) -> Fields | None:
    texts = [above.text if indented else above.bare for above in line.before(reach)]
    text = "".join(f"{text[:MAX_ERROR]}\n" for text in texts[::-1])
    matches = list(re.finditer(pattern, text, re.MULTILINE))
    return _fields(matches[-1]) if matches else None


def _has(pattern: str, line: Line) -> bool:
    return any(re.match(pattern, nearby.bare) for lines in (line.after(_NEAR), line.before(_NEAR)) for nearby in lines)


def _without_groups(pattern: str) -> str:
    return f"(?:{re.sub(r'[(][?]P(?:<[a-z_]+>|=[a-z]+)', '(?:', pattern)})"


def _first_paragraph(lines: Sequence[Line]) -> str:
    texts = [line.bare for line in lines]
    return gist(takewhile(bool, texts[next((at for at, text in enumerate(texts) if text), 0) :]))


def _headings(pattern: str, line: Line, column: int) -> list[str]:
    headings: list[str] = []
    for above in line.before(_ABOVE if pattern and column > 0 else 0):
        if above.indent < column and above.level == line.level and (heading := re.match(pattern, above.bare)):
            headings[:0] = filter(None, heading.groups())
            if not (column := above.indent):
                break
    return headings
