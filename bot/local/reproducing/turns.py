"""Reads the rows that `samehere_observer` writes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(slots=True)
class Turn:
    """One run of one test."""

    test: str
    began_at: float
    seconds: float | None = None
    """How long the test took, or None if it did not end."""
    error: str | None = None
    has_passed: bool = False
    has_shared: bool = False
    has_drawn: bool = False
    """It took a number from `random` or from NumPy."""


def turns_in(rows: Iterable[Mapping[str, Any]]) -> tuple[list[Turn], int]:
    """Each test's turn, and how many tests there was no time for."""
    turns, left_out = [], 0
    for row in rows:
        match row["kind"]:
            case "started":
                turns.append(Turn(row["test"], row["at"]))
            case "left out":
                left_out = row["count"]
            case "failed" if turns:
                turns[-1].error = turns[-1].error or row["error"]
            case "passed" if turns:
                turns[-1].has_passed = True
            case "ended":
                turn = turns[-1]
                turn.seconds, turn.has_shared, turn.has_drawn = row["seconds"], row["has_shared"], row["has_drawn"]
    return turns, left_out
