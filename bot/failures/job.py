"""What a log says about the job as a whole: its steps, a process's death, and the error that a person would quote."""

from collections.abc import Sequence

from bot.failures.lines import Line
from bot.failures.model import Cause
from bot.failures.runner import Match, Runner, on


class Job(Runner):
    name = "job"

    def __init__(self) -> None:
        super().__init__()
        self.runners: Sequence[Runner] = ()

    def step_line(self, number: int | None) -> int | None:
        return None

    def cause(self) -> Cause | None:
        return None

    @on(
        r".*(?:Segmentation fault|Fatal Python error|Aborted|Killed|The operation was canceled)",
        hint=["Segmentation fault", "Fatal Python error", "Aborted", "Killed", "The operation was canceled"],
    )
    def death(self, line: Line, match: Match) -> None:
        self.cut_short()
        for runner in self.runners:
            runner.died(line)
