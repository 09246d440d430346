"""An experiment's command: as data to run, and as one line for a shell that works without Same Here."""

import os
import shlex
from dataclasses import dataclass

from bot.failures import Selection

PLUGIN_NAME = "flake_replay"
BUSY_PROCESSES_PER_PROCESSOR = 3


@dataclass(frozen=True, slots=True)
class Command:
    words: tuple[str, ...]
    environment: tuple[tuple[str, str], ...] = ()
    plugin: tuple[str, ...] = ()
    """The lines of a pytest plugin that `words` load as `PLUGIN_NAME`."""


def shell_line(command: Command, *, times: int = 1, under_load: bool = False) -> str:
    """A line that runs the command up to `times` times, stops at its first failure, and cleans up after itself."""
    environment, steps, cleaning = dict(command.environment), [], []
    prefix = ""
    if command.plugin:
        own = environment.pop("PYTHONPATH", None)
        prefix = f'PYTHONPATH="$d":{shlex.quote(own)} ' if own else 'PYTHONPATH="$d${PYTHONPATH:+:$PYTHONPATH}" '
        steps += ["d=$(mktemp -d)", f"printf '%s\\n' {shlex.join(command.plugin)} >\"$d/{PLUGIN_NAME}.py\""]
        cleaning.append('rm -r "$d"')
    if under_load:
        busy = BUSY_PROCESSES_PER_PROCESSOR * (os.cpu_count() or 1)
        steps += ["p=", f'for i in $(seq {busy}); do yes >/dev/null & p="$p $!"; done']
        cleaning.append('eval "kill $p"')  # zsh would not split the variable.
    if cleaning:
        steps += [f"trap {shlex.quote('; '.join(cleaning))} EXIT", "trap 'exit 130' INT TERM"]
    run = prefix + str(Selection(command.words, tuple(environment.items())))
    steps.append(f"for i in $(seq {times}); do {run} || exit; done" if times > 1 else run)
    # The brackets keep `exit` and `trap` away from the reader's own shell.
    return f"({'; '.join(steps)})" if len(steps) > 1 or times > 1 else run
