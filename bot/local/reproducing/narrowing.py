"""Halves the tests that ran before a test, down to the fewest that change its outcome."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from bot.local.reproducing.evidence import Evidence, Steps
from bot.local.reproducing.experiments import Experiment, Outcome

Tests = tuple[str, ...]

_TRIES_AFTER_LUCK = 6
_MOST_SPLITS = 6
"""The most splits of the culprits.

A test that takes more culprits than this depends on their number, as with a leak, and halving would not end.
"""


class _NotAgain(Exception):
    """The tests that changed the outcome no longer do."""


@dataclass
class Narrowing:
    evidence: Evidence
    experiment: Experiment
    outcome: Outcome
    """What the test did in `experiment`, and does not do alone."""
    on_fewer: Callable[[Tests], None]
    _tries: int = 1
    _splits: int = 0

    def fewest(self) -> Steps[Tests | None]:
        """The culprits, none of which can be left out. None if the outcome was luck."""
        try:
            culprits = yield from self._halve((), self.experiment.before, ())
        except _NotAgain:
            return None
        # Two passes by luck would have looked like two culprits.
        self._tries = _TRIES_AFTER_LUCK
        for spare in culprits if 1 < len(culprits) <= _MOST_SPLITS + 1 else ():
            rest = tuple(test for test in culprits if test != spare)
            if rest and (yield from self._is_enough(rest)):
                culprits = rest
        return culprits

    def _halve(self, head: Tests, tests: Tests, tail: Tests) -> Steps[Tests]:
        """The part of `tests` that is needed between `head` and `tail`. All three together are known to be enough."""
        if len(tests) == 1 or self._splits > _MOST_SPLITS:
            return tests
        first, second = tests[: len(tests) // 2], tests[len(tests) // 2 :]
        for half in (second, first):
            if (yield from self._is_enough(head + half + tail)):
                return (yield from self._halve(head, half, tail))
        if not (yield from self._is_enough(head + tests + tail)):
            # A culprit may only make the failure likely. Then one pass clears no half.
            self.evidence.has_seen_luck = True
            was_patient, self._tries = self._tries > 1, _TRIES_AFTER_LUCK
            if was_patient or not (yield from self._is_enough(head + tests + tail)):
                raise _NotAgain
            return (yield from self._halve(head, tests, tail))
        self._splits += 1
        first = yield from self._halve(head, first, second + tail)
        return first + (yield from self._halve(head + first, second, tail))

    def _is_enough(self, tests: Tests) -> Steps[bool]:
        experiment = replace(self.experiment, before=tests, seconds_before=None)
        if is_enough := (yield from self.evidence.ever(self.outcome, experiment, self._tries)):
            self.on_fewer(tests)
        return is_enough
