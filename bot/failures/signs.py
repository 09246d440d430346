"""Account for the whole job: find the first sign of a failure that no runner's reader explains.

A sign is a mark or a count in any format, a runner's own word that it could not name everything, or an error after
the tests. It is explained if it lies within a run or a failure's message, names a known failure, or only passes one on.
"""

import math
import re
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from bot.failures.excerpts import MAX_ERROR, excerpt_of, one_line
from bot.failures.job_log import JobLog
from bot.failures.lines import Line, Tags
from bot.failures.marks import CANDIDATE, HINTS, OPENING_MARK, count_in, is_marked
from bot.failures.model import Cause, Failure, MarkedLine
from bot.failures.outside_errors import OutsideError
from bot.failures.runner import Groups, Runner, Span, on

MAX_MARKED = 50
_TOTAL_WITHIN = 2
_KEPT = 500
"""This many of a log's first marks are kept, and as many of its last."""

# Failed tests:      The following 2 tests failed:
_HEADING = (
    r"(?i)\W*(?:(?:the following )?(?:\d+ )?(?:tests?|cases?) failed|fail(?:ed|ing)(?: tests?| cases?)?|failures)"
)
_HEADING += r"(?: \(\d+\))?:$"
# These lines only say that a build or a command failed, or belong to a tool that retries. They name no test.
_PASSES_ON = (
    # FAILED      Result: FAIL      [E 150730 03:30:51] Tests failed
    r"(?i)(?:\[[^\]]* \d\d:\d\d[^\]]*\])?\W*+"
    r"(?:(?:tests?|suite|run|results?|status|job|step|overall|finished|done|some|there were)\W++)*+"
    r"fail(?:ed|ures?)?\W*(?:\(.*\)|in [\d.hms ]+)?$"
    r"|.*(?:\. FAILURE(?: \[.*\])?| FAILURE \[[\d:., ]+(?:s|min|h)\])$"  # Maven's reactor summary
    r"|(?:> Task )?:\S+ FAILED$|Gradle build "
    r"|.*\b(?:mark\w+ build as|changed build result) |POST BUILD "  # Jenkins
    r"|FAILED: (?:\[code=\d+\] )?\S*(?:CMakeFiles/|meson-|\.(?:o|obj|so|a)\b)"  # Ninja
    r"|\S+: FAIL code \d|.*: commands failed|go tool dist: "  # tox, Go's own build
    r"|.*\b(?:ELIFECYCLE|ERR_PNPM_\w+)\b|npm (?:ERR!|error) |Failed: +\S+#\S+$"  # npm, Turborepo
    # ✖ Build failed      FAILED to connect, retrying      but not: ✗ stops retrying after three attempts
    rf"|(?!{OPENING_MARK}(?! |to |(?:build|command) fail))"
    r".*\b(?:build fail(?:ed|ure)|command failed|retrying|trying again)\b"
    r"|✖ \d+ problems? \(0 errors"
    r'|\{"(?:Time|Action)":'  # `go test -json` gives each verdict as an event too.
    r"|\+|\$ |warning\b|\S+\.go:\d+: "  # an echoed command, a diff, a warning, a Go test's own log
)


class _Mark(NamedTuple):
    line: Line
    failed: int | None
    """How many failures the line counts. None if it marks one."""
    below: tuple[str, ...]


class Account(NamedTuple):
    """What a log shows besides its failed tests. The fields are those of `Reading`."""

    cause: Cause | None
    errors: tuple[Cause, ...]
    unexplained: str | None
    marked: tuple[MarkedLine, ...]


