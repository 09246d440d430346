"""Remembers what made each test fail, outside the working tree, for `samehere verify`."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import msgspec

from bot.local.reproducing.clues import Mistake, listed
from bot.local.reproducing.experiments import Finding


@dataclass(frozen=True, slots=True)
class Remembered:
    """A finding as it is kept for `verify`.

    It is a stored format: fields may be added with a default, here and in `Finding`, and none may change.
    """

    folder: str
    words: tuple[str, ...]
    """The user's command."""
    test: str
    finding: Finding
    issue: int | None = None


def remember(home: Path, remembered: Remembered) -> None:
    """Save a finding, in one file for each test. Only its owner may read it, since a command can hold a secret."""
    folder = home / "reproduced" / _digest(remembered.folder)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    file = folder / f"{_digest(remembered.test)}.json"
    draft = file.with_suffix(f".{os.getpid()}")
    draft.write_bytes(msgspec.json.encode(remembered))
    draft.replace(file)


def recall(home: Path, here: Path, wanted: str | None) -> Remembered:
    """The latest finding made in this folder or above it. `wanted` is a test's id, a part of one, or an issue."""
    known: list[Remembered] = []
    for place in (here, *here.parents):
        files = (home / "reproduced" / _digest(str(place))).glob("*.json")
        known += filter(None, map(_read, sorted(files, key=lambda file: -file.stat().st_mtime_ns)))
    if not known:
        raise Mistake("No flake has been reproduced in this folder. Run samehere reproduce first.")
    if wanted is None:
        return known[0]
    exact = [found for found in known if wanted == found.test or wanted.removeprefix("#") == str(found.issue)]
    fitting = exact[:1] or [found for found in known if wanted in found.test and not wanted.lstrip("#").isdigit()]
    if len(fitting) != 1:
        problem = "fits several tests" if fitting else "has not been reproduced in this folder"
        raise Mistake(f"{wanted} {problem}. Choose among: {listed([found.test for found in fitting or known])}")
    return fitting[0]


def _read(file: Path) -> Remembered | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=Remembered)
    except (OSError, msgspec.DecodeError):
        return None


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
