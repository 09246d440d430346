"""One CI job's past attempts and daily counts. They are loaded once, and the timelines of all its tests share them."""

import bisect
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from bot.model.jobs import Attempt, Coverage, RunCount
from bot.model.times import DAY, day_of


@dataclass(frozen=True, slots=True)
class KnownJob:
    """A job of the repository, with just enough to tell whether it runs a test."""

    name: str
    rosters: Sequence[str] = ()
    """The digests of its newest few rosters."""


@dataclass(frozen=True)
class JobHistory:
    counts: Sequence[RunCount] = ()
    """The job's counts for every day, the oldest first."""
    attempts: Sequence[Attempt] = ()
    """The newest attempts that are evidence, in the order in which they ended."""
    whole_since: float = 0.0
    """`attempts` lacks no trusted attempt that ended after this time."""

    @cached_property
    def counted_from(self) -> float:
        return self.counts[0].day * DAY if self.counts else float("inf")

    @cached_property
    def coverages(self) -> set[Coverage]:
        return {count.coverage for count in self.counts} | {attempt.coverage for attempt in self.attempts}

    @cached_property
    def by_branch(self) -> Mapping[str, list[Attempt]]:
        """The trusted attempts of each branch, in the order of commits."""
        by_branch = defaultdict(list)
        for attempt in sorted((result for result in self.attempts if result.trusted), key=lambda result: result.order):
            by_branch[attempt.branch or ""].append(attempt)
        return dict(by_branch)

    def runs_after(self, day: int, trusted_only: bool = False) -> Mapping[Coverage, int]:
        """The number of attempts with each coverage on later days than this one."""
        runs = {}
        for coverage, (days, sums) in self._running_sums[trusted_only].items():
            if count := sums[-1] - sums[bisect.bisect(days, day)]:
                runs[coverage] = count
        return runs

    def rest_of_day(self, ended: tuple[float, int]) -> Sequence[Attempt]:
        """The attempts that ended after this one on the same day, which the daily counts cannot tell apart."""
        midnight = ((day_of(ended[0]) + 1) * DAY, 0)
        start = bisect.bisect(self.attempts, ended, key=lambda attempt: attempt.ended)
        return self.attempts[start : bisect.bisect_left(self.attempts, midnight, key=lambda attempt: attempt.ended)]

    @cached_property
    def _running_sums(self) -> Mapping[bool, Mapping[Coverage, tuple[list[int], list[int]]]]:
        by_coverage = defaultdict(list)
        for count in self.counts:
            by_coverage[count.coverage].append(count)
        return {
            trusted: {
                coverage: (
                    [count.day for count in counts],
                    list(accumulate((count.trusted_runs if trusted else count.runs for count in counts), initial=0)),
                )
                for coverage, counts in by_coverage.items()
            }
            for trusted in (False, True)
        }
