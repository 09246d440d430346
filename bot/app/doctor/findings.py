"""What a check reports."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warning", "fault"]
    text: str
    cure: str = ""


def ok(text: str) -> Finding:
    return Finding("ok", text)


def warning(text: str, cure: str) -> Finding:
    return Finding("warning", text, cure)


def fault(text: str, cure: str) -> Finding:
    return Finding("fault", text, cure)


def about(subject: str, check: Iterator[Finding]) -> Iterator[tuple[str, Finding]]:
    """Run a check. One that breaks down is itself a fault, and the others still run."""
    try:
        for finding in check:
            yield subject, finding
    except Exception as error:
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        yield subject, fault(f"The check could not finish ({cause}).", "Cure any other fault, then run this again.")
