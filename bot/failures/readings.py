"""Put failures together into a `Reading`, and readings into one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.failures.causes import COMPILER_ERROR, DEATH, only_says_it_failed
from bot.failures.drafts import MAX_FAILURES, MAX_ID, TOO_MANY
from bot.failures.error_signatures import error_kind, is_distinctive, signature
from bot.failures.excerpts import one_line
from bot.failures.marks import count_in, is_marked
from bot.failures.model import Cause, Failure, Reading, TestId
from bot.failures.outside_errors import MAX_ERRORS, TOO_MANY_ERRORS, distinct_errors
from bot.failures.roster import RosterDraft, joined
from bot.failures.signs import MAX_MARKED

MIN_VICTIMS = 10


def assemble(raw: Reading) -> Reading:
    """The reading with each test and error once.

    The job's own `cause` and the `marked` lines count only if no test failed. Then the first error is the cause.
    """
    kept, problem = _without_duplicates(raw.failures), raw.problem
    if len(kept) > MAX_FAILURES:
        kept, problem = sorted(kept, key=lambda failure: failure.outcome)[:MAX_FAILURES], problem or TOO_MANY
    failed = [failure for failure in kept if failure.outcome == "failed"]
    errors = distinct_errors([raw.cause, *raw.errors] if raw.cause and not failed else raw.errors)
    unexplained = raw.unexplained or problem or (TOO_MANY_ERRORS if len(errors) > MAX_ERRORS else None)
    finished = raw.finished and not (unexplained or errors or raw.doubt)
    return replace(
        raw,
        failures=tuple(kept),
        cause=_shared_cause(failed) if failed else next(iter(errors), None),
        errors=tuple(errors[0 if failed else 1 : MAX_ERRORS]),
        finished=finished,
        problem=problem,
        unexplained=unexplained,
        marked=() if failed else raw.marked[:MAX_MARKED],
    )


def namesakes_in(roster: RosterDraft, failures: Sequence[Failure]) -> tuple[TestId, ...]:
    """The tests in this roster that have the name of one of these failures, and did not fail themselves."""
    listed = sorted(test for tests in roster.namesakes.values() for test in tests)[:MAX_FAILURES]
    failed = {failure.id for failure in failures}
    tests = (TestId(one_line(family, MAX_ID), one_line(scope, MAX_ID)) for family, scope in listed)
    return tuple(test for test in tests if test not in failed)


def combine(readings: Iterable[Reading]) -> Reading:
    """One reading of several logs or reports. It is finished only if all of them are."""
    parts = list(readings)
    failures = tuple(failure for part in parts for failure in part.failures)
    failed = [failure for failure in _without_duplicates(failures) if failure.outcome == "failed"]
    problems = list(dict.fromkeys(part.problem for part in parts if part.problem))
    errors = tuple(error for part in parts for error in _errors_of(part, failed))
    whole = Reading(
        failures,
        cause=next((part.cause for part in parts if part.cause and not part.cause.victims), None),
        finished=bool(parts) and all(part.finished for part in parts),
        problem="; ".join(problems[:3]) or None,
        unexplained=next(filter(None, (_left_unexplained(part, failed) for part in parts)), None),
        marked=tuple(line for part in parts for line in part.marked),
        roster=joined((part.roster for part in parts), failures, errors),
        errors=errors,
        passed_namesakes=tuple(dict.fromkeys(test for part in parts for test in part.passed_namesakes)),
        doubt=next(filter(None, (part.doubt for part in parts)), None),
        left_out_tests=any(part.left_out_tests for part in parts),
    )
    return assemble(whole)


def _errors_of(part: Reading, failed: Sequence[Failure]) -> tuple[Cause, ...]:
    """A part's errors outside any test, when all parts together name these failed tests."""
    cause = part.cause
    if not cause or cause.victims or only_says_it_failed(cause.error):
        return part.errors
    return part.errors if _may_come_from_a_test(cause, failed) else (cause, *part.errors)


def _left_unexplained(part: Reading, failed: Sequence[Failure]) -> str | None:
    """The sign of failure in a part that remains unexplained when all parts together name these failed tests."""
    if not failed or any(failure.outcome == "failed" for failure in part.failures):
        return part.unexplained
    if cause := part.cause:
        is_untold_death = only_says_it_failed(cause.error) and not _may_come_from_a_test(cause, failed)
        if is_untold_death or (count_in(cause.error) or 0) > len(failed):
            return cause.error
    if not (sign := part.unexplained):
        return None
    count = count_in(sign)
    is_explained = is_marked(sign) or bool(part.marked) if count is None else count <= len(failed)
    return None if is_explained else sign


def _may_come_from_a_test(cause: Cause, failed: Sequence[Failure]) -> bool:
    """Whether a part's cause may be just the error of one of these failed tests.

    A report's own error, or a compiler's, is not. A process's death is only if one of the tests crashed or hung.
    """
    if cause.line is None or cause.scope or re.match(COMPILER_ERROR, cause.error):
        return False
    return not re.search(DEATH, cause.error) or any(
        error_kind(failure.error) in ("crash", "timeout") for failure in failed
    )


def _without_duplicates(failures: Iterable[Failure]) -> list[Failure]:
    by_test: dict[tuple[str, TestId], Failure] = {}
    for failure in failures:
        known = by_test.get((failure.test, failure.id))
        if known is None or (known.outcome, failure.outcome) == ("flaky", "failed"):
            by_test[failure.test, failure.id] = failure
    # Two readers may tell of one failure, and only one of them know its scope.
    scoped = {
        (failure.test, failure.family, failure.outcome): failure.runner for failure in by_test.values() if failure.scope
    }
    return [
        failure
        for failure in by_test.values()
        if failure.scope
        or scoped.get((failure.test, failure.family, failure.outcome), failure.runner) == failure.runner
    ]


def _shared_cause(failed: Sequence[Failure]) -> Cause | None:
    if len(failed) < MIN_VICTIMS:
        return None
    by_signature = defaultdict(list)
    for failure in failed:
        by_signature[signature(failure.error)].append(failure)
    groups = [
        group
        for group in by_signature.values()
        if len({failure.id for failure in group}) >= MIN_VICTIMS and is_distinctive(group[0].error)
    ]
    if not groups:
        return None
    victims = max(groups, key=len)
    first = victims[0]
    return Cause(first.error, first.excerpt, first.line, first.step_line, tuple(victim.test for victim in victims))
