"""A way to run some tests, kept as data because its words come from a log, which a fork can write."""

import shlex
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Selection:
    """A command that runs only certain tests. Start `arguments` directly, and never through a shell."""

    arguments: tuple[str, ...]
    """The program and its arguments, unquoted."""
    environment: tuple[tuple[str, str], ...] = ()
    """The name and the value of each variable to set."""
    folder: str = ""
    """Where to run it, from the repository's root."""

    def __str__(self) -> str:
        """One quoted line for a person to paste into a shell."""
        variables = [f"{name}={shlex.quote(value)}" for name, value in self.environment]
        command = " ".join([*variables, shlex.join(self.arguments)])
        return f"cd {shlex.quote(self.folder)} && {command}" if self.folder else command
