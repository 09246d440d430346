"""Globs, the one kind of pattern that the configuration uses."""

from collections.abc import Iterable
from fnmatch import fnmatchcase


def matches_any(text: str, globs: Iterable[str]) -> bool:
    """Whether a glob matches all of `text`, in any case. `*` is any run of characters, and `?` is one."""
    text = text.lower()
    # The names of checks and tests hold brackets, so a bracket means itself.
    return any(fnmatchcase(text, glob.lower().replace("[", "[[]")) for glob in globs)
