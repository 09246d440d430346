"""Whether a failed run may pass the gate. Whatever is not certain fails."""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.failures import Failure, Reading
from bot.failures.errors import error_kind
from bot.matching import covers


@dataclass(frozen=True, slots=True)
class Quarantine:
    """What an issue claimed at the moment when it was quarantined."""

    tests: tuple[str, ...]
    kinds: tuple[str, ...] = ()
    """The kinds of error that it covers; empty for any."""


@dataclass(frozen=True, slots=True)
class Finding:
    what: str
    why: str
    passes: bool = False


def gate_findings(readings: Mapping[str, Reading], quarantines: Mapping[int, Quarantine]) -> list[Finding]:
    """The gate opens only if all of these pass."""
    findings = []
    for name, reading in readings.items():
        findings += [_finding(each, quarantines) for each in reading.failures if each.outcome == "failed"]
        if reading.problem:
            findings.append(Finding(name, reading.problem))
        elif not reading.finished:
            findings.append(Finding(name, "the run did not finish, or does not account for all that failed"))
        elif reading.cause and not reading.cause.victims:
            findings.append(Finding(name, f"it failed outside any test: {reading.cause.error}"))
    return findings or [Finding(", ".join(readings), "no failed test is named, so something else went wrong")]


def _finding(failure: Failure, quarantines: Mapping[int, Quarantine]) -> Finding:
    covering = {number: each for number, each in quarantines.items() if covers(each.tests, failure)}
    for number, quarantine in covering.items():
        if not quarantine.kinds or error_kind(failure.error) in quarantine.kinds:
            return Finding(failure.test, f"quarantined by #{number}", passes=True)
    if covering:
        return Finding(failure.test, f"#{min(covering)} quarantines another kind of error than {failure.error}")
    return Finding(failure.test, "not quarantined")
