"""Whether a failed run may pass because of quarantines. Whatever is not certain fails."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date

from bot.failures import Failure, Reading
from bot.failures.error_signatures import error_kind
from bot.matching import covers
from bot.policy.quarantine import Quarantine


@dataclass(frozen=True, slots=True)
class GateFinding:
    what: str
    why: str
    passes: bool = False
    issue: int | None = None
    """The issue whose quarantine names the test, whether or not that lets it pass."""


def gate_findings(
    readings: Mapping[str, Reading],
    quarantines: Mapping[int, Quarantine],
    today: date,
    shared_names: Collection[str] = (),
) -> list[GateFinding]:
    """A finding for each failed test, and for each file with more than that. The gate opens only if all pass."""
    findings = []
    for name, reading in readings.items():
        failed = [failure for failure in reading.failures if failure.outcome == "failed"]
        findings += [
            quarantine_finding(failure, readings.values(), quarantines, today, shared_names) for failure in failed
        ]
        if doubt := doubt_about(reading):
            findings.append(GateFinding(name, doubt))
    return findings or [GateFinding(", ".join(readings), "no failed test is named, so something else went wrong")]


def doubt_about(reading: Reading) -> str | None:
    """Why the failed tests may not be all that is wrong with this run."""
    if reading.problem:
        return reading.problem
    if reading.unexplained:
        return f"more failed than the tests that it names: {reading.unexplained}"
    if reading.errors:
        return f"it failed outside any test: {reading.errors[0].error}"
    if reading.doubt:
        return reading.doubt
    if not reading.finished or reading.left_out_tests:
        return "the run did not finish, or does not account for all that failed"
    if reading.cause and not reading.cause.victims:
        return f"it failed outside any test: {reading.cause.error}"
    return None


def quarantine_finding(
    failure: Failure,
    run: Collection[Reading],
    quarantines: Mapping[int, Quarantine],
    today: date,
    shared_names: Collection[str],
) -> GateFinding:
    """Whether a quarantine lets this test fail, in a run of which these are all the logs and reports.

    `shared_names` are those of tests in several of the checkout's files. Most logs name no test that passed.
    """
    refusals: dict[int, str] = {}
    for number, quarantine in sorted(quarantines.items()):
        entries = [entry for entry in quarantine.tests if covers([entry], failure, exact=entry in quarantine.exact)]
        if not entries:
            continue
        if quarantine.has_ended(today):
            refusals[number] = f"the quarantine of #{number} ended on {quarantine.until}"
        elif quarantine.kinds and error_kind(failure.error) not in quarantine.kinds:
            refusals[number] = f"#{number} quarantines another kind of error than {failure.error}"
        elif all(_is_ambiguous(entry, failure, run, shared_names) for entry in entries):
            refusals[number] = (
                f"#{number} quarantines {entries[0]}, and more than one test has that name. "
                "Put the whole id in the issue, and quarantine it again"
            )
        else:
            return GateFinding(failure.test, f"quarantined by #{number}", passes=True, issue=number)
    refused_by, why = next(iter(refusals.items()), (None, "not quarantined"))
    return GateFinding(failure.test, why, issue=refused_by)


def _is_ambiguous(entry: str, failure: Failure, run: Collection[Reading], shared_names: Collection[str]) -> bool:
    """Whether an abbreviated name fits another test too. An entry that ends in `*` is meant to."""
    if entry.endswith("*") or entry == str(failure.id):
        return False
    if failure.name in shared_names and entry.strip('"').casefold() == failure.name.casefold():
        return True
    failed = (other for reading in run for other in reading.failures)
    passed = (
        Failure(test.family, failure.name, test.family, failure.runner, scope=test.scope)
        for reading in run
        for test in reading.passed_namesakes
        if test.family.endswith(failure.name)
    )
    return any(other.id != failure.id and covers([entry], other) for other in (*failed, *passed))
