"""Read a console log of any size, as it streams in."""

from collections.abc import Sequence
from dataclasses import replace

from bot.failures.decoding import Transcoder
from bot.failures.line_router import LineRouter
from bot.failures.lines import LINE_HEAD, LINE_TAIL, REACH, Line, Window
from bot.failures.model import Failure, Reading
from bot.failures.patterns import Pattern
from bot.failures.readings import assemble, namesakes_in
from bot.failures.roster import RosterDraft
from bot.failures.steps import StepWithError
from bot.runtime.text import UTF_8_OR_MARKED

BLOCK = 512 * 1024
_END = 128 * 1024


class LogReader:
    """Reads a log that is fed in chunks of any size, which do not affect the result. Call `finish` once at the end.

    Raises `ValueError` for a pattern that `pattern_problem` would refuse.
    """

    def __init__(
        self, patterns: Sequence[Pattern] = (), encoding: str | None = None, *, reads_passes: bool = True
    ) -> None:
        self._transcoder = Transcoder(encoding, UTF_8_OR_MARKED)
        self._window = Window()
        self._router = LineRouter(self._window, patterns, reads_passes=reads_passes)
        self._position = 0

    def feed(self, chunk: bytes) -> None:
        for start in range(0, len(chunk), BLOCK):
            self._take(self._transcoder.convert(chunk[start : start + BLOCK]))

    def finish(self) -> Reading:
        failures, last = self._read_rest()
        roster = self._roster(failures)
        failures = [_without_false_pass(failure, roster) for failure in failures]
        runners, job = self._router.runners, self._router.runners.job
        if last:
            job.ended(last)
        account = runners.signs.judge(failures, job.cause())
        everyone = [*runners.values(), job]
        is_red = bool(account.cause or account.errors) or any(failure.outcome == "failed" for failure in failures)
        raw = Reading(
            tuple(failures),
            account.cause,
            finished=any(runner.summaries for runner in everyone) and all(runner.complete for runner in everyone),
            problem=self._router.problem,
            unexplained=account.unexplained,
            marked=account.marked,
            roster=roster.finish(failures, account.errors),
            passed_namesakes=namesakes_in(roster, failures),
            errors=account.errors,
            doubt=next(filter(None, (runner.doubt for runner in everyone)), None) if is_red else None,
            left_out_tests=is_red and any(runner.left_out_tests for runner in runners.values()),
        )
        return assemble(raw)

    def _roster(self, failures: Sequence[Failure]) -> RosterDraft:
        """Collect the runners' listed tests.

        A log that was read only in part shows no pass, since it may hide a failure.
        """
        roster = RosterDraft(failure.name for failure in failures)
        for runner in () if self._router.problem else self._router.runners.values():
            runner.add_to(roster)
        if not self._router.passes.has_read_all:
            roster.listed_in_full.clear()
        return roster

    def passed_tests(self) -> list[Failure]:
        """After `finish`: each test that the log names as passed, with the id that a failure of it would have."""
        return [runner.to_failure(draft) for runner in self._router.runners.in_order() for draft in runner.passes()]

    def steps_with_errors(self) -> Sequence[StepWithError]:
        """After `finish`: the steps of GitHub Actions that printed an error."""
        return self._router.runners.job.steps_with_errors()

    def _take(self, chunk: bytes) -> None:
        """Read each block that has its full reach behind it, and forget what is out of reach."""
        window = self._window
        window.data += chunk
        while len(window.data) - self._position >= BLOCK + REACH:
            start = self._position
            end = window.line_start(start + BLOCK, start)
            if end == start:
                del window.data[start + LINE_HEAD + 1 : start + BLOCK - LINE_TAIL]
                continue
            self._router.read_block(start, end)
            window.drop(max(0, end - REACH))
            self._position = min(end, REACH)

    def _read_rest(self) -> tuple[list[Failure], Line | None]:
        """The failures in the order of their lines, and the last line that is not blank."""
        self._take(self._transcoder.convert(b"", final=True))
        window, runners = self._window, self._router.runners
        window.data += b"\n"
        # However busy the log was, its summaries are at its end, which gets a budget of its own.
        end = window.line_start(max(self._position, len(window.data) - _END), self._position)
        self._router.read_block(self._position, end)
        window.effort = 0
        self._router.read_block(end, len(window.data))
        beyond = window.line(len(window.data), len(window.data), self._router.line_number)
        if last := next((line for line in beyond.before() if line.bare), None):
            self._router.end(last)
        failures = [
            replace(runner.to_failure(draft), step_line=runners.job.step_line(draft.line))
            for runner in runners.in_order()
            for draft in runner.drafts.values()
        ]
        return sorted(failures, key=lambda failure: failure.line or 0), last


def _without_false_pass(failure: Failure, roster: RosterDraft) -> Failure:
    """The failure, as `failed` rather than `flaky` if its retry only skipped the test, whatever its runner says."""
    return replace(failure, outcome="failed") if failure.outcome == "flaky" and roster.skips(failure) else failure


def read_text(text: str, patterns: Sequence[Pattern] = ()) -> Reading:
    """Read a log, or a piece of one, that is already in memory."""
    reader = LogReader(patterns, "utf-8")
    reader.feed(text.encode(errors="replace"))
    return reader.finish()


def failures_in(text: str) -> tuple[Failure, ...]:
    """The same as `read_text(text).failures`, without the time that the search for the job's own error takes."""
    reader = LogReader(encoding="utf-8", reads_passes=False)
    reader.feed(text.encode(errors="replace"))
    return assemble(Reading(tuple(reader._read_rest()[0]))).failures
