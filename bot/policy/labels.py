"""How labels are spelt, what a label command would change, and who may change it."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass

from bot.config import Config, matches_any


@dataclass(frozen=True, slots=True)
class LabelChange:
    add: Sequence[str] = ()
    remove: Sequence[str] = ()


def _folded(label: str) -> str:
    return " ".join(label.casefold().split())


def spelt_as(name: str, existing: Sequence[str]) -> str | None:
    """The repository's own spelling of a label."""
    return next((label for label in existing if _folded(label) == _folded(name)), None)


def nearest(name: str, choices: Sequence[str]) -> str | None:
    by_folded = {_folded(choice): choice for choice in choices}
    close = difflib.get_close_matches(_folded(name), by_folded, n=1)
    containing = sorted((folded for folded in by_folded if _folded(name) in folded), key=len)
    return next((by_folded[folded] for folded in [*close, *containing]), None)


def change_to(wanted: Sequence[str], current: Sequence[str]) -> LabelChange:
    return LabelChange(
        add=[label for label in dict.fromkeys(wanted) if label not in current],
        remove=[label for label in current if label not in wanted],
    )


def needing_triage(labels: Sequence[str], config: Config) -> list[str]:
    """The labels that only a triager may change. The quarantine label is among them whatever `labels.anyone` says."""
    return [
        label
        for label in labels
        if not matches_any(label, config.labels.anyone) or _folded(label) == _folded(config.labels.quarantine)
    ]