class Signs(Runner):
    """Reads marks and counts through the same rules as a runner, but records no tests."""

    name = "signs"

    def __init__(self, runners: Mapping[str, Runner], job: JobLog) -> None:
        super().__init__()
        self._runners, self._job = runners, job
        self._first: list[_Mark] = []
        self._last: deque[_Mark] = deque(maxlen=_KEPT)

    @on(CANDIDATE, hint=HINTS)
    def candidate(self, line: Line, match: Groups) -> bool:
        # What stands in brackets may be the test's name, unless its neighbours have the same.
        inner = line.untagged()
        if inner and not any(
            neighbour.text.lstrip().startswith(inner.tags[0][1]) for neighbour in (*line.before(1), *line.after(1))
        ):
            inner = None
        text = (inner or line).bare[:MAX_ERROR]
        if re.match(_HEADING, text):
            for below in (inner or line).after(9):
                if below.indent <= (inner or line).indent and not below.bare.startswith(("- ", "* ")):
                    break
                self._note(below, None)
        elif (count := count_in(text)) is not None:
            self._note(line, count)
        elif is_marked(text) and not re.match(_PASSES_ON, text):
            self._note(line, None)
        else:
            return False
        return True

    def _note(self, line: Line, count: int | None) -> None:
        if line.bare and (count != 0 or any(runner.takes_any_count for runner in self._runners.values())):
            has_room = len(self._first) < _KEPT
            is_wanted = has_room and not count and not any(runner.drafts for runner in self._runners.values())
            mark = _Mark(line, count, tuple(below.text for below in line.after(10 if is_wanted else 0)))
            (self._first if has_room else self._last).append(mark)

    def judge(self, failures: Sequence[Failure], cause: Cause | None) -> Account:
        """Sort all that failed besides these tests. `cause` is the most telling line of a job without one."""
        runners, job = list(self._runners.values()), self._job
        named = any(failure.outcome == "failed" for failure in failures)
        explains = _Explanation(failures, [span for runner in runners for span in runner.spans])
        marks = [mark for mark in self._open_marks(explains) if job.may_have_failed_at(mark.line, failures)]
        signs = [mark.line for mark in marks if named or not cause or not _belongs_to(cause, mark.line)]
        signs += [line for runner in runners for line in runner.unnamed if job.may_have_failed_at(line, failures)]
        errors = [error for runner in runners for error in runner.errors if error.error]
        if named or not (cause or errors):
            others = self._other_errors(explains, failures, errors)
            # With neither a failed test nor a cause, nothing says that the job failed at all.
            errors = [*errors, *(error if named else error._replace(error="") for error in others)]
        errors = [error for error in errors if job.may_have_failed_at(error.line, failures)]
        signs += [error.line for error in errors if not error.error]
        told = sorted((error for error in errors if error.error), key=lambda error: error.line.start)
        if cause and told and self._only_repeats(cause, told):
            cause = None
        # Reports may yet explain a log that names no test, so its sign is the one that they explain least easily.
        counts = {} if named else {mark.line.start: mark.failed or 0 for mark in marks}
        first = min(signs, key=lambda line: (-counts.get(line.start, math.inf), line.start), default=None)
        marked = [] if named else [self._as_marked(mark) for mark in marks[:MAX_MARKED] if mark.failed is None]
        unexplained = one_line(first.bare, MAX_ERROR) if first else None
        return Account(cause, tuple(error.to_cause(job.step_line) for error in told), unexplained, tuple(marked))

    def _only_repeats(self, cause: Cause, errors: Sequence[OutsideError]) -> bool:
        """Whether the job's most telling line is one of a runner's errors, or follows from them."""
        return (cause.line or 0) >= errors[0].line.number or any(cause.error in text for text in errors[0].excerpt)

    def _open_marks(self, explains: "_Explanation") -> Iterator[_Mark]:
        counting = [runner for runner in self._runners.values() if runner.takes_any_count]
        named, counts = sum(len(runner.drafts) for runner in counting), list[_Mark]()
        for mark in (*self._first, *self._last):
            if explains.covers(mark.line) or (mark.failed is None and explains.is_named_on(mark.line)):
                continue
            if mark.failed is not None:
                # Each suite counts its own failures, and together they may count as many as were named.
                are_all_named = _sum_of(counts) + mark.failed <= named
                if are_all_named:
                    counts.append(mark)
                if are_all_named or _is_total(mark, counts):
                    for runner in counting:
                        runner.summarize()
                    continue
            yield mark

    def _other_errors(
        self, explains: "_Explanation", failures: Sequence[Failure], told: Sequence[OutsideError]
    ) -> Iterator[OutsideError]:
        """What failed outside any test, besides the errors that runners have told."""
        for runner in self._runners.values():
            yield from (error for error in runner.errors if not error.error)
            others = [span for other in self._runners.values() if other is not runner for span in other.spans]
            if runner.open_runs:
                around = _Explanation((), others)
                yield from (OutsideError(header, "") for header in runner.open_runs if not around.covers(header))
        found = [
            error
            for error in self._job.errors
            if not (
                explains.covers(error.line) or explains.is_named_on(error.line) or explains.repeats_an_error(error.line)
            )
            and not any(known.error in error.line.bare for known in told)
        ]
        # What a build prints before its tests, as when it probes a compiler, need not have failed the job.
        tests_end = max((failure.line or 0 for failure in failures), default=0)
        for error in found:
            is_in_doubt = error.line.number <= tests_end and self._job.is_in_step_of(error.line, failures)
            yield error._replace(error="") if is_in_doubt else error
        lines = [error.line.number for error in (*told, *found)]
        for error in self._job.steps_without([*lines, *(failure.line or 0 for failure in failures)]):
            if not (explains.is_named_on(error.line) or explains.repeats_an_error(error.line)):
                yield error
        yield from (OutsideError(line, "") for line in self._job.commands_without(failures, lines))

    def _as_marked(self, mark: _Mark) -> MarkedLine:
        line = mark.line
        excerpt = excerpt_of([line.text, *mark.below])
        return MarkedLine(one_line(line.bare, MAX_ERROR), excerpt, line.number, self._job.step_line(line.number))


