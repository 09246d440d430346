"""How a command gives up."""

import contextlib
from collections.abc import Iterator


class Fault(Exception):
    """Ends the command with exit status 1. The message is one line that names the cause and the cure."""


@contextlib.contextmanager
def as_fault(*kinds: type[Exception]) -> Iterator[None]:
    """Turn these errors into a `Fault`. Their own messages must name the cause and the cure."""
    try:
        yield
    except kinds as error:
        raise Fault(str(error)) from error
