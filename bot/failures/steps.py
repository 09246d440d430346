"""The steps of a GitHub Actions log: where each starts, and which of them printed an error."""

import contextlib
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.failures.drafts import DraftFailure
from bot.failures.lines import Line

_MAX_STEPS = 10_000
_STAMP = len("2026-01-01T00:00:00.0000000Z")


@dataclass(frozen=True, slots=True)
class StepWithError:
    """A step that printed `##[error]`. The log does not tell whether that failed the job."""

    lines: range
    """The numbers of its lines, from below its heading to its last error."""
    place: int | None
    """How many steps with a `Run` heading came before it. None for a step that cleans up."""
    places: int
    """How many such steps the log has."""
    started_at: float | None
    failed_at: float | None
    is_retried: bool
    """Whether a test that failed in this step failed again in a later step."""


class Steps:
    """The steps of a GitHub Actions log, counted from 1. What stands before the first heading is step 0."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._start_times: list[float | None] = []
        self._before_cleanup = 0
        self.failed: dict[int, tuple[int, float | None]] = {}
        """The number and the time of the last error line of each step that has one."""

    def start(self, line: Line, *, cleans_up: bool = False) -> None:
        if len(self._starts) < _MAX_STEPS:
            if not cleans_up and self._before_cleanup == len(self._starts):
                self._before_cleanup += 1
            self._starts.append(line.number)
            self._start_times.append(_time_of(line))

    def note_error(self, line: Line) -> None:
        if self._starts:
            self.failed[len(self._starts)] = line.number, _time_of(line)

    @property
    def current_start(self) -> int:
        return self._starts[-1] if self._starts else 0

    def step_of(self, number: int | None) -> int:
        return bisect_right(self._starts, number or 0)

    def step_line(self, number: int | None) -> int | None:
        """A line's number within its step."""
        step = self.step_of(number)
        return number - self._starts[step - 1] + 1 if number and step else None

    def with_errors(self, drafts: Iterable[DraftFailure]) -> Sequence[StepWithError]:
        spans = {(self.step_of(draft.line), self.step_of(draft.last_line)) for draft in drafts}
        retried = {first for first, last in spans if last > first}
        return [
            StepWithError(
                lines=range(self._starts[step - 1] + 1, last_line + 1),
                place=step - 1 if step <= self._before_cleanup else None,
                places=self._before_cleanup,
                started_at=self._start_times[step - 1],
                failed_at=failed_at,
                is_retried=step in retried,
            )
            for step, (last_line, failed_at) in self.failed.items()
        ]


def _time_of(line: Line) -> float | None:
    """The time that Actions has put before this line."""
    start = line.start - line.window.dropped
    with contextlib.suppress(ValueError):
        if start >= 0 and (stamp := line.window.data[start : start + _STAMP]).endswith(b"Z"):
            return datetime.fromisoformat(stamp.decode()).timestamp()
    return None