def _sum_of(counts: Sequence[_Mark]) -> int:
    return sum(count.failed or 0 for count in counts)


def _is_total(mark: _Mark, counts: Sequence[_Mark]) -> bool:
    """A total follows the counts of several suites, or stands right below the only one."""
    if not counts or mark.failed != _sum_of(counts):
        return False
    return len(counts) > 1 or mark.line.number - counts[-1].line.number <= _TOTAL_WITHIN


def _belongs_to(cause: Cause, line: Line) -> bool:
    """Whether the line is the job's own error, or a linter's, such as `✖ 3 problems`."""
    return line.number == cause.line or bool(re.match(r"✖ +\d+(?::\d| problem)", line.bare))


def _subtest_of(failure: Failure) -> str:
    return failure.test.partition("/")[2] if failure.runner == "go" else ""


def _means_this_test(text: str, name: str, failure: Failure) -> bool:
    """Whether the name in this text means this failure's test.

    A bare name under another folder, module or class, as in `e2e/test_total`, is a namesake.
    """
    places = f"{failure.test} {failure.file} {failure.scope}"
    found = re.finditer(rf"(?<!\w)(?:(\w++)(?:[/.#]|::))?{re.escape(name)}(?!\w)", text)
    return any(name in (failure.test, failure.file) or (name_match[1] or "") in places for name_match in found)


class _Explanation:
    """What the runners' failures and runs account for."""

    def __init__(self, failures: Sequence[Failure], spans: Sequence[Span]) -> None:
        self._failures = failures
        by_tags: dict[Tags, list[Span]] = defaultdict(list)
        for span in sorted(spans):
            by_tags[span.tags].append(span)
        self._reaches = {
            tags: ([span.first for span in own], list(accumulate((span.last for span in own), max)))
            for tags, own in by_tags.items()
        }

    def covers(self, line: Line) -> bool:
        for tags, (starts, ends) in self._reaches.items():
            index = bisect_right(starts, line.number)
            if (
                index
                and ends[index - 1] >= line.number
                and all(tag in line.text or (kind, tag) in line.tags for kind, tag in tags)
            ):
                return True
        return False

    def is_named_on(self, line: Line) -> bool:
        """Whether the line names a failed test.

        A short name such as `works` may be part of another title, and is ignored.
        """
        if re.fullmatch(r"[\w.$]{7,}", line.bare):  # sbt lists the classes whose tests failed.
            owner = line.bare.rpartition(".")[2]
            if any(re.search(rf"(?<!\w){re.escape(owner)}[ .]", failure.family) for failure in self._failures):
                return True
        return any(
            len(name) > 6 and name in line.bare and _means_this_test(line.bare, name, failure)
            for failure in self._failures
            for name in (failure.name, failure.test, failure.file or "", _subtest_of(failure))
        )

    def repeats_an_error(self, line: Line) -> bool:
        """Whether the line repeats a failure's message, as reporters do in an annotation."""
        return any(
            failure.error and (failure.error[:60] in line.bare or line.bare[:60] in failure.error)
            for failure in self._failures
        )
