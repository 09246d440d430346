"""The base class of runners, and the decorator that wakes them. `bot.failures.runners` explains how to write one."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any, ClassVar, NamedTuple

from bot.failures.drafts import MAX_FAILURES, DraftFailure, holds_secret, locate
from bot.failures.lazy_regex import regex
from bot.failures.lines import Line, Tags
from bot.failures.listing import Listing
from bot.failures.model import Failure
from bot.failures.outside_errors import MAX_ERRORS, OutsideError
from bot.failures.paths import Folders
from bot.failures.roster import Result, RosterDraft
from bot.failures.scopes import file_scope
from bot.failures.selection import Selection

WATCHED = "<watched>"
"""As a hint: the lines that hold a text which the runner has passed to `Runner.watch`."""
LINE_END = r"[ \t]*[\r\n\x1b]"
"""The pattern that ends a hint which must end with its line."""

_MAX_SPANS = 50_000

Groups = re.Match[str]
Handler = Callable[[Any, Line, Groups], bool | None]
"""A rule's method. It returns False to say that the line is of no interest, whatever stands around it."""


class LineRule:
    def __init__(self, source: str, hints: tuple[str, ...], handler: Handler, *, reads_passes: bool = False) -> None:
        self.pattern, self.hints, self.handler, self.reads_passes = regex(source), hints, handler, reads_passes


class Span(NamedTuple):
    """Lines that a runner accounts for: a run up to its summary, or a failure with its message."""

    first: int
    last: int
    tags: Tags


def on(pattern: str, *, hint: str | Sequence[str]) -> Callable[[Handler], LineRule]:
    """Call this method for each line whose raw bytes hold a hint and whose `bare` text starts with `pattern`."""
    return lambda handler: LineRule(pattern, (hint,) if isinstance(hint, str) else tuple(hint), handler)


def on_pass(pattern: str, *, hint: Sequence[str]) -> Callable[[Handler], LineRule]:
    """Like `on`, for the line of a test that passed or was skipped. Such lines are many, so they are not numbered."""
    return lambda handler: LineRule(pattern, tuple(hint), handler, reads_passes=True)


def prefer_untagged(line: Line, match: Groups) -> tuple[Line, Groups]:
    """For a pattern so open at its start that it takes in a tool's tag: the line and the match without tags."""
    for form in list(line.forms())[1:]:
        if inner := match.re.match(form.bare):
            line, match = form, inner
    return line, match


