"""What a log says about the job as a whole: where its steps start, that a process died, that a command failed."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from bot.failures.causes import (
    COMPILER_ERROR,
    DEADLY_STATUS,
    DEATH,
    Clue,
    error_on,
    errors_above,
    find_clue,
    is_about_failed_tests,
)
from bot.failures.excerpts import one_line
from bot.failures.lines import Line
from bot.failures.model import Cause, Failure
from bot.failures.outside_errors import OutsideError
from bot.failures.runner import WATCHED, Groups, Runner, on
from bot.failures.scripts import ECHOED_CHAIN, command_after_tests, script_started_by
from bot.failures.steps import Steps, StepWithError

_MAX_SCRIPTS = 10_000
_MAX_SEARCHES = 20
_STATUS = rf"'?(?:{DEADLY_STATUS}|[1-9]\d*)\b"
_DEATH_HINTS = [
    *("Segmentation fault", "core dumped", "Fatal Python error", "Windows fatal exception", "Bus error"),
    *("Aborted", "Abort trap", "Killed", "Illegal instruction", "terminate called", "Sanitizer: "),
    *("heap out of memory", "A fatal error has been detected", "KeyboardInterrupt", "operation was canceled"),
    *("exceeded the maximum", "has timed out", "No output has been", "Timeout has been exceeded", "Build timed out"),
    *("due to timeout", "Too long with no output", "received a shutdown signal", "execution took longer"),
]
_STOP_FLAG = r"--bail|--fail-fast|--?failfast|--stop-on-(?:failure|error|defect)|--gtest_fail_fast"
_BREAKDOWN = (
    r"Traceback \(most recent call last\)|Node\.js v\d|Exception in thread \"main\"|ImportError while loading conftest"
    r"|error: could not compile|(?:PHP )?Fatal error: |(?:ERROR: )?[Uu]sage: |npm (?:ERR!|error) [Mm]issing script"
    r"|(?:=+ )?no tests ran in |(?:Error: )?No test(?:s| files) found|Exception during run: "
    r"|.*(?:: (?:command )?not found$|: No module named |\(LoadError\)$)"
)
_BREAKDOWN_HINTS = [
    *("most recent call last", r"Node\.js v", 'in thread "main', "loading conftest", "could not compile"),
    *("Fatal error: ", "Usage: ", "usage: ", "issing script", "not found", "No module named", "LoadError"),
    *("no tests ran", "No tests found", "No test files", "Exception during run"),
]


class JobLog(Runner):
    """Reads the CI service's own lines through the same rules as a runner, but records no tests."""

    name = "job"

    def __init__(self, runners: Mapping[str, Runner], notice_deaths: Sequence[str]) -> None:
        super().__init__()
        self._runners, self._notice_deaths = runners, notice_deaths
        self._steps = Steps()
        self._failed_commands: list[tuple[int, Line]] = []
        """Each line on which CI says that a command failed, and the line from which that command's output starts."""
        self._step_errors: dict[int, OutsideError] = {}
        """The first error that each step has marked, by the step's first line."""
        self._left_red_on: list[int] = []
        self._searched_to = 0
        self._clue: Clue | None = None
        self._searches = 0
        self._succeeded = False
        self._stops_at_failure = False
        self._awaited_commands: list[str] = []
        """The last command of each echoed chain that runs tests before it, until it is known to have started."""
        self._breakdown: tuple[Line, int] | None = None
        """The last line on which a command broke down, and the number of summaries before it."""

    def step_line(self, number: int | None) -> int | None:
        """A line's number within its GitHub Actions step."""
        return self._steps.step_line(number)

    def steps_with_errors(self) -> Sequence[StepWithError]:
        return self._steps.with_errors(draft for runner in self._runners.values() for draft in runner.drafts.values())

    def cause(self) -> Cause | None:
        if self._clue is None or self._succeeded:
            return None
        return Cause(self._clue.error, self._clue.excerpt, self._clue.line, self.step_line(self._clue.line))

    def may_have_failed_at(self, line: Line, failures: Sequence[Failure]) -> bool:
        """Whether the job may have failed at this line.

        False in an Actions step that passed while another one failed.
        """
        step = self._steps.step_of(line.number)
        if not self._steps.failed or step in self._steps.failed:
            return True
        return any(self._steps.step_of(failure.line) == step for failure in failures if failure.outcome == "failed")

    def steps_without(self, lines: Iterable[int]) -> list[OutsideError]:
        """The error of each step that failed, although it holds none of these lines and no retry of a failed test."""
        retried_on = (draft.last_line for runner in self._runners.values() for draft in runner.drafts.values())
        explained = {self._steps.step_of(number) for number in (*lines, *retried_on)}
        return [
            error for error in self._step_errors.values() if self._steps.step_of(error.line.number) not in explained
        ]

    def is_in_step_of(self, line: Line, failures: Iterable[Failure]) -> bool:
        step = self._steps.step_of(line.number)
        return any(self._steps.step_of(failure.line) == step for failure in failures)

    def commands_without(self, failures: Sequence[Failure], error_lines: Sequence[int]) -> Iterator[Line]:
        """The lines on which CI says that a command failed, although none of these tests and errors is in it."""
        drafts = [draft for runner in self._runners.values() for draft in runner.drafts.values()]
        failed_on = [failure.line or 0 for failure in failures if failure.outcome == "failed"]
        failed_on += [draft.last_line for draft in drafts if draft.outcome == "failed"]  # in a later step's retry
        failed_on += self._left_red_on
        for start, line in self._failed_commands:
            if not any(start <= number <= line.number for number in (*failed_on, *error_lines)):
                yield line

    @on(r"Run ", hint=r"##\[group\]Run ")
    def step(self, line: Line, match: Groups) -> None:
        self._steps.start(line)
        self.folders.of_scripts.clear()
        if not self._a_test_failed():
            self._awaited_commands.clear()
        if chain := re.match(ECHOED_CHAIN, line.bare):
            self._note_chain(chain["chain"])

    @on(r"Post job cleanup\.$", hint="Post job cleanup")
    def cleanup_step(self, line: Line, match: Groups) -> None:
        if self._steps.current_start:
            self._steps.start(line, cleans_up=True)

    # Working directory is '/home/runner/work/shop/shop/main'
    @on(r"Working directory is '(?P<path>.+)'$", hint="Working directory is '")
    def checkout(self, line: Line, match: Groups) -> None:
        self.folders.checkouts = [*self.folders.checkouts[-20:], match["path"].replace("\\", "/").rstrip("/") + "/"]

    # > web@1.0.0 test /home/runner/work/shop/shop/apps/web
    @on(r"> \S+@\S* test\S* (?P<path>(?:/|[A-Z]:).*)", hint=[" test /", r"\d test:", " test C:", " test D:"])
    def npm_script(self, line: Line, match: Groups) -> None:
        self._note_script(line.bare.split()[2])
        if len(self.folders.of_scripts) < _MAX_SCRIPTS:
            self.folders.of_scripts[line.tags] = self.folders.from_root(match["path"])

    # Process completed with exit code 1.      The command "make" exited with 2.
    @on(
        rf"(?:(?:Error: |ERROR: )?(?:Process completed with|script returned|Job failed:) exit code"
        rf"|The command .* exited with(?: status)?|🚨 Error: The command exited with status"
        rf"|(?:\S+ e|E)xited with code(?: exit status)?) {_STATUS}",
        hint=["exit code ", "xited with "],
    )
    def failed_command(self, line: Line, match: Groups) -> None:
        if match["deadly"]:
            self._announce_death(line)
        if line.level == "error" or line.bare.startswith("The command "):  # Actions and Travis say so once a command.
            start = max([self._steps.current_start, *(mark.number for _, mark in self._failed_commands[-1:])])
            self._failed_commands = [*self._failed_commands[:_MAX_SEARCHES], (start, line)]
        self._search(line)

    @on(r"samehere: exit \d+, as the command did: \d+ tests? failed with no excuse", hint="with no excuse")
    def left_red(self, line: Line, match: Groups) -> None:
        """Note that failed tests are all that is wrong with this command, even if each passed on its retry."""
        self._left_red_on = [*self._left_red_on[:_MAX_SEARCHES], line.number]

    @on(rf".*?(?:{DEATH})", hint=_DEATH_HINTS)
    def death(self, line: Line, match: Groups) -> None:
        self._announce_death(line.untagged() or line)

    @on(COMPILER_ERROR, hint=[": error", ": fatal error"])
    def compile_error(self, line: Line, match: Groups) -> None:
        self._note_error(line)

    @on(r"Finished: SUCCESS$|Done\. Your build exited with 0", hint=["Finished: SUCCESS", "build exited with 0"])
    def success(self, line: Line, match: Groups) -> None:
        self._succeeded = True

    @on(
        r"Finished: FAILURE$|Build step '.*' marked build as failure|BUILD FAILED",
        hint=["Finished: FAILURE", "marked build as", "BUILD FAILED"],
    )
    def failed_build(self, line: Line, match: Groups) -> None:
        # Ant gives its reason on the next line.
        self._search(next(line.after(1), line))

    @on(r"", hint=r"##\[error\]")
    def error_marker(self, line: Line, match: Groups) -> None:
        if line.level == "error":
            self._search(line)

    @on(
        rf".* (?:{_STOP_FLAG})(?![\w-]|[= ](?:0|false)\b)",
        hint=["--bail", "-fail-fast", "-failfast", "--stop-on-", "_fail_fast"],
    )
    def stop_flag(self, line: Line, match: Groups) -> None:
        """Note an option that stops the run at its first failure.

        Many runners stop at the first failure without a word, but npm, make and `set -x` echo the command.
        """
        self._stops_at_failure = True

    # > pytest && mypy .
    @on(ECHOED_CHAIN, hint=" && ")
    def chain(self, line: Line, match: Groups) -> None:
        self._note_chain(match["chain"])

    def _note_chain(self, chain: str) -> None:
        if not self._a_test_failed() and (last := command_after_tests(chain)):
            self._awaited_commands = [*self._awaited_commands[-20:], last]
            self.watch(script_started_by(last))

    # > shop@1.0.0 lint
    @on(r"> \S+@\S* (?P<script>[\w:-]+)(?: \S*[/\\].*)?$", hint=WATCHED)
    def script(self, line: Line, match: Groups) -> None:
        self._note_script(match["script"])

    def _note_script(self, name: str) -> None:
        self._awaited_commands = [last for last in self._awaited_commands if script_started_by(last) != name]

    @on(_BREAKDOWN, hint=_BREAKDOWN_HINTS)
    def breakdown(self, line: Line, match: Groups) -> None:
        """Note a line that says that the run broke down.

        Tests print such lines too, so it counts only if no summary follows.
        """
        self._breakdown = line, self._summaries()

    def ended(self, last: Line) -> None:
        """Settle at the log's end whether the run was cut short, and search for a cause if none was sought yet.

        A log without any mark of failure may be a fragment, or a tool's plain output.
        """
        if self._a_test_failed():
            if not self._steps.failed:
                self._note_later_errors(last)
            if self._stops_at_failure:
                self.doubt = "the command stops at its first failure; run it without that option"
            for command in self._awaited_commands[-1:]:
                self.doubt = f"`{one_line(command, 100)}` follows the tests after &&, and did not run; run it apart"
            if self._breakdown and self._breakdown[1] == self._summaries():
                self.cut_short()
                # A traceback's error is on its last line, not on this first one.
                if self._breakdown[1] and not self._breakdown[0].bare.startswith("Traceback"):
                    self._note_error(self._breakdown[0])
            return
        troubled = self.errors or not all(runner.complete for runner in (self, *self._runners.values()))
        if not self._searches and (troubled or not self._summaries()):
            self._clue = find_clue(last, job_failed=False)

    def _summaries(self) -> int:
        return sum(runner.summaries for runner in self._runners.values())

    def _a_test_failed(self) -> bool:
        """Whether any runner has a failed test. The job then needs no other explanation, so none is searched for."""
        return any(draft.outcome == "failed" for runner in self._runners.values() for draft in runner.drafts.values())

    def _announce_death(self, line: Line) -> None:
        self.cut_short()
        for runner in map(self._runners.__getitem__, self._notice_deaths):
            runner.line = line
            runner.died(line)
        self._note_error(line)

    def _note_error(self, line: Line) -> None:
        """Record the error on this line, unless a named test has crashed: later errors are then its consequences."""
        if not any(runner.blamed for runner in self._runners.values()):
            self.errors = [*self.errors[:100], *self.errors[100:][-100:], OutsideError(line, error_on(line))]

    def _note_later_errors(self, mark: Line) -> None:
        """Look for errors between the last line that a runner accounts for and this one."""
        ends = (runner.spans[-1].last for runner in self._runners.values() if runner.spans)
        if accounted_to := max(ends, default=0):
            for line in errors_above(mark, max(accounted_to, self._searched_to)):
                self._note_error(line)
        self._searched_to = mark.number

    def _note_step_error(self, mark: Line) -> None:
        """Record the current step's error, unless it is about failed tests.

        An action fails with a message and no exit code. One that reports on tests only passes their failure on.
        """
        if (
            self._steps.current_start
            and len(self._step_errors) < _MAX_SEARCHES
            and not is_about_failed_tests(mark.bare)
        ):
            self._step_errors.setdefault(self._steps.current_start, OutsideError(mark, error_on(mark)))

    def _search(self, mark: Line) -> None:
        """Search above a mark of failure for the job's cause.

        The first telling one wins: later ones tend to follow from it.
        """
        if mark.level == "error":
            self._steps.note_error(mark)
            self._note_step_error(mark)
        if self._a_test_failed():
            self._note_later_errors(mark)
            return
        if self._searches >= _MAX_SEARCHES or (self._clue and self._clue.telling):
            return
        self._searches += 1
        clue = find_clue(mark, job_failed=True)
        if clue and (clue.telling or not self._clue):
            self._clue = clue
