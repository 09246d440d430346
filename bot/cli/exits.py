"""How a command gives up."""


class Fault(Exception):
    """Ends the command with exit status 1. The message is one line that names the cause and the cure."""
