"""Tell which errors in a job's log did not fail the job, because their step has `continue-on-error`.

Such a step prints the same as one that fails the job, but the jobs API gives it the conclusion `success`.
"""

import re
from collections.abc import Sequence

from bot.failures.steps import StepWithError
from bot.github.payloads import Step

# The steps that the runner adds, which have no `Run` heading in the log.
_RUNNERS_OWN = re.compile(r"(?:Set up|Complete) job$|(?:Initialize|Stop) containers$|Complete runner$|Post ")


def tolerated_steps(logged: Sequence[StepWithError], listed: Sequence[Step]) -> list[StepWithError]:
    """The log's steps that succeeded in spite of their errors.

    A step is left out if it cannot be told from a failed one. So is a step whose tests a later step ran again, since
    only the two together make a whole run.
    """
    ran = [step for step in listed if step.conclusion != "skipped"]
    tolerated = [step for step in logged if _succeeded(step, ran)]
    failed = sum(step.conclusion != "success" for step in ran)
    if not 0 < failed <= len(logged) - len(tolerated):
        return []  # The log and the list disagree.
    return [step for step in tolerated if not step.is_retried]


def _succeeded(logged: StepWithError, ran: Sequence[Step]) -> bool:
    """Whether GitHub lists this step of the log as a success.

    The log has no step numbers, so a step is found by its time, and where that leaves a choice, by its place.

    The place alone is not enough: each step of a composite action has a heading in the log, and none is listed.
    """
    candidates = [step for step in ran if _was_running(step, logged)] or ran
    own = [step for step in ran if not _RUNNERS_OWN.match(step.name)]
    if logged.place is not None and len(own) == logged.places and own[logged.place] in candidates:
        candidates = [own[logged.place]]
    return all(step.conclusion == "success" for step in candidates)


def _was_running(step: Step, logged: StepWithError) -> bool:
    """Whether the listed step ran from that heading to that error. The API gives its times in whole seconds."""
    if not (step.started_at and step.completed_at and logged.started_at and logged.failed_at):
        return False
    return step.started_at.timestamp() - 1 < logged.started_at and logged.failed_at < step.completed_at.timestamp() + 1


class WithoutSteps:
    """Empties the lines of some steps as a log streams by. The other lines keep their numbers."""

    def __init__(self, steps: Sequence[StepWithError]) -> None:
        self._emptied = [step.lines for step in steps]
        self._number = 1

    def __call__(self, piece: bytes) -> bytes:
        lines = piece.split(b"\n")
        first, self._number = self._number, self._number + len(lines) - 1
        for emptied in self._emptied:
            start, stop = max(emptied.start - first, 0), min(emptied.stop - first, len(lines))
            for index in range(start, stop):
                lines[index] = b""
        return b"\n".join(lines)
