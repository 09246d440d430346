"""When a retry shows that a test passed, and when that excuses its failure. In doubt, the command's status stands."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.failures import Failure, Reading
from bot.matching import Candidate, best_match
from bot.model.error_kinds import kind_of
from bot.model.issues import Hit, Issue
from bot.policy.claims import is_other_kind
from bot.policy.gate import doubt_about

MOST_RETRIED = 20


@dataclass(frozen=True, slots=True)
class FlakyIssue:
    """An open issue that is labelled as flaky."""

    issue: Issue
    hits: tuple[Hit, ...] = ()
    passes_to_prove: int | None = None
    """How many passes in a row would show a fix, where the bot has said so."""


@dataclass(slots=True)
class Tries:
    """A test that failed in the whole run, and what its retries showed."""

    failure: Failure
    retries: int = 0
    has_passed: bool = False
    has_no_result: bool = False
    """Its last retry neither failed it nor was seen to pass it."""


@dataclass(frozen=True, slots=True)
class Excuse:
    """Whether a failed test lets the run pass, and why."""

    holds: bool
    why: str
    issue: int | None = None


def failure_of(test: Failure, retry: Reading) -> Failure | None:
    """This test's failure in a later run."""
    failed = (failure for failure in retry.failures if failure.outcome == "failed")
    return next((failure for failure in failed if (failure.test, failure.id) == (test.test, test.id)), None)


def is_sound(retry: Reading, status: int, tests: Sequence[Failure]) -> bool:
    """Whether nothing went wrong in a run of these tests, other than that some of them failed."""
    failed = [failure for failure in retry.failures if failure.outcome == "failed"]
    if not failed:
        return status == 0 and not retry.problem
    return doubt_about(retry) is None and {failure.id for failure in failed} <= {test.id for test in tests}


def is_seen_to_pass(test: Failure, retry: Reading) -> bool:
    return retry.roster.sighting_of(test) == "passed"


def issue_claiming(failure: Failure, issues: Sequence[FlakyIssue]) -> FlakyIssue | None:
    """The issue that is about this test. One that has only its error does not make the test a known flake."""
    match = best_match(failure, [Candidate(flaky.issue.number, True, flaky.issue.profile) for flaky in issues])
    claiming = (flaky for flaky in issues if match and match.basis == "test" and flaky.issue.number == match.issue)
    return next(claiming, None)


def excuse_as_known_flake(failure: Failure, flaky: FlakyIssue | None) -> Excuse:
    """Decide whether a test that was seen to pass on a retry is a known flake."""
    if flaky is None:
        return Excuse(False, "no open issue that is labelled as flaky names it, so it counts as a failure")
    number = flaky.issue.number
    if is_other_kind(kind_of(failure), failure.error, flaky.issue, flaky.hits):
        return Excuse(False, f"#{number} records another kind of error, so it counts as a failure", number)
    return Excuse(True, f"it is the known flake #{number}", number)