class Runner:
    """Reads one test runner's output. A log gets a fresh instance when one of its rules first matches."""

    name: ClassVar[str] = ""
    in_pastes: ClassVar[bytes] = b""
    """If the log's end holds this text, `ended` is called although no rule has matched."""
    takes_any_count: ClassVar[bool] = False
    """Whether the runner has no summary of its own, so that any count that its failures account for stands for one."""

    line: Line
    """The current line: the last that a rule of this runner was given."""

    def __init__(self) -> None:
        self.drafts: dict[str, DraftFailure] = {}
        """The failures, by id. Of two tests with one id, the earlier is set aside under another key."""
        self.listing = Listing()
        self.folders = Folders()
        self.folder = ""
        """Where the current run takes place, from the repository's root."""
        self.seed: str | None = None
        """The seed of the current run, which failures take when they are recorded."""
        self.watched: list[str] = []
        self.summaries = 0
        self.overflowed = False
        self.doubt: str | None = None
        """Why tests or commands may have been left out without a word, and what would show that none were."""
        self.building = False
        """Whether a build tool is under way, which may start more runs."""
        self.spans: list[Span] = []
        self.unnamed: list[Line] = []
        """The lines that show that a test failed which it could not name."""
        self.errors: list[OutsideError] = []
        self.open_runs: list[Line] = []
        """The header of each run that has reached neither its summary nor a crash in a named test."""
        self.blamed = False
        """Whether a test was blamed for a crash, and no header or summary has followed."""
        self._crashed_runs = 0
        self._awaits_summary = False
        self._cut_short = False
        self._has_other_failure = False
        self._run_start: int | None = None
        self._error_in_run = False
        self._seen_in_run: set[DraftFailure] = set()
        self._suspects: set[str] = set()

    @classmethod
    def rules(cls) -> list[LineRule]:
        return [rule for owner in cls.__mro__ for rule in vars(owner).values() if isinstance(rule, LineRule)]

    @classmethod
    def notices_deaths(cls) -> bool:
        return cls.died is not Runner.died

    @property
    def running(self) -> bool:
        """Whether a run has begun, or a test has failed, and no summary has followed."""
        return bool(self.open_runs or self._crashed_runs or self._awaits_summary)

    @property
    def complete(self) -> bool:
        """Whether all tests ran and all failures are in `drafts`, as far as the log shows."""
        return not (self.left_out_tests or self.building or self._has_other_failure or self.overflowed)

    @property
    def left_out_tests(self) -> bool:
        return self.running or self._cut_short

    # What a runner may override.

    def identify(self, test: str) -> tuple[str, str]:
        """The name and the family of the test with this id."""
        return test, test

    def command(self, draft: DraftFailure) -> Sequence[str]:
        """The words of a command that runs this test again, unquoted. Empty if there is none."""
        return ()

    def environment(self, draft: DraftFailure) -> Mapping[str, str]:
        """The variables that `command` needs."""
        return {}

    def place(self, line: Line) -> tuple[str, str]:
        """The scope and the folder of a test that fails on this line."""
        return "", self.folder

    def to_failure(self, draft: DraftFailure) -> Failure:
        name, family = self.identify(draft.test)
        # A parameter that is redacted, or that CI has masked, selects nothing, so the command runs all parameters.
        is_hidden = family != draft.test and ("***" in draft.test or holds_secret(draft.test))
        selected = replace(draft, test=family) if is_hidden else draft
        arguments = tuple(self.command(selected))
        selection = Selection(arguments, tuple(self.environment(selected).items())) if arguments else None
        return draft.to_failure(self.name, name, family, selection)

    def passes(self) -> Iterator[DraftFailure]:
        """Each test that was listed as passed, as a failure of it would be recorded."""
        for (test, file, scope, folder), result in self.listing.tests.items():
            if result == "passed":
                yield DraftFailure(test, file=file, scope=scope, folder=folder)

    def add_to(self, roster: RosterDraft) -> None:
        """Put what this runner listed into the roster, under the ids that its failures would have."""
        self.listing.add_to(roster, self.name, self.identify)
        if self.listing.is_complete and not (self.running or self.building):
            roster.listed_in_full.add(self.name)

    def died(self, line: Line) -> None:
        """Called for a line that tells of a crash, a kill or the job's time limit, to `suspect` the running test."""

    def ended(self, last: Line) -> None:
        """Called at the end of the log, with its last line."""

    def reconcile(self, runners: Mapping[str, "Runner"]) -> None:
        """Called once all runners have ended, to `forget` what another runner, found here by its name, tells better."""

    # What a runner says of a run.

    def begin(self) -> None:
        """Record the start of a run. Unless the run reaches `summarize`, the reading is not finished."""
        self.open_runs = [*self.open_runs[-MAX_FAILURES:], self.line]
        self._run_start, self.blamed = self.line.number, False
        self._suspects.clear()

    def summarize(self, failed: int = 0, *, more_lines: int = 0) -> None:
        """Record the end of a run that counts this many failed tests.

        `fail` should have seen them since the last summary.
        """
        for test in self._suspects:
            self.forget(test)
        # Where parallel tasks tag their lines, the failures of the others are not this run's.
        tags = self.line.tags
        own = {draft for draft in self._seen_in_run if draft.tags[: len(tags)] in ((), tags)}
        if failed > len(own) and not self._error_in_run:
            self.failed_unnamed()
        self._seen_in_run -= own
        if self._crashed_runs and (self.blamed or not self.open_runs):
            self._crashed_runs -= 1
        elif self.open_runs:
            self.open_runs.pop()
        self.account_for(self._run_start or self.line.number, self.line.number + more_lines)
        self._run_start = None
        self._awaits_summary = self._error_in_run = self.blamed = False
        self._suspects.clear()
        self.summaries += 1

    def cut_short(self) -> None:
        """Record that some tests did not run, as after a crash in a named test or a stop at the first failure."""
        self._cut_short = True

    def failed_unnamed(self) -> None:
        """Record that the current line shows a failed test, but not which."""
        self._has_other_failure = True
        self.listing.leave_gap()
        self.unnamed = [*self.unnamed[:20], self.line]
        self.account_for_line()

    def failed_outside_tests(
        self, error: str = "", *, scope: str = "", line: Line | None = None, excerpt: Sequence[Line] = ()
    ) -> None:
        """Record that the current line shows a failure outside any test, such as a file that did not load or compile.

        With an `error` the failure gets a history of its own, so give only words that another error would not have.
        """
        self._has_other_failure = self._error_in_run = True
        found = OutsideError(line or self.line, error, scope, [shown.text for shown in excerpt[:100]])
        is_new = not error or all((known.error, known.scope) != (error, scope) for known in self.errors)
        if is_new and len(self.errors) <= 2 * MAX_ERRORS:
            self.errors.append(found)
        self.account_for_line()
        if error and excerpt:
            self.account_for(excerpt[0].number, excerpt[-1].number)

    def failures_follow(self) -> None:
        """Start the run at the current line, for a runner that has no header and names its failures further on."""
        self._run_start = self._run_start or self.line.number

    def account_for_line(self) -> None:
        """Mark the current line as explained: it only repeats a failure or a count."""
        self.account_for(self.line.number, self.line.number)

    def account_for(self, first: int, last: int) -> None:
        """Mark these lines as explained, so that nothing on them counts as another failure."""
        if len(self.spans) < _MAX_SPANS:
            self.spans.append(Span(first, last, self.line.tags))

    def quote(self, lines: Sequence[Line]) -> None:
        """Mark these next lines as a test's own output, so that no rule takes them for this log's results."""
        if lines and len(quoted := lines[0].window.quoted_to) < MAX_FAILURES:
            quoted[self.line.tags] = lines[-1].end
            self.account_for(lines[0].number, lines[-1].number)

    def watch(self, text: str) -> None:
        """From the next line on, try the rules whose hint is `WATCHED` on lines that hold this text."""
        if text and text[:100] not in self.watched and len(self.watched) < MAX_FAILURES:
            self.watched.append(text[:100])

    # What a runner says of a test.

    def fail(
        self, line: Line, test: str, *, error: str = "", excerpt: Iterable[Line | str] = (), file: str | None = None
    ) -> DraftFailure:
        """Record a failure, or fill the gaps in an earlier record of this test. The result may be changed."""
        scope, folder = self.place(line)
        draft = self.find(test, file, scope, folder)
        if draft is None:
            draft = DraftFailure(test, line=line.number, seed=self.seed, scope=scope, folder=folder)
            self._awaits_summary = True
            if len(self.drafts) >= MAX_FAILURES:
                self.overflowed = True
                return draft
            self.drafts[test] = draft
        parts = list(excerpt)
        self._account_for_failure(line, [part for part in parts if isinstance(part, Line)])
        draft.outcome, draft.last_line, draft.tags = "failed", line.number, self.line.tags
        draft.file = draft.file or file
        draft.describe(error, (part if isinstance(part, str) else part.text for part in parts), line.number)
        self._seen_in_run.add(draft)
        self._suspects.discard(test)
        return draft

    def _account_for_failure(self, line: Line, excerpt: Sequence[Line]) -> None:
        """Mark the run so far, and the message under this line, as explained.

        The rest of the excerpt is not marked, since it may go on into another program's output.
        """
        below = (excerpt_line for excerpt_line in excerpt if excerpt_line.number > line.number)
        message = takewhile(lambda message_line: message_line.indent > line.indent or not message_line.bare, below)
        first = min(self._run_start or line.number, line.number, *(excerpt_line.number for excerpt_line in excerpt[:1]))
        self.account_for(first, max([line.number, *(message_line.number for message_line in message)]))
        self.account_for_line()
        # A list of failures may follow the summary, and does not start another run.
        self._run_start = first if (self._awaits_summary or self.open_runs) and not self.takes_any_count else None

    def suspect(self, line: Line, test: str, *, error: str, excerpt: Iterable[Line | str] = ()) -> DraftFailure:
        """Record a failure that is withdrawn if this run reaches its summary, as when only a child process died."""
        doubtful = test not in self.drafts or test in self._suspects
        draft = self.fail(line, test, error=error, excerpt=excerpt)
        if doubtful and not self.overflowed:
            self._suspects.add(test)
        return draft

    def blame(self, line: Line, test: str, *, error: str, excerpt: Iterable[Line | str] = ()) -> DraftFailure:
        """`suspect` the test that was running when its process died, which explains why the run has no summary."""
        draft = self.suspect(line, test, error=error, excerpt=excerpt)
        if self.open_runs and not self.blamed:
            self.open_runs.pop()
            self._crashed_runs += 1
        self.blamed = True
        return draft

    def saw(self, line: Line, test: str, result: Result, file: str | None = None) -> None:
        """Record that a test passed or was skipped. Give its id and its file as `fail` would get them."""
        self.listing.add_test(test, result, file, *self.place(line))

    def saw_file(self, line: Line, file: str, result: Result, *, is_in_ids: bool) -> None:
        """Record that a file ran to its end, with a result that holds for all of its tests."""
        scope = locate(self.name, file if is_in_ids else "", file, *self.place(line))[2]
        if is_in_ids or file.rpartition("/")[2] in scope:
            self.listing.add_group(file if is_in_ids else "", result, scope)
        self.listing.ended_scopes.add(file)

    def passed(self, test: str) -> None:
        """Record that a test passed on a retry. If it had failed, it is flaky."""
        if draft := self.drafts.get(test):
            draft.outcome = "flaky"

    def seed_drafts(self, seed: str) -> None:
        """Give this seed to the failures without one, for a runner that prints its seed after its failures."""
        for draft in self.drafts.values():
            draft.seed = draft.seed or seed

    def rename(self, test: str, fuller: str) -> None:
        """Move a failure that was recorded under a short id to the test's fuller id."""
        if test != fuller and (draft := self.drafts.pop(test, None)):
            draft.test = fuller
            kept = self.find(fuller, draft.file, draft.scope, draft.folder) or self.drafts.setdefault(fuller, draft)
            if draft in self._seen_in_run:
                self._seen_in_run.remove(draft)
                self._seen_in_run.add(kept)

    def forget(self, key: str) -> None:
        if draft := self.drafts.pop(key, None):
            self._seen_in_run.discard(draft)

    def find(self, test: str, file: str | None, scope: str = "", folder: str = "") -> DraftFailure | None:
        """The record of the test with this id in this place. A namesake from another place is set aside."""
        if known := self.drafts.get(test):
            files = {file_scope(self.name, test, path) for path in (file, known.file)} - {""}
            if len(files) < 2 and (known.scope, known.folder) == (scope, folder):
                return known
            self.drafts[self._key_aside(test, known.file, known.scope, known.folder)] = self.drafts.pop(test)
        if aside := self.drafts.pop(self._key_aside(test, file, scope, folder), None):
            self.drafts[test] = aside
        return aside

    def _key_aside(self, test: str, file: str | None, scope: str, folder: str) -> str:
        return "\0".join((test, file_scope(self.name, test, file), scope, folder))

    def set_aside(self, tests: Iterable[str]) -> None:
        """Keep these failures, but free their ids for the tests of another program that starts here."""
        for test in [test for test in tests if "\0" not in test]:
            self.drafts[f"{test}\0{self.line.start}"] = self.drafts.pop(test)
